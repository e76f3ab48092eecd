//! What the doctor finds, and how it is printed.

use std::io::{self, Write};

use liao::catalogue::Language;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ok,
    /// It cannot be told yet, or the bot works without it.
    Warn,
    Fail,
}

/// What was found out about one link, in English. It is translated when it is printed.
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
    pub language: Language,
}

impl Report {
    pub fn add(&mut self, finding: Finding) -> io::Result<()> {
        if !self.json {
            let language = self.language;
            let state = match finding.state {
                State::Ok => language.pick("正常", "ok  "),
                State::Warn => language.pick("注意", "warn"),
                State::Fail => language.pick("失败", "FAIL"),
            };
            let check = match finding.check.split_once(' ') {
                Some((kind @ ("plugin" | "downstream"), name)) => vec![language.translate(kind), name.to_owned()],
                _ => finding.check.split(' ').map(|word| language.translate(word)).collect(),
            };
            writeln!(io::stdout(), "{state}  {}: {}", check.join(" "), language.translate(&finding.detail))?;
            finding.fix.iter().try_for_each(|fix| writeln!(io::stdout(), "      → {}", language.translate(fix)))?;
        }
        self.findings.push(finding);
        Ok(())
    }
}
