//! What the playground asks of the compiler. The body of a request is the program's file.

use anyhow::{Context, Result, bail, ensure};
use kir::{Diagnostic, Program};
use kir_backends::views;
use kir_driver::explain::{Explainer, Imports, Wanted};
use kir_driver::{Compiled, Cpu, FrontOptions, Language, Options, Source, page, registry};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Past this many, a text is most likely not in the language at all.
const MAX_DIAGNOSTICS: usize = 100;

/// These need the front end's `--lib`, which the playground lacks.
const LIBRARY_KINDS: [&str; 2] = ["mjs", "types"];

#[derive(Deserialize)]
pub struct Request {
    /// Its suffix gives the language.
    name: String,
    level: u8,
    regs: Option<u8>,
    quiet: bool,
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    /// Gives each target with each kind of code that it makes of a program.
    Kinds,
    /// Gives the text to edit, and the suffix of its language.
    Open,
    /// Gives the diagnostics, and unless one is an error the menus and these panes.
    Explain {
        panes: Vec<String>,
        functions: Vec<String>,
    },
    Emit {
        target: String,
        kind: String,
    },
    /// Gives a module for the console.
    Build {
        deep: bool,
    },
}

pub fn serve(Request { name, level, regs, quiet, action }: Request, file: &[u8]) -> Result<(Value, Vec<u8>)> {
    let language = Language::of(name.as_ref()).unwrap_or(Language::Kal);
    let source = Source::decode(&name, file, language).with_context(|| format!("cannot read {name}"))?;
    let front = FrontOptions { quiet, ..FrontOptions::default() };
    let options = Options { level, regs, cpu: Cpu::Baseline, ..Options::default() };
    let program = || checked(&source, source.compile(front.clone()));
    Ok(match action {
        Action::Kinds => (kinds(&program()?, &options)?, Vec::new()),
        Action::Open => match source.language {
            Language::Json => (json!({ "suffix": "kir" }), program()?.to_string().into()),
            Language::Wasm => (json!({ "suffix": "wat" }), source.into_text(false)?.text.into()),
            other => (json!({ "suffix": format!("{other:?}").to_lowercase() }), source.text.into()),
        },
        Action::Explain { panes, functions } => {
            let Compiled { program, diagnostics, .. } = source.compile(front.clone());
            // The editor counts a byte order mark, which decoding drops.
            let skipped = usize::from(file.starts_with("\u{feff}".as_bytes()));
            let placed =
                diagnostics.iter().take(MAX_DIAGNOSTICS).map(|found| placed(&source.text, skipped, found));
            let mut reply = json!({ "diagnostics": placed.collect::<Value>() });
            if let Some(program) = program {
                let imports = Imports { files: Vec::new(), options: front };
                let explainer =
                    Explainer::new(&source, imports, program, &functions, options, Wanted::Only(panes));
                match explainer {
                    Ok(explainer) => reply["stages"] = stages(explainer),
                    Err(error) => reply["problem"] = format!("{error:#}").into(),
                }
            }
            (reply, Vec::new())
        }
        Action::Emit { target, kind } => {
            (json!({}), registry::find(&target)?.emit(program()?, &options, &kind)?)
        }
        Action::Build { deep } => {
            let program = program()?;
            ensure!(program.entry.is_some(), "{}, so there is nothing to run", source.lacks_entry());
            let prepared = registry::find("wasm")?.prepare(program, &options)?;
            (json!({}), kir_backends::page_module(&prepared, deep)?)
        }
    })
}

/// Those that can be made of `program` with no outside tool. Views have their panes instead.
fn kinds(program: &Program, options: &Options) -> Result<Value> {
    let mut found = Vec::new();
    for name in registry::names() {
        let target = registry::find(&name)?;
        let kinds = target.description.emit.iter().filter(|kind| !views::KINDS.contains(&kind.as_str()));
        let made = kinds.filter(|kind| {
            !LIBRARY_KINDS.contains(&kind.as_str()) && target.emit(program.clone(), options, kind).is_ok()
        });
        found.extend(made.map(|kind| json!({ "target": name, "kind": kind })));
    }
    Ok(found.into())
}

/// The program, or its first error.
fn checked(source: &Source, compiled: Compiled) -> Result<Program> {
    let Some(error) = compiled.diagnostics.iter().find(|found| found.is_error()) else {
        return compiled.program.context("the program has errors");
    };
    let line = source.text.bytes().take(error.span.start).filter(|&byte| byte == b'\n').count() + 1;
    bail!("line {line}: {error}")
}

/// With places in UTF-16 units, as the editor counts them.
fn placed(
    text: &str,
    skipped: usize,
    Diagnostic { severity, span, message, help, .. }: &Diagnostic,
) -> Value {
    let place = |offset| skipped + text[..text.floor_char_boundary(offset)].encode_utf16().count();
    let severity = format!("{severity:?}").to_lowercase();
    json!({ "from": place(span.start), "to": place(span.end), "severity": severity, "message": message, "help": help })
}

fn stages(explainer: Explainer) -> Value {
    let targets = registry::names().iter().map(|name| explainer.target(name)).collect();
    let explanation = explainer.finish(targets);
    let markup = |pane| json!({ "frame": page::framed(pane, ""), "pieces": page::pieces(pane) });
    let filled = page::panes(&explanation).filter(|pane| !pane.parts.is_empty());
    json!({
        "menus": page::menus(&explanation),
        "notice": explanation.omission.as_ref().map(|omission| page::notice(omission, "Options")),
        "order": page::panes(&explanation).map(|pane| &*pane.id).collect::<Value>(),
        "panes": filled.map(|pane| (pane.id.clone(), markup(pane))).collect::<Map<_, _>>(),
    })
}
