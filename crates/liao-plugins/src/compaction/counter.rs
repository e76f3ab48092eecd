//! The two ways of counting tokens.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use liao_core::{
    model::{Entry, estimate_tokens},
    pipeline::Run,
};
use parking_lot::Mutex;
use tiktoken_rs::CoreBPE;

/// Encoding takes quadratic time in the length of a word, so text is counted in pieces of this many bytes.
const PIECE_BYTES: usize = 1024;
const REMEMBERED_TEXTS: usize = 50_000;

/// OpenAI's tokeniser. The same texts come back on every turn, so their counts are remembered.
pub(super) struct Tiktoken {
    vocabulary: CoreBPE,
    hasher: RandomState,
    known: Mutex<HashMap<u64, u64>>,
}

impl Tiktoken {
    pub(super) async fn load() -> anyhow::Result<Arc<Self>> {
        let vocabulary = tokio::task::spawn_blocking(tiktoken_rs::o200k_base).await??;
        Ok(Arc::new(Self { vocabulary, hasher: RandomState::new(), known: Mutex::default() }))
    }

    fn count(&self, mut text: &str) -> u64 {
        let key = self.hasher.hash_one(text);
        if let Some(&tokens) = self.known.lock().get(&key) {
            return tokens;
        }
        let mut tokens = 0;
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
            tokens += self.vocabulary.count_ordinary(piece) as u64;
            text = rest;
        }
        let mut known = self.known.lock();
        if known.len() >= REMEMBERED_TEXTS {
            known.clear();
        }
        known.insert(key, tokens);
        tokens
    }
}

/// Counts the tokens of one chat.
#[derive(Clone)]
pub(super) enum Counter {
    /// The estimate, times the ratio that the provider's reports have shown.
    Base(f64),
    Tiktoken(Arc<Tiktoken>),
}

impl Counter {
    pub(super) fn text(&self, text: &str) -> u64 {
        self.corrected(self.raw(text))
    }

    pub(super) fn entries(&self, entries: &[Arc<Entry>]) -> u64 {
        self.corrected(entries.iter().map(|entry| entry.tokens(|text| self.raw(text))).sum())
    }

    pub(super) fn overhead(&self, run: &Run) -> u64 {
        self.corrected(run.overhead_tokens(|text| self.raw(text)))
    }

    fn raw(&self, text: &str) -> u64 {
        match self {
            Self::Base(_) => estimate_tokens(text),
            Self::Tiktoken(tiktoken) => tiktoken.count(text),
        }
    }

    fn corrected(&self, tokens: u64) -> u64 {
        match self {
            Self::Base(ratio) => (tokens as f64 * ratio).ceil() as u64,
            Self::Tiktoken(_) => tokens,
        }
    }
}
