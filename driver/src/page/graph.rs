//! Draws boxes of text and arrows between them as SVG. The `layout` crate places them in layers.

use std::fmt::Write;

use crate::explain::{Edge, Graph, Line};
use html_escape::encode_text;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::listing::{link, note, shorten};

/// These follow the font that `page.css` gives drawings.
pub const CHAR_WIDTH: f64 = 7.25;
pub const LINE_HEIGHT: f64 = 16.0;

const PADDING: f64 = 6.0;
const SPACING: Point = Point { x: 30.0, y: 40.0 };
const MAX_CHARS: usize = 44;

/// The layout takes time with the cube of a layer's width, in which each passing edge counts.
const MAX_NODES: usize = 120;
const MAX_EFFORT: usize = 200_000;

pub fn draw(Graph { nodes, edges, kind }: &Graph) -> String {
    lay_out(nodes, edges.clone()).unwrap_or_else(|| {
        note(format!(
            "With {} blocks, this is too large to draw. `kir opt --emit {kind}` writes it for Graphviz.",
            nodes.len()
        ))
    })
}

/// For `page.css`.
fn class(edge: &Edge) -> String {
    let outcome = edge.outcome.map(|outcome| if outcome { "true" } else { "false" });
    Vec::from_iter(outcome.into_iter().chain(edge.closes_loop.then_some("back"))).join(" ")
}

/// None if the graph is too large.
fn lay_out(nodes: &[Vec<Line>], mut edges: Vec<Edge>) -> Option<String> {
    // The crate searches every path for a cycle whenever it gets an edge, in exponential time. It
    // finds none at once if each edge points to a node that has no edges out of it yet.
    edges.sort_by_key(|edge| edge.from.min(edge.to));
    if nodes.len() > MAX_NODES || effort(nodes.len(), &edges) > MAX_EFFORT {
        return None;
    }
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    graph.dag.set_validate(false);
    let handles: Vec<_> = nodes.iter().map(|lines| graph.add_node(element(lines))).collect();
    // It would draw an edge that goes straight back on top of the one that came.
    let returns = |edge: &&Edge| {
        edge.to <= edge.from && edges.iter().any(|other| (other.from, other.to) == (edge.to, edge.from))
    };
    let (returning, others): (Vec<_>, Vec<_>) = edges.iter().partition(returns);
    for edge @ &Edge { from, to, .. } in others {
        let arrow = Arrow::simple_with_properties("", class(edge));
        graph.add_edge(
            if from < to { arrow } else { arrow.reverse() },
            handles[from.min(to)],
            handles[from.max(to)],
        );
    }
    let mut canvas = Canvas::new();
    graph.do_it(false, false, false, &mut canvas);
    for edge in returning {
        canvas.side_edge(graph.pos(handles[edge.from]), graph.pos(handles[edge.to]), &class(edge));
    }
    handles.iter().zip(nodes).for_each(|(&handle, lines)| canvas.node(graph.pos(handle), lines));
    Some(canvas.finish())
}

fn effort(node_count: usize, edges: &[Edge]) -> usize {
    let spans = edges.iter().map(|edge| (edge.from.min(edge.to), edge.from.max(edge.to)));
    let (mut layer, mut widths) = (vec![0; node_count], vec![0usize; node_count]);
    for (upper, lower) in spans.clone().filter(|(upper, lower)| upper != lower) {
        layer[lower] = layer[lower].max(layer[upper] + 1);
    }
    let passing = spans.flat_map(|(upper, lower)| layer[upper] + 1..layer[lower]);
    passing.chain(layer.iter().copied()).for_each(|layer| widths[layer] += 1);
    widths.iter().map(|width| width.pow(3)).sum::<usize>().max(edges.len().pow(2))
}

fn element(lines: &[Line]) -> Element {
    let columns = lines.iter().map(|line| line.text.chars().count().min(MAX_CHARS)).max().unwrap_or(0);
    let size = Point::new(columns as f64 * CHAR_WIDTH, lines.len() as f64 * LINE_HEIGHT)
        .add(Point::splat(2.0 * PADDING));
    let mut element =
        Element::create(ShapeKind::new_box(""), StyleAttr::simple(), Orientation::TopToBottom, size);
    element.pos = Position::new(Point::zero(), size, Point::zero(), SPACING);
    element
}

