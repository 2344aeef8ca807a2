//! The tables of tiles. A tile covers both widths unless it says `for` which, and its name is that of the
//! wide form. An op that has no tile among the basic ones is left to the legaliser.

use kir::ir::Element;
use kir::ops::BinaryOp;

use super::op::Size::Qword;
use super::op::{BitOp, Comparison, Cond, Count, FloatOp, IntOp, Op, Predicate, Rounding, Sign, Size, Test};
use super::processor::Goal::*;
use super::processor::{Form, Processor, Sum};
use crate::machine::mir::{self, Arg};
use crate::machine::registers::Class;
use crate::machine::select::Want::{As, Float, Int};
use crate::machine::select::{self, Operator, Shape, Value, fits_offset, is_whole_power_of_two, tiles};

type Tile = select::Tile<Processor>;
type Builder<'a> = select::Builder<'a, Processor>;
type Match<'a> = select::Match<'a, Form>;

/// The basic ones alone cover every tree. With `is_tiling` come those that let one instruction do the work of several.
pub fn all(
    Processor { has_avx, has_bmi }: Processor,
    is_tiling: bool,
) -> impl Iterator<Item = &'static Tile> {
    let basic = [(BASIC, true), (BASIC_AVX, has_avx), (BASIC_BMI, has_bmi)];
    let tables = basic.into_iter().chain([(COMBINING, is_tiling), (COMBINING_AVX, is_tiling && has_avx)]);
    tables.filter(|&(_, is_available)| is_available).flat_map(|(table, _)| table)
}

