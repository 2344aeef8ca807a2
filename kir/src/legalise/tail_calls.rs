//! Makes tail calls without a target's help. The function leaves the call in globals and returns, and the
//! nearest ordinary call below it then makes the call in a loop.
//!
//! ```text
//! tailcall @g(%x)      =>    store @argument, %x
//!                            store @callee, @g
//!                            store @pending, 1          # which signature
//!                            return 0
//!
//! %r = call @f()       =>    %r = call @f()
//!                            %1 = load @pending
//!                            branch %1, bounce, after   # bounce: %r = call @bounce(%1)
//! ```
//!
//! Functions keep their signatures and stay apart. So ordinary calls still pass registers, frames and compile
//! time do not grow, and a level of ordinary calls takes at most the loop's small frame more.

use index_vec::index_vec;
use rustc_hash::FxHashMap;

use super::features::Form;
use super::job::{Carriers, Job};
use super::writer::{self, Old, Writer, int};
use crate::analysis::{CallGraph, referenced};
use crate::ir::*;

/// A tail call that cannot lead back to its caller is on the stack at most once, so it may be an ordinary
/// call. A chain of them may have this many links.
const MAX_ORDINARY_CHAIN: u8 = 4;

pub(super) fn remove(job: &mut Job) -> bool {
    if !job.must_remove(Form::TailCall) {
        return false;
    }
    make_ordinary(&mut job.module);
    if let Some(trampoline) = Trampoline::new(job) {
        trampoline.install(job);
    }
    true
}

fn make_ordinary(module: &mut Module) {
    let graph = CallGraph::of(module);
    let mut chains: IndexVec<FuncId, u8> = index_vec![0; module.functions.len()];
    for &id in graph.components.bottom_up().flatten() {
        let function = &mut module.functions[id];
        for block in function.blocks.indices() {
            if let Some(call) = function.blocks[block].terminator.as_tail_call()
                && let Callee::Func(callee) = call.callee
                && !graph.may_reenter(id, call.callee)
                && chains[callee] < MAX_ORDINARY_CHAIN
            {
                chains[id] = chains[id].max(chains[callee] + 1);
                let args = call.operands.clone();
                let dsts: Vec<_> =
                    function.results.clone().into_iter().map(|ty| function.add_reg(ty, "")).collect();
                let block = &mut function.blocks[block];
                let kind = InstKind::call(Callee::Func(callee), dsts.iter().copied(), args);
                block.insts.push(Inst { kind, loc: block.terminator_loc });
                block.terminator = Terminator::ret(dsts.into_iter().map(Operand::Reg));
            }
        }
        // An ordinary call of it would need a loop, and those of a long chain would nest.
        if tail_calls(function).next().is_some() {
            chains[id] = MAX_ORDINARY_CHAIN;
        }
    }
}

fn tail_calls(function: &Function) -> impl Iterator<Item = &Call> {
    function.blocks.iter().filter_map(|block| block.terminator.as_tail_call())
}

struct Trampoline {
    /// 0, or the number of the signature of a call that has been left to make.
    pending: GlobalId,
    callee: GlobalId,
    arguments: Carriers,
    numbers: FxHashMap<Signature, i64>,
    /// The loop that makes the calls, for each list of results.
    loops: FxHashMap<Types, FuncId>,
}

impl Trampoline {
    fn new(job: &mut Job) -> Option<Self> {
        let mut signatures: Vec<_> = (job.module.functions.iter())
            .flat_map(|function| tail_calls(function).map(|call| function.signature_of(call, true)))
            .collect();
        if signatures.is_empty() {
            return None;
        }
        signatures.sort_unstable_by(|a, b| (&a.results, &a.params).cmp(&(&b.results, &b.params)));
        signatures.dedup();
        let mut trampoline = Self {
            pending: job.add_carrier("pending", Type::I64),
            callee: job.add_carrier("callee", Type::Func),
            arguments: Carriers::new("argument"),
            numbers: signatures.iter().cloned().zip(1..).collect(),
            loops: FxHashMap::default(),
        };
        for group in signatures.chunk_by(|a, b| a.results == b.results) {
            let results = &group[0].results;
            let function = writer::function(&[Type::I64], results, |writer, params| {
                trampoline.write_loop(job, writer, params[0], group)
            });
            trampoline.loops.insert(results.clone(), job.add_function("bounce", function));
        }
        Some(trampoline)
    }

