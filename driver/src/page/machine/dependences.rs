//! The dependence graph of a region, and a table that says the same in words.

use std::fmt::Write;

use kir_backends::views::{Dependence, RegionSchedule};

use super::markup::{CHAR_WIDTH, caption, drawn, svg, table, tooltip};
use crate::page::layers::{Layers, Spot, arrange};
use crate::page::listing::{link, note};

const MAX_NODES: usize = 48;
const MAX_EDGES: usize = 120;
const MAX_LABEL_CHARS: usize = 16;
const NODE_HEIGHT: f64 = 20.0;
const LAYER_HEIGHT: f64 = 56.0;

pub fn draw(region: &RegionSchedule) -> String {
    let pairs: Vec<_> = region.dependences.chunk_by(|a, b| (a.from, a.to) == (b.from, b.to)).collect();
    let graph = match pairs.len() {
        0 => String::new(),
        1..=MAX_EDGES if region.insts.len() <= MAX_NODES => graph(region, &pairs),
        count => note(format!(
            "With {} instructions and {count} edges, this has only its table.",
            region.insts.len()
        )),
    };
    let facts = region.dependence_table();
    caption(&facts.caption) + &graph + &table(&facts)
}

/// Each of `pairs` has all the dependences between two instructions.
fn graph(RegionSchedule { insts, .. }: &RegionSchedule, pairs: &[&[Dependence]]) -> String {
    let labels: Vec<_> = (1..).zip(insts).map(|(number, inst)| format!("#{number} {}", inst.label)).collect();
    let columns = labels
        .iter()
        .zip(insts)
        .map(|(label, inst)| label.len().min(MAX_LABEL_CHARS) + inst.priority.to_string().len() + 1);
    let widths: Vec<_> = columns.map(|columns| columns as f64 * CHAR_WIDTH + 10.0).collect();
    let ends: Vec<_> = pairs.iter().map(|pair| (pair[0].from, pair[0].to)).collect();
    let Layers { nodes, ways } = arrange(&widths, &ends);

    let (mut content, mut delays) = (String::new(), String::new());
    for (pair, way) in pairs.iter().zip(&ways) {
        let binding = pair.iter().max_by_key(|edge| edge.delay).expect("a pair has a dependence");
        let hint = tooltip(&pair.iter().map(Dependence::describe).collect::<Vec<_>>().join("\n"));
        let (Dependence { from, to, kind, delay, .. }, path) = (binding, path(way));
        _ = write!(
            content,
            r#"<path class="edge to-end on-{kind}" data-ends="{from} {to}" d="{path}">{hint}</path>"#
        );
        let (x, y) = ((way[0].x + way[1].x) / 2.0, top(way[0]) + (NODE_HEIGHT + LAYER_HEIGHT) / 2.0 + 2.0);
        let label = if *kind == "true" { delay.to_string() } else { kind.to_string() };
        _ = write!(delays, r#"<text class="delay" x="{x:.0}" y="{y:.0}">{label}</text>"#);
    }
    content += &delays;
    for (index, (inst, &spot)) in insts.iter().zip(&nodes).enumerate() {
        let hint = tooltip(&format!("{}\nlatency {}, priority {}", inst.text, inst.latency, inst.priority));
        _ = write!(
            content,
            r#"<g class="vertex" data-vertex="{index}"{} transform="translate({:.0} {})">{hint}<rect x="{}" width="{}" height="{NODE_HEIGHT}" rx="6"/><text y="14">{} <tspan class="priority">{}</tspan></text></g>"#,
            link(inst.loc.line),
            spot.x,
            top(spot),
            -widths[index] / 2.0,
            widths[index],
            drawn(&labels[index], MAX_LABEL_CHARS),
            inst.priority,
        );
    }
    let passing = ways.iter().flatten().map(|spot| (spot, &(6.0 * CHAR_WIDTH)));
    let (mut left, mut right, mut bottom) = (f64::MAX, f64::MIN, 0.0_f64);
    for (spot, width) in nodes.iter().zip(&widths).chain(passing) {
        (left, right) = (left.min(spot.x - width / 2.0), right.max(spot.x + width / 2.0));
        bottom = bottom.max(top(*spot) + NODE_HEIGHT);
    }
    svg([left - 3.0, -3.0], [right - left + 6.0, bottom + 6.0], &content)
}

fn top(spot: Spot) -> f64 {
    spot.layer as f64 * LAYER_HEIGHT
}

/// From the bottom of the first node to the top of the last.
fn path(way: &[Spot]) -> String {
    let mut path = format!("M {:.0} {}", way[0].x, top(way[0]) + NODE_HEIGHT);
    for (place, &spot) in way.iter().enumerate().skip(1) {
        _ = write!(path, " L {:.0} {}", spot.x, top(spot));
        if place + 1 < way.len() {
            _ = write!(path, " v {NODE_HEIGHT}");
        }
    }
    path
}
