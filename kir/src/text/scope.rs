//! What every part of a text can see: the module's items by name, and the list of errors.

use nom::Offset;
use rustc_hash::FxHashMap;

use super::syntax::error_at;
use crate::diagnostic::{Diagnostic, abridge};
use crate::ir::*;

/// A suggestion compares the name with every other, so a text full of errors gets only the first few.
const MAX_SUGGESTIONS: usize = 100;

pub struct Scope<'t> {
    text: &'t str,
    pub module: Module,
    items: FxHashMap<&'t str, Item>,
    /// Where each line starts, when the text is its own source.
    line_starts: Option<Vec<usize>>,
    pub errors: Vec<Diagnostic>,
}

impl<'t> Scope<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            text,
            module: Module::default(),
            items: FxHashMap::default(),
            line_starts: None,
            errors: Vec::new(),
        }
    }

    /// From now on, each location is a place in the text itself, which is the file at `path`.
    pub fn be_own_source(&mut self, path: &str) {
        self.module.sources = vec![Source::first(path)];
        let line_ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
        self.line_starts = Some([0].into_iter().chain(line_ends.map(|at| at + 1)).collect());
    }

    /// The location written, or else the place of `part` if the text is its own source.
    pub fn locate(&self, written: Loc, part: &str) -> Loc {
        let Some(starts) = &self.line_starts else { return written };
        let offset = self.text.offset(part);
        let line = starts.partition_point(|&start| start <= offset);
        Loc { line: line as u32, column: (offset - starts[line - 1] + 1) as u32 }
    }

    pub fn error(&mut self, part: &str, message: impl Into<String>) {
        self.errors.push(error_at(self.text, part, message));
    }

    pub fn unknown<'c>(&mut self, name: &str, message: String, known: impl IntoIterator<Item = &'c str>) {
        let error = error_at(self.text, name, message);
        self.errors.push(if self.errors.len() < MAX_SUGGESTIONS {
            error.suggesting(name, known)
        } else {
            error
        });
    }

    pub fn declare(&mut self, name: &'t str, item: Item) {
        if self.items.insert(name, item).is_some() {
            self.error(name, format!("`@{}` is defined twice", abridge(name)));
        }
    }

    /// The item called `name`, if `pick` finds it to be of the kind `wanted`.
    fn lookup<T>(&mut self, name: &str, wanted: &str, pick: impl Fn(Item) -> Option<T>) -> Option<T> {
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

    pub fn array(&mut self, name: &str) -> Option<ArrayId> {
        self.lookup(name, "an array", |item| if let Item::Array(id) = item { Some(id) } else { None })
    }

    pub fn global(&mut self, name: &str) -> Option<GlobalId> {
        self.lookup(name, "a global", |item| if let Item::Global(id) = item { Some(id) } else { None })
    }

    pub fn function(&mut self, name: &str) -> Option<FuncId> {
        self.lookup(name, "a function", |item| if let Item::Func(id) = item { Some(id) } else { None })
    }

    pub fn callee(&mut self, name: &str) -> Option<Callee> {
        self.lookup(name, "a function", |item| match item {
            Item::Func(id) => Some(Callee::Func(id)),
            Item::Extern(id) => Some(Callee::Extern(id)),
            Item::Global(_) | Item::Array(_) => None,
        })
    }
}
