//! The runtime, which is written in KIR, and the part of it that a program needs.

use anyhow::Result;
use index_vec::{IndexVec, index_vec};
use kir::Program;
use kir::ir::{FuncId, InstKind, Item, Mentions, Module};
use kir_runtime::wasm::{BEAT, ENDING, LIBRARY, THROWING};

use super::spelling::TAKES;

/// What is to run the module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    /// Any engine that has WASI.
    Wasi,
    /// Our script for Node. The memory is shared, so that another thread can save the output when a signal comes.
    Node,
    /// Our ES module, which makes an error of a trap.
    Library,
    /// Our web page, which gets the output at each beat.
    Page,
}

/// The routines that any function may call, and those that hosts call. Only a page's runtime has `beat`.
const ALWAYS: [&str; 10] = [
    "beat",
    "start",
    "flush",
    "exit",
    "trap",
    "fail",
    "stack_overflow",
    "index_out_of_range",
    "division_by_zero",
    "bad_reference",
];

/// A program's extern whose name starts so is the routine of that name.
pub const SYSTEM_PREFIX: &str = "system.";

pub fn module(host: Host) -> Result<Program> {
    let text = match host {
        Host::Wasi | Host::Node => [LIBRARY, ENDING].concat(),
        Host::Library => [LIBRARY, THROWING].concat(),
        Host::Page => [LIBRARY, ENDING, BEAT].concat(),
    };
    let runtime = kir::parse(&text).expect("the runtime is valid KIR");
    Ok(kir::legalise::legalise(runtime, &TAKES)?)
}

/// The routine that does an instruction, if one does.
pub fn routine_for<R>(inst: &InstKind<R>) -> Option<&'static str> {
    match inst {
        InstKind::GetC { .. } => Some("getc"),
        InstKind::PutC { .. } => Some("putc"),
        InstKind::Copy(_) => Some("copy"),
        InstKind::Fill(_) => Some("fill"),
        InstKind::Grow { .. } => Some("grow"),
        _ => None,
    }
}

/// Which of the runtime's functions go into the program's module.
pub fn needed(runtime: &Module, program: &Module) -> IndexVec<FuncId, bool> {
    let mut names: rustc_hash::FxHashSet<&str> = ALWAYS.into_iter().collect();
    for function in &program.functions {
        names.extend(function.insts().filter_map(|inst| routine_for(&inst.kind)));
    }
    names.extend(
        program.externs.iter().map(|item| item.name.as_str()).filter(|name| name.starts_with(SYSTEM_PREFIX)),
    );

    let mut is_needed = index_vec![false; runtime.functions.len()];
    let mut pending: Vec<_> = runtime
        .functions
        .indices()
        .filter(|&id| names.contains(runtime.functions[id].name.as_str()))
        .collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_needed[id], true) {
            runtime.functions[id].for_each_item(&mut |item| {
                if let Item::Func(callee) = item {
                    pending.push(callee);
                }
            });
        }
    }
    is_needed
}
