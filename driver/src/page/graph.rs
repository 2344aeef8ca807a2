//! Draws boxes of text and arrows between them as SVG.

use std::fmt::Write;

use html_escape::encode_text;

use super::layers::{Layers, Spot, arrange};
use super::listing::{link, note, shorten};
use crate::explain::{Edge, Graph, Line};

/// These follow the font that `page.css` gives drawings.
pub const CHAR_WIDTH: f64 = 7.25;
pub const LINE_HEIGHT: f64 = 16.0;

const PADDING: f64 = 6.0;
const LAYER_GAP: f64 = 36.0;
/// How far the edge from a node to itself stands out.
const LOOP_WIDTH: f64 = 28.0;
const MAX_CHARS: usize = 44;

/// Nobody can follow a larger drawing.
const MAX_NODES: usize = 120;
const MAX_EDGES: usize = 400;

#[derive(Clone, Copy)]
struct Rectangle {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

pub fn draw(Graph { nodes, edges, kind }: &Graph) -> String {
    if nodes.len() > MAX_NODES || edges.len() > MAX_EDGES {
        return note(format!(
            "With {} blocks, this is too large to draw. `kir opt --emit {kind}` writes it for Graphviz.",
            nodes.len()
        ));
    }
    // An edge that leads back up is laid out as one that leads down.
    let ends = |edge: &Edge| (edge.from.min(edge.to), edge.from.max(edge.to));
    let (own_loops, mut edges): (Vec<Edge>, Vec<Edge>) = edges.iter().partition(|edge| edge.from == edge.to);
    edges.sort_by_key(ends);
    let mut widths: Vec<_> = nodes.iter().map(|lines| width(lines)).collect();
    own_loops.iter().for_each(|edge| widths[edge.from] += 2.0 * LOOP_WIDTH);
    let ends: Vec<_> = edges.iter().map(ends).collect();
    let layers = arrange(&widths, &ends);

    let mut tops = vec![0.0_f64; layers.nodes.iter().map(|spot| spot.layer + 2).max().unwrap_or(1)];
    for (spot, lines) in layers.nodes.iter().zip(nodes) {
        tops[spot.layer + 1] = tops[spot.layer + 1].max(height(lines) + LAYER_GAP);
    }
    (1..tops.len()).for_each(|layer| tops[layer] += tops[layer - 1]);
    let place = |(spot, lines): (&Spot, &Vec<Line>)| {
        let (width, height) = (width(lines), height(lines));
        Rectangle { left: spot.x - width / 2.0, top: tops[spot.layer], width, height }
    };
    let boxes: Vec<_> = layers.nodes.iter().zip(nodes).map(place).collect();

    let mut content = String::new();
    for (index, edge) in edges.iter().enumerate() {
        let port = |side| port(&layers, &ends, &boxes, index, side);
        let (upper, way) = (boxes[ends[index].0], &layers.ways[index]);
        let (mut x, mut y) = (port(Side::Bottom), upper.top + upper.height);
        let mut path = format!("M{x:.0} {y}");
        for (step, spot) in way.iter().enumerate().skip(1) {
            let next = if step + 1 == way.len() { port(Side::Top) } else { spot.x };
            let (top, middle) = (tops[spot.layer], tops[spot.layer] - LAYER_GAP / 2.0);
            // A piece of no length would leave an arrowhead without a direction.
            if y < top - LAYER_GAP {
                _ = write!(path, "V{}", top - LAYER_GAP);
            }
            _ = write!(path, "C{x:.0} {middle} {next:.0} {middle} {next:.0} {top}");
            (x, y) = (next, top);
        }
        write_edge(&mut content, edge, &path);
    }
    for edge in &own_loops {
        let Rectangle { left, top, width, height } = boxes[edge.from];
        let (right, middle) = (left + width, top + height / 2.0);
        write_edge(
            &mut content,
            edge,
            &format!("M{right:.0} {}c{LOOP_WIDTH} 12 {LOOP_WIDTH} -30 0 -18", middle + 9.0),
        );
    }
    boxes.iter().zip(nodes).for_each(|(&rectangle, lines)| write_node(&mut content, rectangle, lines));

    let sides = layers
        .nodes
        .iter()
        .zip(&widths)
        .flat_map(|(spot, width)| [spot.x - width / 2.0, spot.x + width / 2.0]);
    let sides = sides.chain(layers.ways.iter().flatten().map(|spot| spot.x));
    let (left, right) = sides.fold((f64::MAX, f64::MIN), |(left, right), x| (left.min(x), right.max(x)));
    let (width, height) = (right - left + 2.0 * PADDING, tops[tops.len() - 1] - LAYER_GAP + 2.0 * PADDING);
    // It shrinks to fit its pane, up to a point.
    let style = format!("--width: {width:.0}px; aspect-ratio: {width:.0} / {height}");
    let view = format!("{:.0} -{PADDING} {width:.0} {height}", left - PADDING);
    format!(r#"<svg viewBox="{view}" class="flow" style="{style}">{content}</svg>"#)
}

fn width(lines: &[Line]) -> f64 {
    let columns = lines.iter().map(|line| line.text.chars().count().min(MAX_CHARS)).max().unwrap_or(0);
    columns as f64 * CHAR_WIDTH + 2.0 * PADDING
}

fn height(lines: &[Line]) -> f64 {
    lines.len() as f64 * LINE_HEIGHT + 2.0 * PADDING
}

#[derive(Clone, Copy)]
enum Side {
    Top,
    Bottom,
}

/// Where an edge meets the top of its lower node or the bottom of its upper one. The edges of a side share
/// its width, in the order of where they are heading.
fn port(layers: &Layers, ends: &[(usize, usize)], boxes: &[Rectangle], edge: usize, side: Side) -> f64 {
    let meeting = |edge: usize| {
        let way = &layers.ways[edge];
        match side {
            Side::Top => (ends[edge].1, (way[way.len() - 2].x, edge)),
            Side::Bottom => (ends[edge].0, (way[1].x, edge)),
        }
    };
    let (node, heading) = meeting(edge);
    let sharing = || (0..ends.len()).map(meeting).filter(|&(other, _)| other == node);
    let before = sharing().filter(|&(_, other)| other < heading).count();
    boxes[node].left + boxes[node].width * (before + 1) as f64 / (sharing().count() + 1) as f64
}

/// `path` leads down the page.
fn write_edge(svg: &mut String, edge: &Edge, path: &str) {
    let outcome = edge.outcome.map_or("", |outcome| if outcome { " true" } else { " false" });
    let (back, head) =
        (if edge.closes_loop { " back" } else { "" }, if edge.to < edge.from { "start" } else { "end" });
    _ = write!(svg, r#"<path class="edge{outcome}{back} to-{head}" d="{path}"/>"#);
}

fn write_node(svg: &mut String, Rectangle { left, top, width, height }: Rectangle, lines: &[Line]) {
    _ = write!(
        svg,
        r#"<g class="node" transform="translate({left:.0} {top})"><rect width="{width}" height="{height}" rx="5"/>"#
    );
    for (index, line) in lines.iter().enumerate() {
        let (top, text) = (PADDING + index as f64 * LINE_HEIGHT, shorten(&line.text, MAX_CHARS));
        let hint = (text != line.text).then(|| format!("<title>{}</title>", encode_text(&line.text)));
        let band = format!(r#"<rect x="1" y="{top}" width="{}" height="{LINE_HEIGHT}"/>"#, width - 2.0);
        let text = format!(r#"<text x="{PADDING}" y="{}">{}</text>"#, top + 12.0, encode_text(&text));
        _ = write!(svg, "<g class=\"row\"{}>{band}{text}{}</g>", link(line.source), hint.unwrap_or_default());
    }
    *svg += "</g>";
}
