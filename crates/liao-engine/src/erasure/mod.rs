//! The one owner of erasure: of a person, of a message that was taken back, and of what is past its retention.
//!
//! An erasure is a stored order to a chat. Whichever node serves the chat carries it out, and the order stays in the
//! store until the transcript, the log and every plugin's eraser are done with it.

mod chat;
mod erasers;
mod ordering;
mod retention;
mod stored;
mod view;

pub use self::{
    chat::{ChatErasure, ErasureParts},
    erasers::Unfinished,
    ordering::{ErasureOrders, Erasures},
    retention::enforce_retention,
    stored::StoredData,
    view::DATE_MARK,
};
