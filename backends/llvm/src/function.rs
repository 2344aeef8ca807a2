//! Translates a function's blocks and instructions.

use std::collections::HashMap;

use anyhow::Result;
use inkwell::basic_block::BasicBlock;
use kir::analysis::{Cfg, Liveness};
use kir::ir::*;
use kir_backends::c_toolchain::{self, Effort};
use kir_backends::layout::checks_stack;

use crate::body::Body;
use crate::debug::DebugInfo;
use crate::unit::{Unit, Value};

/// Without optimisation, LLVM's code generator takes quadratic time in the length of a block.
const MAX_BLOCK_LENGTH: usize = 1000;

/// Only the reachable ones have a block of LLVM's.
type Blocks<'c> = IndexVec<BlockId, Option<BasicBlock<'c>>>;

pub(crate) fn translate<'c>(
    unit: &Unit<'c, '_>,
    id: FuncId,
    debug: Option<&DebugInfo<'c>>,
    level: u8,
) -> Result<()> {
    let function = &unit.plan.module.functions[id];
    let cfg = Cfg::of(function);
    let liveness = Liveness::of(function, &cfg);
    let append = |label: &str| unit.context.append_basic_block(unit.functions[id], label);
    // Nothing may jump to LLVM's first block.
    let prologue = (!cfg.preds(BlockId::ENTRY).is_empty()).then(|| append(""));
    let blocks = function.blocks.iter_enumerated();
    let blocks: Blocks =
        blocks.map(|(id, block)| cfg.is_reachable(id).then(|| append(&block.label))).collect();
    let entry = blocks[BlockId::ENTRY].expect("the entry is reachable");
    let scopes = debug.and_then(|debug| debug.describe(unit, id, &liveness));
    // A block with thousands of ways in is slow to optimise, and has no one line for a debugger to show.
    let is_optimised = level > 0 && unit.plan.efforts[id] != Effort::None;
    let shared_traps = (!is_optimised && scopes.is_none()).then(HashMap::new);
    let mut body = Body {
        unit,
        id,
        function,
        homes: IndexVec::new(),
        scopes,
        block: None,
        results_area: None,
        shared_traps,
    };

    // A debugger takes the instructions with no location for the prologue, and stops after them.
    unit.builder.unset_current_debug_location();
    unit.builder.position_at_end(prologue.unwrap_or(entry));
    body.make_homes(&cfg, &liveness)?;
    body.make_results_area()?;
    if unit.plan.layout.is_some() {
        body.block = unit.call_helper("kir.block", &[])?.map(Value::into_pointer_value);
        checks_stack(function).then(|| unit.call_helper("kir.check_stack", &[])).transpose()?;
    }
    if prologue.is_some() {
        unit.builder.build_unconditional_branch(entry)?;
    }
    body.locate(function.first_loc());
    for (block, start) in
        function.blocks.iter().zip(&blocks).filter_map(|(block, &start)| Some((block, start?)))
    {
        unit.builder.position_at_end(start);
        for (index, insts) in block.insts.chunks(MAX_BLOCK_LENGTH).enumerate() {
            if index > 0 {
                let more = body.next_block();
                unit.builder.build_unconditional_branch(more)?;
                unit.builder.position_at_end(more);
            }
            body.instructions(insts)?;
        }
        body.locate(block.terminator_loc);
        body.terminator(&block.terminator, &blocks)?;
    }
    Ok(())
}

