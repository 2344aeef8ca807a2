//! The library: routines that are written once, in the KIR files under `kir/library`.
//!
//! The files share one namespace, and the build script cuts them into items. A module gets only the items that
//! it asks for and those that they mention, and only those are parsed. They have no locations, and their
//! names start with [`ADDED_PREFIX`] and differ from all of the module's.

use compact_str::format_compact;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Program;
use crate::ir::*;

/// The name and the text of each item, in the order of the names.
static ITEMS: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// What has been added to one module. Its items must not be renumbered while this is in use.
#[derive(Debug)]
pub struct Library {
    added: FxHashMap<Name, Item>,
    names: Uniquer,
}

impl Library {
    pub fn new(module: &Module) -> Self {
        let mut names = Uniquer::new('.');
        let taken = items(module).map(|item| module.item_name(item));
        taken.filter(|name| name.starts_with(ADDED_PREFIX)).for_each(|name| _ = names.claim(name));
        Self { added: FxHashMap::default(), names }
    }

    /// A name like `wanted` that no item of the module has.
    pub fn claim(&mut self, wanted: &str) -> Name {
        self.names.claim(&format_compact!("{ADDED_PREFIX}{wanted}"))
    }

    /// Gives the functions called `names`, and adds those that the module does not have yet.
    pub fn add(&mut self, module: &mut Module, names: &[&str]) -> Vec<FuncId> {
        let missing: Vec<_> = names.iter().copied().filter(|&name| !self.added.contains_key(name)).collect();
        if !missing.is_empty() {
            self.merge(module, parse(&missing));
        }
        let function = |name: &&str| match self.added[*name] {
            Item::Func(id) => id,
            _ => panic!("the library's `@{name}` is not a function"),
        };
        names.iter().map(function).collect()
    }

    pub fn has(name: &str) -> bool {
        ITEMS.binary_search_by_key(&name, |&(name, _)| name).is_ok()
    }

    /// Makes routines use the module's own `item` in place of the library's `name`, unless that is settled.
    pub fn replace(&mut self, name: &str, item: Item) {
        self.added.entry(name.into()).or_insert(item);
    }

    /// The item called `name`, if it has been added.
    pub fn find(&self, name: &str) -> Option<Item> {
        self.added.get(name).copied()
    }

    /// Moves what is new in `part`, which comes from [`parse`], into `module`.
    fn merge(&mut self, module: &mut Module, part: Module) {
        let mut places = FxHashMap::default();
        let first_new = (module.functions.len(), module.globals.len(), module.arrays.len());
        let (originals, mut part) = (items(&part).collect::<Vec<_>>(), part);
        for item in originals {
            let wanted = Name::new(part.item_name(item));
            let place = match self.added.get(&wanted) {
                Some(&place) => place,
                None => self.move_item(module, &mut part, item, &wanted),
            };
            self.added.insert(wanted, place);
            places.insert(item, place);
        }
        let renumber = &mut |mention: ItemMut| {
            let place = places[&match &mention {
                ItemMut::Func(id) => Item::Func(**id),
                ItemMut::Extern(id) => Item::Extern(**id),
                ItemMut::Global(id) => Item::Global(**id),
                ItemMut::Array(id) => Item::Array(**id),
            }];
            match (mention, place) {
                (ItemMut::Func(id), Item::Func(place)) => *id = place,
                (ItemMut::Extern(id), Item::Extern(place)) => *id = place,
                (ItemMut::Global(id), Item::Global(place)) => *id = place,
                (ItemMut::Array(id), Item::Array(place)) => *id = place,
                _ => unreachable!("an item keeps its kind"),
            }
        };
        module.functions.raw[first_new.0..]
            .iter_mut()
            .for_each(|function| function.for_each_item_mut(renumber));
        module.globals.raw[first_new.1..]
            .iter_mut()
            .for_each(|global| global.initial.for_each_item_mut(renumber));
        module.arrays.raw[first_new.2..].iter_mut().for_each(|array| array.for_each_item_mut(renumber));
    }

    fn move_item(&mut self, module: &mut Module, part: &mut Module, item: Item, wanted: &str) -> Item {
        match item {
            Item::Func(id) => {
                let function = std::mem::replace(&mut part.functions[id], Function::new("", []));
                Item::Func(module.functions.push(Function { name: self.claim(wanted), ..function }))
            }
            Item::Global(id) => {
                Item::Global(module.globals.push(Global { name: self.claim(wanted), ..part.globals[id] }))
            }
            Item::Array(id) => {
                let array = std::mem::replace(&mut part.arrays[id], Array::new("", Element::U8, 0, []));
                Item::Array(module.arrays.push(Array { name: self.claim(wanted), ..array }))
            }
            // An extern's name is what it means, so any other item that has it must give way.
            Item::Extern(id) => {
                match items(module).find(|&other| module.item_name(other) == wanted) {
                    Some(Item::Extern(same)) => return Item::Extern(same),
                    Some(Item::Func(other)) => module.functions[other].name = self.claim(wanted),
                    Some(Item::Global(other)) => module.globals[other].name = self.claim(wanted),
                    Some(Item::Array(other)) => module.arrays[other].name = self.claim(wanted),
                    None => {}
                }
                Item::Extern(module.externs.push(part.externs[id].clone()))
            }
        }
    }
}

