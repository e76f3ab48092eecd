//! How many replies each message has had, on a platform that limits them.

use hashlink::LinkedHashMap;
use jiff::Timestamp;
use liao_core::{
    ids::{ChatKey, MessageId},
    message::{Message, Origin},
    outcome::Outcome,
    platform::{Capabilities, InReplyTo, ReplyQuota},
    store::OutboxItem,
};
use parking_lot::Mutex;

/// The replies to each message, and when it was written.
#[derive(Default)]
pub struct Quotas(Mutex<LinkedHashMap<(ChatKey, MessageId), (usize, Timestamp)>>);

impl Quotas {
    /// Counts the replies from before a restart. The log does not say what caused a message, so each counts against all
    /// that it may have answered: a reply beyond the quota would be lost.
    pub fn resume(&self, queued: &[OutboxItem], recent: &[Message]) {
        let heard = || recent.iter().filter(|message| message.is_from_person());
        let answered_runs: Vec<_> = heard().filter_map(|message| message.run).collect();
        for message in heard() {
            let Some(id) = &message.id else { continue };
            let is_anothers =
                |sent: &Message| sent.run != message.run && sent.run.is_some_and(|run| answered_runs.contains(&run));
            let sent = recent.iter().filter(|sent| sent.origin == Origin::Bot && sent.chat == message.chat);
            let sent = sent
                .filter(|sent| sent.seq > message.seq && sent.outcome != Outcome::ShadowRemark && !is_anothers(sent));
            let queued = queued.iter().filter(|item| item.chat == message.chat);
            let queued = queued.filter(|item| item.in_reply_to.as_ref().is_some_and(|to| to.id == *id));
            let used = sent.count() + queued.count();
            if used > 0 {
                self.0.lock().insert((message.chat.key.clone(), id.clone()), (used, message.at));
            }
        }
    }

    pub fn left(&self, chat: &ChatKey, to: &InReplyTo, quota: ReplyQuota, now: Timestamp) -> usize {
        let used = self.0.lock().get(&(chat.clone(), to.id.clone())).map_or(0, |(used, _)| *used);
        if is_open(to, quota, now) { quota.replies.saturating_sub(used) } else { 0 }
    }

    /// Counts a reply, if the message allows another.
    pub fn take(&self, chat: &ChatKey, to: &InReplyTo, capabilities: &Capabilities, now: Timestamp) -> bool {
        let Some(quota) = capabilities.reply_quota_in(chat) else { return true };
        let replies = &mut *self.0.lock();
        let has_closed = |chat: &ChatKey, written: Timestamp| {
            capabilities.reply_quota_in(chat).is_none_or(|quota| written + quota.window <= now)
        };
        while replies.front().is_some_and(|((chat, _), (_, written))| has_closed(chat, *written)) {
            replies.pop_front();
        }
        let (used, _) = replies.entry((chat.clone(), to.id.clone())).or_insert((0, to.at));
        *used += 1;
        *used <= quota.replies
    }
}

pub fn is_open(to: &InReplyTo, quota: ReplyQuota, now: Timestamp) -> bool {
    now < to.at + quota.window
}
