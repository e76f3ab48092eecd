//! Moves unpacked files into a home.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, ErrorKind},
    path::{Path, PathBuf},
};

use crate::files::{create_folder, private_file};

/// One file, link or folder to put in place. A folder comes before what it holds.
pub(crate) struct Move {
    from: PathBuf,
    pub to: PathBuf,
    /// Whether something else is there already.
    pub overwrites: bool,
}

/// What it takes to lay the folder `from` over the home `to`.
pub(crate) fn plan(from: &Path, to: &Path) -> io::Result<Vec<Move>> {
    let mut moves = Vec::new();
    // Each folder, and whether its target is one already. Below any other target there is nothing to overwrite.
    let mut folders = vec![(from.to_owned(), to.to_owned(), true)];
    while let Some((source, target, present)) = folders.pop() {
        for entry in fs::read_dir(&source)? {
            let entry = entry?;
            let mut destination = target.join(entry.file_name());
            if source == from {
                // As in a backup, only links directly in the home are followed.
                destination = destination.canonicalize().unwrap_or(destination);
            }
            let there = destination.symlink_metadata().ok().filter(|_| present).map(|there| there.file_type());
            let kind = entry.file_type()?;
            let same = there == Some(kind) && (kind.is_dir() || same_content(&entry.path(), &destination, kind)?);
            if kind.is_dir() {
                folders.push((entry.path(), destination.clone(), same));
            }
            if !same {
                moves.push(Move { from: entry.path(), to: destination, overwrites: there.is_some() });
            }
        }
    }
    Ok(moves)
}

fn same_content(a: &Path, b: &Path, kind: fs::FileType) -> io::Result<bool> {
    if kind.is_symlink() {
        return Ok(fs::read_link(a)? == fs::read_link(b)?);
    }
    let mut a = BufReader::new(File::open(a)?);
    let mut b = BufReader::new(File::open(b)?);
    loop {
        let left = a.fill_buf()?;
        let right = b.fill_buf()?;
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}

impl Move {
    pub fn make(&self) -> io::Result<()> {
        if self.overwrites {
            if self.to.symlink_metadata()?.is_dir() {
                fs::remove_dir_all(&self.to)
            } else {
                fs::remove_file(&self.to)
            }?;
        }
        if self.from.symlink_metadata()?.is_dir() { create_folder(&self.to) } else { relocate(&self.from, &self.to) }
    }
}

/// Moves a file or a link to where there is none, also to another file system.
pub(crate) fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    let sync = |path: &Path| if path.is_symlink() { Ok(()) } else { private_file().open(path)?.sync_all() };
    sync(from)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            #[cfg(unix)]
            if from.is_symlink() {
                return std::os::unix::fs::symlink(fs::read_link(from)?, to);
            }
            fs::copy(from, to).and_then(|_| sync(to))
        }
        result => result,
    }
}
