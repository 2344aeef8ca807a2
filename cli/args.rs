//! Arguments that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use anyhow::Result;
use clap::{Args, ValueEnum, ValueHint, value_parser};
use kir_backends::host::Limits;
use kir_backends::{Cpu, Options};

use crate::source::{self, Language, Source};

#[derive(Args)]
pub struct Input {
    /// The program; stdin if it is `-` or left out
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,

    /// The program's language [default: by the file's suffix]
    #[arg(long, value_name = "LANGUAGE")]
    pub from: Option<Language>,
}

impl Input {
    pub fn path(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| *path != "-")
    }

    /// `usual` is the language of stdin, and of a file whose suffix names none.
    pub fn read(&self, usual: Language) -> Result<Source> {
        match self.path() {
            Some(path) => source::read_file(path, self.from.or(Language::of(path)).or(Some(usual))),
            None => source::read_stdin(self.from.unwrap_or(usual)),
        }
    }
}

/// Where programs are cross-checked.
#[derive(Args)]
pub struct Targets {
    /// The targets, between commas, or `all` [default: all but js, python, go, java and the other processor's]
    #[arg(long = "targets", value_name = "A,B", value_delimiter = ',')]
    pub names: Vec<String>,

    /// The time limit for each run, compiling included
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    timeout: Duration,

    /// The limit on the real memory of each run with all its processes: MiB, or a number with K, M or G
    #[arg(long, value_name = "SIZE", default_value = "4G", value_parser = parse_size)]
    memory: u64,

    /// The limit on what each run writes to stdout, and to stderr: MiB, or a number with K, M or G
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_size)]
    max_output: u64,
}

impl Targets {
    pub fn limits(&self) -> Limits {
        Limits { time: self.timeout, output_bytes: self.max_output, memory_bytes: Some(self.memory) }
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let bits = match &*unit.trim().to_ascii_lowercase() {
        "k" | "kb" | "kib" => Some(10),
        "" | "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    let number = digits.parse().ok().filter(|&number: &u64| number > 0);
    let bytes = number.zip(bits).and_then(|(number, bits)| number.checked_mul(1 << bits));
    bytes.ok_or("expected a whole number of MiB above 0, or a size such as 64K, 512M or 2G")
}

const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Reads the value of `--timeout`.
pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    let seconds = seconds.ok_or("expected a number of seconds above 0")?;
    Ok(Duration::from_secs_f64(seconds.min(MAX_TIMEOUT.as_secs_f64())))
}

/// The optimisation levels at which every target is tried.
#[derive(Args)]
pub struct Levels {
    /// The optimisation levels, between commas
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "0,1,2,3", value_parser = value_parser!(u8).range(0..=3))]
    levels: Vec<u8>,
}

impl Levels {
    /// Each once, from the lowest. There is at least one.
    pub fn list(&self) -> Vec<u8> {
        (0..=3).filter(|level| self.levels.contains(level)).collect()
    }
}

/// As in "-O0, -O1 and -O2".
impl fmt::Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags: Vec<_> = self.list().iter().map(|level| format!("-O{level}")).collect();
        match &flags[..] {
            [others @ .., last] if !others.is_empty() => write!(f, "{} and {last}", others.join(", ")),
            _ => f.write_str(&flags.concat()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum CpuName {
    /// Everything that this machine's processor has
    Native,
    /// What every processor of its architecture has
    Baseline,
}

/// The options that hold at any optimisation level.
#[derive(Args, Clone)]
#[command(next_help_heading = "Code generation")]
pub struct Machine {
    /// A shared library with foreign externs: a path, or NAME for libNAME.so
    #[arg(long = "link", value_name = "LIB")]
    pub links: Vec<String>,

    /// The processor that the code is for
    #[arg(long, default_value = "native")]
    pub cpu: CpuName,

    /// Lets the allocator of x64, arm64 and textbook use only K registers of each class, from 3
    #[arg(long, value_name = "K", value_parser = value_parser!(u8).range(3..))]
    pub regs: Option<u8>,
}

impl Machine {
    pub fn options(&self, level: u8) -> Options {
        let cpu = match self.cpu {
            CpuName::Native => Cpu::Native,
            CpuName::Baseline => Cpu::Baseline,
        };
        let verify = env::var_os("KIR_VERIFY").is_some_and(|value| value == "1");
        Options { level, links: self.links.clone(), cpu, regs: self.regs, verify, ..Options::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Code generation")]
pub struct Code {
    /// The optimisation level, 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = value_parser!(u8).range(0..=3), overrides_with = "level")]
    pub level: u8,

    /// Keeps source lines and names for a debugger
    #[arg(short = 'g')]
    pub debug: bool,

    #[command(flatten)]
    pub machine: Machine,

    /// Steps of the backend to leave out, for the benchmarks that measure their worth
    #[arg(long, hide = true, value_delimiter = ',')]
    pub disable: Vec<String>,
}

impl Code {
    pub fn options(&self) -> Options {
        let working_folder = env::current_dir().unwrap_or_else(|_| ".".into());
        let disabled = self.disable.clone();
        Options { debug: self.debug, disabled, working_folder, ..self.machine.options(self.level) }
    }
}
