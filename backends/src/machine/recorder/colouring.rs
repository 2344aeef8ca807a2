//! Tells how one round coloured its graph, with a table for each stage.

use index_vec::{IndexVec, index_vec};
use kir::ir::Loc;
use rustc_hash::FxHashMap;

use crate::machine::allocate::{Fate, Round};
use crate::machine::description::Machine;
use crate::machine::mir::{Cause, Function, Reg};
use crate::machine::print::Printer;
use crate::machine::views::{Table, figure};

pub struct Account<'a, M: Machine> {
    pub printer: &'a Printer<'a>,
    pub function: &'a Function<M::Op>,
    pub round: &'a Round<'a>,
    /// Where each register is first written. One that the code no longer has is nowhere.
    pub locs: &'a IndexVec<Reg, Option<Loc>>,
}

impl<M: Machine> Account<'_, M> {
    /// Earlier rounds have told of the slots before `first_slot`.
    pub fn tables(&self, first_slot: usize) -> Vec<Table> {
        let mut members: IndexVec<Reg, Vec<String>> = index_vec![Vec::new(); self.locs.len()];
        self.round
            .colouring
            .leaders
            .iter_enumerated()
            .for_each(|(reg, &leader)| members[leader].push(self.name(reg)));
        let nodes = members.iter().map(|names| names.join(" ")).collect();
        let [early, late] = [true, false].map(|is_early| self.slots(first_slot, is_early));
        let mut tables = vec![early, self.coalesce(), self.simplify(&nodes), self.select(&nodes), late];
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    fn name(&self, reg: Reg) -> String {
        self.printer.reg(self.function, reg)
    }

    /// The nodes as they were taken out.
    fn order(&self) -> impl DoubleEndedIterator<Item = (Reg, Loc)> {
        self.round.colouring.order.iter().filter_map(|&reg| Some((reg, self.locs[reg]?)))
    }

    fn neighbours(&self, reg: Reg) -> impl Iterator<Item = Reg> {
        let all = self.round.merged.nodes[reg].neighbours.iter().copied();
        all.filter(|&other| self.round.colouring.leaders[other] == other)
    }

    fn coalesce(&self) -> Table {
        let locs: FxHashMap<_, _> =
            self.function.insts().filter_map(|inst| Some((inst.as_copy()?, inst.loc))).collect();
        let rows = self.round.merged.copies.iter().filter(|copy| copy.dst != copy.src).map(|copy| {
            let outcome = match copy.fate {
                Fate::MergedByGeorge => "merged, by George's test",
                Fate::MergedByBriggs => "merged, by Briggs's test",
                Fate::AlreadyMerged => "merged already",
                Fate::HasCarrier => "kept: one side must not be spilled",
                Fate::Interferes => "kept: the two interfere",
                Fate::FailsTests => "kept: a merge might cause a spill",
                Fate::Untried => unreachable!("coalescing tries every copy"),
            };
            let text = format!("{} = mov {}", self.name(copy.dst), self.name(copy.src));
            (locs[&(copy.dst, copy.src)], vec![text, figure(copy.weight), outcome.into()])
        });
        let caption = "Coalesce: the copies that run most often go first.".into();
        Table { caption, header: &["copy", "runs", "outcome"], rows: rows.collect() }
    }

    fn simplify(&self, names: &IndexVec<Reg, String>) -> Table {
        let mut is_out = index_vec![false; names.len()];
        let rows = self.order().zip(1..).map(|((reg, loc), step): (_, u32)| {
            let (node, degree) = (&self.round.merged.nodes[reg], self.neighbours(reg).count());
            let left = self.neighbours(reg).filter(|&other| !is_out[other]).count();
            is_out[reg] = true;
            let ratio = figure(node.spill_cost / degree.max(1) as f32);
            let why = if left < node.allowed.len() {
                "left < K".into()
            } else {
                format!("may spill: cost/degree {ratio}")
            };
            let [degree, left, colours] = [degree, left, node.allowed.len()].map(|count| count.to_string());
            (
                loc,
                vec![
                    step.to_string(),
                    names[reg].clone(),
                    figure(node.spill_cost),
                    degree,
                    left,
                    colours,
                    why,
                ],
            )
        });
        let caption = "Simplify: take out a node with fewer than K neighbours left, or else the least spill cost/degree.";
        let header = &["#", "node", "cost", "degree", "left", "K", "why"];
        Table { caption: caption.into(), header, rows: rows.collect() }
    }

    fn select(&self, names: &IndexVec<Reg, String>) -> Table {
        let (colours, mut is_back) = (&self.round.colouring.colours, index_vec![false; names.len()]);
        let order: Vec<_> = self.order().collect();
        let rows = order.into_iter().enumerate().rev().map(|(step, (reg, loc))| {
            let coloured = self.neighbours(reg).filter(|&other| is_back[other]);
            let mut taken: Vec<_> = coloured.filter_map(|other| Some((colours[other]?, other))).collect();
            is_back[reg] = true;
            taken.sort_unstable();
            taken.dedup_by_key(|&mut (phys, _)| phys);
            let taken = taken
                .iter()
                .map(|&(phys, other)| format!("{} ({})", M::register_name(phys), self.name(other)));
            let place = match colours[reg] {
                Some(phys) => M::register_name(phys),
                None if self.round.merged.nodes[reg].spill_cost.is_finite() => "spilled".into(),
                None => "waits".into(),
            };
            (
                loc,
                vec![(step + 1).to_string(), names[reg].clone(), place, taken.collect::<Vec<_>>().join(", ")],
            )
        });
        let caption =
            "Select: put them back in the opposite order, each with a register that no neighbour has.";
        Table {
            caption: caption.into(),
            header: &["#", "node", "gets", "neighbours have"],
            rows: rows.collect(),
        }
    }

    /// Those that were given out before the graph was built, or else after it was coloured.
    fn slots(&self, first_slot: usize, is_early: bool) -> Table {
        let Function { regs, slots, .. } = self.function;
        let regs = || regs.iter().zip(self.locs).filter_map(|(info, &loc)| Some((info.name, loc?)));
        let by_name: FxHashMap<_, _> = regs().collect();
        let by_origin: FxHashMap<_, _> = regs().rev().map(|(name, loc)| (name.origin, loc)).collect();
        let rows = slots.iter().enumerate().skip(first_slot).filter_map(|(number, slot)| {
            let (was_early, why) = match slot.cause {
                Cause::Crowd => (true, "it is the cheapest where too many values are live"),
                Cause::SavedAroundCalls => {
                    (true, "a call leaves it no register, so it is saved and loaded again")
                }
                Cause::LeftForCalls => (true, "calls leave it no register, and saving it would cost more"),
                Cause::NoColour => (false, "its neighbours have all the registers that it may take"),
                Cause::LastRound => (false, "the last round spills all that it can"),
            };
            let first = slot.values[0];
            let loc = by_name.get(&first).or(by_origin.get(&first.origin)).copied().unwrap_or(Loc::NONE);
            let names: Vec<_> = slot.values.iter().map(|&name| self.printer.name(name)).collect();
            (was_early == is_early).then(|| (loc, vec![names.join(" "), format!("slot{number}"), why.into()]))
        });
        let caption = match is_early {
            true => "Before the graph is built, these go to the frame.",
            false => "Spill: these go to the frame, and the next round starts afresh.",
        };
        Table { caption: caption.into(), header: &["value", "to", "why"], rows: rows.collect() }
    }
}
