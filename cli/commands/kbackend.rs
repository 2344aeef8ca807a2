//! `kbackend`.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use kir::Program;
use kir_backends::{Options, Target, registry, views};

use crate::args::{Code, Input};
use crate::exit::Usage;
use crate::grants::Access;
use crate::source::{self, Language};
use crate::{output, toolchain};

/// Translates KIR for a target, or runs it there
#[derive(Parser)]
#[command(
    name = "kbackend",
    version,
    after_help = "Example:\n  kfront examples/mandelbrot.kal | kbackend --target llvm | lli-19"
)]
pub struct Args {
    #[command(flatten)]
    program: Input,

    /// The target; --list-targets shows the choices
    #[arg(long, required_unless_present = "list_targets")]
    target: Option<String>,

    /// Writes to this file instead of stdout
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// What to write [default: the first of the target's kinds]
    #[arg(long, value_name = "KIND")]
    emit: Option<String>,

    /// Shows only these functions, for a kind of --emit that shows a machine's steps
    #[arg(long = "function", value_name = "A,B", value_delimiter = ',', requires = "emit")]
    functions: Vec<String>,

    /// Runs the program instead of writing its code
    #[arg(long, conflicts_with_all = ["emit", "output"])]
    run: bool,

    /// The running program's stdin
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,

    /// Lists the targets and what each can emit
    #[arg(long, exclusive = true)]
    list_targets: bool,

    #[command(flatten)]
    code: Code,

    #[command(flatten)]
    access: Access,
}

pub fn execute(args: Args) -> Result<u8> {
    let Some(name) = &args.target else { return list_targets() };
    let target = registry::find(name)?;
    let options = Options { grants: args.access.grants()?, ..args.code.options() };
    let asks_for_code = args.emit.is_some() || args.output.is_some();
    if args.run || (target.description.emit.is_empty() && !asks_for_code) {
        let source = args.program.read(Language::Kir)?;
        let program = source::compile(&source, source::options())?;
        args.access.ensure_folders_open()?;
        args.input.as_deref().map_or(Ok(()), replace_stdin)?;
        return toolchain::run(&source, program, &target, &options);
    }

    ensure!(args.input.is_none(), Usage("--input is for a running program; add --run".into()));
    let kind = target.kind(args.emit.as_deref())?;
    ensure!(
        args.functions.is_empty() || views::KINDS.contains(&kind),
        Usage(format!("--function is for --emit {}", views::KINDS.join("|")))
    );
    output::ensure_distinct(args.program.path(), args.output.as_deref())?;
    let source = args.program.read(Language::Kir)?;
    let program = source::compile(&source, source::options())?;
    output::ensure_not_imported(&program, args.output.as_deref())?;
    if target.description.native {
        toolchain::check_externs_to_emit(&source, &program, &target, &options)?;
    }
    let code = match &args.functions[..] {
        [] => target.emit(program, &options, kind)?,
        names => view_of(names, &target, program, &options, kind)?.into_bytes(),
    };
    let garbles = args.output.is_none() && io::stdout().is_terminal() && code.contains(&0);
    ensure!(!garbles, "{kind} is binary and stdout is a terminal; name a file with -o");
    output::write(args.output.as_deref(), code)?;
    Ok(0)
}

fn view_of(
    names: &[String],
    target: &Target,
    program: Program,
    options: &Options,
    kind: &str,
) -> Result<String> {
    let written: Vec<_> = program.functions.iter().map(|function| function.name.clone()).collect();
    let program = target.prepare(program, options)?;
    let find = |name: &String| {
        let name = name.strip_prefix('@').unwrap_or(name);
        program.functions.position(|function| function.name == name).ok_or_else(|| {
            let hint = match kir::closest_name(name, written.iter().map(|known| known.as_str())) {
                _ if written.iter().any(|known| known == name) => " after the optimiser; -O0 keeps it".into(),
                Some(meant) => format!("; did you mean `{meant}`?"),
                None => String::new(),
            };
            Usage(format!("the program has no function `{}`{hint}", kir::abridge(name)))
        })
    };
    let shown: Vec<_> = names.iter().map(find).collect::<Result<_, _>>()?;
    let views = target.views(&program, options, &shown);
    let views =
        views.ok_or_else(|| Usage(format!("the {} target does not take --function", target.name)))??;
    Ok(views::text(&program, kind, &views))
}

/// At the descriptor, so that it holds for a program in this process and for one in a child.
fn replace_stdin(path: &Path) -> Result<()> {
    let cannot_read = || format!("cannot read {}", path.display());
    ensure!(!path.is_dir(), "{}: it is a directory", cannot_read());
    let file = File::open(path).with_context(cannot_read)?;
    // SAFETY: both descriptors are open, and descriptor 0 stays so.
    let replaced = unsafe { libc::dup2(file.as_raw_fd(), libc::STDIN_FILENO) } >= 0;
    replaced.then_some(()).ok_or_else(io::Error::last_os_error).with_context(cannot_read)
}

fn list_targets() -> Result<u8> {
    let mut listing = String::new();
    for name in registry::names() {
        let about = match registry::find(&name).map(|target| target.description) {
            Ok(description) if description.emit.is_empty() => description.summary,
            Ok(description) => format!("{} (--emit {})", description.summary, description.emit.join("|")),
            Err(error) => format!("unavailable: {}", error.to_string().lines().next().unwrap_or_default()),
        };
        let replaced = registry::is_replaced(&name)
            .then(|| format!("; this is kbackend-{name}, in place of the built-in target"));
        listing += &format!("{name:8} {about}{}\n", replaced.unwrap_or_default());
    }
    output::write(None, listing)?;
    Ok(0)
}
