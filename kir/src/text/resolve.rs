//! From text to a verified module: declares every item first, so that order does not matter, then reads
//! the bodies, and last gives the verifier's findings their places in the text.

use super::body::Bodies;
use super::infer::narrowed;
use super::scope::Scope;
use super::syntax::{Datum, Declaration, Header, Reader, Value};
use crate::diagnostic::{Diagnostic, abridge};
use crate::ir::*;
use crate::verify::{Place, Program};

/// Where each item stands in the text, and what of it is still to be read.
#[derive(Default)]
struct Outline<'t> {
    entry: Option<&'t str>,
    sources: Vec<&'t str>,
    externs: IndexVec<ExternId, &'t str>,
    globals: IndexVec<GlobalId, (&'t str, Option<Value<'t>>)>,
    arrays: IndexVec<ArrayId, (&'t str, Vec<Datum<'t>>)>,
    /// Each with the text from its first statement on.
    functions: IndexVec<FuncId, (Header<'t>, &'t str)>,
}

pub fn resolve(text: &str, own_path: Option<&str>) -> Result<Program, Vec<Diagnostic>> {
    let (mut reader, version) = Reader::new(text).map_err(|error| vec![error])?;
    let (mut scope, mut outline) = (Scope::new(text), Outline::default());
    outline.read(&mut reader, &mut scope);
    if let Some(path) = own_path.filter(|_| outline.sources.is_empty()) {
        scope.be_own_source(path);
    }
    outline.complete_items(&mut scope);

    let mut bodies = Bodies::default();
    for (id, (header, start)) in outline.functions.iter_enumerated() {
        reader.rest = start;
        bodies.read(&mut reader, &mut scope, id, header);
    }
    // A line that could not be read leaves names undefined, which would only bury the cause.
    if !reader.errors.is_empty() {
        scope.errors = reader.errors;
    }
    if scope.errors.is_empty() {
        match Program::new(std::mem::take(&mut scope.module)) {
            Ok(program) => match (version.number == 1).then(|| program.feature_beyond_kir_1()).flatten() {
                Some(feature) => scope
                    .error(version.line, format!("this module uses {feature}, so it must open with `kir 2`")),
                None => return Ok(program),
            },
            Err(violations) => {
                for violation in violations {
                    let part = match violation.place {
                        Place::Entry => outline.entry.unwrap_or(version.line),
                        Place::Source(index) => outline.sources[index],
                        Place::Extern(id) => outline.externs[id],
                        Place::Global(id) => outline.globals[id].0,
                        Place::Array(id) => outline.arrays[id].0,
                        Place::Function(id) => outline.functions[id].0.name,
                        Place::Inst(id, block, index) => bodies.text_of(id, block, index),
                    };
                    scope.error(part, violation.message);
                }
            }
        }
    }
    scope.errors.sort_by_key(|error| error.span.start);
    Err(scope.errors)
}

impl<'t> Outline<'t> {
    fn read(&mut self, reader: &mut Reader<'t>, scope: &mut Scope<'t>) {
        while reader.has_more() {
            if !reader.is_at_declaration() {
                if let Some((line, _)) = reader.statement() {
                    scope.error(line, "this is outside any function: expected `func`, `extern`, `global`, `array` or `entry`");
                }
            } else if let Some((line, declaration)) = reader.declaration() {
                self.declare(line, declaration, reader, scope);
            }
        }
    }

