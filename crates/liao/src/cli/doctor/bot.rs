//! What only the running bot knows: its gateways, its accounts, its plugins and MCP servers.

use anyhow::ensure;
use liao::{FetchRequest, Host, UserId, config::Config, web::dialable};
use secrecy::ExposeSecret;
use serde::{Deserialize, de::DeserializeOwned};

use super::Finding;

#[derive(Deserialize)]
struct Status {
    accounts: Vec<Account>,
    store_problem: Option<String>,
}

#[derive(Deserialize)]
struct Account {
    id: UserId,
    connected: bool,
    online: Option<bool>,
    can_send: Option<bool>,
}

#[derive(Deserialize)]
struct Plugin {
    name: String,
    problem: Option<String>,
    components: Vec<String>,
}

pub(super) async fn examine(config: &Config, host: &Host) -> Vec<Finding> {
    let address = dialable(config.web.listen);
    let asked = async { anyhow::Ok((ask(config, host, "status").await?, ask(config, host, "plugins").await?)) };
    let (status, plugins): (Status, Vec<Plugin>) = match asked.await {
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
        "in NapCat, switch on a WebSocket client for ws://{}/onebot/v11/ws with `onebot.token`; liao's log names the \
         cause of each refusal",
        dialable(config.onebot.listen)
    );
    if status.accounts.is_empty() {
        findings.push(Finding::fail("gateway", "none has connected", &dial));
    }
    findings.extend(status.accounts.iter().flat_map(|account| account.findings(&dial)));
    findings.extend(plugins.iter().filter_map(Plugin::finding));
    findings
}

/// Gets `path` from the API of the running bot.
pub async fn ask<T: DeserializeOwned>(config: &Config, host: &Host, path: &str) -> anyhow::Result<T> {
    let get = FetchRequest::get(format!("http://{}/api/v1/{path}", dialable(config.web.listen)), 16 << 20);
    let headers = vec![("Authorization".into(), format!("Bearer {}", config.web.token.expose_secret()))];
    let answer = host.fetcher.fetch(FetchRequest { headers, configured: true, ..get }).await?;
    ensure!(answer.status != 401, "it does not take `web.token`");
    ensure!(answer.status == 200, "status {}", answer.status);
    Ok(serde_json::from_slice(&answer.body)?)
}

impl Account {
    fn findings(&self, dial: &str) -> Vec<Finding> {
        let [gateway, login, sending] = ["gateway", "login", "sending"].map(|link| format!("{link} {}", self.id));
        if !self.connected {
            return vec![Finding::fail(&gateway, "was connected, and no longer is", dial)];
        }
        let login = match self.online {
            Some(true) => Finding::ok(&login, "online"),
            Some(false) => Finding::fail(&login, "logged out of QQ", "log in again in NapCat"),
            None => Finding::warn(&login, "the gateway has not said", "switch on the gateway's heartbeat"),
        };
        let restricted = "QQ may have restricted the account; log in on a phone and follow its notice";
        let sending = match self.can_send {
            Some(true) => Finding::ok(&sending, "messages get through"),
            Some(false) => Finding::fail(&sending, "the last messages did not get through", restricted),
            None => Finding::warn(&sending, "nothing was sent since the start", "write to the bot, and check again"),
        };
        vec![Finding::ok(&gateway, "connected"), login, sending]
    }
}

impl Plugin {
    /// Built-in plugins that work go without saying.
    fn finding(&self) -> Option<Finding> {
        let check = format!("plugin {}", self.name);
        match &self.problem {
            Some(problem) => Some(Finding::fail(&check, problem, "correct its settings or its files; it is retried")),
            None if self.name == "mcp" && !self.components.is_empty() => {
                Some(Finding::ok("MCP servers", format!("{} tools on offer", self.components.len())))
            }
            None => None,
        }
    }
}
