//! What a model has been shown and has said.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    erasure::Sources,
    host::MediaRef,
    ids::{Seq, UserId},
    tool::ToolStatus,
};

/// One entry of a transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// What the model was told.
    User(Vec<Part>),
    /// What it answered.
    Assistant(AssistantEntry),
    /// What one of its calls returned.
    ToolResult(ToolResult),
}

impl Entry {
    /// A user entry of one text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Part::Text(text.into())])
    }

    /// An assistant entry of one text.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(AssistantEntry { text: text.into(), ..AssistantEntry::default() })
    }

    /// Its parts, if it is a user entry.
    pub fn parts(&self) -> &[Part] {
        if let Self::User(parts) = self { parts } else { &[] }
    }

    /// The entry with each text of more than `chars` characters put through `shorten`, and perhaps without its media.
    pub fn shortened(&self, chars: usize, keep_media: bool, shorten: impl Fn(&str, usize) -> String) -> Self {
        let is_long = |text: &str| text.chars().nth(chars).is_some();
        let fit = |text: &mut String| {
            if is_long(text) {
                *text = shorten(text, chars);
            }
        };
        let mut entry = self.clone();
        match &mut entry {
            Self::User(parts) => parts.retain_mut(|part| match part {
                Part::Text(text) | Part::Line { text, .. } | Part::Summary { text, .. } => {
                    fit(text);
                    true
                }
                Part::Unsummarised { .. } => true,
                Part::Media(_) => keep_media,
            }),
            Self::Assistant(said) => {
                fit(&mut said.text);
                for call in said.calls.iter_mut().filter(|call| is_long(&call.arguments)) {
                    // Providers refuse arguments that are not JSON.
                    call.arguments = serde_json::json!({ "abridged": shorten(&call.arguments, chars) }).to_string();
                }
            }
            Self::ToolResult(result) => {
                fit(&mut result.content);
                result.attachments.retain(|_| keep_media);
            }
        }
        entry
    }
}

/// A part of a user entry. On the wire, neighbouring texts are joined by a line break.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Text from liao or a plugin.
    Text(String),
    /// A message of the log, already formatted.
    Line {
        /// Its position in the log.
        seq: Seq,
        /// Who wrote it.
        speaker: UserId,
        /// The line.
        text: String,
    },
    /// A summary that stands for earlier entries.
    Summary {
        /// The people whose words went into it.
        speakers: Vec<UserId>,
        /// What it was made from.
        #[serde(default = "Sources::unknown")]
        sources: Sources,
        /// The summary, in its `<abstract>` tags.
        text: String,
    },
    /// Stands for messages that left the view while no summary could be made. It holds none of their words.
    Unsummarised {
        /// Their positions in the log, oldest first.
        lines: Vec<Seq>,
        /// The position before which the bot's answers to them lie.
        before: Seq,
        /// What the model is told.
        text: String,
    },
    /// Media of the line before it. That line has a placeholder, so a model that cannot take it loses nothing else.
    Media(MediaRef),
}

impl Part {
    /// Where in the log its message lies, if it is a line.
    pub fn position(&self) -> Option<Seq> {
        if let Self::Line { seq, .. } = self { Some(*seq) } else { None }
    }

    /// Its text, unless it is media.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Line { text, .. } | Self::Summary { text, .. } => Some(text),
            Self::Unsummarised { text, .. } => Some(text),
            Self::Media(_) => None,
        }
    }
}

/// What a model said in one turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Said")]
pub struct AssistantEntry {
    /// Its plain text, free of reasoning and tool markup.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The tools that it called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Reasoning and signatures that its provider wants back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub echo: Option<ProviderState>,
}

impl AssistantEntry {
    /// Whether there is neither text nor a call. Providers refuse a history with such an entry.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }
}

/// Reasoning and signatures, kept verbatim for the provider that made them and withheld from all others.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Echo")]
pub struct ProviderState {
    /// The model that made them, as `provider/model`.
    pub model: String,
    /// Opaque to all but that provider's protocol.
    pub data: Value,
}

/// A model's call of a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// Pairs it with its result. Never empty, and unique within its turn.
    pub id: String,
    /// The tool's name, which the model may have made up.
    pub name: String,
    /// The arguments as the model wrote them, which may be broken JSON.
    pub arguments: String,
}

impl ToolCall {
    /// The arguments as a JSON object. None at all count as an empty one.
    pub fn parsed_arguments(&self) -> Result<Value, serde_json::Error> {
        match self.arguments.trim() {
            "" | "null" => Ok(Value::Object(serde_json::Map::new())),
            text => serde_json::from_str(text).map(Value::Object),
        }
    }
}

/// The result of a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    /// The call's id.
    pub call_id: String,
    /// How it went.
    pub status: ToolStatus,
    /// What the model reads: `{"status": …}`, with `result` or `error` where there is one.
    pub content: String,
    /// Media that goes with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<MediaRef>,
    /// What it holds of the chat, as its tool cited that.
    #[serde(default = "Sources::unknown")]
    pub sources: Sources,
}

