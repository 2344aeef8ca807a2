//! A linear memory, whose accesses overlap, and what changes many elements of any array at once: growth,
//! copies and fills.

use kir::ir::HostCall::{Arg, Read, Write};
use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::state::Generator;

/// Accesses stay within so many bytes after their base, so that they often meet.
const WINDOW: i64 = 16;
const VIEWS: [Element; 8] = {
    use Element::*;
    [U8, I8, U16, I16, I32, I64, F32, F64]
};

impl Generator {
    pub fn add_bytes(&mut self) {
        let len = self.random.pick(&[24, 24, 27, 40, 64, 4096, 65536]);
        let initial: Vec<_> =
            (0..self.random.between(0, 24)).map(|_| Const::i64(self.random.between(0, 255))).collect();
        let array = Array::new("bytes", Element::U8, len, initial);
        let array = self.with_room_to_grow(array);
        self.storage.bytes = Some(self.module.arrays.push(array));
    }

    pub fn with_room_to_grow(&mut self, array: Array) -> Array {
        let room = if self.in_kir_2(55) { self.random.pick(&[1, 5, 40, 300, 70_000, 200_000]) } else { 0 };
        Array { max_len: array.len + room, ..array }
    }

    /// The length now, in either width.
    pub fn length(&mut self, array: ArrayId) -> Operand {
        let (len, ty) = (self.compute(Type::I64, |dst| InstKind::Len { dst, array }), self.int_type());
        self.convert(len, ty)
    }

    pub fn grow(&mut self, array: ArrayId, count: Operand) {
        let old = self.compute(Type::I64, |dst| InstKind::Grow { dst, array, count });
        if self.random.chance(70) {
            self.observe(old);
        }
    }

    pub fn fill(&mut self, array: ArrayId, index: Operand, value: Operand, count: Operand) {
        self.emit(InstKind::Fill(Box::new(Fill { array, index, value, count })));
    }

    pub fn copy_range(
        &mut self,
        (to, to_index): (ArrayId, Operand),
        (from, from_index): (ArrayId, Operand),
        count: Operand,
    ) {
        self.emit(InstKind::Copy(Box::new(CopyRange { to, to_index, from, from_index, count })));
    }

    /// Mostly a few elements. Enough may come to move the array, or far too many.
    fn grow_somewhat(&mut self, array: ArrayId) {
        let count = match self.random.below(8) {
            0 => {
                let ty = self.int_type();
                self.operand(ty)
            }
            1 | 2 => {
                let count = self.random.pick(&[0, 1, 1, 8, 5000, 65536, -1]);
                self.small_int(count)
            }
            _ => self.masked(7),
        };
        self.grow(array, count);
    }

    /// A count of at most `most`, which compilers may or may not know.
    fn count_up_to(&mut self, most: i64) -> Operand {
        if self.random.chance(50) { self.small_int(most) } else { self.masked(most) }
    }

    /// Where `count` elements fit into the array, if only just, unless it slips.
    fn start_for(&mut self, array: ArrayId, count: i64) -> Operand {
        let count = count - i64::from(self.slips());
        if self.module.arrays[array].can_grow() && self.random.chance(30) {
            let len = self.length(array);
            return self.binary(Sub, len, Operand::int(count));
        }
        let last = self.len_of(array) - count;
        let last = if self.random.chance(25) { last } else { self.random.between(0, last.min(WINDOW)) };
        self.count_up_to(last)
    }

    fn copy_or_fill(&mut self, array: ArrayId) {
        let element = self.module.arrays[array].element;
        let mut sources = self.storage.arrays.clone();
        sources.retain(|&other| self.module.arrays[other].element == element);
        let from = self.random.pick_any(sources).filter(|_| self.random.chance(50)).unwrap_or(array);
        let most = self
            .random
            .pick(&[0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 33])
            .min(self.len_of(array))
            .min(self.len_of(from));
        let (count, index) = (self.count_up_to(most), self.start_for(array, most));
        if self.random.chance(40) {
            let ty = element.ty().unwrap_or_else(|| self.int_type());
            let value = if self.random.chance(25) { ty.zero().into() } else { self.operand(ty) };
            self.fill(array, index, value, count);
        } else {
            let from_index = self.start_for(from, most);
            self.copy_range((array, index), (from, from_index), count);
        }
    }

