//! Trees as text.

use index_vec::IndexVec;
use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};
use smallvec::SmallVec;

use super::language::Action;
use super::spelling::Speller;
use super::template::{self, Expr};
use crate::expressions::{Body, Effect, NodeId, Slot, Tree, Value};

pub struct Variable {
    pub name: Name,
    pub ty: Type,
    /// Whether it is read for the zero that a call starts with.
    pub needs_zero: bool,
    pub is_read: bool,
}

/// Prints the expressions of one function.
pub(super) struct Expressions<'a> {
    pub speller: Speller<'a>,
    pub body: &'a Body<'a>,
    pub variables: &'a IndexVec<Slot, Variable>,
}

impl Expressions<'_> {
    pub(super) fn variable(&self, reg: Reg) -> &str {
        &self.variables[self.body.slots.of(reg)].name
    }

    pub(super) fn value(&self, tree: Tree) -> Expr {
        match tree {
            Operand::Const(value) if value.ty() == Type::Func => {
                Expr::atom(self.speller.unit.constant(value))
            }
            Operand::Const(value) => Expr::constant(self.speller.unit.constant(value)),
            Operand::Reg(Value::Reg(reg)) => Expr::atom(self.variable(reg)),
            Operand::Reg(Value::Node(node)) => self.instruction(node),
        }
    }

    /// What the instruction does, without the assignment to its registers.
    pub(super) fn instruction(&self, node: NodeId) -> Expr {
        let inst = &self.body.origins[node].kind;
        let mut operands = SmallVec::<[Tree; 3]>::new();
        self.body.nodes[node].for_each_operand(|&operand| operands.push(operand));
        let number =
            |test, ty| Expr::fill(&self.speller.action(Action::Number(ty)), &[self.test(test, false)]);
        match *inst {
            InstKind::Call(ref call) => self.call(call, &operands, false),
            InstKind::Binary { op, dst, .. } if op.is_comparison() => {
                number(Operand::Reg(Value::Node(node)), self.speller.function.regs[dst].ty)
            }
            InstKind::Unary { op: UnaryOp::IToF, .. } if self.comparison(operands[0]).is_some() => {
                number(operands[0], Type::F64)
            }
            InstKind::Select(_) => {
                let operands =
                    [self.test(operands[0], false), self.value(operands[1]), self.value(operands[2])];
                Expr::fill(&self.speller.template(inst), &operands)
            }
            _ => self.fill(&self.speller.template(inst), &operands),
        }
    }

    pub(super) fn fill(&self, template: &str, operands: &[Tree]) -> Expr {
        Expr::fill(template, &operands.iter().map(|&tree| self.value(tree)).collect::<SmallVec<[_; 3]>>())
    }

    pub(super) fn call(&self, call: &Call, operands: &[Tree], is_tail_call: bool) -> Expr {
        let Speller { unit, function, .. } = self.speller;
        let (args, reference) = operands.split_at(call.args().len());
        let (callee, params) = match call.callee {
            Callee::Func(id) => (unit.names.functions[id].to_string(), &[][..]),
            Callee::Extern(id) => {
                let name = unit.system_routine(id).unwrap_or_else(|| unit.names.externs[id].to_string());
                (name, &unit.module.externs[id].params[..])
            }
            Callee::Indirect => {
                let table = unit.table(&function.signature_of(call, is_tail_call));
                (self.fill(&self.speller.action(Action::Callee(table)), reference).text, &[][..])
            }
            Callee::Host(_) => unreachable!("the legaliser turns host calls into externs"),
        };
        let mut arrays = call.arrays.iter().map(|&id| Action::Address(unit.array(id)));
        let argument = |(position, &arg): (usize, &Tree)| match params.get(position) {
            Some(Param::Ptr) => {
                self.fill(&self.speller.action(arrays.next().expect("a ptr has an array")), &[arg])
            }
            _ => self.value(arg),
        };
        let is_system =
            matches!(call.callee, Callee::Extern(id) if unit.module.externs[id].is_from_backend());
        let first =
            unit.language.syntax.first_argument.filter(|_| !is_system).map(|[name, _]| name.to_string());
        let args: Vec<_> =
            first.into_iter().chain(args.iter().enumerate().map(argument).map(|arg| arg.text)).collect();
        Expr::call(format!("{callee}({})", args.join(", ")))
    }

    /// Whether `tree` is not 0 or, if negated, whether it is.
    pub(super) fn test(&self, tree: Tree, is_negated: bool) -> Expr {
        let (op, operands) = self.comparison(tree).unwrap_or_else(|| {
            let zero = self.speller.function.type_of(self.body.original(tree)).zero();
            (BinaryOp::Ne, [tree, zero.into()])
        });
        let (opposite, is_swapped) = op.negated().expect("it is a comparison");
        let spelt = |is_negated| match is_negated {
            false => self.compare(op, operands, false),
            true => self.compare(opposite, operands, is_swapped),
        };
        spelt(is_negated).unwrap_or_else(|| {
            let other = spelt(!is_negated).expect("the language spells this test or its opposite");
            Expr::fill(self.speller.unit.language.syntax.not, &[other])
        })
    }

    fn comparison(&self, tree: Tree) -> Option<(BinaryOp, [Tree; 2])> {
        match *self.body.top(tree)? {
            InstKind::Binary { op, lhs, rhs, .. } if op.is_comparison() => Some((op, [lhs, rhs])),
            InstKind::Mov { src, .. } => self.comparison(src),
            InstKind::Unary { op: UnaryOp::Wrap | UnaryOp::SExt | UnaryOp::ZExt, arg, .. } => {
                self.comparison(arg)
            }
            _ => None,
        }
    }

    /// None if the language lacks the op, or if operands that were folded into another do not suit it.
    fn compare(&self, op: BinaryOp, mut operands: [Tree; 2], is_swapped: bool) -> Option<Expr> {
        operands.rotate_left(usize::from(is_swapped));
        let template = self.speller.binary(op, operands.map(|tree| self.body.original(tree)))?;
        if is_swapped && let Some(mirrored) = template::mirrored(&template) {
            return Some(self.fill(&mirrored, &[operands[1], operands[0]]));
        }
        let [left, right] = operands.map(|tree| self.effect(tree));
        let must_keep_order = left.max(right) == Some(Effect::Acts) && left.min(right) > Some(Effect::Pure);
        let suits = left <= template::admits(&template, 0) && right <= template::admits(&template, 1);
        (suits && !(is_swapped && must_keep_order)).then(|| self.fill(&template, &operands))
    }

    /// The strongest in the tree, or None if it is only a register or a constant.
    fn effect(&self, tree: Tree) -> Option<Effect> {
        let Operand::Reg(Value::Node(node)) = tree else { return None };
        let mut strongest = Some(Effect::of(&self.body.origins[node].kind));
        self.body.nodes[node].for_each_operand(|&operand| strongest = strongest.max(self.effect(operand)));
        strongest
    }
}
