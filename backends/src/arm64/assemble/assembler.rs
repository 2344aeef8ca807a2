//! Encodes instructions, writes them as text if that is wanted, and reaches what one instruction cannot.

use std::ops::{Deref, DerefMut};

use kir::ir::Element;

use super::encode::Mnemonic::{self, *};
use super::encode::{Format, access_size, encode};
use super::format::{IN_PAGE, IN_PAGE_4, IN_PAGE_8, PAGE};
use super::immediates::{fits_move, fits_scaled, fits_sum, fits_unscaled};
use super::jumps::Jump;
use super::operand::{Address, Kind, Operand, Register, Shift, x};
use crate::arm64::registers::{FAR, SCRATCH, STACK_POINTER};
use crate::machine::emit::Memory;
use crate::machine::object::{Import, Label, Writer};
use crate::machine::registers::Phys;

/// Writes `mnemonic result, operands...`.
macro_rules! a64 {
    ($asm:expr, $mnemonic:expr $(, $operand:expr)*) => {{
        let operands: &[$crate::arm64::assemble::Operand] = &[$($operand.into()),*];
        $asm.inst($mnemonic, operands)
    }};
}
pub(in crate::arm64) use a64;

/// It is its [`Writer`] for labels and data.
pub struct Assembler {
    writer: Writer,
    /// Where the latest load or store ends.
    after_access: usize,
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

impl From<Writer> for Assembler {
    fn from(writer: Writer) -> Self {
        Self { writer, after_access: usize::MAX }
    }
}

impl From<Assembler> for Writer {
    fn from(asm: Assembler) -> Self {
        asm.writer
    }
}

/// The instruction that loads or stores an element, and the part of `reg` that it takes. A load extends to all of `reg`.
pub fn access(is_store: bool, element: Element, reg: Register) -> (Mnemonic, Register) {
    let (size, is_general) = (element.size().ilog2() as usize, reg.kind.is_general());
    let part = if is_general { [Kind::W, Kind::X] } else { [Kind::S, Kind::D] }[usize::from(size == 3)];
    match element {
        _ if is_store => ([Strb, Strh, Str, Str][size], reg.to(part)),
        Element::I8 | Element::I16 => ([Ldrsb, Ldrsh][size], reg),
        Element::I32 if reg.kind == Kind::X => (Ldrsw, reg),
        _ => ([Ldrb, Ldrh, Ldr, Ldr][size], reg.to(part)),
    }
}

impl Assembler {
    pub fn inst(&mut self, mnemonic: Mnemonic, operands: &[Operand]) {
        let is_wide = matches!(operands.first(), Some(Operand::Reg(reg)) if reg.kind == Kind::X);
        // An early Cortex-A53 can get such a product wrong just after an access to memory (its erratum 835769), also
        // with padding of no length between them, which still stands as one byte here.
        if matches!(mnemonic, Madd | Msub) && is_wide && self.code().len().wrapping_sub(self.after_access) < 4
        {
            self.inst(Nop, &[]);
        }
        let bits =
            encode(mnemonic, operands).unwrap_or_else(|| panic!("{mnemonic} cannot take {operands:?}"));
        let (start, (format, _)) = (self.code().len(), mnemonic.row());
        self.code().extend(bits.to_le_bytes());
        if let Format::Access(_) = format {
            self.after_access = start + 4;
        }
        let symbol = operands.last().and_then(|last| last.symbol());
        if let Some((label, offset)) = symbol {
            let field = match (format, operands[0]) {
                (Format::Page, _) => &PAGE,
                (Format::Access(size), Operand::Reg(reg)) if access_size(size, reg) == 3 => &IN_PAGE_8,
                (Format::Access(_), _) => &IN_PAGE_4,
                _ => &IN_PAGE,
            };
            self.refer(start, field, label, offset);
        }
        self.list_instruction(|writer| {
            let symbol =
                symbol.map(|symbol| symbol_text(writer, symbol, mnemonic == Adrp)).unwrap_or_default();
            let operands: Vec<_> = operands
                .iter()
                .filter(|operand| !matches!(operand, Operand::Shift(Shift::Lsl, 0)))
                .map(|operand| operand.text(&symbol))
                .collect();
            format!("{mnemonic} {}", operands.join(", ")).trim_end().into()
        });
    }

