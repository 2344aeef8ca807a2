//! The table of tiles. A row reads: its name, the goal that it gives, what it covers, its cost, and
//! the code that writes it.

use kir::ir::Type::{self, F64, I64};
use kir::ops::BinaryOp::{self, *};
use kir::ops::UnaryOp::*;

use super::builder::Builder;
use super::cover::Goal::{self, *};
use super::cover::Operator::{self, Binary, Unary};
use super::cover::Want::{As, Float, Int};
use super::cover::{Leaf, Match, Shape, Sum, Tile, Value};
use super::sequences::{MAGNITUDE, ONE, SIGN};
use crate::x64::Config;
use crate::x64::mir::{self, Arg, BitOp, Comparison, Cond, FloatOp, IntOp, Op, Predicate, Rounding, Test};

pub fn available(config: &Config) -> impl Iterator<Item = &'static Tile> {
    let tables =
        [(BASIC, true), (COMBINING, config.tiling), (COMBINING_AVX, config.tiling && config.has_avx)];
    tables.into_iter().filter(|&(_, is_available)| is_available).flat_map(|(table, _)| table)
}

macro_rules! tiles {
    ($($name:literal $goal:ident <- $kind:ident $shape:tt, $cost:literal, |$b:pat_param, $m:pat_param| $write:expr;)*) => {
        &[$(Tile {
            name: $name,
            goal: Goal::$goal,
            shape: shape!($kind $shape),
            cost: $cost,
            write: |$b, $m| $write.into(),
        }),*]
    };
}

macro_rules! shape {
    (chain($from:ident)) => { Shape::Chain($from) };
    (constant($want:expr)) => { Shape::Constant($want) };
    (node($operator:expr $(; $($want:expr),*)?)) => { Shape::Node(&[$operator], &[$($($want),*)?]) };
    (unary($op:ident; $want:expr)) => { Shape::Node(&[Unary($op)], &[$want]) };
    (binary($($op:ident)|*; $($want:expr),*)) => { Shape::Node(&[$(Binary($op)),*], &[$($want),*]) };
}

