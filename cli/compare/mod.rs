//! The figures of `kir compare`: `measure` takes them, and `text` and `html` set them out.

mod columns;
pub mod html;
mod measure;
pub mod text;

pub use measure::Bench;

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Ok,
    /// The target cannot take the program.
    Skipped,
    /// It overflowed its stack before the end.
    Overflow,
    /// It was stopped at the time limit.
    Timeout,
    /// It went past the limit on memory or output.
    Stopped,
    Disagrees,
}

/// One program on one target at one level. The fields are the columns of CSV and the keys of JSON.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub program: String,
    pub target: String,
    pub level: u8,
    pub status: Status,
    pub code_lines: Option<u64>,
    pub code_bytes: Option<u64>,
    pub executable_bytes: Option<u64>,
    pub compile_seconds: Option<f64>,
    pub run_median_seconds: Option<f64>,
    pub run_min_seconds: Option<f64>,
    pub run_max_seconds: Option<f64>,
    pub cpu_median_seconds: Option<f64>,
    pub peak_memory_bytes: Option<u64>,
    /// Each ratio is to the least among the program's rows.
    pub code_ratio: Option<f64>,
    pub executable_ratio: Option<f64>,
    pub compile_ratio: Option<f64>,
    pub run_ratio: Option<f64>,
    pub memory_ratio: Option<f64>,
    #[serde(skip)]
    pub complaint: Option<String>,
}

impl Row {
    pub fn setting(&self) -> String {
        format!("{} -O{}", self.target, self.level)
    }
}

pub struct Measured {
    pub rows: Vec<Row>,
    /// How the reference differs from what the rows were held to, if it does.
    pub reference_complaint: Option<String>,
}

pub struct Comparison {
    /// The rows of each program.
    programs: Vec<Vec<Row>>,
    repeats: u16,
}

type Figure = fn(&Row) -> Option<f64>;
type Ratio = fn(&mut Row) -> &mut Option<f64>;

const RATIOS: [(Figure, Ratio); 5] = [
    (|row| row.code_bytes.map(|bytes| bytes as f64), |row| &mut row.code_ratio),
    (|row| row.executable_bytes.map(|bytes| bytes as f64), |row| &mut row.executable_ratio),
    (|row| row.compile_seconds, |row| &mut row.compile_ratio),
    (|row| row.run_median_seconds, |row| &mut row.run_ratio),
    (|row| row.peak_memory_bytes.map(|bytes| bytes as f64), |row| &mut row.memory_ratio),
];

impl Comparison {
    pub fn new(mut programs: Vec<Vec<Row>>, repeats: u16) -> Self {
        for rows in &mut programs {
            for (figure, ratio) in RATIOS {
                let least = rows.iter().filter_map(figure).reduce(f64::min).filter(|&least| least > 0.0);
                for row in &mut *rows {
                    *ratio(row) = figure(row).zip(least).map(|(figure, least)| figure / least);
                }
            }
        }
        Self { programs, repeats }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.programs.iter().flatten()
    }

    /// For each setting, the geometric means of its ratios. A setting that lacks a figure for some
    /// program has no mean of it, since that would be a mean over other programs.
    fn means(&self) -> Vec<Row> {
        let mut means = Vec::new();
        for (index, first) in self.programs[0].iter().enumerate() {
            let mut mean = Row { target: first.target.clone(), level: first.level, ..Row::default() };
            for (_, ratio) in RATIOS {
                let logs = self.programs.iter().map(|rows| ratio(&mut rows[index].clone()).map(f64::ln));
                *ratio(&mut mean) =
                    logs.sum::<Option<f64>>().map(|sum| (sum / self.programs.len() as f64).exp());
            }
            means.push(mean);
        }
        means
    }

    /// Each program's rows under its name, and then the means if there are several programs.
    fn sections(&self) -> Vec<(String, Vec<Row>)> {
        let programs = self.programs.iter().map(|rows| (rows[0].program.clone(), rows.clone()));
        let count = self.programs.len();
        programs
            .chain((count > 1).then(|| (format!("Geometric means over {count} programs"), self.means())))
            .collect()
    }

    fn method(&self) -> String {
        let runs = match self.repeats {
            1 => "that of one run".into(),
            count => format!("the median of {count} runs, and half their range"),
        };
        format!(
            "Run time is wall time: {runs}. Each ratio is to the least in its column. \
             A target that builds no executable compiles as part of its run."
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_to_the_least_and_means_are_geometric() {
        let row = |seconds| Row { run_median_seconds: seconds, ..Row::default() };
        let programs = [[Some(1.0), Some(2.0), Some(3.0)], [Some(0.5), Some(4.0), None]];
        let comparison = Comparison::new(programs.map(|times| times.map(row).to_vec()).to_vec(), 1);
        assert_eq!(comparison.programs[1][1].run_ratio, Some(8.0));
        let means: Vec<_> =
            comparison.means().iter().map(|mean| mean.run_ratio.map(|ratio| format!("{ratio:.3}"))).collect();
        assert_eq!(means, [Some("1.000".into()), Some("4.000".into()), None]);
    }
}
