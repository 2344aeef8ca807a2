//! A plain evaluator of the syntax tree, which the fuzzer compares compiled programs with.
//!
//! It shares only the parser and the maths functions with the compiler: variables and functions are
//! looked up by name as the program runs, and the arithmetic is written out again. Its stacks are on the heap.

use std::io::Write;

use kir::Diagnostic;
use rustc_hash::FxHashMap;

use super::ast::{Ast, ExprId, ExprKind, Infix, Item, Loop, LoopId, Symbol};
use super::report::Report;
use super::{check, library};

const MAX_CALL_DEPTH: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evaluation {
    /// With the `Evaluated to` lines.
    pub stdout: Vec<u8>,
    pub stop: Stop,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutOfFuel,
    StackOverflow,
    /// At a call that is neither of a definition nor of the portable library, with that many arguments.
    NoSuchFunction(String),
}

/// Runs the program on `input`. Each expression that it starts on takes one unit of `fuel`.
pub fn evaluate(text: &str, input: &[u8], fuel: u64) -> Result<Evaluation, Vec<Diagnostic>> {
    let mut report = Report::default();
    let ast = check::read(text, &mut report);
    if report.has_errors() {
        return Err(report.into_diagnostics(text.into()));
    }
    let mut machine = Machine {
        ast: &ast,
        input,
        fuel,
        stdout: Vec::new(),
        functions: FxHashMap::default(),
        tasks: Vec::new(),
        values: Vec::new(),
        variables: Vec::new(),
        depth: 0,
    };
    let stop = (0..ast.items.len()).try_for_each(|index| machine.item(index)).err().unwrap_or(Stop::Finished);
    Ok(Evaluation { stdout: machine.stdout, stop })
}

/// What remains to be done. Each takes its operands from the value stack.
#[derive(Clone, Copy)]
enum Task {
    Evaluate(ExprId),
    /// Finishes an expression whose operands have been evaluated.
    Apply(ExprId),
    Discard,
    /// Turns a value into 0 or 1.
    Test,
    Iterate(LoopId),
    /// Has the step and the test.
    Repeat(LoopId),
    Unbind(usize),
    /// Leaves this function, whose variables start at this index.
    Return(Symbol, usize),
}

struct Machine<'a> {
    ast: &'a Ast,
    input: &'a [u8],
    fuel: u64,
    stdout: Vec<u8>,
    /// The item that is each name's newest definition.
    functions: FxHashMap<Symbol, usize>,
    tasks: Vec<Task>,
    values: Vec<f64>,
    variables: Vec<(Symbol, f64)>,
    depth: usize,
}

fn is_true(value: f64) -> bool {
    value != 0.0 && !value.is_nan()
}

