//! `[[qq_official]]`, `[[telegram]]` and `[[satori]]`.

use liao_core::{
    ids::{AccountId, Realm},
    settings::BadSetting,
};
use liao_qq_official::QqOfficialSettings;
use liao_satori::SatoriSettings;
use liao_telegram::TelegramSettings;
use serde::Deserialize;
use serde_json::Value;

use super::{
    problem::{Fault, table, typed},
    rewrite::set_key,
};

/// The key that opens a port, which set-up never writes.
pub(crate) const FILE_ONLY: &str = "webhook_listen";

/// A platform that liao dials.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlatformKind {
    /// QQ's official Bot API.
    QqOfficial,
    /// Telegram.
    Telegram,
    /// A Satori server.
    Satori,
}

impl PlatformKind {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::QqOfficial, Self::Telegram, Self::Satori];

    /// The name of its tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::QqOfficial => "qq_official",
            Self::Telegram => "telegram",
            Self::Satori => "satori",
        }
    }
}

/// One table of a platform, as it is written.
#[derive(Clone, PartialEq)]
pub struct PlatformTable {
    /// Its platform.
    pub kind: PlatformKind,
    /// Its keys.
    pub values: Value,
}

impl PlatformTable {
    /// What is wrong with it, if anything is.
    pub fn problem(&self) -> Option<String> {
        self.read().err().map(|fault| format!("`{}` {}", fault.path.join("."), fault.message))
    }

    fn read(&self) -> Result<PlatformSettings, Fault> {
        let settings = match self.kind {
            PlatformKind::QqOfficial => PlatformSettings::QqOfficial(typed(&self.values)?),
            PlatformKind::Telegram => PlatformSettings::Telegram(typed(&self.values)?),
            PlatformKind::Satori => PlatformSettings::Satori(typed(&self.values)?),
        };
        settings.validate()?;
        Ok(settings)
    }

    /// Adds it to the settings in `tree`, in place of one for the same account. That one's listener stays.
    pub(crate) fn add_to(&self, tree: &mut Value) -> anyhow::Result<()> {
        let account = self.account();
        let mut tables = tree[self.kind.name()].as_array().cloned().unwrap_or_default();
        let is_earlier = |values: &Value| Self { kind: self.kind, values: values.clone() }.account() == account;
        match tables.iter_mut().find(|other| account.is_some() && is_earlier(other)) {
            Some(earlier) => {
                let kept = std::mem::replace(earlier, self.values.clone())[FILE_ONLY].take();
                set_key(earlier, &[FILE_ONLY], kept)?;
            }
            None => tables.push(self.values.clone()),
        }
        set_key(tree, &[self.kind.name()], tables.into())
    }

    /// Takes it out of the settings in `tree`.
    pub(crate) fn remove_from(&self, tree: &mut Value) -> anyhow::Result<()> {
        let mut tables = tree[self.kind.name()].as_array().cloned().unwrap_or_default();
        tables.retain(|other| *other != self.values);
        set_key(tree, &[self.kind.name()], if tables.is_empty() { Value::Null } else { tables.into() })
    }

    fn account(&self) -> Option<AccountId> {
        self.read().ok().map(|settings| settings.account())
    }
}

/// What one such table says.
#[derive(Clone)]
#[expect(missing_docs, reason = "each variant is named after its platform")]
pub enum PlatformSettings {
    QqOfficial(QqOfficialSettings),
    Telegram(TelegramSettings),
    Satori(SatoriSettings),
}

impl PlatformSettings {
    fn validate(&self) -> Result<(), BadSetting> {
        match self {
            Self::QqOfficial(settings) => settings.validate(),
            Self::Telegram(settings) => settings.validate(),
            Self::Satori(settings) => settings.validate(),
        }
    }

    /// Its account, or what stands for those of a Satori server.
    pub fn account(&self) -> AccountId {
        match self {
            Self::QqOfficial(settings) => settings.account(),
            Self::Telegram(settings) => settings.account(),
            Self::Satori(settings) => settings.account(),
        }
    }

    /// Whether `account` may be one that it brings.
    pub fn brings(&self, account: &AccountId) -> bool {
        let own = self.account();
        *account == own || (account.realm() != own.realm() && is_within(&account.realm(), &own.realm()))
    }
}

/// Whether `realm` is `whole` or, as `satori.discord` is of `satori`, a part of it.
pub(crate) fn is_within(realm: &Realm, whole: &Realm) -> bool {
    realm.as_str().strip_prefix(whole.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// A table that has passed every check.
#[derive(Clone)]
pub struct ConfiguredPlatform {
    /// As it is written.
    pub table: PlatformTable,
    /// What it says.
    pub settings: PlatformSettings,
}

pub(super) fn resolve(tree: &Value) -> Result<Vec<ConfiguredPlatform>, Fault> {
    let mut platforms: Vec<ConfiguredPlatform> = Vec::new();
    for kind in PlatformKind::ALL {
        if tree[kind.name()].is_object() {
            let fault = Fault::at(kind.name(), "must be a list");
            return Err(fault.suggest(format!("write its header as `[[{}]]`", kind.name())));
        }
        for (place, values) in table::<Vec<Value>>(tree, kind.name())?.into_iter().enumerate() {
            let in_table = |fault: Fault| fault.within(&[kind.name(), &place.to_string()]);
            let table = PlatformTable { kind, values };
            let settings = table.read().map_err(in_table)?;
            if platforms.iter().any(|other| other.settings.account() == settings.account()) {
                return Err(in_table(Fault::at("", "an earlier table is for the same account").suggest("remove it")));
            }
            platforms.push(ConfiguredPlatform { table, settings });
        }
    }
    Ok(platforms)
}
