//! C identifiers: the source's own, except where C, its headers or the prelude have a use for one.

use kir::ir::*;
use rustc_hash::FxHashSet;

/// What the prelude's POSIX headers declare beyond [`kir::c_names`], apart from macros in capitals.
const HEADER_PREFIXES: &str =
    "L_ P_ clock_get getdate_ psiginfo sa_ si_ sigev_ sighold sigignore siginterrupt
    sigpause sigrelse sigset sigtimedwait sigwaitinfo strftime_ timer_get";

/// The names at file scope.
pub(super) struct Names {
    pub functions: IndexVec<FuncId, Name>,
    /// The pointers through which externs are called.
    pub externs: IndexVec<ExternId, Name>,
    pub globals: IndexVec<GlobalId, Name>,
    pub arrays: IndexVec<ArrayId, Name>,
    taken: FxHashSet<Name>,
}

impl Names {
    pub(super) fn of(module: &Module) -> Self {
        let mut uniquer = Uniquer::new('_');
        // A static function would take the calls of an extern or an export that has its symbol.
        let exports = module.functions.iter().filter_map(|function| function.export.as_ref());
        for symbol in exports.chain(module.externs.iter().map(|item| &item.name)) {
            uniquer.claim(symbol);
        }
        let mut claim = |name: &str| uniquer.claim(&identifier(name));
        let functions: IndexVec<_, _> = (module.functions.iter())
            .map(|function| match &function.export {
                Some(symbol) if identifier(symbol) == *symbol => symbol.clone(),
                _ => claim(&function.name),
            })
            .collect();
        let globals: IndexVec<_, _> = module.globals.iter().map(|item| claim(&item.name)).collect();
        let arrays: IndexVec<_, _> = module.arrays.iter().map(|item| claim(&item.name)).collect();
        let externs: IndexVec<_, _> =
            module.externs.iter().map(|item| claim(&format!("c_{}", item.name))).collect();
        let taken = functions.iter().chain(&globals).chain(&arrays).chain(&externs).cloned().collect();
        Self { functions, externs, globals, arrays, taken }
    }

    /// A name that hides none at file scope.
    pub(super) fn local(&self, uniquer: &mut Uniquer, wanted: &str) -> Name {
        let wanted = identifier(wanted);
        loop {
            let name = uniquer.claim(&wanted);
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }
}

pub(super) fn identifier(name: &str) -> Name {
    let name = name.replace('.', "_");
    if is_taken(&name) { format!("k_{name}").into() } else { name.into() }
}

fn is_taken(name: &str) -> bool {
    let may_be_macro = name.len() > 2 && !name.contains(|c: char| c.is_ascii_lowercase());
    // POSIX keeps these for the types of its headers, which differ from system to system.
    let may_be_type = name.ends_with("_t");
    may_be_macro
        || may_be_type
        || kir::c_names::clash(name).is_some()
        || HEADER_PREFIXES.split_ascii_whitespace().any(|prefix| name.starts_with(prefix))
}
