//! The ops on `i64`, in terms of those on `i32` and `f64`. Each gives the low and the high half of its result.

use super::pair::{Pair, ZERO, apply, is_short, word};
use crate::analysis::Interval;
use crate::ir::*;
use crate::legalise::writer::Writer;
use crate::ops::BinaryOp::{self, *};
use crate::ops::UnaryOp::{self, *};

type Halves = [Operand; 2];

const WORD: f64 = (1u64 << 32) as f64;

/// Below this, the quotient of two floats truncates to that of the integers.
const EXACT_BITS: u32 = 52;

pub(super) fn binary(writer: &mut Writer, op: BinaryOp, a: Pair, b: Pair, result: Interval) -> Halves {
    match op {
        And | Or | Xor => [apply(writer, op, a.low, b.low), apply(writer, op, a.high, b.high)],
        Add | Sub => {
            let low = apply(writer, op, a.low, b.low);
            let carry = apply(writer, ULt, if op == Add { low } else { a.low }, b.low);
            let highs = apply(writer, op, a.high, b.high);
            [low, apply(writer, op, highs, carry)]
        }
        Mul => multiply(writer, a, b),
        Shl | Shr | Sar => shift(writer, op, a, b.low),
        Div | Rem | UDiv | URem => divide(writer, op, a, b, result),
        _ if op.is_comparison() => [compare(writer, op, a, b), ZERO],
        _ => whole(writer, op, a, b),
    }
}

fn whole(writer: &mut Writer, op: BinaryOp, a: Pair, b: Pair) -> Halves {
    let [a, b] = [a, b].map(|pair| pair.joined(writer));
    let result = writer.binary(op, a, b);
    Pair::split(writer, result)
}

fn compare(writer: &mut Writer, op: BinaryOp, a: Pair, b: Pair) -> Operand {
    let (on_highs, on_lows) = match op {
        Lt => (Lt, ULt),
        Le => (Lt, ULe),
        ULe => (ULt, ULe),
        _ => (op, op),
    };
    if is_short(a.bounds) && is_short(b.bounds) {
        writer.binary(op, a.low, b.low)
    } else if a.high == b.high {
        writer.binary(on_lows, a.low, b.low)
    } else if op == Lt && b.low == ZERO || op == Le && a.low == ZERO {
        // The low halves cannot change what the high ones say.
        writer.binary(op, a.high, b.high)
    } else if let Eq | Ne = op {
        let [lows, highs] = [(a.low, b.low), (a.high, b.high)].map(|(a, b)| apply(writer, Xor, a, b));
        let difference = apply(writer, Or, lows, highs);
        writer.binary(op, difference, ZERO)
    } else {
        let are_near = writer.binary(Eq, a.high, b.high);
        let (lows, highs) = (apply(writer, on_lows, a.low, b.low), apply(writer, on_highs, a.high, b.high));
        writer.select(are_near, lows, highs)
    }
}

/// The product of the low halves as floats is off by 2^11 at most, so it tells how often it has wrapped.
fn multiply(writer: &mut Writer, a: Pair, b: Pair) -> Halves {
    let low = writer.binary(Mul, a.low, b.low);
    let [x, y, rest] = [a.low, b.low, low].map(|half| writer.unary(UToF, half));
    let steps = [(FMul, y), (FSub, rest), (FMul, Operand::float(1.0 / WORD)), (FAdd, Operand::float(0.5))];
    let wraps = steps.into_iter().fold(x, |value, (op, operand)| writer.binary(op, value, operand));
    let wraps = writer.unary(FToU32, wraps);
    let crossed = [(a.low, b.high), (a.high, b.low)].map(|(a, b)| apply(writer, Mul, a, b));
    [low, crossed.into_iter().fold(wraps, |sum, term| apply(writer, Add, sum, term))]
}

/// Bits leave the half `from`, and enter the other. A count of 32 or more moves a whole half too.
fn shift(writer: &mut Writer, op: BinaryOp, a: Pair, count: Operand) -> Halves {
    let (from, to, onward, back) =
        if op == Shl { (a.low, a.high, Shl, Shr) } else { (a.high, a.low, Shr, Shl) };
    let (is_far, count) = (writer.binary(And, count, word(32)), writer.binary(And, count, word(31)));
    let left = apply(writer, op, from, count);
    let crossing = match count.as_int() {
        Some(0) => ZERO,
        Some(count) => apply(writer, back, from, word(32 - count as i32)),
        None => {
            let (once, rest) = (apply(writer, back, from, word(1)), writer.binary(Xor, count, word(31)));
            apply(writer, back, once, rest)
        }
    };
    let kept = apply(writer, onward, to, count);
    let entered = apply(writer, Or, kept, crossing);
    let emptied = if op == Sar { apply(writer, Sar, from, word(31)) } else { ZERO };
    let [from, to] = [(emptied, left), (left, entered)].map(|(far, near)| match is_far.as_int() {
        Some(0) => near,
        Some(_) => far,
        None => writer.select(is_far, far, near),
    });
    if op == Shl { [from, to] } else { [to, from] }
}

