//! The pieces of a formula, each of a class that decides the spaces around it.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Ordinary,
    /// It would swallow a letter that follows at once, as `√2` or `x_b` would.
    OpenEnded,
    Fraction,
    /// Such as `sin`.
    Function,
    /// Such as `∑` or `lim`.
    Operator,
    Binary,
    /// A binary sign that takes no spaces, such as `/`.
    Tight,
    Relation,
    Opening,
    Closing,
    Punctuation,
    Space,
}

pub struct Atom {
    pub class: Class,
    pub text: String,
}

impl Atom {
    pub fn new(class: Class, text: impl Into<String>) -> Self {
        Self { class, text: text.into() }
    }

    pub fn ordinary(text: impl Into<String>) -> Self {
        Self::new(Class::Ordinary, text)
    }

    pub fn space() -> Self {
        Self::new(Class::Space, " ")
    }

    pub fn of(character: char) -> Self {
        match character {
            '+' | '-' | '−' | '×' | '÷' | '±' | '*' => Self::new(Class::Binary, character),
            '/' => Self::new(Class::Tight, character),
            '=' | '<' | '>' | '≤' | '≥' | '≠' | '≈' | '→' | ':' => Self::new(Class::Relation, character),
            '(' | '[' => Self::new(Class::Opening, character),
            ')' | ']' => Self::new(Class::Closing, character),
            ',' | ';' => Self::new(Class::Punctuation, character),
            '\'' => Self::ordinary('′'),
            '~' => Self::space(),
            _ => Self::ordinary(character),
        }
    }

    pub fn ends_operand(&self) -> bool {
        matches!(self.class, Class::Ordinary | Class::OpenEnded | Class::Fraction | Class::Closing)
    }

    pub fn begins_operand(&self) -> bool {
        use Class::*;
        matches!(self.class, Ordinary | OpenEnded | Fraction | Function | Operator | Opening)
            && !self.text.starts_with(['.', '|', ')', ']', '}', '，', '。', ' '])
    }
}
