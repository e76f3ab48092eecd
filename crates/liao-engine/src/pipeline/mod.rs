//! One run: the loop in `events`, on a working transcript.

mod context;
mod ending;
mod events;
mod failing;
mod fingerprint;
mod halt;
mod parts;
mod plain_text;
mod prompt;
mod recovery;
mod request;
mod speech;
mod tools;
mod transcript;
mod triggers;
mod updates;

pub use self::{
    context::{Conversation, StepContext, Unread},
    parts::pipeline,
};
