//! Locals, globals, the memory and tables.

use kir::builder::{Array, Binary, Element, Type, Unary, Value};
use wasmparser::{MemArg, Operator};

use super::state::Translator;
use crate::wasm::types::{PAGE_BITS, Segment, Variable};

impl Translator<'_, '_> {
    /// Gives whether the instruction is one of these.
    pub fn storage(&mut self, operator: &Operator) -> bool {
        use Operator::*;
        let (items, [signed, unsigned]) = (self.items, [Unary::SExt, Unary::ZExt].map(Some));
        match *operator {
            Drop => _ = self.pop::<1>(),
            Select | TypedSelect { .. } => {
                let [then, otherwise, condition] = self.pop();
                self.produce(|body| body.select(condition, then, otherwise));
            }
            LocalGet { local_index } => self.stack.push(self.locals.get(self.body, local_index).into()),
            LocalSet { local_index } => _ = self.set_local(local_index),
            LocalTee { local_index } => {
                let local = self.set_local(local_index);
                self.stack.push(local);
            }
            GlobalGet { global_index } => match items.globals[global_index as usize] {
                Variable::Constant(value, _) => self.stack.push(value),
                Variable::Mutable(global, _) => self.produce(|body| body.load_global(global)),
            },
            GlobalSet { global_index }
                if let Variable::Mutable(global, _) = items.globals[global_index as usize] =>
            {
                let [value] = self.pop();
                self.body.store_global(global, value);
            }

            I32Load { memarg } => self.load(Type::I32.into(), memarg, None),
            I64Load { memarg } => self.load(Type::I64.into(), memarg, None),
            F32Load { memarg } => self.load(Type::F32.into(), memarg, None),
            F64Load { memarg } => self.load(Type::F64.into(), memarg, None),
            I32Load8S { memarg } => self.load(Element::I8, memarg, None),
            I32Load8U { memarg } => self.load(Element::U8, memarg, None),
            I32Load16S { memarg } => self.load(Element::I16, memarg, None),
            I32Load16U { memarg } => self.load(Element::U16, memarg, None),
            I64Load8S { memarg } => self.load(Element::I8, memarg, signed),
            I64Load8U { memarg } => self.load(Element::U8, memarg, unsigned),
            I64Load16S { memarg } => self.load(Element::I16, memarg, signed),
            I64Load16U { memarg } => self.load(Element::U16, memarg, unsigned),
            I64Load32S { memarg } => self.load(Type::I32.into(), memarg, signed),
            I64Load32U { memarg } => self.load(Type::I32.into(), memarg, unsigned),
            I32Store { memarg } => self.store(Type::I32.into(), memarg),
            I64Store { memarg } => self.store(Type::I64.into(), memarg),
            F32Store { memarg } => self.store(Type::F32.into(), memarg),
            F64Store { memarg } => self.store(Type::F64.into(), memarg),
            I32Store8 { memarg } | I64Store8 { memarg } => self.store(Element::U8, memarg),
            I32Store16 { memarg } | I64Store16 { memarg } => self.store(Element::U16, memarg),
            I64Store32 { memarg } => {
                let [value] = self.pop();
                self.stack.push(self.body.unary(Unary::Wrap, value).into());
                self.store(Type::I32.into(), memarg);
            }

            MemorySize { .. } => {
                let bytes = self.body.len(self.memory());
                self.push_pages(bytes.into());
            }
            MemoryGrow { .. } => {
                let [pages] = self.pop();
                let pages = self.body.unary(Unary::ZExt, pages);
                let bytes = self.body.binary(Binary::Shl, pages, i64::from(PAGE_BITS));
                let old = self.body.grow(self.memory(), bytes);
                self.push_pages(old.into());
            }
            MemoryFill { .. } => self.fill(self.memory()),
            MemoryCopy { .. } => self.copy(self.memory(), self.memory()),
            MemoryInit { data_index, .. } => {
                self.copy_segment(self.memory(), items.data[data_index as usize])
            }
            DataDrop { data_index } => self.drop_segment(items.data[data_index as usize]),

            TableGet { table } => {
                let [index] = self.pop();
                self.produce(|body| body.load(items.tables[table as usize], index));
            }
            TableSet { table } => {
                let [index, value] = self.pop();
                self.body.store(items.tables[table as usize], index, value);
            }
            TableSize { table } => {
                let len = self.body.len(items.tables[table as usize]);
                self.produce(|body| body.unary(Unary::Wrap, len));
            }
            TableGrow { table } => self.grow_table(items.tables[table as usize]),
            TableFill { table } => self.fill(items.tables[table as usize]),
            TableCopy { dst_table, src_table } => {
                self.copy(items.tables[dst_table as usize], items.tables[src_table as usize])
            }
            TableInit { elem_index, table } => {
                self.copy_segment(items.tables[table as usize], items.elements[elem_index as usize])
            }
            ElemDrop { elem_index } => self.drop_segment(items.elements[elem_index as usize]),
            _ => return false,
        }
        true
    }

