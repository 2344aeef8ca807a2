//! What is known of one `i64` or `f64`: its bounds, and whether a float is a whole number.

use crate::analysis::Interval;
use crate::ir::{Const, Type};
use crate::ops::{BinaryOp, UnaryOp};

/// Up to here every whole number is a float. Rounding keeps order, so a bound that is one survives it.
pub(super) const EXACT: i128 = 1 << f64::MANTISSA_DIGITS;
/// Stands for any bound of a float that is further out.
const ENDLESS: i128 = 1 << 100;

/// The bounds and `is_whole` say nothing of a NaN, and an infinity counts as whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub(super) low: i128,
    pub(super) high: i128,
    pub(super) is_whole: bool,
    pub(super) may_be_nan: bool,
    pub(super) may_be_minus_zero: bool,
}

/// The comparison of integers that says the same of numbers, and whether the op holds for NaN.
pub(super) fn on_integers(op: BinaryOp) -> Option<(BinaryOp, bool)> {
    use BinaryOp::*;
    Some(match op {
        FEq | FUEq => (Eq, op == FUEq),
        FNe | FUNe => (Ne, op == FUNe),
        FLt | FULt => (Lt, op == FULt),
        FLe | FULe => (Le, op == FULe),
        _ => return None,
    })
}

impl Range {
    const ANY_FLOAT: Self =
        Self { low: -ENDLESS, high: ENDLESS, is_whole: false, may_be_nan: true, may_be_minus_zero: true };

    /// Of any other type than the two, nothing more is ever known.
    pub(super) fn any(ty: Type) -> Self {
        if ty == Type::I64 { Self::whole(i64::MIN.into(), i64::MAX.into()) } else { Self::ANY_FLOAT }
    }

    pub(super) fn whole(low: i128, high: i128) -> Self {
        Self { low, high, is_whole: true, may_be_nan: false, may_be_minus_zero: false }
    }

    pub(super) fn of_constant(value: Const) -> Self {
        match value.ty() {
            Type::I64 => Self::whole(value.int().into(), value.int().into()),
            Type::F64 if !value.float().is_nan() => {
                let number = value.float();
                let (is_whole, may_be_minus_zero) = (number == number.trunc(), value == Const::f64(-0.0));
                let known = Self { is_whole, may_be_minus_zero, ..Self::whole(0, 0) };
                known.float_between(number.floor() as i128, number.ceil() as i128)
            }
            ty => Self::any(ty),
        }
    }

    pub fn holds_of(self, value: Const) -> bool {
        match value.ty() {
            Type::F64 if value.float().is_nan() => self.may_be_nan,
            Type::F64 | Type::I64 => self.join(Self::of_constant(value)) == self,
            _ => true,
        }
    }

    fn float_between(self, low: i128, high: i128) -> Self {
        Self {
            low: if low < -EXACT { -ENDLESS } else { low.min(EXACT) },
            high: if high > EXACT { ENDLESS } else { high.max(-EXACT) },
            may_be_minus_zero: self.may_be_minus_zero && low <= 0 && high >= 0,
            ..self
        }
    }

    pub(super) fn between(self, ty: Type, low: i128, high: i128) -> Self {
        let any = Self::any(ty);
        if ty.is_int() {
            Self::whole(low.max(any.low), high.min(any.high))
        } else {
            self.float_between(low, high)
        }
    }

    pub(super) fn interval(self) -> Interval {
        Interval::between(self.low, self.high)
    }

    pub(super) fn is_bounded(self) -> bool {
        !self.may_be_nan && -EXACT < self.low && self.high < EXACT
    }

    /// Whether a float equals an integer, and was not rounded if it is the sum or the product of two others that do.
    pub(super) fn is_exact(self) -> bool {
        self.is_whole && self.is_bounded()
    }

    fn is_natural(self) -> bool {
        self.low >= 0 && !self.may_be_minus_zero
    }

