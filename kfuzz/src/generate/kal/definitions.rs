//! Functions, operators, and the top-level expressions that call them.

use std::fmt::Write;

use super::expressions;
use super::state::{Array, Body, Callable, Function, Generator};
use crate::generate::budget::{STEPS_PER_CALL, rounds_for};

/// Names that mean something in C, Lua or their libraries, or in Kaleidoscope until a program takes them.
const RISKY_NAMES: &[&str] = &[
    "main", "exit", "hypot", "double", "end", "printf", "local", "int", "L", "while", "return", "print",
    "to", "do",
];
const BINARY_OPERATORS: &[char] = &['|', '&', '^', '@', '?', '>', '%', '/'];
const UNARY_OPERATORS: &[char] = &['!', '-', '~', '$'];

impl Generator {
    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.text, "{line};").expect("a string takes any text");
    }

    pub fn program(&mut self) {
        for _ in 0..self.random.pick(&[0, 0, 1, 3]) {
            self.operator();
        }
        let mut room = self.random.pick(&[10, 10, 20, 20, 30, 60]);
        while room > 0 {
            if self.is_extended {
                (0..self.random.between(0, 3)).for_each(|_| self.global());
            }
            let size = self.random.pick(&[2, 6, 12, 25, 40]).min(room);
            room -= size + 6;
            let function = if self.random.chance(35) { self.recursion(size) } else { self.function(size) };
            self.exercise(&function);
            self.functions.push(function);
        }
        if self.random.chance(20) {
            self.redefinition();
        }
        if self.random.chance(25) {
            self.begin_top_level(8);
            let expression = self.expression(3);
            self.line(format_args!("show({expression})"));
        }
        if self.is_extended {
            self.begin_top_level(0);
            let (numbers, arrays) = (self.summary(), self.summary_of_arrays());
            self.line(format_args!("{{ show({numbers}); {arrays} }}"));
        }
    }

    /// It may be one that has been declared before.
    fn global(&mut self) {
        self.begin_top_level(3);
        if self.random.chance(50) {
            let (array, declaration) = self.new_array(10);
            self.line(format_args!("var {declaration}"));
            self.global_arrays.push(array);
        } else {
            let (name, value) = (format!("g{}", self.random.below(3)), self.expression(1));
            self.line(format_args!("var {name} = {value}"));
            self.globals.push(name);
        }
    }

    fn begin_top_level(&mut self, room: i64) {
        self.begin(&[], room);
        self.body.is_function = false;
    }

    /// Brings array parameters of these ranks into scope, and gives them as a prototype lists them.
    fn take_arrays(&mut self, ranks: &[usize]) -> String {
        let arrays: Vec<_> =
            ranks.iter().enumerate().map(|(number, &rank)| Array::new(rank, number)).collect();
        let listed =
            arrays.iter().map(|array| format!(" {}{}", array.name, "[]".repeat(array.rank))).collect();
        self.body.arrays.extend(arrays);
        listed
    }

    fn begin(&mut self, params: &[String], room: i64) {
        self.body = Body {
            variables: [&self.globals, params].concat(),
            arrays: self.global_arrays.clone(),
            is_function: true,
            is_pure: self.random.chance(45),
            visible: self.functions.len(),
            repeats: 1,
            max_steps: STEPS_PER_CALL,
            room,
            ..Body::default()
        };
    }

    fn new_name(&mut self) -> String {
        let risky = self.random.pick(RISKY_NAMES).to_owned();
        let name = if self.is_free(&risky) && self.random.chance(15) {
            risky
        } else {
            format!("f{}", self.functions.len())
        };
        self.taken.push(name.clone());
        name
    }

    fn new_params(&mut self) -> Vec<String> {
        params(if self.random.chance(12) { 7 + self.random.below(8) } else { 1 + self.random.below(4) })
    }

    fn operator(&mut self) {
        let (name, header, param_count) = if self.random.chance(65) {
            let (symbol, precedence) = (self.random.pick(BINARY_OPERATORS), self.random.between(3, 60));
            (Callable::Binary(symbol), format!("binary{symbol} {precedence} "), 2)
        } else {
            let symbol = self.random.pick(UNARY_OPERATORS);
            (Callable::Unary(symbol), format!("unary{symbol}"), 1)
        };
        if self.functions.iter().any(|known| known.name == name) {
            return;
        }
        // Its body is kept from using the operator, and from everything that takes long.
        self.begin(&params(param_count), 0);
        let last = format!("v{}", param_count - 1);
        let body = self.random.pick(&[
            format!("if v0 then 0 else {last} + 1"),
            format!("if v0 then 1 else if {last} then 1 else 0"),
            format!("{last} < v0"),
            format!("show(v0) * 3 - {last}"),
            format!("(v0 = v0 * 2) + {last}"),
        ]);
        self.line(format_args!("def {header}({}) {body}", params(param_count).join(" ")));
        self.functions.push(Function {
            name,
            param_count,
            array_params: Vec::new(),
            depth: None,
            steps: expressions::SHOW_STEPS,
        });
    }

    fn function(&mut self, size: i64) -> Function {
        let (name, params) = (self.new_name(), self.new_params());
        self.begin(&params, size);
        let count = if self.is_extended { self.random.pick(&[0, 0, 1, 1, 2]) } else { 0 };
        let array_params: Vec<_> = (0..count).map(|_| self.random.pick(&[1, 1, 2])).collect();
        let arrays = self.take_arrays(&array_params);
        let body = match size {
            ..8 => self.expression(3),
            _ if self.is_extended && self.random.chance(70) => self.long_block(),
            _ => self.sequence(),
        };
        let separator = self.random.pick(&[" ", ", "]);
        self.line(format_args!("def {name}({}{arrays})\n  {body}", params.join(separator)));
        Function {
            name: Callable::Function(name),
            param_count: params.len(),
            array_params,
            depth: None,
            steps: self.body.steps,
        }
    }

    /// Statements on the variables, and then a result that depends on them all.
    fn sequence(&mut self) -> String {
        self.with_variables(|this| {
            let mut parts = Vec::new();
            while this.body.room > 0 {
                parts.push(this.statement(3));
            }
            parts.push(this.summary());
            parts.join(" :\n  ")
        })
    }

    /// One function that calls itself, or two that call each other.
    fn recursion(&mut self, size: i64) -> Function {
        let (name, params) = (self.new_name(), self.new_params());
        let is_tree = self.random.chance(30);
        let (depth, calls) = if is_tree { (3, 15) } else { (7, 8) };
        let mut names = vec![name.clone()];
        if self.random.chance(25) {
            names.push(format!("{name}_partner"));
            self.line(format_args!("extern {name}_partner(n {})", params.join(" ")));
        }
        let mut steps = 0;
        for (own, callee) in names.iter().zip(names.iter().rev()) {
            self.begin(&params, size / names.len() as i64);
            self.body.counters.push("n".into());
            self.body.repeats = calls;
            let base = if self.random.chance(50) { self.summary() } else { self.expression(1) };
            let step = self.recursive_step(callee, params.len(), is_tree);
            self.line(format_args!(
                "def {own}(n {})\n  if n < 1 then {base}\n  else {step}",
                params.join(" ")
            ));
            steps += self.body.steps;
        }
        Function {
            name: Callable::Function(name),
            param_count: params.len() + 1,
            array_params: Vec::new(),
            depth: Some(depth),
            steps,
        }
    }

    fn recursive_step(&mut self, callee: &str, count: usize, is_tree: bool) -> String {
        let call =
            |this: &mut Self, by: i64| format!("{callee}(n - {by}, {})", this.permuted_arguments(count));
        let (first, op) = (call(self, 1), self.random.pick(&["+", "+", "*", "-"]));
        let result = match self.random.below(5) {
            _ if is_tree => format!("{first} {op} {}", call(self, 2)),
            0 => format!("{} {op} {first}", self.expression(1)),
            1 => format!("if {} then {first} else {}", self.condition(1), call(self, 2)),
            _ => first,
        };
        if self.body.room > 0 { format!("{} : {result}", self.statement(3)) } else { result }
    }

    /// Callers that are defined already must see the new definition from now on.
    fn redefinition(&mut self) {
        let is_plain =
            |known: &Function| known.depth.is_none() && matches!(known.name, Callable::Function(_));
        let plain = self.functions.iter().enumerate().filter(|(_, known)| is_plain(known));
        let Some((index, old)) = self.random.pick_any(plain) else { return };
        let Function { name: Callable::Function(name), param_count, array_params, steps, .. } = old.clone()
        else {
            return;
        };
        self.begin(&params(param_count), 5);
        (self.body.visible, self.body.max_steps) = (index, steps);
        let (arrays, body) = (self.take_arrays(&array_params), self.expression(2));
        self.line(format_args!("def {name}({}{arrays}) {body}", params(param_count).join(" ")));
        self.exercise(&self.functions[self.functions.len() - 1].clone());
    }

    /// Calls a function on many arguments, which depend on the input so that none is known in advance.
    fn exercise(&mut self, function: &Function) {
        let Callable::Function(name) = &function.name else { return };
        let argument = |index| match function.depth {
            Some(depth) if index == 0 => format!("fmod(i, {})", depth + 1),
            _ if self.random.chance(12) => expressions::literal(self.random.float()),
            _ => format!("pick(i * {} + {})", self.random.between(1, 10), self.random.between(0, 999)),
        };
        let arguments = (0..function.param_count).map(argument).collect::<Vec<_>>().join(", ");
        self.begin_top_level(0);
        let (arrays, rounds) = (self.array_arguments(&function.array_params), rounds_for(function.steps));
        self.line(format_args!(
            "var first = getchard() + 1 in for i = first, i < first + {rounds} in show({name}({arguments}{arrays}))"
        ));
    }
}

fn params(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("v{index}")).collect()
}
