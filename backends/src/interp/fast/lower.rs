//! From KIR to bytecode, in one pass over each function that the entry point can reach.
//!
//! ```text
//! %0 = add %sp, 1               AddMask   sp <- sp, 1, 0xffffff
//! %sp = and %0, 0xffffff
//! %a = load @memory[%sp]        Load(I64)  a <- sp
//! ```
//!
//! This module lays out the memory and lowers plain instructions. `calls` and `control` do the rest.

mod calls;
mod control;

use index_vec::index_vec;
use kir::Program;
use kir::analysis::{CallGraph, Cfg, Liveness};
use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

use super::assemble::{Assembler, Label};
use super::code::{Action, Cell, Code, Site};
use super::dispatch::has_rounding_instruction;

/// Where everything is that more than one function uses.
struct Layout<'p> {
    module: &'p Module,
    calls: CallGraph,
    arrays: IndexVec<ArrayId, Cell>,
    globals: Cell,
    /// The cell of each function's first register.
    frames: IndexVec<FuncId, Cell>,
    /// The label of the first function.
    entries: Label,
    /// Takes a result that no register is ready for.
    spare: Cell,
}

struct Lowering<'l, 'p> {
    layout: &'l Layout<'p>,
    out: &'l mut Assembler<'p>,
    id: FuncId,
    function: &'p Function,
    /// The label of the first block.
    blocks: Label,
    cfg: Cfg,
    liveness: Liveness,
    /// How many operands read each register.
    reads: IndexVec<Reg, u32>,
    saves: calls::Saves,
}

/// The arrays take the first cells, in order.
pub fn lower(program: &Program, entry: FuncId) -> Code<'_> {
    let mut elements = 0;
    let place = |array: &Array| {
        elements += array.len as usize;
        (elements - array.len as usize) as Cell
    };
    let arrays = program.arrays.iter().map(place).collect();
    let mut out = Assembler::new(elements, entry);
    let layout = Layout {
        module: program,
        calls: CallGraph::of(program),
        arrays,
        globals: out.cells(program.globals.iter().map(|global| global.initial.bits())),
        frames: program.functions.iter().map(|function| out.cells(function.regs.iter().map(|_| 0))).collect(),
        entries: out.labels(program.functions.len()),
        spare: out.cells([0]),
    };
    out.emit_jump(Action::Call(0), layout.spare, &[], layout.entries + entry.index());
    let success = out.constant(Const::i64(0));
    out.emit(Action::Exit, 0, &[success]);
    for (id, _) in program.reachable_functions().iter_enumerated().filter(|&(_, &is_reachable)| is_reachable)
    {
        lower_function(&layout, &mut out, id);
    }
    out.finish()
}

fn lower_function<'p>(layout: &Layout<'p>, out: &mut Assembler<'p>, id: FuncId) {
    let function = &layout.module.functions[id];
    let cfg = Cfg::of(function);
    let mut reads = index_vec![0; function.regs.len()];
    for block in &function.blocks {
        block.insts.iter().for_each(|inst| inst.kind.for_each_use(|reg| reads[reg] += 1));
        block
            .terminator
            .operands()
            .first()
            .copied()
            .and_then(Operand::as_reg)
            .into_iter()
            .for_each(|reg| reads[reg] += 1);
    }
    out.site = Site { function: id, loc: function.loc, saved: 0 };
    out.place(layout.entries + id.index());
    let (blocks, liveness) = (out.labels(function.blocks.len()), Liveness::of(function, &cfg));
    let saves = calls::Saves::new(function);
    let mut lowering = Lowering { layout, out, id, function, blocks, cfg, liveness, reads, saves };
    lowering.clear_registers();
    let order: Vec<_> = function.blocks.indices().filter(|&block| lowering.has_code(block)).collect();
    for (index, &block) in order.iter().enumerate() {
        lowering.out.place(lowering.label(block));
        lowering.block(block, order.get(index + 1).copied());
    }
}

