//! liao's own words, in Chinese and English. Code passes values around, and they become text only when shown.

mod causes;
mod chat_lines;
mod messages;
mod outcomes;
mod troubles;
mod unreadable;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::chat_lines::ChatLine;

/// A language that liao's own words come in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    /// Chinese.
    #[default]
    Zh,
    /// English.
    En,
}

impl Language {
    /// The one of the two that is in this language.
    pub fn pick<T>(self, chinese: T, english: T) -> T {
        match self {
            Self::Zh => chinese,
            Self::En => english,
        }
    }
}

/// A value that people read. Give a crate's lines one enum, and word them in one `match`.
///
/// ```
/// use liao_core::catalogue::{Language, Localize};
///
/// enum Line {
///     Rolled(u8),
/// }
///
/// impl Localize for Line {
///     fn localize(&self, language: Language) -> String {
///         match self {
///             Self::Rolled(pips) => language.pick(format!("掷出了 {pips}。"), format!("You rolled {pips}.")),
///         }
///     }
/// }
///
/// assert_eq!(Line::Rolled(6).localize(Language::En), "You rolled 6.");
/// ```
pub trait Localize {
    /// The words for it in `language`.
    fn localize(&self, language: Language) -> String;
}
