//! The engine's rules, on a paused clock.

mod pipeline;
