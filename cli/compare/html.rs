//! The comparison as one offline page, with a bar chart for each column that has ratios.

use html_escape::encode_text;

use super::columns::{self, COLUMNS, Column};
use super::{Comparison, Row};

const CHART_WIDTH: f64 = 480.0;
const LABEL_WIDTH: f64 = 84.0;
const MAX_BAR_LENGTH: f64 = 240.0;
const ROW_HEIGHT: usize = 20;

pub fn page(comparison: &Comparison) -> String {
    let mut body = String::new();
    for (title, rows) in comparison.sections() {
        let charts: String = COLUMNS.iter().rev().filter_map(|column| chart(column, &rows)).collect();
        body += &format!(
            "<h2>{}</h2>\n{}<div class=\"charts\">\n{charts}</div>\n",
            encode_text(&title),
            table(&rows)
        );
    }
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>KIR targets compared</title>\n\
         <style>\n{}</style>\n<h1>KIR targets compared</h1>\n<p>{}</p>\n{body}</html>\n",
        include_str!("page.css"),
        comparison.method(),
    )
}

fn table(rows: &[Row]) -> String {
    let head: String = columns::titles().map(|title| format!("<th>{title}</th>")).collect();
    let cells =
        |row| columns::cells(row).map(|cell| format!("<td>{}</td>", encode_text(&cell))).collect::<String>();
    let body: String = rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect();
    format!("<table>\n<tr>{head}</tr>\n{body}</table>\n")
}

fn chart(column: &Column, rows: &[Row]) -> Option<String> {
    let greatest = rows.iter().filter_map(column.ratio).reduce(f64::max)?;
    let mut bars = String::new();
    for (index, row) in rows.iter().enumerate() {
        let top = index * ROW_HEIGHT;
        let length = (column.ratio)(row).map_or(0.0, |ratio| (ratio / greatest * MAX_BAR_LENGTH).max(1.0));
        bars += &format!(
            "<g transform=\"translate({LABEL_WIDTH} {top})\"><text x=\"-6\" y=\"14\" text-anchor=\"end\">{}</text>\
             <rect class=\"level{}\" y=\"3\" width=\"{length:.1}\" height=\"14\"/><text x=\"{:.1}\" y=\"14\">{}</text></g>\n",
            encode_text(&row.setting()),
            row.level,
            length + 6.0,
            column.cell(row),
        );
    }
    let (title, height) = (column.title, rows.len() * ROW_HEIGHT);
    Some(format!(
        "<figure><figcaption>{title}</figcaption>\n\
         <svg viewBox=\"0 0 {CHART_WIDTH} {height}\" role=\"img\" aria-label=\"{title}\">\n{bars}</svg></figure>\n"
    ))
}