/// These alone cover every tree, one op at a time and with every operand in a register.
const BASIC: &[Tile] = tiles! {
    "" Reg <- node(Operator::Register), 0, |_, m| named(m);
    "" Place <- node(Operator::Global), 0, |_, m| named(m);
    "" Place <- node(Operator::Element; As(Index)), 0, |_, m| named(m);
    "" Index <- chain(Reg), 0, |_, m| scaled(m, 0, 1);
    "" RegOrMem <- chain(Reg), 0, |_, m| m.arg(0);
    "" RegOrImm <- chain(Reg), 0, |_, m| m.arg(0);
    "" Any <- chain(RegOrMem), 0, |_, m| m.arg(0);
    "" Truth <- chain(Flags), 0, |_, m| m.operands[0];

    "mov" Reg <- constant(Int(|_| true)), 2, |b, m| b.in_register(I64, Arg::int(m.int(0)));
    "movsd" Reg <- constant(Float(|_| true)), 2, |b, m| b.in_register(F64, Arg::float(m.float(0)));
    "mov" Reg <- node(Operator::Load; As(Place)), 2, |b, m| b.load(m.arg(0));
    "movzx" Reg <- node(Operator::LoadNarrow; As(Place)), 2, |b, m| b.load(m.arg(0));
    "mov" Done <- node(Operator::Store; As(Place), As(RegOrImm)), 2, |b, m| store(b, m.arg(0), m.arg(1));

    "add|sub|and|or|xor" Reg <- binary(Add | Sub | And | Or | Xor; As(Reg), As(Any)), 2,
        |b, m| b.int(int_op(m), m.arg(0), m.arg(1));
    "imul" Reg <- binary(Mul; As(Reg), As(Any)), 5, |b, m| b.int(IntOp::Mul, m.arg(0), m.arg(1));
    "idiv" Reg <- binary(Div; As(RegOrMem), As(RegOrMem)), 40, |b, m| b.compute(I64, Op::Div, &[m.arg(0), m.arg(1)]);
    "idiv" Reg <- binary(Rem; As(RegOrMem), As(RegOrMem)), 40, |b, m| b.compute(I64, Op::Rem, &[m.arg(0), m.arg(1)]);
    "shl|shr|sar" Reg <- binary(Shl | Shr | Sar; As(Reg), As(Reg)), 3, |b, m| shift_by_register(b, m);
    "cmp" Flags <- binary(Eq | Ne | Lt | Le; As(Reg), As(Any)), 2, |_, m| compare_ints(m, false);
    "test" Truth <- chain(Reg), 2, |_, m| any_bit(m.arg(0), m.arg(0));
    "setcc" Reg <- chain(Flags), 4, |b, m| set(b, m.test(0));
    "cmov" Reg <- node(Operator::Select(I64); As(Truth), As(RegOrImm), As(RegOrImm)), 4, |b, m| select(b, m);

    "addsd|subsd|mulsd|divsd" Reg <- binary(FAdd | FSub | FMul | FDiv; As(Reg), As(RegOrMem)), 4,
        |b, m| b.float(float_op(m), m.arg(0), m.arg(1));
    "call fmod" Reg <- binary(FMod; As(RegOrMem), As(RegOrMem)), 60, |b, m| b.fmod(m.arg(0), m.arg(1));
    "minsd both ways" Reg <- binary(FMin; As(Reg), As(Reg)), 14,
        |b, m| b.extremum(FloatOp::Min, BitOp::Or, m.arg(0), m.arg(1));
    "maxsd both ways" Reg <- binary(FMax; As(Reg), As(Reg)), 14,
        |b, m| b.extremum(FloatOp::Max, BitOp::And, m.arg(0), m.arg(1));
    "xorpd" Reg <- unary(FNeg; As(Reg)), 3, |b, m| b.bits(BitOp::Xor, m.arg(0), SIGN);
    "andpd" Reg <- unary(FAbs; As(Reg)), 3, |b, m| b.bits(BitOp::And, m.arg(0), MAGNITUDE);
    "sqrtsd" Reg <- unary(Sqrt; As(Reg)), 20, |b, m| b.compute(F64, Op::Sqrt, &[m.arg(0)]);
    "round down" Reg <- unary(Floor; As(Reg)), 4, |b, m| b.round(Rounding::Down, m.arg(0));
    "round up" Reg <- unary(Ceil; As(Reg)), 4, |b, m| b.round(Rounding::Up, m.arg(0));
    "round toward zero" Reg <- unary(Trunc; As(Reg)), 4, |b, m| b.round(Rounding::TowardZero, m.arg(0));
    "add a half, round toward zero" Reg <- unary(Round; As(Reg)), 12, |b, m| b.round_half_away(m.arg(0));
    "cvtsi2sd" Reg <- unary(IToF; As(RegOrMem)), 6, |b, m| b.compute(F64, Op::IntToFloat, &[m.arg(0)]);
    "cvttsd2si" Reg <- unary(FToI; As(Reg)), 8, |b, m| b.compute(I64, Op::FloatToInt, &[m.arg(0)]);
    "ucomisd" Flags <- binary(FNe | FUEq | FULt | FULe; As(Reg), As(RegOrMem)), 4, |_, m| compare_floats(m);
    "ucomisd" Flags <- binary(FEq | FUNe; As(Reg), As(RegOrMem)), 5, |_, m| compare_floats(m);
    "ucomisd" Flags <- binary(FLt | FLe; As(RegOrMem), As(Reg)), 4, |_, m| compare_floats(m);
    "setcc, neg, movq, blend" Reg <- node(Operator::Select(F64); As(Truth), As(Reg), As(Reg)), 14, |b, m| {
        let mask = b.mask_of(m.test(0));
        b.blend(mask, m.arg(1), m.arg(2))
    };
};

