//! The instructions that every machine has, as ARM64 has them.

use kir::ir::Element;
use kir::ops::BinaryOp;

use super::assembler::{Assembler, a64, access};
use super::encode::Mnemonic::*;
use super::format::{ARCHITECTURE, CALL};
use super::immediates::{bit_pattern, fits_sum};
use super::jumps::Jump;
use super::operand::{Address, Cond, Kind, Operand, Register, x};
use crate::arm64::registers::{FAR, LINK, SCRATCH, STACK_POINTER};
use crate::machine::emit::{self, Assembler as _, Is, Memory, SystemCall, Value};
use crate::machine::object::{Architecture, Label, Stack};
use crate::machine::registers::{Class, Phys, RegSet};

const BRANCH_AND_LINK: u32 = 0x9400_0000;
const SYSTEM_CALL_NUMBER: Phys = Phys::int(8);

fn whole(reg: Phys) -> Register {
    if reg.class() == Class::Float { Kind::D } else { Kind::X }.with(reg)
}

/// Whether one instruction both moves the stack pointer and saves or restores all that there is to.
fn is_one_step(stack: Stack) -> bool {
    stack.saved == RegSet::one(LINK) && stack.saved_at == 0 && stack.depth < 256
}

impl Assembler {
    /// A number stays one if it `fits`.
    fn operand(&mut self, value: Value, fits: impl Fn(i64) -> bool) -> Operand {
        match value {
            Value::Reg(reg) => x(reg).into(),
            Value::Number(number) if fits(number) => number.into(),
            _ => {
                self.set(FAR, value);
                x(FAR).into()
            }
        }
    }

    /// The accesses that keep an order take no offset.
    fn bare_address(&mut self, word: Memory) -> Address {
        self.set(FAR, Value::Address(word));
        Address::Offset(FAR, 0)
    }
}

impl emit::Assembler for Assembler {
    type Jumps = Jump;

    const ARCHITECTURE: &'static Architecture = &ARCHITECTURE;
    const SCRATCH: Phys = SCRATCH;

    fn set(&mut self, dst: Phys, value: impl Into<Value>) {
        match value.into() {
            Value::Reg(src) if src == dst => {}
            Value::Reg(src) => {
                a64!(self, if dst.class() == Class::Float { Fmov } else { Mov }, whole(dst), whole(src))
            }
            Value::Int(src) => a64!(self, Sxtw, x(dst), Kind::W.with(src)),
            Value::Number(number) => self.load_number(dst, number),
            Value::Load(element, memory) => {
                let (mnemonic, dst) = access(false, element, whole(dst));
                a64!(self, mnemonic, dst, self.address(memory, element.size().ilog2()));
            }
            Value::Address(Memory::At(base, offset)) => self.add_number(dst, base, offset.into()),
            Value::Address(Memory::Symbol(label, offset)) => {
                a64!(self, Adrp, x(dst), Operand::Page(label, offset));
                a64!(self, Add, x(dst), x(dst), Operand::InPage(label, offset));
            }
            Value::Address(Memory::PerThread(..)) => unreachable!("such a variable is only read"),
        }
    }

    fn store_part(&mut self, element: Element, to: Memory, src: Phys) {
        let (mnemonic, src) = access(true, element, whole(src));
        a64!(self, mnemonic, src, self.address(to, element.size().ilog2()));
    }

    fn apply(&mut self, op: BinaryOp, reg: Phys, value: impl Into<Value>) {
        let is_pattern = |number: i64| bit_pattern(number as u64, 64).is_some();
        let (mnemonic, fits): (_, fn(i64) -> bool) = match op {
            BinaryOp::Add => (Add, |number| fits_sum(number as u64)),
            BinaryOp::Sub => (Sub, |number| fits_sum(number as u64)),
            BinaryOp::Mul => (Mul, |_| false),
            BinaryOp::And => (And, is_pattern),
            BinaryOp::Or => (Orr, is_pattern),
            BinaryOp::Shl => (Lsl, |_| true),
            BinaryOp::Shr => (Lsr, |_| true),
            _ => unreachable!("the runtime has no `{}`", op.name()),
        };
        a64!(self, mnemonic, x(reg), x(reg), self.operand(value.into(), fits));
    }

