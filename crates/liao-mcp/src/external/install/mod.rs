//! Installing, updating and removing plugins. Only the command line does so.
//!
//! A plugin is put together in a hidden folder beside the others, and moved into place in one step. So a running bot
//! never meets half of one, and a failure leaves the installed version as it was.

mod files;
mod origin;
mod packages;
mod wishes;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use liao_core::host::Sandbox;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::packages::Packages;
pub use self::{origin::Origin, wishes::Wish};
use super::{DATA, ExternalSettings, Manifest, source};

/// In the folder of the plugins' data, under a name that no plugin can have.
const RECORDS: &str = ".origins";

/// The plugins' folders of one home.
pub struct Installer {
    root: PathBuf,
    data: PathBuf,
}

/// What is remembered of an installation.
#[derive(Serialize, Deserialize)]
struct Record {
    origin: Origin,
    /// The fingerprint of its files as they were fetched.
    fetched: String,
    /// The same after its packages were installed, which may have added some.
    installed: String,
}

/// A plugin in the home.
pub struct Installed {
    /// Its name, or its folder's if the manifest cannot be read.
    pub name: String,
    /// Where it lies.
    pub folder: PathBuf,
    /// Its manifest, if that can be read.
    pub manifest: Option<Manifest>,
    record: Option<Record>,
}

/// A plugin that has been fetched. None of its code has run, and dropping it leaves nothing behind.
pub struct Fetched {
    /// Its manifest.
    pub manifest: Manifest,
    origin: Origin,
    fingerprint: String,
    scratch: TempDir,
}

impl Installer {
    /// The installer for `home`.
    pub fn new(home: &Path, settings: &ExternalSettings) -> Self {
        Self { root: home.join(&settings.load_from), data: home.join(DATA) }
    }

    /// Every plugin in the home.
    pub fn installed(&self) -> anyhow::Result<Vec<Installed>> {
        let folders = source::subfolders(&self.root)?.into_iter().filter(|folder| source::has_manifest(folder));
        let describe = |folder: PathBuf| {
            let manifest = Manifest::read(&folder).ok();
            let folder_name = || folder.file_name().unwrap_or_default().display().to_string();
            let name = manifest.as_ref().map_or_else(folder_name, |manifest| manifest.name.clone());
            let record = fs::read(self.record_file(&folder)).ok().and_then(|json| serde_json::from_slice(&json).ok());
            Installed { name, folder, manifest, record }
        };
        Ok(folders.map(describe).collect())
    }

    /// Copies or clones a plugin, and reads its manifest.
    pub fn fetch(&self, origin: Origin) -> anyhow::Result<Fetched> {
        let scratch = self.scratch()?;
        let top = origin.fetch(&scratch.path().join("clone"))?;
        let folder = scratch.path().join("plugin");
        files::copy(&top, &folder)?;
        Ok(Fetched { manifest: Manifest::read(&folder)?, fingerprint: files::fingerprint(&folder)?, origin, scratch })
    }

    /// The folder that a new plugin of this name gets.
    pub fn folder_for(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Installs a plugin's packages under `sandbox`, and puts it in the place of whatever `folder` holds.
    pub fn install(&self, plugin: Fetched, folder: &Path, sandbox: &dyn Sandbox) -> anyhow::Result<()> {
        let staged = plugin.folder();
        for packages in plugin.packages() {
            packages.install(plugin.scratch.path(), &staged, folder, sandbox)?;
        }
        let installed = files::fingerprint(&staged)?;
        let record = Record { origin: plugin.origin, fetched: plugin.fingerprint, installed };
        let replaced = plugin.scratch.path().join("replaced");
        if folder.exists() {
            fs::rename(folder, &replaced).with_context(|| folder.display().to_string())?;
        }
        if let Err(error) = fs::rename(&staged, folder) {
            let _ = fs::rename(&replaced, folder);
            return Err(error).with_context(|| folder.display().to_string());
        }
        fs::create_dir_all(self.data.join(RECORDS))?;
        Ok(fs::write(self.record_file(folder), serde_json::to_vec(&record)?)?)
    }

    /// Removes a plugin's folder, or only the link if it is one.
    pub fn remove(&self, plugin: &Installed) -> anyhow::Result<()> {
        let scratch = self.scratch()?;
        let folder = &plugin.folder;
        fs::rename(folder, scratch.path().join("removed")).with_context(|| folder.display().to_string())?;
        if plugin.record.is_some() {
            fs::remove_file(self.record_file(folder))?;
        }
        Ok(scratch.close()?)
    }

    /// The folder in which a plugin keeps its data, if it has made one.
    pub fn data_of(&self, plugin: &Installed) -> Option<PathBuf> {
        Some(self.data.join(&plugin.name)).filter(|folder| folder.is_dir())
    }

    fn scratch(&self) -> anyhow::Result<TempDir> {
        fs::create_dir_all(&self.root).with_context(|| self.root.display().to_string())?;
        Ok(tempfile::Builder::new().prefix(".installing-").tempdir_in(&self.root)?)
    }

    fn record_file(&self, folder: &Path) -> PathBuf {
        self.data.join(RECORDS).join(folder.file_name().unwrap_or_default()).with_added_extension("json")
    }
}

impl Installed {
    /// Where it came from, unless it was put there by hand.
    pub fn origin(&self) -> Option<&Origin> {
        self.record.as_ref().map(|record| &record.origin)
    }

    /// Whether `fetched` has the very files that this was installed from.
    pub fn is_up_to(&self, fetched: &Fetched) -> bool {
        self.record.as_ref().is_some_and(|record| record.fetched == fetched.fingerprint)
    }

    /// Whether its files have changed since it was installed.
    pub fn is_edited(&self) -> bool {
        self.record
            .as_ref()
            .is_none_or(|record| files::fingerprint(&self.folder).ok().as_ref() != Some(&record.installed))
    }

    /// What it asks for.
    pub fn wishes(&self) -> Vec<Wish> {
        self.manifest.iter().flat_map(|manifest| wishes::of(manifest, &self.folder)).collect()
    }
}

impl Fetched {
    /// What it asks for.
    pub fn wishes(&self) -> Vec<Wish> {
        wishes::of(&self.manifest, &self.folder())
    }

    fn folder(&self) -> PathBuf {
        self.scratch.path().join("plugin")
    }

    fn packages(&self) -> Vec<Packages> {
        Packages::of(&self.manifest, &self.folder())
    }
}
