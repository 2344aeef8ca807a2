//! The page of `kir explain`: one file that needs no network, with a pane for each stage.
//!
//! Whatever came from a source line carries `data-line`, which is all that `page.js` needs to link the
//! panes. Every text goes through [`listing`] or is escaped where it is written.

mod flow;
mod layers;
mod listing;
mod machine;
mod passes;
mod selection;
mod targets;

use anyhow::Result;
use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};
use kfront::kaleidoscope::{dump_ast, dump_tokens};
use kir::Program;
use kir::ir::FuncId;
use kir_backends::Options;

use self::listing::Line;
use self::selection::Selection;
use crate::source::{self, Language, Source};

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// Drawings take long to lay out, and so only this many functions get them.
const MAX_DRAWN_FUNCTIONS: usize = 40;

struct Pane {
    /// How the page's address names it.
    id: String,
    title: String,
    /// A sentence for a reader who meets this stage for the first time.
    about: String,
    html: String,
}

impl Pane {
    fn new(id: &str, title: &str, about: &str, html: String) -> Self {
        Self { id: id.into(), title: title.into(), about: about.into(), html }
    }

    fn button(&self) -> String {
        format!(r#"<button type="button" data-pane="{}">{}</button>"#, attribute(&self.id), text(&self.title))
    }

    fn section(&self) -> String {
        let (id, title, about) = (attribute(&self.id), text(&self.title), text(&self.about));
        let header = format!("<header><h2>{title}</h2><p>{about}</p></header>");
        format!(
            "<section id=\"pane-{id}\" hidden>{header}<div class=\"body\">{}</div></section>\n",
            self.html
        )
    }
}

fn note(message: impl AsRef<str>) -> String {
    format!("<p class=\"note\">{}</p>", text(message.as_ref()))
}

/// The program, with locations in the text that the page shows, even if that is KIR made from another file.
pub fn compile(source: &Source, options: kfront::Options) -> Result<Program> {
    let program = source::compile(source, options.clone())?;
    if source.language != Language::Kir {
        return Ok(program);
    }
    let unplaced = source.text.lines().map(|line| match line.trim_start().strip_prefix("source") {
        Some(path) if path.trim_start().starts_with('"') => "\n".into(),
        _ => Line::located(line).text + "\n",
    });
    source::compile(&Source { text: unplaced.collect(), ..source.clone() }, options)
}

pub fn page(source: &Source, program: Program, functions: &[String], options: Options) -> Result<String> {
    let selection = Selection::new(&program, functions, options.level)?;
    let written =
        selection.functions(&program).map(|id| kir::text::print_function(&program, &program.functions[id]));
    let written = listing::render("kir", &listing::located(&written.collect::<Vec<_>>().join("\n")));
    let about = "What the front end makes: mutable registers, in blocks that each end in a jump.";
    let mut front = syntax(source, &selection);
    front.push(Pane::new("kir", "KIR", about, written));

    let (optimised, optimiser) = passes::run(program, &selection, options.level);
    let draw = |draw: &dyn Fn(FuncId) -> String| figures(&optimised, &selection, draw);
    let groups = [
        ("Front end", front),
        ("Optimiser", optimiser),
        ("Graphs", flow::panes(&optimised, draw)),
        ("Steps of x64", machine::panes(&optimised, &options, draw)),
        ("Targets", targets::panes(&optimised, &selection, &options)?),
    ];

    let about = "Choose a line, here or in any pane, to see what came of it.";
    let mut sections = Pane::new("source", "Source", about, source_listing(source, &selection)).section();
    let mut buttons = String::new();
    for (name, panes) in &groups {
        let group: String = panes.iter().map(Pane::button).collect();
        buttons += &format!("<fieldset><legend>{name}</legend>{group}</fieldset>\n");
        sections.extend(panes.iter().map(Pane::section));
    }
    Ok(fill(TEMPLATE, |placeholder| match placeholder {
        "title" => text(&source.name).into(),
        "level" => options.level.to_string(),
        "buttons" => buttons.clone(),
        "notice" => selection.notice.clone(),
        "sections" => sections.clone(),
        "style" => STYLE.into(),
        "script" => SCRIPT.into(),
        other => unreachable!("the template has no {other}"),
    }))
}

/// Replaces each `{{NAME}}` in one pass, so that the user's text is never taken for one.
fn fill(template: &str, value: impl Fn(&str) -> String) -> String {
    let parts = template.split("{{").map(|part| match part.split_once("}}") {
        Some((name, rest)) => value(name) + rest,
        None => part.into(),
    });
    parts.collect()
}

fn source_listing(source: &Source, selection: &Selection) -> String {
    let mut lines = Vec::new();
    for (text, number) in source.text.lines().zip(1..) {
        if selection.has_line(number) {
            lines.push(Line::new(text, number));
        } else if number == 1 || selection.has_line(number - 1) {
            lines.push(Line::gap());
        }
    }
    listing::render(if source.language == Language::Kal { "kal" } else { "kir" }, &lines)
}

/// Only Kaleidoscope has tokens and a tree.
fn syntax(source: &Source, selection: &Selection) -> Vec<Pane> {
    if source.language != Language::Kal {
        return Vec::new();
    }
    let pane = |id, title, about, lines: &mut dyn Iterator<Item = Line>| {
        let lines: Vec<_> = lines.filter(|line| selection.has_line(line.source)).collect();
        Pane::new(id, title, about, listing::render("kal", &lines))
    };
    let (tokens, tree) =
        (dump_tokens(&source.text).unwrap_or_default(), dump_ast(&source.text).unwrap_or_default());
    let token = |line| Line::new(line, listing::leading_number(line).unwrap_or(0));
    vec![
        pane(
            "tokens",
            "Tokens",
            "The lexer cuts the text into words, each with its place.",
            &mut tokens.lines().map(token),
        ),
        pane(
            "tree",
            "Syntax tree",
            "The parser groups the tokens by precedence.",
            &mut tree.lines().map(Line::located),
        ),
    ]
}

/// A drawing of each function that is shown, below its name.
fn figures(program: &Program, selection: &Selection, draw: &dyn Fn(FuncId) -> String) -> String {
    let mut functions = selection.functions(program);
    let figure =
        |id: FuncId| format!("<figure><h3>@{}</h3>{}</figure>", text(&program.functions[id].name), draw(id));
    let figures: String = functions.by_ref().take(MAX_DRAWN_FUNCTIONS).map(figure).collect();
    match functions.count() {
        0 => figures,
        more => {
            figures
                + &note(format!("{more} more functions are not drawn. Choose among them with --function."))
        }
    }
}
