//! The front end for EIR, the assembly language of ELVM. A program does what it does under ELVM's
//! interpreter, `eli`, or traps and says why. `docs/eir.md` has the language and the method.
//!
//! `syntax` → `assemble` → `flow` → `split` → `lower`, with `linkage` between the functions.

mod assemble;
mod builder;
mod flow;
mod linkage;
mod lower;
mod machine;
mod split;
mod syntax;

use kir::ir::Module;
use kir::{Diagnostic, Program};

use crate::{Compiled, Options};
use flow::Flow;
use linkage::Linkage;

pub fn compile(text: &str, options: &Options) -> Compiled {
    if options.library {
        let error = Diagnostic::error(0..0, "an EIR program has no functions that `--lib` could export");
        return Compiled { program: None, diagnostics: vec![error] };
    }
    let assembly = match assemble::assemble(text) {
        Ok(assembly) => assembly,
        Err(diagnostics) => return Compiled { program: None, diagnostics },
    };
    let flow = Flow::new(&assembly);
    let routines = split::split(&flow);
    let mut linkage = Linkage::new(&flow, &routines, &assembly.data);
    let functions = routines.all.iter().map(|routine| lower::lower(&mut linkage, routine)).collect();
    let module = Module { source: options.path.clone(), ..linkage.finish(functions) };

    let mut diagnostics = assembly.warnings.clone();
    diagnostics.extend(flow.may_restart().then(|| restart_warning(text, assembly.last_op)));
    diagnostics.sort_by_key(|warning| warning.span.start);
    Compiled { program: Some(Program::made_by("the EIR front end", module)), diagnostics }
}

fn restart_warning(text: &str, last_op: &str) -> Diagnostic {
    let message = "the program may run past its last instruction, and then goes back to where it last jumped";
    syntax::warning_at(text, last_op, message).with_help("end it with `exit`")
}
