//! Skips a hook that keeps hanging, so that not every message waits for its timeout.

use std::time::Duration;

use tokio::time::Instant;

pub const HANGS_IN_A_ROW: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct BackOff {
    hangs: u32,
    pause: Duration,
    skipped_until: Option<Instant>,
}

impl BackOff {
    /// Whether a call may be made. After a pause only one is, and the next pause begins in case it hangs too.
    pub fn admits(&mut self) -> bool {
        match self.skipped_until {
            Some(end) if Instant::now() < end => return false,
            Some(_) => self.pause_for((self.pause * 2).min(LONGEST_PAUSE)),
            None => {}
        }
        true
    }

    /// Notes how a call ended. Returns whether calls are being skipped.
    pub fn note(&mut self, hung: bool) -> bool {
        if !hung {
            *self = Self::default();
        } else if self.skipped_until.is_none() {
            self.hangs += 1;
            if self.hangs == HANGS_IN_A_ROW {
                self.pause_for(FIRST_PAUSE);
            }
        }
        self.skipped_until.is_some()
    }

    fn pause_for(&mut self, pause: Duration) {
        self.pause = pause;
        self.skipped_until = Some(Instant::now() + pause);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn pauses_grow_until_a_call_comes_back() {
        let mut back_off = BackOff::default();
        let skipping = [true, true, false, true, true, true].map(|hung| back_off.note(hung));
        assert_eq!(skipping, [false, false, false, false, false, true]);
        for seconds in [30, 60, 120, 240, 480, 600, 600] {
            sleep(Duration::from_secs(seconds - 1)).await;
            assert!(!back_off.admits());
            sleep(Duration::from_secs(1)).await;
            assert_eq!([back_off.admits(), back_off.admits()], [true, false], "after {seconds} s");
            back_off.note(true);
        }
        assert!(!back_off.note(false));
        assert!(back_off.admits());
    }
}
