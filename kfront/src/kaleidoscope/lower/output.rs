//! `print`, `println` and `printf`. As in any call, all the arguments are worked out before anything is written.

use kir::builder::{Binary, Loc, Unary, Value};

use super::runtime::Routine;
use super::state::{Dest, Lowering, ZERO};
use super::workspace::Parts;
use crate::kaleidoscope::ast::{ExprId, ExprKind, Text};
use crate::kaleidoscope::format::{self, Conversion, Field, Padding, Part};

/// A longer string is written by a loop.
const MAX_BYTES_IN_LINE: u32 = 3;

fn number(value: impl Into<i64>) -> Value {
    Value::i64(value.into())
}

impl Lowering<'_, '_, '_> {
    /// A string that is only printed needs no array.
    pub(super) fn print(&mut self, loc: Loc, args: &[ExprId], ends_line: bool, dest: Dest) -> Value {
        let (ast, scope) = (self.ast, self.scope());
        let lower = |&arg: &ExprId| match ast[arg].kind {
            ExprKind::Text(text) => Err(text),
            _ => Ok(self.argument(arg, args[args.len() - 1])),
        };
        for (&arg, value) in args.iter().zip(args.iter().map(lower).collect::<Vec<_>>()) {
            match (value, ast.ranks[arg]) {
                (Err(text), _) => self.put_literal(loc, text),
                (Ok(parts), 0) => _ = self.call_library(loc, "put_short", &parts),
                (Ok(parts), rank) => _ = self.call_runtime(loc, Routine::PutArray(rank), &parts),
            }
        }
        if ends_line {
            self.at(loc).putc(i64::from(b'\n'));
        }
        self.leave(scope, loc);
        self.deliver(loc, ZERO, dest)
    }

    pub(super) fn printf(&mut self, loc: Loc, args: &[ExprId], dest: Dest) -> Value {
        let scope = self.scope();
        let values: Vec<_> = args[1..].iter().map(|&arg| self.argument(arg, args[args.len() - 1])).collect();
        let mut values = values.iter();
        for part in format::parse(self.ast, args).expect("the checker has read the format") {
            match part {
                Part::Plain(text) => self.put_literal(loc, text),
                Part::Field(field) => {
                    self.put_field(loc, field, values.next().expect("each field has a value"))
                }
            }
        }
        self.leave(scope, loc);
        self.deliver(loc, ZERO, dest)
    }

    fn put_literal(&mut self, loc: Loc, text: Text) {
        if text.len > MAX_BYTES_IN_LINE {
            self.call_runtime(loc, Routine::PutLiteral, &[number(text.start), number(text.len)]);
        } else {
            self.ast[text].iter().for_each(|&byte| self.at(loc).putc(number(byte)));
        }
    }

    pub(super) fn put_byte(&mut self, loc: Loc, value: Value) {
        let byte = self.at(loc).unary(Unary::FToI, value);
        self.code.putc(byte);
    }

    fn put_field(&mut self, loc: Loc, field: Field, value: &Parts) {
        let Field { conversion, padding, width, precision, .. } = field;
        let (value, places, digits) = match conversion {
            Conversion::Fixed => (value[0], precision.unwrap_or(6), 1),
            Conversion::Whole => {
                // Adding 0 takes the sign off -0.
                let whole = self.at(loc).unary(Unary::Trunc, value[0]);
                (self.code.binary(Binary::FAdd, whole, ZERO).into(), 0, precision.unwrap_or(1))
            }
            Conversion::Byte => {
                return self.padded(loc, field, number(1), |this| this.put_byte(loc, value[0]));
            }
            Conversion::Text => {
                let most = precision.map_or(value[1], |precision| {
                    let is_shorter = self.at(loc).binary(Binary::Lt, value[1], number(precision));
                    self.code.select(is_shorter, value[1], number(precision)).into()
                });
                let count =
                    self.call_runtime(loc, Routine::TextLength, &[value[0], most]).expect("it counts").into();
                let write =
                    |this: &mut Self| _ = this.call_runtime(loc, Routine::PutBytes, &[value[0], count]);
                return self.padded(loc, field, count, write);
            }
        };
        let args = [value, number(places), number(digits), number(width), number(padding as u8)];
        self.call_library(loc, "put_fixed", &args);
    }

    /// `write` writes `count` bytes.
    fn padded(&mut self, loc: Loc, field: Field, count: Value, write: impl FnOnce(&mut Self)) {
        let pad = |this: &mut Self, side| {
            if field.width > 0 && field.padding == side {
                let room = this.at(loc).binary(Binary::Sub, number(field.width), count);
                this.call_library(loc, "put_spaces", &[room.into()]);
            }
        };
        pad(self, Padding::Left);
        write(self);
        pad(self, Padding::Right);
    }
}
