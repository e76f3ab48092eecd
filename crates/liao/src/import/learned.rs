//! Hands facts, slang and stickers to the plugins that keep them.

use std::{collections::BTreeMap, sync::Arc};

use liao_core::{
    Timestamp,
    host::Media,
    plugin::{Configurable, Kv},
    store::Store,
};
use liao_import::{Left, Note, Sticker, Subject, Why};
use liao_plugins::{
    memes::{GivenStickers, Memes},
    memory::{GivenNote, Lesson, Memory, adopt_notes},
};
use serde_json::json;

use super::ledger::Ledger;
use crate::config::Config;

/// Those that are new.
pub struct Learned {
    pub notes: Vec<Note>,
    pub stickers: Vec<Sticker>,
}

impl Learned {
    pub fn new(mut notes: Vec<Note>, mut stickers: Vec<Sticker>, ledger: &mut Ledger) -> Self {
        notes.retain_mut(|Note { chats, subject, text, .. }| match subject {
            // The same may have been learned in two chats.
            Subject::Person(person) => {
                chats.retain(|chat| ledger.is_new(&json!([chat, person, text])));
                !chats.is_empty()
            }
            Subject::Term(term) => ledger.is_new(&json!([term, text])),
        });
        stickers.retain(|sticker| ledger.is_new(&json!(sticker.file.file_name().map(|name| name.to_string_lossy()))));
        Self { notes, stickers }
    }

    /// Returns what did not fit.
    pub async fn write(
        self,
        store: &Arc<dyn Store>,
        media: Arc<dyn Media>,
        config: &Config,
    ) -> anyhow::Result<Vec<Left>> {
        let now = Timestamp::now();
        let mut by_chat = BTreeMap::<_, Vec<_>>::new();
        for note in &self.notes {
            let (about, lesson) = match &note.subject {
                Subject::Person(person) => (Some(person.clone()), Lesson::Fact { vital: false }),
                Subject::Term(term) => (None, Lesson::Term { term: term.clone() }),
            };
            let at = note.at.unwrap_or(now).min(now).to_zoned_datetime(config.settings.time_zone.clone());
            let given = Arc::new(GivenNote { about, lesson, text: note.text.clone(), at });
            note.chats.iter().for_each(|chat| by_chat.entry(chat).or_default().push(given.clone()));
        }
        let mut left = Vec::new();
        let kv = Kv::new(store.clone(), Memory::NAME);
        let settings = table_of::<Memory>(config)?;
        for (chat, notes) in by_chat {
            if let beyond @ 1.. = adopt_notes(&kv, chat, &notes, &settings).await? {
                left.push(Left { what: format!("{chat} memory"), why: Why::NoRoom(beyond) });
            }
        }

        let collection = GivenStickers::new(Kv::new(store.clone(), Memes::NAME), media, table_of::<Memes>(config)?);
        for Sticker { chat, file, description, tags } in self.stickers {
            if let Err(error) = collection.add(&file, chat, &description, &tags, now).await {
                left.push(Left { what: file.display().to_string(), why: Why::Refused(format!("{error:#}")) });
            }
        }
        Ok(left)
    }
}

fn table_of<P: Configurable>(config: &Config) -> serde_json::Result<P::Settings> {
    let plugin = config.plugins.iter().find(|plugin| plugin.kind.name == P::NAME);
    serde_json::from_value(plugin.map_or(json!({}), |plugin| plugin.table.clone()))
}
