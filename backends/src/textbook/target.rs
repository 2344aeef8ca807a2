//! The target `textbook`, which shows the steps and lists the code that they leave.

use anyhow::Result;
use kir::Program;
use kir::host::Platform;
use kir::ir::{FuncId, Loc};
use kir::legalise::{Form, Takes};

use super::processor::Processor;
use super::tiles;
use crate::backend::{Backend, Description, Options};
use crate::listing::{ListedLine, Listing};
use crate::machine::description::Machine;
use crate::machine::facts::Facts;
use crate::machine::mir::Op;
use crate::machine::pipeline::{Compiled, Compiler};
use crate::machine::print::Printer;
use crate::machine::select::{self, Grammar};
use crate::machine::settings::Settings;
use crate::machine::views::{self, FunctionView};

pub struct Textbook;

#[cfg(unix)]
impl crate::Hosted for Textbook {}

impl Backend for Textbook {
    fn describe(&self) -> Result<Description> {
        Ok(Description {
            summary: "Cooper and Torczon's machine, for teaching; it runs nothing".into(),
            emit: ["asm"].into_iter().chain(views::KINDS).map(String::from).collect(),
            native: true,
            system: Some(Platform::Linux),
            options: vec!["--regs".into()],
            ..Description::default()
        })
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(select::takes(tiles::BASIC).with([Form::PutF]))
    }

    /// A call of `sin` is easier to follow than its code.
    fn has_native_maths(&self) -> bool {
        true
    }

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let text: String = match kind {
            "asm" => {
                let numbered = |ListedLine { text, loc, .. }| {
                    format!("{:>4}{text}", views::line(program, loc)).trim_end().to_owned() + "\n"
                };
                lines(program, options)?.into_iter().map(numbered).collect()
            }
            _ => views::of_own_functions(program, kind, |shown| views_of(program, options, shown))?,
        };
        Ok(text.into_bytes())
    }

    fn listing(&self, program: &Program, options: &Options) -> Result<Option<Listing>> {
        Ok(Some(Listing { kind: "asm", lines: lines(program, options)? }))
    }

    fn views(
        &self,
        program: &Program,
        options: &Options,
        shown: &[FuncId],
    ) -> Option<Result<Vec<FunctionView>>> {
        Some(views_of(program, options, shown))
    }
}

fn compiler<'a>(facts: &'a Facts, options: &Options) -> Result<Compiler<'a, Processor>> {
    let settings =
        Settings { is_traced: true, ..Settings::new::<Processor>("textbook", facts.module, options)? };
    Ok(Compiler::new(&Processor, Grammar::new(tiles::all(settings.tiling)), facts, settings))
}

fn views_of(program: &Program, options: &Options, shown: &[FuncId]) -> Result<Vec<FunctionView>> {
    Ok(compiler(&Facts::new(program, &Processor::ABI), options)?.views(program.functions.next_idx(), shown))
}

/// No assembler reads this, so it leaves out frames and the copies that put arguments in place.
fn lines(program: &Program, options: &Options) -> Result<Vec<ListedLine>> {
    let (facts, mut lines) = (&Facts::new(program, &Processor::ABI), Vec::new());
    compiler(facts, options)?.compile(
        program.functions.next_idx(),
        |Compiled { id, function, colours, layout }| {
            let printer = Printer::new(facts, id);
            let mut add = |text, loc| lines.push(ListedLine { text, loc, function: Some(id) });
            add(format!("func @{}", program.functions[id].name), Loc::NONE);
            for &id in &layout.order {
                let block = &function.blocks[id];
                add(format!("{}:", printer.block(function, id)), Loc::NONE);
                let targets: Vec<_> = block.succs.iter().map(|&succ| printer.block(function, succ)).collect();
                for inst in &block.insts {
                    let mut code = printer.allocated::<Processor>(function, inst, colours);
                    match inst.op {
                        Op::Jump if layout.sites[id].next == Some(block.succs[0]) => continue,
                        Op::Jump => code += &format!(" {}", targets[0]),
                        Op::Branch(_) | Op::Table => code += &format!(", {}", targets.join(", ")),
                        _ => {}
                    }
                    add(format!("\t{code:32} # {}", printer.inst::<Processor>(function, inst)), inst.loc);
                }
            }
            add(String::new(), Loc::NONE);
        },
    );
    Ok(lines)
}
