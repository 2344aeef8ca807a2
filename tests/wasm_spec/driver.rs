//! The program that holds a script's modules, and calls into them as stdin tells it.

use std::collections::HashMap;

use kfront::wasm::{Item, Linker};
use kir::builder::{Binary, Body, Builder, Function, Type, Unary, Value};

pub struct Driver {
    pub linker: Linker,
    read_word: Function,
    write_word: Function,
    /// Each reads its arguments, does one thing, and writes the results.
    actions: Vec<Function>,
    numbers: HashMap<Function, u64>,
}

fn from_word(body: &mut Body, word: Value, ty: Type) -> Value {
    let ops: &[_] = match ty {
        Type::I32 => &[Unary::Wrap],
        Type::F32 => &[Unary::Wrap, Unary::FromBits],
        Type::F64 => &[Unary::FromBits],
        Type::FUNC => return Value::NULL,
        _ => &[],
    };
    ops.iter().fold(word, |value, &op| body.unary(op, value).into())
}

/// A reference to a function shows as whether it is one.
fn to_word(body: &mut Body, value: Value) -> Value {
    let ops: &[_] = match body.type_of(value) {
        Type::I32 => &[Unary::ZExt],
        Type::F32 => &[Unary::ToBits, Unary::ZExt],
        Type::F64 => &[Unary::ToBits],
        Type::FUNC => return body.binary(Binary::Ne, value, Value::NULL).into(),
        _ => &[],
    };
    ops.iter().fold(value, |value, &op| body.unary(op, value).into())
}

impl Driver {
    pub fn new() -> Self {
        let mut builder = Builder::new();
        // At the end of the input every bit is set.
        let read_word = builder.function("driver.read", &[], Some(Type::I64));
        builder.define(read_word, |body| {
            let word = (0..8).fold(Value::i64(0), |word, place: i64| {
                let byte = body.getc();
                let shifted = body.binary(Binary::Shl, byte, 8 * place);
                body.binary(Binary::Or, word, shifted).into()
            });
            body.ret(&[word]);
        });
        let write_word = builder.function("driver.write", &[("word", Type::I64)], None);
        builder.define(write_word, |body| {
            let word = body.param(0);
            for place in 0..8i64 {
                let byte = body.binary(Binary::Shr, word, 8 * place);
                body.putc(byte);
            }
            body.ret(&[]);
        });
        Self {
            linker: Linker::new(builder),
            read_word,
            write_word,
            actions: Vec::new(),
            numbers: HashMap::new(),
        }
    }

    /// Gives the action's number.
    pub fn action(&mut self, params: &[Type], act: impl FnOnce(&mut Body, Vec<Value>) -> Vec<Value>) -> u64 {
        let action = self.linker.builder.function(&self.linker.names.claim("driver.action"), &[], None);
        self.linker.builder.define(action, |body| {
            let read = |&ty: &Type| {
                let word = body.call(self.read_word, &[]).unwrap();
                from_word(body, word.into(), ty)
            };
            let args = params.iter().map(read).collect();
            for result in act(body, args) {
                let word = to_word(body, result);
                body.call(self.write_word, &[word]);
            }
            body.ret(&[]);
        });
        self.actions.push(action);
        self.actions.len() as u64 - 1
    }

    /// The action that calls a function or reads a global, and how many results it has.
    pub fn action_on(&mut self, item: &Item) -> (u64, usize) {
        match item {
            Item::Function(callable) => {
                if !self.numbers.contains_key(&callable.function) {
                    let number =
                        self.action(&callable.signature.params, |body, args| callable.call(body, args));
                    self.numbers.insert(callable.function, number);
                }
                (self.numbers[&callable.function], callable.signature.results.len())
            }
            Item::Global(global) => (self.action(&[], |body, _| vec![global.read(body)]), 1),
            Item::Table(_) | Item::Memory(_) => panic!("a script acts only on functions and globals"),
        }
    }

    /// The program as text. A table of the actions keeps them from being inlined into one huge function.
    pub fn finish(self) -> String {
        let mut builder = self.linker.builder;
        let references: Vec<_> = self.actions.iter().map(|&action| builder.reference(action)).collect();
        let table = builder.array("driver.actions", Type::FUNC, references.len() as u64, &references);
        let main = builder.function("driver.main", &[], None);
        builder.set_entry(main);
        builder.define(main, |body| {
            let [next, act, done] = ["next", "act", "done"].map(|name| body.label(name));
            body.jump(next);
            body.enter(next);
            let number = body.call(self.read_word, &[]).unwrap();
            body.switch(number, act, &[(-1, done)]);
            body.enter(act);
            let action = body.load(table, number);
            body.call_indirect(&[], action, &[]);
            body.jump(next);
            body.enter(done);
            body.ret(&[]);
        });
        builder.finish().unwrap().to_string()
    }
}
