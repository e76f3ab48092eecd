//! One use of a command.

use std::sync::Arc;

use jiff::{Timestamp, civil::DateTime};
use liao_core::{catalogue::Localize, message::Message, settings::Settings};

use crate::catalogue::Line;

pub(super) struct Call<'a> {
    pub(super) settings: Arc<Settings>,
    pub(super) now: Timestamp,
    pub(super) message: &'a Message,
    /// The text after the command's name.
    pub(super) args: &'a str,
}

impl Call<'_> {
    pub(super) fn by_admin(&self) -> bool {
        self.message.is_from_admin(&self.settings)
    }

    pub(super) fn in_group(&self) -> bool {
        self.message.chat.key.is_group()
    }

    pub(super) fn local_time(&self, moment: Timestamp) -> DateTime {
        self.settings.time_zone.to_datetime(moment)
    }

    /// `line` in the bot's language.
    pub(super) fn say(&self, line: Line) -> String {
        line.localize(self.settings.bot.language)
    }

    pub(super) fn say_all<'a>(&self, lines: impl IntoIterator<Item = Line<'a>>) -> String {
        lines.into_iter().map(|line| self.say(line)).collect::<Vec<_>>().join("\n")
    }
}
