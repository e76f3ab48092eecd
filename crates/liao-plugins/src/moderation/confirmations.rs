//! Measures that wait for their asker's word. liao asks for it and reads it; the model can do neither.

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use liao_core::{
    Timestamp, async_trait,
    bot::Bot,
    catalogue::Localize,
    ids::Seq,
    message::{Message, Origin, OutPart, Outgoing},
    outcome::Outcome,
    pipeline::{MessageHook, Verdict},
    platform::PlatformError,
};
use parking_lot::Mutex;

use super::{
    asking::is_by_moderator,
    order::{Deed, Order},
};
use crate::catalogue::GroupLine;

/// The two minutes that the question names, and time for it to go out.
const OPEN_FOR: Duration = Duration::from_secs(130);
const SEND_PATIENCE: Duration = Duration::from_secs(30);

const CONFIRMING: &[&str] = &["确认", "確認", "确定", "確定", "confirm", "confirmed"];
const CANCELLING: &[&str] = &["取消", "cancel"];
/// What may follow one of those, as in `确认踢出`.
const ENDINGS: &[&str] = &["踢出", "踢", "移出", "移除", "撤回", "解禁", "禁言", "吧"];
/// These count only when they are said to the bot.
const AGREEING: &[&str] = &["是", "是的", "对", "yes"];
const DECLINING: &[&str] = &["不", "不要", "算了", "否", "no"];

#[derive(Clone)]
pub(super) struct Confirmations {
    bot: Arc<Bot>,
    /// In memory only: after a restart the asker must ask again.
    open: Arc<Mutex<Vec<Question>>>,
}

struct Question {
    order: Order,
    asked: Timestamp,
}

impl Question {
    fn is_for_sender_of(&self, message: &Message) -> bool {
        self.order.chat == message.chat && self.order.asker.id == message.sender.id && Seq::at(self.asked) < message.seq
    }
}

impl Confirmations {
    pub fn new(bot: Arc<Bot>) -> Self {
        Self { bot, open: Arc::default() }
    }

    /// Asks the sender of `request` whether they mean this order.
    pub async fn ask(&self, request: &Message, order: Order) -> anyhow::Result<()> {
        let quoted = match &order.deed {
            Deed::TakeBack(id) => Some(id.clone()),
            _ => request.id_to_quote(),
        };
        let question = self.question(&order).replying_to(quoted);
        let receipt = self.bot.outbox.send(&order.chat, question).await?;
        self.close(&order);
        self.open.lock().push(Question { order: order.clone(), asked: self.bot.clock.now() });
        let sent = tokio::time::timeout(SEND_PATIENCE, receipt).await;
        let has_arrived = matches!(sent, Ok(Outcome::Sent | Outcome::SendUnconfirmed));
        if !has_arrived {
            self.close(&order);
        }
        ensure!(has_arrived, "not done: it needs the asker's confirmation, and the question could not be sent");
        Ok(())
    }

    /// An @ shows the target's name, which as text could pass for more of the question or hold a blocked word.
    fn question(&self, order: &Order) -> Outgoing {
        let language = self.bot.settings().bot.language;
        let line = match order.deed {
            Deed::Mute(minutes) => GroupLine::ConfirmMute(minutes),
            Deed::Unmute => GroupLine::ConfirmUnmute,
            Deed::Remove => GroupLine::ConfirmRemoval,
            Deed::TakeBack(_) => GroupLine::ConfirmTakeBack,
        };
        let id = order.target.id.short();
        let text = format!(" ({id}){}{}", line.localize(language), GroupLine::HowToConfirm.localize(language));
        Outgoing { reply_to: None, parts: vec![OutPart::At(order.target.id.clone()), OutPart::Text(text)] }
    }

    /// Drops the question about this order, and that about any which it replaces.
    fn close(&self, order: &Order) {
        let is_replaced = |old: &Order| {
            let is_other_message = matches!((&old.deed, &order.deed), (Deed::TakeBack(a), Deed::TakeBack(b)) if a != b);
            old.chat == order.chat
                && old.asker.id == order.asker.id
                && old.target.id == order.target.id
                && !is_other_message
        };
        self.open.lock().retain(|question| !is_replaced(&question.order));
    }

    async fn carry_out(self, answer: Message, orders: Vec<Order>) {
        let mut line = GroupLine::Done;
        for order in orders {
            // Ranks may have changed since the question.
            let order = Order { asker: answer.sender.clone(), ..order };
            if let Err(error) = order.check_ranks(&self.bot).await {
                tracing::warn!(chat = %order.chat, "a measure against {} was not taken: {error}", order.target.id);
                line = GroupLine::NotDone;
                continue;
            }
            match order.carry_out(self.bot.clone()).await {
                Ok(()) => {}
                Err(PlatformError::Unconfirmed(_)) => line = GroupLine::Unconfirmed,
                Err(_) => line = GroupLine::NotDone,
            }
        }
        self.reply(&answer, line).await;
    }

    async fn reply(&self, to: &Message, line: GroupLine) {
        let reply = Outgoing::text(line.localize(self.bot.settings().bot.language)).replying_to(to.id_to_quote());
        if let Err(error) = self.bot.outbox.reply(to, vec![reply]).await {
            tracing::warn!(chat = %to.chat, "cannot answer a confirmation: {error}");
        }
    }
}

#[async_trait]
impl MessageHook for Confirmations {
    fn wants(&self, message: &Message) -> bool {
        let mut open = self.open.lock();
        open.retain(|question| self.bot.clock.since(question.asked) < OPEN_FOR);
        message.origin == Origin::Person && open.iter().any(|question| question.is_for_sender_of(message))
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        let Some(confirms) = answer_in(message) else { return Ok(Verdict::Pass) };
        let orders: Vec<_> =
            self.open.lock().extract_if(.., |open| open.is_for_sender_of(message)).map(|open| open.order).collect();
        if orders.is_empty() {
            return Ok(Verdict::Pass);
        }
        if confirms && is_by_moderator(message, &self.bot.settings()) {
            // The chat's later messages would wait for this hook, and the platform may be slow.
            tokio::spawn(self.clone().carry_out(message.clone(), orders));
        } else {
            self.reply(message, GroupLine::Cancelled).await;
        }
        Ok(Verdict::Consume)
    }
}

/// Whether a message confirms or cancels, if it does nothing else and is not said to another member.
fn answer_in(message: &Message) -> Option<bool> {
    let quoted = message.quote().map(|quote| quote.original.as_ref().map(|original| &original.sender.id));
    let quotes_another = quoted.is_some_and(|person| !person.is_some_and(|person| message.chat.account.is(person)));
    if quotes_another || message.names_another() {
        return None;
    }
    let text = message.typed_text().to_lowercase();
    let word = text.trim_matches(|letter: char| !letter.is_alphanumeric() && !"?？".contains(letter));
    let opening = ENDINGS.iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
    let is_among =
        |plain: &[&str], vague: &[&str]| plain.contains(&opening) || (message.is_aimed() && vague.contains(&word));
    is_among(CONFIRMING, AGREEING).then_some(true).or(is_among(CANCELLING, DECLINING).then_some(false))
}
