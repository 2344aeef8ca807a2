//! Folds constants, removes copies and applies algebraic identities, in one walk.
//!
//! Every identity holds to the bit, also for infinities and -0, and keeps a NaN a NaN. So `x + 0.0`, `x * 0.0` and
//! `x - x` stay, and floats are never regrouped.
//!
//! ```text
//! %c = fult %a, %b
//! %f = itof %c
//! %t = fne %f, 0.0       =>   %c = fult %a, %b
//! branch %t, yes, no          branch %c, yes, no
//! ```

use super::effects::Facts;
use crate::analysis::{ANY_BITS, binary_bits, const_bits, element_bits, unary_bits};
use crate::eval;
use crate::ir::{Callee, Const, IndexVec, Signature, Type};
use crate::ops::{BinaryOp, UnaryOp};
use crate::ssa::{Call, Function, InstKind, Operand, Substitution, Terminator, Value, ValueInfo};

#[derive(Clone, Copy, PartialEq)]
enum Expr {
    Just(Operand),
    Unary(UnaryOp, Operand),
    Binary(BinaryOp, Operand, Operand),
    Select(Operand, Operand, Operand),
}

use Expr::{Binary, Just, Select, Unary};

impl Expr {
    fn of(inst: &InstKind, facts: &Facts) -> Option<(Value, Expr)> {
        match *inst {
            InstKind::Mov { dst, src } => Some((dst, Just(src))),
            InstKind::Unary { op, dst, arg } => Some((dst, Unary(op, arg))),
            InstKind::Binary { op, dst, lhs, rhs } => Some((dst, Binary(op, lhs, rhs))),
            InstKind::Select(ref select) => {
                Some((select.dst, Select(select.cond, select.then, select.otherwise)))
            }
            InstKind::Load { dst, array, index, .. } => {
                Some((dst, Just(facts.table_entry(array, index.as_const()?)?.into())))
            }
            InstKind::LoadGlobal { dst, global } => Some((dst, Just(facts.constant(global)?.into()))),
            InstKind::Len { dst, array } => Some((dst, Just(Operand::int(facts.fixed_len(array)? as i64)))),
            _ => None,
        }
    }

    fn into_inst(self, dst: Value) -> InstKind {
        match self {
            Just(src) => InstKind::Mov { dst, src },
            Unary(op, arg) => InstKind::Unary { op, dst, arg },
            Binary(op, lhs, rhs) => InstKind::Binary { op, dst, lhs, rhs },
            Select(cond, then, otherwise) => InstKind::select(dst, cond, then, otherwise),
        }
    }
}

fn int(ty: Type, value: i64) -> Operand {
    Const::int_of(ty, value).into()
}

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    let (places, bits) = (function.value_table(None), function.value_table(ANY_BITS));
    let mut known =
        Known { values: &function.values, places, exprs: Vec::with_capacity(function.values.len()), bits };
    let mut substitution = Substitution::default();
    let (mut changed, mut edges_changed) = (false, false);
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| {
            inst.kind.for_each_operand_mut(|operand| *operand = substitution.resolve(*operand));
            let Some((dst, mut expr)) = Expr::of(&inst.kind, facts) else {
                match &mut inst.kind {
                    InstKind::Load { dst, array, .. } => {
                        known.bits[*dst] = element_bits(facts.element(*array))
                    }
                    InstKind::LoadBytes { dst, view, .. } => known.bits[*dst] = element_bits(*view),
                    InstKind::Call(call) => changed |= known.make_direct(call, None, facts),
                    _ => {}
                }
                return true;
            };
            while let Some(simpler) = known.rewrite(expr).filter(|&simpler| simpler != expr) {
                (expr, inst.kind, changed) = (simpler, simpler.into_inst(dst), true);
            }
            match expr {
                Just(operand) => substitution.replace(dst, operand),
                _ => known.learn(dst, expr),
            }
            changed |= matches!(expr, Just(_));
            !matches!(expr, Just(_))
        });
        block.terminator.for_each_operand_mut(|operand| *operand = substitution.resolve(*operand));
        if let Terminator::TailCall(call) = &mut block.terminator {
            changed |= known.make_direct(call, Some(&function.header.results), facts);
        }
        while let Terminator::Branch { cond, edges } = &mut block.terminator
            && let Some((tested, is_inverted)) = known.zero_test(*cond)
        {
            (*cond, changed) = (tested, true);
            if is_inverted {
                edges.swap(0, 1);
                edges_changed = true;
            }
        }
        edges_changed |= block.terminator.fold();
    }
    if edges_changed {
        function.reorder();
    }
    changed || edges_changed
}

