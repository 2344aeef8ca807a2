//! Colours an interference graph (Chaitin; Briggs, Cooper and Torczon).
//!
//! 1. *Coalesce* the two sides of a copy where that cannot make the graph harder to colour.
//! 2. *Simplify*: take out a node with fewer neighbours than colours, since it will find one. If there
//!    is none, take out the one that is cheapest to spill for the neighbours that it has.
//! 3. *Select* colours in the opposite order. Even a node with many neighbours may find one, so only
//!    those that really find none are spilled.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::{IndexVec, index_vec};

use super::graph::{Fate, Graph};
use super::webs::Unions;
use crate::machine::abi::ByClass;
use crate::machine::mir::Reg;
use crate::machine::registers::{Phys, RegSet};

/// No coalescing test walks a longer list of neighbours, which keeps the time linear.
const MAX_NEIGHBOURS_TESTED: usize = 400;

pub struct Colouring {
    /// The node that each was coalesced into, or itself.
    pub leaders: IndexVec<Reg, Reg>,
    /// The leaders, as they were taken out.
    pub order: Vec<Reg>,
    /// None for a node that has to be spilled.
    pub colours: IndexVec<Reg, Option<Phys>>,
}

/// Merges nodes of `graph` on the way. `preference` orders the colours that gain the same.
pub fn colour(graph: &mut Graph, preference: ByClass) -> Colouring {
    let degrees = graph.nodes.iter().map(|node| node.neighbours.len()).collect();
    let mut colourer = Colourer { merged: Unions::new(graph.nodes.len()), degrees, graph };
    colourer.coalesce();
    let order = colourer.simplify();
    colourer.select(order, preference)
}

struct Colourer<'a> {
    graph: &'a mut Graph,
    merged: Unions,
    /// A list of neighbours still has those that were merged into others, but this does not count them.
    degrees: IndexVec<Reg, usize>,
}

