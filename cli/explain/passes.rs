//! The optimiser's panes: SSA, what each pass changed, and the result.

use html_escape::encode_text;
use kir::Program;
use kir::ir::{FuncId, Name};
use kir::opt::{Form, PASSES, Pipeline, Step};
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use super::listing::{self, Line, MAX_LINES, Mark};
use super::selection::Selection;
use super::{Pane, note};

/// Unchanged lines to show around a change. A function of ordinary length is shown whole.
const CONTEXT_LINES: usize = 30;
/// For one pass. There are dozens of those.
const MAX_DIFF_LINES: usize = 1500;

/// The functions that are shown, at one moment.
type Snapshot = Vec<(Name, Vec<Line>)>;

fn snapshot(form: &Form, selection: &Selection) -> Snapshot {
    let module = form.outline();
    let function =
        |id: FuncId| (module.functions[id].name.clone(), listing::located(&form.function_text(&module, id)));
    selection.functions(&module).map(function).collect()
}

fn joined(functions: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    functions.into_iter().filter(|lines| !lines.is_empty()).collect::<Vec<_>>().join(&Line::default())
}

fn render(snapshot: Snapshot) -> String {
    listing::render("kir", &joined(snapshot.into_iter().map(|(_, lines)| lines)))
}

/// Optimises the program, and gives the result with the panes.
pub fn run(program: Program, selection: &Selection, level: u8) -> (Program, Vec<Pane>) {
    let ssa = Pipeline::at_level(0).run_to_ssa(program.clone(), None);
    let ssa = render(snapshot(&Form::Ssa(ssa), selection));

    let mut before = snapshot(&Form::Registers(program.clone().into_module()), selection);
    let (mut steps, mut shown) = (String::new(), Vec::new());
    let observer = &mut |step: Step| {
        // A large module goes through some passes a group at a time, and most groups are not shown.
        let is_shown = step.group.as_ref().is_none_or(|group| shown.iter().any(|id| group.contains(id)));
        if step.changed && is_shown {
            shown = selection.functions(&step.form.outline()).collect();
            let after = snapshot(step.form, selection);
            steps += &render_step(step.name, &before, &after);
            before = after;
        }
    };
    let optimised = Pipeline::at_level(level).run(program, Some(observer));
    if steps.is_empty() {
        steps = note("No pass changes these functions at this level.");
    }
    let result = render(snapshot(&Form::Registers(optimised.clone().into_module()), selection));
    let panes = vec![
        Pane::new(
            "ssa",
            "SSA",
            "Each value is assigned once. Where paths merge, a block takes parameters.",
            ssa,
        ),
        Pane::new(
            "passes",
            "Passes",
            "Each pass that changed something, in order. ← and → step through them.",
            steps,
        ),
        Pane::new("optimised", "Optimised KIR", "What every target is given.", result),
    ];
    (optimised, panes)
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
fn render_step(name: &str, before: &Snapshot, after: &Snapshot) -> String {
    fn lines<'s>(snapshot: &'s Snapshot, name: &Name) -> Option<&'s [Line]> {
        snapshot.iter().find(|(known, _)| known == name).map(|(_, lines)| &lines[..])
    }
    let kept = after.iter().map(|(name, new)| difference(lines(before, name).unwrap_or_default(), new));
    let removed =
        before.iter().filter(|(name, _)| lines(after, name).is_none()).map(|(_, old)| difference(old, &[]));
    let mut changes = joined(kept.chain(removed));
    if changes.is_empty() {
        return String::new();
    }
    let count = |mark| changes.iter().filter(|line| line.mark == mark).count();
    let counts = format!("<ins>+{}</ins> <del>−{}</del>", count(Mark::Added), count(Mark::Removed));
    if changes.len() > MAX_DIFF_LINES {
        changes.splice(MAX_DIFF_LINES.., [Line::gap()]);
    }
    let (summary, code) = (encode_text(summary(name)), listing::render("kir", &changes));
    format!("<article data-pass=\"{name}\"><h3>{name} {counts}</h3><p>{summary}.</p>{code}</article>")
}

/// Empty if the two read the same.
fn difference(old: &[Line], new: &[Line]) -> Vec<Line> {
    fn texts(lines: &[Line]) -> Vec<&str> {
        lines.iter().take(MAX_LINES).map(|line| line.text.as_str()).collect()
    }
    let (old_texts, new_texts) = (texts(old), texts(new));
    let mut lines = Vec::new();
    let mut shown_until = 0;
    for group in
        group_diff_ops(capture_diff_slices(Algorithm::Patience, &old_texts, &new_texts), CONTEXT_LINES)
    {
        if group[0].new_range().start > shown_until {
            if lines.is_empty() {
                lines.push(new[0].clone());
            }
            lines.push(Line::gap());
        }
        for change in group.iter().flat_map(|op| op.iter_changes(&old_texts, &new_texts)) {
            let line =
                change.new_index().map_or_else(|| &old[change.old_index().unwrap_or(0)], |index| &new[index]);
            let mark = match change.tag() {
                ChangeTag::Equal => Mark::Plain,
                ChangeTag::Insert => Mark::Added,
                ChangeTag::Delete => Mark::Removed,
            };
            lines.push(Line { mark, ..line.clone() });
        }
        shown_until = group[group.len() - 1].new_range().end;
    }
    if !lines.is_empty() && shown_until < new.len() {
        lines.push(Line::gap());
    }
    lines
}
