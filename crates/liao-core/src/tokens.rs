//! A cheap estimate of token counts, which reported usage then corrects.

use crate::{Entry, Part};

/// What one picture, voice message or video is assumed to cost.
pub const MEDIA_TOKENS: u64 = 1600;
const ENTRY_TOKENS: u64 = 4;

/// About how many tokens `text` has: 0.3 for an ASCII character and 0.8 for any other, such as a Chinese one.
pub fn estimate_tokens(text: &str) -> u64 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    let other = text.chars().count() - ascii;
    (ascii as u64 * 3 + other as u64 * 8).div_ceil(10)
}

impl Entry {
    /// Its tokens, with each text measured by `count`.
    pub fn tokens(&self, count: impl Fn(&str) -> u64) -> u64 {
        let content: u64 = match self {
            Self::User(parts) => parts.iter().map(|part| Part::text(part).map_or(MEDIA_TOKENS, &count)).sum(),
            Self::Assistant(said) => {
                let calls = said.calls.iter().map(|call| ENTRY_TOKENS + count(&call.name) + count(&call.arguments));
                count(&said.text) + calls.sum::<u64>()
            }
            Self::ToolResult(result) => count(&result.content) + result.attachments.len() as u64 * MEDIA_TOKENS,
        };
        ENTRY_TOKENS + content
    }
}
