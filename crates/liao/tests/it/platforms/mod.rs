//! What holds on one kind of platform only, and between two.

mod markdown;
mod plain_text;
mod postponed;
mod realms;
mod reply_quota;
mod short_ids;
mod threads;
