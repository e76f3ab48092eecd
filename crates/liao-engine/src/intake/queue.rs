//! One account's intake: one lane for each chat that has messages to screen.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{OptionFuture, join_all},
};
use liao_core::{
    erasure::Sources,
    ids::{ChatId, Seq},
    message::{Message, Origin, Segment},
    outcome::{Attention, Cause, Outcome},
    platform::{Incoming, Offer},
    plugin::Components,
    settings::Settings,
    store::{StoreError, Write},
};
use parking_lot::Mutex;

use super::{
    calling::{Called, Calls},
    commands::{self, Commands},
    hooks,
    offering::Offering,
    references::{self, References},
    repeats::{Fingerprint, Repeats},
};
use crate::{
    account::{Claim, Lanes, Link, Mutes},
    follow_ups::{GroupTalk, Route},
    limits::{LoopGuard, Throttle},
    outbox::{Committed, Outbox},
    scheduler::Scheduler,
    services::Services,
};

/// How many messages of a chat are screened at once. Screening mostly waits, for a download or the gateway.
const SCREENED_TOGETHER: usize = 8;
const MOST_UNSCREENED: usize = 1000;
const STORE_RETRY: Duration = Duration::from_secs(3);

pub struct IntakeParts {
    pub claim: Arc<Claim>,
    pub link: Arc<Link>,
    pub mutes: Arc<Mutes>,
    pub outbox: Arc<Outbox>,
    pub scheduler: Arc<Scheduler>,
    pub loop_guard: Arc<LoopGuard>,
    pub group_talk: Arc<GroupTalk>,
}

pub struct Intake {
    parts: IntakeParts,
    commands: Commands,
    repeats: Mutex<Repeats>,
    calls: Mutex<Calls>,
    screening: Lanes<Unscreened>,
}

struct Unscreened {
    message: Arc<Message>,
    /// Its outcome if it turns out not to be addressed.
    overheard: Outcome,
    offer: Option<Box<dyn Offer>>,
    logged: Committed,
}

struct Screened {
    message: Message,
    overheard: Outcome,
    offer: Option<Box<dyn Offer>>,
}

impl Intake {
    pub fn new(parts: IntakeParts, throttle: Arc<Throttle>) -> Self {
        let commands = Commands::new(parts.claim.services.clock, throttle);
        Self { parts, commands, repeats: Mutex::default(), calls: Mutex::default(), screening: Lanes::default() }
    }

    pub fn resume(self: &Arc<Self>, recent: &[Message], unscreened: Vec<Message>) {
        let mut repeats = self.repeats.lock();
        for message in recent.iter().filter(|message| message.is_from_person()) {
            if let Some(fingerprint) = Fingerprint::of(message) {
                repeats.seen_before(fingerprint, message.seq.issued_at(), false);
            }
        }
        self.parts.group_talk.resume(recent);
        let settings = self.services().settings();
        for message in unscreened {
            let overheard = as_other_talk(&message, &settings);
            let logged = std::future::ready(Ok(())).boxed().shared();
            self.queue_screening(Unscreened { message: Arc::new(message), overheard, offer: None, logged });
        }
    }

    /// Logs a message and sends it on its way, without waiting for anything. Nothing if it is dropped.
    pub fn receive(self: &Arc<Self>, mut incoming: Incoming, offer: Option<Box<dyn Offer>>) -> Option<Committed> {
        let claim = &self.parts.claim;
        let own = claim.account.is(&incoming.sender.id) && !incoming.simulated;
        let blank = |segment: &Segment| matches!(segment, Segment::Text { text } if text.trim().is_empty());
        if own || incoming.segments.iter().all(blank) {
            return None;
        }
        let settings = self.services().settings();
        let person_name = || (!incoming.chat.key.is_group()).then(|| incoming.sender.name.clone());
        let chat_title = incoming.chat_title.take().or_else(person_name);
        let incomplete = incoming.incomplete;
        let mut message = self.message_of(incoming, &settings);
        let fingerprint = Fingerprint::of(&message);
        let unique_ids = self.parts.link.capabilities().unique_ids;
        if fingerprint.is_some_and(|it| self.repeats.lock().seen_before(it, self.services().clock.now(), unique_ids)) {
            return None;
        }
        let overheard = self.find_addressee(&mut message, &settings);
        // No run reads past a message that is being screened, and downstream bots must get a chat's talk in order.
        let keeps_place = may_wake(&message, &overheard) || offer.is_some();
        message.outcome = self.first_outcome(&message, &overheard, incomplete, keeps_place, &settings);
        let takers = self.offering(offer.as_deref(), &settings).and_then(|offering| offering.talk(&mut message));
        let message = Arc::new(message);
        let logged = self.log(message.clone(), chat_title, fingerprint);
        self.parts.outbox.hear(&message);
        if message.outcome == Outcome::Received {
            self.queue_screening(Unscreened { message, overheard, offer, logged: logged.clone() });
            return Some(logged);
        }
        if let Some(takers) = takers {
            (takers.hand_over)();
        }
        let intake = self.clone();
        let stored = logged.clone();
        claim.spawn(&message.chat.clone(), async move { stored.await.map(|()| intake.wake_for(&message)) });
        Some(logged)
    }

