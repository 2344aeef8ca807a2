//! The C header of a library, which is the same whichever target made the object.

use kir::Program;
use kir::ir::Function;

use crate::c_toolchain::c_interface::type_name;

/// Marks a header as ours to replace.
pub const FIRST_LINE: &str = "/* Written by `kir build --lib`. Link with the object and -lm. */\n";

/// It needs no include guard, since a declaration may be repeated.
pub fn write(program: &Program) -> String {
    let prototypes: String = program.functions.iter().filter_map(prototype).collect();
    let only_in_cpp = |line| format!("#ifdef __cplusplus\n{line}\n#endif\n");
    format!(
        "{FIRST_LINE}#include <stdint.h>\n\n{}\n{prototypes}\n{}",
        only_in_cpp("extern \"C\" {"),
        only_in_cpp("}")
    )
}

/// Parameter names go in comments, where no keyword or macro of the including file can reach them.
fn prototype(function: &Function) -> Option<String> {
    let symbol = function.export.as_ref()?;
    let params = function.params().map(|param| &function.regs[param]);
    let params: Vec<_> = params
        .map(|param| format!("{} /* {} */", type_name(param.ty), param.name).replace(" /*  */", ""))
        .collect();
    let params = if params.is_empty() { "void".into() } else { params.join(", ") };
    Some(format!("{} {symbol}({params});\n", function.results.first().copied().map_or("void", type_name)))
}
