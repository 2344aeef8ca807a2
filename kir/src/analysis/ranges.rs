//! How many bits each integer needs, over a whole module, and which indices need no check.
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
use rustc_hash::FxHashSet;

use super::bits::{ANY_BITS, binary_bits, const_bits, element_bits, unary_bits};
use super::bounds::{self, Bounds};
use super::lists::Lists;
use super::references::referenced;
use crate::ir::*;
use crate::ops::{BinaryOp, UnaryOp};

define_index_type! {
    /// A global, an array, one of a function's results, or a register.
    struct Cell = u32;
}

#[derive(Clone, Copy)]
enum Rule {
    Copy(Operand<Cell>),
    Unary(UnaryOp, Operand<Cell>),
    Binary(BinaryOp, Type, Operand<Cell>, Operand<Cell>),
}

const UNKNOWN: Rule = Rule::Copy(Operand::int(-1));

/// The rule for anything that has this many bits.
fn having_bits(bits: u8) -> Rule {
    Rule::Copy(Operand::int((u64::MAX >> (ANY_BITS - bits)) as i64))
}

pub struct Ranges {
    bits: IndexVec<Cell, u8>,
    /// The globals come first, and the arrays next.
    first_array: Cell,
    /// A function's results come just before its registers.
    first_regs: IndexVec<FuncId, Cell>,
    array_lens: IndexVec<ArrayId, u64>,
    /// The indices that have too many bits, but that branches keep within their arrays.
    guarded: FxHashSet<(FuncId, ArrayId, Reg)>,
}

impl Ranges {
    pub fn of(module: &Module) -> Self {
        let zero_bits = |ty: Type| const_bits(ty.zero());
        let mut bits: IndexVec<Cell, u8> =
            module.globals.iter().map(|global| const_bits(global.initial)).collect();
        let first_array = bits.next_idx();
        for array in &module.arrays {
            bits.push(match array.element.ty() {
                Some(ty) => array.initial_values().map(const_bits).fold(zero_bits(ty), u8::max),
                None => element_bits(array.element),
            });
        }
        let mut first_regs = IndexVec::with_capacity(module.functions.len());
        for function in &module.functions {
            bits.extend(function.results.iter().copied().map(zero_bits));
            first_regs.push(bits.next_idx());
            bits.extend(function.regs.iter().map(|reg| zero_bits(reg.ty)));
        }
        let array_lens = module.arrays.iter().map(|array| array.len).collect();
        let mut ranges = Self { bits, first_array, first_regs, array_lens, guarded: FxHashSet::default() };
        ranges.solve(&ranges.rules(module));
        module.functions.indices().for_each(|id| ranges.find_guards(module, id));
        ranges
    }

