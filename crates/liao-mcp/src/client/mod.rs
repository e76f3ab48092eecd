//! The MCP client that servers and external plugins share.

mod arguments;
mod connection;
mod content;
mod family;
mod handshake;
mod link;
mod names;
mod pipes;
mod process;
mod secrets;
mod state;
mod supervisor;
mod tools;
mod uses;

pub use self::names::prefix_of;
pub(crate) use self::{
    connection::{Dialer, Endpoint},
    content::{Content, store_media},
    link::{Link, Links, NoAnswer},
    names::{PREFIX_RULE, is_prefix},
    pipes::written_call,
    process::command,
    secrets::{Secrets, is_credential},
    state::{START_WAIT, State},
    tools::Offer,
    uses::Uses,
};
