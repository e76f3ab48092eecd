//! Tells formulas from prices, shell variables, paths and faces. In doubt a text is no formula, and stays as it is.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::symbols;

/// The end of a formula is looked for this far.
const LONGEST_BYTES: usize = 8000;
/// After this many delimiters that open nothing, a text is not worth that search any more.
const MOST_MISSES: usize = 300;
const MATH_FENCE: &str = "```math";
/// Those that are a formula without any delimiter around them.
const ENVIRONMENTS: &str = "align alignat aligned array Bmatrix bmatrix cases eqnarray equation gather gathered \
                            matrix multline pmatrix split Vmatrix vmatrix";

pub struct Formula {
    /// Where it stands, with its delimiters.
    pub range: Range<usize>,
    pub latex: String,
    /// Whether it is set apart from the text.
    pub is_display: bool,
}

#[derive(Default)]
pub struct Found {
    pub formulas: Vec<Formula>,
    /// Where a display formula begins that later text may close.
    pub open_from: Option<usize>,
}

/// The formulas of a Markdown text, outside its code.
pub fn find(text: &str) -> Found {
    let mut finder = Finder { text, found: Found::default(), misses: 0 };
    if !may_have_formula(text) {
        return finder.found;
    }
    let code = code(text);
    let fenced: Vec<_> = code.iter().filter_map(|block| fenced_formula(text, block)).collect();
    let mut code = code.into_iter().peekable();
    let mut done = 0;
    for (at, _) in text.match_indices(['$', '\\', '{']) {
        while code.next_if(|code| code.end <= at).is_some() {}
        if at >= done && code.peek().is_none_or(|code| at < code.start) {
            done = finder.read(at);
        }
    }
    finder.found.formulas.extend(fenced);
    finder.found.formulas.sort_by_key(|formula| formula.range.start);
    finder.found
}

/// A quick test, which most answers fail.
pub fn may_have_formula(text: &str) -> bool {
    text.contains(['$', '\\', '{']) || text.contains(MATH_FENCE)
}

/// GitHub's way to set a formula apart. A block that is marked `latex` is code that someone wants to copy.
fn fenced_formula(text: &str, block: &Range<usize>) -> Option<Formula> {
    let source = text[block.clone()].trim_end();
    let (info, body) = source.strip_prefix(MATH_FENCE)?.split_once('\n')?;
    let latex = body.strip_suffix("```")?.trim().to_owned();
    info.trim().is_empty().then(|| Formula { range: block.start..block.start + source.len(), latex, is_display: true })
}

fn code(text: &str) -> Vec<Range<usize>> {
    let is_code = |(event, range): &(Event<'_>, Range<usize>)| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => {
            !["$$", "\\[", "\\("].iter().any(|opener| text[range.clone()].trim_start().starts_with(opener))
        }
        event => matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))),
    };
    Parser::new(text).into_offset_iter().filter(is_code).map(|(_, range)| range).collect()
}

struct Finder<'a> {
    text: &'a str,
    found: Found,
    misses: usize,
}

impl<'a> Finder<'a> {
    /// Reads what the `$`, `\` or `{` at `at` belongs to, and returns where that ends.
    fn read(&mut self, at: usize) -> usize {
        let rest = &self.text[at..];
        let dollars = rest.len() - rest.trim_start_matches('$').len();
        let (formula, mark) = match rest.as_bytes() {
            [b'{', ..] => (self.bare_scripts(at), 1),
            [b'$', ..] if dollars > 2 => (None, dollars),
            [b'$', b'$', ..] | [b'\\', b'[' | b'(', ..] if self.misses >= MOST_MISSES => (None, 2),
            [b'$', b'$', ..] => (self.display(at, "$$"), 2),
            [b'$', ..] => (self.between_dollars(at), 1),
            [_, b'[', ..] => (self.display(at, "\\]"), 2),
            [_, b'(', ..] => (self.between_parentheses(at), 2),
            // A price, from a model that knows what a dollar sign would begin.
            [_, b'$', b'0'..=b'9', ..] => (Some(self.inline(at..at + 2, "\\$")), 2),
            [_, b'\\', b'[' | b'(', ..] if self.misses < MOST_MISSES => (self.escaped_twice(at), 2),
            [_, b'$' | b'\\', ..] => (None, 2),
            _ => (self.environment(at).or_else(|| self.bare_command(at)), 1),
        };
        self.misses += usize::from(formula.is_none() && mark == 2);
        let end = formula.as_ref().map_or(at + mark, |formula| formula.range.end);
        self.found.formulas.extend(formula);
        end
    }

