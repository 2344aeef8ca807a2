//! What the readers of a module share: the names of its items, and the errors so far.
//!
//! A list is first read as the texts of its items, and then each of those by itself. That gives every
//! error a place, and lets reading go on after one.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::shape::Constant;
use crate::diagnostic::{Diagnostic, abridge};
use crate::ir::*;

pub struct Scope<'t> {
    pub text: &'t str,
    pub items: FxHashMap<String, Item>,
    pub errors: Vec<Diagnostic>,
}

impl<'t> Scope<'t> {
    fn span(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    /// `part` is a slice of the whole text.
    pub fn read<T: Deserialize<'t>>(&mut self, part: &'t str) -> Option<T> {
        let error = match serde_json::from_str(part) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        // It counts lines from the start of `part`, and gives the column of the last byte that it read.
        let line_start: usize =
            part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at =
            self.span(part).start + part.floor_char_boundary(line_start + error.column().saturating_sub(1));
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&message[..], |(message, _)| message);
        self.errors.push(Diagnostic::error(at..at, message));
        None
    }

    /// Places an error at `part`.
    pub fn check<T>(&mut self, part: &RawValue, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.errors.push(Diagnostic::error(self.span(part.get()), message))).ok()
    }

    fn find<T>(&self, name: &str, what: &str, pick: fn(Item) -> Option<T>) -> Result<T, String> {
        let found = self.items.get(name).copied().and_then(pick);
        found.ok_or_else(|| format!("no {what} is called `{}`", abridge(name)))
    }

    pub fn function(&self, name: &str) -> Result<FuncId, String> {
        self.find(name, "function", |item| if let Item::Func(id) = item { Some(id) } else { None })
    }

    pub fn global(&self, name: &str) -> Result<GlobalId, String> {
        self.find(name, "global", |item| if let Item::Global(id) = item { Some(id) } else { None })
    }

    pub fn array(&self, name: &str) -> Result<ArrayId, String> {
        self.find(name, "array", |item| if let Item::Array(id) = item { Some(id) } else { None })
    }

    pub fn callee(&self, name: &str) -> Result<Callee, String> {
        match self.items.get(name) {
            Some(&Item::Extern(id)) => Ok(Callee::Extern(id)),
            _ => self.function(name).map(Callee::Func),
        }
    }

    pub fn constant(&self, constant: &Constant) -> Result<Const, String> {
        let ty = type_named(&constant.ty)?;
        let value = match (ty, &constant.value) {
            (Type::Func, Some(name)) => Const::func(self.function(&name.0)?),
            (Type::Func, None) => Const::NULL,
            (_, Some(number)) => number.number(ty)?,
            (_, None) => return Err(format!("a constant of {ty} needs a `value`")),
        };
        let Some(text) = &constant.bits else { return Ok(value) };
        let is_nan = |value: Const| value.as_float().is_some_and(f64::is_nan);
        let bits = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        (bits.map(|bits| Const::from_bits(ty, bits)))
            .filter(|&exact| Some(exact.bits()) == bits && is_nan(exact) && is_nan(value))
            .ok_or_else(|| "`bits` goes only with the value NaN, and holds those of a NaN after `0x`".into())
    }
}

pub fn type_named(name: &str) -> Result<Type, String> {
    Type::from_name(name).ok_or_else(|| format!("`{}` is not i64, i32, f64, f32 or func", abridge(name)))
}

pub fn element_named(name: &str) -> Result<Element, String> {
    Element::from_name(name).ok_or_else(|| format!("`{}` is not a type of element", abridge(name)))
}
