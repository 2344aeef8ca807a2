//! What the libraries of the `js` and `wasm` targets have in common.

use kir::Grants;
use kir::ir::{Function, InstKind, Module};
use serde_json::{Value, json};

use crate::source::{Blanks, Record, field};

pub fn grants(Grants { env, dirs, .. }: &Grants) -> Value {
    let dirs: Vec<_> = dirs.iter().map(|dir| json!({"name": dir.name, "path": dir.path})).collect();
    json!({"env": env, "dirs": dirs})
}

/// Whether it needs Node's files, of whose mere mention a bundler for browsers complains.
pub fn reads(module: &Module, grants: &Grants) -> bool {
    let mut insts = module.functions.iter().flat_map(Function::insts);
    !grants.dirs.is_empty() || insts.any(|inst| matches!(inst.kind, InstKind::GetC { .. }))
}

/// Declares `fs`, and `crypto` if that is needed, since Node 18 has no such global.
pub fn from_node(module: &Module, grants: &Grants) -> String {
    let fs =
        if reads(module, grants) { "globalThis.process && (await import(\"node:fs\"))" } else { "undefined" };
    let crypto = match module.externs.iter().any(|item| item.name == "wasi.random_get") {
        true => "\nconst crypto = globalThis.crypto ?? (await import(\"node:crypto\")).webcrypto;",
        false => "",
    };
    format!("const fs = {fs};{crypto}")
}

/// With an export called `then`, `import()` would take the module for a promise.
fn can_be_exported(name: &str) -> bool {
    !["default", "then"].contains(&name)
}

/// Exports these members of one instance, if there are any.
pub fn members<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let export = |(index, name)| {
        format!("const member{index} = shared[{name}];\nexport {{ member{index} as {name} }};\n")
    };
    let exports: String =
        names.filter(|name| can_be_exported(name)).map(|name| json!(name)).enumerate().map(export).collect();
    if exports.is_empty() { exports } else { format!("const shared = instantiate();\n{exports}") }
}

/// The `name` of each member that is exported by itself, with a `variable` for it, and how it is `exported`.
pub fn shared(blanks: &Blanks) -> Vec<Record> {
    let members = ["functions", "bytes"]
        .into_iter()
        .flat_map(|list| &blanks.lists[list])
        .filter(|_| blanks.lists["imports"].is_empty());
    let record = |(index, member): (usize, &Record)| {
        let [name, identifier] = ["name", "identifier"].map(|wanted| field(member, wanted).to_string());
        // TypeScript before 5.6 takes only an identifier there.
        let exported = if name == format!("\"{identifier}\"") { identifier } else { name.clone() };
        can_be_exported(&exported)
            .then(|| vec![("variable", format!("member{index}")), ("name", name), ("exported", exported)])
    };
    members.enumerate().filter_map(record).collect()
}
