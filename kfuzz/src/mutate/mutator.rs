//! The edits that suit any version of KIR.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

use crate::edits::{for_each_call, printing, substitute};
use crate::random::{Random, float_of};

pub type Edit = fn(&mut Mutator);

pub const EDITS: &[(usize, Edit)] = &[
    (3, Mutator::change_operand),
    (3, Mutator::change_op),
    (3, Mutator::print_result),
    (2, Mutator::mask_result),
    (1, Mutator::change_result),
    (1, Mutator::remove_or_repeat),
    (2, Mutator::move_instruction),
    (2, Mutator::change_edge),
    (1, Mutator::add_parameter),
    (1, Mutator::fix_argument),
];

/// Each edit is made at, or near, one instruction.
pub struct Mutator {
    pub module: Module,
    pub random: Random,
    /// The newest format version that an edit may need.
    pub version: u32,
    pub id: FuncId,
    pub block: BlockId,
    pub index: usize,
}

impl Mutator {
    pub fn function(&self) -> &Function {
        &self.module.functions[self.id]
    }

    pub fn insts(&mut self) -> &mut Vec<Inst> {
        &mut self.module.functions[self.id].blocks[self.block].insts
    }

    pub fn inst(&mut self) -> &mut InstKind {
        &mut self.module.functions[self.id].blocks[self.block].insts[self.index].kind
    }

    pub fn insert_after(&mut self, kinds: impl IntoIterator<Item = InstKind>) {
        let index = self.index;
        let loc = self.insts()[index].loc;
        self.insts().splice(index + 1..index + 1, kinds.into_iter().map(|kind| Inst { kind, loc }));
    }

    /// A register of the function, which leans to those that the block in hand assigns.
    fn register(&mut self, ty: Type) -> Option<Reg> {
        let function = &self.module.functions[self.id];
        let assigned = function.blocks[self.block].insts.iter().filter_map(|inst| inst.kind.sole_dst());
        let regs: Vec<_> =
            if self.random.chance(60) { assigned.collect() } else { function.regs.indices().collect() };
        self.random.pick_any(regs.into_iter().filter(|&reg| function.regs[reg].ty == ty))
    }

    fn other_than(&mut self, operand: Operand) -> Operand {
        let ty = self.function().type_of(operand);
        match (self.random.below(3), operand) {
            (0 | 1, _) if ty == Type::Func => {
                Const::func(FuncId::new(self.random.below(self.module.functions.len()))).into()
            }
            (0, _) => self.random.constant(ty).into(),
            (1, _) if let Some(old) = operand.as_int() => {
                Const::int_of(ty, old.wrapping_add(self.random.pick(&[-1, 1]))).into()
            }
            (1, _) if let Some(old) = operand.as_float().filter(|old| !old.is_nan()) => {
                float_of(ty, old + self.random.pick(&[-1.0, 1.0])).into()
            }
            _ => self.register(ty).map_or(operand, Operand::Reg),
        }
    }

    fn change_operand(&mut self) {
        let (mut kind, mut count) = (self.inst().clone(), 0);
        kind.for_each_operand(|_| count += 1);
        let (chosen, mut positions) = (self.random.below(count.max(1)), 0..);
        kind.for_each_operand_mut(|operand| {
            if positions.next() == Some(chosen) {
                *operand = self.other_than(*operand);
            }
        });
        *self.inst() = kind;
    }

