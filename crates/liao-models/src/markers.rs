//! The tags and control tokens that model families leak into their text.

/// What a marker does to the text around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// Reasoning follows, up to this closer.
    Reasoning(&'static str),
    /// Reasoning ends.
    ReasoningEnd,
    /// A tool call follows, up to this closer or else to the end.
    Markup(Option<&'static str>),
    /// The model's own turn begins.
    OwnTurn,
    /// Somebody else's turn begins.
    OtherTurn,
    /// The model's turn ends.
    TurnEnd,
    /// Nothing: the text goes on.
    Stray,
}

/// What some input starts with.
pub(crate) enum Start<'a> {
    Marker(&'a str, Meaning),
    Text,
    /// More input must tell.
    Unsure,
}

/// The characters that a marker can start with.
pub(crate) const FIRST_CHARACTERS: [char; 4] = ['<', '[', ']', '◁'];

const HARMONY_ANSWER: &str = "<|channel|>final<|message|>";
const REASONING: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>", "<channel|>"),
    ("<|channel|>analysis", HARMONY_ANSWER),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
];
const MARKUP: &[(&str, Option<&str>)] = &[
    ("<tool_call>", Some("</tool_call>")),
    ("<function_calls>", Some("</function_calls>")),
    ("<minimax:tool_call>", Some("</minimax:tool_call>")),
    ("<seed:tool_call>", Some("</seed:tool_call>")),
    ("<function=", Some("</function>")),
    ("<|tool_call>", Some("<tool_call|>")),
    ("<|tool_calls_section_begin|>", Some("<|tool_calls_section_end|>")),
    ("<|tool_call_begin|>", Some("<|tool_call_end|>")),
    ("<|START_ACTION|>", Some("<|END_ACTION|>")),
    ("<|FunctionCallBegin|>", Some("<|FunctionCallEnd|>")),
    ("<|channel|>commentary", Some(HARMONY_ANSWER)),
    ("<|python_tag|>", None),
    ("[TOOL_CALLS]", None),
    ("<｜tool▁calls▁begin｜>", Some("<｜tool▁calls▁end｜>")),
    ("<｜DSML｜function_calls>", Some("</｜DSML｜function_calls>")),
    ("<｜DSML｜tool_calls>", Some("</｜DSML｜tool_calls>")),
    ("<｜DSML｜", None),
    ("<｜｜DSML", None),
];
const OWN_TURN: &[&str] = &[
    "<|im_start|>assistant",
    "<|im_assistant|>assistant",
    "<|start_header_id|>assistant",
    "<|header_start|>assistant",
    "<|assistant|>",
    "<｜Assistant｜>",
    "<start_of_turn>model",
    "<|turn>model",
    "[|assistant|]",
    "[/INST]",
    "]~b]ai",
];
const OTHER_TURN: &[&str] = &[
    // Harmony starts a new message for each channel, so this need not be the end of its reasoning.
    "<|start|>assistant",
    "<|start|>",
    "<|im_start|>",
    "<|im_user|>",
    "<|start_header_id|>",
    "<|user|>",
    "<|system|>",
    "<|observation|>",
    "<｜User｜>",
    "<start_of_turn>",
    "<|turn>",
    "[|user|]",
    "[INST]",
    "<<SYS>>",
    "]~b]",
];
const TURN_END: &[&str] = &[
    "<|im_end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|end|>",
    "<|return|>",
    "<｜end▁of▁sentence｜>",
    "<end_of_turn>",
    "<turn|>",
    "<seed:eos>",
    "[|endofturn|]",
    "[e~[",
    "</s>",
];
const STRAY: &[&str] = &[
    "</tool_call>",
    "</function>",
    "<tool_call|>",
    "<|tool_response>",
    "<tool_response|>",
    "<|\"|>",
    "<s> ",
    "<bos>",
    "<eos>",
    "<pad>",
    "<sop>",
    "<eop>",
    "<eoa>",
    "<seed:bos>",
    "<EOS_TOKEN>",
    "[EOS]",
    "[gMASK]",
    "]~!b[",
];
/// What encloses the name of any other control token, and what encloses its number.
const AROUND_NAMES: &[(&str, &str)] = &[("<|", "|>"), ("<｜", "｜>")];
const BEFORE_NUMBERS: &[&str] = &["<unused", "<extra_id_", "<reserved_", "<SPECIAL_"];
const LONGEST_NAME: usize = 64;

/// The markers that have a meaning of their own. The first that matches wins.
fn known() -> impl Iterator<Item = (&'static str, Meaning)> {
    let all_mean = |markers: &'static [&'static str], meaning| markers.iter().map(move |&marker| (marker, meaning));
    let openers = REASONING.iter().map(|&(opener, closer)| (opener, Meaning::Reasoning(closer)));
    openers
        .chain(REASONING.iter().map(|&(_, closer)| (closer, Meaning::ReasoningEnd)))
        .chain(MARKUP.iter().map(|&(opener, closer)| (opener, Meaning::Markup(closer))))
        .chain(all_mean(OWN_TURN, Meaning::OwnTurn))
        .chain(all_mean(OTHER_TURN, Meaning::OtherTurn))
        .chain(all_mean(TURN_END, Meaning::TurnEnd))
        .chain(all_mean(STRAY, Meaning::Stray))
}

/// What `input` starts with. Unless it `is_all` there is, a known marker is found only with what follows it.
pub(crate) fn start_of(input: &str, is_all: bool) -> Start<'_> {
    if !is_all && known().any(|(marker, _)| marker.starts_with(input)) {
        return Start::Unsure;
    }
    if let Some((marker, meaning)) = known().find(|(marker, _)| input.starts_with(marker)) {
        return Start::Marker(marker, meaning);
    }
    let in_name = |c: char| c.is_ascii_alphanumeric() || "_▁-:/.".contains(c);
    // One letter between bars is mathematics.
    let named = AROUND_NAMES.iter().map(|&(opener, closer)| enclosed(input, opener, in_name, 2, closer));
    let numbered = BEFORE_NUMBERS.iter().map(|opener| enclosed(input, opener, |c| c.is_ascii_digit(), 1, ">"));
    match named.chain(numbered).find(|start| !matches!(start, Start::Text)) {
        Some(Start::Unsure) if is_all => Start::Text,
        start => start.unwrap_or(Start::Text),
    }
}

fn enclosed<'a>(input: &'a str, opener: &str, is_inner: fn(char) -> bool, shortest: usize, closer: &str) -> Start<'a> {
    let Some(inside) = input.strip_prefix(opener) else {
        return if opener.starts_with(input) { Start::Unsure } else { Start::Text };
    };
    let after = inside.trim_start_matches(is_inner);
    let length = inside.len() - after.len();
    if (shortest..=LONGEST_NAME).contains(&length) && after.starts_with(closer) {
        Start::Marker(&input[..opener.len() + length + closer.len()], Meaning::Stray)
    } else if length <= LONGEST_NAME && closer.starts_with(after) {
        Start::Unsure
    } else {
        Start::Text
    }
}
