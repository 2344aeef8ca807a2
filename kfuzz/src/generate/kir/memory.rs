//! Globals and arrays: indices that are just in range, and addresses that may or may not alias.

use kir::ir::Type::{F32, F64, I32, I64};
use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::state::{Generator, Storage};
use crate::generate::budget::MAX_ROUNDS;
use crate::random::float_of;

/// The types of the first arrays, which hold the arguments that the entry point passes.
const TABLES: [Type; 4] = [I64, F64, I32, F32];
const TABLE_LEN: i64 = 31;
/// Pointers start within this distance of address 0, on either side.
const POINTER_SPREAD: i64 = 8;

impl Generator {
    pub fn add_memory(&mut self) {
        for &ty in &TABLES[..if self.narrow > 0 { 4 } else { 2 }] {
            self.add_table(ty);
        }
        for _ in 0..self.random.below(3 + usize::from(self.is_kir_2)) {
            self.add_small_array();
        }
        self.storage.arrays = self.module.arrays.indices().collect();
        // The tables come first, and should not be all that is picked.
        self.storage.arrays.drain(..self.random.below(if self.narrow > 0 { 4 } else { 2 }));
        for _ in 0..self.random.between(1, 3) {
            let ty = self.any_type();
            let global = Global::new(self.new_name("g"), self.random.constant(ty));
            self.storage.globals.push(self.module.globals.push(global));
        }
        if self.in_kir_2(80) {
            self.add_bytes();
            self.storage.arrays.extend(self.storage.bytes);
        }
        if self.random.chance(15) {
            let ty = if self.random.chance(75) { self.float_type() } else { self.int_type() };
            self.add_vectors(ty);
        }
        if self.random.chance(50) {
            let len = 1 << self.random.pick(&[3, 4, 4, 8, 8, 8, 16, 16, 16, 24]);
            let initial = (0..POINTER_SPREAD).map(|_| Const::i64(self.random.between(0, 9)));
            self.storage.words = Some(self.module.arrays.push(Array::new("mem", I64, len, initial)));
        }
    }

    fn add_table(&mut self, ty: Type) {
        let least = i64::MIN >> (64 - ty.width());
        let mut initial = match ty.is_int() {
            true => [0, 0, 1, -1, -1, least, !least].map(|value| Const::int_of(ty, value)).to_vec(),
            false => [0.0, -0.0, -0.0, f64::NAN].map(|value| float_of(ty, value)).to_vec(),
        };
        if ty.is_float() {
            let nan = if self.is_kir_2 { self.random.nan(ty) } else { Const::f64(f64::NAN) };
            initial.extend([nan, self.random.edge_of(ty), self.random.edge_of(ty)]);
        }
        initial.resize_with(TABLE_LEN as usize, || self.random.constant(ty));
        self.random.shuffle(&mut initial);
        self.module.arrays.push(Array::new(format!("{ty}s"), ty, TABLE_LEN as u64, initial));
    }

    fn add_small_array(&mut self) {
        let narrow = self.random.pick(&[Element::U8, Element::I8, Element::U16, Element::I16]);
        let element = if self.in_kir_2(40) { narrow } else { self.any_type().into() };
        let (ty, len) = (element.loaded_type(I64), self.random.pick(&[1, 2, 3, 4, 7, 8, 15, 16]));
        // Small elements invite narrow storage, which one large store must then undo.
        let is_small = ty.is_int() && self.random.chance(50);
        let mut initial = Vec::new();
        for _ in 0..self.random.below(len + 1) {
            initial.push(if is_small {
                Const::int_of(ty, self.random.between(0, 255))
            } else {
                self.random.constant(ty)
            });
        }
        let array = Array::new(self.new_name("a"), element, len as u64, initial);
        let array = self.with_room_to_grow(array);
        self.module.arrays.push(array);
    }

    /// At the start, and so the least that it can be.
    pub fn len_of(&self, array: ArrayId) -> i64 {
        self.module.arrays[array].len as i64
    }

    pub fn small_array(&mut self) -> ArrayId {
        self.random.pick(&self.storage.arrays)
    }

    pub fn load_from(&mut self, array: ArrayId, index: Operand) -> Operand {
        let ty = self.module.arrays[array].element.loaded_type(self.type_of(index));
        self.compute(ty, |dst| InstKind::load(dst, array, index))
    }

    /// A value that differs with `round`, which starts below 4, and that no compiler is likely to know.
    pub fn table_entry(&mut self, ty: Type, round: Operand) -> Operand {
        let offset = self.random.between(0, TABLE_LEN - MAX_ROUNDS - 4);
        let index = self.binary(Add, round, Operand::int(offset));
        let table = TABLES.iter().position(|&other| other == ty).expect("each type of number has a table");
        self.load_from(ArrayId::new(table), index)
    }

