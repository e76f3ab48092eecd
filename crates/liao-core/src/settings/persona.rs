//! The bot's character.

const BUILT_IN: &str = include_str!("persona.md");
/// A heading that holds one of these, or the word "never", starts the list of things never to do.
const NEVER_HEADINGS: [&str; 6] = ["negative behavio", "禁止", "绝不", "不要", "禁忌", "负面行为"];

/// A description of the bot's character, as a persona file gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Persona {
    /// The whole text.
    pub text: String,
    /// The items listed under a heading such as `## Never` or `## 禁止`.
    pub never: Vec<String>,
}

impl Persona {
    /// Reads a persona's text.
    pub fn new(text: &str) -> Self {
        let mut never = Vec::new();
        let mut listing = false;
        for line in text.lines().map(str::trim) {
            if line.starts_with('#') {
                let heading = line.to_lowercase();
                let mut words = heading.split(|c: char| !c.is_ascii_alphabetic());
                listing = words.any(|word| word == "never") || NEVER_HEADINGS.iter().any(|part| heading.contains(part));
            } else if listing && !line.is_empty() {
                never.push(line.trim_start_matches(['-', '*', '+', ' ']).to_owned());
            }
        }
        Self { text: text.lines().collect::<Vec<_>>().join("\n").trim().to_owned(), never }
    }
}

impl Default for Persona {
    fn default() -> Self {
        Self::new(BUILT_IN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_heading_that_forbids_starts_the_never_list() {
        let never = |heading: &str| Persona::new(&format!("A cat.\n## {heading}\n- bark")).never;
        for heading in ["Never", "Things you never do", "Negative behaviours", "禁止", "负面行为"] {
            assert_eq!(never(heading), ["bark"], "{heading}");
        }
        for heading in ["Whenever someone is sad", "Handling negative emotions", "负面情绪"] {
            assert_eq!(never(heading), [""; 0], "{heading}");
        }
    }
}
