//! The part of a library's glue that depends on the module. `runtime/c/instance.c` is the rest.

use kir::analysis::References;
use kir::ir::*;
use rustc_hash::FxHashMap;

use super::interface::{Interface, Named};
use crate::c_toolchain::c_interface::{Prototype, parameter_list, string, type_name};
use crate::c_toolchain::frame_bytes;
use crate::layout::Layout;

/// How the glue calls a function of the module.
pub struct WayIn {
    pub symbol: Name,
    /// Where it leaves its results, if there are several.
    pub results: Vec<GlobalId>,
    /// Whether it is the one that closes an instance's files.
    pub closes: bool,
}

pub struct Glue<'a> {
    /// The module as it came, and as the backend gets it.
    pub own: &'a Module,
    pub plain: &'a Module,
    pub ways_in: FxHashMap<FuncId, WayIn>,
    pub interface: Interface,
    pub layout: &'a Layout,
    pub reference_bytes: usize,
    /// What tells this library from any other.
    pub hash: u64,
}

/// The start of a function that C knows as `symbol`. Its own name is ours, so no macro or header can meddle.
fn public(result: &str, symbol: &str, params: &str) -> String {
    format!("KIR_PUBLIC({result} kir_public_{symbol}({params}), \"{symbol}\")")
}

