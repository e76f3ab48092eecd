//! Keeps a stdio server out of liao's home, and gives it the folders that it needs instead.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use liao_core::host::Sandbox;

use crate::client::prefix_of;

/// Where launchers such as `npx` and `uvx` are told to keep their downloads, since the usual places cannot be written.
const CACHES: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("npm_config_cache", "npm"),
    ("UV_TOOL_DIR", "uv"),
    ("UV_PYTHON_INSTALL_DIR", "python"),
];

/// The folders of one server.
#[derive(Clone)]
pub struct Folders {
    home: PathBuf,
    data: PathBuf,
    /// Backups leave it out.
    cache: PathBuf,
}

impl Folders {
    pub fn of(server: &str, home: &Path) -> Self {
        let name = prefix_of(server);
        Self { home: home.into(), data: home.join("mcp-data").join(&name), cache: home.join("mcp-cache").join(name) }
    }

    /// The folder that the server starts in.
    pub fn start(&self, cwd: Option<&Path>) -> anyhow::Result<PathBuf> {
        match cwd {
            Some(cwd) => self.existing("cwd", cwd),
            None => created(&self.data),
        }
    }

    /// Lets the process write only in its own folders, where it starts, in `writable`, and in the folders outside the
    /// home that its arguments name.
    pub fn confine(&self, command: &mut Command, writable: &[PathBuf], sandbox: &dyn Sandbox) -> anyhow::Result<()> {
        let mut open = vec![created(&self.data)?, created(&self.cache)?];
        open.extend(command.get_current_dir().map(Path::to_owned));
        for folder in writable {
            open.push(self.existing("writable", folder)?);
        }
        let home = self.home.canonicalize()?;
        let named = command.get_args().map(Path::new).filter(|arg| arg.is_absolute()).flat_map(Path::canonicalize);
        open.extend(named.filter(|path| path.is_dir() && !path.starts_with(&home)));
        if cfg!(target_os = "linux") {
            command.envs(CACHES.map(|(variable, folder)| (variable, self.cache.join(folder))));
            command.env("XDG_DATA_HOME", &self.data).env("XDG_STATE_HOME", &self.data);
        }
        sandbox.confine_plugin(command, &[], &open).context("cannot confine the server")
    }

    fn existing(&self, key: &str, folder: &Path) -> anyhow::Result<PathBuf> {
        let folder = self.home.join(folder);
        ensure!(folder.is_dir(), "`{key}`: {} is not a folder", folder.display());
        Ok(folder)
    }
}

fn created(folder: &Path) -> anyhow::Result<PathBuf> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder.to_owned())
}
