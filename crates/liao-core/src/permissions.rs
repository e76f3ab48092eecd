//! Who may use which tool.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{
        Error, MapAccess, Visitor,
        value::{MapAccessDeserializer, StrDeserializer},
    },
};
use wildmatch::WildMatch;

use crate::{
    ids::{ChatKey, UserId},
    settings::Settings,
    tool::ToolSpec,
};

/// The people behind a run. It has the rights that all of them share, so it can shrink but never grow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Authority {
    senders: BTreeSet<UserId>,
    /// Whether someone unknown or simulated is among them.
    anonymous: bool,
}

impl Authority {
    /// The rights of one person.
    pub fn of(sender: UserId) -> Self {
        Self { senders: BTreeSet::from([sender]), anonymous: false }
    }

    /// Only what anyone may do.
    pub fn anonymous() -> Self {
        Self { senders: BTreeSet::new(), anonymous: true }
    }

    /// The rights that all of `parts` share; anonymous if there are none.
    pub fn shared(parts: impl IntoIterator<Item = Self>) -> Self {
        let both = |mut left: Self, right: Self| {
            left.senders.extend(right.senders);
            left.anonymous |= right.anonymous;
            left
        };
        parts.into_iter().reduce(both).unwrap_or_else(Self::anonymous)
    }

    /// Whether there are senders, all known, and `test` holds for each.
    pub fn all(&self, test: impl Fn(&UserId) -> bool) -> bool {
        !self.anonymous && !self.senders.is_empty() && self.senders.iter().all(test)
    }

    /// Whether only the bot's admins are behind it.
    pub fn is_admin(&self, settings: &Settings) -> bool {
        self.all(|sender| settings.is_admin(sender))
    }

    /// The one person behind it, if there is exactly one.
    pub fn sole(&self) -> Option<&UserId> {
        self.senders.first().filter(|&first| self.all(|sender| sender == first))
    }
}

/// Who may use a tool or a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The bot's admins.
    Admin,
    /// The ids in the rule's `white_list`.
    WhiteList,
    /// Everyone.
    Anyone,
    /// Everyone but the bot's admins.
    Passerby,
    /// No one.
    Nobody,
}

/// One entry of `[permissions]`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Who may use it.
    pub level: Level,
    /// Whether it is for private chats only.
    #[serde(default)]
    pub private_only: bool,
    /// The ids for the level `white_list`.
    #[serde(default, alias = "ids", skip_serializing_if = "Vec::is_empty")]
    pub white_list: Vec<UserId>,
}

impl Rule {
    /// Everyone, everywhere.
    pub const ANYONE: Self = Self { level: Level::Anyone, private_only: false, white_list: Vec::new() };
    /// Admins, in private: in a group, other people's words are in the admin's context.
    pub const ADMIN_IN_PRIVATE: Self = Self { level: Level::Admin, private_only: true, white_list: Vec::new() };

    /// Whether `authority` passes this rule in `chat`.
    pub fn allows(&self, authority: &Authority, chat: &ChatKey, admins: &[UserId]) -> bool {
        let level_holds = match self.level {
            Level::Anyone => true,
            Level::Nobody => false,
            Level::Admin => authority.all(|sender| admins.contains(sender)),
            Level::Passerby => authority.all(|sender| !admins.contains(sender)),
            Level::WhiteList => authority.all(|sender| self.white_list.contains(sender)),
        };
        level_holds && !(self.private_only && chat.is_group())
    }
}

/// A rule as it is written: a table, or only its level.
struct WrittenRule(Rule);

// An untagged enum would not say which key or value is wrong.
impl<'de> Deserialize<'de> for WrittenRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct LevelOrTable;

        impl<'de> Visitor<'de> for LevelOrTable {
            type Value = Rule;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a level such as \"anyone\", or a table")
            }

            fn visit_str<E: Error>(self, level: &str) -> Result<Rule, E> {
                Ok(Rule { level: Level::deserialize(StrDeserializer::new(level))?, ..Rule::ANYONE })
            }

            fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<Rule, M::Error> {
                Rule::deserialize(MapAccessDeserializer::new(table))
            }
        }

        deserializer.deserialize_any(LevelOrTable).map(Self)
    }
}

/// A table of permissions: rules by tool name or by pattern, in which `*` and `?` are wildcards.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(into = "BTreeMap<String, Rule>")]
#[schemars(with = "BTreeMap<String, Rule>")]
pub struct Permissions {
    rules: BTreeMap<String, Rule>,
    /// Longest first, so that the most specific wins.
    patterns: Vec<(WildMatch, Rule)>,
}

impl Permissions {
    /// The entry of exactly this name.
    pub fn named(&self, name: &str) -> Option<&Rule> {
        self.rules.get(name)
    }

