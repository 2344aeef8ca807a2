//! What is known of one integer at one place: two bounds, and how it stands to the length of an array.

use crate::ir::{ArrayId, Type};
use crate::ops::{BinaryOp, UnaryOp};

/// The bounds are signed and inclusive. They have room to overflow, so that overflow can be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
    /// The value is at most the array's length plus this. That stays true, since arrays never shrink.
    pub past_len: Option<(ArrayId, i128)>,
}

impl Interval {
    pub fn between(low: i128, high: i128) -> Self {
        Self { low, high, past_len: None }
    }

    pub fn any(ty: Type) -> Self {
        let half = 1 << (ty.width() - 1);
        Self::between(-half, half - 1)
    }

    /// Itself, unless some of it is beyond `ty`, so that the real value may have wrapped.
    pub fn unless_wrapped(self, ty: Type) -> Option<Self> {
        let any = Self::any(ty);
        (any.low <= self.low && self.high <= any.high).then_some(self)
    }

    /// Holds if either does.
    pub fn join(self, other: Self) -> Self {
        let past_len = self.past_len.zip(other.past_len).filter(|((a, _), (b, _))| a == b);
        let past_len = past_len.map(|((array, first), (_, second))| (array, first.max(second)));
        Self { low: self.low.min(other.low), high: self.high.max(other.high), past_len }
    }