    /// A message that cannot be stored is no repeat when its platform delivers it again.
    fn log(
        self: &Arc<Self>,
        message: Arc<Message>,
        chat_title: Option<String>,
        known_by: Option<Fingerprint>,
    ) -> Committed {
        let intake = self.clone();
        let forget_if_lost = move |logged: &Result<(), StoreError>| {
            if let (Err(_), Some(fingerprint)) = (logged, known_by) {
                intake.repeats.lock().forget(fingerprint);
            }
        };
        self.parts.claim.commit(vec![Write::Log { message, chat_title }]).inspect(forget_if_lost).boxed().shared()
    }

    /// The position at which an order given now takes effect. That of a command is the command's own, since the message
    /// after `/reset` may be in the log before the command runs.
    pub fn order_position(&self, chat: &ChatId) -> Seq {
        self.commands.running_in(chat).unwrap_or_else(|| self.services().next_seq())
    }

    fn message_of(&self, incoming: Incoming, settings: &Settings) -> Message {
        let Incoming { chat, id, at, sender, mut segments, mut addressed, simulated, .. } = incoming;
        addressed |= !chat.key.is_group();
        for segment in &mut segments {
            if let Segment::At { user, name } = segment
                && chat.account.is(user)
            {
                addressed = true;
                *name = Some(settings.names_in(&chat.key).name.to_owned());
            }
        }
        Message {
            chat,
            seq: self.services().next_seq(),
            id,
            at: at.min(self.services().clock.now()),
            sender,
            origin: if simulated { Origin::Simulated } else { Origin::Person },
            segments,
            addressed,
            outcome: Outcome::Received,
            earlier: Vec::new(),
            run: None,
            sources: Sources::default(),
        }
    }

    /// Marks a message that calls the bot or follows up on it as addressed. Returns the outcome that it gets otherwise.
    fn find_addressee(&self, message: &mut Message, settings: &Settings) -> Outcome {
        if !message.chat.key.is_group() {
            return Outcome::Waiting;
        }
        let called = self.calls.lock().hear(message, settings);
        message.addressed = called == Called::Yes;
        let options = settings.for_chat(&message.chat.key);
        let may_follow_up = || self.parts.loop_guard.allows_follow_up(message, &settings.limits);
        match self.parts.group_talk.hear(message, options).or_judge_if(called == Called::Maybe) {
            Route::Answer if may_follow_up() => message.addressed = true,
            Route::Judge { for_bot } if may_follow_up() => return Outcome::Unsure { for_bot },
            Route::Answer | Route::Judge { .. } if !options.policies().gate_wakes => {
                let setting = Some("limits.loop_guard_turns".into());
                return Outcome::Declined { reason: Cause::LongExchange, setting };
            }
            _ => {}
        }
        as_other_talk(message, settings)
    }

    /// The final outcome if nothing needs to see the message first, which saves it a second write.
    fn first_outcome(
        &self,
        message: &Message,
        overheard: &Outcome,
        incomplete: bool,
        keeps_place: bool,
        settings: &Settings,
    ) -> Outcome {
        let is_admin = message.is_from_admin(settings);
        if let Some(setting) = settings.limits.shut_out_by(&message.chat, &message.sender.id, is_admin) {
            return Outcome::ChatNotAllowed { setting: setting.into() };
        }
        let components = self.services().registry.snapshot();
        let wanted = incomplete
            || references::has_unresolved(message)
            || commands::parse(message, &components, settings).is_some()
            || hooks::any_wants(&components, message);
        match self.screening.backlog(&message.chat) {
            backlog if !wanted && (backlog.is_none() || !keeps_place) => self.admit(message, overheard),
            Some(MOST_UNSCREENED..) if !message.addressed => Outcome::Flooded,
            Some(backlog) if backlog >= 2 * MOST_UNSCREENED => Outcome::Flooded,
            _ => Outcome::Received,
        }
    }

    /// The outcome with which a message leaves the intake.
    fn admit(&self, message: &Message, overheard: &Outcome) -> Outcome {
        let silence = may_wake(message, overheard).then(|| self.parts.mutes.silence(&message.chat)).flatten();
        silence.unwrap_or_else(|| if message.addressed { Outcome::Waiting } else { overheard.clone() })
    }

