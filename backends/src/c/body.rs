//! Writes a function, with its blocks nested as loops and conditions.
//!
//! Each loop or arm of an `if` is a run of blocks in [`Layout`] order. An edge that falls off the end
//! of a run to the right place needs no statement, and any other is a `continue`, a `break` or a
//! `goto`. C lets a `goto` enter any statement, so every choice of runs is correct, for irreducible
//! graphs too; a good one only reads better.

use kir::analysis::{Cfg, Liveness};
use kir::ir::*;

use super::expr::Exprs;
use super::file::Unit;
use super::fold::Folding;
use super::layout::Layout;
use super::literal::{self, type_name};
use super::statement::{Printer, Statement};
use crate::native::{self, Effort};

/// Deeper than this, control flow is written flat.
const MOST_NESTING: usize = 24;

/// A run of blocks, and where control goes from it. All are positions in the layout.
#[derive(Clone, Copy)]
struct Run {
    start: usize,
    end: usize,
    /// Where falling off the end leads.
    follow: usize,
    /// Where `continue` and `break` lead.
    innermost_loop: Option<(usize, usize)>,
    depth: usize,
}

impl Run {
    /// Where control is once it has fallen through to `position`.
    fn at(self, position: usize) -> usize {
        if position < self.end { position } else { self.follow }
    }

    /// The position of the run that leads to `target`, if it lies after `start`.
    fn position_of(self, target: usize, start: usize) -> Option<usize> {
        if start < target && target < self.end {
            Some(target)
        } else {
            (target == self.follow).then_some(self.end)
        }
    }

    fn inner(self, start: usize, end: usize, follow: usize) -> Self {
        Self { start, end, follow, depth: self.depth + 1, ..self }
    }
}

struct Body<'a, 'm> {
    exprs: Exprs<'a, 'm>,
    function: &'m Function,
    layout: Layout,
    labels: Vec<Option<Name>>,
    label_names: Uniquer,
}

/// Appends the function's definition to `text`, and gives its signature.
pub(super) fn write(unit: &mut Unit, id: FuncId, text: &mut String) -> String {
    let function = &unit.plan.module.functions[id];
    let cfg = Cfg::of(function);
    let layout = Layout::of(function, &cfg);
    let folding = Folding::of(function, &layout.order, unit.source.is_some());
    let variables = name_variables(unit, function, &folding);
    let effort = unit.plan.efforts[id];
    // Even at -O0, gcc follows every variable that is not volatile through every block.
    let qualifier = if effort == Effort::None { "volatile " } else { "" };
    let mut statements = declarations(function, &cfg, &folding, &variables, qualifier);

    if unit.style.keeps_functions {
        // It is an effect, so that no call is dropped for having none.
        statements.push(Statement::Line("__asm__ volatile(\"\");".into(), Loc::NONE));
    }

    let params =
        function.params().map(|reg| format!("{} {}", type_name(function.regs[reg].ty), variables[reg]));
    let params = if function.param_count == 0 { "void".into() } else { literal::wrapped(params, "    ") };
    let signature = format!(
        "{} {}({params})",
        function.results.first().copied().map_or("void", type_name),
        unit.names.functions[id]
    );

    let end = layout.order.len();
    let exprs = Exprs { unit, id, folding, variables };
    let mut body = Body { exprs, function, layout, labels: vec![None; end], label_names: Uniquer::new('_') };
    statements.extend(body.run(Run { start: 0, end, follow: end, innermost_loop: None, depth: 0 }));
    statements.pop_if(|last| matches!(last, Statement::Line(text, _) if text == "return;"));
    let returns = |&block: &BlockId| matches!(function.blocks[block].terminator, Terminator::Return(_));
    if function.results.first().copied().is_some() && !body.layout.order.iter().any(returns) {
        // It is never reached, but gcc warns of a function with a result and no `return`.
        statements.push(Statement::Line("return 0;".into(), Loc::NONE));
    }

    let unit = body.exprs.unit;
    // On the prototype, gcc would let the prelude's pragmas replace it.
    let limit = match effort {
        Effort::Full => String::new(),
        Effort::Apart => "__attribute__((noinline)) ".into(),
        Effort::None => format!("{} ", unit.needs.name("KIR_HUGE")),
    };
    let linkage = if unit.plan.shows_functions { "" } else { "static " };
    let mut printer = Printer::new(text, &body.labels, unit.source.as_deref());
    printer.line(0, &format!("{limit}{linkage}{signature} {{"), native::first_loc(function));
    printer.statements(1, &statements);
    printer.line(0, "}", Loc::NONE);
    signature
}