/// These let one instruction do the work of several.
const COMBINING: &[Tile] = tiles! {
    "" Imm <- constant(Int(fits_immediate)), 0, |_, m| Arg::int(m.int(0));
    "" Any <- chain(Imm), 0, |_, m| m.arg(0);
    "" RegOrImm <- chain(Imm), 0, |_, m| m.arg(0);
    "" Mem <- constant(Int(|_| true)), 0, |_, m| Arg::Const(m.int(0) as u64);
    "" Mem <- constant(Float(|_| true)), 0, |_, m| Arg::float(m.float(0));
    "" Mem <- node(Operator::Load; As(Place)), 0, |_, m| m.arg(0);
    "memory operand" RegOrMem <- chain(Mem), 1, |_, m| m.arg(0);

    "" Index <- constant(Int(fits_offset)), 0, |_, m| plus(Sum::default(), m.int(0));
    "[index+offset]" Index <- binary(Add; As(Reg), Int(fits_offset)), 0, |_, m| plus(scaled(m, 0, 1), m.int(1));
    "[index-offset]" Index <- binary(Sub; As(Reg), Int(fits_offset)), 0, |_, m| plus(scaled(m, 0, 1), -m.int(1));
    "index*scale" Scaled <- binary(Shl; As(Reg), Int(|n| (1..=3).contains(&n))), 0, |_, m| scaled(m, 0, 1 << m.int(1));
    "index*scale" Scaled <- binary(Mul; As(Reg), Int(|n| matches!(n, 2 | 4 | 8))), 0, |_, m| scaled(m, 0, m.int(1));
    "" Address <- chain(Scaled), 1, |_, m| m.sum(0);
    "base+index" Address <- binary(Add; As(Reg), As(Reg)), 1, |_, m| Sum { base: m.reg(0), ..scaled(m, 1, 1) };
    "base+index*scale" Address <- binary(Add; As(Reg), As(Scaled)), 0, |_, m| Sum { base: m.reg(0), ..m.sum(1) };
    "index+index*scale" Address <- binary(Mul; As(Reg), Int(|n| matches!(n, 3 | 5 | 9))), 0,
        |_, m| Sum { base: m.reg(0), ..scaled(m, 0, m.int(1) - 1) };
    "+offset" Address <- binary(Add; As(Address), Int(fits_offset)), 0, |_, m| plus(m.sum(0), m.int(1));
    "-offset" Address <- binary(Sub; As(Address), Int(fits_offset)), 0, |_, m| plus(m.sum(0), -m.int(1));
    "lea" Reg <- chain(Address), 2, |b, m| b.lea(m.sum(0));

    "neg" Reg <- binary(Sub; Int(|n| n == 0), As(Reg)), 2, |b, m| b.compute(I64, Op::Neg, &[m.arg(1)]);
    "shl|shr|sar" Reg <- binary(Shl | Shr | Sar; As(Reg), Int(|_| true)), 2,
        |b, m| b.int(int_op(m), m.arg(0), Arg::int(m.int(1) & 63));
    "shl" Reg <- binary(Mul; As(Reg), Int(|n| n.count_ones() == 1)), 2,
        |b, m| b.int(IntOp::Shl, m.arg(0), Arg::int(m.int(1).trailing_zeros().into()));
    "multiply by the reciprocal" Reg <- binary(Div; As(Reg), Int(|n| n != 0)), 12,
        |b, m| b.divide(m.arg(0), m.int(1), m.is_natural);
    "multiply by the reciprocal, and back" Reg <- binary(Rem; As(Reg), Int(|n| n != 0)), 18,
        |b, m| b.remainder(m.arg(0), m.int(1), m.is_natural);

    "cmp, reversed" Flags <- binary(Lt | Le; As(Any), As(Reg)), 2, |_, m| compare_ints(m, true);
    "test" Truth <- binary(And; As(Reg), As(RegOrImm)), 2, |_, m| any_bit(m.arg(0), m.arg(1));
    "" Flags <- binary(Ne; As(Truth), Int(|n| n == 0)), 0, |_, m| m.operands[0];
    "opposite condition" Flags <- binary(Eq; As(Truth), Int(|n| n == 0)), 0, |_, m| negated(m.test(0));
    "opposite condition" Flags <- binary(Xor; As(Flags), Int(|n| n == 1)), 0, |_, m| negated(m.test(0));

    "addsd" Reg <- binary(FMul; As(Reg), Float(|x| x == 2.0)), 3, |b, m| b.float(FloatOp::Add, m.arg(0), m.arg(0));
    "movsd, subsd|movsd, divsd" Reg <- binary(FSub | FDiv; As(Mem), As(Reg)), 5,
        |b, m| b.float(float_op(m), m.arg(0), m.arg(1));
    "minsd|maxsd" Reg <- binary(FMin | FMax; As(Reg), Float(|x| x != 0.0 && !x.is_nan())), 4,
        |b, m| b.float(float_op(m), m.arg(0), Arg::float(m.float(1)));
    "scale, round, subtract" Reg <- binary(FMod; As(Reg), Float(is_whole_power_of_two)), 20,
        |b, m| b.fmod_by_power_of_two(m.arg(0), m.float(1));

    "cmpsd" Mask <- binary(FEq | FUNe | FLt | FLe; As(Reg), As(RegOrMem)), 3, |b, m| mask(b, m);
    "cmpsd, reversed" Mask <- binary(FULt; As(RegOrMem), As(Reg)), 3,
        |b, m| b.compare(Predicate::NotLe, m.arg(1), m.arg(0));
    "cmpsd, reversed" Mask <- binary(FULe; As(RegOrMem), As(Reg)), 3,
        |b, m| b.compare(Predicate::NotLt, m.arg(1), m.arg(0));
    "cmpsd twice, andpd" Mask <- binary(FNe; As(Reg), As(Reg)), 8, |b, m| {
        let [differ, ordered] = [Predicate::NotEq, Predicate::Ordered].map(|p| b.compare(p, m.arg(0), m.arg(1)));
        b.bits(BitOp::And, differ, ordered)
    };
    "andpd" Mask <- binary(And; As(Mask), As(Mask)), 2, |b, m| b.bits(BitOp::And, m.arg(0), m.arg(1));
    "orpd" Mask <- binary(Or; As(Mask), As(Mask)), 2, |b, m| b.bits(BitOp::Or, m.arg(0), m.arg(1));
    "movq, test" Flags <- chain(Mask), 5, |b, m| {
        let bits = b.compute(I64, Op::Transfer, &[m.arg(0)]);
        any_bit(bits, bits)
    };
    "andpd" Reg <- unary(IToF; As(Mask)), 3, |b, m| b.bits(BitOp::And, m.arg(0), ONE);
    "blend" Reg <- node(Operator::Select(F64); As(Mask), As(Reg), As(Reg)), 4,
        |b, m| b.blend(m.arg(0), m.arg(1), m.arg(2));
    "andpd" Reg <- node(Operator::Select(F64); As(Mask), As(Reg), Float(is_zero)), 2,
        |b, m| b.bits(BitOp::And, m.arg(0), m.arg(1));
    "andnpd" Reg <- node(Operator::Select(F64); As(Mask), Float(is_zero), As(Reg)), 2,
        |b, m| b.bits(BitOp::AndNot, m.arg(0), m.arg(2));
};

