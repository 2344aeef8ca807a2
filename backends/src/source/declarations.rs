//! Writes a whole file from how its language declares things, and from a [skeleton](super::skeleton).

use kir::ir::*;

use super::function::Definition;
use super::interface::{Naming, Side};
use super::language::NamedArray;
use super::layout::spell;
use super::lines::Lines;
use super::literal::{list, rows};
use super::prelude::{imports, word_counts};
use super::skeleton::{Blanks, Record};
use super::unit::Unit;

/// In the templates `$a` is a name, and `$b` its type.
pub struct Declarations {
    pub element: fn(Element) -> &'static str,
    /// With the value `$c`.
    pub global: &'static str,
    /// With no initial values, unless `row` is None for its elements.
    pub array: fn(&Unit, NamedArray) -> String,
    /// Puts the string `$c` at the byte `$b` of an array, and how long that string may be.
    pub row: fn(Element) -> Option<&'static str>,
    pub row_bytes: usize,
    pub param: &'static str,
    pub results: fn(&[Type]) -> String,
    /// A function's first line, with its results `$b` and its parameters `$c`.
    pub head: &'static str,
    /// The statements at a function's start.
    pub start: fn(&Unit, FuncId, &Definition) -> Vec<String>,
    pub naming: Naming,
    /// The prelude's whole files, and the names that a line of them imports, if it imports any.
    pub files: fn(is_library: bool) -> Vec<&'static str>,
    pub imported: fn(&str) -> Option<&str>,
}

/// Something that is declared by itself.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Global(GlobalId),
    Array(ArrayId),
    /// Initial bytes, by their offset.
    Row(ArrayId, usize),
    Function(FuncId),
}

impl Piece {
    pub fn item(self) -> Item {
        match self {
            Self::Global(id) => Item::Global(id),
            Self::Array(id) | Self::Row(id, _) => Item::Array(id),
            Self::Function(id) => Item::Func(id),
        }
    }
}

impl Declarations {
    pub(super) fn data(&self, module: &Module) -> Vec<Piece> {
        let mut pieces: Vec<_> = module.globals.indices().map(Piece::Global).collect();
        for (id, array) in module.arrays.iter_enumerated() {
            let rows = rows(&array.initial, self.row_bytes).filter(|_| (self.row)(array.element).is_some());
            pieces.extend([Piece::Array(id)].into_iter().chain(rows.map(|(at, _)| Piece::Row(id, at))));
        }
        pieces
    }

    /// `name` is what the declaration calls the item.
    pub(super) fn declare(
        &self,
        unit @ Unit { module, .. }: &Unit,
        piece: Piece,
        name: &str,
        out: &mut Lines,
    ) {
        match piece {
            Piece::Global(id) => {
                let initial = module.globals[id].initial;
                out.add(spell(
                    self.global,
                    &[name, (self.element)(initial.ty().into()), &unit.constant(initial)],
                ));
            }
            Piece::Array(id) => out.add((self.array)(unit, NamedArray { name, item: &module.arrays[id] })),
            Piece::Row(id, at) => {
                let Array { element, initial, .. } = &module.arrays[id];
                let bytes = unit.string(&initial[at..initial.len().min(at + self.row_bytes)]);
                out.add(spell(
                    (self.row)(*element).expect("the array has rows"),
                    &[name, &at.to_string(), &bytes],
                ));
            }
            Piece::Function(id) => {
                let (function, syntax) = (Definition::new(unit, id), &unit.language.syntax);
                let own =
                    function.params_and_locals().0.iter().map(|param| self.typed(&param.name, param.ty));
                let params =
                    list(syntax.first_argument.map(|[_, declared]| declared.into()).into_iter().chain(own));
                let head = spell(self.head, &[name, &(self.results)(&module.functions[id].results), &params]);
                out.add("");
                function.write(&head, &(self.start)(unit, id, &function), &[], out);
            }
        }
    }

    fn typed(&self, name: &str, ty: Type) -> String {
        spell(self.param, &[name, (self.element)(ty.into())])
    }

