//! Narrow elements, and loads and stores of several bytes, for a target that lacks them.
//!
//! An array of narrow elements is *packed*: its bytes lie in an array of `i64`, lowest first, so it takes no more
//! memory than before. Each access calls a function that checks the index and then moves the bits as an `i64`.
//! Where the target has arrays of bytes, that function moves them one by one.

use rustc_hash::FxHashMap;

use super::features::Form;
use super::job::Job;
use super::writer::{self, Old, Writer, int};
use crate::ir::*;
use crate::ops::BinaryOp::*;
use crate::ops::UnaryOp::{FromBits, SExt8, SExt16, ToBits, Wrap};
use crate::verify::{MAX_ARRAY_BYTES, MAX_INITIAL_BYTES};

/// Elements of 32 bits that the target lacks are simply widened, unless that would pass the limits of KIR.
pub(super) fn arrays_to_pack(job: &Job) -> IndexVec<ArrayId, bool> {
    let widened_size =
        |array: &Array| array.element.ty().map_or(array.element, |ty| job.kept_as(ty).into()).size() as u64;
    let is_crowded = job.module.arrays.iter().map(|array| array.len * widened_size(array)).sum::<u64>()
        > MAX_INITIAL_BYTES;
    let packs = |array: &Array| match array.element.ty() {
        None => !job.taken.has(Form::Narrow),
        Some(ty) => job.kept_as(ty) != ty && (is_crowded || array.max_len * 8 > MAX_ARRAY_BYTES),
    };
    job.module.arrays.iter().map(packs).collect()
}

pub(super) fn lower(job: &mut Job) -> bool {
    let (packs, uses_bytes) = (arrays_to_pack(job), job.survey.uses.has(Form::Bytes));
    let taken = job.taken;
    let view_goes = |view: Element| {
        !taken.has(Form::Bytes) || view.ty().and_then(Form::of).is_some_and(|form| !taken.has(form))
    };
    let has_view_that_goes = |inst: &Inst| match &inst.kind {
        InstKind::LoadBytes { view, .. } => view_goes(*view),
        InstKind::StoreBytes(store) => view_goes(store.view),
        _ => false,
    };
    let may_lack_view = uses_bytes && Element::ALL.into_iter().any(view_goes);
    let functions = &job.module.functions;
    if !(packs.contains(&true)
        || may_lack_view && functions.iter().flat_map(Function::insts).any(has_view_that_goes))
    {
        return false;
    }

    let packed = packs.iter_enumerated().map(|(id, &packs)| packs.then(|| pack(job, id))).collect();
    let mut memory = Memory { packed, functions: FxHashMap::default() };
    job.rewrite_all(|job, writer, old| {
        let element = |array: ArrayId| memory.packed[array].expect("the array is packed").element;
        match old {
            Old::Inst(InstKind::Load { dst, array, index, .. }) if packs[array] => {
                memory.load(job, writer, Place { array, view: element(array), index, offset: 0 }, dst)
            }
            Old::Inst(InstKind::Store { array, index, value, .. }) if packs[array] => {
                memory.store(job, writer, Place { array, view: element(array), index, offset: 0 }, value)
            }
            Old::Inst(InstKind::LoadBytes { view, dst, array, index, offset })
                if packs[array] || view_goes(view) =>
            {
                memory.load(job, writer, Place { array, view, index, offset }, dst)
            }
            Old::Inst(InstKind::StoreBytes(store)) if packs[store.array] || view_goes(store.view) => {
                let StoreBytes { view, array, index, offset, value } = *store;
                memory.store(job, writer, Place { array, view, index, offset }, value)
            }
            Old::Inst(InstKind::Len { dst, array }) if packs[array] => {
                let len = memory.len(job, writer, array);
                writer.assign(dst, len);
            }
            Old::Inst(InstKind::Grow { dst, array, count }) if packs[array] => {
                let (callee, count) = (memory.function(job, array, Access::Grow), writer.unsigned(count));
                writer.push(InstKind::call(Callee::Func(callee), [dst], [count]));
            }
            old => writer.keep(old),
        }
    });
    true
}

/// What an array was before it was packed.
#[derive(Clone, Copy)]
struct Packed {
    element: Element,
    max_len: u64,
    /// Holds the length, if that can change.
    len: Option<GlobalId>,
}

