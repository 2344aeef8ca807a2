//! `--profile`: counts the steps of the plain interpreter, and sums them by function and by line.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kir::ir::{BlockId, Callee, FuncId, IndexVec, Loc, Module};
use kir_runtime::Ending;

use super::listing::Listing;
use super::plain::{Observer, Position};

/// Each table shows this many of its busiest rows.
const ROWS: usize = 50;

pub struct Profile<'m> {
    module: &'m Module,
    /// How often each instruction has run.
    counts: IndexVec<FuncId, IndexVec<BlockId, Vec<u64>>>,
    calls: IndexVec<FuncId, u64>,
    /// Whether the next step is the first of a call. Only then is it known where an indirect one went.
    is_calling: bool,
}

impl Observer for Profile<'_> {
    fn step(&mut self, at: Position) -> Result<(), Ending> {
        self.counts[at.function][at.block][at.index] += 1;
        self.calls[at.function] += u64::from(self.is_calling);
        let block = &self.module.functions[at.function].blocks[at.block];
        let call =
            block.insts.get(at.index).map_or(block.terminator.as_tail_call(), |inst| inst.kind.as_call());
        self.is_calling = call.is_some_and(|call| matches!(call.callee, Callee::Func(_) | Callee::Indirect));
        Ok(())
    }
}

impl<'m> Profile<'m> {
    pub fn new(module: &'m Module) -> Self {
        let counts = |function: &kir::ir::Function| {
            function.blocks.iter().map(|block| vec![0; block.insts.len() + 1]).collect()
        };
        let calls = module.functions.iter().map(|_| 0).collect();
        Self { module, counts: module.functions.iter().map(counts).collect(), calls, is_calling: true }
    }

    /// How often each instruction has run.
    pub fn counts(&self) -> impl Iterator<Item = (Position, u64)> {
        self.counts.iter_enumerated().flat_map(|(function, blocks)| {
            blocks.iter_enumerated().flat_map(move |(block, counts)| {
                counts
                    .iter()
                    .enumerate()
                    .map(move |(index, &count)| (Position { function, block, index }, count))
            })
        })
    }

    pub fn report(&self, listing: &Listing) -> String {
        let Self { module, calls, .. } = self;
        let mut steps: IndexVec<FuncId, u64> = module.functions.iter().map(|_| 0).collect();
        let mut lines = BTreeMap::new();
        for (at, count) in self.counts() {
            steps[at.function] += count;
            *lines.entry(at.loc(module).line).or_default() += count;
        }
        let total = steps.iter().sum();
        let function_row =
            |id: FuncId| format!("{:>12}  {}", calls[id], kir::abridge(&module.functions[id].name));
        let line_row = |line| match listing.quote(Loc { line, column: 1 }) {
            _ if line == 0 => "(none)".into(),
            Some(quote) => format!("{}: {quote}", listing.place_of_line(line)),
            None => listing.place_of_line(line),
        };
        let by_function = steps.iter_enumerated().map(|(id, &count)| (id, count));
        format!(
            "profile: {total} steps\n\n{}\n{}",
            table("       calls  function", by_function, total, function_row),
            table("line", lines, total, line_row)
        )
    }
}

/// The busiest come first, and equals stay in order.
fn table<K: Copy>(
    heading: &str,
    counts: impl IntoIterator<Item = (K, u64)>,
    total: u64,
    describe: impl Fn(K) -> String,
) -> String {
    let mut counts: Vec<_> = counts.into_iter().filter(|&(_, count)| count > 0).collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let row = |count: u64, what: String| {
        format!("{count:>12} {:>5.1}%  {what}\n", 100.0 * count as f64 / total as f64)
    };
    let (shown, rest) = counts.split_at(counts.len().min(ROWS));
    let mut text = format!("{:>12} {:>6}  {heading}\n", "steps", "share");
    text.extend(shown.iter().map(|&(key, count)| row(count, describe(key))));
    if !rest.is_empty() {
        text += &row(rest.iter().map(|&(_, count)| count).sum(), format!("({} more)", rest.len()));
    }
    text
}
