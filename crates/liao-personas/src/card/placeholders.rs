//! `{{char}}`, `<USER>`, `{{random:a,b}}` and the other placeholders of cards.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

/// How far placeholders may nest. Each level reads its text again.
const DEEPEST: usize = 8;
/// The old spellings, and what they stand for. `<START>` is on a line of its own before each example dialogue.
const TAGS: [(&str, &str); 4] = [("<char>", "char"), ("<bot>", "char"), ("<user>", "user"), ("<start>", "noop")];
/// SillyTavern's placeholders for its own prompt and state, of which there is none here or no need for a second copy.
const DROPPED: [&str; 12] = [
    "original",
    "persona",
    "description",
    "personality",
    "scenario",
    "mesexamples",
    "trim",
    "noop",
    "comment",
    "banned",
    "lastmessage",
    "input",
];

/// Who the placeholders stand for.
#[derive(Debug, Clone)]
pub struct Cast {
    character: String,
    pub user: String,
    is_chinese: bool,
}

/// How `{{random}}` and `{{roll}}` fall.
#[derive(Clone, Copy)]
pub enum Chance {
    /// The same way each time, for text that must not change between requests.
    Fixed,
    Fresh,
}

/// A text without placeholders.
#[derive(Default)]
pub struct Expanded {
    pub text: String,
    /// The words of its `{{hidden_key:…}}`, which only call up other entries.
    pub hidden_keys: String,
    pub mentions_user: bool,
}

impl Cast {
    /// The user is a word in the card's language.
    pub fn new(character: Option<&str>, is_chinese: bool) -> Self {
        let (nameless, user) = if is_chinese { ("角色", "用户") } else { ("Character", "User") };
        Self { character: character.unwrap_or(nameless).to_owned(), user: user.to_owned(), is_chinese }
    }

    /// The same, with a real person as the user if there is one.
    pub fn speaking_to(&self, speaker: Option<&str>) -> Self {
        Self { user: speaker.unwrap_or(&self.user).to_owned(), ..self.clone() }
    }

    pub fn expand(&self, text: &str, chance: Chance) -> Expanded {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let mut picks = Rng::with_seed(hasher.finish());
        let dice = match chance {
            Chance::Fixed => picks.fork(),
            Chance::Fresh => Rng::new(),
        };
        Expansion { cast: self, picks, dice, expanded: Expanded::default() }.run(text)
    }
}

struct Expansion<'a> {
    cast: &'a Cast,
    /// For `{{pick}}`, which falls the same way for the same text.
    picks: Rng,
    dice: Rng,
    expanded: Expanded,
}

impl Expansion<'_> {
    /// Inner placeholders are replaced first. What replaces one is not searched for more.
    fn run(mut self, mut rest: &str) -> Expanded {
        let mut out = String::with_capacity(rest.len());
        let mut open = Vec::new();
        while let Some(next) = rest.chars().next() {
            let starts_with = |tag: &str| rest.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
            let taken = if rest.starts_with("{{") && !rest.starts_with("{{{") {
                if open.len() == DEEPEST {
                    open.remove(0);
                }
                open.push(out.len());
                out += "{{";
                2
            } else if let Some(start) = open.pop_if(|_| rest.starts_with("}}")) {
                match self.value_of(&out[start + 2..]) {
                    Some(value) => out.replace_range(start.., &value),
                    None => out += "}}",
                }
                2
            } else if let Some((tag, name)) = TAGS.iter().find(|(tag, _)| next == '<' && starts_with(tag)) {
                out.extend(self.value_of(name));
                tag.len()
            } else {
                out.push(next);
                next.len_utf8()
            };
            rest = &rest[taken..];
        }
        Expanded { text: out.trim().to_owned(), ..self.expanded }
    }

    /// None for what is no placeholder, such as a blank in a template of the card's own.
    fn value_of(&mut self, inside: &str) -> Option<String> {
        let inside = inside.trim();
        if inside.starts_with("//") {
            return Some(String::new());
        }
        let (name, argument) = inside.split_once([':', ' ']).unwrap_or((inside, ""));
        let argument = argument.trim_start_matches([':', ' ']);
        let in_words = |chinese: &str, english: &str| if self.cast.is_chinese { chinese } else { english }.to_owned();
        Some(match name.to_lowercase().as_str() {
            "char" | "bot" | "charifnotgroup" | "group" => self.cast.character.clone(),
            "user" => {
                self.expanded.mentions_user = true;
                self.cast.user.clone()
            }
            "random" => one_of(argument, &mut self.dice),
            "pick" => one_of(argument, &mut self.picks),
            "roll" => roll(argument, &mut self.dice)?.to_string(),
            "reverse" => argument.chars().rev().collect(),
            "hidden_key" => {
                self.expanded.hidden_keys += &format!("\n{argument}");
                String::new()
            }
            "newline" => "\n".into(),
            // The history tells the model the time, and the persona must not change with it.
            "time" | "isotime" => in_words("当前时间", "the current time"),
            "date" | "isodate" | "weekday" => in_words("今天", "today"),
            // With `::` it is a script's variable or command.
            name if DROPPED.contains(&name) || inside.contains("::") => String::new(),
            _ => return None,
        })
    }
}