fn items(module: &Module) -> impl Iterator<Item = Item> + use<> {
    let (functions, externs) = (module.functions.indices(), module.externs.indices());
    let (globals, arrays) = (module.globals.indices(), module.arrays.indices());
    (functions.map(Item::Func).chain(externs.map(Item::Extern)))
        .chain(globals.map(Item::Global).chain(arrays.map(Item::Array)))
}

/// A module of the items called `names`, which come first, and of all that they mention.
pub(crate) fn parse(names: &[&str]) -> Module {
    let mut seen = FxHashSet::default();
    let mut wanted: Vec<&str> = names.iter().copied().filter(|&name| seen.insert(name)).collect();
    let (mut text, mut done) = (String::from("kir 2\n"), 0);
    while let Some(&name) = wanted.get(done) {
        let found = ITEMS.binary_search_by_key(&name, |&(name, _)| name);
        let (_, item) = ITEMS[found.unwrap_or_else(|_| panic!("the library has no `@{name}`"))];
        text += item;
        let mentions = item.split('@').skip(1).filter_map(|rest| rest.split(|c| !is_name_char(c)).next());
        wanted.extend(mentions.filter(|&name| seen.insert(name)));
        done += 1;
    }
    let parsed = crate::parse(&text).unwrap_or_else(|errors| {
        let line = text[errors[0].span.start..].lines().next().unwrap_or_default();
        panic!("the library is not valid KIR: {}, at `{line}`", errors[0].message)
    });
    parsed.into_module()
}

/// Calls the library's routine of the same name in place of each portable extern, so that every target gives
/// the same bits.
pub fn replace_portable_externs(program: Program) -> Program {
    if !program.externs.iter().any(Extern::is_portable) {
        return program;
    }
    let mut module = program.into_module();
    let callees = module.functions.iter().flat_map(Function::callees);
    let mut called: Vec<_> = callees
        .filter_map(|callee| match callee {
            Callee::Extern(id) if module.externs[id].is_portable() => Some(id),
            _ => None,
        })
        .collect();
    called.sort_unstable();
    called.dedup();
    let names: Vec<_> = called.iter().map(|&id| module.externs[id].name.clone()).collect();
    let names: Vec<_> = names.iter().map(Name::as_str).collect();
    let routines = Library::new(&module).add(&mut module, &names);
    for call in
        module.functions.iter_mut().flat_map(|function| &mut function.blocks).flat_map(Block::calls_mut)
    {
        if let Callee::Extern(id) = call.callee
            && let Ok(index) = called.binary_search(&id)
        {
            call.callee = Callee::Func(routines[index]);
        }
    }
    remove_externs(&mut module, |_, item| item.is_portable());
    Program::made_by("the library", module)
}

/// Nothing may call an extern that goes.
pub(crate) fn remove_externs(module: &mut Module, goes: impl Fn(ExternId, &Extern) -> bool) {
    let old = std::mem::take(&mut module.externs).into_iter_enumerated();
    let places: IndexVec<ExternId, _> =
        old.map(|(id, item)| (!goes(id, &item)).then(|| module.externs.push(item))).collect();
    for call in
        module.functions.iter_mut().flat_map(|function| &mut function.blocks).flat_map(Block::calls_mut)
    {
        if let Callee::Extern(id) = &mut call.callee {
            *id = places[*id].expect("an extern that is called stays");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_library_is_valid() {
        let names: Vec<_> = ITEMS.iter().map(|&(name, _)| name).collect();
        assert_eq!(items(&parse(&names)).count(), names.len());
    }

    #[test]
    fn a_module_gets_each_routine_once_under_a_free_name() {
        let text = "kir 1\nglobal @kir.put_digits: i64\nfunc @put_whole_part() {\n return\n}\n";
        let mut module = crate::parse(text).unwrap().into_module();
        let mut library = Library::new(&module);
        let digits = library.add(&mut module, &["put_digits"])[0];
        assert_eq!(module.functions.len(), 2);
        assert_eq!(module.functions[digits].name, "kir.put_digits.1");

        let both = library.add(&mut module, &["put_whole_part", "put_digits"]);
        assert_eq!(both[1], digits);
        assert!(module.functions[both[0]].callees().any(|callee| callee == Callee::Func(digits)));
        assert_eq!(
            module.functions.iter().filter(|function| function.name.contains("put_digits")).count(),
            1
        );
        Program::new(module).unwrap();
    }
}
