//! Random Kaleidoscope: definitions, and top-level expressions that call them.
//!
//! A function calls only those defined before it, and itself or a partner with a smaller depth. That
//! also holds for a definition that replaces another, which moreover takes no more steps than the first.
//! Counters use only `+`, `-`, `*`, `<`, `<=`, `!=` and `&&`, which no generated program redefines.

mod arrays;
mod blocks;
mod definitions;
mod expressions;
mod indexing;
mod printing;
mod state;

use self::state::{Body, Generator};
use super::Generated;
use crate::random::Random;

/// `digest` and `pick` recurse, which keeps compilers from spending their time on inlined copies.
const PRELUDE: &str = include_str!("prelude.kal");

/// One seed in this many keeps to the tutorial's forms, which need only `kir 1`.
const PLAIN_GAP: u64 = 4;

pub fn kaleidoscope(seed: u64) -> Generated {
    let (mut random, is_extended) = (Random::new(seed, 2), !seed.is_multiple_of(PLAIN_GAP));
    let mut menu = random.menu(expressions::SHAPES);
    if is_extended {
        menu.extend(
            [blocks::SHAPES, arrays::SHAPES, printing::SHAPES]
                .into_iter()
                .flat_map(|shapes| random.menu(shapes)),
        );
    }
    let mut generator = Generator {
        menu,
        text: PRELUDE.into(),
        functions: Vec::new(),
        body: Body::default(),
        is_extended,
        may_trap: random.chance(15),
        globals: Vec::new(),
        global_arrays: Vec::new(),
        taken: Vec::new(),
        random,
    };
    let has_indexing = is_extended && generator.random.chance(50);
    has_indexing.then(|| generator.define_indexing());
    generator.program();
    has_indexing.then(|| generator.call_indexing());
    let has_numbers = generator.text.contains("readd") && generator.random.chance(80);
    let input = if has_numbers { generator.numbers_as_text() } else { generator.random.input() };
    Generated { text: generator.text, input }
}
