//! Draws a machine's schedules and interference graphs.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::fmt::Write;

use crate::explain::{Interference, RegionSchedule, Schedule};
use html_escape::encode_text;
use layout::core::geometry::Point;

use super::graph::{CHAR_WIDTH, LINE_HEIGHT, svg};
use super::listing::{note, shorten};

const MAX_VALUES: usize = 80;
const MAX_NAME_CHARS: usize = 10;
const MAX_REGIONS: usize = 40;
const MAX_REGION_INSTS: usize = 150;
const MAX_INST_CHARS: usize = 34;
/// Of the bars of a schedule, together.
const TIMELINE_WIDTH: f64 = 200.0;

pub fn schedules(regions: &[RegionSchedule]) -> String {
    let regions: Vec<_> = regions.iter().filter(|region| region.after.insts.len() > 1).collect();
    let html: String = regions.iter().take(MAX_REGIONS).map(|region| schedule(region)).collect();
    match regions.len() {
        0 => note("There is nothing to reorder."),
        count if count > MAX_REGIONS => {
            html + &note(format!("{} more runs of instructions are not drawn.", count - MAX_REGIONS))
        }
        _ => html,
    }
}

fn schedule(RegionSchedule { block, before, after }: &RegionSchedule) -> String {
    let is_same = before.insts.iter().map(|inst| &inst.text).eq(after.insts.iter().map(|inst| &inst.text));
    let scale = (TIMELINE_WIDTH / f64::from(before.cycles.max(after.cycles).max(1))).min(12.0);
    if after.insts.len() > MAX_REGION_INSTS {
        note(format!(
            "{block} is too long to draw. It goes from {} cycles to {}.",
            before.cycles, after.cycles
        ))
    } else if is_same {
        timeline(&format!("{block}, left in order"), after, scale, "")
    } else {
        timeline(&format!("{block}, as selected"), before, scale, "")
            + &timeline(&format!("{block}, as scheduled"), after, scale, "moved")
    }
}

/// A row for each instruction, with `scale` pixels to a cycle.
fn timeline(title: &str, schedule: &Schedule, scale: f64, class: &str) -> String {
    let (left, top) = ((MAX_INST_CHARS + 1) as f64 * CHAR_WIDTH, 1.5 * LINE_HEIGHT);
    let bottom = top + schedule.insts.len() as f64 * LINE_HEIGHT;
    let title = format!("{title}: {} cycles", schedule.cycles);
    let mut content = format!(r#"<text class="label" y="16">{}</text>"#, encode_text(&title));
    for cycle in (0..=schedule.cycles).step_by((8.0 / scale).ceil() as usize) {
        _ = write!(
            content,
            r#"<path class="grid" d="M {:.1} {top} V {bottom}"/>"#,
            left + f64::from(cycle) * scale
        );
    }
    for (row, inst) in schedule.insts.iter().enumerate() {
        let (y, text) = (top + row as f64 * LINE_HEIGHT, shorten(&inst.text, MAX_INST_CHARS));
        let (x, width) =
            (left + f64::from(inst.cycle - 1) * scale, (f64::from(inst.latency) * scale).max(2.0));
        let hint = format!(
            "<title>{}\nstarts in cycle {}, and takes {}</title>",
            encode_text(&inst.text),
            inst.cycle,
            inst.latency
        );
        let bar = format!(
            r#"<rect class="bar {class}" x="{x:.1}" y="{}" width="{width:.1}" height="10" rx="2"/>"#,
            y + 3.0
        );
        _ = write!(content, r#"<g>{hint}<text y="{}">{}</text>{bar}</g>"#, y + 12.0, encode_text(&text));
    }
    svg(Point::zero(), Point::new(left + TIMELINE_WIDTH + 2.0, bottom + 6.0), &content)
}

pub fn interference(rounds: &[Interference]) -> String {
    let round = |(index, graph)| {
        let caption = note(format!("Round {}{}", index + 1, if index > 0 { ", after spilling" } else { "" }));
        if rounds.len() > 1 { caption + &circle(graph) } else { circle(graph) }
    };
    rounds.iter().enumerate().map(round).collect()
}

/// On a circle, since layers suit only edges that have a direction.
fn circle(Interference { values, edges, copies }: &Interference) -> String {
    let count = values.len();
    match count {
        0 => return note("No value needs a register."),
        1..=MAX_VALUES => {}
        _ => {
            return note(format!(
                "With {count} values, this is too large to draw. `kbackend --emit interference` writes it for Graphviz."
            ));
        }
    }
    let columns = values
        .iter()
        .map(|value| value.name.len().max(value.place().len() * 5 / 6).min(MAX_NAME_CHARS))
        .max();
    let size = Point::new(columns.unwrap_or(0) as f64 * CHAR_WIDTH + 10.0, 30.0);
    let radius = (count as f64 * (size.x + 14.0) / TAU).max(size.x);
    let centre = |index: usize| {
        let (sin, cos) = (TAU * index as f64 / count as f64).sin_cos();
        format!("{:.1} {:.1}", radius * sin, -radius * cos)
    };

    let mut content = String::new();
    for (pairs, class) in [(edges, "faint"), (copies, "true back")] {
        for &(a, b) in pairs {
            let (from, to) = (centre(a), centre(b));
            _ = write!(content, r#"<path class="edge {class}" data-ends="{a} {b}" d="M {from} L {to}"/>"#);
        }
    }
    let mut hues = HashMap::new();
    for (index, value) in values.iter().enumerate() {
        let (name, place) = (&value.name, value.place());
        // Steps of the golden angle keep any number of hues apart.
        let next_hue = 200 + hues.len() * 137;
        let (hue, class) =
            (*hues.entry(place).or_insert(next_hue), if value.register.is_none() { "spilled" } else { "" });
        _ = write!(
            content,
            r#"<g class="vertex {class}" data-vertex="{index}" style="--hue: {hue}" transform="translate({})"><rect x="{}" y="-15" width="{}" height="30" rx="8"/><text y="-1">{}</text><text class="faint" y="10">{}</text></g>"#,
            centre(index),
            -size.x / 2.0,
            size.x,
            encode_text(&shorten(name, MAX_NAME_CHARS)),
            encode_text(place),
        );
    }
    let extent = size.add(Point::splat(2.0 * radius + 8.0));
    svg(extent.scale(-0.5), extent, &content)
}
