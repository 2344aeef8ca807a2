//! How many bits each integer needs, over a whole module.
//!
//! A register, global or array has `k` bits if all that it ever holds is in `[0, 2^k)`, and
//! [`ANY_BITS`] if it may be negative or is a float. Everything starts at its initial value and grows
//! until every assignment, argument and result is covered, wherever it stands. A bound can grow 64
//! times at most, so the time is linear.
//!
//! ```text
//! %t = add %a, %b          # 25 bits, if %a and %b have 24
//! %a = and %t, 0xffffff    # 24 bits, so it needs no check as an index of 2^24 elements
//! ```

use std::collections::VecDeque;

use index_vec::{IndexVec, define_index_type};

use super::Lists;
use crate::ir::*;
use crate::ops::BinaryOp;

/// Nothing is known.
pub const ANY_BITS: u8 = 64;

pub fn const_bits(value: Const) -> u8 {
    match value {
        Const::Int(value) => (i64::BITS - value.leading_zeros()) as u8,
        Const::Float(_) => ANY_BITS,
    }
}

/// The bits of `op`'s result, from those of its operands and the right one's value if it is constant.
pub fn binary_bits(op: BinaryOp, lhs: u8, rhs: u8, rhs_value: Option<Const>) -> u8 {
    use BinaryOp::*;
    let shift = || rhs_value.map(|count| (count.int() & 63) as u8);
    let bits = match op {
        FEq | FNe | FLt | FLe | FUEq | FUNe | FULt | FULe | Eq | Ne | Lt | Le => 1,
        And => lhs.min(rhs),
        Or | Xor => lhs.max(rhs),
        Add => lhs.max(rhs) + 1,
        Mul => lhs + rhs,
        Div if rhs < ANY_BITS => lhs,
        Rem if lhs < ANY_BITS => lhs.min(rhs),
        Shl => lhs + shift().unwrap_or(ANY_BITS),
        Sar if lhs == ANY_BITS => ANY_BITS,
        Shr | Sar => lhs.saturating_sub(shift().unwrap_or(0)),
        Sub | Div | Rem | FAdd | FSub | FMul | FDiv | FMod | FMin | FMax => ANY_BITS,
    };
    bits.min(ANY_BITS)
}

define_index_type! {
    /// A global, an array, a function's result or a register.
    struct Cell = u32;
}

#[derive(Clone, Copy)]
enum Rule {
    Copy(Operand<Cell>),
    Binary(BinaryOp, Operand<Cell>, Operand<Cell>),
}

const UNKNOWN: Rule = Rule::Copy(Operand::int(-1));

pub struct Ranges {
    bits: IndexVec<Cell, u8>,
    /// The globals come first, and the arrays next.
    first_array: Cell,
    /// A function's registers follow its result.
    results: IndexVec<FuncId, Cell>,
    array_lens: IndexVec<ArrayId, u64>,
}

impl Ranges {
    pub fn of(module: &Module) -> Self {
        let zero_bits = |ty: Type| const_bits(ty.zero());
        let mut bits: IndexVec<Cell, u8> =
            module.globals.iter().map(|global| const_bits(global.initial)).collect();
        let first_array = bits.next_idx();
        for array in &module.arrays {
            bits.push(array.initial.iter().copied().map(const_bits).fold(zero_bits(array.element), u8::max));
        }
        let mut results = IndexVec::with_capacity(module.functions.len());
        for function in &module.functions {
            results.push(bits.push(function.result.map_or(0, zero_bits)));
            bits.extend(function.regs.iter().map(|reg| zero_bits(reg.ty)));
        }
        let array_lens = module.arrays.iter().map(|array| array.len).collect();
        let mut ranges = Self { bits, first_array, results, array_lens };
        ranges.solve(&ranges.rules(module));
        ranges
    }

    /// The bits of an operand anywhere in `function`.
    pub fn bits(&self, function: FuncId, operand: Operand) -> u8 {
        self.bits_of(self.operand(function, operand))
    }

    pub fn global_bits(&self, global: GlobalId) -> u8 {
        self.bits[global.index()]
    }

    /// At most 8 or 32 if the array can be stored as bytes or as unsigned 32-bit words.
    pub fn element_bits(&self, array: ArrayId) -> u8 {
        self.bits[self.first_array + array.index()]
    }

