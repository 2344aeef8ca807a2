//! The assignments to variables that have no instruction of their own: a constant or a load that is an operand, a
//! copy that was coalesced, a value that nobody reads. The assembly has a comment for each, so its line is not lost.

use kir::ir::{self, InstKind, Loc};
use rustc_hash::FxHashSet;

use crate::machine::mir::{Function, Operation, Origin};
use crate::machine::print::Printer;

/// For each block of `source`, the comments in order.
pub type Absent = ir::IndexVec<ir::BlockId, Vec<(Loc, String)>>;

pub fn find<O: Operation>(printer: &Printer, source: &ir::Function, function: &Function<O>) -> Absent {
    // A word of the frame may hold any value.
    let writes = function.insts().filter(|inst| inst.dst.is_some());
    let written: FxHashSet<_> =
        writes.map(|inst| (inst.def().map(|reg| function.regs[reg].name.origin), inst.loc)).collect();
    let is_absent = |&&ir::Inst { ref kind, loc }: &&ir::Inst| {
        let has_effect = matches!(kind, InstKind::Call(_) | InstKind::GetC { .. } | InstKind::Grow { .. });
        let variable =
            kind.sole_dst().filter(|&dst| !source.regs[dst].name.is_empty() && loc.is_known() && !has_effect);
        variable.is_some_and(|dst| {
            [Some(Origin::Kir(dst)), None].iter().all(|&origin| !written.contains(&(origin, loc)))
        })
    };
    let mut kir = kir::text::Printer::new(printer.module);
    kir.names.regs = source.regs.indices().map(|reg| printer.origin(Origin::Kir(reg))[1..].into()).collect();
    let mut comment = |inst: &ir::Inst| {
        kir.out.clear();
        (inst.loc, format!("no code of its own: {}", kir.inst(source, &inst.kind).out))
    };
    source
        .blocks
        .iter()
        .map(|block| block.insts.iter().filter(is_absent).map(&mut comment).collect())
        .collect()
}
