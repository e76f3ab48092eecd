//! A strict fake of a OneBot 11 gateway.
//!
//! ```text
//! let gateway = Gateway::new(10001);
//! gateway.connect(&url, token).await;
//! let question = gateway.mention(30001, 20001, "在吗");
//! assert_eq!(gateway.next_sent().await.quote(), Some(question));
//! ```
//!
//! An action that a real gateway would refuse or misread is a fault, and a gateway with faults panics when dropped.

mod actions;
mod events;
mod files;
mod group;
mod history;
mod socket;

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
};
pub use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::protocol::frame::{
    self,
    coding::{Data, OpCode},
};

pub use self::{
    actions::{Action, Handling, Sent},
    events::Draft,
    socket::Refusal,
};
use crate::PATIENCE;

/// The gateway whose habits are played.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Flavor {
    /// NapCat.
    #[default]
    NapCat,
    /// LLBot.
    LlBot,
    /// Lagrange.OneBot.
    Lagrange,
}

impl Flavor {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::NapCat, Self::LlBot, Self::Lagrange];
}

type Script = Box<dyn FnMut(&Action) -> Handling + Send + Sync>;

/// What the gateway knows. It outlasts connections.
#[derive(Default)]
struct State {
    account: i64,
    flavor: Flavor,
    /// The queue of the open connection.
    wire: Option<mpsc::UnboundedSender<Frame>>,
    connections: usize,
    last_id: i64,
    /// How many seconds the gateway's own clock is ahead of this machine's. It stamps all events but messages.
    host_ahead: i64,
    /// The same for the clock of QQ's servers, which stamps messages.
    qq_ahead: i64,
    files: files::Files,
    people: group::People,
    /// Every message event, the bot's own included, oldest first.
    history: Vec<Value>,
    forwards: HashMap<String, Vec<Value>>,
    actions: Vec<Action>,
    withheld: Vec<Action>,
    sent: Vec<Sent>,
    /// How many of `sent` [`Gateway::next_sent`] has returned.
    taken: usize,
    scripts: HashMap<String, Script>,
    faults: Vec<String>,
}

#[derive(Clone)]
struct Shared {
    state: watch::Sender<State>,
    reading: watch::Sender<bool>,
}

impl Shared {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = None;
        self.state.send_modify(|state| result = Some(change(state)));
        result.expect("the change ran")
    }
}

/// One QQ account behind a gateway.
pub struct Gateway {
    shared: Shared,
    tasks: Mutex<JoinSet<()>>,
}

impl Gateway {
    /// NapCat, logged in as `account` and not connected yet.
    pub fn new(account: i64) -> Self {
        Self::playing(Flavor::NapCat, account)
    }

    /// Like [`new`](Self::new), for any flavor.
    pub fn playing(flavor: Flavor, account: i64) -> Self {
        let state = watch::Sender::new(State { account, flavor, last_id: 1000, ..State::default() });
        Self { shared: Shared { state, reading: watch::Sender::new(true) }, tasks: Mutex::default() }
    }

    /// The bot's QQ number.
    pub fn account(&self) -> i64 {
        self.shared.state.borrow().account
    }

    /// Puts the gateway's own clock and that of QQ's servers this many seconds ahead of this machine's.
    pub fn set_clocks(&self, host_ahead: i64, qq_ahead: i64) {
        self.shared.change(|state| {
            state.host_ahead = host_ahead;
            state.qq_ahead = qq_ahead;
        });
    }

    /// Makes `user` the `owner`, an `admin` or a `member` of `group`.
    pub fn set_role(&self, group: i64, user: i64, role: &'static str) {
        self.shared.change(|state| state.people.set_role(group, user, role));
    }

    /// Pushes an event. While there is no connection it is lost, though a message still enters the history.
    pub fn push(&self, event: Value) {
        self.shared.change(|state| {
            state.write(Frame::text(event.to_string()));
            if event["post_type"] == "message" {
                state.history.push(event);
            }
        });
    }

