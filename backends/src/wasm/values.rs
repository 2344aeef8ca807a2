//! Statements and expression trees as code for WebAssembly's stack.

use kir::ir::*;
use kir::ops::BinaryOp;
use wasm_encoder::Instruction::{
    F32Abs, F32Gt, F32Lt, F64Abs, F64Gt, F64Lt, I32Eq, I32Eqz, I32Sub, I64Eq, I64Eqz, I64Sub,
};
use wasm_encoder::{BlockType, InstructionSink};

use super::arrays::Access;
use super::runtime::routine_for;
use super::spelling::{self, Binary, by_width, value_type};
use super::writer::{Scratch, Writer};
use crate::expressions::{Effect, Move, NodeId, Rules, Tree, Value};

pub struct Folding;

impl Rules for Folding {
    fn admits(&self, candidate: Move) -> Option<Effect> {
        match candidate.reading_inst() {
            // `select` takes its condition last.
            Some(InstKind::Select(_)) if candidate.position > 0 => Some(Effect::Pure),
            _ => Some(Effect::Acts),
        }
    }
}

impl Writer<'_> {
    pub fn statement(&mut self, node: NodeId) {
        let (body, inst) = (self.body, &self.body.nodes[node]);
        self.locate(body.origins[node].loc);
        match inst.sole_dst() {
            Some(_) => _ = self.value(Operand::Reg(Value::Node(node))),
            None => self.inst(inst),
        }
        inst.dsts().iter().rev().for_each(|dst| self.write(body.slots.of(dst.written())));
    }

    /// Whether the tree is an `i64` that WebAssembly first has as an i32 of 1 or 0.
    fn is_truth(&self, tree: Tree) -> bool {
        match self.body.top(tree) {
            Some(InstKind::Binary { op, .. }) => op.is_comparison() && self.type_of(tree) == Type::I64,
            Some(&InstKind::Mov { src, .. }) => self.is_truth(src),
            _ => false,
        }
    }

    pub fn value(&mut self, tree: Tree) -> InstructionSink<'_> {
        self.tree(tree);
        if self.is_truth(tree) {
            self.sink().i64_extend_i32_u();
        }
        self.sink()
    }

    pub fn values(&mut self, trees: &[Tree]) -> InstructionSink<'_> {
        trees.iter().for_each(|&tree| _ = self.value(tree));
        self.sink()
    }

    /// Leaves an i32 that is 0 only if the integer is.
    pub fn condition(&mut self, tree: Tree) {
        self.tree(tree);
        if self.type_of(tree) == Type::I64 && !self.is_truth(tree) {
            self.sink().i64_const(0).i64_ne();
        }
    }

    /// Leaves the low half of the integer.
    pub fn low_half(&mut self, tree: Tree) {
        if let Some(value) = tree.as_int() {
            self.sink().i32_const(value as i32);
            return;
        }
        self.tree(tree);
        if self.type_of(tree) == Type::I64 && !self.is_truth(tree) {
            self.sink().i32_wrap_i64();
        }
    }

    /// Leaves the value's bits as an i64.
    pub fn bits(&mut self, tree: Tree) {
        self.value(tree);
        match self.type_of(tree) {
            Type::I64 => {}
            Type::F64 => _ = self.sink().i64_reinterpret_f64(),
            Type::I32 | Type::Func => _ = self.sink().i64_extend_i32_u(),
            Type::F32 => _ = self.sink().i32_reinterpret_f32().i64_extend_i32_u(),
        }
    }

    fn tree(&mut self, tree: Tree) {
        let body = self.body;
        match tree {
            Operand::Const(value) => _ = self.constant(value),
            Operand::Reg(Value::Reg(reg)) => self.read(body.slots.of(reg)),
            Operand::Reg(Value::Node(node)) => {
                let outer = self.locs.last().map_or(Loc::NONE, |&(_, loc)| loc);
                self.locate(Some(body.origins[node].loc).filter(|loc| loc.is_known()).unwrap_or(outer));
                self.inst(&body.nodes[node]);
                self.locate(outer);
            }
        }
    }

    /// Leaves a value for each register that the instruction writes.
    fn inst(&mut self, inst: &InstKind<Value>) {
        let (unit, arrays) = (self.unit, &self.unit.module.arrays);
        match *inst {
            InstKind::Mov { src, .. } => self.tree(src),
            InstKind::Unary { op, arg, .. } => {
                self.value(arg);
                self.put(spelling::unary(op, self.type_of(arg)).expect("the legaliser removes other ops"));
            }
            InstKind::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs),
            InstKind::Select(ref select) => {
                self.values(&[select.then, select.otherwise]);
                self.condition(select.cond);
                self.sink().select();
            }
            InstKind::Load { array, index, .. } => self.load(Access { array, index, view: None, offset: 0 }),
            InstKind::LoadBytes { view, array, index, offset, .. } => {
                self.load(Access { array, index, view: Some(view), offset })
            }
            InstKind::Store { array, index, value, .. } => {
                self.store(Access { array, index, view: None, offset: 0 }, value)
            }
            InstKind::StoreBytes(ref store) => {
                let StoreBytes { view, array, index, offset, value } = **store;
                self.store(Access { array, index, view: Some(view), offset }, value)
            }
            InstKind::LoadGlobal { global, .. } => {
                _ = self.sink().global_get(unit.first_global + global.raw())
            }
            InstKind::StoreGlobal { global, value } => {
                _ = self.value(value).global_set(unit.first_global + global.raw())
            }
            InstKind::Len { array, .. } => self.length(array),
            InstKind::Grow { array, count, .. } => return self.grow(array, count),
            InstKind::Copy(ref copy) => {
                [copy.to_index, copy.from_index, copy.count]
                    .into_iter()
                    .for_each(|operand| self.bits(operand));
                self.describe(&[copy.to, copy.from], arrays[copy.to].element);
            }
            InstKind::Fill(ref fill) => {
                [fill.index, fill.value, fill.count].into_iter().for_each(|operand| self.bits(operand));
                self.describe(&[fill.array], arrays[fill.array].element);
            }
            InstKind::Call(ref call) => self.call(call),
            InstKind::GetC { .. } => {}
            InstKind::PutC { value } => self.low_half(value),
            InstKind::PutF { .. } => unreachable!("the library prints numbers"),
        }
        routine_for(inst).into_iter().for_each(|routine| _ = self.call_routine(routine));
    }

    fn binary(&mut self, op: BinaryOp, lhs: Tree, rhs: Tree) {
        let ty = self.type_of(lhs);
        match spelling::binary(op, ty).expect("the legaliser removes other ops") {
            Binary::Plain(instruction) => {
                self.values(&[lhs, rhs]);
                let is_safe = !op.traps_on_zero() || matches!(rhs.as_int(), Some(..-1 | 1..));
                if is_safe { _ = self.put(instruction) } else { self.divide(op, instruction, lhs, rhs) }
            }
            Binary::Opposite(instruction) => {
                self.values(&[lhs, rhs]);
                self.put(instruction).i32_eqz();
            }
            Binary::Differs { is_negated } => {
                self.differs(lhs, rhs);
                if is_negated {
                    self.sink().i32_eqz();
                }
            }
        }
    }

    fn differs(&mut self, lhs: Tree, rhs: Tree) {
        let ty = self.type_of(lhs);
        if rhs.as_float() == Some(0.0) {
            self.value(lhs);
            self.put(by_width(ty, F64Abs, F32Abs));
            self.constant(ty.zero());
            self.put(by_width(ty, F64Gt, F32Gt));
            return;
        }
        self.values(&[lhs, rhs]);
        let kept = self.keep(&[lhs, rhs]);
        for comparison in [by_width(ty, F64Lt, F32Lt), by_width(ty, F64Gt, F32Gt)] {
            self.sink().local_get(kept[0]).local_get(kept[1]);
            self.put(comparison);
        }
        self.sink().i32_or();
    }

    /// Divides the operands on the stack. The engine's own traps, for 0 and for the least integer divided by
    /// -1, would lose the output.
    fn divide(&mut self, op: BinaryOp, instruction: wasm_encoder::Instruction, lhs: Tree, rhs: Tree) {
        let ty = self.type_of(lhs);
        let kept = self.keep(&[lhs, rhs]);
        let (dividend, divisor) = (kept[0], kept[1]);
        self.sink().local_get(divisor);
        self.put(by_width(ty, I64Eqz, I32Eqz));
        self.trap_if("division_by_zero");
        if op == BinaryOp::Div {
            self.constant(Const::int_of(ty, -1)).local_get(divisor);
            self.put(by_width(ty, I64Eq, I32Eq)).if_(BlockType::Result(value_type(ty)));
            self.constant(ty.zero()).local_get(dividend);
            self.put(by_width(ty, I64Sub, I32Sub)).else_();
        }
        self.sink().local_get(dividend).local_get(divisor);
        self.put(instruction);
        if op == BinaryOp::Div {
            self.sink().end();
        }
    }

    fn call(&mut self, call: &Call<Value>) {
        let unit = self.unit;
        self.values(&call.operands);
        match call.callee {
            Callee::Func(id) => _ = self.sink().call(unit.function(id)),
            Callee::Extern(id) => {
                if !call.arrays.is_empty() {
                    self.make_pointers(call, &unit.module.externs[id].params);
                }
                self.put(unit.externs[id].clone());
            }
            Callee::Indirect => self.call_reference(call),
            Callee::Host(_) => unreachable!("host calls have become calls of routines"),
        }
        let results = unit.module.callee_results(call.callee).unwrap_or_default();
        results.iter().skip(call.dsts.len()).for_each(|_| _ = self.sink().drop());
    }

    /// The functions of one signature are a run of the table, so one test finds both of KIR's traps.
    fn call_reference(&mut self, call: &Call<Value>) {
        let signature = Signature {
            params: call.args().iter().map(|&arg| self.type_of(arg)).collect(),
            results: call.dsts.iter().map(|dst| self.body.function.regs[dst.written()].ty).collect(),
        };
        let run = self.plan.references.run(&signature);
        if run.is_empty() {
            self.call_routine("bad_reference").unreachable();
            return;
        }
        let (number, ty) = (self.scratch(Scratch::Operand(0, Type::Func)), self.plan.type_number(&signature));
        self.sink().local_tee(number).i32_const(run.start as i32).i32_sub();
        self.sink().i32_const(run.len() as i32).i32_ge_u().if_(BlockType::Empty).local_get(number);
        self.call_routine("bad_reference").unreachable().end().local_get(number).call_indirect(0, ty);
    }
}
