//! Shortens what is too large to keep whole.

use std::sync::Arc;

use liao_core::model::{Entry, MEDIA_TOKENS};

use super::counter::Counter;

/// Enough for a speaker's header and a few words.
const SHORTEST: usize = 96;

/// `text` with its middle left out if it has more than `chars` characters. A question often stands at the end.
pub(super) fn abridge(text: &str, chars: usize) -> String {
    let length = text.chars().count();
    if length <= chars {
        return text.to_owned();
    }
    let head = chars - chars / 3;
    let tail = chars / 3;
    let offset = |position| text.char_indices().nth(position).map_or(text.len(), |(offset, _)| offset);
    format!("{}…({} characters left out)…{}", &text[..offset(head)], length - chars, &text[offset(length - tail)..])
}

/// `text`, abridged to about `tokens`.
pub(super) fn fit_text(text: &str, tokens: u64, counter: &Counter) -> String {
    let attempts = lengths(tokens).map(|chars| abridge(text, chars));
    first_or_last(std::iter::once(text.to_owned()).chain(attempts), |text| counter.text(text) <= tokens)
}

/// `entries` with their longest texts abridged, and then their media dropped, until they have at most `tokens`.
pub(super) fn fit_entries(entries: &[Arc<Entry>], tokens: u64, counter: &Counter) -> Vec<Arc<Entry>> {
    let attempts = lengths(tokens).map(|chars| {
        let keep_media = chars as u64 >= MEDIA_TOKENS;
        entries.iter().map(|entry| Arc::new(entry.shortened(chars, keep_media, abridge))).collect()
    });
    first_or_last(std::iter::once(entries.to_vec()).chain(attempts), |entries| counter.entries(entries) <= tokens)
}

/// Ever shorter lengths, from about the longest text that `tokens` can hold.
fn lengths(tokens: u64) -> impl Iterator<Item = usize> {
    let longest = (tokens as usize).saturating_mul(4).max(SHORTEST);
    std::iter::successors(Some(longest), |&chars| (chars > SHORTEST).then(|| (chars / 4 * 3).max(SHORTEST)))
}

fn first_or_last<T: Default>(attempts: impl Iterator<Item = T>, fits: impl Fn(&T) -> bool) -> T {
    let mut last = T::default();
    for attempt in attempts {
        last = attempt;
        if fits(&last) {
            break;
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_its_start_and_its_end() {
        assert_eq!(abridge("一二三四五六", 6), "一二三四五六");
        assert_eq!(abridge("一二三四五六七八九", 3), "一二…(6 characters left out)…九");

        let counter = Counter::Base(1.0);
        let fitted = fit_text(&format!("开头{}结尾", "长".repeat(5000)), 300, &counter);
        assert!(fitted.starts_with("开头") && fitted.ends_with("结尾"));
        assert!((200..=300).contains(&counter.text(&fitted)));
    }
}
