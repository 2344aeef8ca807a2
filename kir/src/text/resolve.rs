//! From statements to a verified module: declares every item first, so that order does not matter,
//! then reads the bodies, and last gives the verifier's findings their places in the text.

use nom::Offset;
use rustc_hash::FxHashMap;

use super::body::{self, Sources};
use super::syntax::{Header, Located, Statement, error_at, statements};
use crate::ir::*;
use crate::verify::Place;
use crate::{Diagnostic, Program, abridge};

/// A suggestion compares the name with every other, so a text full of errors gets only the first few.
const MOST_SUGGESTIONS: usize = 100;

#[derive(Clone, Copy)]
pub enum Item {
    Callee(Callee),
    Global(GlobalId),
    Array(ArrayId),
}

pub struct Resolver<'t> {
    text: &'t str,
    pub module: Module,
    items: FxHashMap<&'t str, Item>,
    /// Where each line starts, when the text is its own source.
    line_starts: Option<Vec<usize>>,
    pub errors: Vec<Diagnostic>,
}

pub fn resolve(text: &str, own_path: Option<&str>) -> Result<Program, Vec<Diagnostic>> {
    let statements = statements(text)?;
    let mut resolver = Resolver {
        text,
        module: Module::default(),
        items: FxHashMap::default(),
        line_starts: None,
        errors: Vec::new(),
    };
    if own_path.is_some()
        && !statements.iter().any(|(_, statement)| matches!(statement, Statement::Source(_)))
    {
        resolver.module.source = own_path.map(String::from);
        resolver.line_starts =
            Some([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect());
    }
    let outline = resolver.declare_all(&statements);
    if let Some(name) = outline.entry {
        resolver.module.entry = resolver.lookup(name, "a function", |item| match item {
            Item::Callee(Callee::Func(id)) => Some(id),
            _ => None,
        });
    }
    let sources: IndexVec<FuncId, Sources> = (outline.functions.iter_enumerated())
        .map(|(id, (header, statements))| body::resolve(&mut resolver, id, header, statements))
        .collect();

    let Resolver { module, mut errors, .. } = resolver;
    if errors.is_empty() {
        match Program::new(module) {
            Ok(program) => return Ok(program),
            Err(violations) => errors.extend(violations.into_iter().map(|violation| {
                let part = match violation.place {
                    Place::Entry => outline.entry.unwrap_or(&text[..0]),
                    Place::Extern(id) => outline.externs[id],
                    Place::Global(id) => outline.globals[id],
                    Place::Array(id) => outline.arrays[id],
                    Place::Function(id) => outline.functions[id].0.name,
                    Place::Inst(id, block, index) => sources[id][block][index],
                };
                error_at(text, part, violation.message)
            })),
        }
    }
    errors.sort_by_key(|error| error.span.start);
    Err(errors)
}

/// Where each item stands in the text.
#[derive(Default)]
struct Outline<'s, 't> {
    entry: Option<&'t str>,
    externs: IndexVec<ExternId, &'t str>,
    globals: IndexVec<GlobalId, &'t str>,
    arrays: IndexVec<ArrayId, &'t str>,
    functions: IndexVec<FuncId, (&'s Header<'t>, &'s [Located<'t>])>,
}

impl<'t> Resolver<'t> {
    pub fn error(&mut self, part: &str, message: impl Into<String>) {
        self.errors.push(error_at(self.text, part, message));
    }

