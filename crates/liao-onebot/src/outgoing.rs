//! Sends messages as arrays of segments. In a string, the gateway would run whatever CQ codes a model wrote.

use bytes::Bytes;
use liao_core::{
    host::{MediaKind, MediaRef},
    ids::{ChatKey, MessageId},
    message::{DrawnFigure, OutFile, OutPart, Stretch, stretches},
    platform::{Delivery, PartKind, PlatformError},
};
use serde_json::{Value, json};

use crate::{
    gateway::{Brand, Gateway},
    parse::message_id,
    staging::{SMALL_BYTES, Staged, stage},
};

pub(crate) async fn send(gateway: &Gateway, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
    let Delivery { chat, message, figures, .. } = delivery;
    let reply = match &message.parts[..] {
        [OutPart::Forward(texts)] => send_forward(gateway, chat, texts, figures).await?,
        // An upload is given no message id.
        [OutPart::File(file)] => return upload(gateway, chat, file).await.map(|()| None),
        // QQ cannot show a quote with these.
        parts @ [part] if matches!(PartKind::of(part), Some(PartKind::Voice | PartKind::Video)) => {
            send_parts(gateway, chat, None, parts, figures).await?
        }
        parts => {
            match (send_parts(gateway, chat, message.reply_to.as_ref(), parts, figures).await, &message.reply_to) {
                (Err(PlatformError::Refused(_)), Some(quoted)) if refused_for_quote(gateway, quoted).await => {
                    send_parts(gateway, chat, None, parts, figures).await?
                }
                (result, _) => result?,
            }
        }
    };
    Ok(message_id(&reply["message_id"]))
}

/// Lagrange refuses a whole message for a quote that it has forgotten; the others leave the quote out.
async fn refused_for_quote(gateway: &Gateway, quoted: &MessageId) -> bool {
    gateway.is(Brand::Lagrange).await
        && matches!(gateway.call("get_msg", json!({"message_id": quoted})).await, Err(PlatformError::Refused(_)))
}

async fn send_forward(
    gateway: &Gateway,
    chat: &ChatKey,
    texts: &[String],
    figures: &[DrawnFigure],
) -> Result<Value, PlatformError> {
    let uin = gateway.account.to_string();
    let settings = gateway.shared.bot.settings();
    let name = settings.names_in(chat).name;
    let _room = if figures.is_empty() { None } else { gateway.bulk.acquire().await.ok() };
    let mut media = StagedMedia { gateway, staged: Vec::new(), bytes: 0 };
    let mut nodes = Vec::new();
    for words in texts.iter().filter(|words| !words.is_empty()) {
        let content = media.illustrated(words, figures).await?;
        nodes.push(segment("node", json!({"uin": uin, "name": name, "content": content})));
    }
    let actions = ["send_group_forward_msg", "send_private_forward_msg"];
    match gateway.call_with_files(chat, actions, Value::from_iter([("messages", nodes)]), media.bytes).await {
        // Without its packet back end, NapCat swallows a forward's timeout and then stumbles over the nodes.
        Err(PlatformError::Refused(cause)) if cause.starts_with("消息体无法解析") => {
            Err(PlatformError::Unconfirmed(cause))
        }
        result => result,
    }
}

async fn upload(gateway: &Gateway, chat: &ChatKey, file: &OutFile) -> Result<(), PlatformError> {
    let _room = gateway.bulk.acquire().await;
    let content = stored(gateway, &file.hash).await?;
    let bytes = content.len();
    let staged = match &gateway.shared.settings.shared_folder {
        None if gateway.is(Brand::Lagrange).await => {
            return Err(PlatformError::Refused("Lagrange only sends files from `onebot.shared_folder`".into()));
        }
        None if bytes <= SMALL_BYTES => Staged::Inline(content),
        _ => stage(gateway, content).await?,
    };
    let params = Value::from_iter([("file", staged.as_file()), ("name", file.name.replace(['/', '\\'], "_").into())]);
    gateway.call_with_files(chat, ["upload_group_file", "upload_private_file"], params, bytes).await.map(drop)
}

