//! Runs a module in this process.

use anyhow::Result;
use inkwell::module::Module;
use kir::Program;
use kir_backends::Options;
use kir_runtime::foreign;

use crate::failure;
use crate::machine::codegen_level;

pub(crate) fn run(module: &Module, program: &Program, options: &Options) -> Result<u8> {
    // The engine would leave a symbol that it cannot find as null, and crash at the call.
    let externs = foreign::resolve(program, &options.links)?;
    let engine = module.create_jit_execution_engine(codegen_level(options.level)).map_err(failure)?;
    for (item, found) in program.externs.iter().zip(externs) {
        if let (Some(declared), Some(found)) = (module.get_function(&item.name), found) {
            engine.add_global_mapping(&declared, found.address());
        }
    }
    // SAFETY: `main` has this type, and every symbol that it can reach is mapped or is the C library's.
    let main = unsafe { engine.get_function::<unsafe extern "C" fn() -> i32>("main") }?;
    engine.run_static_constructors();
    // SAFETY: the code comes from verified KIR, so it touches only its own memory.
    Ok(unsafe { main.call() } as u8)
}
