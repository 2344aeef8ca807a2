//! The ES module around a library.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kir::ir::*;
use kir::{Grants, Program};
use kir_runtime::wasm::{FILES_JS, HOST_JS, LIBRARY_JS};
use serde_json::json;

use super::encode::encode;
use super::runtime::Host;
use crate::es_module;

/// An ES module that has the WebAssembly inside it. That knows its imports and exports by number, so no name of
/// the user's can meet one of ours.
pub fn library(program: &Program, given: &Grants) -> Result<String> {
    let mut module = Module::clone(program);
    if let Some(entry) = module.entry.take() {
        module.functions[entry].export.get_or_insert(Export::Member("_start".into()));
    }
    let (mut functions, mut bytes, mut imports) = (Vec::new(), Vec::new(), Vec::new());
    for export in module
        .functions
        .iter_mut()
        .filter_map(|function| function.export.as_mut())
        .filter(|export| export.name() != INITIALISER)
    {
        functions.push(export.name().to_string());
        *export = Export::Member((functions.len() - 1).to_string().into());
    }
    for name in module.arrays.iter_mut().filter_map(|array| array.export.as_mut()) {
        bytes.push(name.to_string());
        *name = (bytes.len() - 1).to_string().into();
    }
    for import in module.externs.iter_mut().filter_map(|item| item.import.as_mut()) {
        imports.push([&import.module, &import.name].map(Name::to_string));
        *import = Import { module: "caller".into(), name: (imports.len() - 1).to_string().into() };
    }
    let code = BASE64_STANDARD.encode(encode(&module, Host::Library)?.bytes);
    let shape = json!({"functions": functions, "bytes": bytes, "imports": imports, "grants": es_module::grants(given)});

    let (files, from_node) =
        (if es_module::reads(&module, given) { FILES_JS } else { "" }, es_module::from_node(&module, given));
    let members =
        es_module::members(functions.iter().chain(&bytes).map(String::as_str).filter(|_| imports.is_empty()));
    Ok(format!(
        "{HOST_JS}\n{LIBRARY_JS}\n{files}\n{from_node}\nconst instantiate = library(\"{code}\", {shape}, fs);\nexport default instantiate;\n{members}"
    ))
}
