//! The fake sim.
