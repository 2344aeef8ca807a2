//! A function's variables and statements.

use index_vec::IndexVec;
use kir::ir::*;
use rustc_hash::FxHashMap;

use super::expression::{Expressions, Variable};
use super::language::{Action, Syntax};
use super::layout::{Part, lay_out, spell};
use super::lines::Lines;
use super::spelling::Speller;
use super::template::Expr;
use super::unit::Unit;
use crate::expressions::{Body, NodeId, Slot, Tree};
use crate::structure::{self, Flag, FlagTest, Jump, Step, Test};

/// A function that is ready to be printed.
pub struct Definition<'a> {
    /// The parameters come first, and then those of the deepest loops. A backend may rename them.
    pub variables: IndexVec<Slot, Variable>,
    /// For the blocks that a jump names.
    pub labels: FxHashMap<BlockId, Name>,
    /// For the loops that a jump names.
    loop_names: FxHashMap<BlockId, Name>,
    speller: Speller<'a>,
    body: Body<'a>,
    steps: Vec<Step>,
}

impl<'a> Definition<'a> {
    pub fn new(unit: &'a Unit<'a>, id: FuncId) -> Self {
        let (language, function) = (unit.language, &unit.module.functions[id]);
        let speller = Speller { unit, id, function };
        let body = Body::new(function, &speller);
        let steps = structure::steps(function, &body.cfg, &body.dominators, &body.loops, &language.control);

        let (mut uniquer, mut variables, mut temporaries) = (Uniquer::new('_'), IndexVec::new(), 0);
        for (slot, is_read) in body.slots.all.iter().zip(body.read_slots()) {
            let own = slot.owner.map(|reg| function.regs[reg].name.clone()).filter(|name| !name.is_empty());
            temporaries += usize::from(own.is_none());
            let wanted = own.unwrap_or_else(|| format!("t{temporaries}").into());
            let name = unit.names.local(&mut uniquer, &wanted, language.is_reserved);
            variables.push(Variable { name, ty: slot.ty, needs_zero: slot.needs_zero, is_read });
        }

        let (mut uniquer, mut labels, mut loop_names) =
            (Uniquer::new('_'), FxHashMap::default(), FxHashMap::default());
        for step in &steps {
            let (names, block, suffix) = match *step {
                Step::Label(block) | Step::Block(block) => (&mut labels, block, ""),
                Step::Jump(Jump::Restart(block)) => (&mut loop_names, block, "_loop"),
                _ => continue,
            };
            let label = function.blocks[block].label.as_str();
            let wanted = [if label.is_empty() { "block" } else { label }, suffix].concat();
            names
                .entry(block)
                .or_insert_with(|| unit.names.local(&mut uniquer, &wanted, language.is_reserved));
        }
        Self { variables, labels, loop_names, speller, body, steps }
    }

    /// The parameters, and the other variables.
    pub fn params_and_locals(&self) -> (&[Variable], &[Variable]) {
        self.variables.raw.split_at(self.speller.function.param_count)
    }

    /// For each type that any has, the variables that are no parameters.
    pub fn locals_by_type(&self) -> impl Iterator<Item = (Type, Vec<&str>)> {
        let names = |ty| {
            self.params_and_locals()
                .1
                .iter()
                .filter(|local| local.ty == ty)
                .map(|local| local.name.as_str())
                .collect()
        };
        Type::ALL
            .into_iter()
            .map(move |ty| (ty, names(ty)))
            .filter(|(_, names): &(_, Vec<_>)| !names.is_empty())
    }

    /// Whether it has a `return` that can be reached.
    pub fn returns(&self) -> bool {
        let returns =
            |&id: &BlockId| matches!(self.body.function.blocks[id].terminator, Terminator::Return(_));
        self.body.cfg.rpo().iter().any(returns)
    }

    /// Writes `head`, the lines of `before`, the statements, those of `after`, and the end.
    pub fn write(&self, head: &str, before: &[String], after: &[String], out: &mut Lines) {
        let Speller { unit, id, function } = self.speller;
        let syntax = &unit.language.syntax;
        let expressions = Expressions { speller: self.speller, body: &self.body, variables: &self.variables };
        let mut writer = Writer {
            expressions,
            syntax,
            labels: &self.labels,
            loop_names: &self.loop_names,
            parts: Vec::new(),
            open: Vec::new(),
            jump_loc: Loc::NONE,
        };
        let extra = |line: &String| (Part::Statement(line.clone()), Loc::NONE);
        writer.parts.extend(before.iter().map(extra));
        for (template, (array, alias)) in syntax.alias.into_iter().cycle().zip(self.speller.aliases()) {
            writer.parts.push(extra(&spell(template, &[alias, &unit.names.arrays[array]])));
        }
        self.steps.iter().for_each(|step| writer.step(step));
        writer.parts.pop_if(|(last, _)| *last == Part::Return(format!("return{}", syntax.statement_end)));
        writer.parts.extend(after.iter().map(extra));
        if writer.parts.is_empty() {
            writer.parts.extend(syntax.nothing.map(|nothing| extra(&nothing.into())));
        }

        let mut write =
            |depth, text: &str, loc| out.add_from(Some(id), &syntax.indent.repeat(depth), text, loc);
        write(0, head, function.first_loc());
        lay_out(&writer.parts, syntax, unit.keeps_lines, &mut write);
        (!syntax.end.is_empty()).then(|| write(0, syntax.end, Loc::NONE));
    }
}