fn pack(job: &mut Job, id: ArrayId) -> Packed {
    let array = &mut job.module.arrays[id];
    let (Array { element, len, max_len, .. }, can_grow) = (&*array, array.can_grow());
    let (element, len, max_len) = (*element, *len, *max_len);
    let words = |count: u64| (count * element.size() as u64).div_ceil(8);
    (array.element, array.len, array.max_len) = (Element::I64, words(len), words(max_len));
    array.initial.resize(array.initial.len().next_multiple_of(8), 0);
    Packed { element, max_len, len: can_grow.then(|| job.add_global("len", Const::i64(len as i64))) }
}

struct Place {
    array: ArrayId,
    view: Element,
    index: Operand,
    offset: u32,
}

/// A load or a store has the number of its bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Access {
    Load(i64),
    Store(i64),
    Grow,
}

struct Memory {
    packed: IndexVec<ArrayId, Option<Packed>>,
    functions: FxHashMap<(ArrayId, Access), FuncId>,
}

impl Memory {
    fn load(&mut self, job: &mut Job, writer: &mut Writer, place: Place, dst: Reg) {
        let callee = self.function(job, place.array, Access::Load(place.view.size() as i64));
        let index = writer.unsigned(place.index);
        let mut value = writer.call(Type::I64, callee, [index, int(place.offset.into())]);
        let ty = writer.type_of(dst.into());
        let steps = [
            (place.view == Element::I8, SExt8),
            (place.view == Element::I16, SExt16),
            (ty.width() == 32, Wrap),
            (ty.is_float(), FromBits),
        ];
        steps.into_iter().filter(|&(applies, _)| applies).for_each(|(_, op)| value = writer.unary(op, value));
        writer.assign(dst, value);
    }

    fn store(&mut self, job: &mut Job, writer: &mut Writer, place: Place, value: Operand) {
        let callee = self.function(job, place.array, Access::Store(place.view.size() as i64));
        let bits = if writer.type_of(value).is_float() { writer.unary(ToBits, value) } else { value };
        let args = [writer.unsigned(place.index), int(place.offset.into()), writer.unsigned(bits)];
        writer.push(InstKind::call(Callee::Func(callee), [], args));
    }

    fn len(&self, job: &Job, writer: &mut Writer, array: ArrayId) -> Operand {
        match self.packed[array] {
            Some(Packed { len: Some(global), .. }) => writer.load_global(Type::I64, global),
            Some(Packed { max_len, .. }) => int(max_len as i64),
            None => job.len(writer, array),
        }
    }

    fn function(&mut self, job: &mut Job, array: ArrayId, access: Access) -> FuncId {
        if let Some(&known) = self.functions.get(&(array, access)) {
            return known;
        }
        let (name, param_count, results): (_, _, &[_]) = match access {
            Access::Load(_) => ("load", 2, &[Type::I64]),
            Access::Store(_) => ("store", 3, &[]),
            Access::Grow => ("grow", 1, &[Type::I64]),
        };
        let function = writer::function(&[Type::I64; 3][..param_count], results, |writer, params| {
            let len = self.len(job, writer, array);
            let (Access::Load(size) | Access::Store(size)) = access else {
                return grow(
                    writer,
                    array,
                    self.packed[array].expect("the array is packed"),
                    len,
                    params[0].into(),
                );
            };
            let scale = self.packed[array].map_or(1, |packed| packed.element.size() as i64);
            let reach = writer.binary(Add, params[1].into(), int(size / scale));
            writer.check_range(params[0].into(), reach, len);
            let index = writer.binary(Add, params[0].into(), params[1].into());
            let start = writer.binary(Shl, index, int(scale.ilog2().into()));
            let bytes = Bytes { array, start, size, may_straddle: size > scale };
            let result = match (params.get(2), self.packed[array]) {
                (None, Some(_)) => Some(bytes.load_packed(writer)),
                (None, None) => Some(bytes.load_singly(writer)),
                (Some(&value), packed) => {
                    let store = if packed.is_some() { Bytes::store_packed } else { Bytes::store_singly };
                    store(bytes, writer, value.into());
                    None
                }
            };
            writer.ret(result);
        });
        let id = job.add_function(name, function);
        self.functions.insert((array, access), id);
        id
    }
}

