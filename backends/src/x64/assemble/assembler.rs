//! Encodes instructions, writes them as text if that is wanted, and keeps track of the stack pointer.

use std::ops::{Deref, DerefMut};

use iced_x86::Register::RSP;
use iced_x86::{Code, Encoder, Formatter, GasFormatter, Instruction, OpKind, SymbolResolver, SymbolResult};
use kir::ir::FuncId;

use super::format::{BASE_POINTER, RETURN_ADDRESS, STACK_POINTER, When, preserved};
use super::operand::{self, Memory, Operand};
use crate::machine::object::{Label, Unwind, Writer};
use crate::machine::registers::Phys;
use crate::x64::registers::RBP;

const WORD: i32 = 8;
const CALL: u8 = 0xe8;

/// Stands for the symbol in a formatted instruction.
const HOLE: &str = "?";

/// Writes `mnemonic destination, sources...`, in Intel's order.
macro_rules! x86 {
    ($asm:expr, $code:expr $(, $operand:expr)*) => {{
        let operands: &[$crate::x64::assemble::Operand] = &[$($operand.into()),*];
        $asm.inst($code, operands)
    }};
}
pub(in crate::x64) use x86;

/// It is its [`Writer`] for labels and data.
pub struct Assembler {
    pub writer: Writer,
    encoder: Encoder,
    formatter: Option<GasFormatter>,
    depth: i32,
}

impl Deref for Assembler {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        &self.writer
    }
}

impl DerefMut for Assembler {
    fn deref_mut(&mut self) -> &mut Writer {
        &mut self.writer
    }
}

struct Holes;

impl SymbolResolver for Holes {
    fn symbol(
        &mut self,
        inst: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_memory = operand.is_some_and(|operand| inst.op_kind(operand) == OpKind::Memory);
        (is_memory && inst.is_ip_rel_memory_operand()).then(|| SymbolResult::with_str(address, HOLE))
    }
}

fn formatter() -> GasFormatter {
    let mut formatter = GasFormatter::with_options(Some(Box::new(Holes)), None);
    let options = formatter.options_mut();
    options.set_rip_relative_addresses(true);
    options.set_space_after_operand_separator(true);
    options.set_signed_immediate_operands(true);
    options.set_uppercase_hex(false);
    formatter
}

impl Assembler {
    pub fn new(writer: Writer) -> Self {
        Self { formatter: writer.text.is_some().then(formatter), writer, encoder: Encoder::new(64), depth: 0 }
    }

    pub fn begin_function(&mut self, label: Label, source: Option<FuncId>, about: impl FnOnce() -> String) {
        self.writer.begin_function(label, source, about);
        self.depth = 0;
    }

    pub fn inst(&mut self, code: Code, operands: &[Operand]) {
        self.encode(&operand::instruction(code, operands), operands.iter().find_map(Operand::symbol));
    }

    /// `symbol` is what the instruction's memory operand stands for, with an offset.
    pub fn encode(&mut self, inst: &Instruction, symbol: Option<(Label, i32)>) {
        let (code, encoder) = (self.writer.code(), &mut self.encoder);
        let start = code.len();
        encoder.set_buffer(std::mem::take(code));
        let len = encoder.encode(inst, 0).unwrap_or_else(|error| panic!("{:?}: {error}", inst.code()));
        *code = encoder.take_buffer();
        if let Some((target, offset)) = symbol {
            // The processor counts from the end of the instruction.
            let field = encoder.get_constant_offsets().displacement_offset();
            self.writer.refer(start + field, target, offset - (len - field) as i32);
        }
        if let Some(formatter) = &mut self.formatter {
            let mut text = String::new();
            formatter.format(inst, &mut text);
            self.writer.list_instruction(|writer| match symbol {
                Some((label, _)) if writer.is_imported(label) => {
                    text.replace(HOLE, &(writer.name(label) + "@GOTPCREL"))
                }
                Some((label, 0)) => text.replace(HOLE, &writer.name(label)),
                Some((label, offset)) => text.replace(HOLE, &format!("{}{offset:+}", writer.name(label))),
                None => text,
            });
        }
    }

    pub fn call(&mut self, target: Label) {
        if self.is_imported(target) {
            return x86!(self, Code::Call_rm64, target);
        }
        let field = self.code().len() + 1;
        self.code().extend([CALL, 0, 0, 0, 0]);
        self.refer(field, target, -4);
        self.list_instruction(|writer| format!("call {}", writer.name(target)));
    }

    pub fn jump(&mut self, target: Label) {
        self.flexible_jump(When::Always as u8, target);
        self.list_instruction(|writer| format!("jmp {}", writer.name(target)));
    }

    pub fn jump_if(&mut self, condition: When, target: Label) {
        self.flexible_jump(condition as u8, target);
        self.list_instruction(|writer| {
            format!("j{} {}", format!("{condition:?}").to_lowercase(), writer.name(target))
        });
    }

    /// The bytes between `rsp` and the return address.
    pub fn depth(&self) -> i32 {
        self.depth
    }

    /// Tells what the depth is from here on, because `rsp` has moved or a jump arrives here.
    pub fn set_depth(&mut self, depth: i32) {
        if std::mem::replace(&mut self.depth, depth) != depth {
            self.unwind(Unwind::Base(&STACK_POINTER, WORD + depth));
        }
    }

    /// Tells that there is no way back to a caller from here on.
    pub fn end_backtraces(&mut self) {
        self.unwind(Unwind::Lost(&RETURN_ADDRESS));
    }

    /// Takes `bytes` of stack, or gives them back if they are negative. It keeps the flags.
    pub fn grow_stack(&mut self, bytes: i32) {
        if bytes != 0 {
            x86!(self, Code::Lea_r64_m, RSP, Memory::at(RSP, -bytes));
            self.set_depth(self.depth + bytes);
        }
    }

    pub fn push(&mut self, reg: Phys) {
        x86!(self, Code::Push_r64, reg);
        self.set_depth(self.depth + WORD);
        preserved(reg).into_iter().for_each(|reg| self.writer.unwind(Unwind::Saved(reg, WORD + self.depth)));
    }

    pub fn pop(&mut self, reg: Phys) {
        x86!(self, Code::Pop_r64, reg);
        self.set_depth(self.depth - WORD);
        preserved(reg).into_iter().for_each(|reg| self.unwind(Unwind::Restored(reg)));
    }

    /// Calls `target` on a stack that is aligned as C expects, however it is aligned here.
    pub fn call_aligned(&mut self, target: Label) {
        self.push(RBP);
        x86!(self, Code::Mov_r64_rm64, RBP, RSP);
        self.writer.unwind(Unwind::Base(&BASE_POINTER, WORD + self.depth));
        x86!(self, Code::And_rm64_imm8, RSP, -16);
        self.call(target);
        x86!(self, Code::Mov_r64_rm64, RSP, RBP);
        self.pop(RBP);
    }
}
