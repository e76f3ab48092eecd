//! The messages for the bot that a downstream bot may yet answer.

use std::{collections::BTreeMap, time::Duration};

use liao_core::ids::Seq;
use parking_lot::Mutex;
use tokio::{sync::oneshot, time::Instant};

struct Open {
    until: Instant,
    answered: Option<oneshot::Sender<String>>,
}

#[derive(Default)]
pub struct Offers(Mutex<BTreeMap<Seq, Open>>);

impl Offers {
    /// Keeps the message at `seq` from runs for `wait`. The result gets the name of the bot that answers it.
    pub fn open(&self, seq: Seq, wait: Duration) -> oneshot::Receiver<String> {
        let now = Instant::now();
        let mut open = self.0.lock();
        while open.first_key_value().is_some_and(|(_, oldest)| oldest.until <= now) {
            open.pop_first();
        }
        let (answered, answer) = oneshot::channel();
        open.insert(seq, Open { until: now + wait, answered: Some(answered) });
        answer
    }

    /// How much longer the message is kept from runs. An answer does not end that, since its commit takes a moment.
    pub fn left(&self, seq: Seq) -> Duration {
        self.0.lock().get(&seq).map_or(Duration::ZERO, |open| open.until.saturating_duration_since(Instant::now()))
    }

    pub fn note_answer(&self, seq: Seq, bot: &str) {
        if let Some(answered) = self.0.lock().get_mut(&seq).and_then(|open| open.answered.take()) {
            // Only a command waits to hear it.
            drop(answered.send(bot.to_owned()));
        }
    }
}
