//! Turns a branch between two cheap computations into both of them and a select.
//!
//! That wins when the processor would often guess the branch wrong, and loses a little when it would
//! not. So it is done for a choice between constants, and in loops where the condition looks
//! irregular: it is no test for equality, and depends on more than the loop's counters.
//!
//! ```text
//!   branch %odd, up, loop(%half)        %1 = fmul %n, 3.0
//! up:                              =>   %2 = select %odd, %1, %half
//!   %1 = fmul %n, 3.0                   jump loop(%2)
//!   jump loop(%1)
//! ```

use super::effects::Facts;
use crate::analysis::{Cfg, Loops};
use crate::ir::{BlockId, IndexVec};
use crate::ops::{BinaryOp, UnaryOp};
use crate::ssa::{Edge, Function, Inst, InstKind, Operand, Terminator, Value};

const MAX_INSTS: usize = 4;
const MAX_SELECTS: usize = 2;

/// One side of a branch: a block of cheap instructions, if it has one, and the edge that leaves it.
struct Side<'a> {
    insts: &'a [Inst],
    exit: &'a Edge,
}

pub(super) fn run(function: &mut Function, _: &Facts) -> bool {
    let pred_counts = function.pred_counts();
    let mut heads: Vec<_> =
        function.blocks.indices().filter(|&id| sides(function, &pred_counts, id).is_some()).collect();
    if heads.is_empty() {
        return false;
    }
    let flow = function.flow();
    let (cfg, loops) = (&flow.cfg, flow.loops());
    let irregular = irregular_values(function, loops);
    heads.retain(|&id| {
        let Some([then, otherwise]) = sides(function, &pred_counts, id) else { return false };
        let mut choices = then.exit.args.iter().zip(&otherwise.exit.args).filter(|(a, b)| a != b);
        let is_free = then.insts.is_empty()
            && otherwise.insts.is_empty()
            && choices.all(|(a, b)| a.as_const().and(b.as_const()).is_some());
        let cond = function.blocks[id].terminator.tested().and_then(Operand::as_reg);
        let pays = loops.depth(id) > 0 && cond.is_some_and(|cond| irregular[cond]);
        (is_free || pays) && !continues_a_test(cfg, id, then.exit.target)
    });
    heads.iter().for_each(|&id| convert(function, &pred_counts, id));
    if !heads.is_empty() {
        function.reorder();
    }
    !heads.is_empty()
}

/// Whether the block is the second half of a condition such as `a && b`, whose branch stays anyway.
fn continues_a_test(cfg: &Cfg, id: BlockId, join: BlockId) -> bool {
    matches!(*cfg.preds(id), [pred] if matches!(*cfg.succs(pred), [a, b] if a == join || b == join))
}

fn is_cheap(inst: &Inst) -> bool {
    use BinaryOp::{Div, FDiv, FMod, Rem, UDiv, URem};
    let is_slow = matches!(
        inst.kind,
        InstKind::Binary { op: FDiv | FMod | Div | Rem | UDiv | URem, .. }
            | InstKind::Unary { op: UnaryOp::Sqrt | UnaryOp::Round, .. }
    );
    inst.kind.is_pure() && !is_slow
}

/// The two sides of the branch that ends block `id`, if they are small and meet again at once.
fn sides<'a>(
    function: &'a Function,
    pred_counts: &IndexVec<BlockId, u32>,
    id: BlockId,
) -> Option<[Side<'a>; 2]> {
    let Terminator::Branch { edges, .. } = &function.blocks[id].terminator else { return None };
    let [then, otherwise] = edges.each_ref().map(|edge| {
        let block = &function.blocks[edge.target];
        match &block.terminator {
            Terminator::Jump(exit) if pred_counts[edge.target] == 1 && block.params.is_empty() => {
                Side { insts: &block.insts, exit }
            }
            _ => Side { insts: &[], exit: edge },
        }
    });
    let fits = then.exit.target == otherwise.exit.target
        && then.insts.len() + otherwise.insts.len() <= MAX_INSTS
        && then.insts.iter().chain(otherwise.insts).all(is_cheap)
        && then.exit.args.iter().zip(&otherwise.exit.args).filter(|(a, b)| a != b).count() <= MAX_SELECTS;
    fits.then_some([then, otherwise])
}

