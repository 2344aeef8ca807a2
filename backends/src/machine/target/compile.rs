//! Puts a module through the machine layer, and writes its functions and their runtime.

use std::borrow::Cow;

use anyhow::{Result, bail};
use kir::Program;
use kir::ir::FuncId;
use kir::legalise::{Form, Takes};

use crate::backend::{Cpu, Options};
use crate::fence::Fence;
use crate::lanes::with_kernels;
use crate::layout::Layout;
use crate::machine::emit::{Assembler, Context, Encoding, Symbols, emit, emit_kernel};
use crate::machine::facts::Facts;
use crate::machine::object::{self, Debugging, Label, Product, Text, Writer};
use crate::machine::pipeline::Compiler;
use crate::machine::runtime::{Runtime, StackNeeds};
use crate::machine::select::{self, Grammar, Tile};
use crate::machine::settings::Settings;
use crate::machine::views::FunctionView;
use crate::system::System;

/// The last of what a machine supplies to be a target.
pub trait Native: Encoding {
    /// For `--target`.
    const NAME: &'static str;
    const TITLE: &'static str;
    const SYSTEM: &'static System = Self::Assembler::ARCHITECTURE.system;

    fn new(cpu: Cpu) -> Self;

    /// Without `is_tiling`, only those that cover every tree one op at a time, with every operand in a register.
    fn tiles(self, is_tiling: bool) -> impl Iterator<Item = &'static Tile<Self>>;

    /// Whether it can write [kernels](crate::lanes).
    fn has_vectors(self) -> bool;
}

pub type JumpsOf<M> = <<M as Encoding>::Assembler as Assembler>::Jumps;

pub fn takes<M: Native>(options: &Options) -> Takes {
    let is_in_memory = options.is_run && M::SYSTEM.if_foreign().is_none();
    select::takes(M::new(options.cpu).tiles(false)).with(is_in_memory.then_some(Form::PutF))
}

/// The program as the steps get it.
fn lowered<M: Native>(processor: M, written: &Program) -> Cow<'_, Program> {
    if processor.has_vectors() { with_kernels(written) } else { Cow::Borrowed(written) }
}

fn facts_of<'p, M: Native>(program: &'p Program, written: &'p Program, options: &Options) -> Facts<'p> {
    let facts = Facts::new(program, &M::ABI).written_as(written);
    Fence::of(program, options.debug).into_iter().fold(facts, Facts::with_fence)
}

fn compiler<'a, M: Native>(
    processor: &'a M,
    facts: &'a Facts,
    options: &Options,
    is_read: bool,
) -> Result<Compiler<'a, M>> {
    let mut settings = Settings::new::<M>(M::NAME, facts.module, options)?;
    settings.is_traced |= is_read;
    Ok(Compiler::new(processor, Grammar::new(processor.tiles(settings.tiling)), facts, settings))
}

/// What each step does to each of `shown`.
pub fn views<M: Native>(written: &Program, options: &Options, shown: &[FuncId]) -> Result<Vec<FunctionView>> {
    let processor = M::new(options.cpu);
    let program = &*lowered(processor, written);
    let facts = &facts_of::<M>(program, written, options);
    Ok(compiler(&processor, facts, options, true)?.views(written.functions.next_idx(), shown))
}

/// Also gives `main`, if there is one. With `has_exports`, C gets to call what the module exports.
pub fn write<M: Native>(
    program: &Program,
    layout: Option<&Layout>,
    options: &Options,
    product: Product,
    has_exports: bool,
) -> Result<(Writer, Option<Label>)> {
    if let Some(global) = program.globals.iter().find(|global| global.per_thread && program.entry.is_none()) {
        bail!(
            "an {} library cannot give each thread its own `@{}`; use --target c or llvm",
            M::NAME,
            kir::abridge(&global.name)
        );
    }
    let (processor, first_kernel) = (M::new(options.cpu), program.functions.next_idx());
    let (written, program) = (program, &*lowered(processor, program));
    let facts = &layout.into_iter().fold(facts_of::<M>(program, written, options), Facts::with_layout);
    let context = Context { facts, processor, debug: options.debug };
    let mut asm = M::Assembler::from(Writer::new(M::Assembler::ARCHITECTURE, product));
    let (mut symbols, mut needs) = (Symbols::new(facts, &mut asm), StackNeeds::default());
    for id in program.functions.indices().skip(first_kernel.index()) {
        needs.add(8, false);
        emit_kernel::<M>(facts, id, &mut asm, &symbols);
    }
    let clobbers =
        compiler(&processor, facts, options, product == Product::Text)?.compile(first_kernel, |compiled| {
            needs.add(compiled.layout.frame.total_bytes(), facts.calls.is_recursive(compiled.id));
            emit(context, compiled, &mut asm, &mut symbols);
        });

    let mut runtime = Runtime::<M> { facts, asm: &mut asm, symbols: &mut symbols };
    for (id, function) in program.functions.iter_enumerated().filter(|_| has_exports) {
        function.c_symbol().into_iter().for_each(|name| runtime.export(id, name, clobbers[id]));
    }
    let main = program.entry.map(|entry| runtime.main(entry, &needs, options.debug));
    runtime.routines();
    if layout.is_none() {
        runtime.array_data();
    }
    Ok((asm.into(), main))
}

pub fn text<M: Native>(program: &Program, options: &Options) -> Result<Text> {
    write::<M>(program, None, options, Product::Text, true)?.0.finish_text::<JumpsOf<M>>()
}

pub fn object_file<M: Native>(
    program: &Program,
    layout: Option<&Layout>,
    options: &Options,
    has_exports: bool,
) -> Result<Vec<u8>> {
    let product = Product::Object { has_lines: options.debug };
    let (writer, _) = write::<M>(program, layout, options, product, has_exports)?;
    let debugging = options.debug.then_some(Debugging { module: program, folder: &options.working_folder });
    object::object_file(writer.finish::<JumpsOf<M>>()?, M::Assembler::ARCHITECTURE, debugging)
}
