//! The columns of the reports that people read.

use super::{Row, Status};

pub struct Column {
    pub title: &'static str,
    figure: fn(&Row) -> Option<String>,
    pub ratio: fn(&Row) -> Option<f64>,
}

pub const COLUMNS: [Column; 6] = [
    Column { title: "Lines", figure: |row| row.code_lines.map(|lines| lines.to_string()), ratio: |_| None },
    Column { title: "Code", figure: |row| row.code_bytes.map(size), ratio: |row| row.code_ratio },
    Column {
        title: "Executable",
        figure: |row| row.executable_bytes.map(size),
        ratio: |row| row.executable_ratio,
    },
    Column {
        title: "Compile time",
        figure: |row| row.compile_seconds.map(time),
        ratio: |row| row.compile_ratio,
    },
    Column { title: "Run time", figure: run_time, ratio: |row| row.run_ratio },
    Column {
        title: "Peak memory",
        figure: |row| row.peak_memory_bytes.map(size),
        ratio: |row| row.memory_ratio,
    },
];

impl Column {
    pub fn cell(&self, row: &Row) -> String {
        match ((self.figure)(row), (self.ratio)(row).map(times)) {
            (Some(figure), Some(ratio)) => format!("{figure} {ratio:>6}"),
            (figure, ratio) => figure.or(ratio).unwrap_or("-".into()),
        }
    }
}

pub fn titles() -> impl Iterator<Item = &'static str> {
    ["Target"].into_iter().chain(COLUMNS.iter().map(|column| column.title))
}

pub fn cells(row: &Row) -> impl Iterator<Item = String> {
    [row.setting()].into_iter().chain(COLUMNS.iter().map(|column| column.cell(row)))
}

/// To three digits.
fn rounded(value: f64) -> String {
    let decimals = [9.995, 99.95].iter().filter(|&&limit| value < limit).count();
    format!("{value:.decimals$}")
}

fn times(ratio: f64) -> String {
    rounded(ratio) + "x"
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{} kB", rounded(bytes as f64 / 1e3)),
        _ => format!("{} MB", rounded(bytes as f64 / 1e6)),
    }
}

fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{} ms", rounded(seconds * 1e3)) } else { format!("{} s", rounded(seconds)) }
}

fn run_time(row: &Row) -> Option<String> {
    match row.status {
        Status::Ok => {
            let (median, range) = (row.run_median_seconds?, row.run_max_seconds? - row.run_min_seconds?);
            // One run has no range.
            let spread = (range > 0.0).then(|| format!(" ±{:.0}%", 50.0 * range / median));
            Some(time(median) + &spread.unwrap_or_default())
        }
        Status::Skipped => Some("skipped: foreign extern".into()),
        Status::Overflow => Some("stack overflow".into()),
        Status::Timeout => Some("timed out".into()),
        Status::Stopped => Some("over a limit".into()),
        Status::Disagrees => Some("DISAGREES".into()),
    }
}
