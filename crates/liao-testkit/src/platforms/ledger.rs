//! What the bot has done on a fake platform, and what is to go wrong next.

use std::collections::VecDeque;

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use crate::PATIENCE;

/// A message of the bot's that members saw.
#[derive(Debug, Clone, Default)]
pub struct Post {
    /// Its id.
    pub id: String,
    /// Its chat's key, as liao writes it.
    pub chat: String,
    /// Its text.
    pub text: String,
    /// The id of the message that it quotes.
    pub quotes: Option<String>,
    /// The platform's ids of those whom it mentions.
    pub mentions: Vec<String>,
    /// The bytes of its media and files.
    pub files: Vec<Vec<u8>>,
    /// The request that sent it.
    pub request: Value,
}

/// What happens to a send.
#[derive(Debug, Clone)]
pub enum Mishap {
    /// It is refused with this status and this body.
    Refuse(u16, Value),
    /// It is posted, and a proxy answers 502.
    LoseAnswer,
    /// It is posted, and never answered.
    Hang,
}

/// Why a request is not served: a status and a body.
pub(super) type Refusal = (u16, Value);

#[derive(Default)]
struct Entries {
    posts: Vec<Post>,
    taken: usize,
    calls: Vec<(String, Value)>,
}

/// One platform's record.
#[derive(Default)]
pub struct Ledger {
    entries: watch::Sender<Entries>,
    mishaps: Mutex<VecDeque<Mishap>>,
    faults: Mutex<Vec<String>>,
}

impl Ledger {
    /// Queues a mishap for one send.
    pub fn push(&self, mishap: Mishap) {
        self.mishaps.lock().push_back(mishap);
    }

    /// Every post so far.
    pub fn posts(&self) -> Vec<Post> {
        self.entries.borrow().posts.clone()
    }

    /// Waits for the first post that this has not returned yet.
    pub async fn next_post(&self) -> Post {
        let post = self.wait("a post", |entries| entries.posts.get(entries.taken).cloned()).await;
        self.entries.send_modify(|entries| entries.taken += 1);
        post
    }

    /// The parameters of each call, or frame, of this name so far.
    pub fn calls(&self, name: &str) -> Vec<Value> {
        self.entries.borrow().named(name).cloned().collect()
    }

    /// Waits until there have been `count` calls of this name, and returns the parameters of the last of those.
    pub async fn called(&self, name: &str, count: usize) -> Value {
        self.wait(name, |entries| entries.named(name).nth(count - 1).cloned()).await
    }

    /// The rules that were broken. Faults that are taken do not fail the test.
    pub fn take_faults(&self) -> Vec<String> {
        std::mem::take(&mut self.faults.lock())
    }

    async fn wait<T>(&self, what: &str, find: impl Fn(&Entries) -> Option<T>) -> T {
        let mut entries = self.entries.subscribe();
        let found = tokio::time::timeout(PATIENCE, entries.wait_for(|entries| find(entries).is_some())).await;
        let found = found.ok().and_then(|entries| find(&*entries.ok()?));
        found.unwrap_or_else(|| {
            panic!("waited in vain for {what}; faults: {:?}; posts: {:?}", self.faults.lock(), self.posts())
        })
    }

    pub(super) fn all_calls(&self) -> Vec<(String, Value)> {
        self.entries.borrow().calls.clone()
    }

    pub(super) fn note_call(&self, name: &str, params: &Value) {
        self.entries.send_modify(|entries| entries.calls.push((name.into(), params.clone())));
    }

    /// Notes a broken rule, unless it `holds`.
    pub(super) fn require(&self, holds: bool, rule: &str, refusal: impl FnOnce() -> Refusal) -> Result<(), Refusal> {
        if holds {
            return Ok(());
        }
        self.faults.lock().push(rule.into());
        Err(refusal())
    }

    /// Serves a send, subject to the next mishap. `post` checks it, and returns it with the platform's answer.
    pub(super) async fn send(&self, post: impl FnOnce() -> Result<(Post, Value), Refusal>) -> Response {
        let mishap = self.mishaps.lock().pop_front();
        if let Some(Mishap::Refuse(status, body)) = mishap {
            return respond(Err((status, body)));
        }
        let answer = post().map(|(post, answer)| {
            self.entries.send_modify(|entries| entries.posts.push(post));
            answer
        });
        match mishap {
            Some(Mishap::LoseAnswer) => (StatusCode::BAD_GATEWAY, "Bad Gateway").into_response(),
            Some(Mishap::Hang) => std::future::pending().await,
            _ => respond(answer),
        }
    }

    pub(super) fn assert_faultless(&self) {
        let faults = self.take_faults();
        assert!(faults.is_empty() || std::thread::panicking(), "the real platform would have refused: {faults:#?}");
    }
}

impl Entries {
    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Value> {
        self.calls.iter().filter(move |(called, _)| called == name).map(|(_, params)| params)
    }
}

pub(super) fn respond(answer: Result<Value, Refusal>) -> Response {
    let (status, body) = answer.map_or_else(|refusal| refusal, |body| (200, body));
    (StatusCode::from_u16(status).expect("a status"), Json(body)).into_response()
}
