//! A library's types, for TypeScript.

use std::collections::BTreeMap;

use kir::ir::Type;

use crate::es_module::can_be_exported;
use crate::source::interface::{Interface, Member, snake_case};
use crate::source::literal::text;
use crate::source::{Lines, Unit};

fn type_name(ty: Type) -> &'static str {
    if ty == Type::I64 { "bigint" } else { "number" }
}

fn function(member: &Member) -> String {
    let results = match member.signature.results[..] {
        [] => "void".into(),
        [only] => type_name(only).into(),
        ref several => format!("[{}]", Vec::from_iter(several.iter().map(|&ty| type_name(ty))).join(", ")),
    };
    format!("({}) => {results}", member.params(|name, ty| format!("{name}: {}", type_name(ty))))
}

pub(super) fn write(unit: &Unit) -> Lines {
    let (Interface { imports, functions, bytes }, mut out) =
        (Interface::of(unit, snake_case, |_| false), Lines::default());
    // A module may import one name with several types.
    let mut modules = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for ((_, import), member) in unit.module.imports().zip(&imports) {
        modules.entry(&import.module).or_default().entry(&import.name).or_default().push(function(member));
    }
    out.add(format!("{}\nexport interface Imports {{", crate::library::FIRST_LINE_OF_TYPES));
    for (module, names) in modules {
        out.add(format!("  {}: {{", text(module)));
        names
            .iter()
            .for_each(|(name, types)| out.add(format!("    {}: ({});", text(name), types.join(") & ("))));
        out.add("  };");
    }
    out.add("}\n\n/** Each transfer gives its count of bytes. */\nexport interface Streams {");
    out.add("  read?(bytes: Uint8Array): number;\n  write?(fd: number, bytes: Uint8Array): number;\n}\n\nexport interface Instance {");
    functions.iter().for_each(|member| out.add(format!("  {}: {};", text(&member.text), function(member))));
    bytes
        .iter()
        .for_each(|member| out.add(format!("  {}: {{ readonly bytes: Uint8Array }};", text(&member.text))));
    let optional = if imports.is_empty() { "?" } else { "" };
    out.add(format!(
        "}}\n\nexport default function instantiate(imports{optional}: Imports, streams?: Streams): Instance;"
    ));
    let shared =
        functions.iter().chain(&bytes).filter(|member| imports.is_empty() && can_be_exported(&member.text));
    for (index, Member { identifier, text: name, .. }) in shared.enumerate() {
        // TypeScript before 5.6 takes only an identifier here.
        let exported = if identifier == name { name.clone() } else { text(name) };
        out.add(format!(
            "declare const member{index}: Instance[{}];\nexport {{ member{index} as {exported} }};",
            text(name)
        ));
    }
    out
}
