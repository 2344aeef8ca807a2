//! Spreads a large program over several classes, since each has 65,535 constants and 64 kB of code for its fields.
//!
//! What does not fit in `Code` goes into inner classes. Its name is then like `_part1.k_name`, which is right anywhere.

use kir::ir::*;
use rustc_hash::FxHashSet;

use crate::source::literal::rows;
use crate::source::{Lines, Unit};

/// Bytes in one string. A class holds a string of up to 65,535, and some of ours take two.
pub(super) const ROW: usize = 16_384;

/// The rest of the 65,535 is for the prelude and the last function.
const MAX_CONSTANTS: usize = 45_000;
const MAX_FIELDS: usize = 2000;

/// An item, or a row of an array's initial bytes by its offset.
type Piece = (Item, Option<usize>);

pub(super) struct Classes(Vec<Vec<(Piece, Name)>>);

/// What a class needs so far, counted generously.
#[derive(Default)]
struct Load {
    fields: usize,
    constants: usize,
    items: FxHashSet<Item>,
    numbers: FxHashSet<u64>,
}

impl Load {
    fn name(&mut self, item: Item) {
        self.constants += 4 * usize::from(self.items.insert(item));
    }

    fn add(&mut self, module: &Module, item: Item) {
        self.name(item);
        let Item::Func(id) = item else {
            return (self.fields, self.constants) = (self.fields + 1, self.constants + 4);
        };
        let function = &module.functions[id];
        function.for_each_item(&mut |item| self.name(item));
        function.for_each_operand(|operand| {
            let key = operand.as_const().map(|value| value.bits().rotate_left(2) ^ value.ty() as u64);
            self.constants += 2 * usize::from(key.is_some_and(|key| self.numbers.insert(key)));
        });
        for block in &function.blocks {
            self.constants +=
                if let Terminator::Trap(trap) = &block.terminator { 2 + trap.reason.len() / 1000 } else { 0 };
            for inst in &block.insts {
                self.constants += match &inst.kind {
                    InstKind::PutC { .. } => 1,
                    InstKind::LoadBytes { offset, .. } => usize::from(*offset > 30_000),
                    InstKind::StoreBytes(store) => usize::from(store.offset > 30_000),
                    InstKind::Call(call) if call.dsts.len() > 1 => 4 * call.dsts.len(),
                    _ => 0,
                };
            }
        }
    }
}

impl Classes {
    /// Also renames the items that are not in the first class.
    pub fn assign(unit: &mut Unit) -> Self {
        let module = unit.module;
        let of_array = |(id, array): (ArrayId, &Array)| {
            Vec::from_iter(
                [None]
                    .into_iter()
                    .chain(rows(&array.initial, ROW).map(|(at, _)| Some(at)))
                    .map(|row| (Item::Array(id), row)),
            )
        };
        let pieces = (module.globals.indices().map(|id| (Item::Global(id), None)))
            .chain(module.arrays.iter_enumerated().flat_map(of_array))
            .chain(module.functions.indices().map(|id| (Item::Func(id), None)));
        let (mut classes, mut load) = (vec![Vec::new()], Load::default());
        // The ways in and out of a library have their constants there too.
        module.imports().for_each(|_| load.constants += 8);
        for piece @ (item, row) in pieces {
            if load.constants > MAX_CONSTANTS || load.fields > MAX_FIELDS {
                classes.push(Vec::new());
                load = Load::default();
            }
            load.add(module, item);
            let (name, number) = (unit.names.of_mut(item), classes.len() - 1);
            // A class is not yet in its field while its own initialisers run.
            classes[number].push((piece, name.trim_start_matches(&format!("_part{number}.")).into()));
            if number > 0 && row.is_none() {
                *name = format!("_part{number}.{name}").into();
            }
        }
        Self(classes)
    }

    /// A field's initialiser runs in the order of the text, and each class is made as soon as it is declared.
    pub fn write(&self, declare: impl Fn(Piece, &str, &mut Lines)) -> Lines {
        let mut out = Lines::default();
        for (number, pieces) in self.0.iter().enumerate() {
            let mut members = Lines::default();
            pieces.iter().for_each(|(piece, name)| declare(*piece, name, &mut members));
            if number == 0 {
                out.append(members);
            } else {
                out.add(format!(
                    "\nfinal Part{number} _part{number} = new Part{number}();\n\nfinal class Part{number} {{"
                ));
                out.append(members.indented("  "));
                out.add("}");
            }
        }
        out
    }
}
