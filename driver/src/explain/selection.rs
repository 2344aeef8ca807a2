//! Which functions are shown, and which source lines. Passes renumber functions, so they are
//! known by name.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};
use kir::Program;
use kir::ir::{FuncId, Function, Loc, Module, Name};
use kir_backends::Usage;

use super::values::{Drawing, Omission, Part};

/// What is shown of a program when no function is asked for.
const MAX_INSTRUCTIONS: usize = 2500;
const MAX_FUNCTIONS: usize = 100;

/// Source lines to show around those that code came from.
const CONTEXT_LINES: u32 = 2;

/// Drawings make a page large, and so only this many functions get them.
const MAX_DRAWN_FUNCTIONS: usize = 40;

#[derive(Default)]
pub struct Selection {
    /// None for the whole program.
    part: Option<Chosen>,
}

struct Chosen {
    names: BTreeSet<Name>,
    /// None if no function of the source is left out.
    lines: Option<BTreeSet<u32>>,
}

fn places(function: &Function) -> impl Iterator<Item = Loc> {
    let terminators = function.blocks.iter().map(|block| block.terminator_loc);
    function
        .insts()
        .map(|inst| inst.loc)
        .chain(terminators)
        .chain([function.loc])
        .filter(|loc| loc.is_known())
}

fn listed<'a>(functions: impl IntoIterator<Item = &'a Function>) -> Vec<String> {
    functions.into_iter().map(|function| function.name.to_string()).collect()
}

impl Selection {
    /// `hides_runtime` leaves out the functions that come from no source line, unless they are asked for.
    pub fn new(
        program: &Program,
        optimised: &Program,
        asked: &[String],
        hides_runtime: bool,
    ) -> Result<(Self, Option<Omission>)> {
        let own: Vec<_> =
            program.functions.iter().filter(|function| !hides_runtime || function.loc.is_known()).collect();
        let chosen = match asked {
            [] => as_many_as_fit(&own),
            names => names.iter().map(|name| find(program, name)).collect::<Result<_>>()?,
        };
        let mut names: BTreeSet<Name> = chosen.iter().map(|function| function.name.clone()).collect();
        if names.len() == program.functions.len() {
            return Ok((Self::default(), None));
        }

        // A function that is inlined everywhere lives on only in its callers.
        let survivors: HashSet<_> = optimised.functions.iter().map(|function| &function.name).collect();
        let gone: Vec<_> =
            chosen.iter().copied().filter(|function| !survivors.contains(&function.name)).collect();
        let homeless: HashSet<_> = gone.iter().flat_map(|function| places(function)).collect();
        let hosts =
            optimised.functions.iter().filter(|function| places(function).any(|loc| homeless.contains(&loc)));
        let hosts: Vec<_> = hosts.filter(|host| !names.contains(&host.name)).take(chosen.len()).collect();
        let omission = Omission {
            shown_count: names.len(),
            functions: listed(&program.functions),
            removed: listed(gone),
            hosts: listed(hosts.iter().copied()),
        };
        names.extend(hosts.iter().map(|host| host.name.clone()));

        let shown = program
            .functions
            .iter()
            .chain(&optimised.functions)
            .filter(|function| names.contains(&function.name));
        let near = |loc: Loc| loc.line.saturating_sub(CONTEXT_LINES)..=loc.line.saturating_add(CONTEXT_LINES);
        let has_all_own = own.iter().all(|function| names.contains(&function.name));
        let lines = (!has_all_own).then(|| shown.flat_map(places).flat_map(near).collect());
        Ok((Self { part: Some(Chosen { names, lines }) }, Some(omission)))
    }

    pub fn is_whole(&self) -> bool {
        self.part.is_none()
    }

    pub fn has_line(&self, line: u32) -> bool {
        self.part.as_ref().and_then(|part| part.lines.as_ref()).is_none_or(|lines| lines.contains(&line))
    }

    pub fn functions(&self, module: &Module) -> impl Iterator<Item = FuncId> {
        let is_shown = |&id: &FuncId| {
            self.part.as_ref().is_none_or(|part| part.names.contains(&module.functions[id].name))
        };
        module.functions.indices().filter(is_shown).collect::<Vec<_>>().into_iter()
    }

    /// The functions of `legalised` that hold the code which is shown of `optimised`. The legaliser may move
    /// some into a new function, and what it takes from the library has no locations.
    pub fn after_legalising(&self, optimised: &Module, legalised: &Module) -> Vec<FuncId> {
        let name = |id: FuncId| &optimised.functions[id].name;
        let old: HashSet<_> = optimised.functions.indices().map(name).collect();
        let shown: HashSet<_> = self.functions(optimised).map(name).collect();
        let is_shown = |function: &Function| match old.contains(&function.name) {
            true => shown.contains(&function.name),
            false => places(function).any(|loc| self.has_line(loc.line)),
        };
        legalised.functions.indices().filter(|&id| is_shown(&legalised.functions[id])).collect()
    }
}

/// A drawing of each of `functions`, or of the first if they are many.
pub fn figures(module: &Module, functions: &[FuncId], mut draw: impl FnMut(FuncId) -> Drawing) -> Vec<Part> {
    let (drawn, rest) = functions.split_at(functions.len().min(MAX_DRAWN_FUNCTIONS));
    let figure =
        |&id: &FuncId| Part::Figure { function: module.functions[id].name.to_string(), drawing: draw(id) };
    let note = format!("{} more functions are not drawn. Name them to see them.", rest.len());
    drawn.iter().map(figure).chain((!rest.is_empty()).then_some(Part::Note(note))).collect()
}

/// The first functions that fit, and always one.
fn as_many_as_fit<'p>(functions: &[&'p Function]) -> Vec<&'p Function> {
    let mut room = MAX_INSTRUCTIONS;
    let fits = |function: &&Function| room.checked_sub(function.size()).map(|left| room = left).is_some();
    let chosen: Vec<_> = functions.iter().copied().filter(fits).take(MAX_FUNCTIONS).collect();
    if chosen.is_empty() { functions.iter().copied().take(1).collect() } else { chosen }
}

fn find<'p>(program: &'p Program, name: &str) -> Result<&'p Function> {
    let name = name.strip_prefix('@').unwrap_or(name);
    if let Some(function) = program.functions.iter().find(|function| function.name == name) {
        return Ok(function);
    }
    let names = program.functions.iter().map(|function| function.name.as_str());
    let hint =
        kir::closest_name(name, names).map_or(String::new(), |meant| format!("; did you mean `{meant}`?"));
    bail!(Usage(format!("the program has no function `{}`{hint}", kir::abridge(name))))
}
