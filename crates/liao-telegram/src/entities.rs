//! Reads a text with its mentions, commands and hidden links.

use liao_core::message::Segment;

use crate::{telegram::Telegram, wire::Entity};

#[derive(Default)]
pub struct Words {
    pub segments: Vec<Segment>,
    /// Whether it has a command that names this bot.
    pub commands_bot: bool,
}

impl Words {
    pub fn read(telegram: &Telegram, text: &str, entities: &[Entity]) -> Self {
        let mut words = Self::default();
        let mut done = 0;
        for entity in entities {
            let start = byte_offset(text, entity.offset).filter(|&start| start >= done);
            let Some((start, length)) =
                start.and_then(|start| Some((start, byte_offset(&text[start..], entity.length)?)))
            else {
                continue;
            };
            if let Some(replacement) = words.meaning(telegram, entity, &text[start..start + length]) {
                words.push(Segment::text(&text[done..start]));
                words.push(replacement);
                done = start + length;
            }
        }
        words.push(Segment::text(&text[done..]));
        words
    }

    /// What stands for the text of an entity, unless that stays as it is.
    fn meaning(&mut self, telegram: &Telegram, entity: &Entity, text: &str) -> Option<Segment> {
        let is_bot = |name: &str| telegram.me.username.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name));
        match &*entity.kind {
            "mention" => {
                let username = text.strip_prefix('@')?;
                let id = if is_bot(username) { telegram.me.id } else { telegram.people.id_of(username)? };
                Some(Segment::At { user: telegram.user_id(id), name: Some(username.to_owned()) })
            }
            "text_mention" => {
                let user = entity.user.as_ref()?;
                Some(Segment::At { user: telegram.user_id(user.id), name: Some(user.name()) })
            }
            // Whoever opens the chat for the first time sends this, and a link to the bot may add a word to it.
            "bot_command" if text == "/start" => Some(Segment::text("/help")),
            // With another bot's name it is no command of liao's, and so only talk.
            "bot_command" => {
                let (command, _) = text.split_once('@').filter(|(_, name)| is_bot(name))?;
                self.commands_bot = true;
                Some(Segment::text(if command == "/start" { "/help" } else { command }))
            }
            "text_link" => Some(Segment::text(format!("{text} ({})", entity.url.as_ref()?))),
            _ => None,
        }
    }

    fn push(&mut self, segment: Segment) {
        match (self.segments.last_mut(), segment) {
            (_, Segment::Text { text }) if text.is_empty() => {}
            (Some(Segment::Text { text: last }), Segment::Text { text }) => last.push_str(&text),
            (_, segment) => self.segments.push(segment),
        }
    }
}

/// Where the first `units` of UTF-16 end, unless that is beyond the text or within a character.
fn byte_offset(text: &str, units: usize) -> Option<usize> {
    let mut counted = 0;
    for (offset, character) in text.char_indices() {
        if counted >= units {
            return (counted == units).then_some(offset);
        }
        counted += character.len_utf16();
    }
    (counted == units).then_some(text.len())
}
