//! What a module exports: `memory`, `_start` if there is an entry point, the program's own exports, and what a host
//! needs under names that start with `kir.`.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use kir::ir::*;
use wasm_encoder::{ExportKind, ExportSection};

use super::plan::Plan;

/// Starts the name of the function that gives the address and the length of an exported array.
pub const BYTES_PREFIX: &str = "kir.bytes.";

/// The module, with such a function in place of each array's own export.
pub fn with_places_of_arrays(module: &Module) -> Cow<'_, Module> {
    let mut result = Cow::Borrowed(module);
    for (array, name) in
        module.arrays.iter_enumerated().filter_map(|(id, array)| Some((id, array.export.as_ref()?)))
    {
        let module = result.to_mut();
        let declared = module.externs.position(|item| item.name == "system.address").unwrap_or_else(|| {
            let (name, params) = ("system.address".into(), vec![Param::Ptr]);
            module.externs.push(Extern {
                name,
                params,
                result: Some(Type::I64),
                import: None,
                loc: Loc::NONE,
            })
        });
        let mut function = Function::new(format!("{BYTES_PREFIX}{}", array.index()), [Type::I64; 2]);
        let ([address, len], block) =
            ([Type::I64; 2].map(|ty| function.add_reg(ty, "")), function.add_block("entry"));
        let mut call = Call::new(Callee::Extern(declared), [address], [Operand::int(0)]);
        call.arrays.push(array);
        function.blocks[block].insts = [InstKind::Call(call), InstKind::Len { dst: len, array }]
            .map(|kind| Inst { kind, loc: Loc::NONE })
            .into();
        function.blocks[block].terminator = Terminator::ret([address.into(), len.into()]);
        module.functions.push(Function {
            export: Some(Export::Member(format!("{BYTES_PREFIX}{name}").into())),
            ..function
        });
    }
    result
}

pub fn section(plan: &Plan, start: Option<u32>) -> Result<ExportSection> {
    let mut exports = ExportSection::new();
    exports.export("memory", ExportKind::Memory, 0);
    for (id, function) in plan.program.included() {
        if let Some(name) = function.export.as_ref().map(Export::name) {
            let is_ours = name.starts_with(ADDED_PREFIX) && !function.name.starts_with(BYTES_PREFIX);
            ensure!(
                name != "memory" && !is_ours,
                "the wasm target reserves the export name `{}`",
                kir::abridge(name).escape_debug()
            );
            exports.export(name, ExportKind::Func, plan.program.function(id));
        }
    }
    start.into_iter().for_each(|start| _ = exports.export("_start", ExportKind::Func, start));
    for name in ["flush", "stack_overflow"] {
        exports.export(&format!("kir.{name}"), ExportKind::Func, plan.routine(name));
    }
    plan.stack
        .into_iter()
        .for_each(|stack| _ = exports.export("kir.stack", ExportKind::Global, stack.pointer));
    Ok(exports)
}
