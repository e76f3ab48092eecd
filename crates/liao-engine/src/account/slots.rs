//! The chats that are in memory: those at work, and a bounded number that were lately.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak, atomic::AtomicBool},
};

use hashlink::LinkedHashMap;
use liao_core::{
    ids::{ChatId, ChatKey, Seq},
    model::Entry,
    store::StoredChat,
};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::exposure::Exposure;

/// How much of idle chats' views is kept, so that their next turn need not read them again.
const WARM_BYTES: usize = 2 << 20;
const SLOT_BYTES: usize = 1024;
const ENTRY_BYTES: usize = 256;

/// What the sessions and orders of one chat share.
#[derive(Default)]
pub struct Slot {
    /// Locked by whoever changes the chat's state. It is taken out meanwhile, so that work which is cut off leaves no
    /// stale copy behind.
    pub memory: tokio::sync::Mutex<Option<StoredChat>>,
    /// Keeps a timer that is replaced or cancelled while it fires from being overwritten by that firing.
    pub changing_timers: tokio::sync::Mutex<()>,
    /// Whether the store may hold orders for this chat.
    pub has_orders: AtomicBool,
    /// Tells the gate that it need not finish.
    pub addressed: Notify,
    /// The position of the message that caused the latest run, and how to cancel that run.
    pub running: Mutex<Option<(Seq, CancellationToken)>>,
    pub exposure: Exposure,
    /// The title that came with the latest message, which may be newer than the one in `memory`.
    pub heard_title: Mutex<Option<Arc<str>>>,
}

#[derive(Default)]
pub struct Slots(Mutex<Table>);

#[derive(Default)]
struct Table {
    live: HashMap<ChatKey, Weak<Slot>>,
    warm: LinkedHashMap<ChatKey, (Arc<Slot>, usize)>,
    warm_bytes: usize,
    /// The chats that may have been given orders while this node did not serve them.
    ordered: HashSet<ChatKey>,
}

impl Slots {
    pub fn existing(&self, chat: &ChatId) -> Option<Arc<Slot>> {
        self.0.lock().live.get(&chat.key)?.upgrade()
    }

    /// A chat that is not in memory gets its title from the store instead, when it is loaded.
    pub fn hear_title(&self, chat: &ChatId, title: &str) {
        let Some(slot) = self.existing(chat) else { return };
        let mut heard = slot.heard_title.lock();
        if heard.as_deref() != Some(title) {
            *heard = Some(title.into());
        }
    }

    pub fn slot(&self, chat: &ChatId) -> Arc<Slot> {
        let live = &mut self.0.lock().live;
        if let Some(slot) = live.get(&chat.key).and_then(Weak::upgrade) {
            return slot;
        }
        // Sweeping only when the map would grow keeps its size in step with the live slots, at a constant cost each.
        if live.len() == live.capacity() {
            live.retain(|_, slot| slot.strong_count() > 0);
            live.reserve(live.len());
        }
        let slot = Arc::default();
        live.insert(chat.key.clone(), Arc::downgrade(&slot));
        slot
    }

    /// Keeps a slot in memory, at the cost of the ones that have been idle longest.
    pub fn keep_warm(&self, chat: &ChatId, slot: Arc<Slot>, view: &[Arc<Entry>]) {
        let bytes = SLOT_BYTES + view.iter().map(|entry| entry_bytes(entry)).sum::<usize>();
        let table = &mut *self.0.lock();
        let replaced = table.warm.insert(chat.key.clone(), (slot, bytes));
        table.warm_bytes = table.warm_bytes + bytes - replaced.map_or(0, |(_, bytes)| bytes);
        while table.warm_bytes > WARM_BYTES
            && let Some((key, (slot, bytes))) = table.warm.pop_front()
        {
            table.warm_bytes -= bytes;
            drop(slot);
            // A `Weak` keeps the slot's own 700 bytes, and thousands of them would wait for the next sweep.
            if table.live.get(&key).is_some_and(|slot| slot.strong_count() == 0) {
                table.live.remove(&key);
            }
        }
    }

    pub fn expect_orders(&self, chat: &ChatId) {
        self.0.lock().ordered.insert(chat.key.clone());
    }

    /// True once after [`expect_orders`](Self::expect_orders).
    pub fn take_expected_orders(&self, chat: &ChatId) -> bool {
        self.0.lock().ordered.remove(&chat.key)
    }

    pub fn forget_all(&self) {
        *self.0.lock() = Table::default();
    }
}

fn entry_bytes(entry: &Entry) -> usize {
    let reasoning = match entry {
        Entry::Assistant(said) => said.echo.as_ref().map_or(0, |echo| json_bytes(&echo.data)),
        _ => 0,
    };
    ENTRY_BYTES + reasoning + entry.tokens(|text| text.len() as u64) as usize
}

fn json_bytes(value: &serde_json::Value) -> usize {
    let content = match value {
        serde_json::Value::String(text) => text.len(),
        serde_json::Value::Array(items) => items.iter().map(json_bytes).sum(),
        serde_json::Value::Object(fields) => fields.values().map(json_bytes).sum(),
        _ => 0,
    };
    size_of_val(value) + content
}

#[cfg(test)]
mod tests {
    use liao_core::ids::{AccountId, GroupId};

    use super::*;

    #[test]
    fn a_slot_that_goes_cold_leaves_nothing_behind_unless_it_is_at_work() {
        let chat = |number| ChatId::group(AccountId::onebot(1), GroupId::onebot(number));
        let slots = Slots::default();
        let at_work = slots.slot(&chat(1));
        for chat in (1..10_000).map(chat) {
            slots.keep_warm(&chat, slots.slot(&chat), &[]);
        }
        assert!(Arc::ptr_eq(&at_work, &slots.slot(&chat(1))));
        assert_eq!(slots.0.lock().live.len(), WARM_BYTES / SLOT_BYTES + 1);
    }
}
