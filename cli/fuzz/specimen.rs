//! A program with its input, and what it must give.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use kfront::kaleidoscope::{self, Stop};
use kir::Program;
use kir::ir::{Module, Terminator};
use kir_backends::host::Scratch;
use kir_backends::interp::plain::{self, Fuel, Observer, Position};
use kir_runtime::{Ending, Io, foreign};

use super::engine;
use crate::crosscheck::{Author, Case, End, Files, Outcome};
use crate::output;
use crate::source::Language;

#[derive(Clone)]
pub struct Specimen {
    /// WebAssembly is always text here.
    pub language: Language,
    pub text: String,
    pub input: Vec<u8>,
    /// As in [`Case`].
    pub grants: Vec<OsString>,
    pub author: Author,
    /// Whether it is a generated module, which must give what an outside engine does.
    pub has_engine: bool,
}

impl Specimen {
    pub fn new(language: Language, text: String, input: Vec<u8>) -> Self {
        Self { language, text, input, grants: Vec::new(), author: Author::Toolchain, has_engine: false }
    }

    /// The text of `program`, with what `case` gives it.
    pub fn of_kir(program: &Program, case: &Case) -> Result<Self> {
        let specimen = Self::new(Language::Kir, program.to_string(), case.read_input()?);
        Ok(Self { grants: case.grants.clone(), author: case.author, ..specimen })
    }

    fn file_name(&self, stem: &str) -> String {
        let suffix = match self.language {
            Language::Kal => "kal",
            Language::Eir => "eir",
            Language::Wasm | Language::Wat => "wat",
            Language::Kir => "kir",
            Language::Json => "json",
        };
        format!("{stem}.{suffix}")
    }

    pub fn compile(&self) -> Option<Program> {
        let options = kfront::Options::default();
        match self.language {
            Language::Kal => kaleidoscope::compile(&self.text, &options).program,
            Language::Eir => kfront::eir::compile(&self.text, &options).program,
            Language::Wasm | Language::Wat => {
                let options = kfront::Options { path: Some(self.file_name("program")), ..options };
                kfront::wasm::compile_text(&self.text, &options).program
            }
            Language::Kir => kir::parse(&self.text).ok(),
            Language::Json => kir::json::parse(&self.text).ok(),
        }
    }

    /// What it must give, if it compiles, calls no foreign extern, and ends within `fuel` steps.
    /// Kaleidoscope is evaluated as a tree, so that a fault in lowering shows too.
    pub fn expected(&self, fuel: u64) -> Option<Outcome> {
        let program = self.compile()?;
        if self.language != Language::Kal {
            let own = interpret(&program, &self.input, fuel)?.0;
            return if self.has_engine {
                engine::outcomes(&[(&self.text, &own)]).ok()?.pop()
            } else {
                Some(own)
            };
        }
        let evaluation = kaleidoscope::evaluate(&self.text, &Default::default(), &self.input, fuel)?;
        let end = match evaluation.stop {
            Stop::Finished => End::Exit(0),
            Stop::Trap(reason) => End::Trap(reason.into()),
            Stop::OutOfFuel | Stop::NoSuchFunction(_) => return None,
        };
        Some(Outcome { stdout: evaluation.stdout.into(), end })
    }

    /// Whether what it gives depends on the bits of a NaN that arithmetic makes, as far as two other choices
    /// of those bits show. They differ in every bit that they can.
    pub fn shows_nan_bits(&self, fuel: u64) -> bool {
        let Some(program) = self.compile().filter(|program| kfuzz::nans::can_show(program)) else {
            return false;
        };
        let outcome = |pattern| {
            let mut module = Module::clone(&program);
            kfuzz::nans::pin(&mut module, pattern);
            // Pinning adds two steps to some.
            interpret(&Program::made_by("pinning", module), &self.input, fuel.saturating_mul(3))
                .map(|run| run.0)
        };
        outcome(1) != outcome(!1)
    }

    /// Writes it into `scratch`, to be run from there.
    pub fn stage(&self, scratch: &Scratch) -> Result<Case> {
        let path = scratch.write(&self.file_name("program"), &self.text)?;
        let input = Some(scratch.write("program.in", &self.input)?);
        let (files, grants) = (Files::alone(&path), self.grants.clone());
        Ok(Case { path, files, input, stdout: None, end: None, grants, author: self.author })
    }

    /// Writes it as a case for `kir check`, and gives the program's path.
    pub fn save(&self, folder: &Path, stem: &str, expected: Option<&Outcome>) -> Result<PathBuf> {
        let path = folder.join(self.file_name(stem));
        output::write(Some(&path), &self.text)?;
        let end = expected.map(|expected| &expected.end).filter(|&end| *end != End::Exit(0));
        let companions = [
            ("in", Some(self.input.clone()).filter(|input| !input.is_empty())),
            ("out", expected.map(|expected| expected.stdout.to_vec())),
            ("end", end.map(|end| format!("{end}\n").into_bytes())),
        ];
        for (suffix, contents) in companions {
            let path = path.with_extension(suffix);
            match contents {
                Some(contents) => output::write(Some(&path), contents)?,
                // One from an earlier finding of this name would be taken for part of the case.
                None => _ = std::fs::remove_file(path),
            }
        }
        Ok(path)
    }
}

pub fn calls_foreign_extern(program: &Program) -> bool {
    program.reachable_externs().into_iter().any(|id| !program.externs[id].is_portable())
}

/// What a run did that its outcome does not show.
pub struct Conduct {
    /// The bytes that it took from its input, and one more if it saw the end.
    pub reads: usize,
    /// Whether it ended at an `exit`.
    pub exits: bool,
}

/// Runs the plain interpreter in this process.
pub fn interpret(program: &Program, input: &[u8], fuel: u64) -> Option<(Outcome, Conduct)> {
    if program.entry.is_none() || calls_foreign_extern(program) {
        return None;
    }
    let externs = foreign::resolve(program, &[]).ok()?;
    let (mut stdout, mut input) = (Vec::new(), Trickle { rest: input, reads: 0 });
    let mut meter = Meter { program, fuel: Fuel(fuel), exits: false };
    let ending = plain::run(program, &externs, &mut Io::new(&mut input, &mut stdout), &mut meter);
    let conduct = Conduct { reads: input.reads, exits: meter.exits };
    (meter.fuel.0 > 0).then(|| (Outcome { stdout: stdout.into(), end: ending.into() }, conduct))
}

/// Gives one byte at a time, so that no buffer takes more than the program does.
struct Trickle<'a> {
    rest: &'a [u8],
    reads: usize,
}

impl Read for Trickle<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.reads += 1;
        self.rest.by_ref().take(1).read(room)
    }
}

struct Meter<'a> {
    program: &'a Program,
    fuel: Fuel,
    exits: bool,
}

impl Observer for Meter<'_> {
    fn step(&mut self, at: Position) -> Result<(), Ending> {
        let block = &self.program.functions[at.function].blocks[at.block];
        self.exits = at.index == block.insts.len() && matches!(block.terminator, Terminator::Exit(_));
        self.fuel.step(at)
    }
}
