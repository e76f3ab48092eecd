//! A request's history as every protocol wants it. It borrows its text from the transcript.

use std::{borrow::Cow, collections::HashSet, slice};

use liao_core::{
    host::{Blob, MediaKind, MediaRef},
    model::{AssistantEntry, Entry, ModelRequest, Part, Task, ToolResult},
    tool::{ToolStatus, portable_name},
};
use serde_json::{Value, value::RawValue};

use crate::{
    media::Slot,
    protocol::Protocol,
    provider::Model,
    quirks::{Quirk, Quirks},
};

const LONGEST_CALL_ID: usize = 40;

/// Neighbours never have the same role, except for results.
pub(crate) enum Turn<'a> {
    User(Vec<Piece<'a>>),
    Assistant(AssistantTurn<'a>),
    Result { call_id: Cow<'a, str>, pieces: Vec<Piece<'a>>, failed: bool },
}

/// Content. One entry's text is one piece, so that later entries leave a cached block as it was.
pub(crate) struct Piece<'a> {
    pub(crate) content: Content<'a>,
    /// Whether the prompt up to here should be cached.
    pub(crate) marked: bool,
}

pub(crate) enum Content<'a> {
    /// Never blank.
    Text(Cow<'a, str>),
    Media(MediaKind, &'a Blob),
}

pub(crate) struct AssistantTurn<'a> {
    /// Empty rather than blank.
    pub(crate) text: Cow<'a, str>,
    pub(crate) calls: Vec<Call<'a>>,
    /// What this model wants back; null for another's turn.
    pub(crate) echo: &'a Value,
}

pub(crate) struct Call<'a> {
    /// Legal, and unique in the conversation.
    pub(crate) id: Cow<'a, str>,
    pub(crate) stored_id: &'a str,
    pub(crate) name: String,
    /// Always an object.
    pub(crate) arguments: &'a RawValue,
}

pub(crate) fn is_portable_id(id: &str) -> bool {
    (1..=LONGEST_CALL_ID).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
}

pub(crate) fn derive<'a>(
    request: &'a ModelRequest,
    model: &'a Model,
    quirks: Quirks,
    slots: &'a [Slot],
) -> Vec<Turn<'a>> {
    let mut builder = Builder {
        model,
        quirks,
        calls_as_text: request.tools.is_empty() && quirks.has(Quirk::CallsNeedTools),
        slots: slots.iter(),
        turns: Vec::with_capacity(request.history.len() + 1),
        used_ids: HashSet::new(),
        renamed: Vec::new(),
        moved: Vec::new(),
    };
    for entry in &request.history {
        match &**entry {
            Entry::User(parts) => builder.user(parts),
            Entry::Assistant(said) => builder.assistant(said),
            Entry::ToolResult(result) => builder.result(result),
        }
    }
    builder.push_user(Vec::new());
    // Writing to a cache costs extra, and nothing follows a single judgement, summary or caption.
    let one_off = request.history.len() == 1
        && matches!(request.task, Task::Gate | Task::Utility | Task::Learning | Task::Vision);
    if !quirks.has(Quirk::NoCacheMarkers) && !one_off {
        mark_for_cache(&mut builder.turns);
    }
    builder.push_user(Vec::from_iter((!is_blank(&request.tail)).then(|| Piece::text(&request.tail))));
    builder.turns
}

/// Marks the end of this history, and of the one before it: a cache looks only 20 blocks back from a marker.
fn mark_for_cache(turns: &mut [Turn]) {
    for stretch in turns.rsplit_mut(|turn| matches!(turn, Turn::Assistant(_))).take(2) {
        if let Some(Turn::User(pieces) | Turn::Result { pieces, .. }) = stretch.last_mut()
            && let Some(last) = pieces.last_mut()
        {
            last.marked = true;
        }
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

fn add_line<'a>(text: &mut Cow<'a, str>, line: impl Into<Cow<'a, str>>) {
    let line = line.into();
    if text.is_empty() {
        *text = line;
    } else {
        text.to_mut().extend(["\n", &line]);
    }
}

fn placeholder(media: &MediaRef) -> String {
    format!("[{} not available]", media.kind.noun())
}

impl<'a> Piece<'a> {
    fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self { content: Content::Text(text.into()), marked: false }
    }

    fn media(media: &MediaRef, blob: &'a Blob) -> Self {
        Self { content: Content::Media(media.kind, blob), marked: false }
    }
}

struct Builder<'a> {
    model: &'a Model,
    quirks: Quirks,
    calls_as_text: bool,
    slots: slice::Iter<'a, Slot>,
    turns: Vec<Turn<'a>>,
    used_ids: HashSet<Cow<'a, str>>,
    /// The stored and new ids of the latest turn's calls, where they differ.
    renamed: Vec<(&'a str, String)>,
    /// Attachments that wait for the last result of their turn.
    moved: Vec<Piece<'a>>,
}

