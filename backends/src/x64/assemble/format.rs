//! What an object file for x86-64 has of its own: jumps, padding, relocations and the registers of frames.

use object::elf;

use crate::machine::object::{Architecture, FrameRegister, Jumps, RelocationTypes, Unwind};
use crate::machine::registers::Phys;
use crate::x64::registers::PRESERVED_BY_C;

pub const STACK_POINTER: FrameRegister = FrameRegister { number: 7, name: "%rsp" };
pub const BASE_POINTER: FrameRegister = FrameRegister { number: 6, name: "%rbp" };
pub const RETURN_ADDRESS: FrameRegister = FrameRegister { number: 16, name: "%rip" };

/// In the order of [`PRESERVED_BY_C`].
const PRESERVED: [FrameRegister; PRESERVED_BY_C.len()] = [
    FrameRegister { number: 3, name: "%rbx" },
    BASE_POINTER,
    FrameRegister { number: 12, name: "%r12" },
    FrameRegister { number: 13, name: "%r13" },
    FrameRegister { number: 14, name: "%r14" },
    FrameRegister { number: 15, name: "%r15" },
];

/// None for a register that no caller in C expects to get back.
pub fn preserved(reg: Phys) -> Option<&'static FrameRegister> {
    Some(&PRESERVED[PRESERVED_BY_C.iter().position(|&known| known == reg)?])
}

pub const ARCHITECTURE: Architecture = Architecture {
    elf: object::Architecture::X86_64,
    relocations: RelocationTypes {
        relative32: elf::R_X86_64_PC32,
        relative64: elf::R_X86_64_PC64,
        import32: elf::R_X86_64_GOTPCREL,
        per_thread32: elf::R_X86_64_GOTTPOFF,
        absolute32: elf::R_X86_64_32,
        absolute64: elf::R_X86_64_64,
    },
    return_address: &RETURN_ADDRESS,
    on_entry: &[Unwind::Base(&STACK_POINTER, 8), Unwind::Saved(&RETURN_ADDRESS, 8)],
};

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
    S,
    P = 10,
    L = 12,
    Ge,
    Le,
    G,
    Always,
}

const ALWAYS: u8 = When::Always as u8;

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
    fn len(condition: u8, is_long: bool) -> usize {
        match (condition, is_long) {
            (_, false) => 2,
            (ALWAYS, true) => 5,
            (_, true) => 6,
        }
    }

    fn is_near(distance: i64) -> bool {
        i8::try_from(distance).is_ok()
    }

    fn write(text: &mut Vec<u8>, condition: u8, is_long: bool, distance: i64) {
        let [a, b, c, d] = (distance as i32).to_le_bytes();
        match (condition, is_long) {
            (ALWAYS, false) => text.extend([0xeb, a]),
            (ALWAYS, true) => text.extend([0xe9, a, b, c, d]),
            (_, false) => text.extend([0x70 + condition, a]),
            (_, true) => text.extend([0x0f, 0x80 + condition, a, b, c, d]),
        }
    }

    fn pad(text: &mut Vec<u8>, mut len: usize) {
        while len > 0 {
            let nop = NOPS[len.min(NOPS.len()) - 1];
            text.extend_from_slice(nop);
            len -= nop.len();
        }
    }
}
