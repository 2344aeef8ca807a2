//! The comparison as a table, Markdown, CSV or JSON. File names are the user's, and stay text in each.

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};

use super::columns::{self, COLUMNS};
use super::{Comparison, Row};

pub fn table(comparison: &Comparison) -> String {
    let mut report = String::new();
    for (title, rows) in comparison.sections() {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(columns::titles())
            .add_rows(rows.iter().map(columns::cells));
        table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        report += &format!("{}\n{}\n\n", title.replace(char::is_control, "?"), table.trim_fmt());
    }
    report + &comparison.method() + "\n"
}

fn markdown_text(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => format!("\\{c}"),
        _ if c.is_control() || matches!(c, '<' | '>' | '&') => format!("&#{};", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

pub fn markdown(comparison: &Comparison) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut report = String::new();
    for (title, rows) in comparison.sections() {
        report += &format!("### {}\n\n", markdown_text(&title));
        report += &line(columns::titles().map(String::from).collect());
        report += &format!("| --- |{}\n", " ---: |".repeat(COLUMNS.len()));
        report.extend(
            rows.iter().map(|row| line(columns::cells(row).map(|cell| markdown_text(&cell)).collect())),
        );
        report += "\n";
    }
    report + &comparison.method() + "\n"
}

pub fn csv(comparison: &Comparison) -> Result<String> {
    // A spreadsheet would take such a cell for a formula. With `./`, a path is still the same path.
    let defuse = |text: &str, prefix| match text.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("{prefix}{text}"),
        false => text.to_owned(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in comparison.rows() {
        writer.serialize(Row {
            program: defuse(&row.program, "./"),
            target: defuse(&row.target, "'"),
            ..row.clone()
        })?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn json(comparison: &Comparison) -> Result<String> {
    Ok(serde_json::to_string_pretty(&comparison.rows().collect::<Vec<_>>())? + "\n")
}
