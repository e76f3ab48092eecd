//! What the doctor finds, and how it is printed.

use std::io::{self, Write};

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ok,
    /// It cannot be told yet, or the bot works without it.
    Warn,
    Fail,
}

/// What was found out about one link.
#[derive(Serialize)]
pub struct Finding {
    check: String,
    pub state: State,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    pub fn ok(check: &str, detail: impl ToString) -> Self {
        Self { check: check.into(), state: State::Ok, detail: detail.to_string(), fix: None }
    }

    pub fn warn(check: &str, detail: impl ToString, fix: impl Into<String>) -> Self {
        Self { state: State::Warn, fix: Some(fix.into()), ..Self::ok(check, detail) }
    }

    pub fn fail(check: &str, detail: impl ToString, fix: impl Into<String>) -> Self {
        Self { state: State::Fail, ..Self::warn(check, detail, fix) }
    }
}

/// The findings so far. People see each as it comes, since models are slow.
pub struct Report {
    pub findings: Vec<Finding>,
    pub json: bool,
}

impl Report {
    pub fn add(&mut self, finding: Finding) -> io::Result<()> {
        if !self.json {
            let state = match finding.state {
                State::Ok => "ok",
                State::Warn => "warn",
                State::Fail => "FAIL",
            };
            writeln!(io::stdout(), "{state:<5} {}: {}", finding.check, finding.detail)?;
            finding.fix.iter().try_for_each(|fix| writeln!(io::stdout(), "      → {fix}"))?;
        }
        self.findings.push(finding);
        Ok(())
    }
}
