//! From SSA to registers. Each class of values that `coalesce` finds becomes one register, under a
//! name from the source if a member has one, and each edge copies what is still out of place.
//!
//! The copies of a jump come before it. Those of a branch or a switch get a block of their own, unless
//! the edge closes a loop and they would do no harm on the way out of it.
//!
//! Passes can leave a call with nothing after it but its `return`, as when `f(n - 1) * 1` loses its
//! product. In a recursion that used stack, that `return` gets a block of its own. Then the call is
//! not in tail position, and nothing later takes the recursion for a loop.

use rustc_hash::FxHashMap;

use super::coalesce::Classes;
use super::{Block, Edge, Function, Operand, Terminator, Value};
use crate::analysis::sequence_moves;
use crate::ir::{self, BlockId, IndexVec, Loc, Reg};

pub(super) fn run(body: Function) -> ir::Function {
    if let Some(code) = body.unconverted {
        return *code;
    }
    let classes = Classes::of(&body);
    let mut regs: IndexVec<Value, Option<Reg>> = body.value_table(None);
    let mut out = body.header.in_register_form();
    out.regs.raw.reserve(body.values.len());
    out.param_count = body.params().len();
    for value in body.blocks.iter().flat_map(Block::definitions) {
        let info = &body.values[value];
        let reg = *regs[classes.leader(value)].get_or_insert_with(|| out.add_reg(info.ty, ""));
        regs[value] = Some(reg);
        if out.regs[reg].name.is_empty() {
            out.regs[reg].name = info.name.clone();
        }
    }
    out.blocks.raw.reserve_exact(body.blocks.len());
    body.blocks.iter().for_each(|block| _ = out.add_block(block.label.clone()));
    let mut writer =
        Writer { body: &body, classes, regs: &regs, out: &mut out, detours: FxHashMap::default() };
    body.blocks.indices().for_each(|id| writer.block(id));
    out
}

struct Writer<'a> {
    body: &'a Function,
    classes: Classes,
    regs: &'a IndexVec<Value, Option<Reg>>,
    out: &'a mut ir::Function,
    /// The blocks made for the copies of the terminator in hand, which its equal edges share.
    detours: FxHashMap<&'a Edge, BlockId>,
}

fn translated(regs: &IndexVec<Value, Option<Reg>>, operand: Operand) -> ir::Operand {
    match operand {
        Operand::Reg(value) => regs[value].expect("every value that is used is defined").into(),
        Operand::Const(value) => value.into(),
    }
}

impl<'a> Writer<'a> {
    fn reg(&self, value: Value) -> Reg {
        self.regs[value].expect("every value that is used is defined")
    }

    fn operand(&self, operand: Operand) -> ir::Operand {
        translated(self.regs, operand)
    }

    fn block(&mut self, id: BlockId) {
        let block = &self.body.blocks[id];
        let loc = block.terminator_loc;
        let translate = |inst: &super::Inst| {
            let kind = inst.kind.map(|value| self.reg(value).into(), |value| self.reg(value));
            ir::Inst { kind, loc: inst.loc }
        };
        let mut insts: Vec<_> = block.insts.iter().map(translate).collect();
        // The edge whose copies are part of this block.
        let direct = match &block.terminator {
            Terminator::Jump(edge) => {
                insts.extend(self.copies(edge, loc));
                Some(edge)
            }
            Terminator::Branch { edges, .. } => (0..2)
                .find(|&side| edges[side].target <= id)
                .filter(|&side| self.copy_early(block, &edges[side], &edges[1 - side], &mut insts))
                .map(|side| &edges[side]),
            _ => None,
        };
        let regs = self.regs;
        let route = |edge: &'a Edge| match direct {
            Some(direct) if std::ptr::eq(edge, direct) => edge.target,
            _ => self.route(edge, loc),
        };
        let mut terminator = block.terminator.in_register_form(|operand| translated(regs, operand), route);
        if self.body.header.keeps_frames
            && block.returned_call().is_some_and(|call| call.callee.as_func().is_some())
        {
            let (label, insts) = ("leave".into(), Vec::new());
            let leave = self.out.blocks.push(ir::Block { label, insts, terminator, terminator_loc: loc });
            terminator = ir::Terminator::Jump(leave);
        }
        self.detours = FxHashMap::default();
        let out = &mut self.out.blocks[id];
        (out.insts, out.terminator, out.terminator_loc) = (insts, terminator, loc);
    }

    /// The parameters that `edge` must assign, with their arguments.
    fn misplaced(&self, edge: &'a Edge) -> impl Iterator<Item = (Value, Operand)> {
        let pairs = self.body.blocks[edge.target].params.iter().copied().zip(edge.args.iter().copied());
        pairs.filter(|&(param, arg)| self.operand(arg) != self.reg(param).into())
    }

    fn copies(&mut self, edge: &'a Edge, loc: Loc) -> Vec<ir::Inst> {
        let moves: Vec<_> =
            self.misplaced(edge).map(|(param, arg)| (self.reg(param).into(), self.operand(arg))).collect();
        let moves = sequence_moves(&moves, |reg| self.out.add_reg(self.out.type_of(reg), "").into());
        moves.into_iter().map(|(dst, src)| ir::Inst::mov(dst, src, loc)).collect()
    }

    /// Where a branch or a switch goes to take `edge`.
    fn route(&mut self, edge: &'a Edge, loc: Loc) -> BlockId {
        if self.misplaced(edge).next().is_none() {
            return edge.target;
        }
        if let Some(&detour) = self.detours.get(edge) {
            return detour;
        }
        let (insts, terminator) = (self.copies(edge, loc), ir::Terminator::Jump(edge.target));
        let detour =
            self.out.blocks.push(ir::Block { label: "edge".into(), insts, terminator, terminator_loc: loc });
        self.detours.insert(edge, detour);
        detour
    }

    /// Puts the copies of `edge` before the last of `insts`, which makes the branch's condition, if
    /// neither that nor the `other` edge would notice.
    fn copy_early(&mut self, block: &Block, edge: &'a Edge, other: &Edge, insts: &mut Vec<ir::Inst>) -> bool {
        const MAX_COPIES: usize = 4;
        let Some(test) = block.insts.last().map(|inst| &inst.kind) else { return false };
        let Some(cond) = test.sole_dst().filter(|&dst| block.terminator.tested() == Some(dst.into())) else {
            return false;
        };
        let is_harmless = |(index, (param, arg)): (usize, (Value, Operand))| {
            let mut is_tested = self.reg(param) == self.reg(cond);
            test.for_each_use(|value| is_tested |= self.reg(value) == self.reg(param));
            index < MAX_COPIES
                && !is_tested
                && arg != cond.into()
                && !self.classes.is_needed_on(param, other, &self.body.blocks[other.target].params)
        };
        if !self.misplaced(edge).enumerate().all(is_harmless) {
            return false;
        }
        let place = insts.len() - 1;
        insts.splice(place..place, self.copies(edge, block.terminator_loc));
        true
    }
}
