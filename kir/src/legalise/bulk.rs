//! Turns `copy` and `fill` into loops: one function for each array that is filled, and each pair that is copied
//! between. Bytes move eight at a time where that is faster.

use rustc_hash::FxHashMap;

use super::bytes;
use super::features::Form;
use super::job::Job;
use super::writer::{self, Old, Writer, int};
use crate::ir::*;
use crate::ops::BinaryOp::*;

pub(super) fn lower(job: &mut Job) -> bool {
    if !job.survey.uses.has(Form::Copy) && !job.survey.uses.has(Form::Fill) {
        return false;
    }
    let (packs, taken) = (bytes::arrays_to_pack(job), job.taken);
    let goes = |inst: &InstKind| match inst {
        InstKind::Copy(copy) => !taken.has(Form::Copy) || packs[copy.to] || packs[copy.from],
        InstKind::Fill(fill) => !taken.has(Form::Fill) || packs[fill.array],
        _ => false,
    };
    if !job.module.functions.iter().flat_map(Function::insts).any(|inst| goes(&inst.kind)) {
        return false;
    }
    let (mut copies, mut fills) = (FxHashMap::default(), FxHashMap::default());
    job.rewrite_all(|job, writer, old| match old {
        Old::Inst(inst) if goes(&inst) => {
            let (callee, args) = match inst {
                InstKind::Copy(copy) => {
                    let callee = copies
                        .entry((copy.to, copy.from))
                        .or_insert_with(|| add_copy(job, copy.to, copy.from));
                    (
                        *callee,
                        [copy.to_index, copy.from_index, copy.count].map(|operand| writer.unsigned(operand)),
                    )
                }
                InstKind::Fill(fill) => {
                    let callee = fills.entry(fill.array).or_insert_with(|| add_fill(job, fill.array));
                    let is_narrow = job.module.arrays[fill.array].element.is_narrow();
                    let value = if is_narrow { writer.unsigned(fill.value) } else { fill.value };
                    (*callee, [writer.unsigned(fill.index), value, writer.unsigned(fill.count)])
                }
                _ => unreachable!("nothing else goes"),
            };
            writer.push(InstKind::call(Callee::Func(callee), [], args));
        }
        old => writer.keep(old),
    });
    true
}

/// How many elements a step moves, with the most first. Packed bytes lie in words already.
fn strides(job: &Job, array: ArrayId) -> &'static [i64] {
    let has_words = job.taken.has(Form::Bytes) || !job.taken.has(Form::Narrow);
    if job.module.arrays[array].element == Element::U8 && has_words { &[8, 1] } else { &[1] }
}

fn add_copy(job: &mut Job, to: ArrayId, from: ArrayId) -> FuncId {
    let ty = job.module.arrays[to].element.loaded_type(Type::I64);
    let function = writer::function(&[Type::I64; 3], &[], |writer, params| {
        let &[to_index, from_index, count] = params else { unreachable!("it has three parameters") };
        for (array, index) in [(to, to_index), (from, from_index)] {
            let len = job.len(writer, array);
            writer.check_range(index.into(), count.into(), len);
        }
        let transfer = |writer: &mut Writer, stride, to_index, from_index| {
            let value = load(writer, ty, from, from_index, stride);
            store(writer, to, to_index, value, stride);
        };
        // Where the ranges may overlap with the source first, the last elements must move first.
        if to == from {
            let (upward, is_downward) =
                (writer.label("upward"), writer.binary(Lt, from_index.into(), to_index.into()));
            writer.go_on_if(is_downward, upward);
            repeat(writer, strides(job, to), count, |writer, stride| {
                let [to_index, from_index] =
                    [to_index, from_index].map(|start| writer.binary(Add, start.into(), count.into()));
                transfer(writer, stride, to_index, from_index);
            });
            writer.enter(upward);
        }
        repeat(writer, strides(job, to), count, |writer, stride| {
            transfer(writer, stride, to_index.into(), from_index.into());
            [to_index, from_index].into_iter().for_each(|index| writer.update(index, Add, int(stride)));
        });
    });
    job.add_function("copy", function)
}

fn add_fill(job: &mut Job, array: ArrayId) -> FuncId {
    let ty = job.module.arrays[array].element.loaded_type(Type::I64);
    let function = writer::function(&[Type::I64, ty, Type::I64], &[], |writer, params| {
        let &[index, value, count] = params else { unreachable!("it has three parameters") };
        let len = job.len(writer, array);
        writer.check_range(index.into(), count.into(), len);
        if strides(job, array).len() > 1 {
            writer.update(value, And, int(0xff));
            writer.update(value, Mul, int(0x0101_0101_0101_0101));
        }
        repeat(writer, strides(job, array), count, |writer, stride| {
            store(writer, array, index.into(), value.into(), stride);
            writer.update(index, Add, int(stride));
        });
    });
    job.add_function("fill", function)
}

/// A loop for each stride, which takes it from `count` and does `step` for as long as it can. Then it returns.
fn repeat(writer: &mut Writer, strides: &[i64], count: Reg, mut step: impl FnMut(&mut Writer, i64)) {
    for &stride in strides {
        let [test, done] = ["test", "done"].map(|name| writer.label(name));
        writer.fall_into(test);
        let has_more = writer.binary(Lt, int(stride - 1), count.into());
        writer.go_on_if(has_more, done);
        writer.update(count, Sub, int(stride));
        step(writer, stride);
        writer.jump(test);
        writer.enter(done);
    }
    writer.end(Terminator::ret(None));
}

fn load(writer: &mut Writer, ty: Type, array: ArrayId, index: Operand, stride: i64) -> Operand {
    match stride {
        1 => writer.load(ty, array, index),
        _ => writer.value(ty, |dst| InstKind::LoadBytes { view: Element::I64, dst, array, index, offset: 0 }),
    }
}

fn store(writer: &mut Writer, array: ArrayId, index: Operand, value: Operand, stride: i64) {
    writer.push(match stride {
        1 => InstKind::store(array, index, value),
        _ => {
            InstKind::StoreBytes(Box::new(StoreBytes { view: Element::I64, array, index, offset: 0, value }))
        }
    });
}
