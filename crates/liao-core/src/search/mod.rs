//! The one search, which ranks messages, notes, passages and stickers alike.
//!
//! Text is cut into [`Term`]s, and scored against a [`Query`] by BM25. The resulting [`Ranking`] takes in neighbours,
//! speakers and meaning, and a [`Floor`] lets it find nothing.
//!
//! ```
//! use liao_core::search::{self, Floor, Query};
//!
//! let notes = ["养了一只猫", "对花生过敏", "is painting a sunrise"];
//! let best = |text| search::rank(&Query::new(text), notes).above(Floor::UNASKED).pick(&notes).next().copied();
//! assert_eq!(best("我能吃花生吗"), Some("对花生过敏"));
//! assert_eq!(best("Who paints?"), Some("is painting a sunrise"));
//! assert_eq!(best("今天天气不错"), None);
//! ```

mod common_words;
mod excerpt;
mod names;
mod query;
mod ranking;
mod scoring;
mod terms;
pub mod vectors;

pub use self::{
    excerpt::{excerpt, within_tokens},
    names::{is_named, name_parts, speaks_of_self},
    query::Query,
    ranking::{FAVOUR, Floor, Hit, Ranking},
    scoring::{Posting, Scorer, Statistics, rank, rank_among},
    terms::{Term, Tokenizer, fold},
};
