//! Calls and returns. A function has one set of cells, so a call that may lead back into it saves those
//! that are live, and restores them afterwards. Any other call pushes only its own address.
//!
//! ```text
//!                               Save1     n
//! %a = call @fib(%m)            Call1     a <- m  -> fib
//!                               Restore1  n
//! ```
//!
//! An indirect call does not know where its callee's parameters are. So it leaves the arguments in the
//! *carriers*, cells that all functions share, and enters the callee at code that fetches them. The results
//! after the first come back in the carriers too.

use kir::analysis::sequence_moves;
use kir::ir::*;

use super::state::{Lowering, Saves};
use crate::interp::fast::action::Action::{self, *};
use crate::interp::fast::code::{Cell, Draft, Rare, SPARE};

/// By the number of arguments that the op copies itself.
const CALLS: [Action; 4] = [Call0, Call1, Call2, Call3];
const MAX_CALL_ARGS: usize = CALLS.len() - 1;
/// By the number of registers, from one.
const SAVES: [Action; 4] = [Save1, Save2, Save3, Save4];
const RESTORES: [Action; 4] = [Restore1, Restore2, Restore3, Restore4];

impl<'p> Lowering<'_, '_, 'p> {
    /// What comes before the first block.
    pub(super) fn prologue(&mut self) {
        let function = self.function;
        if let Some(label) = self.layout.indirect_entry(self.id) {
            self.out.place(label);
            for param in function.params() {
                let carrier = self.carrier(param.index());
                self.copy_cell(self.reg(param), carrier, function.regs[param].ty);
            }
        }
        self.out.place(self.layout.entry(self.id));
        // The cells hold what the last call left, which matters only where it may be read.
        for reg in self
            .liveness
            .live_at_start()
            .filter(|reg| reg.index() >= function.param_count)
            .collect::<Vec<_>>()
        {
            self.copy(self.reg(reg), function.regs[reg].ty.zero().into());
        }
    }

    fn may_reenter(&self, inst: &Inst) -> bool {
        inst.kind.as_call().is_some_and(|call| self.layout.calls.may_reenter(self.id, call.callee))
    }

    /// Finds what is live across each call of `block` that must save it. Liveness does not list a long-lived
    /// register, so in a function that has any, such a call saves all.
    pub(super) fn plan_saves(&mut self, block: BlockId) {
        let Block { insts, terminator, .. } = &self.function.blocks[block];
        let Some(first) = insts.iter().position(|inst| self.may_reenter(inst)) else { return };
        self.saves.live.clear();
        self.liveness.short_lived_out(block).iter().for_each(|&reg| self.saves.live.insert(reg));
        terminator.for_each_use(|reg| self.saves.live.insert(reg));
        for inst in insts[first..].iter().rev() {
            let must_save = self.may_reenter(inst);
            let Saves { lists, budget, live } = &mut self.saves;
            inst.kind.dsts().iter().for_each(|&dst| _ = live.remove(dst));
            if must_save {
                let is_listed = self.liveness.long_lived().is_empty();
                let left = budget.checked_sub(live.members().len()).filter(|_| is_listed);
                *budget = left.unwrap_or(*budget);
                lists.push(left.map(|_| live.members().to_vec()));
            }
            inst.kind.for_each_use(|reg| live.insert(reg));
        }
    }

    pub(super) fn call(&mut self, call: &'p Call) {
        let dst = call.dsts.first().map_or(SPARE, |&dst| self.reg(dst));
        let arrays = &call.arrays[..];
        match call.callee {
            Callee::Func(_) | Callee::Indirect => self.call_function(call, dst),
            Callee::Extern(callee) => {
                let (args, item) = (self.arg_cells(call), &self.layout.module.externs[callee]);
                match kir::maths::function(&item.name) {
                    Some(function) => self.out.emit_maths(function, dst, &args),
                    None => self.out.emit_rare(Rare::Foreign { callee, dst, args, arrays }),
                }
            }
            Callee::Host(host) => {
                let args = self.arg_cells(call);
                self.out.emit_rare(Rare::Host { call: host, dst, args, arrays });
            }
        }
    }

    fn arg_cells(&mut self, call: &Call) -> Vec<Cell> {
        call.args().iter().map(|&arg| self.cell(arg)).collect()
    }

