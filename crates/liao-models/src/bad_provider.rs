//! What is wrong with the settings of providers.

/// A fault in `[[providers]]` or `[tasks]`. It never quotes a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` {problem}")]
pub struct BadProvider {
    /// The key's path from the root of the settings, such as `providers[0].models[1].max_tokens`.
    pub key: String,
    /// What is wrong with it.
    pub problem: String,
}

impl BadProvider {
    pub(crate) fn new(key: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { key: key.into(), problem: problem.into() }
    }

    pub(crate) fn within(self, table: &str, position: usize) -> Self {
        Self { key: format!("{table}[{position}].{}", self.key), ..self }
    }
}

pub(crate) fn require(holds: bool, key: &str, problem: &str) -> Result<(), BadProvider> {
    if holds { Ok(()) } else { Err(BadProvider::new(key, problem)) }
}