impl Glue<'_> {
    pub fn text(&self) -> String {
        let frame =
            self.plain.functions.iter().map(|function| frame_bytes(self.plain, function)).max().unwrap_or(0);
        // Two libraries with C functions link together, whatever their names. Others would do so only by mistake.
        let has_c_functions = self.own.functions.iter().any(|function| function.c_symbol().is_some());
        let linkage = if has_c_functions { "__attribute__((weak))" } else { "" };
        let mut text = format!(
            "#define KIR_LINKAGE {linkage}\n#define KIR_LIBRARY {:#x}u\n\
             #define KIR_OWN \"{}\"\n#define KIR_BLOCK_BYTES {}\n#define KIR_FRAME_BYTES {frame}\n\
             #define KIR_ARRAY_COUNT {}\n#define KIR_IMPORT_COUNT {}\n{}\n",
            self.hash,
            self.layout.prefix,
            self.layout.storage.fixed_bytes,
            self.plain.arrays.len(),
            self.interface.imports.len(),
            kir_runtime::preludes::GLUE.concat(),
        );
        let functions = self.own.functions.iter_enumerated();
        let ways_in: Vec<_> =
            functions.filter_map(|(id, function)| Some((function, self.ways_in.get(&id)?))).collect();
        text.extend(ways_in.iter().map(|(function, way_in)| declaration(function, way_in)));
        text += &self.tables();
        let initialiser = self.own.initialiser().map(|id| &self.ways_in[&id]);
        for (name, way_in) in
            [("initialise", initialiser), ("close_files", self.ways_in.values().find(|way_in| way_in.closes))]
        {
            let call = way_in.map(|way_in| format!("{}();", way_in.symbol)).unwrap_or_default();
            text += &format!("static void kir_{name}(void) {{ {call} }}\n");
        }

        let Interface { new, free, calls, bytes, imports, .. } = &self.interface;
        let (params, given) = if imports.is_empty() {
            ("", "NULL")
        } else {
            (", const struct kir_imports *imports", "imports")
        };
        let head = public("const char *", new, &format!("struct kir_instance **made{params}"));
        text += &format!("{head} {{ return kir_new(made, {given}); }}\n");
        text +=
            &format!("{} {{ kir_free(instance); }}\n", public("void", free, "struct kir_instance *instance"));
        text.extend(imports.iter().enumerate().map(|(number, import)| self.import(number, import)));
        text.extend(calls.iter().map(|call| self.call(call)));
        text.extend(bytes.iter().map(|Named { id, symbol, .. }| {
            let head = public("uint8_t *", symbol, "struct kir_instance *instance, size_t *size");
            format!("{head} {{ return kir_bytes(instance, {}, size); }}\n", id.index())
        }));
        text.extend(ways_in.iter().filter_map(|(function, way_in)| c_function(function, way_in)));
        text
    }

    fn tables(&self) -> String {
        let (layout, references) = (self.layout, References::of(self.plain));
        let bytes_of = |value: Const| match value.ty() {
            Type::Func => {
                u64::from(references.number(value)).to_le_bytes().into_iter().take(self.reference_bytes)
            }
            ty => value.bits().to_le_bytes().into_iter().take(ty.width() as usize / 8),
        };
        let literal = |bytes: &[u8]| {
            let rows: Vec<_> = bytes.chunks(64).map(string).collect();
            format!("\"\"{}, {}", rows.join("\n    "), bytes.len())
        };
        let words =
            self.plain.globals.iter().flat_map(|global| bytes_of(global.initial).chain([0; 8]).take(8));
        let mut text =
            format!("static const struct kir_data kir_globals = {{{}}};\n", literal(&Vec::from_iter(words)));
        text += "static const struct kir_array kir_arrays[KIR_ARRAY_COUNT + 1] = {\n";
        for (id, array) in self.plain.arrays.iter_enumerated() {
            let initial = match array.element {
                Element::Func => literal(&Vec::from_iter(array.initial_values().flat_map(bytes_of))),
                _ => literal(&array.initial),
            };
            let (home, place) = match layout.elements(id) {
                Some(offset) => {
                    (if layout.storage.last == Some(id) { "KIR_LAST" } else { "KIR_WITHIN" }, offset)
                }
                None => ("KIR_APART", layout.start(id)),
            };
            let Array { len, max_len, element, .. } = array;
            text += &format!(
                "  {{{len}, {max_len}, {}, {home}, {place}, {}, {{{initial}}}}},\n",
                element.size(),
                layout.length(id)
            );
        }
        text += "  {0}};\nstatic const char *const kir_missing_imports[KIR_IMPORT_COUNT + 1] = {\n";
        for import in &self.interface.imports {
            text += &format!("  \"nothing supplies the import `{}`\",\n", import.symbol);
        }
        text + "  NULL};\n"
    }

    /// What the module calls in place of the import.
    fn import(&self, number: usize, import: &Named<ExternId>) -> String {
        let item = &self.plain.externs[import.id];
        let (Prototype { result, params, args, .. }, name) = (Prototype::of_extern(item), &item.name);
        let numbers = (!item.params.is_empty()).then_some((params.as_str(), args.as_str()));
        let place = item.result.map(|_| format!("{result} *"));
        let lists = [
            Some(("void *", "mine.instance->imports.context")),
            numbers,
            place.as_deref().map(|place| (place, "&result")),
        ];
        let (types, args): (Vec<_>, Vec<_>) = lists.into_iter().flatten().unzip();
        let [declare, give] = item.result.map_or([String::new(), String::new()], |_| {
            [format!("{result} result = 0;"), "return result;".into()]
        });
        format!(
            "KIR_INTERNAL {result} {name}({params}) {{\n  struct kir_call mine = kir_call;\n  {declare}\n  \
             kir_resume(&mine, ((const char *(*)({}))mine.instance->imports.functions[{number}])({}));\n  {give}\n}}\n",
            types.join(", "),
            args.join(", ")
        )
    }

    fn call(&self, Named { id, symbol, .. }: &Named<FuncId>) -> String {
        let (function, way_in) = (&self.own.functions[*id], &self.ways_in[id]);
        let Prototype { params, args, .. } = Prototype::of_export(function);
        let places =
            function.results.iter().enumerate().map(|(index, &ty)| format!("{} *r{index}", type_name(ty)));
        let numbers = (function.param_count > 0).then_some(params);
        let params =
            parameter_list(["struct kir_instance *instance".into()].into_iter().chain(numbers).chain(places));
        let call = format!("{}({args})", way_in.symbol);
        let mut steps = match function.results[..] {
            [only] => format!("{} result = {call}; if (r0) *r0 = result;", type_name(only)),
            _ => call + ";",
        };
        for (index, &global) in way_in.results.iter().enumerate() {
            steps += &format!(
                " if (r{index}) memcpy(r{index}, instance->block.start + {}, sizeof *r{index});",
                self.layout.global(global)
            );
        }
        format!("{} {{ KIR_CATCHING({steps}) }}\n", public("const char *", symbol, &params))
    }
}

fn declaration(function: &Function, way_in: &WayIn) -> String {
    let Prototype { result, params, .. } = Prototype::of_export(function);
    let result = if way_in.results.is_empty() { result } else { "void" };
    format!("KIR_HIDDEN {result} {}({params});\n", way_in.symbol)
}

/// It works on the instance that all callers share, and catches nothing.
fn c_function(function: &Function, way_in: &WayIn) -> Option<String> {
    let (symbol, prototype) = (function.c_symbol()?, Prototype::of_export(function));
    let body = prototype.forwarding(
        Some("struct kir_call outer = kir_enter(kir_shared(), NULL)"),
        &way_in.symbol,
        Some("kir_call = outer"),
    );
    Some(format!("{} {body}\n", public(prototype.result, symbol, &prototype.params)))
}
