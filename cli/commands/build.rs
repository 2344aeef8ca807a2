//! `kir build`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kir::{Program, Severity};
use kir_backends::library;
use kir_driver::{Exports, Options, Target, registry};

use crate::args::{Code, Input};
use crate::exit::Usage;
use crate::grants::Access;
use crate::output::{self, Staged};
use crate::source::{self, Language};
use crate::toolchain;

/// Builds an executable, or a library: an object and a header for C, a Lua module or an ES module
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kir build examples/mandelbrot.kal -o mandelbrot\n  kir build shapes.kal --lib -o shapes.o && cc main.c shapes.o -lm\n  kir build zlib.wasm --lib --target lua -o zlib.lua"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// The file to make
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// Whose code to use; `kbackend --list-targets` shows the choices
    #[arg(long, default_value = registry::DEFAULT_FOR_BUILD)]
    target: String,

    /// Leaves out the `Evaluated to` line of each top-level expression
    #[arg(short, long)]
    quiet: bool,

    /// Makes a library of the exports; an object gets a header of the same name beside it
    #[arg(long)]
    lib: bool,

    #[command(flatten)]
    code: Code,

    #[command(flatten)]
    access: Access,

    /// Puts this before the name of each exported function
    #[arg(long, requires = "lib", help_heading = "Libraries")]
    prefix: Option<String>,

    /// Exports only these functions [default: all]
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        requires = "lib",
        help_heading = "Libraries"
    )]
    export: Vec<String>,
}

pub fn execute(args: Args) -> Result<u8> {
    let target = registry::find(&args.target)?;
    let (is_able, product) = match args.lib {
        true => (target.description.module_kind.is_some() || target.kind(Some("obj")).is_ok(), "a library"),
        false => (target.description.build, "an executable"),
    };
    ensure!(is_able, Usage(format!("the {} target cannot build {product}", target.name)));
    ensure!(
        args.output != Path::new("-"),
        Usage("`kir build` needs a file to write; `kbackend` writes to stdout".into())
    );
    output::ensure_distinct(args.input.path(), Some(&args.output))?;

    let source = args.input.read(Language::Kal)?;
    let mut compiled =
        source.compile(kfront::Options { quiet: args.quiet, library: args.lib, ..source::options() });
    if args.prefix.is_some() {
        // The prefix replaces the names that these notes tell of.
        let imported = compiled.imports.iter_mut().map(|import| &mut import.diagnostics);
        for diagnostics in imported.chain([&mut compiled.diagnostics]) {
            diagnostics.retain(|diagnostic| diagnostic.severity != Severity::Note);
        }
    }
    let program = source::shown(&source, compiled)?;
    output::ensure_not_imported(&program, Some(&args.output))?;
    let options = Options { grants: args.access.grants()?, ..args.code.options() };
    if args.lib {
        let stem = args.output.file_stem().unwrap_or_default().to_string_lossy();
        let name =
            library::identifier(args.prefix.as_deref().map_or(&stem, |prefix| prefix.trim_end_matches('_')));
        let options = Options { library: target.description.heeds("--library").then_some(name), ..options };
        let program = Exports { prefix: args.prefix, names: args.export }.apply(program)?;
        ensure!(program.has_exports(), "{} has no function to export", source.name);
        toolchain::check_externs_to_emit(&source, &program, &options)?;
        build_library(program, &target, &options, &args.output)?;
    } else {
        ensure!(program.entry.is_some(), "{}; --lib builds a library", toolchain::lacks_entry(&source));
        let (staged, origin) = (Staged::new(&args.output)?, toolchain::origin(&source, &program));
        let (sources, built) = (program.sources.clone(), target.build(program, &options, &staged.path()));
        built.map_err(|error| toolchain::place_missing_externs(origin.as_deref(), &sources, error))?;
        staged.commit()?;
    }
    Ok(0)
}

fn build_library(program: Program, target: &Target, options: &Options, out: &Path) -> Result<()> {
    if let Some(kind) = target.description.module_kind {
        let hint = format!(
            "the {} target makes a library as one .{kind} file; `kbackend` writes its other kinds",
            target.name
        );
        ensure!(out.extension().is_none_or(|suffix| suffix != "wasm" && suffix != "o"), Usage(hint));
        return output::write(Some(out), target.emit(program, options, kind)?);
    }
    let header_path = out.with_extension("h");
    ensure!(
        header_path != out,
        Usage("OUT names the object, and the header goes beside it; try NAME.o".into())
    );
    let is_users_own =
        std::fs::read(&header_path).is_ok_and(|old| !old.starts_with(library::FIRST_LINE.as_bytes()));
    ensure!(
        !is_users_own,
        "{} exists and was not written by `kir build`; move it or choose another OUT",
        header_path.display()
    );

    let header = library::header(&program, options.library.as_deref());
    let object = target.emit(program, options, "obj")?;
    let staged = [Staged::holding(out, &object)?, Staged::holding(&header_path, header.as_bytes())?];
    staged.into_iter().try_for_each(Staged::commit)
}
