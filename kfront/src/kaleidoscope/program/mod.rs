//! Puts the module together: the functions, and either an entry point or a library's exports.

mod exports;
mod top_level;
mod writer;

use kir::Program;

use super::ast::Ast;
use super::bind::Bound;
use super::lower::Workspace;
use super::report::Report;
use crate::Options;
use writer::Writer;

/// There is no program after an error. The globals of a session's program are to last beyond it.
pub fn build(
    ast: &Ast,
    bound: &Bound,
    options: &Options,
    is_session: bool,
    report: &mut Report,
) -> Option<Program> {
    if report.has_errors() {
        return None;
    }
    let mut module = options.empty_module();
    ast.files.all().iter().for_each(|file| module.source(&file.name, file.first_line));
    let mut writer = Writer { ast, bound, module, workspace: Workspace::new(ast, bound, is_session) };
    writer.declare();
    let array_makers = writer.define();
    match writer.top_level(if options.library { "initialise" } else { "main" }, options.quiet) {
        start if options.library => writer.export(start, array_makers, report),
        start => start.into_iter().for_each(|start| writer.module.set_entry(start)),
    }
    Some(writer.module.finish().expect("the Kaleidoscope front end makes valid KIR"))
}