    fn call_function(&mut self, call: &Call, dst: Cell) {
        let live = match self.layout.calls.may_reenter(self.id, call.callee) {
            true => self.saves.lists.pop().expect("each such call has been planned"),
            false => Some(Vec::new()),
        };
        let mut carried = call.dsts.iter().enumerate();
        if let Some(live) = live {
            let cells: Vec<Cell> = live.iter().map(|&reg| self.reg(reg)).collect();
            // The short group is saved last and restored first, next to the call, where it is fused.
            let groups = cells.chunks(SAVES.len());
            groups.clone().for_each(|group| self.out.emit(SAVES[group.len() - 1], SPARE, group));
            self.enter(call, dst);
            groups.rev().for_each(|group| self.out.emit(RESTORES[group.len() - 1], SPARE, group));
            carried.next();
        } else {
            let (frame, number) = ([self.layout.frames[self.id]], self.function.regs.len() as u32);
            // Restoring would overwrite a result that was in its register already.
            let first_result = self.carrier(0);
            self.out.push(Draft { number, ..Draft::new(SaveAll, SPARE, &frame) });
            self.enter(call, first_result);
            self.out.push(Draft { number, ..Draft::new(RestoreAll, SPARE, &frame) });
        }
        for (index, &dst) in carried {
            let carrier = self.carrier(index);
            self.copy_cell(self.reg(dst), carrier, self.function.regs[dst].ty);
        }
    }

    /// Passes the arguments and calls.
    fn enter(&mut self, call: &Call, dst: Cell) {
        let Callee::Func(callee) = call.callee else { return self.enter_indirectly(CallIndirect, call, dst) };
        let (params, args) = (self.layout.frames[callee], call.args());
        let (early, late) = args.split_at(args.len().min(MAX_CALL_ARGS));
        // The op copies the first few last of all. In a call of itself, a function may have overwritten
        // them by then, so those go by way of the carriers.
        let overwritten = params + early.len() as u32..params + args.len() as u32;
        let mut cells = [SPARE; 4];
        for (index, &arg) in early.iter().enumerate() {
            cells[index] = self.cell(arg);
            if overwritten.contains(&cells[index]) {
                cells[index] = self.carrier(index);
                self.copy(cells[index], arg);
            }
        }
        self.pass(overwritten.start, late);
        cells[MAX_CALL_ARGS] = if args.is_empty() { SPARE } else { params };
        self.out.emit_jump(Draft::new(CALLS[early.len()], dst, &cells), self.layout.entry(callee));
    }

    /// Copies `args` to the cells from `first` on, which they may themselves be among.
    fn pass(&mut self, first: Cell, args: &[Operand]) {
        let typed = |(param, &arg)| {
            let ty = self.function.type_of(arg);
            ((param, ty), (self.cell(arg), ty))
        };
        let moves: Vec<_> = (first..).zip(args).map(typed).collect();
        for ((dst, ty), (src, _)) in sequence_moves(&moves, |(_, ty)| (SPARE, ty)) {
            self.copy_cell(dst, src, ty);
        }
    }

    fn enter_indirectly(&mut self, action: Action, call: &Call, dst: Cell) {
        for (index, &arg) in call.args().iter().enumerate() {
            let carrier = self.carrier(index);
            self.copy(carrier, arg);
        }
        let (first, table) =
            self.layout.table(&self.function.signature_of(call, action == JumpIndirect), self.out);
        let args = self.cells([call.reference().expect("the call is indirect"), Operand::int(first.into())]);
        self.out.push(Draft { wide: table, ..Draft::new(action, dst, &args) });
    }

    /// Nothing is live after it, so it saves nothing, and the callee returns to this function's caller.
    pub(super) fn tail_call(&mut self, call: &Call) {
        let Callee::Func(callee) = call.callee else {
            return self.enter_indirectly(JumpIndirect, call, SPARE);
        };
        self.pass(self.layout.frames[callee], call.args());
        self.out.jump(self.layout.entry(callee));
    }

    pub(super) fn give_back(&mut self, results: &[Operand]) {
        for (index, &result) in results.iter().enumerate().skip(1) {
            let carrier = self.carrier(index);
            self.copy(carrier, result);
        }
        let first = results.first().map_or(SPARE, |&result| self.cell(result));
        let is_float = self.function.results.first() == Some(&Type::F64);
        self.out.emit(if is_float { ReturnFloat } else { ReturnWord }, SPARE, &[first]);
    }
}
