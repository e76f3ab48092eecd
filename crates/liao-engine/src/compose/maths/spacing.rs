//! Sets the pieces of a formula on one line, with the spaces and brackets that keep its meaning.

use super::{
    atom::{Atom, Class},
    symbols,
};

pub fn join(atoms: &[Atom]) -> String {
    let mut line = String::new();
    let is_shown = |atom: &&Atom| atom.class != Class::Space;
    for (place, atom) in atoms.iter().enumerate() {
        let previous = place.checked_sub(1).map(|place| &atoms[place]);
        let next = atoms.get(place + 1);
        let after_operand = previous.is_some_and(Atom::ends_operand);
        let before_operand = next.is_some_and(Atom::begins_operand);
        let is_mixed_number =
            line.ends_with(|c: char| c.is_ascii_digit()) && atom.text.bytes().all(|c| c.is_ascii_digit() || c == b'/');
        let is_divided = line.trim_end().ends_with(['/', '÷']) || next.is_some_and(|next| next.class == Class::Tight);
        let (space_before, space_after) = match atom.class {
            Class::Relation => (true, true),
            Class::Binary => {
                let bars = || atoms[..place].iter().filter(|atom| atom.text.starts_with('|')).count();
                let opens_bars = previous.is_some_and(|previous| previous.text == "|") && bars() % 2 == 1;
                let is_binary = !opens_bars && atoms[..place].iter().rfind(is_shown).is_some_and(Atom::ends_operand);
                (is_binary, is_binary)
            }
            Class::Function => (after_operand, before_operand && next.is_some_and(|next| next.class != Class::Opening)),
            Class::Operator => (after_operand, atom.text.chars().count() > 1 && next.is_some_and(|it| it.text != "(")),
            Class::OpenEnded => (false, before_operand),
            Class::Fraction => (is_mixed_number, false),
            Class::Punctuation => (false, !is_in_number(atoms, place)),
            _ => (false, false),
        };
        if space_before {
            push(&mut line, " ");
        }
        let is_argument = previous.is_some_and(|previous| previous.class == Class::Function);
        let is_factor = before_operand || is_argument || is_divided || (after_operand && !is_mixed_number);
        match atom.class {
            Class::Fraction if is_factor => push(&mut line, &format!("({})", atom.text)),
            _ => push(&mut line, &atom.text),
        }
        if space_after {
            push(&mut line, " ");
        }
    }
    line.trim().to_owned()
}

/// Whether the comma at `place` parts thousands.
fn is_in_number(atoms: &[Atom], place: usize) -> bool {
    let is_digit = |atom: &&Atom| atom.text.starts_with(|c: char| c.is_ascii_digit());
    atoms[..place].last().filter(is_digit).is_some() && atoms[place + 1..].iter().take_while(is_digit).count() == 3
}

fn push(line: &mut String, text: &str) {
    if text.starts_with([' ', '\n']) {
        line.truncate(line.trim_end_matches(' ').len());
    }
    line.push_str(if line.ends_with('\n') { text.trim_start() } else { text });
}

/// `text`, in brackets if it is a sum or the like.
pub fn as_product(text: String) -> String {
    let outside = outside_brackets(&text);
    if outside.contains([' ', '/', '\n']) { format!("({text})") } else { text }
}

/// `text`, in brackets unless it is one number, letter, word, root or bracket.
pub fn as_factor(text: String) -> String {
    let outside = outside_brackets(&text).replace(symbols::is_attached, "");
    let core = outside.strip_prefix(['√', 'd', '∂', 'Δ']).unwrap_or(&outside).trim_end_matches('!');
    let is_number = core.chars().all(|c| c.is_ascii_digit() || c == '.');
    let is_word = core.chars().all(|c| c >= '\u{2e80}');
    let is_absolute = core.starts_with('|') && core.ends_with('|') && core.matches('|').count() == 2;
    if is_number || is_word || is_absolute || core.chars().count() == 1 { text } else { format!("({text})") }
}

/// `text`, with each outermost pair of brackets and all within it reduced to one character.
fn outside_brackets(text: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |c: &char| {
        let was_outside = depth == 0;
        depth = (depth + usize::from("([{".contains(*c))).saturating_sub(usize::from(")]}".contains(*c)));
        was_outside
    };
    text.chars().filter(is_outside).collect()
}
