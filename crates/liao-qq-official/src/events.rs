//! Turns QQ's events into liao's.

use liao_core::{
    Timestamp,
    ids::{ChatId, ChatKey, GroupId, MessageId, UserId},
    message::{Excerpt, Notice, NoticeKind, Role, Segment, Sender},
    platform::{Incoming, PlatformEvent, Stored},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{app::App, content};

/// Someone whose name QQ does not tell goes by this much of their openid.
const NAME_CHARS: usize = 6;
/// The `message_type` of several messages in one, and of a forwarded chat record.
const BUNDLE: u64 = 101;
const RECORD: u64 = 102;

/// What the gateway and the webhook send.
#[derive(Deserialize)]
pub struct Frame {
    pub op: u8,
    #[serde(default, rename = "d")]
    pub data: Value,
    #[serde(rename = "s")]
    pub sequence: Option<u64>,
    #[serde(rename = "t")]
    pub kind: Option<String>,
}

/// Hands the event in `frame` over, if it is of interest.
pub fn hand_over(app: &App, frame: &Frame) -> Option<Stored> {
    let reader = Reader { app, data: &frame.data };
    let bot = || Some(app.account.as_user());
    let person = |key: &str| reader.user(&frame.data[key]);
    let event = match frame.kind.as_deref()? {
        "C2C_MESSAGE_CREATE" | "GROUP_MESSAGE_CREATE" => reader.message(false),
        "GROUP_AT_MESSAGE_CREATE" => reader.message(true),
        "GROUP_ADD_ROBOT" => reader.notice(bot(), NoticeKind::Joined { by: person("op_member_openid") }),
        "GROUP_DEL_ROBOT" => reader.notice(bot(), NoticeKind::Left { by: person("op_member_openid") }),
        "GROUP_MEMBER_ADD" => reader.notice(person("member_openid"), NoticeKind::Joined { by: None }),
        "GROUP_MEMBER_REMOVE" => reader.notice(person("member_openid"), NoticeKind::Left { by: None }),
        _ => None,
    };
    Some(app.parts.inbox.receive_and_store(&app.account, event?))
}

struct Reader<'a> {
    app: &'a App,
    data: &'a Value,
}

