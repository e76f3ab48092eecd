//! How the bot and its links are doing.

use axum::{Json, http::StatusCode};
use liao_core::{
    bot::AccountStatus,
    catalogue::Localize,
    model::Task,
    routes::{ApiError, Nothing},
    store::StoreError,
};
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Serialize;

use crate::{editable, error::Result, routes::Context};

/// How the bot is doing.
#[derive(Serialize, JsonSchema)]
pub(super) struct Status {
    /// liao's version.
    version: &'static str,
    /// The bot's name.
    name: String,
    /// The accounts that have connected to this node since it started, or have failed to.
    accounts: Vec<Account>,
    /// The model that talks, if one is set.
    model: Option<String>,
    /// The time zone in force, if it has a name.
    time_zone: Option<String>,
    /// Why the database takes no writes, or how it is damaged and what to do.
    store_problem: Option<String>,
    /// Whether that problem is damage, which does not pass by itself.
    store_damaged: bool,
}

#[derive(Serialize, JsonSchema)]
struct Account {
    #[serde(flatten)]
    status: AccountStatus,
    /// Its `trouble` and the remedy, in words.
    advice: Option<String>,
}

pub(super) async fn get(context: Context, _: Nothing, _: Nothing) -> Result<Json<Status>> {
    let bot = context.bot();
    let settings = bot.settings();
    let store_problem = context.shared.parts.store.health().err();
    let language = context.language;
    let explained = |status: AccountStatus| {
        let advice = status.trouble.as_ref().map(|it| format!("{} → {}", it.localize(language), it.remedy(language)));
        Account { status, advice }
    };
    Ok(Json(Status {
        version: env!("CARGO_PKG_VERSION"),
        name: settings.bot.name.clone(),
        accounts: bot.accounts.statuses().into_iter().map(explained).collect(),
        model: bot.models.model(&Task::Actor).map(|model| model.name.clone()),
        time_zone: settings.time_zone.iana_name().map(str::to_owned),
        store_damaged: matches!(store_problem, Some(StoreError::Damaged(_))),
        store_problem: store_problem.map(|problem| context.translate(&problem.to_string())),
    }))
}

/// How far the set-up has come, beside what the status tells.
#[derive(Serialize, JsonSchema)]
pub(super) struct Setup {
    /// Whether a model has answered a person on a chat platform.
    answered: bool,
    /// Why the latest gateway to dial in was refused, if it was.
    refusal: Option<String>,
}

pub(super) async fn setup(context: Context, _: Nothing, _: Nothing) -> Result<Json<Setup>> {
    let refusal = context.shared.parts.operator.gateway().and_then(|gateway| gateway.refusal);
    let answered = context.bot().reports.has_answered().await?;
    Ok(Json(Setup { answered, refusal: refusal.map(|refusal| context.translate(&refusal)) }))
}

/// Where a gateway dials in.
#[derive(Serialize, JsonSchema)]
pub(super) struct GatewayListener {
    /// The address that is listened on.
    listen: String,
    /// Whether only this machine can reach it.
    loopback: bool,
    /// `onebot.token`. It is withheld while `system_tools` has a table, since its holder can speak as an admin.
    token: Option<String>,
}

pub(super) async fn gateway(context: Context, _: Nothing, _: Nothing) -> Result<Json<GatewayListener>> {
    let operator = &context.shared.parts.operator;
    let gateway =
        operator.gateway().ok_or_else(|| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "OneBot's port is closed"))?;
    Ok(Json(GatewayListener {
        listen: gateway.listen.to_string(),
        loopback: gateway.listen.ip().is_loopback(),
        token: (!editable::admins_reach_machine(&operator.settings()))
            .then(|| gateway.token.expose_secret().to_owned()),
    }))
}
