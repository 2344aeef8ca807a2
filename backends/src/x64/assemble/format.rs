//! What an object file for x86-64 has of its own: jumps, padding, relocations and the registers of frames.

use object::elf;

use crate::machine::object::{Architecture, Field, Jumps, RelocationTypes};
use crate::machine::registers::{Class, Phys};
use crate::system::System;
use crate::x64::registers::{ABI, RSP};

pub const ARCHITECTURE: Architecture = Architecture {
    system: &System::X64,
    relocations: RelocationTypes {
        relative32: elf::R_X86_64_PC32,
        relative64: elf::R_X86_64_PC64,
        absolute32: elf::R_X86_64_32,
        absolute64: elf::R_X86_64_64,
    },
    code_symbol: None,
    comment: "#",
    max_code_bytes: 1 << 31,
    dwarf_number,
    stack_pointer: RSP,
    link: ABI.link,
    return_address: 16,
};

/// The 32 bits of a call, or of an operand that is relative to `rip`.
pub const RELATIVE: Field = Field {
    defined: elf::R_X86_64_PC32,
    imported: elf::R_X86_64_GOTPCREL,
    per_thread: elf::R_X86_64_GOTTPOFF,
    is_distance: true,
    fill: |_, place, target| Some(i32::try_from(target - place).ok()?.cast_unsigned()),
};

fn dwarf_number(reg: Phys) -> u16 {
    match (reg.class(), reg.number()) {
        (Class::Float, number) => 17 + u16::from(number),
        (Class::Int, number @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
        (Class::Int, number) => number.into(),
    }
}

/// When a jump is taken, by the condition's number in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    O = 0,
    B = 2,
    Ae,
    E,
    Ne,
    Be,
    A,
    P = 10,
    L = 12,
    Ge,
    Le,
    G,
    Always,
}

const ALWAYS: u32 = When::Always as u32;

/// By the condition's number.
const JUMPS: [&str; 17] = [
    "jo", "jno", "jb", "jae", "je", "jne", "jbe", "ja", "js", "jns", "jp", "jnp", "jl", "jge", "jle", "jg",
    "jmp",
];

/// The no-ops that Intel and AMD recommend, by length.
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

impl Jumps for When {
    fn len(condition: u32, is_long: bool) -> usize {
        match (condition, is_long) {
            (_, false) => 2,
            (ALWAYS, true) => 5,
            (_, true) => 6,
        }
    }

    fn is_near(_: u32, distance: i64) -> bool {
        i8::try_from(distance).is_ok()
    }

    fn write(text: &mut Vec<u8>, condition: u32, is_long: bool, distance: i64) {
        let [a, b, c, d] = (distance as i32).to_le_bytes();
        match (condition, is_long) {
            (ALWAYS, false) => text.extend([0xeb, a]),
            (ALWAYS, true) => text.extend([0xe9, a, b, c, d]),
            (_, false) => text.extend([0x70 + condition as u8, a]),
            (_, true) => text.extend([0x0f, 0x80 + condition as u8, a, b, c, d]),
        }
    }

    fn text(condition: u32, _: bool, target: &str) -> String {
        format!("{} {target}", JUMPS[condition as usize])
    }

    fn pad(text: &mut Vec<u8>, mut len: usize) {
        while len > 0 {
            let nop = NOPS[len.min(NOPS.len()) - 1];
            text.extend_from_slice(nop);
            len -= nop.len();
        }
    }
}
