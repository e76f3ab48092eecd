//! Splits one answer into messages, some of them while the model still writes it.

use liao_core::{Outgoing, Split};

use super::{
    chunks::{chunks, follows_structure},
    speech::{flat, forwards},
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
    pub fn feed(&mut self, text: &str, split: &Split) -> Vec<Outgoing> {
        // The last message waits for the end. So does a long answer, which may become a merged forward.
        let most = most_messages(split) - 1;
        if self.sent.len() >= most || self.written.len() / char::MAX_LEN_UTF8 > split.forward_over {
            return Vec::new();
        }
        self.written.push_str(text);
        let is_delimiting = |c: char| split.delimiter.contains(c);
        if !text.contains(is_delimiting) {
            return Vec::new();
        }
        // Half a line can mislead: `#` looks like a heading until it turns out to be `#话题#`.
        let chunks = chunks(self.written.trim_end_matches(|c| !is_delimiting(c)), split);
        let closed = chunks.all[..chunks.closed].iter().filter_map(|chunk| flat(chunk));
        let mut ready = Vec::new();
        for chunk in closed.take(most).skip(self.sent.len()) {
            if length(&self.sent) + chunk.chars().count() > split.forward_over {
                break;
            }
            ready.push(Outgoing::text(&chunk));
            self.sent.push(chunk);
        }
        ready
    }

    /// The messages that `feed` has given out.
    pub fn sent(&self) -> impl ExactSizeIterator<Item = Outgoing> {
        self.sent.iter().map(Outgoing::text)
    }

    /// The messages that remain of the whole `answer`, which a hook may have changed since it was streamed.
    pub fn finish(mut self, answer: &str, split: &Split) -> Vec<Outgoing> {
        let room = most_messages(split).saturating_sub(self.sent.len()).max(1);
        let mut rest = Vec::new();
        for chunk in chunks(answer, split).all.into_iter().filter_map(flat) {
            match self.sent.iter().position(|sent| *sent == chunk) {
                Some(place) => drop(self.sent.remove(place)),
                None => rest.push(chunk),
            }
        }
        if length(&rest) > split.forward_over {
            return forwards(&rest.join("\n\n"));
        }
        if rest.len() > room {
            let last = rest.split_off(room - 1).join(if follows_structure(split) { "\n\n" } else { "\n" });
            rest.push(last);
        }
        rest.into_iter().map(Outgoing::text).collect()
    }
}

fn most_messages(split: &Split) -> usize {
    if follows_structure(split) { MOST_MESSAGES } else { MOST_WITH_OWN_DELIMITER }
}

fn length(texts: &[String]) -> usize {
    texts.iter().map(|text| text.chars().count()).sum()
}

#[cfg(test)]
mod tests {
    use liao_core::OutPart;

    use super::*;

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
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let split = Split::default();
        for _ in 0..5000 {
            let answer: String = (0..rng.usize(1..16)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let mut splitter = AnswerSplitter::default();
            let mut streamed: Vec<_> = answer.chars().flat_map(|c| splitter.feed(&c.to_string(), &split)).collect();
            streamed.extend(splitter.finish(&answer, &split));
            assert_eq!(streamed, AnswerSplitter::default().finish(&answer, &split), "{answer:?}");
            assert!(streamed.len() <= 3, "{answer:?}");
        }
    }

    #[test]
    fn the_rest_of_a_long_answer_is_one_merged_forward() {
        let split = Split::default();
        let long = "长".repeat(1500);
        let answer = format!("好。\n\n{long}\n\n完。\n\n");
        let mut splitter = AnswerSplitter::default();
        assert_eq!(splitter.feed(&answer, &split), [Outgoing::text("好。")]);
        let rest = splitter.finish(&answer, &split);
        assert_eq!(rest, [Outgoing { reply_to: None, parts: vec![OutPart::Forward(vec![long, "完。".into()])] }]);
    }

    #[test]
    fn of_an_answer_that_a_hook_changed_only_what_is_new_is_sent() {
        let split = Split::default();
        let mut splitter = AnswerSplitter::default();
        assert_eq!(splitter.feed("a\n\nb\n\nc\n\n", &split).len(), 2);
        assert_eq!(splitter.finish("a\n\nB\n\nc", &split), [Outgoing::text("B\n\nc")]);
    }
}
