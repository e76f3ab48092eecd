//! A plugin's own files, as opposed to what git and package managers keep among them.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};

const NOT_OWN: [&str; 4] = [".git", ".venv", "__pycache__", "node_modules"];

/// The paths of the files in `top`, relative to it and in order.
fn list(top: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(top.join(&folder))? {
            let entry = entry?;
            if NOT_OWN.iter().all(|name| entry.file_name() != *name) {
                let list = if entry.file_type()?.is_dir() { &mut folders } else { &mut files };
                list.push(folder.join(entry.file_name()));
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Copies the files. A link is refused, since what it leads to, such as liao's settings, would become the plugin's.
pub fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    for file in list(from)? {
        let original = from.join(&file);
        ensure!(
            original.symlink_metadata()?.is_file(),
            "{} is a link or a special file, and cannot be installed",
            file.display()
        );
        let copy = to.join(&file);
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        fs::copy(&original, copy).with_context(|| original.display().to_string())?;
    }
    Ok(())
}

/// Changes with the name or the content of any file.
pub fn fingerprint(top: &Path) -> io::Result<String> {
    let mut all = Sha256::new();
    for file in list(top)? {
        all.update(Sha256::digest(file.as_os_str().as_encoded_bytes()));
        all.update(Sha256::digest(fs::read(top.join(file))?));
    }
    Ok(hex::encode(all.finalize()))
}
