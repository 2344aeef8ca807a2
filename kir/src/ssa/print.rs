//! Prints SSA for people to read. A value keeps its number from pass to pass.

use std::fmt::{self, Write};

use compact_str::{ToCompactString, format_compact};

use super::{Edge, Function, Module, Operand, Terminator, Value};
use crate::ir::{self, Loc, Reg, Uniquer};
use crate::text::{Printer, print_function, push_const};

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outline = self.outline();
        let mut printer = Printer::new(&outline);
        printer.declarations();
        // The version line is left out, since this is not KIR that can be read back.
        let (_, declarations) = printer.out.split_once('\n').unwrap_or_default();
        write!(f, "# SSA form\n{declarations}")?;
        self.functions.iter().try_for_each(|function| write!(f, "\n{}", function.text(&outline)))
    }
}

impl Function {
    /// `outline` has the names of what it refers to.
    pub fn text(&self, outline: &ir::Module) -> String {
        if let Some(code) = &self.unconverted {
            return format!("# Too large for SSA form.\n{}", print_function(outline, code));
        }
        let mut text = String::new();
        self.write(outline, &mut text).expect("a string takes any text");
        text
    }

    fn write(&self, outline: &ir::Module, out: &mut String) -> fmt::Result {
        let header = &self.header;
        let mut uniquer = Uniquer::new('.');
        let label = |label: &str| uniquer.claim(if label.is_empty() { "b" } else { label });
        let labels: Vec<_> = self.blocks.iter().map(|block| block.label.as_str()).map(label).collect();
        let name = |value: Value| match self.values[value].name.as_str() {
            "" => value.raw().to_compact_string(),
            name => format_compact!("{name}.{}", value.raw()),
        };
        let operand = |operand: Operand| {
            let mut text = String::new();
            match operand {
                Operand::Reg(value) => text.extend(["%", &name(value)]),
                Operand::Const(value) => push_const(&mut text, outline, value),
            }
            text
        };
        let params =
            |params: &[Value]| list(params, |&param| format!("%{}: {}", name(param), self.values[param].ty));
        let edge = |edge: &Edge| match &edge.args[..] {
            [] => labels[edge.target.index()].to_string(),
            args => format!("{}({})", labels[edge.target.index()], list(args, |&arg| operand(arg))),
        };
        let mut printer = Printer::new(outline);
        printer.names.regs = self.values.indices().map(name).collect();

        // The printer of register form spells the instructions, with a register for each value.
        let (mut shadow, reg) = (header.in_register_form(), |value: Value| Reg::new(value.index()));
        self.values.iter().for_each(|value| _ = shadow.add_reg(value.ty, ""));

        let results = &printer.results(&header.results).out;
        writeln!(out, "func @{}({}){results} {{", header.name, params(self.params()))?;
        for (index, block) in self.blocks.iter().enumerate() {
            match index == 0 || block.params.is_empty() {
                true => writeln!(out, "{}:", labels[index])?,
                false => writeln!(out, "{}({}):", labels[index], params(&block.params))?,
            }
            for inst in &block.insts {
                printer.out.clear();
                printer.inst(&shadow, &inst.kind.map(|value| reg(value).into(), reg));
                writeln!(out, "  {}{}", printer.out, location(inst.loc))?;
            }
            match &block.terminator {
                Terminator::Jump(only) => write!(out, "  jump {}", edge(only)),
                Terminator::Branch { cond, edges } => {
                    write!(out, "  branch {}, {}", operand(*cond), list(edges, edge))
                }
                Terminator::Switch { value, keys, edges } => {
                    let cases = list(keys.iter().zip(edges), |(key, case)| format!("{key}: {}", edge(case)));
                    write!(out, "  switch {}, {} [{cases}]", operand(*value), edge(&edges[keys.len()]))
                }
                last => {
                    let last =
                        last.in_register_form(|read| read.map(|value| reg(value).into()), |edge| edge.target);
                    printer.out.clear();
                    write!(out, "  {}", printer.terminator(&last).out)
                }
            }?;
            writeln!(out, "{}", location(block.terminator_loc))?;
        }
        writeln!(out, "}}")
    }
}

fn location(loc: Loc) -> String {
    if loc.is_known() { format!("  !{}:{}", loc.line, loc.column) } else { String::new() }
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}
