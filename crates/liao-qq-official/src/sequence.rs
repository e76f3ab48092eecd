//! `msg_seq`. QQ refuses a reply whose number the same message has had before, so the count outlasts a restart.

use std::ops::Range;

use liao_core::{plugin::Kv, store::StoreError};
use tokio::sync::Mutex;

/// This many numbers are set aside with one write.
const BLOCK: u64 = 256;
/// The most that Tencent's own clients send. The count goes round long after a message has stopped taking replies.
const HIGHEST: u64 = 65_535;

pub struct Sequence {
    kv: Kv,
    key: String,
    set_aside: Mutex<Range<u64>>,
}

impl Sequence {
    pub fn new(kv: Kv, key: String) -> Self {
        Self { kv, key, set_aside: Mutex::new(0..0) }
    }

    pub async fn next(&self) -> Result<u64, StoreError> {
        let mut set_aside = self.set_aside.lock().await;
        loop {
            if let Some(count) = set_aside.next() {
                return Ok(count % HIGHEST + 1);
            }
            let start: u64 = self.kv.get(&self.key).await?.unwrap_or_default();
            self.kv.put(&self.key, &(start + BLOCK)).await?;
            *set_aside = start..start + BLOCK;
        }
    }
}
