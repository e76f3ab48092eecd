//! The `compaction` plugin.
