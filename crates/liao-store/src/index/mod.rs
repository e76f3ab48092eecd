//! The stored indexes of words and of vectors.
//!
//! Both hold items with numeric ids on named shelves, such as a chat's messages or a knowledge base's passages. They
//! live in ordinary tables, alike on both databases.

mod best;
pub(crate) mod vectors;
pub(crate) mod words;

pub(crate) use self::best::Best;

/// Their tables that can be made anew from texts and vectors.
pub(crate) const DERIVED_TABLES: [&str; 5] =
    ["word_segments", "word_buckets", "untidy_shelves", "unsketched_vectors", "sketches"];