const COMBINING_AVX: &[Tile] = tiles! {
    "vcmpsd" Mask <- binary(FNe | FUEq | FULt | FULe; As(Reg), As(RegOrMem)), 3, |b, m| mask(b, m);
};

fn fits_immediate(value: i64) -> bool {
    i32::try_from(value).is_ok()
}

/// Small enough that a tree's worth of them fits in 32 bits, as does one scaled and added to the
/// place of an array.
fn fits_offset(value: i64) -> bool {
    value.unsigned_abs() < 1 << 25
}

fn is_zero(value: f64) -> bool {
    value.to_bits() == 0
}

fn is_whole_power_of_two(value: f64) -> bool {
    (1.0..1e300).contains(&value) && value.to_bits() << 12 == 0
}

/// The register or the memory that a node names.
fn named(m: &Match) -> Arg {
    match m.leaf {
        Some(Leaf::Reg(reg)) => Arg::Reg(mir::Reg::new(reg.index())),
        Some(Leaf::Global(global)) => Arg::Global(global),
        Some(Leaf::Array(array)) => Arg::Element { array, index: m.sum(0).index, offset: m.sum(0).offset },
        other => unreachable!("{other:?} names nothing"),
    }
}

fn scaled(m: &Match, position: usize, scale: i64) -> Sum {
    Sum { base: None, index: m.reg(position), scale: scale as u8, offset: 0 }
}

