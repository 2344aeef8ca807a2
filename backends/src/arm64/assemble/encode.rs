//! The table of instructions, and how their operands go into their 32 bits.

use super::immediates::{bit_pattern, fits_scaled, fits_sum, fits_unscaled, float_immediate, halfword};
use super::operand::{Address, Kind, Operand, Register, Shift, shown_in_lower_case};
use crate::machine::registers::Phys;

/// The instructions of one format differ only in their fixed bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    /// A result and a register, and then an immediate or a register that may be shifted.
    Sum,
    Logic,
    /// The same without the result.
    Compare,
    TestBits,
    /// The same without the first operand.
    Negate,
    Move,
    KeepHalf,
    /// A result, and one to three registers.
    General,
    ShiftBy,
    Extend,
    Choose,
    SetIf,
    Page,
    /// These have the bits of the vector form too.
    Arithmetic(u32),
    Scalar,
    FloatMove,
    Resize,
    Convert,
    FloatCompare,
    CompareIf,
    /// No operand has a size to choose.
    Fixed,
    Spread,
    /// Of 2^n bytes, or else of the register's size.
    Access(Option<u32>),
    Pair,
    /// Registers alone, with the address in the last.
    Ordered,
    ByRegister,
    /// Its fixed bits have all but the first operand.
    Whole,
}

