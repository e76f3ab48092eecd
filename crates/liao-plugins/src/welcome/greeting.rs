//! The words of a greeting.

use liao_core::{
    bot::Wakeup,
    catalogue::{Language, Localize},
    message::{OutPart, Outgoing, Sender, WakeupSource, safe_name},
    permissions::Authority,
    settings::{Limits, Welcome, WelcomePiece},
};

use crate::catalogue::GroupLine;

pub(super) struct Greeting<'a> {
    pub template: &'a Welcome,
    pub newcomers: Vec<&'a Sender>,
    pub group: Option<&'a str>,
    pub language: Language,
    pub limits: &'a Limits,
}

impl Greeting<'_> {
    /// The template, filled in. One that names nobody starts with an @ of each newcomer.
    pub fn message(&self) -> Outgoing {
        let mut pieces = self.template.pieces();
        if !pieces.iter().any(|piece| matches!(piece, WelcomePiece::At | WelcomePiece::Name)) {
            pieces.splice(..0, [WelcomePiece::At, WelcomePiece::Text(" ")]);
        }
        let mut parts = Vec::new();
        for piece in pieces {
            match (piece, parts.last_mut()) {
                (WelcomePiece::At, _) => parts.extend(self.mentions()),
                (piece, Some(OutPart::Text(text))) => text.push_str(&self.text_of(piece)),
                (piece, _) => parts.push(OutPart::Text(self.text_of(piece))),
            }
        }
        Outgoing { reply_to: None, parts }
    }

    /// What has the model greet. Newcomers choose their names, so the run has nobody's rights.
    pub fn wakeup(&self, plugin: &str) -> Wakeup {
        let label =
            |person: &&Sender| format!("{}({})", self.name_or(&person.name, &GroupLine::Newcomer), person.id.short());
        let newcomers = self.newcomers.iter().map(label).collect::<Vec<_>>().join(", ");
        let mut text = format!("New in the group: {newcomers}. Welcome them by name in one short message.");
        if !self.template.is_empty() {
            text += " Get this across in your own words: ";
            text.extend(self.template.pieces().into_iter().map(|piece| self.text_of(piece)));
        }
        Wakeup { source: WakeupSource::Plugin(plugin.into()), text, authority: Authority::anonymous() }
    }

    fn mentions(&self) -> impl Iterator<Item = OutPart> {
        let spaced = |person: &&Sender| [OutPart::Text(" ".into()), OutPart::At(person.id.clone())];
        self.newcomers.iter().flat_map(spaced).skip(1)
    }

    fn text_of(&self, piece: WelcomePiece) -> String {
        match piece {
            WelcomePiece::Text(text) | WelcomePiece::Unknown(text) => text.to_owned(),
            WelcomePiece::Group => self.name_or(self.group.unwrap_or_default(), &GroupLine::ThisGroup),
            WelcomePiece::At | WelcomePiece::Name => {
                let names = self.newcomers.iter().map(|person| self.name_or(&person.name, &GroupLine::Newcomer));
                names.collect::<Vec<_>>().join(&GroupLine::BetweenNames.localize(self.language))
            }
        }
    }

    /// A blocked word in one name would stop everybody's greeting.
    fn name_or(&self, name: &str, stand_in: &GroupLine) -> String {
        let can_be_said = |name: &String| !name.is_empty() && !self.limits.blocks([name.as_str()]);
        Some(safe_name(name)).filter(can_be_said).unwrap_or_else(|| stand_in.localize(self.language))
    }
}