    fn exchange(&mut self, reg: Phys, word: Memory) {
        // The link register is saved, since no routine without a frame exchanges, and so is free to tell of failure.
        assert!(self.stack().saved.contains(LINK));
        let (address, retry, failed) = (self.bare_address(word), self.label("retry"), Kind::W.with(LINK));
        self.bind(retry);
        a64!(self, Ldaxr, x(SCRATCH), address);
        a64!(self, Stlxr, failed, x(reg), address);
        self.jump_if(LINK, Is::Unequal, 0, retry);
        a64!(self, Dmb, Operand::Named("ish"));
        self.set(reg, SCRATCH);
    }

    fn release(&mut self, word: Memory, src: Phys) {
        a64!(self, Stlr, x(src), self.bare_address(word));
    }

    fn acquire(&mut self, dst: Phys, word: Memory) {
        a64!(self, Ldar, x(dst), self.bare_address(word));
    }

    fn compare_and_jump(&mut self, lhs: Phys, is: Is, rhs: Value, target: Label) {
        let cond = match is {
            Is::Equal => Cond::Eq,
            Is::Unequal => Cond::Ne,
            Is::Less => Cond::Lt,
            Is::NotLess => Cond::Ge,
            Is::Below => Cond::Lo,
            Is::NotBelow => Cond::Hs,
            Is::Above => Cond::Hi,
            Is::NotAbove => Cond::Ls,
        };
        let jump =
            Jump::against_zero(x(lhs), cond).filter(|_| rhs == Value::Number(0)).unwrap_or_else(|| {
                let rhs = self.operand(rhs, |number| fits_sum(number.unsigned_abs()));
                self.compare(x(lhs), rhs);
                Jump::when(cond)
            });
        self.branch(jump, target);
    }

    fn jump(&mut self, target: Label) {
        self.branch(Jump::ALWAYS, target);
    }

    fn call(&mut self, target: Label) {
        if self.import_of(target).is_some() {
            self.set(SCRATCH, Memory::from(target));
            return a64!(self, Blr, x(SCRATCH));
        }
        let start = self.code().len();
        self.code().extend(BRANCH_AND_LINK.to_le_bytes());
        self.refer(start, &CALL, target, 0);
        self.list_instruction(|writer| format!("bl {}", writer.name(target)));
    }

    fn go_by_table(&mut self, is_call: bool, table: Label, index: Phys, first: u32) {
        self.set(SCRATCH, table);
        let entries = if first == 0 { SCRATCH } else { FAR };
        self.add_number(entries, SCRATCH, 8 * i64::from(first));
        a64!(self, Ldr, x(FAR), Address::Indexed(entries, index, 3));
        a64!(self, Add, x(SCRATCH), x(SCRATCH), x(FAR));
        a64!(self, if is_call { Blr } else { Br }, x(SCRATCH));
    }

    fn ret(&mut self) {
        a64!(self, Ret);
    }

    fn system_call(&mut self, number: Value) {
        self.set(SYSTEM_CALL_NUMBER, number);
        a64!(self, Svc, 0);
    }

    fn number_of(call: SystemCall) -> i64 {
        match call {
            SystemCall::Ioctl => 29,
            SystemCall::Read => 63,
            SystemCall::Write => 64,
            SystemCall::Ppoll => 73,
            SystemCall::Exit => 94,
            SystemCall::Setitimer => 103,
            SystemCall::Kill => 129,
            SystemCall::Sigaction => 134,
            SystemCall::Sigreturn => 139,
            SystemCall::Getpid => 172,
            SystemCall::Munmap => 215,
            SystemCall::Mremap => 216,
            SystemCall::Mmap => 222,
            SystemCall::Mprotect => 226,
        }
    }

    fn enter(&mut self, stack: Stack) {
        if !is_one_step(stack) {
            return self.enter_by_steps(stack);
        }
        a64!(self, Str, x(LINK), Address::Before(STACK_POINTER, (-stack.depth).into()));
        self.set_stack(stack);
    }

    fn leave(&mut self) {
        if !is_one_step(self.stack()) {
            return self.leave_by_steps();
        }
        a64!(self, Ldr, x(LINK), Address::After(STACK_POINTER, self.stack().depth.into()));
        self.set_stack(Stack::default());
    }
}
