//! The session: one step looks at a chat, and either yields a wait or makes one run.

mod crowd;
mod follow_ups;
mod gating;
mod rate_limits;
mod settling;
mod stepping;
mod timing;
mod waking;

pub use self::{
    crowd::surplus,
    gating::can_answer,
    stepping::{AccountSessions, ChatSession, SessionServices},
};
