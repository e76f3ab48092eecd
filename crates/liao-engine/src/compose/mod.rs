//! Turns what a model or a plugin wrote into messages that a platform can show. Until here an answer is Markdown.

mod answer;
mod chunks;
mod fit;
mod format;

pub use self::{
    answer::AnswerSplitter,
    fit::fit,
    format::{Format, typing_time},
};
