//! Arrays that grow, for a target whose arrays do not. Each gets its room at the start, and a global holds its
//! length, which every access checks first. Nothing writes past that length, so new elements are zero.

use super::features::Form;
use super::job::Job;
use super::writer::{Old, Writer, int};
use crate::ir::*;
use crate::ops::BinaryOp::{Add, Sub, ULe};
use crate::verify::MAX_INITIAL_BYTES;

/// What all the arrays together may grow by. Past their share, `grow` fails as it does when a host has no more.
const MAX_ROOM_BYTES: u64 = 128 << 20;

/// For each array that could grow, the global with its length.
type Lengths = IndexVec<ArrayId, Option<GlobalId>>;

pub(super) fn reserve(job: &mut Job) -> bool {
    if !job.must_remove(Form::Grow) {
        return false;
    }
    let mut lengths = Lengths::new();
    for id in job.module.arrays.indices() {
        let (can_grow, len) = (job.module.arrays[id].can_grow(), job.module.arrays[id].len);
        lengths.push(can_grow.then(|| job.add_global("len", Const::i64(len as i64))));
    }
    share_room(job);
    job.rewrite_all(|job, writer, old| match old {
        Old::Inst(InstKind::Len { dst, array }) => {
            let len = length(job, writer, &lengths, array);
            writer.assign(dst, len);
        }
        Old::Inst(InstKind::Grow { dst, array, count }) => {
            let (old_len, count) = (length(job, writer, &lengths, array), writer.unsigned(count));
            let room = writer.binary(Sub, int(job.module.arrays[array].len as i64), old_len);
            let fits = writer.binary(ULe, count, room);
            if let Some(global) = lengths[array] {
                let added = writer.select(fits, count, int(0));
                let new_len = writer.binary(Add, old_len, added);
                writer.store_global(global, new_len);
            }
            writer.push(InstKind::select(dst, fits, old_len, int(-1)));
        }
        Old::Inst(inst) => {
            for (array, index, count) in
                ranges(&job.module, &inst).into_iter().filter(|range| lengths[range.0].is_some())
            {
                let (index, count) = (writer.unsigned(index), writer.unsigned(count));
                let len = length(job, writer, &lengths, array);
                writer.check_range(index, count, len);
            }
            writer.push(inst);
        }
        end => writer.keep(end),
    });
    true
}

fn length(job: &Job, writer: &mut Writer, lengths: &Lengths, array: ArrayId) -> Operand {
    match lengths[array] {
        Some(global) => writer.load_global(Type::I64, global),
        None => job.len(writer, array),
    }
}

/// Fixes each array at the length that it can have. Those that want little are served first, and the rest share
/// what is left.
fn share_room(job: &mut Job) {
    // Later rewrites widen the elements that the target lacks, and pack narrow ones into whole words.
    let kept_as = Type::ALL.map(|ty| Element::of(job.kept_as(ty)));
    let size = |element: Element| element.ty().map_or(element, |ty| kept_as[ty as usize]).size();
    let bytes = |array: &Array, len: u64| len * size(array.element) as u64;
    let arrays = &mut job.module.arrays;
    let used: u64 = arrays.iter().map(|array| bytes(array, array.len) + 8).sum();
    let mut left = MAX_ROOM_BYTES.min(MAX_INITIAL_BYTES.saturating_sub(used));
    let mut growing: Vec<&mut Array> = arrays.iter_mut().filter(|array| array.can_grow()).collect();
    growing.sort_by_key(|array| bytes(array, array.max_len - array.len));
    for (waiting, array) in (1..=growing.len() as u64).rev().zip(growing) {
        let room = (array.max_len - array.len).min(left / waiting / bytes(array, 1));
        left -= bytes(array, room);
        array.len += room;
        array.max_len = array.len;
    }
}

/// The array, the index and the count of each run of elements that must be in range for `inst`.
fn ranges(module: &Module, inst: &InstKind) -> Vec<(ArrayId, Operand, Operand)> {
    let reach = |offset: u32, view: Element| int(i64::from(offset) + view.size() as i64);
    match *inst {
        InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } => {
            vec![(array, index, int(1))]
        }
        InstKind::LoadBytes { view, array, index, offset, .. } => vec![(array, index, reach(offset, view))],
        InstKind::StoreBytes(ref store) => vec![(store.array, store.index, reach(store.offset, store.view))],
        InstKind::Copy(ref copy) => {
            vec![(copy.to, copy.to_index, copy.count), (copy.from, copy.from_index, copy.count)]
        }
        InstKind::Fill(ref fill) => vec![(fill.array, fill.index, fill.count)],
        InstKind::Call(ref call) => {
            let params: &[Param] = match call.callee {
                Callee::Extern(id) => &module.externs[id].params,
                Callee::Host(host) => host.params(),
                Callee::Func(_) | Callee::Indirect => &[],
            };
            let places = (0..params.len()).filter(|&position| params[position] == Param::Ptr);
            let count = |position: usize| match call.callee {
                Callee::Host(_) => call.operands[position + 1],
                _ => int(0),
            };
            call.arrays.iter().zip(places).map(|(&array, at)| (array, call.operands[at], count(at))).collect()
        }
        _ => Vec::new(),
    }
}
