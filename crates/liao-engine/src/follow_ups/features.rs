//! What is measured of a line and the talk before it. Nothing here depends on a language.
//!
//! The weights were fitted to exactly these numbers, so a change here needs a new fit.

use super::line::{Line, Person};

/// How many earlier lines are looked at.
pub const WINDOW: usize = 48;
pub const FEATURES: usize = 76;

/// The lines before the one that is measured, the newest first.
struct Earlier<'a> {
    lines: Vec<&'a Line>,
    now: u32,
}

impl Earlier<'_> {
    /// How many lines back the latest line of a kind lies.
    fn find(&self, test: impl Fn(&Line) -> bool) -> Option<usize> {
        self.lines.iter().position(|line| test(line))
    }

    /// How many of the latest `within` lines are of a kind.
    fn count(&self, within: usize, test: impl Fn(&Line) -> bool) -> usize {
        self.lines.iter().take(within).filter(|line| test(line)).count()
    }

    fn speakers(&self, within: usize) -> usize {
        let lines = &self.lines[..within.min(self.lines.len())];
        (0..lines.len()).filter(|&place| lines[..place].iter().all(|line| line.speaker != lines[place].speaker)).count()
    }

    /// The places at which `person` wrote next after `before` did, with at most two lines between.
    fn turns(&self, before: Person, person: Person) -> impl Iterator<Item = usize> {
        (0..self.lines.len()).filter(move |&place| {
            let mut previous = self.lines[place + 1..].iter().take(3).take_while(|line| line.speaker != person);
            let line = self.lines[place];
            line.speaker == person
                && line.to.is_none_or(|to| to == before)
                && previous.any(|line| line.speaker == before)
        })
    }

    /// How recent a line is: in lines and in time, each from 1 down to 0 for none.
    fn recency(&self, place: Option<usize>) -> [f32; 2] {
        let Some(place) = place else { return [0.0; 2] };
        let seconds = self.now.saturating_sub(self.lines[place].second);
        [(1.0 - log(place) / 4.0).max(0.0), (1.0 - log(seconds as usize / 10) / 5.0).max(0.0)]
    }

    fn holds(&self, place: Option<usize>, test: impl Fn(&Line) -> bool) -> f32 {
        flag(place.is_some_and(|place| test(self.lines[place])))
    }
}

/// What the network is given for `line`, where `earlier` has the lines before it, the newest first.
pub fn features<'a>(line: &Line, earlier: impl Iterator<Item = &'a Line>, bot: Person) -> Vec<f32> {
    let earlier = Earlier { lines: earlier.take(WINDOW).collect(), now: line.second };
    let mut features = Vec::with_capacity(FEATURES);
    features.extend([log(line.bytes.into()) / 5.0, flag(line.is_question), flag(line.starts_with_symbol)]);
    features.extend(of_group(&earlier));
    features.extend(of_person(&earlier, line, line.speaker, bot));
    features.extend(of_person(&earlier, line, bot, line.speaker));
    features.extend(of_pair(&earlier, line, bot));
    features
}

/// How crowded the talk is.
fn of_group(earlier: &Earlier) -> [f32; 4] {
    let last_minutes = earlier.count(WINDOW, |line| earlier.now.saturating_sub(line.second) <= 120);
    [
        log(earlier.speakers(5)),
        log(earlier.speakers(20)),
        log(last_minutes),
        earlier.holds(earlier.find(|_| true), |line| line.to.is_some()),
    ]
}

/// What `person` has been doing, and whether with `other` or with someone else.
fn of_person(earlier: &Earlier, line: &Line, person: Person, other: Person) -> Vec<f32> {
    let by_person = |line: &Line| line.speaker == person;
    let last = earlier.find(by_person);
    let since_last = last.unwrap_or(WINDOW);
    let to_other = earlier.find(|line| by_person(line) && line.to == Some(other));
    let to_third = earlier.find(|line| by_person(line) && line.to.is_some_and(|to| to != other));
    let from_third = earlier.find(|line| line.speaker != other && line.to == Some(person));
    let turn = earlier.turns(other, person).next();
    let said = earlier.count(WINDOW, by_person);
    let shared = |own: &&Line| own.words.shared_with(line.words);
    let mut features = [last, to_other, to_third, from_third, turn].map(|place| earlier.recency(place)).concat();
    features.extend([
        earlier.holds(last, |line| line.to == Some(other)),
        earlier.holds(last, |line| line.to.is_some_and(|to| to != other)),
        earlier.holds(last, |line| line.is_question),
        earlier.holds(last, |line| line.starts_with_symbol),
        last.map_or(0.0, |place| log(earlier.lines[place].bytes.into()) / 5.0),
        flag(is_newer(to_other, to_third)),
        flag(is_newer(from_third, last)),
        log(said),
        log(earlier.count(10, by_person)),
        earlier.count(WINDOW, |line| by_person(line) && line.to.is_some()) as f32 / (said + 1) as f32,
        log(earlier.count(WINDOW, |line| by_person(line) && line.to == Some(other))),
        log(earlier.count(to_other.unwrap_or(0), by_person)),
        log(earlier.turns(other, person).count()),
        log(earlier.speakers(since_last)),
        log(earlier.count(since_last, |line| line.to.is_none())),
        log(earlier.count(since_last, |line| line.speaker == other)),
        log(earlier.count(since_last, |line| line.to.is_none() && line.is_question)),
        last.map_or(0.0, |place| shared(&earlier.lines[place])),
        earlier.lines.iter().filter(|line| by_person(line)).take(4).map(shared).fold(0.0, f32::max),
    ]);
    features
}

/// How the bot compares with others as the one whom the speaker is answering.
fn of_pair(earlier: &Earlier, line: &Line, bot: Person) -> Vec<f32> {
    let speaker = line.speaker;
    let is_third = |line: &Line| line.speaker != bot && line.speaker != speaker;
    let may_be_for_speaker = |line: &Line| line.to.is_none_or(|to| to == speaker);
    let bots = earlier.find(|line| line.speaker == bot && may_be_for_speaker(line));
    let thirds = earlier.find(|line| is_third(line) && may_be_for_speaker(line));
    let named_by_bot = earlier.find(|line| line.speaker == bot && line.to == Some(speaker));
    let named_by_third = earlier.find(|line| is_third(line) && line.to == Some(speaker));
    let own = earlier.find(|line| line.speaker == speaker);
    let rivals = earlier.lines.iter().take(20).filter(|line| is_third(line));
    let most_turns = rivals.clone().take(6).map(|rival| earlier.turns(rival.speaker, speaker).count()).max();
    let mut features = [bots, thirds].map(|place| earlier.recency(place)).concat();
    features.extend([
        flag(is_newer(bots, thirds)),
        flag(is_newer(named_by_bot, named_by_third)),
        flag(is_newer(named_by_bot, own)),
        flag(is_newer(bots, own)),
        earlier.holds(thirds, |line| line.is_question),
        log(most_turns.unwrap_or(0)),
        rivals.map(|rival| rival.words.shared_with(line.words)).fold(0.0, f32::max),
    ]);
    features
}

fn is_newer(place: Option<usize>, than: Option<usize>) -> bool {
    place.is_some_and(|place| than.is_none_or(|than| place < than))
}

fn log(count: usize) -> f32 {
    (count as f32).ln_1p()
}

fn flag(holds: bool) -> f32 {
    f32::from(u8::from(holds))
}
