//! Checks the items that the parser has made: their names, where they have arrays, and what is likely a slip.
//!
//! All three scan the nodes in source order. A binding comes after its value and before its scope, and the
//! `for`, `var` or block that owns it comes after that scope.

mod names;
mod ranks;
mod slips;
mod unknown;

pub use names::{Checker, wrong_count};
pub use slips::uncalled_main;

use super::ast::Ast;
use super::parser::parse_file;
use super::report::Report;
use crate::Options;

/// Parses and checks a whole program.
pub fn read(text: &str, options: &Options, report: &mut Report) -> Ast {
    let mut ast = parse_file(text, options, report, |_, _| ());
    Checker::default().check(&mut ast, 0, report);
    ast
}
