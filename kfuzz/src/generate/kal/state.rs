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
    pub param_count: usize,
    /// If it recurses, the most that its first argument may be.
    pub depth: Option<i64>,
    pub steps: i64,
}

/// The definition or top-level expression being made.
#[derive(Default)]
pub struct Body {
    /// What may be assigned. Names repeat, so that inner ones hide outer ones.
    pub variables: Vec<String>,
    /// What may only be read.
    pub counters: Vec<String>,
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
}