    fn declare(
        &mut self,
        line: &'t str,
        declaration: Declaration<'t>,
        reader: &mut Reader<'t>,
        scope: &mut Scope<'t>,
    ) {
        match declaration {
            Declaration::Source(source) => {
                scope.module.sources.push(source);
                self.sources.push(line);
            }
            Declaration::Entry(name) => {
                if self.entry.replace(name).is_some() {
                    scope.error(line, "a module has one `entry`");
                }
            }
            Declaration::Extern { name, params, result, import, loc } => {
                scope.module.externs.push(Extern { name: name.into(), params, result, import, loc });
                scope.declare(name, Item::Extern(self.externs.push(name)));
            }
            Declaration::Global { name, ty, initial, per_thread } => {
                scope.module.globals.push(Global { name: name.into(), initial: ty.zero(), per_thread });
                scope.declare(name, Item::Global(self.globals.push((name, initial))));
            }
            Declaration::Array { name, element, len, max_len, export, initial } => {
                let [len, max_len] = [len, max_len.unwrap_or(len)].map(u64::try_from);
                if len.is_err() || max_len.is_err() {
                    scope.error(line, "an array's length may not be negative");
                }
                let (len, max_len) = (len.unwrap_or(0), max_len.unwrap_or(0));
                scope.module.arrays.push(Array {
                    name: name.into(),
                    element,
                    len,
                    max_len,
                    initial: Vec::new(),
                    export,
                });
                scope.declare(name, Item::Array(self.arrays.push((name, initial))));
            }
            Declaration::Func(header) => {
                let (name, start) = (header.name, reader.rest);
                let mut function = Function::new(name, header.results.iter().copied());
                function.export = header.export.clone();
                header.params.iter().for_each(|&(_, ty)| _ = function.add_param(ty, ""));
                scope.module.functions.push(function);
                scope.declare(name, Item::Func(self.functions.push((header, start))));
                reader.skip_body();
            }
        }
    }

    /// Fills in what may name a function, or needs to know whether the text is its own source.
    fn complete_items(&mut self, scope: &mut Scope<'t>) {
        scope.module.entry = self.entry.and_then(|name| scope.function(name));
        for (id, name) in self.externs.iter_enumerated() {
            scope.module.externs[id].loc = scope.locate(scope.module.externs[id].loc, name);
        }
        for (id, &(name, initial)) in self.globals.iter_enumerated() {
            let element = scope.module.globals[id].initial.ty().into();
            if let Some(value) = initial.and_then(|value| initial_value(scope, name, element, value)) {
                scope.module.globals[id].initial = value;
            }
        }
        for (id, (name, data)) in self.arrays.iter_mut_enumerated() {
            let element = scope.module.arrays[id].element;
            let bytes = initial_bytes(scope, name, element, std::mem::take(data));
            scope.module.arrays[id].initial = bytes.unwrap_or_default();
        }
    }
}

fn initial_bytes(scope: &mut Scope, name: &str, element: Element, data: Vec<Datum>) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for datum in data {
        match datum {
            Datum::Value(value) => {
                let bits = initial_value(scope, name, element, value)?.bits();
                bytes.extend_from_slice(&bits.to_le_bytes()[..element.size()]);
            }
            Datum::Bytes(more) if element.size() == 1 => bytes.extend(more),
            Datum::Bytes(_) => {
                scope.error(name, format!("`@{}` holds {element}, and a string holds bytes", abridge(name)));
                return None;
            }
        }
    }
    Some(bytes)
}

/// Gives `None` after an error.
fn initial_value(scope: &mut Scope, name: &str, element: Element, value: Value) -> Option<Const> {
    let value = match value {
        Value::Const(value) => element.ty().map_or(value, |ty| narrowed(value, ty)),
        Value::Item(function) | Value::Reg(function) => Const::func(scope.function(function)?),
    };
    // A narrow element may be written as a signed or an unsigned number.
    let half = 1 << (8 * element.size().min(2) - 1);
    match (element.ty(), value.as_int()) {
        (Some(ty), _) if ty == value.ty() => return Some(value),
        (None, Some(number)) if (-half..2 * half).contains(&number) => return Some(value),
        (None, Some(number)) => {
            scope.error(name, format!("the initial value {number} does not fit in {element}"))
        }
        _ => scope.error(name, format!("an initial value is {}, but must be {element}", value.ty())),
    }
    None
}
