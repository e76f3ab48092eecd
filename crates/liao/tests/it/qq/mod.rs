//! Tests: qq.
