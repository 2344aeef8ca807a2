//! Jumps. One on a condition reaches 1 MiB, and one on a bit 32 KiB. Its long form is the opposite jump over a plain one.

use super::encode::Mnemonic;
use super::operand::{Cond, Kind, Register};
use crate::machine::object::Jumps;

/// The instruction, with zeros for its distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump(pub(super) u32);

const ALWAYS: u32 = 0x1400_0000;
const ON_FLAGS: u32 = 0x5400_0000;
const ON_ZERO: u32 = 0x3400_0000;
const ON_BIT: u32 = 0x3600_0000;
/// In the last two, it makes the jump one that is taken for what is not zero.
const IF_SET: u32 = 1 << 24;

impl Jump {
    pub const ALWAYS: Self = Self(ALWAYS);

    pub fn when(cond: Cond) -> Self {
        Self(ON_FLAGS | cond as u32)
    }

    pub fn on_bit(reg: Register, bit: u32, is_set: bool) -> Self {
        Self(ON_BIT | if is_set { IF_SET } else { 0 } | (bit / 32) << 31 | (bit % 32) << 19 | reg.bits())
    }

    /// The jump that stands for a comparison with zero too, if there is one.
    pub fn against_zero(reg: Register, cond: Cond) -> Option<Self> {
        let if_zero = ON_ZERO | u32::from(reg.kind == Kind::X) << 31 | reg.bits();
        match cond {
            Cond::Eq | Cond::Ls => Some(Self(if_zero)),
            Cond::Ne | Cond::Hi => Some(Self(if_zero | IF_SET)),
            Cond::Lt | Cond::Ge => Some(Self::on_bit(reg, reg.width() - 1, cond == Cond::Lt)),
            _ => None,
        }
    }
}

fn kind(jump: u32) -> u32 {
    jump & 0x7e00_0000
}

fn opposite(jump: u32) -> u32 {
    jump ^ if kind(jump) == ON_FLAGS { 1 } else { IF_SET }
}

/// `distance` counts from the start of the jump.
pub(super) fn with_distance(jump: u32, distance: i64) -> Option<u32> {
    let (width, place) = match kind(jump) {
        ALWAYS => (26, 0),
        ON_BIT => (14, 5),
        _ => (19, 5),
    };
    let fits = matches!(distance >> (width + 1), 0 | -1);
    fits.then_some(jump | ((distance >> 2) as u32 & ((1 << width) - 1)) << place)
}

impl Jumps for Jump {
    fn len(jump: u32, is_long: bool) -> usize {
        if is_long && jump != ALWAYS { 8 } else { 4 }
    }

    fn is_near(jump: u32, distance: i64) -> bool {
        with_distance(jump, distance + 4).is_some()
    }

    fn write(text: &mut Vec<u8>, jump: u32, is_long: bool, distance: i64) {
        let mut write =
            |jump, distance| text.extend(with_distance(jump, distance).expect("it reaches").to_le_bytes());
        if is_long && jump != ALWAYS {
            write(opposite(jump), 8);
        }
        write(if is_long { ALWAYS } else { jump }, distance + 4);
    }

    fn text(jump: u32, is_long: bool, target: &str) -> String {
        let (test, is_wide) = (if jump & IF_SET == 0 { "z" } else { "nz" }, jump >> 31);
        let reg = format!("{}{}", ["w", "x"][is_wide as usize], jump & 31);
        match kind(jump) {
            ALWAYS => format!("b {target}"),
            _ if is_long => format!("{}; b {target}", Self::text(opposite(jump), false, ".+8")),
            ON_FLAGS => format!("b.{} {target}", Cond::ALL[jump as usize & 15]),
            ON_ZERO => format!("cb{test} {reg}, {target}"),
            _ => format!("tb{test} {reg}, #{}, {target}", is_wide << 5 | jump >> 19 & 31),
        }
    }

    fn pad(text: &mut Vec<u8>, len: usize) {
        text.extend(Mnemonic::Nop.row().1.to_le_bytes().repeat(len / 4));
    }
}
