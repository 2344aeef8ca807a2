//! The `lua` target: one Lua 5.4 file, which is what it needs of the prelude, the data and the functions.

mod spelling;

use anyhow::Result;
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::Form::*;
use kir::legalise::Limits;
use kir_runtime::lua::{LAUNCHER, LIBRARY_ENDS, LIBRARY_START};

use crate::Options;
use crate::source::literal::{hex_string, list, rows};
use crate::source::{self, Definition, Lines, Maker, Members, Script, Unit};

/// A function has 255 registers, which must also hold a call's results and arguments, and nested routines.
const MAX_LOCALS: usize = 116;

/// Lua sees 32,767 labels or pending gotos at once, and a block adds at most one of each.
const LIMITS: Limits = Limits { params: 50, results: 20, size: 30_000, ..Limits::NONE };

pub const LUA: Script = Script {
    summary: "Lua 5.4",
    kind: "lua",
    tools: &[["lua5.4", "lua5.4"]],
    maker: Maker::Launcher(LAUNCHER),
    language: &spelling::LANGUAGE,
    takes: |usual| usual.with([Select, PutF, Func, TailCall, Irreducible]).with_limits(LIMITS),
    platform: Platform::Prelude,
    write: file,
    declare: None,
};

const GIVING: &str = "function($a) local $c = $b return $d end";

/// To a library's user an `i32` has a sign, and any number will do for a float.
const MEMBERS: Members = Members {
    quote: |text| hex_string(text.as_bytes()),
    from_user: |ty| ["$a | 0", "to_f64($a)", "$a & 0xffffffff", "to_f32($a)"][ty as usize],
    to_user: |ty| if ty == Type::I32 { "($a ~ 0x80000000) - 0x80000000" } else { "$a" },
    functions: ["function($a) $b end", GIVING, GIVING],
    import: "do local supplied = find_import(_imports, $c, $d) $a = $b end",
    function: "_exports[$a] = $b",
    bytes: "_exports[$a] = exported_bytes($b)",
};

fn file(unit: &mut Unit, _: &Options) -> Result<Lines> {
    let (mut file, program) = (Lines::default(), program(unit));
    let counts = source::word_counts(program.texts());
    let prelude = unit.prelude.needed_by(&counts);
    unit.module.entry.is_none().then(|| file.add(LIBRARY_START));
    prelude.iter().for_each(|paragraph| file.add(format!("{}\n", paragraph.text)));
    // The items that are named most are locals, as far as registers allow. The others are fields of `_ENV`.
    let mut items: Vec<_> = unit.tables.iter().map(|table| &table.name).chain(unit.names.items()).collect();
    items.sort_by_key(|name| std::cmp::Reverse(counts.get(name.as_str())));
    items.truncate(180 - prelude.iter().map(|paragraph| paragraph.names.len()).sum::<usize>());
    file.add("-- The program.\n\nlocal _ENV = {}");
    items.iter().for_each(|name| file.add(format!("local {name}")));
    file.append(program);
    Ok(file)
}

fn program(unit @ Unit { module, names, .. }: &Unit) -> Lines {
    let mut out = Lines::default();
    for (global, name) in module.globals.iter().zip(&names.globals) {
        out.add(format!("{name} = {}", unit.constant(global.initial)));
    }
    module.arrays.iter().zip(&names.arrays).for_each(|(item, name)| out.add(array(unit, item, name)));
    MEMBERS.of_data(unit, &mut out);
    // One function holds at most 131,071 others, and an export makes two, so any more go into groups.
    for (index, group) in Vec::from_iter(module.functions.indices()).chunks(60_000).enumerate() {
        out.add(if index == 0 { "" } else { ";(function()" });
        group.iter().for_each(|&id| function(unit, id, &mut out));
        (index > 0).then(|| out.add("end)()"));
    }
    for table in &unit.tables {
        let functions = list(table.functions.iter().map(|&id| &names.functions[id]));
        out.add(format!("{} = callable({}, {{{functions}}})", table.name, table.first));
    }
    module.initialiser().into_iter().for_each(|id| out.add(format!("{}()", names.functions[id])));
    let library_end = LIBRARY_ENDS[usize::from(module.imports().next().is_some())].into();
    out.add(module.entry.map_or(library_end, |entry| format!("run({})", names.functions[entry])));
    out
}

fn array(unit: &Unit, item @ Array { len, max_len, .. }: &Array, name: &str) -> String {
    if item.element == Element::U8 {
        let rows = rows(&item.initial, 64).map(|(at, row)| format!("[{at}] = {}", hex_string(row)));
        return format!("{name} = new_bytes({len}, {max_len}, {{{}}})", list(rows));
    }
    let values = list(item.initial_values().map(|value| unit.constant(value)));
    let zero = unit.constant(item.element.loaded_type(Type::I64).zero());
    let first_key = if values.is_empty() { "" } else { "[0] = " };
    format!("{name} = new_elements({len}, {max_len}, {zero}, {{{first_key}{values}}})")
}

fn function(unit: &Unit, id: FuncId, out: &mut Lines) {
    let mut function = Definition::new(unit, id);
    for (key, variable) in (1..).zip(function.variables.iter_mut().skip(MAX_LOCALS)) {
        variable.name = format!("_spilled[{key}]").into();
    }
    // All are declared at the top, since a `goto` may not jump past a `local`.
    let (params, locals) = function.params_and_locals();
    let names = list(locals.iter().take(MAX_LOCALS - params.len()).map(|local| &local.name));
    let mut start = Vec::from_iter((!names.is_empty()).then(|| format!("local {names}")));
    start.extend((function.variables.len() > MAX_LOCALS).then(|| "local _spilled = {}".into()));
    let zeroed = locals.iter().filter(|local| local.needs_zero);
    start.extend(zeroed.map(|local| format!("{} = {}", local.name, unit.constant(local.ty.zero()))));
    let params = list(params.iter().map(|param| &param.name));
    function.write(&format!("function {}({params})", unit.names.functions[id]), &start, &[], out);
    MEMBERS.of_function(unit, id, out);
    out.add("");
}
