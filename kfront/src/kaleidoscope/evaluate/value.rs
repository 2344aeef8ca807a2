//! The evaluator's numbers and arrays, and the ways in which it stops.

use std::cell::Cell;
use std::rc::Rc;

use crate::kaleidoscope::ast::Infix;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutOfFuel,
    /// With its reason.
    Trap(&'static str),
    /// At a call that is neither of a definition nor of the portable library, with such arguments.
    NoSuchFunction(String),
}

#[derive(Clone)]
pub enum Value {
    Number(f64),
    Array(View),
}

/// An array, or a row of one. With no lengths it is the place of an element.
#[derive(Clone)]
pub struct View {
    cells: Rc<[Cell<f64>]>,
    start: usize,
    pub lengths: Vec<usize>,
    pub is_text: bool,
}

impl Value {
    pub fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Array(_) => unreachable!("the checker lets only a number stand here"),
        }
    }

    pub fn array(&self) -> &View {
        match self {
            Self::Array(view) => view,
            Self::Number(_) => unreachable!("the checker lets only an array stand here"),
        }
    }

    pub fn rank(&self) -> usize {
        if let Self::Array(view) = self { view.lengths.len() } else { 0 }
    }

    /// All of its numbers, row after row.
    pub fn numbers(&self) -> Vec<f64> {
        match self {
            Self::Number(number) => vec![*number],
            Self::Array(view) => view.cells[view.start..][..view.size()].iter().map(Cell::get).collect(),
        }
    }
}

impl View {
    pub fn new(numbers: impl IntoIterator<Item = f64>, lengths: Vec<usize>, is_text: bool) -> Self {
        Self { cells: numbers.into_iter().map(Cell::new).collect(), start: 0, lengths, is_text }
    }

    fn size(&self) -> usize {
        self.lengths.iter().fold(1, |size, &length| size.saturating_mul(length))
    }

    pub fn at(&self, index: f64) -> Result<Self, Stop> {
        if !(0.0..self.lengths[0] as f64).contains(&index.trunc()) {
            return Err(Stop::Trap("index out of range"));
        }
        let row =
            Self { cells: self.cells.clone(), start: 0, lengths: self.lengths[1..].into(), is_text: false };
        Ok(Self { start: self.start + index as usize * row.size(), ..row })
    }

    /// The number, if this is the place of one.
    pub fn value(self) -> Value {
        if self.lengths.is_empty() { Value::Number(self.cells[self.start].get()) } else { Value::Array(self) }
    }

    pub fn set(&self, number: f64) {
        self.cells[self.start].set(number);
    }
}

pub fn is_true(value: f64) -> bool {
    value != 0.0 && !value.is_nan()
}

pub fn arithmetic(infix: Infix, a: f64, b: f64) -> f64 {
    let is_unordered = a.is_nan() || b.is_nan();
    match infix {
        Infix::Add => a + b,
        Infix::Subtract => a - b,
        Infix::Multiply => a * b,
        Infix::Divide => a / b,
        Infix::Remainder => a % b,
        Infix::Less => (a < b || is_unordered).into(),
        Infix::Greater => (a > b || is_unordered).into(),
        Infix::LessOrEqual => (a <= b || is_unordered).into(),
        Infix::GreaterOrEqual => (a >= b || is_unordered).into(),
        Infix::Equal => (a == b).into(),
        Infix::NotEqual => (a != b).into(),
        Infix::Sequence | Infix::And | Infix::Or => unreachable!("these do not take two values"),
    }
}
