//! Globals and arrays: indices that are just in range, and addresses that may or may not alias.

use kir::ir::Type::{F64, I64};
use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::Generator;
use crate::generate::MOST_ROUNDS;

/// The first two arrays, which hold the arguments that the entry point passes.
const TABLES: [(&str, Type); 2] = [("ints", I64), ("floats", F64)];
const TABLE_LEN: i64 = 31;
/// Pointers start within this distance of address 0, on either side.
const POINTER_SPREAD: i64 = 8;

impl Generator {
    pub fn add_memory(&mut self) {
        for (name, element) in TABLES {
            let mut initial = match element {
                I64 => [0, 0, 1, -1, -1, i64::MIN, i64::MAX].map(Const::i64).to_vec(),
                F64 => {
                    let (a, b) = (self.random.edge_float(), self.random.edge_float());
                    [0.0, -0.0, -0.0, f64::NAN, f64::NAN, a, b].map(Const::f64).to_vec()
                }
                _ => unreachable!("only `kir 1` comes here"),
            };
            initial.resize_with(TABLE_LEN as usize, || self.random.constant(element));
            self.random.shuffle(&mut initial);
            self.module.arrays.push(Array::new(name, element, TABLE_LEN as u64, initial));
        }
        for index in 0..self.random.below(3) {
            let (element, len) = (self.any_type(), self.random.pick(&[1, 2, 3, 4, 7, 8, 15, 16]));
            // Small elements invite narrow storage, which one large store must then undo.
            let is_small = element == I64 && self.random.chance(50);
            let initial: Vec<_> = (0..self.random.below(len + 1))
                .map(|_| {
                    if is_small {
                        Const::i64(self.random.between(0, 255))
                    } else {
                        self.random.constant(element)
                    }
                })
                .collect();
            self.module.arrays.push(Array::new(format!("a{index}"), element, len as u64, initial));
        }
        for index in 0..self.random.between(1, 3) {
            let ty = self.any_type();
            let initial = self.random.constant(ty);
            self.globals.push(self.module.globals.push(Global::new(format!("g{index}"), initial)));
        }
        self.arrays = self.module.arrays.indices().collect();
        if self.random.chance(20) {
            let ty = self.random.pick(&[F64, F64, F64, I64]);
            self.add_vectors(ty);
        }
        if self.random.chance(50) {
            let len = 1 << self.random.pick(&[3, 4, 4, 8, 8, 8, 16, 16, 16, 24]);
            let initial: Vec<_> =
                (0..POINTER_SPREAD).map(|_| Const::i64(self.random.between(0, 9))).collect();
            self.memory = Some(self.module.arrays.push(Array::new("mem", I64, len, initial)));
        }
    }

    fn len_of(&self, array: ArrayId) -> i64 {
        self.module.arrays[array].len as i64
    }

    fn small_array(&mut self) -> ArrayId {
        self.random.pick(&self.arrays)
    }

    pub fn load_from(&mut self, array: ArrayId, index: Operand) -> Operand {
        self.compute(self.module.arrays[array].element.loaded_type(I64), |dst| InstKind::Load {
            dst,
            array,
            index,
        })
    }

    /// A value that differs with `round`, which starts below 4, and that no compiler is likely to know.
    pub fn table_entry(&mut self, ty: Type, round: Operand) -> Operand {
        let offset = self.random.between(0, TABLE_LEN - MOST_ROUNDS - 4);
        let index = self.binary(Add, round, Operand::int(offset));
        self.load_from(ArrayId::new(usize::from(ty == F64)), index)
    }

    /// In range, unless it slips.
    fn index_into(&mut self, array: ArrayId) -> Operand {
        let (len, slip) = (self.len_of(array), i64::from(self.slips()));
        match self.random.below(5) {
            0 => Operand::int(self.random.between(0, len - 1)),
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
            let global = self.random.pick(&self.globals);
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
        let value = match self.module.arrays[array].element.loaded_type(I64) {
            I64 if self.random.chance(40) => {
                let mask = self.random.pick(&[255, 511, 0xffff, 0xff_ffff, 0xffff_ffff]);
                self.masked(mask)
            }
            element => self.value(element, 1),
        };
        self.emit(InstKind::Store { array, index, value });
    }

    fn access(&mut self, array: ArrayId, index: Operand) {
        if self.random.chance(45) {
            return self.store_into(array, index);
        }
        let loaded = self.load_from(array, index);
        self.keep(loaded);
    }

    /// Reads a global before and after something that may change it.
    pub fn global_traffic(&mut self) {
        let global = self.random.pick(&self.globals);
        let before = self.load_global(global);
        let value = self.value(self.type_of(before), 1);
        self.emit(InstKind::StoreGlobal { global, value });
        if self.random.chance(50) {
            self.call_statement()
        } else {
            self.statements(1)
        }
        let after = self.load_global(global);
        self.observe(before);
        self.observe(after);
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
        let (array, global) = (self.small_array(), self.random.pick(&self.globals));
        let index = self.random.chance(60).then(|| self.index_into(array));
        let index = index.map(|index| self.named("at", index).into());
        let load = |this: &mut Self| match index {
            Some(index) => this.load_from(array, index),
            None => this.load_global(global),
        };
        let store = |this: &mut Self, value| {
            this.emit(index.map_or(InstKind::StoreGlobal { global, value }, |index| InstKind::Store {
                array,
                index,
                value,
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
                let new = this.binary(if ty == I64 { Add } else { FAdd }, old, other);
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
        let (array, index) = (self.small_array(), self.operand(I64));
        let index = self.named("at", index).into();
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
        if len > self.most_rounds() {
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
        let Some(memory) = self.memory else { return self.array_traffic() };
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
                    self.copy(moved, address);
                }
                2 => self.access(memory, Operand::int(offset.rem_euclid(self.len_of(memory)))),
                3 => self.statements(1),
                _ => self.access(memory, address),
            }
        }
    }

    /// Observes whatever the program may have stored.
    pub fn observe_memory(&mut self) {
        let is_stored = |module: &Module, wanted: &dyn Fn(&InstKind) -> bool| {
            module.functions.iter().flat_map(Function::insts).any(|inst| wanted(&inst.kind))
        };
        for id in self.module.globals.indices() {
            if is_stored(
                &self.module,
                &|inst| matches!(*inst, InstKind::StoreGlobal { global, .. } if global == id),
            ) {
                let value = self.load_global(id);
                self.observe(value);
            }
        }
        for id in self.module.arrays.indices() {
            if is_stored(&self.module, &|inst| matches!(*inst, InstKind::Store { array, .. } if array == id))
            {
                let len = if Some(id) == self.memory { 2 * POINTER_SPREAD } else { self.len_of(id) };
                self.count(Operand::int(0), Operand::int(len), len, |this, mut index| {
                    if Some(id) == this.memory {
                        index = this.address(id, index, -POINTER_SPREAD);
                    }
                    let element = this.load_from(id, index);
                    this.observe(element);
                });
            }
        }
    }
}
