//! Draws the steps of a machine. Nothing here is scaled, so text has the size that the style gives it.

mod dependences;
mod interference;
mod liveness;
mod markup;
mod schedule;

use kir_backends::views::{FunctionView, Interference, Liveness, RegionSchedule, Table, round_title};

use super::listing::note;

/// The instructions or values that one pane shows of one function. A browser slows down on many more.
const MAX_ROWS: usize = 600;
/// The first round is worth more than the others, which mostly repeat it.
const MAX_FIRST_ROWS: usize = 1500;

pub fn dependences(regions: &[RegionSchedule]) -> String {
    each_region(regions, "dependences", dependences::draw)
}

pub fn schedules(regions: &[RegionSchedule]) -> String {
    each_region(regions, "schedule", schedule::draw)
}

pub fn liveness(rounds: &[Liveness]) -> String {
    let rows = |round: &Liveness| round.blocks.iter().map(|block| block.insts.len()).sum();
    each_round(rounds, "liveness", rows, liveness::draw)
}

pub fn interference(rounds: &[Interference]) -> String {
    each_round(rounds, "interference", |graph| graph.values.len() + graph.edges.len() / 4, interference::draw)
}

pub fn colouring(rounds: &[Vec<Table>]) -> String {
    let rows = |tables: &Vec<Table>| tables.iter().map(|table| table.rows.len()).max().unwrap_or(0);
    each_round(rounds, "colouring", rows, |tables| match &tables[..] {
        [] => note("No value needs a register."),
        _ => tables.iter().map(|table| markup::caption(&table.caption) + &markup::table(table)).collect(),
    })
}

fn each_region(regions: &[RegionSchedule], kind: &str, draw: fn(&RegionSchedule) -> String) -> String {
    match regions {
        [] => note(FunctionView::NOTHING_SCHEDULED),
        _ => as_many_as_fit(regions, kind, |region| region.insts.len(), |_, region| draw(region)),
    }
}

fn each_round<R>(rounds: &[R], kind: &str, rows: fn(&R) -> usize, draw: fn(&R) -> String) -> String {
    match rounds.len() {
        0 => note(FunctionView::TOO_LARGE),
        1 => as_many_as_fit(rounds, kind, rows, |_, round| draw(round)),
        _ => as_many_as_fit(rounds, kind, rows, |index, round| {
            format!("<h4>{}</h4>{}", round_title(index), draw(round))
        }),
    }
}

fn as_many_as_fit<T>(
    items: &[T],
    kind: &str,
    rows: fn(&T) -> usize,
    draw: impl Fn(usize, &T) -> String,
) -> String {
    let (mut html, mut total) = (String::new(), 0);
    for (index, item) in items.iter().enumerate() {
        total += rows(item);
        if total > if index == 0 { MAX_FIRST_ROWS } else { MAX_ROWS } {
            let what = if index == 0 { "This" } else { "The rest" };
            return html
                + &note(format!(
                    "{what} is too large to draw. `kbackend --emit {kind}` writes it, and at -O0 functions are smaller."
                ));
        }
        html += &draw(index, item);
    }
    html
}
