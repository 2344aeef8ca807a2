//! From a command's result to a message and an exit status.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
pub use kir_backends::Usage;
use kir_backends::host;
use kir_runtime::FAILURE_STATUS;

use crate::output;
use crate::report;
pub use crate::report::Reported;

pub const USAGE_STATUS: u8 = 2;
/// Names a file that a command makes if it fails, so that a check can tell that from a program's own error.
pub const FAILURE_MARK: &str = "KIR_FAILURE_MARK";

fn mark_failure() {
    // Without the file, the failure still shows as an exit status.
    _ = std::env::var_os(FAILURE_MARK).map(std::fs::File::create);
}

pub fn main_with<Args: clap::Parser>(execute: fn(Args) -> Result<u8>) -> ExitCode {
    // SAFETY: ignoring a signal installs no handler. A write past `ulimit -f` then fails like any other.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    host::own_all_children();
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        mark_failure();
        report_panic(panic);
    }));
    let finished = Args::try_parse().map_or_else(answer_instead::<Args>, execute);
    // Writing nothing flushes what a command has left in the buffer.
    let finished = finished.and_then(|status| output::write_report(None, "").map(|()| status));
    ExitCode::from(finished.unwrap_or_else(|error| status_after(&error)))
}

/// Prints the help, the version or the complaint about the arguments. Clap's own `exit` would ignore a
/// failure to write.
fn answer_instead<Args: clap::Parser>(answer: clap::Error) -> Result<u8> {
    // Help describes the deferred subcommands only once they are built.
    let mut command = Args::command();
    command.build();
    let answer = command.try_get_matches().err().unwrap_or(answer);
    let text = answer.render().ansi().to_string();
    if answer.use_stderr() {
        mark_failure();
        report::plain(report::styled_for(&io::stderr(), &text));
        return Ok(USAGE_STATUS);
    }
    output::write(None, report::styled_for(&io::stdout(), &text)).map(|()| 0)
}

fn status_after(error: &anyhow::Error) -> u8 {
    if output::is_closed(error) {
        return 0;
    }
    mark_failure();
    if !error.is::<Reported>() {
        report::error(format_args!("{error:#}"));
    }
    if error.is::<Usage>() { USAGE_STATUS } else { FAILURE_STATUS }
}
