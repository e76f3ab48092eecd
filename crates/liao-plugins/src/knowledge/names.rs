//! The names of bases and of their files. None can lead out of its folder.

use std::{ffi::OsStr, fmt::Write, ops::Deref};

use super::error::{KnowledgeError, Result};

/// File systems take 255 bytes.
const NAME_BYTES: usize = 200;
const EXTENSION_BYTES: usize = 16;

/// The name of a base, which is that of a folder directly under `knowledge/`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct BaseName(String);

impl BaseName {
    /// Checks a name.
    pub fn new(name: &str) -> Result<Self> {
        let is_sound = !name.contains(['/', '\\', '\0']) && !is_skipped(name) && name.len() <= 255;
        // On Windows a colon starts another drive.
        match is_sound && !(cfg!(windows) && name.contains(':')) {
            true => Ok(Self(name.to_owned())),
            false => Err(KnowledgeError::BadBaseName(name.to_owned())),
        }
    }
}

impl Deref for BaseName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Whether a file or folder is hidden, or something that an editor, a browser or the system has left.
pub(super) fn is_skipped(name: &str) -> bool {
    name.trim().is_empty()
        || [".", "~$"].iter().any(|start| name.starts_with(start))
        || ["~", ".swp", ".tmp", ".part", ".crdownload"].iter().any(|end| name.ends_with(end))
        || ["Thumbs.db", "desktop.ini", "__MACOSX"].contains(&name)
}

/// A file's name as text. Archives from Windows leave names that are not UTF-8, and those must stay distinct.
pub(super) fn as_text(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        // Writing to a string cannot fail.
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "%{byte:02X}"));
    }
    text
}

/// A name from outside, made into one that every system takes for a single file. Its extension stays.
pub(super) fn sanitised(name: &str) -> String {
    let name = name.replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "_");
    let name = name.trim().trim_start_matches('.').trim_end_matches(['.', ' ']);
    let extension =
        name.rfind('.').map(|dot| &name[dot..]).filter(|it| it.len() <= EXTENSION_BYTES).unwrap_or_default();
    let stem = &name[..name.len() - extension.len()];
    format!("{}{extension}", &stem[..stem.floor_char_boundary(NAME_BYTES)])
}

/// The name under which an upload is kept: that of the file alone, whatever folders come before it.
pub(super) fn of_upload(sent: &str) -> Result<String> {
    let name = sanitised(sent.rsplit(['/', '\\']).next().unwrap_or_default());
    if is_skipped(&name) { Err(KnowledgeError::BadFileName(sent.to_owned())) } else { Ok(name) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_its_folder() {
        for name in ["", " ", ".", "..", "../x", "a/b", r"a\b", ".git"] {
            assert!(BaseName::new(name).is_err(), "{name}");
        }
        let kept =
            [("../../liao.toml", "liao.toml"), (r"C:\文档\常见 问题.PDF", "常见 问题.PDF"), ("a:b\n.md", "a_b_.md")];
        for (sent, name) in kept {
            assert_eq!(of_upload(sent).unwrap(), name);
        }
        assert!(["..", "a/", "~$a.docx"].into_iter().all(|sent| of_upload(sent).is_err()));
        assert_eq!(of_upload(&format!("{}.md", "长".repeat(200))).unwrap(), format!("{}.md", "长".repeat(66)));
    }
}
