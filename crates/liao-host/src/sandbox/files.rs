//! Files of the workspace, opened through a handle that no path or symlink can leave.

use std::{
    io::{self, ErrorKind, Write},
    path::Path,
};

use bytes::Bytes;
use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};

use crate::buffer;

pub fn read(root: &Path, path: &str, max_bytes: usize) -> io::Result<Bytes> {
    let (folder, path) = enter(root, path)?;
    let file = open(&folder, path, OpenOptions::new().read(true))?;
    let length = file.metadata()?.len();
    if length > max_bytes as u64 {
        return Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("it has {length} bytes; the limit is {max_bytes}"),
        ));
    }
    buffer::read(file, length)
}

pub fn write(root: &Path, path: &str, content: &[u8]) -> io::Result<()> {
    let (folder, path) = enter(root, path)?;
    if let Some(parent) = path.parent().filter(|parent| !parent.as_os_str().is_empty() && !folder.exists(parent)) {
        folder.create_dir_all(parent)?;
    }
    open(&folder, path, OpenOptions::new().write(true).create(true).truncate(true))?.write_all(content)
}

/// The workspace, and `path` as seen from it. A model may copy an absolute path from the shell's output.
fn enter<'a>(root: &Path, path: &'a str) -> io::Result<(Dir, &'a Path)> {
    let path = Path::new(path);
    Ok((Dir::open_ambient_dir(root, ambient_authority())?, path.strip_prefix(root).unwrap_or(path)))
}

fn open(folder: &Dir, path: &Path, options: &mut OpenOptions) -> io::Result<std::fs::File> {
    // Opening a named pipe would wait for its other end for ever.
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::custom_flags(options, libc::O_NONBLOCK);
    let file = folder.open_with(path, options)?.into_std();
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}
