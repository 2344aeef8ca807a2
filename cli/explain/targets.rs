//! A pane for each target that emits text.
//!
//! Each is asked for debug information, which says where its lines came from and is then hidden. The
//! program's functions are shown, and the runtime around them is folded away.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use kir::Program;
use kir::ir::Function;
use kir_backends::{Options, registry};

use super::listing::{self, Line, leading_number};
use super::selection::Selection;
use super::{Pane, note};
use crate::parallel;

/// Above this many instructions, LLVM's own optimiser would keep the user waiting.
const MAX_SIZE_FOR_LLVM: usize = 20_000;

/// How to read one kind of `--emit`.
struct Format {
    kind: &'static str,
    title: &'static str,
    /// Takes the debug information out of the text.
    locate: fn(&str) -> Vec<Line>,
    /// The symbol, if a function starts on this line.
    opens: fn(&str) -> Option<&str>,
    closes: fn(&str) -> bool,
}

const FORMATS: &[Format] = &[
    Format {
        kind: "c",
        title: "C",
        locate: locate_c,
        opens: |line| {
            line.strip_suffix('{').filter(|_| !line.starts_with(' '))?.rsplit_once('(')?.0.rsplit(' ').next()
        },
        closes: |line| line == "}",
    },
    Format {
        kind: "ll",
        title: "LLVM IR",
        locate: locate_llvm,
        opens: |line| {
            Some(line.strip_prefix("define ")?.split_once('@')?.1.split_once('(')?.0.trim_matches('"'))
        },
        closes: |line| line == "}",
    },
    Format {
        kind: "asm",
        title: "x86-64",
        locate: locate_assembly,
        opens: |line| line.strip_suffix(':').filter(|label| !label.starts_with(['.', ' ', '\t'])),
        closes: |line| line.is_empty() || line.trim_start().starts_with(".size"),
    },
    Format {
        kind: "wat",
        title: "WebAssembly",
        locate: unlocated,
        opens: |line| line.strip_prefix("  (func $")?.split(' ').next(),
        closes: |line| line == "  )",
    },
    Format {
        kind: "lua",
        title: "Lua",
        locate: unlocated,
        opens: |line| Some(line.strip_prefix("function ")?.split_once('(')?.0.rsplit_once("_f")?.0),
        closes: |line| line == "end",
    },
];

/// For a kind that we do not know, which is shown as it is.
const OTHER: Format = Format { kind: "", title: "", locate: unlocated, opens: |_| None, closes: |_| true };

pub fn panes(program: &Program, selection: &Selection, options: &Options) -> Result<Vec<Pane>> {
    let mut panes = Vec::new();
    let pane = |name: &String| {
        pane(name, program, selection, options).unwrap_or_else(|error| {
            Some(Pane::new(name, name, "This target has no code to show.", note(format!("{error:#}"))))
        })
    };
    parallel::for_each(&registry::names(), pane, |_, pane| {
        panes.extend(pane);
        Ok(())
    })?;
    Ok(panes)
}

/// None for a target that only runs programs.
fn pane(name: &str, program: &Program, selection: &Selection, options: &Options) -> Result<Option<Pane>> {
    let target = registry::find(name)?;
    let kinds = &target.description.emit;
    let Some(default_kind) = kinds.first() else { return Ok(None) };
    let known = FORMATS.iter().find(|format| kinds.iter().any(|kind| kind == format.kind));
    let (format, kind) = known.map_or((&OTHER, default_kind.as_str()), |format| (format, format.kind));

    let is_slow =
        kind == "ll" && program.functions.iter().map(Function::size).sum::<usize>() > MAX_SIZE_FOR_LLVM;
    let options = Options { debug: true, level: if is_slow { 0 } else { options.level }, ..options.clone() };
    target.accepts(program)?;
    let code = String::from_utf8(target.emit_prepared(
        &target.legalise(program.clone(), &options)?,
        &options,
        kind,
    )?);
    let code = code.ok().with_context(|| format!("the {name} target emits {kind}, which is not text"))?;

    let shown = selection.functions(program).map(|id| spelling(&program.functions[id].name)).collect();
    let (functions, rest) = split((format.locate)(&code), format, &shown);
    let mut html = if is_slow {
        note("The program is large, so this is before LLVM's own optimiser.")
    } else {
        String::new()
    };
    if known.is_none() {
        html += &listing::render(format.kind, &rest);
    } else {
        html += &listing::render(format.kind, &functions);
        if selection.is_whole() {
            let (count, code) = (rest.len(), listing::render(format.kind, &rest));
            html += &format!(
                "<details><summary>The runtime, data and declarations: {count} lines</summary>{code}</details>"
            );
        }
    }
    let is_ours = known.is_some() && ["c", "llvm", "x64", "wasm", "lua"].contains(&name);
    let about = format!("kbackend --target {name} --emit {kind}");
    Ok(Some(Pane::new(name, if is_ours { format.title } else { name }, &about, html)))
}

