//! The lines between two `---` at the top of a Markdown file, where a saved web page keeps its title and address.

/// Anything longer is two rules with text between them.
const MOST_BYTES: usize = 8000;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct FrontMatter {
    pub title: Option<String>,
    pub source: Option<String>,
}

impl FrontMatter {
    /// Takes these two out of `text`. Other lines stay, to be searched like the rest.
    pub fn take(text: &mut String) -> Self {
        let mut found = Self::default();
        let start = &text[..text.floor_char_boundary(MOST_BYTES)];
        let Some((block, _)) = start.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")) else {
            return found;
        };
        let mut others = String::new();
        for line in block.lines() {
            match line.split_once(": ").map(|(key, value)| (key, value.trim().trim_matches(['"', '\'']))) {
                Some(("title", title)) => found.title = Some(title.to_owned()),
                Some(("source", source)) if source.starts_with("http") => found.source = Some(source.to_owned()),
                _ => others.extend([line, "\n"]),
            }
        }
        let end = "---\n".len() + block.len() + "\n---\n".len();
        text.replace_range(..end, &others);
        found
    }

    /// `text` with this at its top.
    pub fn put_before(&self, text: &str) -> String {
        let line = |key, value: &Option<String>| {
            value
                .as_ref()
                .map_or_else(String::new, |value| format!("{key}: {}\n", value.replace(char::is_control, " ")))
        };
        format!("---\n{}{}---\n{text}", line("title", &self.title), line("source", &self.source))
    }
}
