//! Arrays: making them, and finding their rows and elements. Each index is checked against its own bound.
//!
//! ```text
//! a[i]        %1 = toindex %i
//!             %2 = ult %1, %a.len
//!             branch %2, checked, failed
//!   checked:  %3 = add %a, %1
//!             %4 = load @kal.heap[%3]
//!   failed:   %5 = itof %a.len
//!             trap "index out of range" [index: %i, length: %5]
//! ```

use std::cell::Cell;

use kir::builder::{Binary, Label, Loc, Register, Type, Unary, Value};

use super::runtime::{HEAP_LIMIT, Routine};
use super::state::{Dest, Lowering};
use super::workspace::Parts;
use crate::kaleidoscope::ast::{Expr, ExprId, ExprKind, part_count};

/// A list of more constants than this is copied from a table.
const MAX_STORED_CONSTANTS: usize = 8;

fn count(number: usize) -> Value {
    Value::i64(number as i64)
}

/// The parts of an array that is no text.
fn of_numbers(start: Value, lengths: &[Value]) -> Parts {
    let is_text = (lengths.len() == 1).then_some(Value::i64(0));
    [start].into_iter().chain(lengths.iter().copied()).chain(is_text).collect()
}

impl Lowering<'_, '_, '_> {
    /// Lowers an array, or an element, whose one part is then its place. A new array gets a mark.
    pub(super) fn array(&mut self, id: ExprId) -> Parts {
        self.parts(id, false)
    }

    /// A start or a length, unchanged. The mask shows the optimiser that sums and products of them cannot overflow,
    /// wherever they are passed.
    fn within_heap(&mut self, part: Value) -> Value {
        self.code.binary(Binary::And, part, HEAP_LIMIT - 1).into()
    }

    fn parts(&mut self, id: ExprId, is_indexed: bool) -> Parts {
        let (ast, Expr { kind, loc }) = (self.ast, self.ast[id]);
        self.deeper(|this| match kind {
            ExprKind::Variable(name) => this.local(name).cloned().unwrap_or_else(|| {
                let globals = this.global_parts(name, ast.ranks[id]).into_iter();
                globals.map(|global| this.at(loc).load_global(global).into()).collect()
            }),
            ExprKind::Index { array, index } => {
                let mut parts = this.index(loc, array, index);
                if ast.ranks[id] > 0 && !is_indexed {
                    parts[0] = this.within_heap(parts[0]);
                }
                parts
            }
            ExprKind::Zeros(lengths) => this.zeros(loc, &ast[lengths]),
            ExprKind::Elements(_) => this.elements(id),
            ExprKind::Text(text) => {
                let (from, length) = (Value::i64(text.start.into()), Value::i64(text.len.into()));
                let start = this.allocate_exactly(loc, text.len as usize);
                this.call_runtime(loc, Routine::LoadText, &[start, from, length]);
                Parts::from_slice(&[start, length, Value::i64(1)])
            }
            ExprKind::Block { statements, .. } => this.array(ast[statements][0]),
            ExprKind::If { .. } => this.chosen_array(id),
            _ => unreachable!("the checker lets nothing else be an array"),
        })
    }

    pub(super) fn element(&mut self, id: ExprId, dest: Dest) -> Value {
        let (scope, loc) = (self.scope(), self.ast[id].loc);
        let (place, cells) = (self.array(id)[0], self.heap().cells);
        let value = self.compute(loc, dest, |code| code.load(cells, place));
        self.leave(scope, loc);
        value
    }

    pub(super) fn length(&mut self, loc: Loc, array: ExprId, dest: Dest) -> Value {
        let scope = self.scope();
        let length = self.array(array)[1];
        self.leave(scope, loc);
        self.as_float(loc, length, dest)
    }

    /// Goes on only if `condition` holds.
    fn require(&mut self, loc: Loc, condition: Register, failed: Label) {
        let checked = self.code.label("checked");
        self.at(loc).branch(condition, checked, failed);
        self.enter(checked);
    }

    /// Writes a block that traps with what `values` gives, and comes back to the current one.
    fn failure(
        &mut self,
        loc: Loc,
        reason: &str,
        values: impl FnOnce(&mut Self) -> Vec<(&'static str, Value)>,
    ) -> Label {
        let (current, failed) = (self.at(loc).current(), self.code.label("failed"));
        self.enter(failed);
        // A session goes on after the trap, and keeps only the global arrays.
        if self.work.is_session {
            let (top, floor) = (self.heap().top, self.work.runtime.floor(self.code.module()));
            let end = self.code.load_global(floor);
            self.code.store_global(top, end);
        }
        let values = values(self);
        self.code.trap_with(reason, &values);
        self.code.enter(current);
        failed
    }

    fn index(&mut self, loc: Loc, array: ExprId, index: ExprId) -> Parts {
        let (parts, rank) = (self.parts(array, true), usize::from(self.ast.ranks[array]));
        let (number, length, inner) = (self.lower(index, Dest::Any), parts[1], &parts[2..=rank]);
        let failed = self.failure(loc, "index out of range", |this| {
            vec![("index", number), ("length", this.as_float(loc, length, Dest::Any))]
        });
        // No literal is NaN.
        let whole = match number.as_float() {
            Some(literal) => Value::i64(literal as i64),
            None => self.code.unary(Unary::ToIndex, number).into(),
        };
        let fits = self.code.binary(Binary::ULt, whole, length);
        self.require(loc, fits, failed);

        let offset =
            inner.iter().fold(whole, |offset, &length| self.code.binary(Binary::Mul, offset, length).into());
        of_numbers(self.code.binary(Binary::Add, parts[0], offset).into(), inner)
    }

    fn zeros(&mut self, loc: Loc, lengths: &[ExprId]) -> Parts {
        let last = lengths[lengths.len() - 1];
        let numbers: Vec<_> = lengths.iter().map(|&length| self.argument(length, last)[0]).collect();
        for (&number, &length) in numbers.iter().zip(lengths) {
            if number.as_float().is_none_or(|literal| literal <= -1.0) {
                let failed =
                    self.failure(self.ast[length].loc, "bad array length", |_| vec![("length", number)]);
                let is_good = self.code.binary(Binary::FLt, -1.0, number);
                self.require(loc, is_good, failed);
            }
        }
        let failed = self.failure(loc, "out of memory", |this| {
            let wholes: Vec<_> = numbers
                .iter()
                .map(|&number| {
                    // A length that is too great counts even beside one of 0.
                    let whole = this.code.unary(Unary::Trunc, number);
                    if numbers.len() > 1 { this.code.binary(Binary::FMax, whole, 1.0) } else { whole }
                })
                .collect();
            let product =
                wholes.into_iter().reduce(|product, whole| this.code.binary(Binary::FMul, product, whole));
            vec![("elements", product.expect("it has a length").into())]
        });
        let lengths: Vec<Value> =
            numbers.iter().map(|&number| self.code.unary(Unary::FToI, number).into()).collect();
        let mut size = lengths[0];
        // While each factor is below the limit, no product wraps.
        for &length in &lengths[1..] {
            let either = self.code.binary(Binary::Or, size, length);
            let are_small = self.code.binary(Binary::Lt, either, HEAP_LIMIT);
            self.require(loc, are_small, failed);
            size = self.code.binary(Binary::Mul, size, length).into();
        }
        let start = self.allocate(loc, size, failed);
        of_numbers(start, &lengths.into_iter().map(|length| self.within_heap(length)).collect::<Vec<_>>())
    }

    fn allocate(&mut self, loc: Loc, size: Value, failed: Label) -> Value {
        let start = self.call_runtime(loc, Routine::Allocate, &[size]).expect("it gives the start");
        let has_room = self.code.binary(Binary::Le, 0_i64, start);
        self.require(loc, has_room, failed);
        let start = self.within_heap(start.into());
        self.marks.push(start);
        start
    }

    fn allocate_exactly(&mut self, loc: Loc, size: usize) -> Value {
        let failed = self.failure(loc, "out of memory", |_| vec![("elements", Value::f64(size as f64))]);
        self.allocate(loc, count(size), failed)
    }

    fn elements(&mut self, id: ExprId) -> Parts {
        let (ast, loc, mut numbers) = (self.ast, self.ast[id].loc, vec![id]);
        let inside = |id: ExprId| if let ExprKind::Elements(list) = ast[id].kind { &ast[list] } else { &[] };
        for _ in 0..ast.ranks[id] {
            numbers = numbers.into_iter().flat_map(inside).copied().collect();
        }
        let (start, cells) = (self.allocate_exactly(loc, numbers.len()), self.heap().cells);
        let constants: Option<Vec<_>> =
            numbers.iter().map(|&number| ast.constant(number).map(Value::f64)).collect();
        if let Some(constants) = constants.filter(|constants| constants.len() > MAX_STORED_CONSTANTS) {
            let table = self.work.runtime.table(self.code.module(), &constants);
            self.at(loc).copy(cells, start, table, 0_i64, count(constants.len()));
        } else {
            for (offset, &number) in numbers.iter().enumerate() {
                let value = self.lower(number, Dest::Any);
                let place = self.at(ast[number].loc).binary(Binary::Add, start, count(offset));
                self.code.store(cells, place, value);
            }
        }
        of_numbers(start, &ast.shape(id).map(count).collect::<Vec<_>>())
    }

    /// An `if` whose arms are arrays. One mark stands for whatever the arm that runs has made.
    fn chosen_array(&mut self, id: ExprId) -> Parts {
        let (top, loc) = (self.heap().top, self.ast[id].loc);
        let (mark, has_made_any) = (self.at(loc).load_global(top), Cell::new(false));
        self.marks.push(mark.into());
        let chosen: Vec<_> =
            (0..part_count(self.ast.ranks[id])).map(|_| self.code.register("", Type::I64)).collect();
        let (marks, join) = (self.marks.len(), self.code.label("join"));
        self.choose(id, Some(join), |this, arm| {
            for (part, &register) in this.array(arm).into_iter().zip(&chosen) {
                this.deliver(loc, part, Dest::Reg(register));
            }
            has_made_any.set(has_made_any.get() || this.marks.len() > marks);
            this.marks.truncate(marks);
        });
        // With nothing to free, a call that takes the array may be a tail call.
        self.marks.pop_if(|_| !has_made_any.get());
        chosen.into_iter().map(Value::from).collect()
    }
}