    fn display(&mut self, at: usize, closer: &str) -> Option<Formula> {
        let rest = self.reach(at + 2);
        let Some(length) = rest.find(closer) else { return self.unclosed(at, at + 2) };
        let latex = &rest[..length];
        let range = at..at + 2 + length + closer.len();
        let (before, after) = self.neighbours(&range);
        let has_operator = latex.contains(['=', '^', '+', '<', '>']);
        let stands_alone = !before.contains(char::is_alphabetic) && !after.contains(char::is_alphanumeric);
        let is_maths = match latex.contains("\n\n") {
            true => (stands_alone || latex.starts_with('\n')) && (has_operator || has_command(latex)),
            // `\[1\]` is Markdown for a bracket.
            false if closer == "\\]" && !stands_alone => has_command(latex) || has_operator,
            false => has_command(latex) || is_plain_maths(latex) || (stands_alone && has_operator),
        };
        // Some models write every letter in a sentence between `$$`.
        let is_word = after.contains(char::is_alphanumeric) && !is_tall(latex) && !latex.contains('=');
        is_maths.then(|| self.formula(range, latex, !is_word))
    }

    /// An answer that was cut off ends in the middle of a formula.
    fn unclosed(&mut self, at: usize, from: usize) -> Option<Formula> {
        self.found.open_from.get_or_insert(at);
        let latex = paragraph(self.reach(from));
        has_command(latex).then(|| self.formula(at..from + latex.len(), latex, true))
    }

    fn between_parentheses(&self, at: usize) -> Option<Formula> {
        let rest = paragraph(self.reach(at + 2));
        let (latex, _) = rest.split_once("\\)")?;
        // `\(^o^)/` opens none.
        let is_maths = !latex.contains("\\(") && !latex.trim().is_empty();
        let is_face = latex.contains(")/") && latex.find(')') < latex.find('(').or(Some(usize::MAX));
        (is_maths && !is_face).then(|| self.inline(at..at + latex.len() + 4, latex))
    }

    /// From a model that wrote its answer as if within JSON.
    fn escaped_twice(&self, at: usize) -> Option<Formula> {
        let is_display = self.text[at..].starts_with(r"\\[");
        let (source, _) = paragraph(self.reach(at + 3)).split_once(if is_display { r"\\]" } else { r"\\)" })?;
        let latex = source.replace(r"\\", r"\");
        let has_known_command = latex.split('\\').skip(1).any(|rest| symbols::is_known(command_name(rest)));
        let is_maths = has_known_command || latex.contains(['=', '^']);
        is_maths.then(|| self.formula(at..at + source.len() + 6, &latex, is_display))
    }

    /// A letter with its scripts, such as `x^{2}`, found by its first brace. Neither `HEAD^{tree}` nor `file_{n}` is one.
    fn bare_scripts(&self, brace: usize) -> Option<Formula> {
        let is_base = |c: char| c.is_ascii_alphanumeric() || c == ')';
        let before = self.text[..brace].strip_suffix(['^', '_'])?;
        let start = before.strip_suffix(is_base)?.len();
        let is_in_word = before.bytes().rev().take(2).filter(u8::is_ascii_alphabetic).count() == 2;
        let rest = paragraph(self.reach(start));
        let mut length = 1;
        while let Some(script) = argument_length(&rest[length..]) {
            length += script;
        }
        let is_free = self.found.formulas.last().is_none_or(|formula| formula.range.end <= start);
        (length > 1 && is_free && !is_in_word).then(|| self.inline(start..start + length, &rest[..length]))
    }

    fn between_dollars(&self, at: usize) -> Option<Formula> {
        let rest = paragraph(self.reach(at + 1));
        let (length, _) = rest.match_indices('$').find(|&(end, _)| !rest[..end].ends_with('\\'))?;
        let (latex, after) = (&rest[..length], &rest[length + 1..]);
        let is_padded_evenly = latex.starts_with(char::is_whitespace) == latex.ends_with(char::is_whitespace);
        let is_maths = if has_command(latex) {
            let is_price = latex.starts_with(|c: char| c.is_ascii_digit()) && !is_padded_evenly;
            !is_price && !latex.contains(":\\") && !is_path(latex) && (!latex.contains('\n') || is_tall(latex))
        } else {
            // The second sign of `$5-$10` or `$HOME/$USER` begins something, but that of `H$_2$O` or `$n$th` does not.
            let is_affix = latex.starts_with(['_', '^']) || (latex.len() == 1 && after.starts_with("th"));
            let begins_more = after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '{') && !is_affix;
            is_padded_evenly && !begins_more && !latex.contains('\n') && is_plain_maths(latex)
        };
        is_maths.then(|| self.inline(at..at + length + 2, latex))
    }

