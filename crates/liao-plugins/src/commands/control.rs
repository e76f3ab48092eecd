//! `/reset`, `/stop` and `/quiet`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use liao_core::{
    bot::{Chats, Control},
    message::{Message, Origin, Role},
    outcome::Outcome,
    store::{Log, MessageQuery},
};

use super::call::Call;
use crate::catalogue::Line;

const DEFAULT_QUIET: Duration = Duration::from_secs(3600);
const LONGEST_QUIET: Duration = Duration::from_secs(30 * 24 * 3600);
const RECENT_LINES: usize = 200;

pub(super) async fn reset(call: &Call<'_>, chats: &dyn Chats) -> anyhow::Result<String> {
    if call.in_group() && !call.by_admin() && !has_role(call, Role::Owner) {
        return Ok(call.settings.refusal(&Line::ResetNeedsAdmin));
    }
    chats.control(&call.message.chat, Control::Reset).await?;
    Ok(call.say(Line::ResetDone))
}

pub(super) async fn stop(call: &Call<'_>, chats: &dyn Chats, log: &dyn Log) -> anyhow::Result<String> {
    let by_member = call.in_group() && !call.by_admin();
    if by_member {
        let recent = log.messages(MessageQuery::latest(&call.message.chat, RECENT_LINES)).await?;
        let is_open = |message: &&Message| {
            message.addressed
                && matches!(message.outcome, Outcome::Waiting | Outcome::Sending | Outcome::CoolingDown { .. })
        };
        let open: Vec<_> = recent.iter().filter(is_open).collect();
        if open.is_empty() || open.iter().any(|message| message.sender.id != call.message.sender.id) {
            return Ok(call.say(Line::NotYourAnswer));
        }
    }
    chats.control(&call.message.chat, if by_member { Control::Cancel } else { Control::Stop }).await?;
    Ok(call.say(Line::Stopped))
}

pub(super) async fn quiet(call: &Call<'_>, chats: &dyn Chats) -> anyhow::Result<String> {
    if call.in_group() && !call.by_admin() && !has_role(call, Role::Admin) {
        return Ok(call.settings.refusal(&Line::QuietNeedsAdmin));
    }
    let Some(length) = parse_length(call.args).filter(|&length| length <= LONGEST_QUIET) else {
        return Ok(call.say(Line::HowToQuiet));
    };
    let until = call.now.checked_add(length)?;
    chats.control(&call.message.chat, Control::Quiet(until)).await?;
    Ok(call.say(if length.is_zero() { Line::QuietEnded } else { Line::QuietUntil(call.local_time(until)) }))
}

/// A made-up sender's role counts for nothing.
fn has_role(call: &Call<'_>, least: Role) -> bool {
    call.message.origin == Origin::Person && call.message.sender.role >= least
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_read_in_both_languages_and_a_bare_number_is_minutes() {
        let cases = [("", 60), ("off", 0), ("45", 45), ("1H30m", 90), ("2d", 2880), ("1小时30分钟", 90), ("1天", 1440)];
        for (text, minutes) in cases {
            assert_eq!(parse_length(text), Some(Duration::from_secs(minutes * 60)), "{text}");
        }
        for text in ["-5m", "soon", "1 month"] {
            assert_eq!(parse_length(text), None, "{text}");
        }
    }
}
