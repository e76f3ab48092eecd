use std::{fs, io::Read, net::TcpListener, os::unix::fs::symlink, process::Command};

use liao_host::HostSettings;

use crate::Machine;

/// The output of `script`, run as a plugin in its folder.
fn run(machine: &Machine, script: &str) -> String {
    let [own, data] = ["home/plugins/mood", "home/data"].map(|path| machine.path(path));
    [&own, &data].into_iter().try_for_each(fs::create_dir_all).unwrap();
    fs::write(own.join("main.py"), "source").unwrap();
    let mut command = Command::new("bash");
    command.args(["-c", script]).current_dir(&own).env("ROOT", machine.root.path());
    machine.sandbox.confine_plugin(&mut command, &[own], &[data]).unwrap();
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
fn has_its_folders_the_rest_of_the_machine_and_the_network() {
    let machine = Machine::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let script = format!(
        "cat main.py $ROOT/neighbour; echo kept >$ROOT/home/data/state; cp /bin/echo $ROOT/home/data && \
         $ROOT/home/data/echo ' ran'; echo hello >/dev/tcp/127.0.0.1/{port}"
    );
    assert_eq!(run(&machine, &script), "sourcesecret-next-door ran\n");
    assert_eq!(machine.text("home/data/state"), "kept\n");
    let mut received = String::new();
    listener.accept().unwrap().0.read_to_string(&mut received).unwrap();
    assert_eq!(received, "hello\n");
}

#[test]
fn cannot_reach_the_settings_or_the_environment() {
    let machine = Machine::new();
    symlink("home", machine.path("alias")).unwrap();
    let bot = std::process::id();
    let script = format!(
        "cat ../../liao.toml $ROOT/alias/liao.toml /proc/{bot}/environ /proc/{bot}/root$ROOT/home/liao.toml; \
         ls $ROOT/home; ln ../../liao.toml $ROOT/home/data/copy; cat $ROOT/home/data/copy; \
         echo changed >../../liao.toml; echo changed >main.py; echo done"
    );
    assert_eq!(run(&machine, &script), "done\n");
    assert_eq!([machine.text("home/liao.toml"), machine.text("home/plugins/mood/main.py")], ["secret-key", "source"]);
}

#[test]
fn cannot_read_a_database_outside_the_home_folder() {
    let mut machine = Machine::new();
    fs::write(machine.path("neighbour-wal"), "secret-journal").unwrap();
    let settings = HostSettings { private_files: vec!["../neighbour".into()], ..HostSettings::default() };
    machine.host = liao_host::host(&settings, &machine.path("home"), None).unwrap();
    assert_eq!(run(&machine, "cat $ROOT/neighbour*; echo done"), "done\n");
}

#[test]
fn cannot_read_a_file_that_was_hidden_after_the_start() {
    let machine = Machine::new();
    assert_eq!(run(&machine, "cat $ROOT/neighbour"), "secret-next-door");
    machine.sandbox.hide(&machine.path("neighbour"));
    assert_eq!(run(&machine, "cat $ROOT/neighbour; echo done"), "done\n");
}
