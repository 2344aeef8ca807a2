//! The panes of one target: what the legaliser changes for it, the steps of its backend, and its code.

use std::cell::LazyCell;

use anyhow::Error;
use kir::Program;
use kir_backends::{Options, registry, views};

use super::prepared::{Prepared, note};
use super::selection::Selection;
use super::steps;
use super::values::{Pane, Part, Wanted};

/// Any other target goes by its name.
const TITLES: &[(&str, &str)] = &[
    ("c", "C"),
    ("llvm", "LLVM IR"),
    ("x64", "x86-64"),
    ("arm64", "ARM64"),
    ("wasm", "WebAssembly"),
    ("lua", "Lua"),
    ("js", "JavaScript"),
    ("python", "Python"),
    ("go", "Go"),
    ("java", "Java"),
];

#[derive(Default)]
pub struct TargetPanes {
    /// There is none if the target takes the optimised program as it is.
    pub(super) legalised: Option<Pane>,
    /// Only a machine's target has them. They are a group of their own, with this title.
    pub(super) steps: Option<(String, Vec<Pane>)>,
    /// There is none for a target that only runs programs.
    pub(super) code: Option<Pane>,
}

pub fn panes(
    name: &str,
    written: &Program,
    optimised: &Program,
    selection: &Selection,
    options: &Options,
    wanted: &Wanted,
) -> TargetPanes {
    let title = TITLES.iter().find(|(known, _)| *known == name).map_or(name, |(_, title)| title);
    let failure = |error: &Error| Pane::new(name, title, "This target has no code to show.", [note(error)]);
    let target = &match registry::find(name) {
        Ok(target) => target,
        Err(error) => return TargetPanes { code: Some(failure(&error)), ..TargetPanes::default() },
    };
    let prepared = LazyCell::new(|| {
        let program = target.prepare_from(written, optimised, options)?;
        let shown = selection.after_legalising(optimised, &program);
        anyhow::Ok(Prepared { target, program, shown, selection, options })
    });

    let about =
        format!("What the {name} target does not take is rewritten, or left to a routine of the library.");
    let mut legalised = wanted.pane(&format!("legal-{name}"), &format!("For {name}"), &about, || {
        prepared.as_ref().map_or(Vec::new(), |prepared| prepared.legalised(optimised))
    });
    // A page that cannot change need not offer an empty pane.
    let is_offered = !legalised.parts.is_empty() || !matches!(wanted, Wanted::All);
    if legalised.parts.is_empty() && wanted.has(&legalised.id) {
        legalised.parts.push(Part::Note("The legaliser changes nothing in these functions.".into()));
    }
    let code = || match wanted.has(name).then(|| prepared.as_ref()) {
        None => Pane::new(name, title, "", []),
        Some(Ok(prepared)) => prepared.code(title).unwrap_or_else(|error| failure(&error)),
        Some(Err(error)) => failure(error),
    };
    let steps = || (format!("Steps of {name}"), steps::panes(name, wanted, || prepared.as_ref()));
    TargetPanes {
        legalised: is_offered.then_some(legalised),
        steps: target.description.emit.iter().any(|kind| kind == views::KINDS[0]).then(steps),
        code: (!target.description.emit.is_empty()).then(code),
    }
}
