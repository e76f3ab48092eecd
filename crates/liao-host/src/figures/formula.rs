//! Lays a formula out with RaTeX, and breaks one that is too wide for a phone into lines.

use std::{collections::HashMap, sync::Arc};

use ratex_layout::{FallbackGlyphMetrics, LayoutBox, LayoutOptions};
use ratex_parser::{
    Mode, ParseNode,
    parse_node::{ArrayTag, AtomFamily, StyleStr},
};
use ratex_types::{color::Color, display_item::DisplayItem, path_command::PathCommand};
use zeno::{Command, Fill};

use super::{
    fonts::Fonts,
    sketch::{Colour, INK, LINE_EMS, Paint, Sketch},
};

const LINE_GAP_EMS: f32 = 0.55;
const INDENT_EMS: f32 = 1.0;
/// Rows that are lined up read so much better that they may be this wide before they are broken.
const ALIGNED_EMS: f32 = 24.0;
const KINDS_OF_BREAK: usize = 4;
const WORST_BREAK: usize = 3 * KINDS_OF_BREAK;
/// What LaTeX has and KaTeX lacks, with the nearest that it has.
const EQUIVALENTS: [(&str, &str); 5] = [
    ("{eqnarray", "{align"),
    ("{multline", "{gather"),
    // A chat has nothing that refers to an equation's number.
    ("{align}", "{align*}"),
    ("{gather}", "{gather*}"),
    ("{equation}", "{equation*}"),
];
/// With these a picture could say what the formula's words in the log do not.
const REFUSED: &str =
    "char @char def gdef edef xdef let futurelet newcommand renewcommand providecommand includegraphics";
const MACROS: &str = r"\def\label#1{}\def\mbox#1{\text{#1}}";

/// A formula that stands apart.
pub fn display(latex: &str, fonts: &Fonts) -> Option<Sketch> {
    let nodes = parse(latex)?;
    let setter = Setter::new(latex, fonts);
    let rows = rows(&nodes);
    let is_aligned = rows.len() > 1 && !nodes.iter().any(is_line_break);
    let fits = setter.width(&nodes) <= if is_aligned { ALIGNED_EMS } else { LINE_EMS };
    if fits && !nodes.iter().any(is_line_break) {
        return setter.sketch(&nodes);
    }
    let mut lines = Vec::new();
    for line in rows.iter().flat_map(|row| setter.lines(row, 0)) {
        let goes_on = line.first().is_some_and(|first| family(first).is_some());
        let indent = if goes_on && !lines.is_empty() { INDENT_EMS } else { 0.0 };
        // After an empty group, a sign that starts a line is spaced as one between two terms.
        let start = goes_on.then(|| group(Vec::new()));
        lines.push((indent, setter.sketch(&start.into_iter().chain(line.iter().cloned()).collect::<Vec<_>>())?));
    }
    Some(Sketch::stack(lines, LINE_GAP_EMS))
}

/// A formula among words. It is set as large as one that stands apart, since small fractions blur on a phone.
pub fn inline(latex: &str, fonts: &Fonts) -> Option<Sketch> {
    Setter::new(latex, fonts).sketch(&parse(latex)?)
}

fn parse(latex: &str) -> Option<Vec<ParseNode>> {
    let mut names =
        latex.split('\\').skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphabetic() && c != '@').next());
    if names.any(|name| REFUSED.split(' ').any(|refused| refused == name)) {
        return None;
    }
    let latex = EQUIVALENTS.iter().fold(latex.to_owned(), |latex, (lacked, nearest)| latex.replace(lacked, nearest));
    // To TeX a bare `%` hides the rest of the line, but a model means per cent.
    let latex = latex.replace("\\%", "%").replace('%', "\\%");
    // RaTeX sets a tag right against the formula, where `V (1)` would read as a function.
    let spaced = |node| match node {
        ParseNode::Tag { tag, .. } => tagged(&tag),
        node => vec![node],
    };
    Some(ratex_parser::parse(&format!("{MACROS}{latex}")).ok()?.into_iter().flat_map(spaced).collect())
}