    /// The entries, by name or pattern.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Rule)> {
        self.rules.iter().map(|(name, rule)| (name.as_str(), rule))
    }

    /// The entry for a tool: that of its name, else the longest pattern that matches.
    ///
    /// A pattern never opens a tool whose default is for admins, so `"*" = anyone` does not hand out the shell.
    /// None stands for an essential tool, so `"*" = nobody` does not silence a companion.
    pub fn entry_for(&self, tool: &ToolSpec) -> Option<&Rule> {
        let name = &tool.name;
        let guarded = tool.default_rule.as_ref().is_some_and(|rule| rule.level == Level::Admin);
        let by_pattern = || {
            let (_, rule) = self.patterns.iter().find(|(pattern, _)| pattern.matches(name))?;
            (!tool.essential && (!guarded || rule.level == Level::Nobody)).then_some(rule)
        };
        self.named(name).or_else(by_pattern)
    }
}

impl<'de> Deserialize<'de> for Permissions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = BTreeMap::<String, WrittenRule>::deserialize(deserializer)?;
        Ok(written.into_iter().map(|(name, rule)| (name, rule.0)).collect::<BTreeMap<_, _>>().into())
    }
}

impl From<BTreeMap<String, Rule>> for Permissions {
    fn from(rules: BTreeMap<String, Rule>) -> Self {
        let mut patterns: Vec<_> = rules.iter().filter(|(name, _)| name.contains(['*', '?'])).collect();
        patterns.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        let patterns = patterns.into_iter().map(|(name, rule)| (WildMatch::new(name), rule.clone())).collect();
        Self { rules, patterns }
    }
}

impl From<Permissions> for BTreeMap<String, Rule> {
    fn from(permissions: Permissions) -> Self {
        permissions.rules
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ids::GroupId;

    const ADMIN: UserId = UserId::onebot(20000);
    const MEMBER: UserId = UserId::onebot(20001);

    fn passes(level: Level, authority: &Authority) -> bool {
        let rule = Rule { level, private_only: false, white_list: vec![MEMBER] };
        rule.allows(authority, &ChatKey::Group(GroupId::onebot(30001)), &[ADMIN])
    }

    #[test]
    fn a_run_has_only_the_rights_that_all_its_senders_share() {
        use Level::*;
        let levels = |authority: Authority| -> Vec<Level> {
            [Admin, WhiteList, Anyone, Passerby, Nobody]
                .into_iter()
                .filter(|&level| passes(level, &authority))
                .collect()
        };
        assert_eq!(levels(Authority::of(ADMIN)), [Admin, Anyone]);
        assert_eq!(levels(Authority::of(MEMBER)), [WhiteList, Anyone, Passerby]);
        assert_eq!(levels(Authority::shared([Authority::of(ADMIN), Authority::of(MEMBER)])), [Anyone]);
        assert_eq!(levels(Authority::shared([Authority::of(ADMIN), Authority::anonymous()])), [Anyone]);
        assert_eq!(levels(Authority::shared([])), [Anyone]);
    }

    #[test]
    fn the_same_digits_in_another_realm_have_no_rights() {
        assert!(!passes(Level::Admin, &Authority::of(UserId::from_static("forum:20000"))));
        assert!(!passes(Level::WhiteList, &Authority::of(UserId::from_static("forum:20001"))));
    }

    #[test]
    fn a_private_rule_holds_in_no_group_or_thread() {
        let allows =
            |chat: &str| Rule::ADMIN_IN_PRIVATE.allows(&Authority::of(ADMIN), &chat.parse().unwrap(), &[ADMIN]);
        assert_eq!(["private-20000", "group-30001", "group-30001~7"].map(allows), [true, false, false]);
    }

    #[test]
    fn a_name_wins_over_the_longest_pattern_and_no_pattern_opens_an_admins_tool() {
        let table = json!({
            "*": { "level": "anyone" },
            "files_*": "nobody",
            "files_read": { "level": "passerby" },
        });
        let permissions: Permissions = serde_json::from_value(table).unwrap();
        let tool = |name| ToolSpec::with_schema(name, "", &json!({}));
        let level = |name, default: Option<&Rule>| {
            permissions.entry_for(&ToolSpec { default_rule: default.cloned(), ..tool(name) }).map(|rule| rule.level)
        };
        assert_eq!(level("search", None), Some(Level::Anyone));
        assert_eq!(level("files_write", None), Some(Level::Nobody));
        assert_eq!(level("files_read", Some(&Rule::ADMIN_IN_PRIVATE)), Some(Level::Passerby));
        assert_eq!(level("bash", Some(&Rule::ADMIN_IN_PRIVATE)), None);
        assert_eq!(level("files_write", Some(&Rule::ADMIN_IN_PRIVATE)), Some(Level::Nobody));
        assert_eq!(Permissions::default().entry_for(&tool("search")), None);
        assert_eq!(permissions.entry_for(&tool("files_say").essential()), None);
    }
}
