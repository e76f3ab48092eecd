//! How much of a text's wording another text has.

use std::collections::HashSet;

/// Texts are compared in runs of this many bytes: two Chinese characters, or about an English word.
const PHRASE_BYTES: usize = 6;

/// The phrases of a text, whatever their case.
pub(crate) struct Wording(HashSet<[u8; PHRASE_BYTES]>);

impl Wording {
    pub(crate) fn of(text: &str) -> Self {
        Self(text.to_lowercase().as_bytes().array_windows().copied().collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The phrases that `other` lacks.
    pub(crate) fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    /// How many phrases both have.
    pub(crate) fn shared_with(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }
}
