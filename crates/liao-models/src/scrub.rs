//! Removes the reasoning and tool markup that self-hosted models leak into their text, however it is split.

/// What opens and closes reasoning. It counts only at the start of a reply, since an answer may speak of the tags.
const REASONING: [(&str, &str); 2] = [("<think>", THINK_END), ("<thinking>", "</thinking>")];
const THINK_END: &str = "</think>";
/// What opens and closes tool markup. The first that matches wins, and without a closer it runs to the end.
const MARKUP: [(&str, Option<&str>); 10] = [
    ("<tool_call>", Some("</tool_call>")),
    ("<function_calls>", Some("</function_calls>")),
    ("<minimax:tool_call>", Some("</minimax:tool_call>")),
    ("<function=", Some("</function>")),
    ("<|tool_calls_section_begin|>", Some("<|tool_calls_section_end|>")),
    ("<｜tool▁calls▁begin｜>", Some("<｜tool▁calls▁end｜>")),
    ("<｜DSML｜function_calls>", Some("</｜DSML｜function_calls>")),
    ("<｜DSML｜tool_calls>", Some("</｜DSML｜tool_calls>")),
    ("<｜DSML｜", None),
    ("<｜｜DSML", None),
];
/// Closers that turn up alone when the server has parsed the rest.
const STRAY: [&str; 2] = ["</tool_call>", "</function>"];
const QUOTES: [char; 7] = ['`', '"', '\'', '“', '‘', '「', '『'];

#[derive(Default)]
pub(crate) struct Scrubber {
    /// The clean text so far.
    pub(crate) text: String,
    /// Whether a lone closing tag showed the text before it to be reasoning.
    pub(crate) met_unopened_think: bool,
    /// Whether reasoning is known to be over or to come in a field of its own, so that a closing tag is just text.
    pub(crate) reasoning_is_over: bool,
    pub(crate) met_markup: bool,
    /// Input that may be the start of a tag.
    pending: String,
    state: State,
}

#[derive(Default, Clone, Copy)]
enum State {
    #[default]
    Text,
    Hidden {
        closer: Option<&'static str>,
    },
}

impl Scrubber {
    pub(crate) fn push(&mut self, more: &str) {
        self.pending.push_str(more);
        self.scan(false);
    }

    pub(crate) fn finish(&mut self) {
        self.scan(true);
    }

    fn scan(&mut self, at_end: bool) {
        let mut pending = std::mem::take(&mut self.pending);
        let mut rest = pending.as_str();
        while !rest.is_empty() {
            let taken = match self.state {
                State::Text if rest.starts_with('<') => self.take_tag(rest, at_end),
                State::Text => self.take_text(&rest[..rest.find('<').unwrap_or(rest.len())]),
                State::Hidden { closer: None } => rest.len(),
                State::Hidden { closer: Some(closer) } => match rest.find(closer) {
                    Some(start) => {
                        self.state = State::Text;
                        start + closer.len()
                    }
                    None => rest.floor_char_boundary(rest.len().saturating_sub(closer.len())),
                },
            };
            if taken == 0 {
                break;
            }
            rest = &rest[taken..];
        }
        pending.drain(..pending.len() - rest.len());
        self.pending = pending;
    }

    fn take_text(&mut self, text: &str) -> usize {
        self.text.push_str(if self.text.is_empty() { text.trim_start() } else { text });
        text.len()
    }

    /// Takes what starts at a `<`, or nothing if more input must tell what it is.
    fn take_tag(&mut self, rest: &str, at_end: bool) -> usize {
        let openers = REASONING.iter().map(|(opener, _)| *opener).chain(MARKUP.iter().map(|(opener, _)| *opener));
        let mut tags = openers.chain(STRAY).chain([THINK_END]);
        if !at_end && tags.any(|tag| tag.starts_with(rest)) {
            return 0;
        }
        if let Some((opener, closer)) = REASONING.into_iter().find(|(opener, _)| rest.starts_with(opener)) {
            self.reasoning_is_over = true;
            if self.text.is_empty() {
                self.state = State::Hidden { closer: Some(closer) };
                return opener.len();
            }
        } else if let Some(after) = rest.strip_prefix(THINK_END) {
            let in_a_sentence = self.text.ends_with(QUOTES) || self.text.ends_with(' ');
            let quoted = self.reasoning_is_over || in_a_sentence && !after.starts_with('\n');
            if self.text.is_empty() || !quoted {
                self.met_unopened_think |= !self.text.is_empty();
                self.reasoning_is_over = true;
                self.text.clear();
                return THINK_END.len();
            }
        } else if !self.text.ends_with('`') {
            if let Some((opener, closer)) = MARKUP.into_iter().find(|(opener, _)| rest.starts_with(opener)) {
                (self.state, self.met_markup) = (State::Hidden { closer }, true);
                return opener.len();
            } else if let Some(closer) = STRAY.into_iter().find(|closer| rest.starts_with(closer)) {
                return closer.len();
            }
        }
        self.take_text("<")
    }
}
