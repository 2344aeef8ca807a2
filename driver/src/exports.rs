//! Which functions a library exports, and under what symbols. It is decided on the module, so it holds for
//! every target.

use anyhow::{Result, anyhow};
use kir::Program;
use kir::ir::{Export, FuncId, Function, Module};
use kir_backends::Usage;

pub struct Exports {
    /// Goes before the name of each C function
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
            let initialiser = module.initialiser();
            for (id, function) in module.functions.iter_mut_enumerated() {
                let export = function
                    .export
                    .take()
                    .unwrap_or_else(|| Export::C(function.name.replace('.', "_").into()));
                function.export = (chosen.contains(&id) || initialiser == Some(id)).then_some(export);
            }
        }
        if let Some(prefix) = &self.prefix {
            for function in module.functions.iter_mut().filter(|function| function.c_symbol().is_some()) {
                function.export = own_name(function).map(|name| Export::C(format!("{prefix}{name}").into()));
            }
        }
        Program::new(module).map_err(|violations| anyhow!(Usage(violations[0].message.clone())))
    }
}

/// The name of an export, without any prefix that the front end added because C has taken it.
fn own_name(function: &Function) -> Option<&str> {
    let (symbol, name) = (function.export.as_ref()?.name().as_str(), function.name.split('.').next()?);
    Some(if symbol.trim_start_matches("kal_") == name { name } else { symbol })
}

/// An export of that name comes first, since a function that was redefined has its name too.
fn find(module: &Module, name: &str) -> Result<FuncId> {
    let is_export = |function: &Function| {
        function.export.as_ref().is_some_and(|export| export.name() == name)
            || own_name(function) == Some(name)
    };
    let found = module.functions.position(is_export);
    // A module that names its own members keeps its other functions to itself.
    let own =
        || module.functions.position(|function| function.name == name).filter(|_| !module.needs_instances());
    found.or_else(own).ok_or_else(|| {
        let meant = kir::closest_name(name, module.functions.iter().filter_map(own_name));
        let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        anyhow!(Usage(format!("there is no function `{}` to export{hint}", kir::abridge(name))))
    })
}
