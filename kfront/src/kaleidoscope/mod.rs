//! The front end for Kaleidoscope, the language of LLVM's tutorial. `docs/language.md` describes it.
//!
//! ```text
//! text --lexer, reader--> tokens --parser, grammar--> Ast --check--> --bind--> Bound --program, lower--> KIR
//! ```
//!
//! Every stage up to binding goes on after an error, so that all of a file's errors are found.

mod ast;
mod bind;
mod check;
mod dialects;
mod dump;
mod evaluate;
mod files;
mod format;
mod grammar;
mod lexer;
mod library;
mod literal;
mod lower;
mod operators;
mod parser;
mod pending;
mod piece;
mod program;
mod reader;
mod recovery;
mod report;
mod session;
mod stack;
mod symbols;

pub use dump::{Dump, dump_ast, dump_tokens, without_imports};
pub use evaluate::{Evaluation, Stop, evaluate};
pub use library::gives_way_to_extern;
pub use lower::{HEAP, HEAP_TOP};
pub use pending::Pending;
pub use piece::Piece;
pub use session::Session;

use crate::{Compiled, Options};
use report::Report;

pub fn compile(text: &str, options: &Options) -> Compiled {
    let mut report = Report::default();
    let ast = check::read(text, options, &mut report);
    if !options.library {
        check::uncalled_main(&ast, &mut report);
    }
    let bound = bind::file(&ast, options.library, &mut report);
    let program = program::build(&ast, &bound, options, false, &mut report);
    report.finish(program, text.into(), &ast.files, 0)
}