    /// Whether `index`, anywhere in `function`, is sure to be within `array`.
    pub fn in_bounds(&self, function: FuncId, array: ArrayId, index: Operand) -> bool {
        let greatest = match index {
            Operand::Const(index) => index.int() as u64,
            Operand::Reg(_) => ((1u128 << self.bits(function, index)) - 1) as u64,
        };
        greatest < self.array_lens[array]
    }

    fn reg(&self, function: FuncId, reg: Reg) -> Cell {
        self.results[function] + 1 + reg.index()
    }

    fn operand(&self, function: FuncId, operand: Operand) -> Operand<Cell> {
        match operand {
            Operand::Reg(reg) => Operand::Reg(self.reg(function, reg)),
            Operand::Const(value) => Operand::Const(value),
        }
    }

    fn bits_of(&self, operand: Operand<Cell>) -> u8 {
        match operand {
            Operand::Reg(cell) => self.bits[cell],
            Operand::Const(value) => const_bits(value),
        }
    }

    /// Every way in which an integer cell gets a value.
    fn rules(&self, module: &Module) -> Vec<(Cell, Rule)> {
        let mut rules = Vec::new();
        let mut add = |cell: Cell, rule| {
            if self.bits[cell] < ANY_BITS {
                rules.push((cell, rule));
            }
        };
        for root in module.roots() {
            module.functions[root].params().for_each(|param| add(self.reg(root, param), UNKNOWN));
        }
        for (id, function) in module.functions.iter_enumerated() {
            let (reg, operand) = (|reg| self.reg(id, reg), |operand| self.operand(id, operand));
            let (copy, load) = (|src| Rule::Copy(operand(src)), |cell| Rule::Copy(Operand::Reg(cell)));
            for inst in function.insts() {
                match inst.kind {
                    InstKind::Mov { dst, src } => add(reg(dst), copy(src)),
                    InstKind::Unary { dst, .. } | InstKind::GetC { dst } => add(reg(dst), UNKNOWN),
                    InstKind::Binary { op, dst, lhs, rhs } => {
                        add(reg(dst), Rule::Binary(op, operand(lhs), operand(rhs)))
                    }
                    InstKind::Select { dst, then, otherwise, .. } => {
                        [then, otherwise].into_iter().for_each(|choice| add(reg(dst), copy(choice)))
                    }
                    InstKind::Load { dst, array, .. } => {
                        add(reg(dst), load(self.first_array + array.index()))
                    }
                    InstKind::Store { array, value, .. } => {
                        add(self.first_array + array.index(), copy(value))
                    }
                    InstKind::LoadGlobal { dst, global } => add(reg(dst), load(Cell::new(global.index()))),
                    InstKind::StoreGlobal { global, value } => add(Cell::new(global.index()), copy(value)),
                    InstKind::Call { dst, callee: Callee::Func(callee), ref args } => {
                        for (param, &arg) in module.functions[callee].params().zip(args) {
                            add(self.reg(callee, param), copy(arg));
                        }
                        dst.into_iter().for_each(|dst| add(reg(dst), load(self.results[callee])));
                    }
                    InstKind::Call { .. } | InstKind::PutC { .. } | InstKind::PutF { .. } => {}
                }
            }
            for block in &function.blocks {
                if let Terminator::Return(Some(value)) = block.terminator {
                    add(self.results[id], copy(value));
                }
            }
        }
        rules
    }

    fn solve(&mut self, rules: &[(Cell, Rule)]) {
        let mut reads = Vec::new();
        for (index, &(_, rule)) in rules.iter().enumerate() {
            let inputs = match rule {
                Rule::Copy(src) => [src.as_reg(), None],
                Rule::Binary(_, lhs, rhs) => [lhs.as_reg(), rhs.as_reg()],
            };
            reads.extend(inputs.into_iter().flatten().map(|cell| (cell, index as u32)));
        }
        let readers = Lists::group(self.bits.len(), &reads);
        let mut queued = vec![true; rules.len()];
        let mut pending: VecDeque<usize> = (0..rules.len()).collect();
        while let Some(index) = pending.pop_front() {
            queued[index] = false;
            let (cell, rule) = rules[index];
            let bits = match rule {
                Rule::Copy(src) => self.bits_of(src),
                Rule::Binary(op, lhs, rhs) => {
                    binary_bits(op, self.bits_of(lhs), self.bits_of(rhs), rhs.as_const())
                }
            };
            if bits > self.bits[cell] {
                self.bits[cell] = bits;
                let readers = readers[cell].iter().map(|&reader| reader as usize);
                pending.extend(readers.filter(|&reader| !std::mem::replace(&mut queued[reader], true)));
            }
        }
    }
}