    pub(super) fn only_value(self, ty: Type) -> Option<Const> {
        let is_single = self.low == self.high && !self.may_be_nan && !self.may_be_minus_zero;
        is_single.then(|| if ty.is_int() { Const::i64(self.low as i64) } else { Const::f64(self.low as f64) })
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            is_whole: self.is_whole && other.is_whole,
            may_be_nan: self.may_be_nan || other.may_be_nan,
            may_be_minus_zero: self.may_be_minus_zero || other.may_be_minus_zero,
        }
    }

    /// `ty` is the operand's.
    pub(super) fn unary(op: UnaryOp, ty: Type, arg: Self) -> Self {
        use UnaryOp::*;
        let Self { low, high, .. } = arg;
        match (op, ty) {
            (IToF, Type::I64) => arg.float_between(low, high),
            (ZExt, _) => Self::whole(0, u32::MAX.into()),
            (FToI, Type::F64) if arg.may_be_nan => arg.between(Type::I64, low.min(0), high.max(0)),
            (FToI, Type::F64) => arg.between(Type::I64, low, high),
            (ToIndex, _) if arg.is_bounded() => arg.between(Type::I64, low, high),
            (FNeg, Type::F64) => Self { may_be_minus_zero: true, ..arg }.float_between(-high, -low),
            (FAbs, Type::F64) => Self { may_be_minus_zero: false, ..arg }.float_between(0, high.max(-low)),
            (Sqrt, Type::F64) if low >= 0 => Self { is_whole: false, ..arg }.float_between(0, high),
            (Floor | Ceil | Trunc | Round | Nearest, Type::F64) => {
                Self { is_whole: true, may_be_minus_zero: !arg.is_natural(), ..arg }.float_between(low, high)
            }
            _ => Self::any(op.result_type(ty)),
        }
    }

    /// `ty` is the operands'.
    pub(super) fn binary(op: BinaryOp, ty: Type, lhs: Self, rhs: Self) -> Self {
        let result = match ty {
            Type::I64 | Type::F64 if op.is_comparison() => {
                let can_be = |answer| Self::can_compare(op, answer, lhs, rhs);
                Some(Self::whole((can_be(true) && !can_be(false)).into(), can_be(true).into()))
            }
            Type::I64 => Interval::binary(op, ty, lhs.interval(), rhs.interval())
                .map(|all| Self::whole(all.low, all.high)),
            Type::F64 => Self::of_floats(op, lhs, rhs),
            _ => None,
        };
        result.unwrap_or(Self::any(op.result_type(ty)))
    }

    fn of_floats(op: BinaryOp, lhs: Self, rhs: Self) -> Option<Self> {
        use BinaryOp::*;
        let (both, are_bounded) = (lhs.join(rhs), lhs.is_bounded() && rhs.is_bounded());
        // Two infinities can cancel.
        let sum = Self { may_be_nan: both.may_be_nan || !lhs.is_bounded() && !rhs.is_bounded(), ..both };
        let signed = |is_natural: bool| Self { may_be_minus_zero: !is_natural, ..both };
        Some(match op {
            FAdd => Self { may_be_minus_zero: lhs.may_be_minus_zero && rhs.may_be_minus_zero, ..sum }
                .float_between(lhs.low + rhs.low, lhs.high + rhs.high),
            FSub => Self { may_be_minus_zero: lhs.may_be_minus_zero, ..sum }
                .float_between(lhs.low - rhs.high, lhs.high - rhs.low),
            FMul if are_bounded => {
                let product = lhs.interval().times(rhs.interval());
                signed(both.is_natural()).float_between(product.low, product.high)
            }
            FDiv if are_bounded && rhs.low >= 1 => Self { is_whole: false, ..signed(lhs.is_natural()) }
                .float_between(lhs.low.min(0), lhs.high.max(0)),
            FMod if are_bounded && rhs.low >= 1 => {
                let most = rhs.high - i128::from(both.is_whole);
                signed(lhs.is_natural()).float_between(lhs.low.clamp(-most, 0), lhs.high.clamp(0, most))
            }
            FMin if are_bounded => both.float_between(both.low, lhs.high.min(rhs.high)),
            FMax if are_bounded => both.float_between(lhs.low.max(rhs.low), both.high),
            _ => return None,
        })
    }

    fn can_compare(op: BinaryOp, answer: bool, lhs: Self, rhs: Self) -> bool {
        let (op, is_swapped) = if answer { (op, false) } else { op.negated().expect("it is a comparison") };
        let (lhs, rhs) = if is_swapped { (rhs, lhs) } else { (lhs, rhs) };
        let (op, holds_for_nan) = on_integers(op).unwrap_or((op, false));
        let (left, right) = Interval::given(op, lhs.interval(), rhs.interval());
        let is_possible = match op {
            // Between two bounds that differ there is room for a fraction.
            BinaryOp::Ne => lhs.low != rhs.high || lhs.high != rhs.low,
            _ => !left.is_empty() && !right.is_empty(),
        };
        is_possible || holds_for_nan && (lhs.may_be_nan || rhs.may_be_nan)
    }

    /// Itself, given that it is the left or else the right operand of a comparison with `other` that holds.
    pub(super) fn given(self, op: BinaryOp, is_left: bool, other: Self) -> Self {
        let ty = if on_integers(op).is_some() { Type::F64 } else { Type::I64 };
        let (op, holds_for_nan) = on_integers(op).unwrap_or((op, false));
        let known = Self { may_be_nan: self.may_be_nan && holds_for_nan, ..self };
        let op = match op {
            _ if holds_for_nan && other.may_be_nan => return self,
            BinaryOp::Ne if !self.is_whole => return known,
            BinaryOp::Lt if !self.is_whole => BinaryOp::Le,
            _ => op,
        };
        let (own, others) = (self.interval(), other.interval());
        let narrowed =
            if is_left { Interval::given(op, own, others).0 } else { Interval::given(op, others, own).1 };
        known.within(ty, narrowed)
    }

    /// The float, given that `toindex` of it is in `truncated`.
    pub(super) fn truncating_to(self, truncated: Self) -> Self {
        if truncated.low == i64::MIN.into() {
            return self;
        }
        let (slack, wide) =
            (i128::from(!self.is_whole), Self::ANY_FLOAT.float_between(truncated.low, truncated.high));
        let narrowed = self.interval().meet(Interval::between(wide.low - slack, wide.high + slack));
        Self { may_be_nan: false, ..self }.within(Type::F64, narrowed)
    }

    /// Where no number fits, nothing but a NaN gets, and the old bounds are as true as any.
    fn within(self, ty: Type, narrowed: Interval) -> Self {
        if narrowed.is_empty() { self } else { self.between(ty, narrowed.low, narrowed.high) }
    }
}

