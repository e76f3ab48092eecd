//! Which of the lines that caused a run one of its messages is about.

use std::sync::Arc;

use liao_core::{
    message::{Message, OutPart, Outgoing},
    pipeline::Scope,
    wording::Wording,
};

/// The line that the message quotes or shares its wording with, or whose writer it names.
pub fn named<'a>(scope: &'a Scope, message: &Outgoing) -> Option<&'a Arc<Message>> {
    if let Some(quoted) = &message.reply_to {
        return scope.triggers.iter().find(|line| line.id.as_ref() == Some(quoted));
    }
    let lines = candidates(scope, message);
    if mentioned(message) && lines.len() == 1 {
        return lines.last().copied();
    }
    let said = Wording::of(&message.texts().collect::<String>());
    let worded = lines.into_iter().map(|line| (line, Wording::of(&line.typed_text())));
    let alike = worded.filter(|(_, wording)| wording.is_found_in(&said));
    alike.max_by_key(|(_, wording)| wording.shared_with(&said)).map(|(line, _)| line)
}

/// Like [`named`], for a run's first message, which may be taken to answer the one open question or the one speaker.
pub fn likeliest<'a>(scope: &'a Scope, message: &Outgoing) -> Option<&'a Arc<Message>> {
    let lines = candidates(scope, message);
    if message.reply_to.is_none() && lines.len() == 1 {
        return lines.last().copied();
    }
    let guess = || {
        let last = *lines.last().filter(|_| message.reply_to.is_none())?;
        let question = lines.iter().copied().rfind(|line| line.is_question());
        match lines.iter().all(|line| line.sender.id == last.sender.id) {
            true => question.or(Some(last)),
            // Each of several people who asked gets an answer, and nothing tells whose this is.
            false => question.filter(|question| !question.addressed),
        }
    };
    named(scope, message).or_else(guess)
}

fn candidates<'a>(scope: &'a Scope, message: &Outgoing) -> Vec<&'a Arc<Message>> {
    let someone_asked = scope.triggers.iter().any(|line| line.is_asked_by_person());
    let is_meant = |line: &Message| !mentioned(message) || message.parts.contains(&OutPart::At(line.sender.id.clone()));
    let lines = scope.triggers.iter().filter(|line| line.is_from_person() && line.addressed == someone_asked);
    lines.filter(|line| is_meant(line)).collect()
}

fn mentioned(message: &Outgoing) -> bool {
    message.parts.iter().any(|part| matches!(part, OutPart::At(_)))
}
