//! Messages, free of any platform's format: as they are logged, sent and shown to a model.

mod figure;
mod new;
mod notice;
mod outgoing;
mod question;
mod render;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{figure::*, new::*, notice::*, outgoing::*, question::*, render::*};
use crate::{
    erasure::Sources,
    host::{MediaKind, MediaRef, NotShown},
    ids::{ChatId, MessageId, Seq, UserId},
    model::Part,
    outcome::Outcome,
    permissions::Authority,
    settings::Settings,
};

/// One line of a chat's log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    /// Where it was said.
    pub chat: ChatId,
    /// Its position in the log.
    pub seq: Seq,
    /// The platform's id. Wake-ups and unconfirmed sends have none.
    pub id: Option<MessageId>,
    /// When it was written.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// Who wrote it.
    pub sender: Sender,
    /// How it came into the log.
    pub origin: Origin,
    /// What it says.
    pub segments: Vec<Segment>,
    /// Whether it is meant for the bot: private, an @, a call by name, a reply, a follow-up, or a wake-up.
    pub addressed: bool,
    /// What became of it.
    pub outcome: Outcome,
    /// What had become of it before, oldest first: a failure or a delay that is now over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Outcome>,
    /// The run that dealt with it, or that wrote it.
    pub run: Option<Seq>,
    /// What it was made from, or what it quotes.
    #[serde(skip)]
    pub sources: Sources,
}

impl Message {
    /// Whether a model may see it. One that was taken back keeps its outcome and has no segments.
    pub fn is_visible(&self) -> bool {
        self.outcome.is_visible() && !self.segments.is_empty()
    }

    /// Whether it is the reply to a command such as `/memory`, or a notification. Neither is for a model to find.
    pub fn is_housekeeping(&self) -> bool {
        self.run.is_none() && self.sources.reply_to.is_some()
    }

    /// [`Outcome::spell_out`] for its outcome and its earlier ones.
    pub fn spell_out(&mut self) {
        self.outcome.spell_out();
        self.earlier.iter_mut().for_each(Outcome::spell_out);
    }

    /// Drops the words that it quotes. It is still a reply.
    pub fn unquote(&mut self) {
        self.sources = Sources::default();
        for segment in &mut self.segments {
            if let Segment::Quote(quote) = segment {
                quote.original = None;
            }
        }
    }

    /// Only what the sender typed: no names, ids, quotes or media.
    pub fn typed_text(&self) -> String {
        typed_text(&self.segments)
    }

    /// Its own voice message, if it is one.
    pub fn voice(&self) -> Option<&Attachment> {
        self.segments.iter().find_map(|segment| match segment {
            Segment::Media(attachment) if attachment.kind == MediaKind::Audio => Some(attachment),
            _ => None,
        })
    }

    /// For one of the bot's messages: what it said aloud, or else what it typed.
    pub fn spoken_or_typed(&self) -> String {
        self.voice().and_then(|voice| voice.summary.clone()).unwrap_or_else(|| self.typed_text())
    }

    /// The rights that a run triggered by this message alone would have.
    pub fn authority(&self) -> Authority {
        match &self.origin {
            Origin::Person => Authority::of(self.sender.id.clone()),
            Origin::Wakeup { authority, .. } => authority.clone(),
            Origin::Simulated | Origin::Bot | Origin::Summary { .. } | Origin::Event { .. } => Authority::anonymous(),
        }
    }

    /// Whether a person wrote it, a simulated one included.
    pub fn is_from_person(&self) -> bool {
        matches!(self.origin, Origin::Person | Origin::Simulated)
    }

    /// Whether a person wrote it to the bot.
    pub fn is_asked_by_person(&self) -> bool {
        self.addressed && self.is_from_person()
    }

    /// Whether only the bot's admins are behind it.
    pub fn is_from_admin(&self, settings: &Settings) -> bool {
        self.authority().is_admin(settings)
    }

