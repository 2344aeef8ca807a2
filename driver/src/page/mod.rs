//! The stages as HTML: the page of `kir explain`, which is one file that needs no network, and the parts of it that
//! the playground shows.
//!
//! Whatever came from a source line carries `data-line`, which is all that `stages.js` needs to link the
//! panes. Every text goes through `listing` or is escaped where it is written.

mod graph;
mod layers;
mod listing;
mod machine;

use crate::explain::{Drawing, Explanation, Omission, Pane, Part};
use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};
use kir_runtime::wasm::THEME_CSS;

const TEMPLATE: &str = include_str!("page.html");
// `playground/build.mjs` takes these files too.
const STYLE: &str = concat!(include_str!("page.css"), include_str!("machine.css"));
const SCRIPT: &str =
    concat!(include_str!("address.js"), include_str!("colour.js"), include_str!("stages.js"));
const ARROWHEAD: &str = include_str!("arrowhead.svg");

const MAX_NAMES_LISTED: usize = 2000;

pub fn page(title: &str, level: u8, explanation: &Explanation) -> String {
    fill(TEMPLATE, |placeholder| match placeholder {
        "title" => text(title).into(),
        "machine" => crate::registry::OWN_MACHINE.into(),
        "level" => level.to_string(),
        "menus" => menus(explanation),
        "notice" => {
            explanation.omission.iter().map(|omission| notice(omission, "<code>--function</code>")).collect()
        }
        "sections" => [&explanation.source].into_iter().chain(panes(explanation)).map(section).collect(),
        "arrowhead" => ARROWHEAD.into(),
        "style" => [THEME_CSS, STYLE].concat(),
        "script" => SCRIPT.into(),
        other => unreachable!("the template has no {other}"),
    })
}

/// All but the source.
pub fn panes(explanation: &Explanation) -> impl Iterator<Item = &Pane> {
    explanation.groups.iter().flat_map(|(_, panes)| panes)
}

/// A menu for each group, with a button that opens or closes each of its panes.
pub fn menus(explanation: &Explanation) -> String {
    let menu = |(name, panes): &(String, Vec<Pane>)| {
        let buttons: String = panes.iter().map(button).collect();
        format!("<details class=\"menu\"><summary>{}</summary><div>{buttons}</div></details>\n", text(name))
    };
    explanation.groups.iter().map(menu).collect()
}

/// Replaces each `{{NAME}}` in one pass, so that the user's text is never taken for one.
fn fill(template: &str, value: impl Fn(&str) -> String) -> String {
    let parts = template.split("{{").map(|part| match part.split_once("}}") {
        Some((name, rest)) => value(name) + rest,
        None => part.into(),
    });
    parts.collect()
}

/// `chooser` is the markup for the option that names functions.
pub fn notice(Omission { shown_count, functions, removed, hosts }: &Omission, chooser: &str) -> String {
    let listed = |names: &[String]| text(&names[..names.len().min(MAX_NAMES_LISTED)].join(", ")).into_owned();
    let fate = (!hosts.is_empty())
        .then(|| format!(" What it inlines is in {}, so that is shown too.", listed(hosts)));
    let removal = (!removed.is_empty())
        .then(|| format!(" The optimiser removes {}.{}", listed(removed), fate.unwrap_or_default()));
    format!(
        "<details><summary>This page shows {shown_count} of {} functions, and {chooser} chooses others.{}</summary>{}</details>",
        functions.len(),
        removal.unwrap_or_default(),
        listed(functions),
    )
}

fn button(pane: &Pane) -> String {
    format!(r#"<button type="button" data-pane="{}">{}</button>"#, attribute(&pane.id), text(&pane.title))
}

fn section(pane: &Pane) -> String {
    framed(pane, &pieces(pane).concat())
}

/// The elements of a pane's body. They come apart so that the playground can keep those that have not changed.
pub fn pieces(pane: &Pane) -> Vec<String> {
    let about = format!("<p class=\"about\">{}</p>", text(&pane.about));
    let pieces = pane.parts.iter().flat_map(|each| match each {
        Part::Code(code) => listing::blocks(code),
        other => vec![part(other)],
    });
    [about].into_iter().chain(pieces).collect()
}

pub fn framed(pane: &Pane, body: &str) -> String {
    let (id, title) = (attribute(&pane.id), text(&pane.title));
    let label = attribute(&pane.title);
    let close = (pane.id != "source")
        .then(|| format!(r#"<button type="button" data-pane="{id}" aria-label="Close {label}">✕</button>"#));
    let header = format!("<header><h2>{title}</h2>{}</header>", close.unwrap_or_default());
    let step = |part: &Part| match part {
        Part::Pass { name, .. } => format!(r#"<button type="button">{name}</button>"#),
        _ => String::new(),
    };
    let mut steps: String = pane.parts.iter().map(step).collect();
    if !steps.is_empty() {
        steps = format!(r#"<div class="steps" role="toolbar" aria-label="Passes">{steps}</div>"#);
    }
    let body = format!(r#"<div class="body" tabindex="0" role="group" aria-label="{label}">{body}</div>"#);
    format!("<section id=\"pane-{id}\" hidden>{header}{steps}{body}</section>\n")
}

fn part(part: &Part) -> String {
    match part {
        Part::Note(message) => listing::note(message),
        Part::Code(code) => listing::render(code),
        Part::Folded { summary, code } => {
            format!("<details><summary>{}</summary>{}</details>", text(summary), listing::render(code))
        }
        Part::Pass { name, summary, added, removed, changes } => {
            let heading = format!("<h3>{name} <ins>+{added}</ins> <del>−{removed}</del></h3>");
            let (summary, changes) = (text(summary), listing::render(changes));
            format!("<article data-pass=\"{name}\">{heading}<p>{summary}.</p>{changes}</article>")
        }
        Part::Figure { function, drawing } => {
            let drawing = match drawing {
                Drawing::Graph(graph) => graph::draw(graph),
                Drawing::Tiles(code) => listing::render(code),
                Drawing::Dependences(regions) => machine::dependences(regions),
                Drawing::Schedules(regions) => machine::schedules(regions),
                Drawing::Liveness(rounds) => machine::liveness(rounds),
                Drawing::Interference(rounds) => machine::interference(rounds),
                Drawing::Colouring(rounds) => machine::colouring(rounds),
            };
            format!("<figure><h3>@{}</h3>{drawing}</figure>", text(function))
        }
    }
}
