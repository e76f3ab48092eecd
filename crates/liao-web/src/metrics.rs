//! `/metrics`, in Prometheus's text format. The counters are read from the books, so they cost nothing between scrapes
//! and survive a restart.

use std::{fmt::Display, net::SocketAddr, sync::Arc};

use axum::{
    extract::{ConnectInfo, Request, State},
    http::header,
    response::IntoResponse,
};
use liao_core::{
    Timestamp,
    bot::{AccountStatus, Bot},
    model::BudgetScope,
    routes::Audience,
    services::ApiScope,
    store::{MessageCounts, UsageBy, UsageQuery, UsageRow},
};

use crate::{
    api::usage::Budget,
    error::{ErrorResponse, Result},
    routes::admit,
    state::Shared,
};

const MAX_MODELS: usize = 200;

pub(crate) async fn get(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<impl IntoResponse, ErrorResponse> {
    let context = admit(shared, peer, &request, Audience::Scope(ApiScope::Read))?;
    let bot = context.bot();
    let parts = &context.shared.parts;
    let mut page = Page::default();

    // An account that another node has taken over is that node's to report.
    let accounts: Vec<_> = bot.accounts.statuses().into_iter().filter(|account| !account.elsewhere).collect();
    let by_account = |state: fn(&AccountStatus) -> Option<bool>| {
        accounts.iter().filter_map(move |account| Some((label("account", &account.id), u8::from(state(account)?))))
    };
    page.add("account_connected", "Whether the gateway is connected.", by_account(|account| Some(account.connected)));
    page.add("account_online", "Whether the account is logged in.", by_account(|account| account.online));
    page.add("account_can_send", "Whether sends get through.", by_account(|account| account.can_send));
    let plugins = parts.plugins.statuses().into_iter();
    let healthy = plugins.map(|it| (label("plugin", it.name), u8::from(it.loaded && it.problem.is_none())));
    page.add("plugin_up", "Whether the plugin is loaded and has no problem.", healthy);

    // A scrape must get through while the database is down: that is when it matters.
    let up = parts.store.health().is_ok();
    page.add("store_up", "Whether the database takes writes.", [(String::new(), u8::from(up))]);
    if up {
        page.add_books(bot).await?;
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.0))
}

#[derive(Default)]
struct Page(String);

impl Page {
    /// Adds a metric with its samples, each under its labels. A name that ends in `_total` is a counter.
    fn add(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (String, impl Display)>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.0 += &format!("# HELP liao_{name} {help}\n# TYPE liao_{name} {kind}\n");
        for (labels, value) in samples {
            self.0 += &format!("liao_{name}{labels} {value}\n");
        }
    }

    async fn add_books(&mut self, bot: &Bot) -> Result<()> {
        let MessageCounts { heard, sent } = bot.reports.message_counts().await?;
        let messages = [(label("direction", "heard"), heard), (label("direction", "sent"), sent)];
        self.add("messages_total", "Messages from people and from the bot.", messages);

        let since = Timestamp::UNIX_EPOCH;
        let query = UsageQuery { since, chat: None, person: None, by: UsageBy::Model, limit: MAX_MODELS };
        let rows = bot.reports.usage(query).await?;
        let by_model = |value: fn(&UsageRow) -> f64| rows.iter().map(move |row| (label("model", &row.key), value(row)));
        self.add("model_calls_total", "Attempts at model calls.", by_model(|row| row.calls as f64));
        self.add("model_failures_total", "Attempts that failed.", by_model(|row| row.failures as f64));
        self.add("input_tokens_total", "Input tokens, cached ones included.", by_model(|row| row.usage.input as f64));
        self.add("cached_tokens_total", "Input tokens that a cache served.", by_model(|row| row.usage.cached as f64));
        self.add("output_tokens_total", "Output tokens.", by_model(|row| row.usage.output as f64));
        self.add("cost_total", "Money, in the currency of the prices.", by_model(|row| money(row.micros)));

        let budget = Budget::of(bot, BudgetScope::All).await?;
        let by_unit = |tokens: Option<i64>, micros: Option<i64>| {
            let tokens = tokens.map(|tokens| (label("unit", "tokens"), tokens as f64));
            tokens.into_iter().chain(micros.map(|micros| (label("unit", "money"), money(micros))))
        };
        let spent = by_unit(Some(budget.spent.tokens), Some(budget.spent.micros));
        self.add("budget_spent", "What is spent and reserved today.", spent);
        self.add("budget_limit", "The most that may be spent today.", by_unit(budget.max_tokens, budget.max_micros));
        Ok(())
    }
}

fn money(micros: i64) -> f64 {
    micros as f64 / 1e6
}

fn label(name: &str, value: impl ToString) -> String {
    let value = value.to_string().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("{{{name}=\"{value}\"}}")
}
