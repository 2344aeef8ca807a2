//! A function of loops that count and index as real programs do, which is what the optimiser gives integers, hoisted
//! checks and lanes. Its arguments are mostly small whole numbers, and now and then just miss being so.

use super::expressions::literal;
use super::state::Generator;

const NAME: &str = "indexing";
/// Around each limit that the optimiser sets for a float that it takes to be whole.
const LIMITS: &[f64] = &[67108864.0, 2147483648.0, 4294967296.0, 1125899906842624.0, 9007199254740992.0];

/// A variable that goes through an array of the length `n`.
#[derive(Clone)]
struct Counter {
    name: String,
    /// How far it stays from each end. A wild one may be anything.
    margins: Option<(i64, i64)>,
}

impl Generator {
    /// It comes before the program can take an operator or a word for its own.
    pub fn define_indexing(&mut self) {
        let loops: Vec<_> = (0..self.random.between(1, 3)).map(|_| self.index_loop(&[])).collect();
        self.text += &format!(
            "def {NAME}(a[] b[] m[][] p q) {{\n  var n = len(a), k = p, s = 0, fuel = 60;\n  {};\n  show(k); s }};\n",
            loops.join(";\n  ")
        );
        let calls = (0..4).map(|_| {
            let (arrays, p, q) = (
                self.random.pick(&["a, b", "b, a", "a, a", "m[1], m[0]"]),
                self.nearly_whole(),
                self.nearly_whole(),
            );
            format!("show({NAME}({arrays}, m, {p}, {q}));")
        });
        let calls = calls.collect::<Vec<_>>().join("\n  ");
        self.text += &format!(
            "def call_{NAME}(n) {{\n  var a[n], b[n], m[3][n], sum, zero = n * 0;\n  \
             for i = 0 to n - 1 {{ a[i] = i * 7 % 5; b[i] = n - i - 1; m[1][i] = i / 4 }};\n  {calls}\n  \
             for i = 0 to n - 1 do for r = 0 to 4 do\n    \
             sum = (sum * 31 + digest(if r < 3 then m[r][i] else if r < 4 then a[i] else b[i])) % 1000000007;\n  sum }};\n"
        );
    }

    pub fn call_indexing(&mut self) {
        let least = self.random.pick(&[5, 5, 14, 18]);
        self.text += &format!("call_{NAME}({least} + slot(getchard(), 5));\n");
    }

    /// Taking away a zero that only the run knows keeps it from being a constant, and keeps -0.
    fn nearly_whole(&mut self) -> String {
        let number = match self.random.below(10) {
            0 => self.random.pick(&[-0.0, 0.5, -0.5, 2.5, -1.0, f64::NAN, f64::INFINITY]),
            1 => {
                self.random.pick(LIMITS) * self.random.pick(&[1.0, 1.0, -1.0])
                    + self.random.between(-3, 2) as f64
            }
            _ => self.random.between(0, 6) as f64,
        };
        format!("{} - zero", literal(number))
    }

    fn index_loop(&mut self, outer: &[Counter]) -> String {
        let name = format!("i{}", outer.len());
        let (low, high) = (self.random.pick(&[0, 0, 1, 2]), self.random.pick(&[0, 0, 1, 2]));
        let last = format!("n - {}", high + 1);
        let before =
            outer.last().filter(|counter| counter.margins.is_some()).map_or("1", |counter| &counter.name);
        let (head, margins) = match self.random.below(14) {
            0..4 => (format!("for {name} = {low} to {last}"), Some((low, high))),
            4 => (format!("for {name} = {last} to {low} step -1"), Some((low, high))),
            5 => (format!("for {name} = {before} + 1 to {last}"), Some((1, high))),
            6 => (format!("for {name} = 0 to {before}"), Some((0, 0))),
            7 => (format!("for {name} = {before} * {before} to {last} step {before} + 1"), Some((0, high))),
            8 => (
                format!("for {name} = {low} to {}", self.random.pick(&["n / 2", "sqrt(n)", "n / 3 - 0.5"])),
                Some((low, 1)),
            ),
            9 => (format!("for {name} = {low}, {name} < {last} in"), Some((low, high))),
            10 => (format!("var {name} = -1, end = n in while ({name} += 1) < (end -= 1)"), Some((0, 1))),
            11 => (format!("for {name} = p to q + {}", self.random.between(0, 9)), None),
            12 => (format!("for {name} = q to p - 2 step {}", self.random.pick(&["-1", "p", "q - 3"])), None),
            _ => (format!("var {name} = p in while ({name} = {name} * 2 + 1) < q * q + n"), None),
        };
        let counters = [outer, &[Counter { name, margins }]].concat();
        let count = self.random.pick(&[1, 1, 2, 3]);
        let statements: Vec<_> = (0..count).map(|_| self.index_statement(&counters)).collect();
        let brake = if margins.is_none() { "if (fuel -= 1) < 0 then break; " } else { "" };
        format!("({head} {{ {brake}{} }})", statements.join("; "))
    }

