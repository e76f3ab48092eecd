//! One archive for everything in a home, whichever database it uses.
//!
//! It is a tar file followed by its SHA-256. Its first entry names the format. Then come `database.sqlite`, the blobs
//! under `media/` and `pinned/`, and the home's other files under `home/`.

mod checksum;
mod copy;
mod layout;
mod pack;
mod place;
mod restore;
mod salvage;
mod scratch;

pub use self::{
    layout::{BACKUP_PREFIX, Contents, Site},
    pack::{LOGS, backup},
    restore::Unpacked,
    scratch::remove_leftovers,
};
