//! The first `liao.toml`.

use std::net::{IpAddr, SocketAddr};

use anyhow::ensure;
use liao_core::ids::UserId;
use liao_models::Protocol;
use liao_onebot::OneBotSettings;
use liao_web::WebSettings;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{BUILT_IN, Config, PlatformTable, SettingsFile, Stamps, set_key};
use crate::Home;

const TEMPLATE: &str = include_str!("template.toml");
const PROVIDER: &str = "main";

/// What a first start finds out.
#[derive(Default)]
pub struct FirstSettings {
    /// The model that talks.
    pub model: Option<FirstModel>,
    /// The platform that it uses in place of OneBot.
    pub platform: Option<PlatformTable>,
    /// The bot's admin.
    pub admin: Option<UserId>,
    /// The name of its time zone.
    pub time_zone: Option<String>,
    /// The address for both listeners of a new file, in place of loopback.
    pub listen_ip: Option<IpAddr>,
}

/// A provider with one model.
pub struct FirstModel {
    /// The model's name at the provider.
    pub name: String,
    /// The known service that the provider is, if any.
    pub preset: Option<String>,
    /// The API that it speaks.
    pub protocol: Protocol,
    /// The provider's address.
    pub base_url: String,
    /// Its key; empty if it wants none.
    pub api_key: SecretString,
}

impl FirstSettings {
    /// Writes a commented `liao.toml`, or adds what was found out to one that has no provider yet.
    pub fn write(self, home: &Home) -> anyhow::Result<()> {
        let path = home.settings_file();
        let is_new = !path.exists();
        let file = if is_new { SettingsFile::parse(&path, TEMPLATE.into())? } else { SettingsFile::read(&path)? };
        let has_provider = file.tree.get("providers").is_some_and(|providers| *providers != json!([]));
        ensure!(is_new || !has_provider, "{} has a provider already", path.display());
        let mut tree = file.tree.clone();
        set_key(&mut tree, &["providers"], Value::Null)?;
        if let Some(FirstModel { name, preset, protocol, base_url, api_key }) = self.model {
            let actor = format!("{PROVIDER}/{name}");
            let api_key = Some(api_key.expose_secret()).filter(|key| !key.is_empty());
            let provider = json!({
                "name": PROVIDER, "preset": preset, "protocol": protocol, "base_url": base_url, "api_key": api_key,
                "models": [{ "name": name }],
            });
            set_key(&mut tree, &["providers"], json!([provider]))?;
            set_key(&mut tree, &["tasks", "actor"], json!([actor]))?;
        }
        if let Some(platform) = self.platform {
            platform.add_to(&mut tree)?;
            set_key(&mut tree, &["onebot", "enable"], false.into())?;
        }
        if let Some(admin) = self.admin {
            set_key(&mut tree, &["bot", "admins"], json!([admin]))?;
        }
        if let Some(zone) = self.time_zone {
            set_key(&mut tree, &["bot", "time_zone"], zone.into())?;
        }
        if let Some(ip) = self.listen_ip.filter(|_| is_new) {
            for (table, port) in
                [("onebot", OneBotSettings::default().listen.port()), ("web", WebSettings::default().listen.port())]
            {
                set_key(&mut tree, &[table, "listen"], json!(SocketAddr::new(ip, port)))?;
            }
        }
        Config::check(home, BUILT_IN, file.with_tree(&tree)?, Stamps::default())?.file.save()
    }
}
