//! Chats, and what can be asked of them.

use axum::{Json, response::NoContent};
use liao_core::{
    bot::{Control, PinnedText, Wakeup},
    ids::{AccountId, ChatId},
    message::{Message, WakeupSource},
    permissions::Authority,
    routes::{ApiError, Count, InChat, Name, Nothing, Words},
    store::ChatSummary,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{error::Result, routes::Context};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Page {
    /// Only those whose title or id holds this.
    q: Option<Name>,
    /// How many to skip.
    #[serde(default)]
    offset: u32,
    #[serde(default)]
    limit: Count<100, 500>,
}

pub(super) async fn list(context: Context, _: Nothing, page: Page) -> Result<Json<Vec<ChatSummary>>> {
    let text = page.q.map(|text| text.0).unwrap_or_default();
    let chats = context.bot().directory.chats_matching(text.trim(), page.offset as usize, page.limit.0).await?;
    Ok(Json(chats.into_iter().map(spelt_out).collect()))
}

pub(super) async fn get(context: Context, chat: ChatId, _: Nothing) -> Result<Json<ChatSummary>> {
    context.bot().directory.chat(&chat).await?.map(spelt_out).map(Json).ok_or_else(|| ApiError::no_such("chat"))
}

fn spelt_out(mut chat: ChatSummary) -> ChatSummary {
    chat.last.iter_mut().for_each(Message::spell_out);
    chat
}

/// Readies a chat for something that is stored until its account can act on it. A mistyped account never would.
pub(super) async fn ensure_account(context: &Context, chat: &ChatId) -> Result<()> {
    if chat.account == AccountId::LOCAL {
        return context.shared.local.connect().await;
    }
    let bot = context.bot();
    let has_connected = bot.accounts.statuses().iter().any(|account| account.id == chat.account);
    let known = has_connected || bot.directory.chat(chat).await?.is_some();
    if known { Ok(()) } else { Err(ApiError::no_such("chat, and its account has not connected")) }
}

/// A wake-up from the caller. Whoever that is, the run has only the rights that anyone has.
pub(super) fn wakeup(context: &Context, text: Words) -> Wakeup {
    let source = WakeupSource::Plugin(author(context).to_owned());
    Wakeup { source, text: text.0, authority: Authority::anonymous() }
}

pub(super) fn author(context: &Context) -> &str {
    context.caller.plugin.as_deref().unwrap_or("api")
}

/// Something for the model's eyes only.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WakeNote {
    text: Words,
}

pub(super) async fn wake(context: Context, chat: ChatId, body: WakeNote) -> Result<NoContent> {
    ensure_account(&context, &chat).await?;
    context.bot().chats.wake(&chat, wakeup(&context, body.text)).await?;
    Ok(NoContent)
}

/// Text that follows the history in a chat's runs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewReminder {
    text: Words,
    /// Whether it is shown in one run only, rather than until it is removed.
    #[serde(default)]
    once: bool,
}

pub(super) async fn remind(context: Context, path: InChat<Name>, body: NewReminder) -> Result<NoContent> {
    set_reminder(&context, path, Some(PinnedText { text: body.text.0, once: body.once })).await
}

pub(super) async fn stop_reminding(context: Context, path: InChat<Name>, _: Nothing) -> Result<NoContent> {
    set_reminder(&context, path, None).await
}

async fn set_reminder(context: &Context, path: InChat<Name>, reminder: Option<PinnedText>) -> Result<NoContent> {
    ensure_account(context, &path.chat).await?;
    // The prefix keeps one plugin from replacing another's pinned text.
    context.bot().chats.pin(&path.chat, &format!("{}.{}", author(context), path.id.0), reminder).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Order {
    order: OrderKind,
}

/// What a chat is to do.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OrderKind {
    /// Cancels the run, and what it has yet to send.
    Stop,
    /// Stops, and starts the conversation afresh. The log stays.
    Reset,
}

pub(super) async fn order(context: Context, chat: ChatId, body: Order) -> Result<NoContent> {
    ensure_account(&context, &chat).await?;
    let control = match body.order {
        OrderKind::Stop => Control::Stop,
        OrderKind::Reset => Control::Reset,
    };
    context.bot().chats.control(&chat, control).await?;
    Ok(NoContent)
}
