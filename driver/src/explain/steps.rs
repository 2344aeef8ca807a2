//! The panes of the steps that a machine's target takes.

use std::cell::LazyCell;
use std::mem::take;

use anyhow::Error;
use kir_backends::registry;
use kir_backends::views::FunctionView;

use super::line::Line;
use super::selection::figures;
use super::targets::{Prepared, note};
use super::values::{Code, Drawing, Pane, Wanted};

/// `prepared` is called only if one of the panes is wanted.
pub fn panes<'p>(
    target: &str,
    wanted: &Wanted,
    prepared: impl Fn() -> Result<&'p Prepared<'p>, &'p Error>,
) -> Vec<Pane> {
    let mut views = LazyCell::new(|| {
        let Prepared { target, program, options, .. } = prepared().ok()?;
        target.views(program, options)
    });
    let mut pane = |id: &str, title: &str, about, draw: fn(&mut FunctionView) -> Drawing| {
        let parts = || match (prepared(), LazyCell::force_mut(&mut views)) {
            (Ok(Prepared { program, shown, .. }), Some(Ok(views))) => {
                figures(program, shown, |id| draw(&mut views[id.index()]))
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
    let schedule = "A bar runs from the cycle in which an instruction starts until its result is ready.";
    let graph = "Joined values are live at once, so they get different registers. Dashes are copies.";
    vec![
        pane("tiles", "Tiles", tiles, |view| {
            let lines = view.tile_lines().map(|(text, loc)| Line::new(&text, loc.line)).collect();
            Drawing::Tiles(Code { language: "asm", lines })
        }),
        pane("schedule", "Schedule", schedule, |view| Drawing::Schedules(take(&mut view.schedules))),
        pane("interference", "Interference", graph, |view| {
            Drawing::Interference(take(&mut view.interference))
        }),
    ]
}
