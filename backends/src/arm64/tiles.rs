//! The tables of tiles. A tile covers both widths unless it says `for` which. An op that has no tile among the basic
//! ones is left to the legaliser. No tile fuses a float's multiplication with an addition, which would round once less.

use kir::ir::{Const, Type};
use kir::ops::{BinaryOp, UnaryOp};
use smallvec::SmallVec;

use super::assemble::{Cond, Mnemonic, Shift};
use super::op::{Comparison, Op, Test};
use super::processor::Goal::*;
use super::processor::{Form, Processor, Sum};
use super::sequences::mnemonic_of;
use crate::machine::mir::{self, Arg};
use crate::machine::registers::Class;
use crate::machine::select::Want::{As, Float, Int};
use crate::machine::select::{
    self, Arithmetic, Operator, Shape, Value, fits_offset, is_whole_power_of_two, tiles,
};

type Tile = select::Tile<Processor>;
type Builder<'a> = select::Builder<'a, Processor>;
type Match<'a> = select::Match<'a, Form>;

/// The basic ones alone cover every tree. With `is_tiling` come those that let one instruction do the work of several.
pub fn all(is_tiling: bool) -> impl Iterator<Item = &'static Tile> {
    BASIC.iter().chain(if is_tiling { COMBINING } else { &[] })
}

