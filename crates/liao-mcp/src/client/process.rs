//! A server's process, and all that it starts.

use std::{
    collections::VecDeque,
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    time::{Instant, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{family::Family, secrets::Secrets};

/// The only variables that a server inherits: those that programs need in order to run.
const INHERITED: &str = "PATH HOME USER LANG LC_ALL TZ TMPDIR SSL_CERT_FILE SSL_CERT_DIR \
    APPDATA COMSPEC LOCALAPPDATA PATHEXT PROGRAMDATA PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERPROFILE WINDIR";
/// How long a server may take to exit once its input is closed.
const EXIT_GRACE: Duration = Duration::from_secs(1);
const LINE_BYTES: u64 = 2000;
const LINES_PER_SECOND: u32 = 100;
const LAST_LINES: usize = 5;

/// A command that starts in `folder` and inherits none of liao's keys.
pub fn command(program: &str, args: &[String], folder: &Path) -> Command {
    let mut command = Command::new(locate(program, folder));
    let inherited = INHERITED.split_whitespace().filter_map(|name| Some((name, env::var_os(name)?)));
    command.args(args).current_dir(folder).env_clear().envs(inherited);
    if cfg!(windows) {
        // Python would read and write in the system's code page, which is GBK in China.
        command.env("PYTHONUTF8", "1");
    }
    command
}

/// Systems disagree on where a relative path such as `.venv/bin/python` starts.
#[cfg(unix)]
fn locate(program: &str, folder: &Path) -> PathBuf {
    if program.contains('/') { folder.join(program) } else { program.into() }
}

/// Takes a command as it is written for Unix: `npx` is `npx.cmd` here, and a virtual environment has no `bin`.
#[cfg(windows)]
fn locate(program: &str, folder: &Path) -> PathBuf {
    let program = program.replace(".venv/bin/", ".venv/Scripts/");
    which::which_in(&program, env::var_os("PATH"), folder).unwrap_or(program.into())
}

/// A running server. Dropping it kills it.
pub struct Process {
    child: Child,
    family: Family,
    /// Keeps its output open after the connection has closed, so that its last answers do not break a pipe.
    #[cfg(unix)]
    _output: std::os::fd::OwnedFd,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    logger: AbortOnDropHandle<()>,
}

impl Process {
    /// Starts `command`, and logs what it writes to its standard error under `name`.
    pub fn start(name: &str, command: Command, secrets: Secrets) -> anyhow::Result<(Self, (ChildStdout, ChildStdin))> {
        let program = command.get_program().display().to_string();
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let family = Family::new()?;
        let mut child = family.spawn(&mut command).with_context(|| format!("cannot start `{program}`"))?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (wire, stderr) = pipes.context("the process has no pipes")?;
        let last_lines = Arc::default();
        let logger = AbortOnDropHandle::new(tokio::spawn(log(name.into(), stderr, secrets, Arc::clone(&last_lines))));
        let process = Self {
            child,
            family,
            #[cfg(unix)]
            _output: std::os::fd::AsFd::as_fd(&wire.0).try_clone_to_owned()?,
            last_lines,
            logger,
        };
        Ok((process, wire))
    }

    /// Waits until it has exited.
    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Ends it after its input was closed. If it failed on its own, returns its exit status and last words.
    pub async fn end(mut self) -> Option<String> {
        let status = timeout(EXIT_GRACE, self.child.wait()).await;
        let _ = self.child.kill().await;
        let _ = timeout(EXIT_GRACE, self.family.end()).await;
        let _ = timeout(EXIT_GRACE, &mut self.logger).await;
        let status = status.ok()?.ok().filter(|status| !status.success())?;
        let last_lines = self.last_lines.lock().drain(..).collect::<Vec<_>>();
        Some([vec![format!("the process ended with {status}")], last_lines].concat().join("\n"))
    }
}

async fn log(name: String, stderr: ChildStderr, secrets: Secrets, last_lines: Arc<Mutex<VecDeque<String>>>) {
    let mut stderr = BufReader::new(stderr);
    let mut second = Instant::now();
    let mut logged = 0;
    let mut bytes = Vec::new();
    while let Ok(1..) = (&mut stderr).take(LINE_BYTES).read_until(b'\n', &mut bytes).await {
        let line = secrets.hide(String::from_utf8_lossy(&bytes).trim_end()).replace(char::is_control, " ");
        bytes.clear();
        if line.is_empty() {
            continue;
        }
        if second.elapsed() > Duration::from_secs(1) {
            second = Instant::now();
            logged = 0;
        }
        logged += 1;
        match logged {
            ..LINES_PER_SECOND => tracing::info!("{name}: {line}"),
            LINES_PER_SECOND => tracing::warn!("{name} writes too much; some lines are left out"),
            _ => {}
        }
        let mut last_lines = last_lines.lock();
        if last_lines.len() == LAST_LINES {
            last_lines.pop_front();
        }
        last_lines.push_back(line);
    }
}
