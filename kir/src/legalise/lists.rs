//! Shortens long lists of parameters and results. What is beyond the limit travels in globals.
//!
//! ```text
//! %a, %b = call @f(%x)       %a = call @f(%x)
//!                       =>   %b = load @kir.result
//! ```

use super::job::{Carriers, Job};
use super::writer::{self, Old, Writer};
use crate::ir::*;

pub(super) fn shorten(job: &mut Job) -> bool {
    let (max_params, max_results) = (job.limits.params, job.limits.results);
    if job.survey.max_params <= max_params && job.survey.max_results <= max_results {
        return false;
    }

    let (mut arguments, mut results) = (Carriers::new("argument"), Carriers::new("result"));
    let mut send_arguments = |job: &mut Job, writer: &mut Writer, call: &mut Call| {
        let count = call.args().len();
        if matches!(call.callee, Callee::Func(_) | Callee::Indirect) && count > max_params {
            arguments.store(job, writer, &call.operands.drain(max_params..count).collect::<Vec<_>>());
        }
    };
    job.rewrite_all(|job, writer, old| match old {
        Old::Inst(InstKind::Call(mut call)) => {
            send_arguments(job, writer, &mut call);
            let surplus: Vec<_> = call.dsts.drain(max_results.min(call.dsts.len())..).collect();
            writer.push(InstKind::Call(call));
            results.load(job, writer, &surplus);
        }
        Old::End(Terminator::TailCall(mut call)) => {
            send_arguments(job, writer, &mut call);
            writer.end(Terminator::TailCall(call));
        }
        Old::End(Terminator::Return(values)) if values.len() > max_results => {
            results.store(job, writer, &values[max_results..]);
            writer.ret(values[..max_results].iter().copied());
        }
        old => writer.keep(old),
    });

    let mut functions = std::mem::take(&mut job.module.functions);
    for function in &mut functions {
        function.results.truncate(max_results);
        if function.param_count > max_params {
            let surplus: Vec<_> = function.params().skip(max_params).collect();
            let loads = arguments.loads(job, function, &surplus);
            function.param_count = max_params;
            writer::prepend(function, loads);
        }
    }
    job.module.functions = functions;
    true
}