    fn index_statement(&mut self, counters: &[Counter]) -> String {
        match self.random.below(14) {
            0..3 if counters.len() < 2 => self.index_loop(counters),
            3 => format!("s = s / 2 + {}", self.whole_number(counters, 2)),
            4 => format!("k = {}", self.whole_number(counters, 2)),
            5 => format!(
                "k = (k * {} + {}) % {}",
                self.random.pick(&[3, 16807]),
                self.whole_number(counters, 0),
                self.divisor()
            ),
            6 => {
                let sign = self.random.pick(&["<", "<=", "==", "!=", ">"]);
                let test =
                    format!("{} {sign} {}", self.whole_number(counters, 1), self.whole_number(counters, 1));
                format!(
                    "if {test} {{ {} }}",
                    if self.random.chance(20) { "break".into() } else { self.index_statement(counters) }
                )
            }
            7 | 8 => {
                let (index, end) = (self.whole_number(counters, 2), if self.misses() { "<=" } else { "<" });
                let test =
                    format!("0 <= at && at {end} n{}", if self.misses() { "" } else { " && at == at" });
                format!("{{ var at = {index}; if {test} then b[at] += {} }}", self.whole_number(counters, 1))
            }
            9 => format!("{} = {}", self.indexed_place(counters), self.whole_number(counters, 2)),
            _ => {
                let (sign, other) =
                    (self.random.pick(&["+", "-", "*", "/"]), self.random.pick(&["p", "0.5", "s"]));
                let value = format!("{} {sign} {other}", self.indexed_place(counters));
                format!("{} {} {value}", self.indexed_place(counters), self.random.pick(&["=", "+=", "-="]))
            }
        }
    }

    /// Whether to go just past an end.
    fn misses(&mut self) -> bool {
        self.may_trap && self.random.chance(15)
    }

    fn divisor(&mut self) -> &'static str {
        self.random.pick(&["n", "q", "2", "3", "8", "100", "2147483647"])
    }

    fn indexed_place(&mut self, counters: &[Counter]) -> String {
        let tame = counters.iter().rev().filter_map(|counter| Some((&counter.name, counter.margins?)));
        let nth = self.random.pick(&[0, 0, 0, 1]);
        let (name, (low, high)) =
            tame.take(nth + 1).last().map_or(("1", (1, 1)), |(name, margins)| (name, margins));
        let miss = i64::from(self.misses());
        let index = match self.random.below(14) {
            0 => format!("n - {} - {name}", 1 - low - miss),
            1 => format!("({name} + n - 1) % (n + {miss})"),
            2 => format!("{name} / {}", self.random.between(2, 3)),
            3 => format!("floor(({name} + n - {}) / 2)", 1 - 2 * miss),
            4 => format!("{name} * {name} % n"),
            5 if miss > 0 => self.whole_number(counters, 1),
            6..10 => format!("{name} + {}", self.random.pick(&[high + miss, -low - miss])),
            _ => name.into(),
        };
        match self.random.below(6) {
            0 => format!("m[{name} % 3][{index}]"),
            1 => format!("m[{}][{index}]", self.random.below(3)),
            _ => format!("{}[{index}]", self.random.pick(&["a", "b"])),
        }
    }

    /// It is one, and may be -0, as long as the arguments are.
    fn whole_number(&mut self, counters: &[Counter], depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.random.chance(80)) else {
            let own = self.random.pick(counters).name;
            return self.random.pick(&[&own, &own, &own, "n", "k", "p", "q", "1", "2", "-3"]).into();
        };
        let operand = self.whole_number(counters, depth);
        match self.random.below(9) {
            0 => format!("-({operand})"),
            1 | 2 => format!("({operand} % {})", self.divisor()),
            3 => format!("{}({operand} / {})", self.random.pick(&["floor", "trunc", "ceil"]), self.divisor()),
            _ => format!(
                "({operand} {} {})",
                self.random.pick(&["+", "-", "*"]),
                self.whole_number(counters, depth)
            ),
        }
    }
}
