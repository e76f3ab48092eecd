//! Where a plugin comes from: a folder, or a git repository.

use std::{
    fmt,
    path::{Component, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::external::Manifest;

/// Where a plugin comes from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    place: Place,
    /// The plugin's folder within it.
    subfolder: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    Folder(PathBuf),
    Git { address: String, branch: Option<String> },
}

impl Origin {
    /// What the operator has named. A `branch`, which may be a tag, makes a folder a repository.
    pub fn new(source: &str, subfolder: PathBuf, branch: Option<String>) -> anyhow::Result<Self> {
        let stays_inside = subfolder.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays_inside, "--path must be a folder within the source");
        let place = match Path::new(source).canonicalize().ok().filter(|path| path.is_dir()) {
            Some(folder) if branch.is_none() && folder.extension().is_none_or(|it| it != "git") => {
                Place::Folder(folder)
            }
            Some(folder) => Place::Git { address: folder.display().to_string(), branch },
            None => {
                ensure!(source.contains(':'), "{source} is neither a folder nor a git address");
                Place::Git { address: source.into(), branch }
            }
        };
        Ok(Self { place, subfolder })
    }

    /// The folder that holds the plugin's manifest. A repository is cloned into `clone` first.
    pub(super) fn fetch(&self, clone: &Path) -> anyhow::Result<PathBuf> {
        let top = match &self.place {
            Place::Folder(folder) => folder.as_path(),
            Place::Git { address, branch } => {
                let mut git = Command::new("git");
                // Links are checked out as plain files, so none can lead `subfolder` or the copy elsewhere.
                git.args(["-c", "core.symlinks=false", "clone", "--quiet", "--depth=1"]);
                git.args(branch.iter().map(|branch| format!("--branch={branch}"))).arg("--").arg(address).arg(clone);
                let cloned = git.output().context("cannot run git")?;
                let why = String::from_utf8_lossy(&cloned.stderr);
                ensure!(cloned.status.success(), "cannot clone {self}: {}", why.trim());
                clone
            }
        };
        let folder = top.join(&self.subfolder);
        ensure!(
            folder.join(Manifest::FILE).is_file(),
            "{self} has no plugin.toml. For a plugin in a subfolder, add --path; for one of AstrBot or \
                     NoneBot, see docs/downstream.md"
        );
        Ok(folder)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Place::Folder(folder) => write!(f, "{}", folder.display())?,
            Place::Git { address, branch } => {
                f.write_str(&without_login(address))?;
                branch.iter().try_for_each(|branch| write!(f, " --branch {branch}"))?;
            }
        }
        if self.subfolder.as_os_str().is_empty() { Ok(()) } else { write!(f, " --path {}", self.subfolder.display()) }
    }
}

/// An access token is written into an address as its user or its password.
fn without_login(address: &str) -> String {
    let Some(mut url) = Url::parse(address).ok().filter(|url| url.scheme().starts_with("http")) else {
        return address.into();
    };
    let _ = url.set_username("").and(url.set_password(None));
    url.into()
}