/// The formula's rows, each as one list of nodes, whether `\\` or an environment such as `aligned` parts them.
fn rows(nodes: &[ParseNode]) -> Vec<Vec<ParseNode>> {
    match unwrapped(nodes) {
        [ParseNode::Array { body, col_separation_type, tags, .. }]
            if col_separation_type.is_some() || body.iter().all(|cells| cells.len() == 1) =>
        {
            let row = |(place, cells): (usize, &Vec<ParseNode>)| {
                let nodes = cells.iter().flat_map(|cell| unwrapped(std::slice::from_ref(cell)));
                let tag = match tags.as_ref().and_then(|tags| tags.get(place)) {
                    Some(ArrayTag::Explicit(tag)) => tagged(tag),
                    _ => Vec::new(),
                };
                nodes.filter(|node| !is_empty_group(node)).cloned().chain(tag).collect()
            };
            body.iter().enumerate().map(row).collect()
        }
        nodes => nodes.split(is_line_break).map(<[_]>::to_vec).collect(),
    }
}

fn tagged(tag: &[ParseNode]) -> Vec<ParseNode> {
    [ratex_parser::parse("\\quad").unwrap_or_default(), tag.to_vec()].concat()
}

/// `nodes` without the groups that hold all of them.
fn unwrapped(nodes: &[ParseNode]) -> &[ParseNode] {
    match nodes {
        [ParseNode::OrdGroup { body, .. } | ParseNode::Styling { style: StyleStr::Display, body, .. }] => {
            unwrapped(body)
        }
        _ => nodes,
    }
}

fn group(body: Vec<ParseNode>) -> ParseNode {
    ParseNode::OrdGroup { mode: Mode::Math, body, semisimple: None, loc: None }
}

fn is_empty_group(node: &ParseNode) -> bool {
    matches!(node, ParseNode::OrdGroup { body, .. } if body.is_empty())
}

fn is_line_break(node: &ParseNode) -> bool {
    matches!(node, ParseNode::Cr { .. })
}

/// That of a relation or of a sign between terms.
fn family(node: &ParseNode) -> Option<AtomFamily> {
    match node {
        ParseNode::Atom { family: family @ (AtomFamily::Rel | AtomFamily::Bin), .. } => Some(*family),
        _ => None,
    }
}

/// How bad a break between two nodes is: after a wide space, before a relation, before a sign, after a comma or
/// within words. Each bracket that is open makes it worse than all of those.
fn badness(before: &ParseNode, after: &ParseNode) -> Option<usize> {
    let is_wide_space = |node: &ParseNode| match node {
        ParseNode::Kern { dimension, .. } => dimension.unit == "em" && dimension.number >= 1.0,
        _ => false,
    };
    match (before, after, family(after)) {
        _ if is_wide_space(before) && !is_wide_space(after) => Some(0),
        (_, _, Some(AtomFamily::Rel)) => Some(1),
        (_, _, Some(_)) if family(before).is_none() => Some(2),
        (ParseNode::Atom { family: AtomFamily::Punct, .. } | ParseNode::Text { .. }, ..) => Some(3),
        _ => None,
    }
}

/// `nodes`, cut at every break that is no worse than `worst`.
fn pieces(nodes: &[ParseNode], worst: usize) -> impl Iterator<Item = &[ParseNode]> {
    let mut open = 0_usize;
    nodes.chunk_by(move |before, after| {
        let base = if let ParseNode::SupSub { base: Some(base), .. } = before { &**base } else { before };
        match base {
            ParseNode::Atom { family: AtomFamily::Open, .. } => open += 1,
            ParseNode::Atom { family: AtomFamily::Close, .. } => open = open.saturating_sub(1),
            _ => {}
        }
        badness(before, after).is_none_or(|badness| badness + open * KINDS_OF_BREAK > worst)
    })
}

struct Setter<'a> {
    fonts: &'a Fonts,
    /// Of the characters that KaTeX's fonts may lack.
    metrics: Arc<HashMap<char, FallbackGlyphMetrics>>,
}

