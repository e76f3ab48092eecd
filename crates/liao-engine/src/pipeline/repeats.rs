//! Keeps the bot from making a remark that it has just made. Whoever asks again is answered again.

use std::time::Duration;

use liao_core::{
    ids::Seq,
    message::{Message, Origin, Outgoing},
    outcome::Outcome,
    pipeline::Scope,
    store::{MessageQuery, StoreError},
    wording::Wording,
};

use super::{subject, transcript::WorkingTranscript, triggers};

/// What the bot has "just" said: its latest messages, as far as they are this recent.
const RECENT_MESSAGES: usize = 8;
const RECENT: Duration = Duration::from_secs(15 * 60);
/// A remark repeats another if that has this share of its phrases.
const REPEATED_SHARE: f64 = 0.6;
/// An answer of so few letters, such as "不是", fits many questions.
const SHORT_ANSWER: usize = 4;
/// English that is reworded differs first in these.
const SMALL_WORDS: &[&str] = &["a", "an", "the", "your", "this", "that", "just"];
/// "一" is left out, as it is more often part of a word.
const CHINESE_NUMERALS: &str = "零二两三四五六七八九十百千万";

#[derive(Default)]
pub struct Repeats {
    /// The bot's latest words. None while anything may be said again.
    recent: Option<Vec<String>>,
    /// Whether a remark of this run was a repeat.
    pub found: bool,
}

impl Repeats {
    /// Reads what the bot has just said, unless somebody has asked for what it is about to say.
    pub async fn recall(&mut self, transcript: &mut WorkingTranscript<'_>) -> Result<(), StoreError> {
        self.recent = None;
        let scope = &transcript.run.scope;
        let is_asked_for = triggers::is_prompted(scope, &transcript.state.talk) && !triggers::only_waited(scope);
        if is_asked_for || transcript.context.conversation.is_none() {
            return Ok(());
        }
        let services = transcript.context.services;
        let own = MessageQuery {
            speaker: Some(scope.chat.account.as_user()),
            after: services.clock.now().checked_sub(RECENT).ok().map(Seq::at),
            include_hidden: transcript.shadow.is_on,
            ..MessageQuery::latest(&scope.chat, RECENT_MESSAGES)
        };
        let was_said = |message: &&Message| {
            message.origin == Origin::Bot
                && matches!(message.outcome, Outcome::Sent | Outcome::SendUnconfirmed | Outcome::ShadowRemark)
        };
        let own = services.store.messages(own).await?;
        self.recent = Some(own.iter().filter(was_said).map(Message::spoken_or_typed).collect());
        Ok(())
    }

    /// Whether the message is a repeat. If not, it counts as said from now on.
    pub fn catches(&mut self, scope: &Scope, message: &Outgoing) -> bool {
        let Some(recent) = &mut self.recent else { return false };
        let text: String = message.texts().collect();
        let answers_question = || subject::likeliest(scope, message).is_some_and(|line| line.is_question());
        if text.is_empty() || (letters(&text).chars().count() <= SHORT_ANSWER && answers_question()) {
            return false;
        }
        let is_repeat = recent.iter().any(|earlier| repeats(&text, earlier));
        recent.extend((!is_repeat).then_some(text));
        self.found |= is_repeat;
        is_repeat
    }
}

/// Whether `text` adds next to nothing to `earlier`. Another number is news, however alike the rest is.
fn repeats(text: &str, earlier: &str) -> bool {
    if numbers(text).any(|number| numbers(earlier).all(|known| known != number)) {
        return false;
    }
    let new = Wording::of(&gist(text));
    let old = Wording::of(&gist(earlier));
    let size = |wording: &Wording| wording.shared_with(wording);
    if size(&new) == 0 {
        return text.trim() == earlier.trim() || (!letters(text).is_empty() && letters(text) == letters(earlier));
    }
    // A few words are found in many a longer text by chance.
    let whole = if new.is_short() { size(&new).max(size(&old)) } else { size(&new) };
    new.shared_with(&old) as f64 >= whole as f64 * REPEATED_SHARE
}

/// A text's letters without the small words, each of which would break several phrases.
fn gist(text: &str) -> String {
    let is_small = |word: &str| SMALL_WORDS.iter().any(|small| small.eq_ignore_ascii_case(word));
    text.split_whitespace().filter(|word| !is_small(word)).map(letters).collect()
}

fn letters(text: &str) -> String {
    text.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect()
}

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_numeric() && !CHINESE_NUMERALS.contains(letter)).filter(|run| !run.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remark_repeats_another_unless_it_adds_something() {
        let cases = [
            ("今天天气真不错，适合出去玩", "今天天气真不错，适合出去玩", true),
            ("今天天气真不错呀！适合出去玩～", "今天天气真不错，适合出去玩", true),
            ("适合出去玩，今天天气真不错", "今天天气真不错，适合出去玩", true),
            ("重启一下路由器试试", "可以先重启一下路由器试试，不行再打客服", true),
            ("Try restarting the router!", "try restarting your router", true),
            ("哈哈哈", "哈哈哈！", true),
            ("👍", "👍", true),
            ("👍", "🎉", false),
            ("好的", "好的，我去看看日志再说", false),
            ("我也觉得烧烤好吃", "我也觉得火锅好吃", false),
            ("活动改到周六下午四点，别迟到", "活动改到周六下午三点，别迟到", false),
            ("The build for 1.96 is out now", "The build for 1.95 is out now", false),
            ("重启一下路由器试试，还不行就把光猫的电源拔掉等半分钟", "重启一下路由器试试", false),
        ];
        for (text, earlier, expected) in cases {
            assert_eq!(repeats(text, earlier), expected, "{text}");
        }
    }
}
