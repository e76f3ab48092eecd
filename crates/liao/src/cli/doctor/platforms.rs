//! The accounts on the platforms that liao dials.

use liao::{
    bot::AccountStatus,
    catalogue::{Language, Localize},
    config::Config,
};

use super::report::Finding;

/// The running bot is asked and not the platform, since a second connection would disturb the first.
pub(super) fn examine(config: &Config, accounts: &[&AccountStatus], language: Language) -> Vec<Finding> {
    let mut findings = Vec::new();
    for platform in config.platforms.iter().map(|platform| &platform.settings) {
        if !accounts.iter().any(|account| platform.brings(&account.id)) {
            let check = format!("platform {}", platform.account());
            findings.push(Finding::warn(&check, "it is still connecting", "check again in a moment"));
        }
    }
    for account in accounts {
        findings.push(connection(account, language));
        if account.connected {
            findings.push(sending(account));
            findings.extend(admin(config, account));
        }
    }
    findings
}

fn connection(account: &AccountStatus, language: Language) -> Finding {
    let check = format!("platform {}", account.id);
    match &account.trouble {
        _ if account.elsewhere => Finding::ok(&check, "another node serves this account"),
        Some(trouble) if trouble.is_warning() => {
            Finding::warn(&check, trouble.localize(language), trouble.remedy(language))
        }
        Some(trouble) => Finding::fail(&check, trouble.localize(language), trouble.remedy(language)),
        None if account.connected && account.online != Some(false) => Finding::ok(&check, "connected"),
        None => Finding::fail(&check, "logged out", "check this account, and its connection to its platform"),
    }
}

fn sending(account: &AccountStatus) -> Finding {
    let check = format!("sending {}", account.id);
    match account.can_send {
        Some(true) => Finding::ok(&check, "messages get through"),
        Some(false) => {
            Finding::fail(&check, "the last messages did not get through", "`/why` and the log name the cause")
        }
        None => Finding::warn(&check, "nothing was sent since the start", "write to the bot, and check again"),
    }
}

fn admin(config: &Config, account: &AccountStatus) -> Option<Finding> {
    let has_admin = config.settings.bot.admins.iter().any(|admin| admin.realm() == account.id.realm());
    let fix = "send it the one-time code that liao prints at its start, or one from `/admin`";
    (!has_admin).then(|| Finding::warn(&format!("admin {}", account.id), "nobody is an admin on this platform", fix))
}