    /// A copy or a fill between two accesses, which it may or may not reach.
    pub fn range_traffic(&mut self) {
        let array = self.small_array();
        let index = self.index_into(array);
        self.access(array, index);
        self.maybe_in_loop(|this| this.copy_or_fill(array));
        let after = self.load_from(array, index);
        self.observe(after);
    }

    /// Accesses before and after growth, of old elements and new. A length or an address that a compiler
    /// keeps from before is stale.
    pub fn growth(&mut self) {
        let mut growing = self.storage.arrays.clone();
        growing.retain(|&array| self.module.arrays[array].can_grow());
        let array = self.random.pick_any(growing).unwrap_or_else(|| self.small_array());
        let index = self.index_into(array);
        self.maybe_in_loop(|this| {
            let before = this.length(array);
            this.access(array, index);
            match this.random.below(4) {
                0 => this.call_statement(),
                1 => {
                    let cond = this.condition(0);
                    this.only_if(cond, |this| this.grow_somewhat(array));
                }
                _ => this.grow_somewhat(array),
            }
            let after = this.length(array);
            let has_grown = if this.slips() { Operand::int(1) } else { this.binary(Lt, before, after) };
            this.only_if(has_grown, |this| this.access(array, before));
            let last = this.binary(Sub, after, Operand::int(1));
            let index = this.random.pick(&[index, last]);
            this.access(array, index);
        });
    }

    fn load_bytes(&mut self, view: Element, array: ArrayId, index: Operand, offset: u32) -> Operand {
        let ty = view.loaded_type(self.type_of(index));
        self.compute(ty, |dst| InstKind::LoadBytes { view, dst, array, index, offset })
    }

    fn store_bytes(&mut self, view: Element, array: ArrayId, index: Operand, offset: u32, value: Operand) {
        self.emit(InstKind::StoreBytes(Box::new(StoreBytes { view, array, index, offset, value })));
    }

    fn access_bytes(&mut self, view: Element, array: ArrayId, index: Operand, offset: u32) {
        if self.random.chance(50) {
            let loaded = self.load_bytes(view, array, index, offset);
            return self.observe(loaded);
        }
        let ty = view.ty().unwrap_or_else(|| self.int_type());
        let value = self.value(ty, 1);
        let value = self.settled(value);
        self.store_bytes(view, array, index, offset, value);
    }

    /// An index and an offset that together lie `distance` bytes after `base`.
    fn split_address(&mut self, base: Operand, distance: i64) -> (Operand, u32) {
        let added = self.random.between(0, distance);
        let added = self.random.pick(&[0, 0, added, distance]);
        let index = match self.random.below(6) {
            _ if added == 0 => base,
            // The sum wraps, so its constant cannot become part of the offset.
            0 => {
                let far = Const::int_of(self.type_of(base), self.random.pick(&[64, 1 << 20]));
                let hidden = self.disguised(far);
                let below_zero = self.binary(Sub, base, hidden);
                self.binary(Add, below_zero, Operand::int(far.int() + added))
            }
            _ => self.binary(Add, base, Operand::int(added)),
        };
        (index, (distance - added) as u32)
    }

