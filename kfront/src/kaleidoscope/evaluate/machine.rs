//! Runs the tree by a stack of tasks and a stack of values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::library::World;
use super::value::{Stop, Value, View, arithmetic, is_true};
use crate::kaleidoscope::ast::{Ast, ExprId, ExprKind, Infix, Item, List, Loop, Rank};
use crate::kaleidoscope::format::{self, Part};
use crate::kaleidoscope::library;
use crate::kaleidoscope::symbols::Symbol;

const MAX_CALL_DEPTH: usize = 1_000_000;
/// No length, and no array, may have this many elements.
const TOO_MANY_ELEMENTS: f64 = (1 << 29) as f64;

/// How high the stacks of variables and of values are.
#[derive(Clone, Copy, Default)]
struct Heights {
    variables: usize,
    values: usize,
}

/// What remains to be done. Each takes its operands from the value stack.
#[derive(Clone, Copy)]
enum Task {
    Evaluate(ExprId),
    /// Finishes an expression whose operands have been evaluated.
    Apply(ExprId),
    /// Turns an array and an index into the place that is assigned. If it says so, the old value follows.
    Locate(bool),
    Push(f64),
    Discard,
    /// Turns a value into 0 or 1.
    Test,
    /// Starts the tutorial's loop on this body.
    Begin(ExprId, ExprId),
    /// Comes after the body of this loop, and is where `break` and `continue` unwind to. A counted loop has its
    /// end and its step here.
    Repeat(ExprId, Heights, [f64; 2]),
    /// Leaves so many variables.
    Unbind(usize),
    /// Leaves this function, for a caller with this frame.
    Return(Symbol, Heights),
}

pub struct Machine<'a> {
    ast: &'a Ast,
    pub world: World<'a>,
    fuel: u64,
    /// The item that is each name's newest definition.
    functions: FxHashMap<Symbol, usize>,
    externs: FxHashSet<Symbol>,
    globals: FxHashMap<(Symbol, Rank), Value>,
    tasks: Vec<Task>,
    values: Vec<Value>,
    variables: Vec<(Symbol, Value)>,
    /// Where the current function's part of the stacks starts.
    frame: Heights,
    depth: usize,
}

impl<'a> Machine<'a> {
    pub fn new(ast: &'a Ast, input: &'a [u8], fuel: u64) -> Self {
        Self {
            ast,
            world: World { input, stdout: Vec::new(), random_state: 0 },
            fuel,
            functions: FxHashMap::default(),
            externs: FxHashSet::default(),
            globals: FxHashMap::default(),
            tasks: Vec::new(),
            values: Vec::new(),
            variables: Vec::new(),
            frame: Heights::default(),
            depth: 0,
        }
    }

    pub fn item(&mut self, index: usize) -> Result<(), Stop> {
        match self.ast.items[index] {
            Item::Definition(prototype, _) => _ = self.functions.insert(prototype.name, index),
            Item::Extern(prototype) => _ = self.externs.insert(prototype.name),
            Item::Import(..) => {}
            Item::Global(body) => {
                self.run(body.root())?;
                let (name, value) = self.variables.pop().expect("it is a binding");
                self.globals.insert((name, value.rank() as Rank), value);
            }
            Item::Expression(_, body) => {
                self.run(body.root())?;
                let value = self.pop_number();
                self.world.stdout.extend(b"Evaluated to ");
                self.world.printd(value);
            }
        }
        Ok(())
    }

    fn run(&mut self, id: ExprId) -> Result<(), Stop> {
        self.tasks.push(Task::Evaluate(id));
        while let Some(task) = self.tasks.pop() {
            self.perform(task)?;
        }
        Ok(())
    }

    fn pop(&mut self) -> Value {
        self.values.pop().expect("each expression leaves one value")
    }

    fn pop_number(&mut self) -> f64 {
        self.pop().number()
    }

    fn pop_all(&mut self, count: usize) -> Vec<Value> {
        self.values.split_off(self.values.len() - count)
    }

    fn push(&mut self, number: f64) {
        self.values.push(Value::Number(number));
    }

    /// Schedules tasks to be done next, in this order.
    fn then(&mut self, tasks: impl IntoIterator<Item = Task, IntoIter: DoubleEndedIterator>) {
        self.tasks.extend(tasks.into_iter().rev());
    }

    fn heights(&self) -> Heights {
        Heights { variables: self.variables.len(), values: self.values.len() }
    }

    fn cut_to(&mut self, heights: Heights) {
        self.variables.truncate(heights.variables);
        self.values.truncate(heights.values);
    }

