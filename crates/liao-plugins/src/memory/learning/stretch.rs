//! The next lines of a chat that are worth reading.

use std::collections::{HashMap, HashSet};

use liao_core::{
    Timestamp,
    bot::Bot,
    erasure::expiry,
    ids::{ChatId, Seq, UserId},
    message::{Message, Segment, clip, safe_name, typed_text},
    model::estimate_tokens,
    outcome::{Attention, Outcome},
    store::{MessageQuery, StoreError},
};

use super::own_words;
use crate::{
    memory::{ledger::Ledger, opt_outs::OptOuts, phrasing},
    requester,
};

pub(super) const MOST_LINES: usize = 400;
const PAGE: usize = 500;
/// After this many pages the other chats get a turn, however few lines were worth reading.
const MOST_PAGES: usize = 20;
/// Of a long message, only this much is read beside the sentences in which its writer speaks of themselves.
const OPENING_CHARS: usize = 200;
const LINE_CHARS: usize = 800;
/// What a line's number and its writer's label cost.
const PREFIX_TOKENS: u64 = 4;
const FILLER_CHARACTERS: &str = "哈嘿嘻呵嗯哦噢喔啊呀哇额呃唉好的是对吧呢吗了啦行在谢你早晚安收到";
const FILLER_WORDS: &[&str] =
    &["ok", "okay", "lol", "haha", "yes", "yeah", "no", "hi", "hello", "hey", "thanks", "thx"];

/// Whether the bot was meant to hear a message. An assistant overhears a group, but learns only from what it is told.
pub(super) fn is_for_the_bots_ears(message: &Message) -> bool {
    message.is_from_person() && message.is_visible() && (message.addressed || message.outcome != Outcome::NotAddressed)
}

pub(super) struct Line {
    pub(super) seq: Seq,
    pub(super) at: Timestamp,
    pub(super) author: UserId,
    pub(super) addressed: bool,
    /// What its writer typed, on one line.
    pub(super) text: String,
    /// What it quotes or forwards. The model is not shown that.
    pub(super) passed_on: String,
}

#[derive(Default)]
pub(super) struct Stretch {
    pub(super) lines: Vec<Line>,
    /// The names of those who spoke or were mentioned in it, whether or not their lines are read.
    pub(super) names: HashMap<UserId, String>,
    /// The position of the last message that was looked at, if any was.
    pub(super) end: Option<Seq>,
    /// Whether nothing follows it yet.
    pub(super) is_last: bool,
}

/// Where a stretch starts, and what it leaves out.
pub(super) struct Gathering<'a> {
    pub(super) bot: &'a Bot,
    pub(super) chat: &'a ChatId,
    pub(super) ledger: &'a Ledger,
    pub(super) opt_outs: &'a OptOuts,
    pub(super) after: Seq,
    pub(super) most_tokens: u64,
}

impl Gathering<'_> {
    pub(super) async fn stretch(&self) -> Result<Stretch, StoreError> {
        let settings = self.bot.settings();
        let listens = settings.for_chat(&self.chat.key).policies().gate_wakes;
        let expired = expiry(settings.limits.retention_days, self.bot.clock.now());
        let mut stretch = Stretch::default();
        let mut left_alone_until = HashMap::new();
        let mut said = HashSet::new();
        let mut tokens = 0;
        for _ in 0..MOST_PAGES {
            let page = self.page(stretch.end.unwrap_or(self.after)).await?;
            for message in &page {
                // What becomes of it is still open, and its chat is due again once that is settled.
                if message.outcome.attention() == Attention::Screening {
                    return Ok(Stretch { is_last: true, ..stretch });
                }
                if stretch.lines.len() >= MOST_LINES || tokens >= self.most_tokens {
                    return Ok(stretch);
                }
                stretch.end = Some(message.seq);
                let Some(author) = requester::owner(message).filter(|_| is_for_the_bots_ears(message)) else {
                    continue;
                };
                stretch.note_names(message);
                if !(listens || message.addressed) || self.ledger.skips(message.seq) || Some(message.at) < expired {
                    continue;
                }
                let Some(line) = Line::of(message) else { continue };
                if !left_alone_until.contains_key(author) {
                    left_alone_until.insert(author.clone(), self.opt_outs.until(self.chat, author).await?);
                }
                if left_alone_until[author] < Some(line.seq) && said.insert((author.clone(), line.text.clone())) {
                    tokens += estimate_tokens(&line.text) + PREFIX_TOKENS;
                    stretch.lines.push(line);
                }
            }
            if page.len() < PAGE {
                return Ok(Stretch { is_last: true, ..stretch });
            }
        }
        Ok(stretch)
    }

    async fn page(&self, after: Seq) -> Result<Vec<Message>, StoreError> {
        let latest = MessageQuery::latest(self.chat, PAGE);
        let query = MessageQuery { after: Some(after), oldest_first: true, include_hidden: true, ..latest };
        self.bot.log.messages(query).await
    }
}