    /// Whether what its sender typed reads as a question.
    pub fn is_question(&self) -> bool {
        is_question(&self.typed_text())
    }

    /// Whether it has an @, a poke or a quote.
    pub fn is_aimed(&self) -> bool {
        self.quote().is_some() || self.segments.iter().any(|segment| segment.aimed_at().is_some())
    }

    /// Whether it has an @ or a poke of someone other than the bot.
    pub fn names_another(&self) -> bool {
        self.segments.iter().filter_map(Segment::aimed_at).any(|person| !self.chat.account.is(person))
    }

    /// Whether it holds more than stickers, emoji and a quote.
    pub fn says_something(&self) -> bool {
        self.segments.iter().any(|segment| match segment {
            Segment::Text { text } => !text.trim().is_empty(),
            Segment::Media(attachment) => !attachment.sticker,
            Segment::Face { .. } | Segment::Quote(_) => false,
            _ => true,
        })
    }

    /// The id that an answer quotes. In private it is clear what is being answered.
    pub fn id_to_quote(&self) -> Option<MessageId> {
        self.id.clone().filter(|_| self.chat.key.is_group())
    }

    /// The transcript's part that shows this message as `text`.
    pub fn as_line(&self, text: String) -> Part {
        Part::Line { seq: self.seq, speaker: self.sender.id.clone(), text }
    }

    /// The message that this one replies to.
    pub fn quote(&self) -> Option<&Quote> {
        self.segments.iter().find_map(|segment| match segment {
            Segment::Quote(quote) => Some(quote),
            _ => None,
        })
    }

    /// Its own pictures, voice and videos, then those of the messages that it quotes or forwards, at any depth.
    pub fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        attachments_in(&self.segments).into_iter()
    }
}

fn attachments_in(segments: &[Segment]) -> Vec<&Attachment> {
    let own = segments.iter().filter_map(|segment| match segment {
        Segment::Media(attachment) => Some(attachment),
        _ => None,
    });
    let excerpts = segments.iter().flat_map(Segment::excerpts);
    own.chain(excerpts.flat_map(|excerpt| attachments_in(&excerpt.segments))).collect()
}

/// The text segments among `segments`, joined and trimmed.
pub fn typed_text(segments: &[Segment]) -> String {
    let texts = segments.iter().filter_map(|segment| match segment {
        Segment::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<String>().trim().to_owned()
}

/// Who wrote a message.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sender {
    /// Their id.
    pub id: UserId,
    /// Their name in this chat, as they chose it.
    pub name: String,
    /// Their standing in the group.
    #[serde(default)]
    pub role: Role,
}

/// A member's standing in a group. It is unrelated to being one of the bot's admins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// An ordinary member, or the other side of a private chat.
    #[default]
    Member,
    /// A group admin.
    Admin,
    /// The group's owner.
    Owner,
}

impl Role {
    /// The role's name on the wire and in speaker lines.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Member => "member",
            Self::Admin => "admin",
            Self::Owner => "owner",
        }
    }
}

/// How a message came into the log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Origin {
    /// A person whose id the platform vouches for.
    #[default]
    Person,
    /// A sender made up in the playground or the API. Never an admin, whatever the id.
    Simulated,
    /// The bot said it.
    Bot,
    /// Something for the model's eyes only, which wakes the chat.
    #[serde(rename = "note")]
    Wakeup {
        /// Who left it.
        source: WakeupSource,
        /// The rights of whoever caused it.
        authority: Authority,
    },
    /// A summary of earlier talk, logged so that it can be searched.
    Summary {
        /// The people whose words went into it.
        speakers: Vec<UserId>,
    },
    /// Something that happened to the sender, who wrote nothing. It wakes nobody.
    Event {
        /// What happened.
        event: MemberEvent,
    },
}

/// Who left a wake-up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "NoteSource")]
pub enum WakeupSource {
    /// A wait ran out.
    Timer,
    /// The sub-agent of this name.
    SubAgent(String),
    /// The plugin of this name.
    Plugin(String),
}