/// A simple instruction costs 2, so that a shifted operand can cost less than a shift.
const BASIC: &[Tile] = tiles! {
    "" Reg <- node(Register), 0;
    "" Place <- node(Word), 0, |_, m| Form::Place(m.named(), None);
    "" Place <- node(Element; As(Index)), 0, |b, m| b.place_of(m.array(), sum(m));
    "" Index <- chain(Reg), 0, |_, m| Form::Sum(indexed(m, 0));
    "" RegOrImm <- chain(Reg), 0;
    "" RegOrZero <- chain(Reg), 0;
    "" Shifted <- chain(RegOrImm), 0;
    "" Truth <- chain(Flags), 0;

    "mov" Reg <- constant(Int(|_| true)), 2, |b, m| b.register_with(m.constant(0));
    "fmov" Reg <- constant(Float(|_| true)), 2, |b, m| b.register_with(m.constant(0));
    "ldr|ldrb" Reg <- node(Load | LoadNarrow; As(Place)), 2,
        |b, m| b.compute(Class::of(m.node.ty), Op::Load(m.element(), m.node.ty), &place(m, None));
    "str" Done <- node(Store; As(Place), As(RegOrZero)), 2,
        |b, m| b.push(mir::Op::Store(Op::Store(m.element())), None, &place(m, Some(m.arg(1))));
    "add" Reg <- node(Address; As(Place)), 2, |b, m| b.compute(Class::Int, Op::Address, &place(m, None));
    "b.cond" Done <- node(Guard; As(Truth)), 0, |b, m| jump_if(b, m, |test| mir::Op::Guard(test, m.trap()));
    "b.cond" Done <- node(Branch; As(Truth)), 0, |b, m| jump_if(b, m, mir::Op::Branch);

    "add|sub|and|orr|eor" Reg <- binary(Add | Sub | And | Or | Xor; As(Reg), As(Shifted)), 2, |b, m| binary(b, m);
    "lsl|lsr|asr|ror" Reg <- binary(Shl | Shr | Sar | RotR; As(Reg), As(RegOrImm)), 2, |b, m| binary(b, m);
    "neg, ror" Reg <- binary(RotL; As(Reg), As(Reg)), 4, |b, m| {
        let count = b.plain(Mnemonic::Neg, m.node.ty, &[m.arg(1)]);
        b.plain(Mnemonic::Ror, m.node.ty, &[m.arg(0), count])
    };
    "mul" Reg <- binary(Mul; As(Reg), As(Reg)), 5, |b, m| binary(b, m);
    "sdiv|udiv" Reg <- binary(Div | UDiv; As(Reg), As(Reg)), 24, |b, m| binary(b, m);
    "sdiv, msub|udiv, msub" Reg <- binary(Rem | URem; As(Reg), As(Reg)), 29,
        |b, m| b.remainder_of(mnemonic_of(m.binary()), m.node.ty, m.arg(0), m.arg(1));
    "sxtb|sxth|sxtw|mov" Reg <- unary(SExt8 | SExt16 | SExt | Wrap; As(Reg)), 2,
        |b, m| b.converted(unary_mnemonic(m), m.node.result(), Type::I32, m.arg(0));
    "" Reg <- unary(ZExt; As(Reg)), 0;
    "clz" Reg <- unary(Clz; As(Reg)), 2, |b, m| unary(b, m);
    "rbit, clz" Reg <- unary(Ctz; As(Reg)), 4, |b, m| {
        let reversed = b.plain(Mnemonic::Rbit, m.node.ty, &[m.arg(0)]);
        b.plain(Mnemonic::Clz, m.node.ty, &[reversed])
    };
    "cnt, addv" Reg <- unary(Popcnt; As(Reg)), 10, |b, m| b.compute(Class::Int, Op::Popcnt(m.node.ty), &[m.arg(0)]);
    "cmp" Flags <- binary(Eq | Ne | Lt | Le | ULt | ULe; As(Reg), As(RegOrImm)), 2, |b, m| compare_ints(b, m, 0);
    "cbnz" Truth <- chain(Reg), 1,
        |_, m| Form::Test(Test(Comparison::Cmp, m.node.result(), Cond::Ne), [m.arg(0), Arg::Imm(0)]);
    "cset" Reg <- chain(Flags), 3, |b, m| b.compute(Class::Int, Op::Set(test(m).0), &test(m).1);
    "csel" Reg <- node(Select; As(Truth), As(RegOrZero), As(RegOrZero)) for I64, 3, |b, m| select(b, m);
    "csel" Reg <- node(Select; As(Truth), As(RegOrZero), As(RegOrZero)) for I32, 3, |b, m| select(b, m);

    "fadd|fsub|fmul|fdiv|fmin|fmax" Reg <- binary(FAdd | FSub | FMul | FDiv | FMinimum | FMaximum; As(Reg), As(Reg)), 4,
        |b, m| binary(b, m);
    "quieten both, fminnm|quieten both, fmaxnm" Reg <- binary(FMin | FMax; As(Reg), As(Reg)), 12, |b, m| {
        let operands = [0, 1].map(|position| b.quietened(m.node.ty, m.arg(position)));
        b.plain(mnemonic_of(m.binary()), m.node.ty, &operands)
    };
    "call fmod" Reg <- binary(FMod; As(Reg), As(Reg)) for F64, 60, |b, m| b.fmod(m.arg(0), m.arg(1));
    "bsl" Reg <- binary(CopySign; As(Reg), As(Reg)), 8,
        |b, m| b.compute(Class::Float, Op::CopySign(m.node.ty), &[m.arg(0), m.arg(1)]);
    "fneg|fabs|fsqrt" Reg <- unary(FNeg | FAbs | Sqrt; As(Reg)), 4, |b, m| unary(b, m);
    "frintm|frintp|frintz|frintn|frinta" Reg <- unary(Floor | Ceil | Trunc | Nearest | Round; As(Reg)), 4, |b, m| unary(b, m);
    "scvtf|scvtf|ucvtf|ucvtf" Reg <- unary(IToF | IToF32 | UToF | UToF32; As(Reg)), 4, |b, m| unary(b, m);
    "fcvtzs|fcvtzs|fcvtzu|fcvtzu" Reg <- unary(FToI | FToI32 | FToU | FToU32; As(Reg)), 4, |b, m| unary(b, m);
    "fcvt|fcvt|fmov|fmov" Reg <- unary(Demote | Promote | ToBits | FromBits; As(Reg)), 4, |b, m| unary(b, m);
    "fcvtzs, fcmp, csel" Reg <- unary(ToIndex; As(Reg)), 10, |b, m| b.index_of(m.arg(0));
    "fcmp" Flags <- binary(FEq | FUNe | FLt | FLe | FULt | FULe; As(Reg), As(Reg)), 4,
        |_, m| compare_floats(m, Comparison::Fcmp, condition(m, 0), m.arg(1));
    "fcmp, fccmp" Flags <- binary(FNe | FUEq; As(Reg), As(Reg)), 8,
        |_, m| compare_floats(m, Comparison::Ordered, condition(m, 0), m.arg(1));
    "fcsel" Reg <- node(Select; As(Truth), As(Reg), As(Reg)) for F64, 4, |b, m| select(b, m);
    "fcsel" Reg <- node(Select; As(Truth), As(Reg), As(Reg)) for F32, 4, |b, m| select(b, m);
};

