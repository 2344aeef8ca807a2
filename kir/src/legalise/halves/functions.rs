//! Rewrites each function, with new registers.

use index_vec::index_vec;

use super::instructions::{Halved, Halver};
use super::pair::{Pair, ZERO};
use super::places::Places;
use crate::analysis::{Interval, Lists, Ranges};
use crate::ir::*;
use crate::legalise::job::Job;
use crate::legalise::writer;

pub(in crate::legalise) fn halve(job: &mut Job) {
    let ids = job.module.functions.indices();
    let is_wide = |function: &Function| {
        let Signature { params, results } = function.signature();
        function.export.is_some() && params.iter().chain(&results).any(|&ty| ty == Type::I64)
    };
    let exports: Vec<_> = ids
        .clone()
        .filter(|&id| is_wide(&job.module.functions[id]))
        .map(|id| (id, job.module.functions[id].signature()))
        .collect();
    let ranges = Ranges::of(&job.module);
    let mut places = Places::new(job, &ranges);
    for id in ids {
        let mut bounds = ranges.of_every_step(&job.module, id).into_iter();
        let regs = halve_registers(&mut job.module.functions[id], id, &ranges);
        job.rewrite(id, |job, writer, old| {
            let bounds = &bounds.next().expect("each step has its bounds");
            Halver { job, writer, places: &mut places, regs: &regs, bounds }.write(id, old)
        });
        drop_unused(&mut job.module.functions[id]);
    }
    exports.into_iter().for_each(|(id, signature)| keep_signature(job, &places, id, &signature));
}

fn halve_registers(function: &mut Function, id: FuncId, ranges: &Ranges) -> IndexVec<Reg, Halved> {
    let halved = |ty| if ty == Type::I64 { Type::I32 } else { ty };
    let mut new = Function::new("", function.results.iter().copied().map(halved));
    let halve = |(reg, info): (Reg, &RegInfo)| {
        let add = if reg.index() < function.param_count { Function::add_param } else { Function::add_reg };
        let low = add(&mut new, halved(info.ty), info.name.clone());
        let name = if info.name.is_empty() { Name::default() } else { info.name.clone() + ".high" };
        let high = Places::has_high(ranges, id, function, reg).then(|| add(&mut new, Type::I32, name));
        Halved { was_wide: info.ty == Type::I64, low, high }
    };
    let regs = function.regs.iter_enumerated().map(halve).collect();
    (function.regs, function.param_count, function.results) = (new.regs, new.param_count, new.results);
    regs
}

/// An export still takes and gives whole numbers.
fn keep_signature(job: &mut Job, places: &Places, id: FuncId, signature: &Signature) {
    let outer = writer::function(&signature.params, &signature.results, |writer, params| {
        let mut args = Vec::new();
        for (&param, &is_wide) in params.iter().zip(&places.params[id]) {
            args.extend(if is_wide {
                Pair::split(writer, param.into()).to_vec()
            } else {
                vec![param.into()]
            });
        }
        let lows: Vec<_> = job.module.functions[id].results.iter().map(|&ty| writer.reg(ty)).collect();
        writer.push(InstKind::call(Callee::Func(id), lows.clone(), args));
        let mut results: Vec<_> = lows.into_iter().map(Operand::Reg).collect();
        for (at, low) in results.iter_mut().enumerate().filter(|&(at, _)| signature.results[at] == Type::I64)
        {
            let high = places.results[id][at].map_or(ZERO, |global| writer.load_global(Type::I32, global));
            *low = Pair { low: *low, high, bounds: Interval::any(Type::I64) }.joined(writer);
        }
        writer.ret(results);
    });
    job.add_way_in(id, outer);
}

/// Drops what only works out a value that no effect depends on.
fn drop_unused(function: &mut Function) {
    let is_idle = |inst: &InstKind| {
        inst.is_pure() || matches!(inst, InstKind::LoadGlobal { .. } | InstKind::Load { is_proven: true, .. })
    };
    let (mut needs, mut pending) = (Vec::new(), Vec::new());
    for block in &function.blocks {
        for Inst { kind, .. } in &block.insts {
            match kind.sole_dst().filter(|_| is_idle(kind)) {
                Some(dst) => kind.for_each_use(|reg| needs.push((dst, reg))),
                None => kind.for_each_use(|reg| pending.push(reg)),
            }
        }
        block.terminator.for_each_use(|reg| pending.push(reg));
    }
    let needs = Lists::group(function.regs.len(), &needs);
    let mut is_needed: IndexVec<Reg, bool> = index_vec![false; function.regs.len()];
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut is_needed[reg], true) {
            pending.extend_from_slice(&needs[reg]);
        }
    }
    for block in &mut function.blocks {
        block.insts.retain(|inst| !is_idle(&inst.kind) || is_needed[inst.kind.dsts()[0]]);
    }
}
