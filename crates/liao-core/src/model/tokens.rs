//! A cheap estimate of token counts, which reported usage then corrects.

use crate::model::{Entry, Part};

/// What one picture, voice message or video is assumed to cost.
pub const MEDIA_TOKENS: u64 = 1600;
const ENTRY_TOKENS: u64 = 4;

/// About how many tokens `text` has: 0.3 for an ASCII character and 0.8 for any other, such as a Chinese one.
pub fn estimate_tokens(text: &str) -> u64 {
    // Every turn counts the whole view, so this takes eight bytes at a time.
    let (words, rest) = text.as_bytes().as_chunks::<8>();
    let mut last = [0x80; 8];
    last[..rest.len()].copy_from_slice(rest);
    words.iter().chain([&last]).map(|word| tenths(u64::from_le_bytes(*word))).sum::<u64>().div_ceil(10)
}

/// In UTF-8 an ASCII character is a byte whose top bit is clear, and any other starts with a byte whose top two are set.
fn tenths(bytes: u64) -> u64 {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let (top, second) = ((bytes >> 7) & ONES, (bytes >> 6) & ONES);
    // The product's top byte is the sum of all eight.
    ((top ^ ONES) * 3 + (top & second) * 8).wrapping_mul(ONES) >> 56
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_estimate_counts_characters_of_any_width() {
        for pattern in ["a", "é", "字", "🐱", "aé字🐱", "ab字c🐱🐱é"] {
            for length in 0..100 {
                let text: String = pattern.chars().cycle().take(length).collect();
                let tenths: u64 = text.chars().map(|c| if c.is_ascii() { 3 } else { 8 }).sum();
                assert_eq!(estimate_tokens(&text), tenths.div_ceil(10), "{text}");
            }
        }
    }
}
