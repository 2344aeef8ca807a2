//! A module with no entry point. Its whole file is one function that makes an instance.

use kir::ir::*;

use crate::source::literal::{list, string};
use crate::source::{Lines, Unit};

pub const START: &str = "local function instantiate(_imports)\n";

/// To a library's user an `i32` has a sign, and any number will do for a float.
fn from_user((value, ty): (String, &Type)) -> String {
    match ty {
        Type::I64 => format!("{value} | 0"),
        Type::I32 => format!("{value} & 0xffffffff"),
        _ => format!("to_{ty}({value})"),
    }
}

fn to_user((value, ty): (String, &Type)) -> String {
    if *ty == Type::I32 { format!("({value} ~ 0x80000000) - 0x80000000") } else { value }
}

/// A function that converts its arguments by `inward`, passes them to `callee`, and converts the results back.
fn converting(
    callee: &str,
    Signature { params, results }: &Signature,
    [inward, outward]: [fn((String, &Type)) -> String; 2],
) -> String {
    let numbered = |letter, types: &Types| (0..types.len()).map(move |index| format!("{letter}{index}"));
    let call = format!("{callee}({})", list(numbered('a', params).zip(params).map(inward)));
    let given = list(numbered('r', results).zip(results).map(outward));
    let body = if results.is_empty() {
        call
    } else {
        format!("local {} = {call} return {given}", list(numbered('r', results)))
    };
    format!("function({}) {body} end", list(numbered('a', params)))
}

fn quoted(unit: &Unit, text: &str) -> String {
    string(text.as_bytes(), unit.language.escape)
}

/// The imports and the exported arrays.
pub fn data(unit @ Unit { module, names, .. }: &Unit, out: &mut Lines) {
    out.add("_exports = {}");
    for (id, import) in module.imports() {
        let [from, name] = [&import.module, &import.name].map(|text| quoted(unit, text));
        let function = converting("supplied", &module.externs[id].signature(), [to_user, from_user]);
        out.add(format!(
            "do local supplied = find_import(_imports, {from}, {name}) {} = {function} end",
            names.externs[id]
        ));
    }
    for (export, name) in module
        .arrays
        .iter()
        .zip(&names.arrays)
        .filter_map(|(array, name)| Some((array.export.as_ref()?, name)))
    {
        out.add(format!("_exports[{}] = exported_bytes({name})", quoted(unit, export)));
    }
}

pub fn export(unit: &Unit, id: FuncId, out: &mut Lines) {
    let function = &unit.module.functions[id];
    if let Some(name) = function.export.as_ref().map(Export::name).filter(|&name| name != INITIALISER) {
        let function = converting(&unit.names.functions[id], &function.signature(), [from_user, to_user]);
        out.add(format!("_exports[{}] = {function}", quoted(unit, name)));
    }
}

/// The module is an instance itself, unless it needs imports.
pub fn end(Unit { module, names, .. }: &Unit) -> String {
    let initialise =
        module.initialiser().map(|id| format!("{}()\n", names.functions[id])).unwrap_or_default();
    let (own, index) = match module.imports().next() {
        None => ("instantiate()", ""),
        Some(_) => (
            "{}",
            "\n  __index = function() error('this module needs imports: call it with them to get an instance', 2) end,",
        ),
    };
    format!(
        "{initialise}return _exports\nend\n\nreturn setmetatable({own}, {{\n  __call = function(_, imports) return instantiate(imports) end,{index}\n}})"
    )
}
