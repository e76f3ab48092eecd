//! What learning has to know of one chat from one reading to the next. It holds nobody's words.

use std::{collections::BTreeSet, time::Duration};

use liao_core::{
    Timestamp,
    ids::{Seq, UserId},
};
use serde::{Deserialize, Serialize};

use super::{note::KeptNote, phrasing};

/// Talk that has waited longer than this is never read, so that no backlog builds up at the operator's cost.
const READ_WITHIN: Duration = Duration::from_secs(3 * 24 * 3600);
/// The most removals that are remembered of one person's notes, or of the chat's own.
const REMOVALS_PER_SUBJECT: usize = 500;
/// Two notes say the same if the longer has this share of the shorter's phrases.
const SAME_SHARE: f64 = 0.75;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    /// The position up to which the log has been read.
    pub(super) read_to: Seq,
    /// How often the model has failed to make sense of what follows.
    pub(super) failed_readings: u32,
    /// When the latest few short stretches were read, oldest first.
    pub(super) short_readings: Vec<Timestamp>,
    /// Unread messages that are being erased, or from which nothing is to be learned.
    skipped: BTreeSet<Seq>,
    /// The notes that someone removed, oldest first.
    removals: Vec<Removal>,
}

/// Enough of a note to know it again: a short hash of each of its phrases, or of its term.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Removal {
    about: Option<UserId>,
    is_term: bool,
    hashes: BTreeSet<u16>,
}

impl Removal {
    fn of(note: &KeptNote) -> Self {
        match note.term() {
            Some(term) => Self { about: None, is_term: true, hashes: [hash(&term.to_lowercase())].into() },
            None => {
                let hashes = phrasing::phrases(&note.text).iter().map(|phrase| hash(phrase)).collect();
                Self { about: note.about.clone(), is_term: false, hashes }
            }
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let shared = self.hashes.intersection(&other.hashes).count();
        let shorter = self.hashes.len().min(other.hashes.len()).max(1);
        self.about == other.about && self.is_term == other.is_term && shared as f64 >= shorter as f64 * SAME_SHARE
    }
}

/// FNV-1a, folded. It is stored, so it must not change with the compiler as the standard hasher may.
fn hash(text: &str) -> u16 {
    let wide = text.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (wide ^ (wide >> 16)) as u16
}

impl Ledger {
    /// The position after which talk may still be read.
    pub(super) fn unread_after(&self, now: Timestamp) -> Seq {
        self.read_to.max(Seq::at(now - READ_WITHIN))
    }

    pub(super) fn advance(&mut self, to: Seq) {
        self.read_to = self.read_to.max(to);
        self.failed_readings = 0;
        self.skipped.retain(|seq| *seq > to);
    }

    pub(super) fn skip(&mut self, messages: impl IntoIterator<Item = Seq>, now: Timestamp) {
        let unread_after = self.unread_after(now);
        self.skipped.extend(messages);
        self.skipped.retain(|seq| *seq > unread_after);
    }

    pub(super) fn skips(&self, message: Seq) -> bool {
        self.skipped.contains(&message)
    }

    /// Keeps `note`, and whatever says the same, from being learned again.
    pub(super) fn bar(&mut self, note: &KeptNote) {
        let removal = Removal::of(note);
        let is_same_subject = |other: &Removal| other.about == removal.about;
        if self.removals.iter().filter(|other| is_same_subject(other)).count() >= REMOVALS_PER_SUBJECT
            && let Some(oldest) = self.removals.iter().position(is_same_subject)
        {
            self.removals.remove(oldest);
        }
        if !self.removals.contains(&removal) {
            self.removals.push(removal);
        }
    }

    pub(super) fn bars(&self, note: &KeptNote) -> bool {
        let candidate = Removal::of(note);
        self.removals.iter().any(|removal| removal.is_like(&candidate))
    }

    pub(super) fn forget_removals_about(&mut self, person: &UserId) {
        self.removals.retain(|removal| removal.about.as_ref() != Some(person));
    }
}
