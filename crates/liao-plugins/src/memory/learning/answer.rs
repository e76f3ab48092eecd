//! Reads the model's answer, in whatever it is wrapped.

use serde_json::{Deserializer, Map, Value};

use crate::memory::note::Lesson;

const MOST_FINDINGS: usize = 200;
/// What a model says in place of an empty list.
const NOTHING: &[&str] = &["none", "null", "nothing", "无", "没有"];

/// Something that the model claims to have found. Nothing in it has been checked.
#[derive(Debug, PartialEq)]
pub(super) struct Finding {
    /// The number of the line that it names.
    pub(super) line: usize,
    pub(super) lesson: Lesson,
    pub(super) text: String,
    /// The numbers of the known notes that it contradicts.
    pub(super) replaces: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) findings: Vec<Finding>,
    /// False if the model may have meant more than could be read.
    pub(super) is_whole: bool,
}

impl Answer {
    /// Takes every JSON object that can be read, so that prose, a fence or one broken item spoils no other.
    pub(super) fn read(text: &str) -> Self {
        let mut answer = Self { findings: Vec::new(), is_whole: true };
        let mut rest = text;
        while let Some(start) = rest.find('{') {
            let mut values = Deserializer::from_str(&rest[start..]).into_iter();
            if let Some(Ok(value)) = values.next() {
                answer.take(&value);
                rest = &rest[start + values.byte_offset()..];
            } else {
                rest = &rest[start + 1..];
                answer.is_whole &= !rest.trim_start().trim_start_matches(['"', '\'', '“']).starts_with(is_key);
            }
        }
        let bare: String = text.to_lowercase().split_whitespace().collect();
        let says_nothing = bare.contains("[]") || bare == "{}" || NOTHING.contains(&bare.trim_end_matches(['.', '。']));
        answer.is_whole &= says_nothing || !answer.findings.is_empty();
        answer.findings.truncate(MOST_FINDINGS);
        answer
    }

    fn take(&mut self, value: &Value) {
        match value {
            Value::Object(item) if item.values().any(Value::is_string) && !item.values().any(holds_items) => {
                let before = self.findings.len();
                self.findings.extend(findings_in(item));
                self.is_whole &= self.findings.len() > before;
            }
            Value::Object(wrapper) => wrapper.values().for_each(|inner| self.take(inner)),
            Value::Array(items) => items.iter().for_each(|item| self.take(item)),
            _ => {}
        }
    }
}

fn is_key(first: char) -> bool {
    first.is_ascii_lowercase()
}

fn holds_items(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().any(Value::is_object))
}

fn findings_in(item: &Map<String, Value>) -> Vec<Finding> {
    let text = |key: &str| item.get(key).and_then(Value::as_str).filter(|text| !text.trim().is_empty());
    let Some(&line) = numbers(item.get("line")).first() else { return Vec::new() };
    let vital = item.get("vital").is_some_and(|vital| vital == true || vital == "true");
    let fact = text("fact").map(|fact| (Lesson::Fact { vital }, fact));
    let term = text("term").map(|term| Lesson::Term { term: term.to_owned() }).zip(text("meaning"));
    let style = text("style").map(|style| (Lesson::Style, style));
    let replaces = numbers(item.get("replaces"));
    let finding =
        |(lesson, text): (Lesson, &str)| Finding { line, lesson, text: text.into(), replaces: replaces.clone() };
    [fact, term, style].into_iter().flatten().map(finding).collect()
}

/// The numbers in `7`, `"7"`, `"k2"` or `["k2", "k3"]`.
fn numbers(value: Option<&Value>) -> Vec<usize> {
    let written = value.map(Value::to_string).unwrap_or_default();
    written.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_can_be_read_is_kept_and_what_cannot_is_known() {
        let cases = [
            (r#"[{"line":1,"fact":"吃素"}]"#, 1, true),
            ("好的：\n```json\n[{\"line\": \"1\", \"fact\": \"吃{素}\"},]\n```\n以上。", 1, true),
            (r#"{"note":"done","items":[{"line":1,"fact":"吃素"},{"line":2,"term":"a","meaning":"b"}]}"#, 2, true),
            ("```json\n[ ]\n```", 0, true),
            ("无。", 0, true),
            (r#"[{"line":1,"fact":"吃素"},{"line":2,"fact":"住在"#, 1, false),
            (r#"[{"line":1,"fact":"吃素"},{'line':2,'fact':'住在杭州'}]"#, 1, false),
            (r#"[{"who":"A","fact":"吃素"}]"#, 0, false),
            ("A 吃素。", 0, false),
            ("", 0, false),
        ];
        for (text, count, is_whole) in cases {
            let answer = Answer::read(text);
            assert_eq!((answer.findings.len(), answer.is_whole), (count, is_whole), "{text}");
        }
    }
}
