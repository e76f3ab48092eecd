//! What confined processes work in, and what they must not see.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;

pub struct Layout {
    home: PathBuf,
    private: Mutex<BTreeSet<PathBuf>>,
}

impl Layout {
    /// All of `home` but its workspace is private.
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), private: Mutex::new([home.to_owned()].into()) }
    }

    pub fn hide(&self, file: &Path) {
        self.private.lock().insert(self.home.join(file));
    }

    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Landlock hides files"))]
    pub fn private(&self) -> Vec<PathBuf> {
        self.private.lock().iter().cloned().collect()
    }

    /// The workspace's real path. It is created if need be.
    pub fn open_workspace(&self) -> io::Result<PathBuf> {
        let workspace = self.home.join("workspace");
        fs::create_dir_all(&workspace)?;
        workspace.canonicalize()
    }
}
