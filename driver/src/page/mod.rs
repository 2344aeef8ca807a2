//! The page of `kir explain`: one file that needs no network, with a pane for each stage that the driver gives.
//!
//! Whatever came from a source line carries `data-line`, which is all that `page.js` needs to link the
//! panes. Every text goes through [`listing`] or is escaped where it is written.

mod graph;
mod listing;
mod machine;

use crate::explain::{Drawing, Explanation, Omission, Pane, Part};
use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = concat!(include_str!("page.css"), include_str!("machine.css"));
const SCRIPT: &str = include_str!("page.js");

const MAX_NAMES_LISTED: usize = 2000;

pub fn page(title: &str, level: u8, Explanation { source, groups, omission }: &Explanation) -> String {
    let group = |(name, panes): &(String, Vec<Pane>)| {
        format!(
            "<fieldset><legend>{name}</legend>{}</fieldset>\n",
            panes.iter().map(button).collect::<String>()
        )
    };
    fill(TEMPLATE, |placeholder| match placeholder {
        "title" => text(title).into(),
        "machine" => crate::registry::OWN_MACHINE.into(),
        "level" => level.to_string(),
        "buttons" => groups.iter().map(group).collect(),
        "notice" => omission.iter().map(notice).collect(),
        "sections" => {
            [source].into_iter().chain(groups.iter().flat_map(|(_, panes)| panes)).map(section).collect()
        }
        "style" => STYLE.into(),
        "script" => SCRIPT.into(),
        other => unreachable!("the template has no {other}"),
    })
}

/// Replaces each `{{NAME}}` in one pass, so that the user's text is never taken for one.
fn fill(template: &str, value: impl Fn(&str) -> String) -> String {
    let parts = template.split("{{").map(|part| match part.split_once("}}") {
        Some((name, rest)) => value(name) + rest,
        None => part.into(),
    });
    parts.collect()
}

fn notice(Omission { shown_count, functions, removed, hosts }: &Omission) -> String {
    let listed = |names: &[String]| text(&names[..names.len().min(MAX_NAMES_LISTED)].join(", ")).into_owned();
    let mut html = format!(
        "<details><summary>This page shows {shown_count} of {} functions. <code>--function</code> chooses others.</summary>{}</details>",
        functions.len(),
        listed(functions),
    );
    if !removed.is_empty() {
        let fate = (!hosts.is_empty())
            .then(|| format!(" What it inlines is in {}, so that is shown too.", listed(hosts)));
        html += &format!("<p>The optimiser removes {}.{}</p>", listed(removed), fate.unwrap_or_default());
    }
    html
}

fn button(pane: &Pane) -> String {
    format!(r#"<button type="button" data-pane="{}">{}</button>"#, attribute(&pane.id), text(&pane.title))
}

fn section(pane: &Pane) -> String {
    let (id, title, about) = (attribute(&pane.id), text(&pane.title), text(&pane.about));
    let (header, body): (_, String) =
        (format!("<header><h2>{title}</h2><p>{about}</p></header>"), pane.parts.iter().map(part).collect());
    format!("<section id=\"pane-{id}\" hidden>{header}<div class=\"body\">{body}</div></section>\n")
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
