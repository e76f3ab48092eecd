//! What a platform can show and how fast it may be written to. The engine shapes what it sends by this alone.

use std::{sync::Arc, time::Duration};

use crate::{
    catalogue::Language,
    host::MediaKind,
    ids::ChatKey,
    message::{OutPart, Outgoing},
};

/// What a platform can do.
///
/// ```
/// use liao_core::platform::{Capabilities, PartKind};
///
/// let forum = Capabilities { longest_message: 2000, media: &[PartKind::Picture], ..Capabilities::named("Forum") };
/// assert_eq!(forum.text.render("**bold**"), "**bold**");
/// ```
#[derive(Clone)]
pub struct Capabilities {
    /// What people call the platform, such as `QQ`. The model is told. Empty where there is no name to tell.
    pub name: &'static str,
    /// The most characters in one message.
    pub longest_message: usize,
    /// How it shows text.
    pub text: TextFormat,
    /// Whether it puts the [pictures of formulas and wide tables](super::Delivery::figures) into a plain text.
    pub shows_figures: bool,
    /// Whether a message can quote another.
    pub quotes: bool,
    /// How it folds a long answer into one message, if it can.
    pub merged_forwards: Option<Arc<dyn MergedForwards>>,
    /// What a message can hold beside text. Anything else goes out as a placeholder.
    pub media: &'static [PartKind],
    /// Those of `media` that must be a message of their own.
    pub stand_alone: &'static [PartKind],
    /// The most messages that it takes from an account in a minute, whatever the operator allows.
    pub sends_per_minute: Option<u32>,
    /// How many replies a message allows, if that is limited.
    pub reply_quota: Option<ReplyQuota>,
    /// The same for a private message, if that differs.
    pub private_reply_quota: Option<ReplyQuota>,
    /// Whether a message's id never comes round again in its chat, so that a repeat is known however late it comes.
    pub unique_ids: bool,
    /// Whether anyone can find the bot and write to it, so that `limits.strangers_share` applies.
    pub is_public: bool,
    /// What the bot can do to the members of a group in which it is an admin.
    pub measures: &'static [Measure],
    /// The emoji with which a message in a group can be reacted to, without variation selectors.
    pub reactions: &'static [&'static str],
    /// Whether a private message can be, too.
    pub reacts_in_private: bool,
}

impl Capabilities {
    /// A platform that shows Markdown and quotes, and has no media and no limits.
    pub fn named(name: &'static str) -> Self {
        Self {
            name,
            longest_message: usize::MAX,
            text: TextFormat::Markdown,
            shows_figures: false,
            quotes: true,
            merged_forwards: None,
            media: &[],
            stand_alone: &[],
            sends_per_minute: None,
            reply_quota: None,
            private_reply_quota: None,
            unique_ids: false,
            is_public: false,
            measures: &[],
            reactions: &[],
            reacts_in_private: false,
        }
    }

    /// How many replies a message in `chat` allows, if that is limited.
    pub fn reply_quota_in(&self, chat: &ChatKey) -> Option<ReplyQuota> {
        self.private_reply_quota.filter(|_| !chat.is_group()).or(self.reply_quota)
    }

    /// The emoji with which a message in `chat` can be reacted to.
    pub fn reactions_in(&self, chat: &ChatKey) -> &'static [&'static str] {
        if chat.is_group() || self.reacts_in_private { self.reactions } else { &[] }
    }
}

/// Something that a group's admin can do to a member.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// [`Platform::mute_member`](super::Platform::mute_member).
    Mute,
    /// [`Platform::remove_member`](super::Platform::remove_member).
    Remove,
    /// [`Platform::delete`](super::Platform::delete), for a message of theirs.
    TakeBack,
}

/// How a platform shows text.
#[derive(Debug, Clone, Copy)]
pub enum TextFormat {
    /// It renders Markdown.
    Markdown,
    /// It renders Markdown without formulas and wide tables, so those are written as readable lines.
    BasicMarkdown,
    /// It would show Markdown raw, so what a model wrote goes through this function.
    Plain(fn(&str) -> String),
}

impl TextFormat {
    /// A model's Markdown as it is sent.
    pub fn render(self, markdown: &str) -> String {
        match self {
            Self::Markdown | Self::BasicMarkdown => markdown.trim_start_matches('\n').trim_end().to_owned(),
            Self::Plain(flatten) => flatten(markdown),
        }
    }
}

/// A platform's way of folding much text into one message.
pub trait MergedForwards: Send + Sync {
    /// `text` as merged forwards: one, unless it is very long.
    fn merge(&self, text: &str) -> Vec<Outgoing>;

    /// What to send in place of a message that was refused; nothing unless it is a merged forward.
    fn unmerge(&self, refused: &Outgoing, language: Language) -> Vec<Outgoing>;
}

/// A kind of media in an outgoing message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PartKind {
    /// A picture or a sticker.
    Picture,
    /// A voice message.
    Voice,
    /// A video.
    Video,
    /// A file.
    File,
}

impl PartKind {
    /// The kind of a part, if it is media.
    pub fn of(part: &OutPart) -> Option<Self> {
        match part {
            OutPart::Image(_) | OutPart::Sticker(_) => Some(Self::Picture),
            OutPart::Voice(_) => Some(Self::Voice),
            OutPart::Video(_) => Some(Self::Video),
            OutPart::Captioned(captioned) => Some(match captioned.media.kind {
                MediaKind::Image => Self::Picture,
                MediaKind::Audio => Self::Voice,
                MediaKind::Video => Self::Video,
            }),
            OutPart::File(_) => Some(Self::File),
            OutPart::Text(_) | OutPart::At(_) | OutPart::Forward(_) => None,
        }
    }
}

/// How many replies one message allows, and for how long. An answer is made to fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReplyQuota {
    /// How many.
    pub replies: usize,
    /// For how long after it was written.
    pub window: Duration,
}

/// `text` in pieces of at most `chars` characters, cut at line breaks where there are any.
pub fn pieces(mut text: &str, chars: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches('\n');
        let limit = text.char_indices().nth(chars.max(1)).map(|(at, _)| at);
        let cut = limit.map(|limit| text[..limit].rfind("\n\n").or_else(|| text[..limit].rfind('\n')).unwrap_or(limit));
        let piece;
        (piece, text) = text.split_at(cut.unwrap_or(text.len()));
        (!piece.is_empty()).then_some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_is_kept_unless_the_platform_shows_plain_text() {
        assert_eq!(TextFormat::Markdown.render("\n    code\n**bold** \n"), "    code\n**bold**");
        assert_eq!(TextFormat::Plain(|text| text.replace('*', "")).render("**bold**"), "bold");
    }

    #[test]
    fn pieces_are_cut_at_a_paragraph_then_a_line_then_a_character() {
        let cut = |text, chars| pieces(text, chars).collect::<Vec<_>>();
        assert_eq!(cut("ab\n\ncd\nef", 8), ["ab", "cd\nef"]);
        assert_eq!(cut("ab\ncdef", 5), ["ab", "cdef"]);
        assert_eq!(cut("一二三四五", 2), ["一二", "三四", "五"]);
        assert_eq!(cut("ab", 0), ["a", "b"]);
        assert_eq!(cut("\n\n", 5), [""; 0]);
    }
}
