//! The panes of the steps that a machine's target takes.

use std::cell::LazyCell;
use std::mem::take;

use anyhow::Error;
use kir_backends::registry;
use kir_backends::views::FunctionView;

use super::line::Line;
use super::prepared::{Prepared, note};
use super::selection::figures;
use super::values::{Code, Drawing, Pane, Part, Wanted};

/// `prepared` is called only if one of the panes is wanted.
pub fn panes<'p>(
    target: &str,
    wanted: &Wanted,
    prepared: impl Fn() -> Result<&'p Prepared<'p>, &'p Error>,
) -> Vec<Pane> {
    let mut views = LazyCell::new(|| {
        let Prepared { target, program, options, shown, .. } = prepared().ok()?;
        target.views(program, options, shown)
    });
    let mut pane = |id: &str, title: &str, about, draw: fn(&mut FunctionView) -> Drawing| {
        let parts = || match (prepared(), LazyCell::force_mut(&mut views)) {
            (Ok(Prepared { program, shown, .. }), Some(Ok(views))) => {
                let keeps_order = id == "schedule" && views.iter().any(|view| view.keeps_order);
                let remark = keeps_order.then(|| Part::Note(FunctionView::KEEPS_ORDER.into()));
                let mut views = views.iter_mut();
                let figures =
                    figures(program, shown, |_| draw(views.next().expect("each function has a view")));
                remark.into_iter().chain(figures).collect()
            }
            (Err(error), _) => vec![note(error)],
            (_, views) => views.iter().filter_map(|views| views.as_ref().err()).map(note).collect(),
        };
        match target == registry::OWN_MACHINE {
            true => wanted.pane(id, title, about, parts),
            false => wanted.pane(&format!("{id}-{target}"), &format!("{title} of {target}"), about, parts),
        }
    };
    let tiles = &*format!("The {target} target covers each tree of ops with the cheapest instructions.");
    let dependences = "An arrow leads to what must wait, and has the cycles of the wait. \
        An instruction's priority, in bold, is the longest path from it to the end.";
    let schedule = "A bar runs from the cycle in which an instruction starts until its result is ready.";
    let liveness = "A value is live from a write to its last read. %x'2 is a second piece of %x, with a register of its own.";
    let graph = "Joined values are live at once, so they get different registers. Dashes are copies.";
    let colouring = "K is how many registers a node may take. Its spill cost counts its reads and writes, \
        each by how often it is guessed to run.";
    vec![
        pane("tiles", "Tiles", tiles, |view| {
            let lines = view.tile_lines().map(|(text, loc)| Line::new(&text, loc.line)).collect();
            Drawing::Tiles(Code { language: "asm", lines })
        }),
        pane("dependences", "Dependences", dependences, |view| Drawing::Dependences(view.schedules.clone())),
        pane("schedule", "Schedule", schedule, |view| Drawing::Schedules(take(&mut view.schedules))),
        pane("liveness", "Liveness", liveness, |view| Drawing::Liveness(take(&mut view.liveness))),
        pane("interference", "Interference", graph, |view| {
            Drawing::Interference(take(&mut view.interference))
        }),
        pane("colouring", "Colouring", colouring, |view| Drawing::Colouring(take(&mut view.colouring))),
    ]
}
