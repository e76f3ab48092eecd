//! The workspace, and the processes that the kernel confines.

mod files;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod kernel;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod kernel;
mod layout;

use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use liao_core::host::{Sandbox, ShellCommand, ShellOutput};
use tokio::sync::Semaphore;

pub use self::kernel::confine_this_process;
use self::layout::Layout;
use crate::blocking::blocking;

/// Each command has limits of its own, so their number needs one too.
const COMMANDS_AT_ONCE: usize = 2;
/// A caller's deadline allows for little more than its command's own timeout.
const WAIT_FOR_TURN: Duration = Duration::from_secs(5);

pub struct Workspace {
    layout: Arc<Layout>,
    support: OnceLock<Result<(), String>>,
    commands: Semaphore,
}

impl Workspace {
    pub fn new(home: &Path, private_files: &[PathBuf]) -> Self {
        let layout = Arc::new(Layout::new(home));
        private_files.iter().for_each(|file| layout.hide(file));
        Self { layout, support: OnceLock::new(), commands: Semaphore::new(COMMANDS_AT_ONCE) }
    }
}

#[async_trait]
impl Sandbox for Workspace {
    async fn read(&self, path: &str, max_bytes: usize) -> io::Result<Bytes> {
        let layout = self.layout.clone();
        let path = path.to_owned();
        blocking(move || files::read(&layout.open_workspace()?, &path, max_bytes)).await
    }

    async fn write(&self, path: &str, content: Bytes) -> io::Result<()> {
        let layout = self.layout.clone();
        let path = path.to_owned();
        blocking(move || files::write(&layout.open_workspace()?, &path, &content)).await
    }

    fn shell_support(&self) -> Result<(), String> {
        self.support.get_or_init(|| kernel::try_shell(&self.layout).map_err(|error| error.to_string())).clone()
    }

    async fn shell(&self, command: ShellCommand) -> io::Result<ShellOutput> {
        let Ok(Ok(_turn)) = tokio::time::timeout(WAIT_FOR_TURN, self.commands.acquire()).await else {
            let busy = format!("{COMMANDS_AT_ONCE} other commands are running; try again later");
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, busy));
        };
        kernel::shell(self.layout.clone(), command).await
    }

    fn hide(&self, file: &Path) {
        self.layout.hide(file);
    }

    fn confine_plugin(&self, command: &mut Command, readable: &[PathBuf], writable: &[PathBuf]) -> io::Result<()> {
        if !kernel::confine_plugin(&self.layout, command, readable, writable)? {
            tracing::warn!(
                "this system has no Landlock, so plugins and MCP servers can read liao's settings and database"
            );
        }
        Ok(())
    }
}
