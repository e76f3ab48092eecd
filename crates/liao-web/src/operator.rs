//! The port through which the API reads and changes what only the program knows: `liao.toml`, providers, the gateway.

use std::{collections::BTreeMap, net::SocketAddr};

use liao_core::{async_trait, catalogue::Language, ids::AccountId, model::Price, services::PersonaChoice};
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What the program does for the dashboard. One chat's settings go through [`liao_core::services::ChatEditor`] instead.
///
/// | Rule | Kept by |
/// |---|---|
/// | Only keys on an allow-list are changed. None holds a command, a path, an address or a key, or can switch on or widen `system_tools`. | this crate, before it calls [`edit`](Self::edit) |
/// | Of a plugin's table, only switches and numbers reach the browser. | this crate |
/// | Of an external plugin's table, only what its manifest puts into the form does, and no secret. | the implementation |
/// | The gateway's token is withheld while `system_tools` has a table, since it lets its holder speak as an admin. | this crate |
/// | No [`Connection`] is saved while `system_tools` has a table, since a model's server can call an admin's tools. | this crate |
/// | Likewise no platform is saved and no [`AdminCode`] shown, since either makes an admin. | this crate |
/// | No view and no error text holds a provider's key, its headers, or credentials in its address. | the implementation |
/// | A stored key goes to no new address. | both: an address only comes in a [`Connection`], with a key; the implementation drops all stored credentials when the address is new |
/// | A change is checked first, keeps the file's comments, and is in force when the call returns. | the implementation |
///
/// The text of an error is shown to the operator, so it should name the key and the cause.
#[async_trait]
pub trait Operator: Send + Sync {
    /// The settings in force that [`liao_core::settings::Settings`] does not hold.
    fn settings(&self) -> SettingsView;

    /// What keeps `liao.toml`, as it is on disk, from doing what it says.
    fn problems(&self) -> SettingsProblems;

    /// Makes all of these edits to `liao.toml`, or none. Only an edit of its `enable` switches a plugin on or off.
    async fn edit(&self, edits: Vec<Edit>) -> anyhow::Result<()>;

    /// Replaces the text of the bot's persona, or with none, goes back to the built-in one.
    async fn set_persona(&self, persona: Option<&str>) -> anyhow::Result<()>;

    /// The personas in `personas/` that were not written for one chat.
    async fn personas(&self) -> Vec<PersonaChoice>;

    /// Gives the bot one of its [`personas`](Self::personas).
    async fn choose_persona(&self, file: &str) -> anyhow::Result<()>;

    /// Adds a file to `personas/`, and replaces none. A refusal is worded in `language`.
    async fn add_persona(&self, source: PersonaSource, language: Language) -> anyhow::Result<PersonaChoice>;

    /// What to save so that the persona `text` has this name, these aliases and this voice.
    fn persona_with_names(&self, name: &str, aliases: &[&str], voice: &str, text: &str) -> String;

    /// The providers that liao knows.
    fn presets(&self) -> Vec<Preset>;

    /// Makes one small call to the draft's first model, of the kind that its tasks make, saving nothing.
    async fn test_provider(&self, draft: &ProviderDraft) -> anyhow::Result<()>;

    /// Adds the provider, or changes the one of that name. It leaves `[tasks]` alone.
    async fn save_provider(&self, draft: &ProviderDraft) -> anyhow::Result<()>;

    /// Removes a provider. It is an error while a task or a chat names one of its models.
    async fn remove_provider(&self, name: &str) -> anyhow::Result<()>;

    /// The platforms beside OneBot.
    fn platforms(&self) -> Vec<PlatformEntry>;

    /// Adds a platform's table, in place of one for the same account.
    async fn save_platform(&self, draft: PlatformDraft) -> anyhow::Result<()>;

    /// Removes the table for this account.
    async fn remove_platform(&self, account: &AccountId) -> anyhow::Result<()>;

    /// A code for each platform that has no admin.
    fn admin_codes(&self) -> anyhow::Result<Vec<AdminCode>>;

    /// What to paste into NapCat, or nothing while its port is closed.
    fn gateway(&self) -> Option<Gateway>;
}

/// What a new file in `personas/` is made from.
#[derive(Debug, Clone)]
pub enum PersonaSource {
    /// A text or a character card.
    Upload {
        /// The name that its file had, which is only a hint.
        name: String,
        /// Its content.
        bytes: Vec<u8>,
    },
    /// A card that is in `personas/` already.
    RenamedCard {
        /// Its file.
        file: String,
        /// The copy's name; if empty, the card's own.
        name: String,
        /// The copy's aliases.
        aliases: Vec<String>,
        /// The copy's voice; may be empty.
        voice: String,
    },
}

