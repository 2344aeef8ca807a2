//! Joins a backend's object and the glue into one.

use std::hash::BuildHasher;
use std::process::Command;

use anyhow::{Context, Result};
use kir::Program;
use kir::ir::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::glue::{Glue, WayIn};
use super::interface::Interface;
use crate::c_toolchain::compile_to;
use crate::host::Scratch;
use crate::layout::Layout;

/// The library `name`. `compile` gives the object of a module that has only C functions and externs, and whose data
/// lies in a block. It keeps a reference to a function as its number, in `reference_bytes`.
pub fn object(
    program: &Program,
    name: &str,
    reference_bytes: usize,
    c_compiler: fn(&Scratch) -> Result<Command>,
    compile: impl FnOnce(&Program, &Layout) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let hash = FxBuildHasher.hash_one((name, program.to_string()));
    let prefix = format!("instance_{hash:016x}_");
    let (plain, ways_in) = with_plain_symbols(program, &prefix);
    let layout = Layout::new(&plain, prefix);
    let glue = Glue {
        own: program,
        plain: &plain,
        ways_in,
        interface: Interface::of(program, name),
        layout: &layout,
        reference_bytes,
        hash,
    };

    let scratch = Scratch::new()?;
    let mut compiler = c_compiler(&scratch)?;
    compiler.args(["-r", "-nostdlib", "-fPIC", "-O1", "-pipe"]).arg(scratch.write("glue.c", glue.text())?);
    let out = scratch.join("library.o");
    compile_to(compiler.arg(scratch.write("code.o", compile(&plain, &layout)?)?), &out)?;
    std::fs::read(out).context("cannot read the C compiler's object")
}

/// Gives each export and import a symbol that only the glue knows. Every item keeps its id.
fn with_plain_symbols(program: &Program, prefix: &str) -> (Program, FxHashMap<FuncId, WayIn>) {
    let mut module = Module::clone(program);
    if module.functions.iter().all(|function| function.c_symbol().is_none()) {
        // Only the C functions let several threads into one instance.
        module.globals.iter_mut().for_each(|global| global.per_thread = false);
    }
    module.arrays.iter_mut().for_each(|array| array.export = None);
    for (id, item) in module.externs.iter_mut_enumerated() {
        if item.import.take().is_some() {
            item.name = format!("{prefix}import{}", id.index()).into();
        }
    }
    let mut ways_in = FxHashMap::default();
    for (id, function) in program.functions.iter_enumerated() {
        let closes =
            function.name == kir::host::CLOSE_ALL && function.param_count + function.results.len() == 0;
        if module.functions[id].export.take().is_some() || closes {
            let symbol = Name::from(format!("{prefix}export{}", id.index()));
            let (outer, results) = if function.results.len() > 1 {
                leaving_results(&mut module, id, &symbol)
            } else {
                (id, Vec::new())
            };
            module.functions[outer].export = Some(Export::C(symbol.clone()));
            ways_in.insert(id, WayIn { symbol, results, closes });
        }
    }
    (Program::made_by("the symbols of a library", module), ways_in)
}

/// Adds a function that calls `inner` and leaves its results in globals, since C takes only one.
fn leaving_results(module: &mut Module, inner: FuncId, name: &str) -> (FuncId, Vec<GlobalId>) {
    let (Signature { params, results }, mut outer) =
        (module.functions[inner].signature(), Function::new(name, None));
    let args: Vec<_> = params.iter().map(|&ty| outer.add_param(ty, "").into()).collect();
    let dsts: Vec<_> = results.iter().map(|&ty| outer.add_reg(ty, "")).collect();
    let global = |(index, ty): (usize, &Type)| {
        module.globals.push(Global::new(format!("{name}.result{index}"), ty.zero()))
    };
    let globals: Vec<_> = results.iter().enumerate().map(global).collect();
    let stores =
        globals.iter().zip(&dsts).map(|(&global, &dst)| InstKind::StoreGlobal { global, value: dst.into() });
    let kinds = [InstKind::call(Callee::Func(inner), dsts.iter().copied(), args)].into_iter().chain(stores);
    let block = outer.add_block("entry");
    outer.blocks[block].insts = kinds.map(|kind| Inst { kind, loc: Loc::NONE }).collect();
    (module.functions.push(outer), globals)
}
