//! What joins a module to the world: its imports, and its entry point or its exports.

use kir::abridge;
use kir::builder::{Array, Body, Function, MAX_EXTERN_PARAMS, Type, Value};
use rustc_hash::FxHashMap;
use wasmparser::TypeRef;

use super::fault::Fault;
use super::instance::{Instance, Linker};
use super::module::{Export, Import, Module, identifier};
use super::types::{Callable, Item};

const WASI: &str = "wasi_snapshot_preview1";
/// KIR's name for what runs when an instance is made is that of WASI's reactors.
const INITIALISER: &str = "_initialize";

fn quoted(name: &str) -> String {
    abridge(name).escape_debug().to_string()
}

/// A function that passes its parameters to `write`, and returns what that gives.
fn define(
    linker: &mut Linker,
    name: &str,
    [params, results]: [&[Type]; 2],
    write: impl FnOnce(&mut Body, Vec<Value>) -> Vec<Value>,
) -> Function {
    let named: Vec<_> = params.iter().map(|&ty| ("", ty)).collect();
    let function = linker.builder.function(&linker.names.claim(name), &named, results.iter().copied());
    linker.builder.define(function, |body| {
        let args = (0..params.len()).map(|index| body.param(index).into()).collect();
        let results = write(body, args);
        body.ret(&results);
    });
    function
}

pub struct Supplier<'a> {
    own_name: &'a str,
    is_library: bool,
    /// The memory and the name that WASI has been given.
    arrays: Option<[Array; 2]>,
    /// By an import's two names and its type.
    supplied: FxHashMap<(String, String, u32), Item>,
}

impl<'a> Supplier<'a> {
    pub fn new(own_name: &'a str, is_library: bool) -> Self {
        Self { own_name, is_library, arrays: None, supplied: FxHashMap::default() }
    }

    pub fn supply(
        &mut self,
        linker: &mut Linker,
        module: &Module,
        import: &Import,
        memory: Option<Array>,
    ) -> Result<Item, Fault> {
        let refuse = |why: &str| {
            let [from, name] = [import.module, import.name].map(quoted);
            Fault::new(import.offset, format!("nothing supplies the import `{from}.{name}`: {why}"))
        };
        let TypeRef::Func(ty) = import.ty else {
            return Err(refuse(
                "only functions can be imported, so the module must define its own memory, tables and globals",
            ));
        };
        let key = (import.module.into(), import.name.into(), ty);
        if let Some(item) = self.supplied.get(&key) {
            return Ok(item.clone());
        }
        let signature = linker.signatures.of(&module.types[ty as usize]);
        let (params, results) = (&signature.params[..], &signature.results[..]);
        let name = format!("{}_{}", identifier(import.module), identifier(import.name));
        let supplied = if import.module == WASI {
            let [memory, own_name] = *self.arrays.get_or_insert_with(|| {
                let mut bytes = |name, text: &str| {
                    linker.builder.bytes(&linker.names.claim(name), text.len() as u64, text)
                };
                [memory.unwrap_or_else(|| bytes("memory", "")), bytes("module.name", self.own_name)]
            });
            let found = linker.builder.wasi(import.name, [params, results], memory, own_name);
            found.ok_or_else(|| refuse("WASI preview 1 has no function of that name and type"))?
        } else if import.module == "wasi_unstable" && !self.is_library {
            return Err(refuse("that is WASI preview 0, so build the module again with a newer toolchain"));
        } else if !self.is_library {
            return Err(refuse(
                "a program gets only WASI preview 1, and under `kir build --lib` the caller supplies others",
            ));
        } else if params.len() > MAX_EXTERN_PARAMS
            || results.len() > 1
            || [params, results].concat().contains(&Type::FUNC)
        {
            return Err(refuse(&format!(
                "a caller's function takes up to {MAX_EXTERN_PARAMS} numbers, and gives one or none"
            )));
        } else {
            let name = linker.names.claim(&format!("import.{name}"));
            linker.builder.import(&name, [import.module, import.name], params, results.first().copied())
        };
        // A table can hold only a function of the module's own, with any padding.
        let function = match import.module == WASI && signature.padding.is_empty() {
            true => supplied,
            false => {
                define(linker, &name, [&[params, &signature.padding].concat(), results], |body, args| {
                    body.call(supplied, &args[..params.len()]).into_iter().map(Value::from).collect()
                })
            }
        };
        Ok(self.supplied.entry(key).or_insert(Item::Function(Callable { function, signature })).clone())
    }
}

/// The function, if it takes and gives nothing.
fn procedure(item: Item) -> Option<Callable> {
    let Item::Function(callable) = item else { return None };
    (callable.signature.params.is_empty() && callable.signature.results.is_empty()).then_some(callable)
}

/// A function that sets the module up and then calls `next`.
fn after_setting_up(
    linker: &mut Linker,
    name: &str,
    instance: &Instance,
    next: Option<Callable>,
) -> Function {
    define(linker, name, [&[]; 2], |body, _| {
        body.call(instance.set_up, &[]);
        next.map_or(Vec::new(), |next| next.call(body, []))
    })
}

pub fn add_entry_point(linker: &mut Linker, instance: &Instance, start: &Export) -> Result<(), Fault> {
    let refusal = || Fault::new(start.offset, "`_start` must be a function that takes and gives nothing");
    let main = after_setting_up(
        linker,
        "module.main",
        instance,
        Some(procedure(instance.export(start)).ok_or_else(refusal)?),
    );
    linker.builder.set_entry(main);
    Ok(())
}

/// A global becomes a function that gives its value. The result tells of what is left out.
pub fn add_exports(linker: &mut Linker, module: &Module, instance: &Instance) -> Vec<Fault> {
    let (mut left_out, mut own_initialiser, mut has_memory) = (Vec::new(), None, false);
    for export in &module.exports {
        let mut leave_out = |why| {
            left_out.push(Fault::new(
                export.offset,
                format!("the export `{}` is left out: {why}", quoted(export.name)),
            ))
        };
        let name = format!("export.{}", identifier(export.name));
        let function = match instance.export(export) {
            item if export.name == INITIALISER => {
                own_initialiser = procedure(item);
                own_initialiser
                    .is_none()
                    .then(|| leave_out("it must be a function that takes and gives nothing"));
                continue;
            }
            Item::Function(callable)
                if ![&callable.signature.params, &callable.signature.results]
                    .iter()
                    .any(|types| types.contains(&Type::FUNC)) =>
            {
                define(
                    linker,
                    &name,
                    [&callable.signature.params, &callable.signature.results],
                    |body, args| callable.call(body, args),
                )
            }
            Item::Global(global) if global.ty() != Type::FUNC => {
                define(linker, &name, [&[], &[global.ty()]], |body, _| vec![global.read(body)])
            }
            Item::Memory(memory) => {
                match std::mem::replace(&mut has_memory, true) {
                    false => linker.builder.export_bytes(memory, export.name),
                    true => leave_out("the memory has a name already"),
                }
                continue;
            }
            // Linkers export the table of most modules, whose users never want it.
            Item::Table(_) => continue,
            Item::Function(_) | Item::Global(_) => {
                leave_out("a caller cannot hold a `funcref`");
                continue;
            }
        };
        linker.builder.export_member(function, export.name);
    }
    let initialiser = after_setting_up(linker, "module.initialise", instance, own_initialiser);
    linker.builder.export_member(initialiser, INITIALISER);
    left_out
}
