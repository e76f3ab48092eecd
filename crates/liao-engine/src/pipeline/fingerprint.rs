//! Knows a call or a message again.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// Stable across restarts of one build. A run that is open during an upgrade may not know its earlier calls again.
pub fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