    pub fn branch(&mut self, jump: Jump, target: Label) {
        self.flexible_jump::<Jump>(jump.0, target);
    }

    /// Makes any number, in one to four instructions.
    pub fn load_number(&mut self, dst: Phys, number: i64) {
        let (value, reg) =
            (number as u64, if u32::try_from(number).is_ok() { Kind::W } else { Kind::X }.with(dst));
        if fits_move(value, reg.width()) {
            return a64!(self, Mov, reg, number);
        }
        let halves = || (0..reg.width()).step_by(16).map(|place| (place, value >> place & 0xffff));
        let count = |wanted: u64| halves().filter(|&(_, half)| half == wanted).count();
        let background = if count(0xffff) > count(0) { u64::MAX } else { 0 };
        let mut others = halves().filter(|&(_, half)| half != background & 0xffff);
        let (place, half) = others.next().expect("one instruction makes a background");
        a64!(self, Mov, reg, (background & !(0xffff << place) | half << place) as i64);
        others
            .for_each(|(place, half)| a64!(self, Movk, reg, half as i64, Operand::Shift(Shift::Lsl, place)));
    }

    /// `dst = base + number`. The stack pointer moves at one stroke, so that the unwind table is right throughout.
    pub fn add_number(&mut self, dst: Phys, base: Phys, number: i64) {
        let (mnemonic, size) = (if number < 0 { Sub } else { Add }, number.unsigned_abs());
        match size {
            0 if dst == base => {}
            _ if fits_sum(size) => a64!(self, mnemonic, x(dst), x(base), size as i64),
            ..0x100_0000 if dst != STACK_POINTER => {
                a64!(self, mnemonic, x(dst), x(base), size as i64 & !0xfff);
                a64!(self, mnemonic, x(dst), x(dst), size as i64 & 0xfff);
            }
            _ => {
                assert!(base != FAR, "the number needs that register");
                self.load_number(FAR, size as i64);
                a64!(self, mnemonic, x(dst), x(base), x(FAR));
            }
        }
    }

    /// The operand for an access of 2^`size` bytes, at any offset.
    pub fn offset_from(&mut self, base: Phys, offset: i64, size: u32) -> Address {
        if fits_scaled(offset, size) || fits_unscaled(offset) {
            return Address::Offset(base, offset);
        }
        let (high, low) = (offset & !0xfff, offset & 0xfff);
        if fits_sum(high.unsigned_abs()) && (fits_scaled(low, size) || fits_unscaled(low)) {
            self.add_number(FAR, base, high);
            return Address::Offset(FAR, low);
        }
        self.load_number(FAR, offset);
        Address::Indexed(base, FAR, 0)
    }

    pub fn address(&mut self, memory: Memory, size: u32) -> Address {
        match memory {
            Memory::At(base, offset) => self.offset_from(base, offset.into(), size),
            Memory::Symbol(label, offset) => {
                a64!(self, Adrp, x(FAR), Operand::Page(label, offset));
                Address::InPage(FAR, label, offset)
            }
            Memory::PerThread(label, offset) => {
                a64!(self, Ldr, x(FAR), self.address(label.into(), 3));
                a64!(self, Mrs, x(SCRATCH), Operand::Named("tpidr_el0"));
                a64!(self, Add, x(SCRATCH), x(SCRATCH), x(FAR));
                self.offset_from(SCRATCH, offset.into(), size)
            }
        }
    }

    /// An immediate may be negative.
    pub fn compare(&mut self, lhs: Register, rhs: Operand) {
        match rhs {
            Operand::Imm(value @ ..0) => a64!(self, Cmn, lhs, -value),
            _ => a64!(self, Cmp, lhs, rhs),
        }
    }
}

fn symbol_text(writer: &Writer, (label, offset): (Label, i32), is_page: bool) -> String {
    let parts = match writer.import_of(label) {
        None => [":lo12:", ""],
        Some(Import::PerThread) => [":gottprel_lo12:", ":gottprel:"],
        Some(_) => [":got_lo12:", ":got:"],
    };
    let offset = if offset == 0 { String::new() } else { format!("{offset:+}") };
    format!("{}{}{offset}", parts[usize::from(is_page)], writer.name(label))
}