    fn memory(&self) -> Array {
        self.items.memory.expect("a valid module has the memory that it uses")
    }

    fn set_local(&mut self, index: u32) -> Value {
        let ([value], local) = (self.pop(), self.locals.get(self.body, index));
        if value != local.into() {
            let local = self.local_to_set(index);
            self.body.mov(local, value);
        }
        local.into()
    }

    fn load(&mut self, view: Element, place: MemArg, widen: Option<Unary>) {
        let ([address], memory, offset) = (self.pop(), self.memory(), offset(place));
        match widen {
            None => self.produce(|body| body.load_bytes(view, memory, address, offset)),
            Some(widen) => {
                let value = self.body.load_bytes(view, memory, address, offset);
                self.produce(|body| body.unary(widen, value));
            }
        }
    }

    fn store(&mut self, view: Element, place: MemArg) {
        let [address, value] = self.pop();
        self.body.store_bytes(view, self.memory(), address, offset(place), value);
    }

    /// The -1 of a failure stays so.
    fn push_pages(&mut self, bytes: Value) {
        let pages = self.body.binary(Binary::Sar, bytes, i64::from(PAGE_BITS));
        self.produce(|body| body.unary(Unary::Wrap, pages));
    }

    fn fill(&mut self, array: Array) {
        let [index, value, count] = self.pop();
        self.body.fill(array, index, value, count);
    }

    fn copy(&mut self, to: Array, from: Array) {
        let [to_index, from_index, count] = self.pop();
        self.body.copy(to, to_index, from, from_index, count);
    }

    fn grow_table(&mut self, table: Array) {
        let [value, count] = self.pop();
        let old = self.body.grow(table, count);
        let has_grown = self.body.binary(Binary::Le, 0, old);
        let (index, count) =
            (self.body.select(has_grown, old, 0), self.body.select(has_grown, count, Value::i32(0)));
        self.body.fill(table, index, value, count);
        self.produce(|body| body.unary(Unary::Wrap, old));
    }

    /// The array's own check would let a copy run on into the next segment.
    fn copy_segment(&mut self, to: Array, segment: Segment) {
        let [to_index, from_index, count] = self.pop();
        let [from_index, count] = [from_index, count].map(|value| self.body.unary(Unary::ZExt, value));
        let end = self.body.binary(Binary::Add, from_index, count);
        let left = segment.left.map_or(Value::i64(0), |left| self.body.load_global(left).into());
        let is_within = self.body.binary(Binary::Le, end, left);
        self.guard(is_within, |body| body.trap("index out of range"));
        let from_index = self.body.binary(Binary::Add, from_index, segment.start as i64);
        self.body.copy(to, to_index, segment.array, from_index, count);
    }

    fn drop_segment(&mut self, segment: Segment) {
        segment.left.into_iter().for_each(|left| self.body.store_global(left, 0));
    }
}

fn offset(place: MemArg) -> u32 {
    place.offset.try_into().expect("the validator keeps the offsets of a 32-bit memory within 32 bits")
}
