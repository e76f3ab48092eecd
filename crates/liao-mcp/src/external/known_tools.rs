//! The tools that a plugin had when it last ran, so that liao can offer them without starting it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use rmcp::model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::source::Source;

/// In the folder of the plugins' data, under a name that no plugin can have.
const FOLDER: &str = ".tools";

/// The list of one version of a plugin.
pub struct KnownTools {
    file: PathBuf,
    fingerprint: String,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    fingerprint: String,
    tools: Vec<Tool>,
}

impl KnownTools {
    pub fn new(data: &Path, source: &Source) -> Self {
        let version = format!("{:?}{}", source.stamps, json!(source.settings));
        Self {
            file: data.join(FOLDER).join(&source.manifest.name).with_extension("json"),
            fingerprint: hex::encode(Sha256::digest(version)),
        }
    }

    /// None if this version has not run, or the file is damaged.
    pub fn read(&self) -> Option<Vec<Tool>> {
        let saved: Saved = serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        (saved.fingerprint == self.fingerprint).then_some(saved.tools)
    }

    pub fn write(&self, tools: &[Tool]) {
        if let Err(error) = self.save(&Saved { fingerprint: self.fingerprint.clone(), tools: tools.to_vec() }) {
            tracing::warn!("cannot write {}: {error}", self.file.display());
        }
    }

    fn save(&self, saved: &Saved) -> io::Result<()> {
        self.file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&self.file, serde_json::to_vec(saved)?)
    }
}
