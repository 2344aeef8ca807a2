//! Which tail calls LLVM may make: those whose arguments all travel in registers.
//!
//! With arguments on the stack, `musttail` is unsound on x86-64. LLVM 22 does not store them, and earlier
//! releases can leave the stack pointer wrong in a function with two such calls.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::Result;
use kir::Program;
use kir::ir::{FuncId, Module, Signature, Type};
use kir::legalise::{Form, Limits, Takes, legalise};

const MAX_INTEGER_PARAMS: usize = 6;
const MAX_FLOAT_PARAMS: usize = 8;

/// More results than this go through a pointer, which is the last parameter. LLVM would return a third float
/// in an x87 register, which changes a NaN, and cannot make a tail call if it has to add that pointer itself.
const MAX_RESULTS: usize = 2;

pub(crate) fn returns_by_pointer(results: &[Type]) -> bool {
    results.len() > MAX_RESULTS
}

/// The signatures of the functions that make a tail call or may get one.
pub(crate) fn signatures(program: &Module) -> HashSet<Signature> {
    let mut signatures = HashSet::new();
    for function in &program.functions {
        let mut calls = function.blocks.iter().filter_map(|block| block.terminator.as_tail_call()).peekable();
        signatures.extend(calls.peek().map(|_| function.signature()));
        signatures.extend(calls.map(|call| function.signature_of(call, true)));
    }
    signatures
}

/// The functions whose signatures must stay. LLVM 19 drops a result that no caller reads, although the callee of
/// the `musttail` call still gives it.
pub(crate) fn makers_with_results(program: &Module) -> impl Iterator<Item = FuncId> {
    program.functions.iter_enumerated().filter_map(|(id, function)| {
        let makes_one = function.blocks.iter().any(|block| block.terminator.as_tail_call().is_some());
        (makes_one && !function.results.is_empty()).then_some(id)
    })
}

fn fits_registers(Signature { params, results }: &Signature) -> bool {
    let floats = params.iter().filter(|ty| ty.is_float()).count();
    let integers = params.len() - floats + usize::from(returns_by_pointer(results));
    floats <= MAX_FLOAT_PARAMS && integers <= MAX_INTEGER_PARAMS
}

/// The program with only such tail calls. If it has another, the legaliser shortens its lists of parameters.
/// An export's list cannot change, and then the legaliser removes the tail calls instead.
pub(crate) fn in_registers<'p>(program: &'p Program, takes: &Takes) -> Result<Cow<'p, Program>> {
    if signatures(program).iter().all(fits_registers) {
        return Ok(Cow::Borrowed(program));
    }
    let has_long_export = program.functions.iter().any(|function| {
        function.export.is_some()
            && (function.param_count > MAX_INTEGER_PARAMS || function.results.len() > MAX_RESULTS)
    });
    let takes = if has_long_export {
        takes.clone().without([Form::TailCall])
    } else {
        takes.clone().with_limits(Limits {
            params: MAX_INTEGER_PARAMS,
            results: MAX_RESULTS,
            ..takes.limits()
        })
    };
    Ok(Cow::Owned(legalise(program.clone(), &takes)?))
}