/// A register that is folded or never read needs no variable, and gets an empty name.
fn name_variables(unit: &mut Unit, function: &Function, folding: &Folding) -> IndexVec<Reg, Name> {
    let mut uniquer = Uniquer::new('_');
    let mut temporaries = 0;
    let name = |(reg, info): (Reg, &RegInfo)| {
        if reg.index() >= function.param_count
            && (folding.reads[reg] == 0 || folding.definition[reg].is_some())
        {
            Name::default()
        } else if info.name.is_empty() {
            temporaries += 1;
            unit.names.local(&mut uniquer, &format!("t{temporaries}"))
        } else {
            unit.names.local(&mut uniquer, &info.name)
        }
    };
    function.regs.iter_enumerated().map(name).collect()
}

fn declarations(
    function: &Function,
    cfg: &Cfg,
    folding: &Folding,
    variables: &IndexVec<Reg, Name>,
    qualifier: &str,
) -> Vec<Statement> {
    let liveness = Liveness::of(function, cfg);
    let starts_as_zero = |reg: Reg| liveness.is_live_in(BlockId::ENTRY, reg);
    let mut lines = Vec::new();
    for ty in [Type::F64, Type::I64] {
        let locals = variables.iter_enumerated().skip(function.param_count);
        let locals = locals.filter(|&(reg, name)| !name.is_empty() && function.regs[reg].ty == ty);
        let locals =
            locals.map(|(reg, name)| format!("{name}{}", if starts_as_zero(reg) { " = 0" } else { "" }));
        let locals = literal::wrapped(locals, "    ");
        lines.extend((!locals.is_empty()).then(|| format!("{qualifier}{} {locals};", type_name(ty))));
    }
    let unused = function.params().filter(|&param| folding.reads[param] == 0);
    lines.extend(unused.map(|param| format!("(void){};", variables[param])));
    lines.into_iter().map(|line| Statement::Line(line, Loc::NONE)).collect()
}