impl Colourer<'_> {
    fn neighbours(&self, reg: Reg) -> impl Iterator<Item = Reg> {
        self.graph.nodes[reg].neighbours.iter().copied().filter(|&other| self.merged.leads(other))
    }

    fn is_significant(&self, reg: Reg) -> bool {
        self.degrees[reg] >= self.graph.nodes[reg].allowed.len()
    }

    fn coalesce(&mut self) {
        let mut copies = std::mem::take(&mut self.graph.copies);
        copies.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        for copy in &mut copies {
            let mut pair = [self.merged.leader(copy.dst), self.merged.leader(copy.src)];
            pair.sort_by_key(|&reg| self.graph.nodes[reg].neighbours.len());
            let [small, large] = pair;
            copy.fate = match () {
                () if small == large => Fate::AlreadyMerged,
                () if pair.iter().any(|&reg| self.graph.nodes[reg].spill_cost.is_infinite()) => {
                    Fate::HasCarrier
                }
                () if self.graph.interfere(small, large) => Fate::Interferes,
                () if self.passes_george(small, large) => Fate::MergedByGeorge,
                () if self.passes_briggs(small, large) => Fate::MergedByBriggs,
                () => Fate::FailsTests,
            };
            if matches!(copy.fate, Fate::MergedByGeorge | Fate::MergedByBriggs) {
                self.merge(small, large);
            }
        }
        self.graph.copies = copies;
    }

    /// George's test: `small` brings no constraint that matters and that `large` does not have.
    fn passes_george(&self, small: Reg, large: Reg) -> bool {
        let nodes = &self.graph.nodes;
        nodes[small].neighbours.len() <= MAX_NEIGHBOURS_TESTED
            && (nodes[large].allowed - nodes[small].allowed).is_empty()
            && self
                .neighbours(small)
                .all(|other| !self.is_significant(other) || self.graph.interfere(other, large))
    }

    /// Briggs's test: the merged node has fewer significant neighbours than colours.
    fn passes_briggs(&self, small: Reg, large: Reg) -> bool {
        let nodes = &self.graph.nodes;
        let only_of_small = self.neighbours(small).filter(|&other| !self.graph.interfere(other, large));
        let significant =
            self.neighbours(large).chain(only_of_small).filter(|&other| self.is_significant(other));
        nodes[large].neighbours.len() <= MAX_NEIGHBOURS_TESTED
            && significant.count() < (nodes[small].allowed & nodes[large].allowed).len()
    }

    fn merge(&mut self, small: Reg, large: Reg) {
        self.merged.join(large, small);
        let mut gone = std::mem::take(&mut self.graph.nodes[small]);
        for other in gone.neighbours.into_iter().filter(|&other| self.merged.leads(other)) {
            if self.graph.add_edge(other, large) {
                self.degrees[large] += 1;
            } else {
                self.degrees[other] -= 1;
            }
        }
        gone.wishes.into_iter().for_each(|(phys, weight)| self.graph.add_wish(large, phys, weight));
        let kept = &mut self.graph.nodes[large];
        kept.allowed = kept.allowed & gone.allowed;
        kept.spill_cost += gone.spill_cost;
        // Moving the shorter list keeps a long chain of copies from taking quadratic time.
        if kept.partners.len() < gone.partners.len() {
            std::mem::swap(&mut kept.partners, &mut gone.partners);
        }
        kept.partners.extend(gone.partners);
    }

    /// The order in which the nodes are taken out. Those that gain most from a particular colour
    /// stay longest, and so choose first.
    fn simplify(&mut self) -> Vec<Reg> {
        let nodes = &self.graph.nodes;
        let leaders = || nodes.indices().filter(|&reg| self.merged.leads(reg));
        // The bits of floats that are not negative are in the same order as the floats.
        let by_stake = |reg: Reg| {
            let stake: f32 = nodes[reg].wishes.iter().fold(0.0, |sum, (_, weight)| sum + weight);
            Reverse((u64::from(stake.to_bits()) << 32 | u64::from(nodes[reg].spill_cost.to_bits()), reg))
        };
        let (mut easy, mut hard) = (Vec::with_capacity(nodes.len()), Vec::new());
        leaders()
            .for_each(|reg| if self.is_significant(reg) { hard.push(reg) } else { easy.push(by_stake(reg)) });
        if hard.is_empty() {
            easy.sort_unstable_by(|a, b| b.cmp(a));
            return easy.into_iter().map(|Reverse((_, reg))| reg).collect();
        }
        let mut easy = BinaryHeap::from(easy);
        hard.sort_by_key(|&reg| Reverse((nodes[reg].spill_cost / self.degrees[reg].max(1) as f32).to_bits()));

        let mut is_out: IndexVec<Reg, bool> = nodes.indices().map(|reg| !self.merged.leads(reg)).collect();
        let mut order = Vec::with_capacity(nodes.len());
        while let Some(reg) = easy.pop().map(|Reverse((.., reg))| reg).or_else(|| hard.pop()) {
            if std::mem::replace(&mut is_out[reg], true) {
                continue;
            }
            order.push(reg);
            for &other in nodes[reg].neighbours.iter().filter(|&&other| !is_out[other]) {
                self.degrees[other] -= 1;
                if self.degrees[other] + 1 == nodes[other].allowed.len() {
                    easy.push(by_stake(other));
                }
            }
        }
        order
    }

    fn select(mut self, order: Vec<Reg>, preference: ByClass) -> Colouring {
        let leaders: IndexVec<Reg, Reg> =
            self.graph.nodes.indices().map(|reg| self.merged.leader(reg)).collect();
        let mut colours: IndexVec<Reg, Option<Phys>> = index_vec![None; leaders.len()];
        // How many copies each colour saves here, less half of those that it costs a neighbour.
        let mut gains = [0.0f32; Phys::COUNT];
        for &reg in order.iter().rev() {
            let node = &self.graph.nodes[reg];
            let (mut free, mut weighed) = (node.allowed, RegSet::EMPTY);
            let mut gain = |phys: Phys, weight: f32| {
                gains[phys.index()] = weight + if weighed.contains(phys) { gains[phys.index()] } else { 0.0 };
                weighed |= RegSet::one(phys);
            };
            for other in self.neighbours(reg) {
                match colours[other] {
                    Some(taken) => free = free - RegSet::one(taken),
                    None => self.graph.nodes[other]
                        .wishes
                        .iter()
                        .for_each(|&(phys, weight)| gain(phys, -weight / 2.0)),
                }
            }
            node.wishes.iter().for_each(|&(phys, weight)| gain(phys, weight));
            for &(partner, weight) in &node.partners {
                colours[leaders[partner]].into_iter().for_each(|phys| gain(phys, weight));
            }
            let gain_of = |phys: Phys| if weighed.contains(phys) { gains[phys.index()] } else { 0.0 };
            let least = if (free - weighed).is_empty() { f32::MIN } else { 0.0 };
            let most = (free & weighed).iter().map(gain_of).fold(least, f32::max);
            let mut candidates =
                free.iter().next().map_or(&[][..], |phys| preference[phys.class() as usize]).iter();
            colours[reg] = candidates.find(|&&phys| free.contains(phys) && gain_of(phys) == most).copied();
        }
        Colouring { colours: leaders.iter().map(|&leader| colours[leader]).collect(), leaders, order }
    }
}
