//! A program that is read a piece at a time, for the REPL.
//!
//! Definitions are only parsed and checked when they are read. A piece with expressions becomes a module
//! of just what they reach, so an answer costs little however much has been defined.

use kir::Program;
use kir::builder::Loc;

use super::ast::{Ast, Item};
use super::check::Checker;
use super::lexer::Spelling;
use super::parser::{Syntax, parse};
use super::piece::Piece;
use super::report::{Report, error, quoted};
use super::{bind, program};
use crate::{Compiled, Options};

const KEYWORDS: &str =
    "binary break continue def do else extern for if import in return step then to unary var while";

/// Typed lines keep their own numbers, and those of files start here.
const FIRST_LINE_OF_FILES: u32 = 1 << 30;

#[derive(Default)]
pub struct Session {
    ast: Ast,
    syntax: Syntax,
    checker: Checker,
}

impl Session {
    /// Reads whole items, and gives the program that sets their globals and runs their expressions if there are
    /// any. A piece with an error changes nothing.
    pub fn read(&mut self, piece: Piece, options: &Options) -> Compiled {
        self.change(piece, options, |ast, syntax, report| {
            parse(piece, "", options, syntax, ast, report, |_, _| ())
        })
    }

    /// As [`Self::read`], for a file, which is the first of the result's imports. What it imports is read afresh too.
    pub fn load(&mut self, name: &str, text: &str, options: &Options) -> Compiled {
        self.change("".into(), options, |ast, syntax, report| {
            ast.files.begin_program(name, options.loader);
            match ast.files.add(name, text) {
                Ok(file) => parse(file.piece(), name, options, syntax, ast, report, |_, _| ()),
                Err(cause) => report.add(Loc::NONE, error(0, cause)),
            }
        })
    }

    fn change(
        &mut self,
        typed: Piece,
        options: &Options,
        read: impl FnOnce(&mut Ast, &mut Syntax, &mut Report),
    ) -> Compiled {
        self.ast.files.start_at(FIRST_LINE_OF_FILES);
        let (first_new, mut report) = (self.ast.items.len(), Report::default());
        let (syntax, files) = (self.syntax.clone(), self.ast.files.clone());
        read(&mut self.ast, &mut self.syntax, &mut report);
        self.checker.check(&mut self.ast, first_new, &mut report);
        let mut program = None;
        if self.ast.items[first_new..]
            .iter()
            .any(|item| matches!(item, Item::Expression(..) | Item::Global(_)))
        {
            let bound = bind::reached(&self.ast, first_new, None, &mut report);
            program = program::build(&self.ast, &bound, options, true, &mut report);
        }
        let has_errors = report.has_errors();
        let compiled = report.finish(program, typed, &self.ast.files, files.all().len());
        if has_errors {
            self.ast.items.truncate(first_new);
            self.checker.rewind(&self.ast);
            (self.syntax, self.ast.files) = (syntax, files);
        }
        compiled
    }

    /// A module of the function, which comes first, and of all that it reaches. An operator is named as
    /// in its definition: `binary|`.
    pub fn function(&self, name: &str) -> Result<Program, String> {
        let mut report = Report::default();
        let bound = bind::reached(&self.ast, self.ast.items.len(), self.ast.symbols.find(name), &mut report);
        if bound.functions.is_empty() {
            let meant = kir::closest_name(name, self.checker.functions(&self.ast));
            let hint = meant.map_or(String::new(), |meant| format!("; did you mean `{meant}`?"));
            return Err(format!("{} has no definition{hint}", quoted(name)));
        }
        program::build(&self.ast, &bound, &Options::default(), true, &mut report)
            .ok_or_else(|| report.first_message())
    }

    /// The keywords, the globals, and the functions that may be called. Some come twice.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let names = self.checker.functions(&self.ast).chain(self.checker.variables(&self.ast));
        names.chain(KEYWORDS.split(' ').map(|keyword| -> &str { keyword }))
    }

    /// How the next piece splits into tokens.
    pub fn spelling(&self) -> Spelling {
        self.syntax.spelling
    }
}
