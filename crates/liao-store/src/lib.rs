//! The store of liao on SQLite and PostgreSQL.
