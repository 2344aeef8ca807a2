//! The table of what a target takes.

use std::fmt;

use super::features::{Feature, Features, Form};
use crate::ir::Type;
use crate::ops::{BinaryOp, UnaryOp};
use crate::verify::{MAX_PARAMS, MAX_RESULTS};
use crate::{abridge, closest_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Of a function. The others travel in globals.
    pub params: usize,
    pub results: usize,
    /// The instructions and terminators of a function, with the arguments, results and cases that they
    /// list. A larger function is split.
    pub size: usize,
    pub loop_depth: u32,
}

impl Limits {
    pub const NONE: Self =
        Self { params: MAX_PARAMS, results: MAX_RESULTS, size: usize::MAX, loop_depth: u32::MAX };

    /// A function that is split must have room for the longest call of an extern.
    pub const MIN_SIZE: usize = 400;

    /// No list may be more than this part of a function, since a split cannot fall within one.
    pub(super) const LISTS_PER_FUNCTION: usize = 16;
}

/// Which switches a target takes. Any other becomes a search that ends in such switches or in branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tables {
    pub min_cases: usize,
    /// The entries that a jump table from the least key to the greatest may have for each case. Unless
    /// this is unlimited, keys come in order.
    pub max_spread: u64,
    pub max_entries: u64,
    /// How far a key may be from 0.
    pub max_key: u64,
    /// A switch with more cases than this, and with more entries that are gaps or repeat a target, becomes a
    /// load of its target's number and a switch on that.
    pub max_repeats: usize,
}

impl Tables {
    pub const ANY: Self = Self {
        min_cases: 0,
        max_spread: u64::MAX,
        max_entries: u64::MAX,
        max_key: u64::MAX,
        max_repeats: usize::MAX,
    };

    /// Every key is an `i32`, and none is the least.
    pub const SHORT_KEYS: Self = Self { max_key: i32::MAX as u64, max_repeats: 256, ..Self::ANY };
}

/// The ops and forms that a target takes, and its limits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Takes {
    /// As the backend gave them.
    listed: Features,
    limits: Limits,
    pub(super) tables: Tables,
    pub(super) stores_narrow: bool,
    max_inlined: usize,
    pub(super) counts_short: bool,
    pub(super) wants_halves: bool,
    pub(super) keeps_frames: bool,
}

impl Takes {
    /// The least that a target can take. Besides these ops it has `mov`, `load`, `store`, `call`, `getc`,
    /// `putc`, `jump`, `branch`, `return`, `exit` and `trap`, all on `i64` and `f64`.
    pub fn core() -> Self {
        Self::of(Feature::all().filter(|&feature| is_core(feature)))
    }

    /// What a backend that reads only `kir 1` has. This alone lacks part of the core: the casts of bits.
    pub fn kir_1() -> Self {
        Self::of(Feature::all().filter(|&feature| match feature {
            Feature::Unary(op, _) => op.since() == 1,
            Feature::Binary(op, _) => op.since() == 1,
            Feature::Form(form) => {
                matches!(form, Form::Select | Form::Switch | Form::PutF | Form::Irreducible)
            }
        }))
    }

    pub fn all() -> Self {
        Self::of(Feature::all())
    }

    fn of(features: impl Iterator<Item = Feature>) -> Self {
        let mut listed = Features::default();
        features.for_each(|feature| listed.add(feature));
        Self {
            listed,
            limits: Limits::NONE,
            tables: Tables::ANY,
            stores_narrow: false,
            max_inlined: usize::MAX,
            counts_short: false,
            wants_halves: false,
            keeps_frames: false,
        }
    }

