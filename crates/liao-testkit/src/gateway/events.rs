//! Events, built the way gateways write them.

use liao_core::Timestamp;
use serde_json::{Value, json};

use super::{Flavor, Frame, Gateway, State};

impl State {
    pub(super) fn write(&self, frame: Frame) {
        if let Some(wire) = &self.wire {
            // What is written to a dying connection is lost, as it would be.
            let _ = wire.send(frame);
        }
    }

    /// `event` with the fields that every event has.
    pub(super) fn stamped(&self, mut event: Value) -> Value {
        let ahead = if event["post_type"] == "message" { self.qq_ahead } else { self.host_ahead };
        event["time"] = (Timestamp::now().as_second() + ahead).into();
        event["self_id"] = self.account.into();
        event
    }

    /// A message event with a new id and no segments.
    pub(super) fn message(&mut self, group: Option<i64>, user: i64) -> Value {
        self.last_id += 1;
        let id = if self.flavor == Flavor::NapCat { self.last_id } else { -self.last_id };
        let mut event = self.stamped(json!({
            "post_type": "message", "message_type": "private", "sub_type": "friend", "message_id": id, "user_id": user,
            "sender": self.member(user), "message": [], "font": 14,
        }));
        if self.flavor != Flavor::Lagrange {
            event["message_seq"] = self.last_id.into();
        }
        if let Some(group) = group {
            event["message_type"] = "group".into();
            event["sub_type"] = "normal".into();
            event["group_id"] = group.into();
            event["sender"]["role"] = self.people.role(group, user).into();
            event["group_name"] = format!("群{group}").into();
        }
        event
    }

    /// NapCat's history keeps the place of a message that was taken back.
    fn take_back(&mut self, id: i64) -> Option<Value> {
        if self.flavor != Flavor::NapCat {
            return self.forget(id);
        }
        let message = self.history.iter_mut().rfind(|message| message["message_id"] == id)?;
        message["message"] = json!([]);
        Some(message.clone())
    }

    pub(super) fn member(&self, user: i64) -> Value {
        let nickname = if user == self.account { "小聊".into() } else { format!("群友{user}") };
        json!({"user_id": user, "nickname": nickname, "card": "", "role": "member"})
    }
}

