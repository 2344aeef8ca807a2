//! One function as Lua. A block that only one edge leads to is written where that edge is, and every
//! other block gets a label:
//!
//! ```text
//! ::test_1::
//! if 1 < n_0 then
//!   n_0 = n_0 - 1
//!   goto test_1
//! end
//! return n_0
//! ```
//!
//! Lua sees at most 32,767 labels at once. So a huge function comes in *parts*, each a Lua block with
//! labels of its own, and a jump to another part names its target in `resume` and starts over.

use index_vec::index_vec;
use kir::ir::*;

use super::names::{self, Item, SPILLED};
use super::ops::{self, Speller};
use crate::expressions::Body;

/// Lua's parser stops at 200 levels, and expressions need some of them.
const MAX_NESTING: u8 = 30;
const BLOCKS_PER_PART: usize = 4096;

fn part_of(block: BlockId) -> usize {
    block.index() / BLOCKS_PER_PART
}

struct Writer<'a> {
    body: &'a Body<'a>,
    speller: Speller<'a>,
    /// How many branches lie between a block and the label above it. None if it has its own label.
    nesting: IndexVec<BlockId, Option<u8>>,
    indent: usize,
    out: String,
}

/// What comes after the code being written.
#[derive(Clone, Copy)]
struct Next {
    /// Where control goes from there, so a jump to it can be left out.
    block: Option<BlockId>,
    /// Only an `end` may follow a bare `return`.
    is_end: bool,
}

pub fn translate(module: &Module, id: FuncId) -> String {
    let body = &Body::new(&module.functions[id], &ops::Folding);
    let speller = Speller { module, body };
    let mut writer = Writer { body, speller, nesting: nesting(body), indent: 0, out: "\n".into() };
    let params: Vec<_> =
        body.function.params().map(|param| names::slot(body, body.slots.of(param))).collect();
    let header = format!("function {}({})", Item::Callee(Callee::Func(id)).name(module), params.join(", "));
    writer.enclose(&header, |writer| {
        writer.declare_locals();
        writer.parts();
    });
    writer.out
}

