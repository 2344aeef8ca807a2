//! The REPL on a terminal: prompts, line editing, history and completion.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use kir_backends::{host, registry};
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{Behavior, CompletionType, Config, Context, Editor};

use super::commands::{COMMANDS, full_name};
use super::lines::Repl;

const PROMPT: &str = "ready> ";
const CONTINUATION_PROMPT: &str = "  ...> ";
/// In the home folder.
const HISTORY_FILE: &str = ".kir_history";
const HISTORY_ENTRIES: usize = 1000;

pub fn on_terminal(repl: Repl) -> Result<u8> {
    host::survive_interrupts();
    let config = Config::builder().behavior(Behavior::PreferTerm).completion_type(CompletionType::List);
    let mut editor =
        Editor::<Repl, FileHistory>::with_config(config.max_history_size(HISTORY_ENTRIES)?.build())?;
    editor.set_helper(Some(repl));
    // History is a convenience: without a file that can be read and written, it lasts for this session.
    let history = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
    _ = history.as_ref().map(|path| editor.load_history(path));

    // The lines of an item are one entry, so that a definition comes back whole.
    let mut entry = String::new();
    while !repl_of(&mut editor).state.is_over {
        let prompt = if repl_of(&mut editor).pending.is_empty() { PROMPT } else { CONTINUATION_PROMPT };
        let typed = editor.readline(prompt);
        let repl = repl_of(&mut editor);
        match typed {
            Ok(line) => {
                repl.feed(&line);
                entry.extend([&line, "\n"]);
            }
            Err(ReadlineError::Interrupted) => repl.pending.clear(),
            Err(ReadlineError::Eof) => repl.end(),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                crate::report::error("the line is not UTF-8");
            }
            Err(error) => return Err(error.into()),
        }
        let is_quiet = repl.state.is_quiet;
        if repl.pending.is_empty() {
            if is_quiet {
                end_open_line(editor.dimensions());
            }
            editor.add_history_entry(std::mem::take(&mut entry).trim_end())?;
            _ = history.as_ref().map(|path| editor.append_history(path));
        }
    }
    Ok(0)
}

/// The prompt erases its line, and with no `Evaluated to` a program's last bytes may be on it. A row of
/// spaces runs on to the next line unless the cursor was at the start of this one.
fn end_open_line(dimensions: Option<(u16, u16)>) {
    if let Some((columns, _)) = dimensions.filter(|_| io::stdout().is_terminal()) {
        // A terminal that is gone shows at the next prompt.
        _ = write!(io::stdout(), "{:1$}\r", "", columns.into()).and_then(|()| io::stdout().flush());
    }
}

/// The editor holds the REPL, since completion needs its names.
fn repl_of(editor: &mut Editor<Repl, FileHistory>) -> &mut Repl {
    editor.helper_mut().expect("the helper is set at the start")
}

impl Completer for Repl {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let before = line[..cursor].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let command = before.trim_start().strip_prefix(':').filter(|_| self.pending.is_empty());
        let words: Option<Vec<&str>> = command.map(|command| command.split_whitespace().collect());
        let name = words.as_ref().and_then(|words| full_name(words.first()?).ok());
        let known: Vec<String> = match (name, words.map(|words| words.len())) {
            (None, Some(0)) => COMMANDS.map(|(name, ..)| name.into()).into(),
            (Some("load"), _) => return FilenameCompleter::new().complete_path(line, cursor),
            (Some("target"), _) => registry::names(),
            (Some("show"), Some(2)) => [registry::names(), vec!["kir".into(), "opt".into()]].concat(),
            _ => self.state.session.words().map(String::from).collect(),
        };
        let mut found: Vec<_> =
            known.into_iter().filter(|word| word.starts_with(&line[before.len()..cursor])).collect();
        found.sort();
        found.dedup();
        Ok((
            before.len(),
            found.into_iter().map(|word| Pair { display: word.clone(), replacement: word }).collect(),
        ))
    }
}

impl rustyline::Helper for Repl {}

impl rustyline::highlight::Highlighter for Repl {}

impl rustyline::validate::Validator for Repl {}

impl rustyline::hint::Hinter for Repl {
    type Hint = String;
}
