//! What happens when a request comes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use liao_core::{
    Timestamp, async_trait,
    bot::Bot,
    catalogue::Localize,
    ids::{AccountId, ChatId, UserId},
    message::{Notice, NoticeKind, Outgoing, RequestKind},
    pipeline::NoticeHook,
    store::StoreError,
};
use parking_lot::Mutex;

use super::{decisions::Decisions, waiting::Request};
use crate::catalogue::RequestLine;

/// Admins are told of this many of an account's requests in a [`SPELL`], and then once that there are more.
const MOST_TOLD: usize = 5;
const SPELL: Duration = Duration::from_secs(600);
/// Within the hook's deadline, so that a request which cannot be accepted at once is still stored.
const ANSWER_PATIENCE: Duration = Duration::from_secs(7);

pub(super) struct Arrivals {
    bot: Arc<Bot>,
    decisions: Arc<Decisions>,
    accepted: Vec<RequestKind>,
    /// When each account's spell began, and how many requests have come in it.
    spells: Mutex<HashMap<AccountId, (Timestamp, usize)>>,
}

#[async_trait]
impl NoticeHook for Arrivals {
    async fn run(&self, notice: &Notice) -> anyhow::Result<()> {
        let Notice { chat, person, name, chat_title, kind, .. } = notice.clone();
        match kind {
            NoticeKind::Request { asks, comment, handle } => {
                let at = self.bot.clock.now();
                let request = Request { id: String::new(), chat, chat_title, person, name, asks, comment, at, handle };
                self.receive(request).await?;
            }
            // Someone else has let them in.
            NoticeKind::Joined { .. } => {
                let is_met = |request: &Request| match request.asks {
                    RequestKind::Invitation => chat.account.is(&person),
                    RequestKind::Join | RequestKind::Friend => request.person == person,
                };
                self.decisions.waiting.drop_where(|request| request.chat == chat && is_met(request)).await?;
            }
            NoticeKind::Left { .. } | NoticeKind::Edited { .. } => {}
        }
        Ok(())
    }
}

impl Arrivals {
    pub fn new(bot: Arc<Bot>, decisions: Arc<Decisions>, accepted: Vec<RequestKind>) -> Self {
        Self { bot, decisions, accepted, spells: Mutex::default() }
    }

    async fn receive(&self, request: Request) -> Result<(), StoreError> {
        let settings = self.bot.settings();
        let account = request.chat.account.clone();
        let language = settings.bot.language;
        let is_unserved = settings.limits.shut_out_by(&request.chat, &request.person, true).is_some();
        let caveat = is_unserved.then(|| RequestLine::GroupNotAllowed.localize(language));
        let is_own_invitation = request.asks == RequestKind::Invitation && settings.is_admin(&request.person);
        if is_own_invitation || self.accepted.contains(&request.asks) {
            let answering = self.decisions.answer(&request, true, "liao");
            if tokio::time::timeout(ANSWER_PATIENCE, answering).await == Ok(Ok(())) {
                if let Some(caveat) = caveat.filter(|_| is_own_invitation) {
                    self.tell(&account, &request.person, &caveat, Vec::new()).await;
                }
                return Ok(());
            }
        }
        let Some(request) = self.decisions.waiting.add(request).await? else { return Ok(()) };
        tracing::info!(chat = %request.chat, "the request {} of {} waits for a decision", request.id, request.person);
        let (text, about) = match self.earlier_in_spell(&account) {
            ..MOST_TOLD => {
                let how = RequestLine::HowToDecide(&request.id).localize(language);
                let lines: Vec<_> = [request.describe(&settings)].into_iter().chain(caveat).chain([how]).collect();
                (lines.join("\n"), vec![request.person])
            }
            MOST_TOLD => (RequestLine::TooMany.localize(language), Vec::new()),
            _ => return Ok(()),
        };
        for admin in settings.bot.admins.iter().filter(|admin| admin.realm() == account.realm()) {
            self.tell(&account, admin, &text, about.clone()).await;
        }
        Ok(())
    }

    /// Counts a request, and says how many came before it.
    fn earlier_in_spell(&self, account: &AccountId) -> usize {
        let clock = self.bot.clock;
        let mut spells = self.spells.lock();
        spells.retain(|_, (began, _)| clock.since(*began) < SPELL);
        let (_, count) = spells.entry(account.clone()).or_insert((clock.now(), 0));
        *count += 1;
        *count - 1
    }

    async fn tell(&self, account: &AccountId, admin: &UserId, text: &str, about: Vec<UserId>) {
        let chat = ChatId::private(account.clone(), admin.clone());
        if let Err(error) = self.bot.outbox.notify(&chat, Outgoing::text(text), about).await {
            tracing::warn!(%chat, "cannot tell an admin of a request: {error}");
        }
    }
}
