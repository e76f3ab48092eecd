//! What the bot sends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    host::MediaRef,
    ids::{MessageId, UserId},
    message::{Attachment, Excerpt, Quote, Segment, Sender},
};

/// One message to send.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Outgoing {
    /// The message to quote.
    #[serde(default)]
    pub reply_to: Option<MessageId>,
    /// The content.
    pub parts: Vec<OutPart>,
}

/// A part of an outgoing message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutPart {
    /// Text, which stays text.
    Text(String),
    /// An @ of one person.
    At(UserId),
    /// A stored picture.
    Image(MediaRef),
    /// A stored picture, shown as a sticker.
    Sticker(MediaRef),
    /// A stored voice message.
    Voice(MediaRef),
    /// A stored video.
    Video(MediaRef),
    /// A stored picture, voice message or video, and what it shows or says. Only the media is posted.
    Captioned(Captioned),
    /// A stored file.
    File(OutFile),
    /// A merged forward of these texts. It is the only part of its message.
    Forward(Vec<String>),
}

/// Media with its words, which the log keeps and `limits.blocked_words` applies to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Captioned {
    /// The media.
    pub media: MediaRef,
    /// What it shows or says.
    pub words: String,
}

/// A file to send, which the media store holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OutFile {
    /// The name that its recipients see.
    pub name: String,
    /// The hash under which it is stored.
    pub hash: String,
}

impl Outgoing {
    /// A message of one text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { reply_to: None, parts: vec![OutPart::Text(text.into())] }
    }

    /// A message of one picture, voice message or video, which shows or says `words`.
    pub fn captioned(media: MediaRef, words: impl Into<String>) -> Self {
        Self { reply_to: None, parts: vec![OutPart::Captioned(Captioned { media, words: words.into() })] }
    }

    /// The same message, quoting another.
    pub fn replying_to(self, reply_to: Option<MessageId>) -> Self {
        Self { reply_to, ..self }
    }

    /// The same message, beginning with an @ of `user` and the space that parts it from a text.
    pub fn mentioning(mut self, user: Option<UserId>) -> Self {
        let Some(user) = user else { return self };
        if let Some(OutPart::Text(text)) = self.parts.first_mut()
            && !text.starts_with(' ')
        {
            text.insert(0, ' ');
        }
        self.parts.insert(0, OutPart::At(user));
        self
    }

    /// Every text in it, a file's name and the words of captioned media too.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let texts = self.parts.iter().flat_map(|part| match part {
            OutPart::Text(text) => std::slice::from_ref(text),
            OutPart::Forward(texts) => texts,
            OutPart::Captioned(captioned) => std::slice::from_ref(&captioned.words),
            OutPart::File(file) => std::slice::from_ref(&file.name),
            _ => &[],
        });
        texts.map(String::as_str)
    }

    /// The message as the log holds it.
    pub fn segments(&self, bot: &Sender) -> Vec<Segment> {
        let stored = |media: &MediaRef, sticker, summary| {
            Segment::Media(Attachment {
                kind: media.kind,
                sticker,
                summary,
                stored: Some(media.clone()),
                ..Attachment::default()
            })
        };
        let quote = self.reply_to.clone().map(|id| Segment::Quote(Quote { id, original: None }));
        let parts = self.parts.iter().map(|part| match part {
            OutPart::Text(text) => Segment::text(text),
            OutPart::At(user) => Segment::At { user: user.clone(), name: None },
            OutPart::Image(media) | OutPart::Voice(media) | OutPart::Video(media) => stored(media, false, None),
            OutPart::Captioned(Captioned { media, words }) => stored(media, false, Some(words.clone())),
            OutPart::File(file) => Segment::File { name: file.name.clone(), id: None, url: None, size: None },
            OutPart::Sticker(media) => stored(media, true, None),
            OutPart::Forward(texts) => {
                let excerpt = |text| Excerpt { sender: bot.clone(), segments: vec![Segment::text(text)] };
                Segment::Forward { id: None, messages: texts.iter().map(excerpt).collect() }
            }
        });
        quote.into_iter().chain(parts).collect()
    }
}
