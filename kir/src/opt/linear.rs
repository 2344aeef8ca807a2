//! Sums of multiples, over the integers: nothing in them wraps.

use smallvec::SmallVec;

use crate::ir::ArrayId;
use crate::ssa::{Operand, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Term {
    Value(Value),
    /// As it was when the loop began, and so no more than it is later.
    Length(ArrayId),
    /// An index into a list of pairs of sums.
    Product(usize),
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Linear {
    /// In order, each with a factor that is not 0.
    pub terms: SmallVec<[(Term, i64); 4]>,
    pub constant: i64,
}

impl From<Term> for Linear {
    fn from(term: Term) -> Self {
        Self { terms: smallvec::smallvec![(term, 1)], constant: 0 }
    }
}

impl From<Operand> for Linear {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Reg(value) => Term::Value(value).into(),
            Operand::Const(value) => Self::constant(value.int()),
        }
    }
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    /// `self + factor * other`, unless a number in that is too large.
    pub fn plus(&self, factor: i64, other: impl Into<Self>) -> Option<Self> {
        let (mut sum, other) = (self.clone(), other.into());
        let scaled = |known: i64, added: i64| {
            known.checked_add(added.checked_mul(factor)?).filter(|&sum| sum != i64::MIN)
        };
        sum.constant = scaled(sum.constant, other.constant)?;
        for (term, times) in other.terms {
            match sum.terms.binary_search_by_key(&term, |known| known.0) {
                Ok(place) => sum.terms[place].1 = scaled(sum.terms[place].1, times)?,
                Err(place) => sum.terms.insert(place, (term, scaled(0, times)?)),
            }
        }
        sum.terms.retain(|&mut (_, times)| times != 0);
        Some(sum)
    }

    pub fn multiple(factor: i64, of: impl Into<Self>) -> Option<Self> {
        Self::default().plus(factor, of)
    }
}
