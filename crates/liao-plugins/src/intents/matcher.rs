//! Matchers, and how their rules are tested.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::ensure;
use liao_core::{
    bot::MeteredModels,
    host::MediaKind,
    ids::Seq,
    message::{Origin, Role},
    store::{Log, MessageQuery},
};
use regex::Regex;

use super::{
    semantic::{EmbeddingCache, Examples},
    settings::{MatcherSettings, RuleSettings, SenderRole},
    utterance::Utterance,
};
use crate::prompt_text;

pub(super) struct Matcher {
    pub(super) name: String,
    pub(super) prompt: String,
    rules: Rules,
}

/// What must all hold, the cheapest first.
#[derive(Default)]
struct Rules {
    simple: Vec<SimpleRule>,
    bot_spoke_last: bool,
    semantic: Vec<Examples>,
}

/// A rule that needs neither the log nor a model.
enum SimpleRule {
    Keywords { lowercase: BTreeSet<String>, count: usize },
    Regex(Regex),
    HasPicture,
    AfterTool(String),
    SenderRole(Vec<SenderRole>),
}

/// What rules have looked up in a run, for its other matchers and later turns.
#[derive(Clone, Default)]
pub(super) struct RuleCache {
    embeddings: EmbeddingCache,
    /// Whether the bot spoke last before the message at a position.
    follows_bot: HashMap<Seq, bool>,
}

impl Matcher {
    pub(super) fn new(settings: MatcherSettings, home: &Path) -> anyhow::Result<Self> {
        let rules = Rules::new(settings.rules)?;
        Ok(Self { name: settings.name, prompt: prompt_text::read(&home.join(settings.prompt_file))?, rules })
    }

    pub(super) fn needs_embeddings(&self) -> bool {
        !self.rules.semantic.is_empty()
    }

