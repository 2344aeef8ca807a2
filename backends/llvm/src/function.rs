//! Translates a function. A register that lives from one block to another gets a stack slot, which
//! LLVM promotes, and so does a variable that a debugger is to show. The rest are plain values.

use anyhow::Result;
use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{BasicValue, BasicValueEnum, IntValue, PointerValue};
use kir::analysis::{Cfg, Liveness};
use kir::ir::*;
use kir_backends::native;

use crate::debug::{DebugInfo, Scopes};
use crate::unit::Unit;

type Value<'c> = BasicValueEnum<'c>;

/// Without optimisation, LLVM's code generator takes quadratic time in the length of a block.
const LONGEST_BLOCK: usize = 1000;

#[derive(Clone, Copy)]
enum Home<'c> {
    Slot(PointerValue<'c>),
    /// What was last assigned. An `i64` may be held in a narrower type, as zeros would extend it.
    Value(Option<Value<'c>>),
}

struct Body<'a, 'c> {
    unit: &'a Unit<'c, 'a>,
    id: FuncId,
    function: &'a Function,
    homes: IndexVec<Reg, Home<'c>>,
    /// For the reachable ones.
    blocks: IndexVec<BlockId, Option<BasicBlock<'c>>>,
    scopes: Option<Scopes<'a, 'c>>,
}

pub(crate) fn translate<'c>(unit: &Unit<'c, '_>, id: FuncId, debug: Option<&DebugInfo<'c>>) -> Result<()> {
    let function = &unit.plan.module.functions[id];
    let cfg = Cfg::of(function);
    let liveness = Liveness::of(function, &cfg);
    let append = |label: &str| unit.context.append_basic_block(unit.functions[id], label);
    // Nothing may jump to LLVM's first block.
    let prologue = (!cfg.preds(BlockId::ENTRY).is_empty()).then(|| append(""));
    let blocks = function.blocks.iter_enumerated();
    let blocks = blocks.map(|(id, block)| cfg.is_reachable(id).then(|| append(&block.label))).collect();
    let scopes = debug.and_then(|debug| debug.describe(unit, id, &liveness));
    let mut body = Body { unit, id, function, homes: IndexVec::new(), blocks, scopes };

    // A debugger takes the instructions with no location for the prologue, and stops after them.
    unit.builder.unset_current_debug_location();
    unit.builder.position_at_end(prologue.unwrap_or(body.block(BlockId::ENTRY)));
    body.make_homes(&cfg, &liveness)?;
    if prologue.is_some() {
        unit.builder.build_unconditional_branch(body.block(BlockId::ENTRY))?;
    }
    body.locate(native::first_loc(function));
    for (id, block) in function.blocks.iter_enumerated().filter(|&(id, _)| cfg.is_reachable(id)) {
        unit.builder.position_at_end(body.block(id));
        for (index, insts) in block.insts.chunks(LONGEST_BLOCK).enumerate() {
            if index > 0 {
                let more = append("more");
                unit.builder.build_unconditional_branch(more)?;
                unit.builder.position_at_end(more);
            }
            body.instructions(insts)?;
        }
        body.locate(block.terminator_loc);
        body.terminator(&block.terminator)?;
    }
    Ok(())
}