impl<'a> Setter<'a> {
    fn new(latex: &str, fonts: &'a Fonts) -> Self {
        let measured = |character: char| {
            let glyph = fonts.text(character)?;
            let [width, height, depth] = [glyph.advance, glyph.height, glyph.depth.max(0.0)].map(f64::from);
            Some((character, FallbackGlyphMetrics { width, height, depth }))
        };
        let metrics = Arc::new(latex.chars().filter(|character| !character.is_ascii()).filter_map(measured).collect());
        Self { fonts, metrics }
    }

    fn lay_out(&self, nodes: &[ParseNode]) -> LayoutBox {
        ratex_layout::layout_with_fallback_metrics(nodes, &LayoutOptions::default(), self.metrics.clone())
    }

    fn width(&self, nodes: &[ParseNode]) -> f32 {
        self.lay_out(nodes).width as f32
    }

    /// `nodes` as lines that fit, with the least bad breaks from `worst` on.
    fn lines<'n>(&self, nodes: &'n [ParseNode], worst: usize) -> Vec<&'n [ParseNode]> {
        let fits = |nodes: &[ParseNode]| self.width(nodes) <= LINE_EMS - INDENT_EMS;
        if worst > WORST_BREAK || self.width(nodes) <= LINE_EMS {
            return vec![nodes];
        }
        let mut lines = Vec::new();
        let mut start = 0;
        let mut end = 0;
        for piece in pieces(nodes, worst) {
            // A short left side, such as `f(x)`, does not get a line to itself.
            let is_short = || start == 0 && self.width(&nodes[..end]) < LINE_EMS / 5.0 && !fits(piece);
            if end > start && !fits(&nodes[start..end + piece.len()]) && !is_short() {
                lines.extend(self.lines(&nodes[start..end], worst + 1));
                start = end;
            }
            end += piece.len();
        }
        lines.extend(self.lines(&nodes[start..], worst + 1));
        lines
    }

    fn sketch(&self, nodes: &[ParseNode]) -> Option<Sketch> {
        let laid_out = self.lay_out(nodes);
        ratex_layout::validate_layout(&laid_out).ok()?;
        let list = ratex_layout::to_display_list(&laid_out);
        let mut sketch = Sketch::blank(list.width as f32, list.height as f32, list.depth as f32);
        let at = |x: f64, y: f64| [x as f32, (y - list.height) as f32];
        for item in &list.items {
            match *item {
                DisplayItem::GlyphPath { x, y, scale, ref font, char_code, color } => {
                    sketch.add_glyph(&*self.fonts.maths(font, char_code)?, at(x, y), scale as f32, colour(color));
                }
                DisplayItem::Line { x, y, width, thickness, color, .. } => {
                    sketch.add_rectangle(at(x, y - thickness / 2.0), [width as f32, thickness as f32], colour(color));
                }
                DisplayItem::Rect { x, y, width, height, color } => {
                    sketch.add_rectangle(at(x, y), [width as f32, height as f32], colour(color));
                }
                DisplayItem::Path { x, y, ref commands, fill, color } => {
                    let paint = if fill { Paint::Fill(Fill::EvenOdd) } else { Paint::Stroke };
                    // The parts of an arrow overlap, and would cancel out if they were filled as one.
                    for part in commands.chunk_by(|_, next| !matches!(next, PathCommand::MoveTo { .. })) {
                        sketch.add_path(part.iter().map(command).collect(), at(x, y), paint, colour(color));
                    }
                }
            }
        }
        Some(sketch)
    }
}

/// As it looks on white.
fn colour(color: Color) -> Colour {
    let on_white = |channel: f32| (255.0 * (1.0 - color.a * (1.0 - channel))) as u8;
    if color == Color::BLACK { INK } else { [color.r, color.g, color.b].map(on_white) }
}

fn command(command: &PathCommand) -> Command {
    let point = |x: f64, y: f64| [x as f32, y as f32].into();
    match *command {
        PathCommand::MoveTo { x, y } => Command::MoveTo(point(x, y)),
        PathCommand::LineTo { x, y } => Command::LineTo(point(x, y)),
        PathCommand::QuadTo { x1, y1, x, y } => Command::QuadTo(point(x1, y1), point(x, y)),
        PathCommand::CubicTo { x1, y1, x2, y2, x, y } => Command::CurveTo(point(x1, y1), point(x2, y2), point(x, y)),
        PathCommand::Close => Command::Close,
    }
}
