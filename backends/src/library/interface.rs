//! The names by which C knows a library, and its header.

use kir::ir::*;

use crate::c_toolchain::c_interface::{parameter_list, string, type_name};

/// Marks a header as ours to replace.
pub const FIRST_LINE: &str = "/* Written by `kir build --lib`. Link with the object and -lm. */\n";

pub const FIRST_LINE_OF_TYPES: &str = "// Written by `kir build --lib`.\n";

/// Something of the module's, with its name in C.
pub struct Named<Id> {
    pub id: Id,
    pub symbol: Name,
    /// What the module calls it.
    pub text: Name,
}

/// It depends only on names and types, and so stays the same while the module is optimised and legalised.
pub struct Interface {
    pub instance: Name,
    pub new: Name,
    pub free: Name,
    pub imports_struct: Name,
    pub calls: Vec<Named<FuncId>>,
    pub bytes: Vec<Named<ArrayId>>,
    pub imports: Vec<Named<ExternId>>,
}

/// An identifier of C that is like `text`.
pub fn identifier(text: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    let kept: String =
        text.chars().take(MAX_CHARACTERS).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if kept.starts_with(|c: char| c.is_ascii_alphabetic()) { kept } else { format!("lib{kept}") }
}

/// Where two texts make the same identifier, one that needed no change keeps it.
fn named<Id>(
    uniquer: &mut Uniquer,
    items: impl Iterator<Item = (Id, Name)>,
    wanted: impl Fn(&str) -> String,
) -> Vec<Named<Id>> {
    let mut items: Vec<_> = items.collect();
    items.sort_by_cached_key(|(_, text)| (!wanted(text).ends_with(text.as_str()), text.clone()));
    items.into_iter().map(|(id, text)| Named { id, symbol: uniquer.claim(&wanted(&text)), text }).collect()
}

impl Interface {
    pub fn of(module: &Module, name: &str) -> Self {
        let mut uniquer = Uniquer::new('_');
        module.functions.iter().filter_map(Function::c_symbol).for_each(|symbol| _ = uniquer.claim(symbol));
        let [instance, new, free, imports_struct] = ["instance", "instance_new", "instance_free", "imports"]
            .map(|part| uniquer.claim(&format!("{name}_{part}")));
        let member = |kind: &str, text: &str| identifier(&format!("{name}_{kind}_{text}"));
        let functions = module.functions.iter_enumerated();
        let functions =
            functions.filter_map(|(id, function)| Some((id, function.export.as_ref()?.name().clone())));
        let calls = named(&mut uniquer, functions.filter(|(_, text)| text != INITIALISER), |text| {
            member("call", text)
        });
        let arrays =
            module.arrays.iter_enumerated().filter_map(|(id, array)| Some((id, array.export.clone()?)));
        let bytes = named(&mut uniquer, arrays, |text| member("bytes", text));
        let imports =
            module.imports().map(|(id, Import { module, name })| (id, format!("{module}.{name}").into()));
        let imports = named(&mut Uniquer::new('_'), imports, |text| {
            let field = identifier(text);
            // The C library has macros for some fields of its structures, such as `st_mtime`.
            let may_be_macro =
                ["st_", "sa_", "si_", "sigev_", "d_", "h_"].iter().any(|start| field.starts_with(start));
            if kir::c_names::clash(&field).is_some() || may_be_macro || !field.contains('_') {
                format!("import_{field}")
            } else {
                field
            }
        });
        Self { instance, new, free, imports_struct, calls, bytes, imports }
    }
}

/// Parameter names go in comments, where no keyword or macro of the including file can reach them.
fn parameters(function: &Function) -> impl Iterator<Item = String> {
    let params = function.params().map(|param| &function.regs[param]);
    params.map(|param| format!("{} /* {} */", type_name(param.ty), param.name).replace(" /*  */", ""))
}

fn places_for(results: &[Type]) -> impl Iterator<Item = String> {
    results.iter().map(|&ty| format!("{} * /* result */", type_name(ty)))
}

/// A declaration, with the module's own name for the thing if the symbol does not show that.
fn line<Id>(declaration: String, Named { symbol, text, .. }: &Named<Id>) -> String {
    match symbol.ends_with(&text.replace('.', "_")) {
        true => declaration + ";\n",
        false => format!("{declaration}; // {}\n", string(kir::abridge(text).as_bytes())),
    }
}

/// Without a `name` it has only the C functions, as an object from an external backend does.
pub fn header(module: &Module, name: Option<&str>) -> String {
    let prototype = |function: &Function| {
        let (symbol, result) =
            (function.c_symbol()?, function.results.first().copied().map_or("void", type_name));
        Some(format!("{result} {symbol}({});\n", parameter_list(parameters(function))))
    };
    let prototypes: String = module.functions.iter().filter_map(prototype).collect();
    let parts = [Some(prototypes).filter(|text| !text.is_empty()), name.map(|name| instances(module, name))];
    let only_in_cpp = |line| format!("#ifdef __cplusplus\n{line}\n#endif\n");
    format!(
        "{FIRST_LINE}#include <stddef.h>\n#include <stdint.h>\n\n{}\n{}\n{}",
        only_in_cpp("extern \"C\" {"),
        Vec::from_iter(parts.into_iter().flatten()).join("\n"),
        only_in_cpp("}")
    )
}

fn instances(module: &Module, name: &str) -> String {
    let Interface { instance, new, free, imports_struct, calls, bytes, imports } =
        &Interface::of(module, name);
    let mut text = format!(
        "#ifndef KIR_HAS_{instance}\n#define KIR_HAS_{instance}\n\
         /* A function that gives a string gives NULL if all went well, and else the reason of the trap. */\n\
         typedef struct {instance} {instance};\n"
    );
    let mut new_params = format!("{instance} **");
    if !imports.is_empty() {
        text += &format!("typedef struct {imports_struct} {{\n  void *context;\n");
        for import in imports {
            let Signature { params, results } = &module.externs[import.id].signature();
            let numbers = params.iter().map(|&ty| type_name(ty).into());
            let params =
                ["void * /* context */".into()].into_iter().chain(numbers).chain(places_for(results));
            text += &line(format!("  const char *(*{})({})", import.symbol, parameter_list(params)), import);
        }
        text += &format!("}} {imports_struct};\n");
        new_params += &format!(", const {imports_struct} *");
    }
    text += &format!(
        "/* Free the instance whether or not this fails. */\nconst char *{new}({new_params});\nvoid {free}({instance} *);\n"
    );
    for call in calls {
        let function = &module.functions[call.id];
        let params = [format!("{instance} *")]
            .into_iter()
            .chain(parameters(function))
            .chain(places_for(&function.results));
        text += &line(format!("const char *{}({})", call.symbol, parameter_list(params)), call);
    }
    for array in bytes {
        text += &line(format!("uint8_t *{}({instance} *, size_t * /* size */)", array.symbol), array);
    }
    text + "#endif\n"
}
