//! `kir build`.

use std::ffi::OsStr;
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

/// Builds an executable, or a library: an object and a header for C, or a module of the target's language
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
        let is_module = target.description.module_kind.is_some();
        let prefix = args.prefix.as_deref().filter(|_| !is_module);
        let name = library::identifier(prefix.map_or(&stem, |prefix| prefix.trim_end_matches('_')));
        ensure!(
            target.description.module_kind != Some("java") || name == stem,
            Usage(format!(
                "a Java class has the name of its file, which must be an identifier; try {name}.java"
            ))
        );
        let options = Options {
            library: (is_module || target.description.heeds("--library")).then_some(name),
            ..options
        };
        let program = Exports { prefix: args.prefix, names: args.export }.apply(program)?;
        ensure!(program.has_exports(), "{} has no function to export", source.name);
        toolchain::check_externs_to_emit(&source, &program, &target, &options)?;
        build_library(program, &target, &options, &args.output)?;
    } else {
        ensure!(program.entry.is_some(), "{}; --lib builds a library", source.lacks_entry());
        let (staged, origin) = (Staged::new(&args.output)?, toolchain::origin(&source, &program));
        let (sources, built) = (program.sources.clone(), target.build(program, &options, &staged.path()));
        built.map_err(|error| toolchain::place_missing_externs(origin.as_deref(), &sources, error))?;
        staged.commit()?;
    }
    Ok(0)
}

fn build_library(program: Program, target: &Target, options: &Options, out: &Path) -> Result<()> {
    let Some(kind) = target.description.module_kind else {
        let header = (out.with_extension("h"), library::header(&program, options.library.as_deref()).into());
        ensure!(
            header.0 != out,
            Usage("OUT names the object, and the header goes beside it; try NAME.o".into())
        );
        return write_with(out, || target.emit(program, options, "obj"), header, library::FIRST_LINE);
    };
    let hint = format!(
        "the {} target makes a library as one .{kind} file; `kbackend` writes its other kinds",
        target.name
    );
    ensure!(out.extension().is_none_or(|suffix| suffix != "wasm" && suffix != "o"), Usage(hint));
    let (program, suffix) = (target.prepare(program, options)?, out.extension().and_then(OsStr::to_str));
    let code = || target.emit_prepared(&program, options, kind);
    // TypeScript looks for the types under these names.
    match suffix.filter(|suffix| ["js", "mjs"].contains(suffix) && target.kind(Some("types")).is_ok()) {
        Some(suffix) => {
            let path = out.with_extension(format!("d.{}", suffix.replace('j', "t")));
            write_with(
                out,
                code,
                (path, target.emit_prepared(&program, options, "types")?),
                library::FIRST_LINE_OF_TYPES,
            )
        }
        None => output::write(Some(out), code()?),
    }
}

/// Writes the code and the file that declares it, which replaces only one that has the same first line.
fn write_with(
    out: &Path,
    code: impl FnOnce() -> Result<Vec<u8>>,
    (path, declarations): (PathBuf, Vec<u8>),
    first_line: &str,
) -> Result<()> {
    let is_users_own = std::fs::read(&path).is_ok_and(|old| !old.starts_with(first_line.as_bytes()));
    ensure!(
        !is_users_own,
        "{} exists and was not written by `kir build`; move it or choose another OUT",
        path.display()
    );
    let staged = [Staged::holding(out, &code()?)?, Staged::holding(&path, &declarations)?];
    staged.into_iter().try_for_each(Staged::commit)
}