impl<'p> Lowering<'_, 'p> {
    fn label(&self, block: BlockId) -> Label {
        self.blocks + block.index()
    }

    fn reg(&self, reg: Reg) -> Cell {
        self.layout.frames[self.id] + reg.raw()
    }

    fn cell(&mut self, operand: Operand) -> Cell {
        match operand {
            Operand::Reg(reg) => self.reg(reg),
            Operand::Const(value) => self.out.constant(value),
        }
    }

    /// Whether `reader` is `reg`, and the only operand that is. Then the value need not be kept.
    fn is_only_reader(&self, reader: Operand, reg: Reg) -> bool {
        reader == reg.into() && self.reads[reg] == 1
    }

    fn compute<const N: usize>(&mut self, action: Action, dst: Reg, operands: [Operand; N]) {
        let args = operands.map(|operand| self.cell(operand));
        self.out.emit(action, self.reg(dst), &args);
    }

    fn copy(&mut self, dst: Cell, src: Operand) {
        let from = self.cell(src);
        if from != dst {
            self.out.emit(Action::Copy(self.function.type_of(src)), dst, &[from]);
        }
    }

    /// The cells hold what the last call left, which matters only where it may be read.
    fn clear_registers(&mut self) {
        for reg in self.liveness.live_at_start().collect::<Vec<_>>() {
            if reg.index() >= self.function.param_count {
                self.copy(self.reg(reg), self.function.regs[reg].ty.zero().into());
            }
        }
    }

    /// Lowers `insts`, which are the first of `block`.
    fn insts(&mut self, block: BlockId, mut insts: &'p [Inst]) {
        self.plan_saves(block);
        while let Some((inst, rest)) = insts.split_first() {
            self.out.site.loc = inst.loc;
            if rest.first().is_some_and(|next| self.add_and_mask(&inst.kind, &next.kind)) {
                insts = &rest[1..];
            } else {
                self.inst(&inst.kind);
                insts = rest;
            }
        }
    }

    /// Lowers the two as one op, if they are an addition and a mask of its result.
    fn add_and_mask(&mut self, first: &InstKind, second: &InstKind) -> bool {
        let &InstKind::Binary { op: BinaryOp::And, dst, lhs: masked, rhs: mask } = second else {
            return false;
        };
        let &InstKind::Binary { op, dst: sum, lhs, rhs } = first else { return false };
        let addend = match (op, rhs) {
            (BinaryOp::Add, _) => rhs,
            (BinaryOp::Sub, Operand::Const(value)) => Operand::int(value.int().wrapping_neg()),
            _ => return false,
        };
        let is_overwritten = masked == sum.into() && dst == sum && mask != masked;
        let fits = is_overwritten || self.is_only_reader(masked, sum);
        if fits {
            self.compute(Action::AddMask, dst, [lhs, addend, mask]);
        }
        fits
    }

    fn inst(&mut self, inst: &InstKind) {
        use UnaryOp::{Ceil, Floor, Trunc};
        let function = self.function;
        match *inst {
            InstKind::Mov { dst, src } => self.copy(self.reg(dst), src),
            InstKind::Unary { op: op @ (Floor | Ceil | Trunc), dst, arg } if has_rounding_instruction() => {
                self.compute(Action::Whole(op), dst, [arg]);
            }
            InstKind::Unary { op, dst, arg } => self.compute(Action::Unary(op), dst, [arg]),
            // The same to the bit, and it needs the accumulator only once.
            InstKind::Binary { op: BinaryOp::FAdd, dst, lhs, rhs } if lhs == rhs => {
                self.compute(Action::Binary(BinaryOp::FMul), dst, [lhs, Operand::float(2.0)]);
            }
            InstKind::Binary { op, dst, lhs, rhs } => self.compute(Action::Binary(op), dst, [lhs, rhs]),
            InstKind::Select(ref select) if let kir::ir::Select { dst, cond, then, otherwise } = **select => {
                self.compute(Action::Select(function.regs[dst].ty), dst, [cond, then, otherwise]);
            }
            InstKind::Load { dst, array, index } => {
                self.access(Action::Load(function.regs[dst].ty), self.reg(dst), array, [index, index]);
            }
            InstKind::Store { array, index, value } => {
                self.access(Action::Store(function.type_of(value)), 0, array, [index, value]);
            }
            InstKind::LoadGlobal { dst, global } => {
                let global = self.layout.globals + global.raw();
                self.out.emit(Action::Copy(function.regs[dst].ty), self.reg(dst), &[global]);
            }
            InstKind::StoreGlobal { global, value } => self.copy(self.layout.globals + global.raw(), value),
            InstKind::Call(ref call) if let Callee::Func(callee) = call.callee => {
                self.call(call.dsts.first().copied(), callee, call.args())
            }
            InstKind::Call(ref call) if let Callee::Extern(callee) = call.callee => {
                self.call_c(call.dsts.first().copied(), callee, call.args())
            }
            InstKind::GetC { dst } => self.compute(Action::GetC, dst, []),
            InstKind::PutC { value } => self.consume(Action::PutC, value),
            InstKind::PutF { value } => self.consume(Action::PutF, value),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    fn consume(&mut self, action: Action, operand: Operand) {
        let cell = self.cell(operand);
        self.out.emit(action, 0, &[cell]);
    }

    fn access(&mut self, action: Action, dst: Cell, array: ArrayId, operands: [Operand; 2]) {
        let [index, value] = operands.map(|operand| self.cell(operand));
        let (start, len) = (self.layout.arrays[array], self.layout.module.arrays[array].len as u32);
        self.out.emit(action, dst, &[index, value, start, len]);
    }
}
