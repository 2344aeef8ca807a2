//! ELVM's machine: six registers and 2^24 words of memory, all of 24 bits.

use std::ops::BitOr;

pub const WORD_BITS: u32 = 24;
pub const WORD_MASK: u32 = (1 << WORD_BITS) - 1;
/// Every word is an address.
pub const MEMORY_WORDS: u32 = 1 << WORD_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    A,
    B,
    C,
    D,
    Sp,
    Bp,
}

impl Register {
    pub const ALL: [Self; 6] = [Self::A, Self::B, Self::C, Self::D, Self::Sp, Self::Bp];
    pub const NAMES: [&str; 6] = ["A", "B", "C", "D", "SP", "BP"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|register| register.name() == name)
    }
}

/// A set of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers(u8);

impl Registers {
    pub fn contains(self, register: Register) -> bool {
        self.0 & 1 << register as u8 != 0
    }

    pub fn with(self, register: Register) -> Self {
        Self(self.0 | 1 << register as u8)
    }

    pub fn without(self, register: Register) -> Self {
        Self(self.0 & !(1 << register as u8))
    }

    pub fn iter(self) -> impl Iterator<Item = Register> {
        Register::ALL.into_iter().filter(move |&register| self.contains(register))
    }
}

impl BitOr for Registers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// An operand, once labels have their values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Register(Register),
    /// A number, or a label of data.
    Word(u32),
    /// A label of code, which is a word that the program is likely to jump to.
    Code(u32),
}

impl Value {
    pub fn register(self) -> Option<Register> {
        match self {
            Self::Register(register) => Some(register),
            Self::Word(_) | Self::Code(_) => None,
        }
    }

    pub fn word(self) -> Option<u32> {
        match self {
            Self::Register(_) => None,
            Self::Word(word) | Self::Code(word) => Some(word),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Gt,
    Le,
    Ge,
}

/// An unsigned comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test<V = Value> {
    pub relation: Relation,
    pub lhs: Register,
    pub rhs: V,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op<V = Value> {
    Mov(Register, V),
    Add(Register, V),
    Sub(Register, V),
    Load(Register, V),
    /// Stores the register at the address.
    Store(Register, V),
    /// Puts 1 or 0 in the test's register.
    Compare(Test<V>),
    PutC(V),
    GetC(Register),
    /// Does nothing.
    Dump,
    Exit,
    Jump(V, Option<Test<V>>),
}

impl<V> Op<V> {
    pub fn map<W>(self, mut convert: impl FnMut(V) -> W) -> Op<W> {
        let mut test = |Test { relation, lhs, rhs }| Test { relation, lhs, rhs: convert(rhs) };
        match self {
            Op::Mov(register, value) => Op::Mov(register, convert(value)),
            Op::Add(register, value) => Op::Add(register, convert(value)),
            Op::Sub(register, value) => Op::Sub(register, convert(value)),
            Op::Load(register, value) => Op::Load(register, convert(value)),
            Op::Store(register, value) => Op::Store(register, convert(value)),
            Op::Compare(compared) => Op::Compare(test(compared)),
            Op::PutC(value) => Op::PutC(convert(value)),
            Op::GetC(register) => Op::GetC(register),
            Op::Dump => Op::Dump,
            Op::Exit => Op::Exit,
            Op::Jump(target, when) => {
                let when = when.map(test);
                Op::Jump(convert(target), when)
            }
        }
    }
}

impl Op {
    pub fn written(self) -> Option<Register> {
        match self {
            Op::Mov(register, _)
            | Op::Add(register, _)
            | Op::Sub(register, _)
            | Op::Load(register, _)
            | Op::Compare(Test { lhs: register, .. })
            | Op::GetC(register) => Some(register),
            Op::Store(..) | Op::PutC(_) | Op::Dump | Op::Exit | Op::Jump(..) => None,
        }
    }

    /// The registers whose values matter before this op, given those that matter after it.
    pub fn live_before(self, after: Registers) -> Registers {
        let read = match self {
            Op::Mov(_, value) | Op::Load(_, value) | Op::PutC(value) | Op::Jump(value, None) => {
                [value.register(), None, None]
            }
            Op::Add(lhs, rhs)
            | Op::Sub(lhs, rhs)
            | Op::Store(lhs, rhs)
            | Op::Compare(Test { lhs, rhs, .. }) => [Some(lhs), rhs.register(), None],
            Op::Jump(target, Some(Test { lhs, rhs, .. })) => [Some(lhs), rhs.register(), target.register()],
            Op::GetC(_) | Op::Dump | Op::Exit => [None; 3],
        };
        let kept = self.written().map_or(after, |register| after.without(register));
        read.into_iter().flatten().fold(kept, Registers::with)
    }
}