/// Choices are parted by `::`, or else by commas, of which `\,` is none.
fn one_of(list: &str, rng: &mut Rng) -> String {
    let choices: Vec<_> = if list.contains("::") {
        list.split("::").map(str::to_owned).collect()
    } else {
        list.replace("\\,", "\0").split(',').map(|choice| choice.replace('\0', ",")).collect()
    };
    choices[rng.usize(..choices.len())].trim().to_owned()
}

/// The sum of `6`, `d6`, `2d6` or `2d6+1`.
fn roll(formula: &str, rng: &mut Rng) -> Option<i64> {
    let formula = formula.to_lowercase().replace(' ', "");
    let (dice, bonus) = formula.split_at(formula.find(['+', '-']).unwrap_or(formula.len()));
    let (count, sides) = dice.split_once('d').unwrap_or(("", dice));
    let count: u8 = if count.is_empty() { 1 } else { count.parse().ok()? };
    let sides: u32 = sides.parse().ok().filter(|&sides| sides > 0)?;
    let bonus: i32 = if bonus.is_empty() { 0 } else { bonus.parse().ok()? };
    Some((0..count).map(|_| i64::from(rng.u32(1..=sides))).sum::<i64>() + i64::from(bonus))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn expand(text: &str, chance: Chance) -> String {
        Cast::new(Some("Tom"), false).expand(text, chance).text
    }

    fn outcomes(text: &str, chance: Chance) -> Vec<String> {
        (0..300).map(|_| expand(text, chance)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    #[test]
    fn each_placeholder_is_replaced_in_any_case() {
        for (text, expanded) in [
            ("{{char}} {{Char}} <BOT> <char> 和{{ user }}<USER>", "Tom Tom Tom Tom 和UserUser"),
            ("a{{// note {{user}} }}b{{comment: c}}{{hidden_key:d}}{{original}}", "ab"),
            ("{{reverse:你好 {{char}}}}", "moT 好你"),
            ("a{{setvar::mood::good}}{{getvar::mood}}{{newline}}b", "a\nb"),
            ("{{{char}}} {{place}} {{ <b> }} }} {{", "{Tom} {{place}} {{ <b> }} }} {{"),
            ("{{roll:0}} {{roll:d1}} {{roll 3D1-1}}", "{{roll:0}} 1 2"),
        ] {
            assert_eq!(expand(text, Chance::Fixed), expanded);
        }
    }

    #[test]
    fn chance_is_fresh_only_where_it_may_be() {
        assert_eq!(outcomes("{{random:a\\,b, {{user}}}}", Chance::Fresh), ["User", "a,b"]);
        assert_eq!(outcomes("{{random::a,b::c}}", Chance::Fresh), ["a,b", "c"]);
        assert_eq!(outcomes("{{roll:d3}}", Chance::Fresh), ["1", "2", "3"]);
        assert_eq!(outcomes("{{pick::a,b,c}}", Chance::Fresh).len(), 1);
        assert_eq!(outcomes("{{random:a,b,c}}{{roll:100}}", Chance::Fixed).len(), 1);
    }

    #[test]
    fn a_persons_name_is_no_placeholder() {
        let cast = Cast::new(Some("Tom"), false).speaking_to(Some("{{char}}"));
        assert_eq!(cast.expand("hi {{user}}", Chance::Fresh).text, "hi {{char}}");
    }
}
