//! Reads what an AstrBot or a MaiBot has stored, and says it in liao's terms. It writes nothing there.
//!
//! Both change their files from release to release, so these are read as JSON values, and a key that is missing is empty.

mod astrbot;
mod database;
mod found;
mod left;
mod maibot;
mod request;
mod values;

pub use crate::{
    found::{Conversation, Document, Found, Line, Merge, Model, Note, Persona, Platform, Setting, Sticker, Subject},
    left::{Left, Why},
    request::{Account, Request},
};

/// A bot whose data can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// AstrBot 4.
    AstrBot,
    /// MaiBot, from 0.10 on.
    MaiBot,
}

impl Source {
    /// What it is called.
    pub fn name(self) -> &'static str {
        match self {
            Self::AstrBot => "AstrBot",
            Self::MaiBot => "MaiBot",
        }
    }

    /// Reads all that it has.
    pub fn read(self, request: &Request) -> anyhow::Result<Found> {
        match self {
            Self::AstrBot => astrbot::read(request),
            Self::MaiBot => maibot::read(request),
        }
    }
}
