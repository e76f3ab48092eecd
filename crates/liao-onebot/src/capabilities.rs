//! What QQ can show, and how long texts are folded for it.

use std::sync::Arc;

use liao_core::{
    catalogue::Language,
    markdown::flatten,
    message::{OutPart, Outgoing},
    platform::{Capabilities, Measure, MergedForwards, PartKind, TextFormat, pieces},
};

use crate::reactions;

/// QQ refuses long texts unpredictably from about this length on.
const PIECE_CHARS: usize = 1500;
/// A merged forward holds at most this many messages.
const MOST_NODES: usize = 100;
/// How many messages a merged forward that was refused may become.
const MOST_UNMERGED: usize = 5;

/// What QQ can do.
pub fn capabilities() -> Capabilities {
    Capabilities {
        // QQ has no fixed limit, so the operator's `split.forward_over` decides what is too long.
        longest_message: usize::MAX,
        text: TextFormat::Plain(flatten),
        shows_figures: true,
        merged_forwards: Some(Arc::new(QqForwards)),
        media: &[PartKind::Picture, PartKind::Voice, PartKind::Video, PartKind::File],
        stand_alone: &[PartKind::Voice, PartKind::Video, PartKind::File],
        measures: &[Measure::Mute, Measure::Remove, Measure::TakeBack],
        reactions: reactions::EMOJI,
        ..Capabilities::named("QQ")
    }
}

struct QqForwards;

impl MergedForwards for QqForwards {
    fn merge(&self, text: &str) -> Vec<Outgoing> {
        let nodes: Vec<_> = pieces(text, PIECE_CHARS).map(str::to_owned).collect();
        let forward = |nodes: &[String]| Outgoing { reply_to: None, parts: vec![OutPart::Forward(nodes.to_vec())] };
        nodes.chunks(MOST_NODES).map(forward).collect()
    }

    /// QQ refuses merged forwards more readily than text.
    fn unmerge(&self, refused: &Outgoing, language: Language) -> Vec<Outgoing> {
        let [OutPart::Forward(nodes)] = &refused.parts[..] else { return Vec::new() };
        let whole = nodes.join("\n\n");
        let mut texts: Vec<_> = pieces(&whole, PIECE_CHARS).take(MOST_UNMERGED + 1).collect();
        if let Some(beyond) = texts.get_mut(MOST_UNMERGED) {
            *beyond = language.pick("（后面的内容太长，没有发出）", "(The rest was too long to send.)");
        }
        texts.into_iter().map(Outgoing::text).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_one_forward_cannot_hold_becomes_several_and_loses_nothing() {
        let text = "字".repeat(150_001);
        let forwards = QqForwards.merge(&text);
        assert_eq!(forwards.iter().map(|forward| forward.texts().count()).collect::<Vec<_>>(), [100, 1]);
        assert_eq!(forwards.iter().flat_map(Outgoing::texts).collect::<String>(), text);
    }

    #[test]
    fn a_refused_forward_becomes_five_texts_at_most_and_says_what_is_missing() {
        let unmerged = |chars| QqForwards.unmerge(&QqForwards.merge(&"字".repeat(chars))[0], Language::En);
        assert_eq!(unmerged(7500), vec![Outgoing::text("字".repeat(1500)); 5]);
        assert_eq!(unmerged(20_000)[5..], [Outgoing::text("(The rest was too long to send.)")]);
        assert_eq!(QqForwards.unmerge(&Outgoing::text("字"), Language::En), []);
    }
}