    /// Loads and stores of all widths, around one base or two that may be near each other.
    pub fn byte_traffic(&mut self) {
        let Some(array) = self.storage.bytes else { return self.range_traffic() };
        let bases = [(); 2].map(|()| self.start_for(array, WINDOW));
        let traffic = |this: &mut Self| {
            let mut distance = this.random.between(0, WINDOW - 1);
            for _ in 0..this.random.between(3, 6) {
                let (base, view) =
                    (this.random.pick(&[bases[0], bases[0], bases[1]]), this.random.pick(&VIEWS));
                let step = this.random.pick(&[0, 0, 0, 1, -1, 2, -2, 4, -4, 7, -7, 8, WINDOW]);
                distance = (distance + step).clamp(0, WINDOW - view.size() as i64);
                let (index, offset) = this.split_address(base, distance);
                match this.random.below(14) {
                    0 => this.copy_or_fill(array),
                    1 => this.grow_somewhat(array),
                    2 => this.call_statement(),
                    3 => this.access(array, index),
                    _ => this.access_bytes(view, array, index, offset),
                }
            }
        };
        if self.random.chance(30) { self.maybe_in_loop(traffic) } else { traffic(self) }
    }

    /// Any index, which only a test keeps in range. If the test slips, it forgets a byte, or that a sum wraps.
    pub fn tested_bytes(&mut self) {
        let Some(array) = self.storage.bytes else { return self.tested_access() };
        let (ty, view) = (self.int_type(), self.random.pick(&VIEWS));
        let offset = self.random.pick(&[0, 0, 1, 8, 16]);
        let (index, reach) = (self.operand(ty), i64::from(offset) + view.size() as i64);
        let (index, len) = (self.named("at", index).into(), self.length(array));
        let fits = if self.slips() {
            let end = self.binary(Add, index, Operand::int(reach - 1));
            self.binary(ULe, end, len)
        } else {
            let last = self.binary(Sub, len, Operand::int(reach));
            self.binary(ULe, index, last)
        };
        self.maybe_in_loop(|this| this.only_if(fits, |this| this.access_bytes(view, array, index, offset)));
    }

    /// Host calls that read and write bytes between a store and a load, and do the same on every machine.
    pub fn host_traffic(&mut self) {
        let Some(array) = self.storage.bytes.filter(|_| self.calls_host) else { return self.byte_traffic() };
        let (index, view) = (self.start_for(array, WINDOW), self.random.pick(&VIEWS));
        self.access_bytes(view, array, index, 0);
        // No file is open, and there is no argument.
        let (host, first) =
            self.random.pick(&[(Write, 1), (Write, 1), (Read, 0), (Read, 0), (Write, 7), (Arg, 0)]);
        let count = self.count_up_to(WINDOW);
        let args = [Operand::int(first), index, self.convert(count, Type::I64)];
        let result = self.compute(Type::I64, |dst| {
            let mut call = Call::new(Callee::Host(host), [dst], args);
            call.arrays.push(array);
            InstKind::Call(call)
        });
        self.keep(result);
        self.access_bytes(view, array, index, 0);
    }

    pub fn bytes_value(&mut self, ty: Type, _: u32) -> Operand {
        let Some(array) = self.storage.bytes.filter(|_| !self.body.is_pure) else { return self.operand(ty) };
        let narrow = self.random.pick(&VIEWS[..4]);
        let view = if ty.is_int() && self.random.chance(50) { narrow } else { ty.into() };
        let offset = self.random.between(0, 8);
        let index = self.start_for(array, offset + view.size() as i64);
        self.load_bytes(view, array, index, offset as u32)
    }

    /// Stores a float whose bits are the same on every target, and loads it back, perhaps by way of an integer.
    pub fn through_bytes(&mut self, value: Operand) -> Operand {
        let Some(array) = self.storage.bytes else { return value };
        let (ty, index) = (self.type_of(value), self.start_for(array, WINDOW));
        let offset = self.random.pick(&[0, 5, 8]);
        self.store_bytes(ty.into(), array, index, 0, value);
        let bits = self.load_bytes(ty.int().into(), array, index, 0);
        self.store_bytes(ty.int().into(), array, index, offset, bits);
        self.load_bytes(ty.into(), array, index, offset)
    }
}
