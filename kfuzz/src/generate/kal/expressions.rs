//! Expressions. Each is a primary or stands in parentheses, so any can be an operand of any other.

use kir::ir::Type;
use kir::ops::{BinaryOp, PORTABLE_EXTERNS};

use super::state::{Callable, Function, Generator, Shape};
use crate::generate::budget::MAX_REPEATS;
use crate::generate::counters::Counter;

pub const SHOW_STEPS: i64 = 30;

pub const SHAPES: &[(usize, Shape)] = &[
    (10, Generator::arithmetic),
    (2, Generator::chain),
    (3, Generator::near_identity),
    (2, Generator::remainder),
    (2, Generator::unary),
    (3, Generator::condition),
    (4, Generator::conditional),
    (5, Generator::library_call),
    (1, Generator::maths_call),
    (4, Generator::call),
    (3, Generator::own_operator),
    (2, Generator::repetition),
    (3, Generator::assignment),
    (2, Generator::observation),
    (1, Generator::input_or_output),
    (1, Generator::for_loop),
    (2, |this, depth| format!("({} : {})", this.statement(depth), this.expression(depth))),
    (2, |this, depth| this.with_variables(|this| this.expression(depth + 1))),
];

const ARITHMETIC: &[&str] = &["+", "+", "+", "-", "-", "*", "*", "/", "%"];
const COMPARISONS: &[&str] = &["<", "<", "<", ">", "<=", ">=", "==", "!="];

/// Uses only operators whose meaning a program cannot change.
pub fn literal(value: f64) -> String {
    if value.is_nan() {
        "sqrt(0 - 1)".into()
    } else if value.is_sign_negative() && value == 0.0 {
        "(0 * (0 - 1))".into()
    } else if value.is_sign_negative() {
        format!("(0 - {})", literal(-value))
    } else if value.is_infinite() {
        "(1e308 * 10)".into()
    } else {
        let text = format!("{value:?}");
        text.strip_suffix(".0").unwrap_or(&text).into()
    }
}

impl Generator {
    pub fn atom(&mut self) -> String {
        let names = if self.random.chance(75) { &self.body.variables } else { &self.body.counters };
        match self.random.pick_any(names) {
            Some(name) if self.random.chance(80) => name.clone(),
            _ => literal(self.random.float()),
        }
    }

    pub fn expression(&mut self, depth: u32) -> String {
        if depth == 0 || self.body.room < -3 || self.random.chance(12) {
            return self.atom();
        }
        self.body.room -= 1;
        self.spend(3);
        let shape = self.random.pick(&self.menu);
        shape(self, depth - 1)
    }

    /// An expression that is there for its effect.
    pub fn statement(&mut self, depth: u32) -> String {
        self.body.room -= 1;
        let inner = depth.saturating_sub(1);
        if self.is_extended && self.random.chance(50) {
            return self.extended_statement(depth);
        }
        match self.random.below(if depth == 0 || self.body.room < 0 { 5 } else { 12 }) {
            0..3 => self.assignment(depth.min(2)),
            3 => self.rotation(),
            4 | 5 => self.observation(depth),
            6..9 => self.for_loop(inner),
            9 => format!(
                "({} {} {})",
                self.condition(1),
                self.random.pick(&["&&", "||"]),
                self.statement(inner)
            ),
            _ => format!(
                "(if {} then {} else {})",
                self.condition(1),
                self.statement(inner),
                self.statement(inner)
            ),
        }
    }

    /// Declares a few variables around what `fill` makes.
    pub fn with_variables(&mut self, fill: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.body.variables.len();
        let mut declarations = Vec::new();
        for _ in 0..self.random.between(1, 3) {
            let name = format!("v{}", self.random.below(outer + 3));
            let initial =
                if self.random.chance(80) { format!(" = {}", self.expression(1)) } else { String::new() };
            declarations.push(format!("{name}{initial}"));
            self.body.variables.push(name);
        }
        let body = fill(self);
        self.body.variables.truncate(outer);
        format!("(var {} in {body})", declarations.join(", "))
    }

    /// A value that depends on every variable, and that no NaN swallows.
    pub fn summary(&mut self) -> String {
        let mut names = self.body.variables.clone();
        names.sort();
        names.dedup();
        self.spend(SHOW_STEPS * names.len() as i64);
        if names.is_empty() {
            return self.atom();
        }
        let terms = names.iter().zip(1..).map(|(name, weight)| format!("digest({name}) * {weight}"));
        format!("({})", terms.collect::<Vec<_>>().join(" + "))
    }

