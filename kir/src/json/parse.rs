//! From JSON to a verified module: declares every item first, so that order does not matter, then reads
//! them, and last gives the verifier's findings their places in the text.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::body::{self, Outline};
use super::scope::{Scope, element_named, type_named};
use super::shape::{self, VERSION, to_loc};
use crate::diagnostic::{Diagnostic, abridge};
use crate::ir::*;
use crate::verify::{Place, Program};

/// Read by itself, so that a later version is refused as such and not for a field that it adds.
#[derive(Deserialize)]
#[serde(expecting = "a module of KIR")]
struct Version<'t> {
    #[serde(borrow)]
    kir: &'t RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 't"))]
struct Document<'t> {
    kir: &'t RawValue,
    entry: Option<&'t RawValue>,
    #[serde(default)]
    sources: Vec<&'t RawValue>,
    #[serde(default)]
    externs: Vec<&'t RawValue>,
    #[serde(default)]
    globals: Vec<&'t RawValue>,
    #[serde(default)]
    arrays: Vec<&'t RawValue>,
    #[serde(default)]
    functions: Vec<Outline<'t>>,
}

/// Reads and verifies KIR's JSON.
///
/// # Errors
/// What is wrong with the text, in order of position.
pub fn parse(text: &str) -> Result<Program, Vec<Diagnostic>> {
    let mut scope = Scope { text, items: FxHashMap::default(), errors: Vec::new() };
    let program = read(&mut scope);
    scope.errors.sort_by_key(|error| error.span.start);
    program.ok_or(scope.errors)
}

fn read(scope: &mut Scope) -> Option<Program> {
    let Version { kir } = scope.read(scope.text)?;
    if kir.get() != VERSION.to_string() {
        let found = abridge(kir.get());
        return scope
            .check(kir, Err(format!("unknown KIR format version {found}: this release reads {VERSION}")));
    }
    let document: Document = scope.read(scope.text)?;
    let violations = match Program::new(module(scope, &document)?) {
        Ok(program) => return Some(program),
        Err(violations) => violations,
    };
    for violation in violations {
        let part = match violation.place {
            Place::Entry => document.entry.unwrap_or(document.kir),
            Place::Source(index) => document.sources[index],
            Place::Extern(id) => document.externs[id.index()],
            Place::Global(id) => document.globals[id.index()],
            Place::Array(id) => document.arrays[id.index()],
            Place::Function(id) => document.functions[id.index()].name,
            Place::Inst(id, block, index) => document.functions[id.index()].text_of(block, index),
        };
        scope.check::<()>(part, Err(violation.message));
    }
    None
}

fn module<'t>(scope: &mut Scope<'t>, document: &Document<'t>) -> Option<Module> {
    let sources: Vec<(_, shape::Source)> = each(scope, document.sources.iter().copied());
    let externs: Vec<(_, shape::Extern)> = each(scope, document.externs.iter().copied());
    let globals: Vec<(_, shape::Global)> = each(scope, document.globals.iter().copied());
    let arrays: Vec<(_, shape::Array)> = each(scope, document.arrays.iter().copied());
    let names: Vec<(_, String)> = each(scope, document.functions.iter().map(|outline| outline.name));
    let entry: Vec<(_, String)> = each(scope, document.entry);
    declare(scope, &externs, |item| &item.name, |index| Item::Extern(index.into()));
    declare(scope, &globals, |item| &item.name, |index| Item::Global(index.into()));
    declare(scope, &arrays, |item| &item.name, |index| Item::Array(index.into()));
    declare(scope, &names, |name| name, |index| Item::Func(index.into()));
    // An item that could not be read leaves its name undefined, which would only bury the cause.
    if !scope.errors.is_empty() {
        return None;
    }
    let functions = document.functions.iter().zip(names);
    let module = Module {
        functions: functions.filter_map(|(outline, (_, name))| body::read(scope, name, outline)).collect(),
        sources: convert(scope, sources, |_, shape::Source { path, first_line }| {
            Ok(Source { path, first_line })
        }),
        externs: convert(scope, externs, |_, item| external(item)).into(),
        globals: convert(scope, globals, global).into(),
        arrays: convert(scope, arrays, array).into(),
        entry: convert(scope, entry, |scope, name| scope.function(&name)).pop(),
    };
    scope.errors.is_empty().then_some(module)
}

/// The parts that can be read, each with its text.
fn each<'t, T: Deserialize<'t>>(
    scope: &mut Scope<'t>,
    parts: impl IntoIterator<Item = &'t RawValue>,
) -> Vec<(&'t RawValue, T)> {
    parts.into_iter().filter_map(|part| Some((part, scope.read(part.get())?))).collect()
}

fn declare<T>(
    scope: &mut Scope,
    items: &[(&RawValue, T)],
    name_of: fn(&T) -> &String,
    id: fn(usize) -> Item,
) {
    for (index, (part, item)) in items.iter().enumerate() {
        let name = name_of(item);
        if scope.items.insert(name.clone(), id(index)).is_some() {
            scope.check::<()>(part, Err(format!("`{}` is defined twice", abridge(name))));
        }
    }
}

fn convert<T, U>(
    scope: &mut Scope,
    items: Vec<(&RawValue, T)>,
    make: fn(&Scope, T) -> Result<U, String>,
) -> Vec<U> {
    items.into_iter().filter_map(|(part, item)| scope.check(part, make(scope, item))).collect()
}

fn external(item: shape::Extern) -> Result<Extern, String> {
    let param =
        |name: &String| if name == "ptr" { Ok(Param::Ptr) } else { type_named(name).map(Param::Value) };
    let result = match &item.results[..] {
        [] => None,
        [only] => Some(type_named(only)?),
        _ => return Err("an extern has at most one result".into()),
    };
    let params = item.params.iter().map(param).collect::<Result<_, _>>()?;
    let import = item.import.map(|[module, name]| Import { module: module.into(), name: name.into() });
    Ok(Extern { name: item.name.into(), params, result, import, loc: to_loc(item.loc) })
}

fn global(scope: &Scope, item: shape::Global) -> Result<Global, String> {
    Ok(Global {
        initial: scope.constant(&item.initial)?,
        name: item.name.into(),
        per_thread: item.per_thread,
    })
}

fn array(scope: &Scope, item: shape::Array) -> Result<Array, String> {
    let element = element_named(&item.element)?;
    let value = |constant: &shape::Constant| {
        let (value, ty) = (scope.constant(constant)?, element.loaded_type(Type::I64));
        let fits = value.ty() == ty && Const::read(element, ty, &value.bits().to_le_bytes()) == value;
        if fits { Ok(value) } else { Err(format!("an initial value is not an {ty} that {element} can hold")) }
    };
    let values: Vec<_> = item.initial.iter().flatten().map(value).collect::<Result<_, _>>()?;
    let mut array = Array::new(item.name, element, item.length, values);
    array.max_len = item.max_length.unwrap_or(item.length);
    array.export = item.member.map(Name::from);
    if let Some(hex) = item.hex {
        if element != Element::U8 || item.initial.is_some() {
            return Err("`hex` is for an array of u8 that has no `initial`".into());
        }
        let digit = |digit: u8| char::from(digit).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8);
        let bytes: Option<_> = hex.as_bytes().chunks(2).map(byte).collect();
        array.initial = bytes.ok_or("`hex` must hold pairs of hexadecimal digits")?;
    }
    Ok(array)
}
