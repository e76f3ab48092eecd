//! A sticker, and how it is named and worded.

use std::collections::HashSet;

use anyhow::{bail, ensure};
use liao_core::{
    Timestamp,
    ids::{ChatId, UserId},
    message::safe_label,
    pipeline::Scope,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::postings::Postings;

pub const STICKERS: &str = "sticker:";
pub const DESCRIPTION_CHARS: usize = 60;
pub const MOST_TAGS: usize = 5;
pub const TAG_CHARS: usize = 32;
/// How much of a hash names a sticker to the model.
const SHORT_HASH: usize = 8;

/// A sticker in the collection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sticker {
    /// Its picture in the media store.
    pub hash: String,
    /// What it shows.
    pub description: String,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// The chat that it came from.
    pub chat: ChatId,
    /// Who posted it.
    pub sender: UserId,
    /// Whether other chats may use it.
    pub shared: bool,
    /// When it was added.
    #[schemars(with = "String")]
    pub added: Timestamp,
    /// Whether it was collected because its group kept using it, rather than archived with the tool.
    #[serde(default)]
    pub collected: bool,
    /// Whether the operator has changed it.
    #[serde(default)]
    pub edited: bool,
    /// The messages of its chat that it came from, oldest first.
    #[serde(default)]
    pub sources: Postings,
}

impl Sticker {
    pub(super) fn key(&self) -> String {
        key_prefix((!self.shared).then_some(&self.chat)) + &self.hash
    }

    pub(super) fn short_hash(&self) -> &str {
        self.hash.get(..SHORT_HASH).unwrap_or(&self.hash)
    }

    /// What it is found by.
    pub(super) fn words(&self) -> String {
        format!("{} {}", self.tags.join(" "), self.description)
    }

    /// How the model sees it.
    pub(super) fn line(&self) -> String {
        let tags = if self.tags.is_empty() { String::new() } else { format!(" ({})", self.tags.join(",")) };
        format!("{} {}{tags}", self.short_hash(), self.description)
    }

    /// Strangers word the shared ones, and an admin's private run can reach every chat and the workspace.
    pub(super) fn may_be_shown_in(&self, scope: &Scope) -> bool {
        self.chat == scope.chat || !scope.is_admin_in_private()
    }

    /// Whether no person has had a hand in it, so that its words come from the picture alone.
    pub(super) fn is_as_collected(&self) -> bool {
        self.collected && !self.edited
    }

    pub(super) fn last_used(&self) -> Timestamp {
        self.sources.latest().map_or(self.added, |posting| posting.at)
    }
}

/// Tags and descriptions reach other chats' prompts, so they are short and cannot close a section or start a line.
pub fn clean_description(text: &str) -> String {
    safe_label(text.trim(), DESCRIPTION_CHARS)
}

pub fn clean_tags(tags: &[impl AsRef<str>]) -> Vec<String> {
    let tags =
        tags.iter().map(|tag| safe_label(&tag.as_ref().trim().trim_start_matches('#').to_lowercase(), TAG_CHARS));
    tags.filter(|tag| !tag.is_empty()).take(MOST_TAGS).collect()
}

/// How a chat stands in a key, with the colon that follows it.
pub fn in_key(chat: &ChatId) -> String {
    // An id with a realm has colons of its own, which would make one chat's prefix the start of another's.
    let [account, key] = [chat.account.to_string(), chat.key.to_string()].map(|id| id.replace(':', "%3A"));
    format!("{account}:{key}:")
}

/// The prefix of the keys of one chat's own stickers, or of the shared ones.
pub fn key_prefix(chat: Option<&ChatId>) -> String {
    format!("{STICKERS}{}", chat.map_or_else(|| "all:".into(), in_key))
}

/// The one hash among those of `stickers` that starts with `start`.
pub fn identify(stickers: &[Sticker], start: &str) -> anyhow::Result<String> {
    let start = start.trim().to_lowercase();
    ensure!(start.len() >= SHORT_HASH, "a hash has at least {SHORT_HASH} characters");
    let hashes: HashSet<_> =
        stickers.iter().map(|sticker| &sticker.hash).filter(|hash| hash.starts_with(&start)).collect();
    match Vec::from_iter(hashes)[..] {
        [hash] => Ok(hash.clone()),
        [] => bail!("there is no sticker {start}"),
        ref several => bail!("{start} could be any of {several:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_chats_prefix_starts_anothers_and_onebots_stay_as_they_are() {
        let prefix = |chat: &str| key_prefix(Some(&chat.parse().unwrap()));
        assert_eq!(prefix("10001/group-30001"), "sticker:10001:group-30001:");
        let chats = ["m:1/group-m:a", "m:1/group-m:a:b", "m:1/group-m:a~7", "n:1/group-n:a", "all:1/group-all:a"];
        let mut prefixes = chats.map(prefix).to_vec();
        prefixes.push(key_prefix(None));
        for prefix in &prefixes {
            assert_eq!(prefixes.iter().filter(|other| other.starts_with(prefix)).count(), 1, "{prefix}");
        }
    }
}
