//! Runs a module in this process.

use anyhow::Result;
use inkwell::execution_engine::ExecutionEngine;
use inkwell::llvm_sys::core::{LLVMIsNull, LLVMSetInitializer};
use inkwell::module::{Linkage, Module};
use inkwell::values::AsValueRef;
use kir::Program;
use kir::ir::{ExternId, IndexVec};
use kir_runtime::Ending;
use kir_runtime::foreign::CFunction;

use crate::machine::{codegen_level, failure};

pub(crate) fn run(
    module: &Module,
    program: &Program,
    externs: &IndexVec<ExternId, Option<CFunction>>,
    level: u8,
) -> Result<u8> {
    let engine = module.create_jit_execution_engine(codegen_level(level)).map_err(failure)?;
    let Some(_arrays) = map_large_arrays(module, &engine) else { return Ok(Ending::OutOfMemory.report()) };
    // One symbol that the engine cannot find, even a weak one, makes it leave the code unlinked.
    for (item, found) in program.externs.iter().zip(externs) {
        let Some(declared) = module.get_function(&item.name) else { continue };
        match found {
            Some(found) => engine.add_global_mapping(&declared, found.address()),
            None if declared.get_linkage() == Linkage::ExternalWeak => {
                engine.add_global_mapping(&declared, unreached as *const () as usize);
            }
            None => {}
        }
    }
    // SAFETY: `main` has this type, and every symbol that it can reach is mapped or is the C library's.
    let main = unsafe { engine.get_function::<unsafe extern "C" fn(i32, *const *const u8) -> i32>("main") }?;
    engine.run_static_constructors();
    // SAFETY: the code comes from verified KIR, so it touches only its own memory.
    Ok(unsafe { main.call(0, std::ptr::null()) } as u8)
}

/// The engine would write every zero of an array, where memory of ours costs nothing until the program uses it.
/// Gives that memory, unless there is too little.
fn map_large_arrays(module: &Module, engine: &ExecutionEngine) -> Option<Vec<Box<[u8]>>> {
    const PAGE: usize = 4096;
    let mut arrays = Vec::new();
    for global in module.get_globals() {
        let Some(initial) = global.get_initializer() else { continue };
        let size = engine.get_target_data().get_abi_size(&initial.get_type()) as usize;
        // SAFETY: the value is a constant of this module. inkwell can ask this only of other types.
        if size > 16 * PAGE && unsafe { LLVMIsNull(initial.as_value_ref()) } != 0 {
            let mut memory: Box<[u8]> = bytemuck::try_zeroed_slice_box(size + PAGE).ok()?;
            // SAFETY: a null initialiser makes the global a declaration, which inkwell cannot.
            unsafe { LLVMSetInitializer(global.as_value_ref(), std::ptr::null_mut()) };
            global.set_linkage(Linkage::External);
            engine
                .add_global_mapping(&global, memory.as_mut_ptr().expose_provenance().next_multiple_of(PAGE));
            arrays.push(memory);
        }
    }
    Some(arrays)
}

extern "C" fn unreached() {
    unreachable!("the entry point cannot reach this extern")
}
