//! A function that is being translated, and where its registers are.
//!
//! A register that lives from one block to another gets a stack slot, which LLVM promotes, and so does a
//! variable that a debugger is to show. The rest are plain values.

use std::collections::HashMap;

use anyhow::Result;
use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicValue, IntValue, PointerValue};
use kir::analysis::{Cfg, Liveness};
use kir::ir::*;

use crate::debug::Scopes;
use crate::unit::{Unit, Value};

#[derive(Clone, Copy)]
pub(crate) enum Home<'c> {
    Slot(PointerValue<'c>),
    /// What was last assigned. An integer may be held in a narrower type, as zeros would extend it.
    Value(Option<Value<'c>>),
}

pub(crate) struct Body<'a, 'c> {
    pub unit: &'a Unit<'c, 'a>,
    pub id: FuncId,
    pub function: &'a Function,
    pub homes: IndexVec<Reg, Home<'c>>,
    pub scopes: Option<Scopes<'a, 'c>>,
    /// That of the instance, in a library that has them.
    pub block: Option<PointerValue<'c>>,
    /// Where callees with many results leave them.
    pub results_area: Option<PointerValue<'c>>,
    /// The block that calls each helper that traps, in a function whose checks share those.
    pub shared_traps: Option<HashMap<&'static str, BasicBlock<'c>>>,
}

impl<'c> Body<'_, 'c> {
    pub(crate) fn make_homes(&mut self, cfg: &Cfg, liveness: &Liveness) -> Result<()> {
        let (unit, function) = (self.unit, self.function);
        let mut is_assigned: IndexVec<Reg, bool> = function.regs.iter().map(|_| false).collect();
        let mut needs_slot = is_assigned.clone();
        function.insts().flat_map(|inst| inst.kind.dsts()).for_each(|&reg| is_assigned[reg] = true);
        for &block in cfg.rpo() {
            liveness.short_lived_out(block).iter().for_each(|&reg| needs_slot[reg] = is_assigned[reg]);
        }
        liveness.long_lived().iter().for_each(|&reg| needs_slot[reg] = is_assigned[reg]);
        let params = &unit.functions[self.id].get_params()[..function.param_count];
        for (reg, info) in function.regs.iter_enumerated() {
            let is_shown = self.scopes.is_some() && !info.name.is_empty();
            let starts_as_zero = is_shown || liveness.is_live_in(BlockId::ENTRY, reg);
            let param = params.get(reg.index()).copied().inspect(|param| param.set_name(&info.name));
            let initial = param.or(starts_as_zero.then(|| unit.ty(info.ty).const_zero()));
            if !needs_slot[reg] && !is_shown {
                self.homes.push(Home::Value(initial));
                continue;
            }
            let slot = unit.builder.build_alloca(unit.ty(info.ty), &format!("{}.slot", info.name))?;
            initial.map(|value| unit.builder.build_store(slot, value)).transpose()?;
            if let Some(scopes) = self.scopes.as_mut().filter(|_| is_shown) {
                scopes.declare(reg, slot);
            }
            self.homes.push(Home::Slot(slot));
        }
        Ok(())
    }

    pub(crate) fn read_narrow(&self, operand: Operand) -> Result<Value<'c>> {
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

    pub(crate) fn read(&self, operand: Operand) -> Result<Value<'c>> {
        self.convert(self.read_narrow(operand)?, self.unit.ty(self.function.type_of(operand)))
    }

    /// An integer of either width, as an unsigned one of 64 bits.
    pub(crate) fn read_wide(&self, operand: Operand) -> Result<IntValue<'c>> {
        Ok(self.convert(self.read_narrow(operand)?, self.unit.ty(Type::I64))?.into_int_value())
    }

    /// Extends an integer with zeros or cuts it, as `ty` asks.
    pub(crate) fn convert(&self, value: Value<'c>, ty: BasicTypeEnum<'c>) -> Result<Value<'c>> {
        let Value::IntValue(int) = value else { return Ok(value) };
        Ok(self.unit.builder.build_int_cast_sign_flag(int, ty.into_int_type(), false, "")?.into())
    }

    pub(crate) fn condition(&self, operand: Operand) -> Result<IntValue<'c>> {
        let value = self.read_narrow(operand)?.into_int_value();
        if value.get_type().get_bit_width() == 1 {
            return Ok(value);
        }
        self.compare(IntPredicate::NE, value, value.get_type().const_zero())
    }

    pub(crate) fn compare(
        &self,
        test: IntPredicate,
        lhs: IntValue<'c>,
        rhs: IntValue<'c>,
    ) -> Result<IntValue<'c>> {
        Ok(self.unit.builder.build_int_compare(test, lhs, rhs, "")?)
    }

    pub(crate) fn write(&mut self, reg: Reg, value: Value<'c>) -> Result<()> {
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

    pub(crate) fn current_block(&self) -> BasicBlock<'c> {
        self.unit.builder.get_insert_block().expect("the builder is inside the function")
    }

    /// A new block, right after the current one.
    pub(crate) fn next_block(&self) -> BasicBlock<'c> {
        self.unit.context.insert_basic_block_after(self.current_block(), "")
    }

    /// Goes on if `is_fine`, and else calls a helper that traps.
    pub(crate) fn trap_unless(
        &mut self,
        is_fine: IntValue<'c>,
        helper: &'static str,
        args: &[Value<'c>],
    ) -> Result<()> {
        let (unit, here, fine) = (self.unit, self.current_block(), self.next_block());
        let shared = self.shared_traps.as_mut().filter(|_| args.is_empty());
        let trap = match shared.as_ref().and_then(|shared| shared.get(helper)) {
            Some(&trap) => trap,
            None => {
                let trap = unit.context.append_basic_block(unit.functions[self.id], "");
                shared.map(|shared| shared.insert(helper, trap));
                unit.builder.position_at_end(trap);
                unit.call_helper(helper, args)?;
                unit.builder.build_unreachable()?;
                unit.builder.position_at_end(here);
                trap
            }
        };
        unit.builder.build_conditional_branch(is_fine, fine, trap)?;
        unit.builder.position_at_end(fine);
        Ok(())
    }
}
