//! A user's own pass or front end: a shell command that prints KIR. It may do anything, so it runs within
//! limits, and what it prints is verified within limits too.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;
use kir::Program;
use kir_backends::host::{Captured, Limits, Scratch};

use super::case::as_operand;
use super::process::confined;
use super::{End, Facts, Fault, Form, Inspector, Reason, shell_words};
use crate::report;
use crate::source::{self, Language, Source};

/// A command that fails is quoted for its last lines, where Python and many others say why.
const QUOTED_LINES: usize = 12;

#[derive(clap::Args, Clone, PartialEq)]
#[command(about = None, long_about = None, next_help_heading = "Your own pass")]
pub struct Pass {
    /// A shell command that reads KIR from stdin and prints KIR, to go between the front end and the targets
    #[arg(id = "pass", long, value_name = "COMMAND", required = false, value_parser = NonEmptyStringValueParser::new())]
    command: String,

    /// The form of the KIR that the pass reads and prints
    #[arg(long = "pass-format", value_name = "FORMAT", default_value = "text", requires = "pass")]
    pub form: Form,

    /// The newest version of KIR that the pass knows; it gets no program that needs a newer one
    #[arg(long = "pass-kir", value_name = "VERSION", default_value_t = 2, requires = "pass", value_parser = value_parser!(u8).range(1..=2))]
    newest: u8,
}

/// KIR that a command has printed, and that has passed the verifier.
pub struct Made {
    pub path: PathBuf,
    pub facts: Facts,
    _scratch: Scratch,
}

impl Pass {
    /// Why it does not get a program that has `feature`, which `kir 1` lacks.
    pub fn refusal(&self, feature: Option<&str>) -> Option<String> {
        let feature = feature.filter(|_| self.newest == 1)?;
        Some(format!("the pass knows only `kir 1`, and the program uses {feature}"))
    }

    /// The options that give it to another command.
    pub fn options(&self) -> Vec<OsString> {
        let format = ["--pass-format", "json"].into_iter().filter(|_| self.form == Form::Json);
        ["--pass", &self.command].into_iter().chain(format).map(OsString::from).collect()
    }

    /// Runs it on the file `input`, which holds a program that has `feature` beyond `kir 1`.
    pub fn apply(
        &self,
        input: &Path,
        feature: Option<&str>,
        inspector: Inspector,
    ) -> Result<Result<Made, Fault>> {
        let printed = run("the pass", &mut shell(&self.command), Some(input), inspector.limits)?;
        let made = printed
            .map_or_else(|fault| Ok(Err(fault)), |kir| verify("the pass", &kir, self.form, inspector))?;
        Ok(made.map_err(|mut fault| {
            if let Some(feature) = feature.filter(|_| !fault.reason.is_limit()) {
                fault.diagnostic +=
                    &format!("note: the program uses {feature}, which is `kir 2`; see --pass-kir\n");
            }
            fault
        }))
    }

    /// For `kir run`, which sets no limits and shows all that the pass says.
    pub fn apply_to(&self, program: &Program) -> Result<Program> {
        if let Some(refusal) = self.refusal(program.feature_beyond_kir_1().as_deref()) {
            bail!(refusal);
        }
        let scratch = Scratch::new()?;
        let input = scratch.write("before", self.form.print(program))?;
        let (mut captured, _) = confined(&mut shell(&self.command), Some(&input), Limits::OF_TOOL)?;
        report::plain(std::mem::take(&mut captured.stderr));
        let kir = printed_by("the pass", captured).or_else(|fault| bail!(fault.message))?;
        let language = if self.form == Form::Json { Language::Json } else { Language::Kir };
        source::compile(&Source::decode(&name_of_output("the pass"), &kir, language)?, source::options())
    }
}

#[derive(Clone)]
pub struct FrontEnd {
    /// That of its programs, without the dot.
    pub suffix: String,
    command: String,
}

impl FrontEnd {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (suffix, command) = text.split_once('=').unwrap_or_default();
        let suffix = suffix.strip_prefix('.').unwrap_or(suffix);
        let is_suffix = !suffix.is_empty() && suffix.chars().all(|c| c.is_alphanumeric() || c == '_');
        let front_end = Self { suffix: suffix.into(), command: command.trim().into() };
        let is_valid = is_suffix && !front_end.command.is_empty();
        is_valid.then_some(front_end).ok_or("expected SUFFIX=COMMAND, such as 'bf=python3 brainfuck.py'")
    }

    /// The shell command that prints the KIR of the program at `path`.
    pub fn command_on(&self, path: &Path) -> String {
        format!("{} {}", self.command, shell_words([as_operand(path)]))
    }

    pub fn compile(&self, path: &Path, inspector: Inspector) -> Result<Result<Made, Fault>> {
        // The path is an argument of the shell, and so is never read as code.
        let mut command = shell(&format!("{} \"$1\"", self.command));
        let printed = run("the front end", command.arg("sh").arg(as_operand(path)), None, inspector.limits)?;
        printed
            .map_or_else(|fault| Ok(Err(fault)), |kir| verify("the front end", &kir, Form::Text, inspector))
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(script);
    command
}

fn name_of_output(who: &str) -> String {
    format!("<output of {who}>")
}

fn run(
    who: &str,
    command: &mut Command,
    input: Option<&Path>,
    limits: Limits,
) -> Result<Result<Vec<u8>, Fault>> {
    Ok(printed_by(who, confined(command, input, limits)?.0))
}

fn printed_by(who: &str, Captured { stdout, stderr, end, .. }: Captured) -> Result<Vec<u8>, Fault> {
    let (reason, what) = match end.map_err(End::Stopped) {
        Err(end) => (Reason::of(&end), end.to_string()),
        Ok(status) if !status.success() => (Reason::Crash, format!("failed ({status})")),
        Ok(_) if stdout.trim_ascii().is_empty() => (Reason::InvalidKir, "printed nothing".into()),
        Ok(_) => return Ok(stdout),
    };
    let stderr = String::from_utf8_lossy(&stderr);
    let last_lines = stderr.trim_end().rmatch_indices('\n').nth(QUOTED_LINES - 1).map_or(0, |(at, _)| at + 1);
    Err(Fault::new(reason, format!("{who} {what}"), &stderr[last_lines..]))
}

fn verify(who: &str, kir: &[u8], form: Form, inspector: Inspector) -> Result<Result<Made, Fault>> {
    let scratch = Scratch::new()?;
    let path = scratch.write(&format!("program.{}", form.suffix()), kir)?;
    let invalid = |what: &str, diagnostic: &str| {
        Fault::new(Reason::InvalidKir, format!("{who} printed {what}"), diagnostic)
    };
    Ok(match inspector.inspect(&path, None)? {
        Ok(facts) if facts.has_entry => Ok(Made { path, facts, _scratch: scratch }),
        Ok(_) => Err(invalid("KIR with no entry point", "")),
        Err(fault) if fault.reason == Reason::CompileError => {
            let diagnostic = fault.diagnostic.replace(&path.display().to_string(), &name_of_output(who));
            // Later errors mostly follow from the first.
            Err(invalid("invalid KIR", diagnostic.split("\nerror: ").next().unwrap_or_default()))
        }
        Err(fault) => Err(Fault { message: format!("{who} printed KIR, but {}", fault.message), ..fault }),
    })
}
