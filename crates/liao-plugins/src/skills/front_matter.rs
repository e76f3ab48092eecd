//! The YAML at the start of a `SKILL.md`.

use std::collections::HashMap;

use yaml_rust2::{Event, ScanError, parser::Parser};

use super::problem::Fault;

const FENCE: &str = "---";

pub struct SkillFile<'a> {
    /// The keys of the front matter that hold a text.
    pub fields: HashMap<String, String>,
    pub body: &'a str,
}

pub fn parse(text: &str) -> Result<SkillFile<'_>, Fault> {
    let mut lines = text.split_inclusive('\n');
    let is_fence = |line: &str| line.trim_end() == FENCE;
    let opening = lines.next().filter(|line| is_fence(line)).ok_or(Fault::NoFrontMatter)?;
    let yaml: String = lines.take_while(|line| !is_fence(line)).collect();
    let body = text[opening.len() + yaml.len()..].strip_prefix(FENCE).ok_or(Fault::NoFrontMatter)?;
    let fields = fields(&yaml).or_else(|error| fields(&with_literal_description(&yaml)).or(Err(error)));
    let not_yaml = |error: ScanError| Fault::NotYaml { line: error.marker().line() + 1, words: error.info().into() };
    Ok(SkillFile { fields: fields.map_err(not_yaml)?, body: body.trim() })
}

/// Only events are read, so an alias is never expanded.
fn fields(yaml: &str) -> Result<HashMap<String, String>, ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let mut depth = 0;
    // The keys and values of the outermost mapping, in turn.
    let mut nodes = Vec::new();
    loop {
        match parser.next_token()?.0 {
            Event::StreamEnd => break,
            Event::Scalar(text, ..) if depth == 1 => nodes.push(Some(text)),
            Event::Alias(_) if depth == 1 => nodes.push(None),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                nodes.extend((depth == 1).then_some(None));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    Ok(nodes.chunks_exact(2).filter_map(|pair| pair[0].clone().zip(pair[1].clone())).collect())
}

/// Many published descriptions read `Use when: …` without quotes. That is not YAML, but other agents take it.
fn with_literal_description(yaml: &str) -> String {
    let literal = |line: &str| match line.strip_prefix("description: ") {
        Some(text) if text.starts_with(char::is_alphanumeric) => format!("description: >\n {text}"),
        _ => line.to_owned(),
    };
    yaml.split_inclusive('\n').map(literal).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_read_in_every_style() {
        for description in [
            "Use when: asked",
            "'Use when: asked' # quoted",
            "\"Use when\\x3a asked\"",
            ">-\n  Use when:\n  asked",
            "|\n  Use when: asked",
        ] {
            let text =
                format!("---\nmetadata:\n  name: other\ndescription: {description}\nname: a\n--- \n\nBody\n---\nEnd\n");
            let file = parse(&text).unwrap();
            assert_eq!(file.fields["description"].trim(), "Use when: asked");
            assert_eq!((file.fields["name"].as_str(), file.body), ("a", "Body\n---\nEnd"));
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for text in ["", "# Title\n", "---\nname: a\n", "---"] {
            assert_eq!(parse(text).err(), Some(Fault::NoFrontMatter), "{text}");
        }
        let text = "---\nname: a\nlicense: a: b\ndescription: c\n---\n";
        assert!(matches!(parse(text).err(), Some(Fault::NotYaml { line: 3, .. })));
    }
}
