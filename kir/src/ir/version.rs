//! Which format version a module needs.

use super::call::Callee;
use super::data::{Array, Global};
use super::function::Function;
use super::inst::InstKind;
use super::module::Module;
use super::terminator::Terminator;
use super::types::{Element, Type};
use super::value::{Const, Operand};

impl Module {
    /// The oldest format version that can hold the module.
    pub fn version(&self) -> u32 {
        if self.feature_beyond_kir_1().is_some() { 2 } else { 1 }
    }

    /// Names the first thing in the module that `kir 1` lacks, in words that can follow "uses".
    pub fn feature_beyond_kir_1(&self) -> Option<String> {
        let array = |array: &Array| match array.element {
            _ if array.can_grow() => Some("an array that grows".into()),
            _ if array.len == 0 => Some("an empty array".into()),
            Element::I64 | Element::F64 => None,
            element => Some(format!("an array of `{element}`")),
        };
        let global = |global: &Global| {
            new_type(global.initial.ty()).or_else(|| global.per_thread.then(|| "`per_thread`".into()))
        };
        let has_source_map = self.sources.iter().any(|source| source.first_line != 1);
        let has_rich_extern = self.externs.iter().any(|item| !item.is_of_doubles());
        (self.arrays.iter().find_map(array))
            .or_else(|| self.globals.iter().find_map(global))
            .or_else(|| self.needs_instances().then(|| "imports and named exports".into()))
            .or_else(|| has_rich_extern.then(|| "an extern with other types than `f64`".into()))
            .or_else(|| self.functions.iter().find_map(in_function))
            .or_else(|| has_source_map.then(|| "several source files".into()))
            .or_else(|| {
                (self.shows_nans() && self.has_nan_with_payload()).then(|| "the bits of a NaN".into())
            })
    }

    /// Whether C can see a NaN of the module's. In `kir 1`, nothing else can tell one NaN from another.
    pub(crate) fn shows_nans(&self) -> bool {
        self.externs.iter().any(|item| !item.is_portable()) || self.has_exports()
    }

    fn has_nan_with_payload(&self) -> bool {
        let has_payload = |value: Const| {
            value
                .as_float()
                .is_some_and(|number| number.is_nan() && Const::f64(number.abs()) != Const::f64(f64::NAN))
        };
        let initial = self.arrays.iter().flat_map(Array::initial_values);
        let mut is_found = initial.chain(self.globals.iter().map(|global| global.initial)).any(has_payload);
        for function in &self.functions {
            function.for_each_operand(|operand| is_found |= operand.as_const().is_some_and(has_payload));
        }
        is_found
    }
}

fn new_type(ty: Type) -> Option<String> {
    match ty {
        Type::I64 | Type::F64 => None,
        Type::I32 | Type::F32 => Some(format!("the type `{ty}`")),
        Type::Func => Some("function references".into()),
    }
}

fn in_function(function: &Function) -> Option<String> {
    if function.results.len() > 1 {
        return Some("several results".into());
    }
    // A register that nothing mentions any more is not printed, so the types are taken from the code.
    let (mut newest, mut op) = (Type::I64, None);
    let mut meet = |operand: Operand| newest = newest.max(function.type_of(operand));
    function.params().for_each(|param| meet(param.into()));
    function.results.iter().for_each(|ty| meet(ty.zero().into()));
    for block in &function.blocks {
        for inst in &block.insts {
            op = op.or(new_op(&inst.kind));
            inst.kind.for_each_operand(|&operand| meet(operand));
            inst.kind.dsts().iter().for_each(|&dst| meet(dst.into()));
        }
        block.terminator.operands().iter().for_each(|&operand| meet(operand));
        op = op.or(match &block.terminator {
            Terminator::TailCall(_) => Some("tailcall"),
            Terminator::Trap(trap) if !trap.values.is_empty() => Some("trap [...]"),
            _ => None,
        });
    }
    new_type(newest).or_else(|| op.map(|op| format!("`{op}`")))
}

/// Loads and stores of several bytes are not listed, since their arrays are new already.
fn new_op(inst: &InstKind) -> Option<&'static str> {
    match inst {
        InstKind::Unary { op, .. } => (op.since() > 1).then(|| op.name()),
        InstKind::Binary { op, .. } => (op.since() > 1).then(|| op.name()),
        InstKind::Len { .. } => Some("len"),
        InstKind::Grow { .. } => Some("grow"),
        InstKind::Copy(_) => Some("copy"),
        InstKind::Fill(_) => Some("fill"),
        InstKind::Call(call) if matches!(call.callee, Callee::Host(_)) => Some("host"),
        _ => None,
    }
}
