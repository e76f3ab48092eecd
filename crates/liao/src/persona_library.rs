//! Persona files on disk, and `personas/` as a library of them.

use std::{
    collections::BTreeMap,
    fs::{self, DirEntry, File},
    io::{self, Read},
    path::{Path, PathBuf},
    time::SystemTime,
};

use liao_core::{message::without_bom, model::estimate_tokens, services::PersonaChoice, settings::Persona};
use liao_personas::{BadPersona, MAX_FILE_BYTES};
use parking_lot::Mutex;

use crate::{
    home::{Home, PERSONAS, create_private},
    persona_files::{upload_name, upload_stem},
};

/// Reads a text file or a character card.
pub(crate) fn read_persona(path: &Path) -> Result<Persona, BadPersona> {
    liao_personas::read(&read_bytes(path)?)
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, BadPersona> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
        Ok(_) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(BadPersona::Missing),
        Err(error) => Err(BadPersona::Unreadable(error.to_string())),
    }
}

/// Why an upload was not added.
pub(crate) enum NotAdded {
    Refused(BadPersona),
    Failed(io::Error),
}

/// The folder `personas/`. Its methods block.
pub(crate) struct PersonaLibrary {
    folder: PathBuf,
    /// By file name, so that a card of megabytes is read again only when it changes.
    known: Mutex<BTreeMap<String, Known>>,
}

struct Known {
    stamp: (SystemTime, u64),
    /// None for a file that is no persona.
    choice: Option<PersonaChoice>,
}

impl PersonaLibrary {
    pub fn of(home: &Home) -> Self {
        Self { folder: home.path().join(PERSONAS), known: Mutex::default() }
    }

    /// Every persona, in the order of the files' names.
    pub fn list(&self) -> Vec<PersonaChoice> {
        let mut known = self.known.lock();
        let mut before = std::mem::take(&mut *known);
        let look_at = |entry: DirEntry| {
            let file = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'))?;
            // A link could lead to any file.
            let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            let stamp = (metadata.modified().ok()?, metadata.len());
            let persona = || read_persona(&entry.path()).ok().filter(|persona| !is_accessory(persona));
            let read = || Known { stamp, choice: persona().map(|persona| choice(&file, persona)) };
            let now = before.remove(&file).filter(|known| known.stamp == stamp).unwrap_or_else(read);
            Some((file, now))
        };
        *known = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(look_at).collect();
        known.values().filter_map(|known| known.choice.clone()).collect()
    }

    /// Adds a copy of one of its cards under another name.
    pub fn add_renamed(
        &self,
        file: &str,
        name: &str,
        aliases: &[&str],
        voice: &str,
    ) -> Result<PersonaChoice, NotAdded> {
        if !self.list().iter().any(|choice| choice.file == file) {
            return Err(NotAdded::Refused(BadPersona::Missing));
        }
        let card = read_bytes(&self.folder.join(file)).map_err(NotAdded::Refused)?;
        let renamed = liao_personas::renamed_card(&card, name, aliases, voice).map_err(NotAdded::Refused)?;
        self.add(file, renamed.as_bytes())
    }

    /// Adds a file under a free name, made from the persona's name or else from `given_name`. A file that is there
    /// already is not added again.
    pub fn add(&self, given_name: &str, bytes: &[u8]) -> Result<PersonaChoice, NotAdded> {
        let persona = liao_personas::read(bytes).map_err(NotAdded::Refused)?;
        let given = Path::new(given_name);
        let ending = match persona.card {
            Some(_) if liao_personas::is_png(bytes) => "png",
            Some(_) => "json",
            // Cards are passed around with their lorebooks and presets, which would make costly nonsense as a text.
            None if is_json(bytes) => return Err(NotAdded::Refused(BadPersona::NotACard)),
            None => "md",
        };
        let stem = upload_stem(
            persona.name.as_deref().or(given.file_stem().and_then(|stem| stem.to_str())).unwrap_or_default(),
        );
        let mut number = 1;
        loop {
            let file = upload_name(&stem, number, ending);
            let path = self.folder.join(&file);
            match create_private(&path, bytes) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(NotAdded::Failed(error)),
                Err(_) if !has_content(&path, bytes) => number += 1,
                _ => return Ok(choice(&file, persona)),
            }
        }
    }
}

fn choice(file: &str, persona: Persona) -> PersonaChoice {
    let tokens = estimate_tokens(&persona.text);
    PersonaChoice { file: file.to_owned(), name: persona.name, aliases: persona.aliases, tokens }
}

/// Whether it is a lorebook or a preset of SillyTavern's, which people copy along with their cards.
fn is_accessory(persona: &Persona) -> bool {
    let json = serde_json::from_str::<serde_json::Value>(&persona.text);
    json.is_ok_and(|json| ["entries", "prompt_order"].iter().any(|key| json.get(key).is_some()))
}

fn is_json(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(without_bom(text)).is_ok())
}

fn has_content(path: &Path, bytes: &[u8]) -> bool {
    let may_have = path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == bytes.len() as u64);
    may_have && fs::read(path).is_ok_and(|content| content == bytes)
}