const BASIC: &[Tile] = tiles! {
    "" Reg <- node(Register), 0;
    "" Place <- node(Word), 0, |_, m| m.named();
    "" Place <- node(Element; As(Index)), 0, |b, m| b.place(m.array(), sum(m, 0));
    "" Index <- chain(Reg), 0, |_, m| scaled(m, 0, 1);
    "" RegOrMem <- chain(Reg), 0;
    "" RegOrImm <- chain(Reg), 0;
    "" Any <- chain(RegOrMem), 0;
    "" Truth <- chain(Flags), 0;

    "mov" Reg <- constant(Int(|_| true)), 2, |b, m| b.register_with(m.constant(0));
    "movsd" Reg <- constant(Float(|_| true)), 2, |b, m| b.register_with(m.constant(0));
    "mov|movzx" Reg <- node(Load | LoadNarrow; As(Place)), 2, |b, m| unary(b, m, Op::Load(m.element(), size(m)));
    "mov" Done <- node(Store; As(Place), As(RegOrImm)), 2,
        |b, m| b.push(mir::Op::Store(Op::Store(m.element())), None, &[m.arg(0), m.arg(1)]);
    "lea" Reg <- node(Address; As(Place)), 2, |b, m| unary(b, m, Op::Address);
    "jcc" Done <- node(Guard; As(Truth)), 0, |b, m| jump_if(b, m, |test| mir::Op::Guard(test, m.trap()));
    "jcc" Done <- node(Branch; As(Truth)), 0, |b, m| jump_if(b, m, mir::Op::Branch);

    "add|sub|and|or|xor" Reg <- binary(Add | Sub | And | Or | Xor; As(Reg), As(Any)), 2, |b, m| int(b, m, m.arg(1));
    "imul" Reg <- binary(Mul; As(Reg), As(Any)), 5, |b, m| int(b, m, m.arg(1));
    "idiv|div" Reg <- binary(Div | UDiv; As(RegOrMem), As(RegOrMem)), 40, |b, m| binary(b, m, Op::Div(sign(m), size(m)));
    "idiv|div" Reg <- binary(Rem | URem; As(RegOrMem), As(RegOrMem)), 40, |b, m| binary(b, m, Op::Rem(sign(m), size(m)));
    "shl|shr|sar" Reg <- binary(Shl | Shr | Sar; As(Reg), As(Reg)), 3,
        |b, m| binary(b, m, if b.machine.has_bmi { Op::Int } else { Op::ShiftByCl }(IntOp::of(m.binary()), size(m)));
    "rol|ror" Reg <- binary(RotL | RotR; As(Reg), As(Reg)), 3, |b, m| binary(b, m, Op::ShiftByCl(IntOp::of(m.binary()), size(m)));
    "movsx" Reg <- unary(SExt8; As(RegOrMem)), 2, |b, m| unary(b, m, Op::Load(Element::I8, size(m)));
    "movsx" Reg <- unary(SExt16; As(RegOrMem)), 2, |b, m| unary(b, m, Op::Load(Element::I16, size(m)));
    "movsxd|mov" Reg <- unary(SExt | Wrap; As(RegOrMem)), 2, |b, m| unary(b, m, Op::Load(Element::I32, result_size(m)));
    "" Reg <- unary(ZExt; As(Reg)), 0;
    "cmp" Flags <- binary(Eq | Ne | Lt | Le | ULt | ULe; As(Reg), As(Any)), 2, |_, m| compare_ints(m, false);
    "test" Truth <- chain(Reg), 2, |_, m| any_bit(result_size(m), m.arg(0), m.arg(0));
    "setcc" Reg <- chain(Flags), 4, |b, m| b.compute(Class::Int, Op::Set(test(m).0), &test(m).1);
    "cmov" Reg <- node(Select; As(Truth), As(RegOrImm), As(RegOrImm)) for I64, 4, |b, m| select_int(b, m);
    "cmov" Reg <- node(Select; As(Truth), As(RegOrImm), As(RegOrImm)) for I32, 4, |b, m| select_int(b, m);

    "addsd|subsd|mulsd|divsd" Reg <- binary(FAdd | FSub | FMul | FDiv; As(Reg), As(RegOrMem)), 4,
        |b, m| binary(b, m, Op::Float(float_op(m), size(m)));
    "call fmod" Reg <- binary(FMod; As(RegOrMem), As(RegOrMem)) for F64, 60, |b, m| b.fmod(m.arg(0), m.arg(1));
    "minsd both ways|maxsd both ways" Reg <- binary(FMin | FMax; As(Reg), As(Reg)), 14,
        |b, m| b.extremum(float_op(m), size(m), m.arg(0), m.arg(1));
    "minsd both ways|maxsd both ways" Reg <- binary(FMinimum | FMaximum; As(Reg), As(Reg)), 14,
        |b, m| b.extremum_or_nan(float_op(m), size(m), m.arg(0), m.arg(1));
    "xorpd" Reg <- unary(FNeg; As(Reg)), 3, |b, m| {
        let sign = b.sign(size(m));
        b.bits(BitOp::Xor, m.arg(0), sign)
    };
    "andpd" Reg <- unary(FAbs; As(Reg)), 3, |b, m| b.magnitude_of(size(m), m.arg(0));
    "andpd twice, orpd" Reg <- binary(CopySign; As(Reg), As(Reg)), 8, |b, m| {
        let (magnitude, sign) = (b.magnitude_of(size(m), m.arg(0)), b.sign_of(size(m), m.arg(1)));
        b.bits(BitOp::Or, magnitude, sign)
    };
    "sqrtsd" Reg <- unary(Sqrt; As(Reg)), 20, |b, m| unary(b, m, Op::Sqrt(size(m)));
    "cvtsi2sd|cvtsi2ss" Reg <- unary(IToF | IToF32; As(RegOrMem)), 6,
        |b, m| unary(b, m, Op::IntToFloat { from: size(m), to: result_size(m) });
    "cvtsi2sd|cvtsi2ss" Reg <- unary(UToF | UToF32; As(Reg)) for I32, 6,
        |b, m| unary(b, m, Op::IntToFloat { from: Qword, to: result_size(m) });
    "cvttsd2si" Reg <- unary(FToI | FToI32; As(Reg)), 8,
        |b, m| unary(b, m, Op::FloatToInt { from: size(m), to: result_size(m), saturates: true });
    "cvttsd2si" Reg <- unary(ToIndex; As(Reg)), 6,
        |b, m| unary(b, m, Op::FloatToInt { from: Qword, to: Qword, saturates: false });
    "cvtsd2ss|cvtss2sd" Reg <- unary(Demote | Promote; As(Reg)), 6, |b, m| unary(b, m, Op::Resize(result_size(m)));
    "movq" Reg <- unary(ToBits | FromBits; As(Reg)), 3, |b, m| unary(b, m, Op::MoveBits(size(m)));
    "ucomisd" Flags <- binary(FNe | FUEq | FULt | FULe; As(Reg), As(RegOrMem)), 4, |_, m| compare_floats(m);
    "ucomisd" Flags <- binary(FEq | FUNe; As(Reg), As(RegOrMem)), 5, |_, m| compare_floats(m);
    "ucomisd" Flags <- binary(FLt | FLe; As(RegOrMem), As(Reg)), 4, |_, m| compare_floats(m);
    "setcc, neg, movq, blend" Reg <- node(Select; As(Truth), As(Reg), As(Reg)) for F64, 14, |b, m| select_float(b, m);
    "setcc, neg, movq, blend" Reg <- node(Select; As(Truth), As(Reg), As(Reg)) for F32, 14, |b, m| select_float(b, m);
};

