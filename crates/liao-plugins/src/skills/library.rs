//! The skills that a home has. Only their names and descriptions are kept in memory.

use std::path::{Path, PathBuf};

use liao_core::pipeline::Scope;

use super::{
    files, front_matter,
    problem::{Fault, Problem},
};

pub const MAIN_FILE: &str = "SKILL.md";
const MOST_SKILLS: usize = 200;
/// Twice what the format allows, since published skills overstep that.
const DESCRIPTION_CHARS: usize = 2048;

pub struct Skill {
    pub name: String,
    /// On one line.
    pub description: String,
    /// Its real path.
    pub folder: PathBuf,
}

#[derive(Default)]
pub struct Library {
    /// By name.
    skills: Vec<Skill>,
    pub problems: Vec<Problem>,
}

impl Library {
    pub fn read(root: &Path) -> Self {
        let mut library = Self::default();
        for (name, folder) in folders(root) {
            if let Err(fault) = library.add(&name, &folder) {
                library.problems.push(Problem { name, fault });
            }
        }
        library
    }

    pub fn is_empty(&self) -> bool {
        self.skills.is_empty()
    }

    /// Those that the run's chat has.
    pub fn of(&self, scope: &Scope) -> impl Iterator<Item = &Skill> {
        let given = scope.options.skills.as_ref();
        self.skills.iter().filter(move |skill| given.is_none_or(|given| given.contains(&skill.name)))
    }

    fn add(&mut self, name: &str, folder: &Path) -> Result<(), Fault> {
        if self.skills.len() >= MOST_SKILLS {
            return Err(Fault::TooMany { most: MOST_SKILLS });
        }
        let folder = folder.canonicalize().map_err(|error| Fault::Unreadable(error.into()))?;
        let text = files::read(&folder, MAIN_FILE).map_err(Fault::Unreadable)?;
        let fields = front_matter::parse(&text)?.fields;
        let words = fields.get("description").into_iter().flat_map(|description| description.split_whitespace());
        let description = words.collect::<Vec<_>>().join(" ");
        if description.is_empty() {
            return Err(Fault::NoDescription);
        }
        if description.chars().count() > DESCRIPTION_CHARS {
            return Err(Fault::LongDescription { most: DESCRIPTION_CHARS });
        }
        if fields.get("name").is_none_or(|stated| stated != name) {
            self.problems.push(Problem { name: name.into(), fault: Fault::OtherName });
        }
        self.skills.push(Skill { name: name.into(), description, folder });
        Ok(())
    }
}

/// The folders in `root` and the links to such, each with its name, by name.
pub fn folders(root: &Path) -> Vec<(String, PathBuf)> {
    let entries = root.read_dir().into_iter().flatten().flatten();
    let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    let mut folders: Vec<_> = named.filter(|(name, path)| !files::is_hidden(name) && !path.is_file()).collect();
    folders.sort();
    folders
}