impl Reader<'_> {
    /// QQ has taken the bot's mention out of a message that `mentions_bot`.
    fn message(&self, mentions_bot: bool) -> Option<PlatformEvent> {
        let Self { app, data } = *self;
        let sender = self.sender(&data["author"])?;
        let key = self.group().unwrap_or_else(|| ChatKey::Private(sender.id.clone()));
        let id: MessageId = data["id"].as_str()?.parse().ok()?;
        if let Some(handle) = self.scene("msg_idx").or(data["msg_idx"].as_str()) {
            app.handles.add(&id, handle);
        }
        let mut segments = self.content(data, &|id| self.mention(id));
        let bot = app.account.as_user();
        if (mentions_bot || self.mentions().any(is_bot)) && !segments.iter().any(|it| it.aimed_at() == Some(&bot)) {
            segments.insert(0, Segment::At { user: bot, name: None });
        }
        segments.splice(..0, self.quote(&key));
        Some(PlatformEvent::Message(Incoming {
            chat: ChatId { account: app.account.clone(), key },
            chat_title: None,
            id: Some(id),
            at: self.moment(),
            sender,
            segments,
            addressed: false,
            incomplete: false,
            simulated: false,
        }))
    }

    fn notice(&self, person: Option<UserId>, kind: NoticeKind) -> Option<PlatformEvent> {
        let chat = ChatId { account: self.app.account.clone(), key: self.group()? };
        Some(PlatformEvent::Notice(Notice {
            chat,
            at: self.moment(),
            person: person?,
            name: None,
            chat_title: None,
            kind,
        }))
    }

    fn group(&self) -> Option<ChatKey> {
        GroupId::new(&self.app.realm, self.data["group_openid"].as_str()?).ok().map(ChatKey::Group)
    }

    fn user(&self, openid: &Value) -> Option<UserId> {
        UserId::new(&self.app.realm, openid.as_str()?).ok()
    }

    fn sender(&self, author: &Value) -> Option<Sender> {
        let name = author["username"].as_str().filter(|name| !name.is_empty());
        let id = match author["bot"] == true && name.is_some_and(|name| self.app.is_called(name)) {
            true => self.app.account.as_user(),
            false => ["member_openid", "user_openid", "id"].into_iter().find_map(|key| self.user(&author[key]))?,
        };
        let role = match author["member_role"].as_str() {
            Some("owner") => Role::Owner,
            Some("admin") => Role::Admin,
            _ => Role::Member,
        };
        Some(Sender {
            name: name.map_or_else(|| id.native().chars().take(NAME_CHARS).collect(), str::to_owned),
            id,
            role,
        })
    }

    fn moment(&self) -> Timestamp {
        let written = &self.data["timestamp"];
        let moment = written.as_str().and_then(|text| text.parse().ok());
        let moment = moment.or_else(|| Timestamp::from_second(written.as_i64()?).ok());
        moment.unwrap_or_else(|| self.app.parts.bot.clock.now())
    }

    fn mentions(&self) -> impl Iterator<Item = &Value> {
        self.data["mentions"].as_array().into_iter().flatten()
    }

    fn mention(&self, id: &str) -> Option<Segment> {
        if id == "all" && self.mentions().any(|mention| mention["scope"] == "all") {
            return Some(Segment::AtAll);
        }
        let mention = self.mentions().find(|mention| mention["id"] == id || mention["member_openid"] == id)?;
        let user = if is_bot(mention) { self.app.account.as_user() } else { self.sender(mention)?.id };
        Some(Segment::At { user, name: mention["username"].as_str().map(str::to_owned) })
    }

    /// One of the `key=value` texts that come with a message. One of the others is a secret.
    fn scene(&self, key: &str) -> Option<&str> {
        let entries = self.data["message_scene"]["ext"].as_array()?.iter().filter_map(Value::as_str);
        entries.filter_map(|entry| entry.split_once('=')).find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    fn quote(&self, chat: &ChatKey) -> Option<Segment> {
        let handle = self.scene("ref_msg_idx")?;
        let id = self.app.handles.id_of(handle).or_else(|| handle.parse().ok())?;
        let elements = elements_of(self.data);
        let original = elements.iter().find(|element| element["msg_idx"] == handle).or(elements.first());
        Some(self.app.quoted.quote(chat, id, original.and_then(|original| self.excerpt(original))))
    }

    fn content(&self, message: &Value, mention: &dyn Fn(&str) -> Option<Segment>) -> Vec<Segment> {
        let mut segments = content::segments(message, mention);
        let elements = elements_of(message).iter().filter_map(|element| self.excerpt(element));
        match message["message_type"].as_u64() {
            Some(BUNDLE) => segments.extend(elements.flat_map(|element| element.segments)),
            // A name or a command in it is not the sender's. QQ lists its messages, or writes them out as one text.
            Some(RECORD) => {
                let written_out =
                    self.nobody().filter(|_| !segments.is_empty()).map(|sender| Excerpt { sender, segments });
                return vec![Segment::Forward {
                    id: None,
                    messages: written_out.into_iter().chain(elements).collect(),
                }];
            }
            _ => {}
        }
        segments
    }

    fn excerpt(&self, element: &Value) -> Option<Excerpt> {
        let author = &element["author"];
        let name = author["username"].as_str().unwrap_or_default().to_owned();
        let sender = self.sender(author).or_else(|| Some(Sender { name, ..self.nobody()? }))?;
        Some(Excerpt { sender, segments: self.content(element, &|_| None) })
    }

    /// Stands for an author whose id QQ does not tell.
    fn nobody(&self) -> Option<Sender> {
        Some(Sender { id: UserId::new(&self.app.realm, "0").ok()?, ..Sender::default() })
    }
}

fn elements_of(message: &Value) -> &[Value] {
    message["msg_elements"].as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The bot has another id in each group than the one that `READY` tells, and QQ marks an @ of everyone as `is_you` too.
fn is_bot(mention: &Value) -> bool {
    mention["is_you"] == true && mention["scope"] != "all"
}
