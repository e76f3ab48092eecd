//! What an action of a downstream bot's would do, read from its name and its parameters.

use std::borrow::Cow;

use liao_core::{
    host::MediaKind,
    ids::{ChatKey, GroupId, UserId},
    message::{Attachment, Segment},
    plugin::Components,
};
use serde_json::{Value, json};

use crate::parse::{cq_segments, label, positive, read_forward, read_json, read_segments};

/// Parts of the names of the actions that hand out cookies, keys or the gateway's own tokens, or that can fetch any.
const CREDENTIALS: [&str; 10] =
    ["cookie", "csrf", "credential", "clientkey", "client_key", "rkey", "send_packet", "send_pb", "_debug", "_config"];
/// The fields of segments, nodes and cards that people read.
const WORDS: [&str; 8] = ["text", "title", "desc", "name", "nickname", "summary", "prompt", "source"];
/// The fields that hold a message, which may be a CQ string.
const MESSAGES: [&str; 4] = ["message", "messages", "content", "reply"];
/// The parameters that stay on show without being posted, such as a member's card.
const LABELS: [&str; 7] =
    ["card", "special_title", "group_name", "folder_name", "nickname", "personal_note", "longNick"];
const QUICK_OPERATION: &str = "handle_quick_operation";

pub(super) struct Action<'a> {
    /// Without the marks that gateways allow before and after a name.
    name: String,
    params: &'a Value,
}

/// What an action puts into a chat.
pub(super) struct Post {
    pub segments: Vec<Segment>,
    pub words: String,
}

pub(super) fn plain_name(name: &str) -> String {
    name.trim_matches(['.', '_', '/', ' ']).trim_end_matches("_async").trim_end_matches("_rate_limited").to_lowercase()
}

impl<'a> Action<'a> {
    pub fn new(name: &str, params: &'a Value) -> Self {
        Self { name: plain_name(name), params }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn reveals_credentials(&self) -> bool {
        CREDENTIALS.iter().any(|part| self.name.contains(part))
    }

    /// The chat that it acts in or reads, if it names one. To ask about a person is not to act in their chat.
    pub fn chat(&self, posts: bool) -> Option<ChatKey> {
        let target = if self.name == QUICK_OPERATION { &self.params["context"] } else { self.params };
        let group = positive(&target["group_id"]).map(|id| ChatKey::Group(GroupId::onebot(id)));
        let private = positive(&target["user_id"]).map(|id| ChatKey::Private(UserId::onebot(id)));
        match target["message_type"].as_str() {
            Some("group") => group,
            Some("private") => private,
            _ if self.name.contains("private") || self.name.contains("friend") => private,
            _ if self.name.contains("group") || !posts => group,
            _ => group.or(private),
        }
    }

    /// What people would see of it, if anything.
    pub fn post(&self, parsers: &Components) -> Option<Post> {
        let params = self.params;
        let mut words = String::new();
        let described = |what: &str, key| {
            vec![Segment::Described { text: format!("{what}: {}", label(params, &[key]).unwrap_or_default()) }]
        };
        let segments = match (self.message(), self.name.as_str()) {
            (Some(message), _) => {
                gather_words(&message, "message", &mut words);
                // A merged forward's cover.
                ["source", "news", "summary", "prompt"]
                    .iter()
                    .for_each(|key| gather_words(&params[key], key, &mut words));
                return Some(Post { segments: segments_of(&message, parsers), words });
            }
            (_, "upload_group_file" | "upload_private_file") => {
                vec![Segment::File {
                    name: label(params, &["name"]).unwrap_or_default(),
                    id: None,
                    url: None,
                    size: None,
                }]
            }
            (_, "send_poke" | "group_poke" | "friend_poke") => {
                let target = positive(&params["target_id"]).or(positive(&params["user_id"])).unwrap_or_default();
                vec![Segment::Poke { target: UserId::onebot(target) }]
            }
            (_, "forward_group_single_msg" | "forward_friend_single_msg") => {
                vec![Segment::Forward { id: None, messages: Vec::new() }]
            }
            (_, "send_group_ai_record") => described("voice", "text"),
            (_, "send_group_notice") => described("announcement", "content"),
            (_, "send_online_file" | "send_online_folder" | "send_flash_msg") => described("file", "file_name"),
            _ => return None,
        };
        gather_words(params, "", &mut words);
        Some(Post { segments, words })
    }

    /// The names and titles that it sets.
    pub fn labels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let params = self.params;
        LABELS.into_iter().filter_map(move |key| params[key].as_str())
    }