    fn change_op(&mut self) {
        let (mut kind, version) = (self.inst().clone(), self.version);
        match &mut kind {
            InstKind::Unary { op, arg, .. } => {
                let ty = self.function().type_of(*arg);
                let fits = |other: &UnaryOp| {
                    other.operand_types().contains(&ty)
                        && other.result_type(ty) == op.result_type(ty)
                        && other.since() <= version
                };
                *op =
                    self.random.pick_any(UnaryOp::ALL.iter().copied().filter(fits)).expect("it fits itself");
            }
            InstKind::Binary { op, lhs, rhs, .. } => {
                let ty = self.function().type_of(*lhs);
                let fits = |other: &BinaryOp| {
                    other.operand_types().contains(&ty)
                        && other.is_comparison() == op.is_comparison()
                        && other.since() <= version
                };
                *op =
                    self.random.pick_any(BinaryOp::ALL.iter().copied().filter(fits)).expect("it fits itself");
                if self.random.chance(30) {
                    std::mem::swap(lhs, rhs);
                }
            }
            _ => {}
        }
        *self.inst() = kind;
    }

    /// Real programs show few of their values, and a wrong one must show to be found.
    fn print_result(&mut self) {
        let dsts = self.inst().dsts().to_vec();
        if let Some(dst) = self.random.pick_any(dsts) {
            let print = printing(&mut self.module.functions[self.id], dst);
            self.insert_after(print);
        }
    }

    fn mask_result(&mut self) {
        let Some(dst) = self.inst().sole_dst() else { return };
        let kind = match self.function().regs[dst].ty {
            ty @ (Type::I64 | Type::I32) => {
                let mask = Const::int_of(ty, (1 << self.random.pick(&[1, 3, 8, 16, 24, 25, 32])) - 1);
                InstKind::Binary { op: BinaryOp::And, dst, lhs: dst.into(), rhs: mask.into() }
            }
            Type::F64 | Type::F32 => InstKind::Unary { op: UnaryOp::Floor, dst, arg: dst.into() },
            Type::Func => return,
        };
        self.insert_after([kind]);
    }

    fn change_result(&mut self) {
        let Some(old) = self.inst().sole_dst() else { return };
        let new = self.register(self.function().regs[old].ty).unwrap_or(old);
        *self.inst() = self.inst().map(Operand::Reg, |_| new);
    }

    fn remove_or_repeat(&mut self) {
        let (index, kind) = (self.index, self.inst().clone());
        if self.random.chance(50) { drop(self.insts().remove(index)) } else { self.insert_after([kind]) }
    }

    fn move_instruction(&mut self) {
        let (from, count) = (self.index, self.insts().len());
        let to = from.saturating_add_signed(self.random.between(-3, 3) as isize).min(count - 1);
        let inst = self.insts().remove(from);
        self.insts().insert(to, inst);
    }

    fn change_edge(&mut self) {
        let blocks = &mut self.module.functions[self.id].blocks;
        let count = blocks.len();
        blocks[self.block].terminator.for_each_successor_mut(|target| {
            let near =
                target.index().saturating_add_signed(self.random.between(-2, 2) as isize).min(count - 1);
            let (any, old) = (self.random.below(count), target.index());
            *target = BlockId::new(self.random.pick(&[old, old, near, any]));
        });
    }

    /// One that nothing reads, anywhere among the others.
    fn add_parameter(&mut self) {
        if self.module.entry == Some(self.id) {
            return;
        }
        let ty = self.random.pick(&Type::ALL[..if self.version == 1 { 2 } else { 4 }]);
        let (value, place) = (self.random.constant(ty), self.random.below(self.function().param_count + 1));
        for_each_call(&mut self.module, self.id, |call| call.operands.insert(place, value.into()));
        let function = &mut self.module.functions[self.id];
        function.regs.insert(Reg::new(place), RegInfo { ty, name: "idle".into() });
        function.param_count += 1;
        let moved = |reg: Reg| Reg::new(reg.index() + usize::from(reg.index() >= place));
        substitute(function, |reg| moved(reg).into(), moved);
    }

    /// Every call passes the same constant for one parameter.
    fn fix_argument(&mut self) {
        let Some(param) = self.random.pick_any(self.module.functions[self.id].params()) else { return };
        let value = self.random.constant(self.function().regs[param].ty);
        for_each_call(&mut self.module, self.id, |call| call.operands[param.index()] = value.into());
    }
}
