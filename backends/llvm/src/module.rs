//! Builds the LLVM module: the prelude, then the program's data and functions.

use anyhow::Result;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::values::{BasicValue, GlobalValue};
use kir_backends::Options;
use kir_backends::c_toolchain::Plan;
use kir_runtime::preludes::llvm_prelude;

use crate::debug::{self, DebugInfo};
use crate::function;
use crate::machine::{Machine, failure};
use crate::unit::Unit;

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
    if keeps_functions {
        debug::keep_functions(&unit)?;
    }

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

fn is_unused(global: GlobalValue) -> bool {
    global.as_pointer_value().get_first_use().is_none()
}
