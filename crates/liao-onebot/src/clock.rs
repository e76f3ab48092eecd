//! Puts a gateway's times on our own clock.
//!
//! Two foreign clocks are involved. The gateway's machine stamps heartbeats and notices as it writes them, so each
//! heartbeat shows that clock exactly. QQ's servers stamp messages, and a message may arrive late, so a single one shows
//! nothing. QQ's clock is therefore taken to be the gateway's until messages prove otherwise.

use std::time::Duration;

use liao_core::{Timestamp, platform::ClockSkew};
use serde_json::Value;

use crate::parse::number;

/// Offsets that differ by no more seconds than this are the same one, seen with some delay.
const JITTER: i64 = 5;
/// Messages that keep one offset for this many seconds are live. A backlog arrives faster than it was written.
const STEADY_FOR: i64 = 60;
/// A skew of fewer seconds is allowed for without a word.
const WORTH_TELLING: i64 = 60;
/// What QQ's clock shows to a machine that takes Beijing time for UTC, which is the usual way to be hours off.
const BEIJING_TAKEN_FOR_UTC: i64 = -8 * 3600;

/// What is known of one account's foreign clocks. An offset is how many seconds one is ahead of ours.
#[derive(Default)]
pub(crate) struct GatewayClock {
    host: Option<i64>,
    qq: Option<i64>,
    /// What earlier messages showed, perhaps before a restart. It stands in for `qq` until that is known.
    remembered: Option<i64>,
    /// An offset that the latest messages share and that is not believed yet.
    candidate: Option<Candidate>,
    told: i64,
    has_doubted: bool,
}

struct Candidate {
    offset: i64,
    since: i64,
}

fn same(offset: i64, other: i64) -> bool {
    (offset - other).abs() <= JITTER
}

fn second_of(time: &Value) -> Option<i64> {
    number(time).filter(|&second| second > 0 && Timestamp::from_second(second).is_ok())
}

impl GatewayClock {
    pub(crate) fn remembering(offset: i64) -> Self {
        Self { remembered: Some(offset), ..Self::default() }
    }

    pub(crate) fn remembered(&self) -> Option<i64> {
        self.remembered
    }

    /// Remembers an offset that makes fresh messages seem old and that no heartbeat shows. Says whether that is a change.
    pub(crate) fn update_remembered(&mut self) -> bool {
        let Some(offset) = self.qq else { return false };
        let worth_it = (offset <= -WORTH_TELLING && Some(offset) != self.host).then_some(offset);
        std::mem::replace(&mut self.remembered, worth_it) != worth_it
    }

    /// Learns from an event that has just arrived, and puts its `time` on our clock.
    pub(crate) fn adjust_live(&mut self, event: &mut Value, now: Timestamp) {
        let Some(second) = second_of(&event["time"]) else { return };
        let seen = second - now.as_second();
        let offset = match event["post_type"].as_str() {
            Some("meta_event") => return self.see_heartbeat(seen),
            Some("message" | "message_sent") => {
                self.see_message(seen, now.as_second());
                self.qq_offset()
            }
            _ => self.host.unwrap_or(self.qq_offset()),
        };
        event["time"] = (second - offset).into();
    }

    /// The moment at which something happened that QQ dated `time`.
    pub(crate) fn past(&mut self, time: &Value, now: Timestamp) -> Option<Timestamp> {
        let second = second_of(time)?;
        self.rule_out_future(second - now.as_second());
        self.moment(second)
    }

    /// The moment that QQ's clock calls `second`.
    pub(crate) fn moment(&self, second: i64) -> Option<Timestamp> {
        Timestamp::from_second(second.checked_sub(self.qq_offset())?).ok()
    }

    /// How far a converted time may be off, since both clocks are read in whole seconds.
    pub(crate) fn margin(&self) -> Duration {
        Duration::from_secs(if self.qq_offset() == 0 { 0 } else { 2 })
    }

    /// The skew that the operator should know of.
    pub(crate) fn skew(&self) -> Option<ClockSkew> {
        let offsets = [self.qq, self.host].into_iter().flatten();
        offsets.map(ClockSkew).find(|skew| skew.0.abs() >= WORTH_TELLING)
    }

    /// Whether [`skew`](Self::skew) has changed notably since this last said so.
    pub(crate) fn take_news(&mut self) -> bool {
        let skew = self.skew().map_or(0, |skew| skew.0);
        let is_news = (skew - self.told).abs() >= WORTH_TELLING;
        if is_news {
            self.told = skew;
        }
        is_news
    }

    /// The skew that a lone message suggests before any other has confirmed a clock. It is given once.
    pub(crate) fn take_doubt(&mut self) -> Option<ClockSkew> {
        let offset = self.candidate.as_ref().filter(|_| self.qq.is_none() && !self.has_doubted)?.offset;
        self.has_doubted = (offset - self.qq_offset()).abs() >= WORTH_TELLING;
        self.has_doubted.then_some(ClockSkew(offset))
    }

