//! The interference graph of a round. Its values stand on an oval that is as tall as they need, so that it
//! fits a pane at any size.

use std::collections::HashMap;
use std::fmt::Write;

use html_escape::encode_text;
use kir_backends::views::{Interference, figure};

use super::markup::{CHAR_WIDTH, drawn, svg, tooltip};
use crate::page::listing::{link, note};

const MAX_NAME_CHARS: usize = 16;
const NODE_HEIGHT: f64 = 30.0;
const ROW_HEIGHT: f64 = 38.0;
/// From the middle of the oval to the nearest nodes, and to the far side of the furthest.
const INNER_RADIUS: f64 = 24.0;
const OUTER_RADIUS: f64 = 210.0;
const MAX_BULGE: f64 = 110.0;

pub fn draw(Interference { values, edges, copies }: &Interference) -> String {
    if values.is_empty() {
        return note("No value needs a register.");
    }
    let columns = values.iter().map(|value| value.name.len().min(MAX_NAME_CHARS).max(value.place().len()));
    let (width, rows) = (columns.max().unwrap_or(0) as f64 * CHAR_WIDTH + 10.0, values.len().div_ceil(2));
    let bulge = (OUTER_RADIUS - INNER_RADIUS - width).min(MAX_BULGE);
    // The middle of the side that faces inwards. They go down the left and up the right.
    let port = |index: usize| {
        let (side, row) = if index < rows { (-1.0, index) } else { (1.0, 2 * rows - 1 - index) };
        let height = (2 * row + 1) as f64 / rows as f64 - 1.0;
        (side * (INNER_RADIUS + bulge * (1.0 - height * height)), row as f64 * ROW_HEIGHT)
    };

    let mut content = String::new();
    for (pairs, class) in [(edges, "faint"), (copies, "true back")] {
        for &(a, b) in pairs {
            let ((x1, y1), (x2, y2)) = (port(a), port(b));
            // An edge along one side bends inwards, clear of the nodes between its ends.
            let bend =
                if x1 * x2 > 0.0 { x1.signum() * (12.0 + (y1 - y2).abs() / 3.0).min(bulge) } else { 0.0 };
            let (x, y) = ((x1 + x2) / 2.0 - bend, (y1 + y2) / 2.0);
            _ = write!(
                content,
                r#"<path class="edge {class}" data-ends="{a} {b}" d="M {x1:.0} {y1} Q {x:.0} {y} {x2:.0} {y2}"/>"#
            );
        }
    }
    let mut hues = HashMap::new();
    for (index, value) in values.iter().enumerate() {
        let ((x, y), name, place) = (port(index), &value.name, value.place());
        // Steps of the golden angle keep any number of hues apart.
        let next_hue = 200 + hues.len() * 137;
        let (hue, class) = (
            *hues.entry(place).or_insert(next_hue),
            if value.register.is_none() { "spilled" } else { "coloured" },
        );
        _ = write!(
            content,
            r#"<g class="vertex {class}" data-vertex="{index}"{} style="--hue: {hue}" transform="translate({:.0} {y})">{}<rect x="{}" y="-15" width="{width}" height="{NODE_HEIGHT}" rx="8"/><text y="-2">{}</text><text class="place" y="11">{}</text></g>"#,
            link(value.loc.line),
            x + x.signum() * width / 2.0,
            tooltip(&format!("{name}: {place}, spill cost {}", figure(value.spill_cost))),
            -width / 2.0,
            drawn(name, MAX_NAME_CHARS),
            encode_text(place),
        );
    }
    let radius = INNER_RADIUS + bulge + width + 3.0;
    svg([-radius, -ROW_HEIGHT / 2.0], [2.0 * radius, rows as f64 * ROW_HEIGHT], &content)
}