impl Machine<'_> {
    fn item(&mut self, index: usize) -> Result<(), Stop> {
        match self.ast.items[index] {
            Item::Definition(prototype, _) => _ = self.functions.insert(prototype.name, index),
            Item::Extern(_) => {}
            Item::Expression(_, body) => {
                self.tasks.push(Task::Evaluate(body.root()));
                while let Some(task) = self.tasks.pop() {
                    self.perform(task)?;
                }
                let value = self.pop();
                self.stdout.extend(b"Evaluated to ");
                self.print(value);
            }
        }
        Ok(())
    }

    fn pop(&mut self) -> f64 {
        self.values.pop().expect("each expression leaves one value")
    }

    /// Schedules tasks to be done next, in this order.
    fn then<const N: usize>(&mut self, tasks: [Task; N]) {
        self.tasks.extend(tasks.into_iter().rev());
    }

    fn variable(&mut self, name: Symbol) -> &mut f64 {
        let innermost = self.variables.iter_mut().rfind(|variable| variable.0 == name);
        &mut innermost.expect("the checker has found each variable").1
    }

    fn perform(&mut self, task: Task) -> Result<(), Stop> {
        match task {
            Task::Evaluate(id) => {
                self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
                self.start(id);
            }
            Task::Apply(id) => self.apply(id)?,
            Task::Discard => _ = self.pop(),
            Task::Test => {
                let holds = is_true(self.pop());
                self.values.push(holds.into());
            }
            Task::Iterate(id) => {
                let Loop { test, step, body, .. } = self.ast.loops[id];
                self.then([Task::Evaluate(test), Task::Repeat(id)]);
                match step {
                    Some(step) => self.tasks.push(Task::Evaluate(step)),
                    None => self.values.push(1.0),
                }
                self.then([Task::Evaluate(body), Task::Discard]);
            }
            Task::Repeat(id) => {
                let (test, step) = (self.pop(), self.pop());
                *self.variable(self.ast.binding(self.ast.loops[id].binding).0) += step;
                if is_true(test) { self.tasks.push(Task::Iterate(id)) } else { self.values.push(0.0) }
            }
            Task::Unbind(count) => self.variables.truncate(self.variables.len() - count),
            Task::Return(_, frame) => {
                self.variables.truncate(frame);
                self.depth -= 1;
            }
        }
        Ok(())
    }

    fn start(&mut self, id: ExprId) {
        use Task::{Apply, Discard, Evaluate};
        let ast = self.ast;
        match ast[id].kind {
            ExprKind::Number(value) => self.values.push(value),
            ExprKind::Variable(name) => {
                let value = *self.variable(name);
                self.values.push(value);
            }
            ExprKind::Binding { name, value: None } => self.variables.push((name, 0.0)),
            ExprKind::Negate(first)
            | ExprKind::Not(first)
            | ExprKind::Binary(Infix::And | Infix::Or, first, _)
            | ExprKind::Assign { value: first, .. }
            | ExprKind::If { cond: first, .. }
            | ExprKind::Binding { value: Some(first), .. } => self.then([Evaluate(first), Apply(id)]),
            ExprKind::Binary(Infix::Sequence, lhs, rhs) => self.then([Evaluate(lhs), Discard, Evaluate(rhs)]),
            ExprKind::Binary(_, lhs, rhs) | ExprKind::OwnBinary(_, lhs, rhs) => {
                self.then([Evaluate(lhs), Evaluate(rhs), Apply(id)]);
            }
            ExprKind::Call(_, args) => {
                self.tasks.push(Apply(id));
                self.tasks.extend(ast[args].iter().rev().copied().map(Evaluate));
            }
            ExprKind::For(id) => {
                self.then([Evaluate(ast.loops[id].binding), Task::Iterate(id), Task::Unbind(1)])
            }
            ExprKind::Var { bindings, body } => {
                self.then([Evaluate(body), Task::Unbind(ast[bindings].len())]);
                self.tasks.extend(ast[bindings].iter().rev().copied().map(Evaluate));
            }
        }
    }

    fn apply(&mut self, id: ExprId) -> Result<(), Stop> {
        if let Some(call) = self.ast.call_site(id) {
            return self.call(call.callee, call.arg_count);
        }
        let last = self.pop();
        match self.ast[id].kind {
            ExprKind::Negate(_) => self.values.push(-last),
            ExprKind::Not(_) => self.values.push((!is_true(last)).into()),
            ExprKind::Binary(Infix::And, ..) if !is_true(last) => self.values.push(0.0),
            ExprKind::Binary(Infix::Or, ..) if is_true(last) => self.values.push(1.0),
            ExprKind::Binary(Infix::And | Infix::Or, _, rhs) => self.then([Task::Evaluate(rhs), Task::Test]),
            ExprKind::Binary(infix, ..) => {
                let left = self.pop();
                self.values.push(arithmetic(infix, left, last));
            }
            ExprKind::Assign { target, .. } => {
                let ExprKind::Variable(name) = self.ast[target].kind else {
                    unreachable!("the target is a variable")
                };
                *self.variable(name) = last;
                self.values.push(last);
            }
            ExprKind::If { then, otherwise, .. } => {
                self.tasks.push(Task::Evaluate(if is_true(last) { then } else { otherwise }))
            }
            ExprKind::Binding { name, .. } => self.variables.push((name, last)),
            _ => unreachable!("nothing else waits for operands"),
        }
        Ok(())
    }

    fn call(&mut self, callee: Symbol, arg_count: usize) -> Result<(), Stop> {
        let ast = self.ast;
        let args = self.values.split_off(self.values.len() - arg_count);
        let missing = || Stop::NoSuchFunction(ast.symbols[callee].to_string());
        let Some(&item) = self.functions.get(&callee) else {
            let value = self.library(&ast.symbols[callee], &args).ok_or_else(missing)?;
            self.values.push(value);
            return Ok(());
        };
        let (prototype, body) = ast.definition(item);
        if prototype.param_count() != Some(arg_count) {
            return Err(missing());
        }
        // A function that has nothing left to do but leave its scopes calls itself in its own frame.
        let next = self.tasks.iter().rposition(|task| !matches!(task, Task::Unbind(_)));
        match next.map(|index| (index, self.tasks[index])) {
            Some((index, Task::Return(function, frame))) if function == callee => {
                self.tasks.truncate(index + 1);
                self.variables.truncate(frame);
            }
            _ if self.depth == MAX_CALL_DEPTH => return Err(Stop::StackOverflow),
            _ => {
                self.depth += 1;
                self.tasks.push(Task::Return(callee, self.variables.len()));
            }
        }
        self.variables.extend(prototype.params().map(|param| ast.binding(param).0).zip(args));
        self.tasks.push(Task::Evaluate(body.root()));
        Ok(())
    }

    fn print(&mut self, value: f64) {
        _ = if value.is_nan() { writeln!(self.stdout, "nan") } else { writeln!(self.stdout, "{value:.6}") };
    }

    fn library(&mut self, name: &str, args: &[f64]) -> Option<f64> {
        Some(match (name, args) {
            ("putchard", &[x]) => {
                self.stdout.push(x as i64 as u8);
                0.0
            }
            ("printd", &[x]) => {
                self.print(x);
                0.0
            }
            ("getchard", []) => self.input.split_off_first().map_or(-1.0, |&byte| byte.into()),
            ("fmin" | "fmax", &[x, y]) if x.is_nan() || y.is_nan() => {
                if x.is_nan() {
                    y
                } else {
                    x
                }
            }
            ("fmin", &[x, y]) => std::cmp::min_by(x, y, f64::total_cmp),
            ("fmax", &[x, y]) => std::cmp::max_by(x, y, f64::total_cmp),
            ("fmod", &[x, y]) => x % y,
            ("sqrt", &[x]) => x.sqrt(),
            ("fabs", &[x]) => x.abs(),
            ("floor", &[x]) => x.floor(),
            ("ceil", &[x]) => x.ceil(),
            ("trunc", &[x]) => x.trunc(),
            ("round", &[x]) => x.round(),
            _ if library::param_count(name) == Some(args.len()) => {
                kir::maths::function(name)?(args[0], args[args.len() - 1])
            }
            _ => return None,
        })
    }
}

fn arithmetic(infix: Infix, a: f64, b: f64) -> f64 {
    let is_unordered = a.is_nan() || b.is_nan();
    match infix {
        Infix::Add => a + b,
        Infix::Subtract => a - b,
        Infix::Multiply => a * b,
        Infix::Divide => a / b,
        Infix::Remainder => a % b,
        Infix::Less => (a < b || is_unordered).into(),
        Infix::Greater => (a > b || is_unordered).into(),
        Infix::LessOrEqual => (a <= b || is_unordered).into(),
        Infix::GreaterOrEqual => (a >= b || is_unordered).into(),
        Infix::Equal => (a == b).into(),
        Infix::NotEqual => (a != b).into(),
        Infix::Sequence | Infix::And | Infix::Or => unreachable!("these do not take two values"),
    }
}
