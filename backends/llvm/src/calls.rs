//! Calls, tail calls and returns.

use anyhow::Result;
use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;
use inkwell::values::{BasicMetadataValueEnum, BasicValue, CallSiteValue, LLVMTailCallKind, PointerValue};
use kir::ir::*;

use crate::body::Body;
use crate::memory::Safety;
use crate::tail_calls::returns_by_pointer;
use crate::unit::Value;

impl<'c> Body<'_, 'c> {
    /// One area serves all the function's calls, with 8 bytes for each result.
    pub(crate) fn make_results_area(&mut self) -> Result<()> {
        let calls = self.function.insts().filter_map(|inst| inst.kind.as_call());
        let all = calls
            .map(|call| self.signature(call, false).results)
            .filter(|results| returns_by_pointer(results));
        if let Some(count) = all.map(|results| results.len()).max() {
            let ty = self.unit.context.i64_type().array_type(count as u32);
            self.results_area = Some(self.unit.builder.build_alloca(ty, "results")?);
        }
        Ok(())
    }

    fn result_place(&self, area: PointerValue<'c>, index: usize) -> Result<PointerValue<'c>> {
        self.offset_by(Element::I64, area, self.unit.int(index as u64))
    }

    /// Where this function is to leave its own results, if they are many.
    fn callers_area(&self) -> Option<PointerValue<'c>> {
        self.unit.functions[self.id]
            .get_nth_param(self.function.param_count as u32)
            .map(Value::into_pointer_value)
    }

    fn signature(&self, call: &Call, is_tail_call: bool) -> Signature {
        match call.callee {
            Callee::Func(id) => self.unit.plan.module.functions[id].signature(),
            _ => self.function.signature_of(call, is_tail_call),
        }
    }

    pub(crate) fn call(&mut self, call: &Call) -> Result<()> {
        let builder = &self.unit.builder;
        let signature = self.signature(call, false);
        let area = self.results_area.filter(|_| returns_by_pointer(&signature.results));
        let site = match call.callee {
            Callee::Extern(id) => self.call_extern(id, call)?,
            _ => self.call_function(call, &signature, area)?,
        };
        for (index, (&dst, &ty)) in call.dsts.iter().zip(&signature.results).enumerate() {
            let value = match (site.try_as_basic_value().basic(), area) {
                (_, Some(area)) => {
                    builder.build_load(self.unit.ty(ty), self.result_place(area, index)?, "")?
                }
                (Some(Value::StructValue(pair)), _) => builder.build_extract_value(pair, index as u32, "")?,
                (only, _) => only.expect("a call that writes a register has a result"),
            };
            self.write(dst, value)?;
        }
        Ok(())
    }

    pub(crate) fn tail_call(&mut self, call: &Call) -> Result<()> {
        let site = self.call_function(call, &self.signature(call, true), self.callers_area())?;
        site.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindMustTail);
        let result = site.try_as_basic_value().basic();
        self.unit.builder.build_return(result.as_ref().map(|result| result as &dyn BasicValue))?;
        Ok(())
    }

    pub(crate) fn give_results(&self, results: &[Operand]) -> Result<()> {
        let builder = &self.unit.builder;
        let values = results.iter().map(|&result| self.read(result)).collect::<Result<Vec<_>>>()?;
        match (&values[..], self.callers_area()) {
            ([], _) => builder.build_return(None),
            ([only], _) => builder.build_return(Some(only)),
            (_, None) => builder.build_aggregate_return(&values),
            (_, Some(area)) => {
                for (index, &value) in values.iter().enumerate() {
                    builder.build_store(self.result_place(area, index)?, value)?;
                }
                builder.build_return(None)
            }
        }?;
        Ok(())
    }

    fn call_function(
        &mut self,
        call: &Call,
        signature: &Signature,
        area: Option<PointerValue<'c>>,
    ) -> Result<CallSiteValue<'c>> {
        let unit = self.unit;
        let address = match (call.callee, call.reference()) {
            (Callee::Func(id), _) => unit.functions[id].as_global_value().as_pointer_value(),
            (_, Some(reference)) => self.look_up(reference, signature)?,
            _ => unreachable!("host calls have become calls of routines"),
        };
        let mut args =
            call.args().iter().map(|&arg| Ok(self.read(arg)?.into())).collect::<Result<Vec<_>>>()?;
        args.extend(area.map(BasicMetadataValueEnum::from));
        let site = unit.builder.build_indirect_call(unit.function_type(signature), address, &args, "")?;
        site.set_call_convention(unit.convention(signature));
        Ok(site)
    }

    /// The functions of one signature are a run of the table, so one test finds both traps.
    fn look_up(&mut self, reference: Operand, signature: &Signature) -> Result<PointerValue<'c>> {
        let (unit, builder) = (self.unit, &self.unit.builder);
        let (run, number) = (unit.references.run(signature), self.read(reference)?.into_int_value());
        let constant = |value: u32| number.get_type().const_int(value.into(), false);
        let place_in_run = builder.build_int_sub(number, constant(run.start), "")?;
        let is_in_run = self.compare(IntPredicate::ULT, place_in_run, constant(run.end - run.start))?;
        self.trap_unless(is_in_run, "kir.bad_reference", &[number.into()])?;
        let Some(table) = unit.table else { return Ok(unit.pointer_type().const_null()) };
        // SAFETY: one index into an array of pointers is well formed, and it is in bounds by now.
        let entry = unsafe { builder.build_in_bounds_gep(unit.pointer_type(), table, &[number], "") }?;
        Ok(builder.build_load(unit.pointer_type(), entry, "")?.into_pointer_value())
    }

    fn call_extern(&mut self, id: ExternId, call: &Call) -> Result<CallSiteValue<'c>> {
        let unit = self.unit;
        let (item, address) =
            (&unit.plan.module.externs[id], unit.externs[id].as_global_value().as_pointer_value());
        let (mut arrays, mut args) = (call.arrays.iter(), Vec::<BasicMetadataValueEnum>::new());
        for (&param, &arg) in item.params.iter().zip(call.args()) {
            args.push(match param {
                Param::Value(_) => self.read(arg)?.into(),
                Param::Ptr => self
                    .address(*arrays.next().expect("each pointer has an array"), arg, 0, 0, Safety::Check)?
                    .into(),
            });
        }
        let announce = |step| unit.plan.announces(id).then(|| unit.call_helper(step, &[])).transpose();
        announce("kir.begin_foreign_call")?;
        let site = unit.builder.build_indirect_call(unit.extern_type(item), address, &args, "")?;
        // `nobuiltin` keeps LLVM from folding or rewriting it.
        for name in ["nobuiltin", "nounwind"] {
            site.add_attribute(AttributeLoc::Function, unit.attribute(name, 0));
        }
        announce("kir.end_foreign_call")?;
        Ok(site)
    }
}
