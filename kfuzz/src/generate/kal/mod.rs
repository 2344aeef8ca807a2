//! Random Kaleidoscope: definitions, and top-level expressions that call them.
//!
//! A function calls only those defined before it, and itself or a partner with a smaller depth. That
//! also holds for a definition that replaces another, which moreover takes no more steps than the first.
//! Counters use only `+`, `-`, `*`, `<`, `<=`, `!=` and `&&`, which no generated program redefines.

mod definitions;
mod expressions;
mod state;

use self::state::{Body, Generator};
use super::Generated;
use crate::random::Random;

/// `digest` and `pick` recurse, which keeps compilers from spending their time on inlined copies.
const PRELUDE: &str = include_str!("prelude.kal");

pub fn kaleidoscope(seed: u64) -> Generated {
    let mut random = Random::new(seed, 2);
    let mut generator = Generator {
        menu: random.menu(expressions::SHAPES),
        text: PRELUDE.into(),
        functions: Vec::new(),
        body: Body::default(),
        random,
    };
    generator.program();
    Generated { text: generator.text, input: generator.random.input() }
}
