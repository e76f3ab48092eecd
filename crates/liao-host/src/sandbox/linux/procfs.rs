//! What `/proc` tells about a thread.

use std::{fs, path::PathBuf};

use super::sys::Pid;

pub fn folder(thread: Pid) -> PathBuf {
    format!("/proc/{thread}").into()
}

pub struct Status {
    /// The process that the thread belongs to.
    pub process: Pid,
    /// The thread that traces it, or 0.
    pub tracer: Pid,
    /// The bytes of that process's memory that no file backs.
    pub memory: u64,
}

/// The status of a thread, unless it is gone.
pub fn status(thread: Pid) -> Option<Status> {
    // The thread chooses its own name, which need not be UTF-8.
    let bytes = fs::read(folder(thread).join("status")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let number = |name: &str| -> Option<u64> {
        text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
    };
    let kilobytes: u64 = ["RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:"].into_iter().filter_map(number).sum();
    Some(Status { process: number("Tgid:")? as Pid, tracer: number("TracerPid:")? as Pid, memory: kilobytes * 1024 })
}
