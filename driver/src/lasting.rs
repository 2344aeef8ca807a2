//! Makes globals and arrays last from one program to the next, as a REPL needs, on any target.
//!
//! Each program gets a new entry point. That reads in the items that earlier programs have changed, calls
//! the old entry point, and writes each item that the program may have changed to a new file, all by host
//! calls in its first folder. The new files count only once the program has come to its end, so one that
//! traps or is stopped changes nothing.
//!
//! Two programs mean the same item if they declare it alike. A reference to a function means nothing to
//! another program, so an item of those always starts afresh.

use std::collections::{HashMap, HashSet};

use kir::Program;
use kir::ir::{Array, Block, Callee, Element, Global, HostCall, InstKind, Item, Module, Name, Operand};

/// A multiple of the size of every element.
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Default)]
pub struct Lasting {
    kept: HashMap<Name, Kept>,
    files_named: u64,
}

/// An item, and the file that has its elements.
pub struct Kept {
    declared: Declared,
    pub file: String,
}

#[derive(PartialEq)]
enum Declared {
    Global(Global),
    Array(Array),
}

impl Lasting {
    /// The text of the program with its new entry point, and what it will have written if it comes to its end.
    /// There is none if the program has no use for it.
    pub fn wrap(&mut self, program: &Program) -> Option<(String, Vec<Kept>)> {
        let (entry, changed) = (program.entry?, changed_items(program));
        let globals = program
            .globals
            .iter_enumerated()
            .map(|(id, item)| (Item::Global(id), Declared::Global(item.clone())));
        let arrays = program
            .arrays
            .iter_enumerated()
            .map(|(id, item)| (Item::Array(id), Declared::Array(item.clone())));
        let own = unused_prefix(program);
        let (mut routines, mut reads, mut writes, mut written) =
            (String::new(), String::new(), String::new(), Vec::new());
        for (item, declared) in
            globals.chain(arrays).filter(|(_, declared)| declared.element() != Element::Func)
        {
            if let Some(kept) = self.kept.get(declared.name()).filter(|kept| kept.declared == declared) {
                routines += &kept.reader(&own);
                reads += &format!("call @{own}{}()\n", kept.file);
            }
            // Writing an item that is declared anew keeps the old one from coming back.
            if changed.contains(&item)
                || self.kept.get(declared.name()).is_some_and(|kept| kept.declared != declared)
            {
                self.files_named += 1;
                let kept = Kept { declared, file: self.files_named.to_string() };
                routines += &kept.writer(&own);
                writes += &format!("call @{own}{}()\n", kept.file);
                written.push(kept);
            }
        }
        if routines.is_empty() {
            return None;
        }
        let mut module = Module { entry: None, ..program.clone().into_module() };
        hide_folder(&mut module);
        let printed = kir::text::print(&module);
        let (_version, items) = printed.split_once('\n').expect("a module's text starts with its version");
        let text = format!(
            "kir 2\n{items}\n{routines}
            array @{own}buffer: [u8; {BUFFER_BYTES}]
            entry @{own}line
            func @{own}line() {{\n{reads}call @{}()\n{writes}return\n}}\n",
            program.functions[entry].name
        );
        Some((text, written))
    }

    /// Takes what a program has written as the items' new state, and gives the files that are no longer needed.
    pub fn keep(&mut self, written: Vec<Kept>) -> Vec<String> {
        let replace = |kept: Kept| self.kept.insert(kept.declared.name().clone(), kept);
        written.into_iter().filter_map(replace).map(|old| old.file).collect()
    }
}

/// The first folder is ours, and the user has given the program none.
fn hide_folder(module: &mut Module) {
    use HostCall::*;
    let blocks = module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    for call in blocks.flat_map(Block::calls_mut) {
        if matches!(call.callee, Callee::Host(Dir | Open | Stat | List | Mkdir | Remove | Rename)) {
            call.operands[0] = Operand::int(-1);
        }
    }
}

