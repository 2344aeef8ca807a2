//! The `python` target: one file for CPython 3.9 or later, or PyPy.

mod library;
mod spelling;

use anyhow::Result;
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::{Form, Limits};
use kir_runtime::python::{LAUNCHER, TRAP, prelude};

use crate::Options;
use crate::source::literal::{list, rows};
use crate::source::{self, Definition, Lines, Maker, Script, Unit};

/// Python's compiler takes time for the square of a huge function's blocks.
const LIMITS: Limits = Limits { size: 30_000, ..Limits::NONE };

pub const PYTHON: Script = Script {
    summary: "Python 3.9 or later",
    kind: "py",
    tools: &[["python3", "python3"]],
    maker: Maker::Launcher(LAUNCHER),
    language: &spelling::LANGUAGE,
    takes: |usual| usual.with([Form::Select, Form::PutF, Form::Func]).with_limits(LIMITS).storing_narrow(),
    platform: Platform::Prelude,
    write: file,
    declare: None,
};

fn file(unit: &mut Unit, _: &Options) -> Result<Lines> {
    let (mut items, mut file) = (items(unit), Lines::default());
    items.add(
        unit.module
            .entry
            .map_or_else(|| library::end_of_code(unit), |id| format!("run({})", unit.names.functions[id])),
    );
    let mut code = unit.prelude_for(&items);
    let imports = source::imports(&prelude(unit.module.entry.is_none()), code.texts(), |line| {
        line.strip_prefix("import ").or(line.strip_prefix("from typing import "))
    });
    let for_class = ["import types", "import typing"].into_iter().filter(|_| unit.module.entry.is_none());
    for_class.chain(imports).for_each(|line| file.add(line));
    file.add(format!("\n\n{TRAP}\n"));
    code.append(items);
    file.append(if unit.module.entry.is_some() { code } else { library::around(unit, code) });
    Ok(file)
}

fn items(unit @ Unit { module, names, .. }: &Unit) -> Lines {
    let mut out = Lines::default();
    for (global, name) in module.globals.iter().zip(&names.globals) {
        let declaration = if module.entry.is_none() { format!("global {name}\n") } else { String::new() };
        out.add(format!("{declaration}{name} = {}", unit.constant(global.initial)));
    }
    for (array @ Array { element, len, initial, .. }, name) in module.arrays.iter().zip(&names.arrays) {
        if element.size() == 1 {
            out.add(format!("{name} = bytearray({len})"));
            rows(initial, 1024).for_each(|(at, row)| {
                out.add(format!("{name}[{at}:{}] = {}", at + row.len(), unit.string(row)))
            });
        } else {
            let unsigned =
                |value: Const| if element.is_narrow() { Const::i64(value.int() & 0xffff) } else { value };
            let values = list(array.initial_values().map(|value| unit.constant(unsigned(value))));
            out.add(format!(
                "{name} = elements(\"{}\", {len}, [{values}])",
                b"BBHHIQddI"[*element as usize] as char
            ));
        }
    }
    module.entry.is_none().then(|| library::MEMBERS.of_data(unit, &mut out));
    module.functions.indices().for_each(|id| function(unit, id, &mut out));
    out.add("\n");
    for table in &unit.tables {
        let functions = list(table.functions.iter().map(|&id| &names.functions[id]));
        out.add(format!("{} = Functions(enumerate([{functions}], {}))", table.name, table.first));
    }
    out
}

fn function(unit: &Unit, id: FuncId, out: &mut Lines) {
    let function = Definition::new(unit, id);
    let stored =
        |inst: &Inst| if let InstKind::StoreGlobal { global, .. } = inst.kind { Some(global) } else { None };
    let globals = std::collections::BTreeSet::from_iter(unit.module.functions[id].insts().filter_map(stored));
    let mut start: Vec<_> =
        globals.into_iter().map(|global| format!("global {}", unit.names.globals[global])).collect();
    let (params, locals) = function.params_and_locals();
    let zeroed = locals.iter().filter(|local| local.needs_zero);
    start.extend(zeroed.map(|local| format!("{} = {}", local.name, unit.constant(local.ty.zero()))));
    out.add("\n");
    function.write(
        &format!("def {}({}):", unit.names.functions[id], list(params.iter().map(|param| &param.name))),
        &start,
        &[],
        out,
    );
    library::MEMBERS.of_function(unit, id, out);
}