macro_rules! instructions {
    ($($name:ident $format:expr, $bits:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Mnemonic { $($name),* }

        impl Mnemonic {
            #[cfg(all(test, unix))]
            pub(super) const ALL: &[Self] = &[$(Self::$name),*];

            /// The bits are those of the form on 32 bits, with registers for operands.
            pub(super) fn row(self) -> (Format, u32) {
                use Format::*;
                match self { $(Self::$name => ($format, $bits)),* }
            }
        }
    };
}

instructions! {
    Add Sum, 0x0b00_0000;               Sub Sum, 0x4b00_0000;
    Cmn Compare, 0x2b00_0000;           Cmp Compare, 0x6b00_0000;
    And Logic, 0x0a00_0000;             Orr Logic, 0x2a00_0000;
    Eor Logic, 0x4a00_0000;             Tst TestBits, 0x6a00_0000;
    Neg Negate, 0x4b00_0000;            Mvn Negate, 0x2a20_0000;
    Mov Move, 0x2a00_0000;              Movk KeepHalf, 0x7280_0000;
    Mul General, 0x1b00_7c00;           Madd General, 0x1b00_0000;
    Msub General, 0x1b00_8000;          Smulh General, 0x9b40_7c00;
    Umulh General, 0x9bc0_7c00;         Udiv General, 0x1ac0_0800;
    Sdiv General, 0x1ac0_0c00;          Rbit General, 0x5ac0_0000;
    Clz General, 0x5ac0_1000;           Lsl ShiftBy, 0x1ac0_2000;
    Lsr ShiftBy, 0x1ac0_2400;           Asr ShiftBy, 0x1ac0_2800;
    Ror ShiftBy, 0x1ac0_2c00;           Sxtb Extend, 0x1300_1c00;
    Sxth Extend, 0x1300_3c00;           Sxtw Extend, 0x1300_7c00;
    Csel Choose, 0x1a80_0000;           Cset SetIf, 0x1a9f_07e0;
    Adrp Page, 0x9000_0000;

    Fmul Arithmetic(0x6e60_dc00), 0x1e20_0800;    Fdiv Arithmetic(0x6e60_fc00), 0x1e20_1800;
    Fadd Arithmetic(0x4e60_d400), 0x1e20_2800;    Fsub Arithmetic(0x4ee0_d400), 0x1e20_3800;
    Fmax Scalar, 0x1e20_4800;           Fmin Scalar, 0x1e20_5800;
    Fmaxnm Scalar, 0x1e20_6800;         Fminnm Scalar, 0x1e20_7800;
    Fmsub Scalar, 0x1f00_8000;          Fabs Scalar, 0x1e20_c000;
    Fneg Scalar, 0x1e21_4000;           Fsqrt Scalar, 0x1e21_c000;
    Frintn Scalar, 0x1e24_4000;         Frintp Scalar, 0x1e24_c000;
    Frintm Scalar, 0x1e25_4000;         Frintz Scalar, 0x1e25_c000;
    Frinta Scalar, 0x1e26_4000;         Fmov FloatMove, 0x1e20_4000;
    Fcvt Resize, 0x1e22_4000;           Scvtf Convert, 0x1e22_0000;
    Ucvtf Convert, 0x1e23_0000;         Fcvtzs Convert, 0x1e38_0000;
    Fcvtzu Convert, 0x1e39_0000;        Fcmp FloatCompare, 0x1e20_2000;
    Fccmp CompareIf, 0x1e20_0400;       Fcsel Choose, 0x1e20_0c00;
    Cnt Fixed, 0x0e20_5800;             Addv Fixed, 0x0e31_b800;
    Bsl Fixed, 0x2e60_1c00;             Dup Spread, 0x4e00_0c00;
    Movi Whole, 0x2f00_e400;

    Str Access(None), 0x3800_0000;      Ldr Access(None), 0x3840_0000;
    Strb Access(Some(0)), 0x3800_0000;  Ldrb Access(Some(0)), 0x3840_0000;
    Strh Access(Some(1)), 0x3800_0000;  Ldrh Access(Some(1)), 0x3840_0000;
    Ldrsb Access(Some(0)), 0x3880_0000; Ldrsh Access(Some(1)), 0x3880_0000;
    Ldrsw Access(Some(2)), 0x3880_0000; Stp Pair, 0xac80_0000;
    Ldar Ordered, 0xc8df_fc00;          Stlr Ordered, 0xc89f_fc00;
    Ldaxr Ordered, 0xc85f_fc00;         Stlxr Ordered, 0xc800_fc00;

    Br ByRegister, 0xd61f_0000;         Blr ByRegister, 0xd63f_0000;
    Ret Whole, 0xd65f_03c0;             Svc Whole, 0xd400_0001;
    Nop Whole, 0xd503_201f;             Dmb Whole, 0xd503_3bbf;
    Mrs Whole, 0xd53b_d040;
}

shown_in_lower_case!(Mnemonic);

/// Where the result goes, and the first, second and third operand.
const FIELDS: [u32; 4] = [0, 5, 16, 10];
const ZERO: u32 = 31;

/// The bit that makes an instruction work on 64 bits.
fn wide(reg: Register) -> u32 {
    match reg.kind {
        Kind::X => 1 << 31,
        Kind::D => 1 << 22,
        _ => 0,
    }
}

/// Puts the registers that `operands` start with into `fields`.
fn registers(operands: &[Operand], fields: &[u32]) -> u32 {
    let leading =
        operands.iter().map_while(|operand| if let Operand::Reg(reg) = operand { Some(reg) } else { None });
    leading.zip(fields).fold(0, |bits, (reg, field)| bits | reg.bits() << field)
}

/// A symbol's part of the instruction is left as zeros. Gives nothing if there is no such form, or if a constant does not fit.
pub(super) fn encode(mnemonic: Mnemonic, operands: &[Operand]) -> Option<u32> {
    use Operand::{Cond, Float, Imm, Mem, Reg};
    let (format, bits) = mnemonic.row();
    let [Reg(first), ref rest @ ..] = *operands else { return (format == Format::Whole).then_some(bits) };
    let (plain, sized) = (bits | registers(operands, &FIELDS), wide(first));
    // As if the result were the zero register, and as if the first operand were.
    let unsaved = || bits | sized | ZERO | registers(operands, &FIELDS[1..]);
    let from_zero = || bits | sized | ZERO << 5 | registers(operands, &[0, 16]);
    let has_stack_pointer =
        operands.iter().any(|operand| matches!(operand, Reg(reg) if reg.is_stack_pointer()));
    Some(match (format, rest) {
        (Format::Sum, [Reg(_), rhs @ ..]) => sum(plain | sized, has_stack_pointer, rhs)?,
        (Format::Compare, rhs) => sum(unsaved(), has_stack_pointer, rhs)?,
        // Any other would take it for the zero register.
        _ if has_stack_pointer => return None,
        (Format::Logic, [Reg(_), rhs @ ..]) => logic(plain | sized, first, rhs)?,
        (Format::TestBits, rhs) => logic(unsaved(), first, rhs)?,
        (Format::Negate | Format::Move, [Reg(_)]) => from_zero(),
        (Format::Move, &[Imm(value)]) => {
            let low = |value: i64| value as u64 & u64::MAX >> (64 - first.width());
            let halves = [(0x5280_0000, value), (0x1280_0000, !value)];
            let by_half =
                halves.into_iter().find_map(|(bits, value)| Some(bits | halfword(low(value))? << 5));
            by_half.map(|bits| bits | sized | first.bits()).or_else(|| logic(from_zero(), first, rest))?
        }
        (Format::KeepHalf, &[Imm(half @ 0..=0xffff), Operand::Shift(Shift::Lsl, count)]) => {
            plain | sized | (count / 16) << 21 | (half as u32) << 5
        }
        (Format::ShiftBy, &[Reg(value), Imm(count)]) => shift_by(mnemonic, first, value, count as u32),
        (Format::Extend, [Reg(_)]) => plain | sized | sized >> 9,
        (Format::Choose, &[Reg(_), Reg(_), Cond(cond)]) => plain | sized | (cond as u32) << 12,
        (Format::SetIf, &[Cond(cond)]) => plain | sized | (cond.negated() as u32) << 12,
        (Format::Arithmetic(vector), _) if first.kind == Kind::V2D => vector | registers(operands, &FIELDS),
        (Format::FloatMove, &[Float(value)]) => {
            0x1e20_1000 | sized | float_immediate(value)? << 13 | first.bits()
        }
        (Format::FloatMove, &[Reg(src)]) if src.kind != first.kind => {
            0x1e26_0000
                | u32::from(src.kind.is_general()) << 16
                | sized
                | wide(src)
                | registers(operands, &FIELDS)
        }
        (Format::Resize, &[Reg(src)]) => plain | wide(src) | sized >> 7,
        (Format::Convert, &[Reg(src)]) => plain | sized | wide(src),
        (Format::FloatCompare, [Reg(_)]) => bits | sized | registers(operands, &FIELDS[1..]),
        (Format::FloatCompare, [Float(0.0)]) => bits | sized | first.bits() << 5 | 8,
        (Format::CompareIf, &[Reg(_), Imm(flags @ 0..16), Cond(cond)]) => {
            bits | sized | registers(operands, &FIELDS[1..]) | (cond as u32) << 12 | flags as u32
        }
        (Format::Spread, &[Reg(src)]) => {
            let size = [Kind::V8H, Kind::V4S, Kind::V2D].iter().position(|&kind| kind == first.kind)?;
            (plain | 2 << 16 << size) ^ u32::from(src.kind == Kind::FirstD) << 11
        }
        (Format::Access(size), &[Mem(address)]) => access(bits, size, first, address)?,
        (Format::Pair, &[Reg(second), Mem(Address::After(base, offset))]) if first.kind == Kind::Q => {
            bits | first.bits() | second.bits() << 10 | as_base(base) | ((offset / 16) as u32 & 0x7f) << 15
        }
        (Format::Ordered, &[Mem(Address::Offset(base, 0))]) => plain | as_base(base),
        (Format::Ordered, &[Reg(_), Mem(Address::Offset(base, 0))]) => {
            bits | registers(operands, &[16, 0]) | as_base(base)
        }
        (Format::ByRegister, []) => bits | first.bits() << 5,
        (Format::Page | Format::Fixed | Format::Whole, _) => plain,
        (
            Format::General | Format::ShiftBy | Format::Arithmetic(_) | Format::Scalar | Format::FloatMove,
            [.., Reg(_)],
        ) => plain | sized,
        _ => return None,
    })
}

fn as_base(reg: Phys) -> u32 {
    u32::from(reg.number()) << 5
}

fn shifted(bits: u32, rhs: &[Operand]) -> Option<u32> {
    match *rhs {
        [Operand::Reg(_)] => Some(bits),
        [Operand::Reg(_), Operand::Shift(shift, count)] => Some(bits | (shift as u32) << 22 | count << 10),
        _ => None,
    }
}

/// `bits` have the registers already.
fn sum(bits: u32, has_stack_pointer: bool, rhs: &[Operand]) -> Option<u32> {
    let with_immediate = bits ^ 0x1a00_0000;
    match *rhs {
        [Operand::InPage(..)] => Some(with_immediate),
        [Operand::Imm(value @ 0..4096)] => Some(with_immediate | (value as u32) << 10),
        [Operand::Imm(value)] => {
            fits_sum(value as u64).then_some(with_immediate | 1 << 22 | value as u32 >> 2)
        }
        // Only the form that extends its operand can take the stack pointer.
        [Operand::Reg(rhs)] if has_stack_pointer => (!rhs.is_stack_pointer()).then_some(bits | 0x0020_6000),
        _ => shifted(bits, rhs).filter(|_| !has_stack_pointer),
    }
}

fn logic(bits: u32, lhs: Register, rhs: &[Operand]) -> Option<u32> {
    match *rhs {
        [Operand::Imm(value)] => Some(bits ^ 0x1800_0000 | bit_pattern(value as u64, lhs.width())? << 10),
        _ => shifted(bits, rhs),
    }
}

/// These are special cases of the instructions that move a field of bits, and that take one from two registers.
fn shift_by(mnemonic: Mnemonic, dst: Register, value: Register, count: u32) -> u32 {
    let top = dst.width() - 1;
    let (bits, high, low) = match mnemonic {
        Mnemonic::Lsl => (0x5300_0000, count.wrapping_neg() & top, top - count),
        Mnemonic::Lsr => (0x5300_0000, count, top),
        Mnemonic::Asr => (0x1300_0000, count, top),
        _ => (0x1380_0000, value.bits(), count),
    };
    bits | wide(dst) | wide(dst) >> 9 | high << 16 | low << 10 | value.bits() << 5 | dst.bits()
}

/// The logarithm of the bytes that a load or a store moves.
pub(super) fn access_size(given: Option<u32>, reg: Register) -> u32 {
    given.unwrap_or(match reg.kind {
        Kind::Q => 4,
        Kind::X | Kind::D => 3,
        _ => 2,
    })
}

fn access(bits: u32, size: Option<u32>, reg: Register, address: Address) -> Option<u32> {
    let (size, extends) = (access_size(size, reg), bits & 1 << 23 != 0);
    let kind = match reg.kind {
        Kind::W if extends => 1 << 22,
        Kind::W | Kind::X => 0,
        Kind::Q => 1 << 26 | 1 << 23,
        _ => 1 << 26,
    };
    let unscaled =
        |offset: i64, mode: u32| fits_unscaled(offset).then_some((offset as u32 & 0x1ff) << 12 | mode << 10);
    let (base, form) = match address {
        Address::InPage(base, ..) => (base, 1 << 24),
        Address::Offset(base, offset) if fits_scaled(offset, size) => {
            (base, 1 << 24 | ((offset >> size) as u32) << 10)
        }
        Address::Offset(base, offset) => (base, unscaled(offset, 0)?),
        Address::After(base, offset) => (base, unscaled(offset, 1)?),
        Address::Before(base, offset) => (base, unscaled(offset, 3)?),
        Address::Indexed(base, index, count) if count == 0 || count == size => {
            (base, 0x0020_6800 | u32::from(index.number()) << 16 | u32::from(count > 0) << 12)
        }
        Address::Indexed(..) => return None,
    };
    Some(bits | (size % 4) << 30 | kind | form | as_base(base) | reg.bits())
}
