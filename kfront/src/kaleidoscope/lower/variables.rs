//! Parameters, variables and globals: making them, reading them and assigning to them.

use kir::builder::{Binary, Function, Global, Loc, Register, Type, Value};

use super::runtime::Heap;
use super::state::{Dest, Lowering, ZERO};
use super::workspace::{Parts, Variable, part_names};
use crate::kaleidoscope::ast::{ExprId, ExprKind, Infix, Nodes, Prototype, Rank, part_count};
use crate::kaleidoscope::bind::Instance;
use crate::kaleidoscope::symbols::Symbol;

impl Lowering<'_, '_, '_> {
    pub fn function(&mut self, prototype: &Prototype, body: Nodes, instance: &Instance) {
        let (scope, mut indices) = (self.scope(), 0..);
        for (name, rank) in prototype.params().map(|param| self.ast.parameter(param)) {
            let parts =
                indices.by_ref().take(part_count(rank)).map(|index| self.code.param(index).into()).collect();
            self.introduce(name, parts);
        }
        self.body(body, instance, Dest::Return);
        self.leave(scope, prototype.loc);
    }

    #[inline]
    fn introduce(&mut self, name: Symbol, parts: Parts) {
        let hides = self.work.meanings[name].variable.replace(self.work.variables.len() as u32);
        self.work.variables.push(Variable { name, parts, hides });
    }

    /// Gives the variable's register, with its first value, and does not bring it into scope yet.
    pub(super) fn new_number(&mut self, binding: ExprId) -> Register {
        let (name, value) = self.ast.binding(binding);
        let variable = self.code.register(&self.ast.symbols[name], Type::F64);
        match value {
            Some(value) => self.lower(value, Dest::Reg(variable)),
            None => self.deliver(self.ast[binding].loc, ZERO, Dest::Reg(variable)),
        };
        variable
    }

    pub(super) fn introduce_number(&mut self, binding: ExprId, variable: Register) {
        self.introduce(self.ast.binding(binding).0, Parts::from_slice(&[variable.into()]));
    }

    /// An array's parts are copied to registers with its name, for a debugger and for whoever reads the KIR.
    fn bind(&mut self, binding: ExprId) {
        let (ast, rank) = (self.ast, self.ast.ranks[binding]);
        let ((name, Some(value)), 1..) = (ast.binding(binding), rank) else {
            let variable = self.new_number(binding);
            return self.introduce_number(binding, variable);
        };
        let mut parts = self.array(value);
        for (part, (name, ty)) in parts.iter_mut().zip(part_names(&ast.symbols[name], rank)) {
            let register = self.code.register(&name, ty);
            *part = self.deliver(ast[binding].loc, *part, Dest::Reg(register));
        }
        self.introduce(name, parts);
    }

    /// A scope of bindings and expressions, whose value is that of `last`, or else 0.
    pub(super) fn statements(
        &mut self,
        loc: Loc,
        statements: &[ExprId],
        last: Option<ExprId>,
        dest: Dest,
    ) -> Value {
        let scope = self.scope();
        for &statement in statements {
            match self.ast[statement].kind {
                ExprKind::Binding { .. } => self.bind(statement),
                _ => _ = self.lower(statement, Dest::Nowhere),
            }
        }
        let value = match last {
            Some(last) => self.lower(last, dest),
            None => self.deliver(loc, ZERO, dest),
        };
        // The place of the `{` would make a debugger seem to go back.
        self.leave(scope, self.code.loc());
        value
    }

    #[inline]
    pub(super) fn local(&self, name: Symbol) -> Option<&Parts> {
        self.work.meanings[name].variable.map(|index| &self.work.variables[index as usize].parts)
    }

    pub(super) fn global_parts(&mut self, name: Symbol, rank: Rank) -> Vec<Global> {
        self.work.global(self.code.module(), name, rank).to_vec()
    }

    #[inline]
    pub(super) fn read(&mut self, loc: Loc, name: Symbol, dest: Dest) -> Value {
        if let Some(parts) = self.local(name) {
            return self.deliver(loc, parts[0], dest);
        }
        let global = self.global_parts(name, 0)[0];
        self.compute(loc, dest, |code| code.load_global(global))
    }

    /// The place is worked out first, then any old value is read, and then the right side runs.
    pub(super) fn assignment(
        &mut self,
        loc: Loc,
        target: ExprId,
        op: Option<Infix>,
        value: ExprId,
        dest: Dest,
    ) -> Value {
        let scope = self.scope();
        let new_value = |this: &mut Self, old: Option<Value>, dest| match op.zip(old) {
            Some((op, old)) => {
                let operands = this.with_right(old, target, value);
                this.arithmetic(loc, op, operands, dest)
            }
            None => this.lower(value, dest),
        };
        let new = if let ExprKind::Variable(name) = self.ast[target].kind {
            let old = op.map(|_| self.lower(target, Dest::Any));
            if let Some(variable) = self.local(name).and_then(|parts| parts[0].as_register()) {
                new_value(self, old, Dest::Reg(variable));
                variable.into()
            } else {
                let (new, global) = (new_value(self, old, Dest::Any), self.global_parts(name, 0)[0]);
                self.at(loc).store_global(global, new);
                new
            }
        } else {
            let (place, cells) = (self.array(target)[0], self.heap().cells);
            let old = op.map(|_| self.at(loc).load(cells, place).into());
            let new = new_value(self, old, Dest::Any);
            self.at(loc).store(cells, place, new);
            new
        };
        self.leave(scope, loc);
        self.deliver(loc, new, dest)
    }

    /// Sets the global that `body` binds. Its array is never freed, unless the global is declared again.
    pub fn global(&mut self, body: Nodes, instance: &Instance) {
        self.begin(body, instance);
        let (binding, loc) = (body.root(), self.ast[body.root()].loc);
        let ((name, value), rank) = (self.ast.binding(binding), self.ast.ranks[binding]);
        let globals = self.global_parts(name, rank);
        let mut parts = value.map_or(Parts::from_slice(&[ZERO]), |value| self.argument(value, value));
        if rank > 0 && self.work.globals.first_binding(name, rank) != binding {
            parts[0] = self.free_global(loc, &globals[..=rank.into()], parts[0]);
        }
        globals.into_iter().zip(parts).for_each(|(global, part)| self.at(loc).store_global(global, part));
        if rank > 0 && self.work.is_session {
            let (top, floor) = (self.heap().top, self.work.runtime.floor(self.code.module()));
            let end = self.at(loc).load_global(top);
            self.code.store_global(floor, end);
        }
    }

    /// Moves all that lies above an old global array down over it, and gives where `newest` is then.
    fn free_global(&mut self, loc: Loc, start_and_lengths: &[Global], newest: Value) -> Value {
        let close_gap = self.gap_closer();
        let code = self.at(loc);
        let old: Vec<_> = start_and_lengths.iter().map(|&global| code.load_global(global)).collect();
        let size = old[2..].iter().fold(old[1], |size, &length| code.binary(Binary::Mul, size, length));
        code.call_into(&[], close_gap, &[old[0].into(), size.into()]);
        code.binary(Binary::Sub, newest, size).into()
    }

    /// A function of a gap's start and size.
    fn gap_closer(&mut self) -> Function {
        if let Some(function) = self.work.gap_closer {
            return function;
        }
        let arrays = self.work.globals.arrays.clone().into_iter();
        let starts: Vec<_> = arrays.map(|(name, rank)| self.global_parts(name, rank)[0]).collect();
        let (Heap { cells, top }, module) = (self.heap(), self.code.module());
        let function = module.function("kal.close_gap", &[("start", Type::I64), ("size", Type::I64)], None);
        module.define(function, |code| {
            let (start, size, old_top) = (code.param(0), code.param(1), code.load_global(top));
            let end = code.binary(Binary::Add, start, size);
            let count = code.binary(Binary::Sub, old_top, end);
            code.copy(cells, start, cells, end, count);
            for global in starts.into_iter().chain([top]) {
                let old = code.load_global(global);
                let (is_above, lower) =
                    (code.binary(Binary::Le, end, old), code.binary(Binary::Sub, old, size));
                let new = code.select(is_above, lower, old);
                code.store_global(global, new);
            }
            code.ret(&[]);
        });
        *self.work.gap_closer.insert(function)
    }
}
