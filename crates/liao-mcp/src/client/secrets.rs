//! Keeps what a server was given in confidence out of logs, statuses and errors.

use std::{cmp::Reverse, sync::Arc};

/// Shorter values, such as `1` or `true`, are no keys, and hiding them would garble a message.
const SHORTEST: usize = 8;

/// The values that may be keys.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl Secrets {
    /// `text` without them.
    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl<'a> FromIterator<&'a str> for Secrets {
    fn from_iter<I: IntoIterator<Item = &'a str>>(values: I) -> Self {
        // By word, for the key in `Bearer KEY` and for one that spans lines.
        let words = values.into_iter().flat_map(str::split_whitespace);
        let mut secrets: Vec<_> = words.filter(|word| word.len() >= SHORTEST).map(str::to_owned).collect();
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets.into())
    }
}
