//! One account's downstream bots, and the way down to them.

use std::{sync::Arc, time::Duration};

use liao_core::{
    bot::Bot,
    host::Media,
    ids::{AccountId, ChatId, ChatKey, GroupId, UserId},
    message::Message,
    platform::{Inbox, Offer, Takers},
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};
use tokio_tungstenite::tungstenite::Utf8Bytes;

use super::{
    prompts::{self, Kind, Prompt, Prompts},
    settings::DownstreamSettings,
    stand_ins::StandIns,
};
use crate::{
    link::Link,
    parse::{chat_key, positive},
    settings::OneBotSettings,
};

/// How many events may wait for a bot that reads slowly. It misses further ones.
const MOST_WAITING_EVENTS: usize = 1024;
/// The notices that bots speak about. Others, such as that someone is typing, would only blur what is being answered.
const REMARKED_ON: [&str; 7] =
    ["group_increase", "group_decrease", "group_admin", "group_ban", "group_recall", "friend_recall", "friend_add"];

/// What the relays of all accounts work with.
pub(crate) struct RelayParts {
    pub settings: OneBotSettings,
    pub inbox: Arc<dyn Inbox>,
    pub bot: Arc<Bot>,
    pub media: Arc<dyn Media>,
}

pub(crate) struct Relay {
    pub(super) parts: Arc<RelayParts>,
    pub(super) account: AccountId,
    /// The account's open connections, of which the last is used.
    pub(super) links: watch::Sender<Vec<Arc<Link>>>,
    /// Each bot's queue of events, in the order of the settings. It is closed while the bot is not connected.
    queues: Mutex<Vec<mpsc::Sender<Utf8Bytes>>>,
    pub(super) prompts: Mutex<Prompts>,
    pub(super) stand_ins: StandIns,
}

/// While it exists, a connection carries the downstream bots' actions.
pub(crate) struct Attachment<'a> {
    relay: &'a Relay,
    link: Arc<Link>,
}

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        self.relay.links.send_modify(|links| links.retain(|link| !Arc::ptr_eq(link, &self.link)));
    }
}

impl Relay {
    pub(super) fn new(parts: Arc<RelayParts>, account: AccountId) -> Self {
        let closed = parts.settings.downstream.iter().map(|_| mpsc::channel(1).0).collect();
        Self {
            parts,
            account,
            links: watch::Sender::default(),
            queues: Mutex::new(closed),
            prompts: Mutex::default(),
            stand_ins: StandIns::default(),
        }
    }

