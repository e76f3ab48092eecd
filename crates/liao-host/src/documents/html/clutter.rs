//! The menus, sidebars and footers around a page's main text.

use dom_query::{Document as Tree, NodeRef};

/// What a site repeats on each of its pages, and says so.
const DECLARED: &str = "nav, body > footer, [role=navigation], [role=contentinfo], [role=search]";
/// How sites name the rest of it, in a `class` or an `id`.
const NAMES: &[&str] = &["foot", "sidebar", "copyright", "cookie", "advert", "share", "login"];
const CONTAINERS: &[&str] =
    &["html", "body", "div", "main", "article", "section", "form", "center", "table", "tbody", "tr", "td"];
const ATTACHMENTS: &[&str] = &[".pdf", ".doc", ".xls", ".ppt", "download"];
/// A page with less to say than this is read whole.
const LEAST_PROSE: usize = 100;
/// So is one with this many times as much in links: it is a list of them.
const LINKS_OF_A_LIST: usize = 2;

pub fn remove_declared(page: &Tree) {
    page.select(DECLARED).remove();
}

/// Keeps only the page's `main`, if it has one. Then follows the element that holds most of the prose inwards, and
/// removes the clutter beside it. Nothing within the main text goes, nor a title or a date next to it.
pub fn remove_around_main_text(page: &Tree) {
    let declared = page.select("main, [role=main]");
    if let [main] = declared.nodes()
        && Amount::of(main).prose * 3 > Amount::of(&page.root()).prose
        && let Some(body) = page.body()
    {
        main.remove_from_parent();
        body.remove_children();
        body.append_child(main);
    }
    let mut outer = page.root();
    let all = Amount::of(&outer);
    if all.prose < LEAST_PROSE || all.linked > all.prose * LINKS_OF_A_LIST {
        return;
    }
    loop {
        let children: Vec<_> = outer.element_children().into_iter().map(|child| (child, Amount::of(&child))).collect();
        let is_main = |(child, amount): &&(NodeRef, Amount)| {
            amount.prose * 5 > all.prose * 3 && CONTAINERS.iter().any(|name| child.has_name(name))
        };
        let Some(&(main, _)) = children.iter().find(is_main) else { return };
        for (child, amount) in &children {
            if child.id != main.id && is_clutter(child, amount) {
                child.remove_from_parent();
            }
        }
        outer = main;
    }
}

fn is_clutter(node: &NodeRef, amount: &Amount) -> bool {
    let label = format!("{} {}", node.class().unwrap_or_default(), node.id_attr().unwrap_or_default()).to_lowercase();
    let is_named = node.has_name("footer") || NAMES.iter().any(|name| label.replace("footnote", "").contains(name));
    let targets: Vec<_> = node.descendants_it().filter_map(|inner| inner.attr("href")).collect();
    let is_menu = targets.len() >= 3 && amount.linked > amount.prose;
    let is_attachment = |target: &str| ATTACHMENTS.iter().any(|sign| target.to_ascii_lowercase().contains(sign));
    let attachments = targets.iter().filter(|target| is_attachment(target)).count();
    is_named || (is_menu && attachments * 2 < targets.len())
}

/// How many characters stand outside links, and inside them.
struct Amount {
    prose: usize,
    linked: usize,
}

impl Amount {
    fn of(node: &NodeRef) -> Self {
        let count = |node: &NodeRef| node.text().chars().filter(|c| !c.is_whitespace()).count();
        let links = node.descendants_it().filter(|inner| inner.has_name("a") && inner.has_attr("href"));
        let linked = links.map(|link| count(&link)).sum();
        Self { prose: count(node).saturating_sub(linked), linked }
    }
}
