//! Puts the module together: the functions, the entry point that runs the top-level expressions, and
//! the names of them all.

use index_vec::{IndexVec, index_vec};
use kir::ir::*;
use kir::{Severity, c_names};
use rustc_hash::FxHashSet;

use super::ast::{Ast, Symbol};
use super::link::{Instance, Linked, Target};
use super::lower::{Dest, Lowering};
use super::operators::readable_name;
use super::report::{Report, about, quoted};

/// Top-level expressions share a function until it has this many syntax nodes, and the entry point
/// is a tree of calls this wide. Compilers take more than linear time over one huge function.
const GROUP_SIZE: usize = 256;
const RESULT_PREFIX: &str = "Evaluated to ";
const EXPORT_PREFIX: &str = "kal_";

struct Assembler<'a> {
    ast: &'a Ast,
    linked: &'a Linked,
    lowering: Lowering<'a>,
    functions: IndexVec<FuncId, Function>,
    /// How many of the module's items have had each of the source's names.
    name_uses: IndexVec<Symbol, u32>,
    invented_names: Uniquer,
}

pub fn assemble(ast: &Ast, linked: &Linked, is_quiet: bool, report: &mut Report) -> Module {
    let mut assembler = Assembler {
        ast,
        linked,
        lowering: Lowering::new(ast),
        functions: IndexVec::with_capacity(linked.functions.len() + 2),
        name_uses: index_vec![0; ast.symbols.len()],
        invented_names: Uniquer::new('.'),
    };
    for item in &linked.externs {
        assembler.invent_name(&item.name);
    }
    linked.functions.iter().for_each(|instance| assembler.function(instance));
    assembler.export(report);
    let entry = assembler.entry_point(is_quiet);
    Module { functions: assembler.functions, externs: linked.externs.clone(), entry, ..Module::default() }
}

impl<'a> Assembler<'a> {
    /// `f`, then `f.1`, `f.2` and so on. No name in the source has a point.
    fn source_name(&mut self, symbol: Symbol) -> Name {
        let (name, earlier) = (&self.ast.symbols[symbol], self.name_uses[symbol]);
        self.name_uses[symbol] += 1;
        if earlier == 0 { name.clone() } else { format!("{name}.{earlier}").into() }
    }

    fn invent_name(&mut self, wanted: &str) -> Name {
        match self.ast.symbols.find(wanted) {
            Some(symbol) => self.source_name(symbol),
            None => self.invented_names.claim(wanted),
        }
    }

    fn targets(&self, instance: &Instance) -> &'a [(Symbol, Target)] {
        &self.linked.targets[instance.targets.start as usize..instance.targets.end as usize]
    }

    fn finish(&mut self, name: Name, loc: Loc, param_count: usize, result: Option<Type>) -> FuncId {
        self.functions.push(self.lowering.builder.finish(Function {
            loc,
            param_count,
            ..Function::new(name, result)
        }))
    }

    fn function(&mut self, instance: &Instance) {
        let (prototype, body) = self.ast.definition(instance.item as usize);
        prototype.params().for_each(|param| self.lowering.parameter(param));
        self.lowering.body(body, self.targets(instance), Dest::Return);
        let name = match readable_name(&self.ast.symbols[prototype.name]) {
            Some(name) => self.invent_name(&name),
            None => self.source_name(prototype.name),
        };
        self.finish(name, prototype.loc, prototype.params().count(), Some(Type::F64));
    }

    /// Functions that can have their own names get them first, so that no prefixed name takes one.
    fn export(&mut self, report: &mut Report) {
        let mut taken: FxHashSet<Name> = self.linked.externs.iter().map(|item| item.name.clone()).collect();
        let mut renamed = Vec::new();
        for &id in &self.linked.exports {
            let (prototype, _) = self.ast.definition(self.linked.functions[id].item as usize);
            let name = &self.ast.symbols[prototype.name];
            if readable_name(name).is_none() && c_names::clash(name).is_none() && taken.insert(name.clone()) {
                self.functions[id].export = Some(name.clone());
            } else {
                renamed.push((id, name, prototype.loc));
            }
        }
        for (id, name, loc) in renamed {
            let mut symbol = readable_name(name).unwrap_or_else(|| format!("{EXPORT_PREFIX}{name}"));
            while !taken.insert(symbol.as_str().into()) {
                symbol.insert_str(0, EXPORT_PREFIX);
            }
            let reason = c_names::clash(name).unwrap_or(if readable_name(name).is_some() {
                "an operator"
            } else {
                "an extern's name"
            });
            let message =
                format!("{} is exported as {}, since it is {reason}", quoted(name), quoted(&symbol));
            report.add(loc, about(Severity::Note, name, message));
            self.functions[id].export = Some(symbol.into());
        }
    }

    fn entry_point(&mut self, is_quiet: bool) -> Option<FuncId> {
        let (ast, expressions) = (self.ast, &self.linked.expressions);
        let parts = |instance: &Instance| ast.expression(instance.item as usize);
        let (first_loc, _) = parts(expressions.first()?);
        let entry_name = self.invent_name("main");
        let printer = (!is_quiet).then(|| self.result_printer(first_loc));

        let mut groups = Vec::new();
        let mut size = 0;
        let is_same_group = |before: &Instance, _: &Instance| {
            size += parts(before).1.len();
            size = if size < GROUP_SIZE { size } else { 0 };
            size > 0
        };
        for group in expressions.chunk_by(is_same_group) {
            for instance in group {
                let (loc, body) = parts(instance);
                let value = self.lowering.body(
                    body,
                    self.targets(instance),
                    if is_quiet { Dest::Nowhere } else { Dest::Any },
                );
                printer.into_iter().for_each(|printer| self.call(loc, printer, vec![value]));
            }
            groups.push(self.finish_group(parts(&group[0]).0, parts(&group[group.len() - 1]).0));
        }
        while groups.len() > 1 {
            groups = groups.chunks(GROUP_SIZE).map(|callees| self.caller_of(callees)).collect();
        }
        // The groups are the last functions, and the last of them calls the others.
        let first_group = self.linked.functions.len() + usize::from(printer.is_some());
        for id in (first_group..groups[0].index()).map(FuncId::new) {
            self.functions[id].name = self.invent_name("main");
        }
        self.functions[groups[0]].name = entry_name;
        Some(groups[0])
    }

    fn call(&mut self, loc: Loc, callee: FuncId, args: Vec<Operand>) {
        self.lowering.builder.emit(loc, InstKind::Call { dst: None, callee: Callee::Func(callee), args });
    }

    fn finish_group(&mut self, first: Loc, last: Loc) -> FuncId {
        self.lowering.builder.ret(last, None);
        self.finish(Name::default(), first, 0, None)
    }

    fn caller_of(&mut self, callees: &[FuncId]) -> FuncId {
        callees.iter().for_each(|&callee| self.call(self.functions[callee].loc, callee, Vec::new()));
        self.finish_group(self.functions[callees[0]].loc, self.functions[callees[callees.len() - 1]].loc)
    }

    /// The function that prints the value of a top-level expression.
    fn result_printer(&mut self, loc: Loc) -> FuncId {
        let builder = &mut self.lowering.builder;
        let value = builder.variable(&"value".into()).into();
        let put = |byte: u8| InstKind::PutC { value: Operand::int(byte.into()) };
        for inst in RESULT_PREFIX.bytes().map(put).chain([InstKind::PutF { value }, put(b'\n')]) {
            builder.emit(loc, inst);
        }
        builder.ret(loc, None);
        let name = self.invent_name("print_result");
        self.finish(name, loc, 1, None)
    }
}
