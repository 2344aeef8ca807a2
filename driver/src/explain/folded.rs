//! A target may make one line of ops from several source lines, and its line map names only the last of those.
//! This finds the others.

use std::collections::{BTreeSet, HashMap, HashSet};

use kir::ir::{Function, Loc};
use kir_backends::ListedLine;

/// For the place of each of `listed`, the other source lines whose ops have no line of their own and feed it.
pub fn folded_lines(function: &Function, listed: &[ListedLine]) -> HashMap<Loc, BTreeSet<u32>> {
    let listed: HashSet<_> = listed.iter().map(|line| line.loc).filter(|loc| loc.is_known()).collect();
    let mut folded: HashMap<_, BTreeSet<_>> = HashMap::new();
    for block in &function.blocks {
        // Going backwards, this has the listed place that next reads each register.
        let mut readers = HashMap::new();
        if listed.contains(&block.terminator_loc) {
            block.terminator.for_each_use(|reg| _ = readers.insert(reg, block.terminator_loc));
        }
        for inst in block.insts.iter().rev() {
            let reader = inst.kind.sole_dst().and_then(|dst| readers.remove(&dst));
            let Some(host) = listed.get(&inst.loc).copied().or(reader) else { continue };
            if inst.loc.is_known() && inst.loc.line != host.line {
                folded.entry(host).or_default().insert(inst.loc.line);
            }
            inst.kind.for_each_use(|reg| _ = readers.insert(reg, host));
        }
    }
    folded
}
