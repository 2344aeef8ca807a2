//! The rounds of allocation.

use index_vec::{IndexVec, index_vec};
use kir::analysis::Cfg;

use super::colour::{Colouring, colour};
use super::graph::Graph;
use super::liveness::{LiveSet, Liveness};
use super::{calls, spill, webs};
use crate::machine::description::Machine;
use crate::machine::mir::{Arg, BlockId, Cause, Colours, Function, Operation, Reg};
use crate::machine::names::tell_pieces_apart;
use crate::machine::settings::Settings;

/// Where more values than this are live, the cheapest are spilled without a graph.
const MAX_PRESSURE: usize = 40;

/// After this many rounds, all that can be spilled is, which leaves a graph that is sure to colour.
const MAX_ROUNDS: usize = 12;

/// For how many instructions a value that the first round spills stays in a register too.
const LINGER: usize = 8;

pub struct Round<'a> {
    pub liveness: &'a Liveness,
    /// As it was built.
    pub graph: &'a Graph,
    /// After coalescing.
    pub merged: &'a Graph,
    pub colouring: &'a Colouring,
}

pub trait Observer<M: Machine> {
    /// What the round spills has its slots already, but is still in the code.
    fn round(&mut self, function: &Function<M::Op>, round: &Round);
}

/// Liveness, and what spilling each register would cost.
type Analysis = (Liveness, IndexVec<Reg, f32>);

#[derive(Default)]
pub struct Allocator {
    graph: Graph,
}

impl Allocator {
    pub fn allocate<M: Machine>(
        &mut self,
        machine: &M,
        function: &mut Function<M::Op>,
        cfg: &Cfg<BlockId>,
        settings: &Settings,
        mut observer: Option<&mut dyn Observer<M>>,
    ) -> Colours {
        let (mut liveness, mut costs) = prune(function, cfg);
        if calls::save_around_calls(function, &liveness, &costs, settings.registers) {
            (liveness, _) = prune(function, cfg);
        }
        liveness = webs::renumber(function, &liveness);
        costs = spill::costs(function);

        let mut named_count = 0;
        for round in 1..=MAX_ROUNDS + 1 {
            if settings.is_traced {
                tell_pieces_apart(function, std::mem::replace(&mut named_count, costs.len()));
            }
            self.graph.build(machine, function, &liveness, &costs, settings);
            let shown = observer.is_some().then(|| self.graph.clone());
            let colouring = colour(&mut self.graph, M::REGISTERS);
            let colours: Option<Colours> = colouring.colours.iter().copied().collect();
            let slots = match colours {
                Some(_) => IndexVec::new(),
                None => give_slots(function, &colouring, &costs, round == MAX_ROUNDS),
            };
            if let Some((observer, graph)) = observer.as_mut().zip(shown.as_ref()) {
                observer.round(
                    function,
                    &Round { liveness: &liveness, graph, merged: &self.graph, colouring: &colouring },
                );
            }
            if let Some(colours) = colours {
                return colours;
            }
            spill::rewrite(function, &slots, if round == 1 { LINGER } else { 0 });
            (liveness, costs) = analyse(function, cfg);
        }
        unreachable!("no instruction needs more than three registers of a class")
    }
}

/// Coalesced registers share a slot, so that the copies between them stay free.
fn give_slots<O>(
    function: &mut Function<O>,
    Colouring { leaders, colours, .. }: &Colouring,
    costs: &IndexVec<Reg, f32>,
    is_last_round: bool,
) -> IndexVec<Reg, Option<Arg>> {
    let mut slots = index_vec![None; colours.len()];
    for reg in
        colours.indices().filter(|&reg| costs[reg].is_finite() && (colours[reg].is_none() || is_last_round))
    {
        let slot = if let Some(Arg::Slot(shared)) = slots[leaders[reg]] {
            function.slots[shared as usize].values.push(function.regs[reg].name);
            shared
        } else {
            function.add_slot(reg, if colours[reg].is_none() { Cause::NoColour } else { Cause::LastRound })
        };
        [reg, leaders[reg]].into_iter().for_each(|reg| slots[reg] = Some(Arg::Slot(slot)));
    }
    slots
}

/// Spills whatever the liveness gives up on.
fn analyse<O: Operation>(function: &mut Function<O>, cfg: &Cfg<BlockId>) -> Analysis {
    loop {
        let costs = spill::costs(function);
        match Liveness::of(function, cfg, &costs) {
            Ok(liveness) => return (liveness, costs),
            Err(given_up) => spill::spill_each(function, &given_up, Cause::Crowd),
        }
    }
}

/// Drops the instructions whose results nobody reads, and spills down to [`MAX_PRESSURE`].
fn prune<O: Operation>(function: &mut Function<O>, cfg: &Cfg<BlockId>) -> Analysis {
    let (liveness, mut costs) = analyse(function, cfg);
    let mut live = LiveSet::new(function.regs.len());
    let mut is_spilled = index_vec![false; function.regs.len()];
    let (mut spilled, mut dead, mut has_lost_reads) = (Vec::new(), Vec::new(), false);
    for block in &mut function.blocks {
        live.clear();
        for &succ in &block.succs {
            liveness.live_in[succ].iter().filter(|&&reg| !is_spilled[reg]).for_each(|&reg| live.insert(reg));
        }
        for (index, inst) in block.insts.iter().enumerate().rev() {
            while live.members().len() > MAX_PRESSURE {
                let cheapest = live.members().iter().copied().min_by(|&a, &b| costs[a].total_cmp(&costs[b]));
                let cheapest = cheapest.expect("the set is not empty");
                is_spilled[cheapest] = live.remove(cheapest);
                spilled.push(cheapest);
            }
            let unread = inst.def().filter(|&reg| !live.remove(reg) && !is_spilled[reg]);
            if let Some(unread) = unread.filter(|_| !function.tables.may_fault(inst)) {
                dead.push(index);
                costs[unread] -= block.weight;
                has_lost_reads |= inst.uses().next().is_some();
            } else {
                inst.uses().filter(|&reg| !is_spilled[reg]).for_each(|reg| live.insert(reg));
            }
        }
        if !dead.is_empty() {
            let mut indices = 0..;
            block.insts.retain(|_| {
                let index = indices.next();
                dead.pop_if(|first| Some(*first) == index).is_none()
            });
        }
    }
    if spilled.is_empty() && !has_lost_reads {
        return (liveness, costs);
    }
    spill::spill_each(function, &spilled, Cause::Crowd);
    analyse(function, cfg)
}
