//! The imports and exports of a library, in a language whose functions are values.

use kir::ir::*;

use super::layout::spell;
use super::lines::Lines;
use super::literal::list;
use super::unit::Unit;

/// How a language joins a library to its user. The user's names come as quoted strings.
pub struct Members {
    pub quote: fn(&str) -> String,
    /// Convert the value `$a` of a type.
    pub from_user: fn(Type) -> &'static str,
    pub to_user: fn(Type) -> &'static str,
    /// A function with the parameters `$a` that makes the call `$b`, which has no result, one or several. It keeps
    /// those in the variables `$c`, and returns `$d`.
    pub functions: [&'static str; 3],
    /// Makes `$a` the function `$b`, which calls `supplied`: the import `$d` of the module `$c`.
    pub import: &'static str,
    /// Make the function or the array `$b` the member `$a`.
    pub function: &'static str,
    pub bytes: &'static str,
}

impl Members {
    /// A function that converts its arguments by the first of `ways`, and the results of `callee` by the second.
    pub fn converting(
        &self,
        callee: &str,
        signature: &Signature,
        ways: [fn(Type) -> &'static str; 2],
    ) -> String {
        let sides = [('a', &signature.params, ways[0]), ('r', &signature.results, ways[1])];
        let [(params, args), (results, given)] = sides.map(|(letter, types, way)| {
            let names: Vec<_> = (0..types.len()).map(|index| format!("{letter}{index}")).collect();
            (list(&names), list(names.iter().zip(types).map(|(name, &ty)| spell(way(ty), &[name]))))
        });
        spell(
            self.functions[signature.results.len().min(2)],
            &[&params, &format!("{callee}({args})"), &results, &given],
        )
    }

    /// The imports, and the exported arrays.
    pub fn of_data(&self, Unit { module, names, .. }: &Unit, out: &mut Lines) {
        for (id, import) in module.imports() {
            let function =
                self.converting("supplied", &module.externs[id].signature(), [self.to_user, self.from_user]);
            let [from, name] = [&import.module, &import.name].map(|text| (self.quote)(text));
            out.add(spell(self.import, &[&names.externs[id], &function, &from, &name]));
        }
        for (array, name) in module.arrays.iter().zip(&names.arrays) {
            array.export.iter().for_each(|export| out.add(spell(self.bytes, &[&(self.quote)(export), name])));
        }
    }

    /// All the members, for a language in which they can follow the functions.
    pub fn of_all(&self, unit: &Unit) -> Lines {
        let mut out = Lines::default();
        self.of_data(unit, &mut out);
        unit.module.functions.indices().for_each(|id| self.of_function(unit, id, &mut out));
        out
    }

    pub fn of_function(&self, unit: &Unit, id: FuncId, out: &mut Lines) {
        let function = &unit.module.functions[id];
        let name = function.export.as_ref().map(Export::name);
        if let Some(name) = name.filter(|&name| name != INITIALISER && unit.module.entry.is_none()) {
            let value = self.converting(
                &unit.names.functions[id],
                &function.signature(),
                [self.from_user, self.to_user],
            );
            out.add(spell(self.function, &[&(self.quote)(name), &value]));
        }
    }
}
