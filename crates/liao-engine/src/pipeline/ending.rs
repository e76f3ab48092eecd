//! How a run ends: every message that caused it gets an outcome, and the chat its next step.

use std::time::Duration;

use liao_core::{
    ids::Seq,
    message::Message,
    model::Entry,
    outcome::Outcome,
    pipeline::{Ending, Run},
    session::{Cooldown, Finished, Step, TimedWait, Wait},
};

use super::{
    speech::Speech,
    transcript::WorkingTranscript,
    triggers::{self, MOST_SELF_WAKES},
};

const LONGEST_PAUSE: Duration = Duration::from_secs(7 * 24 * 3600);

/// What is left to commit of a run that has ended.
pub struct End {
    pub outcome: Outcome,
    pub step: Step,
    /// Whether a retry takes the run up again.
    pub stays_open: bool,
}

/// Hands over the answer. `dropped` was left out to get it, and `silence` is the outcome if nothing is said.
pub fn finish(transcript: &mut WorkingTranscript, speech: &mut Speech, dropped: &[Seq], silence: &Outcome) -> End {
    // A hook may have answered, or ended the run, before any model was asked.
    transcript.show_unread();
    let answer = transcript.run.answer.take();
    if let Some(answer) = &answer {
        if transcript.run.reply.is_none() && !transcript.shadow.is_on {
            transcript.push(Entry::assistant(answer));
        }
        speech.hand_over(transcript, answer);
    }
    transcript.mark_read();
    let refused = transcript.run.scope.triggers.extract_if(.., |message| dropped.contains(&message.seq));
    let refused = refused.map(|message| message.seq).collect();
    transcript.set_outcome(refused, Outcome::Refused);
    let outcome = settle_triggers(transcript, silence);
    transcript.state.retry = None;
    count_talk(transcript);
    if transcript.run.turns > 0 && !transcript.shadow.is_on {
        transcript.state.pinned_texts.retain(|_, pinned| !pinned.once);
    }
    let step = next_step(transcript, Finished { outcome: outcome.clone(), answer });
    End { outcome, step, stays_open: false }
}

/// Gives the triggers their outcomes, and returns the run's. Those that came after its last word get `otherwise`.
pub fn settle_triggers(transcript: &mut WorkingTranscript, otherwise: &Outcome) -> Outcome {
    let answered = transcript.progress.answered;
    let others = transcript.run.scope.triggers.iter().filter(|message| Some(message.seq) != answered);
    let (covered, later): (Vec<_>, Vec<_>) = others.cloned().partition(|message| Some(message.seq) < answered);
    transcript.set_outcome(later.iter().map(|message| message.seq).collect(), otherwise.clone());
    let Some(into) = answered else { return otherwise.clone() };
    for message in covered {
        let setting = merged_by(&transcript.run, &message).map(str::to_owned);
        transcript.set_outcome(vec![message.seq], Outcome::Merged { into, setting });
    }
    if transcript.shadow.is_on { Outcome::Shadowed } else { Outcome::Sending }
}

/// The setting that kept a trigger waiting until the next one came, if one did.
fn merged_by<'m>(run: &Run, message: &'m Message) -> Option<&'m str> {
    let pause = Duration::from_millis(run.scope.options.debounce_ms);
    let next = run.heard.iter().find(|next| next.seq > message.seq && next.is_from_person());
    match message.outcome {
        Outcome::Delayed { .. } | Outcome::CoolingDown { .. } => message.outcome.setting(),
        Outcome::Waiting if !message.addressed => Some("chat.gate.pause_seconds"),
        Outcome::Waiting if next?.seq.issued_at() <= message.seq.issued_at() + pause => Some("chat.debounce_ms"),
        _ => None,
    }
}

fn count_talk(transcript: &mut WorkingTranscript) {
    let scope = &transcript.run.scope;
    let spoke = transcript.progress.answered.is_some();
    let talk = &mut transcript.state.talk;
    // A run in the shadow starts nothing, so whatever comes back later was begun before it.
    if !transcript.shadow.is_on {
        talk.uninvited = !triggers::is_prompted(scope, talk);
    }
    talk.self_wakes = if triggers::woke_itself(scope) { talk.self_wakes + 1 } else { 0 };
    if triggers::someone_asked(scope) {
        talk.ignored = 0;
    } else if scope.triggers.iter().all(|message| !message.addressed) {
        talk.count_gated_run(spoke);
    }
}

/// Stores the timer or the rest that the run asked for.
fn next_step(transcript: &mut WorkingTranscript, finished: Finished) -> Step {
    let scope = &transcript.run.scope;
    let clock = transcript.context.services.clock;
    let state = &mut transcript.state;
    let in_shadow = transcript.shadow.is_on;
    state.talk.shadow_wait = in_shadow && state.waiting.is_none();
    match transcript.progress.ending {
        // A rest would hold up those who address the bot, and a wait that one of them asked for stands.
        Some(Ending::Stop(_)) if in_shadow => Step::Stop(Duration::ZERO),
        Some(Ending::Wait(_)) if state.waiting.is_some() => Step::Wait(Wait::default()),
        Some(Ending::Stop(rest)) => {
            let rest = if scope.options.enable_cooldown { rest.min(LONGEST_PAUSE) } else { Duration::ZERO };
            state.resting = (!rest.is_zero()).then(|| Cooldown { until: clock.after(rest), rolled: state.cursor });
            Step::Stop(rest)
        }
        Some(Ending::Wait(at_most)) => {
            let at_most =
                at_most.filter(|_| state.talk.self_wakes < MOST_SELF_WAKES).map(|wait| wait.min(LONGEST_PAUSE));
            state.waiting =
                at_most.map(|wait| TimedWait { until: clock.after(wait), authority: scope.authority.clone() });
            Step::Wait(Wait { at_most })
        }
        None if scope.options.policies().plain_text_answers => Step::Success(finished),
        None => Step::Wait(Wait::default()),
    }
}