const BASIC_AVX: &[Tile] = tiles! {
    "round down" Reg <- unary(Floor; As(Reg)), 4, |b, m| b.round(Rounding::Down, size(m), m.arg(0));
    "round up" Reg <- unary(Ceil; As(Reg)), 4, |b, m| b.round(Rounding::Up, size(m), m.arg(0));
    "round toward zero" Reg <- unary(Trunc; As(Reg)), 4, |b, m| b.round(Rounding::TowardZero, size(m), m.arg(0));
    "round to nearest" Reg <- unary(Nearest; As(Reg)), 4, |b, m| b.round(Rounding::Nearest, size(m), m.arg(0));
    "add a half, round toward zero" Reg <- unary(Round; As(Reg)), 12, |b, m| b.round_half_away(size(m), m.arg(0));
};

const BASIC_BMI: &[Tile] = tiles! {
    "lzcnt" Reg <- unary(Clz; As(RegOrMem)), 3, |b, m| unary(b, m, Op::Count(Count::Lzcnt, size(m)));
    "tzcnt" Reg <- unary(Ctz; As(RegOrMem)), 3, |b, m| unary(b, m, Op::Count(Count::Tzcnt, size(m)));
    "popcnt" Reg <- unary(Popcnt; As(RegOrMem)), 3, |b, m| unary(b, m, Op::Count(Count::Popcnt, size(m)));
};

