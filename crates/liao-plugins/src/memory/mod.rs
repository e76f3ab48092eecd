//! The `memory` plugin.
