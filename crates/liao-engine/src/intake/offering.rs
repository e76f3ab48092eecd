//! Lets downstream bots have a message first. They do not say what they handle, so the debounce is their time to answer.

use std::time::Duration;

use liao_core::{
    message::Message,
    outcome::{Attention, Outcome},
    platform::{Offer, Takers},
    settings::Settings,
};

use crate::outbox::Offers;

pub struct Offering<'a> {
    pub offer: &'a dyn Offer,
    pub offers: &'a Offers,
    pub settings: &'a Settings,
}

impl Offering<'_> {
    /// Who gets a message that leaves the intake. Hand it over once its commit is queued, so that an answer's follows.
    pub fn talk(&self, message: &mut Message) -> Option<Takers> {
        if !matches!(message.outcome.attention(), Attention::Due | Attention::Context) {
            return None;
        }
        let takers = self.offer.takers(message, None)?;
        match &takers.left_to {
            _ if matches!(message.outcome, Outcome::Muted | Outcome::Quiet) => {}
            Some(bot) => message.outcome = Outcome::LeftTo { bot: bot.clone() },
            None if message.addressed => drop(self.offers.open(message.seq, self.wait(message))),
            None => {}
        }
        Some(takers)
    }

    /// Offers one of liao's own commands to the bots that share it. Returns its outcome if it is left to one, or
    /// one answers in time.
    pub async fn command(&self, message: &Message, name: &str) -> Option<Outcome> {
        let takers = self.offer.takers(message, Some(name))?;
        if let Some(bot) = takers.left_to {
            (takers.hand_over)();
            return Some(Outcome::LeftTo { bot });
        }
        let wait = Some(self.wait(message)).filter(|wait| !wait.is_zero())?;
        let answer = self.offers.open(message.seq, wait);
        (takers.hand_over)();
        let bot = tokio::time::timeout(wait, answer).await.ok()?.ok()?;
        Some(Outcome::AnsweredBy { bot })
    }

    fn wait(&self, message: &Message) -> Duration {
        Duration::from_millis(self.settings.for_chat(&message.chat.key).debounce_ms)
    }
}
