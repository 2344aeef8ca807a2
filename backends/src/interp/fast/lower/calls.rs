//! Calls. A function has one set of cells, so a call that may lead back into it saves those that are
//! live, and restores them afterwards. Any other call pushes only its own address.
//!
//! ```text
//!                               Save(1)     n
//! %a = call @fib(%m)            Call(1)     a <- m  -> fib
//!                               Restore(1)  n
//! ```

use kir::analysis::SparseSet;
use kir::ir::*;

use super::Lowering;
use crate::interp::fast::code::{Action, Cell};

/// The arguments that a call op copies itself.
const CALL_ARGS: usize = 3;
/// The registers that one op saves.
const SAVED_AT_ONCE: usize = 4;
/// Lists of live registers can add up to the square of a function's size. Once they have taken this
/// much for each instruction, the remaining calls save all registers instead. So do all the calls of
/// a function with long-lived registers.
const LISTED_PER_INST: usize = 64;

/// What the recursive calls of the block at hand must save.
pub struct Saves {
    /// For each call, from the last to the first. `None` is all registers.
    lists: Vec<Option<Vec<Reg>>>,
    budget: usize,
    live: SparseSet<Reg>,
}

impl Saves {
    pub fn new(function: &Function) -> Self {
        let live = SparseSet::new(function.regs.len());
        Self { lists: Vec::new(), budget: LISTED_PER_INST * function.size(), live }
    }
}

impl Lowering<'_, '_> {
    fn may_come_back(&self, callee: FuncId) -> bool {
        self.layout.calls.components.together(self.id, callee)
    }

    fn is_recursive_call(&self, inst: &Inst) -> bool {
        matches!(inst.kind, InstKind::Call(ref call) if call.callee.as_func().is_some_and(|callee| self.may_come_back(callee)))
    }

    /// Finds what is live across each recursive call of `block`.
    pub(super) fn plan_saves(&mut self, block: BlockId) {
        let Block { insts, terminator, .. } = &self.function.blocks[block];
        let Some(first) = insts.iter().position(|inst| self.is_recursive_call(inst)) else { return };
        self.saves.live.clear();
        let last_read = terminator.operands().first().copied().and_then(Operand::as_reg);
        self.liveness
            .short_lived_out(block)
            .iter()
            .chain(&last_read)
            .for_each(|&reg| self.saves.live.insert(reg));
        for inst in insts[first..].iter().rev() {
            let is_recursive = self.is_recursive_call(inst);
            let Saves { lists, budget, live } = &mut self.saves;
            if let Some(dst) = inst.kind.sole_dst() {
                live.remove(dst);
            }
            if is_recursive {
                let is_listed = self.liveness.long_lived().is_empty();
                let left = budget.checked_sub(live.members().len()).filter(|_| is_listed);
                *budget = left.unwrap_or(*budget);
                lists.push(left.map(|_| live.members().to_vec()));
            }
            inst.kind.for_each_use(|reg| live.insert(reg));
        }
    }

    pub(super) fn call(&mut self, dst: Option<Reg>, callee: FuncId, args: &[Operand]) {
        let spare = self.layout.spare;
        let result = dst.map_or(spare, |dst| self.reg(dst));
        let live = match self.may_come_back(callee) {
            true => self.saves.lists.pop().expect("each recursive call has been planned"),
            false => Some(Vec::new()),
        };
        if let Some(live) = live {
            let cells: Vec<Cell> = live.iter().map(|&reg| self.reg(reg)).collect();
            let groups = cells.chunks(SAVED_AT_ONCE);
            groups.clone().for_each(|group| self.out.emit(Action::Save(group.len() as u8), 0, group));
            self.enter(result, callee, args, cells.len());
            groups.rev().for_each(|group| self.out.emit(Action::Restore(group.len() as u8), 0, group));
        } else {
            let frame = [self.layout.frames[self.id], self.function.regs.len() as u32];
            self.out.emit(Action::SaveAll, 0, &frame);
            self.enter(spare, callee, args, self.function.regs.len());
            self.out.emit(Action::RestoreAll, 0, &frame);
            if let Some(dst) = dst {
                self.out.emit(Action::Copy(self.function.regs[dst].ty), result, &[spare]);
            }
        }
    }

    /// Passes the arguments and jumps, with `saved` words on the stack.
    fn enter(&mut self, result: Cell, callee: FuncId, args: &[Operand], saved: usize) {
        let params = self.layout.frames[callee];
        // These are copied one by one before the call, so in a call of itself a function may
        // overwrite a parameter that is still to be passed.
        let copied = params + CALL_ARGS as u32..params + args.len() as u32;
        let mut cells = Vec::with_capacity(args.len());
        for (param, &arg) in (params..).zip(args) {
            let mut cell = self.cell(arg);
            if copied.contains(&cell) && cell != param {
                cell = self.out.cells([0]);
                self.copy(cell, arg);
            }
            cells.push(cell);
        }
        for ((param, &arg), &cell) in (params..).zip(args).zip(&cells).skip(CALL_ARGS) {
            if cell != param {
                self.out.emit(Action::Copy(self.function.type_of(arg)), param, &[cell]);
            }
        }
        cells.resize(CALL_ARGS, 0);
        cells.push(params);
        self.out.site.saved = saved as u32;
        let action = Action::Call(args.len().min(CALL_ARGS) as u8);
        self.out.emit_jump(action, result, &cells, self.layout.entries + callee.index());
        self.out.site.saved = 0;
    }

    pub(super) fn call_c(&mut self, dst: Option<Reg>, callee: ExternId, args: &[Operand]) {
        let result = dst.map_or(self.layout.spare, |dst| self.reg(dst));
        if self.layout.module.externs[callee].is_portable() {
            let [a, b] = [args[0], args[args.len() - 1]].map(|arg| self.cell(arg));
            self.out.emit(Action::Maths, result, &[a, b, 0, callee.raw()]);
        } else {
            let first = self.out.cells(args.iter().map(|_| 0));
            (first..).zip(args).for_each(|(cell, &arg)| self.copy(cell, arg));
            self.out.emit(Action::Foreign, result, &[first, 0, args.len() as u32, callee.raw()]);
        }
    }
}
