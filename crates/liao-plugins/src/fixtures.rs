//! Messages and runs for the tests of pure rules.

use std::sync::Arc;

use liao_core::{
    Timestamp,
    erasure::Sources,
    ids::{AccountId, ChatId, GroupId, Seq, UserId},
    message::{Message, Origin, Role, Segment, Sender},
    model::{Entry, Task},
    outcome::Outcome,
    permissions::Authority,
    pipeline::{Run, Scope},
    settings::Settings,
};

pub const GROUP: ChatId = ChatId::group(AccountId::onebot(10001), GroupId::onebot(30001));
pub const LIN: UserId = UserId::onebot(20001);
pub const ZHOU: UserId = UserId::onebot(20002);

/// What `sender` says to the bot in [`GROUP`], at the position `seq`.
pub fn message(seq: i64, sender: UserId, text: &str) -> Message {
    Message {
        chat: GROUP,
        seq: Seq(seq),
        id: None,
        at: Timestamp::UNIX_EPOCH,
        sender: Sender { id: sender, name: String::new(), role: Role::Member },
        origin: Origin::Person,
        segments: vec![Segment::text(text)],
        addressed: true,
        outcome: Outcome::Waiting,
        earlier: Vec::new(),
        run: None,
        sources: Sources::default(),
    }
}

/// A run on the default settings, with no model and nothing fresh.
pub fn run(triggers: Vec<Message>, view: Vec<Entry>) -> Run {
    let settings = Arc::new(Settings::default());
    let scope = Scope {
        chat: GROUP,
        platform: "",
        group_name: None,
        reset_at: None,
        options: settings.chat.clone(),
        settings,
        authority: Authority::shared(triggers.iter().map(Message::authority)),
        triggers: triggers.into_iter().map(Arc::new).collect(),
        agent: None,
    };
    Run {
        id: Seq(0),
        scope,
        heard: Vec::new(),
        turns: 0,
        view: view.into_iter().map(Arc::new).collect(),
        fresh: 0,
        sections: Vec::new(),
        run_sections: Vec::new(),
        task: Task::Actor,
        model: None,
        tools: Vec::new(),
        tools_run: Vec::new(),
        reply: None,
        answer: None,
        overflowed: false,
        token_ratio: 1.0,
        left_out_before: None,
        values: Vec::new(),
    }
}
