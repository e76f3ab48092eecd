//! The pipeline, session, scheduler and outbox of liao.
