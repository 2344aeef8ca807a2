//! Keeps LLVM from turning a comparison and a `select` of floats into ARM64's `fminnm` or `fmaxnm`.
//!
//! It does that where one of the two cannot be NaN. But those instructions give NaN if the other is a signalling one,
//! where the `select` gives the number. The optimiser also makes such selects of branches, so this comes after it.

use anyhow::Result;
use inkwell::module::Module;
use inkwell::values::{BasicValueEnum, FunctionValue, InstructionOpcode};

use crate::counters::fenced;

/// Puts each float that a `select` chooses behind a fence, so that it no longer looks like what was compared.
pub(crate) fn hide(module: &Module) -> Result<()> {
    let is_float = |value: &BasicValueEnum| match value {
        BasicValueEnum::VectorValue(lanes) => lanes.get_type().get_element_type().is_float_type(),
        _ => value.is_float_value(),
    };
    let is_variable = |value: &BasicValueEnum| match value {
        BasicValueEnum::FloatValue(float) => !float.is_const(),
        _ => true,
    };
    let blocks = module.get_functions().flat_map(FunctionValue::get_basic_block_iter);
    let insts = blocks.flat_map(|block| block.get_instructions());
    for select in insts.filter(|inst| inst.get_opcode() == InstructionOpcode::Select) {
        for position in [1, 2] {
            let chosen = select.get_operand(position).and_then(|operand| operand.value());
            if let Some(chosen) = chosen.filter(is_float).filter(is_variable) {
                select.set_operand(position, fenced(module, chosen, select)?);
            }
        }
    }
    Ok(())
}
