//! Asks at the first start which platform the bot is for, and for what that needs.

use dialoguer::Password;
use liao::{
    catalogue::Language,
    config::{PlatformKind, PlatformTable},
    qq_official::QqOfficialSettings,
    telegram::TelegramSettings,
};
use serde_json::{Map, Value};

use super::questions::{self, choose};

const CHOICES: [(&str, Option<PlatformKind>); 4] = [
    ("QQ，通过 NapCat 等协议端 (QQ, through NapCat or another OneBot gateway)", None),
    ("QQ 官方机器人 (QQ's official Bot API)", Some(PlatformKind::QqOfficial)),
    ("电报 Telegram", Some(PlatformKind::Telegram)),
    ("Satori：Discord、飞书、KOOK、钉钉等 (Discord, Feishu, KOOK, DingTalk and others)", Some(PlatformKind::Satori)),
];

enum Question {
    Secret(&'static str),
    /// With the answer that is offered.
    Text(&'static str, Option<&'static str>),
    /// The file needs no key for the usual answer.
    Usually(&'static str, &'static str),
}

/// Nothing for OneBot, whose gateway is told about liao instead.
pub fn ask() -> anyhow::Result<Option<PlatformTable>> {
    let chosen = choose("聊天平台 (platform)", &CHOICES.map(|(label, _)| label))?;
    let Some(kind) = CHOICES[chosen].1 else { return Ok(None) };
    eprintln!("{}", steps(kind));
    loop {
        let mut values = Map::new();
        for (key, question) in questions_for(kind) {
            values.extend(answer(question)?.map(|answer| (key.to_owned(), Value::from(answer))));
        }
        let table = PlatformTable { kind, values: values.into() };
        match table.problem() {
            Some(problem) => {
                eprintln!("{} ({problem})\n请重新输入 (once more, please)", Language::Zh.translate(&problem))
            }
            None => return Ok(Some(table)),
        }
    }
}

fn steps(kind: PlatformKind) -> &'static str {
    match kind {
        PlatformKind::QqOfficial => {
            "在 https://q.qq.com 创建机器人，复制 AppID 和 AppSecret；如果有 IP 白名单，加上本机的公网 IP。\n\
             (Create a bot at https://q.qq.com and copy its AppID and AppSecret. If it has an IP allowlist, add this machine.)"
        }
        PlatformKind::Telegram => {
            "给 @BotFather 发 /newbot，复制 token；再发 /setprivacy 选 Disable，它在群里才能收到 @。\n\
             (Send @BotFather /newbot and copy the token. Then send /setprivacy and choose Disable, so that it hears an @.)"
        }
        PlatformKind::Satori => {
            "在 Koishi 里启用 server-satori 插件和要用的平台的适配器。\n\
             (In Koishi, switch on the plugin server-satori and the adapters of your platforms.)"
        }
    }
}

fn questions_for(kind: PlatformKind) -> Vec<(&'static str, Question)> {
    use Question::*;
    match kind {
        PlatformKind::QqOfficial => vec![
            ("app_id", Text("AppID", None)),
            ("secret", Secret("AppSecret (输入不显示, hidden)")),
            ("api_url", Usually("接口地址 (API address)", QqOfficialSettings::API_URL)),
        ],
        PlatformKind::Telegram => vec![
            ("token", Secret("Token (输入不显示, hidden)")),
            ("proxy", Text("代理，如 http://127.0.0.1:7890，可留空 (proxy; optional)", None)),
            ("api_url", Usually("接口地址 (API address)", TelegramSettings::API_URL)),
        ],
        PlatformKind::Satori => vec![
            ("url", Text("地址 (server address)", Some("http://127.0.0.1:5140/satori"))),
            ("token", Secret("Token，可留空 (输入不显示, hidden; optional)")),
        ],
    }
}

fn answer(question: Question) -> anyhow::Result<Option<String>> {
    let (answer, usual) = match question {
        Question::Secret(prompt) => (Password::new().with_prompt(prompt).allow_empty_password(true).interact()?, ""),
        Question::Text(prompt, offered) => (questions::ask(prompt, offered).allow_empty(true).interact_text()?, ""),
        Question::Usually(prompt, usual) => (questions::ask(prompt, Some(usual)).interact_text()?, usual),
    };
    Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty() && answer != usual))
}
