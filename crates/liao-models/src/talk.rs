//! The job of getting one reply, and of changing the request until the model takes it.

use std::time::Duration;

use liao_core::{CallObserver, MediaKind, MediaRef, ModelRequest, Reply, Task, Usage};

use crate::{
    attempts::Job,
    conversation,
    draft::Draft,
    fault::{Fault, Kind},
    http::{Departure, Incoming},
    media::{self, Loaded, Slot, Source},
    provider::{Key, Model},
    quirks::{Quirk, Quirks},
    wire::{self, Decoder, Outgoing},
};

pub(crate) struct Talk<'a> {
    request: &'a ModelRequest,
    source: &'a dyn Source,
    observer: &'a dyn CallObserver,
    trying: Trying<'a>,
}

/// Changes to the request that errors have suggested. They are remembered only once they have worked.
#[derive(Default)]
struct Trying<'a> {
    quirks: Quirks,
    withheld: Vec<&'a MediaRef>,
    text_only: bool,
    /// Changes that no error asked for. Only the one that the latest failure led to can be proved by a success.
    guesses: Quirks,
    latest_guess: Option<Quirk>,
    /// Of the latest attempt: all the quirks in force, and the media that may be to blame.
    used: Quirks,
    suspects: Vec<&'a MediaRef>,
}

impl<'a> Talk<'a> {
    pub(crate) fn new(request: &'a ModelRequest, source: &'a dyn Source, observer: &'a dyn CallObserver) -> Self {
        Self { request, source, observer, trying: Trying::default() }
    }

    async fn exchange(
        &mut self,
        model: &Model,
        key: &Key,
        departure: &Departure,
        draft: &mut Draft<'_>,
    ) -> Result<Reply, Fault> {
        let (request, quirks, protocol) = (self.request, self.trying.used, model.provider.protocol);
        let Loaded { slots, sent, memory: _memory } =
            media::load(&request.history, model, self.source, &self.trying.withheld).await;
        if request.task == Task::Vision && !slots.iter().all(|slot| matches!(slot, Slot::Shown(_))) {
            return Err(Fault::new(Kind::Rejected, "the media to describe is missing, or the model does not take it"));
        }
        self.trying.suspects = model.media.suspects(&request.history, &sent);
        let stream = request.stream || quirks.has(Quirk::StreamOnly);
        let turns = conversation::derive(request, model, quirks, &slots);
        let post = model.post(protocol.path(), key).await?;
        let max_tokens = self.observer.output_limit().unwrap_or(model.info.max_tokens);
        let post = wire::encode(post, &Outgoing { request, model, quirks, stream, max_tokens, turns: &turns });
        drop(turns);
        drop(slots);

        let idle_timeout = stream.then(|| Duration::from_secs_f64(model.provider.settings.idle_timeout_seconds));
        let mut decoder = wire::decoder(protocol);
        read(Incoming::send(post, idle_timeout, departure).await?, &mut *decoder, draft).await?;
        let reply = draft.finish(&model.info, max_tokens, |draft| decoder.echo(draft))?;
        model.media.record(&sent, true);
        Ok(reply)
    }

    fn remember(&self, model: &Model, draft: &Draft) {
        let Trying { quirks, latest_guess, ref withheld, text_only, .. } = self.trying;
        let mut quirks = latest_guess.map_or(quirks, |guess| quirks.with(guess));
        if draft.met_unopened_think() && model.settings.unopened_think.is_none() {
            quirks = quirks.with(Quirk::UnopenedThink);
        }
        model.quirks.lock().learn(quirks);
        model.media.record(withheld, false);
        if text_only {
            tracing::warn!(model = model.info.name, "the model takes no images; remove \"image\" from its `inputs`");
            model.media.set_text_only();
        }
    }
}

impl Job for Talk<'_> {
    type Output = Reply;

    fn change_model(&mut self) {
        self.trying = Trying::default();
    }

    async fn attempt(
        &mut self,
        model: &Model,
        key: &Key,
        departure: &Departure,
    ) -> Result<(Reply, Option<Usage>), Fault> {
        self.trying.used = model.quirks.lock().union(self.trying.quirks).union(self.trying.guesses);
        self.trying.suspects.clear();
        let observer = self.request.stream.then_some(self.observer);
        let mut draft = Draft::new(observer, self.trying.used.has(Quirk::UnopenedThink));
        match model.bounded(self.exchange(model, key, departure, &mut draft)).await {
            Ok(reply) => {
                self.remember(model, &draft);
                Ok((reply, draft.usage))
            }
            Err(fault) => {
                draft.retract();
                Err(Fault { usage: draft.usage, ..fault })
            }
        }
    }

    fn adapt(&mut self, fault: &Fault, model: &Model) -> bool {
        let trying = &mut self.trying;
        let refused = fault.kind == Kind::Rejected && fault.usage.is_none();
        trying.latest_guess = None;
        // Relays pass a provider's 400 on as their own 500.
        if refused || fault.status == Some(500) {
            let binding_failed = trying.quirks.has(Quirk::BoundThinking) && trying.used.echoes() && refused;
            if let Some(quirk) =
                binding_failed.then_some(Quirk::NoEcho).or_else(|| trying.used.explain(fault, self.request, model))
            {
                trying.quirks = trying.quirks.with(quirk);
                return true;
            }
        }
        let has_other_cause =
            matches!(fault.kind, Kind::Overflow | Kind::Filtered | Kind::BadKey | Kind::NoCredit | Kind::RateLimited);
        if let Some(guess) = trying.used.dispensable(self.request, model).filter(|_| !has_other_cause) {
            trying.guesses = trying.guesses.with(guess);
            trying.latest_guess = refused.then_some(guess);
            return true;
        }
        // A description of a picture that the model never saw would be kept as the truth.
        let dispensable = self.request.task != Task::Vision && !trying.suspects.is_empty();
        let may_be_media = refused || fault.status == Some(413);
        if dispensable && may_be_media {
            trying.text_only |= fault.says_text_only() && trying.suspects.iter().all(|m| m.kind == MediaKind::Image);
            trying.withheld.append(&mut trying.suspects);
        }
        dispensable && may_be_media
    }
}

async fn read(mut incoming: Incoming, decoder: &mut dyn Decoder, draft: &mut Draft<'_>) -> Result<(), Fault> {
    if !incoming.is_stream().await? {
        let mut body = incoming.json().await?;
        // Some relays wrap the answer.
        let body = if body["data"].is_object() { body["data"].take() } else { body };
        return decoder.whole(body, draft);
    }
    while !draft.done {
        match incoming.event().await {
            Ok(Some(event)) => decoder.event(event, draft)?,
            // Only the usage can be missing after a finish reason.
            Ok(None) | Err(_) if draft.finish_reason.is_some() => return Ok(()),
            Ok(None) => return Err(Fault::new(Kind::Passing, "the stream was cut off")),
            Err(fault) => return Err(fault),
        }
    }
    incoming.drain().await;
    Ok(())
}