    /// Holds if both do. It may be empty.
    #[inline]
    pub fn meet(self, other: Self) -> Self {
        let past_len = match (self.past_len, other.past_len) {
            (Some((_, own)), Some((_, others))) if own < others => self.past_len,
            _ => other.past_len.or(self.past_len),
        };
        Self { low: self.low.max(other.low), high: self.high.min(other.high), past_len }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn times(self, other: Self) -> Self {
        let [a, b, c, d] =
            [self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high];
        Self::between(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    pub fn unary(op: UnaryOp, arg: Self) -> Option<Self> {
        match op {
            UnaryOp::SExt => Some(arg),
            UnaryOp::ZExt => (arg.low >= 0).then_some(arg),
            UnaryOp::Wrap => arg.unless_wrapped(Type::I32),
            _ => None,
        }
    }

    pub fn binary(op: BinaryOp, ty: Type, lhs: Self, rhs: Self) -> Option<Self> {
        let shifted = |by: i128| lhs.past_len.map(|(array, excess)| (array, excess + by));
        let count = (rhs.low == rhs.high).then_some(rhs.low as u32 % ty.width());
        let are_natural = lhs.low >= 0 && rhs.low >= 0;
        let result = match op {
            BinaryOp::Add => {
                Self { low: lhs.low + rhs.low, high: lhs.high + rhs.high, past_len: shifted(rhs.high) }
            }
            BinaryOp::Sub => {
                Self { low: lhs.low - rhs.high, high: lhs.high - rhs.low, past_len: shifted(-rhs.low) }
            }
            BinaryOp::Mul => lhs.times(rhs),
            BinaryOp::Div if rhs.low > 0 => {
                Self::between(lhs.low.min(0) / rhs.low, lhs.high.max(0) / rhs.low)
            }
            BinaryOp::Shl => Self::between(lhs.low << count?, lhs.high << count?),
            BinaryOp::Shr | BinaryOp::Sar if lhs.low >= 0 => {
                Self { low: lhs.low >> count?, high: lhs.high >> count?, ..lhs }
            }
            BinaryOp::And if rhs.low >= 0 => Self { low: 0, ..rhs },
            BinaryOp::Rem | BinaryOp::URem if are_natural || op == BinaryOp::URem && rhs.low >= 0 => {
                rhs.less_by(1, 0)
            }
            BinaryOp::Rem if rhs.low > 0 => rhs.less_by(1, 1 - rhs.high),
            _ => return None,
        };
        result.unless_wrapped(ty).filter(|result| !result.is_empty())
    }

    /// The numbers from `low` up to `gap` short of this one.
    fn less_by(self, gap: i128, low: i128) -> Self {
        Self {
            low,
            high: self.high - gap,
            past_len: self.past_len.map(|(array, excess)| (array, excess - gap)),
        }
    }

    /// What the two operands are, given that the comparison holds.
    #[inline]
    pub fn given(op: BinaryOp, lhs: Self, rhs: Self) -> (Self, Self) {
        let ordered = |gap: i128, least: i128| {
            let lhs = lhs.meet(rhs.less_by(gap, least));
            (lhs, rhs.meet(Self::between(lhs.low + gap, rhs.high)))
        };
        let without = |all: Self, other: Self| match other.low == other.high {
            true if all.low == other.low => Self { low: all.low + 1, ..all },
            true if all.high == other.low => Self { high: all.high - 1, ..all },
            _ => all,
        };
        match op {
            BinaryOp::Lt => ordered(1, lhs.low),
            BinaryOp::Le => ordered(0, lhs.low),
            BinaryOp::ULt if rhs.low >= 0 => ordered(1, 0),
            BinaryOp::ULe if rhs.low >= 0 => ordered(0, 0),
            BinaryOp::Eq => (lhs.meet(rhs), rhs.meet(lhs)),
            BinaryOp::Ne => (without(lhs, rhs), without(rhs, lhs)),
            _ => (lhs, rhs),
        }
    }
}

/// A false interval removes a bounds check, and few programs would show it. So each rule is held to `eval`.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval;
    use crate::ir::Const;

    const LEN: i128 = 5;

    /// Edge values, each in every interval of edge values around it, with and without its distance from `LEN`.
    fn samples(ty: Type) -> Vec<(Const, Interval)> {
        let Interval { low: least, high: most, .. } = Interval::any(ty);
        let edges = [least, -9, -1, 0, 1, 2, 7, 33, most];
        let mut samples = Vec::new();
        for (index, &value) in edges.iter().enumerate() {
            for &low in &edges[..=index] {
                for &high in &edges[index..] {
                    let sample =
                        |past_len| (Const::int_of(ty, value as i64), Interval { low, high, past_len });
                    samples.extend([None, Some((ArrayId::new(0), value - LEN))].map(sample));
                }
            }
        }
        samples
    }

    fn holds(interval: Interval, value: Const) -> bool {
        let value = i128::from(value.int());
        (interval.low..=interval.high).contains(&value)
            && interval.past_len.is_none_or(|(_, excess)| value <= LEN + excess)
    }

    #[test]
    fn an_interval_holds_the_result_of_a_unary_op() {
        for &op in UnaryOp::ALL {
            for (value, arg) in op.operand_types().iter().filter(|ty| ty.is_int()).flat_map(|&ty| samples(ty))
            {
                let claim = Interval::unary(op, arg);
                assert!(claim.is_none_or(|claim| holds(claim, eval::unary(op, value))), "{op:?} {arg:?}");
            }
        }
    }

    #[test]
    fn an_interval_holds_the_result_of_a_binary_op_and_the_operands_of_a_true_comparison() {
        for ty in [Type::I32, Type::I64] {
            let samples = samples(ty);
            for &op in BinaryOp::ALL.iter().filter(|op| op.operand_types().contains(&ty)) {
                for (&(a, lhs), &(b, rhs)) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b)))
                {
                    let Ok(result) = eval::binary(op, a, b) else { continue };
                    let claim = Interval::binary(op, ty, lhs, rhs);
                    assert!(claim.is_none_or(|claim| holds(claim, result)), "{op:?} {lhs:?} {rhs:?}");
                    if op.is_comparison() && result.int() != 0 {
                        let (left, right) = Interval::given(op, lhs, rhs);
                        assert!(holds(left, a) && holds(right, b), "given {op:?} {lhs:?} {rhs:?}");
                    }
                }
            }
        }
    }
}
