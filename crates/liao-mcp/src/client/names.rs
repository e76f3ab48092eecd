//! The names under which a model sees a server's tools: `server__tool`.
//!
//! No built-in tool has `__` in its name, so none is shadowed, whenever it loads. No prefix holds `__` or ends in `_`,
//! so the pattern `server__*` covers one server and no other. A name depends on nothing but its two parts.

use sha2::{Digest, Sha256};

const NAME_LENGTH: usize = 64;
const PREFIX_LENGTH: usize = 32;

/// [`is_prefix`] in words.
pub const PREFIX_RULE: &str =
    "at most 32 letters, digits, `-` and `_`; it must start with a letter, and neither hold `__` nor end in `_`";

/// Whether `name` can lead the names of tools as it is.
pub fn is_prefix(name: &str) -> bool {
    fits(name, PREFIX_LENGTH)
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && !name.contains("__")
        && !name.ends_with('_')
}

/// What stands before the `__` in the names of a server's tools.
pub fn prefix_of(server: &str) -> String {
    if is_prefix(server) {
        return server.to_owned();
    }
    let words = server.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    fingerprinted(["mcp"].into_iter().chain(words).collect::<Vec<_>>().join("-"), server, PREFIX_LENGTH)
}

/// What the model calls `tool` of `server`.
pub fn tool_name(server: &str, tool: &str) -> String {
    let prefix = prefix_of(server);
    match NAME_LENGTH - prefix.len() - "__".len() {
        room if fits(tool, room) => format!("{prefix}__{tool}"),
        room => format!("{prefix}__{}", fingerprinted(tool.replace(|c| !is_legal(c), "_"), tool, room)),
    }
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn fits(name: &str, room: usize) -> bool {
    name.len() <= room && name.chars().all(is_legal)
}

/// `legal` with a mark of the `original` that it was made from, since two names may come to the same.
fn fingerprinted(mut legal: String, original: &str, room: usize) -> String {
    let mark = hex::encode(&Sha256::digest(original)[..3]);
    legal.truncate(room - mark.len() - 1);
    format!("{legal}-{mark}")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn names_never_vary() {
        assert_eq!(tool_name("maps", "route"), "maps__route");
        assert_eq!(tool_name("maps", "a.b"), "maps__a_b-2e7336");
        assert_eq!(tool_name("地图", "route"), "mcp-41ab2e__route");
    }

    #[test]
    fn any_two_parts_give_a_legal_name_of_their_own_that_one_pattern_covers() {
        let long = "x".repeat(100);
        let longer = "x".repeat(101);
        let parts = ["s", "s_", "s__x", "a.b", "a_b", "a b", "地图", "天气", "1", "", &long, &longer];
        let names: BTreeSet<_> = parts.iter().flat_map(|server| parts.map(|tool| tool_name(server, tool))).collect();
        assert_eq!(names.len(), parts.len() * parts.len());
        assert!(names.iter().all(|name| fits(name, NAME_LENGTH)), "{names:?}");
        assert_eq!(names.iter().filter(|name| name.starts_with("s__")).count(), parts.len());
    }
}
