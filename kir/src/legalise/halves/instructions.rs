//! Rewrites one instruction or terminator.

use smallvec::SmallVec;

use super::arithmetic;
use super::pair::{Pair, ZERO, word};
use super::places::{Places, halves};
use crate::analysis::Interval;
use crate::ir::*;
use crate::legalise::job::Job;
use crate::legalise::writer::{Old, Writer, int};
use crate::ops::{BinaryOp, UnaryOp};

/// What has become of a register.
#[derive(Clone, Copy)]
pub(super) struct Halved {
    pub was_wide: bool,
    pub low: Reg,
    pub high: Option<Reg>,
}

/// Writes what stands for one instruction or terminator.
pub(super) struct Halver<'a, 'f> {
    pub job: &'a mut Job,
    pub writer: &'a mut Writer<'f>,
    pub places: &'a mut Places,
    pub regs: &'a IndexVec<Reg, Halved>,
    /// Of its operands, and then of its results.
    pub bounds: &'a [Interval],
}

impl Halver<'_, '_> {
    fn is_wide(&self, operand: Operand) -> bool {
        operand
            .as_reg()
            .map_or_else(|| self.writer.type_of(operand) == Type::I64, |reg| self.regs[reg].was_wide)
    }

    /// The operand at this position. What is no `i64` counts as its own low half.
    fn pair(&mut self, position: usize, operand: Operand) -> Pair {
        let bounds = self.bounds[position];
        let [low, high] = match operand {
            Operand::Const(value) if value.ty() == Type::I64 => halves(value).map(Operand::Const),
            Operand::Const(_) => [operand, ZERO],
            Operand::Reg(reg) => [self.regs[reg].low.into(), self.regs[reg].high.map_or(ZERO, Operand::Reg)],
        };
        Pair::new(self.writer, low, high, bounds)
    }

    fn set(&mut self, dst: Reg, [mut low, high]: [Operand; 2]) {
        let Halved { low: low_dst, high: high_dst, .. } = self.regs[dst];
        if let Some(high_dst) = high_dst {
            // Either half may come from the register that the other goes to.
            if low == high_dst.into() {
                low = self.writer.value(Type::I32, |dst| InstKind::Mov { dst, src: low });
            }
            let src = Pair::new(self.writer, low, high, self.bounds[self.bounds.len() - 1]).high;
            self.writer.push(InstKind::Mov { dst: high_dst, src });
        }
        self.writer.assign(low_dst, low);
    }

    /// Gives `dst` the `i64` that an instruction makes.
    fn set_whole(&mut self, dst: Reg, inst: impl FnOnce(Reg) -> InstKind) {
        let whole = self.writer.value(Type::I64, inst);
        let halves = Pair::split(self.writer, whole);
        self.set(dst, halves);
    }

    pub fn write(&mut self, id: FuncId, old: Old) {
        let mut operands = SmallVec::<[Operand; 3]>::new();
        match &old {
            Old::Inst(inst) => inst.for_each_operand(|&operand| operands.push(operand)),
            Old::End(terminator) => operands.extend_from_slice(terminator.operands()),
        }
        let pairs: SmallVec<[Pair; 3]> =
            operands.iter().enumerate().map(|(at, &operand)| self.pair(at, operand)).collect();
        match old {
            Old::Inst(inst) => self.inst(inst, &pairs),
            Old::End(mut terminator) => {
                terminator
                    .operands_mut()
                    .iter_mut()
                    .zip(&pairs)
                    .for_each(|(operand, pair)| *operand = pair.low);
                match &mut terminator {
                    Terminator::Branch { cond, .. } => *cond = pairs[0].condition(self.writer),
                    Terminator::Switch(switch) if self.is_wide(operands[0]) => {
                        switch.value = pairs[0].key(self.writer)
                    }
                    Terminator::Return(_) => {
                        for (carrier, pair) in self.places.results[id].iter().zip(&pairs) {
                            carrier.iter().for_each(|&global| self.writer.store_global(global, pair.high));
                        }
                    }
                    _ => {}
                }
                self.writer.end(terminator);
            }
        }
    }

