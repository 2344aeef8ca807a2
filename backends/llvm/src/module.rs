//! Builds the LLVM module: the prelude, then the program's data and functions.

use anyhow::Result;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::values::{BasicValue, FunctionValue, GlobalValue};
use kir_backends::Options;
use kir_backends::c_toolchain::Plan;
use kir_runtime::preludes::llvm_prelude;

use crate::debug::{self, DebugInfo};
use crate::machine::{Machine, failure};
use crate::unit::Unit;
use crate::{function, tail_calls};

pub(crate) fn translate<'c>(
    context: &'c Context,
    machine: &Machine,
    plan: &Plan,
    options: &Options,
    keeps_functions: bool,
) -> Result<Module<'c>> {
    let text = llvm_prelude(plan.product());
    let text = plan.layout.map(|layout| text.replace("OWN.", &layout.prefix)).unwrap_or(text);
    let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "kir");
    let module = context.create_module_from_ir(buffer).map_err(failure)?;
    machine.set_layout(&module);
    let prelude_functions: Vec<_> = module.get_functions().collect();
    let prelude_globals: Vec<_> = module.get_globals().collect();

    let unit = Unit::declare(context, module, plan);
    unit.define_ways_in()?;
    let debug = options.debug.then(|| DebugInfo::new(&unit, options.level > 0)).transpose()?;
    for id in plan.module.functions.indices() {
        function::translate(&unit, id, debug.as_ref(), options.level)?;
    }
    // This completes the debug information.
    drop(debug);
    let debugged = if keeps_functions { debug::keep_calls(&unit)? } else { Vec::new() };
    let tail_callers = tail_calls::makers_with_results(plan.module).map(|id| unit.functions[id]);
    pin(&unit, debugged.into_iter().chain(tail_callers));

    for function in
        prelude_functions.into_iter().rev().filter(|function| is_unused(function.as_global_value()))
    {
        // SAFETY: nothing refers to it, and the unit looks up no more functions.
        unsafe { function.delete() };
    }
    for global in prelude_globals.into_iter().filter(|&global| is_unused(global)) {
        // SAFETY: nothing refers to it.
        unsafe { global.delete() };
    }
    machine.mark_functions(&unit.module);
    Ok(unit.module)
}

/// The optimiser then neither removes these functions nor changes their signatures.
fn pin<'c>(unit: &Unit<'c, '_>, functions: impl Iterator<Item = FunctionValue<'c>>) {
    let all: Vec<_> = functions.map(|function| function.as_global_value().as_pointer_value()).collect();
    // LLVM refuses an empty `llvm.compiler.used`.
    if !all.is_empty() {
        let all = unit.pointer_type().const_array(&all);
        let used = unit.module.add_global(all.get_type(), None, "llvm.compiler.used");
        used.set_linkage(Linkage::Appending);
        used.set_section(Some("llvm.metadata"));
        used.set_initializer(&all);
    }
}

fn is_unused(global: GlobalValue) -> bool {
    global.as_pointer_value().get_first_use().is_none()
}
