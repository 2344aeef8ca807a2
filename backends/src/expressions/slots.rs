//! Packs registers into slots, so that a frame is about as large as what is live at once.
//!
//! A *point* is the start of a block or the end of a statement. Each point has a bit for each slot
//! that is taken there, and a register gets the first slot that is free at all its points and can hold its type.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use index_vec::{IndexVec, define_index_type, index_vec};
use kir::analysis::{Cfg, Liveness, Loops};
use kir::ir::{BlockId, Function, Reg, Type};

use super::rules::Rules;
use super::tree::{Nodes, TreeBlock, Value};

define_index_type! { pub struct Slot = u32; }

/// The slots that can be shared. Registers that find no room among them come after, each in a slot of its own.
type SlotSet = u128;

/// With no more registers than this, each keeps a slot to itself, and so its name.
const FEW_REGISTERS: usize = 40;

/// Once searches that found no slot have passed each point so often, lives longer than this get none.
const MAX_WASTED_STEPS: usize = 128;

pub struct SlotInfo {
    /// If registers of several types share it, that of the one whose zero it starts with.
    pub ty: Type,
    /// The register, if the slot holds only one.
    pub owner: Option<Reg>,
    /// Whether it is read for the zero that a call starts with.
    pub needs_zero: bool,
}

#[derive(Default)]
pub struct Slots {
    /// The parameters come first, and then those of the deepest loops.
    pub all: IndexVec<Slot, SlotInfo>,
    of_reg: IndexVec<Reg, Option<Slot>>,
}

#[derive(Clone, Default)]
struct Lifetime {
    spans: Vec<RangeInclusive<usize>>,
    /// Of the deepest loop that reads or writes the register.
    loop_depth: u32,
}

impl Slots {
    pub fn of(&self, reg: Reg) -> Slot {
        self.of_reg[reg].expect("every register that a statement names has a slot")
    }

    pub(super) fn assign(
        function: &Function,
        liveness: &Liveness,
        lifetimes: &Lifetimes,
        rules: &impl Rules,
    ) -> Self {
        let mut slots = Self { all: IndexVec::new(), of_reg: index_vec![None; function.regs.len()] };
        function.params().for_each(|param| slots.add(function, param));

        let Lifetimes { of_reg: lifetimes, point_count } = lifetimes;
        let locals = function.regs.indices().skip(function.param_count);
        let mut locals: Vec<Reg> =
            locals.filter(|&reg| !lifetimes[reg].spans.is_empty() || liveness.is_long_lived(reg)).collect();
        if rules.shares_slots() && locals.len() > FEW_REGISTERS {
            locals.sort_by_key(|&reg| Reverse(lifetimes[reg].loop_depth));
            let (mut taken, mut of_kind) = (vec![0; *point_count], [0; Type::ALL.len()]);
            let mut steps_left = MAX_WASTED_STEPS * point_count;
            locals.retain(|&reg| {
                let steps: usize =
                    lifetimes[reg].spans.iter().map(|span| span.end() + 1 - span.start()).sum();
                if liveness.is_long_lived(reg) || steps > steps_left + MAX_WASTED_STEPS {
                    return true;
                }
                let kind = if rules.has_typed_slots() { function.regs[reg].ty as usize } else { 0 };
                let others = of_kind.iter().fold(0, |all, set| all | set) & !of_kind[kind];
                let found = slots.share(function, reg, &lifetimes[reg], &mut taken, !others);
                of_kind[kind] |= found.unwrap_or(0);
                steps_left = steps_left.saturating_sub(if found.is_none() { steps } else { 0 });
                found.is_none()
            });
        }
        locals.into_iter().for_each(|reg| slots.add(function, reg));

        for reg in liveness.live_at_start().filter(|reg| reg.index() >= function.param_count) {
            let slot = slots.of(reg);
            (slots.all[slot].ty, slots.all[slot].needs_zero) = (function.regs[reg].ty, true);
        }
        slots
    }

    fn add(&mut self, function: &Function, reg: Reg) {
        let info = SlotInfo { ty: function.regs[reg].ty, owner: Some(reg), needs_zero: false };
        self.of_reg[reg] = Some(self.all.push(info));
    }

    /// Gives `reg` one of the slots that are `allowed`, and tells which, if there is room.
    fn share(
        &mut self,
        function: &Function,
        reg: Reg,
        lifetime: &Lifetime,
        taken: &mut [SlotSet],
        allowed: SlotSet,
    ) -> Option<SlotSet> {
        let points = lifetime.spans.iter().cloned().flatten();
        let narrow = |free: SlotSet, point: usize| Some(free & !taken[point]).filter(|&free| free != 0);
        let bit = points.clone().try_fold(allowed, narrow)?.trailing_zeros();
        points.for_each(|point| taken[point] |= 1 << bit);
        let slot = Slot::new(function.param_count + bit as usize);
        match self.all.get_mut(slot) {
            Some(info) => (info.owner, self.of_reg[reg]) = (None, Some(slot)),
            None => self.add(function, reg),
        }
        Some(1 << bit)
    }
}

/// Where each register is live or written. The spans of a long-lived register mean nothing.
pub(super) struct Lifetimes {
    of_reg: IndexVec<Reg, Lifetime>,
    point_count: usize,
}

impl Lifetimes {
    pub(super) fn of(
        function: &Function,
        cfg: &Cfg,
        loops: &Loops,
        liveness: &Liveness,
        nodes: &Nodes,
        blocks: &IndexVec<BlockId, TreeBlock>,
    ) -> Self {
        let mut lifetimes = index_vec![Lifetime::default(); function.regs.len()];
        let mut live_until: IndexVec<Reg, Option<usize>> = index_vec![None; lifetimes.len()];
        let mut start = 0;
        for &id in cfg.rpo() {
            let (block, loop_depth) = (&blocks[id], loops.depth(id));
            let end = start + block.statements.len();
            liveness.short_lived_out(id).iter().for_each(|&reg| live_until[reg] = Some(end));
            for value in block.operands.iter().filter_map(|operand| operand.as_reg()) {
                value.for_each_read(nodes, &mut |reg| live_until[reg] = Some(end));
            }
            for (before, &node) in (start..end).zip(&block.statements).rev() {
                for dst in nodes[node].dsts().iter().map(|dst| dst.written()) {
                    let lifetime: &mut Lifetime = &mut lifetimes[dst];
                    lifetime.add(before + 1..=live_until[dst].take().unwrap_or(before + 1));
                    lifetime.loop_depth = lifetime.loop_depth.max(loop_depth);
                }
                Value::Node(node).for_each_read(nodes, &mut |reg| {
                    live_until[reg].get_or_insert(before);
                    lifetimes[reg].loop_depth = lifetimes[reg].loop_depth.max(loop_depth);
                });
            }
            for &reg in liveness.short_lived_in(id) {
                lifetimes[reg]
                    .add(start..=live_until[reg].take().expect("what is live in is read or live out"));
            }
            start = end + 1;
        }
        Self { of_reg: lifetimes, point_count: start }
    }
}

impl Lifetime {
    fn add(&mut self, span: RangeInclusive<usize>) {
        match self.spans.last_mut() {
            Some(last) if last.end() + 1 == *span.start() => *last = *last.start()..=*span.end(),
            _ => self.spans.push(span),
        }
    }
}
