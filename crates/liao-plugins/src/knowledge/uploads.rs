//! Takes a file from the dashboard, in parts that each fit a request. All calls here block.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    time::Duration,
};

use liao_core::host::{MAX_DOCUMENT_BYTES, Unreadable};

use super::{
    error::{KnowledgeError, Result},
    names,
};

/// Starts the name of a file that is being uploaded. It is hidden, so it is not read.
const DRAFT: &str = ".upload-";
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// One part of an upload.
pub(super) struct Part {
    /// Tells uploads apart.
    pub upload: u32,
    /// The name that the sender gave the file.
    pub name: String,
    /// The size of the whole file.
    pub size: u64,
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub replace: bool,
}

/// Adds a part to its draft in a base's folder. The last one puts the file in place. Returns the name that it gets.
pub(super) fn receive(folder: &Path, part: Part) -> Result<String> {
    let name = names::of_upload(&part.name)?;
    let target = folder.join(&name);
    if part.size > MAX_DOCUMENT_BYTES as u64 {
        return Err(KnowledgeError::Unreadable(name, Unreadable::TooLarge));
    }
    if !part.replace && target.symlink_metadata().is_ok() {
        return Err(KnowledgeError::NameTaken(name));
    }
    let draft = folder.join(format!("{DRAFT}{}", part.upload));
    let end = part.offset.saturating_add(part.bytes.len() as u64);
    if end > part.size || fs::metadata(&draft).map_or(0, |draft| draft.len()) != part.offset {
        return Err(KnowledgeError::BrokenUpload);
    }
    let write = || {
        if part.offset == 0 {
            fs::create_dir_all(folder)?;
            remove_abandoned(folder);
        }
        let mut file = File::options().create(true).append(true).open(&draft)?;
        file.write_all(&part.bytes)?;
        if end < part.size {
            return Ok(());
        }
        file.sync_all()?;
        fs::rename(&draft, &target)
    };
    write().inspect_err(|_| _ = fs::remove_file(&draft)).map_err(KnowledgeError::about(&target))?;
    Ok(name)
}

fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_string_lossy().starts_with(DRAFT) && age() > Some(ABANDONED_AFTER) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
