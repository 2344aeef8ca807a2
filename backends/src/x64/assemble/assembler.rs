//! Encodes instructions, writes them as text if that is wanted, and keeps track of the stack pointer.

use std::ops::{Deref, DerefMut};

use iced_x86::Register::RSP;
use iced_x86::{
    Code, Encoder, Formatter, GasFormatter, IcedError, Instruction, OpKind, Register, SymbolResolver,
    SymbolResult,
};
use kir::ir::FuncId;
use rustc_hash::FxHashMap;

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

/// No instruction is longer than 15 bytes.
#[derive(Clone, Copy)]
struct Encoded {
    bytes: [u8; 15],
    len: u8,
    /// Where the displacement of its memory operand is.
    field: u8,
}

/// It is its [`Writer`] for labels and data.
pub struct Assembler {
    pub writer: Writer,
    encoder: Encoder,
    formatter: Option<GasFormatter>,
    /// Instructions of registers and symbols repeat so often that their bytes are worth keeping.
    known: FxHashMap<u64, Encoded>,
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
        Self {
            formatter: writer.text.is_some().then(formatter),
            writer,
            encoder: Encoder::new(64),
            known: FxHashMap::default(),
            depth: 0,
        }
    }

    pub fn begin_function(&mut self, label: Label, source: Option<FuncId>, about: impl FnOnce() -> String) {
        self.writer.begin_function(label, source, about);
        self.depth = 0;
    }

    pub fn inst(&mut self, code: Code, operands: &[Operand]) {
        let (key, symbol) = (operand::key(code, operands), operands.iter().find_map(Operand::symbol));
        if let Some(&encoded) = key.filter(|_| self.formatter.is_none()).and_then(|key| self.known.get(&key))
        {
            return self.append(encoded, symbol);
        }
        let encoded = self.encode(&operand::instruction(code, operands), symbol);
        self.known.extend(key.map(|key| (key, encoded)));
    }

    /// For one with a prefix and no operands.
    pub fn repeated(&mut self, make: fn(u32) -> Result<Instruction, IcedError>) {
        self.encode(&make(64).expect("64 is an address size"), None);
    }

    /// An instruction on `reg` and the word at `offset` in a variable that each thread has. It changes `scratch`.
    pub fn with_per_thread(
        &mut self,
        code: Code,
        reg: Register,
        variable: Label,
        offset: i32,
        scratch: Phys,
    ) {
        x86!(self, Code::Mov_r64_rm64, scratch, variable);
        let mut inst = operand::instruction(code, &[reg.into(), Memory::at(scratch, offset).into()]);
        inst.set_segment_prefix(Register::FS);
        self.encode(&inst, None);
    }

    fn append(&mut self, Encoded { bytes, len, field }: Encoded, symbol: Option<(Label, i32)>) {
        let code = self.writer.code();
        let start = code.len();
        code.extend_from_slice(&bytes);
        code.truncate(start + usize::from(len));
        if let Some((target, offset)) = symbol {
            // The processor counts from the end of the instruction.
            self.writer.refer(start + usize::from(field), target, offset - i32::from(len - field));
        }
    }

    /// `symbol` is what the instruction's memory operand stands for, with an offset.
    fn encode(&mut self, inst: &Instruction, symbol: Option<(Label, i32)>) -> Encoded {
        let len = self.encoder.encode(inst, 0).unwrap_or_else(|error| panic!("{:?}: {error}", inst.code()));
        let field = symbol.map_or(0, |_| self.encoder.get_constant_offsets().displacement_offset());
        let (mut buffer, mut bytes) = (self.encoder.take_buffer(), [0; 15]);
        bytes[..len].copy_from_slice(&buffer);
        buffer.clear();
        self.encoder.set_buffer(buffer);
        let encoded = Encoded { bytes, len: len as u8, field: field as u8 };
        self.append(encoded, symbol);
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
        encoded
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
