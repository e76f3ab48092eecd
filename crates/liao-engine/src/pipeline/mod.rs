//! One run: the loop in `events`, on a working transcript.

mod context;
mod dates;
mod ending;
mod events;
mod failing;
mod filler;
mod fingerprint;
mod halt;
mod left_out;
mod manner;
mod order;
mod parts;
mod plain_text;
mod prompt;
mod recovery;
mod repeats;
mod request;
mod second_look;
mod shadow;
mod speech;
mod subject;
mod tool_search;
mod tools;
mod transcript;
mod triggers;
mod updates;
mod working_sign;

pub use self::{
    context::{Conversation, StepContext, Unread},
    filler::has_substance,
    parts::pipeline,
};
