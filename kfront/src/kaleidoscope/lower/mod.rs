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

mod control;

use index_vec::{IndexVec, index_vec};
use kir::builder::{Binary, Body, Function, Loc, Register, Type, Unary, Value};
use smallvec::SmallVec;

use super::ast::{Ast, Expr, ExprId, ExprKind, Infix, List, Nodes, Symbol};
use super::bind::{Bound, ExternId, Instance, InstanceId, Target};
use super::library::Intrinsic;
use super::stack::with_stack;

const ZERO: Value = Value::f64(0.0);
const ONE: Value = Value::f64(1.0);

/// Where a value is to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dest {
    /// Anywhere: the value that is given back says where it is.
    Any,
    /// Into this register, as the last thing that the expression does.
    Reg(Register),
    Nowhere,
    /// Out of the function. This ends the current block.
    Return,
}

/// What a name means at the point being lowered. The checker has seen to it that each use has a meaning.
#[derive(Clone, Copy, Default)]
struct Meaning {
    variable: Option<Register>,
    function: Option<Target>,
}

/// What lowering keeps from one function to the next.
pub struct Workspace<'a> {
    ast: &'a Ast,
    targets: &'a [(Symbol, Target)],
    pub functions: IndexVec<InstanceId, Function>,
    pub externs: IndexVec<ExternId, Function>,
    meanings: IndexVec<Symbol, Meaning>,
    /// The registers that inner variables hide.
    hidden: Vec<(Symbol, Option<Register>)>,
    /// The assignments in the current body, in order.
    assignments: Vec<ExprId>,
    /// The operators whose left operand is being lowered.
    spine: Vec<ExprId>,
}

impl<'a> Workspace<'a> {
    pub fn new(ast: &'a Ast, bound: &'a Bound) -> Self {
        Self {
            ast,
            targets: &bound.targets,
            functions: IndexVec::with_capacity(bound.functions.len()),
            externs: IndexVec::new(),
            meanings: index_vec![Meaning::default(); ast.symbols.len()],
            hidden: Vec::new(),
            assignments: Vec::new(),
            spine: Vec::new(),
        }
    }
}

pub struct Lowering<'l, 'a, 'b> {
    ast: &'a Ast,
    work: &'l mut Workspace<'a>,
    code: &'l mut Body<'b>,
    depth: usize,
}