    fn environment(&mut self, at: usize) -> Option<Formula> {
        let rest = self.reach(at);
        let (name, _) = rest.strip_prefix("\\begin{")?.split_once('}')?;
        ENVIRONMENTS.split(' ').find(|known| *known == name.trim_end_matches('*'))?;
        let closer = format!("\\end{{{name}}}");
        let Some(length) = rest.find(&closer).map(|end| end + closer.len()) else { return self.unclosed(at, at) };
        Some(self.formula(at..at + length, &rest[..length], true))
    }

    /// A command that a model left without delimiters, such as `\boxed{42}` or the one in `3 \times 4`.
    fn bare_command(&self, at: usize) -> Option<Formula> {
        let rest = paragraph(self.reach(at));
        let name = command_name(&rest[1..]);
        let mut length = 1 + name.len();
        if symbols::sizes_a_bracket(name) && rest[length..].starts_with(['(', ')', '[', ']', '|']) {
            return Some(self.inline(at..at + length, ""));
        }
        while let Some(argument) = argument_length(&rest[length..]) {
            length += argument;
        }
        let has_arguments = rest[1 + name.len()..length].contains('{');
        let is_known = symbols::symbol(name).is_some() || (has_arguments && symbols::takes_arguments(name));
        // Neither `C:\temp\pi` nor `dir\alpha` nor `\beta\notes.txt` is one.
        let taken = self.found.formulas.last().map_or(0, |formula| formula.range.end);
        let before = &self.text[self.text.floor_char_boundary(at.saturating_sub(200)).max(taken)..at];
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let folder = word.len() - word.trim_end_matches(|c: char| c.is_ascii_alphabetic() || ".%~".contains(c)).len();
        let in_path = word.contains('\\') || word.ends_with([':', '.', '%', '~']) || folder > 1;
        let goes_on = rest[length..].strip_prefix('\\').is_some_and(|next| !symbols::is_known(command_name(next)));
        let is_maths = name.len() > 1 && is_known && (has_arguments || !(in_path || goes_on));
        is_maths.then(|| self.inline(at..at + length, &rest[..length]))
    }

    /// It is set apart all the same if it has rows, or is tall and has its line to itself.
    fn inline(&self, range: Range<usize>, latex: &str) -> Formula {
        let (before, after) = self.neighbours(&range);
        let has_line =
            before.trim().is_empty() && !after.contains(|c: char| !c.is_whitespace() && !".,。，".contains(c));
        self.formula(range, latex, latex.contains("\\begin{") || (has_line && is_tall(latex)))
    }

