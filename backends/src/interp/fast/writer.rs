//! Collects ops, gives out cells, labels and tables, and resolves the jumps at the end.

use index_vec::define_index_type;
use kir::ir::{FuncId, IndexVec, Loc};
use rustc_hash::FxHashMap;

use super::action::Action;
use super::code::{Cell, Code, Draft, MAX_RUN, Rare, SPARE};

define_index_type! { pub struct Label = u32; }

/// Until `finish`, targets and the entries of tables are labels.
pub struct Writer<'p> {
    code: Code<'p>,
    constants: FxHashMap<u64, Cell>,
    /// The index of each label's op.
    labels: IndexVec<Label, Option<u32>>,
    /// The ops since the last that always jumps.
    run: usize,
    /// The words on the stack after the last op.
    saved: u32,
    /// Where the next op comes from.
    pub function: FuncId,
    pub loc: Loc,
}

impl<'p> Writer<'p> {
    pub fn new(function: FuncId) -> Self {
        let code = Code { cells: vec![0; SPARE as usize + 1], ..Code::default() };
        Self {
            code,
            constants: FxHashMap::default(),
            labels: IndexVec::new(),
            run: 0,
            saved: 0,
            function,
            loc: Loc::NONE,
        }
    }

    /// The first of some new cells in a row.
    pub fn cells(&mut self, contents: impl IntoIterator<Item = u64>) -> Cell {
        let first = self.code.cells.len();
        self.code.cells.extend(contents);
        assert!(self.code.cells.len() < Cell::MAX as usize, "cells have 32-bit indices");
        first as Cell
    }

    pub fn constant(&mut self, bits: u64) -> Cell {
        // Round floats differ only in their high bits, which a multiplicative hash would lose.
        let key = bits ^ (bits >> 32);
        let cell = self.constants.get(&key).copied().unwrap_or_else(|| self.cells([bits]));
        self.constants.insert(key, cell);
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

    /// The number of a new jump table.
    pub fn table(&mut self, targets: impl IntoIterator<Item = Label>) -> u64 {
        self.code.tables.push(targets.into_iter().map(Label::raw).collect());
        self.code.tables.len() as u64 - 1
    }

    pub fn emit(&mut self, action: Action, dst: Cell, args: &[Cell]) {
        self.push(Draft::new(action, dst, args));
    }

    pub fn emit_jump(&mut self, draft: Draft, target: Label) {
        self.push(Draft { number: target.raw(), ..draft });
    }

    pub fn jump(&mut self, target: Label) {
        self.emit_jump(Draft::new(Action::Jump, SPARE, &[]), target);
    }

    pub fn emit_rare(&mut self, rare: Rare<'p>) {
        self.push(Draft { number: self.code.rare.len() as u32, ..Draft::new(Action::Rare, SPARE, &[]) });
        self.code.rare.push(rare);
    }

    pub fn emit_maths(&mut self, function: fn(f64, f64) -> f64, dst: Cell, args: &[Cell]) {
        self.push(Draft { number: self.code.maths.len() as u32, ..Draft::new(Action::Maths, dst, args) });
        self.code.maths.push(function);
    }

    pub fn push(&mut self, draft: Draft) {
        let draft = Draft { saved: self.saved, ..draft };
        self.saved = draft.saved_after().expect("only what was saved is restored");
        self.code.drafts.push(draft);
        self.code.places.push((self.function, self.loc));
        self.run = if draft.action.work().falls_through() { self.run + 1 } else { 0 };
        if self.run == MAX_RUN {
            let next = self.labels(1);
            self.jump(next);
            self.place(next);
        }
    }

    pub fn finish(self) -> Code<'p> {
        let Self { mut code, labels, .. } = self;
        let jumps = code.drafts.iter_mut().filter(|draft| draft.target().is_some());
        for target in jumps.map(|draft| &mut draft.number).chain(code.tables.iter_mut().flatten()) {
            *target = labels[Label::from_raw(*target)].expect("every label that is used is placed");
        }
        code
    }
}