/// Which values seem to follow no pattern from one round of a loop to the next. Counters and smooth
/// functions of them do follow one, and an equality is nearly always false.
fn irregular_values(function: &Function, loops: &Loops) -> IndexVec<Value, bool> {
    use BinaryOp::*;
    // The value that each is a constant step from.
    let mut stepped = function.value_table(None);
    for inst in function.insts() {
        if let InstKind::Binary { op: Add | Sub | FAdd | FSub, dst, lhs, rhs: Operand::Const(_) } = inst.kind
        {
            stepped[dst] = lhs.as_reg();
        }
    }
    let mut irregular = function.value_table(false);
    for (from, edge) in
        function.edges().filter(|&(from, edge)| edge.target <= from || !loops.is_header(edge.target))
    {
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            let counts = edge.target <= from
                && arg.as_reg().is_some_and(|arg| arg == param || stepped[arg] == Some(param));
            irregular[param] |= !counts;
        }
    }
    // Whether each is one of just a few values, so that an equality has a fair chance.
    let mut is_narrow = function.value_table(false);
    for inst in function.insts() {
        let Some(dst) = inst.kind.sole_dst() else { continue };
        let (mut any_irregular, mut any_narrow) = (false, false);
        inst.kind.for_each_use(|value| {
            any_irregular |= irregular[value];
            any_narrow |= is_narrow[value];
        });
        is_narrow[dst] = matches!(
            inst.kind,
            InstKind::Binary { op: FMod | Rem, rhs, .. } if rhs.as_int() == Some(2) || rhs.as_float() == Some(2.0)
        );
        irregular[dst] = match inst.kind {
            InstKind::Binary { op: FEq | FNe | FUEq | FUNe | Eq | Ne, .. } => any_irregular && any_narrow,
            InstKind::Load { .. } | InstKind::LoadBytes { .. } | InstKind::LoadGlobal { .. } => false,
            InstKind::Call(_) | InstKind::GetC { .. } => true,
            _ => any_irregular,
        };
    }
    irregular
}

fn convert(function: &mut Function, pred_counts: &IndexVec<BlockId, u32>, id: BlockId) {
    let Some([then, otherwise]) = sides(function, pred_counts, id) else { return };
    let mut insts = [then.insts, otherwise.insts].concat();
    let (mut exit, others) = (then.exit.clone(), otherwise.exit.args.clone());
    let (cond, loc) = (function.blocks[id].terminator.tested(), function.blocks[id].terminator_loc);
    let cond = cond.expect("a branch has a condition");
    // Backends fuse a comparison with a select that follows it at once, so it stays last.
    let is_test = |inst: &mut Inst| inst.kind.sole_dst() == cond.as_reg() && inst.kind.is_pure();
    let mut reads_cond = false;
    insts.iter().for_each(|inst| inst.kind.for_each_use(|value| reads_cond |= cond == value.into()));
    insts.extend(function.blocks[id].insts.pop_if(|inst| is_test(inst) && !reads_cond));
    for (index, (arg, otherwise)) in
        exit.args.iter_mut().zip(others).enumerate().filter(|(_, (a, b))| *a != b)
    {
        let dst = function.add_value_like(function.blocks[exit.target].params[index]);
        insts.push(Inst { kind: InstKind::select(dst, cond, *arg, otherwise), loc });
        *arg = dst.into();
    }
    function.blocks[id].insts.append(&mut insts);
    function.blocks[id].terminator = Terminator::Jump(exit);
}
