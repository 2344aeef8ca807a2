//! The declarations of a module's externs, globals, arrays and tables of functions.

use std::collections::BTreeSet;

use kir::ir::*;

use super::spelling::{result_name, type_name};
use crate::c_toolchain::c_interface::{self, Prototype};
use crate::c_toolchain::{self, Plan};
use crate::fence::REACH_BYTES;
use crate::layout::Layout;
use crate::source::{Lines, NamedArray, Unit, literal};

/// A struct for each list of several results.
pub(super) fn result_structs(unit: &Unit, out: &mut Lines) {
    let of_functions = unit.module.functions.iter().map(|function| &function.results);
    let lists: BTreeSet<_> =
        of_functions.chain(unit.tables.iter().map(|table| &table.signature.results)).collect();
    for results in lists.into_iter().filter(|results| results.len() > 1) {
        let fields = results.iter().enumerate().map(|(index, &ty)| format!("{} r{index}; ", type_name(ty)));
        out.add(format!("{} {{ {}}};", result_name(results), fields.collect::<String>()));
    }
}

pub(super) fn externs(unit: &Unit, plan: &Plan, out: &mut Lines) {
    for (id, item) in
        unit.module.externs.iter_enumerated().filter(|&(id, _)| unit.system_routine(id).is_none())
    {
        // Expressions take an `i32` to be unsigned, and both types come back in the same register.
        let result = item.result.map_or("void", type_name);
        let (name, prototype) = (&unit.names.externs[id], Prototype { result, ..Prototype::of_extern(item) });
        let Prototype { result, params, called_params, .. } = &prototype;
        let weak = if plan.is_extern_needed[id] { "" } else { "__attribute__((weak)) " };
        let pointer = if plan.announces(id) { format!("kir_foreign_{name}") } else { name.to_string() };
        out.add(format!("{weak}KIR_EXTERN({result}, {pointer}, \"{}\", ({called_params}));", item.name));
        if plan.announces(id) {
            let body = prototype.forwarding(
                Some("kir_begin_foreign_call()"),
                &pointer,
                Some("kir_end_foreign_call()"),
            );
            out.add(format!("static inline {result} {name}({params}) {body}"));
        }
    }
}

pub(super) fn globals(unit: &Unit, plan: &Plan, out: &mut Lines) {
    for ((id, item), name) in unit.module.globals.iter_enumerated().zip(&unit.names.globals) {
        if let Some(layout) = plan.layout.filter(|_| !item.per_thread) {
            out.add(format!("#define {name} {}", word_at(type_name(item.initial.ty()), layout.global(id))));
            continue;
        }
        let storage = if item.per_thread && plan.is_library { "static __thread" } else { "static" };
        out.add(format!(
            "{storage} {} {name} = {};",
            type_name(item.initial.ty()),
            unit.constant(item.initial)
        ));
    }
}

/// Each function of a library with instances starts by finding `kir_block`.
fn word_at(ty: &str, offset: u32) -> String {
    format!("(*({ty} *)(kir_block + {offset}))")
}

/// The arrays of a library with instances, under the names that [`arrays`] would declare.
pub(super) fn in_block(unit: &Unit, layout: &Layout, out: &mut Lines) {
    for id in unit.module.arrays.indices() {
        let array @ NamedArray { item, .. } = unit.array(id);
        let pointer = format!("{} *", type_name(item.element));
        let within = layout.elements(id).map(|offset| format!("(({pointer})(kir_block + {offset}))"));
        out.add(format!("#define {array} {}", within.unwrap_or_else(|| word_at(&pointer, layout.start(id)))));
        if item.can_grow() {
            out.add(format!("#define kir_length_{array} {}", word_at("uint64_t", layout.length(id))));
            out.add(format!("#define kir_grow_{array}(count) kir_grow_array(count, {})", id.index()));
        }
    }
}

/// Whether `kir_set_up` must have run before any function does.
pub(super) fn needs_setting_up(module: &Module) -> bool {
    module.arrays.iter().any(|array| array.can_grow() || c_toolchain::is_filled_at_start(array))
}

pub(super) fn arrays(unit: &Unit, out: &mut Lines) {
    let mut steps = String::new();
    for id in unit.module.arrays.indices() {
        let array @ NamedArray { item, .. } = unit.array(id);
        let (element, values) = (type_name(item.element), c_toolchain::initial_values(item));
        let is_copied_in = !values.is_empty() && (item.can_grow() || c_toolchain::is_filled_at_start(item));
        let initial = match item.element {
            _ if values.is_empty() => String::new(),
            Element::U8 => {
                let rows = item.initial[..values.len()].chunks(64).map(c_interface::string);
                format!(" =\n    {}", rows.collect::<Vec<_>>().join("\n    "))
            }
            _ => format!(" = {{\n    {}}}", literal::list(values.iter().map(|&value| unit.constant(value)))),
        };
        if item.can_grow() {
            let is_fenced = unit.fence.is_some_and(|fence| fence.array == id);
            let reach = if is_fenced { REACH_BYTES } else { item.max_len * item.element.size() as u64 };
            out.add(format!("KIR_GROWING({element}, {array}, {}, {reach})", item.max_len));
            steps += &format!("  if (kir_grow_{array}({}) < 0) kir_out_of_memory();\n", item.len);
        } else {
            // C has no empty arrays.
            let initial = if is_copied_in { "" } else { &initial };
            out.add(format!("static {element} {array}[{}]{initial};", item.len.max(1)));
        }
        if is_copied_in {
            out.add(format!("static const {element} kir_initial_{array}[]{initial};"));
            steps += &format!(
                "  kir_copy_in({array}, kir_initial_{array}, {} * sizeof *{array});\n",
                values.len()
            );
        }
    }
    if needs_setting_up(unit.module) {
        out.add(format!(
            "static int kir_is_set_up;\n__attribute__((constructor, noinline)) static void kir_set_up(void) {{\n  \
             if (kir_is_set_up) return;\n{steps}  kir_is_set_up = 1;\n}}"
        ));
    }
}

/// They come after the functions' prototypes.
pub(super) fn tables(unit: &Unit, out: &mut Lines) {
    for table in &unit.tables {
        let Signature { params, results } = &table.signature;
        let params = c_interface::parameter_list(params.iter().map(|&ty| type_name(ty)));
        let functions = literal::list(table.functions.iter().map(|&id| &unit.names.functions[id]));
        let functions = if functions.is_empty() { "0" } else { &functions };
        out.add(format!(
            "static {} (*const {}[])({params}) = {{{functions}}};",
            result_name(results),
            table.name
        ));
    }
}
