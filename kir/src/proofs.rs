//! Carries the optimiser's proofs of indices to a backend in another process. No format holds them, since a file
//! could then say what is not so.

use crate::Program;
use crate::ir::{InstKind, Module};

/// The numbers of the proven ones among a module's plain loads and stores, which count from 0.
pub fn of(module: &Module) -> impl Iterator<Item = usize> {
    let insts = module.functions.iter().flat_map(|function| function.insts()).map(|inst| &inst.kind);
    let accesses = insts.filter(|inst| matches!(inst, InstKind::Load { .. } | InstKind::Store { .. }));
    accesses.enumerate().filter(|(_, inst)| inst.is_proven()).map(|(number, _)| number)
}

/// Takes the caller's word that these loads and stores, in increasing order, are always in range.
pub fn trusting(program: Program, numbers: &[usize]) -> Program {
    if numbers.is_empty() {
        return program;
    }
    let mut module = program.into_module();
    let blocks = module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    let proofs = blocks.flat_map(|block| &mut block.insts).filter_map(|inst| inst.kind.proof_mut());
    proofs.enumerate().for_each(|(number, is_proven)| *is_proven = numbers.binary_search(&number).is_ok());
    Program::made_by("the proofs", module)
}
