//! A count of the things under way, which can be waited on.

use std::time::Duration;

use tokio::{sync::watch, time::timeout};

/// How many [`Use`]s there are. Clones share the count.
#[derive(Clone, Default)]
pub struct Uses(watch::Sender<usize>);

/// Counts until it is dropped.
#[must_use]
pub struct Use(watch::Sender<usize>);

impl Drop for Use {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Uses {
    pub fn begin(&self) -> Use {
        self.0.send_modify(|count| *count += 1);
        Use(self.0.clone())
    }

    pub fn is_zero(&self) -> bool {
        *self.0.borrow() == 0
    }

    /// Waits until there is a use.
    pub async fn some(&self) {
        let _ = self.0.subscribe().wait_for(|&count| count > 0).await;
    }

    /// Waits until there is none.
    pub async fn none(&self) {
        let _ = self.0.subscribe().wait_for(|&count| count == 0).await;
    }

    /// Waits until there has been none for this long.
    pub async fn none_for(&self, span: Duration) {
        let mut count = self.0.subscribe();
        loop {
            let _ = count.wait_for(|&count| count == 0).await;
            if timeout(span, count.changed()).await.is_err() {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn even_the_briefest_use_starts_the_idle_time_afresh() {
        let uses = Uses::default();
        let start = Instant::now();
        tokio::join!(uses.none_for(Duration::from_secs(10)), async {
            sleep(Duration::from_secs(9)).await;
            drop(uses.begin());
        });
        assert_eq!(start.elapsed().as_secs(), 19);
    }
}
