//! A program at every stage of the compiler, as values. `kir explain` makes a web page of them.
//!
//! Whatever came from a source line says which, so a viewer can link the stages. The targets take longest
//! and are independent, so a caller with threads may ask for them side by side:
//!
//! ```text
//! let explainer = Explainer::new(..)?;
//! let targets = registry::names().iter().map(|name| explainer.target(name)).collect();
//! let explanation = explainer.finish(targets);
//! ```

mod difference;
mod flow;
mod folded;
mod front;
mod line;
mod llvm;
mod passes;
mod prepared;
mod selection;
mod steps;
mod targets;
mod values;

use std::borrow::Cow;

use anyhow::Result;
use kir::Program;
use kir_backends::Options;
pub use kir_backends::views::{Interference, RegionSchedule, Schedule};

pub use self::front::Imports;
pub use self::line::{Line, Mark};
use self::selection::Selection;
pub use self::targets::TargetPanes;
pub use self::values::{Code, Drawing, Edge, Explanation, Graph, MAX_LINES, Omission, Pane, Part, Wanted};
use crate::{Language, Source};

pub struct Explainer<'s> {
    source: Cow<'s, Source>,
    imports: Imports,
    program: Program,
    options: Options,
    wanted: Wanted,
    selection: Selection,
    omission: Option<Omission>,
    optimised: Program,
    optimiser: Vec<Pane>,
}

impl<'s> Explainer<'s> {
    /// `program` is what `source` compiles to. With no `functions`, as many as fit are shown.
    pub fn new(
        source: &'s Source,
        imports: Imports,
        program: Program,
        functions: &[String],
        options: Options,
        wanted: Wanted,
    ) -> Result<Self> {
        let (source, program) = front::relocated(source, program)?;
        // With `debug`, the targets would get the program unoptimised.
        let options = Options { debug: false, ..options };
        let optimised = kir::optimize(program.clone(), options.level);
        let hides_runtime = matches!(source.language, Language::Kal | Language::Wat);
        let (selection, omission) = Selection::new(&program, &optimised, functions, hides_runtime)?;
        let optimiser = passes::panes(&program, &optimised, &selection, options.level, &wanted);
        Ok(Self { source, imports, program, options, wanted, selection, omission, optimised, optimiser })
    }

    /// A target that is missing or refuses the program has a pane that says why.
    pub fn target(&self, name: &str) -> TargetPanes {
        targets::panes(name, &self.program, &self.optimised, &self.selection, &self.options, &self.wanted)
    }

    pub fn finish(self, targets: Vec<TargetPanes>) -> Explanation {
        let (mut legaliser, mut machine, mut code) = (Vec::new(), Vec::new(), Vec::new());
        for target in targets {
            legaliser.extend(target.legalised);
            machine.extend(target.steps);
            code.extend(target.code);
        }
        let shared = [
            (
                "Front end",
                front::panes(&self.source, &self.imports, &self.program, &self.selection, &self.wanted),
            ),
            ("Optimiser", self.optimiser),
            ("Graphs", flow::panes(&self.optimised, &self.selection, &self.wanted)),
            ("Legaliser", legaliser),
        ];
        let mut groups = Vec::from(shared.map(|(title, panes)| (title.to_string(), panes)));
        groups.extend(machine.into_iter().chain([("Targets".into(), code)]));
        groups.retain(|(_, panes)| !panes.is_empty());
        Explanation {
            source: front::source_pane(&self.source, &self.imports, &self.selection),
            groups,
            omission: self.omission,
        }
    }
}
