//! Our own x86-64 backend, for Linux. `docs/x64.md` takes a function through its steps.
//!
//! | Step | Module | Gives |
//! | --- | --- | --- |
//! | Tile expression trees at least cost | `select` | machine IR (`mir`) |
//! | List-schedule each block | `schedule` | the same, reordered |
//! | Colour the interference graph | `allocate` | a machine register for each register, and spills |
//! | Lay out frames, pick encodings | `emit`, `runtime` | instructions for `assemble` |
//! | Load or write | `jit`, `elf`, `dwarf` | a running program, or an object file |
//!
//! `compile` drives the steps, `check` verifies them, and `views` shows them.

mod allocate;
mod arrays;
mod assemble;
mod check;
mod compile;
mod dwarf;
mod elf;
mod emit;
#[cfg(unix)]
mod hosted;
#[cfg(unix)]
mod jit;
mod mir;
mod registers;
mod runtime;
mod schedule;
mod select;
mod symbols;
#[cfg(test)]
mod testing;
mod views;

use anyhow::{Result, bail, ensure};
use kir::Program;
use kir::ir::Module;

use self::assemble::{Assembler, Listing};
use self::compile::Context;
use self::registers::RegSet;
pub use self::views::{FunctionView, RegionSchedule, Schedule, ScheduledInst, views};
use crate::{Backend, Cpu, Description, Options};

/// Whether this machine can run the code.
pub const IS_HOST: bool = cfg!(all(target_arch = "x86_64", target_os = "linux"));

/// What [`Options::disabled`] may name.
const OPTIONAL_STEPS: [&str; 3] = ["tiling", "scheduling", "coalescing"];

/// No instruction needs more registers of a class.
const MIN_REGISTERS: u8 = 3;

struct Config {
    /// Implies SSE4.1, which rounds.
    has_avx: bool,
    has_bmi2: bool,
    /// Those that the allocator may use.
    registers: RegSet,
    tiling: bool,
    scheduling: bool,
    coalescing: bool,
    /// Whether each trap must show its own line in a debugger.
    debug: bool,
    verify: bool,
}

#[cfg(target_arch = "x86_64")]
fn host_has_avx_and_bmi2() -> (bool, bool) {
    (is_x86_feature_detected!("avx"), is_x86_feature_detected!("bmi2"))
}

#[cfg(not(target_arch = "x86_64"))]
fn host_has_avx_and_bmi2() -> (bool, bool) {
    (false, false)
}

impl Config {
    fn new(module: &Module, options: &Options) -> Result<Self> {
        if let Some(step) = options.disabled.iter().find(|step| !OPTIONAL_STEPS.contains(&step.as_str())) {
            bail!(
                "the x64 target has no step `{}`; it has {}",
                kir::abridge(step),
                OPTIONAL_STEPS.join(", ")
            );
        }
        let limit = options.regs.unwrap_or(u8::MAX);
        ensure!(limit >= MIN_REGISTERS, "the x64 target needs at least {MIN_REGISTERS} registers");
        let [tiling, scheduling, coalescing] =
            OPTIONAL_STEPS.map(|step| !options.disabled.iter().any(|name| name == step));
        let (has_avx, has_bmi2) =
            if options.cpu == Cpu::Native { host_has_avx_and_bmi2() } else { (false, false) };
        Ok(Self {
            has_avx,
            has_bmi2,
            registers: RegSet::allocatable(limit.into(), !module.arrays.is_empty()),
            tiling,
            scheduling,
            coalescing,
            debug: options.debug,
            verify: cfg!(test) || options.verify,
        })
    }
}

pub struct X64;

fn assembly(program: &Program, options: &Options) -> Result<Vec<u8>> {
    let header = "# x86-64 for GNU as. Build it with: cc prog.s -lm\n".into();
    let mut asm = Assembler::new(Some(Listing::new(header, program.main_source())));
    Context::new(program, &Config::new(program, options)?, true).compile(&mut asm, None);
    Ok(asm.listing.map(Listing::into_text).unwrap_or_default().into_bytes())
}

fn object_file(program: &Program, options: &Options, has_exports: bool) -> Result<Vec<u8>> {
    let mut asm = Assembler::with_notes();
    Context::new(program, &Config::new(program, options)?, has_exports).compile(&mut asm, None);
    let source = options.debug.then(|| program.main_source().unwrap_or_default());
    elf::object_file(asm.finish(), source, &options.working_folder)
}

impl Backend for X64 {
    fn describe(&self) -> Result<Description> {
        Ok(Description {
            summary: "x86-64 machine code, by our own tiler, scheduler and register allocator".into(),
            emit: ["asm", "obj", "tiles", "schedule", "interference"].map(String::from).into(),
            run: IS_HOST,
            build: IS_HOST,
            native: true,
            options: ["-g", "--link", "--cpu", "--regs"].map(String::from).into(),
            call_depth: Description::NATIVE_CALL_DEPTH,
        })
    }

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        match kind {
            "asm" => assembly(program, options),
            "obj" => object_file(program, options, true),
            _ => Ok(views(program, options)?
                .iter()
                .map(|view| view.text(kind))
                .collect::<String>()
                .into_bytes()),
        }
    }
}
