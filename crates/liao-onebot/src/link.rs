//! Requests to a gateway, matched with its replies.

use std::{
    collections::HashMap,
    fmt::Display,
    sync::atomic::{AtomicI64, Ordering},
    time::Duration,
};

use bytes::Bytes;
use liao_core::{message::clip, platform::PlatformError};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::parse::{number, text};

/// NapCat closes the connection at 50 MiB.
const MAX_REQUEST_BYTES: usize = 48 << 20;
/// NapCat gives QQ one more second for this much media.
const BYTES_PER_SECOND: usize = 256 << 10;
const QUEUE: usize = 16;

type Caller = oneshot::Sender<Value>;

/// A request on its way to the socket. Dropping it tells its caller that it was never sent.
pub(crate) struct Request {
    echo: i64,
    text: Bytes,
    begun: oneshot::Sender<()>,
    caller: Caller,
}

/// The callers' end of a connection.
pub(crate) struct Link {
    queue: mpsc::Sender<Request>,
    next_echo: AtomicI64,
    timeout: Duration,
}

impl Link {
    pub(crate) fn new(timeout: Duration) -> (Self, mpsc::Receiver<Request>) {
        let (queue, requests) = mpsc::channel(QUEUE);
        (Self { queue, next_echo: AtomicI64::new(1), timeout }, requests)
    }

    /// Performs an action and returns the `data` of its reply. `staged_bytes` is the size of the files that it names.
    pub(crate) async fn call(&self, action: &str, params: Value, staged_bytes: usize) -> Result<Value, PlatformError> {
        self.exchange(action, params, staged_bytes).await.and_then(result_of)
    }

    /// Like [`call`](Self::call), with `params` as anything that displays as JSON. It returns the whole reply.
    pub(crate) async fn exchange(
        &self,
        action: &str,
        params: impl Display,
        staged_bytes: usize,
    ) -> Result<Value, PlatformError> {
        let Ok(Ok(place)) = timeout(self.timeout, self.queue.reserve()).await else {
            return Err(PlatformError::NotConnected);
        };
        let echo = self.next_echo.fetch_add(1, Ordering::Relaxed);
        let text = Bytes::from(format!(r#"{{"action":{},"echo":{echo},"params":{params}}}"#, json!(action)));
        drop(params);
        if text.len() > MAX_REQUEST_BYTES {
            return Err(PlatformError::Refused(format!("a request may have {} MiB", MAX_REQUEST_BYTES >> 20)));
        }
        let patience = self.timeout + Duration::from_secs((text.len().max(staged_bytes) / BYTES_PER_SECOND) as u64);
        let (begun, mut beginning) = oneshot::channel();
        let (caller, reply) = oneshot::channel();
        place.send(Request { echo, text, begun, caller });
        let has_begun = timeout(self.timeout, &mut beginning).await.map(|begun| begun.is_ok()).unwrap_or_else(|_| {
            // The writer cannot begin once this is closed, but it may just have.
            beginning.close();
            beginning.try_recv().is_ok()
        });
        if !has_begun {
            return Err(PlatformError::NotConnected);
        }
        match timeout(patience, reply).await {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(_)) => Err(PlatformError::Unconfirmed("the connection ended before the reply".into())),
            Err(_) => Err(PlatformError::Unconfirmed(format!("no reply within {} s", patience.as_secs()))),
        }
    }
}

/// The requests that have gone on the wire. Dropping it leaves them unconfirmed.
#[derive(Default)]
pub(crate) struct Pending(Mutex<HashMap<i64, Caller>>);

impl Pending {
    /// What to write for `request`; nothing if its caller has given up.
    pub(crate) fn begin(&self, request: Request) -> Option<Bytes> {
        request.begun.send(()).ok().map(|()| {
            self.0.lock().insert(request.echo, request.caller);
            request.text
        })
    }

    pub(crate) fn settle(&self, reply: Value) {
        if let Some(caller) = number(&reply["echo"]).and_then(|echo| self.0.lock().remove(&echo)) {
            // The caller may have given up.
            let _ = caller.send(reply);
        }
    }

    /// Forgets those whose callers have given up.
    pub(crate) fn sweep(&self) {
        self.0.lock().retain(|_, caller| !caller.is_closed());
    }
}

pub(crate) fn lacking(what: &str) -> PlatformError {
    PlatformError::Refused(format!("its reply holds no {what}"))
}

/// Goes by `retcode` alone: Lagrange puts free text into `status`.
pub(crate) fn result_of(mut reply: Value) -> Result<Value, PlatformError> {
    let code = number(&reply["retcode"]);
    if code == Some(0) {
        return Ok(reply["data"].take());
    }
    let words = text(&reply["message"]).or(text(&reply["wording"])).unwrap_or("no reason given");
    let cause = format!("{} (retcode {})", clip(words, 200), code.unwrap_or(-1));
    let lower = words.to_lowercase();
    Err(match code {
        Some(404 | 1404) => PlatformError::Unsupported,
        // 1 means that the gateway goes on with it in the background.
        Some(1) | None => PlatformError::Unconfirmed(cause),
        // NapCat's words for any failure of a merged forward's last step, which is mostly QQ's late confirmation.
        _ if words.starts_with("发送转发消息") => PlatformError::Unconfirmed(cause),
        // Its words for a failure before that step. Even if that was a timeout, nothing has been posted.
        _ if words.starts_with("发送伪造合并转发消息失败") => PlatformError::Refused(cause),
        _ if ["timeout", "timed out", "timedout", "超时"].iter().any(|word| lower.contains(word)) => {
            PlatformError::Unconfirmed(cause)
        }
        _ => PlatformError::Refused(cause),
    })
}
