//! The MCP client that servers and external plugins share.

mod arguments;
mod connection;
mod content;
mod handshake;
mod link;
mod names;
mod pipes;
mod process;
mod secrets;
mod state;
mod supervisor;
mod tools;

pub(crate) use self::{
    connection::{Dialer, Endpoint},
    content::{Content, store_media},
    link::{Link, Links},
    names::{PREFIX_RULE, is_prefix},
    pipes::written_call,
    process::command,
    secrets::Secrets,
    state::{START_WAIT, State},
    tools::Offer,
};