impl ToolResult {
    /// A result in the shape that all results share. A null `body` is left out.
    pub fn new(call_id: impl Into<String>, status: ToolStatus, body: &Value) -> Self {
        let field = if status == ToolStatus::Ok { "result" } else { "error" };
        let status_name = status.as_str();
        let content = match body {
            Value::Null => format!(r#"{{"status":"{status_name}"}}"#),
            body => format!(r#"{{"status":"{status_name}","{field}":{body}}}"#),
        };
        Self { call_id: call_id.into(), status, content, attachments: Vec::new(), sources: Sources::default() }
    }

    /// Stands in for the result of a call that was interrupted.
    pub fn interrupted(call_id: &str) -> Self {
        let why = "The call was interrupted. Whether it took effect is unknown.";
        Self::new(call_id, ToolStatus::Interrupted, &why.into())
    }
}

/// `entries` as a history that providers accept, whatever was stored.
///
/// It starts and ends with something for the model to answer. Each call is followed directly by exactly one result, in
/// call order: a missing one gets a stand-in, and one without a call is left out. Empty entries are left out too.
pub fn valid_history(entries: &[Arc<Entry>]) -> Vec<Arc<Entry>> {
    let mut history = Vec::with_capacity(entries.len() + 1);
    for (position, entry) in entries.iter().enumerate() {
        match &**entry {
            Entry::User(parts) if parts.iter().any(|part| part.text().is_none_or(|text| !text.trim().is_empty())) => {
                history.push(entry.clone());
            }
            Entry::Assistant(said) if !said.is_empty() => {
                if history.is_empty() {
                    history.push(Arc::new(Entry::user("(Earlier messages are left out.)")));
                }
                push_turn(&mut history, entry, said, &entries[position + 1..]);
            }
            _ => {}
        }
    }
    if history.last().is_none_or(|last| matches!(**last, Entry::Assistant(_))) {
        history.push(Arc::new(Entry::user("(Go on.)")));
    }
    history
}

/// Appends an assistant entry and the results of its calls, which lie in `later` before the next assistant entry.
fn push_turn(history: &mut Vec<Arc<Entry>>, entry: &Arc<Entry>, said: &AssistantEntry, later: &[Arc<Entry>]) {
    let first_of_its_id = |(n, call): &(usize, &ToolCall)| said.calls[..*n].iter().all(|other| other.id != call.id);
    let calls: Vec<_> = said.calls.iter().enumerate().filter(first_of_its_id).map(|(_, call)| call).collect();
    history.push(if calls.len() == said.calls.len() {
        entry.clone()
    } else {
        Arc::new(Entry::Assistant(AssistantEntry { calls: calls.iter().copied().cloned().collect(), ..said.clone() }))
    });
    for call in calls {
        let stored = later
            .iter()
            .take_while(|entry| !matches!(***entry, Entry::Assistant(_)))
            .find(|entry| matches!(&***entry, Entry::ToolResult(result) if result.call_id == call.id));
        history.push(stored.cloned().unwrap_or_else(|| Arc::new(Entry::ToolResult(ToolResult::interrupted(&call.id)))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calling(ids: &[&str]) -> Entry {
        let call = |id: &&str| ToolCall { id: (*id).into(), name: "tool".into(), arguments: "{}".into() };
        Entry::Assistant(AssistantEntry { calls: ids.iter().map(call).collect(), ..AssistantEntry::default() })
    }

    fn result(id: &str) -> Entry {
        Entry::ToolResult(ToolResult::new(id, ToolStatus::Ok, &Value::Null))
    }

    fn valid(entries: &[Entry]) -> Vec<Entry> {
        let entries: Vec<_> = entries.iter().cloned().map(Arc::new).collect();
        valid_history(&entries).into_iter().map(Arc::unwrap_or_clone).collect()
    }

    #[test]
    fn results_follow_their_calls_directly_and_in_call_order() {
        let stored = [Entry::user("hi"), calling(&["a", "b"]), result("b"), Entry::user("well?"), result("a")];
        let expected = [Entry::user("hi"), calling(&["a", "b"]), result("a"), result("b"), Entry::user("well?")];
        assert_eq!(valid(&stored), expected);
        assert_eq!(valid(&expected), expected);
    }

    #[test]
    fn a_call_gets_a_stand_in_rather_than_the_result_of_a_later_turn() {
        let lost = Entry::ToolResult(ToolResult::interrupted("a"));
        assert_eq!(
            valid(&[Entry::user("hi"), calling(&["a"]), calling(&["a"]), result("a")]),
            [Entry::user("hi"), calling(&["a"]), lost, calling(&["a"]), result("a")]
        );
    }

    #[test]
    fn empty_entries_stray_results_and_repeated_calls_are_left_out() {
        let stray = [result("x"), Entry::user(" "), Entry::user("hi"), Entry::assistant("\n")];
        assert_eq!(valid(&stray), [Entry::user("hi")]);
        assert_eq!(
            valid(&[Entry::user("hi"), calling(&["a", "a"]), result("a"), result("a")]),
            [Entry::user("hi"), calling(&["a"]), result("a")]
        );
    }

    #[test]
    fn a_history_starts_and_ends_with_something_to_answer() {
        assert!(matches!(valid(&[])[..], [Entry::User(_)]));
        assert!(matches!(valid(&[Entry::assistant("hi")])[..], [Entry::User(_), Entry::Assistant(_), Entry::User(_)]));
    }
}
