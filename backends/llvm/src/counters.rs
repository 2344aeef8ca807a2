//! Keeps LLVM from turning a loop's float counter into a 32-bit integer.
//!
//! Its `indvars` pass does that when the start, step and limit are whole constants, but overlooks some
//! ways in which the counter passes 2^31, such as `i <= 2147483647`. No option turns it off. It acts
//! only where an `fadd` goes straight into both a phi and a comparison, so it can do nothing while every
//! sum goes into a fence, which no pass may look through.
//!
//! ```text
//! %sum = fadd double %i, 1.0
//! %next = call double @llvm.arithmetic.fence.f64(double %sum)
//! ```

use anyhow::{Context as _, Result};
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::values::{
    AnyValue, AnyValueEnum, AsValueRef, BasicValue, BasicValueEnum, FunctionValue, InstructionOpcode,
    InstructionValue,
};

const FENCE: &str = "llvm.arithmetic.fence";

/// `value` as a fence gives it, which is put before `place`.
pub(crate) fn fenced<'c>(
    module: &Module<'c>,
    value: BasicValueEnum<'c>,
    place: InstructionValue<'c>,
) -> Result<BasicValueEnum<'c>> {
    let fence = Intrinsic::find(FENCE).and_then(|fence| fence.get_declaration(module, &[value.get_type()]));
    let builder = module.get_context().create_builder();
    builder.position_before(&place);
    Ok(builder
        .build_call(fence.context("LLVM has no such fence")?, &[value.into()], "")?
        .try_as_basic_value()
        .unwrap_basic())
}

/// Puts a fence after every sum and difference, since folding and inlining can make any of them a step.
pub(crate) fn hide(module: &Module) -> Result<()> {
    let is_sum = |inst: &InstructionValue| {
        matches!(inst.get_opcode(), InstructionOpcode::FAdd | InstructionOpcode::FSub)
    };
    let blocks = module.get_functions().flat_map(FunctionValue::get_basic_block_iter);
    for sum in blocks.flat_map(|block| block.get_instructions()).filter(is_sum) {
        let value = BasicValueEnum::try_from(sum.as_any_value_enum()).expect("a sum has a value");
        let fenced = fenced(module, value, sum.get_next_instruction().expect("a sum ends no block"))?;
        let call = fenced.as_instruction_value().expect("a call is an instruction");
        sum.replace_all_uses_with(&call);
        call.set_operand(0, value);
    }
    Ok(())
}

/// Takes every fence away again.
pub(crate) fn reveal(module: &Module) {
    let is_fence = |function: &FunctionValue| function.get_name().to_bytes().starts_with(FENCE.as_bytes());
    for fence in module.get_functions().filter(is_fence).collect::<Vec<_>>() {
        while let Some(used) = fence.as_global_value().as_pointer_value().get_first_use() {
            let call = as_instruction(used.get_user()).expect("a fence is only called");
            let sum = call.get_operand(0).and_then(|operand| operand.value()).expect("it has an argument");
            // SAFETY: both values are alive and have one type. inkwell has this only for each type apart.
            unsafe {
                inkwell::llvm_sys::core::LLVMReplaceAllUsesWith(call.as_value_ref(), sum.as_value_ref())
            };
            call.erase_from_basic_block();
        }
        // SAFETY: nothing calls it any more, and this handle is the only one.
        unsafe { fence.delete() };
    }
}

fn as_instruction(value: AnyValueEnum) -> Option<InstructionValue> {
    BasicValueEnum::try_from(value).ok()?.as_instruction_value()
}