const COMBINING: &[Tile] = tiles! {
    "" RegOrImm <- constant(Int(|_| true)), 0;
    "" RegOrImm <- unary(Wrap; As(Reg)), 0;
    "" RegOrZero <- constant(Int(|n| n == 0)), 0, |_, _| Arg::Imm(0);
    "" RegOrZero <- constant(Float(|x| x.to_bits() == 0)), 0, |_, _| Arg::Imm(0);
    "" RegOrZero <- unary(Wrap; As(Reg)), 0;

    "" Index <- constant(Int(fits_offset)), 0, |_, m| plus(Sum::default(), m.int(0));
    "[index+offset]" Index <- binary(Add; As(Index), Int(fits_offset)), 1, |_, m| plus(sum(m), m.int(1));
    "[index-offset]" Index <- binary(Sub; As(Index), Int(fits_offset)), 1, |_, m| plus(sum(m), -m.int(1));
    "[row+index]" Index <- binary(Add; As(Reg), As(Reg)), 1, |_, m| Form::Sum(Sum { row: Some(m.reg(0)), ..indexed(m, 1) });

    "shifted operand" Shifted <- binary(Shl | Shr | Sar; As(Reg), Int(|_| true)), 1, |_, m| {
        let shift = match m.binary() { BinaryOp::Shl => Shift::Lsl, BinaryOp::Shr => Shift::Lsr, _ => Shift::Asr };
        Form::Shifted(m.arg(0), shift, (m.int(1) as u32 % m.node.ty.width()) as u8)
    };
    "shifted operand" Shifted <- binary(Mul; As(Reg), Int(|n| n.count_ones() == 1)), 1,
        |_, m| Form::Shifted(m.arg(0), Shift::Lsl, m.int(1).trailing_zeros() as u8);
    "lsl" Reg <- binary(Mul; As(Reg), Int(|n| n.count_ones() == 1)), 2,
        |b, m| b.plain(Mnemonic::Lsl, m.node.ty, &[m.arg(0), Arg::Imm(m.int(1).trailing_zeros() as i32)]);
    "add itself, shifted" Reg <- binary(Mul; As(Reg), Int(|n| n > 2 && (n - 1).count_ones() == 1)), 3,
        |b, m| b.compute(Class::Int, Op::Shifted(Mnemonic::Add, m.node.ty, Shift::Lsl, m.int(1).ilog2() as u8), &[m.arg(0); 2]);
    "ror" Reg <- binary(RotL; As(Reg), Int(|_| true)), 2,
        |b, m| Processor::with_constant(b, BinaryOp::RotR, m.arg(0), Const::int_of(m.node.ty, m.int(1).wrapping_neg()));
    "neg" Reg <- binary(Sub; Int(|n| n == 0), As(Reg)), 2, |b, m| b.plain(Mnemonic::Neg, m.node.ty, &[m.arg(1)]);
    "mvn" Reg <- binary(Xor; As(Reg), Int(|n| n == -1)), 1, |b, m| b.plain(Mnemonic::Mvn, m.node.ty, &[m.arg(0)]);
    "" Product <- binary(Mul; As(Reg), As(Reg)), 3, |_, m| Form::Product([m.arg(0), m.arg(1)]);
    "madd|msub" Reg <- binary(Add | Sub; As(Reg), As(Product)), 2, |b, m| {
        let Form::Product([lhs, rhs]) = m.form(1) else { unreachable!("the tile asked for a product") };
        b.plain(if m.binary() == BinaryOp::Add { Mnemonic::Madd } else { Mnemonic::Msub }, m.node.ty, &[lhs, rhs, m.arg(0)])
    };
    "multiply by the reciprocal" Reg <- binary(Div | UDiv; As(Reg), Int(|n| n != 0)), 14, |b, m| b.divide_by_constant(m);
    "multiply by the reciprocal, and back" Reg <- binary(Rem | URem; As(Reg), Int(|n| n != 0)), 20,
        |b, m| b.divide_by_constant(m);

    "cmp, reversed" Flags <- binary(Lt | Le | ULt | ULe; As(RegOrImm), As(Reg)), 2, |b, m| compare_ints(b, m, 1);
    "tst" Truth <- binary(And; As(Reg), As(RegOrImm)), 2,
        |b, m| Form::Test(Test(Comparison::Tst, m.node.ty, Cond::Ne), [m.arg(0), operand(b, m, Mnemonic::Tst, 1)]);
    "" Flags <- binary(Ne; As(Truth), Int(|n| n == 0)), 0;
    "" Flags <- unary(Wrap | ZExt | SExt; As(Flags)), 0;
    "opposite condition" Flags <- binary(Eq; As(Truth), Int(|n| n == 0)), 0, |_, m| negated(m);
    "opposite condition" Flags <- binary(Xor; As(Flags), Int(|n| n == 1)), 0, |_, m| negated(m);

    "fadd" Reg <- binary(FMul; As(Reg), Float(|x| x == 2.0)), 3, |b, m| b.plain(Mnemonic::Fadd, m.node.ty, &[m.arg(0); 2]);
    "scale, round, subtract" Reg <- binary(FMod; As(Reg), Float(is_whole_power_of_two)) for F64, 20,
        |b, m| b.fmod_by_whole_power(m.arg(0), m.constant(1).float());
    "fcmp with zero" Flags <- binary(FEq | FUNe | FLt | FLe | FULt | FULe; As(Reg), Float(|x| x == 0.0)), 4,
        |_, m| compare_floats(m, Comparison::Fcmp, condition(m, 0), Arg::Imm(0));
    "fcmp with zero, reversed" Flags <- binary(FLt | FLe | FULt | FULe; Float(|x| x == 0.0), As(Reg)), 4,
        |_, m| Form::Test(Test(Comparison::Fcmp, m.node.ty, condition(m, 1)), [m.arg(1), Arg::Imm(0)]);
    "fabs, fcmp with zero" Flags <- binary(FNe | FUEq; As(Reg), Float(|x| x == 0.0)), 7,
        |_, m| compare_floats(m, Comparison::Magnitude, if m.binary() == BinaryOp::FNe { Cond::Gt } else { Cond::Le }, Arg::Imm(0));
};

