//! The boundary around other people's code: a panic or a hang there costs only that call.

use std::{any::Any, panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt;

/// Runs a hook, tool, command or handler, turning a panic or a missed deadline into an error.
pub async fn contained<T>(deadline: Duration, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    match tokio::time::timeout(deadline, AssertUnwindSafe(work).catch_unwind()).await {
        Ok(Ok(result)) => result,
        Ok(Err(panic)) => Err(anyhow::anyhow!("panicked: {}", panic_text(&*panic))),
        Err(_) => Err(anyhow::anyhow!("timed out after {deadline:?}")),
    }
}

pub fn panic_text(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or("no message")
}
