//! Collects ops, gives out cells and labels, and resolves the jumps at the end.

use index_vec::define_index_type;
use kir::ir::{Const, FuncId, IndexVec, Loc};
use rustc_hash::FxHashMap;

use super::code::{Action, Cell, Code, Draft, Site};
use super::dispatch::{LONGEST_RUN, distance};

define_index_type! { pub struct Label = u32; }

pub struct Assembler<'p> {
    code: Code<'p>,
    /// The cell after the arrays.
    first_cell: usize,
    constants: FxHashMap<u64, Cell>,
    /// The index of each label's op.
    labels: IndexVec<Label, Option<u32>>,
    /// Each entry of a jump table: its cell, the index of its switch, and where it leads.
    table_entries: Vec<(Cell, usize, Label)>,
    /// The ops since the last that always jumps.
    run: usize,
    /// Where the next op comes from.
    pub site: Site,
}

impl<'p> Assembler<'p> {
    pub fn new(first_cell: usize, function: FuncId) -> Self {
        Self {
            code: Code::default(),
            first_cell,
            constants: FxHashMap::default(),
            labels: IndexVec::new(),
            table_entries: Vec::new(),
            run: 0,
            site: Site { function, loc: Loc::NONE, saved: 0 },
        }
    }

    /// The first of some new cells in a row.
    pub fn cells(&mut self, contents: impl IntoIterator<Item = u64>) -> Cell {
        let first = self.first_cell + self.code.cells.len();
        self.code.cells.extend(contents);
        assert!(self.first_cell + self.code.cells.len() < Cell::MAX as usize, "cells have 32-bit indices");
        first as Cell
    }

    pub fn constant(&mut self, value: Const) -> Cell {
        let known = self.constants.get(&value.bits().swap_bytes()).copied();
        let cell = known.unwrap_or_else(|| self.cells([value.bits()]));
        // Round floats differ only in their high bits, which a multiplicative hash would lose.
        self.constants.insert(value.bits().swap_bytes(), cell);
        cell
    }

    /// The first of `count` new labels in a row.
    pub fn labels(&mut self, count: usize) -> Label {
        let first = self.labels.next_idx();
        self.labels.resize(first.index() + count, None);
        first
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label] = Some(self.code.drafts.len() as u32);
    }

    /// Appends an op. The arguments that are left out are 0.
    pub fn emit(&mut self, action: Action, dst: Cell, args: &[u32]) {
        self.push(action, dst, args, None);
    }

    pub fn emit_jump(&mut self, action: Action, dst: Cell, args: &[u32], target: Label) {
        self.push(action, dst, args, Some(target.raw()));
    }

    /// A switch on `value - least`, which takes the last of `targets` if that is out of range.
    pub fn emit_table(&mut self, value: Cell, least: i64, targets: &[Label]) {
        let least = self.constant(Const::i64(least));
        let table = self.cells(targets.iter().map(|_| 0));
        let switch = self.code.drafts.len();
        self.table_entries.extend((table..).zip(targets).map(|(cell, &target)| (cell, switch, target)));
        self.emit(Action::Switch, 0, &[value, least, table, targets.len() as u32 - 1]);
    }

    pub fn emit_trap(&mut self, reason: &'p str) {
        self.emit(Action::Trap, 0, &[0, 0, 0, self.code.trap_reasons.len() as u32]);
        self.code.trap_reasons.push(reason);
    }

    /// Until `finish`, a draft's target is a label.
    fn push(&mut self, action: Action, dst: Cell, given: &[u32], target: Option<u32>) {
        let mut args = [0; 4];
        args[..given.len()].copy_from_slice(given);
        self.code.drafts.push(Draft { action, dst, args, target, site: self.site });
        self.run = if action.falls_through() { self.run + 1 } else { 0 };
        if self.run == LONGEST_RUN {
            let next = self.labels(1);
            self.emit_jump(Action::Jump, 0, &[], next);
            self.place(next);
        }
    }

    pub fn finish(self) -> Code<'p> {
        let Self { mut code, labels, .. } = self;
        let index_of = |label: Label| labels[label].expect("every label that is used is placed");
        for draft in &mut code.drafts {
            draft.target = draft.target.map(|label| index_of(Label::from_raw(label)));
        }
        for (cell, switch, label) in self.table_entries {
            code.cells[cell as usize - self.first_cell] = distance(switch, index_of(label) as usize) as u64;
            code.table_targets.push(index_of(label));
        }
        code
    }
}