/// A part of a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Segment {
    /// What the sender typed.
    Text {
        /// The text, never parsed for codes.
        text: String,
    },
    /// An @ of one person.
    At {
        /// Who.
        user: UserId,
        /// Their name, where known.
        name: Option<String>,
    },
    /// An @ of the whole group.
    AtAll,
    /// A reply to an earlier message.
    Quote(Quote),
    /// One of the platform's built-in emoji.
    Face {
        /// Its name, or its number where the name is unknown.
        name: String,
    },
    /// A picture, sticker, voice message or video.
    Media(Attachment),
    /// A file.
    File {
        /// Its name.
        name: String,
        /// The platform's handle for downloading it.
        id: Option<String>,
        /// A link, which expires. Never shown to a model.
        url: Option<String>,
        /// Its size in bytes.
        size: Option<u64>,
    },
    /// A shared link or mini-app.
    Card {
        /// Its headline.
        title: String,
        /// Its description.
        description: String,
        /// Where it leads.
        url: Option<String>,
    },
    /// A merged forward.
    Forward {
        /// The platform's handle for its content.
        id: Option<String>,
        /// Its messages; empty until fetched.
        messages: Vec<Excerpt>,
    },
    /// A poke.
    Poke {
        /// Who was poked.
        target: UserId,
    },
    /// What a parser made of a segment that has no variant of its own.
    Described {
        /// Text for the model, such as `dice: 4`.
        text: String,
    },
    /// A segment that no parser knew. A message hook may still replace it.
    Unknown {
        /// The platform's name for it.
        kind: String,
        /// Its fields. Never shown to a model.
        data: Value,
    },
}

impl Segment {
    /// A text segment.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// The one person at whom it is aimed, if it names one.
    pub fn aimed_at(&self) -> Option<&UserId> {
        match self {
            Self::At { user, .. } | Self::Poke { target: user } => Some(user),
            _ => None,
        }
    }

    /// The messages inside it: the one that it quotes, or those that it forwards.
    pub fn excerpts(&self) -> &[Excerpt] {
        match self {
            Self::Quote(quote) => quote.original.as_deref().map(std::slice::from_ref).unwrap_or_default(),
            Self::Forward { messages, .. } => messages,
            _ => &[],
        }
    }

    /// Like [`excerpts`](Self::excerpts), to change them.
    pub fn excerpts_mut(&mut self) -> &mut [Excerpt] {
        match self {
            Self::Quote(quote) => quote.original.as_deref_mut().map(std::slice::from_mut).unwrap_or_default(),
            Self::Forward { messages, .. } => messages,
            _ => &mut [],
        }
    }

    /// Whether `test` holds for it, or for a segment at any depth inside it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.excerpts().iter().flat_map(|excerpt| &excerpt.segments).any(|inner| inner.any(test))
    }
}

/// A reference to an earlier message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    /// The earlier message's id.
    pub id: MessageId,
    /// That message, if it was found.
    pub original: Option<Box<Excerpt>>,
}

/// A message inside another: quoted or forwarded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// Who wrote it. In a forward, the forwarder can make this up.
    pub sender: Sender,
    /// What it says.
    pub segments: Vec<Segment>,
}

/// A picture, sticker, voice message or video in a message.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Attachment {
    /// What it is.
    pub kind: MediaKind,
    /// Whether the platform marks it as a sticker rather than a photo.
    pub sticker: bool,
    /// The platform's caption.
    pub summary: Option<String>,
    /// An HTTP link, which expires. Never shown to a model.
    pub url: Option<String>,
    /// The platform's handle, for asking it for a fresh link.
    pub file: Option<String>,
    /// Our own copy, once fetched.
    pub stored: Option<MediaRef>,
    /// Why there is no copy, if fetching it has failed or was not worth trying.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<NotShown>,
}
