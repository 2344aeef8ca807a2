//! Makes an executable whose `--link` libraries supply its externs and nothing else.
//!
//! A library on the linker's command line would also supply the `read` or `fmod` that the runtime and the
//! C compiler's own output call. So the linker never sees one. Each extern that a library supplies gets
//! a symbol of ours, and a small C file defines that symbol by `dlopen` and `dlsym`, which is how the
//! interpreters find it too.

use std::borrow::Cow;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use kir::Program;
use kir::ir::{Extern, Module, Uniquer};
use kir_runtime::preludes::LINK_LOADER;

use super::c_interface::{self, Prototype};
use super::suppliers::{library_files, suppliers};
use crate::host::{self, Scratch};
use crate::system::System;

pub struct Linked<'p> {
    /// The program to compile. Only the externs of the maths library keep their names, and all keep their ids.
    pub program: Cow<'p, Program>,
    /// The C that loads the libraries, if there are any.
    loader: Option<String>,
}

impl<'p> Linked<'p> {
    pub fn of(program: &'p Program, links: &[String]) -> Result<Self> {
        Self::on(None, program, links)
    }

    /// `foreign` is the system that the executable is for, unless that is ours.
    pub(crate) fn on(foreign: Option<&System>, program: &'p Program, links: &[String]) -> Result<Self> {
        if links.is_empty() && program.reachable_externs().len() == program.externs.len() {
            return Ok(Self { program: Cow::Borrowed(program), loader: None });
        }
        let suppliers = suppliers(program, links, foreign)?;
        let mut module = program.clone().into_module();
        let mut names = taken_names(&module);
        let mut definitions = String::new();
        let mut steps: Vec<_> = library_files(links).iter().map(|file| load(file)).collect();
        for (item, supplier) in module.externs.iter_mut().zip(suppliers) {
            let name = item.name.clone();
            if item.is_from_backend() || supplier == Some(0) {
                continue;
            }
            item.name = names.claim(&format!("kir_linked_{}", item.name));
            if let Some(supplier) = supplier {
                definitions += &forwarder(item);
                steps[supplier] += &format!(
                    "  to_{} = find(library, {});\n",
                    item.name,
                    c_interface::string(name.as_bytes())
                );
            }
        }
        let loader = format!(
            "{LINK_LOADER}{definitions}\n__attribute__((constructor)) static void load_all(void) {{\n  \
             __attribute__((unused)) void *library;\n{}}}\n",
            steps.concat()
        );
        let program = Cow::Owned(Program::made_by("renaming the linked externs", module));
        Ok(Self { program, loader: (!links.is_empty()).then_some(loader) })
    }

    /// Runs `compiler`, which has been given the code of [`Self::program`], to write the executable `out`.
    pub fn finish(&self, compiler: &mut Command, scratch: &Scratch, out: &Path) -> Result<()> {
        if let Some(loader) = &self.loader {
            compiler.arg(scratch.write("loader.c", loader)?).arg("-ldl");
        }
        compile_to(compiler.args(["-pthread", "-lm"]), out)
    }
}

/// Runs the C compiler, which must then have written `out`.
pub fn compile_to(compiler: &mut Command, out: &Path) -> Result<()> {
    host::run_tool(compiler.arg("-o").arg(out))?;
    let name = Path::new(compiler.get_program()).file_name().context("the C compiler has no name")?;
    ensure!(out.is_file(), "`{}` wrote no output; CC must name a C compiler", name.display());
    Ok(())
}

fn taken_names(module: &Module) -> Uniquer {
    let mut names = Uniquer::new('_');
    let functions =
        module.functions.iter().flat_map(|function| function.c_symbol().into_iter().chain([&function.name]));
    let data =
        module.globals.iter().map(|item| &item.name).chain(module.arrays.iter().map(|item| &item.name));
    for name in functions.chain(data).chain(module.externs.iter().map(|item| &item.name)) {
        names.claim(name);
    }
    names
}

fn load(file: &Path) -> String {
    format!("  library = load({});\n", c_interface::string(file.as_os_str().as_encoded_bytes()))
}

fn forwarder(item: &Extern) -> String {
    let (name, prototype) = (&item.name, Prototype::of_extern(item));
    let Prototype { result, params, called_params, .. } = &prototype;
    let body = prototype.forwarding(None, &format!("(({result} (*)({called_params}))to_{name})"), None);
    format!("\nstatic void *to_{name};\n{result} {name}({params}) {body}\n")
}
