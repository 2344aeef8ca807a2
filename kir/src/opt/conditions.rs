//! Reasons about branches that compare the same two operands.
//!
//! A branch whose answer follows from those that led to it becomes a jump. Two in a row that share a
//! destination become one, which is how an equality spelt with `<` ends as one test.
//!
//! ```text
//!   %1 = fult %a, %b
//!   branch %1, differ, next          %3 = fune %a, %b
//! next:                         =>   branch %3, differ, same
//!   %2 = fult %b, %a
//!   branch %2, differ, same
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::comparison::Comparison;
use super::effects::Facts;
use crate::ir::{BlockId, IndexVec};
use crate::ssa::{Function, Inst, Operand, Terminator};

/// For each block that ends in a branch, the comparison under which it takes its first edge.
type Tests = IndexVec<BlockId, Option<Comparison>>;

pub(super) fn run(function: &mut Function, _: &Facts) -> bool {
    let Some(tests) = repeated_tests(function) else { return false };
    let changed = drop_implied(function, &tests) || combine(function, tests);
    if changed {
        function.reorder();
    }
    changed
}

/// Gives `None` if no two branches compare the same operands.
fn repeated_tests(function: &Function) -> Option<Tests> {
    if function.blocks.len() < 3 {
        return None;
    }
    let definitions = function.definitions();
    let test = |terminator: &Terminator| match *terminator {
        Terminator::Branch { cond: Operand::Reg(cond), .. } => Some(
            definitions[cond]
                .and_then(Comparison::of)
                .unwrap_or(Comparison::nonzero(cond, function.values[cond].ty)),
        ),
        _ => None,
    };
    let tests: Tests = function.blocks.iter().map(|block| test(&block.terminator)).collect();
    let mut seen = FxHashSet::default();
    tests.iter().flatten().any(|test| !seen.insert(test.operands)).then_some(tests)
}

fn drop_implied(function: &mut Function, tests: &Tests) -> bool {
    let flow = function.flow();
    let (cfg, dominators) = (&flow.cfg, flow.dominators());
    // For two operands: the outcomes still possible in what a block dominates, innermost last.
    let mut possible: FxHashMap<_, SmallVec<[(BlockId, u8); 2]>> = FxHashMap::default();
    let mut changed = false;
    for &id in dominators.preorder() {
        let mut narrow = |test: Comparison, outcomes: Option<u8>| {
            let scopes = possible.entry(test.operands).or_default();
            while scopes.last().is_some_and(|&(scope, _)| !dominators.dominates(scope, id)) {
                scopes.pop();
            }
            let before = scopes.last().map_or(u8::MAX, |&(_, outcomes)| outcomes);
            scopes.extend(outcomes.map(|outcomes| (id, before & outcomes)));
            before
        };
        if let [pred] = *cfg.preds(id)
            && let Some(test) = tests[pred]
        {
            narrow(test, Some(test.being(cfg.succs(pred)[0] == id).outcomes));
        }
        let Some(test) = tests[id] else { continue };
        let outcomes = narrow(test, None);
        if let Some(impossible) =
            [true, false].into_iter().find(|&holds| test.being(holds).outcomes & outcomes == 0)
        {
            let terminator = &mut function.blocks[id].terminator;
            *terminator = Terminator::Jump(terminator.edges()[usize::from(impossible)].clone());
            changed = true;
        }
    }
    changed
}

fn combine(function: &mut Function, mut tests: Tests) -> bool {
    let pred_counts = function.pred_counts();
    let mut changed = false;
    for first in function.blocks.indices() {
        for side in 0..2 {
            let Some(first_test) = tests[first] else { break };
            let edges = function.blocks[first].terminator.edges();
            let (shared, second) = (&edges[side], edges[1 - side].target);
            let block = &function.blocks[second];
            // The second block will run in either case, so it may hold nothing but its comparison.
            if let Some(second_test) = tests[second].filter(|test| test.operands == first_test.operands)
                && pred_counts[second] == 1
                && block.insts.len() <= 1
                && block.insts.iter().all(|inst| inst.kind.is_pure())
                && let Some(second_side) = block.terminator.edges().iter().position(|edge| edge == shared)
                && let either = first_test.being(side == 0).or(second_test.being(second_side == 0))
                && let test = either.being(second_side == 0)
                && let Some(kind) = test.to_inst(function.values.next_idx())
            {
                function.blocks[first].terminator = Terminator::Jump(edges[1 - side].clone());
                let combined = function.add_value(function.values[test.operands.0].ty.int());
                let block = &mut function.blocks[second];
                block.insts.push(Inst { kind, loc: block.terminator_loc });
                if let Terminator::Branch { cond, .. } = &mut block.terminator {
                    *cond = combined.into();
                }
                (tests[first], tests[second], changed) = (None, Some(test), true);
            }
        }
    }
    changed
}
