//! A message as a program writes it in JSON: in a plugin's reply, or to the HTTP API.

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    host::{Media, MediaKind, MediaRef},
    ids::{MessageId, UserId},
    message::{OutFile, OutPart, Outgoing},
};

const MOST_PARTS: usize = 100;

/// One message. Its fields go out together, in the order `at`, `text`, `image`, `sticker`, `voice`, `video`, `file`,
/// `parts`. What a platform cannot show in one message follows in another.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    /// The `id` of a message of this chat, to quote.
    pub reply_to: Option<MessageId>,
    /// Someone to @.
    at: Option<UserId>,
    /// Text, which is sent as it is.
    text: Option<String>,
    /// A picture.
    image: Option<NewMedia>,
    /// A picture, shown as a sticker.
    sticker: Option<NewMedia>,
    /// A voice message, as WAV or MP3.
    voice: Option<NewMedia>,
    /// A video.
    video: Option<NewMedia>,
    /// A file.
    file: Option<NewFile>,
    /// A merged forward of these texts. It must be all of its message.
    forward: Option<Vec<String>>,
    /// More of the same, for any order and number, up to 100 parts in all.
    #[serde(default)]
    parts: Vec<NewMessage>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected Base64, an HTTP link, or the `hash` and `kind` of stored media")]
enum NewMedia {
    /// Its bytes in Base64, or an HTTP link.
    Written(String),
    Stored(MediaRef),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a `name`, with `data` in Base64 or with the `hash` of stored media")]
enum NewFile {
    Written {
        /// The name that its recipients see.
        name: String,
        /// Its bytes in Base64.
        data: String,
    },
    Stored(OutFile),
}

impl From<String> for NewMessage {
    fn from(text: String) -> Self {
        Self { text: Some(text), ..Self::default() }
    }
}

impl NewMessage {
    /// All of its texts, joined, if it has any.
    pub fn joined_text(&self) -> Option<String> {
        let own = self.text.iter().chain(self.forward.iter().flatten()).cloned();
        own.chain(self.parts.iter().filter_map(Self::joined_text)).reduce(|left, right| left + &right)
    }

    /// Checks it, and puts its media into `media`.
    pub async fn stored(mut self, media: &dyn Media) -> anyhow::Result<Outgoing> {
        let reply_to = self.reply_to.take();
        let mut parts = Vec::new();
        let mut pending = vec![self];
        while let Some(mut next) = pending.pop() {
            ensure!(next.reply_to.is_none(), "`reply_to` belongs to the message, not to one of its `parts`");
            pending.extend(next.parts.drain(..).rev());
            ensure!(parts.len() + pending.len() <= MOST_PARTS, "more than {MOST_PARTS} parts");
            parts.extend(next.own_parts(media).await?);
        }
        let says_something = |part: &OutPart| !matches!(part, OutPart::Text(text) if text.trim().is_empty());
        ensure!(parts.iter().any(says_something), "an empty message");
        let has_forward = parts.iter().any(|part| matches!(part, OutPart::Forward(_)));
        ensure!(!has_forward || parts.len() == 1, "a forward must be the only part");
        Ok(Outgoing { reply_to, parts })
    }

    async fn own_parts(self, media: &dyn Media) -> anyhow::Result<Vec<OutPart>> {
        let mut parts = self.text.map(Outgoing::text).unwrap_or_default().mentioning(self.at).parts;
        if let Some(image) = self.image {
            parts.push(OutPart::Image(image.stored(MediaKind::Image, media).await.context("image")?));
        }
        if let Some(sticker) = self.sticker {
            parts.push(OutPart::Sticker(sticker.stored(MediaKind::Image, media).await.context("sticker")?));
        }
        if let Some(voice) = self.voice {
            parts.push(OutPart::Voice(voice.stored(MediaKind::Audio, media).await.context("voice")?));
        }
        if let Some(video) = self.video {
            parts.push(OutPart::Video(video.stored(MediaKind::Video, media).await.context("video")?));
        }
        if let Some(file) = self.file {
            parts.push(OutPart::File(file.stored(media).await.context("file")?));
        }
        parts.extend(self.forward.map(OutPart::Forward));
        Ok(parts)
    }
}

impl NewMedia {
    async fn stored(self, kind: MediaKind, media: &dyn Media) -> anyhow::Result<MediaRef> {
        Ok(match self {
            Self::Stored(stored) => stored,
            Self::Written(link) if link.starts_with("http://") || link.starts_with("https://") => {
                media.download(&link, kind).await?
            }
            Self::Written(base64) => media.store(decoded(&base64)?, kind).await?,
        })
    }
}

impl NewFile {
    async fn stored(self, media: &dyn Media) -> anyhow::Result<OutFile> {
        match self {
            Self::Stored(file) => Ok(file),
            Self::Written { name, data } => {
                ensure!(!name.trim().is_empty(), "its `name` is empty");
                Ok(OutFile { name, hash: media.store_file(decoded(&data)?).await? })
            }
        }
    }
}

fn decoded(base64: &str) -> anyhow::Result<Bytes> {
    Ok(BASE64_STANDARD.decode(base64).context("it is not Base64")?.into())
}
