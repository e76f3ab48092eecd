//! The default gate: what is free to decide first, the judge last.

use std::time::Duration;

use jiff::Timestamp;
use liao_core::{
    async_trait,
    outcome::Cause,
    pipeline::Scope,
    session::{Decision, GateAdapter, GateInput, Judge, Knows},
};

use super::{
    judge,
    talk::{Named, is_open_talk},
};

/// The bot's share is taken of this many of the group's latest messages, and of no fewer than the second number.
const SHARE_WINDOW: usize = 40;
const SHARE_FLOOR: usize = 8;
/// From this many unanswered remarks on, the bot waits before the next: this long at first, and twice as long each time.
const IGNORED_BEFORE_BACK_OFF: u32 = 2;
const FIRST_BACK_OFF: Duration = Duration::from_secs(120);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(3600);

/// How many of the log's latest lines a gate is given.
pub fn lines_needed(scope: &Scope) -> usize {
    SHARE_WINDOW.max(scope.triggers.len() + scope.options.gate.context_lines)
}

pub struct DefaultGate;

#[async_trait]
impl GateAdapter for DefaultGate {
    async fn decide(&self, input: GateInput<'_>, judge: &dyn Judge) -> Decision {
        let scope = input.scope;
        if !scope.triggers.iter().any(|message| is_open_talk(message)) {
            return Decision::decline(Cause::NoOpenTalk, None);
        }
        let named = Named::in_batch(scope);
        if let Some(refusal) = over_a_limit(input, named).filter(|_| scope.settings.limits.enable) {
            return refusal;
        }
        if *input.knows == Knows::Answer {
            return Decision::respond(Cause::CanAnswer);
        }
        let chance = bypass_chance(input, named);
        if input.die < chance {
            return Decision::respond(Cause::LetThrough { chance, rolled: input.die });
        }
        let decision = judge::whether_to_join(judge, input).await;
        if !scope.options.enable_programmatic_controller {
            return decision;
        }
        Decision {
            reason: Cause::AfterRoll { cause: Box::new(decision.reason), chance, rolled: input.die },
            ..decision
        }
    }
}

/// A refusal, if the bot has been talking or spending enough.
fn over_a_limit(input: GateInput, named: Named) -> Option<Decision> {
    let GateInput { scope, recent, talk, now, .. } = input;
    let limits = &scope.options.talkativeness;
    let decline = |cause, setting| Some(Decision::decline(cause, Some(setting)));
    let time = scope.settings.time_zone.to_datetime(now).time();
    if let Some(hours) = limits.quiet_hours.filter(|hours| hours.contains(time)) {
        return decline(Cause::QuietHours { hours: hours.into() }, "chat.talkativeness.quiet_hours");
    }
    let said = talk.unprompted_in_last_hour(now).count();
    if said >= limits.unprompted_per_hour as usize {
        let cause = Cause::HourlyCap { said, allowed: limits.unprompted_per_hour };
        return decline(cause, "chat.talkativeness.unprompted_per_hour");
    }
    let window = &recent[..recent.len().min(SHARE_WINDOW)];
    // Answers that someone asked for take none of its share.
    let is_in_window = |at: &Timestamp| window.last().is_none_or(|oldest| oldest.seq.issued_at() <= *at);
    let own = talk.unprompted.iter().copied().filter(is_in_window).count();
    let has_its_share = own as f64 / window.len().max(SHARE_FLOOR) as f64 >= limits.max_share;
    // Where people come with questions, one answer to each is already half of the talk, and few write back.
    let may_help = *input.knows != Knows::Nothing;
    if limits.max_share == 0.0 || has_its_share && !may_help {
        let cause = Cause::ShareCap { own, of: window.len(), max_share: limits.max_share };
        return decline(cause, "chat.talkativeness.max_share");
    }
    if let Some(left) = back_off_left(input).filter(|_| !named.any() && !may_help) {
        return decline(
            Cause::BackingOff { ignored: talk.ignored, seconds_left: left.as_secs() },
            "chat.talkativeness",
        );
    }
    decline(Cause::BudgetLow, input.low_budget?)
}

fn back_off_left(input: GateInput) -> Option<Duration> {
    let doublings = input.talk.ignored.checked_sub(IGNORED_BEFORE_BACK_OFF)?;
    let back_off = FIRST_BACK_OFF.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_BACK_OFF);
    back_off.checked_sub(since_it_spoke(input)?)
}

fn since_it_spoke(input: GateInput) -> Option<Duration> {
    Some(input.now.duration_since(input.talk.last_spoke?).try_into().unwrap_or_default())
}

fn bypass_chance(input: GateInput, named: Named) -> f64 {
    let options = &input.scope.options;
    if !options.enable_programmatic_controller {
        return 0.0;
    }
    let gate = &options.gate;
    let bonus = |applies: bool, bonus: f64| if applies { bonus } else { 0.0 };
    let just_spoke = since_it_spoke(input).is_some_and(|since| since.as_secs_f64() < gate.just_spoke_seconds);
    let called = bonus(named.name, gate.name_bonus) + bonus(named.alias, gate.alias_bonus);
    let busy = gate.unread_bonus * input.scope.triggers.len() as f64 + bonus(just_spoke, gate.just_spoke_bonus);
    // A run costs several judgings, so while runs end in silence, chance counts for less. Certainty stays certain.
    let damping = 0.5f64.powi(input.talk.passes as i32);
    let by_chance =
        if gate.base_bypass_probability < 1.0 { (gate.base_bypass_probability + busy) * damping } else { 1.0 };
    (called + by_chance).min(1.0)
}
