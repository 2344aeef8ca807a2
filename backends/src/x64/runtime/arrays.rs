//! Gives arrays their memory and their initial values, and lets them grow.
//!
//! An array that can grow far has a mapping that is as long as the array, at the start of 8 GiB of address
//! space that nothing else uses, and the mapping is extended in place. So the array never moves, and a limit
//! on address space counts only what it really has. Linux hands out addresses from the top down, which
//! leaves the low terabytes to those who ask for them.

use iced_x86::Code::*;
use iced_x86::Instruction;
use iced_x86::Register::{self, *};
use kir::ir::{Array, ArrayId, Element};

use super::system::{Call, PROT_READ_WRITE};
use super::writing::Runtime;
use crate::machine::object::Section;
use crate::x64::assemble::{Memory, When, x86};
use crate::x64::registers::{self, ABI, ARRAYS};
use crate::x64::symbols::{Header, Routine, Variable};

pub(super) const MAP_PRIVATE_ANONYMOUS: i32 = 0x22;

/// A place has 2^33 bytes, which holds the arrays of fixed length and one of 4 GiB.
const PLACE_BITS: i32 = 33;

/// Below this, some runtimes have their heaps.
const FIRST_PLACE: i32 = 5;

/// From here on lie executables, libraries and stacks.
const PLACE_LIMIT: i32 = 10_000;

/// A mapping grows in steps of this many bytes.
const STEP: i32 = crate::fence::PAGE_BYTES as i32;

