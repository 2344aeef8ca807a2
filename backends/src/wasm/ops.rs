//! Each instruction as WebAssembly. An op that it lacks or defines otherwise calls the library's
//! routine of the same name. A comparison gives an i32 there, which is widened only if it is kept.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};
use wasm_encoder::{BlockType, InstructionSink};

use super::function::{Scratch, Writer};
use super::link::WASI_PREFIX;
use crate::expressions::{Effect, Move, NodeId, Rules, Tree, Value};

fn repeats_operands(inst: &InstKind) -> bool {
    matches!(inst, InstKind::Binary { op: BinaryOp::FNe | BinaryOp::FUEq, .. })
}

pub struct Folding;

impl Rules for Folding {
    fn admits(&self, candidate: Move) -> Option<Effect> {
        match candidate.reading_inst() {
            None if matches!(candidate.block.terminator, Terminator::Switch(_)) => None,
            Some(inst) if repeats_operands(inst) => None,
            Some(InstKind::Select(_)) if candidate.position > 0 => Some(Effect::Pure),
            _ => Some(Effect::Acts),
        }
    }
}

/// What some code has left on the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Left {
    Nothing,
    Value,
    /// An i32 that is 1 or 0.
    Truth,
}

impl Writer<'_> {
    pub fn statement(&mut self, node: NodeId) {
        let body = self.body;
        match body.dst(node) {
            Some(dst) => {
                self.write(body.slots.of(dst), |this| _ = this.value(Operand::Reg(Value::Node(node))))
            }
            None if self.inst(&body.nodes[node]) == Left::Nothing => {}
            None => _ = self.sink().drop(),
        }
    }

    pub fn value(&mut self, tree: Tree) -> InstructionSink<'_> {
        if self.tree(tree) == Left::Truth {
            self.sink().i64_extend_i32_u();
        }
        self.sink()
    }

    /// Leaves an i32 that is 0 only if `tree` is.
    pub fn condition(&mut self, tree: Tree) {
        if self.tree(tree) == Left::Value {
            self.sink().i64_const(0).i64_ne();
        }
    }

    fn values(&mut self, trees: &[Tree]) -> InstructionSink<'_> {
        trees.iter().for_each(|&tree| _ = self.value(tree));
        self.sink()
    }

    pub fn call_routine(&mut self, name: &str, args: &[Tree]) -> InstructionSink<'_> {
        let routine = self.linker.routine(name);
        self.values(args).call(routine);
        self.sink()
    }

    pub fn trap(&mut self, reason: &str) {
        let is_failure = self.unit.is_library() && reason.starts_with("error: ");
        let (routine, line) =
            if is_failure { ("fail", format!("{reason}\n")) } else { ("trap", format!("trap: {reason}\n")) };
        let address = self.linker.memory.text(&line);
        self.call_routine(routine, &[Operand::int(address as i64), Operand::int(line.len() as i64)])
            .unreachable();
    }

    fn tree(&mut self, tree: Tree) -> Left {
        let body = self.body;
        match tree {
            Operand::Const(known) if let Some(value) = known.as_int() => _ = self.sink().i64_const(value),
            Operand::Const(known) if let Some(value) = known.as_float() => {
                _ = self.sink().f64_const(value.into())
            }
            Operand::Reg(Value::Reg(reg)) => self.read(body.slots.of(reg)),
            Operand::Reg(Value::Node(node)) => return self.inst(&body.nodes[node]),
            _ => unreachable!("only `kir 1` comes here"),
        }
        Left::Value
    }

    fn inst(&mut self, inst: &InstKind<Value>) -> Left {
        let unit = self.unit;
        match *inst {
            InstKind::Mov { src, .. } => return self.tree(src),
            InstKind::Unary { op, arg, .. } => self.unary(op, arg),
            InstKind::Binary { op, lhs, rhs, .. } => {
                self.binary(op, lhs, rhs);
                return if op.is_comparison() { Left::Truth } else { Left::Value };
            }
            InstKind::Select(ref select) if let kir::ir::Select { cond, then, otherwise, .. } = **select => {
                self.values(&[then, otherwise]);
                self.condition(cond);
                self.sink().select();
            }
            InstKind::Load { array, index, .. } => {
                self.value(index);
                self.check_index(array, index);
                unit.regions[array].address(&mut self.sink());
                unit.regions[array].load(&mut self.sink());
            }
            InstKind::Store { array, index, value } => self.store(array, index, value),
            InstKind::LoadGlobal { global, .. } => _ = self.sink().global_get(unit.global(global)),
            InstKind::StoreGlobal { global, value } => _ = self.value(value).global_set(unit.global(global)),
            InstKind::Call(ref site) if let (callee, args) = (site.callee, site.args()) => {
                return self.call(callee, args);
            }
            InstKind::GetC { .. } => _ = self.call_routine("getc", &[]),
            InstKind::PutC { value } => _ = self.call_routine("putc", &[value]),
            InstKind::PutF { value } => _ = self.call_routine("putf", &[value]),
            _ => unreachable!("only `kir 1` comes here"),
        }
        if inst.sole_dst().is_some() { Left::Value } else { Left::Nothing }
    }

    fn call(&mut self, callee: Callee, args: &[Tree]) -> Left {
        let module = &self.unit.module;
        let has_result = module.callee_results(callee).is_some_and(|results| !results.is_empty());
        match self.linker.callee(self.unit, callee) {
            // A foreign extern, in a function that nothing calls.
            None => _ = self.sink().unreachable(),
            Some(import)
                if self.unit.is_library()
                    && module
                        .item_name(match callee {
                            Callee::Extern(id) => Item::Extern(id),
                            _ => Item::Func(callee.as_func().expect("only `kir 1` comes here")),
                        })
                        .starts_with(WASI_PREFIX) =>
            {
                args.iter().for_each(|&arg| _ = self.value(arg).i32_wrap_i64());
                self.sink().call(import);
                if has_result {
                    self.sink().i64_extend_i32_u();
                }
            }
            Some(function) => _ = self.values(args).call(function),
        }
        if has_result { Left::Value } else { Left::Nothing }
    }

    fn needs_check(&self, array: ArrayId, index: Tree) -> bool {
        self.unit
            .ranges
            .as_ref()
            .is_some_and(|ranges| !ranges.in_bounds(self.id, array, self.body.original(index)))
    }

    /// Traps unless the index on top of the stack is within `array`, and leaves it there.
    fn check_index(&mut self, array: ArrayId, index: Tree) {
        if self.needs_check(array, index) {
            let (kept, len) = (self.scratch(Scratch::Index), self.unit.module.arrays[array].len);
            self.sink().local_tee(kept).i64_const(len as i64).i64_ge_u().if_(BlockType::Empty);
            self.call_routine("index_out_of_range", &[]).unreachable().end().local_get(kept);
        }
    }

    fn store(&mut self, array: ArrayId, index: Tree, value: Tree) {
        let region = self.unit.regions[array];
        self.value(index);
        // The value may have effects, and those come before the trap.
        let comes_first = self.needs_check(array, index) && self.body.top(value).is_some();
        let kept = comes_first.then(|| {
            self.scratch(Scratch::Element(self.unit.module.arrays[array].element.loaded_type(Type::I64)))
        });
        if let Some(kept) = kept {
            self.value(value).local_set(kept);
        }
        self.check_index(array, index);
        region.address(&mut self.sink());
        match kept {
            Some(kept) => _ = self.sink().local_get(kept),
            None => _ = self.value(value),
        }
        region.store(&mut self.sink());
    }

    fn unary(&mut self, op: UnaryOp, arg: Tree) {
        match op {
            UnaryOp::FNeg => _ = self.value(arg).f64_neg(),
            UnaryOp::FAbs => _ = self.value(arg).f64_abs(),
            UnaryOp::Sqrt => _ = self.value(arg).f64_sqrt(),
            UnaryOp::Floor => _ = self.value(arg).f64_floor(),
            UnaryOp::Ceil => _ = self.value(arg).f64_ceil(),
            UnaryOp::Trunc => _ = self.value(arg).f64_trunc(),
            UnaryOp::Round => _ = self.call_routine(op.name(), &[arg]),
            UnaryOp::IToF => _ = self.value(arg).f64_convert_i64_s(),
            UnaryOp::FToI => _ = self.value(arg).i64_trunc_sat_f64_s(),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    fn binary(&mut self, op: BinaryOp, lhs: Tree, rhs: Tree) {
        use BinaryOp::*;
        let both = &[lhs, rhs];
        let is_safe_divisor = self.unit.is_library() || matches!(rhs.as_int(), Some(..-1 | 1..));
        match op {
            FAdd => _ = self.values(both).f64_add(),
            FSub => _ = self.values(both).f64_sub(),
            FMul => _ = self.values(both).f64_mul(),
            FDiv => _ = self.values(both).f64_div(),
            FEq => _ = self.values(both).f64_eq(),
            FLt => _ = self.values(both).f64_lt(),
            FLe => _ = self.values(both).f64_le(),
            FUNe => _ = self.values(both).f64_ne(),
            FULt => _ = self.values(both).f64_ge().i32_eqz(),
            FULe => _ = self.values(both).f64_gt().i32_eqz(),
            FNe if rhs == Operand::float(0.0) => _ = self.value(lhs).f64_abs().f64_const(0.0.into()).f64_gt(),
            FNe => {
                self.values(both).f64_lt();
                self.values(both).f64_gt().i32_or();
            }
            FUEq => {
                self.binary(FNe, lhs, rhs);
                self.sink().i32_eqz();
            }
            Add => _ = self.values(both).i64_add(),
            Sub => _ = self.values(both).i64_sub(),
            Mul => _ = self.values(both).i64_mul(),
            Div if is_safe_divisor => _ = self.values(both).i64_div_s(),
            Rem if is_safe_divisor => _ = self.values(both).i64_rem_s(),
            FMod | FMin | FMax | Div | Rem => _ = self.call_routine(op.name(), both),
            And => _ = self.values(both).i64_and(),
            Or => _ = self.values(both).i64_or(),
            Xor => _ = self.values(both).i64_xor(),
            Shl => _ = self.values(both).i64_shl(),
            Shr => _ = self.values(both).i64_shr_u(),
            Sar => _ = self.values(both).i64_shr_s(),
            Eq => _ = self.values(both).i64_eq(),
            Ne => _ = self.values(both).i64_ne(),
            Lt => _ = self.values(both).i64_lt_s(),
            Le => _ = self.values(both).i64_le_s(),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }
}
