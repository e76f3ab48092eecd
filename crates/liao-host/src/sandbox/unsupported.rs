//! Systems on which liao cannot confine a process.

use std::{
    io,
    path::PathBuf,
    process::{self, Command},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use liao_core::host::{ShellCommand, ShellOutput};

use crate::sandbox::layout::Layout;

fn unsupported() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "the sandbox needs Linux on x86-64 or ARM64")
}

pub fn try_shell(_: &Layout) -> io::Result<()> {
    Err(unsupported())
}

pub async fn shell(_: Arc<Layout>, _: ShellCommand) -> io::Result<ShellOutput> {
    Err(unsupported())
}

pub fn confine_plugin(_: &Layout, _: &mut Command, _: &[PathBuf], _: &[PathBuf]) -> io::Result<bool> {
    Ok(false)
}

/// Ends this process once it has had its time or has outgrown its memory.
pub fn confine_this_process(max_time: Duration, max_memory: u64) {
    let began = Instant::now();
    let memory = || memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64);
    thread::spawn(move || {
        while began.elapsed() < max_time && memory() < max_memory {
            thread::sleep(Duration::from_millis(20));
        }
        process::exit(1)
    });
}
