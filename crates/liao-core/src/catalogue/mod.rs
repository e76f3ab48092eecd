//! liao's own words, in Chinese and English. Code passes values around, and they become text only when shown.

mod causes;
mod chat_lines;
mod outcomes;

pub use self::chat_lines::ChatLine;
use crate::Language;

/// A value that people read. Give a crate's lines one enum, and word them in one `match`.
///
/// ```
/// use liao_core::{Language, Localize};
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
