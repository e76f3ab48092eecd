//! What liao reads of the Bot API's types.

use liao_core::message::Role;
use serde::{Deserialize, de::IgnoredAny};

/// The kinds of updates that are asked for.
pub const UPDATE_KINDS: [&str; 5] = ["message", "edited_message", "my_chat_member", "chat_member", "chat_join_request"];

#[derive(Default, Deserialize)]
pub struct Update {
    pub update_id: i64,
    pub message: Option<Box<Message>>,
    pub edited_message: Option<Box<Message>>,
    pub my_chat_member: Option<Box<MemberChange>>,
    pub chat_member: Option<Box<MemberChange>>,
    pub chat_join_request: Option<Box<JoinRequest>>,
}

#[derive(Deserialize)]
pub struct User {
    pub id: i64,
    #[serde(default)]
    pub first_name: String,
    pub last_name: Option<String>,
    pub username: Option<String>,
    #[serde(default)]
    pub can_read_all_group_messages: bool,
}

impl User {
    pub fn name(&self) -> String {
        self.last_name.as_ref().map_or_else(|| self.first_name.clone(), |last| format!("{} {last}", self.first_name))
    }
}

#[derive(Deserialize)]
pub struct Chat {
    pub id: i64,
    pub title: Option<String>,
}

impl Chat {
    pub fn is_group(&self) -> bool {
        self.id < 0
    }
}

#[derive(Deserialize)]
pub struct Message {
    pub message_id: i64,
    pub date: i64,
    pub edit_date: Option<i64>,
    pub chat: Chat,
    pub from: Option<User>,
    pub sender_chat: Option<Chat>,
    pub message_thread_id: Option<i64>,
    #[serde(default)]
    pub is_topic_message: bool,
    pub reply_to_message: Option<Box<Message>>,
    pub forward_origin: Option<ForwardOrigin>,
    pub media_group_id: Option<String>,
    #[serde(alias = "caption")]
    pub text: Option<String>,
    #[serde(default, alias = "caption_entities")]
    pub entities: Vec<Entity>,
    #[serde(default)]
    pub photo: Vec<File>,
    pub sticker: Option<Sticker>,
    pub animation: Option<File>,
    pub voice: Option<File>,
    pub audio: Option<File>,
    pub video: Option<File>,
    pub video_note: Option<File>,
    pub document: Option<File>,
    pub dice: Option<Dice>,
    pub poll: Option<Poll>,
    pub location: Option<Location>,
    pub contact: Option<IgnoredAny>,
    #[serde(default)]
    pub new_chat_members: Vec<User>,
    pub left_chat_member: Option<User>,
    pub forum_topic_created: Option<IgnoredAny>,
    pub migrate_to_chat_id: Option<i64>,
    pub migrate_from_chat_id: Option<i64>,
}

#[derive(Deserialize)]
pub struct ForwardOrigin {
    pub sender_user: Option<User>,
    pub sender_user_name: Option<String>,
    #[serde(alias = "chat")]
    pub sender_chat: Option<Chat>,
}

/// Its offset and length count UTF-16 units.
#[derive(Deserialize)]
pub struct Entity {
    #[serde(rename = "type")]
    pub kind: String,
    pub offset: usize,
    pub length: usize,
    pub url: Option<String>,
    pub user: Option<User>,
}

#[derive(Deserialize)]
pub struct File {
    pub file_id: String,
    pub file_name: Option<String>,
    pub mime_type: Option<String>,
    pub file_size: Option<u64>,
    pub thumbnail: Option<Box<File>>,
}

#[derive(Deserialize)]
pub struct Sticker {
    pub file_id: String,
    pub emoji: Option<String>,
    #[serde(default)]
    pub is_animated: bool,
    #[serde(default)]
    pub is_video: bool,
    pub thumbnail: Option<File>,
}

#[derive(Deserialize)]
pub struct Dice {
    pub emoji: String,
    pub value: i64,
}

#[derive(Deserialize)]
pub struct Poll {
    pub question: String,
}

#[derive(Deserialize)]
pub struct Location {
    pub latitude: f64,
    pub longitude: f64,
}

#[derive(Deserialize)]
pub struct MemberChange {
    pub chat: Chat,
    pub new_chat_member: Member,
}

#[derive(Deserialize)]
pub struct Member {
    pub status: String,
    pub user: User,
    pub is_member: Option<bool>,
    pub can_send_messages: Option<bool>,
    pub until_date: Option<i64>,
}

impl Member {
    pub fn role(&self) -> Role {
        match &*self.status {
            "creator" => Role::Owner,
            "administrator" => Role::Admin,
            _ => Role::Member,
        }
    }

    pub fn is_present(&self) -> bool {
        !matches!(&*self.status, "left" | "kicked") && self.is_member != Some(false)
    }
}

#[derive(Deserialize)]
pub struct JoinRequest {
    pub chat: Chat,
    pub from: User,
    pub date: i64,
    #[serde(default)]
    pub bio: String,
}
