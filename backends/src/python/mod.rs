//! The `python` target: one file for CPython 3.9 or later, or PyPy.

mod spelling;

use std::collections::BTreeSet;

use anyhow::Result;
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::{Form, Limits};
use kir_runtime::python::{FILE, LAUNCHER, TRAP, prelude};

use crate::Options;
use crate::source::interface::{Naming, snake_case};
use crate::source::literal::{self, list};
use crate::source::{Declarations, Definition, Lines, Maker, Members, NamedArray, Script, Unit};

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

/// What a member must not hide from the class, or from whoever uses the module.
const TAKEN: &str =
    "Instance Trap bytearray close dict exports float int object str super tuple types typing";

const DECLARATIONS: Declarations = Declarations {
    element: |element| if element.ty().is_some_and(Type::is_float) { "float" } else { "int" },
    global: "global $a\n$a = $c",
    array,
    row: |element| (element.size() == 1).then_some("put($a, $b, $c)"),
    row_bytes: 1024,
    param: "$a",
    results: |results| literal::results(results, DECLARATIONS.element, ["None", "tuple[$a]"]),
    head: "def $a($c):",
    start,
    naming: Naming { style: snake_case, taken: &[TAKEN, spelling::KEYWORDS], quote: literal::text },
    files: |is_library| prelude(is_library).into(),
    imported: |line| line.strip_prefix("import ").or(line.strip_prefix("from typing import ")),
};

/// To a library's user an integer has a sign, and any number will do for a float.
const MEMBERS: Members = Members {
    quote: literal::text,
    from_user: |ty| {
        ["index($a) & 0xffffffffffffffff", "to_f64($a)", "index($a) & 0xffffffff", "to_f32(to_f64($a))"]
            [ty as usize]
    },
    to_user: |ty| ["signed($a, 64)", "$a", "signed($a, 32)", "$a"][ty as usize],
    functions: ["(lambda $a: $b)", "(lambda $a: (lambda $c: $d)($b))", "(lambda $a: (lambda $c: ($d))(*$b))"],
    import: "$a = (lambda supplied: $b)(find_import(_imports, $c, $d))",
    function: "_exports[$a] = guarded($b)",
    bytes: "_exports[$a] = $b",
};

fn file(unit: &mut Unit, _: &Options) -> Result<Lines> {
    let (mut blanks, mut tables) =
        (Declarations { param: "$a: $b", ..DECLARATIONS }.blanks(unit), Lines::default());
    blanks.fields.push(("trap", TRAP.into()));
    for table in &unit.tables {
        let functions = list(table.functions.iter().map(|&id| &unit.names.functions[id]));
        tables.add(format!("{} = Functions(enumerate([{functions}], {}))", table.name, table.first));
    }
    let parts =
        DECLARATIONS.parts(unit).into_iter().chain([("tables", tables), ("members", MEMBERS.of_all(unit))]);
    Ok(DECLARATIONS.file(unit, FILE, &blanks, parts))
}

fn array(unit: &Unit, name @ NamedArray { item: Array { element, len, .. }, .. }: NamedArray) -> String {
    if element.size() == 1 {
        return format!("{name} = bytearray({len})");
    }
    let unsigned = |value: Const| if element.is_narrow() { Const::i64(value.int() & 0xffff) } else { value };
    let values = list(name.item.initial_values().map(|value| unit.constant(unsigned(value))));
    format!("{name} = elements(\"{}\", {len}, [{values}])", b"BBHHIQddI"[*element as usize] as char)
}

fn start(unit: &Unit, id: FuncId, function: &Definition) -> Vec<String> {
    let stored =
        |inst: &Inst| if let InstKind::StoreGlobal { global, .. } = inst.kind { Some(global) } else { None };
    let globals = BTreeSet::from_iter(unit.module.functions[id].insts().filter_map(stored)).into_iter();
    let zeroed = function.params_and_locals().1.iter().filter(|local| local.needs_zero);
    let zeros = zeroed.map(|local| format!("{} = {}", local.name, unit.constant(local.ty.zero())));
    globals.map(|global| format!("global {}", unit.names.globals[global])).chain(zeros).collect()
}