    /// The core, and what an external backend lists: forms, ops, and ops on one type such as `sqrt.f64`.
    pub fn named<'n>(names: impl IntoIterator<Item = &'n str>) -> Result<Self, UnknownName> {
        let mut takes = Self::core();
        for name in names {
            let is_meant = |&feature: &Feature| feature.name() == name || full_name(feature) == name;
            let meant: Vec<_> = Feature::all().filter(is_meant).collect();
            if meant.is_empty() && !CORE_INSTRUCTIONS.contains(&name) {
                return Err(UnknownName(name.into()));
            }
            meant.into_iter().for_each(|feature| takes.listed.add(feature));
        }
        Ok(takes)
    }

    /// What [`Self::named`] makes the same ops and forms of.
    pub fn names(&self) -> Vec<String> {
        self.features().iter().filter(|&feature| !is_core(feature)).map(full_name).collect()
    }

    /// Takes just the unary ops for which `takes` holds, given the type of the operand, and those of the core.
    pub fn with_unary(self, takes: impl Fn(UnaryOp, Type) -> bool) -> Self {
        self.choose(|feature| if let Feature::Unary(op, ty) = feature { Some(takes(op, ty)) } else { None })
    }

    /// As [`Self::with_unary`].
    pub fn with_binary(self, takes: impl Fn(BinaryOp, Type) -> bool) -> Self {
        self.choose(|feature| if let Feature::Binary(op, ty) = feature { Some(takes(op, ty)) } else { None })
    }

    fn choose(mut self, takes: impl Fn(Feature) -> Option<bool>) -> Self {
        for feature in Feature::all() {
            match takes(feature) {
                Some(false) if !is_core(feature) => self.listed.remove(feature),
                Some(_) => self.listed.add(feature),
                None => {}
            }
        }
        self
    }

    pub fn with(mut self, forms: impl IntoIterator<Item = Form>) -> Self {
        forms.into_iter().for_each(|form| self.listed.add(form));
        self
    }

    pub fn without(mut self, forms: impl IntoIterator<Item = Form>) -> Self {
        forms.into_iter().for_each(|form| self.listed.remove(form));
        self
    }

    pub fn with_limits(self, limits: Limits) -> Self {
        assert!(limits.size >= Limits::MIN_SIZE, "a function can be split only so far");
        Self { limits, ..self }
    }

    /// Takes `switch`, in these shapes.
    pub fn with_tables(self, tables: Tables) -> Self {
        Self { tables, ..self.with([Form::Switch]) }
    }

    /// Asks for each large array of `i64` to have the narrowest elements that hold its values.
    pub fn storing_narrow(self) -> Self {
        Self { stores_narrow: true, ..self }
    }

    /// Asks that calls nest on the target's own stack only a few dozen deep. The others get frames in an array that
    /// grows, which is several times slower.
    pub fn with_frames_in_array(self) -> Self {
        Self { keeps_frames: true, ..self.with([Form::Grow]).without([Form::Func, Form::TailCall]) }
    }

    /// Asks for an `i32` in place of each `i64` register that needs no more.
    pub fn counting_short(self) -> Self {
        Self { counts_short: true, ..self }
    }

    /// Asks for each `i64` as two `i32`, wherever that can be. The target must take every form but `func` and
    /// `tailcall`, and let no array grow to 2^32 - 1 elements.
    pub fn in_halves(self) -> Self {
        Self {
            wants_halves: true,
            ..self.without([Form::Func, Form::TailCall]).with_tables(Tables::SHORT_KEYS)
        }
    }

    /// For an engine that inlines for itself, and compiles a large function badly or late.
    pub fn inlining_up_to(self, max_inlined: usize) -> Self {
        Self { max_inlined, ..self }
    }

    /// How large inlining may make a function. Later passes add to it, and a split would be worse than a call.
    pub fn max_inlined(&self) -> usize {
        self.max_inlined.min(self.limits.size / 4)
    }

    pub fn reads_only_kir_1(&self) -> bool {
        !self.listed.has(Feature::Unary(UnaryOp::ToBits, Type::F64))
    }

    pub fn tables(&self) -> Tables {
        self.tables
    }

    pub fn has(&self, feature: impl Into<Feature>) -> bool {
        self.features().has(feature)
    }

    /// The limits that hold, since the size of a function and the forms bound its lists too.
    pub fn limits(&self) -> Limits {
        let longest = self.limits.size / Limits::LISTS_PER_FUNCTION;
        let results = if self.listed.has(Form::Results) { self.limits.results } else { 1 };
        let params = self.limits.params.min(longest).min(MAX_PARAMS);
        Limits { params, results: results.clamp(1, longest.min(MAX_RESULTS)), ..self.limits }
    }

    /// What is listed, with the ops that come with a type and without those whose types are missing.
    pub(super) fn features(&self) -> Features {
        let mut features = self.listed;
        if !features.has(Form::I32) {
            features.remove(Form::F32);
        }
        for feature in Feature::all() {
            let Some(types) = feature.types() else { continue };
            if !types.into_iter().filter_map(Form::of).all(|form| features.has(form)) {
                features.remove(feature);
            } else if comes_with_its_types(feature) {
                features.add(feature);
            }
        }
        features
    }
}

/// An external backend may list these too, although it has no choice.
const CORE_INSTRUCTIONS: &[&str] = &[
    "mov", "load", "store", "call", "getc", "putc", "jump", "branch", "return", "exit", "trap", "i64", "f64",
];

fn is_core(feature: Feature) -> bool {
    use BinaryOp::*;
    matches!(
        feature,
        Feature::Binary(Add | Sub | Mul | And | Xor | Shl | Shr | Eq | Lt, Type::I64)
            | Feature::Binary(FAdd | FSub | FMul | FDiv | FEq | FLt, Type::F64)
            | Feature::Unary(UnaryOp::ToBits, Type::F64)
            | Feature::Unary(UnaryOp::FromBits, Type::I64)
    )
}

/// The ops that all others on a type outside the core can be made of.
fn comes_with_its_types(feature: Feature) -> bool {
    use UnaryOp::*;
    matches!(
        feature,
        Feature::Unary(Wrap | ZExt | Demote | Promote, _)
            | Feature::Unary(ToBits | FromBits, Type::I32 | Type::F32)
            | Feature::Binary(_, Type::Func)
    )
}

fn full_name(feature: Feature) -> String {
    feature.types().map_or(feature.name().into(), |[operand, _]| format!("{}.{operand}", feature.name()))
}

/// A word that is neither an op nor a form.
#[derive(Debug)]
pub struct UnknownName(String);

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is no op or form of KIR; ", abridge(&self.0))?;
        let known: Vec<_> =
            Feature::all().flat_map(|feature| [feature.name().into(), full_name(feature)]).collect();
        match closest_name(&self.0, known.iter().map(String::as_str)) {
            Some(meant) => write!(f, "did you mean `{meant}`?"),
            None => {
                let forms: Vec<_> = Form::ALL.iter().map(|form| form.name()).collect();
                write!(f, "the forms are {}", forms.join(", "))
            }
        }
    }
}

impl std::error::Error for UnknownName {}
