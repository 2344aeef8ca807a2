//! Calls of the program's functions, of C's and of the library's.

use kir::builder::{Binary, Loc, Unary, Value};
use smallvec::SmallVec;

use super::runtime::Routine;
use super::state::{Dest, Lowering, ZERO};
use super::workspace::Parts;
use crate::kaleidoscope::ast::ExprId;
use crate::kaleidoscope::bind::Target;
use crate::kaleidoscope::library::Intrinsic;
use crate::kaleidoscope::symbols::Symbol;

impl Lowering<'_, '_, '_> {
    /// An array that is made for an argument lasts until the call is over.
    pub(super) fn call(&mut self, id: ExprId, callee: Symbol, dest: Dest) -> Value {
        let (loc, scope, mut values) = (self.ast[id].loc, self.scope(), SmallVec::<[Value; 4]>::new());
        self.ast.arguments(id).for_each(|arg| values.extend(self.argument(arg, id)));
        let result = self.invoke(loc, callee, &values, dest);
        self.leave(scope, loc);
        result
    }

    /// A number or an array, which is not used until the nodes up to `last` have run.
    #[inline]
    pub(super) fn argument(&mut self, id: ExprId, last: ExprId) -> Parts {
        if self.ast.ranks[id] > 0 {
            return self.array(id);
        }
        let value = self.lower(id, Dest::Any);
        Parts::from_slice(&[self.preserve(value, id, last)])
    }

    pub(super) fn invoke(&mut self, loc: Loc, callee: Symbol, args: &[Value], dest: Dest) -> Value {
        let function = match self.work.meanings[callee].function.expect("each call has been bound") {
            Target::Function(id) => self.work.functions[id],
            Target::Extern(id) => self.work.externs[id],
            Target::Intrinsic(intrinsic) => return self.intrinsic(loc, intrinsic, args, dest),
        };
        if dest == Dest::Nowhere {
            self.at(loc).call_into(&[], function, args);
            return ZERO;
        }
        self.compute(loc, dest, |code| code.call(function, args).expect("every function gives a number"))
    }

    fn intrinsic(&mut self, loc: Loc, intrinsic: Intrinsic, args: &[Value], dest: Dest) -> Value {
        let result = match intrinsic {
            Intrinsic::Unary(op) => return self.compute(loc, dest, |code| code.unary(op, args[0])),
            Intrinsic::Binary(op) => {
                return self.compute(loc, dest, |code| code.binary(op, args[0], args[1]));
            }
            Intrinsic::GetChar => {
                let left_over =
                    self.work.reads_numbers.then(|| self.call_library(loc, "read_byte", &[])).flatten();
                let byte = left_over.unwrap_or_else(|| self.at(loc).getc());
                return self.as_float(loc, byte, dest);
            }
            Intrinsic::ReadNumber => self.call_library(loc, "read_number", &[]),
            Intrinsic::Random => self.call_runtime(loc, Routine::Random, &[]),
            Intrinsic::Seed => {
                self.seed(loc, args[0]);
                None
            }
            Intrinsic::PutChar => {
                self.put_byte(loc, args[0]);
                None
            }
            Intrinsic::Print => {
                self.at(loc).putf(args[0]);
                self.code.putc(i64::from(b'\n'));
                None
            }
        };
        self.deliver(loc, result.map_or(ZERO, Value::from), dest)
    }

    /// The state is the number's bits. Those of a NaN differ between targets, so it counts as 0, as -0 does.
    fn seed(&mut self, loc: Loc, number: Value) {
        let state = self.work.runtime.random_state(self.code.module());
        let code = self.at(loc);
        let (counts, bits) = (code.binary(Binary::FNe, number, ZERO), code.unary(Unary::ToBits, number));
        let chosen = code.select(counts, bits, 0_i64);
        code.store_global(state, chosen);
    }
}
