//! Finding a model at the first start: from the environment, or by asking at the terminal.

use std::{
    env,
    io::{self, IsTerminal},
};

use anyhow::Context;
use dialoguer::Password;
use liao::{
    Home,
    catalogue::Language,
    config::{Config, FirstModel, FirstSettings, default_time_zone, time_zone_named},
    ids::UserId,
    models::{Check, Depth, Preset, Protocol, presets, probe},
    settings::BotSettings,
};

use super::{
    questions::{ask, choose},
    setup_platform, window,
};

const OPENAI: &str = "https://api.openai.com/v1";

/// What liao was started for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Serving,
    /// At the terminal, which needs no platform.
    Chatting,
}

/// Writes `liao.toml` if there is none, and looks for a model while it has no provider.
pub async fn if_needed(home: &Home, purpose: Purpose) -> anyhow::Result<()> {
    let is_new = !home.settings_file().exists();
    // After a double click, the browser asks.
    let at_terminal = io::stdin().is_terminal() && io::stderr().is_terminal() && !window::is_from_double_click();
    let from_environment = from_environment();
    let mut needs_platform = purpose == Purpose::Serving;
    let bot = if is_new {
        BotSettings::default()
    } else if from_environment.is_some() || at_terminal {
        let config = Config::load(home)?;
        if !config.providers.is_empty() {
            return Ok(());
        }
        needs_platform &= config.platforms.is_empty();
        config.settings.bot
    } else {
        return Ok(());
    };
    let listen_ip = listen_ip()?;
    let mut first = FirstSettings { model: from_environment, listen_ip, ..FirstSettings::default() };
    let asks = first.model.is_none() && at_terminal;
    if asks {
        eprintln!("liao 初次设置 (first start): {}", home.settings_file().display());
        first.model = ask_for_model()?;
        if first.model.is_some() && needs_platform {
            first.platform = setup_platform::ask()?;
        }
        // On the other platforms a one-time code makes the admin.
        if first.model.is_some() && first.platform.is_none() && bot.admins.is_empty() {
            first.admin = ask_for_admin()?;
        }
        if first.model.is_some() && bot.time_zone.is_none() {
            first.time_zone = Some(ask_for_time_zone(bot.language)?);
        }
    } else if first.model.is_none() && variable("OPENAI_API_KEY").or(variable("OPENAI_BASE_URL")).is_some() {
        tracing::warn!("the OPENAI_ variables are not used, because LIAO_MODEL does not name a model");
    }
    home.prepare()?;
    first.write(home)?;
    if asks { try_model(&Config::load(home)?).await } else { Ok(()) }
}

/// The address that a new `liao.toml` listens on, if that is not the loopback.
pub fn listen_ip() -> anyhow::Result<Option<std::net::IpAddr>> {
    variable("LIAO_LISTEN_IP").map(|ip| ip.parse()).transpose().context("LIAO_LISTEN_IP")
}

/// A key that was pasted wrongly shows here, rather than at the first message in QQ.
async fn try_model(config: &Config) -> anyhow::Result<()> {
    let Some(name) = config.model_names().next() else { return Ok(()) };
    eprintln!("正在测试 (trying) {name} …");
    match probe(&config.providers, &config.tasks, &name, Depth::Key).await?.key {
        Check::Failed(why) => {
            eprintln!("{why}\n请修改 liao.toml，保存后立即生效 (correct liao.toml; it applies when saved)\n")
        }
        Check::Passed | Check::Skipped => eprintln!("可以使用 (it answers)\n"),
    }
    Ok(())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn from_environment() -> Option<FirstModel> {
    Some(FirstModel {
        name: variable("LIAO_MODEL")?,
        preset: None,
        protocol: Protocol::OpenaiCompletions,
        base_url: variable("OPENAI_BASE_URL").unwrap_or_else(|| OPENAI.into()),
        api_key: variable("OPENAI_API_KEY").unwrap_or_default().into(),
    })
}

/// Nothing if the operator would rather use the dashboard.
fn ask_for_model() -> anyhow::Result<Option<FirstModel>> {
    let others =
        ["其他 OpenAI 兼容服务 (another OpenAI-compatible service)", "稍后在浏览器里设置 (later, in the browser)"];
    let labels: Vec<_> = presets().iter().map(|preset| preset.label).chain(others).collect();
    let chosen = choose("模型服务 (provider)", &labels)?;
    if chosen > presets().len() {
        return Ok(None);
    }
    let preset: Option<&Preset> = presets().get(chosen);
    let is_http = |url: &String| match url::Url::parse(url.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
        _ => Err("https://…/v1"),
    };
    let base_url = match preset.filter(|preset| preset.needs_key) {
        Some(hosted) => hosted.base_url.to_owned(),
        None => ask("地址 (base URL)", preset.map(|local| local.base_url)).validate_with(is_http).interact_text()?,
    };
    let api_key = Password::new().with_prompt("API key (输入不显示, hidden)").allow_empty_password(true).interact()?;
    let name =
        ask("模型 (model)", preset.and_then(|preset| preset.models.first()).map(|model| model.name)).interact_text()?;
    Ok(Some(FirstModel {
        name: name.trim().into(),
        preset: preset.map(|preset| preset.name.into()),
        protocol: preset.map(|preset| preset.protocol).unwrap_or_default(),
        base_url: base_url.trim().into(),
        api_key: api_key.trim().into(),
    }))
}

fn ask_for_admin() -> anyhow::Result<Option<UserId>> {
    let is_id = |text: &String| match text.parse::<UserId>() {
        // Smaller numbers stand for the API and the terminal.
        Ok(id) if id.as_onebot().is_none_or(|number| number > 1) => Ok(()),
        _ if text.trim().is_empty() => Ok(()),
        _ => Err("请输入数字 (digits, please)"),
    };
    let input = ask("你的 QQ 号，作为管理员，可留空 (your QQ number, as admin; optional)", None);
    Ok(input.allow_empty(true).validate_with(is_id).interact_text()?.parse().ok())
}

fn ask_for_time_zone(language: Language) -> anyhow::Result<String> {
    let is_known = |name: &String| time_zone_named(name.trim()).map(drop).ok_or("请写成 (write it like) Asia/Shanghai");
    let suggested = default_time_zone(language);
    let input = ask("时区，用于提醒 (time zone, for reminders)", suggested.iana_name());
    Ok(input.validate_with(is_known).interact_text()?.trim().into())
}