/// A simple instruction costs 2, so that a memory operand can cost less than a load.
const COMBINING: &[Tile] = tiles! {
    "" Imm <- constant(Int(|n| i32::try_from(n).is_ok())), 0, |_, m| Arg::Imm(m.int(0) as i32);
    "" Any <- chain(Imm), 0;
    "" RegOrImm <- chain(Imm), 0;
    "" Mem <- constant(Int(|_| true)), 0, |b, m| b.in_memory(m.constant(0));
    "" Mem <- constant(Float(|_| true)), 0, |b, m| b.in_memory(m.constant(0));
    "" Mem <- node(Load; As(Place)), 0;
    "memory operand" RegOrMem <- chain(Mem), 1;
    "" RegOrMem <- unary(Wrap; As(RegOrMem)), 0;
    "" RegOrImm <- unary(Wrap; As(Reg)), 0;

    "" Index <- constant(Int(fits_offset)), 0, |_, m| plus(Sum::default(), m.int(0));
    "[index+offset]" Index <- binary(Add; As(Reg), Int(fits_offset)), 0, |_, m| plus(scaled(m, 0, 1), m.int(1));
    "[index-offset]" Index <- binary(Sub; As(Reg), Int(fits_offset)), 0, |_, m| plus(scaled(m, 0, 1), -m.int(1));
    "index*scale" Scaled <- binary(Shl; As(Reg), Int(|n| (1..=3).contains(&n))), 0, |_, m| scaled(m, 0, 1 << m.int(1));
    "index*scale" Scaled <- binary(Mul; As(Reg), Int(|n| matches!(n, 2 | 4 | 8))), 0, |_, m| scaled(m, 0, m.int(1));
    "" Address <- chain(Scaled), 1;
    "base+index" Address <- binary(Add; As(Reg), As(Reg)), 1, |_, m| Sum { base: Some(m.reg(0)), ..scaled(m, 1, 1) };
    "base+index*scale" Address <- binary(Add; As(Reg), As(Scaled)), 0, |_, m| Sum { base: Some(m.reg(0)), ..sum(m, 1) };
    "index+index*scale" Address <- binary(Mul; As(Reg), Int(|n| matches!(n, 3 | 5 | 9))), 0,
        |_, m| Sum { base: Some(m.reg(0)), ..scaled(m, 0, m.int(1) - 1) };
    "+offset" Address <- binary(Add; As(Address), Int(fits_offset)), 0, |_, m| plus(sum(m, 0), m.int(1));
    "-offset" Address <- binary(Sub; As(Address), Int(fits_offset)), 0, |_, m| plus(sum(m, 0), -m.int(1));
    "lea" Reg <- chain(Address), 2, |b, m| b.lea(size(m), sum(m, 0));

    "neg" Reg <- binary(Sub; Int(|n| n == 0), As(Reg)), 2, |b, m| b.compute(Class::Int, Op::Neg(size(m)), &[m.arg(1)]);
    "shl|shr|sar|rol|ror" Reg <- binary(Shl | Shr | Sar | RotL | RotR; As(Reg), Int(|_| true)), 2,
        |b, m| int(b, m, Arg::Imm(m.int(1) as i32 & (size(m).bits() - 1)));
    "shl" Reg <- binary(Mul; As(Reg), Int(|n| n.count_ones() == 1)), 2,
        |b, m| b.int(IntOp::Shl, size(m), m.arg(0), Arg::Imm(m.int(1).trailing_zeros() as i32));
    "multiply by the reciprocal" Reg <- binary(Div | UDiv; As(Reg), Int(|n| n != 0)), 12, |b, m| b.divide_by_constant(m);
    "multiply by the reciprocal, and back" Reg <- binary(Rem | URem; As(Reg), Int(|n| n != 0)), 18,
        |b, m| b.divide_by_constant(m);

    "cmp, reversed" Flags <- binary(Lt | Le | ULt | ULe; As(Any), As(Reg)), 2, |_, m| compare_ints(m, true);
    "test" Truth <- binary(And; As(Reg), As(RegOrImm)), 2, |_, m| any_bit(size(m), m.arg(0), m.arg(1));
    "" Flags <- binary(Ne; As(Truth), Int(|n| n == 0)), 0;
    "" Flags <- unary(Wrap | ZExt | SExt; As(Flags)), 0;
    "opposite condition" Flags <- binary(Eq; As(Truth), Int(|n| n == 0)), 0, |_, m| negated(m);
    "opposite condition" Flags <- binary(Xor; As(Flags), Int(|n| n == 1)), 0, |_, m| negated(m);

    "addsd" Reg <- binary(FMul; As(Reg), Float(|x| x == 2.0)), 3, |b, m| b.float(FloatOp::Add, size(m), m.arg(0), m.arg(0));
    "movsd, subsd|movsd, divsd" Reg <- binary(FSub | FDiv; As(Mem), As(Reg)), 5,
        |b, m| binary(b, m, Op::Float(float_op(m), size(m)));
    "minsd|maxsd" Reg <- binary(FMin | FMax; As(Reg), Float(|x| x != 0.0 && !x.is_nan())), 4, |b, m| {
        let bound = b.in_memory(m.constant(1));
        b.float(float_op(m), size(m), m.arg(0), bound)
    };

    "cmpsd" Mask <- binary(FEq | FUNe | FLt | FLe; As(Reg), As(RegOrMem)), 3, |b, m| compare(b, m, predicate(m), 0);
    "cmpsd, reversed" Mask <- binary(FULt; As(RegOrMem), As(Reg)), 3, |b, m| compare(b, m, Predicate::NotLe, 1);
    "cmpsd, reversed" Mask <- binary(FULe; As(RegOrMem), As(Reg)), 3, |b, m| compare(b, m, Predicate::NotLt, 1);
    "cmpsd twice, andpd" Mask <- binary(FNe; As(Reg), As(Reg)), 8, |b, m| {
        let [differ, ordered] = [Predicate::NotEq, Predicate::Ordered].map(|p| b.compare(p, size(m), m.arg(0), m.arg(1)));
        Form::Mask(b.bits(BitOp::And, differ, ordered), size(m))
    };
    "andpd" Mask <- binary(And; As(Mask), As(Mask)), 2, |b, m| combine_masks(b, m, BitOp::And);
    "orpd" Mask <- binary(Or; As(Mask), As(Mask)), 2, |b, m| combine_masks(b, m, BitOp::Or);
    "" Mask <- unary(Wrap | ZExt | SExt; As(Mask)), 0;
    "movq, test" Flags <- chain(Mask), 5, |b, m| {
        let (mask, size) = mask(m, 0);
        let bits = b.compute(Class::Int, Op::MoveBits(size), &[mask]);
        any_bit(size, bits, bits)
    };
    "andpd" Reg <- unary(IToF | IToF32; As(Mask)), 3, |b, m| {
        let one = b.number(result_size(m), 1.0);
        masked(b, m, BitOp::And, one)
    };
    "blend" Reg <- node(Select; As(Mask), As(Reg), As(Reg)) for F64, 4, |b, m| blend(b, m);
    "blend" Reg <- node(Select; As(Mask), As(Reg), As(Reg)) for F32, 4, |b, m| blend(b, m);
    "andpd" Reg <- node(Select; As(Mask), As(Reg), Float(is_zero)), 2, |b, m| masked(b, m, BitOp::And, m.arg(1));
    "andnpd" Reg <- node(Select; As(Mask), Float(is_zero), As(Reg)), 2, |b, m| masked(b, m, BitOp::AndNot, m.arg(2));
};

