//! Text cut into the terms of the search index.
//!
//! Chinese and Japanese have no spaces, so each character and each pair of neighbours is a term. Elsewhere a term is a
//! word. Terms hold only letters and digits, which neither database's query syntax gives a meaning.
//!
//! SQLite takes a message out of the index by its terms: a change here needs a migration that rebuilds the index.

/// Longer words are cut to this many characters.
const WORD_CHARS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Unspaced,
    Letters,
    Digits,
}

fn script(c: char) -> Option<Script> {
    match c as u32 {
        0x30FB => None,
        0x3041..=0x30FF | 0x3400..=0x9FFF | 0xAC00..=0xD7A3 | 0xF900..=0xFAFF | 0x20000..=0x3FFFF => {
            Some(Script::Unspaced)
        }
        _ if c.is_ascii_digit() => Some(Script::Digits),
        _ => c.is_alphanumeric().then_some(Script::Letters),
    }
}

/// Text without the differences that a search ignores: case, and the full-width forms of ASCII.
pub fn fold(text: &str) -> String {
    let narrow = |c| if ('！'..='～').contains(&c) { char::from((c as u32 - 0xFEE0) as u8) } else { c };
    text.chars().map(narrow).flat_map(char::to_lowercase).collect()
}

/// The longest stretches of one script.
fn stretches(mut rest: &str) -> impl Iterator<Item = (Script, &str)> {
    std::iter::from_fn(move || {
        let (start, kind) = rest.char_indices().find_map(|(at, c)| Some((at, script(c)?)))?;
        let length = rest[start..].find(|c| script(c) != Some(kind)).unwrap_or(rest.len() - start);
        let stretch;
        (stretch, rest) = rest[start..].split_at(length);
        Some((kind, stretch))
    })
}

fn cut<'a>(folded: &'a str, lone_characters: bool, mut add: impl FnMut(&'a str)) {
    for (script, stretch) in stretches(folded) {
        if script != Script::Unspaced {
            add(stretch.char_indices().nth(WORD_CHARS).map_or(stretch, |(end, _)| &stretch[..end]));
            continue;
        }
        let mut previous = None;
        for (start, c) in stretch.char_indices() {
            let end = start + c.len_utf8();
            if lone_characters || c.len_utf8() == stretch.len() {
                add(&stretch[start..end]);
            }
            if let Some(previous) = previous.replace(start) {
                add(&stretch[previous..end]);
            }
        }
    }
}

/// The terms under which [`fold`]ed text is found, each followed by a space.
pub fn of_message(folded: &str) -> String {
    let mut terms = String::with_capacity(folded.len() * 4);
    cut(folded, true, |term| terms.extend([term, " "]));
    terms
}

/// The first `limit` distinct terms that a [`fold`]ed query asks for.
pub fn of_query(folded: &str, limit: usize) -> Vec<&str> {
    let mut terms = Vec::new();
    cut(folded, false, |term| {
        if terms.len() < limit && !terms.contains(&term) {
            terms.push(term);
        }
    });
    terms
}
