//! The operands of A64 instructions, and how GNU as spells them.

use std::fmt;

use kir::ir::Type;

use crate::machine::object::Label;
use crate::machine::registers::Phys;

/// How much of a register an instruction takes, and as what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    W,
    X,
    B,
    S,
    D,
    Q,
    V8B,
    V8H,
    V4S,
    V2D,
    /// The first of two doubles.
    FirstD,
}

impl Kind {
    pub const fn of(ty: Type) -> Self {
        match ty {
            Type::I32 => Kind::W,
            Type::I64 | Type::Func => Kind::X,
            Type::F32 => Kind::S,
            Type::F64 => Kind::D,
        }
    }

    pub const fn with(self, reg: Phys) -> Register {
        Register { kind: self, number: reg.number() }
    }

    pub fn is_general(self) -> bool {
        matches!(self, Kind::W | Kind::X)
    }
}

/// Among the general registers, 31 is the stack pointer or zero, whichever the instruction can take at that place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub kind: Kind,
    number: u8,
}

const STACK_POINTER: u8 = 31;
const ZERO: u8 = 32 + 31;

pub const fn x(reg: Phys) -> Register {
    Kind::X.with(reg)
}

impl Register {
    pub const fn of(reg: Phys, ty: Type) -> Self {
        Kind::of(ty).with(reg)
    }

    /// A general one, of the type's width.
    pub const fn zero(ty: Type) -> Self {
        Self { kind: if ty.width() == 32 { Kind::W } else { Kind::X }, number: ZERO }
    }

    pub const fn to(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn is_stack_pointer(self) -> bool {
        self.kind.is_general() && self.number == STACK_POINTER
    }

    /// Of a general register.
    pub fn width(self) -> u32 {
        if self.kind == Kind::W { 32 } else { 64 }
    }

    pub(super) fn bits(self) -> u32 {
        u32::from(self.number % 32)
    }
}

/// In the order of the encoding, where each is followed or preceded by its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cond {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
}

impl Cond {
    pub(super) const ALL: [Self; 14] = {
        use Cond::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le]
    };

    pub const fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    Offset(Phys, i64),
    /// The index is shifted left by so much, which is 0 or suits the size of the access.
    Indexed(Phys, Phys, u32),
    /// These two also move the register by the offset, before or after the access.
    Before(Phys, i64),
    After(Phys, i64),
    /// The register has the page of the symbol.
    InPage(Phys, Label, i32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Reg(Register),
    Imm(i64),
    Float(f64),
    Shift(Shift, u32),
    Cond(Cond),
    Mem(Address),
    /// The 4 KiB that a symbol and an offset lie in, and where in those.
    Page(Label, i32),
    InPage(Label, i32),
    /// The name of something that only one instruction takes.
    Named(&'static str),
}

macro_rules! operand_from {
    ($($ty:ty => $variant:ident),*) => {
        $(impl From<$ty> for Operand {
            fn from(value: $ty) -> Self {
                Operand::$variant(value)
            }
        })*
    };
}

operand_from!(Register => Reg, i64 => Imm, Cond => Cond, Address => Mem);

macro_rules! shown_in_lower_case {
    ($($ty:ty),*) => {
        $(impl std::fmt::Display for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&format!("{self:?}").to_lowercase())
            }
        })*
    };
}
pub(super) use shown_in_lower_case;

shown_in_lower_case!(Kind, Cond, Shift);

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.number) {
            (Kind::X, STACK_POINTER) => f.write_str("sp"),
            (kind, ZERO) => write!(f, "{kind}zr"),
            (Kind::FirstD, number) => write!(f, "v{number}.d[0]"),
            (kind @ (Kind::V8B | Kind::V8H | Kind::V4S | Kind::V2D), number) => {
                write!(f, "v{number}.{}", &kind.to_string()[1..])
            }
            (kind, number) => write!(f, "{kind}{number}"),
        }
    }
}

impl Operand {
    pub(super) fn symbol(self) -> Option<(Label, i32)> {
        match self {
            Self::Page(label, offset)
            | Self::InPage(label, offset)
            | Self::Mem(Address::InPage(_, label, offset)) => Some((label, offset)),
            _ => None,
        }
    }

    /// `symbol` is the text of its symbol, if it has one.
    pub(super) fn text(self, symbol: &str) -> String {
        match self {
            Self::Reg(reg) => reg.to_string(),
            Self::Imm(value @ -0xffff..=0xffff) => format!("#{value}"),
            Self::Imm(value) => format!("#{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs()),
            Self::Float(value) => format!("#{value:?}"),
            Self::Shift(shift, count) => format!("{shift} #{count}"),
            Self::Cond(cond) => cond.to_string(),
            Self::Mem(Address::Offset(base, 0)) => format!("[{}]", x(base)),
            Self::Mem(Address::Offset(base, offset)) => format!("[{}, #{offset}]", x(base)),
            Self::Mem(Address::Indexed(base, index, 0)) => format!("[{}, {}]", x(base), x(index)),
            Self::Mem(Address::Indexed(base, index, count)) => {
                format!("[{}, {}, lsl #{count}]", x(base), x(index))
            }
            Self::Mem(Address::Before(base, offset)) => format!("[{}, #{offset}]!", x(base)),
            Self::Mem(Address::After(base, offset)) => format!("[{}], #{offset}", x(base)),
            Self::Mem(Address::InPage(base, ..)) => format!("[{}, {symbol}]", x(base)),
            Self::Page(..) | Self::InPage(..) => symbol.into(),
            Self::Named(name) => name.into(),
        }
    }
}
