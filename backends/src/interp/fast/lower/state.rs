//! Where everything lies among the cells, and what is known of the function that is being lowered.

use index_vec::index_vec;
use kir::analysis::{CallGraph, Cfg, Liveness, References, SparseSet};
use kir::ir::*;
use rustc_hash::FxHashMap;

use crate::interp::fast::action::Action;
use crate::interp::fast::code::Cell;
use crate::interp::fast::writer::{Label, Writer};

/// Lists of live registers can add up to the square of a function's size. Once they have taken this
/// much for each instruction, the remaining calls save all registers instead.
const MAX_LISTED_PER_INST: usize = 64;

/// What more than one function uses.
pub struct Layout<'r, 'p> {
    pub module: &'p Module,
    pub references: &'r References,
    pub calls: CallGraph,
    /// The cell of the first global.
    pub globals: Cell,
    /// The cell with the length of the first array.
    pub lengths: Cell,
    /// The cell of each function's first register.
    pub frames: IndexVec<FuncId, Cell>,
    /// The cells that carry the arguments of an indirect call, and the results after the first.
    carriers: Vec<Cell>,
    /// The label of the first function.
    entries: Label,
    /// The label at which an indirect call enters the function with the first number.
    indirect_entries: Label,
    /// The jump table of the functions of one signature, by the first of their numbers and their count.
    tables: FxHashMap<(u32, usize), u64>,
}

impl<'r, 'p> Layout<'r, 'p> {
    pub fn new(module: &'p Module, references: &'r References, out: &mut Writer) -> Self {
        Self {
            module,
            references,
            calls: CallGraph::of(module),
            globals: out.cells(module.globals.iter().map(|global| bits(global.initial, references))),
            lengths: out.cells(module.arrays.iter().map(|array| array.len)),
            frames: module
                .functions
                .iter()
                .map(|function| out.cells(function.regs.iter().map(|_| 0)))
                .collect(),
            carriers: Vec::new(),
            entries: out.labels(module.functions.len()),
            indirect_entries: out.labels(references.table.len()),
            tables: FxHashMap::default(),
        }
    }

    pub fn entry(&self, function: FuncId) -> Label {
        self.entries + function.index()
    }

    /// Only a function that is referred to has one.
    pub fn indirect_entry(&self, function: FuncId) -> Option<Label> {
        let place = self.references.number(Const::func(function)).checked_sub(1)?;
        Some(self.indirect_entries + place as usize)
    }

    /// The first number that a call with this signature accepts, and the jump table that starts with it.
    pub fn table(&mut self, signature: &Signature, out: &mut Writer) -> (u32, u64) {
        let run = self.references.run(signature);
        let targets = run.clone().map(|number| self.indirect_entries + (number - 1) as usize);
        (run.start, *self.tables.entry((run.start, run.len())).or_insert_with(|| out.table(targets)))
    }
}

/// What a cell holds for `value`.
fn bits(value: Const, references: &References) -> u64 {
    if value.ty() == Type::Func { references.number(value).into() } else { value.bits() }
}

/// What the calls of the block at hand must save, where they may lead back into its function.
pub struct Saves {
    /// For each call, from the last to the first. `None` is all registers.
    pub lists: Vec<Option<Vec<Reg>>>,
    pub budget: usize,
    pub live: SparseSet<Reg>,
}

pub struct Lowering<'l, 'r, 'p> {
    pub layout: &'l mut Layout<'r, 'p>,
    pub out: &'l mut Writer<'p>,
    pub id: FuncId,
    pub function: &'p Function,
    pub cfg: Cfg,
    pub liveness: Liveness,
    pub saves: Saves,
    /// The label of the first block.
    blocks: Label,
    /// How many operands read each register.
    reads: IndexVec<Reg, u32>,
}

impl<'l, 'r, 'p> Lowering<'l, 'r, 'p> {
    pub fn new(layout: &'l mut Layout<'r, 'p>, out: &'l mut Writer<'p>, id: FuncId) -> Self {
        let function = &layout.module.functions[id];
        let cfg = Cfg::of(function);
        let mut reads = index_vec![0; function.regs.len()];
        function.for_each_operand(|operand| operand.as_reg().into_iter().for_each(|reg| reads[reg] += 1));
        let (blocks, liveness) = (out.labels(function.blocks.len()), Liveness::of(function, &cfg));
        let live = SparseSet::new(function.regs.len());
        let saves = Saves { lists: Vec::new(), budget: MAX_LISTED_PER_INST * function.size(), live };
        Self { layout, out, id, function, cfg, liveness, saves, blocks, reads }
    }

    pub fn label(&self, block: BlockId) -> Label {
        self.blocks + block.index()
    }

    pub fn reg(&self, reg: Reg) -> Cell {
        self.layout.frames[self.id] + reg.raw()
    }

    pub fn bits(&self, value: Const) -> u64 {
        bits(value, self.layout.references)
    }

    pub fn cell(&mut self, operand: Operand) -> Cell {
        match operand {
            Operand::Reg(reg) => self.reg(reg),
            Operand::Const(value) => self.out.constant(self.bits(value)),
        }
    }

    pub fn cells<const N: usize>(&mut self, operands: [Operand; N]) -> [Cell; N] {
        operands.map(|operand| self.cell(operand))
    }

    pub fn carrier(&mut self, index: usize) -> Cell {
        while self.layout.carriers.len() <= index {
            self.layout.carriers.push(self.out.cells([0]));
        }
        self.layout.carriers[index]
    }

    /// Whether `reader` is `reg`, and the only operand that is. Then the value need not be kept.
    pub fn is_only_reader(&self, reader: Operand, reg: Reg) -> bool {
        reader == reg.into() && self.reads[reg] == 1
    }

    pub fn copy_cell(&mut self, dst: Cell, src: Cell, ty: Type) {
        if src != dst {
            self.out.emit(if ty == Type::F64 { Action::CopyFloat } else { Action::CopyWord }, dst, &[src]);
        }
    }

    pub fn copy(&mut self, dst: Cell, src: Operand) {
        let from = self.cell(src);
        self.copy_cell(dst, from, self.function.type_of(src));
    }
}
