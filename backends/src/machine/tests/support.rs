//! Takes a function through single steps on the textbook's machine.

use kir::ir::FuncId;

use crate::backend::Options;
use crate::machine::description::Machine;
use crate::machine::facts::Facts;
use crate::machine::mir::{self, Function};
use crate::machine::registers::{Phys, RegSet};
use crate::machine::select::{Grammar, Selector};
use crate::machine::settings::Settings;
use crate::textbook::{Op, Processor, tiles};

pub const fn r(number: u8) -> Phys {
    Phys::int(number)
}

pub fn parse(items: &str) -> kir::Program {
    kir::parse(&format!("kir 2\n{items}")).unwrap()
}

/// With `regs` registers of each class, and the checkers on.
pub fn settings(program: &kir::Program, regs: u8, disabled: &[&str]) -> Settings {
    let disabled = disabled.iter().map(ToString::to_string).collect();
    let options = Options { regs: Some(regs), disabled, verify: true, ..Options::default() };
    Settings::new::<Processor>("textbook", program, &options).unwrap()
}

/// Selects the instructions of the first function in `items`.
pub fn selected(items: &str, regs: u8, disabled: &[&str]) -> (Function<Op>, Settings) {
    let program = parse(items);
    let (facts, settings) = (Facts::new(&program, &Processor::ABI), settings(&program, regs, disabled));
    let mut selector = Selector::new(&Processor, Grammar::new(tiles(true)), &facts, &settings);
    selector.select(FuncId::new(0), &program.functions.iter().map(|_| RegSet::ALL).collect(), None);
    selector.function().number_insts();
    (selector.function().clone(), settings)
}

pub fn allocate(function: &mut Function<Op>, settings: &Settings) -> mir::Colours {
    let cfg = function.cfg();
    crate::machine::allocate::Allocator::default().allocate(&Processor, function, &cfg, settings, None)
}