fn changed_items(module: &Module) -> HashSet<Item> {
    let mut changed = HashSet::new();
    for inst in module.functions.iter().flat_map(|function| function.insts()) {
        match inst.kind {
            InstKind::StoreGlobal { global, .. } => changed.extend([Item::Global(global)]),
            InstKind::Store { array, .. } | InstKind::Grow { array, .. } => {
                changed.extend([Item::Array(array)])
            }
            InstKind::StoreBytes(ref store) => changed.extend([Item::Array(store.array)]),
            InstKind::Copy(ref copy) => changed.extend([Item::Array(copy.to)]),
            InstKind::Fill(ref fill) => changed.extend([Item::Array(fill.array)]),
            InstKind::Call(ref call) => changed.extend(call.arrays.iter().copied().map(Item::Array)),
            InstKind::Mov { .. } | InstKind::Unary { .. } | InstKind::Binary { .. } | InstKind::Select(_) => {
            }
            InstKind::Load { .. } | InstKind::LoadBytes { .. } | InstKind::LoadGlobal { .. } => {}
            InstKind::Len { .. } | InstKind::GetC { .. } | InstKind::PutC { .. } | InstKind::PutF { .. } => {}
        }
    }
    changed
}

/// No name in the module starts with it.
fn unused_prefix(module: &Module) -> String {
    const START: &str = "session.";
    let code =
        module.functions.iter().map(|item| &item.name).chain(module.externs.iter().map(|item| &item.name));
    let data =
        module.globals.iter().map(|item| &item.name).chain(module.arrays.iter().map(|item| &item.name));
    let longest = code.chain(data).filter(|name| name.starts_with(START)).map(|name| name.len()).max();
    START.to_string() + &"_".repeat(longest.unwrap_or(0))
}

impl Declared {
    fn name(&self) -> &Name {
        match self {
            Self::Global(global) => &global.name,
            Self::Array(array) => &array.name,
        }
    }

    fn element(&self) -> Element {
        match self {
            Self::Global(global) => global.initial.ty().into(),
            Self::Array(array) => array.element,
        }
    }

    /// The text of element `%index`, and of an instruction that gives their number.
    fn place_and_length(&self) -> (String, String) {
        match self {
            Self::Global(global) => (format!("@{}", global.name), "mov 1".into()),
            Self::Array(array) => (format!("@{}[%index]", array.name), format!("len @{}", array.name)),
        }
    }
}

impl Kept {
    /// A function that writes the file. It is named for the file, after the prefix `own`.
    fn writer(&self, own: &str) -> String {
        let (file, element, (place, length)) =
            (&self.file, self.declared.element(), self.declared.place_and_length());
        let (name_len, size) = (file.len(), element.size());
        format!(
            r#"array @{own}name.{file}: [u8; {name_len}] = "{file}"
            func @{own}{file}() {{
              %file = host open(0, @{own}name.{file}[0], {name_len}, 6)   # to write, and to create
              %length = {length}
              jump test
            test:
              %more = lt %index, %length
              %has_room = lt %at, {BUFFER_BYTES}
              %fits = and %more, %has_room
              branch %fits, put, flush
            put:
              %value = load {place}
              store.{element} @{own}buffer[%at], %value
              %index = add %index, 1
              %at = add %at, {size}
              jump test
            flush:
              %count = host write(%file, @{own}buffer[0], %at)
              %is_written = eq %count, %at
              branch %is_written, written, failed
            written:
              %at = mov 0
              branch %more, test, done
            done:
              host close(%file)
              return
            failed:
              trap "cannot save the session's data"
            }}
            "#
        )
    }

    /// Likewise one that reads it.
    fn reader(&self, own: &str) -> String {
        let (file, element, (place, length)) =
            (&self.file, self.declared.element(), self.declared.place_and_length());
        let (name_len, size) = (file.len(), element.size());
        let grow = match &self.declared {
            Declared::Array(array) if array.can_grow() => format!("grow @{}, %missing", array.name),
            _ => "mov 0".into(),
        };
        format!(
            r#"array @{own}name.{file}: [u8; {name_len}] = "{file}"
            func @{own}{file}() {{
              %file = host open(0, @{own}name.{file}[0], {name_len}, 1)   # to read
              %bytes = host stat(0, @{own}name.{file}[0], {name_len}, 1)
              %wanted = div %bytes, {size}
              %length = {length}
              %missing = sub %wanted, %length
              %old = {grow}
              %length = {length}
              %is_whole = eq %length, %wanted
              branch %is_whole, refill, failed
            refill:
              %count = host read(%file, @{own}buffer[0], {BUFFER_BYTES})
              %at = mov 0
              %more = lt 0, %count
              branch %more, take, ended
            take:
              %value = load.{element} @{own}buffer[%at]
              store {place}, %value
              %index = add %index, 1
              %at = add %at, {size}
              %more = lt %at, %count
              branch %more, take, refill
            ended:
              %is_whole = eq %index, %length
              branch %is_whole, done, failed
            done:
              host close(%file)
              return
            failed:
              trap "cannot restore the session's data"
            }}
            "#
        )
    }
}