/// An `<svg>` that shows the rectangle from `corner` on. It shrinks to fit its pane, up to a point.
pub fn svg(corner: Point, size: Point, content: &str) -> String {
    let (Point { x, y }, Point { x: width, y: height }) = (corner, size);
    format!(
        r#"<svg viewBox="{x:.0} {y:.0} {width:.0} {height:.0}" style="--width: {width:.0}px">{content}</svg>"#
    )
}

struct Canvas {
    content: String,
    top_left: Point,
    bottom_right: Point,
}

impl Canvas {
    fn new() -> Self {
        Self {
            content: String::new(),
            top_left: Point::splat(f64::MAX),
            bottom_right: Point::splat(f64::MIN),
        }
    }

    /// Makes room for `point`, and spells it.
    fn at(&mut self, Point { x, y }: Point) -> String {
        self.top_left = Point::new(self.top_left.x.min(x), self.top_left.y.min(y));
        self.bottom_right = Point::new(self.bottom_right.x.max(x), self.bottom_right.y.max(y));
        format!("{x:.1} {y:.1}")
    }

    fn node(&mut self, position: Position, lines: &[Line]) {
        let ((top_left, bottom_right), Point { x: width, y: height }) =
            (position.bbox(false), position.size(false));
        self.at(bottom_right);
        let corner = self.at(top_left);
        let svg = &mut self.content;
        _ = write!(
            svg,
            r#"<g class="node" transform="translate({corner})"><rect width="{width}" height="{height}" rx="5"/>"#
        );
        for (index, line) in lines.iter().enumerate() {
            let (top, text) = (PADDING + index as f64 * LINE_HEIGHT, shorten(&line.text, MAX_CHARS));
            let band = format!(r#"<rect x="1" y="{top}" width="{}" height="{LINE_HEIGHT}"/>"#, width - 2.0);
            let hint = (text != line.text).then(|| format!("<title>{}</title>", encode_text(&line.text)));
            let text = format!(r#"<text x="{PADDING}" y="{}">{}</text>"#, top + 12.0, encode_text(&text));
            let text = text + &hint.unwrap_or_default();
            _ = write!(svg, "<g class=\"row\"{}>{band}{text}</g>", link(line.source));
        }
        *svg += "</g>";
    }

    /// Goes round the right of both nodes.
    fn side_edge(&mut self, from: Position, to: Position, class: &str) {
        let start = Point::new(from.right(false), from.center().y + 9.0);
        let end = Point::new(to.right(false), to.center().y - 9.0);
        let bend = start.x.max(end.x) + 28.0;
        let points = [start, Point::new(bend, start.y + 12.0), Point::new(bend, end.y - 12.0), end];
        let [a, b, c, d] = points.map(|point| self.at(point));
        _ = write!(self.content, r#"<path class="edge {class} to-end" d="M {a} C {b} {c} {d}"/>"#);
    }

    fn finish(self) -> String {
        let margin = Point::splat(PADDING);
        svg(
            self.top_left.sub(margin),
            self.bottom_right.sub(self.top_left).add(margin.scale(2.0)),
            &self.content,
        )
    }
}

/// Takes only the arrows, since the crate centres text and we want lines of code.
impl RenderBackend for Canvas {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        (at_start, _): (bool, bool),
        _: &StyleAttr,
        class: Option<String>,
        _: &str,
    ) {
        let pairs: Vec<_> = path.iter().map(|&(first, second)| (self.at(first), self.at(second))).collect();
        let mut curve = format!("M {} C {} {} {}", pairs[0].0, pairs[0].1, pairs[1].0, pairs[1].1);
        curve.extend(pairs[2..].iter().map(|(control, point)| format!(" S {control} {point}")));
        let (class, head) = (class.unwrap_or_default(), if at_start { "to-start" } else { "to-end" });
        _ = write!(self.content, r#"<path class="edge {class} {head}" d="{curve}"/>"#);
    }

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>, _: Option<ClipHandle>) {}
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}
    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}
    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}
    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
