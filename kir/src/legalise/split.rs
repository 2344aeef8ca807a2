//! Splits a function that is too large for the target into *parts*, each a function that has a run of its blocks.
//!
//! A part takes the number of the block to start at, and gives the number of the one to go on at, or 0 when the
//! function has returned. What is left of the function calls the parts in a loop, so any control flow is kept.
//!
//! A register that is live from one part to another has a global. A part loads those that it mentions, and
//! stores those that it writes when it leaves. If the function can be entered again while it runs, it keeps in its
//! frame the old values of those that may be live across a call, and restores them when it returns.

use index_vec::index_vec;
use rustc_hash::FxHashMap;

use super::features::Form;
use super::job::{Carriers, Job};
use super::survey::{block_size, inst_size, size, terminator_size};
use super::switches;
use super::takes::Limits;
use super::writer::{self, Old, Writer, int};
use crate::analysis::{CallGraph, Cfg, Liveness};
use crate::ir::*;
use crate::ops::BinaryOp;

/// What a block may add to its part besides its code: a case at the entry, even as a step of a search.
const ENTRY_COST: usize = 4;
/// An edge may need a block that leaves the part.
const EDGE_COST: usize = 2;
/// A load and a store.
const REGISTER_COST: usize = 2;

pub(super) fn split(job: &mut Job) -> bool {
    if job.survey.largest <= job.limits.size {
        return false;
    }
    let functions = &job.module.functions;
    let huge: Vec<_> = functions.indices().filter(|&id| size(&functions[id]) > job.limits.size).collect();
    // A part has the function's frame below it, so it cannot make a tail call itself.
    if huge
        .iter()
        .flat_map(|&id| &functions[id].blocks)
        .any(|block| block.terminator.as_tail_call().is_some())
    {
        job.taken.remove(Form::TailCall);
        return true;
    }
    let graph = CallGraph::of(&job.module);
    let may_call_back = job.module.externs.iter().any(|item| !item.is_portable()) && job.module.has_exports();
    let mut results = Carriers::new("result");
    for id in huge {
        switches::lower_in(job, id, job.limits.size / Limits::LISTS_PER_FUNCTION);
        let mut function = std::mem::replace(&mut job.module.functions[id], Function::new("", []));
        shorten_blocks(&mut function, job.limits.size / Limits::LISTS_PER_FUNCTION);
        let plan = Plan::new(job, &function, &mut results);
        let parts: Vec<_> = (0..plan.parts.len())
            .map(|index| {
                let part = plan.write_part(&function, index);
                job.add_function(&format!("{}.part", function.name), Function { loc: function.loc, ..part })
            })
            .collect();
        let rest = plan.write_rest(job, &function, &parts, graph.is_recursive(id) || may_call_back);
        job.module.functions[id] = Function { regs: rest.regs, blocks: rest.blocks, ..function };
    }
    job.cycles_done = 0;
    true
}

/// Also writes out the zeros that registers start with, since a global does not start again with each call.
fn shorten_blocks(function: &mut Function, max_size: usize) {
    let liveness = Liveness::of(function, &Cfg::of(function));
    let read_first = liveness.live_at_start().filter(|reg| reg.index() >= function.param_count);
    let zeros: Vec<_> =
        read_first.map(|dst| InstKind::Mov { dst, src: function.regs[dst].ty.zero().into() }).collect();
    writer::prepend(function, zeros);
    let mut filled = 0;
    writer::rewrite(function, |writer, old| {
        let (size, is_end) = match &old {
            Old::Inst(inst) => (inst_size(inst), false),
            Old::End(terminator) => (terminator_size(terminator), true),
        };
        if filled > 0 && filled + size > max_size {
            let next = writer.label("next");
            writer.fall_into(next);
            filled = 0;
        }
        filled = if is_end { 0 } else { filled + size };
        writer.keep(old);
    });
}

fn for_each_reg(block: &Block, mut visit: impl FnMut(Reg, bool)) {
    for inst in &block.insts {
        inst.kind.for_each_use(|reg| visit(reg, false));
        inst.kind.dsts().iter().for_each(|&dst| visit(dst, true));
    }
    block.terminator.for_each_use(|reg| visit(reg, false));
}