/// A false range changes a result or removes a check, and few programs would show it. So each rule is held to `eval`.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval;

    /// Edge values, each alone and in a range with some others.
    fn samples(ty: Type) -> Vec<(Const, Range)> {
        let exact = EXACT as f64;
        let sizes =
            [0.0, 1e-320, 0.5, 1.0, 2.0, 2.5, 7.0, 1e8, exact - 1.0, exact, exact + 2.0, 1e19, f64::INFINITY];
        let floats = sizes.into_iter().flat_map(|size| [size, -size]).chain([f64::NAN]).map(Const::f64);
        let values: Vec<_> = match ty {
            Type::F64 => floats.collect(),
            _ => floats
                .map(|float| eval::unary(UnaryOp::FToI, float))
                .chain([Const::i64((1 << 53) + 1)])
                .collect(),
        };
        let others = |value| [value, values[0], values[4], values[7], values[12], values[24], values[26]];
        let sample = |value, other| (value, Range::of_constant(value).join(Range::of_constant(other)));
        values.iter().flat_map(|&value| others(value).map(|other| sample(value, other))).collect()
    }

    #[test]
    fn a_range_holds_the_result_of_a_unary_op() {
        for ty in [Type::I64, Type::F64] {
            for (value, arg) in samples(ty) {
                for &op in UnaryOp::ALL.iter().filter(|op| op.operand_types().contains(&ty)) {
                    let result = eval::unary(op, value);
                    assert!(Range::unary(op, ty, arg).holds_of(result), "{op:?} {value:?} {arg:?}");
                    if op == UnaryOp::ToIndex {
                        assert!(
                            arg.truncating_to(Range::of_constant(result)).holds_of(value),
                            "{value:?} {arg:?}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn a_range_holds_the_result_of_a_binary_op_and_the_operands_of_a_true_comparison() {
        for ty in [Type::I64, Type::F64] {
            let samples = samples(ty);
            for &op in BinaryOp::ALL.iter().filter(|op| op.operand_types().contains(&ty)) {
                for (&(a, lhs), &(b, rhs)) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b)))
                {
                    let Ok(result) = eval::binary(op, a, b) else { continue };
                    assert!(
                        Range::binary(op, ty, lhs, rhs).holds_of(result),
                        "{op:?} {a:?} {b:?} {lhs:?} {rhs:?}"
                    );
                    if op.is_comparison() && result.int() != 0 {
                        let (left, right) = (lhs.given(op, true, rhs), rhs.given(op, false, lhs));
                        assert!(
                            left.holds_of(a) && right.holds_of(b),
                            "given {op:?} {a:?} {b:?} {lhs:?} {rhs:?}"
                        );
                    }
                }
            }
        }
    }
}
