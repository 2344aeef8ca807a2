//! Records each region's dependences, its two orders, and why the scheduler chose as it did.

use super::state::Recorder;
use crate::machine::description::Machine;
use crate::machine::mir::{Function, Inst, Operation};
use crate::machine::registers::Class;
use crate::machine::schedule::{Kind, Observer, Outcome, Region, Timeline};
use crate::machine::views::{Dependence, RegionInst, RegionSchedule, Schedule};

impl<M: Machine> Observer<M> for Recorder<'_> {
    fn region(&mut self, function: &Function<M::Op>, region: &Region<M::Op>) {
        // That block mostly zeroes registers, and the allocator drops nearly all of it.
        if region.block.index() == 0 {
            return;
        }
        let insts = region.insts.iter().zip(&region.graph.nodes).map(|(inst, node)| {
            let text = self.printer.inst::<M>(function, inst);
            let label = text.split(' ').next().unwrap_or_default().into();
            RegionInst { text, label, loc: inst.loc, latency: node.timing.latency, priority: node.priority }
        });
        let [before, after] = [region.before, region.after()].map(|timeline| Schedule {
            starts: timeline.issues.iter().map(|issue| (issue.index, issue.cycle)).collect(),
            cycles: timeline.cycles,
        });
        self.view.schedules.push(RegionSchedule {
            block: self.printer.block(function, region.block).into(),
            insts: insts.collect(),
            dependences: self.dependences(function, region),
            before,
            after,
            reason: reason(region),
        });
    }
}

impl Recorder<'_> {
    fn dependences<O: Operation>(&self, function: &Function<O>, region: &Region<O>) -> Vec<Dependence> {
        // Any two elements of an array may be the same, so the dependence is on all of it.
        let written = |inst: &Inst<O>| {
            let text = inst.written().map(|arg| self.printer.arg(function, arg)).unwrap_or_default();
            text.split('[').next().unwrap_or_default().to_string()
        };
        let mut dependences = Vec::new();
        for (from, inst) in region.insts.iter().enumerate() {
            for edge in region.graph.edges_from(from) {
                let to = edge.to as usize;
                let (kind, through) = match edge.kind {
                    Kind::True => ("true", written(inst)),
                    Kind::Anti => ("anti", written(&region.insts[to])),
                    Kind::Output => ("output", written(inst)),
                    Kind::Trap => ("trap", String::new()),
                };
                dependences.push(Dependence { from, to, kind, through, delay: edge.delay });
            }
        }
        dependences.sort();
        dependences.dedup();
        dependences
    }
}

fn cycles(count: u32) -> String {
    format!("{count} cycle{}", if count == 1 { "" } else { "s" })
}

fn reason<O>(&Region { insts, before, tried, outcome, limit, .. }: &Region<O>) -> String {
    let excess = |timeline: &Timeline, class: Class| {
        let noun = if class == Class::Int { "integer" } else { "float" };
        let (held, limit) = (timeline.pressure[class as usize], limit[class as usize]);
        format!("{held} {noun} registers at once, with {limit} to use")
    };
    match outcome {
        Outcome::Faster => format!("Saves {}.", cycles(before.cycles - tried.cycles)),
        Outcome::Roomier => {
            let price = match tried.cycles - before.cycles {
                0 => "No faster".into(),
                more => format!("Longer by {}", cycles(more)),
            };
            let crowded = || {
                Class::ALL
                    .into_iter()
                    .filter(|&class| before.pressure[class as usize] > limit[class as usize])
            };
            match crowded().find(|&class| tried.pressure[class as usize] < before.pressure[class as usize]) {
                Some(class) => format!(
                    "{price}, to spill less. By the scheduler's count it needed {}. Now it needs {}.",
                    excess(before, class),
                    tried.pressure[class as usize]
                ),
                None => format!(
                    "{price}, since registers came before time, although that freed none. It needs {}.",
                    excess(before, crowded().next().expect("only a crowded region is reordered for room"))
                ),
            }
        }
        Outcome::TooShort => "Left in order, since it is too short to gain much.".into(),
        Outcome::AlreadyBest if insts.len() == 1 => "There is nothing to reorder.".into(),
        Outcome::AlreadyBest => "Left in order, since it takes no longer than its longest path.".into(),
        Outcome::NoFaster => {
            format!("Left in order, since the order by priority is no faster, at {}.", cycles(tried.cycles))
        }
        Outcome::TooCrowded => {
            let overflows = |class: Class| {
                tried.pressure[class as usize] > limit[class as usize].max(before.pressure[class as usize])
            };
            let class = if overflows(Class::Int) { Class::Int } else { Class::Float };
            format!(
                "Left in order. An order of {} would need {}.",
                cycles(tried.cycles),
                excess(tried, class)
            )
        }
    }
}