/// The settings that belong to the program.
#[derive(Debug, Clone, Default)]
pub struct SettingsView {
    /// The plugins that are installed, external ones included, and whether each is switched on.
    pub installed: BTreeMap<String, bool>,
    /// `[[providers]]`.
    pub providers: Vec<Provider>,
    /// `[tasks]`: the lists that are set, of `provider/model`.
    pub tasks: BTreeMap<String, Vec<String>>,
    /// The Rust plugins that have a table, built in or an embedder's, on or off.
    pub plugins: Vec<PluginTable>,
    /// The settings that external plugins have put into the dashboard's form.
    pub external: Vec<ExternalSetting>,
}

/// What keeps `liao.toml` from doing what it says.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct SettingsProblems {
    /// Why none of the file is in force, but the last good settings.
    pub mistake: Option<String>,
    /// The keys that are valid, and have changed in a way that takes a restart.
    pub awaiting_restart: Vec<String>,
    /// What is allowed but probably not meant.
    pub warnings: Vec<String>,
}

/// A setting of an external plugin.
#[derive(Debug, Clone)]
pub struct ExternalSetting {
    /// The plugin's name.
    pub plugin: String,
    /// Its key in the plugin's table.
    pub key: String,
    /// The JSON Schema of its value.
    pub schema: Value,
    /// Its value now; null for a secret.
    pub value: Value,
}

/// A Rust plugin's settings.
#[derive(Debug, Clone)]
pub struct PluginTable {
    /// Its name.
    pub name: String,
    /// Whether it is switched on.
    pub enabled: bool,
    /// Its [`IN_DASHBOARD`](liao_core::plugin::Configurable::IN_DASHBOARD).
    pub in_dashboard: bool,
    /// The JSON Schema of its settings, as [`liao_core::tool::schema_of`] gives it.
    pub schema: Value,
    /// Its table as the file has it, or null.
    pub table: Value,
}

/// One change to `liao.toml`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// The key, such as `["limits", "daily_cost"]`. Missing tables are created.
    pub path: Vec<String>,
    /// Its new value. Null removes the key.
    pub value: Value,
}

/// A provider, without its secrets.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Provider {
    /// Its name in `[tasks]`.
    pub name: String,
    /// Its protocol, such as `openai-completions`.
    pub protocol: String,
    /// Its address.
    pub base_url: String,
    /// Whether it has a key.
    pub has_key: bool,
    /// Its models.
    pub models: Vec<Model>,
}

/// A model, under the keys that it has in `liao.toml`. A key that is unset is left out of the file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// Its name at the provider.
    pub name: String,
    /// The most tokens that a request and its answer may have together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    /// The most tokens that it may write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// What it takes, such as `text` and `image`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// What a million tokens cost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
}

/// A provider that liao knows.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Preset {
    /// Its name in the settings, such as `deepseek`.
    pub name: String,
    /// Its name for people.
    pub title: String,
    /// Its protocol.
    pub protocol: String,
    /// Its address.
    pub base_url: String,
    /// Models to start with; may be empty.
    pub models: Vec<Model>,
}

/// A provider as the operator wants it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderDraft {
    /// Its name.
    pub name: String,
    /// How to reach it. Without one, the stored provider of this name keeps its own.
    #[serde(default)]
    pub connection: Option<Connection>,
    /// All of its models. One that is stored under the same name keeps the keys that this type does not have.
    pub models: Vec<Model>,
    /// The models that the caller last read. With these, only what differs in `models` is changed, and whatever else
    /// was changed meanwhile stays.
    #[serde(default)]
    pub based_on: Option<Vec<Model>>,
    /// Refuses to change a provider that has this name already.
    #[serde(default)]
    pub only_new: bool,
}

/// An address with its key. A new address inherits nothing of the stored provider but its models: `api_key_env`,
/// headers and a proxy go too.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// The protocol.
    pub protocol: String,
    /// The address.
    pub base_url: String,
    /// The key; empty for a server that wants none.
    #[schemars(with = "String")]
    pub api_key: SecretString,
}

/// A platform's table, without its secrets.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PlatformEntry {
    /// `qq_official`, `telegram` or `satori`.
    pub kind: String,
    /// Its account, or what stands for those of a Satori server.
    pub account: AccountId,
}

/// A platform's table as the operator wants it.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlatformDraft {
    /// `qq_official`, `telegram` or `satori`.
    pub kind: String,
    /// Its keys, as in `liao.toml`.
    pub values: Map<String, Value>,
    /// Whether OneBot is switched off with it.
    #[serde(default)]
    pub closes_onebot: bool,
}

/// A code that makes its first sender an admin.
#[derive(Clone, Serialize, JsonSchema)]
pub struct AdminCode {
    /// The realm in which it works, such as `telegram`. Without one it works in any.
    pub realm: Option<String>,
    /// The code.
    pub code: String,
}

/// Where a gateway dials in.
#[derive(Debug, Clone)]
pub struct Gateway {
    /// The address that is listened on.
    pub listen: SocketAddr,
    /// The token.
    pub token: SecretString,
    /// Why the latest gateway to dial in was refused, if it was.
    pub refusal: Option<String>,
}
