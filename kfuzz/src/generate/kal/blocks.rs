//! Blocks, `while`, counted loops and the jumps out of them.

use super::expressions::literal;
use super::state::{Generator, Shape};

pub const SHAPES: &[(usize, Shape)] = &[
    (2, |this, depth| format!("({})", this.block(depth))),
    (2, Generator::update),
    (1, Generator::jump),
    (1, Generator::counted_loop),
    (1, Generator::one_armed),
];

impl Generator {
    pub fn extended_statement(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match self.random.below(if depth == 0 || self.body.room < 0 { 6 } else { 14 }) {
            0 => self.update(depth.min(2)),
            3 | 4 if self.body.is_in_loop => self.jump(depth.min(1)),
            1..4 => self.store(depth.min(2)),
            4 => self.jump(depth.min(1)),
            5 => self.printing(depth.min(1)),
            6 | 7 => self.counted_loop(inner),
            8 | 9 => self.sweep(inner),
            10 | 12 => self.while_loop(inner),
            11 => self.one_armed(inner),
            _ => format!("({})", self.block(inner)),
        }
    }

    pub fn block(&mut self, depth: u32) -> String {
        self.scope(|this, statements| {
            (0..this.random.between(0, 3))
                .for_each(|_| statements.push(this.declaration_or_statement(depth)));
        })
    }

    /// A function's body, whose result depends on all its variables and arrays.
    pub fn long_block(&mut self) -> String {
        self.scope(|this, statements| {
            while this.body.room > 0 {
                statements.push(this.declaration_or_statement(3) + "\n ");
            }
            statements.push(format!("{} + {}", this.summary(), this.summary_of_arrays()));
        })
    }

    fn scope(&mut self, fill: impl FnOnce(&mut Self, &mut Vec<String>)) -> String {
        let (variables, arrays, mut statements) =
            (self.body.variables.len(), self.body.arrays.len(), Vec::new());
        fill(self, &mut statements);
        self.body.variables.truncate(variables);
        self.body.arrays.truncate(arrays);
        format!("{{ {}{} }}", statements.join("; "), self.random.pick(&["", ";"]))
    }

    fn declaration_or_statement(&mut self, depth: u32) -> String {
        match self.random.below(6) {
            0 => {
                let (name, value) = (format!("v{}", self.random.below(6)), self.expression(1));
                self.body.variables.push(name.clone());
                format!("var {name} = {value}")
            }
            1 => {
                let (array, declaration) = self.new_array(0);
                self.body.arrays.push(array);
                format!("var {declaration}")
            }
            _ => self.statement(depth),
        }
    }

    pub fn update_sign(&mut self) -> &'static str {
        self.random.pick(&["+=", "+=", "-=", "*=", "/="])
    }

    /// The right side may assign to the variable too.
    fn update(&mut self, depth: u32) -> String {
        let Some(name) = self.random.pick_any(&self.body.variables).cloned() else { return self.atom() };
        self.spend(3);
        let right = if self.random.chance(25) { self.assignment(depth) } else { self.expression(depth) };
        format!("({name} {} {right})", self.update_sign())
    }

    /// It may stand in the middle of an expression, and is sometimes always taken.
    fn jump(&mut self, depth: u32) -> String {
        let jump = match self.random.below(5) {
            0 | 1 if self.body.is_in_loop => "break".into(),
            2 | 3 if self.body.is_in_loop => "continue".into(),
            _ if !self.body.is_function || !self.is_free("return") => return self.atom(),
            0 => "return".into(),
            _ => format!("return {}", self.expression(depth)),
        };
        if self.random.chance(5) {
            format!("({jump})")
        } else {
            format!("(if {} then {jump})", self.condition(1))
        }
    }

    fn one_armed(&mut self, depth: u32) -> String {
        let (condition, then) = (self.condition(1), self.block(depth));
        match self.random.below(3) {
            0 => format!("(if {condition} {then} else {})", self.block(depth)),
            1 => format!("(if {condition} then {then})"),
            _ => format!("(if {condition} {then} + {})", self.atom()),
        }
    }

    /// A loop's body, in which `counter` may be read, with the word before it if that is needed.
    pub fn body_with(&mut self, counter: &str, rounds: i64, depth: u32) -> String {
        self.body.counters.push(counter.into());
        let body = self.repeated(rounds, |this| this.loop_body(depth));
        self.body.counters.pop();
        if body.starts_with('{') && self.random.chance(60) { body } else { format!("do {body}") }
    }

    pub fn new_counter(&self) -> String {
        format!("i{}", self.body.counters.len())
    }

    /// The count is in the test, where no `continue` can skip it.
    fn while_loop(&mut self, depth: u32) -> String {
        if !self.is_free("while") {
            return self.counted_loop(depth);
        }
        let (counter, rounds) = (self.new_counter(), self.rounds());
        let also = self.repeated(rounds, |this| this.condition(1));
        let body = self.body_with(&counter, rounds, depth);
        format!("(var {counter} in while ({counter} += 1) < {rounds} && {also} {body})")
    }

    fn counted_loop(&mut self, depth: u32) -> String {
        let (counter, rounds) = (self.new_counter(), self.rounds());
        if self.random.chance(35) {
            return self.wild_counted_loop(counter, rounds, depth);
        }
        let starts = [0.0, 0.0, 1.0, -2.0, -0.0, 0.5, 2147483645.0, -2147483646.0, 4294967293.0];
        let (start, step) =
            (self.random.pick(&starts), self.random.pick(&[1.0, 1.0, 1.0, -1.0, 2.0, 0.1, -0.25]));
        let mut end = literal(start + step * self.random.between(-1, rounds - 1) as f64);
        if self.random.chance(40) {
            end = format!("{}({}, {end})", if step > 0.0 { "fmin" } else { "fmax" }, self.atom());
        }
        let step = if step == 1.0 { String::new() } else { format!(" step {}", literal(step)) };
        format!(
            "(for {counter} = {} to {end}{step} {})",
            literal(start),
            self.body_with(&counter, rounds, depth)
        )
    }

    /// Its start, end, step and variable are anything at all. A counter of its own ends it.
    fn wild_counted_loop(&mut self, counter: String, rounds: i64, depth: u32) -> String {
        let name = format!("v{}", self.random.below(4));
        let header =
            format!("{name} = {} to {} step {}", self.expression(1), self.expression(1), self.expression(1));
        self.body.variables.push(name);
        let body = self.repeated(rounds, |this| {
            this.body.counters.push(counter.clone());
            let body = this.loop_body(depth);
            this.body.counters.pop();
            body
        });
        self.body.variables.pop();
        format!("(var {counter} in for {header} {{ if {rounds} < ({counter} += 1) then break; {body} }})")
    }
}
