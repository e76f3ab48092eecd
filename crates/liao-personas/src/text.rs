//! A persona in plain text. Lines between two `---` at its top may give its name, aliases and voice.

use liao_core::{message::safe_name, settings::Persona};

use crate::error::BadPersona;

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];
const FENCE: &str = "---";
const NAME_KEYS: [&str; 3] = ["name", "名字", "名称"];
const ALIAS_KEYS: [&str; 4] = ["aliases", "alias", "别名", "昵称"];
const VOICE_KEYS: [&str; 2] = ["voice", "音色"];
/// Each is looked for in every group message.
pub const MOST_ALIASES: usize = 32;

pub fn read(text: &str) -> Result<Persona, BadPersona> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
    let (header, body) = split_header(&lines).unwrap_or((Header::default(), &lines));
    let persona = Persona::new(&[&header.other_lines, body].concat().join("\n"));
    if persona.text.is_empty() {
        return Err(BadPersona::Empty);
    }
    Ok(Persona { name: header.name, aliases: header.aliases, voice: header.voice, ..persona })
}

/// The content of a file that gives `text` this name, these aliases and this voice.
pub fn with_header(name: &str, aliases: &[&str], voice: &str, text: &str) -> String {
    let entries = [
        ("name", safe_name(name)),
        ("aliases", aliases.iter().map(|alias| safe_name(alias)).collect::<Vec<_>>().join(", ")),
        ("voice", voice_name(voice).unwrap_or_default()),
    ];
    let given = entries.iter().filter(|(_, value)| !value.is_empty());
    let header: String = given.map(|(key, value)| format!("{key}: {value}\n")).collect();
    if header.is_empty() { text.to_owned() } else { format!("{FENCE}\n{header}{FENCE}\n{text}") }
}

#[derive(Default)]
struct Header<'a> {
    name: Option<String>,
    aliases: Vec<String>,
    voice: Option<String>,
    /// Lines such as `age: 17` describe the character too.
    other_lines: Vec<&'a str>,
}

/// The header and the lines after it. Without a name, an alias or a voice, the fences are only part of the text.
fn split_header<'a, 'b>(lines: &'b [&'a str]) -> Option<(Header<'a>, &'b [&'a str])> {
    let lines = lines.strip_prefix(&[FENCE])?;
    let end = lines.iter().position(|&line| line == FENCE)?;
    let mut header = Header::default();
    let mut lists_aliases = false;
    for &line in &lines[..end] {
        if lists_aliases && let Some(item) = line.trim_start().strip_prefix('-') {
            header.aliases.extend(names_in(item));
            continue;
        }
        let (key, value) = line.split_once([':', '：']).unwrap_or_default();
        let key = key.trim_end().to_lowercase();
        lists_aliases = ALIAS_KEYS.contains(&key.as_str());
        if lists_aliases {
            header.aliases.extend(names_in(value));
        } else if NAME_KEYS.contains(&key.as_str()) {
            header.name = unquoted(value);
        } else if let Some(voice) = voice_name(value).filter(|_| VOICE_KEYS.contains(&key.as_str())) {
            header.voice = Some(voice);
        } else {
            header.other_lines.push(line);
        }
    }
    header.aliases.truncate(MOST_ALIASES);
    let says_something = header.name.is_some() || !header.aliases.is_empty() || header.voice.is_some();
    says_something.then(|| (header, &lines[end + 1..]))
}

/// The name of a voice, unless `value` describes one, as "low and husky" does.
pub fn voice_name(value: &str) -> Option<String> {
    let words: Vec<_> = value.trim().trim_matches(QUOTES).split_whitespace().collect();
    let is_name = matches!(words.len(), 1 | 2) && !value.contains([',', '，', '、', '。']);
    is_name.then(|| words.join(" "))
}

fn names_in(list: &str) -> impl Iterator<Item = String> {
    list.split([',', '，', '、', ';', '；', '[', ']', '【', '】']).filter_map(unquoted)
}

fn unquoted(name: &str) -> Option<String> {
    Some(safe_name(name.trim().trim_matches(QUOTES))).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_read_however_people_write_it() {
        for header in [
            "name: 小橘\naliases: [橘子, Mimi]",
            "Name: \"小橘\"\r\naliases:\r\n  - 橘子\r\n  - 'Mimi'",
            "别名：橘子、Mimi\n名字：“小橘” ",
            "name: 小橘\naliases: 橘子，Mimi，",
        ] {
            let persona = read(&format!("\n---\n{header}\n---\n\n一只猫。\n")).unwrap();
            assert_eq!(persona.name.as_deref(), Some("小橘"), "{header}");
            assert_eq!(persona.aliases, ["橘子", "Mimi"], "{header}");
            assert_eq!(persona.text, "一只猫。");
        }
    }

    #[test]
    fn nothing_else_is_taken_from_the_text() {
        for text in ["---\nA cat.\n---\nIt naps.", "name: Tom\nA cat.", "---\nname: Tom\nA cat."] {
            assert_eq!(read(text).unwrap(), Persona::new(text));
        }
        assert_eq!(read("---\nname: Tom\nage: 3\n---\nA cat.").unwrap().text, "age: 3\nA cat.");
        assert_eq!(read("---\nname: Tom\n---\n"), Err(BadPersona::Empty));
    }

    #[test]
    fn a_voice_is_named_and_its_description_stays_in_the_text() {
        let named = read("---\n音色：“Eldric Sage”\n---\nA cat.").unwrap();
        assert_eq!((named.voice.as_deref(), named.text.as_str()), (Some("Eldric Sage"), "A cat."));
        let described = read("---\nname: Tom\nvoice: low and husky\n---\nA cat.").unwrap();
        assert_eq!((described.voice, described.text.as_str()), (None, "voice: low and husky\nA cat."));
    }

    #[test]
    fn a_header_that_is_written_reads_back() {
        let persona = read(&with_header("Tom\n---", &["T", "Tommy"], "model/x:anna", "A cat.")).unwrap();
        assert_eq!(persona.name.as_deref(), Some("Tom ---"));
        assert_eq!(persona.aliases, ["T", "Tommy"]);
        assert_eq!(persona.voice.as_deref(), Some("model/x:anna"));
        assert_eq!(persona.text, "A cat.");
        assert_eq!(with_header("", &[], "", "A cat."), "A cat.");
    }
}
