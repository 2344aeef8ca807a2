//! The code that reaches arrays. Each index is checked against its array's own length, since the engine knows
//! only where the whole memory ends.

use kir::ir::*;
use wasm_encoder::Instruction::{I32GeU, I64GeU};

use super::spelling::{self, by_width, element_size};
use super::writer::{Scratch, Writer};
use crate::expressions::{Tree, Value};

#[derive(Clone, Copy)]
pub struct Access {
    pub array: ArrayId,
    pub index: Tree,
    /// Given for an access of several bytes.
    pub view: Option<Element>,
    pub offset: u32,
}

impl Access {
    /// How many of the array's elements it needs, from its index on.
    fn reach(self) -> u64 {
        self.view.map_or(1, |view| u64::from(self.offset) + view.size() as u64)
    }
}

impl Writer<'_> {
    pub fn length(&mut self, array: ArrayId) {
        let (plan, len) = (self.plan, self.unit.module.arrays[array].len);
        match self.unit.regions[array].growth {
            Some(growth) => self.sink().global_get(plan.length(growth)),
            None => self.sink().i64_const(len as i64),
        };
    }

    /// The place in memory that has the array's address, if that can change.
    fn moving_base(&self, array: ArrayId) -> Option<u64> {
        self.unit.regions[array].growth.filter(|growth| growth.rank > 0).map(|growth| growth.extent)
    }

    fn base(&mut self, array: ArrayId) {
        match self.moving_base(array) {
            Some(place) => {
                self.sink().i32_const(0);
                self.put(spelling::load(Element::I32, Type::I32, place))
            }
            None => self.constant(Const::i32(self.unit.regions[array].base as i32)),
        };
    }

    /// Leaves the address and length of each array, and then the size of an element.
    pub fn describe(&mut self, arrays: &[ArrayId], element: Element) {
        for &array in arrays {
            self.base(array);
            self.length(array);
        }
        self.sink().i32_const(element_size(element) as i32);
    }

    pub fn grow(&mut self, array: ArrayId, count: Tree) {
        let (plan, item) = (self.plan, &self.unit.module.arrays[array]);
        let Some(growth) = self.unit.regions[array].growth else {
            self.sink().i64_const(-1).i64_const(item.len as i64);
            self.condition(count);
            self.sink().select();
            return;
        };
        self.bits(count);
        self.sink().i64_const(growth.extent as i64).i64_const(element_size(item.element) as i64);
        self.call_routine("grow").global_set(plan.length(growth));
    }

    pub fn load(&mut self, access: Access) {
        self.index(access);
        let (element, offset) = self.address(access);
        self.put(spelling::load(element, element.loaded_type(self.type_of(access.index)), offset));
    }

    pub fn store(&mut self, access: Access, value: Tree) {
        let ty = self.type_of(value);
        // The value may have effects, which come before the trap and may grow or move the array.
        let comes_first = self.body.top(value).is_some()
            && (self.needs_check(access) || self.moving_base(access.array).is_some());
        let kept = comes_first.then(|| self.scratch(Scratch::Operand(1, ty)));
        if let Some(kept) = kept {
            self.value(access.index);
            self.value(value).local_set(kept);
            self.admit(access.array, access.index, self.needs_check(access).then(|| access.reach()));
        } else {
            self.index(access);
        }
        let (element, offset) = self.address(access);
        match kept {
            Some(kept) => _ = self.sink().local_get(kept),
            None => _ = self.value(value),
        }
        self.put(spelling::store(element, ty, offset));
    }

    /// Turns the index of each `ptr` among the arguments on the stack into an address.
    pub fn make_pointers(&mut self, call: &Call<Value>, params: &[Param]) {
        let mut arrays = call.arrays.iter();
        // A check needs the scratch local of the first operand, which has been read by then.
        for ((local, &param), &arg) in self.keep(&call.operands).into_iter().zip(params).zip(&call.operands) {
            self.sink().local_get(local);
            if param == Param::Ptr {
                let array = *arrays.next().expect("each pointer has an array");
                self.admit(array, arg, Some(0));
                self.base(array);
                self.sink().i32_add();
            }
        }
    }

    fn needs_check(&self, access: Access) -> bool {
        let index = self.body.original(access.index);
        self.unit.ranges.as_ref().is_some_and(|ranges| match access.view {
            None => !ranges.in_bounds(self.id, access.array, index),
            Some(_) => !ranges.reaches_within(self.id, access.array, index, access.reach()),
        })
    }

    /// Leaves the index as an i32, or traps.
    fn index(&mut self, access: Access) {
        if self.needs_check(access) {
            self.value(access.index);
            self.admit(access.array, access.index, Some(access.reach()));
        } else {
            self.low_half(access.index);
        }
    }

    /// Makes the index on the stack an i32. Given a reach, it first traps if `index + reach` is past the length.
    fn admit(&mut self, array: ArrayId, index: Tree, reach: Option<u64>) {
        let (ty, item) = (self.type_of(index), &self.unit.module.arrays[array]);
        if let Some(reach) = reach {
            let kept = self.scratch(Scratch::Operand(0, ty));
            self.sink().local_tee(kept);
            if !item.can_grow() {
                self.constant(Const::int_of(ty, (item.len + 1).saturating_sub(reach) as i64));
                self.put(by_width(ty, I64GeU, I32GeU));
            } else {
                self.is_past_end(array, kept, ty, reach);
            }
            self.trap_if("index_out_of_range").local_get(kept);
        }
        if ty == Type::I64 {
            self.sink().i32_wrap_i64();
        }
    }

    /// Tests the index on the stack, which `kept` has too, against an array that grows.
    fn is_past_end(&mut self, array: ArrayId, kept: u32, ty: Type, reach: u64) {
        if ty == Type::I32 {
            self.sink().i64_extend_i32_u();
        }
        if reach == 1 {
            self.length(array);
            self.sink().i64_ge_u();
        } else if reach <= self.unit.module.arrays[array].len {
            self.length(array);
            self.sink().i64_const(reach as i64).i64_sub().i64_gt_u();
        } else {
            self.sink().i64_const(reach as i64).i64_add();
            self.length(array);
            self.sink().i64_gt_u();
            if ty == Type::I64 {
                // The sum wraps only if the index has its top bit set.
                self.sink().local_get(kept).i64_const(0).i64_lt_s().i32_or();
            }
        }
    }

    /// Turns the i32 index on the stack into an address. Gives what lies there, and the offset that is still to add.
    fn address(&mut self, Access { array, view, offset, .. }: Access) -> (Element, u64) {
        let own = self.unit.module.arrays[array].element;
        if element_size(own) > 1 {
            self.sink().i32_const(element_size(own).ilog2() as i32).i32_shl();
        }
        let mut offset = u64::from(offset);
        if self.moving_base(array).is_some() {
            self.base(array);
            self.sink().i32_add();
        } else {
            // An access that would need more never passes its check.
            offset = (offset + self.unit.regions[array].base).min(u32::MAX.into());
        }
        (view.unwrap_or(own), offset)
    }
}
