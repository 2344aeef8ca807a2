//! The instructions that every machine has, as x86-64 has them.

use iced_x86::Code::{self, *};
use iced_x86::Register::{EAX, R10, RCX};
use kir::ir::Element;
use kir::ops::BinaryOp;

use super::assembler::{Assembler, x86};
use super::format::{ARCHITECTURE, RELATIVE, When};
use super::operand::{Memory, Operand, byte, dword, word};
use crate::machine::emit::{self, Assembler as _, Is, SystemCall, Value};
use crate::machine::object::{Architecture, Label};
use crate::machine::registers::{Class, Phys};
use crate::x64::registers::{RAX, SCRATCH};

const CALL: u8 = 0xe8;

impl Assembler {
    fn place(&mut self, memory: emit::Memory) -> Memory {
        if let emit::Memory::PerThread(variable, _) = memory {
            x86!(self, Mov_r64_rm64, SCRATCH, variable);
        }
        memory.into()
    }

    /// `codes` take a register or memory, a byte, and a wider immediate.
    fn with_value(&mut self, codes: [Code; 3], reg: Phys, value: Value) {
        let (code, operand) = match value {
            Value::Number(number @ -128..=127) => (codes[1], number.into()),
            Value::Number(number) if i32::try_from(number).is_ok() => (codes[2], number.into()),
            Value::Load(Element::I64, word) => (codes[0], self.place(word).into()),
            _ => (codes[0], Operand::from(self.in_register(value))),
        };
        x86!(self, code, reg, operand);
    }
}

impl emit::Assembler for Assembler {
    type Jumps = When;

    const ARCHITECTURE: &'static Architecture = &ARCHITECTURE;
    const SCRATCH: Phys = SCRATCH;

    fn set(&mut self, dst: Phys, value: impl std::convert::Into<Value>) {
        let low = |reg: Phys| dword(reg.into());
        match value.into() {
            Value::Reg(src) => x86!(self, Mov_r64_rm64, dst, src),
            Value::Int(src) => x86!(self, Movsxd_r64_rm32, dst, low(src)),
            Value::Number(number @ 0..=0x7fff_ffff) => x86!(self, Mov_r32_imm32, low(dst), number),
            Value::Number(number @ -0x8000_0000..0) => x86!(self, Mov_rm64_imm32, dst, number),
            Value::Number(number) => x86!(self, Mov_r64_imm64, dst, number),
            Value::Load(element, memory) => {
                let code = match element {
                    _ if dst.class() == Class::Float => Movsd_xmm_xmmm64,
                    Element::U8 => Movzx_r64_rm8,
                    Element::I32 => Movsxd_r64_rm32,
                    Element::I64 => Mov_r64_rm64,
                    _ => unreachable!("the runtime loads no {element}"),
                };
                x86!(self, code, dst, self.place(memory))
            }
            Value::Address(emit::Memory::At(base, offset)) if base == dst => {
                self.apply(BinaryOp::Add, dst, i64::from(offset))
            }
            Value::Address(memory) => x86!(self, Lea_r64_m, dst, self.place(memory)),
        }
    }

    fn store_part(&mut self, element: Element, to: emit::Memory, src: Phys) {
        let (code, src) = match element.size() {
            _ if src.class() == Class::Float => (Movsd_xmmm64_xmm, src.into()),
            1 => (Mov_rm8_r8, byte(src.into())),
            2 => (Mov_rm16_r16, word(src.into())),
            4 => (Mov_rm32_r32, dword(src.into())),
            _ => (Mov_rm64_r64, src.into()),
        };
        x86!(self, code, self.place(to), src);
    }

    fn apply(&mut self, op: BinaryOp, reg: Phys, value: impl std::convert::Into<Value>) {
        let value = value.into();
        let codes = match op {
            BinaryOp::Add => [Add_r64_rm64, Add_rm64_imm8, Add_rm64_imm32],
            BinaryOp::Sub => [Sub_r64_rm64, Sub_rm64_imm8, Sub_rm64_imm32],
            BinaryOp::And if value == Value::Number(0xffff_ffff) => {
                return x86!(self, Mov_r32_rm32, dword(reg.into()), dword(reg.into()));
            }
            BinaryOp::And => [And_r64_rm64, And_rm64_imm8, And_rm64_imm32],
            BinaryOp::Or => [Or_r64_rm64, Or_rm64_imm8, Or_rm64_imm32],
            BinaryOp::Shl => [Shl_rm64_imm8; 3],
            BinaryOp::Shr => [Shr_rm64_imm8; 3],
            BinaryOp::Mul => {
                let factor = self.in_register(value);
                return x86!(self, Imul_r64_rm64, reg, factor);
            }
            _ => unreachable!("the runtime has no `{}`", op.name()),
        };
        self.with_value(codes, reg, value);
    }

    fn exchange(&mut self, reg: Phys, word: emit::Memory) {
        x86!(self, Xchg_rm64_r64, self.place(word), reg);
    }

    fn release(&mut self, word: emit::Memory, src: Phys) {
        self.store(word, src);
    }

    fn acquire(&mut self, dst: Phys, word: emit::Memory) {
        self.set(dst, word);
    }

    fn compare_and_jump(&mut self, lhs: Phys, is: Is, rhs: Value, target: Label) {
        self.with_value([Cmp_r64_rm64, Cmp_rm64_imm8, Cmp_rm64_imm32], lhs, rhs);
        let condition = match is {
            Is::Equal => When::E,
            Is::Unequal => When::Ne,
            Is::Less => When::L,
            Is::NotLess => When::Ge,
            Is::Below => When::B,
            Is::NotBelow => When::Ae,
            Is::Above => When::A,
            Is::NotAbove => When::Be,
        };
        self.jump_when(condition, target);
    }

    fn jump(&mut self, target: Label) {
        self.jump_when(When::Always, target);
    }

    fn call(&mut self, target: Label) {
        if self.import_of(target).is_some() {
            return x86!(self, Call_rm64, target);
        }
        let field = self.code().len() + 1;
        self.code().extend([CALL, 0, 0, 0, 0]);
        self.refer(field, &RELATIVE, target, -4);
        self.list_instruction(|writer| format!("call {}", writer.name(target)));
    }

    fn announce_floats(&mut self, count: usize) {
        x86!(self, Mov_r32_imm32, EAX, count as i32);
    }

    fn go_by_table(&mut self, is_call: bool, table: Label, index: Phys, first: u32) {
        x86!(self, Lea_r64_m, SCRATCH, table);
        x86!(self, Add_r64_rm64, SCRATCH, Memory::indexed(SCRATCH, index, 8, 8 * first as i32));
        x86!(self, if is_call { Call_rm64 } else { Jmp_rm64 }, SCRATCH);
    }

    fn ret(&mut self) {
        x86!(self, Retnq);
    }

    fn system_call(&mut self, number: Value) {
        self.set(RAX, number);
        x86!(self, Mov_r64_rm64, R10, RCX);
        x86!(self, Syscall);
    }

    fn number_of(call: SystemCall) -> i64 {
        match call {
            SystemCall::Read => 0,
            SystemCall::Write => 1,
            SystemCall::Mmap => 9,
            SystemCall::Mprotect => 10,
            SystemCall::Munmap => 11,
            SystemCall::Sigaction => 13,
            SystemCall::Sigreturn => 15,
            SystemCall::Ioctl => 16,
            SystemCall::Mremap => 25,
            SystemCall::Setitimer => 38,
            SystemCall::Getpid => 39,
            SystemCall::Kill => 62,
            SystemCall::Exit => 231,
            SystemCall::Ppoll => 271,
        }
    }
}