    fn find_guards(&mut self, module: &Module, id: FuncId) {
        let function = &module.functions[id];
        let doubtful = function.insts().filter_map(|inst| match inst.kind {
            InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } => {
                // The index of an indirect call comes from memory, and would only cost the search its time.
                let is_table = module.arrays[array].element == Element::Func;
                index
                    .as_reg()
                    .filter(|_| !is_table && !inst.kind.is_proven() && !self.in_bounds(id, array, index))
            }
            _ => None,
        });
        let doubtful: Vec<Reg> = doubtful.collect();
        if !doubtful.is_empty() {
            let verdicts =
                bounds::prove(module, function, &self.bits.raw[self.first_regs[id].index()..], doubtful);
            let proven = verdicts.into_iter().filter(|&(_, is_proven)| is_proven);
            self.guarded.extend(proven.map(|((array, index), _)| (id, array, index)));
        }
    }

    /// The bits of an operand anywhere in `function`.
    pub fn bits(&self, function: FuncId, operand: Operand) -> u8 {
        self.bits_of(self.operand(function, operand))
    }

    /// See [`bounds::of_every_step`].
    pub(crate) fn of_every_step(&self, module: &Module, id: FuncId) -> Vec<Bounds> {
        bounds::of_every_step(module, &module.functions[id], &self.bits.raw[self.first_regs[id].index()..])
    }

    pub(crate) fn result_bits(&self, module: &Module, function: FuncId) -> impl Iterator<Item = u8> {
        self.results(module, function).map(|cell| self.bits[cell])
    }

    pub fn global_bits(&self, global: GlobalId) -> u8 {
        self.bits[global.index()]
    }

    /// At most 8 or 32 if the array can be stored as bytes or as unsigned 32-bit words.
    pub fn element_bits(&self, array: ArrayId) -> u8 {
        self.bits[self.first_array + array.index()]
    }

    /// Whether `index` is sure to be within `array` at every plain `load` and `store` of that pair in `function`.
    /// It says nothing of any other instruction.
    pub fn in_bounds(&self, function: FuncId, array: ArrayId, index: Operand) -> bool {
        self.reaches_within(function, array, index, 1)
            || index.as_reg().is_some_and(|reg| self.guarded.contains(&(function, array, reg)))
    }

    /// Whether `index + reach` is sure to be at most the length of `array`, as an access of several bytes needs.
    pub fn reaches_within(&self, function: FuncId, array: ArrayId, index: Operand, reach: u64) -> bool {
        let greatest = match index {
            Operand::Const(index) => index.bits(),
            Operand::Reg(_) => ((1u128 << self.bits(function, index)) - 1) as u64,
        };
        greatest.saturating_add(reach) <= self.array_lens[array]
    }

    fn reg(&self, function: FuncId, reg: Reg) -> Cell {
        self.first_regs[function] + reg.index()
    }

    fn results(&self, module: &Module, function: FuncId) -> impl Iterator<Item = Cell> + use<> {
        let end = self.first_regs[function].index();
        (end - module.functions[function].results.len()..end).map(Cell::new)
    }

    fn operand(&self, function: FuncId, operand: Operand) -> Operand<Cell> {
        operand.map(|reg| Operand::Reg(self.reg(function, reg)))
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
        for id in module.roots().into_iter().chain(referenced(module)) {
            module.functions[id].params().for_each(|param| add(self.reg(id, param), UNKNOWN));
        }
        for (id, function) in module.functions.iter_enumerated() {
            function.insts().for_each(|inst| self.rules_of_inst(module, id, &inst.kind, &mut add));
            for block in &function.blocks {
                let results = self.results(module, id);
                match &block.terminator {
                    Terminator::Return(values) => results
                        .zip(values)
                        .for_each(|(cell, &value)| add(cell, Rule::Copy(self.operand(id, value)))),
                    Terminator::TailCall(call) => self.rules_of_call(module, id, call, results, &mut add),
                    _ => {}
                }
            }
        }
        rules
    }

    fn rules_of_inst(&self, module: &Module, id: FuncId, inst: &InstKind, add: &mut impl FnMut(Cell, Rule)) {
        let (reg, operand) = (|reg| self.reg(id, reg), |operand| self.operand(id, operand));
        let (copy, load) = (|src| Rule::Copy(operand(src)), |cell| Rule::Copy(Operand::Reg(cell)));
        let elements = |array: ArrayId| self.first_array + array.index();
        // A narrow element keeps only the low bits of what is stored, so its cell is right from the start.
        let mut store = |array: ArrayId, rule| {
            if !module.arrays[array].element.is_narrow() {
                add(elements(array), rule)
            }
        };
        match *inst {
            InstKind::Store { array, value, .. } => store(array, copy(value)),
            InstKind::Fill(ref fill) => store(fill.array, copy(fill.value)),
            InstKind::Copy(ref range) => store(range.to, load(elements(range.from))),
            InstKind::Mov { dst, src } => add(reg(dst), copy(src)),
            InstKind::Unary { op, dst, arg } => add(reg(dst), Rule::Unary(op, operand(arg))),
            InstKind::Binary { op, dst, lhs, rhs } => {
                add(reg(dst), Rule::Binary(op, module.functions[id].type_of(lhs), operand(lhs), operand(rhs)))
            }
            InstKind::Select(ref select) => [select.then, select.otherwise]
                .into_iter()
                .for_each(|choice| add(reg(select.dst), copy(choice))),
            InstKind::Load { dst, array, .. } => add(reg(dst), load(elements(array))),
            InstKind::LoadBytes { dst, view, .. } => add(reg(dst), having_bits(element_bits(view))),
            InstKind::LoadGlobal { dst, global } => add(reg(dst), load(Cell::new(global.index()))),
            InstKind::StoreGlobal { global, value } => add(Cell::new(global.index()), copy(value)),
            InstKind::Len { dst, array } => {
                add(reg(dst), copy(Operand::int(module.arrays[array].max_len as i64)))
            }
            InstKind::Grow { dst, .. } | InstKind::GetC { dst } => add(reg(dst), UNKNOWN),
            InstKind::Call(ref call) => {
                self.rules_of_call(module, id, call, call.dsts.iter().map(|&dst| reg(dst)), add)
            }
            InstKind::StoreBytes(_) | InstKind::PutC { .. } | InstKind::PutF { .. } => {}
        }
    }

    fn rules_of_call(
        &self,
        module: &Module,
        caller: FuncId,
        call: &Call,
        dsts: impl Iterator<Item = Cell>,
        add: &mut impl FnMut(Cell, Rule),
    ) {
        let Callee::Func(callee) = call.callee else { return dsts.for_each(|dst| add(dst, UNKNOWN)) };
        for (param, &arg) in module.functions[callee].params().zip(call.args()) {
            add(self.reg(callee, param), Rule::Copy(self.operand(caller, arg)));
        }
        dsts.zip(self.results(module, callee))
            .for_each(|(dst, result)| add(dst, Rule::Copy(Operand::Reg(result))));
    }

    fn solve(&mut self, rules: &[(Cell, Rule)]) {
        let mut reads = Vec::new();
        for (index, &(_, rule)) in rules.iter().enumerate() {
            let inputs = match rule {
                Rule::Copy(src) | Rule::Unary(_, src) => [src.as_reg(), None],
                Rule::Binary(_, _, lhs, rhs) => [lhs.as_reg(), rhs.as_reg()],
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
                Rule::Unary(op, arg) => unary_bits(op, self.bits_of(arg)),
                Rule::Binary(op, ty, lhs, rhs) => {
                    binary_bits(op, ty, self.bits_of(lhs), self.bits_of(rhs), rhs.as_const())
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
