//! Where lowering is in a function, and how a value gets to where it is to go.

use kir::builder::{Body, Label, Loc, Register, Type, Unary, Value};

use super::runtime::{Heap, Routine};
use super::workspace::Workspace;
use crate::kaleidoscope::ast::{Ast, ExprId};
use crate::kaleidoscope::stack::with_stack;

pub(super) const ZERO: Value = Value::f64(0.0);
pub(super) const ONE: Value = Value::f64(1.0);

/// Where a value is to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dest {
    /// Anywhere: the value that is given back says where it is.
    Any,
    /// Into this register, after all else that can read a variable.
    Reg(Register),
    Nowhere,
    /// Out of the function. This ends the current block.
    Return,
}

/// The ways out of the innermost loop's body.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    /// Where `continue` goes, once one has asked.
    pub next: Option<Label>,
    pub done: Label,
    /// How many of the marks were made outside of the body.
    pub marks: usize,
}

/// How many variables and marks there were at the start of a scope.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    variables: usize,
    marks: usize,
}

pub struct Lowering<'l, 'a, 'b> {
    pub(super) ast: &'a Ast,
    pub(super) work: &'l mut Workspace<'a>,
    pub(super) code: &'l mut Body<'b>,
    pub(super) exits: Option<Exits>,
    /// For each array that the function has made and not yet freed, where the heap's top was before it.
    pub(super) marks: Vec<Value>,
    /// Whether a jump has ended the current block, so that nothing can reach what is lowered next.
    pub(super) has_left: bool,
    depth: usize,
}

impl<'l, 'a, 'b> Lowering<'l, 'a, 'b> {
    pub fn new(work: &'l mut Workspace<'a>, code: &'l mut Body<'b>) -> Self {
        Self { ast: work.ast, work, code, exits: None, marks: Vec::new(), has_left: false, depth: 0 }
    }

    pub(super) fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = with_stack(self.depth, || lower(self));
        self.depth -= 1;
        result
    }

    /// The function, for an instruction with this place.
    #[inline]
    pub(super) fn at(&mut self, loc: Loc) -> &mut Body<'b> {
        if self.has_left {
            let unreached = self.code.label("unreached");
            self.enter(unreached);
        }
        self.code.at(loc)
    }

    #[inline]
    pub(super) fn enter(&mut self, label: Label) {
        self.has_left = false;
        self.code.enter_last(label);
    }

    pub(super) fn jump(&mut self, loc: Loc, target: Label) {
        if !std::mem::replace(&mut self.has_left, true) {
            self.code.at(loc).jump(target);
        }
    }

    #[inline]
    pub(super) fn deliver(&mut self, loc: Loc, value: Value, dest: Dest) -> Value {
        match dest {
            Dest::Reg(register) if value.as_register() != Some(register) && !self.has_left => {
                self.code.at(loc).mov(register, value);
            }
            Dest::Return if !self.has_left => {
                self.free_from(0, loc);
                self.code.at(loc).ret(&[value]);
                self.has_left = true;
            }
            _ => {}
        }
        if let Dest::Reg(register) = dest { register.into() } else { value }
    }

    /// `write` adds the instruction that gives the value.
    #[inline]
    pub(super) fn compute(
        &mut self,
        loc: Loc,
        dest: Dest,
        write: impl FnOnce(&mut Body) -> Register,
    ) -> Value {
        if let Dest::Reg(register) = dest {
            self.code.assign(register);
        }
        let result = write(self.at(loc));
        self.deliver(loc, result.into(), dest)
    }

    pub(super) fn as_float(&mut self, loc: Loc, integer: impl Into<Value>, dest: Dest) -> Value {
        self.compute(loc, dest, |code| code.unary(Unary::IToF, integer))
    }

    /// `value`, copied if it is a variable and the nodes after `after` up to `last` assign to any.
    #[inline]
    pub(super) fn preserve(&mut self, value: Value, after: ExprId, last: ExprId) -> Value {
        let next = self.work.assignments.partition_point(|&assignment| assignment <= after);
        if self.work.assignments.get(next).is_some_and(|&assignment| assignment <= last)
            && value.as_register().is_some_and(|register| !self.code.name_of(register).is_empty())
        {
            let copy = self.code.register("", Type::F64);
            return self.deliver(self.ast[after].loc, value, Dest::Reg(copy));
        }
        value
    }

    #[inline]
    pub(super) fn scope(&self) -> Scope {
        Scope { variables: self.work.variables.len(), marks: self.marks.len() }
    }

    /// Ends the variables, and frees the arrays, that have been made since `scope` began.
    #[inline]
    pub(super) fn leave(&mut self, scope: Scope, loc: Loc) {
        self.free_from(scope.marks, loc);
        self.marks.truncate(scope.marks);
        for variable in self.work.variables.drain(scope.variables..).rev() {
            self.work.meanings[variable.name].variable = variable.hides;
        }
    }

    /// Frees the array of this mark, if there is one, and all later ones.
    #[inline]
    pub(super) fn free_from(&mut self, mark: usize, loc: Loc) {
        if let Some(&old_top) = self.marks.get(mark).filter(|_| !self.has_left) {
            let top = self.heap().top;
            self.work.has_made_array = true;
            self.code.at(loc).store_global(top, old_top);
        }
    }

    pub(super) fn heap(&mut self) -> Heap {
        self.work.runtime.heap(self.code.module())
    }

    pub(super) fn call_runtime(&mut self, loc: Loc, routine: Routine, args: &[Value]) -> Option<Register> {
        let function = self.work.runtime.routine(self.code.module(), &self.ast.text, routine);
        self.at(loc).call(function, args)
    }

    /// Calls a routine of KIR's library.
    pub(super) fn call_library(&mut self, loc: Loc, name: &str, args: &[Value]) -> Option<Register> {
        let function = self.code.module().routine(name);
        self.at(loc).call(function, args)
    }
}
