//! What is written once a message's fate is known: its row moves from the outbox to the log.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use liao_core::{
    ids::{MessageId, Seq},
    message::{Message, Origin, Sender},
    outcome::Outcome,
    store::{OutboxItem, Write},
};

use super::postponed;
use crate::{
    account::{Alarm, Alarms},
    services::Services,
};

/// A timer whose message did not go out fires again after half of its lateness, within these bounds.
const SOONEST_REFIRING: Duration = Duration::from_secs(10);
const LATEST_REFIRING: Duration = Duration::from_secs(1800);
/// By then the bot has most likely been removed from the chat.
const REFIRING_ENDS: Duration = Duration::from_secs(3 * 24 * 3600);

/// What became of a send.
pub struct Fate {
    pub outcome: Outcome,
    /// The id that the platform gave it.
    pub id: Option<MessageId>,
    /// When it went on the wire. Whatever came before that was written before it.
    pub at: Option<Timestamp>,
}

impl From<Outcome> for Fate {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, id: None, at: None }
    }
}

pub fn writes(item: &OutboxItem, fate: &Fate, services: &Services, alarms: &Alarms) -> Vec<Write> {
    let chat = &item.chat;
    let outcome = &fate.outcome;
    let mut writes = vec![Write::Dequeue { chat: chat.clone(), id: item.id }];
    if let Some(timer) = item.timer.as_deref()
        && matches!(outcome, Outcome::SendFailed { .. } | Outcome::Muted)
        && services.clock.since(timer.due) < REFIRING_ENDS
    {
        let pause = (services.clock.since(timer.due) / 2).clamp(SOONEST_REFIRING, LATEST_REFIRING);
        alarms.set_after(chat, Alarm::Timers, pause);
        writes.push(Write::SetTimer(timer.clone()));
        return writes;
    }
    if let Some(line) = item.postponed {
        writes.extend(postponed_writes(item, line, outcome));
        return writes;
    }
    if item.shadow {
        writes.extend(shadow_writes(item, fate, services));
        return writes;
    }
    let went_astray = matches!(outcome, Outcome::SendUnconfirmed | Outcome::SendFailed { .. } | Outcome::Blocked);
    let is_answer = item.run.is_some();
    let was_held_back = is_answer && !item.housekeeping && matches!(outcome, Outcome::Muted | Outcome::Expired);
    if went_astray || was_held_back || *outcome == Outcome::Sent {
        let message = logged(item, fate, services);
        let seq = message.seq;
        writes.push(Write::Log { message: Arc::new(message), chat_title: None });
        // A run's transcript has what it said, as if that had arrived. The next run is told of what differs from that.
        let arrived = matches!(outcome, Outcome::Sent | Outcome::SendUnconfirmed);
        if !item.housekeeping && arrived != is_answer {
            writes.push(Write::KeepUnread { chat: chat.clone(), seq });
        }
    }
    // An answer with a hole in it must not count as simply sent.
    let leaves_hole = went_astray || *outcome == Outcome::Waiting;
    if let Some(seq) = item.answers.filter(|_| leaves_hole || !item.continues) {
        writes.push(Write::SetOutcome { chat: chat.clone(), messages: vec![seq], outcome: outcome.clone(), run: None });
    }
    writes
}

/// Logs a message that has to wait for the next one in its chat, unless that was done before, and returns its row.
pub fn postpone(item: &OutboxItem, services: &Services) -> (OutboxItem, Vec<Write>) {
    let chat = &item.chat;
    let mut writes = vec![Write::Dequeue { chat: chat.clone(), id: item.id }];
    let line = item.postponed.unwrap_or_else(|| {
        let message = logged(item, &Outcome::Postponed.into(), services);
        let seq = message.seq;
        writes.push(Write::Log { message: Arc::new(message), chat_title: None });
        // It goes out before the next run reads it.
        if item.run.is_none() && !item.housekeeping {
            writes.push(Write::KeepUnread { chat: chat.clone(), seq });
        }
        if let Some(answered) = item.answers.filter(|_| !item.continues) {
            let messages = vec![answered];
            writes.push(Write::SetOutcome { chat: chat.clone(), messages, outcome: Outcome::Postponed, run: None });
        }
        seq
    });
    let row = postponed::row(item, line);
    writes.push(Write::Enqueue(row.clone()));
    (row, writes)
}

/// A message that was postponed has its line already.
fn postponed_writes(item: &OutboxItem, line: Seq, outcome: &Outcome) -> Vec<Write> {
    let chat = &item.chat;
    // A line of the bot's must not become due, as the question of a withdrawn answer does.
    let outcome = if outcome.is_open() { Outcome::Expired } else { outcome.clone() };
    let has_arrived = matches!(outcome, Outcome::Sent | Outcome::SendUnconfirmed);
    let is_erased = outcome == Outcome::TakenBack;
    let answered = item.answers.filter(|_| !item.continues);
    let (messages, outcome) = match is_erased {
        true => (Vec::from_iter(answered), Outcome::Expired),
        false => (answered.into_iter().chain([line]).collect(), outcome),
    };
    let mut writes = vec![Write::SetOutcome { chat: chat.clone(), messages, outcome, run: None }];
    if !item.housekeeping && !is_erased && (!has_arrived || item.run.is_none()) {
        writes.push(Write::KeepUnread { chat: chat.clone(), seq: line });
    }
    writes
}

/// A remark that would have gone out is logged where only the operator sees it. No model is told of it.
fn shadow_writes(item: &OutboxItem, fate: &Fate, services: &Services) -> impl Iterator<Item = Write> {
    let is_shown = fate.outcome == Outcome::ShadowRemark;
    let remark = is_shown.then(|| Write::Log { message: Arc::new(logged(item, fate, services)), chat_title: None });
    let outcome = if is_shown { Outcome::Shadowed } else { fate.outcome.clone() };
    let settle = |seq| Write::SetOutcome { chat: item.chat.clone(), messages: vec![seq], outcome, run: None };
    remark.into_iter().chain(item.answers.map(settle))
}

fn logged(item: &OutboxItem, fate: &Fate, services: &Services) -> Message {
    let settings = services.settings();
    let name = item.relayed.as_ref().map_or(settings.names_in(&item.chat.key).name, |line| &line.bot);
    let sender = Sender { id: item.chat.account.as_user(), name: name.to_owned(), ..Sender::default() };
    let segments = item.relayed.as_ref().map_or_else(|| item.message.segments(&sender), |line| line.segments.clone());
    Message {
        id: fate.id.clone(),
        at: fate.at.unwrap_or_else(|| services.clock.now()),
        outcome: fate.outcome.clone(),
        run: item.run,
        sources: item.sources.clone(),
        ..services.own_message(&item.chat, name, Origin::Bot, segments)
    }
}
