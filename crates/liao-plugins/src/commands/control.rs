//! `/reset`, `/stop` and `/quiet`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use liao_core::{Control, Message, MessageQuery, Origin, Outcome, Role};

use super::Call;

const DEFAULT_QUIET: Duration = Duration::from_secs(3600);
const LONGEST_QUIET: Duration = Duration::from_secs(30 * 24 * 3600);
const RECENT_LINES: usize = 200;

impl Call<'_> {
    pub(super) async fn reset(&self) -> anyhow::Result<String> {
        if self.in_group() && !self.by_admin() {
            return Ok(self.settings.refusal(
                "只有机器人的管理员能重置群里的对话。",
                "Only the bot's admins can reset a group's conversation.",
            ));
        }
        self.bot.chats.control(&self.message.chat, Control::Reset).await?;
        Ok(self.words("好的，我们重新开始。", "Done. We start afresh."))
    }

    pub(super) async fn stop(&self) -> anyhow::Result<String> {
        let by_member = self.in_group() && !self.by_admin();
        if by_member {
            let recent = self.bot.log.messages(MessageQuery::latest(&self.message.chat, RECENT_LINES)).await?;
            let is_open = |message: &&Message| {
                message.addressed
                    && matches!(message.outcome, Outcome::Waiting | Outcome::Sending | Outcome::CoolingDown { .. })
            };
            let open: Vec<_> = recent.iter().filter(is_open).collect();
            if open.is_empty() || open.iter().any(|message| message.sender.id != self.message.sender.id) {
                return Ok(self
                    .words("只能取消只回答你一个人的回复。", "You can only cancel an answer that is for you alone."));
            }
        }
        self.bot.chats.control(&self.message.chat, if by_member { Control::Cancel } else { Control::Stop }).await?;
        Ok(self.words("已停止。", "Stopped."))
    }

    pub(super) async fn quiet(&self) -> anyhow::Result<String> {
        let by_group_admin = self.message.origin == Origin::Person && self.message.sender.role >= Role::Admin;
        if self.in_group() && !self.by_admin() && !by_group_admin {
            return Ok(self.settings.refusal(
                "只有群管理员或机器人的管理员能让我安静。",
                "Only the group's or the bot's admins can ask for quiet.",
            ));
        }
        let Some(length) = parse_length(self.args).filter(|&length| length <= LONGEST_QUIET) else {
            return Ok(self.words(
                "请写成 /quiet 30m、/quiet 2h 或 /quiet off，最长 30 天。",
                "Write /quiet 30m, /quiet 2h or /quiet off; 30 days at most.",
            ));
        };
        let until = self.bot.clock.after(length);
        self.bot.chats.control(&self.message.chat, Control::Quiet(until)).await?;
        if length.is_zero() {
            return Ok(self.words("好的，我回来了。", "I am back."));
        }
        let until = self.local_time(until);
        Ok(self.words(format!("好的，我安静到 {until}。"), format!("I will keep quiet until {until}.")))
    }
}

/// `1h`, `90m`, `2d`, `1小时`; a bare number is minutes.
fn parse_length(text: &str) -> Option<Duration> {
    match text {
        "" => return Some(DEFAULT_QUIET),
        "off" | "关" | "取消" => return Some(Duration::ZERO),
        _ => {}
    }
    let units = [("小时", "h"), ("分钟", "m"), ("分", "m"), ("秒", "s"), ("天", "d")];
    let text = units.iter().fold(text.to_lowercase(), |text, (chinese, unit)| text.replace(chinese, unit));
    let span: Span =
        if text.ends_with(|c: char| c.is_ascii_digit()) { format!("{text}m") } else { text }.parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}
