//! Which functions a library exports, and under what symbols. It is decided on the module, so it holds for
//! every target.

use anyhow::{Result, anyhow};
use kir::Program;
use kir::ir::{FuncId, Function, Module, Name};
use kir_backends::Usage;

pub struct Exports {
    /// Goes before the name of each exported function
    pub prefix: Option<String>,

    /// The functions to export. With none, the exports stay as they are.
    pub names: Vec<String>,
}

impl Exports {
    /// The program as a library, with no entry point.
    pub fn apply(&self, program: Program) -> Result<Program> {
        let mut module = program.into_module();
        module.entry = None;
        if !self.names.is_empty() {
            let chosen = self
                .names
                .iter()
                .map(|name| find(&module, name.trim_start_matches('@')))
                .collect::<Result<Vec<_>>>()?;
            for (id, function) in module.functions.iter_mut_enumerated() {
                let symbol = function.export.take().unwrap_or_else(|| function.name.replace('.', "_").into());
                function.export = chosen.contains(&id).then_some(symbol);
            }
        }
        if let Some(prefix) = &self.prefix {
            for function in &mut module.functions {
                function.export = own_name(function).map(|name| Name::from(format!("{prefix}{name}")));
            }
        }
        Program::new(module).map_err(|violations| anyhow!(Usage(violations[0].message.clone())))
    }
}

/// The name of an export, without any prefix that the front end added because C has taken it.
fn own_name(function: &Function) -> Option<&str> {
    let (symbol, name) = (function.export.as_deref()?, function.name.split('.').next()?);
    Some(if symbol.trim_start_matches("kal_") == name { name } else { symbol })
}

/// An export of that name comes first, since a function that was redefined has its name too.
fn find(module: &Module, name: &str) -> Result<FuncId> {
    let is_export =
        |function: &Function| function.export.as_deref() == Some(name) || own_name(function) == Some(name);
    let found = module.functions.position(is_export);
    found.or_else(|| module.functions.position(|function| function.name == name)).ok_or_else(|| {
        let meant = kir::closest_name(name, module.functions.iter().filter_map(own_name));
        let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        anyhow!(Usage(format!("there is no function `{}` to export{hint}", kir::abridge(name))))
    })
}
