//! The operators in force at a point of the program.

use super::ast::Infix;
use super::symbols::Symbol;

pub const DEFAULT_PRECEDENCE: u8 = 30;
pub const MAX_PRECEDENCE: u8 = 100;
pub const ASSIGNMENT_PRECEDENCE: u8 = 2;

const BUILT_IN: [(&str, Infix, u8); 14] = [
    (":", Infix::Sequence, 1),
    ("||", Infix::Or, 5),
    ("&&", Infix::And, 6),
    ("==", Infix::Equal, 9),
    ("!=", Infix::NotEqual, 9),
    ("<", Infix::Less, 10),
    (">", Infix::Greater, 10),
    ("<=", Infix::LessOrEqual, 10),
    (">=", Infix::GreaterOrEqual, 10),
    ("+", Infix::Add, 20),
    ("-", Infix::Subtract, 20),
    ("*", Infix::Multiply, 40),
    ("/", Infix::Divide, 40),
    ("%", Infix::Remainder, 40),
];

impl Infix {
    pub fn spelling(self) -> &'static str {
        BUILT_IN[self as usize].0
    }

    pub fn from_spelling(spelling: &[u8]) -> Option<Self> {
        BUILT_IN.iter().find(|row| row.0.as_bytes() == spelling).map(|row| row.1)
    }

    /// Before the program changes it.
    pub fn precedence(self) -> u8 {
        BUILT_IN[self as usize].2
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    BuiltIn(Infix),
    /// With the arithmetic of `+=` and the like.
    Assign(Option<Infix>),
    Own(Symbol),
}

#[derive(Clone, Copy)]
pub struct BinaryOperator {
    pub meaning: Meaning,
    pub precedence: u8,
}

/// The operators of one character, by its ASCII code.
#[derive(Clone)]
pub struct Operators {
    pub binary: [Option<BinaryOperator>; 128],
    pub own_unary: [Option<Symbol>; 128],
}

impl Default for Operators {
    fn default() -> Self {
        let mut binary = [None; 128];
        for (spelling, infix, precedence) in BUILT_IN {
            if let &[character] = spelling.as_bytes() {
                binary[usize::from(character)] =
                    Some(BinaryOperator { meaning: Meaning::BuiltIn(infix), precedence });
            }
        }
        binary[usize::from(b'=')] =
            Some(BinaryOperator { meaning: Meaning::Assign(None), precedence: ASSIGNMENT_PRECEDENCE });
        Self { binary, own_unary: [None; 128] }
    }
}

/// Whether this binary operator means the same whatever the program defines, as in the tutorial.
pub fn keeps_its_meaning(character: u8) -> bool {
    b"+-*<".contains(&character)
}

impl Operators {
    pub fn is_unary(&self, character: u8) -> bool {
        matches!(character, b'-' | b'!') || self.own_unary[usize::from(character)].is_some()
    }

    pub fn define_binary(&mut self, character: u8, function: Symbol, precedence: u8) {
        match &mut self.binary[usize::from(character)] {
            Some(operator) if keeps_its_meaning(character) => operator.precedence = precedence,
            slot => *slot = Some(BinaryOperator { meaning: Meaning::Own(function), precedence }),
        }
    }

    /// For `extern binary`. The tutorial ignores its precedence, so it counts only where that cannot
    /// change the meaning of one of the tutorial's programs.
    pub fn declare_binary(&mut self, character: u8, function: Symbol, precedence: u8) {
        let index = usize::from(character);
        let is_free =
            self.binary[index].is_none_or(|operator| matches!(operator.meaning, Meaning::BuiltIn(_)));
        if is_free && !keeps_its_meaning(character) && self.own_unary[index].is_none() {
            self.define_binary(character, function, precedence);
        }
    }
}

/// The keyword and the character, if this is the name of an operator's function.
pub fn split_name(name: &str) -> Option<(&str, u8)> {
    let (&last, keyword) = name.as_bytes().split_last()?;
    let is_operator = !last.is_ascii_alphanumeric() && matches!(keyword, b"unary" | b"binary");
    is_operator.then(|| (&name[..keyword.len()], last))
}

/// For an operator's function, a name that KIR and C can spell: `binary|` is `binary_bar`.
pub fn readable_name(name: &str) -> Option<String> {
    let (keyword, character) = split_name(name)?;
    let word = match character {
        b'!' => "bang",
        b'"' => "quote",
        b'$' => "dollar",
        b'%' => "percent",
        b'&' => "ampersand",
        b'\'' => "apostrophe",
        b'*' => "star",
        b'+' => "plus",
        b'-' => "minus",
        b'/' => "slash",
        b':' => "colon",
        b'<' => "less",
        b'=' => "equals",
        b'>' => "greater",
        b'?' => "question",
        b'@' => "at",
        b'[' => "left_bracket",
        b'\\' => "backslash",
        b']' => "right_bracket",
        b'^' => "caret",
        b'_' => "underscore",
        b'`' => "backtick",
        b'{' => "left_brace",
        b'|' => "bar",
        b'}' => "right_brace",
        b'~' => "tilde",
        control => return Some(format!("{keyword}_x{control:02x}")),
    };
    Some(format!("{keyword}_{word}"))
}
