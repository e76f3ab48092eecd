//! Services that liao's own parts register, and that any plugin may look up.

mod api;
mod operator;

pub use self::{api::*, operator::*};
