//! The files of one skill. No path leads out of its folder, through `..` or a link either.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind},
    path::{Component, Path},
};

use cap_std::{ambient_authority, fs::Dir};
use encoding_rs::{GB18030, UTF_8};

/// The folder in the home that holds the skills.
pub const FOLDER: &str = "skills";
const MOST_BYTES: u64 = 1_000_000;
const MOST_SEARCHED: usize = 1000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("the skill has no such file")]
    Missing,
    #[error("only files inside the skill's folder can be read")]
    Outside,
    #[error("it is not a text file")]
    NotText,
    #[error("it is over 1 MB")]
    TooLarge,
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::Missing,
            ErrorKind::PermissionDenied => Self::Outside,
            _ => Self::Failed(error.to_string()),
        }
    }
}

pub fn read(folder: &Path, path: &str) -> Result<String, Unreadable> {
    let is_private = |part: Component| matches!(part, Component::Normal(name) if is_hidden(&name.to_string_lossy()));
    if Path::new(path).components().any(is_private) {
        return Err(Unreadable::Missing);
    }
    let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
    let metadata = folder.metadata(path)?;
    if !metadata.is_file() {
        return Err(Unreadable::NotText);
    }
    if metadata.len() > MOST_BYTES {
        return Err(Unreadable::TooLarge);
    }
    let bytes = folder.read(path)?;
    // A byte order mark overrules either.
    let encoding = if str::from_utf8(&bytes).is_ok() { UTF_8 } else { GB18030 };
    match encoding.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.replace("\r\n", "\n")),
        _ => Err(Unreadable::NotText),
    }
}

/// Published skills refer to `FORMS.md` and hold `forms.md`, which is the same where they were written.
pub fn read_in_any_case(folder: &Path, path: &str) -> Result<String, Unreadable> {
    match read(folder, path) {
        Err(Unreadable::Missing) => {
            let alike = list(folder, MOST_SEARCHED).into_iter().find(|file| file.eq_ignore_ascii_case(path));
            read(folder, &alike.ok_or(Unreadable::Missing)?)
        }
        read => read,
    }
}

/// The paths of its first `most` files, those nearest the top first.
pub fn list(folder: &Path, most: usize) -> Vec<String> {
    let mut files = Vec::new();
    let mut folders = VecDeque::from([String::new()]);
    while files.len() < most
        && let Some(prefix) = folders.pop_front()
    {
        let mut entries: Vec<_> = folder.join(&prefix).read_dir().into_iter().flatten().flatten().collect();
        entries.sort_by_key(|entry| entry.file_name());
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            match entry.file_type() {
                _ if is_hidden(&name) => {}
                Ok(kind) if kind.is_dir() => folders.push_back(format!("{prefix}{name}/")),
                _ => files.push(format!("{prefix}{name}")),
            }
        }
    }
    files.truncate(most);
    files
}

/// Such as `.env` and `.git`, which may hold keys.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}
