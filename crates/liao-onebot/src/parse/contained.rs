//! A parser that panics costs neither the message nor the connection.

use std::panic::{AssertUnwindSafe, catch_unwind};

use liao_core::plugin::Signature;

pub(super) fn contained<T>(parser: &Signature, parse: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(parse)).inspect_err(|_| tracing::error!("{parser} panicked and was skipped")).ok()
}