    /// Drops the tasks above the nearest one that is wanted.
    fn unwind_to(&mut self, is_wanted: fn(&Task) -> bool) {
        let index =
            self.tasks.iter().rposition(is_wanted).expect("the parser has seen the loop or the function");
        self.tasks.truncate(index + 1);
    }

    /// What a variable or a binding names.
    fn variable(&mut self, id: ExprId) -> &mut Value {
        let (ExprKind::Variable(name) | ExprKind::Binding { name, .. }) = self.ast[id].kind else {
            unreachable!("it is a variable")
        };
        match self.variables[self.frame.variables..].iter_mut().rfind(|variable| variable.0 == name) {
            Some((_, value)) => value,
            None => self
                .globals
                .get_mut(&(name, self.ast.ranks[id]))
                .expect("the checker has found each variable"),
        }
    }

    fn spend(&mut self, fuel: u64) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Stop::OutOfFuel)?;
        Ok(())
    }

    fn perform(&mut self, task: Task) -> Result<(), Stop> {
        match task {
            Task::Evaluate(id) => {
                self.spend(1)?;
                self.start(id);
            }
            Task::Apply(id) => self.apply(id)?,
            Task::Locate(reads_old) => {
                let index = self.pop_number();
                let place = self.pop().array().at(index)?;
                self.values.push(Value::Array(place.clone()));
                self.values.extend(reads_old.then(|| place.value()));
            }
            Task::Push(number) => self.push(number),
            Task::Discard => _ = self.pop(),
            Task::Test => {
                let holds = is_true(self.pop_number());
                self.push(holds.into());
            }
            Task::Begin(id, body) => self.iterate(true, id, body, [0.0; 2]),
            Task::Repeat(id, heights, bounds) => {
                self.cut_to(heights);
                self.repeat(id, bounds);
            }
            Task::Unbind(count) => self.variables.truncate(count),
            Task::Return(_, callers_frame) => {
                let result = self.pop();
                self.cut_to(self.frame);
                self.values.push(result);
                (self.frame, self.depth) = (callers_frame, self.depth - 1);
            }
        }
        Ok(())
    }

    fn start(&mut self, id: ExprId) {
        use Task::{Apply, Discard, Evaluate, Push, Unbind};
        let (ast, unbind) = (self.ast, Unbind(self.variables.len()));
        let each = |list: List| ast[list].iter().copied().map(Evaluate);
        match ast[id].kind {
            ExprKind::Number(value) => self.push(value),
            ExprKind::Variable(_) => {
                let value = self.variable(id).clone();
                self.values.push(value);
            }
            ExprKind::Text(text) => {
                let bytes = ast[text].iter().map(|&byte| byte.into());
                self.values.push(Value::Array(View::new(bytes, vec![ast[text].len()], true)));
            }
            ExprKind::Binding { value, .. } => self.then([value.map_or(Push(0.0), Evaluate), Apply(id)]),
            ExprKind::Negate(first)
            | ExprKind::Not(first)
            | ExprKind::Len(first)
            | ExprKind::Return(first)
            | ExprKind::Binary(Infix::And | Infix::Or, first, _)
            | ExprKind::If { cond: first, .. }
            | ExprKind::While { cond: first, .. } => self.then([Evaluate(first), Apply(id)]),
            ExprKind::Binary(Infix::Sequence, lhs, rhs) => self.then([Evaluate(lhs), Discard, Evaluate(rhs)]),
            ExprKind::Binary(_, lhs, rhs)
            | ExprKind::OwnBinary(_, lhs, rhs)
            | ExprKind::Index { array: lhs, index: rhs } => {
                self.then([Evaluate(lhs), Evaluate(rhs), Apply(id)])
            }
            ExprKind::Assign { target, op, value } => {
                self.then([Evaluate(value), Apply(id)]);
                match ast[target].kind {
                    ExprKind::Index { array, index } => {
                        self.then([Evaluate(array), Evaluate(index), Task::Locate(op.is_some())])
                    }
                    _ => self.then(op.map(|_| Evaluate(target))),
                }
            }
            ExprKind::Call(_, list)
            | ExprKind::Zeros(list)
            | ExprKind::Elements(list)
            | ExprKind::Print { args: list, .. }
            | ExprKind::Printf(list) => self.then(each(list).chain([Apply(id)])),
            ExprKind::For(parts) => {
                let Loop { binding, body, .. } = ast.loops[parts];
                self.then([Evaluate(binding), Task::Begin(id, body), unbind]);
            }
            ExprKind::ForTo(parts) => {
                let Loop { binding, test, step, .. } = ast.loops[parts];
                let start = ast.binding(binding).1.expect("a counter has a start");
                self.then([
                    Evaluate(start),
                    Evaluate(test),
                    step.map_or(Push(1.0), Evaluate),
                    Apply(id),
                    unbind,
                ]);
            }
            ExprKind::Break | ExprKind::Continue => {
                self.unwind_to(|task| matches!(task, Task::Repeat(..)));
                if let Some(Task::Repeat(_, heights, _)) =
                    self.tasks.pop_if(|_| matches!(ast[id].kind, ExprKind::Break))
                {
                    self.cut_to(heights);
                    self.push(0.0);
                }
            }
            ExprKind::Block { statements, .. } => {
                let mut tasks = vec![Push(0.0)];
                for &statement in &ast[statements] {
                    tasks.extend([Discard, Evaluate(statement)]);
                    tasks
                        .extend(matches!(ast[statement].kind, ExprKind::Binding { .. }).then_some(Push(0.0)));
                }
                self.then(tasks.into_iter().chain([unbind]));
            }
            ExprKind::Var { bindings, body } => self.then(each(bindings).chain([Evaluate(body), unbind])),
            ExprKind::Parameter(..) | ExprKind::Invalid => unreachable!("no valid expression holds these"),
        }
    }

    /// Runs the body of the loop if `goes_on`, and else gives the loop's value.
    fn iterate(&mut self, goes_on: bool, id: ExprId, body: ExprId, bounds: [f64; 2]) {
        match goes_on {
            true => self.then([Task::Evaluate(body), Task::Repeat(id, self.heights(), bounds)]),
            false => self.push(0.0),
        }
    }

    /// Adds to the counter of a loop, and gives it.
    fn advance(&mut self, binding: ExprId, step: f64) -> f64 {
        let counter = self.variable(binding).number() + step;
        *self.variable(binding) = Value::Number(counter);
        counter
    }

    fn count(&mut self, id: ExprId, body: ExprId, counter: f64, [end, step]: [f64; 2]) {
        self.iterate(if step < 0.0 { counter >= end } else { counter <= end }, id, body, [end, step]);
    }

    fn repeat(&mut self, id: ExprId, bounds: [f64; 2]) {
        match self.ast[id].kind {
            ExprKind::For(parts) => {
                let Loop { test, step, .. } = self.ast.loops[parts];
                self.then([
                    step.map_or(Task::Push(1.0), Task::Evaluate),
                    Task::Evaluate(test),
                    Task::Apply(id),
                ]);
            }
            ExprKind::ForTo(parts) => {
                let Loop { binding, body, .. } = self.ast.loops[parts];
                let counter = self.advance(binding, bounds[1]);
                self.count(id, body, counter, bounds);
            }
            _ => self.tasks.push(Task::Evaluate(id)),
        }
    }

    fn apply(&mut self, id: ExprId) -> Result<(), Stop> {
        let ast = self.ast;
        match ast[id].kind {
            ExprKind::Call(callee, _) | ExprKind::OwnBinary(callee, ..) => {
                self.call(callee, ast.arguments(id).count())?
            }
            ExprKind::Binding { name, .. } => {
                let value = self.pop();
                self.variables.push((name, value));
            }
            ExprKind::Return(_) => self.unwind_to(|task| matches!(task, Task::Return(..))),
            ExprKind::Len(_) => {
                let length = self.pop().array().lengths[0];
                self.push(length as f64);
            }
            ExprKind::Zeros(lengths) => self.zeros(ast[lengths].len())?,
            ExprKind::Elements(elements) => {
                let rows = self.pop_all(ast[elements].len());
                let inner =
                    rows.first().filter(|row| row.rank() > 0).map_or(&[][..], |row| &row.array().lengths);
                let lengths = [&[rows.len()], inner].concat();
                self.values.push(Value::Array(View::new(
                    rows.iter().flat_map(Value::numbers),
                    lengths,
                    false,
                )));
            }
            ExprKind::Print { args, ends_line } => {
                self.pop_all(ast[args].len()).iter().for_each(|value| self.world.print(value));
                self.world.stdout.extend(ends_line.then_some(b'\n'));
                self.push(0.0);
            }
            ExprKind::Printf(args) => {
                let mut values = self.pop_all(ast[args].len()).into_iter().skip(1);
                for part in format::parse(ast, &ast[args]).expect("the checker has read the format") {
                    match part {
                        Part::Plain(text) => self.world.stdout.extend(&ast[text]),
                        Part::Field(field) => {
                            self.world.print_field(field, &values.next().expect("it has a value"))
                        }
                    }
                }
                self.push(0.0);
            }
            _ => {
                let last = self.pop_number();
                self.apply_to_number(id, last)?;
            }
        }
        Ok(())
    }

    /// `last` is the expression's last operand.
    fn apply_to_number(&mut self, id: ExprId, last: f64) -> Result<(), Stop> {
        match self.ast[id].kind {
            ExprKind::Negate(_) => self.push(-last),
            ExprKind::Not(_) => self.push((!is_true(last)).into()),
            ExprKind::Binary(Infix::And, ..) if !is_true(last) => self.push(0.0),
            ExprKind::Binary(Infix::Or, ..) if is_true(last) => self.push(1.0),
            ExprKind::Binary(Infix::And | Infix::Or, _, rhs) => self.then([Task::Evaluate(rhs), Task::Test]),
            ExprKind::Binary(infix, ..) => {
                let left = self.pop_number();
                self.push(arithmetic(infix, left, last));
            }
            ExprKind::Index { .. } => {
                let value = self.pop().array().at(last)?.value();
                self.values.push(value);
            }
            ExprKind::Assign { target, op, .. } => {
                let new = op.map_or(last, |op| arithmetic(op, self.pop_number(), last));
                match self.ast[target].kind {
                    ExprKind::Index { .. } => self.pop().array().set(new),
                    _ => *self.variable(target) = Value::Number(new),
                }
                self.push(new);
            }
            ExprKind::If { then, otherwise, .. } => {
                self.tasks.push(Task::Evaluate(if is_true(last) { then } else { otherwise }))
            }
            ExprKind::While { body, .. } => self.iterate(is_true(last), id, body, [0.0; 2]),
            ExprKind::For(parts) => {
                let (Loop { binding, body, .. }, step) = (self.ast.loops[parts], self.pop_number());
                self.advance(binding, step);
                self.iterate(is_true(last), id, body, [0.0; 2]);
            }
            ExprKind::ForTo(parts) => {
                let (Loop { binding, body, .. }, end, start) =
                    (self.ast.loops[parts], self.pop_number(), self.pop_number());
                self.variables.push((self.ast.binding(binding).0, Value::Number(start)));
                self.count(id, body, start, [end, last]);
            }
            _ => unreachable!("nothing else waits for operands"),
        }
        Ok(())
    }

    fn zeros(&mut self, rank: usize) -> Result<(), Stop> {
        let lengths: Vec<f64> = self.pop_all(rank).iter().map(|length| length.number().trunc()).collect();
        if lengths.iter().any(|length| length.is_nan() || *length < 0.0) {
            return Err(Stop::Trap("bad array length"));
        }
        let grown = |size: f64, &length: &f64| {
            Some(size * length).filter(|size| size.max(length) < TOO_MANY_ELEMENTS)
        };
        let size = lengths.iter().try_fold(1.0, grown).ok_or(Stop::Trap("out of memory"))?;
        self.spend(size as u64)?;
        let lengths = lengths.into_iter().map(|length| length as usize).collect();
        self.values.push(Value::Array(View::new(std::iter::repeat_n(0.0, size as usize), lengths, false)));
        Ok(())
    }

    fn call(&mut self, callee: Symbol, arg_count: usize) -> Result<(), Stop> {
        let (ast, args) = (self.ast, self.pop_all(arg_count));
        let name = &ast.symbols[callee];
        let missing = || Stop::NoSuchFunction(name.to_string());
        let Some(&item) = self.functions.get(&callee) else {
            if args.iter().any(|arg| arg.rank() > 0)
                || self.externs.contains(&callee) && library::gives_way_to_extern(name)
            {
                return Err(missing());
            }
            let value = self
                .world
                .call(name, &args.iter().map(Value::number).collect::<Vec<_>>())
                .ok_or_else(missing)?;
            self.push(value);
            return Ok(());
        };
        let (prototype, body) = ast.definition(item);
        if !ast.signature(prototype).map(usize::from).eq(args.iter().map(Value::rank)) {
            return Err(missing());
        }
        // A function that has nothing left to do but leave its scopes calls itself in its own frame.
        let mut next =
            self.tasks.iter().enumerate().rev().filter(|(_, task)| !matches!(task, Task::Unbind(_)));
        let next = match next.next() {
            Some((_, &Task::Apply(id))) if matches!(ast[id].kind, ExprKind::Return(_)) => {
                next.find(|(_, task)| matches!(task, Task::Return(..)))
            }
            other => other,
        };
        match next {
            Some((index, &Task::Return(function, _))) if function == callee => {
                self.tasks.truncate(index + 1);
                self.cut_to(self.frame);
            }
            _ if self.depth == MAX_CALL_DEPTH => return Err(Stop::Trap("stack overflow")),
            _ => {
                self.tasks.push(Task::Return(callee, self.frame));
                (self.frame, self.depth) = (self.heights(), self.depth + 1);
            }
        }
        self.variables.extend(prototype.params().map(|param| ast.parameter(param).0).zip(args));
        self.tasks.push(Task::Evaluate(body.root()));
        Ok(())
    }
}
