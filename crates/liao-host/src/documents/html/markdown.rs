//! A tree of HTML as Markdown, without escapes or emphasis, which would split the words that people search for.

use dom_query::NodeRef;
use url::{Position, Url};

use crate::documents::table::Table;

#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "address", "article", "aside", "blockquote", "caption", "dd", "details", "div", "dl", "dt", "figcaption", "figure",
    "footer", "form", "header", "hr", "main", "ol", "p", "section", "summary", "table", "td", "th", "tr", "ul",
];
/// Browsers stop nesting about here too. What lies deeper is read as bare text.
const MAX_DEPTH: usize = 400;
/// The most columns that one cell is taken to span.
const MAX_SPAN: usize = 50;

/// The text of `node`'s content.
pub fn of(node: &NodeRef, base: Option<&Url>) -> String {
    Writer { out: String::new(), base, depth: 0 }.inner(node)
}

/// Where an anchor leads, if that is another page.
pub fn target(anchor: &NodeRef, base: Option<&Url>) -> Option<Url> {
    let href = anchor.attr("href").filter(|href| !href.is_empty() && !href.starts_with('#'))?;
    let url = Url::options().base_url(base).parse(&href).ok()?;
    let is_here = base.is_some_and(|base| base[..Position::AfterQuery] == url[..Position::AfterQuery]);
    (matches!(url.scheme(), "http" | "https") && !is_here).then_some(url)
}

struct Writer<'a> {
    out: String,
    base: Option<&'a Url>,
    depth: usize,
}

impl Writer<'_> {
    fn inner(&self, node: &NodeRef) -> String {
        let mut writer = Writer { out: String::new(), ..*self };
        writer.children(node);
        writer.out.trim().to_owned()
    }

    fn inner_line(&self, node: &NodeRef) -> String {
        self.inner(node).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn children(&mut self, node: &NodeRef) {
        self.depth += 1;
        for child in node.children_it(false) {
            match child.node_name() {
                Some(name) if self.depth < MAX_DEPTH => self.element(&child, &name),
                _ if child.is_comment() => {}
                _ => self.words(&child.text()),
            }
        }
        self.depth -= 1;
    }

    fn element(&mut self, node: &NodeRef, name: &str) {
        match name {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                let text = self.inner_line(node);
                let marks = "#".repeat(name[1..].parse().unwrap_or(1));
                self.block(&if text.is_empty() { text } else { format!("{marks} {text}") });
            }
            "pre" => self.block(&format!("```\n{}\n```", node.text().trim_matches('\n'))),
            "br" => self.end_with("\n"),
            "a" => self.link(node),
            "sup" if node.element_children().is_empty() => self.words(&format!("^{}", node.text().trim())),
            "ol" | "ul" => self.list(node, name == "ol"),
            "table" if is_data(node) => self.table(node),
            _ if name == "li" || BLOCKS.contains(&name) => {
                self.end_with("\n\n");
                self.children(node);
                self.end_with("\n\n");
            }
            _ => self.children(node),
        }
    }

    fn words(&mut self, text: &str) {
        for c in text.chars() {
            if !c.is_whitespace() {
                self.out.push(c);
            } else if self.out.ends_with(|last: char| !last.is_whitespace()) {
                self.out.push(' ');
            }
        }
    }

    fn end_with(&mut self, ending: &str) {
        self.out.truncate(self.out.trim_end().len());
        self.out.push_str(ending);
    }

    fn block(&mut self, text: &str) {
        self.end_with("\n\n");
        self.out.push_str(text);
        self.end_with("\n\n");
    }

    fn link(&mut self, anchor: &NodeRef) {
        let Some(url) = target(anchor, self.base) else { return self.children(anchor) };
        match self.inner_line(anchor) {
            text if text.is_empty() || text == url.as_str() => self.out.push_str(&text),
            text => self.out.push_str(&format!("[{text}]({url})")),
        }
    }

    fn list(&mut self, list: &NodeRef, is_numbered: bool) {
        let mut number: u64 = list.attr("start").and_then(|start| start.parse().ok()).unwrap_or(1);
        let mut items = String::new();
        for item in list.children_it(false).filter(|item| !item.is_comment()) {
            let text = if item.is_text() { item.text().trim().to_owned() } else { self.item(&item) };
            if !text.is_empty() {
                let marker = if is_numbered { format!("{number}.") } else { "-".into() };
                items.push_str(&format!("{marker} {}\n", text.replace("\n\n", "\n").replace('\n', "\n  ")));
                number = number.saturating_add(1);
            }
        }
        self.block(&items);
    }

    /// Pages put more than `li` into their lists.
    fn item(&self, item: &NodeRef) -> String {
        let mut writer = Writer { out: String::new(), depth: self.depth + 1, ..*self };
        writer.element(item, &item.node_name().unwrap_or_default());
        writer.out.trim().to_owned()
    }

    fn table(&mut self, node: &NodeRef) {
        let mut text = String::new();
        let mut table = Table::new(&mut text);
        // For each column, the cell that reaches down into the next rows, and into how many.
        let mut above: Vec<(String, usize)> = Vec::new();
        for row in node.descendants_it().filter(|row| row.has_name("tr") || row.has_name("caption")) {
            if row.has_name("caption") {
                table.row([self.inner_line(&row)]);
                continue;
            }
            let mut column = 0;
            for cell in row.element_children() {
                let span = |name| cell.attr(name).and_then(|span| span.parse().ok()).unwrap_or(1_usize).max(1);
                column += above.iter().skip(column).take_while(|(_, rows)| *rows > 0).count();
                let end = column + span("colspan").min(MAX_SPAN);
                above.resize(above.len().max(end), (String::new(), 0));
                above[column..end].fill((String::new(), span("rowspan")));
                above[column].0 = self.inner_line(&cell);
                column = end;
            }
            table.row(above.iter().map(|(text, rows)| if *rows > 0 { text.as_str() } else { "" }));
            above.iter_mut().for_each(|(_, rows)| *rows = rows.saturating_sub(1));
        }
        table.finish();
        self.block(&text);
    }
}

/// Older sites lay their whole pages out with tables.
fn is_data(table: &NodeRef) -> bool {
    !table.descendants_it().any(|inner| ["table", "h1", "h2", "h3", "pre"].iter().any(|name| inner.has_name(name)))
}