impl<'c> Body<'_, 'c> {
    /// What has no place of its own counts as part of what came before.
    fn locate(&mut self, loc: Loc) {
        if let Some(scopes) = self.scopes.as_mut().filter(|_| loc.is_known()) {
            self.unit.builder.set_current_debug_location(scopes.location(loc));
        }
    }

    fn instructions(&mut self, mut insts: &[Inst]) -> Result<()> {
        while let Some(Inst { kind, loc }) = insts.first() {
            self.locate(*loc);
            if let Some(bytes) = c_toolchain::constant_text(insts) {
                self.unit.call_helper("kir.puts", &[self.unit.text(&bytes).into()])?;
                insts = &insts[bytes.len()..];
                continue;
            }
            if let (Some(value), Some(dst)) = (self.instruction(kind)?, kind.sole_dst()) {
                self.write(dst, value)?;
            }
            insts = &insts[1..];
        }
        Ok(())
    }

    /// Gives the result, if there is one. A call writes its own.
    fn instruction(&mut self, kind: &InstKind) -> Result<Option<Value<'c>>> {
        let (unit, builder) = (self.unit, &self.unit.builder);
        let none = |()| None;
        match *kind {
            InstKind::Mov { src, .. } => self.read_narrow(src).map(Some),
            InstKind::Unary { op, arg, .. } => self.unary(op, arg).map(Some),
            InstKind::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs).map(Some),
            InstKind::Select(ref select) => {
                let (cond, then, otherwise) =
                    (self.condition(select.cond)?, self.read(select.then)?, self.read(select.otherwise)?);
                Ok(Some(builder.build_select(cond, then, otherwise, "")?))
            }
            InstKind::Load { array, index, .. } => {
                self.load(array, None, index, 0, self.safety(kind)).map(Some)
            }
            InstKind::LoadBytes { view, array, index, offset, .. } => {
                self.load(array, Some(view), index, offset, self.safety(kind)).map(Some)
            }
            InstKind::Store { array, index, value, .. } => {
                self.store(array, None, index, 0, value, self.safety(kind)).map(none)
            }
            InstKind::StoreBytes(ref store) => self
                .store(
                    store.array,
                    Some(store.view),
                    store.index,
                    store.offset,
                    store.value,
                    self.safety(kind),
                )
                .map(none),
            InstKind::LoadGlobal { dst, global } => {
                self.load_scalar(unit.ty(self.function.regs[dst].ty), unit.globals[global]).map(Some)
            }
            InstKind::StoreGlobal { global, value } => {
                self.store_scalar(unit.globals[global], self.read(value)?).map(none)
            }
            InstKind::Len { array, .. } => Ok(Some(self.length(array)?.into())),
            InstKind::Grow { array, count, .. } => self.grow(array, count).map(Some),
            InstKind::Copy(ref copy) => self.copy(copy).map(none),
            InstKind::Fill(ref fill) => self.fill(fill).map(none),
            InstKind::Call(ref call) => self.call(call).map(none),
            InstKind::GetC { .. } => unit.call_helper("kir.getc", &[]),
            InstKind::PutC { value } => unit.call_helper("kir.putc", &[self.read_wide(value)?.into()]),
            InstKind::PutF { value } => unit.call_helper("kir.putf", &[self.read(value)?]),
        }
    }

    fn terminator(&mut self, terminator: &Terminator, blocks: &Blocks<'c>) -> Result<()> {
        let (unit, builder) = (self.unit, &self.unit.builder);
        let block = |id: BlockId| blocks[id].expect("a reachable block leads only to reachable ones");
        match *terminator {
            Terminator::Jump(target) => builder.build_unconditional_branch(block(target)),
            Terminator::Branch { cond, then, otherwise } => {
                let mut cond = self.condition(cond)?;
                let [then_is_rare, other_is_rare] =
                    [then, otherwise].map(|id| is_rare(&self.function.blocks[id].label));
                if then_is_rare != other_is_rare {
                    let expected = cond.get_type().const_int(other_is_rare.into(), false).into();
                    let hinted = unit.call_intrinsic(
                        "llvm.expect",
                        &[cond.get_type().into()],
                        &[cond.into(), expected],
                    )?;
                    cond = hinted.expect("it gives the condition").into_int_value();
                }
                builder.build_conditional_branch(cond, block(then), block(otherwise))
            }
            Terminator::Switch(Switch { value, ref cases, default }) => {
                let key =
                    |key| unit.constant(Const::int_of(self.function.type_of(value), key)).into_int_value();
                let cases: Vec<_> =
                    cases.iter().map(|&(number, target)| (key(number), block(target))).collect();
                builder.build_switch(self.read(value)?.into_int_value(), block(default), &cases)
            }
            Terminator::Return(ref results) => return self.give_results(results),
            Terminator::TailCall(ref call) => return self.tail_call(call),
            Terminator::Exit(status) => {
                unit.call_helper("kir.exit", &[self.read_wide(status)?.into()])?;
                builder.build_unreachable()
            }
            Terminator::Trap(ref trap) => {
                unit.call_helper("kir.trap", &[unit.text(trap.reason.as_bytes()).into()])?;
                builder.build_unreachable()
            }
        }?;
        Ok(())
    }
}
