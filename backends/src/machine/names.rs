//! Gives each piece of a value a name of its own. The steps split a value between registers, and all of those
//! have its origin, so that a reader can follow it.
//!
//! ```text
//! %x = fmul %a, %b            %x'2 = fmul %a, %b
//! ...                  =>     slot0(%x) = mov %x'2
//! %y = fadd %c, %x            ...
//!                             %y = fadd %c, slot0(%x)
//! ```

use index_vec::index_vec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mir::{Function, Operation, Origin};

/// The first `settled` registers keep their names, also if the code no longer has them. So does any other that is
/// the first in the code to have its name.
pub fn tell_pieces_apart<O: Operation>(function: &mut Function<O>, settled: usize) {
    let Function { blocks, regs, .. } = function;
    let mut last_pieces = FxHashMap::<Origin, u32>::default();
    for info in regs.iter() {
        let last = last_pieces.entry(info.name.origin).or_default();
        *last = info.name.piece.max(*last);
    }
    let mut taken: FxHashSet<_> = regs.iter().take(settled).map(|info| info.name).collect();
    let mut is_met = index_vec![false; regs.len()];
    for reg in blocks.iter().flat_map(|block| &block.insts).flat_map(|inst| inst.uses().chain(inst.def())) {
        let name = &mut regs[reg].name;
        if reg.index() >= settled && !std::mem::replace(&mut is_met[reg], true) && !taken.insert(*name) {
            let last = last_pieces.get_mut(&name.origin).expect("each origin has been counted");
            *last += 1;
            name.piece = *last;
        }
    }
}