    fn formula(&self, range: Range<usize>, latex: &str, is_display: bool) -> Formula {
        let is_quoted = self.neighbours(&range).0.trim_start().starts_with('>');
        let unquoted = |(place, line): (usize, &'_ str)| match is_quoted && place > 0 {
            true => line.trim_start_matches([' ', '>']).to_owned(),
            false => line.to_owned(),
        };
        let latex: String = latex.split_inclusive('\n').enumerate().map(unquoted).collect();
        Formula { range, latex: latex.trim().to_owned(), is_display }
    }

    /// What stands before and after `range` in its lines.
    fn neighbours(&self, range: &Range<usize>) -> (&'a str, &'a str) {
        let before = &self.text[self.text.floor_char_boundary(range.start.saturating_sub(200))..range.start];
        let after = &self.text[range.end..self.text.floor_char_boundary(range.end + 200)];
        (before.rsplit('\n').next().unwrap_or_default(), after.split('\n').next().unwrap_or_default())
    }

    /// The text from `at` on that a formula can take. It never runs into code.
    fn reach(&self, at: usize) -> &'a str {
        self.text[at..self.text.floor_char_boundary(at + LONGEST_BYTES)].split('`').next().unwrap_or_default()
    }
}

fn paragraph(text: &str) -> &str {
    text.split("\n\n").next().unwrap_or_default()
}

fn command_name(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(|c: char| c.is_ascii_alphabetic()).len()]
}

/// The length of the `{…}`, `[3]{…}`, `^2` or `_{…}` that `text` starts with.
fn argument_length(text: &str) -> Option<usize> {
    let start = match text.as_bytes() {
        [b'^' | b'_', one, ..] if one.is_ascii_alphanumeric() => return Some(2),
        [b'{', ..] => 0,
        [b'^' | b'_', b'{', ..] => 1,
        [b'[', _, b']', b'{', ..] => 3,
        _ => return None,
    };
    let mut depth = 0;
    let closes = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    };
    text[start..].find(closes).map(|end| start + end + 1)
}

fn has_command(latex: &str) -> bool {
    let is_command = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "{%,;".contains(c));
    latex.split('\\').skip(1).any(is_command)
}

/// As between the signs of `$HOME\bin;$PATH`.
fn is_path(latex: &str) -> bool {
    command_name(latex).len() > 3 && !latex.split('\\').skip(1).any(|rest| symbols::is_known(command_name(rest)))
}

/// Whether it needs more than the height of a line.
fn is_tall(latex: &str) -> bool {
    ["frac", "\\sum", "\\prod", "\\int", "\\lim", "\\binom", "\\begin", "\\\\"].iter().any(|tall| latex.contains(tall))
}

/// Whether a text without commands is maths, and not what stands between two prices.
fn is_plain_maths(latex: &str) -> bool {
    let latex = latex.trim();
    if matches!(latex, "+" | "-" | "=" | "<" | ">") {
        return true;
    }
    let has_script = latex.contains("^{") || latex.contains("_{");
    let is_prose = |word: &str| {
        word.len() > 1 && word.bytes().all(|letter| letter.is_ascii_lowercase()) && !symbols::is_function(word)
    };
    let has_operator = latex.contains(['=', '^', '_', '<', '>', '+']) || latex.contains(" - ");
    let has_words = latex.contains(' ') || matches!(latex, "or" | "and" | "to" | "vs");
    let has_prose = !has_operator && has_words && latex.split([' ', ',', '.']).any(is_prose);
    let is_variable = latex.starts_with(|c: char| c.is_ascii_alphabetic()) && latex.contains(['^', '_']);
    let has_chinese = latex.contains(|c: char| c >= '\u{2e80}') && (!is_variable || latex.contains(['，', '。']));
    let is_charge = latex.ends_with("^+") || latex.ends_with("^-");
    let is_cut_short = latex.ends_with(['+', '-', '/', '~', ',', ':', ';', '(', '–', '—']) && !is_charge;
    has_script || (latex.contains(char::is_alphanumeric) && !has_prose && !has_chinese && !is_cut_short)
}
