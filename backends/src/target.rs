//! The one way from a front end's KIR to a backend. Nothing else can reach a target's backend, so every
//! command and every check tries the steps that users get.

#[cfg(unix)]
use std::{path::Path, process::Command};

use anyhow::{Error, Result, anyhow, bail, ensure};
use kir::Program;
use kir::ir::FuncId;
use kir::legalise::{self, Form, Refusal, Takes};
use kir::opt::Pipeline;
use kir_runtime::{Ending, Io, foreign};

use crate::machine::views::FunctionView;
use crate::{Description, Listing, Options, Usage};

/// As much of a backend as this platform has.
#[cfg(unix)]
pub type AnyBackend = dyn crate::Hosted;
#[cfg(not(unix))]
pub type AnyBackend = dyn crate::Backend;

pub struct Target {
    pub name: String,
    pub description: Description,
    backend: Box<AnyBackend>,
}

impl Target {
    pub fn new(name: &str, backend: Box<AnyBackend>) -> Result<Self> {
        Ok(Self { name: name.into(), description: backend.describe()?, backend })
    }

    /// The program as the backend is to get it: with the library's maths, optimised, and legalised.
    pub fn prepare(&self, program: Program, options: &Options) -> Result<Program> {
        self.accepts(&program)?;
        if self.backend.is_oracle() {
            return Ok(program);
        }
        // KIR has no record of inlined calls or merged variables, so a debugger needs it as written. The
        // target's own optimiser, which keeps such records, still runs at the level asked for.
        let mut pipeline = Pipeline::at_level(if options.debug { 0 } else { options.level });
        pipeline.verify |= options.verify;
        pipeline.max_size = self.takes(options)?.max_inlined();
        self.legalise(pipeline.run(self.with_maths(program)?, None), options)
    }

    /// As [`Self::prepare`], for whoever has `optimised`, which [`kir::optimize`] made of `program` at this level.
    /// Most targets would only make the same again.
    pub fn prepare_from(&self, program: &Program, optimised: &Program, options: &Options) -> Result<Program> {
        let is_plain = program.externs.is_empty() && !options.debug && !self.backend.is_oracle();
        if !is_plain || self.takes(options)?.max_inlined() < Pipeline::at_level(options.level).max_size {
            return self.prepare(program.clone(), options);
        }
        self.accepts(program)?;
        self.legalise(optimised.clone(), options)
    }

    /// Whether the backend supplies the portable externs in its own way, as under protocol 1, so that their
    /// last place may differ from every other target's.
    pub fn has_own_maths(&self) -> Result<bool> {
        Ok(!self.backend.is_oracle() && self.takes(&Options::default())?.reads_only_kir_1())
    }

    fn with_maths(&self, program: Program) -> Result<Program> {
        let keeps_externs =
            program.externs.is_empty() || self.backend.has_native_maths() || self.has_own_maths()?;
        Ok(if keeps_externs { program } else { kir::library::replace_portable_externs(program) })
    }

    fn legalise(&self, program: Program, options: &Options) -> Result<Program> {
        let (program, takes) = match (self.description.system, self.takes(options)?) {
            // The backend gets externs in place of the host calls, and of the values of traps if it wants those.
            (Some(platform), takes) => {
                let program = kir::host::replace_host_calls(program, platform, &options.grants);
                let program =
                    if takes.has(Form::TrapValues) { kir::traps::tell_values(program) } else { program };
                (program, takes.with([Form::Externs]))
            }
            (None, takes) => (program, takes),
        };
        legalise::legalise(program, &takes).map_err(|refusal| self.refused(&refusal))
    }

    fn takes(&self, options: &Options) -> Result<Takes> {
        Ok(self.backend.takes(options)?.with(self.description.system.map(|_| Form::Host)))
    }

    fn refused(&self, refusal: &Refusal) -> Error {
        anyhow!("the {} target {refusal}", self.name)
    }

    /// Fails, naming the extern or the feature, if the program reaches something that this target cannot have.
    pub fn accepts(&self, program: &Program) -> Result<()> {
        if let Some(item) = program.externs.iter().find(|item| item.is_from_backend()) {
            bail!("the extern `{}` is for the toolchain's own use", kir::abridge(&item.name));
        }
        if !self.description.native {
            for id in program.reachable_externs() {
                let item = &program.externs[id];
                let name = kir::abridge(&item.name);
                ensure!(
                    item.is_portable() || item.import.is_some(),
                    "the {} target cannot call the foreign extern `{name}`",
                    self.name
                );
            }
        }
        // Options choose among ops that can be rewritten, so they change no refusal.
        legalise::check(program, &self.takes(&Options::default())?).map_err(|refusal| self.refused(&refusal))
    }

