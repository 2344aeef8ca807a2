//! The machine's registers, and what each is used for.

use crate::machine::abi::{Abi, ByClass};
use crate::machine::moves::Spares;
use crate::machine::registers::{Class, Phys, RegSet};

// A register has its number in the encoding.
pub const RAX: Phys = Phys::int(0);
pub const RCX: Phys = Phys::int(1);
pub const RDX: Phys = Phys::int(2);
pub const RBX: Phys = Phys::int(3);
pub const RSP: Phys = Phys::int(4);
pub const RBP: Phys = Phys::int(5);
pub const RSI: Phys = Phys::int(6);
pub const RDI: Phys = Phys::int(7);
pub const R8: Phys = Phys::int(8);
pub const R9: Phys = Phys::int(9);
pub const R10: Phys = Phys::int(10);
pub const R12: Phys = Phys::int(12);
pub const R13: Phys = Phys::int(13);
pub const R14: Phys = Phys::int(14);

/// Never allocated, so that the code of any one instruction may use them.
pub const SCRATCH: Phys = Phys::int(11);
pub const FLOAT_SCRATCH: Phys = Phys::float(15);
pub const SPARES: Spares = [SCRATCH, FLOAT_SCRATCH];

/// Points at the arrays, in a module that has any.
pub const ARRAYS: Phys = Phys::int(15);

const XMMS: [Phys; 15] = Phys::all(Class::Float, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]);

/// Those that division and shifts need come late, and those that C functions preserve come last.
pub const BY_PREFERENCE: ByClass =
    [&[RSI, RDI, R8, R9, R10, RCX, RDX, RAX, RBX, RBP, R12, R13, R14, ARRAYS], &XMMS];

/// System V's, with more registers for results than C has a use for.
pub const ABI: Abi = Abi {
    arguments: [&[RDI, RSI, RDX, RCX, R8, R9], XMMS.split_at(8).0],
    results: [&[RAX, RDX, RCX, RSI, RDI, R8, R9], XMMS.split_at(8).0],
    reference: RAX,
    clobbered_by_c: RegSet::of(&[RBX, RBP, R12, R13, R14, ARRAYS]).complement(),
    link: None,
};

pub fn name(reg: Phys) -> String {
    match (reg.class(), reg.number()) {
        (Class::Float, number) => format!("xmm{number}"),
        (Class::Int, number @ 0..8) => {
            ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"][usize::from(number)].into()
        }
        (Class::Int, number) => format!("r{number}"),
    }
}
