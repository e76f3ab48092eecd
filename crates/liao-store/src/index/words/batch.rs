//! Texts made ready for the index, without a connection.

use liao_core::search::{Term, Tokenizer};

use super::{
    lists::{self, Key, Packed, ROSTER},
    segment::Extent,
};

/// The lists of some texts. Making it takes about 10 bytes of memory for each byte of text.
pub(crate) struct Batch {
    /// Nothing if there are no texts.
    pub(super) extent: Option<Extent>,
    pub(super) lists: Vec<u8>,
}

impl Batch {
    pub fn of<'a>(texts: impl IntoIterator<Item = (i64, &'a str)>) -> Self {
        Self::labelled(&mut Tokenizer::default(), texts.into_iter().map(|(id, text)| (id, text, &[][..])))
    }

    /// Each text may have labels, which are terms that [`Lists::labelled`](super::Lists::labelled) finds it by.
    pub fn labelled<'a>(
        tokenizer: &mut Tokenizer,
        texts: impl IntoIterator<Item = (i64, &'a str, &'a [Term])>,
    ) -> Self {
        let mut texts: Vec<_> = texts.into_iter().collect();
        texts.sort_unstable_by_key(|(id, ..)| *id);
        let mut roster = Vec::with_capacity(texts.len());
        // A key in the upper half, and the text's place in the lower.
        let mut occurrences = Vec::new();
        for (place, (id, text, labels)) in (0_u64..).zip(texts) {
            let mut note = |key: Key| occurrences.push(u64::from(key) << 32 | place);
            note(ROSTER);
            labels.iter().copied().map(lists::key_of).for_each(&mut note);
            roster.push(Packed::new(id, tokenizer.cut(text, |term| note(lists::key_of(term)))));
        }
        occurrences.sort_unstable();

        let mut lists = Vec::with_capacity(occurrences.len() * 4);
        let mut postings = Vec::new();
        for of_key in occurrences.chunk_by(|a, b| a >> 32 == b >> 32) {
            let in_texts = of_key.chunk_by(|a, b| a == b);
            postings.clear();
            lists::write_postings(
                &mut postings,
                in_texts.map(|all| roster[all[0] as u32 as usize].repeated(all.len())),
            );
            lists::write_list(&mut lists, (of_key[0] >> 32) as Key, &postings);
        }
        Self { extent: Extent::of(&roster), lists }
    }
}
