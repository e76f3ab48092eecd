//! The queries, by the tables that they touch.

pub(crate) mod accounts;
pub(crate) mod budget_scopes;
pub(crate) mod chats;
pub(crate) mod digest;
pub(crate) mod filter;
mod hours;
pub(crate) mod knowledge;
pub(crate) mod log;
pub(crate) mod marks;
pub(crate) mod outcomes;
pub(crate) mod runs;
pub(crate) mod search;
pub(crate) mod sessions;
pub(crate) mod usage;
pub(crate) mod values;
pub(crate) mod vectors;
pub(crate) mod writes;
