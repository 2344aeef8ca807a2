//! The code of each block, beside a bar for each live range.

use std::fmt::Write;

use kir_backends::views::{LiveInst, Liveness};

use super::markup::{CHAR_WIDTH, caption, drawn, html, line_number, svg, tooltip_if_cut};
use crate::page::listing::link;

/// A longer block is drawn in parts, which keeps the names in sight and the columns few.
const MAX_ROWS: usize = 24;
const MAX_INST_CHARS: usize = 40;
const MAX_NAME_CHARS: usize = 14;
const ROW_HEIGHT: f64 = 17.0;
const COLUMN_WIDTH: f64 = 16.0;

pub fn draw(liveness: &Liveness) -> String {
    let mut page = String::new();
    let set =
        |title, values| format!(r#"<p class="live">live {title}: {}</p>"#, html(&liveness.list(values)));
    for block in &liveness.blocks {
        page.extend([caption(&block.title()), set("in", &block.live_in)]);
        let mut live_before = &block.live_in;
        for insts in block.insts.chunks(MAX_ROWS) {
            page += &chart(liveness, live_before, insts);
            live_before = &insts[insts.len() - 1].live_after;
        }
        page += &set("out", block.live_out());
    }
    page
}

fn chart(liveness: &Liveness, live_before: &Vec<usize>, insts: &[LiveInst]) -> String {
    let ranges = liveness.ranges([live_before].into_iter().chain(insts.iter().map(|inst| &inst.live_after)));
    let columns: Vec<_> =
        liveness.names.iter().zip(ranges).filter(|(_, ranges)| !ranges.is_empty()).collect();
    let margin = insts.iter().map(|inst| line_number(inst.loc.line).len()).fold(3, usize::max);
    let text_chars = insts.iter().map(|inst| inst.text.len().min(MAX_INST_CHARS)).max().unwrap_or(0);
    let name_chars = columns.iter().map(|(name, _)| name.len().min(MAX_NAME_CHARS)).max().unwrap_or(0);
    let left = (margin + text_chars + 3) as f64 * CHAR_WIDTH;
    let (width, height) = (left + columns.len() as f64 * COLUMN_WIDTH, insts.len() as f64 * ROW_HEIGHT);

    let mut content = String::new();
    for (row, inst) in insts.iter().enumerate() {
        let (y, line) = (row as f64 * ROW_HEIGHT, inst.loc.line);
        _ = write!(
            content,
            r#"<g class="row"{}><rect y="{y}" width="{width:.0}" height="{ROW_HEIGHT}"/>{}<text y="{}">{:>margin$}  {}</text></g>"#,
            link(line),
            tooltip_if_cut(&inst.text, MAX_INST_CHARS),
            y + 13.0,
            line_number(line),
            drawn(&inst.text, MAX_INST_CHARS),
        );
    }
    let centre = |column: usize| left + (column as f64 + 0.5) * COLUMN_WIDTH;
    let rules: String =
        (0..columns.len()).map(|column| format!("M {:.0} 0 V {height}", centre(column))).collect();
    _ = write!(content, r#"<path class="grid" d="{rules}"/>"#);
    for (column, (name, ranges)) in columns.iter().enumerate() {
        let x = centre(column);
        // Point 0 is before the first row. A bar starts in the row that writes and ends in the one that reads.
        let middle = |point: usize| ((point as f64 - 0.5) * ROW_HEIGHT).clamp(0.0, height);
        let bars = ranges.iter().map(|range| {
            let (is_written, is_read) = (*range.start() > 0, *range.end() < insts.len());
            let (from, to) = (middle(*range.start()), middle(range.end() + 1));
            format!("M 0 {} V {}", from + f64::from(is_written) * 2.0, to - f64::from(is_read) * 2.0)
        });
        _ = write!(
            content,
            r#"<g class="range" transform="translate({x:.0})">{}<path d="{}"/><text transform="rotate(-90)" x="4" y="4">{}</text></g>"#,
            tooltip_if_cut(name, MAX_NAME_CHARS),
            bars.collect::<String>(),
            drawn(name, MAX_NAME_CHARS),
        );
    }
    let top = (name_chars as f64 * CHAR_WIDTH + 6.0).ceil();
    svg([0.0, -top], [width, top + height], &content)
}
