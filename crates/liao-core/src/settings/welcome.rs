//! The template with which newcomers are greeted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::BadSetting;

/// A greeting, with placeholders.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Welcome(pub String);

/// A piece of a [`Welcome`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WelcomePiece<'a> {
    /// Text that stands as it is.
    Text(&'a str),
    /// `{at}`: an @ of each newcomer.
    At,
    /// `{name}`: their names.
    Name,
    /// `{group}`: the group's name.
    Group,
    /// Another word in braces.
    Unknown(&'a str),
}

impl Welcome {
    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.0.trim().is_empty()
    }

    /// Its text and its placeholders, in order.
    pub fn pieces(&self) -> Vec<WelcomePiece<'_>> {
        let mut rest = self.0.trim();
        let mut pieces = Vec::new();
        while let Some((start, placeholder)) = next_placeholder(rest) {
            pieces.push(WelcomePiece::Text(&rest[..start]));
            pieces.push(match placeholder {
                "{at}" => WelcomePiece::At,
                "{name}" => WelcomePiece::Name,
                "{group}" => WelcomePiece::Group,
                other => WelcomePiece::Unknown(other),
            });
            rest = &rest[start + placeholder.len()..];
        }
        pieces.push(WelcomePiece::Text(rest));
        pieces.retain(|piece| *piece != WelcomePiece::Text(""));
        pieces
    }

    pub(super) fn validate(&self) -> Result<(), BadSetting> {
        for piece in self.pieces() {
            if let WelcomePiece::Unknown(placeholder) = piece {
                let problem = format!("has `{placeholder}`; the placeholders are `{{at}}`, `{{name}}` and `{{group}}`");
                return Err(BadSetting { key: "welcome", problem });
            }
        }
        Ok(())
    }
}

/// The first lower-case word in braces, and where it starts.
fn next_placeholder(text: &str) -> Option<(usize, &str)> {
    text.match_indices('{').find_map(|(start, _)| {
        let inside = &text[start + 1..];
        let length = inside.find(|letter: char| !letter.is_ascii_lowercase() && letter != '_')?;
        (length > 0 && inside[length..].starts_with('}')).then(|| (start, &text[start..start + length + 2]))
    })
}

#[cfg(test)]
mod tests {
    use super::{WelcomePiece::*, *};

    #[test]
    fn only_a_word_in_braces_is_a_placeholder_and_an_unknown_one_is_refused() {
        let welcome = Welcome("{at}欢迎 {{name}} {^_^} {}".into());
        assert_eq!(welcome.pieces(), [At, Text("欢迎 {"), Name, Text("} {^_^} {}")]);
        assert_eq!(welcome.validate(), Ok(()));
        assert!(Welcome("hi {user_name}".into()).validate().unwrap_err().problem.starts_with("has `{user_name}`"));
    }
}
