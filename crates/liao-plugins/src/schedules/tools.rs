//! `schedule`, `list_schedules` and `cancel_schedule`.

use std::sync::Arc;

use anyhow::{Context, ensure};
use liao_core::{
    async_trait,
    bot::Clock,
    permissions::Rule,
    pipeline::Scope,
    plugin::Timer,
    store::Log,
    tool::{Denied, Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{
    settings::{PLUGIN, SchedulingSettings},
    store::{Schedule, ScheduleStore, StoredSchedule},
    when,
};
use crate::{borrowed_words::Candidates, local_time, new_id::new_id, requester};

const TEXT_CHARS: usize = 500;

pub(super) struct Add {
    pub(super) store: ScheduleStore,
    pub(super) log: Arc<dyn Log>,
    pub(super) clock: Clock,
    pub(super) settings: SchedulingSettings,
    /// Keeps calls that run side by side from passing the caps together.
    pub(super) adding: Mutex<()>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct AddArgs {
    /// YYYY-MM-DD HH:MM, delay (90m) or cron
    when: String,
    text: String,
    task: Option<bool>,
}

#[async_trait]
impl Tool for Add {
    type Args = AddArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<AddArgs>(
            "schedule",
            "When asked for a reminder: posts text later; with task, wakes you to do it.",
        )
        .kind(ToolKind::Changes)
        .allowed(Rule::ANYONE)
    }

    async fn call(&self, scope: &Scope, args: AddArgs) -> anyhow::Result<ToolOutput> {
        // A task that could schedule the next would get around the minimum interval.
        let request = requester::request(scope, &args.text, None);
        let request = request.ok_or_else(|| Denied("only a person can ask for a schedule".into()))?;
        let creator = request.sender.id.clone();
        let text = args.text.trim().to_owned();
        let zone = &scope.settings.time_zone;
        ensure!((1..=TEXT_CHARS).contains(&text.chars().count()), "`text` must have 1 to {TEXT_CHARS} characters");
        let SchedulingSettings { per_chat, per_person, min_interval_minutes } = self.settings;
        let now = self.clock.now().to_zoned_datetime(zone.clone());
        let least_minutes = if scope.settings.limits.enable { min_interval_minutes } else { 0 };
        let (due, cron) = when::first(&args.when, &now, least_minutes)?;
        let borrowed = Candidates::read(&*self.log, request, &text).await?.for_schedule();

        let _alone = self.adding.lock().await;
        let known = self.store.list(&scope.chat).await?;
        ensure!(known.len() < per_chat, "this chat has {per_chat} schedules, which is the limit");
        let own = known.iter().filter(|schedule| schedule.creator == creator).count();
        ensure!(own < per_person, "this person has {per_person} schedules here, which is the limit");
        let id = new_id(|id| known.iter().any(|schedule| schedule.id == id));
        let task = (args.task == Some(true)).then(|| scope.authority.clone());
        let stored = StoredSchedule { creator, text, cron, task, source: Some(request.seq), borrowed };
        let payload = serde_json::to_value(stored)?;
        let timer = Timer { chat: scope.chat.clone(), plugin: PLUGIN.into(), name: id.clone(), due, payload };
        self.store.timers.set(timer).await?;
        Ok(ToolOutput::new(json!({ "id": id, "due": local_time::show(due, zone) })))
    }
}

pub(super) struct List(pub(super) ScheduleStore);

#[async_trait]
impl Tool for List {
    type Args = Value;

    fn spec(&self) -> ToolSpec {
        ToolSpec::with_schema("list_schedules", "When you need this chat's schedules.", &json!({}))
            .allowed(Rule::ANYONE)
    }

    async fn call(&self, scope: &Scope, _: Value) -> anyhow::Result<ToolOutput> {
        let describe = |Schedule { id, creator, text, task, cron, due }| {
            let due = local_time::show(due, &scope.settings.time_zone);
            json!({ "id": id, "by": creator.short(), "due": due, "cron": cron, "task": task, "text": liao_core::message::clip(&text, 100) })
        };
        let schedules = self.0.list(&scope.chat).await?;
        let sources = self.0.sources(&scope.chat).await?;
        Ok(ToolOutput::new(Value::from_iter(schedules.into_iter().map(describe))).citing(sources))
    }
}

pub(super) struct Cancel(pub(super) ScheduleStore);

#[derive(Deserialize, JsonSchema)]
pub(super) struct CancelArgs {
    id: String,
}

#[async_trait]
impl Tool for Cancel {
    type Args = CancelArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<CancelArgs>("cancel_schedule", "When a schedule is called off.")
            .kind(ToolKind::Changes)
            .allowed(Rule::ANYONE)
    }

    async fn call(&self, scope: &Scope, args: CancelArgs) -> anyhow::Result<ToolOutput> {
        let known = self.0.list(&scope.chat).await?;
        let schedule = known.iter().find(|schedule| schedule.id == args.id.trim());
        let schedule = schedule.context("there is no such schedule; `list_schedules` gives the ids")?;
        if !(scope.is_admin() || requester::acts_as(scope, &schedule.creator)) {
            return Err(Denied("only its creator or an admin can cancel it".into()).into());
        }
        self.0.timers.cancel(&scope.chat, PLUGIN, &schedule.id).await?;
        Ok(ToolOutput::default())
    }
}
