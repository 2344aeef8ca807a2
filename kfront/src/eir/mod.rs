//! The front end for EIR, the assembly language of ELVM. A program does what it does under ELVM's
//! interpreter, `eli`, or traps and says why. `docs/eir.md` has the language and the method.
//!
//! `syntax` → `layout` → `flow` → `split` → `lower`, with `convention` for how the functions call each other.

mod code;
mod convention;
mod flow;
mod layout;
mod lower;
mod machine;
mod split;
mod syntax;

use kir::Diagnostic;

use crate::{Compiled, Options};
use convention::Convention;
use flow::Flow;

pub fn compile(text: &str, options: &Options) -> Compiled {
    if options.library {
        let error = Diagnostic::error(0..0, "an EIR program has no functions that `--lib` could export");
        return Compiled::of_one_file(None, vec![error]);
    }
    let layout = match layout::lay_out(text) {
        Ok(layout) => layout,
        Err(diagnostics) => return Compiled::of_one_file(None, diagnostics),
    };
    let flow = Flow::new(&layout);
    let routines = split::split(&flow);
    let mut module = options.empty_module();
    let mut convention = Convention::new(&mut module, &flow, &routines, &layout.data);
    for (id, routine) in routines.all.iter_enumerated() {
        module.define(convention.functions[id], |code| lower::lower(&mut convention, routine, code));
    }
    convention.finish(&mut module);

    let mut diagnostics = layout.warnings.clone();
    diagnostics.extend(flow.may_restart().then(|| restart_warning(text, layout.last_op)));
    diagnostics.sort_by_key(|warning| warning.span.start);
    Compiled::of_one_file(Some(module.finish().expect("the EIR front end makes valid KIR")), diagnostics)
}

fn restart_warning(text: &str, last_op: &str) -> Diagnostic {
    let message = "the program may run past its last instruction, and then goes back to where it last jumped";
    syntax::warning_at(text, last_op, message).with_help("end it with `exit`")
}
