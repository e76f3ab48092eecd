//! The sandbox on Linux. It needs neither namespaces nor cgroups, which containers and ordinary users rarely have.
//!
//! - Landlock decides which files can be opened ([`access`]).
//! - seccomp allows only the system calls that stay inside ([`syscalls`]), and all capabilities are dropped.
//! - A thread traces every process of a command ([`tracer`]). It counts them, which no resource limit does for root,
//!   ends them wherever they went, and judges the calls that the other two cannot ([`requests`]).

mod access;
mod job;
mod procfs;
mod requests;
mod sys;
mod syscalls;
mod tracer;

use std::{
    fs,
    io::{self, PipeWriter},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    thread,
    time::Duration,
};

use liao_core::host::{ShellCommand, ShellLimit, ShellOutput};
use tokio::{io::AsyncReadExt, net::unix::pipe, sync::oneshot};

pub use self::job::confine_this_process;
use self::tracer::Family;
use crate::sandbox::layout::Layout;

const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(20);
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_OPEN_FILES: u64 = 256;

/// Runs an empty command, since containers and security modules can each forbid another part of the sandbox.
pub fn try_shell(layout: &Layout) -> io::Result<()> {
    let command = ShellCommand {
        script: String::new(),
        timeout: Duration::MAX,
        network: false,
        readable: Vec::new(),
        max_memory: 64 << 20,
        max_processes: 1,
        max_output: 0,
    };
    let (_reader, writer) = io::pipe()?;
    let ended = thread::scope(|scope| scope.spawn(|| run(layout, &command, writer, &Family::default())).join());
    match ended {
        Ok(Ok(Some(0))) => Ok(()),
        Ok(Err(error)) => Err(error),
        _ => Err(io::Error::other("bash fails in the sandbox")),
    }
}

pub async fn shell(layout: Arc<Layout>, command: ShellCommand) -> io::Result<ShellOutput> {
    let (reader, writer) = io::pipe()?;
    let reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let family = EndOnDrop(Arc::default());
    let (report, mut ended) = oneshot::channel();
    let traced = family.0.clone();
    let job = command.clone();
    thread::Builder::new().name("sandbox".into()).spawn(move || report.send(run(&layout, &job, writer, &traced)))?;

    let mut output = Vec::new();
    let collect = async {
        reader.take(command.max_output as u64 + 1).read_to_end(&mut output).await?;
        if output.len() > command.max_output {
            output.truncate(command.max_output);
            family.0.end(Some(ShellLimit::Output));
        }
        io::Result::Ok(())
    };
    let watch = async {
        tokio::select! {
            ended = &mut ended => return ended,
            limit = exceeded(&family.0, &command) => family.0.end(Some(limit)),
        }
        ended.await
    };
    let (collected, ended) = tokio::join!(collect, watch);
    collected?;
    let exit_code = ended.map_err(io::Error::other)??;
    Ok(ShellOutput { exit_code, output: String::from_utf8_lossy(&output).into(), exceeded: family.0.exceeded() })
}

/// Resolves when the command has had its time or has outgrown its memory.
async fn exceeded(family: &Family, command: &ShellCommand) -> ShellLimit {
    let outgrown = async {
        while family.memory() <= command.max_memory {
            tokio::time::sleep(MEMORY_CHECK_INTERVAL).await;
        }
        ShellLimit::Memory
    };
    tokio::time::timeout(command.timeout, outgrown).await.unwrap_or(ShellLimit::Time)
}

/// Ends a command whose caller has stopped waiting.
struct EndOnDrop(Arc<Family>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.end(None);
    }
}

/// Runs the command to its end and returns its exit code. The thread must be a new one: it waits for any child.
fn run(layout: &Layout, command: &ShellCommand, output: PipeWriter, family: &Family) -> io::Result<Option<i32>> {
    let workspace = layout.open_workspace()?;
    let mut bash = bash(&command.script, &workspace, output)?;
    let no_landlock = || io::Error::other("the kernel has no Landlock; it takes Linux 5.13 with that switched on");
    let confinement = sys::ShellConfinement {
        ruleset: access::for_shell(layout, &workspace, &command.readable)?.ok_or_else(no_landlock)?,
        filters: syscalls::filters(command.network).map_err(io::Error::other)?,
        max_memory: command.max_memory,
        max_file_bytes: MAX_FILE_BYTES,
        max_open_files: MAX_OPEN_FILES,
    };
    sys::confine_shell(&mut bash, confinement);
    let started = bash.spawn().map_err(|error| {
        io::Error::new(error.kind(), format!("cannot start bash under Landlock, seccomp and ptrace: {error}"))
    })?;
    // The output ends when the last holder of the pipe is gone.
    drop(bash);
    family.trace(started.id() as sys::Pid, command.max_processes as usize, &workspace)
}

fn bash(script: &str, workspace: &Path, output: PipeWriter) -> io::Result<Command> {
    let temporary = workspace.join(".tmp");
    // Should a command have put something else there, only later commands are the worse for it.
    let _ = fs::create_dir(&temporary);
    let mut bash = Command::new("bash");
    bash.args(["--noprofile", "--norc", "-c", "--", script]).current_dir(workspace).env_clear();
    bash.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("LANG", "C.UTF-8").env("SHELL", "/bin/bash");
    // Under root, tar would try to hand files to their owners.
    bash.env("HOME", workspace).env("TMPDIR", temporary).env("TAR_OPTIONS", "--no-same-owner");
    bash.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    Ok(bash)
}

/// Returns whether the kernel can confine it.
pub fn confine_plugin(
    layout: &Layout,
    command: &mut Command,
    readable: &[PathBuf],
    writable: &[PathBuf],
) -> io::Result<bool> {
    let ruleset = access::for_plugin(layout, readable, writable)?;
    Ok(ruleset.map(|ruleset| sys::confine_plugin(command, ruleset)).is_some())
}
