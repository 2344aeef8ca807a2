//! The pieces that the drawings share. Each name of a value is an element of the class `value`.

use std::fmt::Write;

use html_escape::{encode_double_quoted_attribute as attribute, encode_text};
use kir_backends::views::Table;

use crate::page::listing::link;

/// Of the font that `machine.css` gives drawings.
pub const CHAR_WIDTH: f64 = 7.25;

/// `text` with each value in an element `tag`, cut to `limit` characters. The piece of a value has the name of the
/// whole in `data-value`, so that they are marked together.
fn marked(text: &str, tag: &str, limit: usize) -> String {
    let end = if text.len() > limit { text.floor_char_boundary(limit - 1) } else { text.len() };
    let (mut html, mut done) = (String::new(), 0);
    for (start, _) in text[..end].match_indices('%') {
        let length = text[start + 1..]
            .find(|c: char| !c.is_ascii_alphanumeric() && !"_.'".contains(c))
            .unwrap_or(text.len() - start - 1);
        let name = &text[start..=start + length];
        let (whole, shown) = (name.split('\'').next().unwrap_or(name), &name[..name.len().min(end - start)]);
        let data =
            if shown == whole { String::new() } else { format!(r#" data-value="{}""#, attribute(whole)) };
        _ = write!(html, r#"{}<{tag} class="value"{data}>{shown}</{tag}>"#, encode_text(&text[done..start]));
        done = start + shown.len();
    }
    html + &encode_text(&text[done..end]) + if end < text.len() { "…" } else { "" }
}

pub fn html(text: &str) -> String {
    marked(text, "span", usize::MAX)
}

/// For a `<text>`. Its group needs a [`tooltip`] with all of it.
pub fn drawn(text: &str, limit: usize) -> String {
    marked(text, "tspan", limit)
}

/// For a text that [`drawn`] cuts.
pub fn tooltip_if_cut(text: &str, limit: usize) -> String {
    if text.len() > limit { tooltip(text) } else { String::new() }
}

pub fn tooltip(text: &str) -> String {
    format!("<title>{}</title>", encode_text(text))
}

/// Nothing, for a line that is not known.
pub fn line_number(line: u32) -> String {
    if line == 0 { String::new() } else { line.to_string() }
}

pub fn caption(text: &str) -> String {
    format!(r#"<p class="caption">{}</p>"#, html(text))
}

pub fn svg([x, y]: [f64; 2], [width, height]: [f64; 2], content: &str) -> String {
    let (width, height) = (width.ceil(), height.ceil());
    format!(
        r#"<svg class="exact" viewBox="{x:.0} {y:.0} {width} {height}" style="--width: {width}px">{content}</svg>"#
    )
}

/// Each of `rows` is a source line and the markup of its cells.
pub fn grid(header: &[&str], rows: impl Iterator<Item = (u32, Vec<String>)>) -> String {
    let mut html = String::from(r#"<table class="facts"><tr><th>line"#);
    header.iter().for_each(|title| html.extend(["<th>", &encode_text(title)]));
    for (line, cells) in rows {
        _ = write!(html, "<tr{}><td>{}", link(line), line_number(line));
        (0..header.len())
            .for_each(|column| html.extend(["<td>", cells.get(column).map_or("", String::as_str)]));
    }
    html + "</table>"
}

pub fn table(Table { header, rows, .. }: &Table) -> String {
    grid(header, rows.iter().map(|(loc, cells)| (loc.line, cells.iter().map(|cell| html(cell)).collect())))
}