impl<'c> Body<'_, 'c> {
    fn block(&self, id: BlockId) -> BasicBlock<'c> {
        self.blocks[id].expect("a reachable block leads only to reachable ones")
    }

    /// What has no place of its own counts as part of what came before.
    fn locate(&self, loc: Loc) {
        if let Some(scopes) = self.scopes.as_ref().filter(|_| loc.is_known()) {
            self.unit.builder.set_current_debug_location(scopes.location(loc));
        }
    }

    fn make_homes(&mut self, cfg: &Cfg, liveness: &Liveness) -> Result<()> {
        let (unit, function) = (self.unit, self.function);
        let mut is_assigned: IndexVec<Reg, bool> = function.regs.iter().map(|_| false).collect();
        let mut needs_slot = is_assigned.clone();
        function.insts().filter_map(|inst| inst.kind.sole_dst()).for_each(|reg| is_assigned[reg] = true);
        for &block in cfg.rpo() {
            liveness.short_lived_out(block).iter().for_each(|&reg| needs_slot[reg] = is_assigned[reg]);
        }
        liveness.long_lived().iter().for_each(|&reg| needs_slot[reg] = is_assigned[reg]);
        let params: Vec<_> = unit.functions[self.id].get_params();
        for (reg, info) in function.regs.iter_enumerated() {
            let is_shown = self.scopes.is_some() && !info.name.is_empty();
            let starts_as_zero = is_shown || liveness.is_live_in(BlockId::ENTRY, reg);
            let param = params.get(reg.index()).copied().inspect(|param| param.set_name(&info.name));
            let initial = param.or(starts_as_zero.then(|| unit.constant(info.ty.zero())));
            if !needs_slot[reg] && !is_shown {
                self.homes.push(Home::Value(initial));
                continue;
            }
            let slot = unit.builder.build_alloca(unit.ty(info.ty), &format!("{}.slot", info.name))?;
            initial.map(|value| unit.builder.build_store(slot, value)).transpose()?;
            if let Some(scopes) = self.scopes.as_ref().filter(|_| is_shown) {
                scopes.declare(reg, slot);
            }
            self.homes.push(Home::Slot(slot));
        }
        Ok(())
    }

    fn read_narrow(&self, operand: Operand) -> Result<Value<'c>> {
        Ok(match operand {
            Operand::Const(value) => self.unit.constant(value),
            Operand::Reg(reg) => match (self.homes[reg], &self.function.regs[reg]) {
                (Home::Slot(slot), info) => {
                    self.unit.builder.build_load(self.unit.ty(info.ty), slot, &info.name)?
                }
                (Home::Value(value), _) => {
                    value.expect("a register with no slot is assigned before it is read")
                }
            },
        })
    }

    fn read(&self, operand: Operand) -> Result<Value<'c>> {
        self.convert(self.read_narrow(operand)?, self.unit.ty(self.function.type_of(operand)))
    }

    /// Extends an integer with zeros or cuts it, as `ty` asks.
    fn convert(&self, value: Value<'c>, ty: inkwell::types::BasicTypeEnum<'c>) -> Result<Value<'c>> {
        let Value::IntValue(int) = value else { return Ok(value) };
        Ok(self.unit.builder.build_int_cast_sign_flag(int, ty.into_int_type(), false, "")?.into())
    }

    fn condition(&self, operand: Operand) -> Result<IntValue<'c>> {
        let value = self.read_narrow(operand)?.into_int_value();
        if value.get_type().get_bit_width() == 1 {
            return Ok(value);
        }
        Ok(self.unit.builder.build_int_compare(IntPredicate::NE, value, value.get_type().const_zero(), "")?)
    }

    fn write(&mut self, reg: Reg, value: Value<'c>) -> Result<()> {
        let info = &self.function.regs[reg];
        match self.homes[reg] {
            Home::Slot(slot) => {
                _ = self.unit.builder.build_store(slot, self.convert(value, self.unit.ty(info.ty))?)?
            }
            Home::Value(_) => {
                if !info.name.is_empty() && value.as_instruction_value().is_some() {
                    value.set_name(&info.name);
                }
                self.homes[reg] = Home::Value(Some(value));
            }
        }
        Ok(())
    }

    fn instructions(&mut self, mut insts: &[Inst]) -> Result<()> {
        while let Some(Inst { kind, loc }) = insts.first() {
            self.locate(*loc);
            if let Some(bytes) = native::constant_text(insts) {
                self.unit.call("kir.puts", &[self.unit.text(&bytes).into()])?;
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

    /// Gives the result, if there is one.
    fn instruction(&self, kind: &InstKind) -> Result<Option<Value<'c>>> {
        let (unit, builder) = (self.unit, &self.unit.builder);
        Ok(match *kind {
            InstKind::Mov { src, .. } => Some(self.read_narrow(src)?),
            InstKind::Unary { op, arg, .. } => Some(unit.unary(op, self.read(arg)?)?),
            InstKind::Binary { op, lhs, rhs, .. } => {
                Some(unit.binary(op, self.read(lhs)?, self.read(rhs)?)?)
            }
            InstKind::Select(ref select) if let kir::ir::Select { cond, then, otherwise, .. } = **select => {
                Some(builder.build_select(
                    self.condition(cond)?,
                    self.read(then)?,
                    self.read(otherwise)?,
                    "",
                )?)
            }
            InstKind::Load { array, index, .. } => {
                Some(builder.build_load(unit.element_type(array), self.element(array, index)?, "")?)
            }
            InstKind::Store { array, index, value } => {
                let value = self.convert(self.read_narrow(value)?, unit.element_type(array))?;
                builder.build_store(self.element(array, index)?, value)?;
                None
            }
            InstKind::LoadGlobal { dst, global } => {
                Some(builder.build_load(unit.ty(self.function.regs[dst].ty), unit.globals[global], "")?)
            }
            InstKind::StoreGlobal { global, value } => {
                builder.build_store(unit.globals[global], self.read(value)?)?;
                None
            }
            InstKind::Call(ref site) if let (callee, args) = (site.callee, site.args()) => {
                self.call(callee, args)?
            }
            InstKind::GetC { .. } => unit.call("kir.getc", &[])?,
            InstKind::PutC { value } => unit.call("kir.putc", &[self.read(value)?])?,
            InstKind::PutF { value } => unit.call("kir.putf", &[self.read(value)?])?,
            _ => unreachable!("only `kir 1` comes here"),
        })
    }

    fn element(&self, array: ArrayId, index: Operand) -> Result<PointerValue<'c>> {
        let (unit, offset) = (self.unit, self.read(index)?);
        if !unit.plan.ranges.in_bounds(self.id, array, index) {
            unit.call("kir.check_index", &[offset, unit.int(unit.plan.module.arrays[array].len).into()])?;
        }
        let (ty, offset) = (unit.element_type(array), offset.into_int_value());
        // SAFETY: one index into an array of numbers is well formed, and it is in bounds by now.
        Ok(unsafe { unit.builder.build_in_bounds_gep(ty, unit.arrays[array], &[offset], "") }?)
    }

    fn call(&self, callee: Callee, args: &[Operand]) -> Result<Option<Value<'c>>> {
        let unit = self.unit;
        let args = args.iter().map(|&arg| Ok(self.read(arg)?.into())).collect::<Result<Vec<_>>>()?;
        let call = match callee {
            Callee::Func(id) => unit.builder.build_call(unit.functions[id], &args, "")?,
            Callee::Extern(id) => {
                let (item, address) = (&unit.plan.module.externs[id], unit.externs[id].as_global_value());
                let announce = |step| unit.plan.announces(id).then(|| unit.call(step, &[])).transpose();
                announce("kir.begin_foreign_call")?;
                let call = unit.builder.build_indirect_call(
                    unit.extern_type(item),
                    address.as_pointer_value(),
                    &args,
                    "",
                )?;
                // `nobuiltin` keeps LLVM from folding or rewriting it, and `memory` with 0 is `memory(none)`.
                let pure: &[_] = if item.is_portable() { &["memory", "willreturn"] } else { &[] };
                for name in ["nobuiltin", "nounwind"].iter().chain(pure) {
                    call.add_attribute(AttributeLoc::Function, unit.attribute(name, 0));
                }
                announce("kir.end_foreign_call")?;
                call
            }
            _ => unreachable!("only `kir 1` comes here"),
        };
        Ok(call.try_as_basic_value().basic())
    }

    fn terminator(&self, terminator: &Terminator) -> Result<()> {
        let (unit, builder) = (self.unit, &self.unit.builder);
        match *terminator {
            Terminator::Jump(target) => builder.build_unconditional_branch(self.block(target)),
            Terminator::Branch { cond, then, otherwise } => builder.build_conditional_branch(
                self.condition(cond)?,
                self.block(then),
                self.block(otherwise),
            ),
            Terminator::Switch(Switch { value, ref cases, default }) => {
                let cases: Vec<_> =
                    cases.iter().map(|&(key, target)| (unit.int(key as u64), self.block(target))).collect();
                builder.build_switch(self.read(value)?.into_int_value(), self.block(default), &cases)
            }
            Terminator::Return(ref values) if values.is_empty() => builder.build_return(None),
            Terminator::Return(ref values) if let [value] = values[..] => {
                builder.build_return(Some(&self.read(value)?))
            }
            Terminator::Exit(status) => {
                unit.call("kir.exit", &[self.read(status)?])?;
                builder.build_unreachable()
            }
            Terminator::Trap(ref reason) => {
                unit.call("kir.trap", &[unit.text(reason.as_bytes()).into()])?;
                builder.build_unreachable()
            }
            _ => unreachable!("only `kir 1` comes here"),
        }?;
        Ok(())
    }
}
