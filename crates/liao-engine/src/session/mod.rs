//! The session: one step looks at a chat, and either yields a wait or makes one run.

mod crowd;
mod follow_ups;
mod gathering;
mod gating;
mod rate_limits;
mod settling;
mod stepping;
mod timing;
mod waking;

pub use self::{
    crowd::surplus,
    gathering::{closing_of, is_judges_no},
    gating::knows,
    stepping::{AccountSessions, ChatSession, SessionServices},
};
