//! The front end for Kaleidoscope, the language of LLVM's tutorial. `docs/language.md` describes it.
//!
//! ```text
//! text --lexer--> tokens --parser, grammar--> Ast --check--> --bind--> Bound --program, lower--> KIR
//! ```
//!
//! Every stage up to binding goes on after an error, so that all of a file's errors are found.

mod ast;
mod bind;
mod check;
mod dump;
mod evaluate;
mod grammar;
mod lexer;
mod library;
mod lower;
mod operators;
mod parser;
mod piece;
mod program;
mod recovery;
mod report;
mod session;
mod stack;

pub use dump::{dump_ast, dump_tokens};
pub use evaluate::{Evaluation, Stop, evaluate};
pub use piece::Piece;
pub use session::{Pending, Session};

use crate::{Compiled, Options};
use report::Report;

pub fn compile(text: &str, options: &Options) -> Compiled {
    let mut report = Report::default();
    let ast = check::read(text, &mut report);
    let bound = bind::file(&ast, options.library, &mut report);
    let program = program::build(&ast, &bound, options, &mut report);
    Compiled { program, diagnostics: report.into_diagnostics(text.into()) }
}
