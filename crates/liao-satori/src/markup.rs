//! Satori's markup, which resembles XHTML. A tag without its partner is text.

use std::borrow::Cow;

/// Deeper tags are text.
const MOST_DEPTH: usize = 16;

#[derive(Debug, PartialEq)]
pub enum Node<'a> {
    /// Still escaped.
    Text(&'a str),
    Element(Element<'a>),
}

#[derive(Debug, PartialEq)]
pub struct Element<'a> {
    pub name: &'a str,
    attributes: &'a str,
    pub children: Vec<Node<'a>>,
}

impl<'a> Element<'a> {
    pub fn attribute(&self, wanted: &str) -> Option<Cow<'a, str>> {
        let mut rest = self.attributes;
        loop {
            let (names, value) = rest.split_once('=')?;
            let quote = value.chars().next().filter(|mark| matches!(mark, '"' | '\''))?;
            let (value, after) = value[1..].split_once(quote)?;
            // Attributes without a value may stand before it.
            if names.split_whitespace().next_back() == Some(wanted) {
                return Some(unescape(value));
            }
            rest = after;
        }
    }
}

pub fn parse(mut content: &str) -> Vec<Node<'_>> {
    // What has been read, with the opening tags as text; and where those stand that may yet be closed.
    let mut nodes = Vec::new();
    let mut open: Vec<(usize, &str, &str)> = Vec::new();
    while let Some(end) = content.find('>') {
        let start = content[..end].rfind('<').unwrap_or(end + 1);
        let (text, tag) = content[..=end].split_at(start);
        content = &content[end + 1..];
        nodes.extend((!text.is_empty()).then_some(Node::Text(text)));
        let Some(inner) = tag.strip_prefix('<').and_then(|tag| tag.strip_suffix('>')) else { continue };
        let (name, attributes) =
            inner.trim_end_matches('/').split_once(char::is_whitespace).unwrap_or((inner.trim_end_matches('/'), ""));
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic());
        let closed = name.strip_prefix('/').and_then(|name| open.iter().rposition(|(_, opened, _)| *opened == name));
        if let Some(depth) = closed {
            let (place, name, attributes) = open[depth];
            open.truncate(depth);
            let children = nodes.split_off(place + 1);
            nodes[place] = Node::Element(Element { name, attributes, children });
        } else if is_name && inner.ends_with('/') {
            nodes.push(Node::Element(Element { name, attributes, children: Vec::new() }));
        } else {
            open.extend((is_name && open.len() < MOST_DEPTH).then_some((nodes.len(), name, attributes)));
            nodes.push(Node::Text(tag));
        }
    }
    nodes.extend((!content.is_empty()).then_some(Node::Text(content)));
    nodes
}

/// `text` as markup that shows it, within an attribute too.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn unescape(text: &str) -> Cow<'_, str> {
    let Some((first, rest)) = text.split_once('&') else { return text.into() };
    let mut plain = first.to_owned();
    for piece in rest.split('&') {
        match piece.split_once(';').and_then(|(name, rest)| Some((character(name)?, rest))) {
            Some((character, rest)) => plain.extend([character].into_iter().chain(rest.chars())),
            None => plain.extend(["&", piece]),
        }
    }
    plain.into()
}

fn character(name: &str) -> Option<char> {
    match name {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        _ => {
            let number = name.strip_prefix('#')?;
            char::from_u32(
                number.strip_prefix('x').map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16)).ok()?,
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_without_its_partner_is_text() {
        let bold =
            Node::Element(Element { name: "b", attributes: "", children: ["x", "<i>", "y"].map(Node::Text).into() });
        let expected = [Node::Text("1 < 2 "), bold, Node::Text("</u>"), Node::Text(" >"), Node::Text(" <")];
        assert_eq!(parse("1 < 2 <b>x<i>y</b></u> > <"), expected);
    }

    #[test]
    fn an_attribute_is_not_found_within_another() {
        let nodes = parse(r#"<at forward name='a id="1"' id="&quot;2&#38;&#x41;&amp;lt;"/>"#);
        let [Node::Element(at)] = &nodes[..] else { panic!("{nodes:?}") };
        assert_eq!(at.attribute("id").unwrap(), "\"2&A&lt;");
        assert_eq!(at.attribute("type"), None);
    }

    #[test]
    fn what_is_escaped_stays_text() {
        let text = r#"<at type="all"/> &lt; a&b"#;
        assert_eq!(parse(&escape(text)), [Node::Text(&escape(text))]);
        assert_eq!(unescape(&escape(text)), text);
    }
}