/// Turns steps into the parts of a layout.
struct Writer<'a> {
    expressions: Expressions<'a>,
    syntax: &'a Syntax,
    labels: &'a FxHashMap<BlockId, Name>,
    loop_names: &'a FxHashMap<BlockId, Name>,
    parts: Vec<(Part, Loc)>,
    /// The first steps of the constructs that are open.
    open: Vec<&'a Step>,
    /// That of the last block's terminator.
    jump_loc: Loc,
}

impl<'a> Writer<'a> {
    fn step(&mut self, step: &'a Step) {
        let (syntax, Speller { unit, function, .. }) = (self.syntax, self.expressions.speller);
        let last_loc = |block: BlockId| function.blocks[block].terminator_loc;
        let first_loc =
            |block: BlockId| function.blocks[block].insts.first().map_or(last_loc(block), |inst| inst.loc);
        let (part, loc) = match *step {
            Step::Code(block) => return self.code(block),
            Step::Finish(block) => (self.finish(block), last_loc(block)),
            Step::Jump(jump) => (self.statement(self.jump(jump)), self.jump_loc),
            Step::Label(block) => (Part::Label(self.naming(syntax.label, block)), first_loc(block)),
            Step::If(test) => (Part::If(self.test(test).text), last_loc(test.block)),
            Step::Else => (Part::Else, Loc::NONE),
            Step::Loop(block) => (Part::Open(self.loop_start(syntax.loop_start, block)), first_loc(block)),
            Step::Repeat(block) => (Part::Open(self.loop_start(syntax.repeat[0], block)), first_loc(block)),
            Step::Until(test) => {
                (Part::Close(Expr::fill(syntax.repeat[1], &[self.test(test)]).text), last_loc(test.block))
            }
            Step::Switch(block) => {
                let known = self.expressions.speller.known(function.blocks[block].terminator.operands()[0]);
                let template = (unit.language.action)(Action::Switch, &[known]);
                (Part::Open(self.expressions.fill(&template, self.operands(block)).text), last_loc(block))
            }
            Step::Case(ref keys) => {
                let Some(&&Step::Switch(block)) = self.open.last() else {
                    unreachable!("a case is in a switch")
                };
                let ty = function.type_of(function.blocks[block].terminator.operands()[0]);
                let keys: Vec<_> = keys.iter().map(|&key| unit.constant(Const::int_of(ty, key))).collect();
                (Part::Label((syntax.cases)(&keys)), last_loc(block))
            }
            Step::Default => (Part::Label(syntax.default.into()), Loc::NONE),
            Step::Block(block) => (Part::Open(self.naming("$a: {", block)), Loc::NONE),
            Step::Flat => (Part::Open(syntax.flat[0].into()), Loc::NONE),
            Step::Set(flag, number) => {
                let name = if flag == Flag::Leaving { "_leaving" } else { "_stretch" };
                (self.statement(format!("{name} = {number}")), Loc::NONE)
            }
            Step::IfFlag(FlagTest::LeavingAtAll) => (Part::If("_leaving".into()), Loc::NONE),
            Step::IfFlag(FlagTest::LeavingBy(number)) => {
                (Part::If(format!("_leaving == {number}")), Loc::NONE)
            }
            Step::IfFlag(FlagTest::StretchBelow(number)) => {
                (Part::If(format!("_stretch < {number}")), Loc::NONE)
            }
            Step::End if self.open.last() == Some(&&Step::Flat) => {
                (Part::Close(syntax.flat[1].into()), Loc::NONE)
            }
            Step::End => (Part::Close(syntax.end.into()), Loc::NONE),
        };
        match part {
            Part::If(_) | Part::Open(_) => self.open.push(step),
            Part::Close(_) => _ = self.open.pop(),
            _ => {}
        }
        self.parts.push((part, loc));
    }

    fn statement(&self, text: String) -> Part {
        Part::Statement(text + self.syntax.statement_end)
    }

