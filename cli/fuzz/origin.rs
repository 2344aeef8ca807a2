//! Where the fuzzer's programs come from: a generator, or edits to real programs.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use kfuzz::generate::Generated;
use kfuzz::mutate;
use kir::Program;
use kir::ir::{BlockId, FuncId, Function};
use kir_backends::interp::plain::{self, Observer, Position};
use kir_runtime::{Ending, Io};

use super::Specimen;
use crate::crosscheck::{Case, Found, find_cases};
use crate::source::{self, Language};

/// Outside compilers would take too long over the mutants of a larger program.
const MAX_INSTRUCTIONS: usize = 5000;
/// A mutant is stopped after one of these numbers of steps, or when its calls nest this deep.
const STEP_LIMITS: [u64; 4] = [3_000, 10_000, 30_000, 60_000];
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// Kaleidoscope
    Kal,
    /// KIR text
    Kir,
    /// Edits to the programs of --mutate
    Mutant,
    /// WebAssembly, which must also give what Node's engine does
    Wasm,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Kal => "kal",
            Kind::Kir => "kir",
            Kind::Mutant => "mutant",
            Kind::Wasm => "wasm",
        }
    }
}

/// The real programs that mutants are made of, each with its input.
pub struct Originals(Vec<(Program, Vec<u8>)>);

impl Originals {
    pub fn under(paths: &[PathBuf]) -> Result<Self> {
        let mut originals = Vec::new();
        let Found { programs, empty, .. } = find_cases(paths, None)?;
        ensure!(empty.is_empty(), "{} holds no .kal, .wasm, .wat, .eir or .kir programs", empty[0].display());
        for cases in programs {
            let program = source::compile_without_warnings(&source::read_file(&cases[0].program, None)?)?;
            let size: usize = program.functions.iter().map(Function::size).sum();
            if program.entry.is_some() && size <= MAX_INSTRUCTIONS {
                originals.push((program, Case::of(&cases[0])?.read_input()?));
            }
        }
        ensure!(
            paths.is_empty() || !originals.is_empty(),
            "--mutate needs a program with an entry point and at most {MAX_INSTRUCTIONS} instructions"
        );
        Ok(Self(originals))
    }

    pub fn generate(&self, kind: Kind, seed: u64) -> Result<Specimen> {
        let (language, Generated { text, input }) = match kind {
            Kind::Kal => (Language::Kal, kfuzz::generate::kaleidoscope(seed)),
            Kind::Kir => (Language::Kir, kfuzz::generate::kir(seed)),
            Kind::Mutant => (Language::Kir, self.mutant(seed)?),
            Kind::Wasm => (Language::Wat, kfuzz::generate::wasm(seed)),
        };
        Ok(Specimen { has_engine: kind == Kind::Wasm, ..Specimen::new(language, text, input) })
    }

    fn mutant(&self, seed: u64) -> Result<Generated> {
        let programs: Vec<_> = self.0.iter().map(|(program, _)| program).collect();
        let (index, mut program) = mutate::mutant(&programs, seed);
        let input = self.0[index].1.clone();
        let steps_left = STEP_LIMITS[(seed % STEP_LIMITS.len() as u64) as usize];
        let mut limit = Limit { steps_left, visits: HashMap::new(), reached: None };
        let externs =
            kir_runtime::foreign::resolve(&program, &[]).context("a mutant calls only portable externs")?;
        plain::run(&program, &externs, &mut Io::new(&input[..], std::io::sink()), &mut limit);
        if let Some((function, block, visit)) = limit.reached {
            program = mutate::stop(program, function, block, visit);
        }
        Ok(Generated { text: program.to_string(), input })
    }
}

/// Ends a run at the start of the first block past its limits.
struct Limit {
    steps_left: u64,
    visits: HashMap<(FuncId, BlockId), u64>,
    /// That block, and which visit to it this was.
    reached: Option<(FuncId, BlockId, u64)>,
}

impl Observer for Limit {
    fn frame(&mut self, at: Position, depth: usize, _: &[u64]) -> Result<(), Ending> {
        if at.index == 0 {
            let visits = self.visits.entry((at.function, at.block)).or_default();
            *visits += 1;
            if self.steps_left == 0 || depth >= MAX_DEPTH {
                self.reached = Some((at.function, at.block, *visits));
                return Err(Ending::Exit(0));
            }
        }
        Ok(())
    }

    fn step(&mut self, _: Position) -> Result<(), Ending> {
        self.steps_left = self.steps_left.saturating_sub(1);
        Ok(())
    }
}
