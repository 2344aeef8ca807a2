//! Chooses the temporaries that become part of the expression that uses them.
//!
//! ```text
//! %1 = fsub %n, 1.0
//! %2 = call @f(%1)          return f(n - 1.0) * 2.0;
//! %3 = fmul %2, 2.0
//! return %3
//! ```
//!
//! An expression is a run of adjacent instructions, so no variable changes within it. C evaluates
//! operands in any order, so two instructions whose order matters share an expression only if one is
//! an operand of the other.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};
use rustc_hash::FxHashMap;

/// Keeps lines readable, and far from any compiler's limit on nesting.
const MOST_INSTRUCTIONS: usize = 8;

/// How many instructions look at memory, and how many of those may also change it or end the program
/// in a way of their own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Effects {
    impure: usize,
    writing: usize,
}

impl Effects {
    fn of(kind: &InstKind) -> Self {
        let reads = matches!(kind, InstKind::Load { .. } | InstKind::LoadGlobal { .. });
        Self { impure: usize::from(!kind.is_pure()), writing: usize::from(!kind.is_pure() && !reads) }
    }

    fn plus(self, other: Self) -> Self {
        Self { impure: self.impure + other.impure, writing: self.writing + other.writing }
    }
}

/// A place where the expression reads a register.
#[derive(Clone, Copy, Default)]
struct Hole {
    /// The effects that are sure to come after whatever fills it.
    later: Effects,
    /// Inside an arm of `?:`, which may not be evaluated at all.
    is_conditional: bool,
    is_in_float_arithmetic: bool,
}

/// The expression that is being grown, from its last instruction back.
#[derive(Default)]
struct Tree {
    holes: FxHashMap<Reg, Hole>,
    effects: Effects,
    size: usize,
    line: u32,
}

impl Tree {
    fn rooted_at(loc: Loc) -> Self {
        Self { line: loc.line, ..Self::default() }
    }

    fn accepts(&self, hole: Hole, kind: &InstKind) -> bool {
        let effects = Effects::of(kind);
        let keeps_order = if effects.writing > 0 {
            hole.later == self.effects
        } else {
            effects.impure == 0 || hole.later.writing == self.effects.writing
        };
        // gcc 12 turns `0.0 - x` into `-x` where it can see that x is not -0, which is wrong for +0.
        let is_never_minus_zero =
            matches!(kind, InstKind::Unary { op: UnaryOp::IToF | UnaryOp::FAbs, .. } | InstKind::Select(_));
        self.size < MOST_INSTRUCTIONS
            && keeps_order
            && !(hole.is_conditional && effects.impure > 0)
            && !(hole.is_in_float_arithmetic && is_never_minus_zero)
    }

    fn add(&mut self, place: Hole, kind: &InstKind) {
        use BinaryOp::{FAdd, FDiv, FMul, FSub};
        let effects = Effects::of(kind);
        self.effects = self.effects.plus(effects);
        self.size += 1;
        let is_in_float_arithmetic = matches!(
            kind,
            InstKind::Binary { op: FAdd | FSub | FMul | FDiv, .. }
                | InstKind::Unary { op: UnaryOp::FNeg, .. }
        ) || (place.is_in_float_arithmetic
            && matches!(kind, InstKind::Mov { .. }));
        let hole = Hole { later: place.later.plus(effects), is_in_float_arithmetic, ..place };
        kind.for_each_use(|reg| _ = self.holes.insert(reg, hole));
        match *kind {
            InstKind::Select(ref select) if let kir::ir::Select { then, otherwise, .. } = **select => {
                for reg in [then, otherwise].into_iter().filter_map(Operand::as_reg) {
                    self.holes.insert(reg, Hole { is_conditional: true, ..hole });
                }
            }
            // The index is checked before or after the value is computed, as the compiler likes.
            InstKind::Store { value: Operand::Reg(reg), .. } => {
                self.effects.impure += 1;
                self.holes.insert(reg, hole);
            }
            _ => {}
        }
    }
}

pub(super) struct Folding<'f> {
    /// The instruction that stands in for each folded register.
    pub definition: IndexVec<Reg, Option<&'f InstKind>>,
    pub reads: IndexVec<Reg, u32>,
}

impl<'f> Folding<'f> {
    /// Of `blocks` alone. With `by_line`, an expression stays within one source line.
    pub(super) fn of(function: &'f Function, blocks: &[BlockId], by_line: bool) -> Self {
        let blocks = blocks.iter().map(|&id| &function.blocks[id]);
        let mut reads: IndexVec<Reg, u32> = function.regs.iter().map(|_| 0).collect();
        let mut writes = reads.clone();
        function.params().for_each(|param| writes[param] += 1);
        for block in blocks.clone() {
            for inst in &block.insts {
                inst.kind.for_each_use(|reg| reads[reg] += 1);
                inst.kind.sole_dst().into_iter().for_each(|reg| writes[reg] += 1);
            }
            block
                .terminator
                .operands()
                .first()
                .copied()
                .and_then(Operand::as_reg)
                .into_iter()
                .for_each(|reg| reads[reg] += 1);
        }
        let is_temporary =
            |&reg: &Reg| reads[reg] == 1 && writes[reg] == 1 && function.regs[reg].name.is_empty();

        let mut definition: IndexVec<Reg, _> = function.regs.iter().map(|_| None).collect();
        for block in blocks {
            let mut tree = Tree::rooted_at(block.terminator_loc);
            tree.holes.extend(
                block
                    .terminator
                    .operands()
                    .first()
                    .copied()
                    .and_then(Operand::as_reg)
                    .map(|reg| (reg, Hole::default())),
            );
            for Inst { kind, loc } in block.insts.iter().rev() {
                let dst = kind.sole_dst().filter(is_temporary).filter(|_| !by_line || loc.line == tree.line);
                match dst.and_then(|dst| Some((dst, *tree.holes.get(&dst)?))) {
                    Some((dst, hole)) if tree.accepts(hole, kind) => {
                        definition[dst] = Some(kind);
                        tree.add(hole, kind);
                    }
                    _ => {
                        tree = Tree::rooted_at(*loc);
                        tree.add(Hole::default(), kind);
                    }
                }
            }
        }
        Self { definition, reads }
    }
}
