//! Random KIR. A quarter of the programs are `kir 1`, which any backend takes.
//!
//! | Files | Make |
//! | --- | --- |
//! | `state`, `emit`, `flow` | What the rest build with |
//! | `functions`, `calls`, `relays`, `references` | Functions and the ways to call them |
//! | `statements`, `loops` | Control flow |
//! | `memory`, `bytes` | Loads and stores, growth, copies and fills |
//! | `values`, `bits` | Arithmetic, conversions, and NaNs whose bits show |
//! | `crowds` | More than compilers keep track of |
//! | `constants`, `lanes` | Work for the compilers that come after ours |
//! | `digests` | The way from a value to the output |

mod bits;
mod bytes;
mod calls;
mod constants;
mod crowds;
mod digests;
mod emit;
mod flow;
mod functions;
mod lanes;
mod loops;
mod memory;
mod references;
mod relays;
mod state;
mod statements;
mod values;

use kir::ir::*;
use kir::ops::BinaryOp;

use self::state::{Body, Generator, Routine, Storage};
use super::Generated;
use crate::random::Random;

pub fn kir(seed: u64) -> Generated {
    let mut generator = generator(Random::new(seed, 1));
    generator.add_memory();
    generator.add_functions();
    if generator.random.chance(50) {
        add_locations(&mut generator.module, &mut generator.random);
    }
    let text = kir::Program::made_by("the generator", generator.module).to_string();
    Generated { text, input: generator.random.input() }
}

fn generator(mut random: Random) -> Generator {
    let is_kir_2 = random.chance(75);
    let ops = BinaryOp::ALL.iter().filter(|op| is_kir_2 || op.since() == 1);
    let ops: Vec<_> = ops.map(|&op| (if op.is_comparison() { 1 } else { 2 }, op)).collect();
    let (mut statements, mut shapes) = (statements::STATEMENTS.to_vec(), values::SHAPES.to_vec());
    if is_kir_2 {
        statements.extend(statements::STATEMENTS_OF_KIR_2);
        shapes.extend(bits::SHAPES);
    }
    Generator {
        is_kir_2,
        calls_host: random.chance(20),
        statement_menu: random.menu(&statements),
        value_menu: random.menu(&shapes),
        op_menu: random.menu(&ops),
        floats: random.pick(&[5, 30, 50, 50, 85]),
        narrow: if is_kir_2 { random.pick(&[0, 30, 50, 50, 70, 95]) } else { 0 },
        slips: random.pick(&[0, 0, 0, 50]),
        module: digests::prelude(),
        body: Body::new("main", &Routine::entry()),
        storage: Storage::default(),
        callable: Vec::new(),
        adders: Vec::new(),
        relay: None,
        families: Vec::new(),
        random,
    }
}

/// Gives `-g` something to describe. The prelude stays as it is, so that bundles can share it.
fn add_locations(module: &mut Module, random: &mut Random) {
    module.sources.push(Source::first("generated.src"));
    if module.version() > 1 && random.chance(50) {
        module.sources.push(Source { path: "imported.src".into(), first_line: 40 });
    }
    let mut line = 1;
    let mut next = || {
        line += u32::from(random.chance(40));
        Loc { line, column: random.between(1, 80) as u32 }
    };
    for function in module.functions.iter_mut().skip(digests::PRELUDE_FUNCTIONS) {
        function.loc = next();
        for block in &mut function.blocks {
            block.insts.iter_mut().for_each(|inst| inst.loc = next());
            block.terminator_loc = next();
        }
    }
}
