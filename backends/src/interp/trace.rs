//! `--trace`: each step of the plain interpreter with its result, under its source line.
//!
//! ```text
//! twice.kal:1: def twice(x) x + x;
//!     twice: %0 = fadd %x, %x  => 6.0
//!     twice: return %0  => 6.0
//! ```

use std::io::Write;

use kir::ir::{Const, FuncId, IndexVec, Module};
use kir::text::{Printer, push_const};
use kir_runtime::Ending;

use super::listing::Listing;
use super::plain::{Observer, Position};

pub struct Trace<'t, W> {
    module: &'t Module,
    listing: &'t Listing<'t>,
    /// Each is made when its function first runs.
    printers: IndexVec<FuncId, Option<Printer<'t>>>,
    /// The source line that was shown last.
    line: u32,
    /// The text of the step under way, which is written once its result is known.
    pending: String,
    has_result: bool,
    sink: W,
}

impl<'t, W: Write> Trace<'t, W> {
    pub fn new(module: &'t Module, listing: &'t Listing, sink: W) -> Self {
        let printers = module.functions.iter().map(|_| None).collect();
        Self { module, listing, printers, line: 0, pending: String::new(), has_result: false, sink }
    }

    /// Writes the step under way. The last one of a run waits for this.
    pub fn flush(&mut self) -> Result<(), Ending> {
        if !self.pending.is_empty() {
            self.pending.push('\n');
            self.sink.write_all(std::mem::take(&mut self.pending).as_bytes())?;
        }
        Ok(())
    }
}

impl<W: Write> Observer for Trace<'_, W> {
    fn step(&mut self, at: Position) -> Result<(), Ending> {
        self.flush()?;
        self.has_result = false;
        let loc = at.loc(self.module);
        if loc.is_known() && std::mem::replace(&mut self.line, loc.line) != loc.line {
            let quote = self.listing.quote(loc).map(|quote| format!(": {quote}")).unwrap_or_default();
            self.pending = format!("{}{quote}\n", self.listing.place_of_line(loc.line));
        }
        let function = &self.module.functions[at.function];
        let block = &function.blocks[at.block];
        let printer =
            self.printers[at.function].get_or_insert_with(|| Printer::within(self.module, function));
        match block.insts.get(at.index) {
            Some(inst) => printer.inst(function, &inst.kind),
            None => printer.terminator(&block.terminator),
        };
        self.pending +=
            &format!("    {}: {}", kir::abridge(&function.name), std::mem::take(&mut printer.out));
        Ok(())
    }

    fn result(&mut self, value: Const) {
        self.pending += if std::mem::replace(&mut self.has_result, true) { ", " } else { "  => " };
        push_const(&mut self.pending, self.module, value);
    }
}
