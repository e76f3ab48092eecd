//! A platform that records what is sent.

use std::{collections::VecDeque, time::Duration};

use async_trait::async_trait;
use liao_core::{
    Timestamp,
    ids::{ChatId, ChatKey, MessageId, Seq, UserId},
    message::{OutPart, Outgoing, Role, Segment, Sender},
    platform::{Capabilities, Delivery, Incoming, PartKind, Platform, PlatformError},
};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

/// A message that went on the wire and was not refused.
#[derive(Debug, Clone)]
pub struct Posted {
    /// Where to.
    pub chat: ChatKey,
    /// The id that it got.
    pub id: MessageId,
    /// The message.
    pub message: Outgoing,
    /// Its id in the outbox.
    pub outbox_id: Seq,
    /// The message that caused it.
    pub in_reply_to: Option<MessageId>,
    /// When.
    pub at: Instant,
}

impl Posted {
    /// Its texts, joined.
    pub fn text(&self) -> String {
        self.message.texts().collect()
    }
}

/// A message from a member named `user<short id>`.
pub fn member_message(chat: &ChatId, user: &UserId, id: MessageId, at: Timestamp, segments: Vec<Segment>) -> Incoming {
    Incoming {
        chat: chat.clone(),
        chat_title: None,
        id: Some(id),
        at,
        sender: Sender { id: user.clone(), name: format!("user{}", user.short()), role: Role::Member },
        segments,
        addressed: false,
        incomplete: false,
        simulated: false,
    }
}

/// Text that is addressed to the bot in `chat`: with an @ in a group.
pub fn addressing(chat: &ChatId, text: &str) -> Vec<Segment> {
    if chat.key.is_group() {
        vec![Segment::At { user: chat.account.as_user(), name: None }, Segment::text(format!(" {text}"))]
    } else {
        vec![Segment::text(text)]
    }
}

/// Records sends, and can fail or delay them. It refuses a message that does not fit its capabilities.
///
/// Its message ids are numbers, as OneBot's are: members' from 101, and the bot's from 900000.
pub struct RecordingPlatform {
    capabilities: Capabilities,
    state: Mutex<State>,
    on_post: Notify,
}

#[derive(Default)]
struct State {
    ids_given: i64,
    posted: Vec<Posted>,
    attempts: Vec<Seq>,
    failures: VecDeque<PlatformError>,
    confirmation_delay: Duration,
    faults: Vec<String>,
}

impl RecordingPlatform {
    /// A platform that can do this much.
    pub fn new(capabilities: Capabilities) -> Self {
        Self { capabilities, state: Mutex::default(), on_post: Notify::new() }
    }

    /// The id for a member's next message.
    pub fn next_id(&self, _: &ChatKey) -> MessageId {
        let mut state = self.state.lock();
        state.ids_given += 1;
        MessageId::number(100 + state.ids_given)
    }

    /// Takes note of a member's message. Only a [`Forum`](super::Forum) has a use for it.
    pub fn hear(&self, _: &Incoming) {}

    /// All that was sent.
    pub fn posted(&self) -> Vec<Posted> {
        self.state.lock().posted.clone()
    }

    /// Waits for the post at this place in [`posted`](Self::posted).
    pub async fn nth_post(&self, n: usize) -> Posted {
        loop {
            let next_post = self.on_post.notified();
            if let Some(posted) = self.state.lock().posted.get(n) {
                return posted.clone();
            }
            next_post.await;
        }
    }

    /// The outbox id of each attempt to send a valid message, the failed ones too.
    pub fn attempts(&self) -> Vec<Seq> {
        self.state.lock().attempts.clone()
    }

    /// Why each invalid send was.
    pub fn faults(&self) -> Vec<String> {
        self.state.lock().faults.clone()
    }

    /// Fails the next send. One that is `Unconfirmed` is delivered all the same.
    pub fn fail_next(&self, error: PlatformError) {
        self.state.lock().failures.push_back(error);
    }

    /// Confirms each send only this long after it was delivered.
    pub fn confirm_after(&self, delay: Duration) {
        self.state.lock().confirmation_delay = delay;
    }

    pub(super) fn refuse(&self, delivery: Delivery<'_>, fault: &str) -> PlatformError {
        self.state.lock().faults.push(format!("{fault}: {delivery:?}"));
        PlatformError::Refused(fault.into())
    }

    /// Delivers a message under `id`, unless it is invalid or is to fail.
    pub(super) async fn deliver(
        &self,
        delivery: Delivery<'_>,
        id: MessageId,
    ) -> Result<Option<MessageId>, PlatformError> {
        if let Some(fault) = self.misfit(delivery.message) {
            return Err(self.refuse(delivery, fault));
        }
        let failure = self.record(delivery, &id);
        let delay = self.state.lock().confirmation_delay;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        failure.map_or(Ok(Some(id)), Err)
    }

    fn record(&self, delivery: Delivery<'_>, id: &MessageId) -> Option<PlatformError> {
        let mut state = self.state.lock();
        state.attempts.push(delivery.outbox_id);
        let failure = state.failures.pop_front();
        if matches!(failure, None | Some(PlatformError::Unconfirmed(_))) {
            state.posted.push(Posted {
                chat: delivery.chat.clone(),
                id: id.clone(),
                message: delivery.message.clone(),
                outbox_id: delivery.outbox_id,
                in_reply_to: delivery.in_reply_to.cloned(),
                at: Instant::now(),
            });
            self.on_post.notify_waiters();
        }
        failure
    }

    fn misfit(&self, message: &Outgoing) -> Option<&'static str> {
        let can = &self.capabilities;
        let chars = |part: &OutPart| if let OutPart::Text(text) = part { text.chars().count() } else { 0 };
        let kinds = || message.parts.iter().filter_map(PartKind::of);
        let is_forward = message.parts.iter().any(|part| matches!(part, OutPart::Forward(_)));
        let must_stand_alone = is_forward || kinds().any(|kind| can.stand_alone.contains(&kind));
        let rules = [
            (message.parts.is_empty(), "the message is empty"),
            (message.parts.iter().map(chars).sum::<usize>() > can.longest_message, "the text is too long"),
            (message.reply_to.is_some() && !can.quotes, "there are no quotes"),
            (is_forward && can.merged_forwards.is_none(), "there are no merged forwards"),
            (kinds().any(|kind| !can.media.contains(&kind)), "a part is not supported"),
            (must_stand_alone && message.parts.len() > 1, "a part must stand alone"),
        ];
        rules.into_iter().find_map(|(is_broken, fault)| is_broken.then_some(fault))
    }
}

#[async_trait]
impl Platform for RecordingPlatform {
    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        let id = MessageId::number(900_000 + self.state.lock().posted.len() as i64);
        self.deliver(delivery, id).await
    }
}
