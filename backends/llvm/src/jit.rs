//! Runs a module in this process.

use anyhow::Result;
use inkwell::module::{Linkage, Module};
use kir::Program;
use kir::ir::{ExternId, IndexVec};
use kir_runtime::foreign::CFunction;

use crate::machine::{codegen_level, failure};

pub(crate) fn run(
    module: &Module,
    program: &Program,
    externs: &IndexVec<ExternId, Option<CFunction>>,
    level: u8,
) -> Result<u8> {
    let engine = module.create_jit_execution_engine(codegen_level(level)).map_err(failure)?;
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

extern "C" fn unreached() {
    unreachable!("the entry point cannot reach this extern")
}
