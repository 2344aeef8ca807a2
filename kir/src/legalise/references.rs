//! Turns function references into their numbers. An indirect call becomes a call of a function that has a
//! switch over the functions of its signature.
//!
//! A target that takes references needs this too if other rewrites are to make two signatures one, such as
//! `(i32)` and `(i64)`. It could not tell them apart any more. So each call checks the number itself, and then
//! loads the reference from a table.

use rustc_hash::FxHashMap;

use super::features::Form;
use super::job::Job;
use super::writer::{self, Old, Writer, int};
use crate::analysis::References;
use crate::eval::Trap;
use crate::ir::*;
use crate::ops::BinaryOp;

pub(super) fn number(job: &mut Job) -> bool {
    if !job.survey.uses.has(Form::Func) || (job.taken.has(Form::Func) && !signatures_merge(job)) {
        return false;
    }
    let references = References::of(&job.module);
    let numbered = |value: Const| match value.ty() {
        Type::Func => Const::i64(references.number(value).into()),
        _ => value,
    };
    job.module.globals.iter_mut().for_each(|global| global.initial = numbered(global.initial));
    for array in job.module.arrays.iter_mut().filter(|array| array.element == Element::Func) {
        let values: Vec<_> = array.initial_values().map(numbered).collect();
        array.element = Element::I64;
        array.set_initial_values(values);
    }
    let table = job.taken.has(Form::Func).then(|| {
        let values = [Const::NULL].into_iter().chain(references.table.iter().map(|&id| Const::func(id)));
        job.add_table("functions", Element::Func, values.collect())
    });
    job.checks_signatures = true;

    let mut calls = Calls { references: &references, table, switches: FxHashMap::default() };
    let number_in = |operand: &mut Operand| {
        *operand = operand.as_const().map_or(*operand, |value| numbered(value).into())
    };
    job.retype_all(
        |_, ty| as_number(ty),
        |job, writer, before, mut old| {
            let (call, is_tail) = match &mut old {
                Old::Inst(InstKind::Call(call)) => (Some(call), false),
                Old::End(Terminator::TailCall(call)) => (Some(call), true),
                _ => (None, false),
            };
            if let Some(call) = call.filter(|call| call.callee == Callee::Indirect) {
                let signature = before.signature_of(call, is_tail);
                call.operands.iter_mut().for_each(number_in);
                calls.redirect(job, writer, call, signature);
            } else {
                match &mut old {
                    Old::Inst(inst) => inst.for_each_operand_mut(number_in),
                    Old::End(terminator) => terminator.operands_mut().iter_mut().for_each(number_in),
                }
            }
            writer.keep(old);
        },
    );
    true
}

fn as_number(ty: Type) -> Type {
    if ty == Type::Func { Type::I64 } else { ty }
}

/// Whether an indirect call could come to accept a function that it must not.
fn signatures_merge(job: &Job) -> bool {
    let (survey, limits) = (&job.survey, job.limits);
    let shortens = survey.max_params > limits.params || survey.max_results > limits.results;
    if job.checks_signatures || !(shortens || job.must_remove(Form::I32) || job.must_remove(Form::F32)) {
        return false;
    }
    let functions = &job.module.functions;
    let offered = References::of(&job.module).table.into_iter().map(|id| functions[id].signature());
    let asked = functions.iter().flat_map(|function| {
        let calls = function.insts().filter_map(|inst| Some((inst.kind.as_call()?, false)));
        let tail_calls =
            function.blocks.iter().filter_map(|block| Some((block.terminator.as_tail_call()?, true)));
        let indirect = calls.chain(tail_calls).filter(|(call, _)| call.callee == Callee::Indirect);
        indirect.map(|(call, is_tail)| function.signature_of(call, is_tail))
    });
    let kept = |types: &Types, limit| types.iter().take(limit).map(|&ty| job.kept_as(ty)).collect::<Types>();
    let mut originals = FxHashMap::default();
    offered.chain(asked).any(|signature| {
        let lowered = (kept(&signature.params, limits.params), kept(&signature.results, limits.results));
        *originals.entry(lowered).or_insert_with(|| signature.clone()) != signature
    })
}

struct Calls<'r> {
    references: &'r References,
    /// The reference with each number, if the target takes references.
    table: Option<ArrayId>,
    switches: FxHashMap<Signature, FuncId>,
}

impl Calls<'_> {
    /// The last operand of `call` is a number by now.
    fn redirect(&mut self, job: &mut Job, writer: &mut Writer, call: &mut Call, signature: Signature) {
        let Some(table) = self.table else {
            let references = self.references;
            let switch = self.switches.entry(signature).or_insert_with_key(|signature| {
                let function = switch_function(references, signature, job.taken.has(Form::TailCall));
                job.add_function("call", function)
            });
            call.callee = Callee::Func(*switch);
            return;
        };
        let number = call.operands.last_mut().expect("an indirect call has a reference");
        let run = self.references.run(&signature);
        let [accepted, refused] = ["accepted", "refused"].map(|name| writer.label(name));
        let place = writer.binary(BinaryOp::Sub, *number, int(run.start.into()));
        let is_in_run = writer.binary(BinaryOp::ULt, place, int(run.len() as i64));
        writer.branch(is_in_run, accepted, refused);
        writer.enter(refused);
        refuse(writer, *number);
        writer.enter(accepted);
        *number = writer.load(Type::Func, table, *number);
    }
}

fn refuse(writer: &mut Writer, number: Operand) {
    let [wrong, null] = [Trap::WrongSignature, Trap::NullFunction].map(|trap| writer.trap(trap));
    writer.branch(number, wrong, null);
}

/// Takes the arguments of a call with `signature` and then a number, and makes the call.
fn switch_function(references: &References, signature: &Signature, takes_tail_calls: bool) -> Function {
    let params: Vec<_> = signature.params.iter().map(|&ty| as_number(ty)).chain([Type::I64]).collect();
    let results: Vec<_> = signature.results.iter().map(|&ty| as_number(ty)).collect();
    writer::function(&params, &results, |writer, params| {
        let (&number, args) = params.split_last().expect("the number is a parameter");
        let (results, [done, default]) =
            (writer.result_regs(), ["done", "refused"].map(|name| writer.label(name)));
        let cases: Vec<_> =
            references.run(signature).map(|number| (number.into(), writer.label("call"))).collect();
        writer.end(Terminator::Switch(Switch { value: number.into(), cases: cases.clone(), default }));
        for (&callee, (_, block)) in references.targets(signature).iter().zip(cases) {
            writer.enter(block);
            let (callee, args) = (Callee::Func(callee), args.iter().map(|&arg| arg.into()));
            if takes_tail_calls {
                writer.end(Terminator::TailCall(Call::new(callee, [], args)));
            } else {
                writer.push(InstKind::call(callee, results.iter().copied(), args));
                writer.jump(done);
            }
        }
        // An indirect call always uses stack, which a `return` straight after a call need not.
        writer.enter(done);
        writer.ret(results);
        writer.enter(default);
        refuse(writer, number.into());
    })
}