impl From<Form> for Value<Form> {
    fn from(form: Form) -> Self {
        Value::Form(form)
    }
}

/// Of the first operand.
fn sum(m: &Match) -> Sum {
    let Form::Sum(sum) = m.form(0) else { unreachable!("the tile asked for a sum") };
    sum
}

/// Of the first operand.
fn test(m: &Match) -> (Test, [Arg; 2]) {
    let Form::Test(test, operands) = m.form(0) else { unreachable!("the tile asked for a test") };
    (test, operands)
}

/// The operands of an access to the place that is the first operand.
fn place(m: &Match, stored: Option<Arg>) -> SmallVec<[Arg; 3]> {
    let Form::Place(place, start) = m.form(0) else { unreachable!("the tile asked for a place") };
    [place].into_iter().chain(stored).chain(start).collect()
}

fn indexed(m: &Match, position: usize) -> Sum {
    Sum { index: Some(m.reg(position)), ..Sum::default() }
}

fn plus(sum: Sum, offset: i64) -> Form {
    Form::Sum(Sum { offset: sum.offset + offset as i32, ..sum })
}

/// One that was asked for as a register or an immediate.
fn operand(b: &mut Builder, m: &Match, mnemonic: Mnemonic, position: usize) -> Arg {
    match m.operands[position] {
        Value::Const(constant) => b.operand_for(mnemonic, constant),
        _ => m.arg(position),
    }
}

fn binary(b: &mut Builder, m: &Match) -> Arg {
    let (mnemonic, ty) = (mnemonic_of(m.binary()), m.node.ty);
    match m.operands[1] {
        Value::Const(constant) => Processor::with_constant(b, m.binary(), m.arg(0), constant),
        Value::Form(Form::Shifted(rhs, shift, count)) => {
            b.compute(Class::Int, Op::Shifted(mnemonic, ty, shift, count), &[m.arg(0), rhs])
        }
        _ => b.plain(mnemonic, ty, &[m.arg(0), m.arg(1)]),
    }
}

fn unary(b: &mut Builder, m: &Match) -> Arg {
    b.converted(unary_mnemonic(m), m.node.result(), m.node.ty, m.arg(0))
}

