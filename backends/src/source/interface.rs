//! The names of a library's imports and exports, in a language that gives each an identifier.

use kir::ir::*;

use super::prelude::has_word;
use super::skeleton::Record;

/// It keeps an identifier within what a file's name may have.
const MAX_CHARACTERS: usize = 200;

pub struct Naming {
    pub style: fn(&str) -> String,
    /// Lists of the identifiers that get a `_` after them. One that comes twice gets a number.
    pub taken: &'static [&'static str],
    /// Spells the user's text.
    pub quote: fn(&str) -> String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Imports,
    Functions,
    Bytes,
}

impl Naming {
    /// Each comes with its `identifier`, and in quotes its `name`, its `module` if it is an import, and both as its `text`.
    pub(super) fn members(&self, module: &Module, side: Side) -> Vec<(Item, Signature, Record)> {
        let mut all: Vec<(Item, Signature, &str, &str)> = Vec::new();
        if side == Side::Imports {
            all.extend(
                module.imports().map(|(id, it)| {
                    (Item::Extern(id), module.externs[id].signature(), &*it.module, &*it.name)
                }),
            );
        } else {
            for (id, function) in module.functions.iter_enumerated() {
                let name = function.export.as_ref().map(Export::name).filter(|&name| name != INITIALISER);
                all.extend(name.map(|name| (Item::Func(id), function.signature(), "", name.as_str())));
            }
            let none = || Signature { params: Types::new(), results: Types::new() };
            all.extend(
                module
                    .arrays
                    .iter_enumerated()
                    .filter_map(|(id, it)| Some((Item::Array(id), none(), "", it.export.as_deref()?))),
            );
        }
        let text = |from: &str, name: &str| {
            if side == Side::Imports { format!("{from}.{name}") } else { name.into() }
        };
        // The names then depend on nothing that the optimiser changes, and one that needs no change is kept.
        all.sort_by_cached_key(|&(_, _, from, name)| ((self.style)(name) != name, text(from, name)));
        let mut uniquer = Uniquer::new('_');
        let member = |(item, signature, from, name): (Item, _, _, _)| {
            let wanted = (self.style)(&text(from, name));
            let suffix = if self.taken.iter().any(|list| has_word(list, &wanted)) { "_" } else { "" };
            let identifier = ("identifier", uniquer.claim(&(wanted + suffix)).to_string());
            let quoted = [("module", from), ("name", name), ("text", &text(from, name))]
                .map(|(field, text)| (field, (self.quote)(text)));
            (item, signature, [identifier].into_iter().chain(quoted).collect())
        };
        all.into_iter()
            .map(member)
            .filter(|(item, ..)| matches!(item, Item::Array(_)) == (side == Side::Bytes))
            .collect()
    }
}

/// `words_like_this`, unless `text` is an identifier already.
pub fn snake_case(text: &str) -> String {
    let kept = text.chars().take(MAX_CHARACTERS).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    let kept = String::from_iter(kept);
    match kept.trim_start_matches('_') {
        rest if rest.starts_with(|c: char| c.is_ascii_alphabetic()) => rest.into(),
        rest => format!("x{rest}"),
    }
}

/// `wordsLikeThis`.
pub fn camel_case(text: &str) -> String {
    let snake = snake_case(text);
    let mut words = snake.split('_').filter(|word| !word.is_empty());
    words.next().map(String::from).into_iter().chain(words.map(capitalised)).collect()
}

/// The word is ASCII, and not empty.
pub fn capitalised(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}
