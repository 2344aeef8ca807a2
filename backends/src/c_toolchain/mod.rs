//! What the C and LLVM targets decide alike: how arrays start out, which symbols others may see,
//! what stack a program needs, and how much the outside compiler may optimise.

pub mod c_interface;
mod efforts;
#[cfg(unix)]
mod link;
mod stack;
#[cfg(unix)]
mod suppliers;

pub use efforts::Effort;
use kir::analysis::Ranges;
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::{Form, Limits, Tables, Takes};
use kir_runtime::preludes::Product;
#[cfg(unix)]
pub use link::{Linked, compile_to};
pub use stack::{Stack, StackSize, frame_bytes};
#[cfg(unix)]
pub(crate) use suppliers::suppliers;

use crate::Description;
use crate::fence::Fence;
use crate::layout::Layout;

/// An array with up to this many elements after its initial values holds the zeros in the file too.
const MAX_STORED_ZEROS: u64 = 1024;

pub struct Plan<'m> {
    pub module: &'m Module,
    pub efforts: IndexVec<FuncId, Effort>,
    pub ranges: Ranges,
    pub stack: Stack,
    pub fence: Option<Fence>,
    /// A library shares stdin and stdout with its caller, which may have threads.
    pub is_library: bool,
    /// Where the data lies, in a library with instances.
    pub layout: Option<&'m Layout>,
    /// With neither an entry point nor exports, functions have external linkage, so that no compiler drops
    /// them. Otherwise others see only a wrapper for each export, so a library's own calls stay inside it.
    pub shows_functions: bool,
    /// One that no root can reach need not exist, although its caller is still written out.
    pub is_extern_needed: IndexVec<ExternId, bool>,
}

impl<'m> Plan<'m> {
    pub fn of(module: &'m Module, layout: Option<&'m Layout>, is_debugged: bool) -> Self {
        let efforts = efforts::efforts(module);
        let is_library = module.entry.is_none();
        let has_exports = module.has_exports();
        let shows_functions = is_library && !has_exports;
        let mut is_extern_needed: IndexVec<_, _> = module.externs.iter().map(|_| false).collect();
        module.reachable_externs().into_iter().for_each(|id| is_extern_needed[id] = true);
        Self {
            module,
            ranges: Ranges::of(module),
            stack: Stack::of(module, &efforts),
            fence: Fence::of(module, is_debugged),
            efforts,
            is_library,
            layout,
            shows_functions,
            is_extern_needed,
        }
    }

    pub fn product(&self) -> Product {
        match self.layout {
            Some(_) => Product::Library,
            None if self.is_library => Product::Functions,
            None => Product::Program,
        }
    }

    /// Whether `main` must keep its arguments for the host calls.
    pub fn reads_arguments(&self) -> bool {
        self.module.externs.iter().any(|item| item.name == "system.argument")
    }

    /// Whether the runtime is told of each call, since the function may print through C's `stdout`. Those of
    /// the maths library do not, and [`Linked`] renames one that comes from elsewhere.
    pub fn announces(&self, id: ExternId) -> bool {
        let item = &self.module.externs[id];
        !self.is_library
            && !item.is_from_backend()
            && kir::c_names::maths_param_count(&item.name) != Some(item.params.len())
    }
}

/// The initial values, without the zeros at their end.
pub fn initial_values(array: &Array) -> Vec<Const> {
    let count = array.initial_values().rposition(|value| value.bits() != 0).map_or(0, |last| last + 1);
    array.initial_values().take(count).collect()
}

/// Whether the initial values are copied in at start-up, so that the zeros after them take no room. An
/// export does that itself if it is called sooner, from a constructor of its caller's.
pub fn is_filled_at_start(array: &Array) -> bool {
    let count = initial_values(array).len() as u64;
    count > 0 && array.len - count > MAX_STORED_ZEROS
}

/// What `insts` starts by writing, if that is several constant bytes from one source line, none of
/// them NUL. Each byte stands for one instruction.
pub fn constant_text(insts: &[Inst]) -> Option<Vec<u8>> {
    let byte = |inst: &Inst| match inst.kind {
        InstKind::PutC { value: Operand::Const(value) } if inst.loc.line == insts[0].loc.line => {
            Some(value.int() as u8).filter(|&byte| byte != 0)
        }
        _ => None,
    };
    Some(insts.iter().map_while(byte).collect::<Vec<_>>()).filter(|text| text.len() > 1)
}

/// The file that a debugger is to show.
pub fn source_path(module: &Module) -> &str {
    module.main_source().filter(|path| !path.is_empty()).unwrap_or("<unknown>")
}

pub fn description(summary: &str, emit: &[&str], system: Platform) -> Description {
    Description {
        system: Some(system),
        summary: summary.into(),
        emit: emit.iter().map(|&kind| kind.into()).collect(),
        run: true,
        build: true,
        module_kind: None,
        native: true,
        options: ["-O", "-g", "--link", "--cpu", "--library"].map(String::from).into(),
        call_depth: Description::NATIVE_CALL_DEPTH,
    }
}

/// What gcc, clang and LLVM take in reasonable time.
pub fn takes() -> Takes {
    Takes::all()
        .without([Form::TailCall, Form::Host])
        .with_tables(Tables { max_repeats: 1000, ..Tables::ANY })
        .with_limits(Limits { loop_depth: efforts::MAX_NEST, ..Limits::NONE })
        .storing_narrow()
}