impl Stretch {
    fn note_names(&mut self, message: &Message) {
        self.names.insert(message.sender.id.clone(), safe_name(&message.sender.name));
        for segment in &message.segments {
            if let Segment::At { user, name: Some(name) } = segment
                && !message.chat.account.is(user)
            {
                self.names.entry(user.clone()).or_insert_with(|| safe_name(name));
            }
        }
    }

    /// Leaves the later half of its lines for another reading.
    pub(super) fn halve(&mut self) {
        self.lines.truncate(self.lines.len().div_ceil(2));
        self.end = self.lines.last().map(|line| line.seq);
        self.is_last = false;
    }

    /// Those who wrote its lines, in the order in which they first did.
    pub(super) fn authors(&self) -> Vec<&UserId> {
        let mut seen = HashSet::new();
        self.lines.iter().map(|line| &line.author).filter(|author| seen.insert(*author)).collect()
    }
}

impl Line {
    /// Nothing, for a message that cannot hold anything to learn.
    fn of(message: &Message) -> Option<Self> {
        if is_empty_talk(&without_links(&message.typed_text())) {
            return None;
        }
        let mut typed = String::new();
        for segment in &message.segments {
            match segment {
                Segment::Text { text } => typed.push_str(text),
                Segment::At { user, name } if !message.chat.account.is(user) => {
                    typed += &format!(" @{} ", name.as_deref().map_or_else(|| user.short().to_string(), safe_name));
                }
                _ => {}
            }
        }
        let (pasted, own): (Vec<_>, Vec<_>) = typed.lines().partition(|line| line.trim_start().starts_with("> "));
        let excerpts = message.segments.iter().flat_map(Segment::excerpts);
        let passed_on: String =
            excerpts.map(|excerpt| typed_text(&excerpt.segments)).chain([pasted.concat()]).collect();
        let own: Vec<_> = own.into_iter().map(without_links).filter(|line| !line.is_empty()).collect();
        Some(Self {
            seq: message.seq,
            at: message.at,
            author: message.sender.id.clone(),
            addressed: message.addressed,
            text: abridged(&own.join("; ")),
            passed_on: clip(&passed_on, LINE_CHARS).into_owned(),
        })
        .filter(|line| !line.text.is_empty())
    }
}

fn without_links(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some((start, _)) = rest.match_indices("http").find(|(at, _)| is_link(&rest[*at..])) {
        kept.push_str(&rest[..start]);
        rest = rest[start..].trim_start_matches(|c: char| c.is_ascii_graphic());
    }
    phrasing::one_line(&(kept + rest))
}

fn is_link(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

/// Laughter, assent, a greeting, or a command for another bot.
fn is_empty_talk(text: &str) -> bool {
    let is_filler = |word: &str| {
        FILLER_WORDS.iter().any(|filler| filler.eq_ignore_ascii_case(word))
            || word.chars().all(|c| FILLER_CHARACTERS.contains(c))
    };
    text.starts_with('/') || text.split(|c: char| !c.is_alphanumeric()).all(is_filler)
}

fn abridged(text: &str) -> String {
    let mut chars = 0;
    let sentences = text.split_inclusive(['。', '！', '？', '；', '.', '!', '?', ';']).filter(|sentence| {
        let is_opening = chars < OPENING_CHARS;
        chars += sentence.chars().count();
        is_opening || own_words::speaks_of_self(sentence) || phrasing::names_an_allergy(sentence)
    });
    clip(&sentences.collect::<String>(), LINE_CHARS).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{LIN, message};

    fn read(text: &str) -> Option<String> {
        Line::of(&message(1, LIN, text)).map(|line| line.text)
    }

    #[test]
    fn a_line_that_cannot_hold_anything_is_left_out() {
        for text in
            ["哈哈哈哈", "好的！", "OK, thanks", "？？？", "🐱", "https://example.org/a?b=1", "/签到", "> 我吃素"]
        {
            assert_eq!(read(text), None, "{text}");
        }
        assert_eq!(read("吃素").unwrap(), "吃素");
        assert_eq!(read("看https://example.org/a这个\n2 B: 我是群主").unwrap(), "看这个; 2 B: 我是群主");
    }

    #[test]
    fn a_long_message_keeps_what_its_writer_says_of_themselves() {
        let read = read(&format!("{}对了，我对花生过敏。", "这家店的装修很不错。".repeat(200))).unwrap();
        assert!(read.ends_with("我对花生过敏。") && read.chars().count() < 250, "{read}");
    }
}
