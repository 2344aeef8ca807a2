//! Keeps LLVM from turning a loop's float counter into a 32-bit integer.
//!
//! Its `indvars` pass does that when the start, step and limit are whole constants, but overlooks some
//! ways in which the counter passes 2^31, such as `i <= 2147483647`. No option turns it off. So a sum
//! that flows into a phi is wrapped while the pipeline runs. The wrapper is `llvm.canonicalize`, which
//! changes no sum and folds on constants.

use anyhow::{Context as _, Result};
use inkwell::FloatPredicate;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::values::{
    AnyValueEnum, AsValueRef, BasicValue, BasicValueEnum, FloatValue, FunctionValue, InstructionOpcode,
    InstructionValue,
};

const WRAPPER: &str = "llvm.canonicalize";

/// The module must be in SSA form.
pub(crate) fn hide(module: &Module) -> Result<()> {
    let context = module.get_context();
    let wrapper = Intrinsic::find(WRAPPER)
        .and_then(|intrinsic| intrinsic.get_declaration(module, &[context.f64_type().into()]))
        .context("LLVM lacks an intrinsic")?;
    let builder = context.create_builder();
    let blocks = module.get_functions().flat_map(FunctionValue::get_basic_block_iter);
    for sum in blocks.flat_map(|block| block.get_instructions()).filter(may_step_a_counter) {
        let value = FloatValue::try_from(sum).expect("a sum is a float");
        builder.position_before(&sum.get_next_instruction().expect("a sum ends no block"));
        let wrapped = builder.build_call(wrapper, &[value.into()], "")?.try_as_basic_value().unwrap_basic();
        let call = wrapped.as_instruction_value().expect("a call is an instruction");
        sum.replace_all_uses_with(&call);
        call.set_operand(0, value);
    }
    Ok(())
}

/// A sum of values computed beside it has no constant step, and vectorises better unwrapped.
fn may_step_a_counter(sum: &InstructionValue) -> bool {
    use InstructionOpcode::{FAdd, FDiv, FMul, FSub, Phi};
    let mut users = std::iter::successors(sum.get_first_use(), |used| used.get_next_use())
        .filter_map(|used| as_instruction(used.get_user()));
    let mut operands = sum.get_operands().filter_map(|operand| operand?.value()?.as_instruction_value());
    let is_computed_beside = |operand: InstructionValue| {
        matches!(operand.get_opcode(), FAdd | FSub | FMul | FDiv) && operand.get_parent() == sum.get_parent()
    };
    matches!(sum.get_opcode(), FAdd | FSub)
        && users.any(|user| user.get_opcode() == Phi)
        && !operands.any(is_computed_beside)
        && stops_far_below_the_edge(*sum) != Some(true)
}

/// Whether the sum is `i + STEP`, and its block goes back to the top of the loop only while it is below
/// a constant. LLVM rightly narrows such a counter, and unrolls a short loop because of it.
fn stops_far_below_the_edge(sum: InstructionValue) -> Option<bool> {
    use FloatPredicate::{OLE, OLT, ULE, ULT};
    let is_small = |of: InstructionValue| {
        let (constant, _) = FloatValue::try_from(of.get_operand(1)?.value()?).ok()?.get_constant()?;
        Some(0.0 < constant && constant < 1e9)
    };
    let branch = sum.get_parent()?.get_terminator().filter(|end| end.is_conditional() == Ok(true))?;
    let (test, if_true) = (maker_of_first_operand(branch)?, branch.get_operand(2)?.block()?);
    let counter =
        maker_of_first_operand(sum).filter(|counter| counter.get_opcode() == InstructionOpcode::Phi)?;
    Some(
        sum.get_opcode() == InstructionOpcode::FAdd
            && matches!(test.get_fcmp_predicate()?, OLT | OLE | ULT | ULE)
            && maker_of_first_operand(test)? == sum
            && is_small(sum)?
            && is_small(test)?
            && counter.get_parent()? == if_true,
    )
}

/// Takes every wrapper away again, those of vectorised sums too.
pub(crate) fn reveal(module: &Module) {
    let is_wrapper =
        |function: &FunctionValue| function.get_name().to_bytes().starts_with(WRAPPER.as_bytes());
    for wrapper in module.get_functions().filter(is_wrapper).collect::<Vec<_>>() {
        while let Some(used) = wrapper.as_global_value().as_pointer_value().get_first_use() {
            let call = as_instruction(used.get_user()).expect("a wrapper is only called");
            let sum = call.get_operand(0).and_then(|operand| operand.value()).expect("it has an argument");
            // SAFETY: both values are alive and have one type. inkwell has this only for each type apart.
            unsafe {
                inkwell::llvm_sys::core::LLVMReplaceAllUsesWith(call.as_value_ref(), sum.as_value_ref())
            };
            call.erase_from_basic_block();
        }
        // SAFETY: nothing calls it any more, and this handle is the only one.
        unsafe { wrapper.delete() };
    }
}

fn as_instruction(value: AnyValueEnum) -> Option<InstructionValue> {
    BasicValueEnum::try_from(value).ok()?.as_instruction_value()
}

fn maker_of_first_operand(instruction: InstructionValue) -> Option<InstructionValue> {
    instruction.get_operand(0)?.value()?.as_instruction_value()
}
