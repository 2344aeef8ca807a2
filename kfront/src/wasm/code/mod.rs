//! Translates a valid function in one pass. The operand stack holds KIR's operands, a local is a register, and
//! the values that a branch carries go into registers of its target's.
//!
//! ```text
//! local.get 0
//! i32.const 1      =>      %l1 = add %l0, 1
//! i32.add
//! local.set 1
//! ```

mod control;
mod numbers;
mod state;
mod storage;

use kir::builder::{Builder, Value};
use wasmparser::{FunctionBody, HeapType, Operator};

pub use self::state::Budget;
use self::state::{Locals, Translator};
use super::fault::Fault;
use super::module::NamesByIndex;
use super::text::Places;
use super::types::{Callable, Items};

/// What the functions of a module share.
pub struct Scope<'m> {
    items: &'m Items,
    places: &'m Places,
    budget: Budget,
}

impl<'m> Scope<'m> {
    pub fn new(items: &'m Items, places: &'m Places, budget: Budget) -> Self {
        Self { items, places, budget }
    }

    pub fn translate(
        &mut self,
        builder: &mut Builder,
        callable: &Callable,
        code: &FunctionBody,
        names: Option<&NamesByIndex>,
    ) -> Result<(), Fault> {
        let (locals, mut outcome) = (Locals::new(&callable.signature, code, names)?, Ok(()));
        builder.define(callable.function, |body| {
            let mut translator = Translator::new(body, self.items, locals, &mut self.budget);
            translator.open_function(&callable.signature);
            outcome = translator.run(code, self.places);
        });
        outcome
    }
}

impl Translator<'_, '_> {
    fn run(&mut self, code: &FunctionBody, places: &Places) -> Result<(), Fault> {
        let mut operators = code.get_operators_reader()?.into_iter_with_offsets().peekable();
        while let Some(read) = operators.next() {
            let (operator, offset) = read?;
            self.next_sets = match operators.peek() {
                Some(Ok((Operator::LocalSet { local_index } | Operator::LocalTee { local_index }, _))) => {
                    Some(*local_index)
                }
                _ => None,
            };
            self.body.at(places.loc(offset));
            if self.is_dead(&operator) {
                continue;
            }
            match constant(&operator, self.items, self.body.module()) {
                Some(value) => self.stack.push(value),
                None if self.storage(&operator) || self.number(&operator) => {}
                None => self.control(&operator)?,
            }
            self.budget.check(offset)?;
        }
        Ok(())
    }
}

pub fn constant(operator: &Operator, items: &Items, builder: &mut Builder) -> Option<Value> {
    Some(match *operator {
        Operator::I32Const { value } => Value::i32(value),
        Operator::I64Const { value } => Value::i64(value),
        Operator::F32Const { value } => Value::f32(f32::from_bits(value.bits())),
        Operator::F64Const { value } => Value::f64(f64::from_bits(value.bits())),
        Operator::RefNull { hty: HeapType::FUNC } => Value::NULL,
        Operator::RefNull { .. } => Value::i64(0),
        Operator::RefFunc { function_index } => {
            builder.reference(items.functions[function_index as usize].function)
        }
        _ => return None,
    })
}
