//! A card's lorebook: entries that the model is shown when their keys come up.

use liao_core::{message::clip, model::estimate_tokens, settings::Talk};
use serde_json::Value;

use super::{
    entry::Entry,
    keys::Haystack,
    placeholders::{Cast, Chance},
};
use crate::error::BadPersona;

/// As in SillyTavern: a message and the one before it.
const DEFAULT_SCAN_DEPTH: u64 = 2;
/// How often entries may call up further ones.
const RECURSION_STEPS: usize = 3;
const MOST_PATTERNS: usize = 1000;

#[derive(Debug)]
pub struct Lorebook {
    /// Those that are not always on, the most important first.
    entries: Vec<Entry>,
    token_budget: u64,
    is_recursive: bool,
}

impl Lorebook {
    /// The contents of the entries that are always on, in their order, and the book of the others.
    pub fn read(book: &Value, cast: &Cast) -> Result<(Vec<String>, Self), BadPersona> {
        let depth = book["scan_depth"].as_u64().unwrap_or(DEFAULT_SCAN_DEPTH);
        let written = book["entries"].as_array().into_iter().flatten();
        let entries = written.filter_map(|entry| Entry::read(entry, depth, cast));
        let (mut constant, mut entries): (Vec<_>, Vec<_>) = entries.partition(Entry::is_always_on);
        if entries.iter().map(Entry::patterns).sum::<usize>() > MOST_PATTERNS {
            return Err(BadPersona::TooManyPatterns(MOST_PATTERNS));
        }
        constant.sort_by(|a, b| a.order.total_cmp(&b.order));
        entries.sort_by(|a, b| b.priority.total_cmp(&a.priority).then(b.order.total_cmp(&a.order)));
        let token_budget = book["token_budget"].as_u64().filter(|&tokens| tokens > 0).unwrap_or(u64::MAX);
        let lorebook = Self { entries, token_budget, is_recursive: book["recursive_scanning"] == true };
        Ok((constant.into_iter().map(|entry| entry.content).collect(), lorebook))
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn scan_depth(&self) -> usize {
        self.entries.iter().map(|entry| entry.scan_depth).max().unwrap_or(0)
    }

    /// The contents of the entries that the talk calls up, in their order.
    pub fn entries_for(&self, talk: &Talk<'_>, cast: &Cast) -> Vec<String> {
        let messages: Vec<_> = talk.messages.iter().cloned().map(Haystack::new).collect();
        let messages: Vec<_> = messages.iter().collect();
        let latest = |count: usize| &messages[..count.min(messages.len())];
        let scanned = |entry: &Entry| latest(entry.scan_depth.max(talk.new));
        let in_play = self.entries.iter().filter(|entry| fastrand::f64() * 100.0 < entry.probability);
        let (mut called, mut waiting): (Vec<_>, Vec<_>) = in_play.partition(|entry| entry.is_called_by(scanned(entry)));
        // What is asked about now must not be crowded out by what was said before.
        called.sort_by_cached_key(|entry| !entry.is_called_by(latest(talk.new)));

        let mut chosen = Chosen { tokens_left: self.token_budget.min(talk.lore_tokens), ..Chosen::default() };
        chosen.add_what_fits(called, cast);
        waiting.retain(|entry| self.is_recursive && entry.follows_others);
        for _ in 0..RECURSION_STEPS {
            if chosen.leads.is_empty() || waiting.is_empty() {
                break;
            }
            let leads = Haystack::new(std::mem::take(&mut chosen.leads));
            let is_called = |entry: &mut &Entry| entry.is_called_by(&[&[&leads], scanned(entry)].concat());
            chosen.add_what_fits(waiting.extract_if(.., is_called).collect(), cast);
        }
        chosen.contents.sort_by(|a, b| a.0.total_cmp(&b.0));
        chosen.contents.into_iter().map(|(_, content)| content).collect()
    }
}

#[derive(Default)]
struct Chosen {
    /// Each with its place in the order.
    contents: Vec<(f64, String)>,
    tokens_left: u64,
    /// The text that may call up further entries.
    leads: String,
}

impl Chosen {
    fn add_what_fits(&mut self, entries: Vec<&Entry>, cast: &Cast) {
        for entry in entries {
            if self.tokens_left == 0 {
                return;
            }
            let expanded = cast.expand(&entry.content, Chance::Fresh);
            let mut text = expanded.text;
            let tokens = estimate_tokens(&text);
            if tokens > self.tokens_left {
                if !self.contents.is_empty() {
                    continue;
                }
                // Otherwise an entry that is larger than the whole cap could never be shown.
                text = cut_to(&text, self.tokens_left);
            }
            self.tokens_left = self.tokens_left.saturating_sub(tokens);
            if entry.leads_to_others {
                self.leads += &format!("{text}{}\n", expanded.hidden_keys);
            }
            if !text.is_empty() {
                self.contents.push((entry.order, text));
            }
        }
    }
}

/// The longest start of `text` that has at most so many tokens.
fn cut_to(text: &str, tokens: u64) -> String {
    let ends: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
    let fitting = ends.partition_point(|&end| estimate_tokens(&text[..end]) < tokens);
    clip(text, fitting.saturating_sub(1)).into()
}
