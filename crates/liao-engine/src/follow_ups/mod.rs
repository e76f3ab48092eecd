//! Estimates, from who spoke to whom and when, the chance that a line without an @ is a follow-up to the bot.
//!
//! [`features`] is public so that the script which fits the weights measures lines exactly as the bot does.

mod cues;
mod features;
mod groups;
mod line;
mod network;
mod recent;
mod weights;

pub use self::{
    features::features,
    line::{Line, Person},
};
pub(crate) use self::{
    groups::GroupTalk,
    recent::{RecentLines, Route},
};
