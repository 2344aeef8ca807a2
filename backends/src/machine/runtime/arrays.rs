//! Gives arrays their memory and their initial values, and lets them grow.
//!
//! An array that can grow far has a mapping that is as long as the array, at the start of 8 GiB of address
//! space that nothing else uses, and the mapping is extended in place. So the array never moves, and a limit
//! on address space counts only what it really has. Linux hands out addresses from the top down, which
//! leaves the low ones to those who ask for them.

use kir::ir::{Array, ArrayId, Element};
use kir::ops::BinaryOp::{Add, Mul, Or, Shl, Sub};

use super::system::PROT_READ_WRITE;
use super::writing::{Runtime, with};
use crate::machine::emit::{Assembler, Encoding, Header, Is, Memory, Routine, SystemCall, Value, Variable};
use crate::machine::object::Section;
use crate::machine::registers::Phys;

pub(super) const MAP_PRIVATE_ANONYMOUS: i64 = 0x22;

/// A place has 2^33 bytes, which holds the arrays of fixed length and one of 4 GiB.
const PLACE_BITS: i64 = 33;

/// Below this, some runtimes have their heaps.
const FIRST_PLACE: i64 = 5;

/// From here on lie executables, libraries and stacks.
const PLACE_LIMIT: i64 = 10_000;

/// A mapping grows in steps of this many bytes.
const STEP: i64 = crate::fence::PAGE_BYTES as i64;

