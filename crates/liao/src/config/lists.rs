//! Lists in which several names or words were written as one item, as in `["赌博，诈骗"]`.

use serde_json::Value;

use super::problem::{Fault, KeyPath};

/// The keys whose items are sentences, or are passed on as they are.
const FREE_TEXT: [&str; 4] = ["negative_behaviors", "examples", "args", "extra_body"];

/// Each character that people part words with, and its name.
const SEPARATORS: [(char, &str); 11] = [
    ('，', "a full-width comma `，`"),
    ('、', "an enumeration comma `、`"),
    ('､', "an enumeration comma `､`"),
    ('；', "a full-width semicolon `；`"),
    ('｜', "a full-width bar `｜`"),
    ('\u{3000}', "a full-width space"),
    (',', "a comma `,`"),
    (';', "a semicolon `;`"),
    ('|', "a bar `|`"),
    ('\n', "a line break"),
    ('\t', "a tab"),
];

/// A fault for each such item. It never quotes the item, which may be a key.
pub(super) fn run_together(tree: &Value) -> Vec<Fault> {
    let mut faults = Vec::new();
    search(tree, &mut KeyPath::new(), &mut faults);
    faults
}

/// `fault`, with the likely cause as its suggestion if it is about such an item or its list.
pub(super) fn explain(fault: Fault, tree: &Value) -> Fault {
    let is_cause = |cause: &Fault| cause.path == fault.path || cause.path[..cause.path.len() - 1] == fault.path;
    match run_together(tree).into_iter().find(is_cause) {
        Some(cause) => fault.suggest(format!("{}; {ADVICE}", cause.message)),
        None => fault,
    }
}

const ADVICE: &str = "if it is several, write [\"a\", \"b\"]";

fn search(value: &Value, path: &mut KeyPath, faults: &mut Vec<Fault>) {
    let children: Vec<_> = match value {
        Value::Object(table) => table.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(place, item)| (place.to_string(), item)).collect(),
        _ => return,
    };
    for (step, child) in children.into_iter().filter(|(step, _)| !FREE_TEXT.contains(&step.as_str())) {
        path.push(step);
        if let Some(separator) = child.as_str().filter(|_| value.is_array()).and_then(separator_in) {
            let message = format!("this is one item, which holds {separator}");
            faults.push(Fault { path: path.clone(), message, suggestion: Some(ADVICE.into()) });
        }
        search(child, path, faults);
        path.pop();
    }
}

fn separator_in(item: &str) -> Option<&'static str> {
    let chars: Vec<char> = item.trim().chars().collect();
    let named = SEPARATORS.iter().find(|(separator, _)| chars.len() > 1 && chars.contains(separator));
    // Chinese has no spaces or slashes within a word.
    let is_chinese = |c: &char| ('\u{4e00}'..='\u{9fff}').contains(c);
    let between_chinese = chars.windows(3).find_map(|three| match three {
        [before, _, after] if !(is_chinese(before) && is_chinese(after)) => None,
        [_, ' ', _] => Some("a space"),
        [_, '/' | '／', _] => Some("a slash"),
        _ => None,
    });
    named.map(|(_, name)| *name).or(between_chinese)
}
