//! Decides which indices and divisors need a guard, and makes the trees of the guards.
//!
//! An index needs none if range analysis proves it in range, or if a guard earlier in the
//! block has ruled out as much. Arrays never shrink, so a guard holds across calls.

use index_vec::IndexVec;
use kir::analysis::ANY_BITS;
use kir::eval::Trap;
use kir::ir::{self, ArrayId, Element, FuncId, InstKind, Operand, Type};
use kir::ops::BinaryOp::{Sub, ULe, ULt};

use super::forest::Forest;
use super::node::{Leaf, NodeId};
use crate::machine::description::Machine;
use crate::machine::facts::Facts;

/// `index + extent` may not be more than the length of `array`.
#[derive(Clone, Copy)]
pub struct Access {
    pub array: ArrayId,
    pub index: Operand,
    pub extent: u64,
}

impl Access {
    /// Of a load or a store. Its index is the first operand.
    pub fn of(kind: &InstKind) -> Option<Self> {
        let extent = |view: Element, offset: u32| u64::from(offset) + view.size() as u64;
        let (array, index, extent) = match *kind {
            InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } => (array, index, 1),
            InstKind::LoadBytes { array, index, view, offset, .. } => (array, index, extent(view, offset)),
            InstKind::StoreBytes(ref store) => (store.array, store.index, extent(store.view, store.offset)),
            _ => return None,
        };
        Some(Self { array, index, extent })
    }

    pub fn is_always_in_range(&self, facts: &Facts, function: FuncId) -> bool {
        facts
            .ranges()
            .is_some_and(|ranges| ranges.reaches_within(function, self.array, self.index, self.extent))
    }

    /// Whether `index + extent` may not fit in 64 bits.
    fn can_wrap(&self, facts: &Facts, function: FuncId) -> bool {
        facts.module.functions[function].type_of(self.index) == Type::I64
            && facts.bits(function, self.index) == ANY_BITS
    }
}

/// The last guard of each register that has not been written since.
#[derive(Default)]
pub struct Checked(IndexVec<ir::Reg, Option<(ir::BlockId, ArrayId, u64)>>);

impl Checked {
    pub fn reset(&mut self, function: &ir::Function) {
        self.0.clear();
        self.0.resize(function.regs.len(), None);
    }

    /// Is to be shown the instructions of each block in turn. A guard that it asks for has to be written.
    pub fn needs_guard(
        &mut self,
        facts: &Facts,
        function: FuncId,
        block: ir::BlockId,
        kind: &InstKind,
    ) -> bool {
        let is_safe = |access: Access| match kind {
            InstKind::Load { .. } | InstKind::Store { .. } => {
                kind.is_proven()
                    || facts
                        .ranges()
                        .is_some_and(|ranges| ranges.in_bounds(function, access.array, access.index))
            }
            _ => access.is_always_in_range(facts, function),
        };
        let is_needed = match Access::of(kind) {
            Some(access) => !is_safe(access) && self.is_new(facts, block, access),
            None => matches!(kind, InstKind::Binary { .. }) && !kind.is_pure(),
        };
        self.forget(kind);
        is_needed
    }

    /// Drops what is known of the registers that an instruction writes.
    pub fn forget(&mut self, kind: &InstKind) {
        kind.dsts().iter().for_each(|&dst| self.0[dst] = None);
    }

    fn is_new(&mut self, facts: &Facts, block: ir::BlockId, access: Access) -> bool {
        let (Operand::Reg(reg), arrays) = (access.index, &facts.module.arrays) else { return true };
        let is_implied = self.0[reg].is_some_and(|(earlier, array, extent)| {
            let fits = arrays[array].max_len + access.extent <= arrays[access.array].len + extent;
            earlier == block && (fits || (array == access.array && access.extent <= extent))
        });
        if !is_implied {
            self.0[reg] = Some((block, access.array, access.extent));
        }
        !is_implied
    }
}

impl<M: Machine> Forest<M> {
    pub fn length(&mut self, facts: &Facts, array: ArrayId) -> NodeId {
        if !facts.module.arrays[array].can_grow() {
            return self.number(facts.module.arrays[array].len);
        }
        let place = self.word(Leaf::Length(array));
        self.load(place, Element::I64, Type::I64)
    }

    /// The guards of an access, in order. `index` is a leaf.
    pub fn access_guards(
        &mut self,
        facts: &Facts,
        function: FuncId,
        access: Access,
        index: NodeId,
    ) -> [Option<NodeId>; 2] {
        let (array, wide) = (&facts.module.arrays[access.array], self.widened(index, 0));
        if !array.can_grow() {
            let limit = self.number((array.len + 1).saturating_sub(access.extent));
            return [Some(self.guard(Trap::IndexOutOfRange, ULe, limit, wide)), None];
        }
        let length = self.length(facts, access.array);
        let can_wrap = access.extent > 1 && access.can_wrap(facts, function);
        let start =
            (access.extent == 1 || can_wrap).then(|| self.guard(Trap::IndexOutOfRange, ULe, length, wide));
        let end = (access.extent != 1).then(|| {
            let end = self.widened(index, access.extent);
            self.guard(Trap::IndexOutOfRange, ULt, length, end)
        });
        [start, end]
    }

    /// The guards of `count` elements from `index`, in order. Both are leaves.
    pub fn range_guards(
        &mut self,
        facts: &Facts,
        array: ArrayId,
        index: NodeId,
        count: NodeId,
    ) -> [NodeId; 2] {
        let (length, [index, count]) =
            (self.length(facts, array), [index, count].map(|tree| self.widened(tree, 0)));
        let room = self.binary(Sub, length, count);
        [(length, count), (room, index)]
            .map(|(limit, value)| self.guard(Trap::IndexOutOfRange, ULt, limit, value))
    }
}
