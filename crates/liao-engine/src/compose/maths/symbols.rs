//! The characters that LaTeX's commands stand for. The lists are strings, since a table of pointers would take memory
//! in a bot that never meets a formula.

use ratex_font::{Group, get_math_symbol, get_text_symbol};

use super::atom::{Atom, Class};

/// Each name is followed by its text. These are macros to RaTeX, or have a character there that phones lack.
const RELATIONS: &str = "ne ≠ neq ≠ notin ∉ iff ⇔ implies ⇒ impliedby ⇐ coloneqq := mid | leqslant ≤ geqslant ≥ \
                         longrightarrow → longleftarrow ← Longrightarrow ⇒ Longleftarrow ⇐ Longleftrightarrow ⇔ \
                         sim ~ bmod mod mod mod nsubseteq ⊈ subsetneqq ⫋";
const ORDINARY: &str = "dots … ldots … cdots … dotsc … dotsb … vdots ⋮ cdot · cdotp · vert | lvert | rvert | Vert ‖ \
                        lVert ‖ rVert ‖ | ‖ colon : degree ° R ℝ N ℕ Z ℤ Q ℚ C ℂ backslash ∖ triangle △ varDelta Δ";
const FUNCTIONS: &str = "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth ln lg log exp det dim ker \
                         deg gcd arg Pr";
const LIMITS: &str = "lim limsup liminf max min sup inf argmax argmin";
const WITH_ARGUMENTS: &str = "frac dfrac tfrac cfrac sqrt binom boxed text textbf mathrm mathbf mathbb mathcal \
                              boldsymbol operatorname vec hat bar dot tilde overline overrightarrow ce pmod";
const STYLES: &str =
    "! limits nolimits nonumber notag hline rm bf it bm boldsymbol underline substack small large Large";

const SUPERSCRIPTS: [&str; 2] =
    ["0123456789+-=()abcdefghijklmnoprstuvwxyzTH∘′*†", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀᴴ°′*†"];
const SUBSCRIPTS: [&str; 2] = ["0123456789+-=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"];
const DOUBLE_STRUCK: [&str; 2] = ["CHNPQRZ", "ℂℍℕℙℚℝℤ"];
const NEGATED: [&str; 2] = ["=∈≡⊂⊆<>|∃", "≠∉≢⊄⊈≮≯∤∄"];

/// What the command `name` stands for, if it takes no arguments.
pub fn symbol(name: &str) -> Option<Atom> {
    let listed = |list: &'static str| list.split(' ').zip(list.split(' ').skip(1)).step_by(2).find(|it| it.0 == name);
    if let Some((_, text)) = listed(RELATIONS) {
        return Some(Atom::new(Class::Relation, text));
    }
    if let Some((_, text)) = listed(ORDINARY) {
        return Some(Atom::new(if text == "·" { Class::Tight } else { Class::Ordinary }, text));
    }
    if is_function(name) {
        return Some(Atom::new(Class::Function, name));
    }
    if is_in(LIMITS, name) {
        return Some(Atom::new(Class::Operator, name));
    }
    let command = format!("\\{name}");
    let symbol = get_math_symbol(&command).or_else(|| get_text_symbol(&command))?;
    let class = match symbol.group {
        Group::AccentToken => return None,
        Group::Bin => Class::Binary,
        Group::Rel => Class::Relation,
        Group::Open => Class::Opening,
        Group::Close => Class::Closing,
        Group::OpToken => Class::Operator,
        Group::Spacing => return Some(Atom::space()),
        _ => Class::Ordinary,
    };
    // KaTeX's fonts keep some signs at private places.
    let character = symbol.codepoint.filter(|character| !('\u{e000}'..='\u{f8ff}').contains(character))?;
    Some(Atom::new(class, character))
}

pub fn is_function(name: &str) -> bool {
    is_in(FUNCTIONS, name)
}

pub fn takes_arguments(name: &str) -> bool {
    is_in(WITH_ARGUMENTS, name)
}

pub fn sizes_a_bracket(name: &str) -> bool {
    is_in("left right middle big Big bigg Bigg", name.trim_end_matches(['l', 'r', 'm']))
}

/// Whether the command changes only how things look.
pub fn only_styles(name: &str) -> bool {
    is_in(STYLES, name) || name.starts_with("math") || name.ends_with("style")
}

pub fn is_known(name: &str) -> bool {
    takes_arguments(name) || symbol(name).is_some()
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

pub fn raised(text: &str) -> Option<String> {
    translated(text, SUPERSCRIPTS)
}

pub fn lowered(text: &str) -> Option<String> {
    translated(text, SUBSCRIPTS)
}

pub fn double_struck(text: &str) -> Option<String> {
    translated(text, DOUBLE_STRUCK)
}

pub fn negated(text: &str) -> Option<String> {
    translated(text, NEGATED)
}

fn translated(text: &str, [from, to]: [&str; 2]) -> Option<String> {
    text.chars().map(|c| from.chars().zip(to.chars()).find(|pair| pair.0 == c).map(|pair| pair.1)).collect()
}

/// Whether `character` is raised or lowered, or is an accent, and so belongs to the one before it.
pub fn is_attached(character: char) -> bool {
    SUPERSCRIPTS[1].contains(character)
        || SUBSCRIPTS[1].contains(character)
        || matches!(character, '\u{300}'..='\u{36f}' | '\u{20d7}')
}

/// The combining mark of an accent.
pub fn accent(name: &str) -> Option<char> {
    Some(match name {
        "hat" | "widehat" => '\u{302}',
        "tilde" | "widetilde" => '\u{303}',
        "bar" => '\u{304}',
        "overline" => '\u{305}',
        "dot" => '\u{307}',
        "ddot" => '\u{308}',
        "cancel" | "bcancel" => '\u{336}',
        "vec" | "overrightarrow" => '\u{20d7}',
        _ => return None,
    })
}

/// The content of `\ce{…}`, such as `2H2 + O2 -> 2H2O`.
pub fn chemistry(source: &str) -> String {
    let source = source.replace("<=>", "⇌").replace("->", "→").replace("\\Delta", "Δ").replace("\\cdot", "·");
    let mut text = String::new();
    let mut is_charge = false;
    let mut characters = source.chars().peekable();
    while let Some(c) = characters.next() {
        let ends_word = characters.peek().is_none_or(|next| next.is_whitespace());
        let follows_element = text.ends_with(|last: char| last.is_ascii_alphabetic() || ")]".contains(last))
            || text.ends_with(|last| SUBSCRIPTS[1].contains(last));
        let one = c.to_string();
        match c {
            '^' if ends_word => text.push('↑'),
            'v' if ends_word && text.ends_with(' ') => text.push('↓'),
            '^' => is_charge = true,
            '{' | '_' | '\\' | '$' => {}
            '}' => is_charge = false,
            '0'..='9' | '+' | '-' if is_charge => text.extend(raised(&one)),
            '+' | '-' if follows_element && ends_word => text.extend(raised(&one)),
            '0'..='9' if follows_element => text.extend(lowered(&one)),
            _ => {
                is_charge = false;
                text.push(c);
            }
        }
    }
    text
}
