//! The comparison as one offline page, with a bar chart for each column that has ratios.

use html_escape::encode_text;
use kir_runtime::wasm::THEME_CSS;

use super::columns::{self, COLUMNS, Column};
use super::{Comparison, Row};

const READING: &str = "A star marks the best of each column. The bars have a logarithmic scale, on which ten times as \
    much is always one step longer, so a slow target does not flatten the others. A run includes starting its engine, \
    and for a short program that is most of the time and memory of a target that needs Node or Java.";

pub fn page(comparison: &Comparison) -> String {
    let mut body = String::new();
    for (title, rows) in comparison.sections() {
        let charts: String = COLUMNS.iter().filter_map(|column| chart(column, &rows)).collect();
        let (title, table, complaints) = (encode_text(&title), table(&rows), complaints(&rows));
        body += &format!("<h2>{title}</h2>\n{table}{complaints}<div class=\"charts\">\n{charts}</div>\n");
    }
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>KIR targets compared</title>\n\
         <style>\n{THEME_CSS}{}</style>\n<main>\n<h1>KIR targets compared</h1>\n<p>{}</p>\n<p>{READING}</p>\n{body}</main>\n</html>\n",
        include_str!("page.css"),
        comparison.method(),
    )
}

/// The attribute that marks the row with the least ratio.
fn mark(column: &Column, row: &Row, rows: &[Row]) -> &'static str {
    let least = rows.iter().filter_map(column.ratio).reduce(f64::min);
    if least.is_some() && (column.ratio)(row) == least { " class=\"best\"" } else { "" }
}

fn table(rows: &[Row]) -> String {
    let head: String = columns::titles().map(|title| format!("<th>{title}</th>")).collect();
    let line = |row: &Row| {
        let cell = |column| format!("<td{}>{}</td>", mark(column, row, rows), encode_text(&column.cell(row)));
        let cells: String = COLUMNS.iter().map(cell).collect();
        format!("<tr><th scope=\"row\">{}</th>{cells}</tr>\n", encode_text(&row.setting()))
    };
    let body: String = rows.iter().map(line).collect();
    format!("<div class=\"table\" tabindex=\"0\"><table>\n<tr>{head}</tr>\n{body}</table></div>\n")
}

fn complaints(rows: &[Row]) -> String {
    let complaint = |row: &Row| Some(format!("{}: {}", row.setting(), row.complaint.as_ref()?));
    rows.iter().filter_map(complaint).map(|text| format!("<pre>{}</pre>\n", encode_text(&text))).collect()
}

fn chart(column: &Column, rows: &[Row]) -> Option<String> {
    // The least has a bar too, as long as a doubling.
    let length = |ratio: f64| ratio.log2() + 1.0;
    let longest = length(rows.iter().filter_map(column.ratio).reduce(f64::max)?);
    let bar = |row: &Row| {
        format!(
            "<span>{}</span><span class=\"bar level{}\" style=\"width: {:.1}%\"></span><span{}>{}</span>\n",
            encode_text(&row.setting()),
            row.level,
            (column.ratio)(row).map_or(0.0, |ratio| 100.0 * length(ratio) / longest),
            mark(column, row, rows),
            encode_text(&column.cell(row)),
        )
    };
    let bars: String = rows.iter().map(bar).collect();
    Some(format!("<figure><figcaption>{}</figcaption>\n<div>{bars}</div></figure>\n", column.title))
}
