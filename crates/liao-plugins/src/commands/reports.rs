//! `/help`, `/why` and `/usage`.

use liao_core::{
    message::Message,
    outcome::Outcome,
    plugin::Registry,
    store::{Log, MessageQuery, Reports, UsageBy, UsageQuery, UsageRow},
};

use super::call::Call;
use crate::catalogue::{Line, UsageOf};

const RECENT_LINES: usize = 50;
const MOST_TASKS: usize = 100;

pub(super) fn help(call: &Call, registry: &Registry) -> String {
    let components = registry.snapshot();
    let specs = components.commands.iter().map(|command| &command.item.0);
    call.say_all(specs.filter(|spec| spec.allows(call.message, &call.settings)).map(Line::Help))
}

pub(super) async fn why(call: &Call<'_>, log: &dyn Log) -> anyhow::Result<String> {
    let Some(message) = message_in_question(call.message, log).await? else {
        return Ok(call.say(Line::NoSuchMessage));
    };
    let at_first = |outcome| call.say(Line::AtFirst { explanation: &explain(call, outcome) });
    let mut lines: Vec<_> = message.earlier.iter().map(at_first).collect();
    lines.push(explain(call, &message.outcome));
    if let Outcome::Merged { into, .. } = message.outcome {
        lines.extend(log.message_at(&message.chat, into).await?.map(|other| explain(call, &other.outcome)));
    }
    Ok(lines.join("\n"))
}

async fn message_in_question(command: &Message, log: &dyn Log) -> anyhow::Result<Option<Message>> {
    if let Some(quote) = command.quote() {
        return Ok(log.message(&command.chat, &quote.id).await?);
    }
    let latest = MessageQuery::latest(&command.chat, RECENT_LINES);
    let query = MessageQuery { before: Some(command.seq), include_hidden: true, ..latest };
    let is_talk = |message: &Message| message.is_from_person() && !message.outcome.is_command();
    Ok(log.messages(query).await?.into_iter().find(is_talk))
}

fn explain(call: &Call, outcome: &Outcome) -> String {
    let language = call.settings.bot.language;
    let mut lines = vec![outcome.summary(language).to_owned()];
    if let Outcome::CoolingDown { until } | Outcome::Delayed { until, .. } = outcome {
        lines.push(call.say(Line::Until(call.local_time(*until))));
    }
    if call.by_admin() {
        // A group reads along, and a provider's or a hook's error is not for it.
        let is_machinery = matches!(outcome, Outcome::ProviderFailed { .. } | Outcome::Aborted { .. });
        lines.extend(outcome.detail(language).filter(|_| !(is_machinery && call.in_group())));
        let setting = outcome.setting_in(&call.settings, &call.message.chat.key);
        lines.extend(setting.map(|setting| call.say(Line::Setting(&setting))));
    }
    lines.join("\n")
}

pub(super) async fn usage(call: &Call<'_>, reports: &dyn Reports) -> anyhow::Result<String> {
    let mut lines = vec![usage_today(call, reports, UsageOf::Chat).await?];
    if call.in_group() {
        lines.push(usage_today(call, reports, UsageOf::Sender).await?);
    }
    if call.by_admin() {
        lines.push(usage_today(call, reports, UsageOf::AllChats).await?);
    }
    Ok(call.say_all(lines))
}

async fn usage_today(call: &Call<'_>, reports: &dyn Reports, of: UsageOf) -> anyhow::Result<Line<'static>> {
    let query = UsageQuery {
        since: call.now.to_zoned_datetime(call.settings.time_zone.clone()).start_of_day()?.timestamp(),
        chat: (!matches!(of, UsageOf::AllChats)).then(|| call.message.chat.clone()),
        person: matches!(of, UsageOf::Sender).then(|| call.message.sender.id.clone()),
        by: UsageBy::Task,
        limit: MOST_TASKS,
    };
    let rows = reports.usage(query).await?;
    let sum = |part: fn(&UsageRow) -> u64| rows.iter().map(part).sum();
    Ok(Line::Usage {
        of,
        calls: sum(|row| row.calls),
        tokens: sum(|row| row.usage.input + row.usage.output),
        cached: sum(|row| row.usage.cached),
        micros: rows.iter().map(|row| row.micros).sum(),
    })
}