fn plus(sum: Sum, offset: i64) -> Sum {
    Sum { offset: sum.offset + offset as i32, ..sum }
}

fn store(b: &mut Builder, place: Arg, value: Arg) -> Value {
    b.mov(place, value);
    Value::None
}

fn int_op(m: &Match) -> IntOp {
    match m.binary() {
        Add => IntOp::Add,
        Sub => IntOp::Sub,
        And => IntOp::And,
        Or => IntOp::Or,
        Xor => IntOp::Xor,
        Shl => IntOp::Shl,
        Shr => IntOp::Shr,
        Sar => IntOp::Sar,
        other => not_covered(other),
    }
}

fn float_op(m: &Match) -> FloatOp {
    match m.binary() {
        FAdd => FloatOp::Add,
        FSub => FloatOp::Sub,
        FMul => FloatOp::Mul,
        FDiv => FloatOp::Div,
        FMin => FloatOp::Min,
        FMax => FloatOp::Max,
        other => not_covered(other),
    }
}

fn not_covered(op: BinaryOp) -> ! {
    unreachable!("the tile does not cover `{}`", op.name())
}

fn shift_by_register(b: &mut Builder, m: &Match) -> Arg {
    let op = if b.config.has_bmi2 { Op::Int(int_op(m)) } else { Op::ShiftByCl(int_op(m)) };
    b.compute(Type::I64, op, &[m.arg(0), m.arg(1)])
}

fn any_bit(lhs: Arg, rhs: Arg) -> Value {
    Value::Test(Test(Comparison::Test, Cond::Ne), lhs, rhs)
}

fn negated((test, lhs, rhs): (Test, Arg, Arg)) -> Value {
    Value::Test(test.negated(), lhs, rhs)
}

fn set(b: &mut Builder, (test, lhs, rhs): (Test, Arg, Arg)) -> Arg {
    b.compute(I64, Op::Set(test), &[lhs, rhs])
}

fn select(b: &mut Builder, m: &Match) -> Arg {
    let (test, lhs, rhs) = m.test(0);
    b.compute(I64, Op::Select(test), &[lhs, rhs, m.arg(1), m.arg(2)])
}

fn compare_ints(m: &Match, is_reversed: bool) -> Value {
    let cond = match (m.binary(), is_reversed) {
        (Eq, _) => Cond::E,
        (Ne, _) => Cond::Ne,
        (Lt, false) => Cond::L,
        (Lt, true) => Cond::G,
        (Le, false) => Cond::Le,
        (Le, true) => Cond::Ge,
        (other, _) => not_covered(other),
    };
    let first = usize::from(is_reversed);
    Value::Test(Test(Comparison::Cmp, cond), m.arg(first), m.arg(1 - first))
}

/// A NaN makes `ucomisd` say both "below" and "equal". So the tests that hold for NaN ask for below,
/// and the others swap their operands and ask for above.
fn compare_floats(m: &Match) -> Value {
    let (cond, first) = match m.binary() {
        FEq => (Cond::Equal, 0),
        FUNe => (Cond::Unequal, 0),
        FNe => (Cond::Ne, 0),
        FUEq => (Cond::E, 0),
        FULt => (Cond::B, 0),
        FULe => (Cond::Be, 0),
        FLt => (Cond::A, 1),
        FLe => (Cond::Ae, 1),
        other => not_covered(other),
    };
    Value::Test(Test(Comparison::Ucomisd, cond), m.arg(first), m.arg(1 - first))
}

fn mask(b: &mut Builder, m: &Match) -> Arg {
    let predicate = match m.binary() {
        FEq => Predicate::Eq,
        FUNe => Predicate::NotEq,
        FLt => Predicate::Lt,
        FLe => Predicate::Le,
        FNe => Predicate::OrderedNotEq,
        FUEq => Predicate::UnorderedOrEq,
        FULt => Predicate::NotGe,
        FULe => Predicate::NotGt,
        other => not_covered(other),
    };
    b.compare(predicate, m.arg(0), m.arg(1))
}
