//! One account, for as long as this node serves it: its parts, put together from the bottom layer up.

use std::sync::Arc;

use liao_core::{host::Figures, ids::AccountId, store::Recovered};

use crate::{
    account::{Alarm, Alarms, Claim, Link, Mutes, Slots, StoredMutes},
    erasure::{ErasureParts, StoredData},
    follow_ups::GroupTalk,
    intake::{Intake, IntakeParts, Notices},
    limits::{LoopGuard, Throttle},
    orders::{OrderNews, OrderParts, Orders},
    outbox::{Outbox, OutboxParts, UnsavedSteps},
    scheduler::{Bursts, Holds, Scheduler, SchedulerParts},
    session::{AccountSessions, SessionServices},
    timers::{TimerParts, Timers},
};

/// What all accounts of this node share.
pub struct Node {
    pub sessions: Arc<SessionServices>,
    pub stored: StoredData,
    pub figures: Arc<dyn Figures>,
    pub order_news: Arc<OrderNews>,
    pub holds: Arc<Holds>,
    pub bursts: Arc<Bursts>,
}

pub struct ServedAccount {
    pub link: Arc<Link>,
    pub sessions: Arc<AccountSessions>,
    pub timers: Arc<Timers>,
    pub scheduler: Arc<Scheduler>,
    pub intake: Arc<Intake>,
    pub notices: Arc<Notices>,
}

impl ServedAccount {
    pub fn new(node: &Node, id: AccountId, stored_mutes: StoredMutes) -> Self {
        let services = &node.sessions.services;
        let claim = Claim::new(id, services.clone());
        let link = Arc::new(Link::default());
        let slots = Arc::new(Slots::default());
        let alarms = Arc::new(Alarms::new(services.clock));
        let mutes = Arc::new(Mutes::new(claim.clone(), alarms.clone(), stored_mutes));
        let throttle = Arc::new(Throttle::default());
        let loop_guard = Arc::new(LoopGuard::default());
        let group_talk = Arc::new(GroupTalk::default());
        let outbox = Arc::new(Outbox::new(OutboxParts {
            claim: claim.clone(),
            link: link.clone(),
            mutes: mutes.clone(),
            alarms: alarms.clone(),
            loop_guard: loop_guard.clone(),
            group_talk: group_talk.clone(),
            voice: node.sessions.budgets.clone(),
            figures: node.figures.clone(),
        }));
        let unsaved = Arc::new(UnsavedSteps::new(services.clone(), outbox.clone()));
        let orders = Arc::new(Orders(OrderParts {
            erasure: ErasureParts {
                claim: claim.clone(),
                outbox: outbox.clone(),
                alarms: alarms.clone(),
                stored: node.stored.clone(),
            },
            slots: slots.clone(),
            mutes: mutes.clone(),
            unsaved: unsaved.clone(),
            news: node.order_news.clone(),
        }));
        let timers = Arc::new(Timers::new(TimerParts {
            claim: claim.clone(),
            alarms: alarms.clone(),
            slots: slots.clone(),
            mutes: mutes.clone(),
            outbox: outbox.clone(),
            orders: orders.clone(),
        }));
        let sessions =
            Arc::new(AccountSessions { claim, slots, mutes, alarms, throttle, loop_guard, outbox, unsaved, orders });
        let scheduler = Arc::new(Scheduler::new(SchedulerParts {
            shared: node.sessions.clone(),
            sessions: sessions.clone(),
            link: link.clone(),
            holds: node.holds.clone(),
            bursts: node.bursts.clone(),
        }));
        let intake_parts = IntakeParts {
            claim: sessions.claim.clone(),
            link: link.clone(),
            mutes: sessions.mutes.clone(),
            outbox: sessions.outbox.clone(),
            scheduler: scheduler.clone(),
            loop_guard: sessions.loop_guard.clone(),
            group_talk,
        };
        let intake = Arc::new(Intake::new(intake_parts, sessions.throttle.clone()));
        let notices = Arc::new(Notices::new(sessions.claim.clone()));
        Self { link, sessions, timers, scheduler, intake, notices }
    }

    pub fn claim(&self) -> &Arc<Claim> {
        &self.sessions.claim
    }

    /// Takes up what the account had left to do.
    pub fn resume(self: &Arc<Self>, recovered: Recovered) {
        let AccountSessions { claim, slots, alarms, outbox, .. } = &*self.sessions;
        claim.services.issue_after(recovered.last_seq);
        // No run may come before an erasure that waited for the account.
        recovered.timers.iter().for_each(|(chat, _)| slots.expect_orders(chat));
        outbox.resume(recovered.outbox, &recovered.recent);
        self.intake.resume(&recovered.recent, recovered.unscreened);
        recovered.due.iter().for_each(|chat| alarms.wake(chat));
        recovered.wakes.iter().for_each(|(chat, at)| alarms.set(chat, Alarm::Session, *at));
        recovered.timers.iter().for_each(|(chat, at)| alarms.set(chat, Alarm::Timers, *at));
        tokio::spawn(claim.ended.clone().run_until_cancelled_owned(self.clone().ring_alarms()));
    }

    /// The one task that an idle account has.
    async fn ring_alarms(self: Arc<Self>) {
        let claim = self.claim();
        while !claim.services.closing.is_cancelled() {
            if !claim.account.is_local() {
                self.link.until_ready().await;
            }
            match self.sessions.alarms.take_due().await {
                Some((chat, Alarm::Session)) => self.scheduler.wake(&chat),
                Some((chat, Alarm::Timers)) => self.timers.fire(chat),
                None => {}
            }
        }
    }
}
