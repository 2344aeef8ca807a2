//! The choice of a way to lower each expression, and the operators.

use kir::builder::{Binary, Loc, Register, Unary, Value};

use super::state::{Dest, Lowering, ZERO};
use crate::kaleidoscope::ast::{Expr, ExprId, ExprKind, Infix, Nodes};
use crate::kaleidoscope::bind::Instance;

/// The op, and whether it takes the operands swapped. The orderings are true for NaN, as the tutorial's `<` is.
pub(super) fn comparison(infix: Infix) -> Option<(Binary, bool)> {
    match infix {
        Infix::Less => Some((Binary::FULt, false)),
        Infix::Greater => Some((Binary::FULt, true)),
        Infix::LessOrEqual => Some((Binary::FULe, false)),
        Infix::GreaterOrEqual => Some((Binary::FULe, true)),
        Infix::Equal => Some((Binary::FEq, false)),
        Infix::NotEqual => Some((Binary::FUNe, false)),
        _ => None,
    }
}

impl Lowering<'_, '_, '_> {
    /// Readies the lowering of `body`, with the calls of `instance`.
    pub(super) fn begin(&mut self, body: Nodes, instance: &Instance) {
        for &(name, target) in
            &self.work.targets[instance.targets.start as usize..instance.targets.end as usize]
        {
            self.work.meanings[name].function = Some(target);
        }
        self.work.assignments.clear();
        self.work
            .assignments
            .extend(body.ids().filter(|&id| matches!(self.ast[id].kind, ExprKind::Assign { .. })));
    }

    /// Lowers a function's body or a top-level expression.
    pub fn body(&mut self, body: Nodes, instance: &Instance, dest: Dest) -> Value {
        self.begin(body, instance);
        self.lower(body.root(), dest)
    }

    /// Lowers a number. What is given back is the value if `dest` is `Any` or `Reg`.
    #[inline]
    pub(super) fn lower(&mut self, id: ExprId, dest: Dest) -> Value {
        let Expr { kind, loc } = self.ast[id];
        match kind {
            ExprKind::Number(value) => self.deliver(loc, Value::f64(value), dest),
            ExprKind::Variable(name) => self.read(loc, name, dest),
            _ => self.deeper(|this| this.compound(id, dest)),
        }
    }

    fn compound(&mut self, id: ExprId, dest: Dest) -> Value {
        let Expr { kind, loc } = self.ast[id];
        match kind {
            ExprKind::Negate(operand) => {
                let value = self.lower(operand, Dest::Any);
                match value.as_float() {
                    Some(number) => self.deliver(loc, Value::f64(-number), dest),
                    None => self.compute(loc, dest, |code| code.unary(Unary::FNeg, value)),
                }
            }
            ExprKind::Not(operand) => {
                let value = self.lower(operand, Dest::Any);
                let is_false = self.at(loc).binary(Binary::FUEq, value, ZERO);
                self.as_float(loc, is_false, dest)
            }
            ExprKind::Binary(Infix::And | Infix::Or, ..) => self.logical(id, dest),
            ExprKind::Binary(..) | ExprKind::OwnBinary(..) if self.strict_operands(id).is_some() => {
                self.operator_chain(id, dest)
            }
            ExprKind::Call(callee, _) | ExprKind::OwnBinary(callee, ..) => self.call(id, callee, dest),
            ExprKind::Assign { target, op, value } => self.assignment(loc, target, op, value, dest),
            ExprKind::If { .. } => self.conditional(id, dest),
            ExprKind::For(id) => self.for_loop(loc, self.ast.loops[id], dest),
            ExprKind::ForTo(id) => self.counted_loop(loc, self.ast.loops[id], dest),
            ExprKind::While { cond, body } => self.while_loop(loc, cond, body, dest),
            ExprKind::Break | ExprKind::Continue => self.leave_loop(loc, matches!(kind, ExprKind::Break)),
            ExprKind::Return(value) => self.lower(value, Dest::Return),
            ExprKind::Block { statements, .. } => match &self.ast[statements] {
                [others @ .., last] if !matches!(self.ast[*last].kind, ExprKind::Binding { .. }) => {
                    self.statements(loc, others, Some(*last), dest)
                }
                all => self.statements(loc, all, None, dest),
            },
            ExprKind::Var { bindings, body } => self.statements(loc, &self.ast[bindings], Some(body), dest),
            ExprKind::Index { .. } => self.element(id, dest),
            ExprKind::Len(array) => self.length(loc, array, dest),
            ExprKind::Print { args, ends_line } => self.print(loc, &self.ast[args], ends_line, dest),
            ExprKind::Printf(args) => self.printf(loc, &self.ast[args], dest),
            ExprKind::Number(_) | ExprKind::Variable(_) | ExprKind::Binary(..) => {
                unreachable!("it was taken above")
            }
            ExprKind::Zeros(_) | ExprKind::Elements(_) | ExprKind::Text(_) => unreachable!("it is an array"),
            ExprKind::Binding { .. } | ExprKind::Parameter(..) | ExprKind::Invalid => {
                unreachable!("it has no value")
            }
        }
    }

    /// The operands of a binary operator that always runs both, and takes numbers.
    #[inline]
    fn strict_operands(&self, id: ExprId) -> Option<(ExprId, ExprId)> {
        match self.ast[id].kind {
            ExprKind::Binary(Infix::And | Infix::Or, ..) => None,
            ExprKind::Binary(_, lhs, rhs) => Some((lhs, rhs)),
            ExprKind::OwnBinary(_, lhs, rhs) if self.ast.ranks[lhs] == 0 && self.ast.ranks[rhs] == 0 => {
                Some((lhs, rhs))
            }
            _ => None,
        }
    }

    /// A long sum leans left, so its left operands are walked by a loop.
    fn operator_chain(&mut self, root: ExprId, dest: Dest) -> Value {
        let outer = self.work.spine.len();
        let mut first = root;
        while let Some((lhs, _)) = self.strict_operands(first) {
            self.work.spine.push(first);
            first = lhs;
        }
        let mut value = self.lower(first, self.dest_within_chain(outer, dest));
        while self.work.spine.len() > outer {
            let id = self.work.spine.pop().expect("the spine is longer than `outer`");
            value = self.apply_operator(id, value, self.dest_within_chain(outer, dest));
        }
        value
    }

    /// Where the value goes that the next operator of the chain is waiting for, if there is one.
    fn dest_within_chain(&self, outer: usize, dest_of_chain: Dest) -> Dest {
        match self.work.spine[outer..].last().map(|&next| self.ast[next].kind) {
            None => dest_of_chain,
            Some(ExprKind::Binary(Infix::Sequence, ..)) => Dest::Nowhere,
            Some(_) => Dest::Any,
        }
    }

    fn apply_operator(&mut self, id: ExprId, left: Value, dest: Dest) -> Value {
        let Expr { kind, loc } = self.ast[id];
        match kind {
            ExprKind::Binary(Infix::Sequence, _, rhs) => self.lower(rhs, dest),
            ExprKind::Binary(infix, lhs, rhs) => {
                let operands = self.with_right(left, lhs, rhs);
                self.arithmetic(loc, infix, operands, dest)
            }
            ExprKind::OwnBinary(callee, lhs, rhs) => {
                let args = self.with_right(left, lhs, rhs);
                self.invoke(loc, callee, &args, dest)
            }
            _ => unreachable!("the spine holds binary operators"),
        }
    }

    /// Or a comparison.
    #[inline]
    pub(super) fn arithmetic(&mut self, loc: Loc, infix: Infix, [lhs, rhs]: [Value; 2], dest: Dest) -> Value {
        let op = match infix {
            Infix::Add => Binary::FAdd,
            Infix::Subtract => Binary::FSub,
            Infix::Multiply => Binary::FMul,
            Infix::Divide => Binary::FDiv,
            Infix::Remainder => Binary::FMod,
            _ => {
                let holds =
                    self.compare(loc, comparison(infix).expect("the rest are comparisons"), [lhs, rhs]);
                return self.as_float(loc, holds, dest);
            }
        };
        self.compute(loc, dest, |code| code.binary(op, lhs, rhs))
    }

    /// Both operands, given the value of the left one.
    #[inline]
    pub(super) fn with_right(&mut self, left: Value, lhs: ExprId, rhs: ExprId) -> [Value; 2] {
        [self.preserve(left, lhs, rhs), self.lower(rhs, Dest::Any)]
    }

    pub(super) fn compare(
        &mut self,
        loc: Loc,
        (op, is_swapped): (Binary, bool),
        [left, right]: [Value; 2],
    ) -> Register {
        let (lhs, rhs) = if is_swapped { (right, left) } else { (left, right) };
        self.at(loc).binary(op, lhs, rhs)
    }
}
