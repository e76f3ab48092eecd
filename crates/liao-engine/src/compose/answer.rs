//! Splits one answer into messages, some of them while the model still writes it.

use liao_core::{message::Outgoing, platform::pieces, settings::Split};

use super::{
    chunks::{chunks, follows_structure},
    format::{Format, length},
};

/// An answer takes at most this many messages; the last holds the rest.
const MOST_MESSAGES: usize = 3;
/// An operator who sets a delimiter wants the model to choose.
const MOST_WITH_OWN_DELIMITER: usize = 12;

/// One attempt at an answer.
#[derive(Default)]
pub struct AnswerSplitter {
    written: String,
    /// The texts of the messages that `feed` has given out.
    sent: Vec<String>,
}

impl AnswerSplitter {
    /// Takes more streamed text, and gives the messages that it completes.
    pub fn feed(&mut self, text: &str, format: &Format) -> Vec<Outgoing> {
        let split = format.split;
        // The last message waits for the end. So does a long answer, which may become a merged forward.
        let room = self.room(format) - 1;
        if room == 0 || self.written.len() / char::MAX_LEN_UTF8 > split.forward_over {
            return Vec::new();
        }
        self.written.push_str(text);
        let is_delimiting = |c: char| split.delimiter.contains(c);
        if !text.contains(is_delimiting) {
            return Vec::new();
        }
        // Half a line can mislead: `#` looks like a heading until it turns out to be `#话题#`.
        let chunks = chunks(self.written.trim_end_matches(|c| !is_delimiting(c)), split);
        let closed = chunks.all[..chunks.closed].iter().filter_map(|chunk| format.render(chunk));
        let mut ready = Vec::new();
        for chunk in closed.skip(self.sent.len()).take(room) {
            let chars = chunk.chars().count();
            if length(&self.sent) + chars > split.forward_over || chars > format.capabilities.longest_message {
                break;
            }
            ready.push(Outgoing::text(&chunk));
            self.sent.push(chunk);
        }
        ready
    }

    /// What `feed` has taken.
    pub fn written(&self) -> &str {
        &self.written
    }

    /// The messages that `feed` has given out.
    pub fn sent(&self) -> impl ExactSizeIterator<Item = Outgoing> {
        self.sent.iter().map(Outgoing::text)
    }

    /// The messages that remain of the whole `answer`, which a hook may have changed since it was streamed.
    pub fn finish(mut self, answer: &str, format: &Format) -> Vec<Outgoing> {
        let split = format.split;
        let room = self.room(format);
        let mut rest = Vec::new();
        for chunk in chunks(answer, split).all.into_iter().filter_map(|chunk| format.render(chunk)) {
            match self.sent.iter().position(|sent| *sent == chunk) {
                Some(place) => drop(self.sent.remove(place)),
                None => rest.push(chunk),
            }
        }
        if let Some(forwards) = format.merged(&rest) {
            return forwards;
        }
        let joint = if follows_structure(split) { "\n\n" } else { "\n" };
        if rest.len() > room {
            let last = rest.split_off(room - 1).join(joint);
            rest.push(last);
        }
        let longest = format.capabilities.longest_message;
        if rest.iter().any(|chunk| chunk.chars().count() > longest) {
            // It will take more messages than it should, so each is filled.
            return pieces(&rest.join(joint), longest).map(Outgoing::text).collect();
        }
        rest.into_iter().map(Outgoing::text).collect()
    }

    /// How many more messages the answer may take. It always gets one.
    fn room(&self, format: &Format) -> usize {
        let room = most_messages(format.split).saturating_sub(self.sent.len());
        format.replies_left.map_or(room, |left| room.min(left)).max(1)
    }
}

fn most_messages(split: &Split) -> usize {
    if follows_structure(split) { MOST_MESSAGES } else { MOST_WITH_OWN_DELIMITER }
}

#[cfg(test)]
mod tests {
    use liao_core::platform::Capabilities;

    use super::*;

    fn format<'a>(split: &'a Split, capabilities: &'a Capabilities) -> Format<'a> {
        Format { split, capabilities, replies_left: None }
    }

    #[test]
    fn streaming_makes_no_difference_to_the_messages() {
        let pieces = [
            "字",
            "a",
            "\n",
            "\n\n",
            "\n\n",
            "\n\n",
            "：",
            "# ",
            "#",
            "1. ",
            "2. ",
            "2、",
            "- ",
            "```\n",
            "**b**",
            "    ",
            "---",
            "| a |\n|-|\n",
            "> ",
            "$$\n",
            "x = 1\n",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let split = Split::default();
        let capabilities = Capabilities::named("");
        let format = format(&split, &capabilities);
        for _ in 0..5000 {
            let answer: String = (0..rng.usize(1..16)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let mut splitter = AnswerSplitter::default();
            let mut streamed: Vec<_> = answer.chars().flat_map(|c| splitter.feed(&c.to_string(), &format)).collect();
            streamed.extend(splitter.finish(&answer, &format));
            assert_eq!(streamed, AnswerSplitter::default().finish(&answer, &format), "{answer:?}");
            assert!(streamed.len() <= 3, "{answer:?}");
        }
    }

    #[test]
    fn an_answer_fits_the_replies_that_are_left_and_the_longest_message() {
        let split = Split::default();
        let capabilities = Capabilities { longest_message: 9, ..Capabilities::named("") };
        let sent = |answer, left| {
            AnswerSplitter::default()
                .finish(answer, &Format { replies_left: Some(left), ..format(&split, &capabilities) })
        };
        assert_eq!(sent("a\n\nb\n\nc", 2), ["a", "b\n\nc"].map(Outgoing::text));
        assert_eq!(sent("a\n\nb\n\nc", 0), [Outgoing::text("a\n\nb\n\nc")]);
        assert_eq!(sent("a\n\nbbbb\n\ncccc", 2), ["a\n\nbbbb", "cccc"].map(Outgoing::text));
    }

    #[test]
    fn of_an_answer_that_a_hook_changed_only_what_is_new_is_sent() {
        let split = Split::default();
        let capabilities = Capabilities::named("");
        let format = format(&split, &capabilities);
        let mut splitter = AnswerSplitter::default();
        assert_eq!(splitter.feed("a\n\nb\n\nc\n\n", &format).len(), 2);
        assert_eq!(splitter.finish("a\n\nB\n\nc", &format), [Outgoing::text("B\n\nc")]);
    }
}
