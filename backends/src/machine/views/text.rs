//! The views as text. Each instruction and each value has its source line beside it.

use std::fmt::Write;

use anyhow::Result;
use kir::ir::{ADDED_PREFIX, FuncId, Loc, Module};

use super::steps::*;

/// The kinds of `--emit` that [`text`] writes, in the order of the steps.
pub const KINDS: [&str; 6] = ["tiles", "dependences", "schedule", "liveness", "interference", "colouring"];

/// One for each register of a class, light enough to write on.
const FILLS: [&str; 16] = [
    "#8dd3c7", "#ffffb3", "#bebada", "#fdb462", "#80b1d3", "#b3de69", "#fccde5", "#d9d9d9", "#bc80bd",
    "#ccebc5", "#ffed6f", "#a6cee3", "#e5c494", "#66c2a5", "#c6b7f5", "#f4cae4",
];

/// A longer cell sticks out, so that one call with many arguments does not widen every row.
const MAX_COLUMN_WIDTH: usize = 56;

/// Leaves out the routines that the toolchain adds, since they are many and come from no source line.
pub fn of_own_functions(
    module: &Module,
    kind: &str,
    views: impl FnOnce(&[FuncId]) -> Result<Vec<FunctionView>>,
) -> Result<String> {
    let has_lines = module.functions.iter().any(|function| function.first_loc().is_known());
    let (own, added): (Vec<_>, Vec<_>) = module.functions.indices().partition(|&id| {
        let function = &module.functions[id];
        if has_lines { function.first_loc().is_known() } else { !function.name.starts_with(ADDED_PREFIX) }
    });
    let mut text = text(module, kind, &views(&own)?);
    if !added.is_empty() {
        let names: Vec<_> = added.iter().map(|&id| module.functions[id].name.as_str()).collect();
        _ = writeln!(text, "# These have no source lines, and --function shows them: {}", names.join(", "));
    }
    Ok(text)
}

/// `kind` is one of [`KINDS`].
pub fn text(module: &Module, kind: &str, views: &[FunctionView]) -> String {
    let mut writer = Writer { module, out: String::new() };
    for view in views {
        if kind == "interference" {
            (1..).zip(&view.interference).for_each(|(round, graph)| writer.dot(&view.name, round, graph));
            continue;
        }
        writer.say(format!("func @{}", view.name));
        match kind {
            "tiles" => writer.tiles(view),
            "dependences" | "schedule" if view.schedules.is_empty() => {
                writer.say(FunctionView::NOTHING_SCHEDULED)
            }
            "dependences" => {
                view.schedules.iter().for_each(|region| writer.table(&region.dependence_table()))
            }
            "schedule" => writer.schedules(view),
            _ if view.liveness.is_empty() => writer.say(FunctionView::TOO_LARGE),
            "liveness" => writer.rounds(&view.liveness, Writer::liveness),
            _ => writer.rounds(&view.colouring, |writer, tables| {
                tables.iter().for_each(|table| writer.table(table))
            }),
        }
        writer.say("");
    }
    writer.out
}

/// That of an imported file has the file's name before it.
pub fn line(module: &Module, loc: Loc) -> String {
    match module.locate(loc) {
        Some((file @ 1.., loc)) => {
            let name = module.sources[file].path.rsplit('/').next().unwrap_or_default();
            format!("{}:{}", name.replace(char::is_control, "?"), loc.line)
        }
        _ if loc.is_known() => loc.line.to_string(),
        _ => String::new(),
    }
}

struct Writer<'a> {
    module: &'a Module,
    out: String,
}

