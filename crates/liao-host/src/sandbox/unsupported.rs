//! Systems on which liao cannot confine a process.

use std::{io, path::PathBuf, process::Command, sync::Arc};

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
