//! Where a function's slots are. Most functions have only locals. V8 keeps a copy of every local's state
//! for every block, so the slots past the first few hundred go into a frame on a stack in linear memory.

use kir::ir::{Operand, Type};
use wasm_encoder::{BlockType, MemArg};

use super::function::{Scratch, Writer};
use super::memory::{STACK_FLOOR_AT, STACK_POINTER_AT, at};
use crate::expressions::{Body, Slot};

/// Not counting the parameters. The slots of the deepest loops come first.
const MAX_LOCAL_SLOTS: usize = 512;

const SLOT_BYTES: usize = 8;

pub fn local_count(body: &Body) -> usize {
    body.slots.all.len().min(body.function.param_count + MAX_LOCAL_SLOTS)
}

impl Writer<'_> {
    fn frame_bytes(&self) -> i32 {
        (SLOT_BYTES * (self.body.slots.all.len() - local_count(self.body))) as i32
    }

    /// If the slot is in the frame, pushes the frame's address and gives the slot's place there.
    fn address(&mut self, slot: Slot) -> Option<MemArg> {
        let index = slot.index().checked_sub(local_count(self.body))?;
        let frame = self.scratch(Scratch::Frame);
        self.sink().local_get(frame);
        Some(at((SLOT_BYTES * index) as u64, SLOT_BYTES as u64))
    }

    pub fn read(&mut self, slot: Slot) {
        match (self.address(slot), self.body.slots.all[slot].ty) {
            (None, _) => self.sink().local_get(slot.raw()),
            (Some(place), Type::I64) => self.sink().i64_load(place),
            (Some(place), Type::F64) => self.sink().f64_load(place),
            _ => unreachable!("only `kir 1` comes here"),
        };
    }

    /// Sets the slot to what `push` leaves on the stack.
    pub fn write(&mut self, slot: Slot, push: impl FnOnce(&mut Self)) {
        let place = self.address(slot);
        push(self);
        match (place, self.body.slots.all[slot].ty) {
            (None, _) => self.sink().local_set(slot.raw()),
            (Some(place), Type::I64) => self.sink().i64_store(place),
            (Some(place), Type::F64) => self.sink().f64_store(place),
            _ => unreachable!("only `kir 1` comes here"),
        };
    }

    pub fn make_frame(&mut self) {
        let (body, bytes) = (self.body, self.frame_bytes());
        if bytes == 0 {
            return;
        }
        self.linker.memory.add_frame(bytes as u64);
        let (frame, pointer) = (self.scratch(Scratch::Frame), at(STACK_POINTER_AT, 4));
        self.sink().i32_const(0).i32_load(pointer).i32_const(bytes).i32_sub().local_tee(frame);
        self.sink().i32_const(0).i32_load(at(STACK_FLOOR_AT, 4)).i32_lt_s().if_(BlockType::Empty);
        self.call_routine("stack_overflow", &[]).unreachable().end();
        self.sink().i32_const(0).local_get(frame).i32_store(pointer);
        for (slot, info) in body.slots.all.iter_enumerated().skip(local_count(body)) {
            if info.needs_zero {
                self.write(slot, |writer| _ = writer.value(Operand::Const(info.ty.zero())));
            }
        }
    }

    pub fn drop_frame(&mut self) {
        let bytes = self.frame_bytes();
        if bytes > 0 {
            let frame = self.scratch(Scratch::Frame);
            self.sink()
                .i32_const(0)
                .local_get(frame)
                .i32_const(bytes)
                .i32_add()
                .i32_store(at(STACK_POINTER_AT, 4));
        }
    }
}
