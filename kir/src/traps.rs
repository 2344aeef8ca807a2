//! Makes a compiled program tell the values and the place of a trap, as the interpreters do.
//!
//! ```text
//! trap "bad length" [length: %n]  !3:7      call @kir.trap.tell(0, %n, 3.0, 7.0, 0.0)
//!                                           trap "bad length"
//! ```
//!
//! The routine fills in a template that has the reason, the names and the file, and ends the program through the
//! extern `system.trap`. It comes after the optimiser, which so sees a trap and no call.

use rustc_hash::FxHashMap;

use crate::Program;
use crate::ir::*;
use crate::library::Library;

/// Stands in a template where a number goes.
const NUMBER: char = '\u{1}';
/// The values, the line and the column.
const MAX_NUMBERS: usize = MAX_TRAP_VALUES + 2;
const MAX_NUMBER_BYTES: usize = 20;

fn has_values(block: &Block) -> bool {
    matches!(&block.terminator, Terminator::Trap(trap) if !trap.values.is_empty())
}

pub fn tell_values(program: Program) -> Program {
    if !program.functions.iter().any(|function| function.blocks.iter().any(has_values)) {
        return program;
    }
    let mut module = program.into_module();
    let mut library = Library::new(&module);
    let tell = library.add(&mut module, &["trap.tell"])[0];
    let (mut templates, mut starts) = (String::new(), FxHashMap::default());
    let mut functions = std::mem::take(&mut module.functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        let (Terminator::Trap(trap), loc) = (&mut block.terminator, block.terminator_loc) else { continue };
        if trap.values.is_empty() {
            continue;
        }
        let place = module.locate(loc).filter(|_| loc.is_known());
        let (names, mut args) = (std::mem::take(&mut trap.names), std::mem::take(&mut trap.values));
        let key = (trap.reason.clone(), names, place.map(|(file, _)| file));
        let start = *starts.entry(key).or_insert_with_key(|(reason, names, file)| {
            let start = templates.len();
            templates += &template(reason, names, file.map(|file| &*module.sources[file].path));
            start
        });
        args.extend(
            place.iter().flat_map(|(_, at)| [at.line, at.column]).map(|at| Operand::float(at.into())),
        );
        args.resize(MAX_NUMBERS, Operand::float(0.0));
        args.insert(0, Operand::int(start as i64));
        block.insts.push(Inst { kind: InstKind::call(Callee::Func(tell), [], args), loc });
    }
    module.functions = functions;

    let longest = templates.split('\0').map(str::len).max().unwrap_or(0) + MAX_NUMBERS * MAX_NUMBER_BYTES;
    for (name, len, initial) in
        [("trap.templates", templates.len(), templates), ("trap.report", longest, "".into())]
    {
        let Some(Item::Array(id)) = library.find(name) else { unreachable!("the routine mentions it") };
        let array = &mut module.arrays[id];
        (array.len, array.max_len, array.initial) = (len as u64, len as u64, initial.into_bytes());
    }
    Program::made_by("the values of traps", module)
}

fn template(reason: &str, names: &[Name], path: Option<&str>) -> String {
    let values = Trapping::<Reg>::line_of_values(names, names.iter().map(|_| NUMBER));
    let place = path.map(|path| format!("  at {}:{NUMBER}:{NUMBER}\n", path.replace(char::is_control, " ")));
    format!("trap: {reason}\n{values}\n{}\0", place.unwrap_or_default())
}
