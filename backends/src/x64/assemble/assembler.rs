//! Encodes instructions, and writes them as text if that is wanted.

use std::ops::{Deref, DerefMut};

use iced_x86::{
    Code, Encoder, Formatter, GasFormatter, IcedError, Instruction, OpKind, SymbolResolver, SymbolResult,
};
use rustc_hash::FxHashMap;

use super::format::{RELATIVE, When};
use super::operand::{self, Operand};
use crate::machine::object::{Label, Writer};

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
    writer: Writer,
    encoder: Encoder,
    formatter: Option<GasFormatter>,
    /// Instructions of registers and symbols repeat so often that their bytes are worth keeping.
    known: FxHashMap<u64, Encoded>,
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

impl From<Writer> for Assembler {
    fn from(writer: Writer) -> Self {
        let formatter = writer.text.is_some().then(formatter);
        Self { formatter, writer, encoder: Encoder::new(64), known: FxHashMap::default() }
    }
}

impl From<Assembler> for Writer {
    fn from(asm: Assembler) -> Self {
        asm.writer
    }
}

impl Assembler {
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

    fn append(&mut self, Encoded { bytes, len, field }: Encoded, symbol: Option<(Label, i32)>) {
        let code = self.writer.code();
        let start = code.len();
        code.extend_from_slice(&bytes);
        code.truncate(start + usize::from(len));
        if let Some((target, offset)) = symbol {
            // The processor counts from the end of the instruction.
            self.writer.refer(start + usize::from(field), &RELATIVE, target, offset - i32::from(len - field));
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
            // On a 32-bit host iced judges "small" by the low half, and would write 2^32 as 0.
            formatter.options_mut().set_small_hex_numbers_in_decimal(inst.code() != Code::Mov_r64_imm64);
            let mut text = String::new();
            formatter.format(inst, &mut text);
            self.writer.list_instruction(|writer| match symbol {
                Some((label, _)) if writer.import_of(label).is_some() => {
                    text.replace(HOLE, &(writer.name(label) + "@GOTPCREL"))
                }
                Some((label, 0)) => text.replace(HOLE, &writer.name(label)),
                Some((label, offset)) => text.replace(HOLE, &format!("{}{offset:+}", writer.name(label))),
                None => text,
            });
        }
        encoded
    }

    pub fn jump_when(&mut self, condition: When, target: Label) {
        self.flexible_jump::<When>(condition as u32, target);
    }
}