/// Runs of the reachable blocks that each fit in `budget`. A cut falls where the fewest loops go round it.
fn cut(function: &Function, cfg: &Cfg, liveness: &Liveness, budget: usize) -> Vec<Vec<BlockId>> {
    let blocks: Vec<_> = function.blocks.indices().filter(|&block| cfg.is_reachable(block)).collect();
    let mut loops_around: IndexVec<BlockId, i32> = index_vec![0; function.blocks.len() + 1];
    let mut crosses_blocks: IndexVec<Reg, bool> = index_vec![false; function.regs.len()];
    liveness.long_lived().iter().for_each(|&reg| crosses_blocks[reg] = true);
    for &block in &blocks {
        liveness.short_lived_in(block).iter().for_each(|&reg| crosses_blocks[reg] = true);
        for &earlier in cfg.succs(block).iter().filter(|&&target| target < block) {
            loops_around[earlier + 1] += 1;
            loops_around[block + 1] -= 1;
        }
    }
    (1..loops_around.len()).for_each(|index| loops_around[index] += loops_around[index - 1]);

    let mut counted_in: IndexVec<Reg, usize> = index_vec![usize::MAX; function.regs.len()];
    let (mut parts, mut rest) = (Vec::new(), &blocks[..]);
    while !rest.is_empty() {
        let mut cost = 0;
        let first_beyond = rest.iter().position(|&block| {
            cost += block_size(&function.blocks[block]) + ENTRY_COST + EDGE_COST * cfg.succs(block).len();
            for_each_reg(&function.blocks[block], |reg, _| {
                let is_new = std::mem::replace(&mut counted_in[reg], parts.len()) != parts.len();
                cost += if is_new && crosses_blocks[reg] { REGISTER_COST } else { 0 };
            });
            cost > budget && block != rest[0]
        });
        let best = |end: usize| (end.div_ceil(2)..=end).rev().min_by_key(|&at| loops_around[rest[at]]);
        let part;
        (part, rest) = rest.split_at(first_beyond.and_then(best).unwrap_or(rest.len()));
        parts.push(part.to_vec());
    }
    parts
}

struct Plan {
    parts: Vec<Vec<BlockId>>,
    /// For each block that control can come to from outside its part: the part, from 1, in the high half, and
    /// which of its entries this is in the low half.
    entries: IndexVec<BlockId, Option<i64>>,
    globals: IndexVec<Reg, Option<GlobalId>>,
    may_outlive_call: IndexVec<Reg, bool>,
    results: Vec<GlobalId>,
}

impl Plan {
    fn new(job: &mut Job, function: &Function, results: &mut Carriers) -> Self {
        let cfg = Cfg::of(function);
        let liveness = Liveness::of(function, &cfg);
        // The rest is for what later rewrites add, such as to make a part's control flow reducible.
        let parts = cut(function, &cfg, &liveness, job.limits.size / 4 * 3);
        let mut entries = index_vec![None; function.blocks.len()];
        let mut is_shared: IndexVec<Reg, bool> = index_vec![false; function.regs.len()];
        liveness.long_lived().iter().for_each(|&reg| is_shared[reg] = true);
        for (part, blocks) in (1i64..).zip(&parts) {
            let within = blocks[0]..=blocks[blocks.len() - 1];
            let is_entry = |&&block: &&BlockId| {
                block == BlockId::ENTRY || cfg.preds(block).iter().any(|pred| !within.contains(pred))
            };
            for (entry, &block) in (0..).zip(blocks.iter().filter(is_entry)) {
                entries[block] = Some(part << 32 | entry);
                liveness.short_lived_in(block).iter().for_each(|&reg| is_shared[reg] = true);
            }
        }
        let mut may_outlive_call: IndexVec<Reg, bool> = index_vec![false; function.regs.len()];
        liveness.long_lived().iter().for_each(|&reg| may_outlive_call[reg] = true);
        for &block in cfg.rpo().iter().filter(|&&block| function.blocks[block].calls().next().is_some()) {
            liveness.short_lived_out(block).iter().for_each(|&reg| may_outlive_call[reg] = true);
        }
        let global = |(reg, &is_shared): (Reg, &bool)| {
            is_shared.then(|| job.add_carrier("register", function.regs[reg].ty))
        };
        let globals = is_shared.iter_enumerated().map(global).collect();
        Self { parts, entries, globals, may_outlive_call, results: results.of(job, function.results.clone()) }
    }