    /// The kind of code that is `asked` for, or else the default.
    pub fn kind<'a>(&'a self, asked: Option<&'a str>) -> Result<&'a str> {
        let (name, kinds) = (&self.name, &self.description.emit);
        match (asked, kinds.first()) {
            (_, None) => bail!(Usage(format!("the {name} target runs programs and emits no code"))),
            (None, Some(default)) => Ok(default),
            (Some(kind), _) if kinds.iter().any(|known| known == kind) => Ok(kind),
            (Some(kind), _) => {
                bail!(Usage(format!("the {name} target cannot emit `{kind}`; it emits {}", kinds.join(", "))))
            }
        }
    }

    pub fn emit(&self, program: Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let kind = self.kind(Some(kind))?;
        ensure!(
            !(self.description.native && options.library.is_none() && program.needs_instances()),
            "the module is a library that is called through instances, which only `kir build --lib` makes for the {} target",
            self.name
        );
        self.emit_prepared(&self.prepare(program, options)?, options, kind)
    }

    /// As [`Self::emit`], for what [`Self::prepare`] has given.
    pub fn emit_prepared(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        #[cfg(unix)]
        return self.backend.emit_with_tools(program, options, kind);
        #[cfg(not(unix))]
        self.backend.emit(program, options, kind)
    }

    /// The code with its line map, for what [`Self::prepare`] has given, if the backend has one.
    pub fn list_prepared(&self, program: &Program, options: &Options) -> Result<Option<Listing>> {
        self.backend.listing(program, options)
    }

    /// What the steps of a machine's target do to the `shown` functions of what [`Self::prepare`] has given.
    /// Other targets have none.
    pub fn views(
        &self,
        program: &Program,
        options: &Options,
        shown: &[FuncId],
    ) -> Option<Result<Vec<FunctionView>>> {
        self.backend.views(program, options, shown)
    }

    /// Runs the program in this process, on the streams of `io`. Only the interpreters can.
    pub fn interpret(&self, program: Program, options: &Options, io: &mut Io) -> Result<Ending> {
        self.backend.interpret(&self.prepare_to_run(program, options)?, options, io)
    }

    pub fn ensure_runs(&self) -> Result<()> {
        ensure!(self.description.run, Usage(format!("the {} target cannot run programs", self.name)));
        Ok(())
    }

    /// Fails unless each foreign extern that the program can reach is in the C library or in one of the `links`.
    pub fn find_externs(&self, program: &Program, links: &[String]) -> Result<(), foreign::LinkError> {
        #[cfg(unix)]
        if let system @ Some(_) = self.backend.foreign_system() {
            return crate::c_toolchain::suppliers(program, links, system).map(drop);
        }
        foreign::resolve(program, links).map(drop)
    }

    /// Externs are looked for before the optimiser can drop their calls, so that every level gives the same
    /// answer. One that is missing is a [`foreign::LinkError`].
    fn prepare_to_run(&self, program: Program, options: &Options) -> Result<Program> {
        ensure!(program.entry.is_some(), "the program has no entry point");
        self.find_externs(&program, &options.links)?;
        self.prepare(program, options)
    }
}

#[cfg(unix)]
impl Target {
    /// Fails, naming what to install, if a tool that [`Target::run`] needs is missing.
    pub fn check_tools(&self) -> Result<()> {
        self.backend.check_tools()
    }

    /// Writes a file that runs by itself to `out`, in a scratch folder that has room for other files.
    pub fn build(&self, program: Program, options: &Options, out: &Path) -> Result<()> {
        self.backend.build(&self.prepare_to_run(program, options)?, options, out)
    }

    /// The command that runs what [`Self::build`] has written. Code for another processor needs an emulator.
    pub fn command_for(&self, executable: &Path) -> Result<Command> {
        self.backend
            .foreign_system()
            .map_or(Ok(Command::new(executable)), |system| system.emulating(executable))
    }

    /// Runs the program on this process's stdin, stdout and stderr, and gives its exit status.
    pub fn run(&self, program: Program, options: &Options) -> Result<u8> {
        self.ensure_runs()?;
        let mut options = Options { is_run: true, ..options.clone() };
        options.grants.args.get_or_insert_default();
        self.backend.run(&self.prepare_to_run(program, &options)?, &options)
    }
}
