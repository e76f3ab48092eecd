//! What the parts that serve one account are built on. Each claim makes all of it anew from the store, so nothing stale
//! outlives a spell in which another node served the account.

mod alarms;
mod claim;
mod exposure;
mod lanes;
mod link;
mod mutes;
mod slots;

pub use self::{
    alarms::{Alarm, Alarms},
    claim::Claim,
    exposure::Exposure,
    lanes::Lanes,
    link::Link,
    mutes::{Mutes, StoredMutes},
    slots::{Slot, Slots},
};