    fn inst(&mut self, inst: InstKind, pairs: &[Pair]) {
        let wide_dst = inst.sole_dst().filter(|&dst| self.regs[dst].was_wide);
        let (mut on_lows, mut lows) = (inst.map(Operand::Reg, |dst| self.regs[dst].low), pairs.iter());
        on_lows.for_each_operand_mut(|operand| *operand = lows.next().expect("each operand has a pair").low);
        match (inst, wide_dst) {
            (InstKind::Mov { .. }, Some(dst)) => self.set(dst, [pairs[0].low, pairs[0].high]),
            (InstKind::Unary { op, dst, arg }, _) if wide_dst.is_some() || self.is_wide(arg) => {
                self.unary(op, dst, arg, pairs[0])
            }
            (InstKind::Binary { op, dst, lhs, .. }, _) if self.is_wide(lhs) => {
                let halves = arithmetic::binary(self.writer, op, pairs[0], pairs[1], self.bounds[2]);
                self.set(dst, halves);
            }
            // A comparison of two `f64` gives an `i64`.
            (InstKind::Binary { op, .. }, Some(dst)) => {
                let answer = self.writer.binary(op, pairs[0].low, pairs[1].low);
                let low = self.writer.unary(UnaryOp::Wrap, answer);
                self.set(dst, [low, ZERO]);
            }
            (InstKind::Select(select), _) => {
                let (cond, [then, otherwise]) = (pairs[0].condition(self.writer), [pairs[1], pairs[2]]);
                let choices = [(then.low, otherwise.low), (then.high, otherwise.high)];
                let halves = choices.map(|(a, b)| if a == b { a } else { self.writer.select(cond, a, b) });
                self.set(select.dst, halves);
            }
            (InstKind::LoadGlobal { global, .. }, Some(dst)) => {
                let globals = [Some(global), self.places.globals[global]];
                let halves =
                    globals.map(|half| half.map_or(ZERO, |half| self.writer.load_global(Type::I32, half)));
                self.set(dst, halves);
            }
            (InstKind::StoreGlobal { global, .. }, _) => {
                self.places.globals[global]
                    .into_iter()
                    .for_each(|high| self.writer.store_global(high, pairs[0].high));
                self.writer.push(on_lows);
            }
            (InstKind::Len { array, .. }, Some(dst)) => {
                self.set_whole(dst, |dst| InstKind::Len { dst, array })
            }
            (InstKind::GetC { .. }, Some(dst)) => self.set_whole(dst, |dst| InstKind::GetC { dst }),
            (InstKind::Grow { array, count, .. }, Some(dst)) => self.grow(dst, array, count, pairs[0]),
            (InstKind::Call(call), _) => self.call(&call, pairs),
            (InstKind::Load { dst, array, is_proven, .. }, _) => self.load(dst, array, pairs[0], is_proven),
            (InstKind::Store { array, is_proven, .. }, _) => {
                let index = if is_proven { pairs[0].low } else { pairs[0].index(self.writer) };
                self.writer.push(InstKind::Store { array, index, value: pairs[1].low, is_proven });
                let high = self.places.arrays[array];
                high.into_iter().for_each(|array| {
                    self.writer.push(InstKind::Store { array, index, value: pairs[1].high, is_proven: true })
                });
            }
            (InstKind::LoadBytes { view, dst, array, offset, .. }, _) => {
                let index = pairs[0].index(self.writer);
                let halves = self.load_bytes(view, array, index, offset);
                self.set(dst, halves);
            }
            (InstKind::StoreBytes(store), _) => {
                let index = pairs[0].index(self.writer);
                self.store_bytes(StoreBytes { index, value: pairs[1].low, ..*store }, pairs[1].high);
            }
            (InstKind::Copy(copy), _) => {
                let [to_index, from_index, count] = [0, 1, 2].map(|at| pairs[at].index(self.writer));
                let highs = self.places.arrays[copy.to].zip(self.places.arrays[copy.from]);
                for (to, from) in [(copy.to, copy.from)].into_iter().chain(highs) {
                    self.writer.push(InstKind::Copy(Box::new(CopyRange {
                        to,
                        to_index,
                        from,
                        from_index,
                        count,
                    })));
                }
            }
            (InstKind::Fill(fill), _) => {
                let [index, count] = [0, 2].map(|at| pairs[at].index(self.writer));
                let high = self.places.arrays[fill.array].map(|array| (array, pairs[1].high));
                for (array, value) in [(fill.array, pairs[1].low)].into_iter().chain(high) {
                    self.writer.push(InstKind::Fill(Box::new(Fill { array, index, value, count })));
                }
            }
            _ => self.writer.push(on_lows),
        }
    }

    fn unary(&mut self, op: UnaryOp, dst: Reg, old: Operand, arg: Pair) {
        use UnaryOp::*;
        let halves = match op {
            Wrap | ZExt => [arg.low, ZERO],
            SExt => [arg.low, self.writer.binary(BinaryOp::Sar, arg.low, word(31))],
            IToF | UToF => [arg.float(self.writer, op == IToF), ZERO],
            FToI | ToIndex if self.writer.type_of(arg.low) == Type::F64 => {
                arithmetic::truncate(self.writer, op, arg.low)
            }
            ToBits | FromBits => {
                let (array, [from, to]) = (self.places.scratch(self.job), [op == ToBits, op == FromBits]);
                let view = |is_float| if is_float { Element::F64 } else { Element::I64 };
                self.store_bytes(
                    StoreBytes { view: view(from), array, index: ZERO, offset: 0, value: arg.low },
                    arg.high,
                );
                self.load_bytes(view(to), array, ZERO, 0)
            }
            _ => {
                let arg = if self.is_wide(old) { arg.joined(self.writer) } else { arg.low };
                let result = self.writer.unary(op, arg);
                if self.regs[dst].was_wide { Pair::split(self.writer, result) } else { [result, ZERO] }
            }
        };
        self.set(dst, halves);
    }