    fn either_way(&mut self, op: &str, a: String, b: String) -> String {
        if self.random.chance(65) { format!("({a} {op} {b})") } else { format!("({b} {op} {a})") }
    }

    fn arithmetic(&mut self, depth: u32) -> String {
        format!("({} {} {})", self.expression(depth), self.random.pick(ARITHMETIC), self.expression(depth))
    }

    /// Operators without parentheses, so that precedence and grouping count.
    fn chain(&mut self, depth: u32) -> String {
        let mut chain = self.expression(depth);
        for _ in 0..self.random.between(2, 4) {
            let ops = self.random.pick(&[ARITHMETIC, ARITHMETIC, ARITHMETIC, COMPARISONS, &["&&", "||"]]);
            chain += &format!(" {} {}", self.random.pick(ops), self.atom());
        }
        format!("({chain})")
    }

    /// `x + 0`, `x * 1`, `x - x` and the like, of which only some are what they seem.
    fn near_identity(&mut self, depth: u32) -> String {
        let (op, x) = (self.random.pick(ARITHMETIC), self.expression(depth));
        let other = match self.random.below(8) {
            0 if depth == 0 => x.clone(),
            1 => literal(self.random.edge_float()),
            _ => literal(self.random.pick(&[0.0, 0.0, -0.0, 1.0, -1.0, 2.0])),
        };
        self.either_way(op, x, other)
    }

    /// What programs write for want of integers.
    fn remainder(&mut self, depth: u32) -> String {
        let (x, divisor) = (self.expression(depth), literal(self.random.divisor() as f64));
        match self.random.below(4) {
            0 => format!("floor({x} / {divisor})"),
            1 => format!("({x} % {divisor} == 0)"),
            2 => format!("fmod(floor({x}), {divisor})"),
            _ => format!("({x} % {divisor})"),
        }
    }

    fn unary(&mut self, depth: u32) -> String {
        format!("({}{})", self.random.pick(&["-", "-", "!"]), self.expression(depth))
    }

    pub fn condition(&mut self, depth: u32) -> String {
        self.spend(3);
        match self.random.below(if depth == 0 { 6 } else { 11 }) {
            0 => self.expression(depth),
            1..6 => format!("({} {} {})", self.expression(depth), self.random.pick(COMPARISONS), self.atom()),
            6 => format!("(!{})", self.condition(depth - 1)),
            7..9 => {
                let op = self.random.pick(&["&&", "&&", "||", "||", "*", "+", "-"]);
                format!("({} {op} {})", self.condition(depth - 1), self.condition(depth - 1))
            }
            // A 0 or 1 that is tested again.
            _ => {
                let (op, truth) = (self.random.pick(COMPARISONS), self.condition(depth - 1));
                let bound = literal(self.random.pick(&[0.0, 0.0, 1.0, 1.0, 0.5, f64::NAN]));
                self.either_way(op, truth, bound)
            }
        }
    }

    fn conditional(&mut self, depth: u32) -> String {
        if self.random.chance(20) {
            // Almost a minimum or a maximum.
            let (a, b) = (self.atom(), self.atom());
            return format!("(if {a} {} {b} then {a} else {b})", self.random.pick(COMPARISONS));
        }
        format!(
            "(if {} then {} else {})",
            self.condition(depth),
            self.expression(depth),
            self.expression(depth)
        )
    }

    fn arguments(&mut self, count: usize, depth: u32) -> String {
        (0..count).map(|_| self.expression(depth)).collect::<Vec<_>>().join(", ")
    }

    /// Mostly the caller's own variables, each once, in another order.
    pub fn permuted_arguments(&mut self, count: usize) -> String {
        let mut unused = self.body.variables.clone();
        self.random.shuffle(&mut unused);
        let argument =
            |_| unused.pop().filter(|_| self.random.chance(70)).unwrap_or_else(|| self.expression(2));
        (0..count).map(argument).collect::<Vec<_>>().join(", ")
    }

