//! What only the running bot knows: its gateways, its accounts, its plugins and MCP servers.

use liao::{
    bot::AccountStatus,
    catalogue::Language,
    config::Config,
    host::Host,
    ids::Realm,
    mcp::Mcp,
    platform::{DownstreamState, DownstreamStatus},
    plugin::{Configurable, PluginStatus},
    web::dialable,
};
use serde::Deserialize;

use super::{platforms, report::Finding};
use crate::cli::listeners::{ask, gateway_url};

#[derive(Deserialize)]
struct Status {
    accounts: Vec<AccountStatus>,
    store_problem: Option<String>,
}

pub(super) async fn examine(config: &Config, host: &Host, language: Language) -> Vec<Finding> {
    let address = dialable(config.web.listen);
    let asked = async { anyhow::Ok((ask(config, host, "status").await?, ask(config, host, "plugins").await?)) };
    let (status, plugins): (Status, Vec<PluginStatus>) = match asked.await {
        Ok(answers) => answers,
        Err(error) => {
            let fix = "start it with `liao run`, or restart it if [web] has changed; only then can the gateway, the \
                       account and MCP servers be checked";
            return vec![Finding::fail("bot", format!("no answer at {address}: {error}"), fix)];
        }
    };
    let mut findings = vec![Finding::ok("bot", format!("runs at {address}"))];
    findings.extend(status.store_problem.map(|why| Finding::fail("store", why, "check the disk and the database")));
    let dial = format!(
        "in NapCat, switch on a WebSocket client for {} with any name, `onebot.token` and a reconnect interval of \
         1000; liao's log names the cause of each refusal",
        gateway_url(config.onebot.listen)
    );
    let is_dialled = |account: &&AccountStatus| config.platforms.iter().any(|it| it.settings.brings(&account.id));
    let (dialled, others): (Vec<_>, Vec<_>) = status.accounts.iter().partition(is_dialled);
    if others.is_empty() && config.uses_onebot() {
        findings.push(match config.platforms.is_empty() {
            true => Finding::fail("gateway", "none has connected", &dial),
            false => {
                Finding::warn("gateway", "none has connected", "if you use no NapCat, set `onebot.enable = false`")
            }
        });
    }
    findings.extend(others.into_iter().flat_map(|account| account_findings(account, &dial)));
    findings.extend(platforms::examine(config, &dialled, language));
    findings.extend(config.onebot.downstream.iter().flat_map(|bot| downstream_findings(bot.name(), &status.accounts)));
    findings.extend(plugins.iter().filter_map(plugin_finding));
    findings
}

fn account_findings(account: &AccountStatus, dial: &str) -> Vec<Finding> {
    let [gateway, login, sending] = ["gateway", "login", "sending"].map(|link| format!("{link} {}", account.id));
    if account.elsewhere {
        return vec![Finding::ok(&gateway, "another node serves this account")];
    }
    // Advice about NapCat and QQ would mislead whoever has attached another platform.
    let advice = |for_qq| match account.id.realm() == Realm::ONEBOT {
        true => for_qq,
        false => "check this account, and its connection to its platform",
    };
    if !account.connected {
        return vec![Finding::fail(&gateway, "was connected, and no longer is", advice(dial))];
    }
    let login = match account.online {
        Some(true) => Finding::ok(&login, "online"),
        Some(false) => Finding::fail(&login, "logged out", advice("log in to QQ again in NapCat")),
        None => Finding::warn(&login, "the gateway has not said", advice("switch on the gateway's heartbeat")),
    };
    let restricted = "QQ may have restricted the account; log in on a phone and follow its notice";
    let sending = match account.can_send {
        Some(true) => Finding::ok(&sending, "messages get through"),
        Some(false) => Finding::fail(&sending, "the last messages did not get through", advice(restricted)),
        None => Finding::warn(&sending, "nothing was sent since the start", "write to the bot, and check again"),
    };
    let connected = match account.media_withheld {
        None if account.id.realm() == Realm::ONEBOT => "connected; pictures and voice need `enableLocalFile2Url`",
        _ => "connected",
    };
    let findings = [Finding::ok(&gateway, connected), login, sending];
    findings.into_iter().chain(clock_finding(account)).chain(media_finding(account)).collect()
}

fn clock_finding(account: &AccountStatus) -> Option<Finding> {
    let skew = account.clock_skew_seconds?;
    let fix = "set the clock that is wrong, as with \
               `timedatectl set-ntp true`; reminders go by this machine's";
    Some(Finding::warn(&format!("clock {}", account.id), skew, fix))
}

fn media_finding(account: &AccountStatus) -> Option<Finding> {
    let detail = "the gateway does not hand over pictures or voice";
    let fix = "turn on `enableLocalFile2Url` in the gateway";
    account.media_withheld?.then(|| Finding::warn(&format!("media {}", account.id), detail, fix))
}

/// One for each account that has dialled the downstream bot `name`.
fn downstream_findings(name: &str, accounts: &[AccountStatus]) -> Vec<Finding> {
    let of_account = |account: &AccountStatus| {
        let DownstreamStatus { state, .. } = account.downstream.iter().find(|status| status.name == name)?;
        Some(downstream_finding(&format!("downstream {name} {}", account.id), *state))
    };
    let mut findings: Vec<_> = accounts.iter().filter_map(of_account).collect();
    if findings.is_empty() {
        findings.push(downstream_finding(&format!("downstream {name}"), DownstreamState::Waiting));
    }
    findings
}

fn downstream_finding(check: &str, state: DownstreamState) -> Finding {
    match state {
        DownstreamState::Connected => Finding::ok(check, "connected"),
        DownstreamState::Waiting => {
            Finding::warn(check, "not dialled yet", "connect the gateway first; restart liao if [onebot] has changed")
        }
        DownstreamState::Unreachable => {
            Finding::fail(check, "it cannot be reached", "start it, and check `onebot.downstream.url`")
        }
        DownstreamState::Refused => Finding::fail(
            check,
            "it refused the connection",
            "check `onebot.downstream.token` and the path \
             in `url`, and stop the gateway from dialling it too",
        ),
        DownstreamState::Stalled => Finding::fail(check, "it does not respond", "read its log, or restart it"),
    }
}

/// Built-in plugins that work go without saying.
fn plugin_finding(plugin: &PluginStatus) -> Option<Finding> {
    let check = format!("plugin {}", plugin.name);
    let tools = plugin.components.iter().filter(|signature| signature.contains(":tool:")).count();
    match &plugin.problem {
        Some(problem) => Some(Finding::fail(&check, problem, "correct its settings or its files; it is retried")),
        None if plugin.name == Mcp::NAME && tools > 0 => {
            Some(Finding::ok("MCP servers", format!("{tools} tools on offer")))
        }
        None => None,
    }
}
