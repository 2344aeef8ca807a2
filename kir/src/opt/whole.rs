//! Works out indices and remainders with integers, where the floats that they come from are proven whole.
//!
//! Each such float gets an integer *twin*, and its readers take that instead. An integer cannot be -0, so a
//! float that might be is kept too, for the readers that could tell. `dce` removes the floats that are left unread.
//!
//! ```text
//! loop(%i: f64):                      loop(%i: i64):
//!   %more = fult %i, 100.0              %more = lt %i, 100
//!   ...                         =>      ...
//!   %1 = toindex %i
//!   %x = load @a[%1]                    %x = load @a[%i]
//!   %next = fadd %i, 1.0                %next = add %i, 1
//! ```

use super::effects::Facts;
use super::integer_forms::{Form, IntegerForms, wants_integers};
use super::range::{Range, on_integers};
use super::value_ranges::ValueRanges;
use crate::ir::{BlockId, Const, IndexVec, Loc, Type};
use crate::ops::{BinaryOp, UnaryOp};
use crate::ssa::{Block, Edge, Function, Inst, InstKind, Operand, Terminator, Value};

/// A comparison brings in its other operand, which may have comparisons of its own.
const MAX_ROUNDS: usize = 3;

/// What becomes of a value.
#[derive(Clone, Copy, Default)]
enum Change {
    #[default]
    None,
    Constant(Const),
    /// It gets a twin, by this form or else by `ftoi`.
    Twin(Option<Form>),
    /// It is an integer, and is to have this form.
    Truncation(Form),
    /// It compares floats, and is to compare their twins. The operand that has none, if any, is rounded.
    Comparison {
        rounded: Option<usize>,
    },
}

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    if !function.insts().any(|inst| wants_integers(&inst.kind)) {
        return false;
    }
    let ranges = ValueRanges::of(function, facts);
    let mut plan =
        Plan { forms: IntegerForms::of(function, &ranges), changes: function.value_table(Change::None) };
    plan.choose();
    // More may be known at a branch than where its condition was worked out.
    let answer = |(id, block): (BlockId, &Block)| {
        plan.answer(plan.forms.definitions[block.terminator.tested()?.as_reg()?]?, id)
    };
    let answers: Vec<_> = function.blocks.iter_enumerated().map(answer).collect();
    let changes = plan.changes;
    if changes.iter().all(|change| matches!(change, Change::None)) && answers.iter().all(Option::is_none) {
        return false;
    }
    let mut twins = function.value_table(None);
    for value in changes.indices().filter(|&value| matches!(changes[value], Change::Twin(_))) {
        let twin = function.add_value_like(value);
        (function.values[twin].ty, twins[value]) = (Type::I64, Some(twin));
    }
    let params = function.blocks.iter().map(|block| block.params.clone()).collect();
    let mut writer = Writer {
        function,
        ranges,
        changes,
        twins,
        params,
        block: BlockId::ENTRY,
        insts: Vec::new(),
        loc: Loc::NONE,
    };
    writer.function.blocks.indices().for_each(|id| writer.block(id));
    for (block, answer) in function.blocks.iter_mut().zip(answers) {
        if let (Terminator::Branch { cond, .. }, Some(answer)) = (&mut block.terminator, answer) {
            *cond = answer.into();
        }
    }
    function.reorder();
    true
}

struct Plan<'a> {
    forms: IntegerForms<'a>,
    changes: IndexVec<Value, Change>,
}