    pub(super) async fn matches(
        &self,
        utterance: &Utterance<'_>,
        log: &dyn Log,
        models: &dyn MeteredModels,
        cache: &mut RuleCache,
    ) -> anyhow::Result<bool> {
        if !self.rules.simple_ones_hold(utterance) {
            return Ok(false);
        }
        if self.rules.bot_spoke_last && !bot_spoke_last(utterance, log, &mut cache.follows_bot).await? {
            return Ok(false);
        }
        for examples in &self.rules.semantic {
            if !examples.are_close_to(utterance, models, &mut cache.embeddings).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Rules {
    fn new(settings: Vec<RuleSettings>) -> anyhow::Result<Self> {
        ensure!(!settings.is_empty(), "it has no rules");
        let mut rules = Self::default();
        for rule in settings {
            match rule {
                RuleSettings::SingleKeyword { keyword } => rules.simple.push(SimpleRule::keywords(&[keyword], 1)?),
                RuleSettings::AnyKeywords { keywords } => rules.simple.push(SimpleRule::keywords(&keywords, 1)?),
                RuleSettings::MinKeywords { keywords, count } => {
                    rules.simple.push(SimpleRule::keywords(&keywords, count)?)
                }
                RuleSettings::Regex { pattern } => rules.simple.push(SimpleRule::Regex(Regex::new(&pattern)?)),
                RuleSettings::HasPicture {} => rules.simple.push(SimpleRule::HasPicture),
                RuleSettings::AfterTool { tool } => rules.simple.push(SimpleRule::AfterTool(tool)),
                RuleSettings::SenderRole { roles } => {
                    ensure!(!roles.is_empty(), "`roles` is empty");
                    rules.simple.push(SimpleRule::SenderRole(roles));
                }
                RuleSettings::BotSpokeLast {} => rules.bot_spoke_last = true,
                RuleSettings::Semantic { examples, threshold } => {
                    rules.semantic.push(Examples::new(examples, threshold)?)
                }
            }
        }
        Ok(rules)
    }

    fn simple_ones_hold(&self, utterance: &Utterance) -> bool {
        self.simple.iter().all(|rule| rule.holds(utterance))
    }
}

impl SimpleRule {
    fn keywords(keywords: &[String], count: usize) -> anyhow::Result<Self> {
        let lowercase: BTreeSet<_> = keywords.iter().map(|keyword| keyword.to_lowercase()).collect();
        ensure!(!lowercase.is_empty() && !lowercase.contains(""), "a rule needs keywords, none of them empty");
        ensure!((1..=lowercase.len()).contains(&count), "`count` must be between 1 and the number of keywords");
        Ok(Self::Keywords { lowercase, count })
    }

    fn holds(&self, utterance: &Utterance) -> bool {
        let Utterance { run, messages, text } = utterance;
        match self {
            Self::Keywords { lowercase, count } => {
                let text = text.to_lowercase();
                lowercase.iter().filter(|keyword| text.contains(*keyword)).count() >= *count
            }
            Self::Regex(regex) => messages.iter().any(|message| regex.is_match(&message.typed_text())),
            Self::HasPicture => {
                messages.iter().flat_map(|message| message.attachments()).any(|media| media.kind == MediaKind::Image)
            }
            Self::AfterTool(tool) => run.tools_run.contains(tool),
            Self::SenderRole(roles) => messages.last().is_some_and(|message| {
                roles.iter().any(|role| match role {
                    SenderRole::Member => message.sender.role == Role::Member,
                    SenderRole::Admin => message.sender.role == Role::Admin,
                    SenderRole::Owner => message.sender.role == Role::Owner,
                    SenderRole::BotAdmin => message.is_from_admin(&run.scope.settings),
                })
            }),
        }
    }
}

async fn bot_spoke_last(
    utterance: &Utterance<'_>,
    log: &dyn Log,
    known: &mut HashMap<Seq, bool>,
) -> anyhow::Result<bool> {
    let Some(first) = utterance.messages.first() else { return Ok(false) };
    if let Some(&follows_bot) = known.get(&first.seq) {
        return Ok(follows_bot);
    }
    // More than one, since notes and summaries are logged between the lines.
    let query = MessageQuery { before: Some(first.seq), ..MessageQuery::latest(&first.chat, 10) };
    let earlier = log.messages(query).await?;
    let last = earlier.iter().find(|message| message.is_from_person() || message.origin == Origin::Bot);
    let follows_bot = last.is_some_and(|message| message.origin == Origin::Bot);
    known.insert(first.seq, follows_bot);
    Ok(follows_bot)
}

#[cfg(test)]
mod tests {
    use liao_core::message::Message;
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{LIN, ZHOU, message, run};

    fn hits(rules: &Value, triggers: Vec<Message>) -> bool {
        let rules = Rules::new(serde_json::from_value(rules.clone()).unwrap()).unwrap();
        Utterance::all_of(&run(triggers, Vec::new())).iter().any(|utterance| rules.simple_ones_hold(utterance))
    }

    #[test]
    fn rules_on_text_must_all_hold() {
        let single = json!([{ "type": "single_keyword", "keyword": "Rust" }]);
        let any = json!([{ "type": "any_keywords", "keywords": ["报错", "panic"] }]);
        let min = json!([{ "type": "min_keywords", "keywords": ["机票", "酒店", "签证"], "count": 2 }]);
        let both =
            json!([{ "type": "regex", "pattern": r"^订单 ?\d{4}" }, { "type": "single_keyword", "keyword": "退款" }]);
        let cases = [
            ("rust 报错了", [true, true, false, false]),
            ("机票机票", [false; 4]),
            ("机票和酒店", [false, false, true, false]),
            ("订单 1234 到哪了", [false; 4]),
            ("订单 1234 要退款", [false, false, false, true]),
            ("你好", [false; 4]),
        ];
        for (text, expected) in cases {
            assert_eq!(
                [&single, &any, &min, &both].map(|rules| hits(rules, vec![message(1, LIN, text)])),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn only_one_senders_messages_add_up() {
        let pair = json!([{ "type": "min_keywords", "keywords": ["机票", "酒店"], "count": 2 }]);
        assert!(hits(&pair, vec![message(1, LIN, "机票"), message(2, LIN, "酒店")]));
        assert!(!hits(&pair, vec![message(1, LIN, "机票"), message(2, ZHOU, "酒店")]));
    }
}
