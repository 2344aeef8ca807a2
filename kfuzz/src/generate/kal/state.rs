//! What the generator of Kaleidoscope keeps while it works.

use crate::random::Random;

/// Makes an expression from operands that nest so deep.
pub type Shape = fn(&mut Generator, u32) -> String;

#[derive(Clone, PartialEq)]
pub enum Callable {
    Function(String),
    Binary(char),
    Unary(char),
}

#[derive(Clone)]
pub struct Function {
    pub name: Callable,
    /// How many numbers it takes.
    pub param_count: usize,
    /// The ranks of the arrays that it takes after those.
    pub array_params: Vec<usize>,
    /// If it recurses, the most that its first argument may be.
    pub depth: Option<i64>,
    pub steps: i64,
}

/// An array's name says its rank, so one that hides another can stand wherever that one could.
#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub rank: usize,
}

impl Array {
    pub fn new(rank: usize, number: usize) -> Self {
        Self { name: format!("a{rank}_{number}"), rank }
    }
}

/// The definition or top-level expression being made.
#[derive(Default)]
pub struct Body {
    /// What may be assigned. Names repeat, so that inner ones hide outer ones.
    pub variables: Vec<String>,
    /// What may only be read.
    pub counters: Vec<String>,
    /// None is empty.
    pub arrays: Vec<Array>,
    pub is_function: bool,
    pub is_in_loop: bool,
    /// Whether it is made without input and output of its own.
    pub is_pure: bool,
    /// How many of the functions it may call by name.
    pub visible: usize,
    /// How often the current expression can run in one call, the steps so far, and the most allowed.
    pub repeats: i64,
    pub steps: i64,
    pub max_steps: i64,
    /// Expressions nest while there is room, which each takes from.
    pub room: i64,
}

pub struct Generator {
    pub random: Random,
    pub menu: Vec<Shape>,
    pub text: String,
    pub functions: Vec<Function>,
    pub body: Body,
    /// Whether it goes beyond the tutorial's forms, and whether it may then trap.
    pub is_extended: bool,
    pub may_trap: bool,
    pub globals: Vec<String>,
    pub global_arrays: Vec<Array>,
    /// The names that its functions have taken, words among them.
    pub taken: Vec<String>,
}

impl Generator {
    pub fn spend(&mut self, steps: i64) {
        self.body.steps += self.body.repeats * steps;
    }

    pub fn is_free(&self, word: &str) -> bool {
        self.taken.iter().all(|name| name != word)
    }
}