impl Writer<'_> {
    fn say(&mut self, line: impl AsRef<str>) {
        self.out.extend([line.as_ref().trim_end(), "\n"]);
    }

    fn line(&self, loc: Loc) -> String {
        line(self.module, loc)
    }

    /// Columns of numbers are set flush right.
    fn columns(&mut self, header: &[&str], rows: &[Vec<String>]) {
        let layout = (0..header.len()).map(|column| {
            let cells = || rows.iter().filter_map(|row| row.get(column));
            let width = cells().map(String::len).fold(header[column].len(), usize::max);
            (width.min(MAX_COLUMN_WIDTH), cells().all(|cell| cell.is_empty() || cell.parse::<f32>().is_ok()))
        });
        let (layout, header): (Vec<_>, Vec<_>) =
            (layout.collect(), header.iter().map(ToString::to_string).collect());
        for row in [&header].into_iter().chain(rows) {
            let cell = |(cell, &(width, is_number)): (&String, &(usize, bool))| {
                if is_number { format!("  {cell:>width$}") } else { format!("  {cell:width$}") }
            };
            self.say(row.iter().zip(&layout).map(cell).collect::<String>());
        }
    }

    fn table(&mut self, Table { caption, header, rows }: &Table) {
        self.say(caption);
        let row = |(loc, cells): &(Loc, Vec<String>)| [&[self.line(*loc)], &cells[..]].concat();
        self.columns(&[&["line"], *header].concat(), &rows.iter().map(row).collect::<Vec<_>>());
    }

    fn rounds<R>(&mut self, rounds: &[R], write: impl Fn(&mut Self, &R)) {
        for (index, round) in rounds.iter().enumerate() {
            if rounds.len() > 1 {
                self.say(format!("\n{}", round_title(index)));
            }
            write(self, round);
        }
    }

    fn tiles(&mut self, view: &FunctionView) {
        let rows: Vec<_> = view.tile_lines().map(|(text, loc)| vec![self.line(loc), text]).collect();
        self.columns(&["line", "   cost  tile"], &rows);
    }

    fn schedules(&mut self, view: &FunctionView) {
        if view.keeps_order {
            self.say(FunctionView::KEEPS_ORDER);
        }
        for RegionSchedule { block, insts, before, after, reason, .. } in &view.schedules {
            self.say(format!("{block}: {reason}"));
            let [first, second] = [("before", before), ("after", after)].map(|(when, schedule)| {
                format!("{when}: cycles {}, stalls {}", schedule.cycles, schedule.stalls())
            });
            let cells = |&(index, cycle): &(usize, u32)| {
                [self.line(insts[index].loc), cycle.to_string(), insts[index].text.clone()]
            };
            let rows: Vec<_> = before
                .starts
                .iter()
                .zip(&after.starts)
                .map(|(old, new)| [cells(old), cells(new)].concat())
                .collect();
            self.columns(&["line", "cycle", &first, "line", "cycle", &second], &rows);
        }
    }

    fn liveness(&mut self, liveness: &Liveness) {
        let mut numbers = 1..;
        for block in &liveness.blocks {
            self.say(block.title());
            self.say(format!("  live in: {}", liveness.list(&block.live_in)));
            let row = |(inst, number): (&LiveInst, usize)| {
                vec![
                    self.line(inst.loc),
                    number.to_string(),
                    inst.text.clone(),
                    liveness.list(&inst.live_after),
                ]
            };
            let rows: Vec<_> = block.insts.iter().zip(&mut numbers).map(row).collect();
            self.columns(&["line", "#", "instruction", "live after it"], &rows);
            self.say(format!("  live out: {}", liveness.list(block.live_out())));
        }
        let sets = liveness.blocks.iter().flat_map(|block| &block.insts).map(|inst| &inst.live_after);
        let row = |(name, ranges): (&String, Vec<std::ops::RangeInclusive<usize>>)| {
            let ranges = ranges.iter().map(|range| match (range.start() + 1, range.end() + 1) {
                (first, last) if first == last => format!("#{first}"),
                (first, last) => format!("#{first}-{last}"),
            });
            vec![name.clone(), ranges.collect::<Vec<_>>().join(" ")]
        };
        let rows: Vec<_> = liveness.names.iter().zip(liveness.ranges(sets)).map(row).collect();
        if !rows.is_empty() {
            self.say("Live ranges:");
            self.columns(&["value", "live after"], &rows);
        }
    }

    /// The graph for Graphviz.
    fn dot(&mut self, function: &str, round: u32, Interference { values, edges, copies }: &Interference) {
        self.say(format!("graph \"{function}\" {{\n  label=\"@{function}, round {round}\";"));
        for (index, value) in values.iter().enumerate() {
            let (shape, fill) = match value.register {
                Some((_, number)) => ("ellipse", FILLS[usize::from(number) % FILLS.len()]),
                None => ("box", "#fb8072"),
            };
            let mut label = format!("{}\\n{}", value.name, value.place());
            if value.loc.is_known() {
                let line =
                    self.line(value.loc).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
                label += &format!("\\nline {line}");
            }
            self.say(format!(
                "  r{index} [label=\"{label}\", shape={shape}, style=filled, fillcolor=\"{fill}\"];"
            ));
        }
        edges.iter().for_each(|(a, b)| self.say(format!("  r{a} -- r{b};")));
        copies.iter().for_each(|(a, b)| self.say(format!("  r{a} -- r{b} [style=dashed];")));
        self.say("}");
    }
}
