//! The REPL. Lines come from a terminal or a pipe, the front end's session turns them into small
//! programs, and each of those runs in a process of its own, so that no trap or Ctrl-C can harm the session.
//! Their globals and arrays pass from one to the next in files.

mod commands;
mod lines;
mod runner;
mod state;
mod terminal;

pub use lines::{Repl, on_pipe};
pub use runner::{Runner, runnable_target};
pub use terminal::on_terminal;
