//! A machine's registers: up to 32 for integers, and as many for floats.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use kir::ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Also holds references and addresses.
    Int,
    Float,
}

impl Class {
    pub const ALL: [Class; 2] = [Class::Int, Class::Float];

    pub const fn of(ty: Type) -> Self {
        if ty.is_float() { Class::Float } else { Class::Int }
    }
}

/// A register of the machine, as opposed to one of the unlimited registers of machine IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Phys(u8);

const PER_CLASS: u8 = 32;

impl Phys {
    pub const COUNT: usize = 2 * PER_CLASS as usize;

    pub const fn int(number: u8) -> Self {
        Self(number)
    }

    pub const fn float(number: u8) -> Self {
        Self(PER_CLASS + number)
    }

    pub const fn all<const N: usize>(class: Class, numbers: [u8; N]) -> [Self; N] {
        let (mut all, mut place) = ([Self(0); N], 0);
        while place < N {
            all[place] = Self(class as u8 * PER_CLASS + numbers[place]);
            place += 1;
        }
        all
    }

    pub const fn class(self) -> Class {
        if self.0 < PER_CLASS { Class::Int } else { Class::Float }
    }

    /// Within its class.
    pub const fn number(self) -> u8 {
        self.0 % PER_CLASS
    }

    /// Below [`Self::COUNT`].
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    pub const ALL: RegSet = RegSet(u64::MAX);

    pub const fn one(reg: Phys) -> Self {
        RegSet(1 << reg.0)
    }

    pub const fn of(regs: &[Phys]) -> Self {
        match regs {
            [] => Self::EMPTY,
            [first, rest @ ..] => RegSet(1 << first.0 | Self::of(rest).0),
        }
    }

    pub const fn union(self, other: Self) -> Self {
        RegSet(self.0 | other.0)
    }

    pub const fn complement(self) -> Self {
        RegSet(!self.0)
    }

    /// Its members of one class.
    pub const fn only(self, class: Class) -> Self {
        RegSet(self.0 & (u32::MAX as u64) << (class as u8 * PER_CLASS))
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

    pub fn iter(self) -> impl Iterator<Item = Phys> {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| Phys(rest.trailing_zeros() as u8))
    }
}

impl FromIterator<Phys> for RegSet {
    fn from_iter<I: IntoIterator<Item = Phys>>(regs: I) -> Self {
        regs.into_iter().fold(Self::EMPTY, |set, reg| set | Self::one(reg))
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
