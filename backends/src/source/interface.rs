//! A library's imports and exports, for a language that declares each with an identifier and types.

use kir::ir::*;

use super::unit::Unit;

/// It keeps an identifier within what a file's name may have.
const MAX_CHARACTERS: usize = 200;

pub struct Member<'u> {
    pub identifier: Name,
    /// What the module calls it, which is the user's text. An import has its module and a dot before that.
    pub text: String,
    /// The name of its function, extern or array in the code.
    pub item: &'u str,
    pub signature: Signature,
}

impl Member<'_> {
    /// The parameters as `declare` spells each from its name and type, with commas between.
    pub fn params(&self, declare: impl Fn(&str, Type) -> String) -> String {
        let params = self.signature.params.iter().enumerate();
        Vec::from_iter(params.map(|(index, &ty)| declare(&format!("a{index}"), ty))).join(", ")
    }

    pub fn args(&self) -> String {
        self.params(|name, _| name.into())
    }
}

pub struct Interface<'u> {
    pub imports: Vec<Member<'u>>,
    pub functions: Vec<Member<'u>>,
    pub bytes: Vec<Member<'u>>,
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

impl<'u> Interface<'u> {
    /// An identifier that `is_taken` gets a `_` after it, and one that comes twice a number.
    pub fn of(
        Unit { module, names, .. }: &'u Unit,
        style: fn(&str) -> String,
        is_taken: fn(&str) -> bool,
    ) -> Self {
        let member = |text: String, item: &'u Name, signature| Member {
            identifier: style(&text).into(),
            text,
            item,
            signature,
        };
        let import = |(id, Import { module: from, name }): (ExternId, &Import)| {
            member(format!("{from}.{name}"), &names.externs[id], module.externs[id].signature())
        };
        let function = |(function, item): (&Function, _)| {
            let text = function.export.as_ref()?.name();
            (text != INITIALISER).then(|| member(text.to_string(), item, function.signature()))
        };
        let array = |(array, item): (&Array, _)| {
            Some(member(
                array.export.as_ref()?.to_string(),
                item,
                Signature { params: Types::new(), results: Types::new() },
            ))
        };
        let mut imports: Vec<_> = module.imports().map(import).collect();
        let mut functions: Vec<_> =
            module.functions.iter().zip(&names.functions).filter_map(function).collect();
        let mut bytes: Vec<_> = module.arrays.iter().zip(&names.arrays).filter_map(array).collect();
        for mut members in [Vec::from_iter(&mut imports), functions.iter_mut().chain(&mut bytes).collect()] {
            // The names then depend on nothing that the optimiser changes, and one that needed no change is kept.
            members.sort_by_cached_key(|member| (member.identifier != member.text, member.text.clone()));
            let mut uniquer = Uniquer::new('_');
            for Member { identifier, .. } in members {
                *identifier =
                    uniquer.claim(&format!("{identifier}{}", if is_taken(identifier) { "_" } else { "" }));
            }
        }
        Self { imports, functions, bytes }
    }
}