impl<'m> Body<'_, 'm> {
    fn block(&self, position: usize) -> &'m Block {
        &self.function.blocks[self.layout.order[position]]
    }

    fn run(&mut self, run: Run) -> Vec<Statement> {
        let mut out = Vec::new();
        let mut at = run.start;
        while at < run.end {
            let block = self.block(at);
            if run.innermost_loop.is_none_or(|(header, _)| header != at) {
                out.push(Statement::Label(at));
                if let Some(end) = self.layout.loop_end[at].filter(|_| run.depth < MOST_NESTING) {
                    let end = end.min(run.end);
                    let body =
                        self.run(Run { innermost_loop: Some((at, run.at(end))), ..run.inner(at, end, at) });
                    let loc = block.insts.first().map_or(block.terminator_loc, |inst| inst.loc);
                    out.push(Statement::Compound { head: "for (;;)".into(), loc, body });
                    at = end;
                    continue;
                }
            }
            self.instructions(&block.insts, &mut out);
            at = self.terminator(at, run, &mut out);
        }
        out
    }

    fn instructions(&mut self, mut insts: &[Inst], out: &mut Vec<Statement>) {
        while let Some(Inst { kind, loc }) = insts.first() {
            let (text, count) = match native::constant_text(insts) {
                Some(bytes) => (Some(self.call_with_text("kir_puts", &bytes)), bytes.len()),
                None => (self.instruction(kind), 1),
            };
            out.extend(text.map(|text| Statement::Line(text + ";", *loc)));
            insts = &insts[count..];
        }
    }

    fn instruction(&mut self, kind: &InstKind) -> Option<String> {
        if kind.sole_dst().is_some_and(|dst| self.exprs.folding.definition[dst].is_some()) {
            return None;
        }
        let expr = self.exprs.inst(kind);
        Some(match kind.sole_dst().map(|dst| &self.exprs.variables[dst]) {
            None => expr.text,
            Some(variable) if variable.is_empty() && matches!(kind, InstKind::Call(_)) => expr.text,
            Some(variable) if variable.is_empty() || *variable == expr.text => expr.dropped(),
            Some(_) if self.exprs.folding.reads[kind.sole_dst()?] == 0 => expr.dropped(),
            Some(variable) => format!("{variable} = {}", expr.text),
        })
    }

    fn call_with_text(&mut self, helper: &'static str, text: &[u8]) -> String {
        format!("{}({})", self.exprs.unit.needs.name(helper), literal::string(text))
    }

    /// Ends the block at `at`, and gives the position of the first block that is still to be written.
    fn terminator(&mut self, at: usize, run: Run, out: &mut Vec<Statement>) -> usize {
        let Block { terminator, terminator_loc: loc, .. } = self.block(at);
        let text = match *terminator {
            Terminator::Jump(target) => self.leave(at, self.layout.position[target], run),
            Terminator::Branch { cond, then, otherwise } => {
                return self.branch(
                    at,
                    cond,
                    [then, otherwise].map(|target| self.layout.position[target]),
                    run,
                    out,
                );
            }
            Terminator::Switch(ref switch) => {
                out.push(self.switch(switch, *loc));
                self.leave(at, self.layout.position[switch.default], run)
            }
            Terminator::Return(ref values) if values.is_empty() => Some("return;".into()),
            Terminator::Return(ref values) if let [value] = values[..] => {
                Some(format!("return {};", self.exprs.operand(value).text))
            }
            Terminator::Exit(status) => Some(self.exprs.helper("kir_exit", &[status]).text + ";"),
            Terminator::Trap(ref reason) => Some(self.call_with_text("kir_trap", reason.as_bytes()) + ";"),
            _ => unreachable!("only `kir 1` comes here"),
        };
        out.extend(text.map(|text| Statement::Line(text, *loc)));
        at + 1
    }

    fn switch(&mut self, switch: &Switch, loc: Loc) -> Statement {
        let head = format!("switch ({})", self.exprs.operand(switch.value).wide().text);
        let case = |&(key, target): &(i64, BlockId)| {
            let key = self.exprs.operand(Operand::int(key)).text;
            format!("case {key}: {}", self.goto(self.layout.position[target]))
        };
        let cases = switch.cases.iter().map(case).chain(["default: break;".into()]);
        Statement::Compound { head, loc, body: cases.map(|text| Statement::Line(text, loc)).collect() }
    }

    fn branch(
        &mut self,
        at: usize,
        cond: Operand,
        targets: [usize; 2],
        run: Run,
        out: &mut Vec<Statement>,
    ) -> usize {
        let loc = self.block(at).terminator_loc;
        // `near` is where control falls to, if it can, and the condition is `is_then_near` for it.
        let is_then_near = targets[0] == run.at(at + 1);
        let [near, far] = if is_then_near { targets } else { [targets[1], targets[0]] };
        let has_arm = near == at + 1 && near < run.end && near != far && run.depth < MOST_NESTING;
        let Some(arm_end) = run.position_of(far, near).filter(|_| has_arm) else {
            let cond = self.exprs.condition(cond, !is_then_near).text;
            let then = vec![Statement::Line(self.jump(far, run), loc)];
            out.push(Statement::If { cond, loc, then, otherwise: Vec::new() });
            out.extend(self.leave(at, near, run).map(|text| Statement::Line(text, loc)));
            return at + 1;
        };
        // The arms join at the first place after its end that the first one jumps to.
        let exits = (near..arm_end).flat_map(|position| self.block(position).terminator.successors());
        let joins = exits.filter_map(|target| run.position_of(self.layout.position[target], arm_end - 1));
        let join = joins.min().unwrap_or(arm_end);
        let cond = self.exprs.condition(cond, is_then_near).text;
        let then = self.run(run.inner(near, arm_end, run.at(join)));
        let otherwise = self.run(run.inner(arm_end, join, run.at(join)));
        out.push(Statement::If { cond, loc, then, otherwise });
        join
    }

    /// What takes control from the end of the block at `at` to `target`, if anything need.
    fn leave(&mut self, at: usize, target: usize, run: Run) -> Option<String> {
        (target != run.at(at + 1)).then(|| self.jump(target, run))
    }

    fn jump(&mut self, target: usize, run: Run) -> String {
        match run.innermost_loop {
            Some((header, _)) if header == target => "continue;".into(),
            Some((_, after)) if after == target => "break;".into(),
            _ => self.goto(target),
        }
    }

    fn goto(&mut self, target: usize) -> String {
        let wanted = &self.block(target).label;
        let wanted = if wanted.is_empty() { "block" } else { wanted };
        let name = || self.exprs.unit.names.local(&mut self.label_names, wanted);
        format!("goto {};", self.labels[target].get_or_insert_with(name))
    }
}
