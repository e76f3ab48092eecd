//! What a replay is given: the settings to try, and what the bot's calls cost under them.

use std::{sync::Arc, time::Duration};

use liao_core::{
    bot::Bot,
    catalogue::Language,
    ids::ChatId,
    message::Message,
    model::{Amount, Task, Usage, estimate_tokens},
    permissions::Authority,
    pipeline::Scope,
    session::GateAdapter,
    settings::Settings,
    store::{UsageBy, UsageQuery},
};

use super::stand_in::{StandIn, Verdict};

const BOOKS_READ: Duration = Duration::from_secs(30 * 24 * 3600);
/// A run of a chat that has had none, beside its persona: rules, tools and some history, most of it cached.
const USUAL_RUN: Usage = Usage { input: 3000, cached: 2000, output: 80 };

/// The terms on which one group is replayed.
pub struct Trial<'a> {
    /// It lends its plugins, its books and its models' prices.
    pub bot: &'a Bot,
    /// The gate.
    pub gate: Arc<dyn GateAdapter>,
    /// The settings that are tried.
    pub settings: Arc<Settings>,
    /// The group.
    pub chat: ChatId,
    /// Whether the judge's model is asked, at the chat's cost.
    pub asks_judge: bool,
    /// The language of the reasons.
    pub language: Language,
}

impl Trial<'_> {
    /// What the chat's own answers have cost lately, or else a usual run at the price of its model.
    pub(super) async fn run_cost(&self) -> anyhow::Result<Amount> {
        let options = self.settings.for_chat(&self.chat.key);
        let task = &options.actor_task_name;
        let since = self.bot.clock.now() - BOOKS_READ;
        let query = UsageQuery { since, chat: Some(self.chat.clone()), person: None, by: UsageBy::Task, limit: 100 };
        let rows = self.bot.reports.usage(query).await?;
        let booked =
            rows.iter().find(|row| row.key == task.as_str() && row.calls > row.failures && row.usage.input > 0);
        let usage = booked.map_or_else(
            || Usage { input: USUAL_RUN.input + estimate_tokens(options.persona_text(self.language)), ..USUAL_RUN },
            |row| {
                let mean = |tokens: u64| tokens / (row.calls - row.failures);
                Usage { input: mean(row.usage.input), cached: mean(row.usage.cached), output: mean(row.usage.output) }
            },
        );
        Ok(self.cost(task, usage))
    }

    pub(super) fn cost(&self, task: &Task, usage: Usage) -> Amount {
        self.bot.models.model(task).map(|model| model.price).unwrap_or_default().of(usage)
    }

    pub(super) fn scope(&self, triggers: Vec<Arc<Message>>) -> Scope {
        Scope {
            chat: self.chat.clone(),
            platform: "",
            group_name: None,
            reset_at: None,
            settings: self.settings.clone(),
            options: self.settings.for_chat(&self.chat.key).clone(),
            authority: Authority::anonymous(),
            triggers,
            agent: None,
        }
    }

    pub(super) fn judge(&self, scope: &Scope, guess: bool) -> StandIn<'_> {
        let verdict = Verdict::on(scope.triggers.iter().map(|line| &**line), guess);
        let reason = match verdict {
            Verdict::Stored(_) => self.language.pick("（当时的判断）", "(as decided at the time)"),
            Verdict::Guessed(_) => self.language.pick("（推测）", "(a guess)"),
        };
        let models = self.asks_judge.then(|| (&*self.bot.models, scope.payer()));
        StandIn { models, verdict, reason, used: Default::default() }
    }
}
