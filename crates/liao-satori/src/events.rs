//! Turns Satori's events into liao's.

use liao_core::{
    Timestamp,
    host::MediaKind,
    ids::{ChatId, ChatKey, GroupId, MessageId, ThreadId, UserId},
    message::{Attachment, Excerpt, Notice, NoticeKind, Role, Segment, Sender},
    platform::{Incoming, PlatformEvent},
};
use serde_json::Value;

use crate::{
    login::Login,
    markup::{self, Element, Node, unescape},
};

const DIRECT_CHANNEL: u64 = 1;

/// Nothing if the event is of no interest.
pub fn read(login: &Login, event: &Value) -> Option<PlatformEvent> {
    let reader = Reader { login, event };
    let by = || reader.user(&event["operator"]).filter(|by| Some(by) != reader.user(&event["user"]).as_ref());
    match event["type"].as_str()? {
        "message-created" => reader.message().map(PlatformEvent::Message),
        "message-deleted" => Some(PlatformEvent::TakenBack { chat: reader.chat()?, id: id_of(&event["message"])? }),
        "message-updated" => {
            let Incoming { id, segments, .. } = reader.message()?;
            reader.notice(NoticeKind::Edited { id: id?, segments })
        }
        "guild-member-added" => reader.notice(NoticeKind::Joined { by: by() }),
        "guild-member-removed" => reader.notice(NoticeKind::Left { by: by() }),
        _ => None,
    }
}

/// The person and the channel of a private message.
pub fn private_channel<'a>(login: &Login, event: &'a Value) -> Option<(UserId, &'a str)> {
    let is_private = event["type"] == "message-created" && event["channel"]["type"] == DIRECT_CHANNEL;
    let channel = text(&event["channel"]["id"]).filter(|_| is_private)?;
    let person = Reader { login, event }.user(&event["user"])?;
    Some((person, channel))
}

fn id_of(message: &Value) -> Option<MessageId> {
    message["id"].as_str()?.parse().ok()
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

struct Reader<'a> {
    login: &'a Login,
    event: &'a Value,
}

