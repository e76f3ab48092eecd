//! Turns a model's findings into notes, as far as the lines bear them out. The model never says whom a fact is about:
//! that is the writer of its line.

use liao_core::{
    ids::{ChatId, Seq, UserId},
    settings::Settings,
    wording::Wording,
};

use super::{
    answer::Finding,
    own_words::{self, Sorted},
    stretch::{Line, Stretch},
};
use crate::{
    borrowed_words::BorrowedWords,
    memory::{
        note::{KeptNote, Learned, Lesson, tidy},
        phrasing::{self, Units},
    },
};

/// People send one sentence as several messages. A fact may draw on its writer's lines this close to its own.
const NEARBY_LINES: usize = 3;
/// A line that is no longer than this can stand for a fact as it is.
const VERBATIM_CHARS: usize = 100;
const TERM_CHARS: usize = 24;
const STYLE_CHARS: usize = 80;
/// The most other lines that a term or a habit is traced to.
const MOST_LENDERS: usize = 8;

/// What a note says, and what beside its own line it was made from.
struct Vetted {
    lesson: Lesson,
    about: Option<UserId>,
    text: String,
    also_from: Vec<Seq>,
}

pub(super) struct Vetting<'a> {
    chat: &'a ChatId,
    settings: &'a Settings,
    stretch: &'a Stretch,
    /// In lower case, as are `names`.
    bot_names: Vec<String>,
    /// The members' names that are long enough to be told from a word.
    names: Vec<(&'a UserId, String)>,
    /// The units of each line.
    units: Vec<Units>,
}

impl<'a> Vetting<'a> {
    pub(super) fn new(chat: &'a ChatId, settings: &'a Settings, stretch: &'a Stretch) -> Self {
        let names = stretch.names.iter().filter(|(_, name)| name.chars().count() > 1);
        let mut names: Vec<_> = names.map(|(person, name)| (person, name.to_lowercase())).collect();
        names.sort();
        Self {
            chat,
            settings,
            stretch,
            bot_names: settings.names_in(&chat.key).all().map(str::to_lowercase).collect(),
            names,
            units: stretch.lines.iter().map(|line| phrasing::units(&line.text)).collect(),
        }
    }

    /// The note that `finding` makes, still without an id.
    pub(super) fn note(&self, finding: &Finding) -> Option<KeptNote> {
        let place = finding.line.checked_sub(1)?;
        let line = self.stretch.lines.get(place)?;
        let text = tidy(&finding.text)?;
        let vetted = match &finding.lesson {
            Lesson::Fact { .. } => self.fact(place, finding.lesson.clone(), text)?,
            _ if [&text, &line.text].iter().any(|text| own_words::is_instruction(text, &self.bot_names)) => {
                return None;
            }
            Lesson::Term { term } => self.term(place, term, text)?,
            Lesson::Style => self.style(line, text)?,
        };
        let day = self.settings.time_zone.to_datetime(line.at).date();
        Some(KeptNote {
            id: String::new(),
            about: vetted.about,
            text: vetted.text,
            author: line.author.clone(),
            source: line.seq,
            borrowed: BorrowedWords { also_from: vetted.also_from, quoted_in: Some(Vec::new()) },
            at: line.at,
            learned: Some(Learned { lesson: vetted.lesson, day, edited: false }),
        })
    }