impl Plan<'_> {
    fn choose(&mut self) {
        let function = self.forms.function;
        for inst in function.insts().map(|inst| &inst.kind) {
            let Some(dst) = inst.sole_dst() else { continue };
            if let Some(answer) = self.answer(inst, self.forms.homes[dst]) {
                self.changes[dst] = Change::Constant(answer);
            } else if let Some(form) = wants_integers(inst).then(|| self.forms.instead_of(inst)).flatten() {
                if function.values[dst].ty.is_int() {
                    self.changes[dst] = Change::Truncation(form);
                    self.give_twins(self.forms.operands(dst, form));
                } else {
                    self.give_twins(vec![dst.into()]);
                }
            }
        }
        for _ in 0..MAX_ROUNDS {
            // Whether each float has a twin, or could get one from a float that has.
            let mut is_near: IndexVec<Value, _> =
                self.changes.iter().map(|it| matches!(it, Change::Twin(Some(_)))).collect();
            for inst in function.insts().map(|inst| &inst.kind) {
                let mut reads_twin = false;
                inst.for_each_use(|value| reads_twin |= is_near[value]);
                let Some(dst) = inst.sole_dst().filter(|_| reads_twin) else { continue };
                is_near[dst] |= self.forms.form(dst).is_some();
                if let (&InstKind::Binary { op, lhs, rhs, .. }, Change::None) = (inst, self.changes[dst])
                    && on_integers(op).is_some()
                {
                    self.choose_comparison(dst, op, [lhs, rhs]);
                }
            }
        }
    }

    /// What a comparison gives, if that is settled wherever `block` is reached.
    fn answer(&self, inst: &InstKind, block: BlockId) -> Option<Const> {
        let InstKind::Binary { op, lhs, rhs, .. } = *inst else { return None };
        let range = |operand| self.forms.ranges.at(operand, block);

        op.is_comparison().then(|| {
            Range::binary(op, self.forms.function.type_of(lhs), range(lhs), range(rhs)).only_value(Type::I64)
        })?
    }

    fn choose_comparison(&mut self, dst: Value, op: BinaryOp, operands: [Operand; 2]) {
        let (home, flow) = (self.forms.homes[dst], self.forms.function.flow());
        let ranges = operands.map(|operand| self.forms.ranges.at(operand, home));
        let rounded = ranges.iter().position(|range| !range.is_whole);
        // Rounding pays only if `licm` can take it out of the loop.
        let can_round = |side: usize| {
            let is_varying = |value| {
                flow.loops()
                    .innermost(home)
                    .is_none_or(|id| flow.loops().contains(id, self.forms.homes[value]))
            };
            matches!(on_integers(op), Some((BinaryOp::Lt | BinaryOp::Le, _)))
                && ranges[1 - side].is_whole
                && !operands[side].as_reg().is_some_and(is_varying)
        };
        if ranges.iter().all(|range| range.is_bounded()) && rounded.is_none_or(can_round) {
            self.changes[dst] = Change::Comparison { rounded };
            self.give_twins(
                (0..2).filter(|&side| Some(side) != rounded).map(|side| operands[side]).collect(),
            );
        }
    }

    fn give_twins(&mut self, mut pending: Vec<Operand>) {
        while let Some(operand) = pending.pop() {
            if let Some(value) = operand.as_reg().filter(|&value| matches!(self.changes[value], Change::None))
            {
                let form = self.forms.form(value);
                self.changes[value] = Change::Twin(form);
                pending.extend(form.into_iter().flat_map(|form| self.forms.operands(value, form)));
            }
        }
    }
}

struct Writer<'a> {
    function: &'a mut Function,
    ranges: ValueRanges,
    changes: IndexVec<Value, Change>,
    twins: IndexVec<Value, Option<Value>>,
    /// As they were.
    params: IndexVec<BlockId, Vec<Value>>,
    block: BlockId,
    insts: Vec<Inst>,
    loc: Loc,
}

