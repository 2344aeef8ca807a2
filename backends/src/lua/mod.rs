//! The `lua` target: one Lua 5.4 file, which is the prelude and then a Lua function for each function.
//!
//! ```text
//! func @twice(%x: f64) -> f64 {        function twice_f0(x_0)
//!   %1 = fadd %x, %x             ->      return x_0 + x_0
//!   return %1                          end
//! }
//! ```
//!
//! [`ops`] spells instructions, [`function`] lays out blocks, and [`names`] keeps names apart.

mod function;
#[cfg(unix)]
mod hosted;
mod names;
mod ops;

use std::fmt::Write;

use anyhow::Result;
use kir::Program;
use kir::ir::{Array, Callee, Module, Type};
use kir_runtime::lua::{LIBRARY, PRELUDE, PROGRAM};

use self::names::Item;
use self::ops::constant;
use crate::{Backend, Description, Options, expressions};

/// A Lua function has at most 200 locals: these, the shared slots, and a table of the other slots.
const MAX_PARAMS: usize = 50;

/// One function holds at most 131,071 others, so any more go into groups of this size.
const FUNCTIONS_PER_GROUP: usize = 100_000;

pub struct Lua;

impl Backend for Lua {
    fn describe(&self) -> Result<Description> {
        let (summary, emit) = ("Lua 5.4".into(), vec!["lua".into()]);
        Ok(Description { summary, emit, run: true, build: true, ..Description::default() })
    }

    fn emit(&self, program: &Program, _: &Options, _kind: &str) -> Result<Vec<u8>> {
        Ok(translate(program)?.into())
    }
}

fn translate(program: &Program) -> Result<String> {
    let mut module = Module::clone(program);
    expressions::limit_params(&mut module, MAX_PARAMS)?;
    module.functions.iter_mut().for_each(|function| expressions::split_switches(function, |_| false));
    let module = &module;

    let streams = if module.entry.is_some() { PROGRAM } else { LIBRARY };
    let mut out = format!("{PRELUDE}{streams}\n-- The program.\n\n");
    for item in Item::locals(module) {
        writeln!(out, "local {}", item.name(module))?;
    }
    for (id, item) in module.externs.iter_enumerated().filter(|(_, item)| item.is_portable()) {
        writeln!(out, "{} = libm.{}", Item::Callee(Callee::Extern(id)).name(module), item.name)?;
    }
    for (id, global) in module.globals.iter_enumerated() {
        writeln!(out, "{} = {}", Item::Global(id).name(module), constant(global.initial))?;
    }
    for (id, array) in module.arrays.iter_enumerated() {
        let (name, zero) =
            (Item::Array(id).name(module), constant(array.element.loaded_type(Type::I64).zero()));
        writeln!(out, "{name} = array({}, {zero}, {{{}}})", array.len, elements(array))?;
    }

    let ids: Vec<_> = module.functions.indices().collect();
    for (index, group) in ids.chunks(FUNCTIONS_PER_GROUP).enumerate() {
        let (open, close) = if index == 0 { ("", "") } else { ("\n;(function()", "end)()\n") };
        out += open;
        out.extend(group.iter().map(|&id| function::translate(module, id)));
        out += close;
    }

    let name = |id| Item::Callee(Callee::Func(id)).name(module);
    if let Some(entry) = module.entry {
        writeln!(out, "\nrun({})", name(entry))?;
    } else if module.functions.iter().any(|function| function.export.is_some()) {
        out += "\nreturn {\n";
        for (id, function) in module.functions.iter_enumerated() {
            function
                .export
                .iter()
                .try_for_each(|symbol| writeln!(out, "  [\"{symbol}\"] = {},", name(id)))?;
        }
        out += "}\n";
    }
    Ok(out)
}

/// The initial values, in a table constructor that counts from 0.
fn elements(array: &Array) -> String {
    let row = |row: &[_]| row.iter().map(|&value| constant(value)).collect::<Vec<_>>().join(", ");
    let rows: Vec<_> = array.initial_values().collect::<Vec<_>>().chunks(16).map(row).collect();
    if rows.is_empty() { String::new() } else { format!("[0] = {}", rows.join(",\n  ")) }
}
