//! What a character card adds after the history: who is being answered, and the lorebook entries that the talk calls up.

use liao_core::{
    message::{clip, safe_name},
    model::{AssistantEntry, Entry, Part},
    pipeline::{Run, Section},
    settings::{Card, Talk},
    tool::ToolKind,
};
use serde_json::Value;

/// How much of the talk is searched for keys.
const MESSAGE_CHARS: usize = 4000;
const TALK_BYTES: usize = 48_000;

pub fn card_notes(card: &dyn Card, run: &Run) -> Section {
    let (messages, new) = latest_messages(run, card.scan_depth());
    let people = || run.scope.triggers.iter().rev().filter(|message| message.is_from_person());
    let answered = people().find(|message| message.addressed).or_else(|| people().next());
    let speaker = answered.map(|message| safe_name(&message.sender.name)).filter(|name| !name.is_empty());
    let talk =
        Talk { messages: &messages, new, speaker: speaker.as_deref(), lore_tokens: run.scope.options.lore_tokens };
    Section::new("persona_notes", card.notes(&talk))
}

/// What the latest `depth` messages say, newest first, and how many of them are new to this run. All of those count.
fn latest_messages(run: &Run, depth: usize) -> (Vec<String>, usize) {
    let scope = &run.scope;
    let first_new = scope.triggers.first().map(|message| message.seq);
    // An @ is how the bot is reached, and no talk about it.
    let own_mention = format!("@{}({})", scope.names().name, scope.chat.account.short());
    let words_of = |part: &Part| {
        let Part::Line { seq, text, .. } = part else { return None };
        let words = text.split_once("] ").map_or(text.as_str(), |(_header, words)| words);
        Some((Some(*seq), clip(words, MESSAGE_CHARS).replace(&own_mention, "")))
    };
    let said = run.view.iter().rev().flat_map(|entry| match &**entry {
        Entry::User(parts) => parts.iter().rev().filter_map(words_of).collect(),
        Entry::Assistant(said) => Vec::from_iter(own_words(said, run).map(|words| (None, words))),
        Entry::ToolResult(_) => Vec::new(),
    });
    let mut messages = Vec::new();
    let mut new = 0;
    let mut bytes = 0;
    let mut is_past_new = first_new.is_none();
    for (seq, words) in said {
        is_past_new |= seq.is_some() && seq < first_new;
        if bytes > TALK_BYTES || (is_past_new && messages.len() >= depth) {
            break;
        }
        // What the bot says in this run is left out, so that its turns all have the same entries.
        if is_past_new || seq.is_some() {
            bytes += words.len();
            new += usize::from(!is_past_new);
            messages.push(words);
        }
        is_past_new |= seq == first_new;
    }
    (messages, new)
}

/// What the bot wrote in a turn. A companion speaks through the arguments of an action.
fn own_words(said: &AssistantEntry, run: &Run) -> Option<String> {
    let is_action =
        |name: &str| run.tools.iter().any(|tool| tool.spec.name == name && tool.spec.kind == ToolKind::Action);
    let mut words = said.text.clone();
    for call in said.calls.iter().filter(|call| is_action(&call.name)) {
        if let Ok(Value::Object(arguments)) = call.parsed_arguments() {
            arguments.values().filter_map(Value::as_str).for_each(|text| words.extend([text, "\n"]));
        }
    }
    (!words.trim().is_empty()).then(|| clip(&words, MESSAGE_CHARS).into())
}
