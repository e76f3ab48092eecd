//! What a query that writes is given.

use std::collections::{BTreeMap, BTreeSet};

use liao_core::ids::{AccountId, Seq};

use crate::sql::Sql;

/// What this node knows about the database. A transaction changes a copy, which counts once it has committed.
#[derive(Clone, Default)]
pub(crate) struct NodeState {
    /// The epoch of each account that it has claimed.
    pub claims: BTreeMap<AccountId, i64>,
    /// The accounts that it has found to be another node's, and has yet to tell of.
    pub lost: Vec<AccountId>,
    /// How many rows it has left for the digest.
    pub undigested: usize,
    /// Whether it has left segments of the word index to be merged.
    pub untidy: bool,
    /// Whether it has noted that a person was answered.
    pub has_answered: bool,
}

/// A transaction.
pub(crate) struct Tx<'a> {
    pub sql: &'a mut dyn Sql,
    pub known: &'a mut NodeState,
    /// The accounts whose claims it has checked, and which nobody can take before it ends.
    pub checked: BTreeSet<AccountId>,
    /// The highest position that it has stored for each account, outside the log.
    pub issued: BTreeMap<AccountId, Seq>,
}
