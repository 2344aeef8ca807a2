//! Gives each large array of `i64` the narrowest elements that hold all of its values, for a target that asks.
//! It then takes less memory and less of the cache.
//!
//! ```text
//! array @memory: [i64; 16777216]         array @memory: [i32; 16777216]
//! %a = load @memory[%b]             =>   %1 = load @memory[%b]
//!                                        %a = zext %1
//! ```

use super::features::Form;
use super::job::Job;
use super::writer::Old;
use crate::analysis::Ranges;
use crate::ir::*;
use crate::ops::UnaryOp;

/// A shorter array, or one with fewer elements than the module has instructions, has too little to gain for a program to wait for the analysis.
const MIN_LEN: u64 = 512;

pub(super) fn narrow(job: &mut Job) -> bool {
    let is_worth_it =
        |array: &Array| array.element == Element::I64 && array.max_len >= MIN_LEN.max(job.survey.size as u64);
    if !std::mem::take(&mut job.stores_narrow) || !job.module.arrays.iter().any(is_worth_it) {
        return false;
    }
    let ranges = Ranges::of(&job.module);
    let narrowest = |(id, array)| match ranges.element_bits(id) {
        _ if !is_worth_it(array) => None,
        ..=8 if job.taken.has(Form::Narrow) => Some(Element::U8),
        ..=16 if job.taken.has(Form::Narrow) => Some(Element::U16),
        ..=32 if job.taken.has(Form::I32) => Some(Element::I32),
        _ => None,
    };
    let mut elements: IndexVec<ArrayId, _> = job.module.arrays.iter_enumerated().map(narrowest).collect();
    // The two arrays of a `copy` must have the same elements.
    for inst in job.module.functions.iter().flat_map(Function::insts) {
        if let InstKind::Copy(copy) = &inst.kind {
            (elements[copy.to], elements[copy.from]) = (None, None);
        }
    }
    if elements.iter().all(Option::is_none) {
        return false;
    }

    for (array, element) in job.module.arrays.iter_mut().zip(&elements) {
        if let &Some(element) = element {
            let values: Vec<_> = array.initial_values().collect();
            array.element = element;
            array.set_initial_values(values);
        }
    }
    job.rewrite_all(|_, writer, mut old| {
        match &mut old {
            &mut Old::Inst(InstKind::Load { dst, array, index, .. })
                if let Some(element) = elements[array] =>
            {
                let loaded = writer.load(element.loaded_type(writer.type_of(index)), array, index);
                let value = writer.unsigned(loaded);
                return writer.assign(dst, value);
            }
            Old::Inst(InstKind::Store { array, value, .. }) if elements[*array] == Some(Element::I32) => {
                *value = writer.unary(UnaryOp::Wrap, *value);
            }
            Old::Inst(InstKind::Fill(fill)) if elements[fill.array] == Some(Element::I32) => {
                fill.value = writer.unary(UnaryOp::Wrap, fill.value);
            }
            _ => {}
        }
        writer.keep(old);
    });
    true
}