    /// In range, unless it slips.
    pub fn index_into(&mut self, array: ArrayId) -> Operand {
        let (len, slip) = (self.len_of(array), i64::from(self.slips()));
        match self.random.below(5) {
            0 => {
                let index = self.random.between(0, len - 1);
                self.small_int(index)
            }
            1 | 3 if self.in_kir_2(40) => {
                let ty = self.int_type();
                let (any, len) = (self.operand(ty), self.length(array));
                self.binary(if slip == 1 { Rem } else { URem }, any, len)
            }
            1 => self.masked(len - 1 + slip),
            2 => {
                let index = self.masked(len - 1);
                self.binary(Sub, Operand::int(len - 1 - slip), index)
            }
            3 => {
                let any = if slip == 1 { self.operand(I64) } else { self.masked(i64::MAX) };
                self.binary(Rem, any, Operand::int(len))
            }
            _ if slip == 1 => self.masked((1 << 32) + len - 1),
            _ => self.masked(len - 1),
        }
    }

    pub fn load(&mut self, ty: Type) -> Operand {
        if self.body.is_pure {
            return self.operand(ty);
        }
        if self.random.chance(35) {
            let global = self.random.pick(&self.storage.globals);
            return self.load_global(global);
        }
        let array = self.small_array();
        let index = self.index_into(array);
        self.load_from(array, index)
    }

    pub fn load_global(&mut self, global: GlobalId) -> Operand {
        self.compute(self.module.globals[global].initial.ty(), |dst| InstKind::LoadGlobal { dst, global })
    }

    fn store_into(&mut self, array: ArrayId, index: Operand) {
        let ty = self.module.arrays[array].element.ty().unwrap_or_else(|| self.int_type());
        let value = match ty {
            I64 | I32 if self.random.chance(40) => {
                let mask = self.random.pick(&[255, 511, 0xffff, 0xff_ffff, 0xffff_ffff]);
                self.masked(mask)
            }
            _ => self.value(ty, 1),
        };
        let value = self.convert(value, ty);
        self.emit(InstKind::store(array, index, value));
    }

    pub fn access(&mut self, array: ArrayId, index: Operand) {
        if self.random.chance(45) {
            return self.store_into(array, index);
        }
        let loaded = self.load_from(array, index);
        self.keep(loaded);
    }

    /// Reads a global before and after something that may change it.
    pub fn around_a_global(&mut self, between: impl FnOnce(&mut Self)) {
        let global = self.random.pick(&self.storage.globals);
        let before = self.load_global(global);
        let value = self.value(self.type_of(before), 1);
        self.emit(InstKind::StoreGlobal { global, value });
        between(self);
        let after = self.load_global(global);
        self.observe(before);
        self.observe(after);
    }

    pub fn global_traffic(&mut self) {
        self.around_a_global(
            |this| if this.random.chance(50) { this.call_statement() } else { this.statements(1) },
        );
    }

    /// Loads and stores at two indices, which are sometimes equal.
    pub fn array_traffic(&mut self) {
        let array = self.small_array();
        let indices = [self.index_into(array), self.index_into(array)];
        for _ in 0..self.random.between(2, 5) {
            let index = self.random.pick(&indices);
            self.access(array, index);
            if self.random.chance(20) {
                self.statements(1);
            }
        }
    }

    /// One place, which is read and written before, within and after branches and loops. Often it gets
    /// what it already holds, and between times come stores that may or may not reach it.
    pub fn variable_in_memory(&mut self) {
        let (array, global) = (self.small_array(), self.random.pick(&self.storage.globals));
        let index = self.random.chance(60).then(|| self.index_into(array));
        let index = index.map(|index| self.named("at", index).into());
        let load = |this: &mut Self| match index {
            Some(index) => this.load_from(array, index),
            None => this.load_global(global),
        };
        let store = |this: &mut Self, value| {
            this.emit(index.map_or(InstKind::StoreGlobal { global, value }, |index| {
                InstKind::store(array, index, value)
            }))
        };
        let first = load(self);
        let ty = self.type_of(first);
        let touch = |this: &mut Self| match this.random.below(8) {
            0 => store(this, first),
            1 => {
                let other = this.index_into(array);
                this.access(array, other);
            }
            2 => {
                let value = load(this);
                this.observe(value);
            }
            3..6 => {
                let (old, other) = (load(this), this.operand(ty));
                let new = this.binary(if ty.is_int() { Add } else { FAdd }, old, other);
                store(this, new);
            }
            _ => {
                let value = this.operand(ty);
                store(this, value);
            }
        };
        for _ in 0..self.random.between(1, 4) {
            let cond = self.condition(0);
            match self.random.below(4) {
                0 => touch(self),
                1 => self.if_else(cond, touch),
                2 => self.maybe_in_loop(touch),
                _ => self.maybe_in_loop(|this| this.only_if(cond, touch)),
            }
        }
        let last = load(self);
        self.observe(last);
    }