const COMBINING_AVX: &[Tile] = tiles! {
    "vcmpsd" Mask <- binary(FNe | FUEq | FULt | FULe; As(Reg), As(RegOrMem)), 3, |b, m| compare(b, m, predicate(m), 0);
    "scale, round, subtract" Reg <- binary(FMod; As(Reg), Float(is_whole_power_of_two)) for F64, 20,
        |b, m| b.fmod_by_power_of_two(m.arg(0), m.constant(1).float());
};

fn is_zero(value: f64) -> bool {
    value.to_bits() == 0
}

impl From<Form> for Value<Form> {
    fn from(form: Form) -> Self {
        Value::Form(form)
    }
}

impl From<Sum> for Value<Form> {
    fn from(sum: Sum) -> Self {
        Form::Sum(sum).into()
    }
}

fn sum(m: &Match, position: usize) -> Sum {
    let Form::Sum(sum) = m.form(position) else { unreachable!("the tile asked for a sum") };
    sum
}

fn mask(m: &Match, position: usize) -> (Arg, Size) {
    let Form::Mask(mask, size) = m.form(position) else { unreachable!("the tile asked for a mask") };
    (mask, size)
}

/// Of the first operand.
fn test(m: &Match) -> (Test, [Arg; 2]) {
    let Form::Test(test, operands) = m.form(0) else { unreachable!("the tile asked for a test") };
    (test, operands)
}

fn size(m: &Match) -> Size {
    Size::of(m.node.ty)
}

fn result_size(m: &Match) -> Size {
    Size::of(m.node.result())
}

fn unary(b: &mut Builder, m: &Match, op: Op) -> Arg {
    b.compute(Class::of(m.node.result()), op, &[m.arg(0)])
}

fn binary(b: &mut Builder, m: &Match, op: Op) -> Arg {
    b.compute(Class::of(m.node.ty), op, &[m.arg(0), m.arg(1)])
}

fn int(b: &mut Builder, m: &Match, rhs: Arg) -> Arg {
    b.int(IntOp::of(m.binary()), size(m), m.arg(0), rhs)
}

fn scaled(m: &Match, position: usize, scale: i64) -> Sum {
    Sum { base: None, index: Some(m.reg(position)), scale: scale as u8, offset: 0 }
}

fn plus(sum: Sum, offset: i64) -> Sum {
    Sum { offset: sum.offset + offset as i32, ..sum }
}

fn any_bit(size: Size, lhs: Arg, rhs: Arg) -> Form {
    Form::Test(Test(Comparison::Test, size, Cond::Ne), [lhs, rhs])
}

fn negated(m: &Match) -> Form {
    let (test, operands) = test(m);
    Form::Test(test.negated(), operands)
}

fn jump_if(b: &mut Builder, m: &Match, op: impl FnOnce(Op) -> mir::Op<Op>) {
    let (test, operands) = test(m);
    b.push(op(Op::Test(test)), None, &operands);
}

fn select_int(b: &mut Builder, m: &Match) -> Arg {
    let (test, [lhs, rhs]) = test(m);
    b.compute(Class::Int, Op::Select(test, size(m)), &[lhs, rhs, m.arg(1), m.arg(2)])
}

fn select_float(b: &mut Builder, m: &Match) -> Arg {
    let (test, operands) = test(m);
    let mask = b.mask_of(test, operands);
    b.blend(size(m), mask, m.arg(1), m.arg(2))
}

/// `first` is the operand that comes first in the instruction.
fn compare(b: &mut Builder, m: &Match, predicate: Predicate, first: usize) -> Form {
    Form::Mask(b.compare(predicate, size(m), m.arg(first), m.arg(1 - first)), size(m))
}

