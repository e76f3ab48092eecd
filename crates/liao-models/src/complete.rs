//! The job of getting one reply, and of changing the request until the model takes it.

use std::{borrow::Cow, time::Duration};

use liao_core::model::{CallObserver, ModelRequest, Reply, Task, Usage};

use crate::{
    attempts::Job,
    changes::{Changes, Sent},
    conversation,
    draft::Draft,
    fault::{Fault, Kind},
    http::{Incoming, SentFlag},
    media::{self, Loaded, Slot, Source},
    provider::{Key, Model},
    quirks::{Quirk, Quirks},
    wire::{self, Outgoing},
};

pub(crate) struct Complete<'a> {
    request: &'a ModelRequest,
    source: &'a dyn Source,
    observer: &'a dyn CallObserver,
    changes: Changes<'a>,
    /// What the latest attempt sent.
    sent: Sent<'a>,
}

impl<'a> Complete<'a> {
    pub(crate) fn new(request: &'a ModelRequest, source: &'a dyn Source, observer: &'a dyn CallObserver) -> Self {
        Self { request, source, observer, changes: Changes::default(), sent: Sent::default() }
    }

    async fn exchange(
        &mut self,
        model: &Model,
        key: &Key,
        sent_flag: &SentFlag,
        draft: &mut Draft<'_>,
    ) -> Result<Reply, Fault> {
        let Sent { quirks, max_tokens, .. } = self.sent;
        let protocol = model.provider.protocol;
        let history = &self.request.history;
        let request = &*match self.sent.tools.len() == self.request.tools.len() {
            true => Cow::Borrowed(self.request),
            false => Cow::Owned(ModelRequest { tools: self.sent.tools.clone(), ..self.request.clone() }),
        };
        let Loaded { slots, sent, memory: _memory } =
            media::load(history, &model.media, &model.info.media, self.source, &self.changes.withheld_media).await;
        if request.task == Task::Vision && !slots.iter().all(|slot| matches!(slot, Slot::Shown(_))) {
            return Err(Fault::new(Kind::Rejected, "the media to describe is missing, or the model does not take it"));
        }
        self.sent.suspect_media = model.media.suspects(history, &sent);
        let stream = request.stream || quirks.has(Quirk::StreamOnly);
        let turns = conversation::derive(request, model, quirks, &slots);
        let post = model.post(protocol.path(), key).await?;
        let post = wire::encode(post, &Outgoing { request, model, quirks, stream, max_tokens, turns: &turns });
        drop(turns);
        drop(slots);

        let idle_timeout = stream.then(|| Duration::from_secs_f64(model.provider.settings.idle_timeout_seconds));
        let mut decoder = wire::decoder(protocol);
        wire::read_reply(Incoming::send(post, idle_timeout, sent_flag).await?, &mut *decoder, draft).await?;
        let reply = draft.finish(&model.info, max_tokens, &request.tools, |draft| decoder.echo(draft))?;
        model.media.record(&sent, true);
        Ok(reply)
    }

    /// Tells `model` what a reply has shown of it.
    fn remember(&self, model: &Model, reply: &Reply, draft: &Draft) {
        self.changes.remember(model);
        model.tools.accept(&self.sent.tools);
        // Only a whole answer with thinking left as it is would have had the closing tag.
        let is_telling = !reply.cut_short
            && !reply.said.text.is_empty()
            && model.thinking_field(self.request, self.sent.quirks).is_none();
        let shown = match draft.met_unopened_think() {
            true => Some(Quirk::UnopenedThink),
            false => is_telling.then_some(Quirk::StartsClean),
        };
        if let Some(quirk) = shown.filter(|_| model.settings.unopened_think.is_none()) {
            model.quirks.lock().learn(Quirks::default().with(quirk));
        }
    }
}

impl Job for Complete<'_> {
    type Output = Reply;

    fn change_model(&mut self) {
        self.changes = Changes::default();
    }

    async fn attempt(
        &mut self,
        model: &Model,
        key: &Key,
        sent_flag: &SentFlag,
    ) -> Result<(Reply, Option<Usage>), Fault> {
        let (_, max_tokens) = model.limits.of(&model.info);
        self.sent = Sent {
            quirks: model.quirks.lock().union(self.changes.quirks()),
            max_tokens: self.observer.output_limit().map_or(max_tokens, |limit| limit.min(max_tokens)),
            tools: model.tools.offer(&self.request.tools, &self.changes.withheld_tools()),
            suspect_media: Vec::new(),
        };
        let observer = self.request.stream.then_some(self.observer);
        let mut draft = Draft::new(observer, self.sent.quirks);
        match model.bounded(self.exchange(model, key, sent_flag, &mut draft)).await {
            Ok(reply) => {
                self.remember(model, &reply, &draft);
                Ok((reply, draft.usage))
            }
            Err(fault) => {
                draft.retract();
                Err(Fault { usage: draft.usage, ..fault })
            }
        }
    }

    fn adapt(&mut self, fault: &Fault, model: &Model) -> bool {
        self.changes.adapt(fault, &self.sent, self.request, model)
    }
}
