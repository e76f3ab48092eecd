//! `remember`, `forget`, and a note as a model reads it.

use std::sync::Arc;

use anyhow::Context;
use liao_core::{
    async_trait,
    bot::Clock,
    ids::{ShortId, UserId},
    permissions::Rule,
    pipeline::Scope,
    store::Log,
    tool::{Denied, Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    note::{KeptNote, Lesson, concerns},
    note_store::NoteStore,
};
use crate::{borrowed_words::Candidates, prompt_text::fenced, requester};

pub(super) const FORGET: &str = "forget";

/// A note as a model reads it.
pub(super) fn note_line(note: &KeptNote) -> String {
    let subject = match (note.lesson(), &note.about) {
        (Some(Lesson::Term { term }), _) => format!("the word \"{}\"", fenced(term)),
        (Some(Lesson::Style), _) => "how this group writes".into(),
        (_, Some(person)) => person.short().to_string(),
        (_, None) => "this chat".into(),
    };
    let source = match &note.learned {
        _ if note.is_style() => String::new(),
        _ if !note.is_own_word() => format!(", says {}", note.author.short()),
        Some(learned) => format!(", said {}", learned.day),
        None => String::new(),
    };
    format!("note {} on {subject}{source}: {}", note.id, fenced(&note.text))
}

pub(super) struct Remember {
    pub(super) log: Arc<dyn Log>,
    pub(super) clock: Clock,
    pub(super) note_store: Arc<NoteStore>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct RememberArgs {
    /// Person's id, or 0 for the chat
    about: ShortId,
    text: String,
}

#[async_trait]
impl Tool for Remember {
    type Args = RememberArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<RememberArgs>("remember", "Keep a short note when told a lasting fact.")
            .kind(ToolKind::Changes)
            .allowed(Rule::ANYONE)
    }

    async fn call(&self, scope: &Scope, args: RememberArgs) -> anyhow::Result<ToolOutput> {
        let subject = match scope.chat.key.group() {
            Some(group) => Some(args.about).filter(|id| ![ShortId(0), group.short()].contains(id)),
            // Filed under someone else, a private remark would show in that person's `/memory`.
            None => scope.chat.key.person().map(UserId::short).filter(|peer| *peer == args.about),
        };
        let source = requester::request(scope, &args.text, subject);
        let source = source.ok_or_else(|| Denied("a note must come from a person's message".into()))?;
        let author = source.sender.id.clone();
        let about = match subject {
            None => None,
            Some(id) if id == author.short() => Some(author.clone()),
            Some(id) => {
                let speaker = self.log.speaker_called(&scope.chat, id).await?;
                Some(speaker.with_context(|| format!("{id} has never written in this chat"))?)
            }
        };
        let borrowed = Candidates::read(&*self.log, source, &args.text).await?.for_note(about.as_ref());
        let at = self.clock.now();
        let note = KeptNote {
            id: String::new(),
            about,
            text: args.text,
            author,
            source: source.seq,
            borrowed,
            at,
            learned: None,
        };
        Ok(ToolOutput::new(json!({ "id": self.note_store.add(&scope.chat, note).await? })))
    }
}

pub(super) struct Forget(pub(super) Arc<NoteStore>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct ForgetArgs {
    id: String,
}

#[async_trait]
impl Tool for Forget {
    type Args = ForgetArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<ForgetArgs>(FORGET, "Erase a note when wrong or unwanted.")
            .kind(ToolKind::Changes)
            .allowed(Rule::ANYONE)
    }

    async fn call(&self, scope: &Scope, args: ForgetArgs) -> anyhow::Result<ToolOutput> {
        let note = self.0.find(&scope.chat, args.id.trim()).await?;
        let is_own = |person| requester::acts_as(scope, person) && concerns(&scope.chat, &note, person);
        if !(scope.is_admin() || note.about.iter().chain([&note.author]).any(is_own)) {
            return Err(Denied("members can erase only notes about themselves".into()).into());
        }
        self.0.delete(&scope.chat, &note.id).await?;
        Ok(ToolOutput::default())
    }
}