    fn library_call(&mut self, depth: u32) -> String {
        let name =
            self.random.pick(&["sqrt", "fabs", "floor", "ceil", "trunc", "round", "fmod", "fmin", "fmax"]);
        format!("{name}({})", self.arguments(if name.starts_with("fm") { 2 } else { 1 }, depth))
    }

    fn maths_call(&mut self, depth: u32) -> String {
        let (name, count) = self.random.pick(PORTABLE_EXTERNS);
        format!("{name}({})", self.arguments(count, depth))
    }

    fn callee(&mut self, is_operator: bool) -> Option<Function> {
        let body = &self.body;
        let is_allowed = |known: &&Function| {
            matches!(known.name, Callable::Function(_)) != is_operator
                && body.steps + body.repeats * known.steps <= body.max_steps
        };
        let callee = self.random.pick_any(self.functions[..body.visible].iter().filter(is_allowed))?.clone();
        self.spend(callee.steps);
        Some(callee)
    }

    fn call(&mut self, depth: u32) -> String {
        self.apply(false, depth)
    }

    fn own_operator(&mut self, depth: u32) -> String {
        self.apply(true, depth)
    }

    fn apply(&mut self, is_operator: bool, depth: u32) -> String {
        let Some(callee) = self.callee(is_operator) else { return self.arithmetic(depth) };
        match (callee.name, callee.depth) {
            (Callable::Unary(symbol), _) => format!("({symbol}{})", self.expression(depth)),
            (Callable::Binary(symbol), _) => {
                format!("({} {symbol} {} + {})", self.expression(depth), self.expression(depth), self.atom())
            }
            (Callable::Function(name), None) => {
                let numbers = self.arguments(callee.param_count, depth);
                format!("{name}({numbers}{})", self.array_arguments(&callee.array_params))
            }
            (Callable::Function(name), Some(most)) => {
                let limited = if self.random.chance(50) {
                    most.to_string()
                } else {
                    format!("fmin({}, {most})", self.atom())
                };
                format!("{name}({limited}, {})", self.arguments(callee.param_count - 1, depth))
            }
        }
    }

    /// The same expression twice, whose value may have changed in between.
    fn repetition(&mut self, depth: u32) -> String {
        let twice =
            self.repeated(2, |this| if this.random.chance(50) { this.call(0) } else { this.expression(1) });
        let between = if self.random.chance(50) { self.assignment(depth) } else { self.atom() };
        format!("({twice} + {between} * {twice})")
    }

    pub fn assignment(&mut self, depth: u32) -> String {
        let Some(name) = self.random.pick_any(&self.body.variables).cloned() else { return self.atom() };
        self.spend(2);
        match self.random.below(10) {
            0 => {
                format!("({name} = {} = {})", self.random.pick(&self.body.variables), self.expression(depth))
            }
            // The left operand must keep the value from before the assignment.
            1 => format!("({name} - ({name} = {}))", self.expression(depth)),
            2..5 => format!("({name} = {})", self.expression(depth)),
            _ => format!("({name} = {name} {} {})", self.random.pick(ARITHMETIC), self.expression(depth)),
        }
    }

    /// Variables trade places. On a back edge, that is a cycle of parallel copies.
    fn rotation(&mut self) -> String {
        let mut ring = self.body.variables.clone();
        self.random.shuffle(&mut ring);
        ring.truncate(2 + self.random.below(3));
        let Some(first) = ring.first().cloned() else { return self.atom() };
        ring.push("saved".into());
        let moves: Vec<_> = ring.windows(2).map(|pair| format!("({} = {})", pair[0], pair[1])).collect();
        format!("(var saved = {first} in {})", moves.join(" : "))
    }

    fn observation(&mut self, depth: u32) -> String {
        if self.body.is_pure {
            return self.assignment(depth);
        }
        self.spend(SHOW_STEPS);
        format!("show({})", self.expression(depth))
    }

    fn input_or_output(&mut self, depth: u32) -> String {
        match self.random.below(3) {
            _ if self.body.is_pure => self.expression(depth),
            0 => "getchard()".into(),
            1 => format!("putchard({})", self.expression(depth)),
            _ => format!("printd({})", self.expression(depth)),
        }
    }

    pub fn repeated<T>(&mut self, times: i64, fill: impl FnOnce(&mut Self) -> T) -> T {
        self.body.repeats *= times;
        let filled = fill(self);
        self.body.repeats /= times;
        filled
    }

