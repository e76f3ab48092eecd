//! Noticing that files have changed.
//!
//! Comparing a few files' metadata twice a second needs no thread, and unlike the kernel's notifications it also sees
//! through saves by rename, symlinks, and volumes that a container's host has mounted.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// Some files, and how each stood when it was noted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Stamps(BTreeMap<PathBuf, Option<(SystemTime, u64)>>);

impl Stamps {
    /// Notes how a file stands. Do so before reading it, so that no change goes unseen.
    pub fn note(&mut self, path: &Path) {
        let stamp = || path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())));
        self.0.entry(path.to_owned()).or_insert_with(stamp);
    }

    /// Adds the files of `other`.
    pub fn include(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    /// How the same files stand now.
    pub fn now(&self) -> Self {
        self.0.keys().collect()
    }
}

impl<P: AsRef<Path>> FromIterator<P> for Stamps {
    fn from_iter<I: IntoIterator<Item = P>>(paths: I) -> Self {
        let mut stamps = Self::default();
        paths.into_iter().for_each(|path| stamps.note(path.as_ref()));
        stamps
    }
}