fn nesting(body: &Body) -> IndexVec<BlockId, Option<u8>> {
    let mut nesting = index_vec![None; body.blocks.len()];
    for &block in &body.cfg.rpo()[1..] {
        if let [pred] = *body.cfg.preds(block)
            && part_of(pred) == part_of(block)
        {
            let depth = nesting[pred].unwrap_or(0) + u8::from(body.cfg.succs(pred).len() > 1);
            nesting[block] = (depth <= MAX_NESTING).then_some(depth);
        }
    }
    nesting
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        self.out.extend(std::iter::repeat_n("  ", self.indent).chain([text, "\n"]));
    }

    fn enclose(&mut self, header: &str, inside: impl FnOnce(&mut Self)) {
        self.line(header);
        self.indent += 1;
        inside(self);
        self.indent -= 1;
        self.line("end");
    }

    /// All at the top, since a `goto` may not jump past a `local`.
    fn declare_locals(&mut self) {
        let body = self.body;
        let (params, max_locals) = (body.function.param_count, names::max_locals(body.function));
        let locals = body.slots.all.indices().take(max_locals).skip(params);
        let locals: Vec<_> = locals.map(|slot| names::slot(body, slot)).collect();
        if !locals.is_empty() {
            self.line(&format!("local {}", locals.join(", ")));
        }
        if body.slots.all.len() > max_locals {
            self.line(&format!("local {SPILLED} = {{}}"));
        }
        for (slot, info) in body.slots.all.iter_enumerated().filter(|(_, info)| info.needs_zero) {
            self.line(&format!("{} = {}", names::slot(body, slot), ops::constant(info.ty.zero())));
        }
    }

    fn parts(&mut self) {
        let cfg = &self.body.cfg;
        let has_label = |&block: &BlockId| cfg.is_reachable(block) && self.nesting[block].is_none();
        let labelled: Vec<_> = self.body.blocks.indices().filter(has_label).collect();
        if labelled.iter().all(|&block| part_of(block) == 0) {
            return self.part(&labelled);
        }
        self.line("local resume = 0");
        self.line("::parts::");
        for part in labelled.chunk_by(|&a, &b| part_of(a) == part_of(b)) {
            self.enclose(&format!("if resume <= {} then", part[part.len() - 1].index()), |writer| {
                writer.resume_among(part);
                writer.part(part);
            });
        }
    }

    /// A binary search for `resume`.
    fn resume_among(&mut self, blocks: &[BlockId]) {
        let (below, above) = blocks.split_at(blocks.len() / 2);
        if below.is_empty() {
            return self.line(&format!("goto {}", names::label(self.body.function, above[0])));
        }
        self.enclose(&format!("if resume < {} then", above[0].index()), |writer| writer.resume_among(below));
        self.resume_among(above);
    }

    fn part(&mut self, labelled: &[BlockId]) {
        for (index, &block) in labelled.iter().enumerate() {
            if !self.body.cfg.preds(block).is_empty() || self.body.blocks.len() > BLOCKS_PER_PART {
                self.line(&format!("::{}::", names::label(self.body.function, block)));
            }
            let next = labelled.get(index + 1).copied();
            self.blocks_from(block, Next { block: next, is_end: next.is_none() });
        }
    }

    /// Writes `block`, and the blocks without labels that it leads to.
    fn blocks_from(&mut self, mut block: BlockId, next: Next) {
        loop {
            for &node in &self.body.blocks[block].statements {
                self.line(&self.speller.statement(node));
            }
            match self.terminator(block, next) {
                Some(target) if self.nesting[target].is_some() => block = target,
                Some(target) => return self.jump(block, target, next),
                None => return,
            }
        }
    }

    /// Gives the block that the code after it must go on to.
    fn terminator(&mut self, block: BlockId, next: Next) -> Option<BlockId> {
        let operand = self.body.blocks[block].operands.first().copied();
        let value = |speller: &Speller| operand.map_or(String::new(), |tree| speller.value(tree));
        match self.body.function.blocks[block].terminator {
            Terminator::Jump(target) => return Some(target),
            Terminator::Branch { then, otherwise, .. } => {
                return Some(self.branch(block, then, otherwise, next));
            }
            Terminator::Switch(_) => unreachable!("switches have been split into branches"),
            Terminator::Return(_) => {
                let statement = match operand.map(|tree| self.body.top(tree)) {
                    None => "return".into(),
                    // A bare call would be a tail call, and endless recursion would never trap.
                    Some(Some(InstKind::Call(_) | InstKind::Mov { .. })) => {
                        format!("return ({})", value(&self.speller))
                    }
                    Some(_) => format!("return {}", value(&self.speller)),
                };
                self.line(&if next.is_end { statement } else { format!("do {statement} end") });
            }
            Terminator::Exit(_) => self.line(&format!("exit({})", value(&self.speller))),
            Terminator::Trap(ref reason) => self.line(&format!("trap({})", ops::string(reason))),
            _ => unreachable!("only `kir 1` comes here"),
        }
        None
    }

    /// Writes one arm inside an `if`, and gives the other. A `goto` costs a step inside the `if` and
    /// none after it, so the arm outside is the one that jumps, above all if it closes a loop.
    fn branch(&mut self, block: BlockId, then: BlockId, otherwise: BlockId, next: Next) -> BlockId {
        let body = self.body;
        let rank = |arm| match self.nesting[arm] {
            Some(_) => (0, -i64::from(body.loops.depth(arm))),
            None if body.cfg.is_retreating(block, arm) => (3, 0),
            None if next.block == Some(arm) => (2, 0),
            None => (1, 0),
        };
        let test = self
            .speller
            .test(body.blocks[block].operands.first().copied().expect("a branch reads its condition"));
        let (test, inside, outside) = if rank(then) <= rank(otherwise) {
            (test, then, otherwise)
        } else {
            (ops::negated(&test), otherwise, then)
        };
        let next = Next { block: Some(outside), is_end: true };
        self.enclose(&format!("if {test} then"), |writer| match writer.nesting[inside] {
            Some(_) => writer.blocks_from(inside, next),
            None => writer.jump(block, inside, next),
        });
        outside
    }

    fn jump(&mut self, from: BlockId, to: BlockId, next: Next) {
        if part_of(from) != part_of(to) {
            self.line(&format!("resume = {} goto parts", to.index()));
        } else if next.block != Some(to) || self.out.ends_with("::\n") {
            // Lua's parser recurses on a label that follows another, so this keeps them apart.
            self.line(&format!("goto {}", names::label(self.body.function, to)));
        }
    }
}