    /// The high half of what is loaded as an `i32`, and has no such half in memory.
    fn extension(&mut self, element: Element, low: Operand) -> Operand {
        if let Element::I8 | Element::I16 = element {
            self.writer.binary(BinaryOp::Sar, low, word(31))
        } else {
            ZERO
        }
    }

    fn load(&mut self, dst: Reg, array: ArrayId, index: Pair, is_proven: bool) {
        let index = if is_proven { index.low } else { index.index(self.writer) };
        let element = self.job.module.arrays[array].element;
        let mut load = |array, is_proven| {
            self.writer.value(element.loaded_type(Type::I32), |dst| InstKind::Load {
                dst,
                array,
                index,
                is_proven,
            })
        };
        let (low, high) = (load(array, is_proven), self.places.arrays[array].map(|high| load(high, true)));
        let high = high.unwrap_or_else(|| self.extension(element, low));
        self.set(dst, [low, high]);
    }

    fn load_bytes(&mut self, view: Element, array: ArrayId, index: Operand, offset: u32) -> [Operand; 2] {
        let mut load = |view: Element, offset| {
            self.writer.value(view.loaded_type(Type::I32), |dst| InstKind::LoadBytes {
                view,
                dst,
                array,
                index,
                offset,
            })
        };
        if view == Element::I64 {
            return [offset, offset.saturating_add(4)].map(|offset| load(Element::I32, offset));
        }
        let low = load(view, offset);
        [low, self.extension(view, low)]
    }

    /// The high half goes first, so that a trap comes before anything is written.
    fn store_bytes(&mut self, mut store: StoreBytes, high: Operand) {
        if store.view == Element::I64 {
            store.view = Element::I32;
            let offset = store.offset.saturating_add(4);
            self.writer.push(InstKind::StoreBytes(Box::new(StoreBytes { offset, value: high, ..store })));
        }
        self.writer.push(InstKind::StoreBytes(Box::new(store)));
    }

    /// The high halves get their room first, and keep it if the low ones then get none.
    fn grow(&mut self, dst: Reg, array: ArrayId, old: Operand, count: Pair) {
        let mut count =
            if self.is_wide(old) { count.joined(self.writer) } else { self.writer.unsigned(count.low) };
        if let Some(high) = self.places.arrays[array] {
            let [own, ahead] = [array, high].map(|array| self.job.len(self.writer, array));
            let spare = self.writer.binary(BinaryOp::Sub, ahead, own);
            let (is_enough, missing) = (
                self.writer.binary(BinaryOp::ULe, count, spare),
                self.writer.binary(BinaryOp::Sub, count, spare),
            );
            let missing = self.writer.select(is_enough, int(0), missing);
            let answer =
                self.writer.value(Type::I64, |dst| InstKind::Grow { dst, array: high, count: missing });
            let has_failed = self.writer.binary(BinaryOp::Lt, answer, int(0));
            count = self.writer.select(has_failed, int(-1), count);
        }
        self.set_whole(dst, |dst| InstKind::Grow { dst, array, count });
    }

    fn call(&mut self, call: &Call, pairs: &[Pair]) {
        let (mut new, regs) = (Call::new(call.callee, [], []), self.regs);
        new.arrays = call.arrays.clone();
        let Callee::Func(callee) = call.callee else {
            let params = match call.callee {
                Callee::Extern(id) => self.job.module.externs[id].params.to_vec(),
                Callee::Host(host) => host.params().to_vec(),
                Callee::Func(_) | Callee::Indirect => unreachable!("references have become numbers"),
            };
            new.operands.extend(params.into_iter().zip(pairs).map(|(param, pair)| match param {
                Param::Value(Type::I64) => pair.joined(self.writer),
                Param::Value(_) => pair.low,
                Param::Ptr => pair.index(self.writer),
            }));
            return match call.dsts[..] {
                [dst] if regs[dst].was_wide => self
                    .set_whole(dst, |dst| InstKind::Call(Box::new(Call { dsts: [dst][..].into(), ..*new }))),
                _ => self.writer.push(InstKind::Call(Box::new(Call {
                    dsts: call.dsts.iter().map(|&dst| regs[dst].low).collect(),
                    ..*new
                }))),
            };
        };
        for (pair, &has_high) in pairs.iter().zip(&self.places.params[callee]) {
            new.operands.extend([pair.low].into_iter().chain(has_high.then_some(pair.high)));
        }
        new.dsts = call.dsts.iter().map(|&dst| regs[dst].low).collect();
        self.writer.push(InstKind::Call(new));
        for (&dst, &carrier) in call.dsts.iter().zip(&self.places.results[callee]) {
            let Some(dst) = regs[dst].high else { continue };
            self.writer.push(
                carrier
                    .map_or(InstKind::Mov { dst, src: ZERO }, |global| InstKind::LoadGlobal { dst, global }),
            );
        }
    }
}
