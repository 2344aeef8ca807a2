//! Makes globals and arrays last from one program to the next, as a REPL needs, on any target.
//!
//! Each program gets a new entry point. That reads in the items that earlier programs have changed, calls
//! the old entry point, and writes each item that the program may have changed to a new file, all by host
//! calls in its first folder. It also writes them before each `trap` that has values, as Kaleidoscope's all do. The
//! new files count only once the last is complete, so a program that ends in any other way changes nothing.
//!
//! Two programs mean the same item if they declare it alike. A reference to a function means nothing to
//! another program, so an item of those always starts afresh. So do the library's items, which are buffers.

use std::collections::{HashMap, HashSet};

use kfront::kaleidoscope::{HEAP, HEAP_TOP};
use kir::Program;
use kir::ir::*;

/// A multiple of the size of every element.
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Default)]
pub struct Lasting {
    kept: HashMap<Name, Kept>,
    files_named: u64,
}

/// A program with its new entry point.
pub struct Wrapped {
    pub text: String,
    pub written: Vec<Kept>,
    /// The file that it makes once all of `written` are complete.
    pub receipt: String,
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
    /// There is none if the program has no data to read or to write.
    pub fn wrap(&mut self, program: &Program) -> Option<Wrapped> {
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
        let has_heap_top =
            program.globals.iter().any(|global| global.name == HEAP_TOP && global.initial.ty() == Type::I64);
        let lasts = |declared: &Declared| {
            declared.element() != Element::Func && !declared.name().starts_with(ADDED_PREFIX)
        };
        for (item, declared) in globals.chain(arrays).filter(|(_, declared)| lasts(declared)) {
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
                routines += &kept.writer(&own, has_heap_top && kept.declared.name() == HEAP);
                writes += &format!("call @{own}{}()\n", kept.file);
                written.push(kept);
            }
        }
        if routines.is_empty() {
            return None;
        }
        let mut module = Module { entry: None, ..program.clone().into_module() };
        hide_folder(&mut module);
        // The new entry point takes the name of the old, which a trap shows once that is inlined.
        let name = std::mem::replace(&mut module.functions[entry].name, format!("{own}line").into());
        let printed = print_with_saves(module, &format!("{own}save"));
        self.files_named += 1;
        let receipt = self.files_named.to_string();
        let receipt_len = receipt.len();
        let (_version, items) = printed.split_once('\n').expect("a module's text starts with its version");
        let text = format!(
            "kir 2\n{items}\n{routines}
            array @{own}buffer: [u8; {BUFFER_BYTES}]
            entry @{name}
            array @{own}receipt: [u8; {receipt_len}] = \"{receipt}\"
            func @{own}save() {{\n{writes}host open(0, @{own}receipt[0], {receipt_len}, 6)\nreturn\n}}
            func @{name}() {{\n{reads}call @{own}line()\ncall @{own}save()\nreturn\n}}\n"
        );
        Some(Wrapped { text, written, receipt })
    }

    /// Takes what a program has written as the items' new state, and gives the files that are no longer needed.
    pub fn keep(&mut self, written: Vec<Kept>) -> Vec<String> {
        let replace = |kept: Kept| self.kept.insert(kept.declared.name().clone(), kept);
        written.into_iter().filter_map(replace).map(|old| old.file).collect()
    }
}

/// The module's text, with a call of the function `save` before each trap that has values. It does not define that.
fn print_with_saves(mut module: Module, save: &str) -> String {
    let id = module.functions.next_idx();
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        if matches!(&block.terminator, Terminator::Trap(trap) if !trap.values.is_empty()) {
            block
                .insts
                .push(Inst { kind: InstKind::call(Callee::Func(id), [], []), loc: block.terminator_loc });
        }
    }
    module.functions.push(Function::new(save, []));
    let mut text = kir::text::print(&module);
    text.truncate(text.rfind(&format!("func @{save}(")).expect("the last function is printed"));
    text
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
    /// A function that writes the file. It is named for the file, after the prefix `own`. Of Kaleidoscope's heap, only the
    /// part that is in use is worth keeping.
    fn writer(&self, own: &str, is_heap: bool) -> String {
        let (file, element, (place, length)) =
            (&self.file, self.declared.element(), self.declared.place_and_length());
        let length = if is_heap { format!("load @{HEAP_TOP}") } else { length };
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