impl<M: Encoding> Runtime<'_, M> {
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
            let (size, mapped) =
                (array.element.size() as u64, if storage.has_mapping(id) { 0 } else { u64::MAX });
            self.asm.begin_data(Section::Data, self.symbols.headers[id], 8);
            self.asm.words(Section::Data, [array.len, array.max_len, size, 0, lead.into(), mapped]);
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

    pub(super) fn point_at_arrays(&mut self, block: Value) {
        self.asm.set(M::ARRAYS, block);
        if self.facts.origin() != 0 {
            self.asm.apply(Add, M::ARRAYS, i64::from(self.facts.origin()));
        }
    }

    fn point_at_own_arrays(&mut self) {
        let block = Memory::from(self.symbols.arrays);
        self.point_at_arrays(if self.is_block_mapped() { block.into() } else { Value::Address(block) });
    }

    /// Points their register at the arrays, and sets them up on the first call. A constructor could not, since
    /// one of the caller's may run sooner.
    pub(super) fn ready_arrays(&mut self) {
        let arrays = &self.facts.module.arrays;
        if self.facts.storage.last.is_some() || arrays.iter().any(|array| !array.initial.is_empty()) {
            let ([are_ready], [ready]) = (self.variables([Variable::AreArraysReady]), self.labels(["ready"]));
            self.asm.acquire(M::ARRAYS, are_ready);
            self.asm.jump_if(M::ARRAYS, Is::Unequal, 0, ready);
            self.call(Routine::SetUpArrays, &[]);
            self.asm.bind(ready);
        }
        if !arrays.is_empty() {
            self.point_at_own_arrays();
        }
    }

    /// Of the threads that come here at once, one does the work and the others wait.
    pub(super) fn set_up_arrays(&mut self) {
        let [is_begun, are_ready] = self.variables([Variable::IsSetUpBegun, Variable::AreArraysReady]);
        let ([wait], [flag]) = (self.labels(["wait"]), self.arguments());
        self.enter_saving(0, M::ABI.arguments.into_iter().flatten().copied().collect());
        self.asm.set(flag, 1);
        self.asm.exchange(flag, is_begun);
        self.asm.jump_if(flag, Is::Unequal, 0, wait);
        for id in self.mapped_arrays() {
            self.call(Routine::MapArray, with![self.symbols.headers[id]]);
            if self.facts.storage.last == Some(id) {
                self.asm.store(self.symbols.arrays.into(), Self::RESULT);
            }
        }
        self.point_at_own_arrays();
        let arrays = self.facts.module.arrays.iter_enumerated();
        arrays.filter(|(_, array)| !array.initial.is_empty()).for_each(|(id, array)| self.copy_in(id, array));
        self.asm.set(flag, 1);
        self.asm.release(are_ready, flag);
        self.asm.bind(wait);
        self.asm.acquire(flag, are_ready);
        self.asm.jump_if(flag, Is::Equal, 0, wait);
        self.ret();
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
        let start = self.symbols.address_of(self.facts, M::ARRAYS, id);
        self.call_c("memmove", with![start, values, array.initial.len() as i64]);
    }

    /// Turns the length in `reg` into the size of a mapping, for the array with the header at `header`.
    fn size_of_mapping(&mut self, reg: Phys, header: Phys) {
        let [empty] = self.labels(["empty"]);
        self.asm.apply(Mul, reg, Header::ElementSize.at(header));
        self.asm.apply(Add, reg, Header::Lead.at(header));
        self.asm.comment(|| "round up, to one step at least".into());
        self.asm.jump_if(reg, Is::Equal, 0, empty);
        self.asm.apply(Sub, reg, 1);
        self.asm.bind(empty);
        self.asm.apply(Or, reg, STEP - 1);
        self.asm.apply(Add, reg, 1);
    }

    /// Tries one place after the other, since another module may have taken some. When none is left, the
    /// array lies where the kernel puts it, and may not get to grow.
    pub(super) fn map_array(&mut self) {
        let [retry, has_room, placed] = self.labels(["retry", "has_room", "placed"]);
        let ([tried], [given]) = (self.variables([Variable::PlacesTried]), self.arguments());
        let [header, size, place] = self.enter(0);
        self.asm.set(header, given);
        self.asm.set(size, Header::Length.at(header));
        self.size_of_mapping(size, header);
        self.asm.bind(retry);
        self.asm.set(place, tried);
        self.asm.store(tried, Value::Address(Memory::At(place, 1)));
        self.asm.apply(Add, place, FIRST_PLACE);
        self.asm.apply(Shl, place, PLACE_BITS);
        self.system_call(SystemCall::Mmap, with![place, size, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0]);
        self.asm.jump_if(Self::RESULT, Is::NotLess, 0, has_room);
        self.call(Routine::OutOfMemory, &[]);
        self.asm.bind(has_room);
        self.asm.jump_if(Self::RESULT, Is::Equal, place, placed);
        self.asm.jump_if(tried, Is::NotBelow, PLACE_LIMIT, placed);
        self.system_call(SystemCall::Munmap, with![Self::RESULT, size]);
        self.asm.jump(retry);
        self.asm.bind(placed);
        self.asm.store(Header::Mapped.at(header), size);
        self.asm.set(place, Header::Lead.at(header));
        self.asm.apply(Add, place, Self::RESULT);
        self.asm.store(Header::Start.at(header), place);
        self.ret();
    }

    /// Gives the first argument's register, with the address of the mapping of the array with the header at `header`.
    fn find_mapping(&mut self, header: Phys) -> Phys {
        let [mapping] = self.arguments();
        self.asm.set(mapping, Header::Start.at(header));
        self.asm.apply(Sub, mapping, Header::Lead.at(header));
        mapping
    }

    /// A program that ran in this process leaves nothing behind.
    pub(super) fn unmap_arrays(&mut self) {
        let [_, header] = self.arguments();
        for id in self.mapped_arrays() {
            self.asm.set(header, self.symbols.headers[id]);
            let mapping = self.find_mapping(header);
            self.system_call(SystemCall::Munmap, with![mapping, Header::Mapped.at(header)]);
        }
    }

    /// Nothing has written past the old length, so the new elements are zero.
    pub(super) fn grow(&mut self) {
        let ([fits, failed], [count, given]) = (self.labels(["fits", "failed"]), self.arguments());
        let [header, length, size] = self.enter(0);
        self.asm.set(header, given);
        self.asm.set(length, Header::Length.at(header));
        self.asm.apply(Add, length, count);
        self.asm.jump_if(length, Is::Below, count, failed);
        self.asm.jump_if(length, Is::Above, Header::MaxLength.at(header), failed);
        self.asm.set(size, length);
        self.size_of_mapping(size, header);
        self.asm.jump_if(size, Is::NotAbove, Header::Mapped.at(header), fits);
        let mapping = self.find_mapping(header);
        self.system_call(SystemCall::Mremap, with![mapping, Header::Mapped.at(header), size, 0]);
        self.asm.jump_if(Self::RESULT, Is::Less, 0, failed);
        self.asm.store(Header::Mapped.at(header), size);
        self.asm.bind(fits);
        self.asm.set(Self::RESULT, Header::Length.at(header));
        self.asm.store(Header::Length.at(header), length);
        self.ret();
        self.asm.bind(failed);
        self.give(-1);
    }
}
