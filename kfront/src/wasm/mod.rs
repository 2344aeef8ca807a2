//! WebAssembly 2.0 without SIMD, with tail calls, as a binary or as text.
//!
//! `text` makes a binary of text, and `module` validates a binary and takes it apart. `instance` declares what a
//! module has, `code` translates its functions, and `ways_in` supplies its imports and adds its entry point or
//! its exports. Every access goes to an array of KIR's, whose checks are all that keeps a module in its memory.

mod code;
mod fault;
mod instance;
mod module;
mod text;
mod types;
mod ways_in;

use std::path::Path;

use kir::{Diagnostic, Program, Severity};

pub use self::fault::Fault;
pub use self::instance::{Instance, Linker};
pub use self::module::Module;
use self::text::Places;
pub use self::text::{encode, print};
pub use self::types::{Callable, Item, Variable};
use crate::{Compiled, Options};

/// How every binary starts.
pub const MAGIC: &[u8] = b"\0asm";

/// The span of a diagnostic is its place in the binary.
pub fn compile(binary: &[u8], options: &Options) -> Compiled {
    compile_at(binary, &Places::default(), options)
}

pub fn compile_text(text: &str, options: &Options) -> Compiled {
    match text::encode_with_places(text) {
        Ok((binary, places)) => compile_at(&binary, &places, options),
        Err(error) => Compiled::of_one_file(None, vec![error]),
    }
}

fn compile_at(binary: &[u8], places: &Places, options: &Options) -> Compiled {
    let (mut program, mut warnings) = (None, Vec::new());
    let error = translate(binary, places, options, &mut warnings).map(|made| program = Some(made)).err();
    let faults = warnings.into_iter().map(|fault| (Severity::Warning, fault));
    let faults = faults.chain(error.map(|fault| (Severity::Error, fault)));
    let diagnostic =
        |(severity, Fault { offset, message })| Diagnostic::new(severity, places.span(offset), message);
    Compiled::of_one_file(program, faults.map(diagnostic).collect())
}

fn translate(
    binary: &[u8],
    places: &Places,
    options: &Options,
    warnings: &mut Vec<Fault>,
) -> Result<Program, Fault> {
    let module = Module::read(binary)?;
    let start = module.exports.iter().find(|export| export.name == "_start").filter(|_| !options.library);
    let own_name = options.path.as_deref().and_then(|path| Path::new(path).file_name()?.to_str());
    let mut linker = Linker::new(options.empty_module());
    let mut supplier = ways_in::Supplier::new(own_name.unwrap_or("program"), start.is_none());
    let instance = linker
        .add_at(&module, places, |linker, import, memory| supplier.supply(linker, &module, import, memory))?;
    match start {
        Some(start) => ways_in::add_entry_point(&mut linker, &instance, start)?,
        None => *warnings = ways_in::add_exports(&mut linker, &module, &instance),
    }
    linker.builder.finish().map_err(|error| Fault::new(0, error.to_string()))
}