    fn wake_for(&self, message: &Message) {
        hooks::tell_all(&self.services().registry.snapshot(), message);
        match message.outcome.attention() {
            Attention::Due if message.addressed => self.parts.scheduler.wake_addressed(&message.chat),
            Attention::Due => self.parts.scheduler.wake(&message.chat),
            _ => {}
        }
    }

    fn queue_screening(self: &Arc<Self>, unscreened: Unscreened) {
        let chat = unscreened.message.chat.clone();
        if self.screening.push(&chat, unscreened) {
            self.parts.claim.spawn(&chat, self.clone().screen_lane(chat.clone()));
        }
    }

    async fn screen_lane(self: Arc<Self>, chat: ChatId) -> Result<(), StoreError> {
        // Recovered messages may need the gateway to resolve what they refer to.
        self.parts.link.until_ready().await;
        while let Some(batch) = self.screening.take(&chat, independent) {
            let components = self.services().registry.snapshot();
            let screenings = batch.into_iter().map(|unscreened| self.screen(&chat, unscreened, &components));
            for screened in join_all(screenings).await {
                match screened {
                    Ok(screened) => self.settle(screened, &components).await,
                    Err(error) => tracing::error!(%chat, "cannot log a message: {error}"),
                }
            }
        }
        Ok(())
    }

    async fn screen(
        &self,
        chat: &ChatId,
        unscreened: Unscreened,
        components: &Components,
    ) -> Result<Screened, StoreError> {
        unscreened.logged.await?;
        let mut message = Arc::unwrap_or_clone(unscreened.message);
        let platform = self.parts.link.platform();
        References { chat, log: &*self.services().store, platform: platform.as_deref() }.resolve(&mut message).await;
        self.parts.group_talk.resolve_quote(&message);
        hooks::run_all(components, &mut message).await;
        Ok(Screened { message, overheard: unscreened.overheard, offer: unscreened.offer })
    }

    async fn settle(&self, screened: Screened, components: &Components) {
        let Screened { mut message, overheard, offer } = screened;
        let settings = self.services().settings();
        let offering = self.offering(offer.as_deref(), &settings);
        let mut reply = None;
        let mut takers = None;
        if message.outcome == Outcome::Received {
            match commands::parse(&message, components, &settings) {
                Some(invocation) => {
                    let shared = offering.as_ref().map(|offering| offering.command(&message, invocation.name()));
                    let answered = OptionFuture::from(shared).await.flatten();
                    (message.outcome, reply) = match answered {
                        Some(outcome) => (outcome, None),
                        None => self.commands.run(&message, invocation, &settings).await,
                    };
                }
                None => {
                    message.outcome = self.admit(&message, &overheard);
                    takers = offering.and_then(|offering| offering.talk(&mut message));
                }
            }
        }
        let message = Arc::new(message);
        // No run reads past a message that is still being screened, so giving up would wedge the chat.
        loop {
            let items = Vec::from_iter(reply.clone());
            match self.parts.outbox.commit_and_send(vec![Write::Revise(message.clone())], items).0.await {
                Ok(()) => break,
                Err(error) => tracing::error!(chat = %message.chat, "cannot store a message's outcome: {error}"),
            }
            tokio::time::sleep(STORE_RETRY).await;
        }
        if let Some(takers) = takers {
            (takers.hand_over)();
        }
        self.wake_for(&message);
    }

    fn offering<'a>(&'a self, offer: Option<&'a dyn Offer>, settings: &'a Settings) -> Option<Offering<'a>> {
        offer.map(|offer| Offering { offer, offers: &self.parts.outbox.offers, settings })
    }

    fn services(&self) -> &Services {
        &self.parts.claim.services
    }
}

fn as_other_talk(message: &Message, settings: &Settings) -> Outcome {
    if settings.for_chat(&message.chat.key).policies().gate_wakes { Outcome::Waiting } else { Outcome::NotAddressed }
}

fn may_wake(message: &Message, overheard: &Outcome) -> bool {
    message.addressed || overheard.attention() == Attention::Due
}

/// How many messages at the front of a lane can be screened together. A reply waits for the message that it quotes.
fn independent(lane: &VecDeque<Unscreened>) -> usize {
    let quotes_earlier = |(place, unscreened): (usize, &Unscreened)| {
        let quoted = unscreened.message.quote().map(|quote| &quote.id);
        quoted.is_some() && lane.iter().take(place).any(|earlier| earlier.message.id.as_ref() == quoted)
    };
    lane.iter().enumerate().take(SCREENED_TOGETHER).position(quotes_earlier).unwrap_or(SCREENED_TOGETHER)
}
