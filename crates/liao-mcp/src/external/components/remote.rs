//! One of a plugin's tools, as liao calls it.

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use liao_core::pipeline::{HookOptions, Priority};
use parking_lot::Mutex;
use serde::Serialize;

use super::{
    back_off::{BackOff, HANGS_IN_A_ROW},
    problems::Problems,
};
use crate::client::{Content, Link, NoAnswer, START_WAIT, written_call};

#[derive(Clone)]
pub struct Remote {
    pub link: Link,
    pub tool: String,
    timeout: Duration,
    failing: Failing,
}

/// What follows from its failures.
#[derive(Clone)]
enum Failing {
    Alone,
    /// A guard is asked however often it hangs: skipping it would fail every message.
    Guard,
    BacksOff(Arc<Mutex<BackOff>>, Arc<Problems>),
}

impl Remote {
    pub fn new(link: Link, tool: &str, timeout: Duration) -> Self {
        Self { link, tool: tool.into(), timeout, failing: Failing::Alone }
    }

    pub fn guarding(self) -> Self {
        Self { failing: Failing::Guard, ..self }
    }

    pub fn backing_off(self, problems: Arc<Problems>) -> Self {
        Self { failing: Failing::BacksOff(Arc::default(), problems), ..self }
    }

    /// The same tool, for a call that holds up nobody.
    pub fn unhurried(&self, timeout: Duration) -> Self {
        Self::new(self.link.clone(), &self.tool, timeout.max(self.timeout))
    }

    /// The longest that a call takes. Its timeout does not run while the plugin starts.
    pub fn deadline(&self) -> Duration {
        START_WAIT + self.timeout
    }

    pub fn options(&self, priority: Priority) -> HookOptions {
        let guard = matches!(self.failing, Failing::Guard);
        HookOptions { priority, guard, deadline: self.deadline() + self.timeout }
    }

    /// Calls it with the fields of `view` as its arguments.
    pub async fn call(&self, view: impl Serialize) -> anyhow::Result<Content> {
        let request = written_call(&self.tool, &view)?;
        match &self.failing {
            Failing::Alone => {}
            // A short wait is better than an aborted run.
            Failing::Guard => self.link.recovered(self.timeout).await,
            Failing::BacksOff(back_off, _) => ensure!(back_off.lock().admits(), "it keeps hanging, and is skipped"),
        }
        let result = self.link.call(request, self.timeout).await;
        if let Failing::BacksOff(back_off, problems) = &self.failing {
            let is_skipped = back_off.lock().note(result.as_ref().is_err_and(|error| error.is::<NoAnswer>()));
            let tool = &self.tool;
            let problem =
                || format!("`{tool}` ran out of time {HANGS_IN_A_ROW} times in a row, and is skipped for now");
            problems.set(tool, is_skipped.then(problem));
        }
        result
    }
}