async fn send_parts(
    gateway: &Gateway,
    chat: &ChatKey,
    reply_to: Option<&MessageId>,
    parts: &[OutPart],
    figures: &[DrawnFigure],
) -> Result<Value, PlatformError> {
    let has_media = !figures.is_empty() || parts.iter().any(|part| PartKind::of(part).is_some());
    let _room = if has_media { gateway.bulk.acquire().await.ok() } else { None };
    let mut media = StagedMedia { gateway, staged: Vec::new(), bytes: 0 };
    let mut segments = Vec::with_capacity(parts.len() + 1);
    for part in parts {
        segments.extend(match part {
            OutPart::Text(words) => {
                segments.extend(media.illustrated(words, figures).await?);
                continue;
            }
            OutPart::At(user) => {
                // Lagrange reads 0 as everyone.
                let number = user.as_onebot().filter(|&number| chat.is_group() && number > 0);
                number.map(|number| segment("at", json!({"qq": number.to_string()})))
            }
            OutPart::Image(picture) => Some(media.add("image", picture, json!({})).await?),
            OutPart::Sticker(picture) => {
                let marks = json!({"sub_type": 1, "subType": 1, "summary": "[动画表情]"});
                Some(media.add("image", picture, marks).await?)
            }
            OutPart::Voice(voice) if parts.len() == 1 => Some(media.add("record", voice, json!({})).await?),
            OutPart::Video(video) if parts.len() == 1 => Some(media.add("video", video, json!({})).await?),
            OutPart::Captioned(captioned) if parts.len() == 1 || captioned.media.kind == MediaKind::Image => {
                let kind = match captioned.media.kind {
                    MediaKind::Image => "image",
                    MediaKind::Audio => "record",
                    MediaKind::Video => "video",
                };
                Some(media.add(kind, &captioned.media, json!({})).await?)
            }
            OutPart::Voice(_) | OutPart::Video(_) | OutPart::Captioned(_) | OutPart::File(_) | OutPart::Forward(_) => {
                return Err(PlatformError::Refused(
                    "voice, a video, a file or a merged forward must be sent alone".into(),
                ));
            }
        });
    }
    if segments.is_empty() {
        return Err(PlatformError::Refused("the message is empty".into()));
    }
    let quote = reply_to.map(|id| segment("reply", json!({"id": id.to_string()})));
    let params = Value::from_iter([("message", Value::from_iter(quote.into_iter().chain(segments)))]);
    gateway.call_with_files(chat, ["send_group_msg", "send_private_msg"], params, media.bytes).await
}

/// The media of one message. It must live until the gateway has replied.
struct StagedMedia<'a> {
    gateway: &'a Gateway,
    staged: Vec<Staged>,
    bytes: usize,
}

impl StagedMedia<'_> {
    /// Returns the segment that shows `media`.
    async fn add(&mut self, kind: &str, media: &MediaRef, data: Value) -> Result<Value, PlatformError> {
        self.add_bytes(kind, stored(self.gateway, &media.hash).await?, data).await
    }

    /// Returns the segments of a text, with pictures in place of its figures.
    async fn illustrated(&mut self, text: &str, figures: &[DrawnFigure]) -> Result<Vec<Value>, PlatformError> {
        let mut segments = Vec::new();
        for stretch in stretches(text, figures) {
            segments.push(match stretch {
                Stretch::Text(text) => segment("text", json!({"text": text})),
                Stretch::Figure(figure) => self.add_bytes("image", figure.content.clone(), json!({})).await?,
            });
        }
        Ok(segments)
    }

    async fn add_bytes(&mut self, kind: &str, content: Bytes, mut data: Value) -> Result<Value, PlatformError> {
        self.bytes += content.len();
        let staged =
            if self.bytes <= SMALL_BYTES { Staged::Inline(content) } else { stage(self.gateway, content).await? };
        data["file"] = staged.as_media();
        self.staged.push(staged);
        Ok(segment(kind, data))
    }
}

async fn stored(gateway: &Gateway, hash: &str) -> Result<Bytes, PlatformError> {
    let blob = gateway.shared.media.original(hash).await;
    blob.map(|blob| blob.bytes).map_err(|error| PlatformError::Refused(error.to_string()))
}

/// Unlike `json!`, it does not copy `data`.
fn segment(kind: &str, data: Value) -> Value {
    Value::from_iter([("type", kind.into()), ("data", data)])
}
