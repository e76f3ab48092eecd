//! Cuts passages into pages, and into the pieces that are digested one at a time.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use liao_core::ids::Seq;

use super::{
    digest_store::StoredDigest,
    passage::{Content, Omission, Passage, fingerprint, tokens_in},
};

/// A digest of fewer tokens would be little shorter than they are.
const LEAST_WORTH: u64 = 400;

pub(super) enum Piece<'a> {
    /// It is too short to digest, or is not covered.
    Kept(&'a [Passage]),
    /// It was digested before.
    Known(&'a [Passage], String),
    New(&'a [Passage]),
}

/// Runs of at most `tokens`, oldest first.
pub(super) fn pages(passages: &[Passage], tokens: u64) -> Vec<&[Passage]> {
    cut(passages, |filled, _, next| filled + next.tokens > tokens)
}

/// Uses every stored digest whose passages are all there and unchanged, and cuts the rest into pieces of `tokens`.
pub(super) fn plan<'a>(
    passages: &'a [Passage],
    stored: &[StoredDigest],
    tokens: u64,
    zone: &TimeZone,
) -> Vec<Piece<'a>> {
    let mut by_start: HashMap<Seq, Vec<&StoredDigest>> = HashMap::new();
    for digest in stored {
        by_start.entry(digest.start).or_default().push(digest);
    }
    let known_at = |place: usize| {
        let fits = |digest: &&&StoredDigest| {
            passages.get(place..place + digest.parts).is_some_and(|parts| fingerprint(parts) == digest.fingerprint)
        };
        by_start.get(&passages[place].span.0)?.iter().filter(fits).max_by_key(|digest| digest.parts)
    };
    let mut pieces = Vec::new();
    let mut planned = 0;
    let mut place = 0;
    while place < passages.len() {
        let Some(known) = known_at(place) else {
            place += 1;
            continue;
        };
        pieces.extend(new_pieces(&passages[planned..place], tokens, zone));
        planned = place + known.parts;
        pieces.push(Piece::Known(&passages[place..planned], known.text.clone()));
        place = planned;
    }
    pieces.extend(new_pieces(&passages[planned..], tokens, zone));
    pieces
}

/// A piece ends with its day where it can, so that a digest of one day and one of a week share their pieces.
fn new_pieces<'a>(passages: &'a [Passage], tokens: u64, zone: &TimeZone) -> impl Iterator<Item = Piece<'a>> {
    let least = LEAST_WORTH.min(tokens / 2);
    let date = |moment| zone.to_datetime(moment).date();
    let runs = cut(passages, |filled, last, next| {
        last.is_missing()
            || next.is_missing()
            || filled + next.tokens > tokens
            || filled >= least && date(last.last) != date(next.first)
    });
    runs.into_iter().map(move |run| if tokens_in(run) < least { Piece::Kept(run) } else { Piece::New(run) })
}

/// `ends` is given the tokens of the run so far, its last passage, and the next.
fn cut(passages: &[Passage], ends: impl Fn(u64, &Passage, &Passage) -> bool) -> Vec<&[Passage]> {
    let mut filled = 0;
    let runs = passages.chunk_by(|last, next| {
        filled += last.tokens;
        let goes_on = !ends(filled, last, next);
        if !goes_on {
            filled = 0;
        }
        goes_on
    });
    runs.collect()
}

/// Makes one passage of neighbours that are missing for the same reason.
pub(super) fn join_missing(passages: &[Passage]) -> Vec<Passage> {
    let runs = passages.chunk_by(|last, next| last.is_missing() && last.content == next.content);
    runs.map(|run| Passage::in_place_of(run, run[0].content.clone())).collect()
}

/// The newest passages that fit into `tokens`, after a mark for the others.
pub(super) fn newest_within(mut passages: Vec<Passage>, tokens: u64) -> Vec<Passage> {
    let mut left = tokens_in(&passages);
    let is_too_much = |passage: &&Passage| {
        let is_over = left > tokens;
        left -= passage.tokens;
        is_over
    };
    let dropped = passages.iter().take_while(is_too_much).count();
    if dropped > 0 {
        let mark = Passage::in_place_of(&passages[..dropped], Content::Missing(Omission::NoRoom));
        passages.splice(..dropped, [mark]);
    }
    passages
}
