//! What is asked, as terms with weights.

use super::{
    common_words::{self, Common},
    terms::{Script, Term, fold, stretches, word_term},
};

/// How many terms of a query count. Each costs a stored index a look-up.
const MOST_TERMS: usize = 48;
/// How much of a text is read, in characters.
const MOST_CHARS: usize = 400;
/// How many characters at the end of a long text come first. A question follows what was pasted.
const LAST_CHARS: usize = 32;

/// The weight of a term that holds a character which says little.
const PARTLY_COMMON: f32 = 0.6;
/// The weight of small talk.
const SMALL_TALK: f32 = 0.4;
/// The weight of a character that is probably part of a longer word, and of a speaker's name.
const SUPPORTING: f32 = 0.3;

/// One term of a query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Wanted {
    pub term: Term,
    pub weight: f32,
    /// Whether it makes a text a hit. The others only add to a hit's score.
    pub decides: bool,
    /// Whether it is only a character of a longer word.
    is_fragment: bool,
}

/// What to look for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    pub(super) wanted: Vec<Wanted>,
    /// The words and single characters that say what it is about.
    subjects: Vec<Term>,
}

/// What a word or character is to a query.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Subject,
    Name,
    Common(Common),
}

impl Query {
    /// A question or some keywords. Stop words count only if there is nothing else.
    pub fn new(text: &str) -> Self {
        Self::naming(text, &[])
    }

    /// Likewise, where these [`fold`]ed words are the names of speakers, and say who is meant rather than what.
    pub fn naming(text: &str, names: &[&str]) -> Self {
        let mut query = Self::default();
        for (_, script, stretch) in stretches(&fold(&ends_of(text))) {
            match script {
                Script::Unspaced => query.add_unspaced(stretch, names),
                Script::Emoji => query.add_word(word_term(stretch), Role::Common(Common::SmallTalk)),
                _ => query.add_single(word_term(stretch), role_of_word(stretch, names)),
            }
        }
        if query.wanted.iter().all(|wanted| !wanted.decides) {
            return Self::literal(text);
        }
        query.wanted.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        query.wanted.truncate(MOST_TERMS);
        query
    }

    /// Every word and pair of characters, all alike, for someone who looks for these very words.
    pub fn literal(text: &str) -> Self {
        let mut query = Self::default();
        for (_, script, stretch) in stretches(&fold(&ends_of(text))) {
            let bounds = bounds_of(stretch);
            match script {
                Script::Unspaced if bounds.len() > 2 => {
                    bounds.windows(3).for_each(|pair| query.add(Term::spelled(&stretch[pair[0]..pair[2]]), 1.0, true));
                }
                _ => query.add(word_term(stretch), 1.0, true),
            }
        }
        query.wanted.truncate(MOST_TERMS);
        query
    }

    /// The same, but any of its terms makes a hit. It gathers candidates for a second look.
    pub fn widened(mut self) -> Self {
        self.wanted.iter_mut().for_each(|wanted| wanted.decides = true);
        self
    }

    /// Whether it has no terms, and so finds nothing.
    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    /// Whether it is nothing but stop words, greetings and the like, so that nothing should be looked up unasked.
    pub fn is_small_talk(&self) -> bool {
        self.subjects.is_empty()
    }

    /// Its terms, each once.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.wanted.iter().map(|wanted| wanted.term)
    }

    /// Those of its terms that are only characters of longer words. A common one adds next to nothing to a score.
    pub fn fragments(&self) -> impl Iterator<Item = Term> {
        self.wanted.iter().filter(|wanted| wanted.is_fragment).map(|wanted| wanted.term)
    }

    /// The words and single characters that say what it is about.
    pub fn subjects(&self) -> &[Term] {
        &self.subjects
    }

    pub(super) fn place_of(&self, term: Term) -> Option<usize> {
        self.wanted.iter().position(|wanted| wanted.term == term)
    }

    fn add(&mut self, term: Term, weight: f32, decides: bool) {
        self.merge(Wanted { term, weight, decides, is_fragment: false });
    }

    fn merge(&mut self, new: Wanted) {
        let Some(place) = self.place_of(new.term) else { return self.wanted.push(new) };
        let known = &mut self.wanted[place];
        known.weight = known.weight.max(new.weight);
        known.decides |= new.decides;
        known.is_fragment &= new.is_fragment;
    }

    fn add_single(&mut self, term: Term, role: Role) {
        self.subjects.extend((role == Role::Subject).then_some(term));
        self.add_word(term, role);
    }

    fn add_word(&mut self, term: Term, role: Role) {
        match role {
            Role::Subject => self.add(term, 1.0, true),
            Role::Name => self.add(term, SUPPORTING, false),
            Role::Common(Common::SmallTalk) => self.add(term, SMALL_TALK, true),
            Role::Common(Common::Stop | Common::Light) => {}
        }
    }

    fn add_unspaced(&mut self, stretch: &str, names: &[&str]) {
        use {Common::*, Role::Subject};
        let bounds = bounds_of(stretch);
        let roles = roles_of_characters(stretch, &bounds, names);
        let term = |first: usize, chars: usize| Term::spelled(&stretch[bounds[first]..bounds[first + chars]]);
        for (place, &role) in roles.iter().enumerate() {
            let next = roles.get(place + 1).copied();
            let previous = place.checked_sub(1).map(|place| roles[place]);
            if previous != Some(role) && next != Some(role) {
                let is_vague =
                    role == Subject && common_words::is_vague_alone(&stretch[bounds[place]..bounds[place + 1]]);
                self.add_single(term(place, 1), if is_vague { Role::Common(SmallTalk) } else { role });
            } else if role == Subject {
                self.subjects.push(term(place, 1));
                self.merge(Wanted { term: term(place, 1), weight: SUPPORTING, decides: false, is_fragment: true });
            }
            let Some(next) = next else { continue };
            match (role, next) {
                (Role::Common(Light), Role::Common(Light)) => self.add(term(place, 2), SMALL_TALK, true),
                _ if role == next => self.add_word(term(place, 2), role),
                (Subject, Role::Common(Light | SmallTalk)) | (Role::Common(Light | SmallTalk), Subject) => {
                    self.add(term(place, 2), PARTLY_COMMON, true);
                }
                _ => {}
            }
        }
    }
}

