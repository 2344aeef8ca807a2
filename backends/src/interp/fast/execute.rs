//! What each action computes, by way of `kir::eval`. Each function is compiled once for each step that
//! uses it, with the step's op and type as constants.

use std::hint::select_unpredictable;

use kir::eval::{self, Trap};
use kir::ir::{Const, Element, Type};
use kir::ops::{BinaryOp, UnaryOp};

use super::action::{Indexing, Work};
use super::cpu::{At, Pause};

/// Whether the op jumps to its target.
type Outcome = Result<bool, Pause>;

/// The function that does the work of a step.
pub const fn meaning<const STEP: usize>() -> fn(At<STEP>) -> Outcome {
    macro_rules! by_size {
        ($function:ident, $element:expr) => {
            match $element.size() {
                1 => $function::<STEP, 1>,
                2 => $function::<STEP, 2>,
                4 => $function::<STEP, 4>,
                8 => $function::<STEP, 8>,
                _ => panic!("no element has this size"),
            }
        };
    }
    match At::<STEP>::WORK {
        Work::Copy(_) => copy,
        Work::Select(_) => select,
        Work::Unary(..) => unary,
        Work::Whole(_) => whole,
        Work::Binary(..) => binary,
        Work::Masked(_) => masked,
        Work::Load(_, element, _) => by_size!(load, element),
        Work::Store(_, element) => by_size!(store, element),
        Work::Maths => maths,
        Work::Rare => rare,
        Work::Branch(..) => branch,
        Work::Within => within,
        Work::Count(..) => count,
        Work::Control(_) => panic!("the processor does this itself"),
    }
}

/// Gives `$details` of the step's work, when the step is compiled.
macro_rules! detail {
    ($work:pat => $details:expr) => {
        const {
            let $work = At::<STEP>::WORK else { panic!("the step has other work") };
            $details
        }
    };
}

/// An optimised build inlines each of these, so that a handler is one piece of code. Any other build
/// would only take longer to compile.
macro_rules! inlined {
    ($($function:item)*) => { $(#[cfg_attr(not(debug_assertions), inline(always))] $function)* };
}

inlined! {
    fn eval_unary(op: UnaryOp, arg: Const) -> Const {
        eval::unary(op, arg)
    }

    fn eval_binary(op: BinaryOp, lhs: Const, rhs: Const) -> Result<Const, Trap> {
        eval::binary(op, lhs, rhs)
    }

    fn copy<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        at.give(at.a());
        Ok(false)
    }

    fn select<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        let (then, otherwise) = at.choices();
        let bits = select_unpredictable(at.a().bits() != 0, then, otherwise);
        at.give(Const::from_bits(detail!(Work::Select(ty) => ty), bits));
        Ok(false)
    }

    fn unary<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        at.give(eval_unary(detail!(Work::Unary(op, _) => op), at.a()));
        Ok(false)
    }

    fn whole<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        at.give(at.whole());
        Ok(false)
    }

    fn binary<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        at.give(eval_binary(detail!(Work::Binary(op, _) => op), at.a(), at.b())?);
        Ok(false)
    }

    fn masked<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        let result = eval_binary(detail!(Work::Masked(op) => op), at.a(), at.b())?;
        at.give(Const::from_bits(Type::I64, result.bits() & at.wide()));
        Ok(false)
    }

    fn element<'a, const STEP: usize, const SIZE: usize>(
        at: &'a mut At<STEP>,
        indexing: Indexing,
    ) -> Option<&'a mut [u8; SIZE]> {
        let (index, offset) = (at.a().bits(), u64::from(at.number()));
        match indexing {
            Indexing::Elements => at.array().pieces().get_mut(usize::try_from(index).ok()?),
            Indexing::Bytes => {
                let end = usize::try_from(index.checked_add(offset + SIZE as u64)?).ok()?;
                at.array().bytes().get_mut(..end)?.last_chunk_mut()
            }
        }
    }

    fn load<const STEP: usize, const SIZE: usize>(mut at: At<STEP>) -> Outcome {
        let (indexing, view, ty): (_, Element, _) = detail!(Work::Load(indexing, view, ty) => (indexing, view, ty));
        let bytes = *element::<STEP, SIZE>(&mut at, indexing).ok_or(Trap::IndexOutOfRange)?;
        at.give(Const::read(view, ty, &bytes));
        Ok(false)
    }

    fn store<const STEP: usize, const SIZE: usize>(mut at: At<STEP>) -> Outcome {
        let (value, indexing) = (at.b(), detail!(Work::Store(indexing, _) => indexing));
        value.write(element::<STEP, SIZE>(&mut at, indexing).ok_or(Trap::IndexOutOfRange)?);
        Ok(false)
    }

    fn maths<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        let (a, b, number) = (at.a().float(), at.b().float(), at.number());
        let result = at.call_out().0.maths(number)(a, b);
        at.give(Const::f64(result));
        Ok(false)
    }

    fn rare<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        let number = at.number();
        let (outside, cells, arrays) = at.call_out();
        if outside.goes_on_after(number, cells, arrays) { Ok(false) } else { Err(Pause::Ended) }
    }

    fn branch<const STEP: usize>(at: At<STEP>) -> Outcome {
        Ok(eval_binary(detail!(Work::Branch(op, _) => op), at.a(), at.b())?.bits() != 0)
    }

    fn within<const STEP: usize>(at: At<STEP>) -> Outcome {
        Ok(at.a().bits().wrapping_sub(at.wide()) <= at.b().bits())
    }

    fn count<const STEP: usize>(mut at: At<STEP>) -> Outcome {
        let (op, ty) = detail!(Work::Count(op, ty) => (op, ty));
        let holds = eval_binary(op, at.a(), at.b())?.bits() != 0;
        let (counter, increment) = at.addends(ty);
        at.give(eval_binary(if ty.is_float() { BinaryOp::FAdd } else { BinaryOp::Add }, counter, increment)?);
        Ok(holds)
    }
}
