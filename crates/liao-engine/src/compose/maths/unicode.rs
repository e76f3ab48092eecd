//! Writes LaTeX as plain text, such as `x = (-b ± √(b² - 4ac))/(2a)`.
//!
//! This is what is sent when a formula cannot be drawn, so unlike a real parser it takes any input, however broken.

use super::{
    atom::{Atom, Class},
    spacing::{as_factor, as_product, join},
    symbols,
};

/// What is nested deeper loses its structure.
const DEEPEST: usize = 40;

pub fn to_unicode(latex: &str) -> String {
    let mut reader = Reader { rest: latex, depth: 0, in_text: false, layout: Layout::LINES };
    let mut atoms = Vec::new();
    while !reader.rest.is_empty() {
        atoms.extend(reader.sequence());
    }
    let text = join(&atoms);
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// What parts the cells and the rows of an environment.
#[derive(Clone, Copy)]
struct Layout {
    cells: &'static str,
    rows: &'static str,
}

impl Layout {
    const LINES: Self = Self { cells: " ", rows: "\n" };
    const MATRIX: Self = Self { cells: ", ", rows: "; " };
    const TABLE: Self = Self { cells: " | ", rows: "\n" };
}

struct Reader<'a> {
    rest: &'a str,
    depth: usize,
    /// Whether this is within `\text`, where spaces count.
    in_text: bool,
    layout: Layout,
}

impl<'a> Reader<'a> {
    /// Reads up to and including the next `}` or `\end{…}`.
    fn sequence(&mut self) -> Vec<Atom> {
        let mut atoms: Vec<Atom> = Vec::new();
        while !self.rest.is_empty() && !self.skip("}") {
            if self.skip("\\end") {
                self.verbatim();
                break;
            }
            if self.skip("\\over ") {
                return vec![fraction(join(&atoms), self.nested(|reader| join(&reader.sequence())))];
            }
            if self.rest.starts_with(['^', '_']) && !self.in_text {
                let base = atoms.pop().unwrap_or(Atom::ordinary(""));
                atoms.push(self.with_scripts(base));
            } else if self.skip("&") {
                self.part(&mut atoms, self.layout.cells);
            } else if self.skip("\\\\") {
                self.optional();
                self.part(&mut atoms, self.layout.rows);
            } else {
                atoms.extend(self.item());
            }
        }
        atoms
    }

    fn part(&self, atoms: &mut Vec<Atom>, separator: &str) {
        if separator.trim().is_empty() {
            return atoms.push(Atom::new(Class::Space, separator));
        }
        while atoms.pop_if(|last| matches!(last.class, Class::Punctuation | Class::Space)).is_some() {}
        if !self.rest.trim_start().starts_with("\\end") {
            atoms.push(Atom::new(Class::Opening, separator));
        }
    }

    /// One character, command or group.
    fn item(&mut self) -> Vec<Atom> {
        let Some(character) = self.rest.chars().next() else { return Vec::new() };
        self.rest = &self.rest[character.len_utf8()..];
        match character {
            '{' => self.nested(Self::sequence),
            '\\' => self.nested(Self::command),
            '$' => {
                self.in_text = !self.in_text;
                Vec::new()
            }
            _ if character.is_whitespace() => self.in_text.then(Atom::space).into_iter().collect(),
            _ if self.in_text => vec![Atom::ordinary(character)],
            _ => vec![Atom::of(character)],
        }
    }

    fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == DEEPEST {
            self.name();
            return T::default();
        }
        let outer = (self.in_text, self.layout);
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        (self.in_text, self.layout) = outer;
        read
    }

    fn command(&mut self) -> Vec<Atom> {
        let name = self.name();
        let atom = match name {
            "frac" | "dfrac" | "tfrac" | "cfrac" => fraction(self.argument(), self.argument()),
            "binom" | "dbinom" | "tbinom" => Atom::ordinary(format!("C({}, {})", self.argument(), self.argument())),
            "sqrt" => self.root(),
            "begin" => self.environment(),
            "text" | "textbf" | "textit" | "textrm" | "texttt" | "textsf" | "mbox" => {
                self.rest = self.rest.trim_start();
                self.in_text = true;
                Atom::ordinary(self.item().iter().map(|atom| atom.text.as_str()).collect::<String>())
            }
            "operatorname" => {
                let class = if self.skip("*") { Class::Operator } else { Class::Function };
                Atom::new(class, self.argument())
            }
            "mathbb" => {
                let letters = self.argument();
                Atom::ordinary(symbols::double_struck(&letters).unwrap_or(letters))
            }
            "not" => {
                let sign = self.argument();
                Atom::new(Class::Relation, symbols::negated(&sign).unwrap_or(format!("{sign}\u{338}")))
            }
            "boxed" | "fbox" => Atom::ordinary(format!("【{}】", self.argument())),
            "pmod" => Atom::new(Class::Closing, format!(" (mod {})", self.argument())),
            "tag" => Atom::new(Class::Closing, format!("  ({})", self.argument())),
            "ce" | "pu" => Atom::ordinary(symbols::chemistry(self.verbatim())),
            "xrightarrow" => self.labelled_sign("→"),
            "xleftarrow" => self.labelled_sign("←"),
            "xlongequal" => self.labelled_sign("="),
            "xrightleftharpoons" => self.labelled_sign("⇌"),
            "overset" | "underset" | "stackrel" => {
                let label = self.argument();
                Atom::new(Class::Relation, format!("{}({label})", self.argument()))
            }
            "overbrace" | "underbrace" => self.braced(),
            "quad" | "qquad" => Atom::new(Class::Space, "  "),
            "," | ";" | ":" | " " | "\n" | "enspace" | "thinspace" => Atom::space(),
            "" | "newline" | "\\" => Atom::new(Class::Space, "\n"),
            "{" => Atom::new(Class::Opening, name),
            "}" => Atom::new(Class::Closing, name),
            _ => return self.other_command(name),
        };
        vec![atom]
    }

    fn other_command(&mut self, name: &str) -> Vec<Atom> {
        if let Some(mark) = symbols::accent(name) {
            let base = self.argument();
            let marks_each = matches!(name, "overline" | "cancel" | "bcancel");
            let marked = base.chars().flat_map(|c| [c, mark]).collect();
            return vec![Atom::ordinary(if marks_each { marked } else { format!("{base}{mark}") })];
        }
        match name {
            _ if symbols::sizes_a_bracket(name) => {
                self.skip(".");
            }
            "color" | "textcolor" | "label" | "phantom" | "vphantom" | "hphantom" | "hspace" | "vspace" | "cline" => {
                self.verbatim();
            }
            _ if symbols::only_styles(name) => {}
            _ => {
                let class = if name.len() > 1 { Class::Function } else { Class::Ordinary };
                return vec![symbols::symbol(name).unwrap_or(Atom::new(class, name))];
            }
        }
        Vec::new()
    }

    fn root(&mut self) -> Atom {
        let sign = match self.optional().as_str() {
            "" | "2" => "√".into(),
            "3" => "∛".into(),
            index => symbols::raised(index).unwrap_or(format!("({index})")) + "√",
        };
        Atom::new(Class::OpenEnded, sign + &as_factor(self.argument()))
    }

    /// A label in parentheses would read as a factor.
    fn braced(&mut self) -> Atom {
        let body = as_product(self.argument());
        let has_label = self.skip("_") || self.skip("^");
        Atom::ordinary(if has_label { format!("{body} [← {}]", self.argument()) } else { body })
    }

    /// An arrow with the conditions of a reaction, say.
    fn labelled_sign(&mut self, sign: &str) -> Atom {
        let below = self.optional();
        let labels: Vec<_> = [self.argument(), below].into_iter().filter(|label| !label.is_empty()).collect();
        Atom::new(
            Class::Relation,
            if labels.is_empty() { sign.into() } else { format!("{sign}({})", labels.join(", ")) },
        )
    }

    fn environment(&mut self) -> Atom {
        let name = self.verbatim().trim_end_matches('*');
        if matches!(name, "array" | "tabular" | "alignat" | "alignedat") {
            self.verbatim();
        }
        let is_ruled = self.rest.split("\\end").next().is_some_and(|body| body.contains("\\hline"));
        let (open, layout, close) = match name {
            "pmatrix" => ("(", Layout::MATRIX, ")"),
            "bmatrix" => ("[", Layout::MATRIX, "]"),
            "vmatrix" => ("|", Layout::MATRIX, "|"),
            "Vmatrix" => ("‖", Layout::MATRIX, "‖"),
            "cases" | "dcases" | "Bmatrix" => ("{ ", Layout::MATRIX, " }"),
            "array" | "tabular" if is_ruled => ("", Layout::TABLE, ""),
            "array" | "matrix" | "smallmatrix" => ("", Layout::MATRIX, ""),
            _ => ("", Layout::LINES, ""),
        };
        self.layout = layout;
        Atom::ordinary(format!("{open}{}{close}", join(&self.sequence())))
    }

    fn with_scripts(&mut self, base: Atom) -> Atom {
        let mut lower = String::new();
        let mut upper = String::new();
        while self.rest.trim_start().starts_with(['^', '_']) {
            self.rest = self.rest.trim_start();
            let script = if self.rest.starts_with('^') { &mut upper } else { &mut lower };
            self.rest = &self.rest[1..];
            script.push_str(&without_spaces_at_signs(&self.argument()));
        }
        let lowered = symbols::lowered(&lower);
        let raised = symbols::raised(&upper.replace(['⊤', '⊺'], "T"));
        let is_small = lowered.is_some() && raised.is_some();
        if base.class == Class::Operator && !(is_small && base.text.chars().count() == 1) {
            let to = if lower.is_empty() || upper.is_empty() { "" } else { "→" };
            return Atom::new(Class::Operator, format!("{}({lower}{to}{upper})", base.text));
        }
        let text = if base.class == Class::Fraction { format!("({})", base.text) } else { base.text };
        let lower = lowered.unwrap_or_else(|| format!("_{}", as_factor(lower)));
        let upper = raised.unwrap_or_else(|| format!("^{}", as_factor(upper)));
        let class = match base.class {
            Class::Function | Class::Operator => base.class,
            _ if is_small => Class::Ordinary,
            _ => Class::OpenEnded,
        };
        Atom::new(class, text + &lower + &upper)
    }

    fn argument(&mut self) -> String {
        self.rest = self.rest.trim_start();
        // `\mathrm` and its like leave their group to be read next.
        loop {
            if self.rest.is_empty() || self.rest.starts_with('}') {
                return String::new();
            }
            let is_command = self.rest.starts_with('\\');
            let atoms = self.item();
            if !is_command || !atoms.is_empty() {
                return join(&atoms);
            }
        }
    }

    /// What stands between `[` and `]`, if those follow.
    fn optional(&mut self) -> String {
        let Some((inner, rest)) = self.rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
            return String::new();
        };
        self.rest = inner;
        let text = self.nested(|reader| join(&reader.sequence()));
        self.rest = rest;
        text
    }

    /// The source of the group that follows, if one does.
    fn verbatim(&mut self) -> &'a str {
        let Some(inner) = self.rest.trim_start().strip_prefix('{') else { return "" };
        let mut depth = 1;
        let closes = |c: char| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        };
        let (source, rest) = inner.split_once(closes).unwrap_or((inner, ""));
        self.rest = rest;
        source
    }

    /// The letters of a command's name, or else its one character.
    fn name(&mut self) -> &'a str {
        let letters = self.rest.len() - self.rest.trim_start_matches(|c: char| c.is_ascii_alphabetic()).len();
        let name;
        (name, self.rest) = self.rest.split_at(self.rest.ceil_char_boundary(letters.max(1)));
        name
    }

    fn skip(&mut self, mark: &str) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }
}

fn fraction(numerator: String, denominator: String) -> Atom {
    Atom::new(Class::Fraction, format!("{}/{}", as_product(numerator), as_factor(denominator)))
}

/// Scripts are set tightly, as in `lim(x→0)`. Words keep their spaces.
fn without_spaces_at_signs(text: &str) -> String {
    let mut tight = String::new();
    for word in text.split(' ') {
        if tight.ends_with(char::is_alphanumeric) && word.starts_with(char::is_alphanumeric) {
            tight.push(' ');
        }
        tight.push_str(word);
    }
    tight
}