    /// For each picture of the [`post`](Self::post), its content in base64 if that is in the action.
    pub fn inline_pictures(&self) -> Vec<Option<String>> {
        let Some(message) = self.message() else { return Vec::new() };
        let inline = |data: &Value| Some(data["file"].as_str()?.strip_prefix("base64://")?.to_owned());
        let is_picture = |kind: &str| matches!(kind, "image" | "mface");
        match &*message {
            Value::String(codes) => {
                cq_segments(codes).filter(|(kind, _)| is_picture(kind)).map(|(_, data)| inline(&data)).collect()
            }
            message => {
                let pictures = listed(message).iter().filter(|it| it["type"].as_str().is_some_and(is_picture));
                pictures.map(|picture| inline(&picture["data"])).collect()
            }
        }
    }

    /// The message of an action that sends one.
    fn message(&self) -> Option<Cow<'a, Value>> {
        let (holder, key) = match self.name.as_str() {
            "send_msg" | "send_group_msg" | "send_private_msg" => (self.params, "message"),
            "send_forward_msg" | "send_group_forward_msg" | "send_private_forward_msg" => (self.params, "messages"),
            QUICK_OPERATION => (&self.params["operation"], "reply"),
            _ => return None,
        };
        // NapCat takes a forward's nodes under either name.
        let message = [&holder[key], &holder["message"]].into_iter().find(|message| !message.is_null())?;
        let is_plain = message.is_string() && (holder["auto_escape"] == true || holder["auto_escape"] == "true");
        Some(if is_plain {
            Cow::Owned(json!({"type": "text", "data": {"text": message}}))
        } else {
            Cow::Borrowed(message)
        })
    }
}

/// The pictures among `segments` themselves, in order.
pub(super) fn pictures(segments: &mut [Segment]) -> impl Iterator<Item = &mut Attachment> {
    segments.iter_mut().filter_map(|segment| match segment {
        Segment::Media(attachment) if attachment.kind == MediaKind::Image => Some(attachment),
        _ => None,
    })
}

fn listed(message: &Value) -> &[Value] {
    message.as_array().map_or(std::slice::from_ref(message), Vec::as_slice)
}

fn segments_of(message: &Value, parsers: &Components) -> Vec<Segment> {
    let mut segments = match listed(message) {
        nodes @ [first, ..] if first["type"] == "node" => {
            vec![Segment::Forward { id: None, messages: read_forward(nodes, parsers) }]
        }
        _ => read_segments(message, parsers),
    };
    forget_files(&mut segments);
    segments
}

/// In what is sent, `file` is a path or the content itself, and not a handle that the gateway would know again.
fn forget_files(segments: &mut [Segment]) {
    for segment in segments {
        match segment {
            Segment::Media(attachment) => attachment.file = None,
            other => other.excerpts_mut().iter_mut().for_each(|excerpt| forget_files(&mut excerpt.segments)),
        }
    }
}

/// Appends the readable texts in `value`, which is that of the field `key`.
fn gather_words(value: &Value, key: &str, words: &mut String) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| gather_words(item, key, words)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| gather_words(field, key, words)),
        Value::String(codes) if MESSAGES.contains(&key) => {
            cq_segments(codes).for_each(|(_, data)| gather_words(&data, "", words));
        }
        // A card, in JSON or in XML.
        Value::String(card) if key == "data" => match read_json(card.as_bytes()) {
            Ok(card) => gather_words(&card, "", words),
            Err(_) => words.push_str(card),
        },
        Value::String(text) if WORDS.contains(&key) => words.push_str(text),
        _ => {}
    }
}
