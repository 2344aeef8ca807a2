//! The machine's registers, and what each is used for.
//!
//! Two are never touched: `x18`, which a platform may claim, and `x29`, so that the callers' chain of frames stays whole.

use crate::machine::abi::{Abi, ByClass};
use crate::machine::registers::{Class, Phys, RegSet};

/// Never allocated, so that the code of any one instruction may use them. A linker's own code may change the
/// general ones at a call.
pub const SCRATCH: Phys = Phys::int(16);
pub const FLOAT_SCRATCH: Phys = Phys::float(31);
/// The assembler's own, for an address or a number that does not fit into an instruction.
pub const FAR: Phys = Phys::int(17);

/// Points at the arrays, in a module that has any.
pub const ARRAYS: Phys = Phys::int(28);
pub const LINK: Phys = Phys::int(30);
pub const STACK_POINTER: Phys = Phys::int(31);

const fn ints<const N: usize>(numbers: [u8; N]) -> [Phys; N] {
    Phys::all(Class::Int, numbers)
}

const fn floats<const N: usize>(numbers: [u8; N]) -> [Phys; N] {
    Phys::all(Class::Float, numbers)
}

/// Those that C functions preserve come last.
#[rustfmt::skip]
pub const BY_PREFERENCE: ByClass = [
    &ints([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28]),
    &floats([0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 8, 9, 10, 11, 12, 13, 14, 15]),
];

const FIRST_EIGHT: ByClass = [&ints([0, 1, 2, 3, 4, 5, 6, 7]), &floats([0, 1, 2, 3, 4, 5, 6, 7])];

/// Of a float register C preserves the low 64 bits, which are all that we keep in one.
const PRESERVED_BY_C: RegSet = RegSet::of(&ints([19, 20, 21, 22, 23, 24, 25, 26, 27, 28]))
    .union(RegSet::of(&floats([8, 9, 10, 11, 12, 13, 14, 15])));

/// AAPCS64, with more registers for results than C has a use for.
pub const ABI: Abi = Abi {
    arguments: FIRST_EIGHT,
    results: FIRST_EIGHT,
    reference: Phys::int(8),
    clobbered_by_c: PRESERVED_BY_C.complement(),
    link: Some(LINK),
};

pub fn name(reg: Phys) -> String {
    format!("{}{}", if reg.class() == Class::Float { 'd' } else { 'x' }, reg.number())
}