fn divide(writer: &mut Writer, op: BinaryOp, a: Pair, b: Pair, result: Interval) -> Halves {
    let (is_signed, is_quotient) = (matches!(op, Div | Rem), matches!(op, Div | UDiv));
    if is_signed && is_short(a.bounds) && is_short(b.bounds) && (op == Rem || a.bounds.low > i32::MIN.into())
    {
        let low = writer.binary(op, a.low, b.low);
        return [low, writer.binary(Sar, low, word(31))];
    }
    if a.high == ZERO && b.high == ZERO {
        return [writer.binary(if is_quotient { UDiv } else { URem }, a.low, b.low), ZERO];
    }
    let by_floats = |writer: &mut Writer| {
        let [a, b] = [a, b].map(|pair| pair.float(writer, is_signed));
        let quotient = writer.binary(FDiv, a, b);
        let mut exact = writer.unary(Trunc, quotient);
        if !is_quotient {
            let taken = writer.binary(FMul, exact, b);
            exact = writer.binary(FSub, a, taken);
        }
        of_exact_float(writer, exact, result)
    };
    // Either bound is a multiple of 2^32, so the high half alone tells.
    let (least, end) = (if is_signed { -1i128 << EXACT_BITS } else { 0 }, 1i128 << EXACT_BITS);
    let mut tests = Vec::new();
    for pair in [a, b].into_iter().filter(|pair| pair.bounds.low < least || pair.bounds.high >= end) {
        let raised = apply(writer, Sub, pair.high, word((least >> 32) as i32));
        tests.push(writer.binary(ULt, raised, word(((end - least) >> 32) as i32)));
    }
    tests.extend((b.bounds.low <= 0 && b.bounds.high >= 0).then(|| b.condition(writer)));
    either(writer, &tests, by_floats, |writer| whole(writer, op, a, b))
}

fn of_exact_float(writer: &mut Writer, value: Operand, bounds: Interval) -> Halves {
    if is_short(bounds) {
        let low = writer.unary(FToI32, value);
        return [low, writer.binary(Sar, low, word(31))];
    }
    let scaled = writer.binary(FMul, value, Operand::float(1.0 / WORD));
    let high = writer.unary(Floor, scaled);
    let above = writer.binary(FMul, high, Operand::float(WORD));
    let low = writer.binary(FSub, value, above);
    [writer.unary(FToU32, low), writer.unary(FToI32, high)]
}

/// `op` is `ftoi` or `toindex`, which agree on all that fits.
pub(super) fn truncate(writer: &mut Writer, op: UnaryOp, value: Operand) -> Halves {
    let size = writer.unary(FAbs, value);
    let large = |writer: &mut Writer| {
        let whole = writer.unary(Trunc, value);
        of_exact_float(writer, whole, Interval::any(Type::I64))
    };
    let beyond = |writer: &mut Writer| {
        let whole = writer.unary(op, value);
        Pair::split(writer, whole)
    };
    let is_small = writer.binary(FLt, size, Operand::float(WORD / 2.0));
    either(
        writer,
        &[is_small],
        |writer| of_exact_float(writer, value, Interval::any(Type::I32)),
        |writer| {
            let fits = writer.binary(FLt, size, Operand::float(WORD * WORD / 2.0));
            either(writer, &[fits], large, beyond)
        },
    )
}

/// What `usual` gives if all the tests hold, and else what `rare` does.
fn either(
    writer: &mut Writer,
    tests: &[Operand],
    usual: impl FnOnce(&mut Writer) -> Halves,
    rare: impl FnOnce(&mut Writer) -> Halves,
) -> Halves {
    if tests.is_empty() {
        return usual(writer);
    }
    let (results, [otherwise, after]) =
        ([Type::I32; 2].map(|ty| writer.reg(ty)), ["rare", "halved"].map(|name| writer.label(name)));
    let finish = |writer: &mut Writer, halves: Halves| {
        results.into_iter().zip(halves).for_each(|(dst, src)| writer.push(InstKind::Mov { dst, src }));
        writer.jump(after);
    };
    tests.iter().for_each(|&test| writer.go_on_if(test, otherwise));
    let halves = usual(writer);
    finish(writer, halves);
    writer.enter(otherwise);
    let halves = rare(writer);
    finish(writer, halves);
    writer.enter(after);
    results.map(Operand::Reg)
}
