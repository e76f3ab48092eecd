//! The way in: a message is logged, screened if anything wants to see it, and admitted.

mod admission;
mod commands;
mod references;
mod repeats;

use std::{
    collections::{HashMap, VecDeque},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures::future::{BoxFuture, join_all};
use liao_core::{
    Attention, ChatId, Components, Incoming, Message, MessageHook, Origin, Outcome, Segment, Seq, Settings, Sources,
    StoreError, Verdict, Write,
};
use parking_lot::Mutex;

use self::repeats::Repeats;
use crate::{account::Account, contain::contained, lanes::Lanes};

/// How many messages of a chat are screened at once. Screening mostly waits, for a download or the gateway.
const SCREENED_TOGETHER: usize = 8;
const MOST_UNSCREENED: usize = 1000;
const STORE_RETRY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Intake {
    repeats: Mutex<Repeats>,
    screening: Lanes<Unscreened>,
    /// The message whose command is running, by chat.
    commanding: Mutex<HashMap<ChatId, Seq>>,
}

struct Unscreened {
    message: Arc<Message>,
    logged: BoxFuture<'static, Result<(), StoreError>>,
}

impl Account {
    pub fn resume_intake(self: &Arc<Self>, recent: &[Message], unscreened: Vec<Message>) {
        let mut repeats = self.intake.repeats.lock();
        for message in recent.iter().filter(|message| message.is_from_person()) {
            repeats.seen_before(message, message.seq.issued_at());
        }
        for message in unscreened {
            self.queue_screening(Unscreened {
                message: Arc::new(message),
                logged: Box::pin(std::future::ready(Ok(()))),
            });
        }
    }

    /// Logs a message and sends it on its way, without waiting for anything.
    pub fn receive(self: &Arc<Self>, mut incoming: Incoming) {
        let own = incoming.sender.id == self.id && !incoming.simulated;
        let blank = |segment: &Segment| matches!(segment, Segment::Text { text } if text.trim().is_empty());
        if own || incoming.segments.iter().all(blank) {
            return;
        }
        let (settings, chat, chat_title) = (self.runtime.settings(), incoming.chat, incoming.chat_title.take());
        let chat_title = chat_title.or_else(|| (!chat.key.is_group()).then(|| incoming.sender.name.clone()));
        let mut message = self.message_of(incoming, &settings);
        if self.intake.repeats.lock().seen_before(&message, self.runtime.clock.now()) {
            return;
        }
        message.outcome = self.first_outcome(&message, &settings);
        let message = Arc::new(message);
        let logged = self.commit(vec![Write::Log { message: message.clone(), chat_title }]);
        if message.outcome == Outcome::Received {
            return self.queue_screening(Unscreened { message, logged });
        }
        let account = self.clone();
        self.spawn(chat, async move { logged.await.map(|()| account.wake_for(&message)) });
    }

    fn message_of(&self, incoming: Incoming, settings: &Settings) -> Message {
        let Incoming { chat, id, at, sender, mut segments, simulated, .. } = incoming;
        let mut addressed = !chat.key.is_group();
        for segment in &mut segments {
            match segment {
                Segment::At { user, name } if *user == self.id => {
                    addressed = true;
                    *name = Some(settings.bot.name.clone());
                }
                Segment::Poke { target } => addressed |= *target == self.id,
                _ => {}
            }
        }
        let origin = if simulated { Origin::Simulated } else { Origin::Person };
        let (seq, at) = (self.runtime.next_seq(), at.min(self.runtime.clock.now()));
        Message {
            chat,
            seq,
            id,
            at,
            sender,
            origin,
            segments,
            addressed,
            outcome: Outcome::Received,
            earlier: Vec::new(),
            run: None,
            sources: Sources::default(),
        }
    }

    /// The final outcome if nothing needs to see the message first, which saves it a second write.
    fn first_outcome(&self, message: &Message, settings: &Settings) -> Outcome {
        let is_admin = message.is_from_admin(settings);
        if let Some(setting) = settings.limits.shut_out_by(message.chat, message.sender.id, is_admin) {
            return Outcome::ChatNotAllowed { setting: setting.into() };
        }
        let components = self.runtime.registry.snapshot();
        let wanted = references::has_unresolved(message)
            || commands::parse(message, &components).is_some()
            || components.message_hooks.iter().any(|hook| wants(&*hook.item.1, message));
        let may_wake = message.addressed || settings.for_chat(message.chat.key).policies().gate_wakes;
        match self.intake.screening.backlog(message.chat) {
            // No run reads past a message that is being screened, so one that may wake the chat queues behind it.
            backlog if !wanted && (backlog.is_none() || !may_wake) => self.admit(message, settings),
            Some(MOST_UNSCREENED..) if !message.addressed => Outcome::Flooded,
            Some(backlog) if backlog >= 2 * MOST_UNSCREENED => Outcome::Flooded,
            _ => Outcome::Received,
        }
    }

    fn wake_for(self: &Arc<Self>, message: &Message) {
        match message.outcome.attention() {
            Attention::Due if message.addressed => self.wake_addressed(message.chat),
            Attention::Due => self.wake(message.chat),
            _ => {}
        }
    }

    fn queue_screening(self: &Arc<Self>, unscreened: Unscreened) {
        let chat = unscreened.message.chat;
        if self.intake.screening.push(chat, unscreened) {
            self.spawn(chat, self.clone().screen_lane(chat));
        }
    }

    async fn screen_lane(self: Arc<Self>, chat: ChatId) -> Result<(), StoreError> {
        // Recovered messages may need the gateway to resolve what they refer to.
        self.link.until_ready().await;
        while let Some(batch) = self.intake.screening.take(chat, independent) {
            let components = self.runtime.registry.snapshot();
            for screened in join_all(batch.into_iter().map(|unscreened| self.screen(unscreened, &components))).await {
                match screened {
                    Ok(message) => self.settle(message, &components).await,
                    Err(error) => tracing::error!(%chat, "cannot log a message: {error}"),
                }
            }
        }
        Ok(())
    }

    /// Resolves references and runs the message hooks. The outcome stays `Received` unless a hook takes the message.
    async fn screen(&self, unscreened: Unscreened, components: &Components) -> Result<Message, StoreError> {
        unscreened.logged.await?;
        let mut message = Arc::unwrap_or_clone(unscreened.message);
        self.resolve_references(&mut message).await;
        for hook in &components.message_hooks {
            let (signature, (options, hook)) = (&hook.signature, &hook.item);
            if !wants(&**hook, &message) {
                continue;
            }
            // A hook edits a copy, so it can neither change the sender nor leave an edit half done.
            let mut copy = message.clone();
            match contained(options.deadline, hook.run(&mut copy)).await {
                Ok(verdict) => {
                    (message.segments, message.addressed) = (copy.segments, copy.addressed);
                    if verdict == Verdict::Consume {
                        return Ok(Message { outcome: Outcome::Consumed { by: signature.to_string() }, ..message });
                    }
                }
                Err(error) => {
                    tracing::warn!(chat = %message.chat, "{signature} failed: {error:#}");
                    if options.guard {
                        let outcome = Outcome::Aborted { by: signature.to_string(), reason: format!("{error:#}") };
                        return Ok(Message { outcome, ..message });
                    }
                }
            }
        }
        Ok(message)
    }

    async fn settle(self: &Arc<Self>, mut message: Message, components: &Components) {
        let (settings, mut reply) = (self.runtime.settings(), None);
        if message.outcome == Outcome::Received {
            (message.outcome, reply) = match commands::parse(&message, components) {
                Some(invocation) => self.run_command(&message, invocation, &settings).await,
                None => (self.admit(&message, &settings), None),
            };
        }
        let message = Arc::new(message);
        // No run reads past a message that is still being screened, so giving up would wedge the chat.
        loop {
            let items = reply.iter().cloned().collect();
            match self.commit_and_send(vec![Write::Revise(message.clone())], items).0.await {
                Ok(()) => return self.wake_for(&message),
                Err(error) => tracing::error!(chat = %message.chat, "cannot store a message's outcome: {error}"),
            }
            tokio::time::sleep(STORE_RETRY).await;
        }
    }
}

/// How many messages at the front of a lane can be screened together. A reply waits for the message that it quotes.
fn independent(lane: &VecDeque<Unscreened>) -> usize {
    let quotes_earlier = |(place, unscreened): (usize, &Unscreened)| {
        let quoted = unscreened.message.quote().map(|quote| quote.id);
        quoted.is_some() && lane.iter().take(place).any(|earlier| earlier.message.id == quoted)
    };
    lane.iter().enumerate().take(SCREENED_TOGETHER).position(quotes_earlier).unwrap_or(SCREENED_TOGETHER)
}

/// A hook that panics here is run, where its failure is dealt with.
fn wants(hook: &dyn MessageHook, message: &Message) -> bool {
    std::panic::catch_unwind(AssertUnwindSafe(|| hook.wants(message))).unwrap_or(true)
}