    /// Writes any frame.
    pub fn push_frame(&self, frame: Frame) {
        self.shared.state.borrow().write(frame);
    }

    /// Writes one text message in these fragments, whatever bytes they hold.
    pub fn push_fragments(&self, fragments: Vec<Vec<u8>>) {
        let count = fragments.len();
        for (place, bytes) in fragments.into_iter().enumerate() {
            let opcode = OpCode::Data(if place == 0 { Data::Text } else { Data::Continue });
            self.push_frame(Frame::Frame(frame::Frame::message(bytes, opcode, place + 1 == count)));
        }
    }

    /// Decides from now on how actions of this name are answered. `send_msg` stands for all four ways to send.
    pub fn script(&self, action: &str, script: impl FnMut(&Action) -> Handling + Send + Sync + 'static) {
        self.shared.change(|state| state.scripts.insert(action.into(), Box::new(script)));
    }

    /// Sends the replies that [`Handling::Withhold`] kept back.
    pub fn release(&self) {
        self.shared.change(|state| {
            for action in std::mem::take(&mut state.withheld) {
                state.write(Frame::text(action.reply.to_string()));
            }
        });
    }

    /// Stops or resumes reading from the socket, which stays open.
    pub fn set_reading(&self, reading: bool) {
        self.shared.reading.send_replace(reading);
    }

    /// The parameters of every action of this name so far.
    pub fn calls(&self, name: &str) -> Vec<Value> {
        let state = self.shared.state.borrow();
        state.actions.iter().filter(|action| action.name == name).map(|action| action.params.clone()).collect()
    }

    /// Every message that has reached QQ so far.
    pub fn sent(&self) -> Vec<Sent> {
        self.shared.state.borrow().sent.clone()
    }

    /// Takes the sent messages, and forgets the actions and the older history, which a long run has no room for.
    pub fn take_sent(&self) -> Vec<Sent> {
        self.shared.change(|state| {
            state.actions.clear();
            state.history.drain(..state.history.len().saturating_sub(5000));
            state.taken = 0;
            std::mem::take(&mut state.sent)
        })
    }

    /// Waits for the oldest sent message that this has not returned yet.
    pub async fn next_sent(&self) -> Sent {
        self.wait("another message", |state| (state.taken < state.sent.len()).then_some(())).await;
        self.shared.change(|state| {
            state.taken += 1;
            state.sent[state.taken - 1].clone()
        })
    }

    /// Waits for a sent message, old or new, whose text contains `text`.
    pub async fn sent_containing(&self, text: &str) -> Sent {
        self.wait(text, |state| state.sent.iter().find(|sent| sent.text().contains(text)).cloned()).await
    }

    /// Waits until there have been `count` actions of this name, and returns the parameters of the last of those.
    pub async fn called(&self, name: &str, count: usize) -> Value {
        let nth = |state: &State| state.actions.iter().filter(|action| action.name == name).nth(count - 1).cloned();
        self.wait(name, nth).await.params
    }

    /// Waits until there have been `count` connections.
    pub async fn connected(&self, count: usize) {
        self.wait("a connection", |state| (state.connections >= count).then_some(())).await;
    }

    /// Waits until there is no connection.
    pub async fn closed(&self) {
        self.wait("the connection's end", |state| state.wire.is_none().then_some(())).await;
    }

    async fn wait<T>(&self, what: &str, find: impl Fn(&State) -> Option<T>) -> T {
        let mut changes = self.shared.state.subscribe();
        let mut found = None;
        let appears = changes.wait_for(|state| {
            found = find(state);
            found.is_some()
        });
        drop(tokio::time::timeout(PATIENCE, appears).await);
        found.unwrap_or_else(|| {
            let texts: Vec<_> = self.sent().iter().rev().take(20).map(Sent::text).collect();
            panic!("the gateway waited in vain for {what}; it was sent, newest first, {texts:?}")
        })
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let faults = self.shared.change(|state| std::mem::take(&mut state.faults));
        assert!(faults.is_empty() || std::thread::panicking(), "the bot broke the protocol: {faults:?}");
    }
}
