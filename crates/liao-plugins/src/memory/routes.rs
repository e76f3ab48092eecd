//! A chat's notes, and what was learned there, in the HTTP API.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use liao_core::{
    ids::ChatId,
    message::{Message, Sender, clip},
    routes::{ApiError, Audience, Count, InChat, Name, Nothing, Rewording, Routes},
    services::ApiScope,
    store::Log,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    note::KeptNote,
    note_store::{NoteError, NoteStore},
};

const SOURCE_CHARS: usize = 500;

pub(super) fn notes(state: NotesAndLog) -> Routes<NotesAndLog> {
    Routes::in_chat("notes", state)
        .get("", Audience::Scope(ApiScope::Read), "What the bot was told to keep in mind", list)
        .put("/{id}", Audience::Operator, "Reword a note, or something that was learned", edit)
        .delete("/{id}", Audience::Operator, "Erase a note, or something that was learned", delete)
}

#[derive(Clone)]
pub(super) struct NotesAndLog {
    pub(super) store: Arc<NoteStore>,
    pub(super) log: Arc<dyn Log>,
}

pub(super) fn learned(state: NotesAndLog) -> Routes<NotesAndLog> {
    Routes::in_chat("learned", state).get("", Audience::Scope(ApiScope::Read), "What the bot has learned", list_learned)
}

impl From<NoteError> for ApiError {
    fn from(error: NoteError) -> Self {
        match error {
            NoteError::Unknown => Self::no_such("note"),
            NoteError::Length(_) => Self::bad(error),
            NoteError::Store(error) => error.into(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct NamedNote {
    #[serde(flatten)]
    note: KeptNote,
    /// The name under which the person that it is about last wrote here.
    about_name: Option<String>,
}

async fn list(state: NotesAndLog, chat: ChatId, _: Nothing) -> Result<Vec<NamedNote>, ApiError> {
    let all = state.store.table.notes(&chat).await?;
    let notes = || all.iter().filter(|note| note.learned.is_none());
    let mut names = BTreeMap::new();
    for person in notes().flat_map(|note| &note.about).collect::<BTreeSet<_>>() {
        names.extend(state.log.speaker_name(&chat, person).await?.map(|name| (person, name)));
    }
    let named = |note: &KeptNote| NamedNote {
        about_name: note.about.as_ref().and_then(|person| names.get(person).cloned()),
        note: note.clone(),
    };
    Ok(notes().map(named).collect())
}

async fn edit(state: NotesAndLog, path: InChat<Name>, body: Rewording) -> Result<KeptNote, ApiError> {
    Ok(state.store.edit(&path.chat, &path.id.0, &body.text.0).await?)
}

async fn delete(state: NotesAndLog, path: InChat<Name>, _: Nothing) -> Result<(), ApiError> {
    Ok(state.store.delete(&path.chat, &path.id.0).await?)
}

#[derive(Deserialize, JsonSchema)]
struct LearnedQuery {
    /// Only what has this text, or is from or about the person of this id.
    q: Option<Name>,
    /// How many to leave out, for paging.
    #[serde(default)]
    offset: usize,
    #[serde(default)]
    limit: Count<50, 200>,
}

/// A page of what was learned in a chat, newest first.
#[derive(Serialize, JsonSchema)]
struct LearnedPage {
    /// How many entries match, on all pages.
    total: usize,
    entries: Vec<LearnedEntry>,
}

#[derive(Serialize, JsonSchema)]
struct LearnedEntry {
    #[serde(flatten)]
    note: KeptNote,
    /// The message that it came from.
    said: Option<Said>,
}

#[derive(Serialize, JsonSchema)]
struct Said {
    sender: Sender,
    /// What they typed, cut if it is long.
    text: String,
}

async fn list_learned(state: NotesAndLog, chat: ChatId, query: LearnedQuery) -> Result<LearnedPage, ApiError> {
    let wanted = query.q.map(|words| words.0.trim().to_lowercase()).unwrap_or_default();
    let matches = |note: &&KeptNote| {
        note.term().into_iter().chain([note.text.as_str()]).any(|text| text.to_lowercase().contains(&wanted))
            || note.about.iter().chain([&note.author]).any(|person| person.to_string().to_lowercase() == wanted)
    };
    let notes = state.store.table.notes(&chat).await?;
    let found: Vec<_> = notes.iter().rev().filter(|note| note.learned.is_some()).filter(matches).collect();
    let mut entries = Vec::new();
    for &note in found.iter().skip(query.offset).take(query.limit.0) {
        let said = |message: Message| Said {
            text: clip(&message.typed_text(), SOURCE_CHARS).into_owned(),
            sender: message.sender,
        };
        entries
            .push(LearnedEntry { note: note.clone(), said: state.log.message_at(&chat, note.source).await?.map(said) });
    }
    Ok(LearnedPage { total: found.len(), entries })
}
