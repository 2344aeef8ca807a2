//! Instructions. One takes 32 bytes with its location, and the few kinds that need more are boxed.

use std::slice;

use super::call::{Call, Callee};
use super::ids::{ArrayId, GlobalId, Reg};
use super::source::Loc;
use super::types::Element;
use super::value::Operand;
use crate::ops::{BinaryOp, UnaryOp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst<R = Reg> {
    pub kind: InstKind<R>,
    pub loc: Loc,
}

const _: () = assert!(size_of::<Inst>() <= 32);

impl Inst {
    /// One of the moves that [`crate::analysis::sequence_moves`] gives, whose `dst` is a register.
    pub(crate) fn mov(dst: Operand, src: Operand, loc: Loc) -> Self {
        Self { kind: InstKind::Mov { dst: dst.as_reg().expect("only registers are assigned"), src }, loc }
    }
}

/// An op takes its width from the type of its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum InstKind<R = Reg> {
    Mov { dst: R, src: Operand<R> },
    Unary { op: UnaryOp, dst: R, arg: Operand<R> },
    Binary { op: BinaryOp, dst: R, lhs: Operand<R>, rhs: Operand<R> },
    Select(Box<Select<R>>),
    // `is_proven` says that the index is always in range. Only the optimiser sets it, and no format holds it.
    Load { dst: R, array: ArrayId, index: Operand<R>, is_proven: bool },
    Store { array: ArrayId, index: Operand<R>, value: Operand<R>, is_proven: bool },
    // Reads the bytes of an array of `u8` from `index + offset` on, as one element of the kind `view`.
    LoadBytes { view: Element, dst: R, array: ArrayId, index: Operand<R>, offset: u32 },
    StoreBytes(Box<StoreBytes<R>>),
    LoadGlobal { dst: R, global: GlobalId },
    StoreGlobal { global: GlobalId, value: Operand<R> },
    Len { dst: R, array: ArrayId },
    Grow { dst: R, array: ArrayId, count: Operand<R> },
    Copy(Box<CopyRange<R>>),
    Fill(Box<Fill<R>>),
    Call(Box<Call<R>>),
    GetC { dst: R },
    PutC { value: Operand<R> },
    PutF { value: Operand<R> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Select<R = Reg> {
    pub dst: R,
    pub cond: Operand<R>,
    pub then: Operand<R>,
    pub otherwise: Operand<R>,
}

/// Writes the bytes that [`InstKind::LoadBytes`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StoreBytes<R = Reg> {
    pub view: Element,
    pub array: ArrayId,
    pub index: Operand<R>,
    pub offset: u32,
    pub value: Operand<R>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CopyRange<R = Reg> {
    pub to: ArrayId,
    pub to_index: Operand<R>,
    pub from: ArrayId,
    pub from_index: Operand<R>,
    pub count: Operand<R>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fill<R = Reg> {
    pub array: ArrayId,
    pub index: Operand<R>,
    pub value: Operand<R>,
    pub count: Operand<R>,
}

/// One body for the shared and the mutable visitor, so that they cannot disagree.
macro_rules! visit_operands {
    ($kind:expr, $visit:ident, $($mutable:ident)?) => {
        match $kind {
            InstKind::Mov { src: only, .. }
            | InstKind::Unary { arg: only, .. }
            | InstKind::Load { index: only, .. }
            | InstKind::LoadBytes { index: only, .. }
            | InstKind::StoreGlobal { value: only, .. }
            | InstKind::Grow { count: only, .. }
            | InstKind::PutC { value: only }
            | InstKind::PutF { value: only } => $visit(only),
            InstKind::Binary { lhs, rhs, .. } | InstKind::Store { index: lhs, value: rhs, .. } => {
                $visit(lhs);
                $visit(rhs);
            }
            InstKind::Select(select) => visit_operands!(@each $visit, select: cond then otherwise; [$($mutable)?]),
            InstKind::StoreBytes(store) => visit_operands!(@each $visit, store: index value; [$($mutable)?]),
            InstKind::Copy(copy) => visit_operands!(@each $visit, copy: to_index from_index count; [$($mutable)?]),
            InstKind::Fill(fill) => visit_operands!(@each $visit, fill: index value count; [$($mutable)?]),
            InstKind::Call(call) => IntoIterator::into_iter(&$($mutable)? call.operands).for_each($visit),
            InstKind::LoadGlobal { .. } | InstKind::Len { .. } | InstKind::GetC { .. } => {}
        }
    };
    (@each $visit:ident, $boxed:ident: $($field:ident)*; []) => {{ $($visit(&$boxed.$field);)* }};
    (@each $visit:ident, $boxed:ident: $($field:ident)*; [mut]) => {{ $($visit(&mut $boxed.$field);)* }};
}

impl<R: Copy> InstKind<R> {
    pub fn select(dst: R, cond: Operand<R>, then: Operand<R>, otherwise: Operand<R>) -> Self {
        Self::Select(Box::new(Select { dst, cond, then, otherwise }))
    }

    pub fn load(dst: R, array: ArrayId, index: Operand<R>) -> Self {
        Self::Load { dst, array, index, is_proven: false }
    }

    pub fn store(array: ArrayId, index: Operand<R>, value: Operand<R>) -> Self {
        Self::Store { array, index, value, is_proven: false }
    }

    /// Whether it is a plain load or store that the optimiser has proven to be in range.
    pub fn is_proven(&self) -> bool {
        matches!(self, Self::Load { is_proven: true, .. } | Self::Store { is_proven: true, .. })
    }

    pub(crate) fn proof_mut(&mut self) -> Option<&mut bool> {
        if let Self::Load { is_proven, .. } | Self::Store { is_proven, .. } = self {
            Some(is_proven)
        } else {
            None
        }
    }

    /// As [`Call::new`].
    pub fn call(
        callee: Callee,
        dsts: impl IntoIterator<Item = R>,
        operands: impl IntoIterator<Item = Operand<R>>,
    ) -> Self {
        Self::Call(Call::new(callee, dsts, operands))
    }

    #[inline]
    pub fn as_call(&self) -> Option<&Call<R>> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    /// The word that it starts with in the text, without any `.T`.
    pub fn op_name(&self) -> &'static str {
        match self {
            Self::Mov { .. } => "mov",
            Self::Unary { op, .. } => op.name(),
            Self::Binary { op, .. } => op.name(),
            Self::Select(_) => "select",
            Self::Load { .. } | Self::LoadBytes { .. } | Self::LoadGlobal { .. } => "load",
            Self::Store { .. } | Self::StoreBytes(_) | Self::StoreGlobal { .. } => "store",
            Self::Len { .. } => "len",
            Self::Grow { .. } => "grow",
            Self::Copy(_) => "copy",
            Self::Fill(_) => "fill",
            Self::Call(call) if matches!(call.callee, Callee::Host(_)) => "host",
            Self::Call(_) => "call",
            Self::GetC { .. } => "getc",
            Self::PutC { .. } => "putc",
            Self::PutF { .. } => "putf",
        }
    }

    /// The registers written. Only a call can have several.
    #[inline]
    pub fn dsts(&self) -> &[R] {
        match self {
            Self::Mov { dst, .. }
            | Self::Unary { dst, .. }
            | Self::Binary { dst, .. }
            | Self::Load { dst, .. }
            | Self::LoadBytes { dst, .. }
            | Self::LoadGlobal { dst, .. }
            | Self::Len { dst, .. }
            | Self::Grow { dst, .. }
            | Self::GetC { dst } => slice::from_ref(dst),
            Self::Select(select) => slice::from_ref(&select.dst),
            Self::Call(call) => &call.dsts,
            Self::Store { .. } | Self::StoreBytes(_) | Self::StoreGlobal { .. } => &[],
            Self::Copy(_) | Self::Fill(_) | Self::PutC { .. } | Self::PutF { .. } => &[],
        }
    }

    /// The register written, if there is just one.
    #[inline]
    pub fn sole_dst(&self) -> Option<R> {
        if let [dst] = *self.dsts() { Some(dst) } else { None }
    }

    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(&Operand<R>)) {
        visit_operands!(self, visit,)
    }

    #[inline]
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand<R>)) {
        visit_operands!(self, visit, mut)
    }

    /// Visits the registers read, in operand order.
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(R)) {
        self.for_each_operand(|operand| {
            if let Operand::Reg(reg) = *operand {
                visit(reg)
            }
        });
    }

    /// The same instruction over other registers: each register read goes through `read`, and after
    /// that each register written goes through `write`.
    pub fn map<S: Copy>(
        &self,
        mut read: impl FnMut(R) -> Operand<S>,
        mut write: impl FnMut(R) -> S,
    ) -> InstKind<S> {
        use InstKind as Kind;
        let mut op_in = |operand: Operand<R>| operand.map(&mut read);
        match *self {
            Self::Mov { dst, src } => Kind::Mov { src: op_in(src), dst: write(dst) },
            Self::Unary { op, dst, arg } => Kind::Unary { op, arg: op_in(arg), dst: write(dst) },
            Self::Binary { op, dst, lhs, rhs } => {
                Kind::Binary { op, lhs: op_in(lhs), rhs: op_in(rhs), dst: write(dst) }
            }
            Self::Select(ref select) => {
                let [cond, then, otherwise] = [select.cond, select.then, select.otherwise].map(op_in);
                Kind::select(write(select.dst), cond, then, otherwise)
            }
            Self::Load { dst, array, index, is_proven } => {
                Kind::Load { array, index: op_in(index), dst: write(dst), is_proven }
            }
            Self::Store { array, index, value, is_proven } => {
                Kind::Store { array, index: op_in(index), value: op_in(value), is_proven }
            }
            Self::LoadBytes { view, dst, array, index, offset } => {
                Kind::LoadBytes { view, array, index: op_in(index), offset, dst: write(dst) }
            }
            Self::StoreBytes(ref store) => {
                let StoreBytes { view, array, index, offset, value } = **store;
                let [index, value] = [index, value].map(op_in);
                Kind::StoreBytes(Box::new(StoreBytes { view, array, index, offset, value }))
            }
            Self::LoadGlobal { dst, global } => Kind::LoadGlobal { global, dst: write(dst) },
            Self::StoreGlobal { global, value } => Kind::StoreGlobal { global, value: op_in(value) },
            Self::Len { dst, array } => Kind::Len { array, dst: write(dst) },
            Self::Grow { dst, array, count } => Kind::Grow { array, count: op_in(count), dst: write(dst) },
            Self::Copy(ref copy) => {
                let [to_index, from_index, count] = [copy.to_index, copy.from_index, copy.count].map(op_in);
                Kind::Copy(Box::new(CopyRange { to: copy.to, to_index, from: copy.from, from_index, count }))
            }
            Self::Fill(ref fill) => {
                let [index, value, count] = [fill.index, fill.value, fill.count].map(op_in);
                Kind::Fill(Box::new(Fill { array: fill.array, index, value, count }))
            }
            Self::Call(ref call) => Kind::Call(call.map(read, write)),
            Self::GetC { dst } => Kind::GetC { dst: write(dst) },
            Self::PutC { value } => Kind::PutC { value: op_in(value) },
            Self::PutF { value } => Kind::PutF { value: op_in(value) },
        }
    }

    /// Whether this is arithmetic that always gives a value, and so may be moved, shared or dropped.
    #[inline]
    pub fn is_pure(&self) -> bool {
        match self {
            Self::Binary { op, rhs, .. } if op.traps_on_zero() => rhs.as_int().is_some_and(|rhs| rhs != 0),
            Self::Mov { .. } | Self::Unary { .. } | Self::Binary { .. } | Self::Select(_) => true,
            _ => false,
        }
    }
}