fn grow(writer: &mut Writer, array: ArrayId, packed: Packed, len: Operand, count: Operand) {
    let failed = writer.label("failed");
    let room = writer.binary(Sub, int(packed.max_len as i64), len);
    let fits = writer.binary(ULe, count, room);
    writer.go_on_if(fits, failed);
    if let Some(global) = packed.len {
        let new_len = writer.binary(Add, len, count);
        let bytes = writer.binary(Mul, new_len, int(packed.element.size() as i64));
        let padded = writer.binary(Add, bytes, int(7));
        let words = writer.binary(Shr, padded, int(3));
        let old_words = writer.value(Type::I64, |dst| InstKind::Len { dst, array });
        let count = writer.binary(Sub, words, old_words);
        let answer = writer.value(Type::I64, |dst| InstKind::Grow { dst, array, count });
        let has_grown = writer.binary(Lt, int(-1), answer);
        writer.go_on_if(has_grown, failed);
        writer.store_global(global, new_len);
    }
    writer.ret([len]);
    writer.enter(failed);
    writer.ret([int(-1)]);
}

/// Bytes that are known to be in range.
#[derive(Clone, Copy)]
struct Bytes {
    array: ArrayId,
    start: Operand,
    size: i64,
    /// Whether they may lie in two words.
    may_straddle: bool,
}

impl Bytes {
    fn mask(self) -> Operand {
        int((u64::MAX >> (64 - 8 * self.size)) as i64)
    }

    /// The index of each word that may hold some, and the place of the first byte as a count of bits modulo 64.
    /// The second word is the first again if they lie in one.
    fn words(self, writer: &mut Writer) -> (Operand, Option<Operand>, Operand) {
        let second = self.may_straddle.then(|| {
            let last = writer.binary(Add, self.start, int(self.size - 1));
            writer.binary(Shr, last, int(3))
        });
        (writer.binary(Shr, self.start, int(3)), second, writer.binary(Shl, self.start, int(3)))
    }

    fn load_packed(self, writer: &mut Writer) -> Operand {
        let (first, second, shift) = self.words(writer);
        let word = writer.load(Type::I64, self.array, first);
        let mut bits = writer.binary(Shr, word, shift);
        if let Some(second) = second {
            let word = writer.load(Type::I64, self.array, second);
            let rest = shift_by_rest(writer, Shl, word, shift);
            bits = writer.binary(Xor, bits, rest);
        }
        writer.binary(And, bits, self.mask())
    }

    fn store_packed(self, writer: &mut Writer, value: Operand) {
        let (first, second, shift) = self.words(writer);
        let placed = [value, self.mask()].map(|bits| writer.binary(Shl, bits, shift));
        self.merge(writer, first, placed);
        if let Some(second) = second {
            let placed = [value, self.mask()].map(|bits| shift_by_rest(writer, Shr, bits, shift));
            self.merge(writer, second, placed);
        }
    }

    /// Gives the word at `index` those bits of `value` that `mask` has.
    fn merge(self, writer: &mut Writer, index: Operand, [value, mask]: [Operand; 2]) {
        let word = writer.load(Type::I64, self.array, index);
        let difference = writer.binary(Xor, word, value);
        let flips = writer.binary(And, difference, mask);
        let value = writer.binary(Xor, word, flips);
        writer.push(InstKind::store(self.array, index, value));
    }

    fn load_singly(self, writer: &mut Writer) -> Operand {
        (0..self.size).fold(int(0), |below, place| {
            let index = writer.binary(Add, self.start, int(place));
            let byte = writer.load(Type::I64, self.array, index);
            let placed = writer.binary(Shl, byte, int(8 * place));
            writer.binary(Xor, placed, below)
        })
    }

    fn store_singly(self, writer: &mut Writer, bits: Operand) {
        for place in 0..self.size {
            let (index, value) =
                (writer.binary(Add, self.start, int(place)), writer.binary(Shr, bits, int(8 * place)));
            writer.push(InstKind::store(self.array, index, value));
        }
    }
}

/// Shifts by 64 less `shift`. It takes two steps, since one shift by 64 would change nothing.
fn shift_by_rest(writer: &mut Writer, op: crate::ops::BinaryOp, bits: Operand, shift: Operand) -> Operand {
    let (once, rest) = (writer.binary(op, bits, int(1)), writer.binary(Xor, shift, int(63)));
    writer.binary(op, once, rest)
}