impl Reader<'_> {
    fn message(&self) -> Option<Incoming> {
        let Self { login, event } = *self;
        let message = &event["message"];
        let chat = self.chat()?;
        let id = id_of(message);
        if let Some(id) = id.as_ref().filter(|_| !event["referrer"].is_null()) {
            login.referrers.put((chat.key.clone(), id.clone()), event["referrer"].clone());
        }
        let mut segments = self.content(&chat.key, message);
        // Koishi moves the quote out of the content.
        if let Some(quoted) =
            id_of(&message["quote"]).filter(|_| !segments.iter().any(|it| matches!(it, Segment::Quote(_))))
        {
            let original = &message["quote"];
            let excerpt =
                self.sender(original).map(|sender| Excerpt { sender, segments: self.content(&chat.key, original) });
            segments.insert(0, login.quoted.quote(&chat.key, quoted, excerpt));
        }
        Some(Incoming {
            chat_title: self.title(&chat.key),
            chat,
            id,
            at: self.moment(),
            sender: self.sender(event)?,
            segments,
            addressed: false,
            incomplete: false,
            simulated: false,
        })
    }

    fn notice(&self, kind: NoticeKind) -> Option<PlatformEvent> {
        let chat = self.chat()?;
        let Sender { id: person, name, .. } = self.sender(self.event)?;
        let chat_title = self.title(&chat.key);
        Some(PlatformEvent::Notice(Notice { chat, at: self.moment(), person, name: Some(name), chat_title, kind }))
    }

    fn chat(&self) -> Option<ChatId> {
        let Self { login, event } = *self;
        let group = |id| GroupId::new(&login.realm, id).ok();
        let key = match (text(&event["guild"]["id"]), text(&event["channel"]["id"])) {
            _ if event["channel"]["type"] == DIRECT_CHANNEL => ChatKey::Private(self.user(&event["user"])?),
            (Some(guild), Some(channel)) if guild != channel => {
                ChatKey::Thread(group(guild)?, ThreadId::new(channel).ok()?)
            }
            (guild, channel) => ChatKey::Group(group(guild.or(channel)?)?),
        };
        Some(ChatId { account: login.account.clone(), key })
    }

    fn title(&self, chat: &ChatKey) -> Option<String> {
        match (chat, text(&self.event["guild"]["name"]), text(&self.event["channel"]["name"])) {
            (ChatKey::Private(_), ..) => None,
            (ChatKey::Thread(..), Some(guild), Some(channel)) => Some(format!("{guild} #{channel}")),
            (_, guild, channel) => guild.or(channel).map(str::to_owned),
        }
    }

    fn moment(&self) -> Timestamp {
        let moment = self.event["timestamp"].as_i64().and_then(|time| Timestamp::from_millisecond(time).ok());
        moment.unwrap_or_else(|| self.login.server.parts.bot.clock.now())
    }

    fn user(&self, user: &Value) -> Option<UserId> {
        UserId::new(&self.login.realm, user["id"].as_str()?).ok()
    }

    /// The `user` and `member` of an event or a message. A role counts by its id, since anyone may name one.
    fn sender(&self, about: &Value) -> Option<Sender> {
        let user = &about["user"];
        let name = [&about["member"]["nick"], &user["nick"], &user["name"], &user["id"]].into_iter().find_map(text)?;
        let roles = about["member"]["roles"].as_array().into_iter().flatten();
        let roles = roles.map(|role| match role["id"].as_str().or(role.as_str()).map(str::to_lowercase).as_deref() {
            Some("owner") => Role::Owner,
            Some("admin" | "administrator") => Role::Admin,
            _ => Role::Member,
        });
        Some(Sender { id: self.user(user)?, name: name.to_owned(), role: roles.max().unwrap_or_default() })
    }

    fn content(&self, chat: &ChatKey, message: &Value) -> Vec<Segment> {
        self.segments(chat, &markup::parse(message["content"].as_str().unwrap_or_default()))
    }

    fn segments(&self, chat: &ChatKey, nodes: &[Node]) -> Vec<Segment> {
        let mut segments: Vec<Segment> = Vec::new();
        let read = nodes.iter().flat_map(|node| match node {
            Node::Text(text) => vec![Segment::text(unescape(text))],
            Node::Element(element) => self.element(chat, element),
        });
        for segment in read {
            match (segments.last_mut(), segment) {
                (Some(Segment::Text { text: last }), Segment::Text { text }) => last.push_str(&text),
                (_, segment) => segments.push(segment),
            }
        }
        segments
    }

    fn element(&self, chat: &ChatKey, element: &Element) -> Vec<Segment> {
        let attribute = |name| element.attribute(name).map(|value| value.into_owned());
        let source = || self.login.server.locate(&element.attribute("src").unwrap_or_default());
        let media = |kind| {
            let (url, file) = source();
            vec![Segment::Media(Attachment { kind, url, file, ..Attachment::default() })]
        };
        let children = || self.segments(chat, &element.children);
        match element.name {
            "at" => match attribute("id").and_then(|id| UserId::new(&self.login.realm, &id).ok()) {
                Some(user) => vec![Segment::At { user, name: attribute("name") }],
                None if attribute("type").is_some() => vec![Segment::AtAll],
                None => vec![Segment::text(format!("@{}", attribute("name").unwrap_or_default()))],
            },
            "quote" => {
                let id = attribute("id").and_then(|id| id.parse().ok());
                let original = self.excerpt(chat, element).filter(|original| !original.segments.is_empty());
                Vec::from_iter(id.map(|id| self.login.quoted.quote(chat, id, original)))
            }
            "img" | "image" => media(MediaKind::Image),
            "audio" => media(MediaKind::Audio),
            "video" => media(MediaKind::Video),
            "file" => {
                let (url, id) = source();
                vec![Segment::File { name: attribute("title").unwrap_or_else(|| "file".into()), id, url, size: None }]
            }
            "emoji" | "face" => {
                vec![Segment::Face { name: attribute("name").or_else(|| attribute("id")).unwrap_or_default() }]
            }
            "sharp" => {
                vec![Segment::text(format!("#{}", attribute("name").or_else(|| attribute("id")).unwrap_or_default()))]
            }
            "a" => match attribute("href").filter(|address| children() != [Segment::text(address)]) {
                Some(address) => [children(), vec![Segment::text(format!(" ({address})"))]].concat(),
                None => children(),
            },
            "br" => vec![Segment::text("\n")],
            "p" => [children(), vec![Segment::text("\n")]].concat(),
            // A mention or a command in what is forwarded is not the sender's.
            "message" => vec![Segment::Forward { id: None, messages: Vec::from_iter(self.excerpt(chat, element)) }],
            "author" => Vec::new(),
            name if element.children.is_empty() => vec![Segment::Unknown { kind: name.to_owned(), data: Value::Null }],
            _ => children(),
        }
    }

    fn excerpt(&self, chat: &ChatKey, element: &Element) -> Option<Excerpt> {
        let author = element.children.iter().find_map(|node| match node {
            Node::Element(author) if author.name == "author" => Some(author),
            _ => None,
        });
        let attribute = |name| author.and_then(|author| author.attribute(name));
        let id = UserId::new(&self.login.realm, &attribute("id").unwrap_or("0".into())).ok()?;
        let sender = Sender { id, name: attribute("name").unwrap_or_default().into_owned(), role: Role::Member };
        Some(Excerpt { sender, segments: self.segments(chat, &element.children) })
    }
}
