//! The machine's registers, and what each is used for.
//!
//! Arguments and results travel as in System V. But between our own functions no register is
//! callee-saved: a caller knows which ones its callee really writes, and keeps its values in the rest.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use kir::ir::Type;

/// A general register by its number in the encoding, or 16 plus the number of an `xmm` register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Phys(pub u8);

pub const RAX: Phys = Phys(0);
pub const RCX: Phys = Phys(1);
pub const RDX: Phys = Phys(2);
pub const RBX: Phys = Phys(3);
pub const RBP: Phys = Phys(5);
pub const RSI: Phys = Phys(6);
pub const RDI: Phys = Phys(7);
pub const R8: Phys = Phys(8);
pub const R9: Phys = Phys(9);
pub const R10: Phys = Phys(10);
pub const R12: Phys = Phys(12);
pub const R13: Phys = Phys(13);
pub const R14: Phys = Phys(14);
pub const XMM0: Phys = xmm(0);

/// Never allocated, so that the code of any one instruction may use them.
pub const SCRATCH: Phys = Phys(11);
pub const FLOAT_SCRATCH: Phys = xmm(15);

/// Points at the arrays, in a module that has any.
pub const ARRAYS: Phys = Phys(15);

/// In order of preference. Those that division and shifts need come late, and those that C
/// functions preserve come last.
const INT_ORDER: [Phys; 14] = [RSI, RDI, R8, R9, R10, RCX, RDX, RAX, RBX, RBP, R12, R13, R14, ARRAYS];

pub const INT_ARGUMENTS: [Phys; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const FLOAT_ARGUMENT_COUNT: u8 = 8;

pub const PRESERVED_BY_C: RegSet = RegSet::of(&[RBX, RBP, R12, R13, R14, ARRAYS]);
pub const CLOBBERED_BY_C: RegSet = RegSet(!PRESERVED_BY_C.0);

pub const fn xmm(number: u8) -> Phys {
    Phys(16 + number)
}

pub const fn result_register(ty: Type) -> Phys {
    match ty {
        Type::I64 => RAX,
        Type::F64 => XMM0,
        _ => panic!("only `kir 1` comes here"),
    }
}

impl Phys {
    pub const COUNT: usize = 32;

    pub const fn is_float(self) -> bool {
        self.0 >= XMM0.0
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Phys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0..8 => f.write_str(["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"][self.index()]),
            8..16 => write!(f, "r{}", self.0),
            _ => write!(f, "xmm{}", self.0 - XMM0.0),
        }
    }
}

/// Every register that can be allocated, in order of preference.
pub fn by_preference() -> impl Iterator<Item = Phys> {
    INT_ORDER.into_iter().chain((0..15).map(xmm))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u32);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    pub const ALL: RegSet = RegSet(u32::MAX);

    pub const fn of(regs: &[Phys]) -> Self {
        match regs {
            [] => Self::EMPTY,
            [first, rest @ ..] => RegSet(1 << first.0 | Self::of(rest).0),
        }
    }

    /// The registers that hold values of type `ty`.
    pub const fn class(ty: Type) -> Self {
        match ty {
            Type::I64 => RegSet(0xffff),
            Type::F64 => RegSet(0xffff << 16),
            _ => panic!("only `kir 1` comes here"),
        }
    }

    /// At most `limit` registers of each class.
    pub fn allocatable(limit: usize, has_arrays: bool) -> Self {
        let usable = || by_preference().filter(|&reg| !(has_arrays && reg == ARRAYS));
        let ints = usable().filter(|reg| !reg.is_float()).take(limit);
        ints.chain(usable().filter(|reg| reg.is_float()).take(limit)).collect()
    }

    pub const fn contains(self, reg: Phys) -> bool {
        self.0 >> reg.0 & 1 == 1
    }

    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = Phys> {
        (0..Phys::COUNT as u8).map(Phys).filter(move |&reg| self.contains(reg))
    }
}

impl FromIterator<Phys> for RegSet {
    fn from_iter<I: IntoIterator<Item = Phys>>(regs: I) -> Self {
        RegSet(regs.into_iter().fold(0, |bits, reg| bits | 1 << reg.0))
    }
}

impl BitOr for RegSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        RegSet(self.0 | other.0)
    }
}

impl BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        RegSet(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        RegSet(self.0 & !other.0)
    }
}

pub enum Passed {
    In(Phys),
    /// Counted in words from the top of the caller's stack.
    OnStack(u32),
}

/// Places the arguments of a call, one after the other.
#[derive(Default)]
pub struct Convention {
    ints: usize,
    floats: u8,
    pub stack_words: u32,
}

impl Convention {
    pub fn pass(&mut self, ty: Type) -> Passed {
        match ty {
            Type::I64 if self.ints < INT_ARGUMENTS.len() => {
                self.ints += 1;
                Passed::In(INT_ARGUMENTS[self.ints - 1])
            }
            Type::F64 if self.floats < FLOAT_ARGUMENT_COUNT => {
                self.floats += 1;
                Passed::In(xmm(self.floats - 1))
            }
            Type::I64 | Type::F64 => {
                self.stack_words += 1;
                Passed::OnStack(self.stack_words - 1)
            }
            _ => panic!("only `kir 1` comes here"),
        }
    }
}