    fn write_part(&self, function: &Function, index: usize) -> Function {
        let blocks = &self.parts[index];
        writer::function(&[Type::I64], &[Type::I64], |writer, params| {
            let next = params[0];
            let (mut regs, mut written) = (FxHashMap::default(), Vec::new());
            for &block in blocks {
                for_each_reg(&function.blocks[block], |reg, is_written| {
                    let dst = *regs.entry(reg).or_insert_with(|| {
                        let dst = writer.function.regs.push(function.regs[reg].clone());
                        self.globals[reg]
                            .into_iter()
                            .for_each(|global| writer.push(InstKind::LoadGlobal { dst, global }));
                        dst
                    });
                    written.extend(self.globals[reg].filter(|_| is_written).map(|global| (global, dst)));
                });
            }
            let mut labels: FxHashMap<_, _> =
                blocks.iter().map(|&block| (block, writer.label(&function.blocks[block].label))).collect();
            let entries =
                blocks.iter().filter_map(|block| Some((self.entries[*block]? & 0xffff_ffff, labels[block])));
            let (entries, value) =
                (entries.collect::<Vec<_>>(), writer.binary(BinaryOp::And, next.into(), int(0xffff_ffff)));
            writer.end(Terminator::Switch(Switch {
                value,
                cases: entries[1..].to_vec(),
                default: entries[0].1,
            }));

            let mut exits = Vec::new();
            for block in blocks {
                writer.enter(labels[block]);
                let Block { insts, terminator, terminator_loc, .. } = &function.blocks[*block];
                for inst in insts {
                    writer.loc = inst.loc;
                    writer.push(inst.kind.map(|reg| regs[&reg].into(), |reg| regs[&reg]));
                }
                let mut terminator = terminator.clone();
                terminator
                    .operands_mut()
                    .iter_mut()
                    .for_each(|operand| *operand = operand.map(|reg| regs[&reg].into()));
                terminator.for_each_successor_mut(|target| {
                    *target = *labels.entry(*target).or_insert_with(|| {
                        exits.push(*target);
                        writer.label("exit")
                    });
                });
                writer.loc = *terminator_loc;
                if let Terminator::Return(values) = &terminator {
                    self.results
                        .iter()
                        .zip(values)
                        .for_each(|(&global, &value)| writer.store_global(global, value));
                    terminator = Terminator::ret([int(0)]);
                }
                writer.end(terminator);
            }

            writer.loc = Loc::NONE;
            let leave = writer.label("leave");
            for target in exits {
                writer.enter(labels[&target]);
                writer.assign(next, int(self.entries[target].expect("an edge leads here from another part")));
                writer.jump(leave);
            }
            writer.enter(leave);
            written.sort_unstable();
            written.dedup();
            written.into_iter().for_each(|(global, reg)| writer.store_global(global, reg.into()));
            writer.ret([next]);
        })
    }

    /// The function's new body. Where it has too many globals to keep, further functions keep the others.
    fn write_rest(
        &self,
        job: &mut Job,
        function: &Function,
        parts: &[FuncId],
        is_reentrant: bool,
    ) -> Function {
        let shared =
            self.globals.iter_enumerated().filter(|&(reg, _)| is_reentrant && self.may_outlive_call[reg]);
        let kept: Vec<_> =
            shared.filter_map(|(reg, &global)| Some((global?, function.regs[reg].ty))).collect();
        // The parameters come first, and are all in the first chunk.
        let mut chunks = kept.chunks(2 * job.limits.size / Limits::LISTS_PER_FUNCTION);
        let first = chunks.next().unwrap_or_default();
        let run = |writer: &mut Writer, inner: Option<FuncId>| match inner {
            Some(inner) => writer.push(InstKind::call(Callee::Func(inner), [], [])),
            None => call_parts(writer, parts),
        };
        let inner = chunks.rev().fold(None, |inner, chunk| {
            let keeper =
                writer::function(&[], &[], |writer, _| keeping(writer, chunk, |writer| run(writer, inner)));
            Some(job.add_function(&format!("{}.keep", function.name), keeper))
        });
        writer::function(&function.signature().params, &function.results, |writer, params| {
            keeping(writer, first, |writer| {
                for &param in params {
                    self.globals[param]
                        .into_iter()
                        .for_each(|global| writer.store_global(global, param.into()));
                }
                run(writer, inner);
            });
            let results = self.results.iter().zip(&function.results);
            let values: Vec<_> = results.map(|(&global, &ty)| writer.load_global(ty, global)).collect();
            writer.ret(values);
        })
    }
}

/// Writes `body`, after which the globals get back the values that they had before it.
fn keeping(writer: &mut Writer, globals: &[(GlobalId, Type)], body: impl FnOnce(&mut Writer)) {
    let old: Vec<_> = globals.iter().map(|&(global, ty)| (global, writer.load_global(ty, global))).collect();
    body(writer);
    old.into_iter().for_each(|(global, value)| writer.store_global(global, value));
}

fn call_parts(writer: &mut Writer, parts: &[FuncId]) {
    let (next, [again, done]) = (writer.reg(Type::I64), ["again", "done"].map(|name| writer.label(name)));
    writer.assign(next, int(1 << 32));
    writer.fall_into(again);
    let value = writer.binary(BinaryOp::Shr, next.into(), int(32));
    let cases: Vec<_> = (1..=parts.len() as i64).map(|number| (number, writer.label("part"))).collect();
    writer.end(Terminator::Switch(Switch { value, cases: cases.clone(), default: done }));
    for (&part, (_, block)) in parts.iter().zip(cases) {
        writer.enter(block);
        writer.push(InstKind::call(Callee::Func(part), [next], [next.into()]));
        writer.jump(again);
    }
    writer.enter(done);
}
