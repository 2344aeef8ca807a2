//! The optimiser's panes: SSA, what each pass changed, and the result.

use std::cell::LazyCell;

use kir::Program;
use kir::ir::FuncId;
use kir::opt::{Form, PASSES, Pipeline, Step};

use super::difference::{self, Snapshot};
use super::line::{self, Line, Mark};
use super::selection::Selection;
use super::values::{Code, Pane, Part, Wanted};

/// For one pass. There are dozens of those.
const MAX_DIFF_LINES: usize = 1500;

fn snapshot(form: &Form, selection: &Selection) -> Snapshot {
    let module = form.outline();
    let function =
        |id: FuncId| (module.functions[id].name.clone(), line::located(&form.function_text(&module, id)));
    selection.functions(&module).map(function).collect()
}

fn code(snapshot: Snapshot) -> Part {
    Part::Code(Code { language: "kir", lines: line::joined(snapshot.into_iter().map(|(_, lines)| lines)) })
}

pub fn panes(
    program: &Program,
    optimised: &Program,
    selection: &Selection,
    level: u8,
    wanted: &Wanted,
) -> Vec<Pane> {
    let [ssa, phi] = ssa_panes(program, selection, wanted);
    let about = "Each pass that changed something, in order. ← and → on their buttons step through them.";
    let passes = wanted.pane("passes", "Passes", about, || changes(program.clone(), selection, level));
    let about = "What the optimiser makes of it, for every target alike.";
    let result = wanted.pane("optimised", "Optimised KIR", about, || {
        [code(snapshot(&Form::Registers(optimised.clone().into_module()), selection))]
    });
    vec![ssa, phi, passes, result]
}

fn ssa_panes(program: &Program, selection: &Selection, wanted: &Wanted) -> [Pane; 2] {
    let ssa = LazyCell::new(|| Pipeline::at_level(0).run_to_shown_ssa(program.clone(), None));
    let listing = |has_phis: bool| {
        let outline = ssa.outline();
        let functions = selection.functions(&outline).map(|id| {
            let function = &ssa.functions[id];
            line::located(&if has_phis { function.text_with_phis(&outline) } else { function.text(&outline) })
        });
        [Part::Code(Code { language: "kir", lines: line::joined(functions) })]
    };
    let parameters = "Each value is assigned once. Where paths merge, a block takes parameters.";
    let phis = "The same as textbooks write it. A phi takes the value of the block that control came from.";
    [
        wanted.pane("ssa", "SSA", parameters, || listing(false)),
        wanted.pane("phi", "SSA with phis", phis, || listing(true)),
    ]
}

/// Optimises the program again, and notes what each pass changes.
fn changes(program: Program, selection: &Selection, level: u8) -> Vec<Part> {
    let mut before = snapshot(&Form::Registers(program.clone().into_module()), selection);
    let (mut steps, mut shown) = (Vec::new(), Vec::new());
    let observer = &mut |step: Step| {
        // A large module goes through some passes a group at a time, and most groups are not shown.
        let is_shown = step.group.as_ref().is_none_or(|group| shown.iter().any(|id| group.contains(id)));
        if step.changed && is_shown {
            shown = selection.functions(&step.form.outline()).collect();
            let after = snapshot(step.form, selection);
            steps.extend(pass(step.name, &before, &after));
            before = after;
        }
    };
    Pipeline::at_level(level).run(program, Some(observer));
    if steps.is_empty() {
        steps.push(Part::Note("No pass changes these functions at this level.".into()));
    }
    steps
}

fn summary(step: &str) -> &'static str {
    match step {
        "self-calls" => "Turns each call of a function to itself in tail position into a jump",
        "to-ssa" => "Gives each assignment a value of its own",
        "from-ssa" => "Turns values back into registers, and block parameters into moves",
        _ => PASSES.iter().find(|pass| pass.name == step).map_or("", |pass| pass.summary),
    }
}

/// Nothing, if the pass changed only functions that are not shown.
fn pass(name: &'static str, before: &Snapshot, after: &Snapshot) -> Option<Part> {
    let mut lines = Some(difference::changes(before, after)).filter(|lines| !lines.is_empty())?;
    let count = |mark| lines.iter().filter(|line| line.mark == mark).count();
    let (added, removed) = (count(Mark::Added), count(Mark::Removed));
    if lines.len() > MAX_DIFF_LINES {
        lines.splice(MAX_DIFF_LINES.., [Line::gap()]);
    }
    Some(Part::Pass {
        name,
        summary: summary(name),
        added,
        removed,
        changes: Code { language: "kir", lines },
    })
}