    fn write_loop(&mut self, job: &mut Job, writer: &mut Writer, number: Reg, signatures: &[Signature]) {
        let (results, callee) = (writer.result_regs(), writer.reg(Type::Func));
        let [again, called, done] = ["again", "called", "done"].map(|name| writer.label(name));
        let cases: Vec<_> =
            signatures.iter().map(|signature| (self.numbers[signature], writer.label("call"))).collect();
        writer.fall_into(again);
        writer.push(InstKind::LoadGlobal { dst: callee, global: self.callee });
        writer.end(match cases[..] {
            [(_, only)] => Terminator::Jump(only),
            _ => Terminator::Switch(Switch {
                value: number.into(),
                cases: cases[1..].to_vec(),
                default: cases[0].1,
            }),
        });
        // One register for each global keeps the frame small, however many signatures there are.
        let mut regs = FxHashMap::default();
        for (signature, &(_, block)) in signatures.iter().zip(&cases) {
            writer.enter(block);
            let mut operands = Vec::new();
            for (global, &ty) in
                self.arguments.of(job, signature.params.clone()).into_iter().zip(&signature.params)
            {
                let dst = *regs.entry(global).or_insert_with(|| writer.reg(ty));
                writer.push(InstKind::LoadGlobal { dst, global });
                operands.push(dst.into());
            }
            operands.push(callee.into());
            writer.push(InstKind::call(Callee::Indirect, results.iter().copied(), operands));
            writer.jump(called);
        }
        writer.enter(called);
        writer.push(InstKind::LoadGlobal { dst: number, global: self.pending });
        writer.store_global(self.pending, int(0));
        writer.branch(number.into(), again, done);
        writer.enter(done);
        writer.ret(results);
    }

    fn install(mut self, job: &mut Job) {
        // The loop that must follow a call of each function, if it can return with a call pending.
        let loop_after =
            |function: &Function| tail_calls(function).next().map(|_| self.loops[&function.results]);
        let direct: IndexVec<FuncId, _> = job.module.functions.iter().map(loop_after).collect();
        let indirect: FxHashMap<Signature, FuncId> = (referenced(&job.module).into_iter())
            .filter_map(|id| Some((job.module.functions[id].signature(), direct[id]?)))
            .collect();

        let first_loop = *self.loops.values().min().expect("there is a tail call");
        for id in (0..first_loop.index()).map(FuncId::new) {
            job.rewrite(id, |job, writer, old| match old {
                Old::Inst(InstKind::Call(call)) => {
                    let bounce = match call.callee {
                        Callee::Func(callee) => direct[callee],
                        Callee::Indirect => {
                            indirect.get(&writer.function.signature_of(&call, false)).copied()
                        }
                        Callee::Extern(_) | Callee::Host(_) => None,
                    };
                    self.call(writer, call, bounce);
                }
                Old::End(Terminator::TailCall(call)) => self.leave(job, writer, &call),
                old => writer.keep(old),
            });
            let function = &job.module.functions[id];
            if direct[id].is_some() && (function.export.is_some() || job.module.entry == Some(id)) {
                let outer =
                    writer::function(&function.signature().params, &function.results, |writer, params| {
                        let results = writer.result_regs();
                        let args = params.iter().map(|&param| param.into());
                        self.call(
                            writer,
                            Call::new(Callee::Func(id), results.iter().copied(), args),
                            direct[id],
                        );
                        writer.ret(results);
                    });
                job.add_way_in(id, outer);
            }
        }
    }

    /// `pending` is cleared before the loop is called, so that no trap can leave it set in a library.
    fn call(&self, writer: &mut Writer, call: Box<Call>, bounce: Option<FuncId>) {
        let dsts = call.dsts.clone();
        writer.push(InstKind::Call(call));
        let Some(bounce) = bounce else { return };
        let after = writer.label("returned");
        let number = writer.load_global(Type::I64, self.pending);
        writer.go_on_if(number, after);
        writer.store_global(self.pending, int(0));
        writer.push(InstKind::call(Callee::Func(bounce), dsts, [number]));
        writer.fall_into(after);
    }

    fn leave(&mut self, job: &mut Job, writer: &mut Writer, call: &Call) {
        let signature = writer.function.signature_of(call, true);
        let callee = call.callee.as_func().map(|id| Const::func(id).into()).or(call.reference());
        self.arguments.store(job, writer, call.args());
        writer.store_global(self.callee, callee.expect("a tail call is of a function or a reference"));
        writer.store_global(self.pending, int(self.numbers[&signature]));
        writer.ret(signature.results.iter().map(|ty| ty.zero()));
    }
}