/// What is left of a function's name in every target's symbol for it.
fn spelling(name: &str) -> String {
    name.replace('.', "_")
}

/// The lines of the functions that are `shown`, and all the others.
fn split(lines: Vec<Line>, format: &Format, shown: &HashSet<String>) -> (Vec<Line>, Vec<Line>) {
    let has_places = |lines: &[Line]| lines.iter().any(|line| line.source != 0);
    let is_located = has_places(&lines);
    let (mut functions, mut rest) = (Vec::new(), Vec::<Line>::new());
    for run in lines.split_inclusive(|line| (format.closes)(&line.text)) {
        let start = run.iter().position(|line| {
            let symbol = (format.opens)(&line.text).map(spelling);
            symbol.is_some_and(|symbol| {
                shown.contains(&symbol) || symbol.strip_prefix("k_").is_some_and(|name| shown.contains(name))
            })
        });
        // C's own `main` has the name of one of ours, but no place in the source.
        let start = start.filter(|&start| !is_located || has_places(&run[start..]));
        let (before, function) = run.split_at(start.unwrap_or(run.len()));
        rest.extend_from_slice(before);
        functions.extend(function.iter().cloned().chain(start.map(|_| Line::default())));
    }
    for lines in [&mut functions, &mut rest] {
        lines.dedup_by(|a, b| a.text.is_empty() && b.text.is_empty());
    }
    (functions, rest)
}

fn unlocated(code: &str) -> Vec<Line> {
    code.lines().map(|line| Line::new(line, 0)).collect()
}

/// `#line` numbers the next line, and the count goes on from there.
fn locate_c(code: &str) -> Vec<Line> {
    let mut next = None;
    let mut lines = Vec::new();
    for line in code.lines() {
        match line.strip_prefix("#line ") {
            Some(place) => next = leading_number(place),
            None => {
                let is_code = !matches!(line.trim(), "" | "}");
                lines.push(Line::new(line, next.filter(|_| is_code).unwrap_or(0)));
                next = next.map(|number| number + 1);
            }
        }
    }
    lines
}

/// `!dbg !N` names a node of metadata, and those are listed at the end.
fn locate_llvm(code: &str) -> Vec<Line> {
    let place = |node: &str| {
        let (name, fields) = node.strip_prefix('!')?.split_once(" = ")?;
        Some((leading_number(name)?, leading_number(fields.split_once("line: ")?.1)?))
    };
    let places: HashMap<u32, u32> = code.lines().filter_map(place).collect();
    let is_shown = |line: &&str| !line.starts_with('!') && !line.trim_start().starts_with("#dbg_");
    let locate = |line: &str| match line.rsplit_once(" !dbg !") {
        Some((code, node)) => {
            let source = leading_number(node).and_then(|node| places.get(&node)).copied().unwrap_or(0);
            Line::new(
                &format!("{}{}", code.trim_end_matches(','), if node.ends_with('{') { " {" } else { "" }),
                source,
            )
        }
        None => Line::new(line, 0),
    };
    code.lines().filter(is_shown).map(locate).collect()
}

/// `.loc FILE LINE` holds for the instructions up to the next, or the end of the function.
fn locate_assembly(code: &str) -> Vec<Line> {
    let mut source = 0;
    let mut lines = Vec::new();
    for line in code.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [".loc", _, number, ..] => source = leading_number(number).unwrap_or(0),
            [".file", ..] => {}
            [directive, ..] if directive.starts_with(".cfi_") => {}
            [word, ..] if !word.starts_with(['.', '#']) && !word.ends_with(':') => {
                lines.push(Line::new(line, source))
            }
            ref words => {
                if matches!(words, [] | [".size", ..]) {
                    source = 0;
                }
                lines.push(Line::new(line, 0));
            }
        }
    }
    lines
}