/// The op, and whether it takes the operands swapped. The orderings are true for NaN, as the tutorial's `<` is.
fn comparison(infix: Infix) -> Option<(Binary, bool)> {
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

/// The operands of a binary operator that always runs both.
fn strict_operands(kind: ExprKind) -> Option<(ExprId, ExprId)> {
    match kind {
        ExprKind::Binary(Infix::And | Infix::Or, ..) => None,
        ExprKind::Binary(_, lhs, rhs) | ExprKind::OwnBinary(_, lhs, rhs) => Some((lhs, rhs)),
        _ => None,
    }
}

impl<'l, 'a, 'b> Lowering<'l, 'a, 'b> {
    pub fn new(work: &'l mut Workspace<'a>, code: &'l mut Body<'b>) -> Self {
        Self { ast: work.ast, work, code, depth: 0 }
    }

    pub fn parameters(&mut self, bindings: impl Iterator<Item = ExprId>) {
        for (index, binding) in bindings.enumerate() {
            self.work.meanings[self.ast.binding(binding).0].variable = Some(self.code.param(index));
        }
    }

    /// Lowers a function's body or a top-level expression, with the calls of `instance`.
    pub fn body(&mut self, body: Nodes, instance: &Instance, dest: Dest) -> Value {
        for &(name, target) in
            &self.work.targets[instance.targets.start as usize..instance.targets.end as usize]
        {
            self.work.meanings[name].function = Some(target);
        }
        self.work.assignments.clear();
        self.work
            .assignments
            .extend(body.ids().filter(|&id| matches!(self.ast[id].kind, ExprKind::Assign { .. })));
        self.lower(body.root(), dest)
    }

    fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = with_stack(self.depth, || lower(self));
        self.depth -= 1;
        result
    }

    /// What is given back is the value if `dest` is `Any` or `Reg`.
    #[inline]
    fn lower(&mut self, id: ExprId, dest: Dest) -> Value {
        let Expr { kind, loc } = self.ast[id];
        match kind {
            ExprKind::Number(value) => self.deliver(loc, Value::f64(value), dest),
            ExprKind::Variable(name) => self.deliver(loc, self.variable(name).into(), dest),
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
                let is_false = self.code.at(loc).binary(Binary::FUEq, value, ZERO);
                self.as_float(loc, is_false, dest)
            }
            ExprKind::Binary(Infix::And | Infix::Or, ..) => self.logical(id, dest),
            ExprKind::Binary(..) | ExprKind::OwnBinary(..) => self.operator_chain(id, dest),
            ExprKind::Call(callee, args) => self.call(loc, callee, args, dest),
            ExprKind::Assign { target, value } => {
                let variable = self.lower(target, Dest::Any).as_register().expect("the target is a variable");
                self.lower(value, Dest::Reg(variable));
                self.deliver(loc, variable.into(), dest)
            }
            ExprKind::If { .. } => self.conditional(id, dest),
            ExprKind::For(id) => self.for_loop(loc, self.ast.loops[id], dest),
            ExprKind::Var { bindings, body } => {
                let outer = self.work.hidden.len();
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
    fn deliver(&mut self, loc: Loc, value: Value, dest: Dest) -> Value {
        match dest {
            Dest::Reg(register) if value.as_register() != Some(register) => {
                self.code.at(loc).mov(register, value);
                return register.into();
            }
            Dest::Return => self.code.at(loc).ret(&[value]),
            Dest::Any | Dest::Reg(_) | Dest::Nowhere => {}
        }
        value
    }

    /// `write` adds the instruction that gives the value.
    #[inline]
    fn compute(&mut self, loc: Loc, dest: Dest, write: impl FnOnce(&mut Body) -> Register) -> Value {
        if let Dest::Reg(register) = dest {
            self.code.assign(register);
        }
        let result = write(self.code.at(loc));
        self.deliver(loc, result.into(), dest)
    }

    fn as_float(&mut self, loc: Loc, integer: Register, dest: Dest) -> Value {
        self.compute(loc, dest, |code| code.unary(Unary::IToF, integer))
    }

    #[inline]
    fn variable(&self, name: Symbol) -> Register {
        self.work.meanings[name].variable.expect("the checker has found the variable")
    }

    /// `value`, copied if it is a variable and the nodes after `after` up to `last` assign to any.
    #[inline]
    fn preserve(&mut self, value: Value, after: ExprId, last: ExprId) -> Value {
        let next = self.work.assignments.partition_point(|&assignment| assignment <= after);
        if self.work.assignments.get(next).is_some_and(|&assignment| assignment <= last)
            && value.as_register().is_some_and(|register| !self.code.name_of(register).is_empty())
        {
            let copy = self.code.register("", Type::F64);
            return self.deliver(self.ast[after].loc, value, Dest::Reg(copy));
        }
        value
    }

    /// A long sum leans left, so its left operands are walked by a loop.
    fn operator_chain(&mut self, root: ExprId, dest: Dest) -> Value {
        let outer = self.work.spine.len();
        let mut first = root;
        while let Some((lhs, _)) = strict_operands(self.ast[first].kind) {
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
        let (infix, lhs, rhs) = match kind {
            ExprKind::Binary(Infix::Sequence, _, rhs) => return self.lower(rhs, dest),
            ExprKind::Binary(infix, lhs, rhs) => (infix, lhs, rhs),
            ExprKind::OwnBinary(callee, lhs, rhs) => {
                let args = self.with_right(left, lhs, rhs);
                return self.invoke(loc, callee, &args, dest);
            }
            _ => unreachable!("the spine holds binary operators"),
        };
        let [lhs, rhs] = self.with_right(left, lhs, rhs);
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
    fn with_right(&mut self, left: Value, lhs: ExprId, rhs: ExprId) -> [Value; 2] {
        [self.preserve(left, lhs, rhs), self.lower(rhs, Dest::Any)]
    }

    fn compare(&mut self, loc: Loc, (op, is_swapped): (Binary, bool), [left, right]: [Value; 2]) -> Register {
        let (lhs, rhs) = if is_swapped { (right, left) } else { (left, right) };
        self.code.at(loc).binary(op, lhs, rhs)
    }

    fn call(&mut self, loc: Loc, callee: Symbol, args: List, dest: Dest) -> Value {
        let args = &self.ast[args];
        let lower_arg = |&arg| {
            let value = self.lower(arg, Dest::Any);
            self.preserve(value, arg, args[args.len() - 1])
        };
        let values: SmallVec<[Value; 4]> = args.iter().map(lower_arg).collect();
        self.invoke(loc, callee, &values, dest)
    }

    fn invoke(&mut self, loc: Loc, callee: Symbol, args: &[Value], dest: Dest) -> Value {
        let function = match self.work.meanings[callee].function.expect("each call has been bound") {
            Target::Function(id) => self.work.functions[id],
            Target::Extern(id) => self.work.externs[id],
            Target::Intrinsic(intrinsic) => return self.intrinsic(loc, intrinsic, args, dest),
        };
        if dest == Dest::Nowhere {
            self.code.at(loc).call_into(&[], function, args);
            return ZERO;
        }
        self.compute(loc, dest, |code| code.call(function, args).expect("every function gives a number"))
    }

    fn intrinsic(&mut self, loc: Loc, intrinsic: Intrinsic, args: &[Value], dest: Dest) -> Value {
        match intrinsic {
            Intrinsic::Unary(op) => self.compute(loc, dest, |code| code.unary(op, args[0])),
            Intrinsic::Binary(op) => self.compute(loc, dest, |code| code.binary(op, args[0], args[1])),
            Intrinsic::GetChar => {
                let byte = self.code.at(loc).getc();
                self.as_float(loc, byte, dest)
            }
            Intrinsic::PutChar => {
                let byte = self.code.at(loc).unary(Unary::FToI, args[0]);
                self.code.putc(byte);
                self.deliver(loc, ZERO, dest)
            }
            Intrinsic::Print => {
                self.code.at(loc).putf(args[0]);
                self.code.putc(i64::from(b'\n'));
                self.deliver(loc, ZERO, dest)
            }
        }
    }

    fn bind(&mut self, binding: ExprId) -> Register {
        let (name, value) = self.ast.binding(binding);
        let variable = self.code.register(&self.ast.symbols[name], Type::F64);
        match value {
            Some(value) => self.lower(value, Dest::Reg(variable)),
            None => self.deliver(self.ast[binding].loc, ZERO, Dest::Reg(variable)),
        };
        self.work.hidden.push((name, self.work.meanings[name].variable.replace(variable)));
        variable
    }

    fn leave_scope(&mut self, outer: usize) {
        for (name, variable) in self.work.hidden.drain(outer..).rev() {
            self.work.meanings[name].variable = variable;
        }
    }
}
