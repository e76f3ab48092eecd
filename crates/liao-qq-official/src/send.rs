//! Sends one message. QQ enforces its limits unevenly, so its answer decides what is tried next. A refusal means that
//! nothing was delivered.

use std::time::Duration;

use liao_core::{
    ids::{ChatId, MessageId},
    platform::{Delivery, Mute, PlatformError, PlatformEvent, Trouble},
};
use serde_json::{Value, json};

use crate::{
    app::App,
    codes::{ApiError, Reason},
    upload::Upload,
    words::Words,
};

const MEDIA: u8 = 7;
const MOST_REFUSALS: usize = 12;
/// The operator has to change something first.
const WHILE_SHUT_OUT: Duration = Duration::from_secs(30);
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// A rate that still holds an unprompted message back after this long is the day's, and replies must not wait behind it.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// QQ does not say when a mute ends. For this long no model is asked for an answer that nobody would get.
const ASSUMED_MUTE: Duration = Duration::from_secs(120);

enum Content {
    Words(Words),
    /// Its `file_info`.
    Media(String),
}

struct Sending<'a> {
    app: &'a App,
    delivery: Delivery<'a>,
    path: String,
    /// What is left to post, the next at the end.
    left: Vec<Content>,
    /// The message that it replies to. Without one it is an unprompted message.
    cause: Option<&'a MessageId>,
    quote: Option<String>,
}

pub async fn send(app: &App, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
    let path = app.path_of(delivery.chat)?;
    let words = Some(Words::of(delivery)).filter(|words| !words.is_empty());
    let mut left = Vec::from_iter(words.map(Content::Words));
    for part in &delivery.message.parts {
        let Some(upload) = Upload::of(&*app.parts.media, part).await? else { continue };
        let file_info = upload.put(&app.api, &path).await.map_err(|error| match error {
            ApiError::Refused(Reason::TooFast, _) => slow_down(app, delivery, delivery.in_reply_to.is_some()),
            error => match failure(error) {
                PlatformError::Unconfirmed(cause) => PlatformError::Refused(cause),
                error => error,
            },
        })?;
        left.insert(0, Content::Media(file_info));
    }
    if left.is_empty() {
        return Err(PlatformError::Refused("the message is empty".into()));
    }
    let quote = delivery.message.reply_to.as_ref().and_then(|id| app.handles.handle_of(id));
    let mut sending = Sending { app, delivery, path, left, cause: delivery.in_reply_to, quote };
    let id = sending.post_next().await?;
    while !sending.left.is_empty() {
        sending.post_next().await.map_err(PlatformError::after_a_part)?;
    }
    Ok(id)
}

/// What an error means for the outbox, where there is no other form of the message to try.
pub fn failure(error: ApiError) -> PlatformError {
    match error {
        ApiError::NotMade(Trouble::Unreachable { .. }) => PlatformError::NotConnected,
        ApiError::NotMade(_) | ApiError::Refused(Reason::AddressNotAllowed | Reason::BadToken, _) => {
            PlatformError::RetryAfter(WHILE_SHUT_OUT)
        }
        ApiError::Lost(cause) | ApiError::Refused(Reason::InReview | Reason::ServerFailed, cause) => {
            PlatformError::Unconfirmed(cause)
        }
        ApiError::Refused(Reason::OnlyReplies, _) => PlatformError::OnlyReplies,
        ApiError::Refused(_, words) => PlatformError::Refused(words),
    }
}

fn slow_down(app: &App, delivery: Delivery<'_>, is_reply: bool) -> PlatformError {
    let waited = app.parts.bot.clock.since(delivery.outbox_id.issued_at());
    match !is_reply && waited > LONGEST_WAIT {
        true => PlatformError::OnlyReplies,
        false => PlatformError::RetryAfter((waited / 2).clamp(SHORTEST_PAUSE, WHILE_SHUT_OUT)),
    }
}

impl Sending<'_> {
    async fn post_next(&mut self) -> Result<Option<MessageId>, PlatformError> {
        let mut refusals = 0;
        while let Some(content) = self.left.last() {
            match self.post(content).await {
                Ok(id) => {
                    self.left.pop();
                    self.quote = None;
                    return Ok(id);
                }
                Err(ApiError::Refused(reason, _)) if refusals < MOST_REFUSALS && self.adapt(reason) => refusals += 1,
                Err(error) => return Err(self.give_up(error).await),
            }
        }
        Ok(None)
    }

    async fn post(&self, content: &Content) -> Result<Option<MessageId>, ApiError> {
        let app = self.app;
        let mut body: Value = match content {
            Content::Words(words) => words.body(),
            Content::Media(file_info) => json!({ "msg_type": MEDIA, "media": { "file_info": file_info } }),
        };
        if let Some(cause) = self.cause {
            body["msg_id"] = cause.to_string().into();
            body["msg_seq"] =
                app.sequence.next().await.map_err(|error| ApiError::NotMade(Trouble::unreachable(error)))?.into();
        }
        if let Some(handle) = &self.quote {
            body["message_reference"] = json!({ "message_id": handle });
        }
        let answer = app.api.post(&format!("{}/messages", self.path), &body).await?;
        let id = answer["id"].as_str().ok_or_else(|| ApiError::Lost("its answer holds no `id`".into()))?.parse().ok();
        if let Some((id, handle)) = id.as_ref().zip(answer["ext_info"]["ref_idx"].as_str()) {
            app.handles.add(id, handle);
        }
        Ok(id)
    }

    /// Changes the message so that it is worth trying again, if that is possible.
    fn adapt(&mut self, reason: Reason) -> bool {
        let words = match self.left.last_mut() {
            Some(Content::Words(words)) => Some(words),
            _ => None,
        };
        match reason {
            Reason::ReplyOver => self.cause.take().is_some(),
            Reason::SequenceUsed => self.cause.is_some(),
            Reason::Markdown => words.is_some_and(Words::drop_markdown),
            Reason::Link => words.is_some_and(|words| words.drop_links(self.app.parts.bot.settings().bot.language)),
            Reason::TooLong => {
                let Some(halves) = words.and_then(|words| words.halved()) else { return false };
                self.left.pop();
                self.left.extend(halves.into_iter().rev().map(Content::Words));
                true
            }
            // QQ has more codes for Markdown and quotes than it documents.
            Reason::Other => words.is_some_and(Words::drop_markdown) || self.quote.take().is_some(),
            _ => false,
        }
    }

    async fn give_up(&self, error: ApiError) -> PlatformError {
        let App { parts, account, .. } = self.app;
        match error {
            ApiError::Refused(Reason::TooFast, _) => return slow_down(self.app, self.delivery, self.cause.is_some()),
            ApiError::Refused(Reason::Muted, _) => {
                let chat = ChatId { account: account.clone(), key: self.delivery.chat.clone() };
                parts
                    .inbox
                    .receive(PlatformEvent::Muted { chat, mute: Mute::BotUntil(parts.bot.clock.after(ASSUMED_MUTE)) });
            }
            // Whoever asked is told why they get no answer.
            ApiError::Refused(Reason::Censored, _) if self.cause.is_some() => {
                let language = parts.bot.settings().bot.language;
                let line =
                    language.pick("（这条回复没有通过 QQ 的内容审核）", "(QQ's content filter refused this answer.)");
                if let Err(error) = self.post(&Content::Words(Words::plain(line))).await {
                    tracing::debug!(%account, "cannot say that an answer was refused: {error:?}");
                }
            }
            _ => {}
        }
        failure(error)
    }
}
