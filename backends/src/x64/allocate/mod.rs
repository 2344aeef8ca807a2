//! Register allocation by graph colouring.
//!
//! ```text
//! prune -> save around calls -> renumber -> build -> coalesce -> simplify -> select -> done
//!                                             ^------------- spill <-----------'
//! ```
//!
//! Afterwards every register has a colour, and a coalesced copy is one between equal colours. Pruning
//! bounds how many values are live at once, so the graph grows linearly with the function.

mod calls;
mod colour;
mod graph;
mod liveness;
mod spill;
#[cfg(test)]
mod tests;
mod webs;

use index_vec::{IndexVec, index_vec};
use kir::analysis::Cfg;

pub use self::colour::Colouring;
pub use self::graph::Graph;
use self::liveness::{LiveSet, Liveness};
use super::Config;
use super::mir::{BlockId, Function, Op, Reg};
use super::registers::Phys;

/// Where more values than this are live, the cheapest are spilled without a graph.
const MAX_PRESSURE: usize = 40;

/// After this many rounds, all that can be spilled is, which leaves a graph that is sure to colour.
const MAX_ROUNDS: usize = 12;

/// For how many instructions a value that the first round spills stays in a register too.
const LINGER: usize = 8;

pub type Colours = IndexVec<Reg, Phys>;

pub trait Observer {
    fn round(&mut self, function: &Function, graph: &Graph, colouring: &Colouring);
}

pub fn allocate(
    function: &mut Function,
    config: &Config,
    mut observer: Option<&mut dyn Observer>,
) -> Colours {
    let cfg = function.cfg();
    let mut liveness = pruned(function, &cfg);
    let has_calls = function.insts().any(|inst| matches!(inst.op, Op::Call(_)));
    if has_calls && calls::save_around_calls(function, &liveness, config.registers) {
        liveness = pruned(function, &cfg);
    }
    webs::renumber(function, &liveness);

    for round in 1..=MAX_ROUNDS + 1 {
        let (liveness, costs) = analyse(function, &cfg);
        let graph = Graph::build(function, &liveness, &costs, config);
        let shown = observer.is_some().then(|| graph.clone());
        let colouring = colour::colour(graph);
        if let Some((observer, graph)) = observer.as_mut().zip(shown) {
            observer.round(function, &graph, &colouring);
        }
        let Colouring { leaders, colours } = colouring;
        if let Some(colours) = colours.iter().copied().collect() {
            return colours;
        }
        let mut slots = index_vec![None; colours.len()];
        for reg in colours.indices() {
            if costs[reg].is_finite() && (colours[reg].is_none() || round == MAX_ROUNDS) {
                // Coalesced registers share a slot, so that the copies between them stay free.
                slots[reg] = Some(*slots[leaders[reg]].get_or_insert_with(|| function.add_slot()));
            }
        }
        spill::rewrite(function, &slots, if round == 1 { LINGER } else { 0 });
    }
    unreachable!("no instruction needs more than three registers")
}

/// Liveness and spill costs, after spilling whatever the liveness gives up on.
fn analyse(function: &mut Function, cfg: &Cfg<BlockId>) -> (Liveness, IndexVec<Reg, f32>) {
    loop {
        let costs = spill::costs(function);
        match Liveness::of(function, cfg, &costs) {
            Ok(liveness) => return (liveness, costs),
            Err(given_up) => spill::spill_each(function, &given_up),
        }
    }
}

/// Drops the instructions whose results nobody reads, and spills down to [`MAX_PRESSURE`].
fn pruned(function: &mut Function, cfg: &Cfg<BlockId>) -> Liveness {
    let (liveness, costs) = analyse(function, cfg);
    let mut live = LiveSet::new(function.regs.len());
    let mut is_spilled = index_vec![false; function.regs.len()];
    let mut is_dead = Vec::new();
    for block in &mut function.blocks {
        liveness.load_live_out(&block.succs, &mut live);
        let already_spilled: Vec<Reg> =
            live.members().iter().copied().filter(|&reg| is_spilled[reg]).collect();
        already_spilled.into_iter().for_each(|reg| _ = live.remove(reg));
        for inst in block.insts.iter_mut().rev() {
            while live.members().len() > MAX_PRESSURE {
                let cheapest = live.members().iter().copied().min_by(|&a, &b| costs[a].total_cmp(&costs[b]));
                let cheapest = cheapest.expect("the set is not empty");
                is_spilled[cheapest] = live.remove(cheapest);
            }
            let is_unread = inst.def().is_some_and(|reg| !live.remove(reg) && !is_spilled[reg]);
            is_dead.push(is_unread && !inst.op.has_effect());
            if is_unread {
                inst.dst = None;
            }
            if is_dead.last() == Some(&false) {
                inst.uses().filter(|&reg| !is_spilled[reg]).for_each(|reg| live.insert(reg));
            }
        }
        block.insts.retain(|_| is_dead.pop() == Some(false));
    }
    let spilled: Vec<Reg> = is_spilled.indices().filter(|&reg| is_spilled[reg]).collect();
    if spilled.is_empty() {
        return liveness;
    }
    spill::spill_each(function, &spilled);
    analyse(function, cfg).0
}
