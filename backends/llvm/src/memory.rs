//! The instructions that reach globals and arrays.

use anyhow::Result;
use inkwell::IntPredicate::{EQ, ULE, ULT};
use inkwell::attributes::AttributeLoc;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicValue, InstructionValue, IntValue, MetadataValue, PointerValue};
use kir::ir::*;

use crate::body::Body;
use crate::machine::failure;
use crate::unit::{Elements, Place, Value};

const OUT_OF_RANGE: &str = "kir.index_out_of_range";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Safety {
    Proof,
    Fence,
    Check,
}

impl<'c> Body<'_, 'c> {
    fn tag(&self, access: InstructionValue<'c>, tag: Option<MetadataValue<'c>>) -> Result<()> {
        tag.map_or(Ok(()), |tag| {
            access.set_metadata(tag, self.unit.context.get_kind_id("tbaa")).map_err(failure)
        })
    }

    fn pointer_to(&self, place: Place<'c>) -> Result<PointerValue<'c>> {
        match place {
            Place::Static(pointer) => Ok(pointer),
            Place::InBlock(offset) => {
                let block = self.block.expect("a function of a library with instances has found its block");
                self.offset_by(Element::U8, block, self.unit.int(offset.into()))
            }
        }
    }

    pub(crate) fn load_scalar(&self, ty: BasicTypeEnum<'c>, place: Place<'c>) -> Result<Value<'c>> {
        let value = self.unit.builder.build_load(ty, self.pointer_to(place)?, "")?;
        self.tag(value.as_instruction_value().expect("a load is an instruction"), self.unit.scalars_tag)?;
        Ok(value)
    }

    pub(crate) fn store_scalar(&self, place: Place<'c>, value: Value<'c>) -> Result<()> {
        self.tag(self.unit.builder.build_store(self.pointer_to(place)?, value)?, self.unit.scalars_tag)
    }

    fn array(&self, id: ArrayId) -> &Array {
        &self.unit.plan.module.arrays[id]
    }

    pub(crate) fn length(&self, array: ArrayId) -> Result<IntValue<'c>> {
        Ok(match self.unit.arrays[array].len {
            Some(len) => self.load_scalar(self.unit.ty(Type::I64), len)?.into_int_value(),
            None => self.unit.int(self.array(array).len),
        })
    }

    fn base(&self, array: ArrayId) -> Result<PointerValue<'c>> {
        match self.unit.arrays[array].elements {
            Elements::At(place) => self.pointer_to(place),
            Elements::Through(place) => {
                Ok(self.load_scalar(self.unit.pointer_type().into(), place)?.into_pointer_value())
            }
        }
    }

    pub(crate) fn offset_by(
        &self,
        element: Element,
        base: PointerValue<'c>,
        index: IntValue<'c>,
    ) -> Result<PointerValue<'c>> {
        // SAFETY: one index into an array of numbers is well formed.
        Ok(unsafe {
            self.unit.builder.build_in_bounds_gep(self.unit.element_type(element), base, &[index], "")
        }?)
    }

    /// What stands between a load or a store and memory that is not its array's.
    pub(crate) fn safety(&self, inst: &InstKind) -> Safety {
        let (plan, id) = (self.unit.plan, self.id);
        let reaches = |array, index, offset: u32, view: Element| {
            plan.ranges.reaches_within(id, array, index, u64::from(offset) + view.size() as u64)
        };
        let is_proven = match *inst {
            InstKind::Load { array, index, is_proven, .. }
            | InstKind::Store { array, index, is_proven, .. } => {
                is_proven || plan.ranges.in_bounds(id, array, index)
            }
            InstKind::LoadBytes { array, index, offset, view, .. } => reaches(array, index, offset, view),
            InstKind::StoreBytes(ref store) => reaches(store.array, store.index, store.offset, store.view),
            _ => false,
        };
        if is_proven {
            Safety::Proof
        } else if plan.fence.is_some_and(|fence| fence.covers(self.function, inst)) {
            Safety::Fence
        } else {
            Safety::Check
        }
    }

    /// The address of the element at `index + offset`, where `width` elements have to start.
    pub(crate) fn address(
        &mut self,
        array: ArrayId,
        index: Operand,
        offset: u32,
        width: u64,
        safety: Safety,
    ) -> Result<PointerValue<'c>> {
        let (unit, builder) = (self.unit, &self.unit.builder);
        let (position, reach) = (self.read_wide(index)?, u64::from(offset) + width);
        if safety == Safety::Check {
            let (len, least_len, reach_value) = (self.length(array)?, self.array(array).len, unit.int(reach));
            let is_within = if reach == 1 {
                self.compare(ULT, position, len)?
            } else if reach <= least_len {
                self.compare(ULE, position, builder.build_int_sub(len, reach_value, "")?)?
            } else if self.function.type_of(index) == Type::I32 {
                self.compare(ULE, builder.build_int_add(position, reach_value, "")?, len)?
            } else {
                self.is_within(position, reach_value, len)?
            };
            self.trap_unless(is_within, OUT_OF_RANGE, &[])?;
        }
        if safety == Safety::Fence {
            // An address past the end must not count as one that is in bounds.
            let position = builder.build_int_nuw_add(position, unit.int(offset.into()), "")?;
            // SAFETY: one index into an array of numbers is well formed.
            return Ok(unsafe {
                builder.build_gep(unit.element_type(Element::U8), self.base(array)?, &[position], "")
            }?);
        }
        let place = self.offset_by(self.array(array).element, self.base(array)?, position)?;
        if offset == 0 { Ok(place) } else { self.offset_by(Element::U8, place, unit.int(offset.into())) }
    }

    /// Whether `index + count` is at most `len`, where the sum does not wrap.
    fn is_within(&self, index: IntValue<'c>, count: IntValue<'c>, len: IntValue<'c>) -> Result<IntValue<'c>> {
        let builder = &self.unit.builder;
        let last = builder.build_int_sub(len, count, "")?;
        Ok(builder.build_and(self.compare(ULE, count, len)?, self.compare(ULE, index, last)?, "")?)
    }

    /// The address of `count` elements from `index` on, or a trap.
    fn range(&mut self, array: ArrayId, index: Operand, count: IntValue<'c>) -> Result<PointerValue<'c>> {
        let index = self.read_wide(index)?;
        self.trap_unless(self.is_within(index, count, self.length(array)?)?, OUT_OF_RANGE, &[])?;
        self.offset_by(self.array(array).element, self.base(array)?, index)
    }

    /// Completes a load or store of an element. One of several bytes may be at any address.
    fn describe(
        &self,
        access: InstructionValue<'c>,
        array: ArrayId,
        view: Option<Element>,
        safety: Safety,
    ) -> Result<()> {
        access.set_volatile(safety == Safety::Fence).map_err(failure)?;
        if view.is_some() {
            access.set_alignment(1).map_err(failure)?;
        }
        self.tag(access, self.unit.arrays[array].tag)
    }

    /// Uses a loaded value in an empty statement of assembly. LLVM may otherwise make even a volatile load part of a
    /// conditional move, and that a branch which skips it.
    fn insist_on(&self, value: Value<'c>) -> Result<()> {
        // How LLVM encodes `memory(inaccessiblemem: readwrite)`, which leaves it free to move other accesses.
        const TOUCHES_NOTHING_OF_OURS: u64 = 0b1100;
        let unit = self.unit;
        let ty = unit.context.void_type().fn_type(&[value.get_type().into()], false);
        let statement =
            unit.context.create_inline_asm(ty, String::new(), "X".into(), true, false, None, false);
        let call = unit.builder.build_indirect_call(ty, statement, &[value.into()], "")?;
        for (name, value) in [("memory", TOUCHES_NOTHING_OF_OURS), ("nounwind", 0), ("willreturn", 0)] {
            call.add_attribute(AttributeLoc::Function, unit.attribute(name, value));
        }
        Ok(())
    }

    /// `view` is given for an access of several bytes.
    pub(crate) fn load(
        &mut self,
        array: ArrayId,
        view: Option<Element>,
        index: Operand,
        offset: u32,
        safety: Safety,
    ) -> Result<Value<'c>> {
        let (unit, element) = (self.unit, view.unwrap_or(self.array(array).element));
        let place = self.address(array, index, offset, view.map_or(1, |view| view.size() as u64), safety)?;
        let value = unit.builder.build_load(unit.element_type(element), place, "")?;
        self.describe(value.as_instruction_value().expect("a load is an instruction"), array, view, safety)?;
        if safety == Safety::Fence {
            self.insist_on(value)?;
        }
        if !matches!(element, Element::I8 | Element::I16) {
            return Ok(value);
        }
        let ty = unit.ty(self.function.type_of(index)).into_int_type();
        Ok(unit.builder.build_int_s_extend(value.into_int_value(), ty, "")?.into())
    }

    pub(crate) fn store(
        &mut self,
        array: ArrayId,
        view: Option<Element>,
        index: Operand,
        offset: u32,
        value: Operand,
        safety: Safety,
    ) -> Result<()> {
        let ty = self.unit.element_type(view.unwrap_or(self.array(array).element));
        let place = self.address(array, index, offset, view.map_or(1, |view| view.size() as u64), safety)?;
        let value = self.convert(self.read_narrow(value)?, ty)?;
        self.describe(self.unit.builder.build_store(place, value)?, array, view, safety)
    }

    pub(crate) fn grow(&self, array: ArrayId, count: Operand) -> Result<Value<'c>> {
        let (unit, item, len) = (self.unit, self.array(array), self.length(array)?);
        if let Some(layout) = unit.plan.layout.filter(|_| item.can_grow()) {
            let args = [self.read_wide(count)?.into(), unit.int(array.raw().into()).into()];
            return Ok(unit.call_helper(&layout.symbol("grow"), &args)?.expect("it gives the old length"));
        }
        let Some(growth) = unit.arrays[array].growth else {
            return Ok(unit.builder.build_select(self.condition(count)?, unit.int(u64::MAX), len, "")?);
        };
        let mapped_bytes = self.load_scalar(unit.ty(Type::I64), Place::Static(growth.mapped_bytes))?;
        let [max, size] =
            [item.max_len, unit.element_size(item.element)].map(|number| unit.int(number).into());
        let may_move = unit.context.bool_type().const_int((!growth.is_pinned).into(), false).into();
        let (base, count) = (self.base(array)?.into(), self.read_wide(count)?.into());
        let is_fenced = unit.context.bool_type().const_int(unit.is_fenced(array).into(), false).into();
        let args = [base, len.into(), mapped_bytes, count, max, size, may_move, is_fenced];
        let grown = unit.call_helper("kir.grow", &args)?.expect("it gives the new state").into_struct_value();
        for (index, place) in (0..).zip([growth.base, growth.len, growth.mapped_bytes]) {
            self.store_scalar(Place::Static(place), unit.builder.build_extract_value(grown, index, "")?)?;
        }
        Ok(unit.builder.build_extract_value(grown, 3, "")?)
    }

    fn byte_count(&self, array: ArrayId, count: IntValue<'c>) -> Result<IntValue<'c>> {
        let size = self.unit.int(self.unit.element_size(self.array(array).element));
        Ok(self.unit.builder.build_int_mul(count, size, "")?)
    }

    pub(crate) fn copy(&mut self, copy: &CopyRange) -> Result<()> {
        let count = self.read_wide(copy.count)?;
        let (to, from) =
            (self.range(copy.to, copy.to_index, count)?, self.range(copy.from, copy.from_index, count)?);
        self.unit.builder.build_memmove(to, 1, from, 1, self.byte_count(copy.to, count)?)?;
        Ok(())
    }

    /// LLVM makes a `memset` of the loop where the value allows.
    pub(crate) fn fill(&mut self, fill: &Fill) -> Result<()> {
        let (unit, builder, element) = (self.unit, &self.unit.builder, self.array(fill.array).element);
        let (count, value) = (
            self.read_wide(fill.count)?,
            self.convert(self.read_narrow(fill.value)?, unit.element_type(element))?,
        );
        let start = self.range(fill.array, fill.index, count)?;
        if element.size() == 1 {
            return Ok(builder.build_memset(start, 1, value.into_int_value(), count).map(drop)?);
        }
        let (before, done, next) = (self.current_block(), self.next_block(), self.next_block());
        builder.build_conditional_branch(self.compare(EQ, count, unit.int(0))?, done, next)?;
        builder.position_at_end(next);
        let filled = builder.build_phi(count.get_type(), "")?;
        let index = filled.as_basic_value().into_int_value();
        self.describe(
            builder.build_store(self.offset_by(element, start, index)?, value)?,
            fill.array,
            None,
            Safety::Proof,
        )?;
        let following = builder.build_int_add(index, unit.int(1), "")?;
        filled.add_incoming(&[(&unit.int(0), before), (&following, next)]);
        builder.build_conditional_branch(self.compare(EQ, following, count)?, done, next)?;
        builder.position_at_end(done);
        Ok(())
    }
}
