//! Jump threading. If a block only tests its parameters, an edge whose arguments decide the test goes
//! straight to where the test would lead. A jump that passes it a truth value gets its own copy of the
//! test, which `simplify` then reduces to the comparison behind that value.
//!
//! ```text
//!   branch %a, join(1.0), other
//! join(%x: f64):                   =>   branch %a, yes, other
//!   %c = fne %x, 0.0
//!   branch %c, yes, no
//! ```
//!
//! The header of a loop is never bypassed, since the loop would get a second entry.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::effects::Facts;
use crate::eval;
use crate::ir::BlockId;
use crate::ops::UnaryOp;
use crate::ssa::{Block, Edge, Function, Inst, InstKind, Operand, Terminator, Value};

const MAX_INSTS: usize = 4;
const MAX_ARGS: usize = 16;
const MAX_EDGES: usize = 64;
const MAX_HOPS: usize = 16;

/// What the values of one small block stand for, on one way into it.
struct Bindings(SmallVec<[(Value, Option<Operand>); 8]>);

impl Bindings {
    fn entering(block: &Block, edge: &Edge) -> Self {
        Self(block.params.iter().zip(&edge.args).map(|(&param, &arg)| (param, Some(arg))).collect())
    }

    /// Gives `None` for a result that is not known.
    fn get(&self, operand: Operand) -> Option<Operand> {
        self.0.iter().find(|&&(value, _)| operand == value.into()).map_or(Some(operand), |&(_, bound)| bound)
    }

    fn fold(&self, inst: &InstKind) -> Option<Operand> {
        let constant = |operand| self.get(operand)?.as_const();
        match *inst {
            InstKind::Unary { op, arg, .. } => Some(eval::unary(op, constant(arg)?).into()),
            InstKind::Binary { op, lhs, rhs, .. } => {
                Some(eval::binary(op, constant(lhs)?, constant(rhs)?).ok()?.into())
            }
            _ => None,
        }
    }
}

pub(super) fn run(function: &mut Function, _: &Facts) -> bool {
    let mut is_test: Vec<bool> = function.blocks.iter().map(is_small_test).collect();
    is_test[0] = false;
    function.edges().for_each(|(from, edge)| is_test[edge.target.index()] &= from < edge.target);
    if !is_test.contains(&true) {
        return false;
    }
    let truths = truth_values(function);
    // Worked out before the first change, since few edges decide a test.
    let exports = OnceCell::new();
    let can_bypass =
        |function: &Function, id: BlockId| !exports.get_or_init(|| function.exporting_blocks())[id];

    let mut changed = false;
    for id in function.blocks.indices().rev() {
        for index in 0..function.blocks[id].terminator.edges().len() {
            for _ in 0..MAX_HOPS {
                let edge = &function.blocks[id].terminator.edges()[index];
                let block = &function.blocks[edge.target];
                let next = is_test[edge.target.index()].then(|| decide(block, edge)).flatten();
                let Some(next) = next.filter(|_| can_bypass(function, edge.target)) else { break };
                function.blocks[id].terminator.edges_mut()[index] = next;
                changed = true;
            }
        }
        if let Terminator::Jump(edge) = &function.blocks[id].terminator
            && is_test[edge.target.index()]
            && matches!(function.blocks[edge.target].terminator, Terminator::Branch { .. })
            && matches!(edge.args[..], [Operand::Reg(arg)] if truths.get(arg.index()) == Some(&true))
            && can_bypass(function, edge.target)
        {
            copy_target_into(function, id);
            changed = true;
        }
    }
    if changed {
        function.reorder();
    }
    changed
}

fn is_small_test(block: &Block) -> bool {
    let edges = block.terminator.edges();
    (1..=MAX_ARGS).contains(&block.params.len())
        && block.insts.len() <= MAX_INSTS
        && block.insts.iter().all(|inst| inst.kind.is_pure())
        && (2..=MAX_EDGES).contains(&edges.len())
        && edges.iter().all(|edge| edge.args.len() <= MAX_ARGS)
}

/// Which values are the result of a comparison, as it is or as a float.
fn truth_values(function: &Function) -> Vec<bool> {
    let mut truths = function.value_table(false);
    for inst in function.insts() {
        match inst.kind {
            InstKind::Binary { op, dst, .. } => truths[dst] = op.is_comparison(),
            InstKind::Unary { op: UnaryOp::IToF, dst, arg: Operand::Reg(arg) } => truths[dst] = truths[arg],
            _ => {}
        }
    }
    truths.raw
}

/// The edge by which `block` is left when it is entered by `edge`, if that is known.
fn decide(block: &Block, edge: &Edge) -> Option<Edge> {
    let mut bindings = Bindings::entering(block, edge);
    for inst in &block.insts {
        bindings.0.push((inst.kind.sole_dst()?, bindings.fold(&inst.kind)));
    }
    let tested = bindings.get(block.terminator.tested()?)?.as_const()?;
    let next = &block.terminator.edges()[block.terminator.edge_for(tested)?];
    Some(Edge {
        target: next.target,
        args: next.args.iter().map(|&arg| bindings.get(arg)).collect::<Option<_>>()?,
    })
}

/// Replaces the jump that ends block `id` by a copy of its target.
fn copy_target_into(function: &mut Function, id: BlockId) {
    let edge = &function.blocks[id].terminator.edges()[0];
    let mut copy = function.blocks[edge.target].clone();
    let mut bindings = Bindings::entering(&copy, edge);
    for inst in copy.insts {
        let Some(old) = inst.kind.sole_dst() else { unreachable!("a pure instruction has a result") };
        let new = function.add_value_like(old);
        let kind =
            inst.kind.map(|value| bindings.get(value.into()).expect("a copy binds every result"), |_| new);
        bindings.0.push((old, Some(new.into())));
        function.blocks[id].insts.push(Inst { kind, loc: inst.loc });
    }
    copy.terminator.for_each_operand_mut(|operand| {
        *operand = bindings.get(*operand).expect("a copy binds every result")
    });
    (function.blocks[id].terminator, function.blocks[id].terminator_loc) =
        (copy.terminator, copy.terminator_loc);
}
