//! Splits the reachable blocks into *routines* of bounded size, each of which becomes a KIR function.
//!
//! The text is cut into stretches where a function starts and no jump crosses, and wherever a stretch
//! would grow too large. A routine has an entry for each block that control can come to from outside
//! it, and that includes the places that its calls return to.
//!
//! Those extra entries hide from the optimiser that SP and BP keep their distance. So a function with
//! 8cc's prologue gets a second, *guarded* routine, which has one entry and checks after each call that
//! the frame is as it left it. If not, the general routine takes over.

use std::ops::Range;

use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::FxHashSet;

use super::flow::{Block, End, Flow, Node, Target};
use super::machine::Registers;

define_index_type! { pub struct RoutineId = u32; }

/// The time that C compilers take grows faster than the size of a function.
const HEAVIEST_ROUTINE: usize = 6000;
/// A block weighs as much as this many instructions, on top of its own.
const BLOCK_WEIGHT: usize = 8;
/// A heavier program gets no guarded routines, as they double the code.
const HEAVIEST_GUARDED_PROGRAM: usize = 80_000;

pub struct Routine {
    pub entries: Vec<Node>,
    /// What the entries reach within the stretch, in order.
    pub blocks: Vec<Node>,
    /// The blocks that a computed jump can go to without leaving.
    pub landings: Vec<Node>,
    /// The registers that are live at any entry.
    pub params: Registers,
    /// Whether it calls a routine.
    pub nests: bool,
    pub is_guarded: bool,
    /// The first block of its stretch.
    pub head: Node,
}

pub struct Routines {
    pub all: IndexVec<RoutineId, Routine>,
    /// For each entry, the routine that takes control there.
    pub entered_at: IndexVec<Node, Option<RoutineId>>,
}

pub fn split(flow: &Flow) -> Routines {
    let stretches = cut(flow);
    let is_entry = find_entries(flow, &stretches);
    let may_guard = flow.blocks.iter().map(weight).sum::<usize>() <= HEAVIEST_GUARDED_PROGRAM;
    let mut all = IndexVec::new();
    for stretch in &stretches {
        let mut entries: Vec<Node> = nodes(stretch).filter(|&node| is_entry[node]).collect();
        if may_guard && entries.len() > 1 && flow.blocks[entries[0]].has_prologue() {
            all.push(Routine { is_guarded: true, ..routine(flow, stretch, vec![entries.remove(0)]) });
        }
        all.push(routine(flow, stretch, entries));
    }
    let mut entered_at = index_vec![None; flow.blocks.len()];
    for (id, routine) in all.iter_enumerated() {
        routine.entries.iter().for_each(|&entry| entered_at[entry] = Some(id));
    }
    Routines { all, entered_at }
}

fn weight(block: &Block) -> usize {
    if block.is_reachable { block.body.len() + BLOCK_WEIGHT } else { 0 }
}

fn nodes(stretch: &Range<Node>) -> impl Iterator<Item = Node> + use<> {
    (stretch.start.index()..stretch.end.index()).map(Node::new)
}

/// Stretches that start at a reachable block, and together hold them all.
fn cut(flow: &Flow) -> Vec<Range<Node>> {
    let crossings = count_crossings(flow);
    let mut is_called: IndexVec<Node, bool> = index_vec![false; flow.blocks.len()];
    callees(flow).for_each(|callee| is_called[callee] = true);

    let reachable: Vec<Node> = flow.reachable().map(|(node, _)| node).collect();
    let starts_function =
        |node: Node| crossings[node] == 0 && (is_called[node] || flow.blocks[node].has_prologue());
    let mut stretches = Vec::new();
    for mut rest in reachable.chunk_by(|_, &next| !starts_function(next)) {
        while !rest.is_empty() {
            let mut total = 0;
            let too_many = rest.iter().position(|&node| {
                total += weight(&flow.blocks[node]);
                total > HEAVIEST_ROUTINE
            });
            let least_crossed =
                |end: usize| (end.div_ceil(2)..=end).rev().min_by_key(|&at| crossings[rest[at]]);
            let len = too_many.and_then(least_crossed).unwrap_or(rest.len());
            stretches.push(rest[0]..rest[len - 1] + 1);
            rest = &rest[len..];
        }
    }
    stretches
}

/// For each block, how many edges a cut before it would break.
fn count_crossings(flow: &Flow) -> IndexVec<Node, i32> {
    let mut counts: IndexVec<Node, i32> = index_vec![0; flow.blocks.len() + 1];
    // pc 0 jumps over everything before `main`, which says nothing of where functions start.
    for (node, _) in flow.reachable().filter(|(_, block)| block.pc != Some(0)) {
        for successor in flow.local_successors(node) {
            counts[node.min(successor) + 1] += 1;
            counts[node.max(successor) + 1] -= 1;
        }
    }
    for index in 1..counts.len() {
        counts[index] += counts[index - 1];
    }
    counts
}

/// The blocks that the start and the direct calls go to.
fn callees(flow: &Flow) -> impl Iterator<Item = Node> {
    let ends = flow.reachable().map(|(_, block)| block.end).chain([End::Call(flow.start)]);
    ends.filter_map(|end| if let End::Call(Target::Block(callee)) = end { Some(callee) } else { None })
}

fn find_entries(flow: &Flow, stretches: &[Range<Node>]) -> IndexVec<Node, bool> {
    let mut is_entry: IndexVec<Node, bool> = flow.blocks.iter().map(|block| block.is_landing).collect();
    callees(flow).for_each(|callee| is_entry[callee] = true);
    for stretch in stretches {
        let reachable = nodes(stretch).filter(|&node| flow.blocks[node].is_reachable);
        for successor in reachable.flat_map(|node| flow.local_successors(node)) {
            is_entry[successor] |= !stretch.contains(&successor);
        }
    }
    is_entry
}

fn routine(flow: &Flow, stretch: &Range<Node>, entries: Vec<Node>) -> Routine {
    // A jump to where a call returns is most likely that return, and has to leave.
    let follows_call = |node: Node| node > 0 && matches!(flow.blocks[node - 1].end, End::Call(_));
    let mut landings = Vec::new();
    let mut reached = FxHashSet::default();
    let mut pending = entries.clone();
    let (mut nests, mut computes) = (false, false);
    while let Some(node) = pending.pop() {
        if !stretch.contains(&node) {
            nests = true;
        } else if reached.insert(node) {
            pending.extend(flow.local_successors(node));
            match flow.blocks[node].end {
                End::Call(_) => nests = true,
                End::Jump(Target::Computed(_)) | End::Branch(_, Target::Computed(_)) | End::Restart
                    if !computes =>
                {
                    computes = true;
                    landings
                        .extend(nodes(stretch).filter(|&it| flow.blocks[it].is_landing && !follows_call(it)));
                    pending.extend(&landings);
                }
                _ => {}
            }
        }
    }
    let blocks = nodes(stretch).filter(|node| reached.contains(node)).collect();
    let params = entries.iter().fold(Registers::default(), |live, &entry| live | flow.blocks[entry].live_in);
    Routine { entries, blocks, landings, params, nests, is_guarded: false, head: stretch.start }
}
