//! What a control or a pinned text does to a chat's state.

use liao_core::{
    bot::{Control, PinnedText},
    ids::{ChatId, Seq},
    message::Message,
    outcome::{Attention, Outcome},
    session::{ChatState, TalkStats},
    store::{StoreError, StoredChat, Write},
};

use crate::{account::Mutes, services::Services};

const MOST_PINNED: usize = 32;
const MOST_STOPPED: usize = 10_000;

/// The outcome of what an order has just cut off.
pub fn cut_off(chat: &ChatId, mutes: Option<&Mutes>) -> Outcome {
    mutes.and_then(|mutes| mutes.silence(chat)).unwrap_or(Outcome::STOPPED)
}

/// Changes `stored`, and returns what else must be written.
pub async fn obey(
    services: &Services,
    chat: &ChatId,
    control: &Control,
    given: Seq,
    stored: &mut StoredChat,
) -> Result<Vec<Write>, StoreError> {
    if matches!(control, Control::Quiet(_) | Control::Erase(_)) {
        return Ok(Vec::new());
    }
    let state = &mut stored.state;
    let outcome = if *control == Control::Reset { Outcome::RESET } else { Outcome::STOPPED };
    let mut writes = Vec::from_iter(cancel(services, chat, given, outcome, state).await?);
    if *control != Control::Cancel {
        state.waiting = None;
    }
    if *control == Control::Reset {
        stored.view.clear();
        state.view_from = services.next_seq();
        state.cursor = state.cursor.max(given);
        state.reset_at = state.reset_at.max(Some(given));
        state.left_out_before = None;
        state.resting = None;
        state.refused = false;
        // In a real group, anyone who may reset could otherwise lift the caps on talkativeness.
        if chat.account.is_local() {
            state.talk = TalkStats::default();
        }
        writes.push(Write::DropTranscript { chat: chat.clone(), before: state.view_from });
    }
    Ok(writes)
}

/// Ends the open run, and closes the messages from before `given` that still wait for an answer.
async fn cancel(
    services: &Services,
    chat: &ChatId,
    given: Seq,
    outcome: Outcome,
    state: &mut ChatState,
) -> Result<Option<Write>, StoreError> {
    let failed_run = state.open_run.take().filter(|_| state.retry.is_some());
    state.retry = None;
    let unread = services.store.unread(chat, state.cursor, MOST_STOPPED, 0).await?;
    let is_open = |message: &&Message| matches!(message.outcome.attention(), Attention::Due | Attention::Held);
    let open = unread.iter().filter(is_open).map(|message| message.seq).filter(|&seq| seq < given);
    let messages: Vec<_> = open.chain(failed_run.into_iter().flat_map(|run| run.triggers)).collect();
    Ok((!messages.is_empty()).then(|| Write::SetOutcome { chat: chat.clone(), messages, outcome, run: None }))
}

pub fn pin(chat: &ChatId, name: String, pinned: Option<PinnedText>, state: &mut ChatState) {
    state.pinned_texts.remove(&name);
    if state.pinned_texts.len() < MOST_PINNED {
        state.pinned_texts.extend(pinned.map(|pinned| (name, pinned)));
    } else {
        tracing::warn!(%chat, "the reminder {name} is dropped: a chat has at most {MOST_PINNED}");
    }
}
