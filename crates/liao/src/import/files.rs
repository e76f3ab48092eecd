//! The personas and documents that an import writes. None replaces a file.

use std::{collections::BTreeMap, fs};

use anyhow::Context;
use liao_import::{Document, Persona};
use liao_personas::BadPersona;
use liao_plugins::knowledge::FOLDER;
use serde_json::json;

use super::ledger::Ledger;
use crate::{
    Home,
    home::{PERSONAS, create_private},
    persona_files::{upload_name, upload_stem},
};

pub struct Files {
    home: Home,
    /// By their path in the home.
    pub planned: BTreeMap<String, String>,
}

impl Files {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), planned: BTreeMap::new() }
    }

    pub fn add_document(&mut self, Document { base, name, text }: Document, ledger: &mut Ledger) {
        if ledger.is_new(&json!([base, name, text])) {
            self.place(&format!("{FOLDER}/{base}"), &name, text);
        }
    }

    /// Returns its path, unless it was brought before and has been deleted since.
    pub fn add_persona(&mut self, persona: &Persona, ledger: &mut Ledger) -> Result<Option<String>, BadPersona> {
        let thing = json!([PERSONAS, persona.name, persona.text]);
        if let Some(earlier) = ledger.get(&thing) {
            return Ok(earlier.as_str().filter(|path| self.home.path().join(path).is_file()).map(str::to_owned));
        }
        liao_personas::read(persona.text.as_bytes())?;
        let path = self.place(PERSONAS, &upload_stem(&persona.name), persona.text.clone());
        ledger.note(&thing, json!(path));
        Ok(Some(path))
    }

    /// Finds a path that is free, or that has this very text.
    fn place(&mut self, folder: &str, stem: &str, text: String) -> String {
        let mut number = 0;
        loop {
            number += 1;
            let path = format!("{folder}/{}", upload_name(stem, number, "md"));
            let full = self.home.path().join(&path);
            if fs::read_to_string(&full).is_ok_and(|present| present == text) {
                return path;
            }
            // Some file systems do not tell capitals from small letters.
            if full.symlink_metadata().is_err() && !self.planned.keys().any(|other| other.eq_ignore_ascii_case(&path)) {
                self.planned.insert(path.clone(), text);
                return path;
            }
        }
    }

    pub fn write(self) -> anyhow::Result<()> {
        self.planned.iter().try_for_each(|(path, text)| {
            create_private(&self.home.path().join(path), text.as_bytes()).with_context(|| path.clone())
        })
    }
}
