//! Matchers, and how their rules are tested.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::ensure;
use liao_core::{MediaKind, MessageQuery, Origin, Role, Seq};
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
    /// The cheapest first.
    rules: Vec<Rule>,
}

enum Rule {
    Keywords { lowercase: BTreeSet<String>, count: usize },
    Regex(Regex),
    HasPicture,
    AfterTool(String),
    SenderRole(Vec<SenderRole>),
    BotSpokeLast,
    Semantic(Examples),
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
        ensure!(!settings.rules.is_empty(), "it has no rules");
        let mut rules = settings.rules.into_iter().map(Rule::new).collect::<Result<Vec<_>, _>>()?;
        rules.sort_by_key(|rule| (matches!(rule, Rule::Semantic(_)), matches!(rule, Rule::BotSpokeLast)));
        Ok(Self { name: settings.name, prompt: prompt_text::read(&home.join(settings.prompt_file))?, rules })
    }

    pub(super) fn needs_embeddings(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule, Rule::Semantic(_)))
    }

    pub(super) async fn matches(&self, utterance: &Utterance<'_>, cache: &mut RuleCache) -> anyhow::Result<bool> {
        for rule in &self.rules {
            if !rule.holds(utterance, cache).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Rule {
    fn new(settings: RuleSettings) -> anyhow::Result<Self> {
        Ok(match settings {
            RuleSettings::SingleKeyword { keyword } => Self::keywords(&[keyword], 1)?,
            RuleSettings::AnyKeywords { keywords } => Self::keywords(&keywords, 1)?,
            RuleSettings::MinKeywords { keywords, count } => Self::keywords(&keywords, count)?,
            RuleSettings::Regex { pattern } => Self::Regex(Regex::new(&pattern)?),
            RuleSettings::Semantic { examples, threshold } => Self::Semantic(Examples::new(examples, threshold)?),
            RuleSettings::BotSpokeLast {} => Self::BotSpokeLast,
            RuleSettings::HasPicture {} => Self::HasPicture,
            RuleSettings::AfterTool { tool } => Self::AfterTool(tool),
            RuleSettings::SenderRole { roles } => {
                ensure!(!roles.is_empty(), "`roles` is empty");
                Self::SenderRole(roles)
            }
        })
    }

    fn keywords(keywords: &[String], count: usize) -> anyhow::Result<Self> {
        let lowercase: BTreeSet<_> = keywords.iter().map(|keyword| keyword.to_lowercase()).collect();
        ensure!(!lowercase.is_empty() && !lowercase.contains(""), "a rule needs keywords, none of them empty");
        ensure!((1..=lowercase.len()).contains(&count), "`count` must be between 1 and the number of keywords");
        Ok(Self::Keywords { lowercase, count })
    }

    async fn holds(&self, utterance: &Utterance<'_>, cache: &mut RuleCache) -> anyhow::Result<bool> {
        let Utterance { run, messages, text, .. } = utterance;
        Ok(match self {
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
            Self::BotSpokeLast => bot_spoke_last(utterance, &mut cache.follows_bot).await?,
            Self::Semantic(examples) => examples.are_close_to(utterance, &mut cache.embeddings).await?,
        })
    }
}

async fn bot_spoke_last(utterance: &Utterance<'_>, known: &mut HashMap<Seq, bool>) -> anyhow::Result<bool> {
    let Some(first) = utterance.messages.first() else { return Ok(false) };
    if let Some(&follows_bot) = known.get(&first.seq) {
        return Ok(follows_bot);
    }
    // More than one, since notes and summaries are logged between the lines.
    let query = MessageQuery { before: Some(first.seq), ..MessageQuery::latest(&first.chat, 10) };
    let earlier = utterance.log.messages(query).await?;
    let last = earlier.iter().find(|message| message.is_from_person() || message.origin == Origin::Bot);
    let follows_bot = last.is_some_and(|message| message.origin == Origin::Bot);
    known.insert(first.seq, follows_bot);
    Ok(follows_bot)
}
