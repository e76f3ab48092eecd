//! What the bot costs, and how much is said.

use std::collections::BTreeSet;

use axum::Json;
use jiff::{SignedDuration, Timestamp};
use liao_core::{
    bot::Bot,
    ids::UserId,
    model::{Amount, BudgetScope, Price, Task},
    routes::{Count, Nothing},
    store::{Activity, UsageBy, UsageQuery, UsageRow},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{error::Result, input::ChatParam, routes::Context};

/// How many hours to look back, the present one included.
type Hours = Count<24, { 24 * 366 }>;

fn start(context: &Context, hours: Hours) -> Timestamp {
    let hour = context.bot().clock.now().as_second() / 3600 + 1 - hours.0 as i64;
    Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hour)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Sum {
    /// What to sum by; the model if unset.
    by: Option<UsageBy>,
    /// How many hours to look back, the present one included.
    #[serde(default)]
    hours: Hours,
    /// Only this chat's.
    chat: Option<ChatParam>,
    /// Only this person's.
    person: Option<UserId>,
    #[serde(default)]
    limit: Count<1000, 10_000>,
}

pub(super) async fn sum(context: Context, _: Nothing, sum: Sum) -> Result<Json<Vec<UsageRow>>> {
    let query = UsageQuery {
        since: start(&context, sum.hours),
        chat: sum.chat.map(|chat| chat.0),
        person: sum.person,
        by: sum.by.unwrap_or(UsageBy::Model),
        limit: sum.limit.0,
    };
    Ok(Json(context.bot().reports.usage(query).await?))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Span {
    /// How many hours to look back, the present one included.
    #[serde(default)]
    hours: Hours,
    /// Only this chat's.
    chat: Option<ChatParam>,
}

pub(super) async fn activity(context: Context, _: Nothing, span: Span) -> Result<Json<Vec<Activity>>> {
    let since = start(&context, span.hours);
    Ok(Json(context.bot().reports.activity(span.chat.as_ref().map(|chat| &chat.0), since).await?))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Whose {
    /// This chat's budget, rather than the whole bot's.
    chat: Option<ChatParam>,
}

/// A daily budget.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Budget {
    /// What is spent and reserved today, in the bot's time zone.
    pub spent: Amount,
    /// The most tokens, if there is a limit.
    pub max_tokens: Option<i64>,
    /// The most money, in millionths, if there is a limit.
    pub max_micros: Option<i64>,
    /// Whether a limit comes from the whole bot's budget, which allows less than the chat's own.
    held_by_whole: bool,
    /// The models in use that have no price, while money is limited. That limit does not count their calls.
    unpriced: BTreeSet<String>,
}

impl Budget {
    pub async fn of(bot: &Bot, budget_scope: BudgetScope) -> Result<Self> {
        let settings = bot.settings();
        let today = bot.clock.now().to_zoned_datetime(settings.time_zone.clone()).date();
        let own = settings.budget_in_force(&budget_scope);
        let whole = settings.budget(&BudgetScope::All);
        let most = Amount { tokens: own.tokens.min(whole.tokens), micros: own.micros.min(whole.micros) };
        let finite = |limit| (limit != i64::MAX).then_some(limit);
        let spent = bot.reports.spent(today, &budget_scope).await?;
        let own_task = match &budget_scope {
            BudgetScope::Chat(chat) => settings.for_chat(&chat.key).actor_task_name.clone(),
            _ => settings.chat.actor_task_name.clone(),
        };
        let in_use = Task::BUILT_IN.into_iter().chain([own_task]).filter_map(|task| bot.models.model(&task));
        let unpriced = in_use.filter(|model| most.micros != i64::MAX && model.price == Price::default());
        Ok(Self {
            spent,
            max_tokens: finite(most.tokens),
            max_micros: finite(most.micros),
            held_by_whole: most != settings.budget(&budget_scope),
            unpriced: unpriced.map(|model| model.name.clone()).collect(),
        })
    }
}

pub(super) async fn budget(context: Context, _: Nothing, whose: Whose) -> Result<Json<Budget>> {
    Ok(Json(Budget::of(context.bot(), whose.chat.map_or(BudgetScope::All, |chat| BudgetScope::Chat(chat.0))).await?))
}
