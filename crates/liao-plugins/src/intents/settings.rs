//! `[plugins.intents]`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// `[plugins.intents]`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct IntentsSettings {
    /// The matchers. Each is read by itself, so that a broken one disables no other.
    #[schemars(with = "Vec<MatcherSettings>")]
    pub matchers: Vec<Value>,
}

/// A prompt, and when a run gets it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MatcherSettings {
    /// Its name.
    pub(super) name: String,
    /// The file whose text is added to the run.
    pub(super) prompt_file: PathBuf,
    /// What must all hold for one sender.
    pub(super) rules: Vec<RuleSettings>,
}

/// A condition on what one sender wrote, or on its context. Keywords ignore case.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum RuleSettings {
    /// The text has this keyword.
    SingleKeyword { keyword: String },
    /// The text has one of these keywords.
    AnyKeywords { keywords: Vec<String> },
    /// The text has at least `count` different ones of these keywords.
    MinKeywords { keywords: Vec<String>, count: usize },
    /// A message matches this regular expression.
    Regex { pattern: String },
    /// The text's cosine similarity to one of the examples reaches `threshold`. It needs the `embedding` task.
    Semantic {
        examples: Vec<String>,
        #[serde(default = "default_threshold")]
        threshold: f32,
    },
    /// The message before the sender's is the bot's.
    BotSpokeLast {},
    /// A message has a picture, or quotes one.
    HasPicture {},
    /// This tool has succeeded in the run.
    AfterTool { tool: String },
    /// The sender has one of these roles.
    SenderRole { roles: Vec<SenderRole> },
}

fn default_threshold() -> f32 {
    0.55
}

/// A sender's standing.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum SenderRole {
    /// An ordinary member of a group, or the other side of a private chat.
    Member,
    /// A group's admin.
    Admin,
    /// A group's owner.
    Owner,
    /// One of the bot's admins.
    BotAdmin,
}
