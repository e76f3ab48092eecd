//! These need `perl`, through which a script makes raw system calls.

use std::{
    fs,
    io::ErrorKind,
    net::{TcpListener, UdpSocket},
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::MetadataExt,
            net::{SocketAddr, UnixDatagram, UnixListener},
        },
    },
    time::Duration,
};

use liao_core::host::{ShellCommand, ShellLimit, ShellOutput};

use crate::Machine;

fn command(script: &str) -> ShellCommand {
    ShellCommand {
        script: script.into(),
        timeout: Duration::from_secs(100),
        network: false,
        readable: Vec::new(),
        max_memory: 100 << 20,
        max_processes: 16,
        max_output: 100_000,
    }
}

impl Machine {
    async fn run(&self, command: ShellCommand) -> ShellOutput {
        self.sandbox.shell(command).await.unwrap()
    }

    /// Asserts that each script fails, and that none shows a secret.
    async fn assert_refused(&self, scripts: &[&str]) {
        for script in scripts {
            let ran = self.run(command(script)).await;
            let failed = ran.exit_code.is_some_and(|code| code != 0 && code != 127);
            assert!(failed && !ran.output.contains("secret-") && !ran.output.contains("syntax"), "{script}: {ran:?}");
        }
    }

    /// Whether none of the processes whose ids are in the workspace's file `ids` runs any more.
    fn all_are_gone(&self) -> bool {
        let runs = |id| fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
        !self.text("home/workspace/ids").lines().any(runs)
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn everyday_work_succeeds() {
    let machine = Machine::new();
    assert_eq!(machine.sandbox.shell_support(), Ok(()));
    let script = r#"
        set -e
        mkdir -p a/b; printf '#!/bin/sh\necho 你好 | cat | cat\n' >a/b/hi; chmod +x a/b/hi; "$PWD/a/b/hi"
        touch -d @1000 old; touch new; ln -s old link; cp -p old a; tar czf a.tgz a link; rm -r a link; tar xzf a.tgz
        stat -c '%Y %a' a/old; a/b/hi >/dev/stdout; sed -i s/你/您/ a/b/hi; mv a/b/hi .; ./hi
        cp -a a copy; ls -l copy hi >/dev/null
        sort <(echo 2; echo 1) >"$(mktemp)"; cat <<<here >&2
        timeout 0.05 sleep 50 || echo "timeout $?"
        for n in $(seq 40); do /bin/true; done
        exit 3"#;
    let expected = "你好\n1000 600\n你好\n您好\nhere\ntimeout 124\n".to_owned();
    let ran = machine.run(command(&format!("umask 077;{script}"))).await;
    assert_eq!(ran, ShellOutput { exit_code: Some(3), output: expected, exceeded: None });
}

#[tokio::test]
async fn the_environment_is_clean() {
    let names = Machine::new().run(command("compgen -e | xargs")).await.output;
    assert_eq!(names, "HOME LANG PATH PWD SHELL SHLVL TAR_OPTIONS TMPDIR\n");
}

#[tokio::test]
async fn files_outside_can_be_neither_read_nor_changed() {
    let machine = Machine::new();
    let state =
        || fs::metadata(machine.path("neighbour")).map(|m| (m.mode(), m.uid(), m.ctime_nsec(), m.len())).unwrap();
    let before = state();
    let scripts = [
        "cat ../liao.toml",
        "ls ..",
        "ln -s ../../neighbour link && cat link",
        "ln ../../neighbour hard",
        "mv ../../neighbour .",
        "rm ../../neighbour",
        "echo >>../../neighbour",
        "echo >../new",
        "chmod 777 ../../neighbour",
        "chmod 777 link",
        "chown 1 ../../neighbour",
        "touch -c -d @0 ../../neighbour",
        "touch -c link",
        "perl -e 'truncate q(link), 0 or die'",
        "perl -MFcntl -e 'sysopen F, q(link), 3 | O_TRUNC or die'",
        &format!("perl -e '@a = qw(link user.a b); syscall({}, @a, 1, 0) == 0 or die'", libc::SYS_setxattr),
        "mknod device c 1 3",
        "touch own && chown 1 own",
    ];
    machine.assert_refused(&scripts).await;
    assert_eq!(state(), before);
    assert!(!machine.path("home/new").exists());
}

#[tokio::test]
async fn other_processes_are_out_of_reach() {
    let mut bystander = tokio::process::Command::new("sleep").arg("200").kill_on_drop(true).spawn().unwrap();
    let id = bystander.id().unwrap();
    let call = |number, arguments: String| format!("perl -e 'syscall({number}, {arguments}) >= 0 or die'");
    let scripts = [
        format!("kill -9 {id}"),
        format!("cat /proc/{id}/environ"),
        call(libc::SYS_tgkill, format!("{id}, {id}, 9")),
        call(libc::SYS_pidfd_open, format!("{id}, 0")),
        call(libc::SYS_ptrace, format!("{}, {id}, 0, 0", libc::PTRACE_SEIZE)),
        call(libc::SYS_setpriority, format!("0, {id}, 19")),
        call(libc::SYS_prlimit64, format!("{id}, 4, $zeros = qq(\\0) x 16, 0")),
        call(libc::SYS_io_uring_setup, "1, $zeros = qq(\\0) x 120".into()),
        call(libc::SYS_clone, format!("{}, 0, 0, 0, 0", libc::CLONE_UNTRACED | libc::SIGCHLD)),
    ];
    Machine::new().assert_refused(&scripts.each_ref().map(String::as_str)).await;
    assert_eq!(bystander.try_wait().unwrap(), None);
}

#[tokio::test]
async fn it_has_no_capabilities() {
    let script = "$head = pack q(LL), 0x20080522, 0; $sets = q(x) x 24";
    let script = format!("perl -e '{script}; syscall {}, $head, $sets; print unpack q(L*), $sets'", libc::SYS_capget);
    assert_eq!(Machine::new().run(command(&script)).await.output, "000000");
}

#[tokio::test]
async fn the_network_needs_the_operators_leave() {
    let machine = Machine::new();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let targets = [("tcp", tcp.local_addr()), ("udp", udp.local_addr())];
    for (protocol, address) in targets {
        let script = format!("echo hi >/dev/{protocol}/127.0.0.1/{}", address.unwrap().port());
        machine.assert_refused(&[&script]).await;
        assert_eq!(machine.run(ShellCommand { network: true, ..command(&script) }).await.exit_code, Some(0));
    }
}

#[tokio::test]
async fn unix_sockets_are_out_of_reach_even_with_the_network() {
    let machine = Machine::new();
    let name = machine.root.path().to_str().unwrap();
    let _by_path = UnixListener::bind(machine.path("stream")).unwrap();
    let _by_name = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    let datagrams = UnixDatagram::bind(machine.path("datagram")).unwrap();
    let attempts = [
        "socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack_sockaddr_un(q(../../stream)))".to_owned(),
        format!("socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack(q(SZ), AF_UNIX) . q({name}))"),
        "socketpair(S, T, AF_UNIX, SOCK_DGRAM, 0) && send(S, 1, 0, pack_sockaddr_un(q(../../datagram)))".to_owned(),
    ];
    for attempt in attempts {
        let script = format!("perl -MSocket -e 'print {attempt} ? q(reached) : q(refused)'");
        assert_eq!(machine.run(ShellCommand { network: true, ..command(&script) }).await.output, "refused");
    }
    datagrams.set_nonblocking(true).unwrap();
    assert_eq!(datagrams.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_burst_of_processes_is_ended() {
    let machine = Machine::new();
    // Each notes itself, since on a busy machine the shell can fork many that never get to run.
    let ran =
        machine.run(command(": >ids; for n in {1..60}; do (echo $BASHPID >>ids; exec sleep 200) & done; wait")).await;
    assert_eq!((ran.exit_code, ran.exceeded), (None, Some(ShellLimit::Processes)));
    assert!(machine.text("home/workspace/ids").lines().count() < 60 && machine.all_are_gone());
    let zombies = "perl -e 'for (1..60) { fork or exit; select undef, undef, undef, 0.01 }'";
    assert_eq!(machine.run(command(zombies)).await.exceeded, Some(ShellLimit::Processes));
}

#[tokio::test]
async fn memory_is_limited_for_each_process_and_for_all() {
    let machine = Machine::new();
    let hold = |megabytes| format!("perl -e '$n = {megabytes} << 20; $x = q(x); $x x= $n; sleep 200'");
    assert!(machine.run(command(&hold(200))).await.output.contains("Out of memory"));
    let ran = machine.run(command(&format!("for n in 1 2 3 4; do {} & done; wait", hold(40)))).await;
    assert_eq!(ran.exceeded, Some(ShellLimit::Memory));
}

#[tokio::test]
async fn endless_output_is_ended() {
    let ran = Machine::new().run(command("trap '' PIPE; while :; do yes; done")).await;
    assert_eq!((ran.output.len(), ran.exceeded), (100_000, Some(ShellLimit::Output)));
}

/// Starts a daemon that leaves the session and ignores polite requests.
const DAEMON: &str = r#"(setsid bash -c 'trap "" TERM HUP; echo $$ >id; mv id ids; exec sleep 200' >/dev/null 2>&1 &)
    until [ -e ids ]; do sleep 0.01; done"#;

#[tokio::test]
async fn nothing_outlives_the_command() {
    let machine = Machine::new();
    assert_eq!(machine.run(command(DAEMON)).await.exit_code, Some(0));
    assert!(machine.all_are_gone());
}

#[tokio::test]
async fn a_timeout_ends_all_that_it_started() {
    let machine = Machine::new();
    let script = format!("{DAEMON}; sleep 200");
    let skip_ahead = async {
        until(|| machine.path("home/workspace/ids").exists()).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(100)).await;
    };
    let (ran, ()) = tokio::join!(machine.run(command(&script)), skip_ahead);
    assert_eq!((ran.exit_code, ran.exceeded), (None, Some(ShellLimit::Time)));
    assert!(machine.all_are_gone());
}

#[tokio::test]
async fn a_cancelled_command_is_ended() {
    let machine = Machine::new();
    tokio::select! {
        ran = machine.run(command(&format!("{DAEMON}; sleep 200"))) => panic!("{ran:?}"),
        () = until(|| machine.path("home/workspace/ids").exists()) => {}
    }
    assert!(tokio::time::timeout(Duration::from_secs(60), until(|| machine.all_are_gone())).await.is_ok());
}

#[tokio::test]
async fn a_third_command_is_refused_rather_than_kept_waiting() {
    let machine = Machine::new();
    let occupy = |name| machine.run(command(&format!("touch {name}; sleep 100")));
    let third = async {
        until(|| ["a", "b"].iter().all(|name| machine.path("home/workspace").join(name).exists())).await;
        tokio::time::pause();
        tokio::join!(biased; machine.sandbox.shell(command("true")), tokio::time::advance(Duration::from_secs(6))).0
    };
    tokio::select! {
        ran = async { tokio::join!(occupy("a"), occupy("b")) } => panic!("{ran:?}"),
        third = third => assert_eq!(third.unwrap_err().kind(), ErrorKind::ResourceBusy),
    }
}