impl Gateway {
    /// Starts a message of `user` in `group`. The user is called `群友<user>`.
    pub fn group(&self, group: i64, user: i64) -> Draft<'_> {
        Draft { gateway: self, event: self.shared.change(|state| state.message(Some(group), user)) }
    }

    /// Starts a private message of `user`.
    pub fn private(&self, user: i64) -> Draft<'_> {
        Draft { gateway: self, event: self.shared.change(|state| state.message(None, user)) }
    }

    /// Pushes a group message that mentions the bot, and returns its id.
    pub fn mention(&self, group: i64, user: i64, text: &str) -> i64 {
        self.group(group, user).at(self.account()).text(&format!(" {text}")).push()
    }

    /// Pushes a group message that does not mention the bot, and returns its id.
    pub fn chatter(&self, group: i64, user: i64, text: &str) -> i64 {
        self.group(group, user).text(text).push()
    }

    /// Pushes a private message, and returns its id.
    pub fn whisper(&self, user: i64, text: &str) -> i64 {
        self.private(user).text(text).push()
    }

    /// Pushes a notice of this type.
    pub fn notice(&self, kind: &str, mut fields: Value) {
        fields["post_type"] = "notice".into();
        fields["notice_type"] = kind.into();
        self.push_stamped(fields);
    }

    /// Pushes a request of this type.
    pub fn request(&self, kind: &str, mut fields: Value) {
        fields["post_type"] = "request".into();
        fields["request_type"] = kind.into();
        self.shared.change(|state| state.people.note_request(&fields));
        self.push_stamped(fields);
    }

    /// The sender of a pushed message takes it back.
    pub fn recall(&self, id: i64) {
        let message = self.shared.change(|state| state.take_back(id)).expect("a message that was pushed");
        let user = &message["user_id"];
        let group = &message["group_id"];
        if message["message_type"] == "group" {
            self.notice(
                "group_recall",
                json!({"group_id": group, "user_id": user, "operator_id": user, "message_id": id}),
            );
        } else {
            self.notice("friend_recall", json!({"user_id": user, "message_id": id}));
        }
    }

    /// Mutes `user` (0 is everyone) for `seconds` (0 lifts it).
    pub fn mute(&self, group: i64, user: i64, seconds: i64) {
        let kind = if seconds == 0 { "lift_ban" } else { "ban" };
        self.notice("group_ban", json!({"sub_type": kind, "group_id": group, "user_id": user, "duration": seconds}));
    }

    /// `user` pokes `target`, in a group or in private.
    pub fn poke(&self, group: Option<i64>, user: i64, target: i64) {
        let mut fields = json!({"sub_type": "poke", "user_id": user, "target_id": target});
        match group {
            Some(group) => fields["group_id"] = group.into(),
            None => {
                fields["sender_id"] = user.into();
                fields["user_id"] = (if user == self.account() { target } else { user }).into();
            }
        }
        self.notice("notify", fields);
    }

    /// Pushes a heartbeat.
    pub fn heartbeat(&self, online: bool) {
        self.push_stamped(json!({
            "post_type": "meta_event", "meta_event_type": "heartbeat", "interval": 30_000,
            "status": {"online": online, "good": true},
        }));
    }

    /// Makes these message events the content of the merged forward `id`.
    pub fn keep_forward(&self, id: &str, messages: Vec<Value>) {
        self.shared.change(|state| state.forwards.insert(id.into(), messages));
    }

    fn push_stamped(&self, event: Value) {
        let event = self.shared.state.borrow().stamped(event);
        self.push(event);
    }
}

/// A message that is being put together.
#[must_use]
pub struct Draft<'a> {
    gateway: &'a Gateway,
    event: Value,
}

impl Draft<'_> {
    /// Adds any segment.
    pub fn segment(mut self, kind: &str, data: Value) -> Self {
        self.event["message"].as_array_mut().expect("an array message").push(json!({"type": kind, "data": data}));
        self
    }

    /// Adds text.
    pub fn text(self, text: &str) -> Self {
        self.segment("text", json!({"text": text}))
    }

    /// Adds an @.
    pub fn at(self, user: i64) -> Self {
        self.segment("at", json!({"qq": user.to_string()}))
    }

    /// Adds a quote.
    pub fn reply(self, id: i64) -> Self {
        self.segment("reply", json!({"id": id.to_string()}))
    }

    /// Adds a photo.
    pub fn image(self, url: &str) -> Self {
        self.segment("image", json!({"file": "photo.jpg", "url": url, "summary": "", "sub_type": 0}))
    }

    /// Adds a custom sticker.
    pub fn sticker(self, url: &str) -> Self {
        self.segment("image", json!({"file": "sticker.gif", "url": url, "summary": "[动画表情]", "sub_type": 1}))
    }

    /// Sets a field of the event, such as `time`, or of its sender, such as `sender.card`.
    pub fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        *path.split('.').fold(&mut self.event, |object, key| &mut object[key]) = value.into();
        self
    }

    /// The event, not pushed.
    pub fn event(self) -> Value {
        self.event
    }

    /// Pushes it, and returns its id.
    pub fn push(self) -> i64 {
        let id = self.id();
        self.gateway.push(self.event);
        id
    }

    /// Puts it into the history without telling the bot, and returns its id.
    pub fn miss(self) -> i64 {
        let id = self.id();
        self.gateway.shared.change(|state| state.history.push(self.event));
        id
    }

    fn id(&self) -> i64 {
        self.event["message_id"].as_i64().expect("a numeric message id")
    }
}
