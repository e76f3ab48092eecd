//! Sends one message of liao's, which may take several of Telegram's.

use std::time::Duration;

use liao_core::{
    host::{Blob, FormFile, MediaKind},
    ids::{ChatKey, MessageId, UserId},
    message::{Captioned, OutPart},
    platform::{Delivery, Platform, PlatformError},
};
use serde_json::{Value, json};

use crate::{
    api::{ApiError, Refusal},
    format::Formatted,
    telegram::Telegram,
};

const MOST_IN_ALBUM: usize = 10;
/// The outbox cannot send the rest of a message, so a pause that Telegram asks for in the middle of one is waited out here.
const LONGEST_PAUSE: Duration = Duration::from_secs(90);
const MOST_ATTEMPTS: usize = 4;

/// One call.
struct Post {
    method: &'static str,
    params: Value,
    files: Vec<FormFile>,
}

impl Post {
    fn of_file(method: &'static str, field: &str, file: FormFile) -> Self {
        Self { method, params: json!({}), files: vec![FormFile { field: field.into(), ..file }] }
    }

    fn of_pictures(pictures: &[FormFile]) -> Self {
        if let [only] = pictures {
            return Self::of_file("sendPhoto", "photo", only.clone());
        }
        let named = |(place, file): (usize, &FormFile)| FormFile { field: format!("photo{place}"), ..file.clone() };
        let files: Vec<_> = pictures.iter().enumerate().map(named).collect();
        let media = files.iter().map(|file| json!({ "type": "photo", "media": format!("attach://{}", file.field) }));
        Self { method: "sendMediaGroup", params: json!({ "media": media.collect::<Vec<_>>() }), files }
    }

    fn set_caption(&mut self, caption: Value) {
        match self.params.pointer_mut("/media/0") {
            Some(first) => liao_core::settings::lay_over(first, caption),
            None => self.params = caption,
        }
    }

    /// Makes it one that is refused less readily, if that is possible. Telegram takes no photo that is large or very long.
    fn simplify(&mut self) -> bool {
        if self.method == "sendPhoto" {
            self.method = "sendDocument";
            self.files[0].field = "document".into();
            return true;
        }
        if self.params["media"][0]["type"] == "photo" {
            let album = self.params["media"].as_array_mut().into_iter().flatten();
            album.for_each(|picture| picture["type"] = "document".into());
            return true;
        }
        let entities = self.params.get_mut("entities").and_then(Value::as_array_mut);
        entities.is_some_and(|entities| !std::mem::take(entities).is_empty())
    }
}

pub async fn send(telegram: &Telegram, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
    let mut posts = posts_of(telegram, delivery).await?.into_iter();
    let first = posts.next().ok_or_else(|| PlatformError::Refused("the message is empty".into()))?;
    let id = post(telegram, delivery.chat, first, delivery.message.reply_to.as_ref(), Duration::ZERO).await?;
    for later in posts {
        post(telegram, delivery.chat, later, None, LONGEST_PAUSE).await.map_err(PlatformError::after_a_part)?;
    }
    Ok(id)
}

async fn posts_of(telegram: &Telegram, delivery: Delivery<'_>) -> Result<Vec<Post>, PlatformError> {
    let media = &telegram.parts.media;
    let mut text = Formatted::default();
    let mut pictures = Vec::new();
    let mut others = Vec::new();
    for part in &delivery.message.parts {
        match part {
            OutPart::Text(words) if delivery.is_markdown => text.push_markdown(words),
            OutPart::Text(words) => text.push_plain(words),
            OutPart::At(user) => {
                text.push_mention(telegram.native_user(user)?, &name_of(telegram, delivery.chat, user).await)
            }
            OutPart::Image(stored)
            | OutPart::Sticker(stored)
            | OutPart::Voice(stored)
            | OutPart::Video(stored)
            | OutPart::Captioned(Captioned { media: stored, .. }) => {
                let blob = media.original(&stored.hash).await?;
                let is_animation = blob.mime == "image/gif";
                match stored.kind {
                    MediaKind::Image if is_animation => {
                        others.push(Post::of_file("sendAnimation", "animation", file_of(blob)))
                    }
                    MediaKind::Image => pictures.push(file_of(blob)),
                    MediaKind::Audio => others.push(Post::of_file("sendVoice", "voice", file_of(blob))),
                    MediaKind::Video => others.push(Post::of_file("sendVideo", "video", file_of(blob))),
                }
            }
            OutPart::File(file) => {
                let named = FormFile { name: file.name.clone(), ..file_of(media.original(&file.hash).await?) };
                others.push(Post::of_file("sendDocument", "document", named));
            }
            OutPart::Forward(_) => return Err(PlatformError::Unsupported),
        }
    }
    let mut posts: Vec<_> = pictures.chunks(MOST_IN_ALBUM).map(Post::of_pictures).chain(others).collect();
    match posts.first_mut().and_then(|first| Some((first, text.as_caption()?))) {
        Some((first, caption)) => first.set_caption(caption),
        None => {
            let texts = text.as_messages().into_iter();
            posts.splice(..0, texts.map(|params| Post { method: "sendMessage", params, files: Vec::new() }));
        }
    }
    Ok(posts)
}

fn file_of(blob: Blob) -> FormFile {
    let extension = match blob.mime {
        "audio/mpeg" => "mp3",
        mime => mime.rsplit('/').next().unwrap_or_default(),
    };
    FormFile { field: String::new(), name: format!("file.{extension}"), bytes: blob.bytes }
}

async fn name_of(telegram: &Telegram, chat: &ChatKey, user: &UserId) -> String {
    if let Some(name) = telegram.native_user(user).ok().and_then(|id| telegram.people.name_of(id)) {
        return name;
    }
    let member = match chat.group() {
        Some(group) => telegram.member(group, user).await.ok(),
        None => None,
    };
    member.map_or_else(|| user.native().into_owned(), |member| member.name)
}

/// A refusal means that nothing was delivered, so the post may be changed and tried again.
async fn post(
    telegram: &Telegram,
    chat: &ChatKey,
    mut post: Post,
    quote: Option<&MessageId>,
    longest_pause: Duration,
) -> Result<Option<MessageId>, PlatformError> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        let native = telegram.native_chat(chat)?;
        let mut params = telegram.in_chat(chat, post.params.clone())?;
        if let Some(quoted) = quote.and_then(|id| telegram.native_message(native, id)) {
            params["reply_parameters"] = json!({ "message_id": quoted, "allow_sending_without_reply": true });
        }
        let error = match telegram.api.upload::<Value>(post.method, &params, &post.files).await {
            Ok(sent) => {
                return Ok(sent.get(0).unwrap_or(&sent)["message_id"]
                    .as_i64()
                    .map(|id| telegram.message_id(native, id)));
            }
            Err(error) if attempts == MOST_ATTEMPTS => return Err(error.into()),
            Err(error) => error,
        };
        match (&error, error.retry_after()) {
            (_, Some(pause)) if pause < longest_pause => tokio::time::sleep(pause).await,
            (ApiError::Refused(Refusal { error_code: 400, parameters, .. }), _) => {
                match parameters.migrate_to_chat_id {
                    Some(current) => {
                        if let Err(error) = telegram.moves.add(native, current).await {
                            tracing::warn!(%chat, "cannot store the group's new id: {error}");
                        }
                    }
                    None if post.simplify() => {}
                    None => return Err(error.into()),
                }
            }
            _ => return Err(error.into()),
        }
    }
}
