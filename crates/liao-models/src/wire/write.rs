//! What the protocols' requests share. They are written straight from borrowed text.

use std::{
    fmt::{self, Display},
    hash::{DefaultHasher, Hash, Hasher},
};

use base64::{display::Base64Display, engine::general_purpose::STANDARD};
use liao_core::{host::Blob, model::ModelRequest};
use reqwest::{RequestBuilder, header::CONTENT_TYPE};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::{
    conversation::{Content, Piece, Turn, is_blank},
    media::audio_format,
    provider::Model,
    quirks::{Quirk, Quirks},
};

/// All that a request is written from.
pub(crate) struct Outgoing<'a> {
    pub(crate) request: &'a ModelRequest,
    pub(crate) model: &'a Model,
    pub(crate) quirks: Quirks,
    pub(crate) stream: bool,
    pub(crate) max_tokens: u64,
    pub(crate) turns: &'a [Turn<'a>],
}

impl Outgoing<'_> {
    pub(super) fn system(&self) -> Option<&str> {
        Some(self.request.system.as_str()).filter(|system| !is_blank(system))
    }

    pub(super) fn thinking(&self) -> Option<(&'static str, Value)> {
        self.model.thinking_field(self.request, self.quirks)
    }

    /// Sends a chat's requests to the same cache. It is a hash, since a provider has no use for QQ numbers.
    pub(super) fn cache_key(&self) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        self.request.chat.as_ref().filter(|_| !self.quirks.has(Quirk::NoCacheKey))?.hash(&mut hasher);
        Some(format!("liao-{:016x}", hasher.finish()))
    }

    /// A little over the size of the body, so that it is seldom moved while it is written.
    pub(super) fn size(&self) -> usize {
        let piece = |piece: &Piece| match &piece.content {
            Content::Text(text) => text.len() * 9 / 8 + 32,
            Content::Media(_, blob) => blob.bytes.len() / 3 * 4 + 160,
        };
        let turns = self.turns.iter().map(|turn| match turn {
            Turn::User(pieces) | Turn::Result { pieces, .. } => 48 + pieces.iter().map(piece).sum::<usize>(),
            Turn::Assistant(spoken) => 64 + spoken.text.len() + 256 * spoken.calls.len(),
        });
        let tools = self.request.tools.iter().map(|tool| 128 + tool.description.len() + tool.parameters.get().len());
        1024 + self.request.system.len() + turns.chain(tools).sum::<usize>()
    }
}

/// A request's JSON object, in which the operator's fields replace ours.
pub(crate) struct Body<'a> {
    json: Vec<u8>,
    pub(super) extra: &'a Map<String, Value>,
}

impl<'a> Body<'a> {
    pub(crate) fn new(model: &'a Model, capacity: usize) -> Self {
        let mut body = Self { json: Vec::with_capacity(capacity), extra: &model.settings.extra_body };
        body.field("model", &model.settings.name);
        body
    }

    pub(crate) fn field(&mut self, name: &str, value: impl Serialize) {
        if !self.extra.contains_key(name) {
            self.write(name, value);
        }
    }

    pub(super) fn optional(&mut self, name: &str, value: Option<impl Serialize>) {
        value.into_iter().for_each(|value| self.field(name, value));
    }

    /// A list that is left out when empty.
    pub(super) fn list(&mut self, name: &str, items: impl Iterator<Item = impl Serialize>) {
        self.optional(name, Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty()));
    }

    pub(crate) fn attach(mut self, post: RequestBuilder) -> RequestBuilder {
        self.extra.iter().for_each(|(name, value)| self.write(name, value));
        self.json.push(b'}');
        post.header(CONTENT_TYPE, "application/json").body(self.json)
    }

    fn write(&mut self, name: &str, value: impl Serialize) {
        self.json.push(if self.json.is_empty() { b'{' } else { b',' });
        serde_json::to_writer(&mut self.json, name).expect("a string serialises");
        self.json.push(b':');
        serde_json::to_writer(&mut self.json, &value).expect("wire types serialise");
    }
}

/// A JSON string that is written without being built first.
pub(super) enum Text<'a> {
    Plain(&'a str),
    /// The texts of the pieces, one a line.
    Joined(&'a [Piece<'a>]),
    DataUrl(&'a Blob),
    Base64(&'a Blob),
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Plain(text) => f.write_str(text),
            Self::Joined(pieces) => pieces.iter().enumerate().try_for_each(|(position, piece)| match &piece.content {
                Content::Text(text) if position == 0 => f.write_str(text),
                Content::Text(text) => write!(f, "\n{text}"),
                Content::Media(..) => Ok(()),
            }),
            Self::DataUrl(blob) => write!(f, "data:{};base64,{}", blob.mime, Self::Base64(blob)),
            Self::Base64(blob) => Base64Display::new(&blob.bytes, &STANDARD).fmt(f),
        }
    }
}

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A message's content: a string wherever that will do, since text-only models refuse a list.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Contents<'a, P> {
    Text(Text<'a>),
    Parts(Vec<P>),
}

impl<'a, P> Contents<'a, P> {
    pub(super) fn of(pieces: &'a [Piece<'a>], part: impl Fn(&'a Piece<'a>) -> P) -> Self {
        if pieces.iter().all(|piece| matches!(piece.content, Content::Text(_))) {
            return Self::Text(Text::Joined(pieces));
        }
        Self::Parts(pieces.iter().map(part).collect())
    }
}

/// Something that may carry a cache marker.
#[derive(Serialize)]
pub(super) struct Markable<T> {
    #[serde(flatten)]
    inner: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

pub(super) fn markable<T>(inner: T, marked: bool) -> Markable<T> {
    Markable { inner, cache_control: marked.then_some(CacheControl::Ephemeral) }
}

#[derive(Serialize)]
pub(super) struct Audio<'a> {
    data: Text<'a>,
    format: Option<&'static str>,
}

impl<'a> Audio<'a> {
    pub(super) fn new(blob: &'a Blob, quirks: Quirks) -> Self {
        let data = if quirks.has(Quirk::AudioAsUrl) { Text::DataUrl(blob) } else { Text::Base64(blob) };
        Self { data, format: audio_format(blob.mime) }
    }
}
