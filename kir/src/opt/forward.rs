//! Replaces a load by the value that was last stored to, or loaded from, the same place on every path.
//! A store of what its place already holds goes too. Neither could trap, as the earlier access did not.
//!
//! Where paths bring different values, the block gets a parameter. So a variable that lives in memory
//! is read from a register round a loop, though it is still written.
//!
//! ```text
//!   store @i, 0                      store @i, 0
//!   jump loop                        jump loop(0)
//! loop:                            loop(%1: i64):
//!   %1 = load @i              =>     %2 = add %1, 1
//!   %2 = add %1, 1                   store @i, %2
//!   store @i, %2                     jump loop(%2)
//!   jump loop
//! ```

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::effects::{Effects, Facts};
use super::offset_forms::OffsetForms;
use super::places::{Access, Place, is_load, is_store, remember};
use crate::analysis::Flow;
use crate::ir::{BlockId, IndexVec};
use crate::ssa::{Function, InstKind, Operand, Substitution, Value};

/// Loops are first assumed to change nothing. If that has not settled by now, they change everything.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Known(Operand),
    /// What the place held on entering this block, which depends on the edge.
    Merged(BlockId),
}

type Contents = Vec<(Place, Content)>;

fn content_of(contents: &Contents, place: Place) -> Option<Content> {
    contents.iter().rev().find(|entry| entry.0 == place).map(|entry| entry.1)
}

/// What an instruction turns out to be.
enum Verdict {
    Needed,
    KnownLoad(Value, Place, Content),
    IdleStore,
}

struct Memory<'a> {
    forms: OffsetForms,
    facts: &'a Facts,
    flow: Rc<Flow>,
    on_entry: IndexVec<BlockId, Contents>,
    on_exit: IndexVec<BlockId, Contents>,
}

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    if !function.insts().any(|inst| is_load(&inst.kind) || is_store(&inst.kind)) {
        return false;
    }
    let memory = Memory::of(function, facts);
    let mut merges = Merges::default();
    let mut substitution = Substitution::default();
    let mut changed = false;
    for id in function.blocks.indices() {
        let mut contents = memory.on_entry[id].clone();
        let mut insts = std::mem::take(&mut function.blocks[id].insts);
        insts.retain(|inst| {
            match memory.step(&mut contents, &inst.kind) {
                Verdict::Needed => return true,
                Verdict::KnownLoad(dst, place, content) => {
                    substitution.replace(dst, merges.operand(function, place, content, dst));
                }
                Verdict::IdleStore => {}
            }
            changed = true;
            false
        });
        function.blocks[id].insts = insts;
    }
    merges.pass_arguments(function, &memory);
    substitution.apply(function);
    changed
}

impl<'a> Memory<'a> {
    fn of(function: &Function, facts: &'a Facts) -> Self {
        let (forms, flow) = (OffsetForms::of(function, facts), function.flow());
        let (on_entry, on_exit) = (function.block_table(Vec::new()), function.block_table(Vec::new()));
        let mut memory = Memory { forms, facts, flow, on_entry, on_exit };
        for round in 0..=MAX_ROUNDS {
            let mut changed = false;
            for (id, block) in function.blocks.iter_enumerated() {
                let mut contents = memory.merge(id, round);
                if round == 0 || contents != memory.on_entry[id] {
                    changed = true;
                    memory.on_entry[id].clone_from(&contents);
                    for inst in &block.insts {
                        memory.step(&mut contents, &inst.kind);
                    }
                    memory.on_exit[id] = contents;
                }
            }
            if !changed || !function.has_cycle() {
                break;
            }
        }
        memory
    }

    /// What all the edges into a block agree on.
    fn merge(&self, id: BlockId, round: usize) -> Contents {
        let preds = self.flow.cfg.preds(id);
        let is_header = preds.iter().any(|&pred| pred >= id);
        let Some(&first) = preds.iter().find(|&&pred| pred < id) else { return Vec::new() };
        if is_header && round == MAX_ROUNDS {
            return Vec::new();
        }
        let mut contents = self.on_exit[first].clone();
        contents.retain_mut(|(place, content)| {
            // What a loop was found to change stays changed, so that the rounds come to an end.
            if is_header && round > 0 {
                match content_of(&self.on_entry[id], *place) {
                    None => return false,
                    Some(merged) if merged == Content::Merged(id) => *content = merged,
                    Some(_) => {}
                }
            }
            preds.iter().filter(|&&pred| pred != first && (round > 0 || pred < id)).all(|&pred| {
                let other = content_of(&self.on_exit[pred], *place);
                if other != Some(*content) {
                    *content = Content::Merged(id);
                }
                other.is_some()
            })
        });
        contents
    }

    fn step(&self, contents: &mut Contents, inst: &InstKind) -> Verdict {
        match Access::of(inst, &self.forms, self.facts) {
            Some(Access::Load(place, dst)) => match content_of(contents, place) {
                Some(content) => return Verdict::KnownLoad(dst, place, content),
                None => remember(contents, (place, Content::Known(dst.into()))),
            },
            Some(Access::Store(place, None)) => contents.retain(|&(other, _)| !place.may_overlap(other)),
            Some(Access::Store(place, Some(value))) => {
                let stored = Content::Known(value);
                if content_of(contents, place) == Some(stored) {
                    return Verdict::IdleStore;
                }
                // A place that already holds this value does so whether or not the store hits all of it.
                contents.retain(|&(other, content)| {
                    content == stored && !place.has_parts() || !place.may_overlap(other)
                });
                remember(contents, (place, stored));
            }
            None if self.facts.effects(inst).has_any(Effects::WRITES) => contents.clear(),
            None => {}
        }
        Verdict::Needed
    }
}

/// The block parameters that loads have asked for.
#[derive(Default)]
struct Merges {
    params: FxHashMap<(BlockId, Place), Value>,
    /// In the order in which they were added.
    added: Vec<(BlockId, Place, Value)>,
}

impl Merges {
    fn operand(&mut self, function: &mut Function, place: Place, content: Content, model: Value) -> Operand {
        let block = match content {
            Content::Known(operand) => return operand,
            Content::Merged(block) => block,
        };
        let param = self.params.entry((block, place)).or_insert_with(|| {
            let param = function.add_value_like(model);
            function.blocks[block].params.push(param);
            self.added.push((block, place, param));
            param
        });
        (*param).into()
    }

    fn pass_arguments(mut self, function: &mut Function, memory: &Memory) {
        let mut places = function.block_table(Vec::new());
        let on_exit = |pred, place| content_of(&memory.on_exit[pred], place).expect("every edge brings it");
        // An argument can itself be merged in an earlier block, which then needs a parameter too.
        let mut next = 0;
        while let Some(&(block, place, param)) = self.added.get(next) {
            next += 1;
            places[block].push(place);
            for &pred in memory.flow.cfg.preds(block) {
                self.operand(function, place, on_exit(pred, place), param);
            }
        }
        for (id, block) in function.blocks.iter_mut_enumerated() {
            for edge in block.terminator.edges_mut() {
                edge.args.extend(places[edge.target].iter().map(|&place| match on_exit(id, place) {
                    Content::Known(operand) => operand,
                    Content::Merged(block) => self.params[&(block, place)].into(),
                }));
            }
        }
    }
}
