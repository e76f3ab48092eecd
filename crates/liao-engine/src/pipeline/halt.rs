//! Why a run ends before `agent_end` has handed over its answer.

use liao_core::{model::ModelError, store::StoreError};

pub enum Halt {
    Hook {
        by: String,
        reason: String,
    },
    StepCap,
    Cancelled,
    /// An erasure needs the chat.
    Interrupted,
    Muted,
    Model(ModelError),
    Panic(String),
    Store(StoreError),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