/// The conversions to integers truncate and saturate, and give 0 for NaN, just as KIR's do.
fn unary_mnemonic(m: &Match) -> Mnemonic {
    let Operator::Unary(op) = m.node.operator else { unreachable!("the tile covers a unary op") };
    match op {
        UnaryOp::SExt8 => Mnemonic::Sxtb,
        UnaryOp::SExt16 => Mnemonic::Sxth,
        UnaryOp::SExt => Mnemonic::Sxtw,
        UnaryOp::Wrap => Mnemonic::Mov,
        UnaryOp::Clz => Mnemonic::Clz,
        UnaryOp::FNeg => Mnemonic::Fneg,
        UnaryOp::FAbs => Mnemonic::Fabs,
        UnaryOp::Sqrt => Mnemonic::Fsqrt,
        UnaryOp::Floor => Mnemonic::Frintm,
        UnaryOp::Ceil => Mnemonic::Frintp,
        UnaryOp::Trunc => Mnemonic::Frintz,
        UnaryOp::Nearest => Mnemonic::Frintn,
        UnaryOp::Round => Mnemonic::Frinta,
        UnaryOp::IToF | UnaryOp::IToF32 => Mnemonic::Scvtf,
        UnaryOp::UToF | UnaryOp::UToF32 => Mnemonic::Ucvtf,
        UnaryOp::FToI | UnaryOp::FToI32 => Mnemonic::Fcvtzs,
        UnaryOp::FToU | UnaryOp::FToU32 => Mnemonic::Fcvtzu,
        UnaryOp::Demote | UnaryOp::Promote => Mnemonic::Fcvt,
        UnaryOp::ToBits | UnaryOp::FromBits => Mnemonic::Fmov,
        UnaryOp::ZExt | UnaryOp::Ctz | UnaryOp::Popcnt | UnaryOp::ToIndex => {
            unreachable!("`{}` is not one instruction", op.name())
        }
    }
}

fn negated(m: &Match) -> Form {
    let (test, operands) = test(m);
    Form::Test(test.negated(), operands)
}

fn jump_if(b: &mut Builder, m: &Match, op: impl FnOnce(Op) -> mir::Op<Op>) {
    let (test, operands) = test(m);
    b.push(op(Op::Test(test)), None, &operands);
}

fn select(b: &mut Builder, m: &Match) -> Arg {
    let (test, [lhs, rhs]) = test(m);
    b.compute(Class::of(m.node.ty), Op::Select(test, m.node.ty), &[lhs, rhs, m.arg(1), m.arg(2)])
}

/// What holds after a comparison that has the operand `first` first.
fn condition(m: &Match, first: usize) -> Cond {
    let conds = match m.binary() {
        BinaryOp::Eq | BinaryOp::FEq | BinaryOp::FUEq => [Cond::Eq; 2],
        BinaryOp::Ne | BinaryOp::FUNe | BinaryOp::FNe => [Cond::Ne; 2],
        BinaryOp::Lt => [Cond::Lt, Cond::Gt],
        BinaryOp::Le => [Cond::Le, Cond::Ge],
        BinaryOp::ULt => [Cond::Lo, Cond::Hi],
        BinaryOp::ULe => [Cond::Ls, Cond::Hs],
        BinaryOp::FLt => [Cond::Mi, Cond::Gt],
        BinaryOp::FLe => [Cond::Ls, Cond::Ge],
        BinaryOp::FULt => [Cond::Lt, Cond::Hi],
        BinaryOp::FULe => [Cond::Le, Cond::Hs],
        other => unreachable!("`{}` is no comparison", other.name()),
    };
    conds[first]
}

fn compare_ints(b: &mut Builder, m: &Match, first: usize) -> Form {
    let operands = [m.arg(first), operand(b, m, Mnemonic::Cmp, 1 - first)];
    Form::Test(Test(Comparison::Cmp, m.node.ty, condition(m, first)), operands)
}

fn compare_floats(m: &Match, comparison: Comparison, cond: Cond, rhs: Arg) -> Form {
    Form::Test(Test(comparison, m.node.ty, cond), [m.arg(0), rhs])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::select::{Grammar, missing_tiles, takes};

    #[test]
    fn there_are_tiles_for_all_that_it_takes() {
        for is_tiling in [false, true] {
            assert_eq!(missing_tiles(Grammar::new(all(is_tiling)), &takes(all(false))), [""; 0]);
        }
    }
}
