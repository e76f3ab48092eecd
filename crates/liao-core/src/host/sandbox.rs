//! The port to the workspace and its shell.

use std::{io, path::PathBuf, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;

/// A shell command and its limits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShellCommand {
    /// What bash runs.
    pub script: String,
    /// When everything that it started is ended.
    pub timeout: Duration,
    /// Whether it may use the network.
    pub network: bool,
    /// The folders outside the workspace that it may read, and run programs from.
    pub readable: Vec<PathBuf>,
    /// The most memory that it may use, in bytes.
    pub max_memory: u64,
    /// The most processes that it may have.
    pub max_processes: u32,
    /// The most output that it may write, in bytes.
    pub max_output: usize,
}

/// How a shell command ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShellOutput {
    /// Its exit code, unless it was killed.
    pub exit_code: Option<i32>,
    /// Its standard output and error.
    pub output: String,
    /// The limit for which it was ended, if it was.
    pub exceeded: Option<ShellLimit>,
}

/// One of the limits of a [`ShellCommand`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ShellLimit {
    /// Its timeout.
    Time,
    /// Its memory.
    Memory,
    /// Its processes.
    Processes,
    /// Its output.
    Output,
}

/// The workspace. No path leaves it, through `..` or a symlink either.
#[async_trait]
pub trait Sandbox: Send + Sync {
    /// Reads a file of at most `max_bytes`.
    async fn read(&self, path: &str, max_bytes: usize) -> io::Result<Bytes>;

    /// Writes a file, creating its folders.
    async fn write(&self, path: &str, content: Bytes) -> io::Result<()>;

    /// Whether the kernel can confine a shell here, or why not.
    fn shell_support(&self) -> Result<(), String>;

    /// Runs a command under the kernel's sandbox.
    async fn shell(&self, command: ShellCommand) -> io::Result<ShellOutput>;

    /// Hides a file outside the home folder, such as one that holds keys, from the processes that start from now on.
    fn hide(&self, _file: &std::path::Path) {}

    /// Keeps the process that `command` starts from reading liao's home folder and environment, where the kernel can.
    /// It can still use the network, read the rest of the machine and `readable`, and write in `writable` and the
    /// folder for temporary files. The paths must exist.
    fn confine_plugin(
        &self,
        _command: &mut std::process::Command,
        _readable: &[PathBuf],
        _writable: &[PathBuf],
    ) -> io::Result<()> {
        Ok(())
    }
}
