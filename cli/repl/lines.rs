//! Gathers lines into items and commands.

use std::io::{self, BufRead};

use anyhow::{Context, Result};
use kfront::kaleidoscope::Pending;
use kir_backends::host;

use super::commands;
use super::runner::Runner;
use super::state::State;

pub struct Repl {
    pub(super) pending: Pending,
    lines_read: u32,
    pub(super) state: State,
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
        Self { pending: Pending::default(), lines_read: 0, state: State::new(runner, is_quiet) }
    }

    /// Takes a line, or several that were pasted at once.
    pub(super) fn feed(&mut self, text: &str) {
        let Self { pending, lines_read, state } = self;
        // A Ctrl-C from before has been dealt with.
        host::was_interrupted();
        state.is_interrupted = false;
        for line in text.trim_end_matches('\r').split(['\n', '\r']) {
            *lines_read += 1;
            match commands::recognise(line).filter(|_| pending.is_whole()) {
                Some((name, argument)) => {
                    pending.flush(|piece, lines| state.take(piece, lines));
                    state.attempt(|state| state.command(name, argument, *lines_read));
                }
                None => pending.push_line(line, *lines_read, state.session.spelling(), |piece, lines| {
                    state.take(piece, lines);
                    state.session.spelling()
                }),
            }
        }
        if state.is_interrupted {
            pending.clear();
        }
    }

    /// The end of the input also ends an item.
    pub(super) fn end(&mut self) {
        self.pending.flush(|piece, lines| self.state.take(piece, lines));
        self.state.is_over = true;
    }
}
