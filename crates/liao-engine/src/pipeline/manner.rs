//! Whether the bot types its words or speaks them.

use liao_core::model::Task;

use super::{transcript::WorkingTranscript, triggers};

/// A voice message should end within a minute. This is about that much, in letters; a Chinese character takes three.
const LONGEST_SPOKEN: usize = 750;
/// Text with one of these has code, a formula, a table or a link, which must be seen.
const FOR_THE_EYES: [&str; 9] = ["`", "$$", "\\", "{", "|", "=", "://", "www.", "\n    "];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Typed,
    Spoken,
}

impl Manner {
    /// Spoken if the run answers a voice message in a chat that has `voice_replies`.
    pub fn of_answers(transcript: &WorkingTranscript) -> Self {
        let scope = &transcript.run.scope;
        let speaks = scope.options.voice_replies
            && triggers::primary(scope).is_some_and(|question| question.voice().is_some())
            && transcript.context.budgets.models.model(&Task::Speech).is_some();
        if speaks { Self::Spoken } else { Self::Typed }
    }

    /// The same, unless `markdown` cannot be read aloud.
    pub fn fitting(self, markdown: &str) -> Self {
        if self == Self::Spoken && can_be_read_aloud(markdown) { Self::Spoken } else { Self::Typed }
    }
}

fn can_be_read_aloud(markdown: &str) -> bool {
    markdown.len() <= LONGEST_SPOKEN
        && markdown.contains(char::is_alphanumeric)
        && !FOR_THE_EYES.iter().any(|mark| markdown.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_ear_can_follow_is_spoken() {
        for text in ["明天**下午三点**见！", "That is $5, I think.", &"字".repeat(250)] {
            assert!(can_be_read_aloud(text), "{text}");
        }
        for text in ["run `ls`", "see https://example.org", "| a | b |", "$x=1$", "👍", &"字".repeat(251)] {
            assert!(!can_be_read_aloud(text), "{text}");
        }
    }
}
