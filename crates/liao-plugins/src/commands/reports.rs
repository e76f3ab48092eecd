//! `/help`, `/why` and `/usage`.

use liao_core::{ChatId, Message, MessageQuery, Outcome, UsageBy, UsageQuery, UserId};

use super::Call;

const RECENT_LINES: usize = 50;

impl Call<'_> {
    pub(super) fn help(&self) -> String {
        let components = self.bot.registry.snapshot();
        let specs = components.commands.iter().map(|command| &command.item.0);
        let usable = specs.filter(|spec| spec.allows(self.message, &self.settings));
        usable
            .map(|spec| format!("/{} {}", spec.name, self.words(&spec.help_zh, &spec.help_en)))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub(super) async fn why(&self) -> anyhow::Result<String> {
        let Some(message) = self.message_in_question().await? else {
            return Ok(self.words("我没有这条消息的记录。", "I have no record of that message."));
        };
        let earlier = message.earlier.iter().map(|outcome| self.words("起初：", "At first: ") + &self.explain(outcome));
        let mut lines: Vec<_> = earlier.chain([self.explain(&message.outcome)]).collect();
        if let Outcome::Merged { into, .. } = message.outcome {
            lines.extend(self.bot.log.message_at(&message.chat, into).await?.map(|other| self.explain(&other.outcome)));
        }
        Ok(lines.join("\n"))
    }

    async fn message_in_question(&self) -> anyhow::Result<Option<Message>> {
        let (archive, chat) = (&self.bot.log, &self.message.chat);
        if let Some(quote) = self.message.quote() {
            return Ok(archive.message(chat, &quote.id).await?);
        }
        let query = MessageQuery {
            before: Some(self.message.seq),
            include_hidden: true,
            ..MessageQuery::latest(chat, RECENT_LINES)
        };
        let is_talk = |message: &Message| message.is_from_person() && !message.outcome.is_command();
        Ok(archive.messages(query).await?.into_iter().find(is_talk))
    }

    fn explain(&self, outcome: &Outcome) -> String {
        let mut lines = vec![outcome.summary(self.settings.bot.language).to_owned()];
        if let Outcome::CoolingDown { until } | Outcome::Delayed { until, .. } = outcome {
            let until = self.local_time(*until);
            lines.push(self.words(format!("等到 {until}"), format!("Until {until}")));
        }
        if self.by_admin() {
            // A group reads along, and a provider's or a hook's error is not for it.
            let is_machinery = matches!(outcome, Outcome::ProviderFailed { .. } | Outcome::Aborted { .. });
            lines.extend(outcome.detail().filter(|_| !(is_machinery && self.in_group())));
            lines.extend(
                outcome
                    .setting_in(&self.settings, &self.message.chat.key)
                    .map(|setting| self.words(format!("相关设置：{setting}"), format!("Setting: {setting}"))),
            );
        }
        lines.join("\n")
    }

    pub(super) async fn usage(&self) -> anyhow::Result<String> {
        let chat = Some(self.message.chat.clone());
        let mut lines = vec![self.usage_line(self.words("这里今天", "This chat today"), chat.clone(), None).await?];
        if self.in_group() {
            lines.push(
                self.usage_line(self.words("其中你", "Of that, you"), chat, Some(self.message.sender.id.clone()))
                    .await?,
            );
        }
        if self.by_admin() {
            lines.push(self.usage_line(self.words("今天总计", "All chats today"), None, None).await?);
        }
        Ok(lines.join("\n"))
    }

    async fn usage_line(&self, whose: String, chat: Option<ChatId>, person: Option<UserId>) -> anyhow::Result<String> {
        const MOST_TASKS: usize = 100;
        let since = self.bot.clock.now().to_zoned_datetime(self.settings.time_zone.clone()).start_of_day()?.timestamp();
        let rows =
            self.bot.reports.usage(UsageQuery { since, chat, person, by: UsageBy::Task, limit: MOST_TASKS }).await?;
        let sum = |part: fn(&liao_core::UsageRow) -> u64| rows.iter().map(part).sum::<u64>();
        let (calls, tokens, cached) =
            (sum(|row| row.calls), sum(|row| row.usage.input + row.usage.output), sum(|row| row.usage.cached));
        let cost = rows.iter().map(|row| row.micros).sum::<i64>() as f64 / 1e6;
        let cost = if cost > 0.0 {
            self.words(format!("，费用 {cost:.4}"), format!(", cost {cost:.4}"))
        } else {
            String::new()
        };
        Ok(self.words(
            format!("{whose}：{calls} 次调用，{tokens} tokens（缓存命中 {cached}）{cost}"),
            format!("{whose}: {calls} calls, {tokens} tokens ({cached} cached){cost}"),
        ))
    }
}
