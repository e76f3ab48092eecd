//! A chat that is given as JSON lines, in which one of the people plays the bot.

use std::collections::HashMap;

use jiff::Timestamp;
use liao_core::{
    erasure::Sources,
    ids::{AccountId, ChatId, GroupId, Seq, UserId},
    message::{Message, Origin, Segment, Sender},
    outcome::Outcome,
};
use serde::Deserialize;
use serde_json::Value;

const BOT: AccountId = AccountId::LOCAL;

/// Why a line of the file cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum BadLine {
    /// It is not the JSON that a line should be.
    #[error("{0}; a line is {{\"id\", \"time\", \"user\", \"text\", \"at\": [users]}}")]
    Shape(#[from] serde_json::Error),
    /// Its time is in no known form.
    #[error("`time` must be seconds of Unix time, or a time such as \"2027-01-02T12:00:00+08:00\"")]
    Time,
}

#[derive(Deserialize)]
struct Fields {
    id: Value,
    time: Value,
    user: Name,
    text: Option<String>,
    at: Option<Vec<Name>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a user must be a string or a whole number")]
enum Name {
    Text(String),
    Number(i64),
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        match name {
            Name::Text(text) => text,
            Name::Number(number) => number.to_string(),
        }
    }
}

/// A line of the file.
pub struct FileLine {
    /// Its id, as the file has it.
    pub id: Value,
    /// The line as the log would hold it.
    pub message: Message,
}

/// Reads a file's lines in order.
pub struct LogFile {
    bot: String,
    people: HashMap<String, UserId>,
    last_seq: Seq,
}

impl LogFile {
    /// The chat in which the lines are said. It has no settings of its own.
    pub const CHAT: ChatId = ChatId::group(BOT, GroupId::onebot(0));

    /// A file in which the user `bot` plays the bot.
    pub fn new(bot: &str) -> Self {
        Self { bot: bot.to_owned(), people: HashMap::new(), last_seq: Seq::default() }
    }

    /// Whether the bot has written or been named in the lines so far.
    pub fn has_met_bot(&self) -> bool {
        self.people.contains_key(&self.bot)
    }

    /// Reads the next line.
    pub fn read(&mut self, json: &str) -> Result<FileLine, BadLine> {
        let Fields { id, time, user, text, at } = serde_json::from_str(json)?;
        let time = moment(&time).ok_or(BadLine::Time)?;
        let name = String::from(user);
        let named = at.into_iter().flatten().map(String::from);
        let mut segments: Vec<_> =
            named.map(|name| Segment::At { user: self.id_of(&name), name: Some(name) }).collect();
        segments.extend(text.map(Segment::text));
        self.last_seq = Seq::at(time).max(Seq(self.last_seq.0 + 1));
        let message = Message {
            chat: Self::CHAT,
            seq: self.last_seq,
            id: None,
            at: time,
            origin: if name == self.bot { Origin::Bot } else { Origin::Simulated },
            sender: Sender { id: self.id_of(&name), name, ..Sender::default() },
            segments,
            addressed: false,
            outcome: Outcome::NotAddressed,
            earlier: Vec::new(),
            run: None,
            sources: Sources::default(),
        };
        Ok(FileLine { id, message })
    }

    fn id_of(&mut self, name: &str) -> UserId {
        let next = if name == self.bot { BOT.as_user() } else { UserId::onebot(self.people.len() as i64 + 1) };
        self.people.entry(name.to_owned()).or_insert(next).clone()
    }
}

fn moment(time: &Value) -> Option<Timestamp> {
    let moment = match time {
        Value::String(text) => text.parse().ok()?,
        seconds => Timestamp::from_millisecond((seconds.as_f64()? * 1000.0) as i64).ok()?,
    };
    // Later than that, it was most likely meant as milliseconds.
    u32::try_from(moment.as_second()).is_ok().then_some(moment)
}
