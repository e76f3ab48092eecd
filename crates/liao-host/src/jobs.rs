//! The jobs that a child process does.

use std::path::{Path, PathBuf};

use crate::{
    documents, figures,
    worker::{self, Worker},
};

impl Worker {
    /// The running program. Call this first in `main`: in a child that liao started, it does the job and exits.
    pub fn this_program() -> Self {
        worker::serve(&[&documents::JOB, &figures::JOB]);
        Self::program(own_path())
    }
}

fn own_path() -> PathBuf {
    // This link still leads to the running binary after an upgrade has replaced its file.
    let link = Path::new("/proc/self/exe");
    if cfg!(target_os = "linux") && link.exists() { link.into() } else { std::env::current_exe().unwrap_or_default() }
}