impl Writer<'_> {
    fn block(&mut self, id: BlockId) {
        self.block = id;
        let block = &mut self.function.blocks[id];
        let (insts, mut terminator) = (std::mem::take(&mut block.insts), block.terminator.clone());
        let terminator_loc = block.terminator_loc;
        self.loc = insts.first().map_or(terminator_loc, |inst| inst.loc);
        self.params[id].clone().into_iter().for_each(|param| self.define_twin(param));
        for Inst { kind, loc } in insts {
            self.loc = loc;
            let new = self.rewritten(&kind);
            self.push(new);
            kind.dsts().iter().for_each(|&dst| self.define_twin(dst));
        }
        self.loc = terminator_loc;
        let is_jump = matches!(terminator, Terminator::Jump(_));
        match &mut terminator {
            // A trap shows -0 as 0.
            Terminator::Trap(trap) => {
                trap.values.iter_mut().for_each(|value| *value = self.float(*value, true))
            }
            Terminator::Jump(edge) => self.pass_twins(edge),
            other if other.edges().is_empty() => {
                other.for_each_operand_mut(|it| *it = self.float(*it, false))
            }
            _ => {}
        }
        self.function.blocks[id].insts = std::mem::take(&mut self.insts);
        for edge in terminator.edges_mut().iter_mut().filter(|_| !is_jump) {
            self.pass_twins(edge);
            // Only this edge is to pay for its conversions, since it may be the way out of a loop.
            if !self.insts.is_empty() {
                let (insts, terminator) = (std::mem::take(&mut self.insts), Terminator::Jump(edge.clone()));
                *edge = Edge::to(self.function.blocks.push(Block {
                    insts,
                    terminator,
                    terminator_loc,
                    ..Block::new("edge")
                }));
            }
        }
        self.function.blocks[id].terminator = terminator;
    }

    fn push(&mut self, kind: InstKind) {
        self.insts.push(Inst { kind, loc: self.loc });
    }

    fn unary(&mut self, op: UnaryOp, ty: Type, arg: Operand) -> Operand {
        let dst = self.function.add_value(ty);
        self.push(InstKind::Unary { op, dst, arg });
        dst.into()
    }

    fn twin(&self, float: Operand) -> Operand {
        match float {
            Operand::Reg(value) => self.twins[value].expect("the plan has all that a form needs").into(),
            Operand::Const(value) => Operand::int(value.float() as i64),
        }
    }

    /// The same float, by way of its twin if it then need not be kept.
    fn float(&mut self, operand: Operand, ignores_minus_zero: bool) -> Operand {
        let is_replaced = |value: Value| {
            matches!(self.changes[value], Change::Twin(Some(_)))
                && (ignores_minus_zero || !self.ranges.everywhere(value).may_be_minus_zero)
        };
        match operand.as_reg().is_some_and(is_replaced) {
            true => self.unary(UnaryOp::IToF, Type::F64, self.twin(operand)),
            false => operand,
        }
    }

    fn pass_twins(&mut self, edge: &mut Edge) {
        for (index, param) in self.params[edge.target].clone().into_iter().enumerate() {
            if let Change::Twin(Some(_)) = self.changes[param] {
                edge.args.push(self.twin(edge.args[index]));
            }
            edge.args[index] = self.float(edge.args[index], false);
        }
    }

    fn define_twin(&mut self, value: Value) {
        let (Change::Twin(form), Some(twin)) = (self.changes[value], self.twins[value]) else { return };
        match form {
            Some(Form::Param(_)) => self.function.blocks[self.block].params.push(twin),
            Some(form) => {
                let inst = self.computing(twin, form);
                self.push(inst)
            }
            None => self.push(InstKind::Unary { op: UnaryOp::FToI, dst: twin, arg: value.into() }),
        }
    }

    fn computing(&mut self, dst: Value, form: Form) -> InstKind {
        match form {
            Form::Integer(src) => InstKind::Mov { dst, src },
            Form::Same(float) => InstKind::Mov { dst, src: self.twin(float) },
            Form::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), dividend, divisor @ Operand::Const(_))
                if let Range { low: 0.., high: ..0x8000_0000, .. } = self.ranges.at(dividend, self.block) =>
            {
                // The mask changes nothing, but shows a backend that one short multiplication will do.
                let (small, lhs) = (self.function.add_value(Type::I64), self.twin(dividend));
                self.push(InstKind::Binary {
                    op: BinaryOp::And,
                    dst: small,
                    lhs,
                    rhs: Operand::int(i32::MAX.into()),
                });
                InstKind::Binary { op, dst, lhs: small.into(), rhs: self.twin(divisor) }
            }
            Form::Binary(op, lhs, rhs) => {
                InstKind::Binary { op, dst, lhs: self.twin(lhs), rhs: self.twin(rhs) }
            }
            Form::Select(cond, then, otherwise) => {
                InstKind::select(dst, cond, self.twin(then), self.twin(otherwise))
            }
            Form::Param(_) => unreachable!("no instruction gives a parameter"),
        }
    }

    fn rewritten(&mut self, inst: &InstKind) -> InstKind {
        match (inst.sole_dst().map(|dst| (dst, self.changes[dst])), inst) {
            (Some((dst, Change::Constant(value))), _) => InstKind::Mov { dst, src: value.into() },
            (Some((dst, Change::Truncation(form))), _) => self.computing(dst, form),
            (Some((dst, Change::Comparison { rounded })), &InstKind::Binary { op, lhs, rhs, .. }) => {
                let (op, _) = on_integers(op).expect("it compares floats");
                let [lhs, rhs] = [(0, lhs), (1, rhs)].map(|(side, operand)| {
                    if rounded != Some(side) {
                        return self.twin(operand);
                    }
                    let rounding =
                        if (op == BinaryOp::Lt) == (side == 0) { UnaryOp::Floor } else { UnaryOp::Ceil };
                    let whole = self.unary(rounding, Type::F64, operand);
                    self.unary(UnaryOp::FToI, Type::I64, whole)
                });
                InstKind::Binary { op, dst, lhs, rhs }
            }
            _ => inst.map(|value| self.float(value.into(), false), |dst| dst),
        }
    }
}
