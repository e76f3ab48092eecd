//! Plays lines to the gate as a session would, and adds up what follows.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use anyhow::bail;
use jiff::Timestamp;
use liao_core::{
    catalogue::Localize,
    message::Message,
    model::{Amount, Task, Usage},
    outcome::Cause,
    session::{Decision, GateInput, TalkStats},
};

use super::{
    listener::{Handling, Listener},
    report::{Moment, Report, Spoken},
    stand_in::{StandIn, Verdict},
    trial::Trial,
};
use crate::{adapters, session};

/// More than any gate is given.
const KEPT_LINES: usize = 160;

/// Plays `lines`, which are given oldest first. The bot's real lines stay among them, since people answered those.
pub async fn replay(trial: Trial<'_>, lines: impl IntoIterator<Item = Message>) -> anyhow::Result<Report> {
    let mut simulation = Simulation {
        run_cost: trial.run_cost().await?,
        trial,
        listener: Listener::default(),
        log: VecDeque::new(),
        batch: Vec::new(),
        refused: None,
        talk: TalkStats::default(),
        // The same lines and settings give the same report.
        dice: fastrand::Rng::with_seed(0),
        hours: HashSet::new(),
        spent: Amount::default(),
        report: Report::default(),
    };
    for line in lines {
        simulation.close_batch_before(line.at).await?;
        simulation.hear(line).await?;
        // The running bot shares its thread with this.
        tokio::task::consume_budget().await;
    }
    simulation.close_batch_before(Timestamp::MAX).await?;
    Ok(simulation.finish())
}

struct Simulation<'a> {
    trial: Trial<'a>,
    run_cost: Amount,
    listener: Listener,
    /// The newest comes first.
    log: VecDeque<Message>,
    batch: Vec<Arc<Message>>,
    /// The last line that the judge said no to, unless there has been a run since.
    refused: Option<Arc<Message>>,
    talk: TalkStats,
    dice: fastrand::Rng,
    /// The hours of Unix time in which someone wrote.
    hours: HashSet<i64>,
    spent: Amount,
    report: Report,
}

impl Simulation<'_> {
    async fn hear(&mut self, mut line: Message) -> anyhow::Result<()> {
        let heard = self.listener.hear(&mut line, &self.trial.settings);
        self.log.truncate(KEPT_LINES);
        self.log.push_front(line.clone());
        let Some(heard) = heard else { return Ok(()) };
        self.report.lines += 1;
        self.hours.insert(line.at.as_second() / 3600);
        let line = Arc::new(line);
        let estimated = |cause| Cause::AfterEstimate { cause: Box::new(cause), for_bot: heard.assumed };
        match heard.handling {
            Handling::Addressed => {
                self.report.answers += 1;
                self.answer(line.at);
            }
            Handling::Answer => self.follow_up(&line, &estimated(Cause::FollowUp)),
            Handling::Judge => match self.judge_follow_up(&line, heard.assumed).await? {
                Decision { respond: true, reason, .. } => self.follow_up(&line, &estimated(reason)),
                _ => self.gather(line),
            },
            Handling::Gate | Handling::Overhear => self.gather(line),
        }
        Ok(())
    }

    fn gather(&mut self, line: Arc<Message>) {
        if self.trial.settings.for_chat(&line.chat.key).policies().gate_wakes {
            self.batch.push(line);
            let surplus = session::surplus(&self.batch);
            self.batch.retain(|line| surplus.iter().all(|passed_over| passed_over.seq != line.seq));
        }
    }

    /// The run reads the gathered talk too, so that is not judged.
    fn answer(&mut self, now: Timestamp) {
        self.batch.clear();
        self.refused = None;
        self.talk.ignored = 0;
        self.talk.last_spoke = Some(now);
        self.spent = self.spent + self.run_cost;
    }

    fn follow_up(&mut self, line: &Message, reason: &Cause) {
        self.report.follow_ups += 1;
        self.report.moments.push(Moment::new(line, Spoken::FollowUp, reason, self.trial.language));
        self.answer(line.at);
    }

    async fn judge_follow_up(&mut self, line: &Arc<Message>, for_bot: f64) -> anyhow::Result<Decision> {
        let scope = self.trial.scope(vec![line.clone()]);
        let judge = self.trial.judge(&scope, for_bot > 0.5);
        let decision = adapters::whether_spoken_to(&judge, &scope, self.log.make_contiguous()).await;
        let StandIn { used, verdict, .. } = judge;
        self.count_judging(used.into_inner(), verdict, &decision)?;
        Ok(decision)
    }

    /// Puts the gathered talk to the gate, if its batch closes by `time`.
    async fn close_batch_before(&mut self, time: Timestamp) -> anyhow::Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        let scope = self.trial.scope(self.batch.clone());
        let closing = session::closing_of(&self.batch, self.refused.as_deref(), &scope, |line, wait| line.at + wait);
        let Some(now) = closing.filter(|closing| *closing <= time) else { return Ok(()) };
        self.batch.clear();
        let question = scope.triggers.iter().rfind(|line| adapters::is_open_question(line));
        let judge = self.trial.judge(&scope, question.is_some() || adapters::is_talked_about(&scope));
        let knows = &session::knows(&self.trial.bot.registry.snapshot(), &scope).await;
        let recent = self.log.make_contiguous();
        let die = self.dice.f64();
        let input = GateInput { scope: &scope, recent, talk: &self.talk, low_budget: None, knows, now, die };
        let decision = self.trial.gate.decide(input, &judge).await;
        let StandIn { used, verdict, .. } = judge;
        self.count_judging(used.into_inner(), verdict, &decision)?;
        if !decision.respond {
            if session::is_judges_no(&decision.reason) {
                self.refused = scope.triggers.last().cloned();
            }
            return Ok(());
        }
        self.refused = None;
        self.spent = self.spent + self.run_cost;
        // A run that only the dice started speaks if there is something to say.
        let speaks = verdict.is_yes() || !matches!(decision.reason, Cause::LetThrough { .. });
        self.talk.count_gated_run(speaks);
        if let Some(line) = question.or(scope.triggers.last()).filter(|_| speaks) {
            self.talk.count_unprompted(now);
            self.talk.last_spoke = Some(now);
            self.report.remarks += 1;
            self.report.moments.push(Moment::new(line, Spoken::Remark, &decision.reason, self.trial.language));
        }
        Ok(())
    }

    fn count_judging(&mut self, used: Option<Usage>, verdict: Verdict, decision: &Decision) -> anyhow::Result<()> {
        if let cause @ (Cause::JudgeFailed | Cause::BudgetSpent) = decision.reason.innermost() {
            bail!(cause.localize(self.trial.language));
        }
        let Some(usage) = used else { return Ok(()) };
        self.report.judgings += 1;
        self.report.guesses += usize::from(!self.trial.asks_judge && matches!(verdict, Verdict::Guessed(_)));
        self.spent = self.spent + self.trial.cost(&Task::Gate, usage);
        Ok(())
    }

    fn finish(self) -> Report {
        let span = self.hours.iter().max().zip(self.hours.iter().min()).map_or(0, |(last, first)| last - first + 1);
        let days = (span as f64 / 24.0).max(1.0);
        Report {
            days,
            hours_with_talk: self.hours.len(),
            remarks_per_hour: self.report.remarks as f64 / self.hours.len().max(1) as f64,
            tokens_per_day: (self.spent.tokens as f64 / days) as i64,
            micros_per_day: (self.spent.micros as f64 / days) as i64,
            ..self.report
        }
    }
}
