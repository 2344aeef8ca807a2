//! The targets: ours, and every `kbackend-NAME` that is installed.

use anyhow::{Result, bail};

#[cfg(unix)]
use crate::external::External;
use crate::target::AnyBackend;
use crate::{Target, Usage, interp};

type Constructor = fn() -> Box<AnyBackend>;

/// One line a backend. Every command finds it here.
const BUILT_IN: &[(&str, Constructor)] = &[
    ("interp", || Box::new(interp::Interp)),
    ("c", || Box::new(crate::c::C)),
    #[cfg(unix)]
    ("llvm", || Box::new(External::named("llvm"))),
    ("x64", || Box::new(crate::x64::X64)),
    ("wasm", || Box::new(crate::wasm::Wasm)),
    ("lua", || Box::new(crate::lua::LUA)),
];

/// These are found by name but not listed.
const UNLISTED: &[(&str, Constructor)] = &[
    (REFERENCE, || Box::new(interp::Reference)),
    (AUDIT, || Box::new(interp::audit::Audit)),
    ("core", || Box::new(interp::Core)),
];

/// The plain interpreter, which the targets are checked against.
pub const REFERENCE: &str = "reference";

/// The reference in its checking mode.
pub const AUDIT: &str = "audit";

/// The target that is fastest from start to finish.
pub const DEFAULT_FOR_RUN: &str = if crate::x64::IS_HOST { "x64" } else { "interp" };

/// The target whose code is fastest.
pub const DEFAULT_FOR_BUILD: &str = "c";

pub fn names() -> Vec<String> {
    let built_in = BUILT_IN.iter().map(|(name, _)| name.to_string());
    #[cfg(unix)]
    return built_in.chain(External::installed().into_iter().filter(|name| ours(name).is_none())).collect();
    #[cfg(not(unix))]
    built_in.collect()
}

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|(known, _)| *known == name)
}

fn ours(name: &str) -> Option<Constructor> {
    BUILT_IN.iter().chain(UNLISTED).find(|(known, _)| *known == name).map(|&(_, construct)| construct)
}

/// A name that no target has is a [`Usage`].
pub fn find(name: &str) -> Result<Target> {
    match ours(name) {
        Some(construct) => Target::new(name, construct()),
        #[cfg(unix)]
        None if External::installed().contains(name) => Target::new(name, Box::new(External::named(name))),
        None => {
            let names = names();
            let meant = kir::closest_name(name, names.iter().map(String::as_str));
            let hint = meant.map(|meant| format!("did you mean `{meant}`? ")).unwrap_or_default();
            let (name, names) = (kir::abridge(name), names.join(", "));
            bail!(Usage(format!("unknown target `{name}`; {hint}the targets are {names}")))
        }
    }
}