impl Runtime<'_> {
    /// The data that says where the arrays are, and how long.
    pub fn array_data(&mut self) {
        let (module, storage) = (self.facts.module, &self.facts.storage);
        if !module.arrays.is_empty() {
            let size = if self.is_block_mapped() { 8 } else { storage.fixed_bytes as usize };
            self.asm.begin_data(Section::Zeroed, self.symbols.arrays, Section::ALIGNMENT);
            self.asm.zeros(size);
        }
        for (id, array) in module.arrays.iter_enumerated().filter(|(_, array)| array.can_grow()) {
            let lead = if storage.last == Some(id) { storage.fixed_bytes } else { 0 };
            let (shift, mapped) =
                (array.element.size().ilog2(), if storage.has_mapping(id) { 0 } else { u64::MAX });
            self.asm.begin_data(Section::Data, self.symbols.headers[id], 8);
            self.asm.words(Section::Data, [array.len, array.max_len, shift.into(), 0, lead.into(), mapped]);
        }
    }

    /// A library's block of arrays is its zeroed section, unless it can grow. A program always maps its own,
    /// since the kernel would answer a lack of memory for that section with a signal.
    fn is_block_mapped(&self) -> bool {
        self.facts.module.entry.is_some() || self.facts.storage.last.is_some()
    }

    fn mapped_arrays(&self) -> Vec<ArrayId> {
        self.facts.module.arrays.indices().filter(|&id| self.facts.storage.has_mapping(id)).collect()
    }

    fn point_at_block(&mut self) {
        x86!(
            self.asm,
            if self.is_block_mapped() { Mov_r64_rm64 } else { Lea_r64_m },
            ARRAYS,
            self.symbols.arrays
        );
    }

    /// Points [`ARRAYS`] at the arrays, and sets them up on the first call. A constructor could not, since
    /// one of the caller's may run sooner.
    pub(super) fn ready_arrays(&mut self) {
        let arrays = &self.facts.module.arrays;
        if self.facts.storage.last.is_some() || arrays.iter().any(|array| !array.initial.is_empty()) {
            let ([are_ready], ready) = (self.variables([Variable::AreArraysReady]), self.asm.label("ready"));
            x86!(self.asm, Cmp_rm32_imm8, are_ready, 0);
            self.asm.jump_if(When::Ne, ready);
            self.call(Routine::SetUpArrays);
            self.asm.bind(ready);
        }
        if !arrays.is_empty() {
            self.point_at_block();
        }
    }

    /// Of the threads that come here at once, one does the work and the others wait.
    pub(super) fn set_up_arrays(&mut self) {
        let [is_begun, are_ready] = self.variables([Variable::IsSetUpBegun, Variable::AreArraysReady]);
        let (wait, [kept, _]) = (self.asm.label("wait"), ABI.arguments);
        self.set(&[(EAX, 1)]);
        x86!(self.asm, Xchg_rm32_r32, is_begun, EAX);
        x86!(self.asm, Test_rm32_r32, EAX, EAX);
        self.asm.jump_if(When::Ne, wait);
        kept.iter().for_each(|&reg| self.asm.push(reg));
        for id in self.mapped_arrays() {
            x86!(self.asm, Lea_r64_m, RDI, self.symbols.headers[id]);
            self.call(Routine::MapArray);
            if self.facts.storage.last == Some(id) {
                x86!(self.asm, Mov_rm64_r64, self.symbols.arrays, RAX);
            }
        }
        self.point_at_block();
        let arrays = self.facts.module.arrays.iter_enumerated();
        arrays.filter(|(_, array)| !array.initial.is_empty()).for_each(|(id, array)| self.copy_in(id, array));
        kept.iter().rev().for_each(|&reg| self.asm.pop(reg));
        x86!(self.asm, Mov_rm32_imm32, are_ready, 1);
        self.asm.bind(wait);
        x86!(self.asm, Pause);
        x86!(self.asm, Cmp_rm32_imm8, are_ready, 0);
        self.asm.jump_if(When::E, wait);
        x86!(self.asm, Retnq);
    }

    fn copy_in(&mut self, id: ArrayId, array: &Array) {
        let values = self.asm.label(&array.name);
        self.asm.begin_data(Section::ReadOnly, values, 8);
        if array.element == Element::Func {
            array
                .initial_values()
                .for_each(|value| self.asm.words(Section::ReadOnly, [self.facts.held(value).bits()]));
        } else {
            self.asm.numbers(Section::ReadOnly, array.element.size(), &array.initial);
        }
        match self.facts.storage.offset(id) {
            Some(offset) => x86!(self.asm, Lea_r64_m, RDI, Memory::at(ARRAYS, offset)),
            Option::None => x86!(self.asm, Mov_r64_rm64, RDI, Header::Start.of(self.symbols.headers[id])),
        }
        x86!(self.asm, Lea_r64_m, RSI, values);
        self.set(&[(ECX, array.initial.len() as i32)]);
        self.asm.repeated(Instruction::with_rep_movsb);
    }

    /// Turns the length in `reg` into the size of a mapping, for the array with the header at `header`.
    fn size_of_mapping(&mut self, reg: Register, header: Register) {
        x86!(self.asm, Mov_r32_rm32, ECX, Header::Shift.at(header));
        x86!(self.asm, Shl_rm64_CL, reg, CL);
        x86!(self.asm, Add_r64_rm64, reg, Header::Lead.at(header));
        self.asm.comment(|| "round up, to one step at least".into());
        x86!(self.asm, Cmp_rm64_imm8, reg, 1);
        x86!(self.asm, Adc_rm64_imm8, reg, -1);
        x86!(self.asm, Or_rm64_imm32, reg, STEP - 1);
        x86!(self.asm, Inc_rm64, reg);
    }

    /// Tries one place after the other, since another module may have taken some. When none is left, the
    /// array lies where the kernel puts it, and may not get to grow.
    pub(super) fn map_array(&mut self) {
        let [retry, has_room, placed] = ["retry", "has_room", "placed"].map(|name| self.asm.label(name));
        let [tried] = self.variables([Variable::PlacesTried]);
        self.asm.push(registers::RBX);
        x86!(self.asm, Mov_r64_rm64, RBX, RDI);
        x86!(self.asm, Mov_r64_rm64, RSI, Header::Length.at(RBX));
        self.size_of_mapping(RSI, RBX);
        self.asm.bind(retry);
        x86!(self.asm, Mov_r64_rm64, RDI, tried);
        x86!(self.asm, Inc_rm64, tried);
        x86!(self.asm, Add_rm64_imm8, RDI, FIRST_PLACE);
        x86!(self.asm, Shl_rm64_imm8, RDI, PLACE_BITS);
        self.system_call(
            Call::Mmap,
            &[(EDX, PROT_READ_WRITE), (R10D, MAP_PRIVATE_ANONYMOUS), (R8D, -1), (R9D, 0)],
        );
        x86!(self.asm, Test_rm64_r64, RAX, RAX);
        self.asm.jump_if(When::Ge, has_room);
        self.call(Routine::OutOfMemory);
        self.asm.bind(has_room);
        x86!(self.asm, Cmp_r64_rm64, RAX, RDI);
        self.asm.jump_if(When::E, placed);
        x86!(self.asm, Cmp_rm64_imm32, tried, PLACE_LIMIT);
        self.asm.jump_if(When::Ae, placed);
        x86!(self.asm, Mov_r64_rm64, RDI, RAX);
        self.system_call(Call::Munmap, &[]);
        self.asm.jump(retry);
        self.asm.bind(placed);
        x86!(self.asm, Mov_rm64_r64, Header::Mapped.at(RBX), RSI);
        x86!(self.asm, Mov_r64_rm64, RDI, Header::Lead.at(RBX));
        x86!(self.asm, Add_r64_rm64, RDI, RAX);
        x86!(self.asm, Mov_rm64_r64, Header::Start.at(RBX), RDI);
        self.asm.pop(registers::RBX);
        x86!(self.asm, Retnq);
    }

    /// Puts into `rdi` and `rsi` the address and the size of the mapping of the array with the header at `r8`.
    fn load_mapping(&mut self) {
        x86!(self.asm, Mov_r64_rm64, RDI, Header::Start.at(R8));
        x86!(self.asm, Sub_r64_rm64, RDI, Header::Lead.at(R8));
        x86!(self.asm, Mov_r64_rm64, RSI, Header::Mapped.at(R8));
    }

    /// A program that ran in this process leaves nothing behind.
    pub(super) fn unmap_arrays(&mut self) {
        for id in self.mapped_arrays() {
            x86!(self.asm, Lea_r64_m, R8, self.symbols.headers[id]);
            self.load_mapping();
            self.system_call(Call::Munmap, &[]);
        }
    }

    /// Nothing has written past the old length, so the new elements are zero.
    pub(super) fn grow(&mut self) {
        let [fits, failed] = ["fits", "failed"].map(|name| self.asm.label(name));
        x86!(self.asm, Mov_r64_rm64, R8, RSI);
        x86!(self.asm, Mov_r64_rm64, R9, Header::Length.at(R8));
        x86!(self.asm, Add_r64_rm64, R9, RDI);
        self.asm.jump_if(When::B, failed);
        x86!(self.asm, Cmp_r64_rm64, R9, Header::MaxLength.at(R8));
        self.asm.jump_if(When::A, failed);
        x86!(self.asm, Mov_r64_rm64, RDX, R9);
        self.size_of_mapping(RDX, R8);
        x86!(self.asm, Cmp_r64_rm64, RDX, Header::Mapped.at(R8));
        self.asm.jump_if(When::Be, fits);
        self.load_mapping();
        self.system_call(Call::Mremap, &[(R10D, 0)]);
        x86!(self.asm, Test_rm64_r64, RAX, RAX);
        self.asm.jump_if(When::S, failed);
        x86!(self.asm, Mov_rm64_r64, Header::Mapped.at(R8), RDX);
        self.asm.bind(fits);
        x86!(self.asm, Mov_r64_rm64, RAX, Header::Length.at(R8));
        x86!(self.asm, Mov_rm64_r64, Header::Length.at(R8), R9);
        x86!(self.asm, Retnq);
        self.asm.bind(failed);
        x86!(self.asm, Mov_rm64_imm32, RAX, -1);
        x86!(self.asm, Retnq);
    }

    pub(super) fn fill(&mut self, size: u8) {
        let repeat = [Instruction::with_rep_stosw, Instruction::with_rep_stosd, Instruction::with_rep_stosq];
        x86!(self.asm, Mov_r64_rm64, RAX, RSI);
        x86!(self.asm, Mov_r64_rm64, RCX, RDX);
        self.asm.repeated(repeat[size.ilog2() as usize - 1]);
        x86!(self.asm, Retnq);
    }
}
