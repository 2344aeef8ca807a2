//! The targets: ours, and every `kbackend-NAME` that is installed.

use anyhow::{Result, bail};

#[cfg(unix)]
use crate::external::External;
use crate::machine::target::MachineTarget;
use crate::target::AnyBackend;
use crate::{Target, Usage};

type Constructor = fn() -> Box<AnyBackend>;

const MACHINES: [(&str, Constructor); 2] = [
    ("x64", || Box::new(MachineTarget::<crate::x64::Processor>::NEW)),
    ("arm64", || Box::new(MachineTarget::<crate::arm64::Processor>::NEW)),
];
const IS_ON_ARM: bool = cfg!(target_arch = "aarch64");

/// Of the machines' targets, the one for this processor.
pub const OWN_MACHINE: &str = MACHINES[IS_ON_ARM as usize].0;

/// One line a backend. Every command finds it here.
const BUILT_IN: &[(&str, Constructor)] = &[
    // The playground runs programs as WebAssembly, and an interpreter would add much to its download.
    #[cfg(not(target_family = "wasm"))]
    ("interp", || Box::new(crate::interp::Interp)),
    ("c", || Box::new(crate::c::C)),
    #[cfg(unix)]
    ("llvm", || Box::new(External::named("llvm"))),
    MACHINES[IS_ON_ARM as usize],
    ("wasm", || Box::new(crate::wasm::Wasm)),
    ("lua", || Box::new(crate::lua::LUA)),
];

/// These are checked and compared only when asked for, since their tools are many and slow to start.
const FURTHER: &[(&str, Constructor)] = &[
    ("js", || Box::new(crate::js::JS)),
    ("python", || Box::new(crate::python::PYTHON)),
    ("go", || Box::new(crate::go::GO)),
    ("java", || Box::new(crate::java::JAVA)),
    MACHINES[!IS_ON_ARM as usize],
    // It runs nothing, so even `all` leaves it out.
    ("textbook", || Box::new(crate::textbook::Textbook)),
];

/// These are found by name but not listed.
const UNLISTED: &[(&str, Constructor)] = &[
    #[cfg(not(target_family = "wasm"))]
    (REFERENCE, || Box::new(crate::interp::Reference)),
    #[cfg(not(target_family = "wasm"))]
    (AUDIT, || Box::new(crate::interp::audit::Audit)),
    #[cfg(not(target_family = "wasm"))]
    ("core", || Box::new(crate::interp::Core)),
];

/// The plain interpreter, which the targets are checked against.
pub const REFERENCE: &str = "reference";

/// The reference in its checking mode.
pub const AUDIT: &str = "audit";

/// The target that is fastest from start to finish.
pub const DEFAULT_FOR_RUN: &str =
    if cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))) {
        OWN_MACHINE
    } else {
        "interp"
    };

/// The target whose code is fastest.
pub const DEFAULT_FOR_BUILD: &str = "c";

pub fn names() -> Vec<String> {
    let built_in = BUILT_IN.iter().chain(FURTHER).map(|(name, _)| name.to_string());
    #[cfg(unix)]
    return built_in.chain(External::installed().into_iter().filter(|name| ours(name).is_none())).collect();
    #[cfg(not(unix))]
    built_in.collect()
}

/// Those that are checked and compared unless the user names others.
pub fn usual_names() -> Vec<String> {
    let mut names = names();
    let is_further = |name: &str| {
        FURTHER.iter().any(|(further, _)| *further == name) || name == OWN_MACHINE && name != DEFAULT_FOR_RUN
    };
    names.retain(|name| is_replaced(name) || !is_further(name));
    names
}

fn is_listed(name: &str) -> bool {
    BUILT_IN.iter().chain(FURTHER).any(|(known, _)| *known == name)
}

pub fn is_built_in(name: &str) -> bool {
    is_listed(name) && !is_replaced(name)
}

/// Whether an installed `kbackend-NAME` takes the place of our target of that name. Our `llvm` is one itself.
pub fn is_replaced(name: &str) -> bool {
    #[cfg(unix)]
    let is_installed = || External::is_installed(name);
    #[cfg(not(unix))]
    let is_installed = || false;
    is_listed(name) && name != "llvm" && is_installed()
}

fn ours(name: &str) -> Option<Constructor> {
    BUILT_IN
        .iter()
        .chain(FURTHER)
        .chain(UNLISTED)
        .find(|(known, _)| *known == name)
        .map(|&(_, construct)| construct)
}

/// A name that no target has is a [`Usage`].
pub fn find(name: &str) -> Result<Target> {
    match ours(name).filter(|_| !is_replaced(name)) {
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