    fn qq_offset(&self) -> i64 {
        self.qq.or(self.remembered).or(self.host).unwrap_or(0)
    }

    fn see_heartbeat(&mut self, offset: i64) {
        let offset = if same(offset, 0) { 0 } else { offset };
        match self.host {
            Some(known) if same(known, offset) => return,
            // A clock has been set, perhaps ours.
            Some(_) => self.qq = None,
            None => {}
        }
        self.host = Some(offset);
    }

    fn see_message(&mut self, offset: i64, now: i64) {
        let mut plausible = [Some(self.qq_offset()), self.host, Some(0)].into_iter().flatten();
        if let Some(confirmed) = plausible.find(|&known| same(known, offset)) {
            self.qq = Some(confirmed);
            self.candidate = None;
            return;
        }
        self.rule_out_future(offset);
        match &self.candidate {
            Some(candidate) if !same(candidate.offset, offset) => {
                self.candidate = Some(Candidate { offset, since: now })
            }
            Some(candidate) if now - candidate.since >= STEADY_FOR => self.qq = Some(offset),
            Some(_) => {}
            None if self.qq.is_none() && (offset - BEIJING_TAKEN_FOR_UTC).abs() < WORTH_TELLING => {
                self.qq = Some(offset)
            }
            None => self.candidate = Some(Candidate { offset, since: now }),
        }
    }

    /// No message comes from the future. If only the conversion would put it there, the conversion is wrong.
    fn rule_out_future(&mut self, offset: i64) {
        if offset > self.qq_offset() + WORTH_TELLING && offset <= JITTER {
            self.qq = Some(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HOUR: i64 = 3600;
    const START: i64 = 1_800_000_000;

    /// How old an event seems that arrives `elapsed` seconds after the start, stamped `offset` ahead of our clock.
    fn age(clock: &mut GatewayClock, kind: &str, elapsed: i64, offset: i64) -> i64 {
        let now = START + elapsed;
        let mut event = json!({"post_type": kind, "time": now + offset});
        clock.adjust_live(&mut event, Timestamp::from_second(now).unwrap());
        now - event["time"].as_i64().unwrap()
    }

    #[test]
    fn steady_messages_teach_the_skew_where_heartbeats_are_missing_or_share_our_wrong_clock() {
        for has_heartbeats in [false, true] {
            let mut clock = GatewayClock::default();
            for (elapsed, expected) in [(0, 3 * HOUR), (30, 3 * HOUR), (60, 0), (61, 0)] {
                if has_heartbeats {
                    age(&mut clock, "meta_event", elapsed, 0);
                }
                assert_eq!(age(&mut clock, "message", elapsed, -3 * HOUR), expected);
                assert_eq!(clock.take_doubt(), (elapsed == 0).then_some(ClockSkew(-3 * HOUR)));
            }
            assert_eq!(clock.skew(), Some(ClockSkew(-3 * HOUR)));
            assert_eq!(age(&mut clock, "message", 70, -5 * HOUR), 2 * HOUR);
            // The clock has been set right.
            assert_eq!(age(&mut clock, "message", 80, 0), 0);
            assert_eq!(clock.skew(), None);
        }
    }

    #[test]
    fn a_skew_that_took_a_minute_to_learn_is_remembered_until_the_clock_is_set() {
        let mut clock = GatewayClock::default();
        for (elapsed, is_change) in [(0, false), (60, true), (61, false)] {
            age(&mut clock, "message", elapsed, -3 * HOUR);
            assert_eq!(clock.update_remembered(), is_change);
        }
        for (offset, remembered) in [(-3 * HOUR, Some(-3 * HOUR)), (0, None)] {
            let mut restarted = GatewayClock::remembering(clock.remembered().unwrap());
            age(&mut restarted, "meta_event", 100, 0);
            assert_eq!(restarted.skew(), None, "no message has confirmed it yet");
            assert_eq!(age(&mut restarted, "message", 101, offset), 0);
            restarted.update_remembered();
            assert_eq!(restarted.remembered(), remembered);
        }
    }

    #[test]
    fn a_backlog_stays_old_however_long_it_takes_to_arrive() {
        let mut clock = GatewayClock::default();
        for elapsed in 0..300 {
            let offset = -5 * HOUR + elapsed * 2;
            assert_eq!(age(&mut clock, "message", elapsed, offset), -offset);
        }
    }

    #[test]
    fn one_message_from_the_future_does_not_make_the_next_ones_old() {
        let mut clock = GatewayClock::default();
        age(&mut clock, "meta_event", 0, -8 * HOUR);
        age(&mut clock, "message", 1, 100 * HOUR);
        assert_eq!(age(&mut clock, "message", 2, -8 * HOUR - 20), 20);
    }
}
