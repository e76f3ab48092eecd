//! Makes any message one that its platform takes, whoever wrote it.

use liao_core::{
    catalogue::{ChatLine, Language, Localize},
    host::MediaKind,
    message::{Figure, OutPart, Outgoing, Stretch, stretches},
    platform::{Capabilities, PartKind, pieces},
};

/// Any further formulas and tables of one text stay text, since QQ refuses a message with too many pictures.
const MOST_FIGURES: usize = 20;

/// Those of `figures` that stand in `message`.
pub fn figures_in(message: &Outgoing, figures: &[Figure]) -> Vec<Figure> {
    let mut found = Vec::new();
    for text in message.texts().filter(|_| !figures.is_empty()) {
        for figure in stretches(text, figures).iter().filter_map(Stretch::figure).take(MOST_FIGURES) {
            if !found.contains(figure) {
                found.push(figure.clone());
            }
        }
    }
    found
}

/// `message` as one or more messages, with its parts in their order.
pub fn fit(message: Outgoing, capabilities: &Capabilities, language: Language) -> Vec<Outgoing> {
    let stands_alone = |part: &OutPart| PartKind::of(part).is_some_and(|kind| capabilities.stand_alone.contains(&kind));
    let mut messages: Vec<Outgoing> = Vec::new();
    // The characters in the last message, while it can take more.
    let mut open = None;
    for part in message.parts.into_iter().flat_map(|part| shown(part, capabilities, language)) {
        let chars = if let OutPart::Text(text) = &part { text.chars().count() } else { 0 };
        let alone = stands_alone(&part) || matches!(part, OutPart::Forward(_));
        let joined = open.map(|open: usize| open + chars).filter(|&sum| !alone && sum <= capabilities.longest_message);
        match messages.last_mut().filter(|_| joined.is_some()) {
            Some(last) => last.parts.push(part),
            None => messages.push(Outgoing { reply_to: None, parts: vec![part] }),
        }
        open = (!alone).then(|| joined.unwrap_or(chars));
    }
    let can_quote = |message: &&mut Outgoing| {
        capabilities.quotes
            && !message.parts.iter().any(|part| stands_alone(part) || matches!(part, OutPart::Forward(_)))
    };
    if let Some(first) = messages.iter_mut().find(can_quote) {
        first.reply_to = message.reply_to;
    }
    if messages.is_empty() {
        // The platform says what is wrong with it.
        messages.push(Outgoing::default());
    }
    messages
}

/// The parts that stand for `part`: a long text in pieces, and a placeholder for what the platform cannot show.
fn shown(part: OutPart, capabilities: &Capabilities, language: Language) -> Vec<OutPart> {
    let longest = capabilities.longest_message;
    let text = match part {
        part if PartKind::of(&part).is_some_and(|kind| capabilities.media.contains(&kind)) => return vec![part],
        OutPart::At(_) => return vec![part],
        OutPart::Forward(_) if capabilities.merged_forwards.is_some() => return vec![part],
        OutPart::Text(ref text) if text.len() <= longest || text.chars().count() <= longest => return vec![part],
        OutPart::Text(text) => text,
        OutPart::Forward(texts) => texts.join("\n\n"),
        OutPart::Image(media) | OutPart::Sticker(media) | OutPart::Voice(media) | OutPart::Video(media) => {
            ChatLine::MediaPlaceholder(media.kind).localize(language)
        }
        OutPart::Captioned(spoken) if spoken.media.kind == MediaKind::Audio => spoken.words,
        OutPart::Captioned(captioned) => ChatLine::MediaPlaceholder(captioned.media.kind).localize(language),
        OutPart::File(file) => ChatLine::FilePlaceholder(file.name).localize(language),
    };
    pieces(&text, longest).map(|piece| OutPart::Text(piece.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use liao_core::{
        host::MediaRef,
        ids::{MessageId, UserId},
    };

    use super::*;

    fn text(text: &str) -> OutPart {
        OutPart::Text(text.into())
    }

    #[test]
    fn parts_keep_their_order_and_the_quote_goes_with_the_first_that_can_have_one() {
        let media = |kind| MediaRef { hash: "a".into(), kind };
        let voice = OutPart::Voice(media(MediaKind::Audio));
        let at = OutPart::At(UserId::onebot(1));
        let parts = vec![voice.clone(), at.clone(), text("12345678"), OutPart::Video(media(MediaKind::Video))];
        let reply_to = Some(MessageId::number(1));
        let capabilities = Capabilities {
            longest_message: 10,
            media: &[PartKind::Voice],
            stand_alone: &[PartKind::Voice],
            ..Capabilities::named("")
        };
        let expected = [
            Outgoing { reply_to: None, parts: vec![voice] },
            Outgoing { reply_to: reply_to.clone(), parts: vec![at, text("12345678")] },
            Outgoing::text("[video]"),
        ];
        assert_eq!(fit(Outgoing { reply_to, parts }, &capabilities, Language::En), expected);
    }

    #[test]
    fn a_long_text_is_cut_at_line_breaks_and_loses_no_word() {
        let capabilities = Capabilities { longest_message: 4, quotes: false, ..Capabilities::named("") };
        let message = Outgoing::text("一二\n三四五六七").replying_to(Some(MessageId::number(1)));
        assert_eq!(fit(message, &capabilities, Language::En), ["一二", "三四五六", "七"].map(Outgoing::text));
    }
}
