//! From KIR to bytecode, in one pass over each function that the entry point can reach.
//!
//! ```text
//! %0 = add %sp, 1               Add    sp <- sp, 1   & 0xffffff
//! %sp = and %0, 0xffffff
//! %a = load @memory[%sp]        Get64  a <- sp
//! ```

mod arithmetic;
mod calls;
mod control;
mod insts;
mod state;

use kir::Program;
use kir::analysis::References;
use kir::ir::FuncId;
use kir::legalise::{Tables, Takes};

use self::state::{Layout, Lowering};
use super::action::Action;
use super::code::{Code, Draft, SPARE};
use super::writer::Writer;

/// Every op, since what has no action of its own is rare, and every form. Each switch is one jump table.
pub fn takes() -> Takes {
    Takes::all().with_tables(Tables { min_cases: 3, max_spread: 32, ..Tables::ANY })
}

pub fn lower<'p>(program: &'p Program, references: &References, entry: FuncId) -> Code<'p> {
    let (mut out, reachable) = (Writer::new(entry), program.reachable_functions());
    let mut layout = Layout::new(program, references, &mut out);
    out.emit_jump(Draft::new(Action::Call0, SPARE, &[]), layout.entry(entry));
    out.emit(Action::Stop, SPARE, &[]);
    for id in program.functions.indices() {
        (out.function, out.loc) = (id, program.functions[id].loc);
        if reachable[id] {
            Lowering::new(&mut layout, &mut out, id).function();
        } else if let Some(label) = layout.indirect_entry(id) {
            // It has a place in a table, but only code that never runs refers to it.
            out.place(label);
            out.emit(Action::Stop, SPARE, &[]);
        }
    }
    out.finish()
}
