//! The `schedules` plugin.