    pub fn unknown<'c>(&mut self, name: &str, message: String, known: impl IntoIterator<Item = &'c str>) {
        let error = error_at(self.text, name, message);
        self.errors.push(if self.errors.len() < MOST_SUGGESTIONS {
            error.suggesting(name, known)
        } else {
            error
        });
    }

    /// The location written, or else the place of `part` if the text is its own source.
    pub fn locate(&self, written: Loc, part: &str) -> Loc {
        let Some(starts) = &self.line_starts else { return written };
        let offset = self.text.offset(part);
        let line = starts.partition_point(|&start| start <= offset);
        Loc { line: line as u32, column: (offset - starts[line - 1] + 1) as u32 }
    }

    /// The item called `name`, if `pick` finds it to be of the kind `wanted`.
    pub fn lookup<T>(&mut self, name: &str, wanted: &str, pick: impl Fn(Item) -> Option<T>) -> Option<T> {
        let found = self.items.get(name).map(|&item| pick(item));
        match found {
            Some(Some(_)) => {}
            Some(None) => self.error(name, format!("`@{}` is not {wanted}", abridge(name))),
            None => {
                let items = std::mem::take(&mut self.items);
                self.unknown(name, format!("`@{}` is not defined", abridge(name)), items.keys().copied());
                self.items = items;
            }
        }
        found.flatten()
    }

    fn declare_all<'s>(&mut self, mut rest: &'s [Located<'t>]) -> Outline<'s, 't> {
        let mut outline = Outline::default();
        while let Some(((line, statement), after)) = rest.split_first() {
            rest = after;
            match *statement {
                Statement::Source(ref path) => {
                    if self.module.source.replace(path.clone()).is_some() {
                        self.error(line, "a module has one `source`");
                    }
                }
                Statement::Entry(name) => {
                    if outline.entry.replace(name).is_some() {
                        self.error(line, "a module has one `entry`");
                    }
                }
                Statement::Extern { name, ref params, result, loc } => {
                    if params.iter().chain([&result]).any(|&ty| ty != Type::F64) {
                        self.error(line, "an extern takes and returns f64 only");
                    }
                    let loc = self.locate(loc, name);
                    self.module.externs.push(Extern { name: name.into(), param_count: params.len(), loc });
                    self.declare(name, Item::Callee(Callee::Extern(outline.externs.push(name))));
                }
                Statement::Global { name, ty, initial } => {
                    let initial = initial.unwrap_or(ty.zero());
                    if initial.ty() != ty {
                        self.error(line, format!("the initial value is {}, but must be {ty}", initial.ty()));
                    }
                    self.module.globals.push(Global { name: name.into(), initial });
                    self.declare(name, Item::Global(outline.globals.push(name)));
                }
                Statement::Array { name, element, len, ref initial } => {
                    self.module.arrays.push(Array {
                        name: name.into(),
                        element,
                        len: len.max(0) as u64,
                        initial: initial.clone(),
                    });
                    self.declare(name, Item::Array(outline.arrays.push(name)));
                }
                Statement::Func(ref header) => {
                    let body;
                    (body, rest) = self.split_body(header.name, rest);
                    let mut function = Function::new(header.name, header.result);
                    function.export = header.export.map(Name::from);
                    function.loc = self.locate(header.loc, header.name);
                    self.module.functions.push(function);
                    self.declare(
                        header.name,
                        Item::Callee(Callee::Func(outline.functions.push((header, body)))),
                    );
                }
                Statement::Var(..) | Statement::Label(_) | Statement::Inst(_) | Statement::End => {
                    self.error(line, "this is outside any function: expected `func`, `extern`, `global`, `array` or `entry`");
                }
            }
        }
        outline
    }

    fn declare(&mut self, name: &'t str, item: Item) {
        if self.items.insert(name, item).is_some() {
            self.error(name, format!("`@{}` is defined twice", abridge(name)));
        }
    }

    /// The statements up to the closing brace, and those after it.
    fn split_body<'s>(
        &mut self,
        name: &str,
        rest: &'s [Located<'t>],
    ) -> (&'s [Located<'t>], &'s [Located<'t>]) {
        let inside = |(_, statement): &&Located| {
            matches!(statement, Statement::Var(..) | Statement::Label(_) | Statement::Inst(_))
        };
        match rest.split_at(rest.iter().take_while(inside).count()) {
            (body, [(_, Statement::End), after @ ..]) => (body, after),
            unclosed => {
                self.error(name, format!("`@{}` lacks its closing `}}`", abridge(name)));
                unclosed
            }
        }
    }
}
