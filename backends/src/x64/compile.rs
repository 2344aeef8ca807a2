//! Puts a module through the machine layer, and writes its functions and their runtime.

use std::borrow::Cow;

use anyhow::{Result, bail};
use kir::Program;
use kir::legalise::{Form, Takes};

use super::assemble::{ARCHITECTURE, Assembler, When};
use super::emit::{Context, emit, emit_kernel};
use super::processor::Processor;
use super::registers::ABI;
use super::runtime::{Runtime, StackNeeds};
use super::symbols::Symbols;
use super::tiles;
use crate::backend::Options;
use crate::fence::Fence;
use crate::lanes::with_kernels;
use crate::layout::Layout;
use crate::machine::facts::Facts;
use crate::machine::object::{self, Debugging, Label, Text, Writer};
use crate::machine::pipeline::Compiler;
use crate::machine::select::{self, Grammar};
use crate::machine::settings::Settings;
use crate::machine::views::FunctionView;

pub fn takes(options: &Options) -> Takes {
    select::takes(tiles::basic(Processor::new(options.cpu))).with(options.is_run.then_some(Form::PutF))
}

fn facts_of<'p>(program: &'p Program, options: &Options) -> Facts<'p> {
    Fence::of(program, options.debug).into_iter().fold(Facts::new(program, &ABI), Facts::with_fence)
}

fn compiler<'a>(
    processor: &'a Processor,
    facts: &'a Facts,
    options: &Options,
) -> Result<Compiler<'a, Processor>> {
    let settings = Settings::new::<Processor>("x64", facts.module, options)?;
    Ok(Compiler::new(processor, Grammar::new(tiles::all(*processor, settings.tiling)), facts, settings))
}

/// What each step does to each function, in the module's order. `program` has been prepared for x64.
pub fn views(program: &Program, options: &Options) -> Result<Vec<FunctionView>> {
    Ok(compiler(&Processor::new(options.cpu), &facts_of(program, options), options)?.views())
}

/// Gives `writer` back, and `main` if there is one. With `has_exports`, C gets to call what the module exports.
pub fn write(
    program: &Program,
    layout: Option<&Layout>,
    options: &Options,
    writer: Writer,
    has_exports: bool,
) -> Result<(Writer, Option<Label>)> {
    if let Some(global) = program.globals.iter().find(|global| global.per_thread && program.entry.is_none()) {
        bail!(
            "an x64 library cannot give each thread its own `@{}`; use --target c or llvm",
            kir::abridge(&global.name)
        );
    }
    let (processor, first_kernel) = (Processor::new(options.cpu), program.functions.next_idx());
    let program = &*if processor.has_avx { with_kernels(program) } else { Cow::Borrowed(program) };
    let facts = &layout.into_iter().fold(facts_of(program, options), Facts::with_layout);
    let context = Context { facts, processor, debug: options.debug };
    let mut asm = Assembler::new(writer);
    let (mut symbols, mut needs) = (Symbols::new(facts, &mut asm), StackNeeds::default());
    for id in program.functions.indices().skip(first_kernel.index()) {
        needs.add(8, false);
        emit_kernel(facts, id, &mut asm, &symbols);
    }
    let clobbers = compiler(&processor, facts, options)?.compile(first_kernel, |compiled| {
        needs.add(compiled.layout.frame.total_bytes(), facts.calls.is_recursive(compiled.id));
        emit(context, compiled, &mut asm, &mut symbols);
    });

    let mut runtime = Runtime { facts, asm: &mut asm, symbols: &mut symbols };
    for (id, function) in program.functions.iter_enumerated().filter(|_| has_exports) {
        function.c_symbol().into_iter().for_each(|name| runtime.export(id, name, clobbers[id]));
    }
    let main = program.entry.map(|entry| runtime.main(entry, &needs));
    runtime.routines();
    if layout.is_none() {
        runtime.array_data();
    }
    Ok((asm.writer, main))
}

pub fn text(program: &Program, options: &Options) -> Result<Text> {
    Ok(write(program, None, options, Writer::for_text(), true)?.0.text.unwrap_or_default())
}

pub fn object_file(
    program: &Program,
    layout: Option<&Layout>,
    options: &Options,
    has_exports: bool,
) -> Result<Vec<u8>> {
    let (writer, _) = write(program, layout, options, Writer::for_object(options.debug), has_exports)?;
    let debugging = options.debug.then_some(Debugging { module: program, folder: &options.working_folder });
    object::object_file(writer.finish::<When>(), &ARCHITECTURE, debugging)
}
