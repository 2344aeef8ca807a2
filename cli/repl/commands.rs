//! The lines that start with `:`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kfront::kaleidoscope::Piece;
use kir::Program;
use kir_backends::registry;

use super::runner::runnable_target;
use super::state::State;
use crate::output;
use crate::source::{self, Language};

/// Each command's name, its arguments and what it does.
pub const COMMANDS: [(&str, &str, &str); 6] = [
    ("load", "FILE", "reads a file's definitions and runs its expressions, or runs a KIR file"),
    ("target", "[TARGET]", "changes the target, or names the present one"),
    ("time", "EXPRESSION", "runs it and says how long that took"),
    ("show", "FUNCTION [kir|opt|TARGET [KIND]]", "prints its KIR, its optimised KIR or a target's code"),
    ("help", "", "prints this"),
    ("quit", "", "leaves, as Ctrl-D does"),
];

/// The name and the argument, if the line is a command.
pub fn recognise(line: &str) -> Option<(&str, &str)> {
    let command = line.trim().strip_prefix(':').filter(|rest| rest.starts_with(char::is_alphabetic))?;
    let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    Some((name.trim_end_matches(';'), argument.trim_start()))
}

/// The command that `typed` is the start of.
pub fn full_name(typed: &str) -> Result<&'static str> {
    let names = COMMANDS.map(|(name, ..)| name);
    match names.into_iter().filter(|name| name.starts_with(typed)).collect::<Vec<_>>()[..] {
        [name] => Ok(name),
        [first, second, ..] => bail!("`:{typed}` could be `:{first}` or `:{second}`"),
        [] => {
            let hint = kir::closest_name(typed, names)
                .map_or("`:help` lists them".into(), |name| format!("did you mean `:{name}`?"));
            bail!("unknown command `:{}`; {hint}", kir::abridge(typed))
        }
    }
}

fn usage(command: &str) -> anyhow::Error {
    let arguments =
        COMMANDS.iter().find(|(name, ..)| *name == command).map_or("", |(_, arguments, _)| arguments);
    anyhow!("usage: `:{command} {arguments}`")
}

impl State {
    pub(super) fn command(&mut self, typed: &str, argument: &str, line: u32) -> Result<u8> {
        let words: Vec<&str> = argument.trim_end_matches(';').split_whitespace().collect();
        match (full_name(typed)?, &words[..]) {
            ("load", [_, ..]) => return self.load(argument.trim_end_matches(';')),
            ("time", [_, ..]) => return self.time(Piece { text: argument, start: 0, first_line: line }),
            ("target", []) => output::write(None, format!("{}\n", self.runner.target.name))?,
            ("target", [name]) => self.runner.target = runnable_target(name)?,
            ("show", [function, form @ ..]) if form.len() <= 2 => {
                output::write(None, self.show(function, form)?)?
            }
            ("help", _) => output::write(None, help())?,
            ("quit", _) => self.is_over = true,
            (name, _) => return Err(usage(name)),
        }
        Ok(0)
    }

    /// The path may be as it is, or quoted as for a shell, which is how completion writes it.
    fn load(&mut self, path: &str) -> Result<u8> {
        let unquoted = shlex::split(path).filter(|words| words.len() == 1).map(|words| words.concat());
        let source = source::read_file(Path::new(unquoted.as_deref().unwrap_or(path)), None)?;
        if matches!(source.language, Language::Kir | Language::Json) {
            return self.runner.run(&source::compile(&source, Default::default())?);
        }
        ensure!(
            source.language == Language::Kal,
            "cannot load {}: it is not Kaleidoscope or KIR",
            source.name
        );
        self.evaluate_file(&source)
    }

    fn time(&mut self, expression: Piece) -> Result<u8> {
        let start = Instant::now();
        let status = self.evaluate(expression, expression.text)?;
        let (milliseconds, target) = (start.elapsed().as_secs_f64() * 1e3, &self.runner.target.name);
        output::write(None, format!("took {milliseconds:.1} ms on {target}, compiling included\n"))?;
        Ok(status)
    }

    fn show(&self, function: &str, form: &[&str]) -> Result<Vec<u8>> {
        let program = self.session.function(function).map_err(anyhow::Error::msg)?;
        let first_function =
            |program: &Program| kir::text::print_function(program, &program.functions.raw[0]).into_bytes();
        match *form {
            [] | ["kir"] => Ok(first_function(&program)),
            ["opt"] => Ok(first_function(&kir::optimize(program, self.runner.code.level))),
            ["kir" | "opt", ..] => Err(usage("show")),
            [target, ..] => self.code(program, target, form.get(1).copied()),
        }
    }

    /// Without a kind, the first of the target's that is text.
    fn code(&self, program: Program, target: &str, kind: Option<&str>) -> Result<Vec<u8>> {
        let (target, options) = (registry::find(target)?, self.runner.code.options());
        let first = target.kind(kind)?;
        let kinds = target.description.emit.iter().filter(|other| kind.is_none_or(|kind| kind == *other));
        let mut codes = kinds.map(|kind| target.emit(program.clone(), &options, kind));
        let text = codes.find(|code| !code.as_ref().is_ok_and(|code| code.contains(&0)));
        text.with_context(|| format!("{first} is binary; `kbackend` can write it to a file"))?
    }
}

fn help() -> String {
    let row = |(name, arguments, meaning)| format!("{:40} {meaning}\n", format!(":{name} {arguments}"));
    COMMANDS.map(row).concat()
        + "An item ends at `;`, at its last `}` or at an empty line. Ctrl-C stops a running program.\n"
}
