//! What a program needs at run time besides KIR's library. A module gets each piece at its first use.
//!
//! Every array is a stretch of one array of KIR's, the *heap*, so a start and the lengths can stand for any of them.
//! None outlives its scope, so the heap is a stack: the globals lie at its bottom, and freeing is one store to its top.

use kir::builder::{Array, Binary, Body, Builder, Function, Global, Register, Type, Unary, Value};
use rustc_hash::FxHashMap;

use crate::kaleidoscope::ast::Rank;

/// The array, and the global that says how much of it is in use.
pub const HEAP: &str = "kal.heap";
pub const HEAP_TOP: &str = "kal.top";

/// The heap holds fewer elements than this power of two, which is 4 GiB of them.
pub const HEAP_LIMIT: i64 = 1 << 29;

#[derive(Clone, Copy)]
pub struct Heap {
    pub cells: Array,
    pub top: Global,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Routine {
    /// `(count) -> start` of that many zeros, or -1 if there is no room.
    Allocate,
    /// `(start, from, count)` copies bytes of the program's strings into the heap.
    LoadText,
    /// `(from, count)` writes bytes of the program's strings.
    PutLiteral,
    /// `(start, count)` writes elements as bytes.
    PutBytes,
    /// `(start, count) -> count` of the elements before the first that is the byte 0.
    TextLength,
    /// Takes the parts of an array of this rank.
    PutArray(Rank),
    /// `() -> number`
    Random,
}

#[derive(Default)]
pub struct Runtime {
    heap: Option<Heap>,
    text: Option<Array>,
    globals: FxHashMap<&'static str, Global>,
    routines: FxHashMap<Routine, Function>,
    tables: usize,
}

/// Runs what `write` writes for each index from 0 to below `count`.
fn for_each_index(code: &mut Body, count: Register, write: impl FnOnce(&mut Body, Register)) {
    let (index, [test, each, done]) =
        (code.register("index", Type::I64), ["test", "each", "done"].map(|name| code.label(name)));
    code.jump(test);
    code.enter_last(test);
    let has_more = code.binary(Binary::Lt, index, count);
    code.branch(has_more, each, done);
    code.enter_last(each);
    write(code, index);
    code.assign(index).binary(Binary::Add, index, 1_i64);
    code.jump(test);
    code.enter_last(done);
}

/// Runs what `write` writes unless `condition` is 0. It gives whether it goes on afterwards.
fn when(code: &mut Body, condition: Register, write: impl FnOnce(&mut Body) -> bool) {
    let [then, after] = ["then", "after"].map(|name| code.label(name));
    code.branch(condition, then, after);
    code.enter_last(then);
    if write(code) {
        code.jump(after);
    }
    code.enter_last(after);
}

fn put(code: &mut Body, text: &str) {
    text.bytes().for_each(|byte| code.putc(i64::from(byte)));
}

/// The element as `putchard` takes it.
fn load_byte(code: &mut Body, cells: Array, start: Register, index: Register) -> Register {
    let place = code.binary(Binary::Add, start, index);
    let element = code.load(cells, place);
    code.unary(Unary::FToI, element)
}

impl Runtime {
    pub fn heap(&mut self, module: &mut Builder) -> Heap {
        *self.heap.get_or_insert_with(|| {
            let cells = module.array(HEAP, Type::F64, 0, &[]);
            module.set_max_len(cells, HEAP_LIMIT as u64 - 1);
            Heap { cells, top: module.global(HEAP_TOP, 0_i64) }
        })
    }

    fn global(&mut self, module: &mut Builder, name: &'static str) -> Global {
        *self.globals.entry(name).or_insert_with(|| module.global(name, 0_i64))
    }

    /// Where the global arrays end.
    pub fn floor(&mut self, module: &mut Builder) -> Global {
        self.global(module, "kal.floor")
    }

    pub fn random_state(&mut self, module: &mut Builder) -> Global {
        self.global(module, "kal.random_state")
    }

    /// An array that holds these constants.
    pub fn table(&mut self, module: &mut Builder, values: &[Value]) -> Array {
        self.tables += 1;
        module.array(&format!("kal.table{}", self.tables), Type::F64, values.len() as u64, values)
    }

    /// `strings` has the bytes of all the program's strings.
    pub fn routine(&mut self, module: &mut Builder, strings: &[u8], routine: Routine) -> Function {
        if let Some(&function) = self.routines.get(&routine) {
            return function;
        }
        let (name, params, result): (_, &[_], _) = match routine {
            Routine::Allocate => ("allocate".into(), &["count"], Some(Type::I64)),
            Routine::LoadText => ("load_text".into(), &["start", "from", "count"], None),
            Routine::PutLiteral => ("put_literal".into(), &["from", "count"], None),
            Routine::PutBytes => ("put_bytes".into(), &["start", "count"], None),
            Routine::TextLength => ("text_length".into(), &["start", "count"], Some(Type::I64)),
            Routine::PutArray(1) => ("put_array".into(), &["start", "len", "is_text"], None),
            Routine::PutArray(rank) => {
                (format!("put_array{rank}"), &[&["start"], &["len"; 255][..rank.into()]].concat(), None)
            }
            Routine::Random => ("random".into(), &[], Some(Type::F64)),
        };
        let params: Vec<_> = params.iter().map(|&name| (name, Type::I64)).collect();
        let function = module.function(&format!("kal.{name}"), &params, result);
        self.routines.insert(routine, function);
        module.define(function, |code| {
            let params: Vec<_> = (0..params.len()).map(|index| code.param(index)).collect();
            let result = self.write(code, strings, routine, &params);
            code.ret(result.map(Value::from).as_slice());
        });
        function
    }

