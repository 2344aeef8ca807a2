//! What the REPL knows between items, and what it does with each.

use anyhow::{Result, bail};
use kfront::Compiled;
use kfront::kaleidoscope::{Piece, Session};
use kir_backends::host;
use kir_runtime::FAILURE_STATUS;

use super::runner::{self, Runner};
use crate::report::{self, Reported};
use crate::source::{self, Source};

/// The name of the typed text in messages.
const INPUT_NAME: &str = "<stdin>";

/// What items and commands act on.
pub struct State {
    pub session: Session,
    pub runner: Runner,
    pub is_quiet: bool,
    /// Of the first thing that failed.
    pub status: u8,
    pub is_over: bool,
    /// After Ctrl-C, the rest of what was typed with the interrupted item is dropped.
    pub is_interrupted: bool,
}

impl State {
    pub fn new(runner: Runner, is_quiet: bool) -> Self {
        Self {
            session: Session::default(),
            runner,
            is_quiet,
            status: 0,
            is_over: false,
            is_interrupted: false,
        }
    }

    pub fn take(&mut self, piece: Piece, lines: &str) {
        self.attempt(|state| state.evaluate(piece, lines));
    }

    /// Does something that may fail, and tells the user if it does.
    pub fn attempt(&mut self, action: impl FnOnce(&mut Self) -> Result<u8>) {
        if self.is_over || self.is_interrupted {
            return;
        }
        let result = action(self);
        self.is_interrupted = host::was_interrupted();
        self.is_over |= runner::is_stdout_closed();
        let status = match result {
            _ if self.is_interrupted => {
                // The terminal has echoed `^C` on a line that nothing ended.
                anstream::eprintln!("\ninterrupted");
                0
            }
            Ok(status) => status,
            Err(_) if self.is_over => 0,
            Err(error) => {
                if !error.is::<Reported>() {
                    report::error(format_args!("{error:#}"));
                }
                FAILURE_STATUS
            }
        };
        if self.status == 0 {
            self.status = status;
        }
    }

    fn options(&self) -> kfront::Options {
        kfront::Options { quiet: self.is_quiet, path: Some(INPUT_NAME.into()), ..source::options() }
    }

    /// Reads whole items that were typed, and runs them. `lines` are those that hold the piece.
    pub fn evaluate(&mut self, piece: Piece, lines: &str) -> Result<u8> {
        let compiled = self.session.read(piece, &self.options());
        source::show_imports(&compiled);
        report::diagnostics_from_line(INPUT_NAME, lines, piece.first_line as usize, &compiled.diagnostics);
        self.run(&compiled)
    }

    /// As [`Self::evaluate`], for a file.
    pub fn evaluate_file(&mut self, file: &Source) -> Result<u8> {
        let compiled = self.session.load(&file.name, &file.text, &self.options());
        source::show_all(file, &compiled);
        self.run(&compiled)
    }

    fn run(&mut self, compiled: &Compiled) -> Result<u8> {
        match &compiled.program {
            Some(program) => self.runner.run(program),
            None if compiled.all_diagnostics().any(kir::Diagnostic::is_error) => bail!(Reported),
            None => Ok(0),
        }
    }
}
