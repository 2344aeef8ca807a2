//! Drops the parameters that carry no information: those that a function never reads, and those that
//! get the same constant from every call. A function that hands a parameter on to itself, in the same
//! place, neither reads nor changes it.
//!
//! ```text
//! func @f(%n, %limit) { ... call @f(%m, %limit) ... }    =>   func @f(%n) { ... call @f(%m) ... }
//! call @f(%x, 100)                                            call @f(%x)
//! ```

use crate::ir::{Callee, Const, FuncId, IndexVec};
use crate::ssa::{Block, Function, InstKind, Module, Substitution};

/// What the calls pass for a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Passed {
    Nothing,
    Always(Const),
    Anything,
}

pub(super) fn run(module: &mut Module) -> bool {
    let mut passed = passed(module);
    pinned(module).into_iter().for_each(|id| passed[id].clear());
    // For each function that loses a parameter, whether each one stays.
    let mut kept: IndexVec<FuncId, Vec<bool>> = IndexVec::with_capacity(passed.len());
    for ((id, body), passed) in module.functions.iter_mut_enumerated().zip(passed) {
        kept.push(if passed.is_empty() { Vec::new() } else { drop_params(id, body, &passed) });
    }
    if kept.iter().all(Vec::is_empty) {
        return false;
    }
    let calls_any =
        |body: &&mut Function| body.callees().filter_map(Callee::as_func).any(|id| !kept[id].is_empty());
    for body in module.functions.iter_mut().filter(calls_any) {
        for call in body.blocks.iter_mut().flat_map(Block::calls_mut) {
            if let Some(kept) =
                call.callee.as_func().map(|callee| &kept[callee]).filter(|kept| !kept.is_empty())
            {
                let mut kept = kept.iter();
                call.operands.retain(|_| kept.next() == Some(&true));
            }
        }
        body.unsettle();
    }
    true
}

/// The functions whose parameters must stay, since not all of their calls can be seen or changed.
fn pinned(module: &Module) -> Vec<FuncId> {
    let mut pinned = module.roots();
    pinned.extend(module.call_graph().indirect_targets);
    for (id, function) in
        module.functions.iter_enumerated().filter(|(_, function)| function.unconverted.is_some())
    {
        pinned.extend(function.callees().filter_map(Callee::as_func).chain([id]));
    }
    pinned
}

fn passed(module: &Module) -> IndexVec<FuncId, Vec<Passed>> {
    let mut passed: IndexVec<FuncId, _> =
        module.functions.iter().map(|body| vec![Passed::Nothing; body.params().len()]).collect();
    for (id, body) in module.functions.iter_enumerated() {
        for call in body.calls() {
            let Callee::Func(callee) = call.callee else { continue };
            for (index, (&arg, so_far)) in call.args().iter().zip(&mut passed[callee]).enumerate() {
                *so_far = match arg.as_const() {
                    _ if callee == id && arg == body.params()[index].into() => *so_far,
                    Some(value) if [Passed::Nothing, Passed::Always(value)].contains(so_far) => {
                        Passed::Always(value)
                    }
                    _ => Passed::Anything,
                };
            }
        }
    }
    passed
}

/// Gives whether each parameter stays, or nothing if all do.
fn drop_params(id: FuncId, body: &mut Function, passed: &[Passed]) -> Vec<bool> {
    let mut is_read = body.value_table(false);
    for block in &body.blocks {
        for inst in &block.insts {
            match &inst.kind {
                InstKind::Call(call) if call.callee == Callee::Func(id) => {
                    let others =
                        call.args().iter().zip(body.params()).filter(|&(&arg, &param)| arg != param.into());
                    others.filter_map(|(arg, _)| arg.as_reg()).for_each(|value| is_read[value] = true);
                }
                kind => kind.for_each_use(|value| is_read[value] = true),
            }
        }
        block.terminator.for_each_use(|value| is_read[value] = true);
    }
    let (mut substitution, mut kept) = (Substitution::default(), Vec::new());
    for (&param, &passed) in body.params().iter().zip(passed) {
        if let Passed::Always(value) = passed {
            substitution.replace(param, value.into());
        }
        kept.push(is_read[param] && !substitution.is_replaced(param));
    }
    if !kept.contains(&false) {
        return Vec::new();
    }
    substitution.apply(body);
    let mut stays = kept.iter();
    body.blocks[0].params.retain(|_| stays.next() == Some(&true));
    body.unsettle();
    kept
}