    fn operands(&self, block: BlockId) -> &'a [Tree] {
        &self.expressions.body.blocks[block].operands
    }

    fn test(&self, Test { block, is_negated }: Test) -> Expr {
        self.expressions.test(self.operands(block)[0], is_negated)
    }

    fn naming(&self, template: &str, block: BlockId) -> String {
        spell(template, &[&self.labels[&block], &block.index().to_string()])
    }

    /// In a language without `goto`, a loop that a jump names has that name before it.
    fn loop_start(&self, start: &str, header: BlockId) -> String {
        self.loop_names.get(&header).map_or(start.into(), |name| format!("{name}: {start}"))
    }

    fn jump(&self, jump: Jump) -> String {
        match jump {
            Jump::Goto(block) => self.naming(self.syntax.goto, block),
            Jump::Break => "break".into(),
            Jump::Continue => "continue".into(),
            Jump::Leave(block) => self.naming("break $a", block),
            Jump::Restart(block) => format!("continue {}", self.loop_names[&block]),
        }
    }

    fn code(&mut self, block: BlockId) {
        let body = self.expressions.body;
        let byte = |node: NodeId| match body.origins[node].kind {
            InstKind::PutC { value: Operand::Const(value) } => {
                Some(value.bits() as u8).filter(|&byte| byte != 0)
            }
            _ => None,
        };
        let loc = |node: NodeId| body.origins[node].loc;
        let are_one_text =
            |&a: &NodeId, &b: &NodeId| byte(a).and(byte(b)).is_some() && loc(a).line == loc(b).line;
        for run in body.blocks[block].statements.chunk_by(are_one_text) {
            let part = match *run {
                [node] => self.instruction(node),
                _ => {
                    let text: Vec<_> = run.iter().filter_map(|&node| byte(node)).collect();
                    Some(self.statement(self.with_text("puts", &text)))
                }
            };
            self.parts.extend(part.map(|part| (part, loc(run[0]))));
            let speller = self.expressions.speller;
            for (array, alias) in speller.stale_after(&body.origins[run[0]].kind) {
                self.parts.push((
                    self.statement(format!("{alias} = {}", speller.unit.names.arrays[array])),
                    loc(run[0]),
                ));
            }
        }
        self.jump_loc = body.function.blocks[block].terminator_loc;
    }

    fn with_text(&self, routine: &str, text: &[u8]) -> String {
        let speller = self.expressions.speller;
        format!("{}({})", speller.routine(routine), speller.unit.string(text))
    }

    /// None for a move from a variable to itself.
    fn instruction(&self, node: NodeId) -> Option<Part> {
        let Expressions { speller, body, .. } = self.expressions;
        let value = self.expressions.instruction(node);
        Some(match *body.origins[node].kind.dsts() {
            [] => self.statement(value.text),
            [dst] if self.expressions.variable(dst) == value.text => return None,
            [dst] => self.statement(format!("{} = {}", self.expressions.variable(dst), value.text)),
            ref dsts => {
                let types: Vec<_> = dsts.iter().map(|&dst| speller.function.regs[dst].ty).collect();
                let variables: Vec<_> = dsts.iter().map(|&dst| self.expressions.variable(dst)).collect();
                Part::Statement(
                    Expr::fill(&speller.action(Action::Receive(&types, &variables)), &[value]).text,
                )
            }
        })
    }

    fn finish(&self, block: BlockId) -> Part {
        let (expressions, operands) = (&self.expressions, self.operands(block));
        let speller = expressions.speller;
        let text = match (&speller.function.blocks[block].terminator, operands) {
            (Terminator::Return(_), []) => "return".into(),
            (Terminator::Return(_), &[result]) => {
                let result = expressions.value(result);
                let template = if result.is_call { self.syntax.returned_call } else { "$a" };
                format!("return {}", Expr::fill(template, &[result]).text)
            }
            (Terminator::Return(_), _) => {
                let results: Vec<_> = operands.iter().map(|&result| expressions.value(result).text).collect();
                spell(&speller.action(Action::Return(&speller.function.results)), &[&results.join(", ")])
            }
            (Terminator::TailCall(call), _) => {
                format!("return {}", expressions.call(call, operands, true).text)
            }
            (Terminator::Exit(_), _) => {
                let call = expressions.fill(&speller.routine_of_integer("exit"), operands);
                return self.statement(spell(self.syntax.ending, &[&call.text]));
            }
            (Terminator::Trap(trap), _) => {
                return self.statement(spell(
                    self.syntax.ending,
                    &[&self.with_text("trap", trap.reason.as_bytes())],
                ));
            }
            (Terminator::Jump(_) | Terminator::Branch { .. } | Terminator::Switch(_), _) => {
                unreachable!("the structurer finishes only blocks that have no successor")
            }
        };
        Part::Return(text + self.syntax.statement_end)
    }
}
