//! Turns what a model or a plugin wrote into messages that a platform can show. Until here an answer is Markdown.

mod answer;
mod chunks;
mod fit;
mod format;
mod maths;
mod plain;

pub use self::{
    answer::AnswerSplitter,
    fit::{figures_in, fit},
    format::{Format, typing_time},
    maths::as_read,
};
