//! The panes of the source and of the front end.

use std::borrow::Cow;

use anyhow::{Context, Result};
use kfront::kaleidoscope::{dump_ast, dump_tokens};
use kir::Program;

use super::line::{self, Line};
use super::selection::Selection;
use super::values::{Code, Pane, Part, Wanted};
use crate::{File, FrontOptions, Language, Source};

/// What a Kaleidoscope program has imported, and how it was compiled.
#[derive(Default)]
pub struct Imports {
    pub files: Vec<File>,
    pub options: FrontOptions,
}

/// The text to show, and the program with its locations in that text. KIR may have been made from another
/// file, whose locations it then has. JSON is shown as the KIR that it stands for.
pub fn relocated(source: &Source, program: Program) -> Result<(Cow<'_, Source>, Program)> {
    let as_kir = |text| Source::of_text(&source.name, text, Language::Kir);
    let shown = match source.language {
        Language::Kal | Language::Eir | Language::Wasm | Language::Wat => {
            return Ok((Cow::Borrowed(source), program));
        }
        Language::Kir => Cow::Borrowed(source),
        Language::Json => Cow::Owned(as_kir(program.to_string())),
    };
    let unplaced = shown.text.lines().map(|line| match line.trim_start().strip_prefix("source") {
        Some(path) if path.trim_start().starts_with('"') => "\n".into(),
        _ => Line::located(line).text + "\n",
    });
    let program = as_kir(unplaced.collect()).compile(Default::default()).program;
    Ok((shown, program.context("the program cannot be read without its locations")?))
}

/// Imported files follow, with the numbers that the program's locations give their lines.
pub fn source_pane(source: &Source, imports: &Imports, selection: &Selection) -> Pane {
    let mut lines = Vec::new();
    let imported = imports.files.iter().map(|file| (Some(&file.name), &*file.text, file.first_line));
    for (name, text, first_line) in [(None, &*source.text, 1)].into_iter().chain(imported) {
        let heading = name.map(|name| format!("{name}, whose line 1 is line {first_line} here"));
        lines.extend(heading.map(|text| Line { text, ..Line::gap() }));
        for (text, number) in text.lines().zip(first_line..) {
            if selection.has_line(number) {
                lines.push(Line::new(text, number));
            } else if number == first_line || selection.has_line(number - 1) {
                lines.push(Line::gap());
            }
        }
    }
    let language = match source.language {
        Language::Kal => "kal",
        Language::Wat => "wat",
        Language::Eir => "eir",
        _ => "kir",
    };
    let about = "Choose a line, here or in any pane, to see what came of it.";
    Pane::new("source", "Source", about, [Part::Code(Code { language, lines })])
}

pub fn panes(
    source: &Source,
    imports: &Imports,
    program: &Program,
    selection: &Selection,
    wanted: &Wanted,
) -> Vec<Pane> {
    let mut panes = if source.language == Language::Kal {
        syntax(source, imports, selection, wanted)
    } else {
        Vec::new()
    };
    let about = "What the front end makes: mutable registers, in blocks that each end in a jump.";
    panes.push(wanted.pane("kir", "KIR", about, || {
        let lines = line::joined(selection.functions(program).map(|id| line::of_function(program, id)));
        [Part::Code(Code { language: "kir", lines })]
    }));
    panes
}

fn syntax(source: &Source, imports: &Imports, selection: &Selection, wanted: &Wanted) -> Vec<Pane> {
    let (text, options) =
        (&source.text, &FrontOptions { path: Some(source.name.clone()), ..imports.options.clone() });
    let shown = |dump: String, read: fn(&str) -> Line| {
        let lines = dump.lines().map(read).filter(|line| selection.has_line(line.source)).collect();
        [Part::Code(Code { language: "kal", lines })]
    };
    let token = |line: &str| Line::new(line, line::leading_number(line).unwrap_or(0));
    let tokens = || shown(dump_tokens(text, options).text.unwrap_or_default(), token);
    let tree = || shown(dump_ast(text, options).text.unwrap_or_default(), Line::located);
    vec![
        wanted.pane("tokens", "Tokens", "The lexer cuts the text into words, each with its place.", tokens),
        wanted.pane("tree", "Syntax tree", "The parser groups the tokens by precedence.", tree),
    ]
}