fn combine_masks(b: &mut Builder, m: &Match, op: BitOp) -> Form {
    let (lhs, rhs) = (mask(m, 0), mask(m, 1));
    Form::Mask(b.bits(op, lhs.0, rhs.0), lhs.1.min(rhs.1))
}

fn masked(b: &mut Builder, m: &Match, op: BitOp, value: Arg) -> Arg {
    let mask = b.widened_mask(mask(m, 0), result_size(m));
    b.bits(op, mask, value)
}

fn blend(b: &mut Builder, m: &Match) -> Arg {
    let mask = b.widened_mask(mask(m, 0), size(m));
    b.blend(size(m), mask, m.arg(1), m.arg(2))
}

fn sign(m: &Match) -> Sign {
    if matches!(m.binary(), BinaryOp::UDiv | BinaryOp::URem) { Sign::Unsigned } else { Sign::Signed }
}

fn not_covered(op: BinaryOp) -> ! {
    unreachable!("the tile does not cover `{}`", op.name())
}

fn float_op(m: &Match) -> FloatOp {
    match m.binary() {
        BinaryOp::FAdd => FloatOp::Add,
        BinaryOp::FSub => FloatOp::Sub,
        BinaryOp::FMul => FloatOp::Mul,
        BinaryOp::FDiv => FloatOp::Div,
        BinaryOp::FMin | BinaryOp::FMinimum => FloatOp::Min,
        BinaryOp::FMax | BinaryOp::FMaximum => FloatOp::Max,
        other => not_covered(other),
    }
}

fn compare_ints(m: &Match, is_reversed: bool) -> Form {
    let conds = match m.binary() {
        BinaryOp::Eq => [Cond::E; 2],
        BinaryOp::Ne => [Cond::Ne; 2],
        BinaryOp::Lt => [Cond::L, Cond::G],
        BinaryOp::Le => [Cond::Le, Cond::Ge],
        BinaryOp::ULt => [Cond::B, Cond::A],
        BinaryOp::ULe => [Cond::Be, Cond::Ae],
        other => not_covered(other),
    };
    let first = usize::from(is_reversed);
    Form::Test(Test(Comparison::Cmp, size(m), conds[first]), [m.arg(first), m.arg(1 - first)])
}

/// A NaN makes `ucomisd` say both "below" and "equal". So the tests that hold for NaN ask for below,
/// and the others swap their operands and ask for above.
fn compare_floats(m: &Match) -> Form {
    let (cond, first) = match m.binary() {
        BinaryOp::FEq => (Cond::Equal, 0),
        BinaryOp::FUNe => (Cond::Unequal, 0),
        BinaryOp::FNe => (Cond::Ne, 0),
        BinaryOp::FUEq => (Cond::E, 0),
        BinaryOp::FULt => (Cond::B, 0),
        BinaryOp::FULe => (Cond::Be, 0),
        BinaryOp::FLt => (Cond::A, 1),
        BinaryOp::FLe => (Cond::Ae, 1),
        other => not_covered(other),
    };
    Form::Test(Test(Comparison::Ucomis, size(m), cond), [m.arg(first), m.arg(1 - first)])
}

fn predicate(m: &Match) -> Predicate {
    match m.binary() {
        BinaryOp::FEq => Predicate::Eq,
        BinaryOp::FUNe => Predicate::NotEq,
        BinaryOp::FLt => Predicate::Lt,
        BinaryOp::FLe => Predicate::Le,
        BinaryOp::FNe => Predicate::OrderedNotEq,
        BinaryOp::FUEq => Predicate::UnorderedOrEq,
        BinaryOp::FULt => Predicate::NotGe,
        BinaryOp::FULe => Predicate::NotGt,
        other => not_covered(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::select::{Grammar, missing_tiles, takes};

    #[test]
    fn every_processor_has_tiles_for_all_that_it_takes() {
        for (has_avx, has_bmi) in [(false, false), (false, true), (true, false), (true, true)] {
            let processor = Processor { has_avx, has_bmi };
            for is_tiling in [false, true] {
                let missing =
                    missing_tiles(Grammar::new(all(processor, is_tiling)), &takes(all(processor, false)));
                assert_eq!(missing, [""; 0]);
            }
        }
    }
}
