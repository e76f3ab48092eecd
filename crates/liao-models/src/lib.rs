//! Model providers, tasks, retry and fallback.
