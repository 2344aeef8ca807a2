//! Interned names, and the words among them that mean something unless the program has taken them.

use std::ops::Index;

use compact_str::CompactString;
use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

define_index_type! { pub struct Symbol = u32; }

/// The tutorial's programs may use any of these as a name, so none is a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    While,
    Do,
    To,
    Step,
    Break,
    Continue,
    Return,
    Len,
    Print,
    Println,
    Printf,
    /// The rest are errors. They are read as other languages mean them, so that no further error follows.
    Let,
    ElseIf,
    And,
    Or,
    Not,
}

/// They are the first symbols, in this order.
const WORDS: [(&str, Word); 23] = [
    ("while", Word::While),
    ("do", Word::Do),
    ("to", Word::To),
    ("step", Word::Step),
    ("break", Word::Break),
    ("continue", Word::Continue),
    ("return", Word::Return),
    ("len", Word::Len),
    ("print", Word::Print),
    ("println", Word::Println),
    ("printf", Word::Printf),
    ("let", Word::Let),
    ("const", Word::Let),
    ("local", Word::Let),
    ("int", Word::Let),
    ("float", Word::Let),
    ("double", Word::Let),
    ("elif", Word::ElseIf),
    ("elsif", Word::ElseIf),
    ("elseif", Word::ElseIf),
    ("and", Word::And),
    ("or", Word::Or),
    ("not", Word::Not),
];

impl Word {
    #[inline]
    pub fn of(symbol: Symbol) -> Option<Self> {
        WORDS.get(symbol.index()).map(|row| row.1)
    }

    pub fn is_function(self) -> bool {
        matches!(self, Self::Len | Self::Print | Self::Println | Self::Printf)
    }
}

/// A set that keeps only the symbols that are words.
#[derive(Clone, Copy, Default)]
pub struct Words(u32);

impl Words {
    #[inline]
    pub fn with(self, symbol: Symbol) -> Self {
        Self(self.0 | Word::of(symbol).map_or(0, |_| 1 << symbol.index()))
    }

    pub fn has(self, symbol: Symbol) -> bool {
        Word::of(symbol).is_some() && self.0 >> symbol.index() & 1 == 1
    }
}

/// An operator's function is named as in the tutorial: `binary|`, `unary!`.
pub struct Symbols {
    names: IndexVec<Symbol, CompactString>,
    by_name: FxHashMap<CompactString, Symbol>,
}

impl Default for Symbols {
    fn default() -> Self {
        let names: IndexVec<Symbol, CompactString> = WORDS.iter().map(|row| row.0.into()).collect();
        Self { by_name: names.iter().cloned().zip(names.indices()).collect(), names }
    }
}

impl Symbols {
    pub fn intern(&mut self, name: &str) -> Symbol {
        self.find(name).unwrap_or_else(|| {
            let symbol = self.names.push(name.into());
            self.by_name.insert(name.into(), symbol);
            symbol
        })
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &str)> {
        self.names.iter_enumerated().map(|(symbol, name)| (symbol, name.as_str()))
    }
}

impl Index<Symbol> for Symbols {
    type Output = CompactString;

    fn index(&self, symbol: Symbol) -> &CompactString {
        &self.names[symbol]
    }
}
