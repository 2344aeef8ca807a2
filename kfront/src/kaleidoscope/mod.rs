//! The front end for Kaleidoscope, the language of LLVM's tutorial. `docs/language.md` describes it.
//!
//! ```text
//! text --lexer--> tokens --parser, grammar--> Ast --check--> --link--> Linked --assemble, lower--> KIR
//! ```
//!
//! Every stage up to linking goes on after an error, so that all of a file's errors are found.

mod assemble;
mod ast;
mod check;
mod dump;
mod evaluate;
mod grammar;
mod lexer;
mod library;
mod link;
mod lower;
mod operators;
mod parser;
mod recovery;
mod report;
mod session;

use kir::Program;
use kir::ir::Module;

pub use dump::{dump_ast, dump_tokens};
pub use evaluate::{Evaluation, Stop, evaluate};
pub use lexer::Piece;
pub use session::{Pending, Session};

use crate::{Compiled, Options};
use ast::Ast;
use link::Linked;
use report::Report;

pub fn compile(text: &str, options: &Options) -> Compiled {
    let mut report = Report::default();
    let ast = read(text, &mut report);
    let linked = link::link_file(&ast, options.library, &mut report);
    let program = finish(&ast, &linked, options, &mut report);
    Compiled { program, diagnostics: report.into_diagnostics(text.into()) }
}

/// Parses and checks a whole file.
fn read(text: &str, report: &mut Report) -> Ast {
    let mut ast = Ast::default();
    parser::parse(text.into(), &mut parser::Syntax::default(), &mut ast, report);
    check::Checker::default().check(&ast, 0..ast.items.len(), report);
    ast
}

/// There is no program after an error.
fn finish(ast: &Ast, linked: &Linked, options: &Options, report: &mut Report) -> Option<Program> {
    (!report.has_errors()).then(|| {
        let module = assemble::assemble(ast, linked, options.quiet, report);
        Program::made_by("the Kaleidoscope front end", Module { source: options.path.clone(), ..module })
    })
}

/// Runs one level of a recursion, on a new piece of stack if this one is running out. Ordinary programs
/// stay shallow and skip the test, whose first use costs more than compiling a small file.
#[inline]
fn with_stack<T>(depth: usize, level: impl FnOnce() -> T) -> T {
    const SHALLOW: usize = 24;
    if depth < SHALLOW { level() } else { stacker::maybe_grow(256 << 10, 4 << 20, level) }
}
