//! Fitting what was found into a request.

use std::borrow::Cow;

use super::{
    query::Query,
    terms::{Tokenizer, fold},
};
use crate::message::clip;

/// Those of `best_first` that fit into `cap` tokens together. One that is too large makes way for smaller ones.
pub fn within_tokens<T>(best_first: impl IntoIterator<Item = T>, cap: u64, tokens: impl Fn(&T) -> u64) -> Vec<T> {
    let mut room = cap;
    let fits = |item: &T| room.checked_sub(tokens(item)).map(|left| room = left).is_some();
    best_first.into_iter().filter(fits).collect()
}

/// The `chars` characters of `text` that hold most of `query`, with `…` where it was cut.
pub fn excerpt<'a>(text: &'a str, query: &Query, chars: usize) -> Cow<'a, str> {
    let Some(latest_start) = text.chars().count().checked_sub(chars).filter(|&spare| spare > 0) else {
        return text.into();
    };
    let matches = matches_in(text, query);
    let weight_from = |start: usize| {
        let inside = matches[matches.partition_point(|(at, _)| *at < start)..].iter();
        let places = inside.take_while(|(at, _)| *at < start + chars - chars / 8);
        let held = places.fold(0_u64, |held, (_, place)| held | 1 << place);
        query.wanted.iter().enumerate().filter(|(place, _)| held >> place & 1 == 1).map(|(_, term)| term.weight).sum()
    };
    let starts = [0].into_iter().chain(matches.iter().map(|(at, _)| at.saturating_sub(chars / 4).min(latest_start)));
    let weighed = starts.map(|start| (start, weight_from(start)));
    match weighed.reduce(|best: (usize, f32), next| if next.1 > best.1 { next } else { best }) {
        Some((start @ 1.., _)) => {
            let rest: String = text.chars().skip(start).take(chars + 1).collect();
            format!("…{}", clip(&rest, chars)).into()
        }
        _ => clip(text, chars),
    }
}

/// At which character each of the query's terms stands, with its place in the query.
fn matches_in(text: &str, query: &Query) -> Vec<(usize, usize)> {
    let folded = fold(text);
    let mut matches = Vec::new();
    let mut counted_bytes = 0;
    let mut counted_chars = 0;
    Tokenizer::default().cut_folded(&folded, |offset, term| {
        if let Some(place) = query.place_of(term) {
            counted_chars += folded[counted_bytes..offset].chars().count();
            counted_bytes = offset;
            matches.push((counted_chars, place));
        }
    });
    matches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_is_the_part_with_most_of_the_query() {
        let text = format!("钥匙{}钥匙在花盆下{}", "前".repeat(50), "后".repeat(50));
        assert_eq!(excerpt(&text, &Query::new("花盆 钥匙"), 12), "…前前前钥匙在花盆下后后后…");
        assert_eq!(excerpt(&text, &Query::new("absent"), 4), "钥匙前前…");
        assert_eq!(excerpt("one two three keys", &Query::new("key"), 10), "…three keys");
        assert_eq!(excerpt("short", &Query::new("key"), 5), "short");
    }

    #[test]
    fn what_does_not_fit_makes_way() {
        assert_eq!(within_tokens([5, 9, 3, 4, 2], 10, |tokens| *tokens), [5, 3, 2]);
    }
}
