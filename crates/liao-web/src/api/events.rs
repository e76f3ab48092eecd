//! The stream of what happens.

use std::sync::Arc;

use axum::{
    http::StatusCode,
    response::{
        IntoResponse, Response, Sse,
        sse::{self, KeepAlive},
    },
};
use futures::{StreamExt, stream};
use liao_core::{
    bot::{AccountStatus, BotEvent},
    ids::{ChatId, Seq},
    message::{Message, Notice},
    outcome::{Outcome, RunTrace},
    routes::{ApiError, Content, Nothing},
};
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::error::RecvError;

use crate::{
    error::Result,
    input::ChatParam,
    routes::{Context, Reply},
};

/// The `data` of one server-sent event.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Happening {
    /// The stream is open; whatever happens from now on is told.
    Ready,
    /// A message was logged or revised, the bot's own included.
    Message { message: Arc<Message> },
    /// The messages with these `seq`s got a new outcome.
    Outcome { chat: ChatId, messages: Vec<Seq>, outcome: Outcome },
    /// A run ended.
    Run { run: Arc<RunTrace> },
    /// Someone joined, left, asks for something or edited a message.
    Notice { notice: Arc<Notice> },
    /// An account's state changed.
    Account { account: AccountStatus },
    /// A chat was stopped, reset or quieted, or a person's messages were erased from it.
    Control { chat: ChatId },
    /// The reader fell behind and missed this many events.
    Lagged { missed: u64 },
}

impl Happening {
    fn chat(&self) -> Option<&ChatId> {
        match self {
            Self::Message { message } => Some(&message.chat),
            Self::Run { run } => Some(&run.chat),
            Self::Notice { notice } => Some(&notice.chat),
            Self::Outcome { chat, .. } | Self::Control { chat } => Some(chat),
            Self::Ready | Self::Account { .. } | Self::Lagged { .. } => None,
        }
    }
}

impl From<BotEvent> for Happening {
    fn from(event: BotEvent) -> Self {
        match event {
            BotEvent::Message(mut message) => {
                Arc::make_mut(&mut message).spell_out();
                Self::Message { message }
            }
            BotEvent::Outcome { chat, messages, mut outcome } => {
                outcome.spell_out();
                Self::Outcome { chat, messages, outcome }
            }
            BotEvent::Run(mut run) => {
                Arc::make_mut(&mut run).outcome.spell_out();
                Self::Run { run }
            }
            BotEvent::Notice(notice) => Self::Notice { notice },
            BotEvent::Account(account) => Self::Account { account },
            BotEvent::Control(chat, _) => Self::Control { chat },
        }
    }
}

pub(super) struct Events(Response);

impl IntoResponse for Events {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Reply for Events {
    fn content(generator: &mut SchemaGenerator) -> Content {
        Some(("text/event-stream", generator.subschema_for::<Happening>()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Filter {
    /// Leaves out the events of other chats.
    chat: Option<ChatParam>,
}

pub(super) async fn stream(context: Context, _: Nothing, filter: Filter) -> Result<Events> {
    let slot = context.shared.streams.clone().try_acquire_owned();
    let slot = slot.map_err(|_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "too many event streams are open"))?;
    let later = stream::unfold((context.bot().events.subscribe(), slot), async |(mut events, slot)| {
        let happening = match events.recv().await {
            Ok(event) => event.into(),
            Err(RecvError::Lagged(missed)) => Happening::Lagged { missed },
            Err(RecvError::Closed) => return None,
        };
        Some((happening, (events, slot)))
    });
    let wanted = move |happening: &Happening| {
        filter.chat.as_ref().zip(happening.chat()).is_none_or(|(own, chat)| own.0 == *chat)
    };
    let events = stream::iter([Happening::Ready])
        .chain(later)
        .filter(move |happening| std::future::ready(wanted(happening)))
        .map(|happening| sse::Event::default().json_data(happening))
        .take_until(context.caller.ended.cancelled_owned());
    // The header keeps nginx from holding events back.
    Ok(Events(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response()))
}
