//! The operands of x86 instructions, and their way into iced's form.

use iced_x86::{Code, Instruction, MemoryOperand, Register};

use crate::machine::emit;
use crate::machine::object::Label;
use crate::machine::registers::{Class, Phys};
use crate::x64::registers::SCRATCH;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    At {
        base: Register,
        index: Register,
        scale: u8,
        offset: i32,
    },
    Symbol(Label, i32),
    /// So far into the thread's own data as the scratch register says, and this much further.
    PerThread(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Register),
    Imm(i64),
    Mem(Memory),
}

impl Memory {
    pub fn at(base: impl Into<Register>, offset: i32) -> Self {
        Memory::At { base: base.into(), index: Register::None, scale: 1, offset }
    }

    pub fn indexed(base: impl Into<Register>, index: impl Into<Register>, scale: u8, offset: i32) -> Self {
        Memory::At { base: base.into(), index: index.into(), scale, offset }
    }
}

impl Operand {
    pub(super) fn symbol(&self) -> Option<(Label, i32)> {
        if let Operand::Mem(Memory::Symbol(label, offset)) = *self { Some((label, offset)) } else { None }
    }

    pub fn is_reg(self) -> bool {
        matches!(self, Operand::Reg(_))
    }

    /// Some low bytes of a general register. Memory has no size of its own, so it stays as it is.
    pub fn part(self, low: fn(Register) -> Register) -> Self {
        if let Operand::Reg(reg) = self { low(reg).into() } else { self }
    }

    /// Whether it is `reg`, or has it in its address.
    pub fn reads(self, reg: Register) -> bool {
        match self {
            Operand::Reg(own) => own == reg,
            Operand::Mem(Memory::At { base, index, .. }) => base == reg || index == reg,
            Operand::Imm(_) | Operand::Mem(_) => false,
        }
    }
}

/// The low 32 bits of a general register.
pub fn dword(reg: Register) -> Register {
    Register::EAX + (reg as u32 - Register::RAX as u32)
}

pub fn word(reg: Register) -> Register {
    Register::AX + (reg as u32 - Register::RAX as u32)
}

pub fn byte(reg: Register) -> Register {
    // `ah` to `bh` come after the first four.
    let number = reg as u32 - Register::RAX as u32;
    Register::AL + if number < 4 { number } else { number + 4 }
}

impl From<Phys> for Register {
    fn from(reg: Phys) -> Self {
        let first = if reg.class() == Class::Float { Register::XMM0 } else { Register::RAX };
        first + u32::from(reg.number())
    }
}

macro_rules! operand_from {
    ($($ty:ty, |$value:ident| $operand:expr;)*) => {
        $(impl From<$ty> for Operand {
            fn from($value: $ty) -> Self {
                $operand
            }
        })*
    };
}

operand_from! {
    Register, |reg| Operand::Reg(reg);
    Phys, |reg| Operand::Reg(reg.into());
    i32, |value| Operand::Imm(value.into());
    i64, |value| Operand::Imm(value);
    Memory, |memory| Operand::Mem(memory);
    Label, |label| Operand::Mem(Memory::Symbol(label, 0));
}

impl From<emit::Memory> for Memory {
    fn from(memory: emit::Memory) -> Self {
        match memory {
            emit::Memory::At(base, offset) => Self::at(base, offset),
            emit::Memory::Symbol(label, offset) => Self::Symbol(label, offset),
            emit::Memory::PerThread(_, offset) => Self::PerThread(offset),
        }
    }
}

impl From<Memory> for MemoryOperand {
    fn from(memory: Memory) -> Self {
        match memory {
            Memory::At { base, index, scale, offset } => {
                let size = u32::from(offset != 0 || base == Register::None);
                MemoryOperand::with_base_index_scale_displ_size(
                    base,
                    index,
                    scale.into(),
                    offset.into(),
                    size,
                )
            }
            Memory::Symbol(..) => MemoryOperand::with_base(Register::RIP),
            Memory::PerThread(offset) => {
                Self { segment_prefix: Register::FS, ..Memory::at(SCRATCH, offset).into() }
            }
        }
    }
}

/// A number that only instructions with the same bytes share, if the operands are registers and symbols.
pub(super) fn key(code: Code, operands: &[Operand]) -> Option<u64> {
    let registers = operands.iter().try_fold(0, |key, operand| match *operand {
        Operand::Reg(reg) => Some(key << 8 | reg as u64),
        Operand::Mem(Memory::Symbol(..)) => Some(key << 8 | Register::RIP as u64),
        Operand::Imm(_) | Operand::Mem(_) => None,
    });
    Some(registers? << 16 | code as u64)
}

pub(super) fn instruction(code: Code, operands: &[Operand]) -> Instruction {
    use Operand::{Imm, Mem, Reg};
    let memory = MemoryOperand::from;
    let made = match *operands {
        [] => Ok(Instruction::with(code)),
        [Reg(a)] => Instruction::with1(code, a),
        [Mem(a)] => Instruction::with1(code, memory(a)),
        [Reg(a), Reg(b)] => Instruction::with2(code, a, b),
        [Reg(a), Mem(b)] => Instruction::with2(code, a, memory(b)),
        [Reg(a), Imm(b)] => Instruction::with2(code, a, b),
        [Mem(a), Reg(b)] => Instruction::with2(code, memory(a), b),
        [Mem(a), Imm(b)] => Instruction::with2(code, memory(a), b as i32),
        [Reg(a), Reg(b), Reg(c)] => Instruction::with3(code, a, b, c),
        [Reg(a), Reg(b), Mem(c)] => Instruction::with3(code, a, b, memory(c)),
        [Reg(a), Reg(b), Imm(c)] => Instruction::with3(code, a, b, c as i32),
        [Reg(a), Mem(b), Reg(c)] => Instruction::with3(code, a, memory(b), c),
        [Reg(a), Mem(b), Imm(c)] => Instruction::with3(code, a, memory(b), c as i32),
        [Reg(a), Reg(b), Reg(c), Reg(d)] => Instruction::with4(code, a, b, c, d),
        [Reg(a), Reg(b), Reg(c), Imm(d)] => Instruction::with4(code, a, b, c, d as i32),
        [Reg(a), Reg(b), Mem(c), Imm(d)] => Instruction::with4(code, a, b, memory(c), d as i32),
        _ => unreachable!("{code:?} cannot take {operands:?}"),
    };
    made.unwrap_or_else(|error| panic!("{code:?} {operands:?}: {error}"))
}
