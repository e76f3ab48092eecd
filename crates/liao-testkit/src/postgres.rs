//! A real PostgreSQL server in a temporary folder.

use std::{
    fs,
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use tempfile::TempDir;

use crate::{PATIENCE, bench::number_after};

/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;

/// Runs the server until its standard input closes, which also happens when the test is killed.
const SUPERVISOR: &str = r#"exec 3<&0; "$@" & server=$!; (read -r _ <&3; kill -QUIT $server) & wait $server"#;

/// A server that trusts the user `liao` on a loopback port. It stops when dropped.
pub struct Postgres {
    folder: TempDir,
    port: u16,
    as_root: bool,
    supervisor: Option<Child>,
}

/// A program of the newest PostgreSQL installed the Debian way, else whichever is on the path.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let programs = versions.map(|version| version.path().join("bin").join(name));
    programs.filter(|program| program.exists()).max().unwrap_or_else(|| name.into())
}

impl Postgres {
    /// Starts a server with an empty database.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// Starts a server with these files, by name and content, in its data folder. `postgresql.auto.conf` sets it up.
    pub fn start_with(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::Builder::new().prefix("liao-postgres-").tempdir().expect("a temporary folder");
        let as_root = folder.path().metadata().expect("the folder exists").uid() == 0;
        let mut postgres = Self { folder, port: 0, as_root, supervisor: None };
        postgres.hand_over(postgres.folder.path(), 0o700);
        let mut initdb = postgres.command(program("initdb"));
        let initdb = initdb.args(["-D", "data", "-U", "liao", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]);
        let made = initdb.output().expect("these tests need PostgreSQL's `initdb`; `scripts/test` installs it");
        assert!(made.status.success(), "initdb failed: {}", String::from_utf8_lossy(&made.stderr));
        for (name, content) in files {
            let path = postgres.folder.path().join("data").join(name);
            fs::write(&path, content).expect("the data folder is writable");
            postgres.hand_over(&path, 0o600);
        }
        let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
        postgres.port = free.expect("a free port").port();
        postgres.resume();
        postgres
    }

    fn hand_over(&self, path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).expect("the file is ours");
        if self.as_root {
            chown(path, Some(NOBODY), Some(NOBODY)).expect("root may give files away");
        }
    }

    fn command(&self, program: PathBuf) -> Command {
        let mut command = Command::new(program);
        if self.as_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(self.folder.path());
        command
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The URL of its database.
    pub fn url(&self) -> String {
        format!("postgres://liao@127.0.0.1:{}/postgres", self.port)
    }

    /// The time that its running processes have been on a CPU, in milliseconds. It is 0 other than on Linux.
    pub fn cpu_ms(&self) -> f64 {
        let data = self.folder.path().join("data");
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten().map(|process| process.path());
        let own = processes.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|folder| folder == data));
        let nanoseconds = own.filter_map(|process| number_after("", &format!("{}/schedstat", process.display())));
        nanoseconds.sum::<f64>() / 1e6
    }

    /// Stops the server as a crash would, without a checkpoint.
    pub fn crash(&mut self) {
        if let Some(mut supervisor) = self.supervisor.take() {
            // Waiting closes its standard input.
            supervisor.wait().expect("the supervisor is our child");
        }
    }

    /// Starts the server after a [`crash`](Self::crash), and waits until it takes connections.
    pub fn resume(&mut self) {
        let log_path = self.folder.path().join("log");
        let log = fs::File::create(&log_path).expect("the folder is writable");
        let mut shell = self.command("/bin/sh".into());
        shell.args(["-c", SUPERVISOR, "sh"]).arg(program("postgres"));
        shell.args(["-D", "data", "-F", "-h", "127.0.0.1", "-k", "", "-B", "4096", "-p", &self.port.to_string()]);
        let mut supervisor = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log).spawn().expect("a shell");
        let began = Instant::now();
        while !self.is_ready() {
            let ended = supervisor.try_wait().expect("the supervisor is our child");
            assert!(
                ended.is_none() && began.elapsed() < PATIENCE,
                "PostgreSQL did not start: {}",
                fs::read_to_string(&log_path).unwrap_or_default()
            );
            sleep(Duration::from_millis(20));
        }
        self.supervisor = Some(supervisor);
    }

    fn is_ready(&self) -> bool {
        let status = fs::read_to_string(self.folder.path().join("data/postmaster.pid"));
        status.is_ok_and(|status| status.lines().any(|line| line.trim() == "ready"))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