impl<'a> Builder<'a> {
    fn push_user(&mut self, mut pieces: Vec<Piece<'a>>) {
        pieces.splice(..0, self.moved.drain(..));
        match self.turns.last_mut() {
            Some(Turn::User(earlier)) => earlier.append(&mut pieces),
            _ if pieces.is_empty() => {}
            _ => self.turns.push(Turn::User(pieces)),
        }
    }

    fn user(&mut self, parts: &'a [Part]) {
        let has_text = parts.iter().filter_map(Part::text).any(|text| !is_blank(text));
        let mut pieces = Vec::with_capacity(1);
        for part in parts {
            let line = match part {
                Part::Media(media) => match self.slots.next() {
                    Some(Slot::Shown(blob)) => {
                        pieces.push(Piece::media(media, blob));
                        continue;
                    }
                    Some(Slot::NotTaken) if has_text => continue,
                    _ => Cow::from(placeholder(media)),
                },
                part => part.text().unwrap_or_default().into(),
            };
            match pieces.last_mut() {
                _ if is_blank(&line) => {}
                Some(Piece { content: Content::Text(text), .. }) => add_line(text, line),
                _ => pieces.push(Piece::text(line)),
            }
        }
        self.push_user(pieces);
    }

    fn assistant(&mut self, said: &'a AssistantEntry) {
        self.push_user(Vec::new());
        self.renamed.clear();
        let own = self.model.own_echo(said);
        let echo = own.filter(|_| self.quirks.echoes()).unwrap_or(&Value::Null);
        let mut text = Cow::from(if is_blank(&said.text) { "" } else { &said.text });
        let mut calls = Vec::new();
        for call in &said.calls {
            let object = serde_json::from_str::<&RawValue>(&call.arguments).ok().filter(|raw| is_sound_object(raw));
            let arguments = object.unwrap_or_else(|| serde_json::from_str("{}").expect("this is JSON"));
            if self.calls_as_text {
                add_line(&mut text, format!("(Used the tool {} with {arguments})", call.name));
            } else {
                let id = self.unique_id(&call.id, own.is_some());
                calls.push(Call { id, stored_id: &call.id, name: portable_name(&call.name), arguments });
            }
        }
        if let Some(Turn::Assistant(mut earlier)) = self.turns.pop_if(|turn| matches!(turn, Turn::Assistant(_))) {
            add_line(&mut earlier.text, text);
            text = earlier.text;
        }
        self.turns.push(Turn::Assistant(AssistantTurn { text, calls, echo }));
    }

    /// A model gets its own ids back however odd they are: Kimi's name the tool, and some relays' hold a signature.
    fn unique_id(&mut self, stored: &'a str, own: bool) -> Cow<'a, str> {
        if (own || is_portable_id(stored)) && self.used_ids.insert(stored.into()) {
            return stored.into();
        }
        let mut fresh = (self.used_ids.len()..).map(|number| format!("call_{number}"));
        let id = fresh.find(|id| self.used_ids.insert(id.clone().into())).expect("the numbers do not end");
        self.renamed.push((stored, id.clone()));
        id.into()
    }

    fn result(&mut self, result: &'a ToolResult) {
        let settings = &self.model.settings;
        let by_protocol = self.model.provider.protocol == Protocol::AnthropicMessages;
        let inline = settings.attachments_in_tool_results.unwrap_or(by_protocol);
        let mut text = Cow::from(if is_blank(&result.content) { "(no output)" } else { &result.content });
        let mut attached = Vec::new();
        for media in &result.attachments {
            match self.slots.next() {
                Some(Slot::Shown(blob)) => attached.push(Piece::media(media, blob)),
                _ => add_line(&mut text, placeholder(media)),
            }
        }
        if !inline && !attached.is_empty() {
            add_line(&mut text, &settings.replace_text);
            self.moved.append(&mut attached);
        }
        if self.calls_as_text {
            text = format!("(The tool returned {text})").into();
        }
        let pieces = std::iter::once(Piece::text(text)).chain(attached).collect();
        if self.calls_as_text {
            return self.push_user(pieces);
        }
        let renamed = self.renamed.iter().find(|(stored, _)| *stored == result.call_id);
        let call_id = renamed.map_or(Cow::from(&result.call_id), |(_, id)| id.clone().into());
        self.turns.push(Turn::Result { call_id, pieces, failed: result.status == ToolStatus::Error });
    }
}

/// Whether this is an object that any parser takes. A raw value may be nested too deep, or hold half a surrogate pair.
fn is_sound_object(raw: &RawValue) -> bool {
    let text = raw.get();
    let plain = !text.contains("\\u") && text.bytes().filter(|byte| b"[{".contains(byte)).count() < 64;
    text.starts_with('{') && (plain || serde_json::from_str::<Value>(text).is_ok())
}
