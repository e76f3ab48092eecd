//! How many replies each message has had, on a platform that limits them.

use hashlink::LinkedHashMap;
use jiff::Timestamp;
use liao_core::{ChatKey, InReplyTo, MessageId, ReplyQuota};
use parking_lot::Mutex;

/// The replies to each message, and when its window closes.
#[derive(Default)]
pub struct Quotas(Mutex<LinkedHashMap<(ChatKey, MessageId), (usize, Timestamp)>>);

impl Quotas {
    pub fn left(&self, chat: &ChatKey, to: &InReplyTo, quota: ReplyQuota, now: Timestamp) -> usize {
        let used = self.0.lock().get(&(chat.clone(), to.id.clone())).map_or(0, |(used, _)| *used);
        if is_open(to, quota, now) { quota.replies.saturating_sub(used) } else { 0 }
    }

    /// Counts a reply, if the message allows another.
    pub fn take(&self, chat: &ChatKey, to: &InReplyTo, quota: ReplyQuota, now: Timestamp) -> bool {
        let replies = &mut *self.0.lock();
        while replies.front().is_some_and(|(_, (_, closes))| *closes <= now) {
            replies.pop_front();
        }
        let (used, _) = replies.entry((chat.clone(), to.id.clone())).or_insert((0, to.at + quota.window));
        *used += 1;
        *used <= quota.replies
    }
}

pub fn is_open(to: &InReplyTo, quota: ReplyQuota, now: Timestamp) -> bool {
    now < to.at + quota.window
}
