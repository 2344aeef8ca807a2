//! `print`, `printf`, `readd` and `random`.

use super::state::{Generator, Shape};

pub const SHAPES: &[(usize, Shape)] =
    &[(1, Generator::printing), (1, Generator::reading), (1, Generator::chance)];

/// About what writing or reading one number takes.
const NUMBER_STEPS: i64 = 400;

/// The ends and the near misses of numbers.
const ODD_INPUTS: &[&str] =
    &["1e", "2E+", "-", ".", "-.5", "5.", "inf", "-Infinity", "infi", "NaN", "1e999", "0e5", "007"];

impl Generator {
    pub fn printing(&mut self, depth: u32) -> String {
        if self.body.is_pure {
            return self.store(depth);
        }
        self.spend(NUMBER_STEPS);
        if self.random.chance(40) && self.is_free("printf") {
            return self.formatted(depth);
        }
        let name = if self.random.chance(30) && self.is_free("print") { "print" } else { "println" };
        let args: Vec<_> = (0..self.random.between(0, 3))
            .map(|_| if self.random.chance(50) { self.any_array() } else { self.expression(depth) })
            .collect();
        format!("{name}({})", args.join(", "))
    }

    fn formatted(&mut self, depth: u32) -> String {
        let (mut format, mut args) = (String::new(), String::new());
        for _ in 0..self.random.between(1, 2) {
            let conversion = self.random.pick(&['d', 'f', 'f', 'c', 's']);
            let flags = self.random.pick(&["", "", "-", "0", "-0"]);
            let (width, precision) = (
                self.random.pick(&["", "1", "3", "12"]),
                self.random.pick(&["", "", ".", ".0", ".2", ".20"]),
            );
            format += &format!(
                "%{flags}{width}{precision}{conversion}{}",
                self.random.pick(&["|", " ", "%%", "\\n", ""])
            );
            let value = if conversion == 's' { self.array_of_rank(1) } else { self.expression(depth) };
            args += &format!(", {value}");
        }
        format!("printf(\"{format}\"{args})")
    }

    fn reading(&mut self, depth: u32) -> String {
        if self.body.is_pure || self.random.chance(40) {
            return self.expression(depth);
        }
        self.spend(NUMBER_STEPS);
        "readd()".into()
    }

    fn chance(&mut self, depth: u32) -> String {
        self.spend(15);
        match self.random.below(4) {
            0 => format!("seed({})", self.expression(depth)),
            1 => self.random.pick(&["'a'", r"'\n'", r"'\''", "'\"'", "'#'"]).into(),
            _ => "random()".into(),
        }
    }

    /// Input for a program that reads numbers.
    pub fn numbers_as_text(&mut self) -> Vec<u8> {
        let mut text = String::new();
        while text.len() < 4096 {
            text += &match self.random.below(10) {
                0 => self.random.pick(ODD_INPUTS).into(),
                1..4 => format!("{:e}", self.random.float()),
                4..7 => format!("{:+.3}", self.random.between(-99_999, 99_999) as f64 / 77.0),
                _ => self.random.between(-9, 999).to_string(),
            };
            text += self.random.pick(&[" ", " ", "\n", ",", ", ", "\r\n", "\t"]);
        }
        text.into()
    }
}
