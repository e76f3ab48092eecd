//! What to read, and what the source itself does not say.

use std::{path::PathBuf, str::FromStr};

use anyhow::Context;
use jiff::tz::TimeZone;
use liao_core::{catalogue::Language, ids::AccountId};

use crate::values::positive;

/// What to read.
pub struct Request {
    /// The other bot's folder.
    pub folder: PathBuf,
    /// The bot's QQ numbers, for a source that does not store them.
    pub accounts: Vec<Account>,
    /// The zone of times that are stored without one.
    pub zone: TimeZone,
    /// The language of the few words that are added to personas and lines.
    pub language: Language,
}

impl Request {
    /// The first of these folders within the source that holds `file`.
    pub(crate) fn folder_with(&self, file: &str, candidates: &[&str]) -> anyhow::Result<PathBuf> {
        let found = candidates.iter().map(|it| self.folder.join(it)).find(|it| it.join(file).is_file());
        let folder = self.folder.display();
        let usual = candidates.first().unwrap_or(&".");
        found.with_context(|| format!("{folder} has no {usual}/{file}"))
    }
}

/// A QQ number of the bot, written `10001`, or `NAME=10001` for one of several connections.
#[derive(Debug, Clone)]
pub struct Account {
    /// The connection's name in the source.
    pub connection: Option<String>,
    /// Its account.
    pub id: AccountId,
}

impl FromStr for Account {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (connection, number) = text.rsplit_once('=').map_or((None, text), |(name, number)| (Some(name), number));
        let number = positive(number).ok_or("it must be a QQ number, or NAME=QQ")?;
        Ok(Self { connection: connection.map(str::to_owned), id: AccountId::onebot(number) })
    }
}
