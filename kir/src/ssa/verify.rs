//! The verifier of SSA form. It checks that:
//!
//! - every block is reachable, they are in reverse postorder, and no edge leads to the first;
//! - the analyses that it keeps are those of its edges as they are now;
//! - each value is defined once, and that definition dominates its uses;
//! - each edge has an argument of the right type for each parameter of its target;
//! - in register form, the module passes [`crate::verify`], which checks all other types.

use std::ops::Range;

use super::{Function, Module};
use crate::analysis::Dominators;
use crate::ir::{BlockId, FuncId};

impl Module {
    /// Gives the first thing that is wrong.
    pub fn verify(&self) -> Result<(), String> {
        self.verify_structure(FuncId::new(0)..self.functions.next_idx())?;
        let violations = crate::verify::verify(&self.clone().into_registers());
        violations.first().map_or(Ok(()), |violation| Err(format!("{violation:?}")))
    }

    /// Checks all but the last point above, in time that depends on these functions alone.
    pub fn verify_structure(&self, functions: Range<FuncId>) -> Result<(), String> {
        self.functions[functions].iter().try_for_each(|function| {
            verify_function(function)
                .map_err(|problem| format!("{problem}, in\n{}", function.text(&self.outline())))
        })
    }
}

fn verify_function(function: &Function) -> Result<(), String> {
    let require = |holds: bool, problem: &str| if holds { Ok(()) } else { Err(problem.to_owned()) };
    let cfg = function.fresh_cfg();
    let kept = &function.flow().cfg;
    require(
        kept.node_count() == cfg.node_count()
            && function.blocks.indices().all(|id| kept.succs(id) == cfg.succs(id)),
        "an edge has changed since the control flow was analysed",
    )?;
    require(
        cfg.rpo().iter().copied().eq(function.blocks.indices()),
        "the blocks are not in reverse postorder",
    )?;
    require(
        *function.mentions() == function.fresh_mentions(),
        "the code has changed since its mentions were noted",
    )?;
    require(cfg.preds(BlockId::ENTRY).is_empty(), "an edge leads to the entry")?;

    for (_, edge) in function.edges() {
        let params = function.blocks[edge.target].params.iter().map(|&param| function.values[param].ty);
        let args = edge.args.iter().map(|&arg| function.type_of(arg));
        require(params.eq(args), "an edge's arguments do not match its target's parameters")?;
    }

    let dominators = Dominators::new(&cfg);
    // A dominator comes earlier, so the definitions met so far are all that a use may see.
    let mut homes = function.value_table(None);
    for (id, block) in function.blocks.iter_enumerated() {
        let params = std::iter::once((None, &block.params[..]));
        let mut stray = None;
        for (kind, defined) in
            params.chain(block.insts.iter().map(|inst| (Some(&inst.kind), inst.kind.dsts())))
        {
            let mut check = |value| note_stray(&mut stray, value, homes[value], id, &dominators);
            kind.into_iter().for_each(|kind| kind.for_each_use(&mut check));
            if let Some(value) = defined.iter().find(|&&value| homes[value].replace(id).is_some()) {
                return Err(format!("{value:?} is defined twice"));
            }
        }
        block.terminator.for_each_use(|value| note_stray(&mut stray, value, homes[value], id, &dominators));
        if let Some(value) = stray {
            return Err(format!("the definition of {value:?} does not dominate its use in {id:?}"));
        }
    }
    Ok(())
}

fn note_stray<V>(
    stray: &mut Option<V>,
    value: V,
    home: Option<BlockId>,
    user: BlockId,
    dominators: &Dominators,
) {
    if !home.is_some_and(|home| dominators.dominates(home, user)) {
        *stray = Some(value);
    }
}