    fn write(
        &mut self,
        code: &mut Body,
        strings: &[u8],
        routine: Routine,
        params: &[Register],
    ) -> Option<Register> {
        match (routine, params) {
            (Routine::Allocate, &[count]) => return Some(self.allocate(code, count)),
            (Routine::LoadText, &[start, from, count]) => for_each_index(code, count, |code, index| {
                let (byte, cells) =
                    (self.load_text(code, strings, from, index), self.heap(code.module()).cells);
                let (place, number) = (code.binary(Binary::Add, start, index), code.unary(Unary::IToF, byte));
                code.store(cells, place, number);
            }),
            (Routine::PutLiteral, &[from, count]) => for_each_index(code, count, |code, index| {
                let byte = self.load_text(code, strings, from, index);
                code.putc(byte);
            }),
            (Routine::PutBytes, &[start, count]) => for_each_index(code, count, |code, index| {
                let cells = self.heap(code.module()).cells;
                let byte = load_byte(code, cells, start, index);
                code.putc(byte);
            }),
            (Routine::TextLength, &[start, count]) => {
                let cells = self.heap(code.module()).cells;
                for_each_index(code, count, |code, index| {
                    let byte = load_byte(code, cells, start, index);
                    let low = code.binary(Binary::And, byte, 255_i64);
                    let is_end = code.binary(Binary::Eq, low, 0_i64);
                    when(code, is_end, |code| {
                        code.ret(&[index.into()]);
                        false
                    });
                });
                return Some(count);
            }
            (Routine::PutArray(rank), _) => self.put_array(code, rank, params),
            (Routine::Random, _) => return Some(self.random(code)),
            _ => unreachable!("a routine has its own parameters"),
        }
        None
    }

    fn load_text(&mut self, code: &mut Body, strings: &[u8], from: Register, index: Register) -> Register {
        let text = *self
            .text
            .get_or_insert_with(|| code.module().bytes("kal.strings", strings.len() as u64, strings));
        let place = code.binary(Binary::Add, from, index);
        code.load(text, place)
    }

    /// What the heap grows by is zero already, and takes no memory until it is used.
    fn allocate(&mut self, code: &mut Body, count: Register) -> Register {
        let Heap { cells, top } = self.heap(code.module());
        let (start, length) = (code.load_global(top), code.len(cells));
        let (end, room) = (code.binary(Binary::Add, start, count), code.binary(Binary::Sub, length, start));
        let must_grow = code.binary(Binary::Lt, room, count);
        when(code, must_grow, |code| {
            let missing = code.binary(Binary::Sub, count, room);
            let old = code.grow(cells, missing);
            let has_failed = code.binary(Binary::Lt, old, 0_i64);
            when(code, has_failed, |code| {
                code.ret(&[old.into()]);
                false
            });
            code.mov(count, room);
            true
        });
        code.fill(cells, start, 0.0, count);
        code.store_global(top, end);
        start
    }

    fn put_array(&mut self, code: &mut Body, rank: Rank, parts: &[Register]) {
        let (start, length, cells) = (parts[0], parts[1], self.heap(code.module()).cells);
        if rank == 1 {
            when(code, parts[2], |code| {
                let put_bytes = self.routine(code.module(), &[], Routine::PutBytes);
                code.call_into(&[], put_bytes, &[start.into(), length.into()]);
                code.ret(&[]);
                false
            });
        }
        put(code, "[");
        for_each_index(code, length, |code, index| {
            when(code, index, |code| {
                put(code, ", ");
                true
            });
            let inner = &parts[2..=rank.into()];
            let offset = inner.iter().fold(index, |offset, &length| code.binary(Binary::Mul, offset, length));
            let place = code.binary(Binary::Add, start, offset);
            if rank == 1 {
                let (element, put_short) = (code.load(cells, place), code.module().routine("put_short"));
                return code.call_into(&[], put_short, &[element.into()]);
            }
            let row = [place].into_iter().chain(inner.iter().copied()).map(Value::from);
            let row: Vec<_> = row.chain((rank == 2).then_some(Value::i64(0))).collect();
            let put_row = self.routine(code.module(), &[], Routine::PutArray(rank - 1));
            code.call_into(&[], put_row, &row);
        });
        put(code, "]");
    }

    /// SplitMix64, by Steele, Lea and Flood, with Stafford's constants. The top 53 bits are the fraction.
    fn random(&mut self, code: &mut Body) -> Register {
        let state = self.random_state(code.module());
        let old = code.load_global(state);
        let mut bits = code.binary(Binary::Add, old, 0x9e37_79b9_7f4a_7c15_u64 as i64);
        code.store_global(state, bits);
        for (shift, factor) in
            [(30_i64, Some(0xbf58_476d_1ce4_e5b9_u64)), (27, Some(0x94d0_49bb_1331_11eb)), (31, None)]
        {
            let high = code.binary(Binary::Shr, bits, shift);
            bits = code.binary(Binary::Xor, bits, high);
            bits = factor.map_or(bits, |factor| code.binary(Binary::Mul, bits, factor as i64));
        }
        let top = code.binary(Binary::Shr, bits, 11_i64);
        let whole = code.unary(Unary::IToF, top);
        code.binary(Binary::FMul, whole, 1.0 / (1_u64 << 53) as f64)
    }
}
