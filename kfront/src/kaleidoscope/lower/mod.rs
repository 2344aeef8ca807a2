//! Expressions to KIR instructions.
//!
//! Each expression is told where its value is to go (destination-driven code generation, after Dybvig,
//! Hieb and Butler). So an assignment computes straight into its variable, a condition is a comparison
//! and a branch, and a call in tail position is followed by its own `return`:
//!
//! ```text
//! def down(n)                   entry:  %1 = fult %n, 1.0
//!   if n < 1                            branch %1, then, else
//!   then 0                      then:   return 0.0
//!   else down(n - 1)            else:   %2 = fsub %n, 1.0
//!                                       %3 = call @down(%2)
//!                                       return %3
//! ```
//!
//! A variable is its own register, and is copied only where it is assigned before its value is used.

mod builder;
mod control;

use index_vec::{IndexVec, index_vec};
use kir::ir::{Callee, FuncId, InstKind, Loc, Operand, Reg, Type};
use kir::ops::{BinaryOp, UnaryOp};

use super::ast::{Ast, Expr, ExprId, ExprKind, Infix, List, Nodes, Symbol};
use super::library::Intrinsic;
use super::link::Target;
use super::with_stack;
use builder::Builder;

const ZERO: Operand = Operand::float(0.0);
const ONE: Operand = Operand::float(1.0);

/// Where a value is to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dest {
    /// Anywhere: the operand that is given back says where it is.
    Any,
    /// Into this register, as the last thing that the expression does.
    Reg(Reg),
    Nowhere,
    /// Out of the function. This ends the current block.
    Return,
}

/// What a name means at the point being lowered. The checker has seen to it that each use has a meaning.
#[derive(Clone, Copy)]
struct Meaning {
    variable: Reg,
    function: Target,
}

pub struct Lowering<'a> {
    ast: &'a Ast,
    pub builder: Builder,
    meanings: IndexVec<Symbol, Meaning>,
    /// The registers that inner variables hide.
    hidden: Vec<(Symbol, Reg)>,
    /// The assignments in the current body, in order.
    assignments: Vec<ExprId>,
    /// The operators whose left operand is being lowered.
    spine: Vec<ExprId>,
    depth: usize,
}

/// The op, and whether it takes the operands swapped. The orderings are true for NaN, as the tutorial's `<` is.
fn comparison(infix: Infix) -> Option<(BinaryOp, bool)> {
    match infix {
        Infix::Less => Some((BinaryOp::FULt, false)),
        Infix::Greater => Some((BinaryOp::FULt, true)),
        Infix::LessOrEqual => Some((BinaryOp::FULe, false)),
        Infix::GreaterOrEqual => Some((BinaryOp::FULe, true)),
        Infix::Equal => Some((BinaryOp::FEq, false)),
        Infix::NotEqual => Some((BinaryOp::FUNe, false)),
        _ => None,
    }
}

/// The operands of a binary operator that always runs both.
fn strict_operands(kind: ExprKind) -> Option<(ExprId, ExprId)> {
    match kind {
        ExprKind::Binary(Infix::And | Infix::Or, ..) => None,
        ExprKind::Binary(_, lhs, rhs) | ExprKind::OwnBinary(_, lhs, rhs) => Some((lhs, rhs)),
        _ => None,
    }
}

impl<'a> Lowering<'a> {
    pub fn new(ast: &'a Ast) -> Self {
        let nothing = Meaning { variable: Reg::new(0), function: Target::Function(FuncId::new(0)) };
        let meanings = index_vec![nothing; ast.symbols.len()];
        Self {
            ast,
            builder: Builder::default(),
            meanings,
            hidden: Vec::new(),
            assignments: Vec::new(),
            spine: Vec::new(),
            depth: 0,
        }
    }

    pub fn parameter(&mut self, binding: ExprId) {
        let (name, _) = self.ast.binding(binding);
        self.meanings[name].variable = self.builder.variable(&self.ast.symbols[name]);
    }

    /// Lowers a function's body or a top-level expression, whose calls go to `targets`.
    pub fn body(&mut self, body: Nodes, targets: &[(Symbol, Target)], dest: Dest) -> Operand {
        for &(name, target) in targets {
            self.meanings[name].function = target;
        }
        self.assignments.clear();
        self.assignments
            .extend(body.ids().filter(|&id| matches!(self.ast[id].kind, ExprKind::Assign { .. })));
        self.lower(body.root(), dest)
    }

    fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = with_stack(self.depth, || lower(self));
        self.depth -= 1;
        result
    }

    /// The operand that is given back holds the value if `dest` is `Any` or `Reg`.
    #[inline]
    fn lower(&mut self, id: ExprId, dest: Dest) -> Operand {
        let Expr { kind, loc } = self.ast[id];
        match kind {
            ExprKind::Number(value) => self.deliver(loc, Operand::float(value), dest),
            ExprKind::Variable(name) => self.deliver(loc, self.meanings[name].variable.into(), dest),
            _ => self.deeper(|this| this.compound(id, dest)),
        }
    }

    fn compound(&mut self, id: ExprId, dest: Dest) -> Operand {
        let Expr { kind, loc } = self.ast[id];
        match kind {
            ExprKind::Negate(operand) => match self.lower(operand, Dest::Any) {
                Operand::Const(value) => self.deliver(loc, Operand::float(-value.float()), dest),
                arg => self.compute(loc, dest, |dst| InstKind::Unary { op: UnaryOp::FNeg, dst, arg }),
            },
            ExprKind::Not(operand) => {
                let value = self.lower(operand, Dest::Any);
                let is_false = self.builder.binary(loc, BinaryOp::FUEq, value, ZERO);
                self.as_float(loc, is_false, dest)
            }
            ExprKind::Binary(Infix::And | Infix::Or, ..) => self.logical(id, dest),
            ExprKind::Binary(..) | ExprKind::OwnBinary(..) => self.operator_chain(id, dest),
            ExprKind::Call(callee, args) => self.call(loc, callee, args, dest),
            ExprKind::Assign { target, value } => {
                let variable = self.lower(target, Dest::Any).as_reg().expect("the target is a variable");
                self.lower(value, Dest::Reg(variable));
                self.deliver(loc, variable.into(), dest)
            }
            ExprKind::If { .. } => self.conditional(id, dest),
            ExprKind::For(id) => self.for_loop(loc, self.ast.loops[id], dest),
            ExprKind::Var { bindings, body } => {
                let outer = self.hidden.len();
                self.ast[bindings].iter().for_each(|&binding| _ = self.bind(binding));
                let value = self.lower(body, dest);
                self.leave_scope(outer);
                value
            }
            ExprKind::Number(_) | ExprKind::Variable(_) | ExprKind::Binding { .. } => {
                unreachable!("these have no compound form")
            }
        }
    }

    #[inline]
    fn deliver(&mut self, loc: Loc, src: Operand, dest: Dest) -> Operand {
        match dest {
            Dest::Reg(dst) if src != Operand::Reg(dst) => {
                self.builder.emit(loc, InstKind::Mov { dst, src });
                return dst.into();
            }
            Dest::Return => self.builder.ret(loc, Some(src)),
            Dest::Any | Dest::Reg(_) | Dest::Nowhere => {}
        }
        src
    }

    /// Emits the instruction that gives the value.
    #[inline]
    fn compute(&mut self, loc: Loc, dest: Dest, inst: impl FnOnce(Reg) -> InstKind) -> Operand {
        let dst = match dest {
            Dest::Reg(reg) => reg,
            Dest::Any | Dest::Nowhere | Dest::Return => self.builder.temporary(Type::F64),
        };
        self.builder.emit(loc, inst(dst));
        self.deliver(loc, dst.into(), dest)
    }

    fn as_float(&mut self, loc: Loc, arg: Operand, dest: Dest) -> Operand {
        self.compute(loc, dest, |dst| InstKind::Unary { op: UnaryOp::IToF, dst, arg })
    }

    /// `value`, copied if it is a variable and the nodes after `after` up to `last` assign to any.
    #[inline]
    fn preserve(&mut self, value: Operand, after: ExprId, last: ExprId) -> Operand {
        let next = self.assignments.partition_point(|&assignment| assignment <= after);
        if self.assignments.get(next).is_some_and(|&assignment| assignment <= last)
            && self.builder.is_variable(value)
        {
            return self.compute(self.ast[after].loc, Dest::Any, |dst| InstKind::Mov { dst, src: value });
        }
        value
    }

    /// A long sum leans left, so its left operands are walked by a loop.
    fn operator_chain(&mut self, root: ExprId, dest: Dest) -> Operand {
        let outer = self.spine.len();
        let mut first = root;
        while let Some((lhs, _)) = strict_operands(self.ast[first].kind) {
            self.spine.push(first);
            first = lhs;
        }
        let mut value = self.lower(first, self.dest_within_chain(outer, dest));
        while self.spine.len() > outer {
            let id = self.spine.pop().expect("the spine is longer than `outer`");
            value = self.apply_operator(id, value, self.dest_within_chain(outer, dest));
        }
        value
    }

    /// Where the value goes that the next operator of the chain is waiting for, if there is one.
    fn dest_within_chain(&self, outer: usize, dest_of_chain: Dest) -> Dest {
        match self.spine[outer..].last().map(|&next| self.ast[next].kind) {
            None => dest_of_chain,
            Some(ExprKind::Binary(Infix::Sequence, ..)) => Dest::Nowhere,
            Some(_) => Dest::Any,
        }
    }

    fn apply_operator(&mut self, id: ExprId, left: Operand, dest: Dest) -> Operand {
        let Expr { kind, loc } = self.ast[id];
        let (infix, lhs, rhs) = match kind {
            ExprKind::Binary(Infix::Sequence, _, rhs) => return self.lower(rhs, dest),
            ExprKind::Binary(infix, lhs, rhs) => (infix, lhs, rhs),
            ExprKind::OwnBinary(callee, lhs, rhs) => {
                let args = self.with_right(left, lhs, rhs);
                return self.invoke(loc, callee, args.into(), dest);
            }
            _ => unreachable!("the spine holds binary operators"),
        };
        let [lhs, rhs] = self.with_right(left, lhs, rhs);
        let op = match infix {
            Infix::Add => BinaryOp::FAdd,
            Infix::Subtract => BinaryOp::FSub,
            Infix::Multiply => BinaryOp::FMul,
            Infix::Divide => BinaryOp::FDiv,
            Infix::Remainder => BinaryOp::FMod,
            _ => {
                let holds =
                    self.compare(loc, comparison(infix).expect("the rest are comparisons"), [lhs, rhs]);
                return self.as_float(loc, holds, dest);
            }
        };
        self.compute(loc, dest, |dst| InstKind::Binary { op, dst, lhs, rhs })
    }

    /// Both operands, given the value of the left one.
    #[inline]
    fn with_right(&mut self, left: Operand, lhs: ExprId, rhs: ExprId) -> [Operand; 2] {
        [self.preserve(left, lhs, rhs), self.lower(rhs, Dest::Any)]
    }

    fn compare(
        &mut self,
        loc: Loc,
        (op, is_swapped): (BinaryOp, bool),
        [left, right]: [Operand; 2],
    ) -> Operand {
        if is_swapped {
            self.builder.binary(loc, op, right, left)
        } else {
            self.builder.binary(loc, op, left, right)
        }
    }

    fn call(&mut self, loc: Loc, callee: Symbol, args: List, dest: Dest) -> Operand {
        let args = &self.ast[args];
        let lower_arg = |&arg| {
            let value = self.lower(arg, Dest::Any);
            self.preserve(value, arg, args[args.len() - 1])
        };
        let values = args.iter().map(lower_arg).collect();
        self.invoke(loc, callee, values, dest)
    }

    fn invoke(&mut self, loc: Loc, callee: Symbol, args: Vec<Operand>, dest: Dest) -> Operand {
        let callee = match self.meanings[callee].function {
            Target::Function(id) => Callee::Func(id),
            Target::Extern(id) => Callee::Extern(id),
            Target::Intrinsic(intrinsic) => return self.intrinsic(loc, intrinsic, &args, dest),
        };
        if dest == Dest::Nowhere {
            self.builder.emit(loc, InstKind::Call { dst: None, callee, args });
            return ZERO;
        }
        self.compute(loc, dest, |dst| InstKind::Call { dst: Some(dst), callee, args })
    }

    fn intrinsic(&mut self, loc: Loc, intrinsic: Intrinsic, args: &[Operand], dest: Dest) -> Operand {
        match intrinsic {
            Intrinsic::Unary(op) => self.compute(loc, dest, |dst| InstKind::Unary { op, dst, arg: args[0] }),
            Intrinsic::Binary(op) => {
                self.compute(loc, dest, |dst| InstKind::Binary { op, dst, lhs: args[0], rhs: args[1] })
            }
            Intrinsic::GetChar => {
                let dst = self.builder.temporary(Type::I64);
                self.builder.emit(loc, InstKind::GetC { dst });
                self.as_float(loc, dst.into(), dest)
            }
            Intrinsic::PutChar => {
                let value = self.builder.unary(loc, UnaryOp::FToI, args[0]);
                self.builder.emit(loc, InstKind::PutC { value });
                self.deliver(loc, ZERO, dest)
            }
            Intrinsic::Print => {
                self.builder.emit(loc, InstKind::PutF { value: args[0] });
                self.builder.emit(loc, InstKind::PutC { value: Operand::int(b'\n'.into()) });
                self.deliver(loc, ZERO, dest)
            }
        }
    }

    fn bind(&mut self, binding: ExprId) -> Reg {
        let (name, value) = self.ast.binding(binding);
        let variable = self.builder.variable(&self.ast.symbols[name]);
        match value {
            Some(value) => self.lower(value, Dest::Reg(variable)),
            None => self.deliver(self.ast[binding].loc, ZERO, Dest::Reg(variable)),
        };
        self.hidden.push((name, std::mem::replace(&mut self.meanings[name].variable, variable)));
        variable
    }

    fn leave_scope(&mut self, outer: usize) {
        for (name, variable) in self.hidden.drain(outer..).rev() {
            self.meanings[name].variable = variable;
        }
    }
}