/// The end of a text and then its start, since of terms with equal weights the first are kept.
fn ends_of(text: &str) -> String {
    let Some(before_end) = text.chars().count().checked_sub(LAST_CHARS).filter(|&chars| chars > LAST_CHARS) else {
        return text.to_owned();
    };
    // A word that is cut in two would be a term that nothing has.
    let end = text.chars().skip(before_end).skip_while(char::is_ascii_alphanumeric);
    end.chain([' ']).chain(text.chars().take(MOST_CHARS)).collect()
}

/// The offsets at which characters start, and the end.
fn bounds_of(stretch: &str) -> Vec<usize> {
    stretch.char_indices().map(|(at, _)| at).chain([stretch.len()]).collect()
}

fn role_of_word(word: &str, names: &[&str]) -> Role {
    if names.contains(&word) { Role::Name } else { common_words::look_up(word).map_or(Role::Subject, Role::Common) }
}

/// Finds names and common words in unspaced text, the longest first.
fn roles_of_characters(stretch: &str, bounds: &[usize], names: &[&str]) -> Vec<Role> {
    let mut roles = Vec::new();
    while let [start, ends @ ..] = &bounds[roles.len()..]
        && !ends.is_empty()
    {
        let name = names.iter().filter(|name| !name.is_empty() && stretch[*start..].starts_with(**name));
        let name = name.map(|name| (name.chars().count(), Role::Name)).max_by_key(|(chars, _)| *chars);
        let mut longest_first = ends.iter().take(common_words::LONGEST).enumerate().rev();
        let common = longest_first
            .find_map(|(last, &end)| Some((last + 1, Role::Common(common_words::look_up(&stretch[*start..end])?))));
        let (chars, role) = name.or(common).unwrap_or((1, Role::Subject));
        roles.extend(std::iter::repeat_n(role, chars));
    }
    roles
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decides(query: &Query, spelling: &str) -> bool {
        query.wanted.iter().any(|wanted| wanted.decides && wanted.term == Term::spelled(spelling))
    }

    #[test]
    fn small_talk_has_no_subject() {
        for text in
            ["", "？！", "哈哈哈哈", "早上好呀", "今天好累啊", "在吗", "Hey, how are you doing?", "thanks lol 😂"]
        {
            assert!(Query::new(text).is_small_talk(), "{text}");
        }
        for text in ["猫", "我对什么过敏", "where is the key?"] {
            assert!(!Query::new(text).is_small_talk(), "{text}");
        }
    }

    #[test]
    fn a_character_decides_only_where_it_stands_as_a_word() {
        let query = Query::naming("桃子的猫是在哪里领养的", &["桃子"]);
        assert!(["猫", "领养"].iter().all(|term| decides(&query, term)));
        assert!(["桃子", "领", "的猫", "哪里"].iter().all(|term| !decides(&query, term)));
    }

    #[test]
    fn stop_words_count_when_there_is_nothing_else() {
        assert!(decides(&Query::new("The Who"), "who"));
        assert!(!decides(&Query::new("who sings"), "who"));
    }

    #[test]
    fn a_wall_of_text_makes_a_short_query() {
        let text: String = (0..100_000).filter_map(|n| char::from_u32(0x4E00 + n % 20_000)).collect();
        let query = Query::new(&format!("{text}，钥匙在哪"));
        assert_eq!(query.terms().count(), MOST_TERMS);
        assert!(decides(&query, "钥匙"));
    }
}