    pub fn loop_body(&mut self, depth: u32) -> String {
        let was_in_loop = std::mem::replace(&mut self.body.is_in_loop, true);
        let body = if self.is_extended && self.random.chance(60) {
            self.block(depth)
        } else {
            let statements: Vec<_> = (0..self.random.between(1, 3)).map(|_| self.statement(depth)).collect();
            statements.join(" : ")
        };
        self.body.is_in_loop = was_in_loop;
        body
    }

    /// How often a new loop may run.
    pub fn rounds(&mut self) -> i64 {
        self.random.between(2, 8).min((MAX_REPEATS / self.body.repeats).max(1))
    }

    fn for_loop(&mut self, depth: u32) -> String {
        let rounds = self.rounds();
        let counter = format!("i{}", self.body.counters.len());
        if self.random.chance(35) {
            return self.wild_loop(counter, rounds, depth);
        } else if self.random.chance(30) {
            return self.loop_near_a_limit(counter, rounds, depth);
        }
        let (start, step) = self.random.pick(&[
            (0.0, 1.0),
            (0.0, 1.0),
            (1.0, 1.0),
            (-2.0, 1.0),
            (-0.0, 2.0),
            (3.0, -1.0),
            (0.0, 0.1),
            (0.5, 1.0),
            (2147483645.0, 1.0),
            (9007199254740988.0, 2.0),
        ]);
        let mut end = literal(start + step * (rounds - 1) as f64);
        if step > 0.0 && self.random.chance(40) {
            end = format!("fmin({}, {end})", self.atom());
        }
        let test = if step > 0.0 { format!("{counter} < {end}") } else { format!("{end} < {counter}") };
        let step = if step == 1.0 { String::new() } else { format!(", {}", literal(step)) };
        self.body.counters.push(counter.clone());
        let body = self.repeated(rounds, |this| this.loop_body(depth));
        self.body.counters.pop();
        format!("(for {counter} = {}, {test}{step} in {body})", literal(start))
    }

    /// Its step may be taken by `plus`, which only a compiler that inlines it can see through.
    fn loop_near_a_limit(&mut self, counter: String, rounds: i64, depth: u32) -> String {
        let tests = [(BinaryOp::FULt, "<"), (BinaryOp::FLe, "<="), (BinaryOp::FUNe, "!=")];
        let (op, symbol) = self.random.pick(&tests);
        let plan = Counter::near_a_limit(&mut self.random, Type::F64, &[op], rounds);
        let [start, step, bound] = [plan.start, plan.step, plan.bound].map(|value| literal(value.float()));
        let test = |tested: &str| match plan.is_bound_on_left {
            true => format!("{bound} {symbol} {tested}"),
            false => format!("{tested} {symbol} {bound}"),
        };
        self.body.counters.push(counter.clone());
        let body = self.repeated(rounds, |this| this.loop_body(depth));
        self.body.counters.pop();
        if plan.tests_old_value {
            return format!("(for {counter} = {start}, {}, {step} in {body})", test(&counter));
        }
        let next = if self.random.chance(50) {
            format!("plus({counter}, {step})")
        } else {
            format!("{counter} + {step}")
        };
        format!(
            "(var {counter} = {start} in for idle = 0, {} in {body})",
            test(&format!("({counter} = {next})"))
        )
    }

    /// A loop whose start, step, test and variable are anything at all. A counter of its own ends it.
    fn wild_loop(&mut self, counter: String, rounds: i64, depth: u32) -> String {
        let (name, start) = (format!("v{}", self.random.below(4)), self.expression(1));
        self.body.variables.push(name.clone());
        self.body.counters.push(counter.clone());
        let rest = self.repeated(rounds, |this| {
            let (also, step) = match this.random.below(5) {
                0 | 1 => (String::new(), this.expression(1)),
                2 | 3 => (format!(" && {}", this.condition(1)), this.expression(1)),
                // The step must keep the value from before the test.
                _ => {
                    let step = this.random.pick(&this.body.variables);
                    (format!(" && (({step} = {}) : 1)", this.expression(1)), step)
                }
            };
            format!("{also}, {step} in {}", this.loop_body(depth))
        });
        self.body.counters.pop();
        self.body.variables.pop();
        format!("(var {counter} in for {name} = {start}, (({counter} = {counter} + 1) < {rounds}){rest})")
    }
}
