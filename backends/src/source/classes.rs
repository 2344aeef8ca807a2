//! Deals out a large program's items, for a language that limits how much one class may declare and mention.

use kir::ir::*;
use rustc_hash::FxHashSet;

use super::declarations::{Declarations, Piece};
use super::layout::spell;
use super::lines::Lines;
use super::unit::Unit;

/// The items that do not fit the program's own class go into inner ones. In the templates, `$a` is the number of one.
pub struct Classes {
    /// A class ends once it is past either. A *constant* is an entry as the JVM counts them, and a *field* any piece
    /// but a function.
    pub max_constants: usize,
    pub max_fields: usize,
    /// What goes before the name of a member.
    pub owner: &'static str,
    pub around: [&'static str; 2],
}

impl Classes {
    /// Declares all the data and functions, and renames those of inner classes.
    pub fn members(&self, declarations: &Declarations, unit: &mut Unit) -> Lines {
        let functions = unit.module.functions.indices().map(Piece::Function);
        let classes = self.deal(unit.module, declarations.data(unit.module).into_iter().chain(functions));
        let spelled = |template, number: usize| spell(template, &[&number.to_string()]);
        for (number, pieces) in classes.iter().enumerate().skip(1) {
            for piece in pieces.iter().filter(|piece| !matches!(piece, Piece::Row(..))) {
                unit.names.of_mut(piece.item()).insert_str(0, &spelled(self.owner, number));
            }
        }
        let mut out = Lines::default();
        for (number, pieces) in classes.into_iter().enumerate() {
            // A class is not yet in its field while its own fields are set.
            let (owner, mut members) = (spelled(self.owner, number), Lines::default());
            for piece in pieces {
                let name = unit.names.of(piece.item()).trim_start_matches(&owner);
                declarations.declare(unit, piece, name, &mut members);
            }
            if number == 0 {
                out = members;
            } else {
                out.add(spelled(self.around[0], number));
                out.append(members.indented(unit.language.syntax.indent));
                out.add(self.around[1]);
            }
        }
        out
    }

    fn deal(&self, module: &Module, pieces: impl Iterator<Item = Piece>) -> Vec<Vec<Piece>> {
        let mut classes = vec![Vec::new()];
        // The ways out of a library are in the first class.
        let mut load = Load { constants: 8 * module.imports().count(), ..Load::default() };
        for piece in pieces {
            if load.constants > self.max_constants || load.fields > self.max_fields {
                classes.push(Vec::new());
                load = Load::default();
            }
            load.add(module, piece.item());
            classes.last_mut().expect("there is a class").push(piece);
        }
        classes
    }
}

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
