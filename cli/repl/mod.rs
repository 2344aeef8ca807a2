//! The REPL. Lines come from a terminal or a pipe, the front end's session turns them into small
//! programs, and each of those runs in a process of its own, so that no trap or Ctrl-C can harm the session.

mod commands;
mod runner;
mod terminal;

use std::io::{self, BufRead};

use anyhow::{Context, Result, bail};
use kfront::kaleidoscope::{Pending, Piece, Session};
use kir_backends::host;
use kir_runtime::FAILURE_STATUS;

pub use runner::{Runner, runnable_target};
pub use terminal::on_terminal;

use crate::exit::Reported;
use crate::report;

/// The name of the typed text in messages.
const INPUT_NAME: &str = "<stdin>";

/// What a trap's locations refer to. A program mixes typed lines with those of loaded files.
const PROGRAM_NAME: &str = "<session>";

pub struct Repl {
    pending: Pending,
    lines_read: u32,
    state: State,
}

/// What items and commands act on.
struct State {
    session: Session,
    runner: Runner,
    is_quiet: bool,
    /// Of the first thing that failed.
    status: u8,
    is_over: bool,
    /// After Ctrl-C, the rest of what was typed with the interrupted item is dropped.
    is_interrupted: bool,
}

/// Prints no prompts. The status is that of the first item or command that failed.
pub fn on_pipe(mut repl: Repl) -> Result<u8> {
    let mut lines = io::stdin().lock().split(b'\n');
    while !repl.state.is_over {
        match lines.next().transpose().context("cannot read stdin")? {
            Some(line) => repl.feed(&encoding_rs::UTF_8.decode_with_bom_removal(&line).0),
            None => repl.end(),
        }
    }
    Ok(repl.state.status)
}

impl Repl {
    pub fn new(runner: Runner, is_quiet: bool) -> Self {
        let state = State {
            session: Session::default(),
            runner,
            is_quiet,
            status: 0,
            is_over: false,
            is_interrupted: false,
        };
        Self { pending: Pending::default(), lines_read: 0, state }
    }

    /// Takes a line, or several that were pasted at once.
    fn feed(&mut self, text: &str) {
        let Self { pending, lines_read, state } = self;
        // A Ctrl-C from before has been dealt with.
        host::was_interrupted();
        state.is_interrupted = false;
        for line in text.trim_end_matches('\r').split(['\n', '\r']) {
            *lines_read += 1;
            match commands::recognise(line).filter(|_| pending.is_empty()) {
                Some((name, argument)) => state.attempt(|state| state.command(name, argument, *lines_read)),
                None => pending.push_line(line, *lines_read, |piece, lines| state.take(piece, lines)),
            }
        }
        if state.is_interrupted {
            pending.clear();
        }
    }

    /// The end of the input also ends an item.
    fn end(&mut self) {
        self.pending.flush(|piece, lines| self.state.take(piece, lines));
        self.state.is_over = true;
    }
}

impl State {
    fn take(&mut self, piece: Piece, lines: &str) {
        self.attempt(|state| state.evaluate(INPUT_NAME, piece, lines));
    }

    /// Does something that may fail, and tells the user if it does.
    fn attempt(&mut self, action: impl FnOnce(&mut Self) -> Result<u8>) {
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

    /// Reads whole items from the input called `name`, and runs their expressions.
    fn evaluate(&mut self, name: &str, piece: Piece, lines: &str) -> Result<u8> {
        let options =
            kfront::Options { quiet: self.is_quiet, path: Some(PROGRAM_NAME.into()), library: false };
        let compiled = self.session.read(piece, &options);
        report::diagnostics_from_line(name, lines, piece.first_line as usize, &compiled.diagnostics);
        match compiled.program {
            Some(program) => self.runner.run(&program),
            None if compiled.diagnostics.iter().any(kir::Diagnostic::is_error) => bail!(Reported),
            None => Ok(0),
        }
    }
}
