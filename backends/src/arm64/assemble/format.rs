//! What an object file for ARM64 has of its own: relocations and the registers of frames.

use object::elf::{self, RelocationType};

use super::jumps::with_distance;
use crate::arm64::registers::{ABI, LINK, STACK_POINTER};
use crate::machine::object::{Architecture, Field, RelocationTypes};
use crate::machine::registers::Class;
use crate::system::System;

pub const ARCHITECTURE: Architecture = Architecture {
    system: &System::ARM64,
    relocations: RelocationTypes {
        relative32: elf::R_AARCH64_PREL32,
        relative64: elf::R_AARCH64_PREL64,
        absolute32: elf::R_AARCH64_ABS32,
        absolute64: elf::R_AARCH64_ABS64,
    },
    code_symbol: Some("$x"),
    comment: "//",
    max_code_bytes: 128 << 20,
    dwarf_number: |reg| u16::from(reg.number()) + if matches!(reg.class(), Class::Float) { 64 } else { 0 },
    stack_pointer: STACK_POINTER,
    link: ABI.link,
    return_address: LINK.number() as u16,
};

/// In `bl`. An import is called through its word instead.
pub const CALL: Field = Field {
    defined: elf::R_AARCH64_CALL26,
    imported: elf::R_AARCH64_NONE,
    per_thread: elf::R_AARCH64_NONE,
    is_distance: true,
    fill: |bits, place, target| with_distance(bits, target - place),
};

/// In `adrp`, which reaches 4 GiB.
pub const PAGE: Field = Field {
    defined: elf::R_AARCH64_ADR_PREL_PG_HI21,
    imported: elf::R_AARCH64_ADR_GOT_PAGE,
    per_thread: elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
    is_distance: false,
    fill: |bits, place, target| {
        let pages = (target >> 12) - (place >> 12);
        matches!(pages >> 20, 0 | -1)
            .then_some(bits | (pages as u32 & 3) << 29 | ((pages >> 2) as u32 & 0x7_ffff) << 5)
    },
};

/// In `add`, and in a load or a store of 4 or 8 bytes. Only that of 8 is used for an import.
pub const IN_PAGE: Field = in_page::<0>(elf::R_AARCH64_ADD_ABS_LO12_NC);
pub const IN_PAGE_4: Field = in_page::<2>(elf::R_AARCH64_LDST32_ABS_LO12_NC);
pub const IN_PAGE_8: Field = in_page::<3>(elf::R_AARCH64_LDST64_ABS_LO12_NC);

const fn in_page<const SIZE: u32>(defined: RelocationType) -> Field {
    Field {
        defined,
        imported: elf::R_AARCH64_LD64_GOT_LO12_NC,
        per_thread: elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
        is_distance: false,
        fill: |bits, _, target| {
            (target.trailing_zeros() >= SIZE).then_some(bits | (target as u32 & 0xfff) >> SIZE << 10)
        },
    }
}
