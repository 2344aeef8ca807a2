//! Which functions the page shows, and which source lines. Passes renumber functions, so they are
//! known by name.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};
use html_escape::encode_text;
use kir::Program;
use kir::ir::{FuncId, Function, Loc, Module, Name};

use crate::exit::Usage;

/// What is shown of a program when no function is asked for.
const MAX_INSTRUCTIONS: usize = 2500;
const MAX_FUNCTIONS: usize = 100;

/// Source lines to show around those that code came from.
const CONTEXT_LINES: u32 = 2;
const MAX_NAMES_LISTED: usize = 2000;

#[derive(Default)]
pub struct Selection {
    /// None for the whole program.
    part: Option<Part>,
    /// HTML that says what is left out.
    pub notice: String,
}

struct Part {
    names: BTreeSet<Name>,
    lines: BTreeSet<u32>,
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

fn listed<'a>(functions: impl IntoIterator<Item = &'a Function>) -> String {
    let names: Vec<_> =
        functions.into_iter().take(MAX_NAMES_LISTED).map(|function| function.name.as_str()).collect();
    encode_text(&names.join(", ")).into()
}

impl Selection {
    pub fn new(program: &Program, asked: &[String], level: u8) -> Result<Self> {
        let chosen = match asked {
            [] => as_many_as_fit(program),
            names => names.iter().map(|name| find(program, name)).collect::<Result<_>>()?,
        };
        let mut names: BTreeSet<Name> = chosen.iter().map(|function| function.name.clone()).collect();
        if names.len() == program.functions.len() {
            return Ok(Self::default());
        }
        let mut notice = format!(
            "<details><summary>This page shows {} of {} functions. <code>--function</code> chooses others.</summary>{}</details>",
            names.len(),
            program.functions.len(),
            listed(&program.functions),
        );

        // A function that is inlined everywhere lives on only in its callers.
        let optimised = kir::optimize(program.clone(), level);
        let survivors: HashSet<_> = optimised.functions.iter().map(|function| &function.name).collect();
        let gone: Vec<_> =
            chosen.iter().copied().filter(|function| !survivors.contains(&function.name)).collect();
        let homeless: HashSet<_> = gone.iter().flat_map(|function| places(function)).collect();
        let hosts =
            optimised.functions.iter().filter(|function| places(function).any(|loc| homeless.contains(&loc)));
        let hosts: Vec<_> = hosts.filter(|host| !names.contains(&host.name)).take(chosen.len()).collect();
        if !gone.is_empty() {
            let fate = match listed(hosts.iter().copied()) {
                hosts if hosts.is_empty() => String::new(),
                hosts => format!(" What it inlines is in {hosts}, so that is shown too."),
            };
            notice += &format!("<p>The optimiser removes {}.{fate}</p>", listed(gone));
        }
        names.extend(hosts.iter().map(|host| host.name.clone()));

        let shown = program
            .functions
            .iter()
            .chain(&optimised.functions)
            .filter(|function| names.contains(&function.name));
        let near = |loc: Loc| loc.line.saturating_sub(CONTEXT_LINES)..=loc.line.saturating_add(CONTEXT_LINES);
        let lines = shown.flat_map(places).flat_map(near).collect();
        Ok(Self { part: Some(Part { names, lines }), notice })
    }

    pub fn is_whole(&self) -> bool {
        self.part.is_none()
    }

    pub fn has_line(&self, line: u32) -> bool {
        self.part.as_ref().is_none_or(|part| part.lines.contains(&line))
    }

    pub fn functions(&self, module: &Module) -> impl Iterator<Item = FuncId> {
        let is_shown = |&id: &FuncId| {
            self.part.as_ref().is_none_or(|part| part.names.contains(&module.functions[id].name))
        };
        module.functions.indices().filter(is_shown).collect::<Vec<_>>().into_iter()
    }
}

/// The first functions that fit, and always one.
fn as_many_as_fit(program: &Program) -> Vec<&Function> {
    let mut room = MAX_INSTRUCTIONS;
    let fits = |function: &&Function| room.checked_sub(function.size()).map(|left| room = left).is_some();
    let chosen: Vec<_> = program.functions.iter().filter(fits).take(MAX_FUNCTIONS).collect();
    if chosen.is_empty() { program.functions.iter().take(1).collect() } else { chosen }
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