    /// An access that only the tests before it keep in range. In a loop, it must not be hoisted.
    pub fn tested_access(&mut self) {
        let ty = self.int_type();
        let (array, index) = (self.small_array(), self.operand(ty));
        let index = self.named("at", index).into();
        if self.in_kir_2(50) {
            let (len, test) = (self.length(array), if self.slips() { Lt } else { ULt });
            let fits = self.binary(test, index, len);
            return self.maybe_in_loop(|this| this.only_if(fits, |this| this.access(array, index)));
        }
        let (low, high) = (-i64::from(self.slips()), self.len_of(array) + i64::from(self.slips()));
        let is_above = self.binary(Le, Operand::int(low), index);
        self.maybe_in_loop(|this| {
            this.only_if(is_above, |this| {
                let is_below = this.binary(Lt, index, Operand::int(high));
                this.only_if(is_below, |this| this.access(array, index));
            });
        });
    }

    pub fn array_loop(&mut self) {
        let array = self.small_array();
        let (len, offset) = (self.len_of(array), self.random.between(0, 1));
        if len > self.max_rounds() {
            return self.array_traffic();
        }
        let end = len - offset + i64::from(self.slips());
        self.count(Operand::int(0), Operand::int(end), len, |this, index| {
            this.access(array, index);
            let next = this.binary(Add, index, Operand::int(offset));
            this.access(array, next);
        });
    }

    fn address(&mut self, memory: ArrayId, base: Operand, offset: i64) -> Operand {
        let len = self.len_of(memory);
        let sum = match self.random.below(3) {
            0 => self.binary(Sub, base, Operand::int(-offset)),
            1 => self.binary(Add, base, Operand::int(offset.rem_euclid(len))),
            _ => self.binary(Add, base, Operand::int(offset)),
        };
        self.binary(And, sum, Operand::int(len - 1))
    }

    /// Stack and pointer traffic as a C compiler for a word machine makes it: every address is masked.
    pub fn pointer_traffic(&mut self) {
        let Some(memory) = self.storage.words else { return self.array_traffic() };
        while self.body.pointers.len() < 2 {
            let near = self.masked(3);
            let start = self.address(memory, near, -2);
            let pointer = self.named("ptr", start);
            self.body.pointers.push(pointer);
        }
        let (count, reach) = if self.random.chance(4) { (50, 20) } else { (self.random.between(3, 7), 2) };
        for _ in 0..count {
            let (pointer, offset) =
                (self.random.pick(&self.body.pointers), self.random.between(-reach, reach));
            let address =
                if offset == 0 { pointer.into() } else { self.address(memory, pointer.into(), offset) };
            match self.random.below(10) {
                0 | 1 => {
                    let moved = self.random.pick(&self.body.pointers);
                    self.mov(moved, address);
                }
                2 => self.access(memory, Operand::int(offset.rem_euclid(self.len_of(memory)))),
                3 => self.statements(1),
                _ => self.access(memory, address),
            }
        }
    }

    /// Observes whatever numbers the program may have stored.
    pub fn observe_memory(&mut self) {
        let mut stored = Vec::new();
        for inst in self.module.functions.iter().flat_map(Function::insts) {
            if inst.kind.dsts().is_empty() && inst.kind.as_call().is_none() {
                inst.kind.for_each_item(&mut |item| stored.push(item));
            }
        }
        let Storage { arrays, globals, words, vectors, .. } = self.storage.clone();
        for id in globals.into_iter().filter(|&id| stored.contains(&Item::Global(id))) {
            let value = self.load_global(id);
            self.observe(value);
        }
        for id in
            arrays.into_iter().chain(vectors).chain(words).filter(|&id| stored.contains(&Item::Array(id)))
        {
            let len = if Some(id) == words { 2 * POINTER_SPREAD } else { self.len_of(id).min(64) };
            self.count(Operand::int(0), Operand::int(len), len, |this, mut index| {
                if Some(id) == words {
                    index = this.address(id, index, -POINTER_SPREAD);
                }
                let element = this.load_from(id, index);
                this.observe(element);
            });
        }
    }
}