/// What is known of the values met so far.
struct Known<'f> {
    values: &'f IndexVec<Value, ValueInfo>,
    /// Where in `exprs` the definition of each is.
    places: IndexVec<Value, Option<u32>>,
    exprs: Vec<Expr>,
    bits: IndexVec<Value, u8>,
}

impl Known<'_> {
    fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(value) => self.values[value].ty,
            Operand::Const(value) => value.ty(),
        }
    }

    /// Makes a direct call of one through a constant that passes the check. A tail call brings the results
    /// of its function.
    fn make_direct(&self, call: &mut Call, results: Option<&[Type]>, facts: &Facts) -> bool {
        let Some(callee) = call.reference().and_then(|reference| reference.as_const()?.as_func()) else {
            return false;
        };
        let asked = Signature {
            params: call.args().iter().map(|&arg| self.type_of(arg)).collect(),
            results: results
                .map_or_else(|| call.dsts.iter().map(|&dst| self.values[dst].ty).collect(), Into::into),
        };
        let agrees = facts.signature(callee) == Some(&asked);
        if agrees {
            call.operands.pop();
            call.callee = Callee::Func(callee);
        }
        agrees
    }

    fn learn(&mut self, value: Value, expr: Expr) {
        self.places[value] = Some(self.exprs.len() as u32);
        self.exprs.push(expr);
        self.bits[value] = match expr {
            Binary(op, lhs, rhs) => {
                binary_bits(op, self.type_of(lhs), self.bits(lhs), self.bits(rhs), rhs.as_const())
            }
            Select(_, then, otherwise) => self.bits(then).max(self.bits(otherwise)),
            Unary(op, arg) => unary_bits(op, self.bits(arg)),
            Just(_) => ANY_BITS,
        };
    }

    fn expr(&self, operand: Operand) -> Expr {
        let place = operand.as_reg().and_then(|value| self.places[value]);
        place.map_or(Just(operand), |place| self.exprs[place as usize])
    }

    fn bits(&self, operand: Operand) -> u8 {
        match operand {
            Operand::Reg(value) => self.bits[value],
            Operand::Const(value) => const_bits(value),
        }
    }

    /// If `cond` only compares something with zero: that, and whether it asks for equality.
    fn zero_test(&self, cond: Operand) -> Option<(Operand, bool)> {
        match self.expr(cond) {
            Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), tested, rhs) if rhs.as_int() == Some(0) => {
                Some((tested, op == BinaryOp::Eq))
            }
            Unary(UnaryOp::SExt | UnaryOp::ZExt, tested) => Some((tested, false)),
            Unary(UnaryOp::Wrap, tested) if self.bits(tested) <= 32 => Some((tested, false)),
            _ => None,
        }
    }

    fn rewrite(&self, expr: Expr) -> Option<Expr> {
        match expr {
            Just(_) => None,
            Unary(op, Operand::Const(arg)) => Some(Just(eval::unary(op, arg).into())),
            Unary(op, arg) => {
                self.on_choice(arg, |arg| Some(eval::unary(op, arg))).or_else(|| self.unary(op, arg))
            }
            Binary(op, Operand::Const(lhs), Operand::Const(rhs)) => {
                Some(Just(eval::binary(op, lhs, rhs).ok()?.into()))
            }
            Binary(op, lhs @ Operand::Const(_), rhs) if op.is_commutative() => Some(Binary(op, rhs, lhs)),
            Binary(op, Operand::Const(lhs), rhs) => {
                self.on_choice(rhs, |rhs| eval::binary(op, lhs, rhs).ok())
            }
            Binary(op, lhs, Operand::Const(rhs)) => {
                self.on_choice(lhs, |lhs| eval::binary(op, lhs, rhs).ok()).or_else(|| match rhs.ty() {
                    Type::I64 | Type::I32 => self.with_int(op, lhs, rhs),
                    Type::F64 | Type::F32 => with_float(op, lhs, rhs),
                    Type::Func => None,
                })
            }
            Binary(op, lhs, rhs) => self.binary(op, lhs, rhs),
            Select(cond, then, otherwise) => self.select(cond, then, otherwise),
        }
    }

    /// If `operand` is one of two constants, does `compute` on both at compile time.
    fn on_choice(&self, operand: Operand, compute: impl Fn(Const) -> Option<Const>) -> Option<Expr> {
        let (cond, then, otherwise) = match self.expr(operand) {
            Select(cond, Operand::Const(then), Operand::Const(otherwise)) => (cond, then, otherwise),
            Unary(UnaryOp::IToF, cond) if self.bits(cond) <= 1 => (cond, Const::f64(1.0), Const::f64(0.0)),
            _ if self.bits(operand) <= 1 => {
                (operand, Const::int_of(self.type_of(operand), 1), self.type_of(operand).zero())
            }
            _ => return None,
        };
        let (then, otherwise) = (compute(then)?.into(), compute(otherwise)?.into());
        // A select is a gain only if it leaves the instruction that made the choice unused.
        self.constant_choice(cond, then, otherwise)
            .or((cond != operand).then_some(Select(cond, then, otherwise)))
    }

    /// A choice that needs no select.
    fn constant_choice(&self, cond: Operand, then: Operand, otherwise: Operand) -> Option<Expr> {
        let (is_truth, ty) = (self.bits(cond) <= 1, self.type_of(cond));
        let (zero, one) = (int(ty, 0), int(ty, 1));
        if then == otherwise {
            Some(Just(then))
        } else if (then, otherwise) == (one, zero) {
            Some(if is_truth { Just(cond) } else { Binary(BinaryOp::Ne, cond, zero) })
        } else if (then, otherwise) == (zero, one) {
            Some(match self.expr(cond) {
                Binary(op, lhs, rhs) if let Some((opposite, swaps)) = op.negated() => {
                    if swaps {
                        Binary(opposite, rhs, lhs)
                    } else {
                        Binary(opposite, lhs, rhs)
                    }
                }
                _ => Binary(BinaryOp::Eq, cond, zero),
            })
        } else if is_truth && (then.as_int(), otherwise.as_int()) == (Some(1), Some(0)) {
            Some(Unary(if ty == Type::I32 { UnaryOp::ZExt } else { UnaryOp::Wrap }, cond))
        } else {
            let converts = is_truth && (then, otherwise) == (Operand::float(1.0), Operand::float(0.0));
            converts.then_some(Unary(UnaryOp::IToF, cond))
        }
    }

    fn select(&self, cond: Operand, then: Operand, otherwise: Operand) -> Option<Expr> {
        match (cond, self.zero_test(cond)) {
            (Operand::Const(cond), _) => Some(Just(if cond.int() != 0 { then } else { otherwise })),
            (_, Some((tested, true))) => Some(Select(tested, otherwise, then)),
            (_, Some((tested, false))) => Some(Select(tested, then, otherwise)),
            (_, None) => self.constant_choice(cond, then, otherwise),
        }
    }

    fn unary(&self, op: UnaryOp, arg: Operand) -> Option<Expr> {
        use UnaryOp::*;
        let Unary(inner, x) = self.expr(arg) else { return None };
        match (op, inner) {
            (FNeg, FNeg) | (Wrap, SExt | ZExt) | (ToBits, FromBits) | (FromBits, ToBits) => Some(Just(x)),
            (FAbs, FNeg | FAbs) | (FToI | ToIndex, Trunc) => Some(Unary(op, x)),
            (Floor | Ceil | Trunc | Round | Nearest, Floor | Ceil | Trunc | Round | Nearest | IToF) => {
                Some(Just(arg))
            }
            (SExt | ZExt, Wrap) if self.bits(x) < 32 => Some(Just(x)),
            (FToI | ToIndex, IToF)
                if self.type_of(x) == Type::I64 && u32::from(self.bits(x)) <= f64::MANTISSA_DIGITS =>
            {
                Some(Just(x))
            }
            _ => None,
        }
    }

    fn binary(&self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Option<Expr> {
        use BinaryOp::*;
        match (op, self.expr(lhs), self.expr(rhs)) {
            (Sub | Xor | Ne | Lt | ULt | FNe | FLt, ..) if lhs == rhs => {
                Some(Just(int(self.type_of(lhs).int(), 0)))
            }
            (Eq | Le | ULe | FUEq | FULe, ..) if lhs == rhs => Some(Just(int(self.type_of(lhs).int(), 1))),
            (And | Or | FMin | FMax, ..) if lhs == rhs => Some(Just(lhs)),
            // IEEE 754 defines subtraction as the addition of the negation.
            (FAdd, _, Unary(UnaryOp::FNeg, y)) => Some(Binary(FSub, lhs, y)),
            (FAdd, Unary(UnaryOp::FNeg, x), _) => Some(Binary(FSub, rhs, x)),
            (FSub, _, Unary(UnaryOp::FNeg, y)) => Some(Binary(FAdd, lhs, y)),
            _ => None,
        }
    }

    fn with_int(&self, op: BinaryOp, x: Operand, rhs: Const) -> Option<Expr> {
        use BinaryOp::*;
        let (ty, constant) = (rhs.ty(), rhs.int());
        let power = (constant > 0 && constant.count_ones() == 1).then(|| int(ty, constant.ilog2().into()));
        let is_natural = self.bits(x) < ANY_BITS;
        match (op, constant) {
            (Add | Or | Xor | Shl | Shr | Sar | RotL | RotR, 0) | (Mul | Div | UDiv, 1) | (And, -1) => {
                Some(Just(x))
            }
            (Mul | And, 0) | (Rem, 1 | -1) => Some(Just(int(ty, 0))),
            (Sub, _) => Some(Binary(Add, x, int(ty, constant.wrapping_neg()))),
            (Mul, _) if let Some(power) = power => Some(Binary(Shl, x, power)),
            (Div | UDiv, _) if is_natural || op == UDiv => Some(Binary(Shr, x, power?)),
            (Rem | URem, _) if is_natural || op == URem => {
                power.map(|_| Binary(And, x, int(ty, constant - 1)))
            }
            (And, _) if u32::from(self.bits(x)) <= constant.trailing_ones() => Some(Just(x)),
            (Add | Mul | And | Or | Xor, _) => match self.expr(x) {
                Binary(inner, y, Operand::Const(first)) if inner == op => {
                    Some(Binary(op, y, eval::binary(op, first, rhs).ok()?.into()))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

fn with_float(op: BinaryOp, x: Operand, rhs: Const) -> Option<Expr> {
    use BinaryOp::*;
    let (constant, reciprocal) = (rhs.float(), Const::float_of(rhs.ty(), rhs.float().recip()));
    let is = |other: f64| constant.to_bits() == other.to_bits();
    let is_power_of_two =
        constant.is_normal() && constant.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    match op {
        // Adding +0 would turn -0 into +0.
        FAdd if is(-0.0) => Some(Just(x)),
        FSub if is(0.0) => Some(Just(x)),
        FMul if is(1.0) => Some(Just(x)),
        FMul if is(-1.0) => Some(Unary(UnaryOp::FNeg, x)),
        FMul if is(2.0) => Some(Binary(FAdd, x, x)),
        // The reciprocal is exact, so both round the same real number.
        FDiv if is_power_of_two && reciprocal.float().is_finite() => Some(Binary(FMul, x, reciprocal.into())),
        _ => None,
    }
}