    pub(crate) fn attach(&self, link: Arc<Link>) -> Attachment<'_> {
        self.links.send_modify(|links| links.push(link.clone()));
        Attachment { relay: self, link }
    }

    /// The offer of the message that the gateway wrote as `frame`.
    pub(crate) fn offer(self: &Arc<Self>, frame: &[u8]) -> Box<dyn Offer> {
        Box::new(FrameOffer { relay: self.clone(), frame: as_text(frame) })
    }

    /// Passes on an event that is no message to liao, which the gateway wrote as `frame`.
    pub(crate) fn pass(&self, event: &Value, frame: &[u8]) {
        // Each bot has been greeted on its own connection.
        if event["meta_event_type"] == "lifecycle" && event["sub_type"] == "connect" {
            return;
        }
        let person = positive(&event["user_id"]).map(UserId::onebot).filter(|person| !self.account.is(person));
        let group = || positive(&event["group_id"]).map(|id| ChatKey::Group(GroupId::onebot(id)));
        let chat = chat_key(&self.account, event).or_else(group).or_else(|| person.clone().map(ChatKey::Private));
        if chat.as_ref().is_some_and(|chat| self.shut_out_by(chat, person.as_ref()).is_some()) {
            return;
        }
        let bots = self.listening(|bot| chat.as_ref().is_none_or(|chat| bot.covers(chat)));
        let may_be_answered = event["post_type"] == "request"
            || event["sub_type"] == "poke"
            || REMARKED_ON.iter().any(|kind| event["notice_type"] == *kind);
        match chat.filter(|_| may_be_answered) {
            Some(chat) => {
                let wait = self.debounce(&chat);
                let prompt =
                    Prompt { chat, kind: Kind::Talk, bots, sender: person, id: None, seq: None, wait, waiter: None };
                self.prompt(prompt, &as_text(frame));
            }
            None => self.send(&bots, &as_text(frame)),
        }
    }

    /// The list that keeps downstream bots from a chat, or from a person in it, if one does.
    pub(super) fn shut_out_by(&self, chat: &ChatKey, person: Option<&UserId>) -> Option<&'static str> {
        let settings = self.parts.bot.settings();
        let own = self.account.as_user();
        let person = person.or(chat.person()).unwrap_or(&own);
        settings.limits.shut_out_by(&self.chat(chat), person, *person == own || settings.is_admin(person))
    }

    pub(super) fn chat(&self, key: &ChatKey) -> ChatId {
        ChatId { account: self.account.clone(), key: key.clone() }
    }

    pub(super) fn bot(&self, place: usize) -> &DownstreamSettings {
        &self.parts.settings.downstream[place]
    }

    /// A bot gets events for as long as the result exists.
    pub(super) fn subscribe(&self, place: usize) -> mpsc::Receiver<Utf8Bytes> {
        let (queue, events) = mpsc::channel(MOST_WAITING_EVENTS);
        self.queues.lock()[place] = queue;
        events
    }

    /// The places of the bots that are connected, keep up, and are `wanted`.
    pub(super) fn listening(&self, wanted: impl Fn(&DownstreamSettings) -> bool) -> Vec<usize> {
        let queues = self.queues.lock();
        let has_room = |place: usize| !queues[place].is_closed() && queues[place].capacity() > 0;
        (0..queues.len()).filter(|&place| has_room(place) && wanted(self.bot(place))).collect()
    }

    /// Sends an event that may be answered.
    pub(super) fn prompt(&self, prompt: Prompt, frame: &Utf8Bytes) {
        let bots = prompt.bots.clone();
        self.prompts.lock().add(prompt, Instant::now());
        self.send(&bots, frame);
    }

    fn send(&self, bots: &[usize], frame: &Utf8Bytes) {
        let queues = self.queues.lock();
        // A bot that has gone since misses it, as it would with a gateway.
        bots.iter().for_each(|&place| drop(queues[place].try_send(frame.clone())));
    }

    fn debounce(&self, chat: &ChatKey) -> Duration {
        Duration::from_millis(self.parts.bot.settings().for_chat(chat).debounce_ms)
    }
}

struct FrameOffer {
    relay: Arc<Relay>,
    frame: Utf8Bytes,
}

impl Offer for FrameOffer {
    fn takers(&self, message: &Message, command: Option<&str>) -> Option<Takers> {
        let relay = self.relay.clone();
        let chat = message.chat.key.clone();
        let bots = relay.listening(|bot| bot.covers(&chat) && command.is_none_or(|command| bot.shares(command)));
        if bots.is_empty() {
            return None;
        }
        let text = message.typed_text();
        let sole = bots.iter().copied().find(|&place| relay.bot(place).is_slow(&text, command));
        let kind = match sole {
            Some(_) => Kind::Slow,
            None if prompts::looks_like_command(&text) => Kind::Command,
            None if message.addressed => Kind::Question,
            None => Kind::Talk,
        };
        let prompt = Prompt {
            kind,
            bots: sole.map_or(bots, |place| vec![place]),
            sender: Some(message.sender.id.clone()),
            id: message.id.clone(),
            seq: Some(message.seq),
            wait: if sole.is_some() { prompts::REMEMBERED } else { relay.debounce(&chat) },
            waiter: None,
            chat,
        };
        let left_to = sole.map(|place| relay.bot(place).name().to_owned());
        let frame = self.frame.clone();
        Some(Takers { left_to, hand_over: Box::new(move || relay.prompt(prompt, &frame)) })
    }
}

fn as_text(frame: &[u8]) -> Utf8Bytes {
    String::from_utf8_lossy(frame).into_owned().into()
}