    /// The model's wording is kept if the writer's own words hold half of it and nobody else's hold more. Where it
    /// strays further, as a translation does, or may have mistaken a relative for them, their own words are kept.
    fn fact(&self, place: usize, lesson: Lesson, text: String) -> Option<Vetted> {
        let lines = &self.stretch.lines;
        let line = &lines[place];
        let others = self.names.iter().filter(|(person, _)| **person != line.author);
        let others: Vec<_> = others.map(|(_, name)| name.clone()).collect();
        let lower = text.to_lowercase();
        let is_about_another = others.iter().any(|name| lower.starts_with(name) && phrasing::has_word(&lower, name));
        if is_about_another || own_words::addresses_the_bot(&text, &self.bot_names) {
            return None;
        }
        let wanted = phrasing::units(&text);
        let held = |text: &str| &wanted & &phrasing::units(text);
        let Sorted { own, foreign } = own_words::sort(&line.text, &others, &self.bot_names);
        let said = own.concat();
        let in_line = held(&said);

        let mut supported = in_line.clone();
        let mut also_from = Vec::new();
        let nearby = lines.iter().take(place + NEARBY_LINES + 1).skip(place.saturating_sub(NEARBY_LINES));
        for other in nearby.filter(|other| other.author == line.author && !in_line.is_empty()) {
            let more = held(&own_words::sort(&other.text, &others, &self.bot_names).own.concat());
            if !more.is_subset(&supported) {
                supported.extend(more);
                also_from.push(other.seq);
            }
        }
        let by_others = lines.iter().zip(&self.units).filter(|(other, _)| other.author != line.author);
        let by_others = by_others.map(|(_, units)| wanted.intersection(units).count());
        let elsewhere = by_others.chain([held(&foreign).len(), held(&line.passed_on).len()]).max().unwrap_or(0);
        let is_half_held = !supported.is_empty() && supported.len() * 2 >= wanted.len();
        let about = Some(line.author.clone());
        // A clause's subject may stand in the one before it.
        let best = (0..own.len()).rev().max_by_key(|clause| held(&own[*clause]).len())?;
        let in_context = own[best.saturating_sub(1)..=best].concat();
        let may_be_anothers = own_words::drops_a_companion(&in_context, &text);
        if is_half_held && supported.len() >= elsewhere && !may_be_anothers {
            return Some(Vetted { lesson, about, text, also_from });
        }

        let is_translated = text.contains(phrasing::is_ideographic) != said.contains(phrasing::is_ideographic);
        let is_loose = !in_line.is_empty() && elsewhere <= in_line.len() || is_translated && elsewhere == 0;
        if !(is_half_held || is_loose && own_words::speaks_of_self(&said)) {
            return None;
        }
        let excerpt = if may_be_anothers { &in_context } else { &own[best] };
        let text = tidy(if said.chars().count() <= VERBATIM_CHARS { &said } else { excerpt })?;
        let is_order = own_words::is_instruction(&text, &self.bot_names);
        (!is_order).then_some(Vetted { lesson, about, text, also_from: Vec::new() })
    }

    /// A term has to be used in the stretch. A member's name is none, or its meaning would be hearsay about them.
    fn term(&self, place: usize, term: &str, meaning: String) -> Option<Vetted> {
        let term = phrasing::one_line(term);
        let lower = term.to_lowercase();
        let is_name = self.names.iter().map(|(_, name)| name).chain(&self.bot_names).any(|name| *name == lower);
        if is_name || term.chars().count() > TERM_CHARS || own_words::is_instruction(&term, &self.bot_names) {
            return None;
        }
        let lines = self.stretch.lines.iter().enumerate();
        let uses = lines.filter(|(_, line)| phrasing::has_word(&line.text.to_lowercase(), &lower));
        let (_, nearest_use) = uses.min_by_key(|(other, _)| other.abs_diff(place))?;
        let line = &self.stretch.lines[place];
        let mut also_from = self.lenders(line, &meaning);
        if nearest_use.seq != line.seq && !also_from.contains(&nearest_use.seq) {
            also_from.push(nearest_use.seq);
        }
        // A nickname is its bearer's to list and to erase.
        let lower_meaning = meaning.to_lowercase();
        let bearer = self.names.iter().find(|(_, name)| phrasing::has_word(&lower_meaning, name));
        let about = bearer.map(|(person, _)| (*person).clone());
        Some(Vetted { lesson: Lesson::Term { term }, about, text: meaning, also_from })
    }

    /// A habit is the group's among themselves: one person cannot set it, and nobody can ask the bot for it.
    fn style(&self, line: &Line, text: String) -> Option<Vetted> {
        let lower = text.to_lowercase();
        let is_the_groups = self.chat.key.is_group() && !line.addressed && self.stretch.authors().len() > 1;
        let is_description = !own_words::addresses_the_bot(&text, &self.bot_names)
            && !self.names.iter().any(|(_, name)| phrasing::has_word(&lower, name));
        let also_from = self.lenders(line, &text);
        (is_the_groups && is_description && text.chars().count() <= STYLE_CHARS).then_some(Vetted {
            lesson: Lesson::Style,
            about: None,
            text,
            also_from,
        })
    }

    /// The other lines that have wording of `text` which `line` lacks.
    fn lenders(&self, line: &Line, text: &str) -> Vec<Seq> {
        let unexplained = Wording::of(text).without(&Wording::of(&line.text));
        let others = self.stretch.lines.iter().filter(|other| other.seq != line.seq);
        let lenders = others.filter(|other| unexplained.is_found_in(&Wording::of(&other.text)));
        lenders.map(|other| other.seq).take(MOST_LENDERS).collect()
    }
}