    /// The parts `data` and `functions`, for a language that has all of them in one place.
    pub fn parts(&self, unit: &Unit) -> [(&'static str, Lines); 2] {
        let functions = unit.module.functions.indices().map(Piece::Function).collect();
        [("data", self.data(unit.module)), ("functions", functions)].map(|(part, pieces)| {
            let mut lines = Lines::default();
            pieces
                .into_iter()
                .for_each(|piece| self.declare(unit, piece, unit.names.of(piece.item()), &mut lines));
            (part, lines)
        })
    }

    /// The lists `globals`, `arrays`, `entry`, `initialiser`, `imports`, `functions` and `bytes`. Each record has the
    /// `item` as the code calls it, and the same as a `member`, without its owner.
    pub fn blanks(&self, unit @ Unit { module, names, .. }: &Unit) -> Blanks {
        let of_item = |item: Item| {
            let name = names.of(item);
            vec![
                ("item", name.into()),
                ("member", name.trim_start_matches(unit.language.syntax.owner).into()),
            ]
        };
        let of_data =
            |item, element| [of_item(item), vec![("type", (self.element)(element).into())]].concat();
        let mut blanks = Blanks::default();
        blanks.lists.extend([
            (
                "globals",
                module
                    .globals
                    .iter_enumerated()
                    .map(|(id, it)| of_data(Item::Global(id), it.initial.ty().into()))
                    .collect(),
            ),
            (
                "arrays",
                module
                    .arrays
                    .iter_enumerated()
                    .map(|(id, it)| of_data(Item::Array(id), it.element))
                    .collect(),
            ),
            ("entry", module.entry.map(Item::Func).map(of_item).into_iter().collect()),
            ("initialiser", module.initialiser().map(Item::Func).map(of_item).into_iter().collect()),
        ]);
        for (list, side) in
            [("imports", Side::Imports), ("functions", Side::Functions), ("bytes", Side::Bytes)]
        {
            let members = self.naming.members(module, side).into_iter();
            blanks.lists.insert(
                list,
                members
                    .map(|(item, signature, names)| {
                        [of_item(item), names, self.of_signature(&signature)].concat()
                    })
                    .collect(),
            );
        }
        blanks
    }

    /// A field whose name starts or ends with `_` has a comma on that side, unless it is empty.
    pub fn of_signature(&self, Signature { params, results }: &Signature) -> Record {
        let [(args, params), (names, typed)] = [('a', params), ('r', results)].map(|(letter, types)| {
            let names: Vec<_> = (0..types.len()).map(|index| format!("{letter}{index}")).collect();
            (
                names.join(", "),
                Vec::from_iter(names.iter().zip(types).map(|(name, &ty)| self.typed(name, ty))).join(", "),
            )
        });
        let around = |before: &str, list: &str, after: &str| {
            if list.is_empty() { String::new() } else { [before, list, after].concat() }
        };
        vec![
            ("_params", around(", ", &params, "")),
            ("_args", around(", ", &args, "")),
            ("named_results_", around("", &typed, ", ")),
            ("result_names_", around("", &names, ", ")),
            ("assignment", around("", &names, " = ")),
            ("return", if results.is_empty() { "" } else { "return " }.into()),
            ("results", (self.results)(results)),
            ("params", params),
            ("args", args),
            ("named_results", typed),
        ]
    }

    /// Adds the parts `prelude` and `imports`, with what the rest needs of them.
    pub fn file(
        &self,
        unit: &Unit,
        skeleton: &'static str,
        blanks: &Blanks,
        parts: impl IntoIterator<Item = (&'static str, Lines)>,
    ) -> Lines {
        let (filled, mut parts) = (blanks.fill(skeleton), rustc_hash::FxHashMap::from_iter(parts));
        let (mut prelude, mut imported) = (Lines::default(), Lines::default());
        let words = word_counts(filled.texts().chain(parts.values().flat_map(Lines::texts)));
        unit.prelude.needed_by(&words).iter().for_each(|kept| prelude.add(format!("{}\n", kept.text)));
        imports(&(self.files)(unit.module.entry.is_none()), prelude.texts(), self.imported)
            .into_iter()
            .for_each(|line| imported.add(line));
        parts.extend([("prelude", prelude), ("imports", imported)]);
        filled.with(parts)
    }
}
