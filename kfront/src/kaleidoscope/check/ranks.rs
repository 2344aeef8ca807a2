//! Works out which expressions are arrays, and checks that each stands where one may.
//!
//! An array can be indexed, measured, printed and passed, and a new one can be named. It is never stored or returned,
//! so none outlives the scope that made it.

use index_vec::IndexVec;

use crate::kaleidoscope::ast::{Ast, CallSite, Expr, ExprId, ExprKind, Infix, Loop, MAX_RANK, Nodes, Rank};
use crate::kaleidoscope::format::{self, Conversion, Part};
use crate::kaleidoscope::report::{Report, error, quoted, too_many_indices};
use crate::kaleidoscope::symbols::Symbol;

/// Of what has had an error. It fits everywhere, so that no other error follows.
pub const UNKNOWN: Rank = Rank::MAX;

const TAKE_A_NUMBER: &str = "take one element, as in `a[i]`, or the length, as in `len(a)`";

pub struct Ranks<'a> {
    ast: &'a Ast,
    pub table: IndexVec<ExprId, Rank>,
}

fn is_array(rank: Rank) -> bool {
    rank != 0 && rank != UNKNOWN
}

fn described(rank: Rank) -> String {
    match rank {
        0 => "a number".into(),
        1 => "an array".into(),
        _ => format!("an array with {rank} indices"),
    }
}

impl<'a> Ranks<'a> {
    pub fn new(ast: &'a Ast, mut table: IndexVec<ExprId, Rank>) -> Self {
        table.resize(ast.exprs.len(), 0);
        Self { ast, table }
    }

    /// Any node but a number, a variable and a call. `local` finds the binding or parameter that a name means.
    #[inline]
    pub fn node(&mut self, id: ExprId, local: impl Fn(Symbol) -> Option<ExprId>, report: &mut Report) {
        let ast = self.ast;
        self.table[id] = match ast[id].kind {
            ExprKind::Negate(operand) | ExprKind::Not(operand) => self.numbers([operand], report),
            ExprKind::Binary(Infix::Sequence, lhs, rhs) => self.numbers([lhs], report) + self.table[rhs],
            ExprKind::Binary(Infix::Equal | Infix::NotEqual, lhs, rhs)
                if is_array(self.table[lhs]) && is_array(self.table[rhs]) =>
            {
                let mistake = error(2, "arrays cannot be compared as a whole, and nor can strings");
                report.add(
                    ast[id].loc,
                    mistake.with_help("compare their lengths, and then each element in a loop"),
                );
                0
            }
            ExprKind::Binary(_, lhs, rhs) | ExprKind::While { cond: lhs, body: rhs } => {
                self.numbers([lhs, rhs], report)
            }
            ExprKind::Assign { target, value, .. } => self.assignment(target, value, report),
            ExprKind::If { cond, then, otherwise } => {
                self.numbers([cond], report) + self.choice(id, then, otherwise, report)
            }
            ExprKind::For(parts) | ExprKind::ForTo(parts) => {
                let Loop { binding, test, step, body } = ast.loops[parts];
                self.numbers(
                    [ast.binding(binding).1, Some(test), step, Some(body)].into_iter().flatten(),
                    report,
                )
            }
            ExprKind::Return(value) => {
                self.result(value, true, report);
                0
            }
            ExprKind::Block { statements, .. } => {
                let is_expression = |id: &ExprId| !matches!(ast[*id].kind, ExprKind::Binding { .. });
                let Some((last, others)) = ast[statements].split_last() else { return };
                self.numbers(others.iter().copied().filter(is_expression), report);
                if is_expression(last) { self.table[*last] } else { 0 }
            }
            ExprKind::Var { body, .. } => self.table[body],
            ExprKind::Binding { value: Some(value), .. } => self.initial_value(value, report),
            ExprKind::Zeros(lengths) => {
                self.numbers(ast[lengths].iter().copied(), report);
                self.limited(id, ast[lengths].len(), report)
            }
            ExprKind::Elements(elements) => self.elements(id, &ast[elements], report),
            ExprKind::Text(_) => 1,
            ExprKind::Index { array, index } => {
                self.numbers([index], report);
                match self.array(array, Some(id), local, report) {
                    UNKNOWN => UNKNOWN,
                    rank => rank - 1,
                }
            }
            ExprKind::Len(array) => {
                self.array(array, None, local, report);
                0
            }
            ExprKind::Print { args, .. } => return ast[args].iter().for_each(|&arg| self.lent(arg, report)),
            ExprKind::Printf(args) => return self.printf(id, &ast[args], report),
            ExprKind::Invalid => UNKNOWN,
            ExprKind::Binding { value: None, .. } | ExprKind::Break | ExprKind::Continue => 0,
            ExprKind::Number(_)
            | ExprKind::Variable(_)
            | ExprKind::Call(..)
            | ExprKind::OwnBinary(..)
            | ExprKind::Parameter(..) => unreachable!("the checker of names sees to these"),
        };
    }

    /// Checks that each is a number, and gives the rank of one.
    #[inline]
    fn numbers(&self, ids: impl IntoIterator<Item = ExprId>, report: &mut Report) -> Rank {
        for id in ids.into_iter().filter(|&id| is_array(self.table[id])) {
            let help = match self.ast[self.origin(id)].kind {
                ExprKind::Text(_) => {
                    "one character has single quotes, as in `'a'`, and `print(a, b)` joins strings"
                }
                _ => TAKE_A_NUMBER,
            };
            self.complain(id, |it| format!("{it} is an array, but a number is needed here"), help, report);
        }
        0
    }

    /// The node that the value of `id` comes from.
    fn origin(&self, mut id: ExprId) -> ExprId {
        loop {
            id = match self.ast[id].kind {
                ExprKind::Binary(Infix::Sequence, _, inner)
                | ExprKind::Var { body: inner, .. }
                | ExprKind::If { then: inner, .. } => inner,
                ExprKind::Block { statements, .. } if let [.., last] = self.ast[statements] => last,
                _ => return id,
            }
        }
    }

    /// `message` gets words for what is at `id`.
    #[cold]
    fn complain(&self, id: ExprId, message: impl FnOnce(&str) -> String, help: &str, report: &mut Report) {
        let Expr { kind, loc } = self.ast[self.origin(id)];
        let (len, subject) = match kind {
            ExprKind::Variable(name) => (self.ast.symbols[name].len(), quoted(&self.ast.symbols[name])),
            ExprKind::Text(_) => (1, "a string".into()),
            ExprKind::Index { .. } if is_array(self.table[id]) => (1, "this row".into()),
            _ => (1, "this".into()),
        };
        report.add(loc, error(len, message(&subject)).with_help(help));
    }

    /// The value of a function or of a top-level expression.
    pub fn result(&self, id: ExprId, is_returned: bool, report: &mut Report) {
        let (fault, help) = match is_returned {
            true => (
                "which a function cannot return",
                "let the caller pass one in, and fill that: `def fill(a[]) ...`",
            ),
            false => {
                ("but the value of a top-level expression is a number", "to see it, write `println(...)`")
            }
        };
        if is_array(self.table[id]) {
            self.complain(id, |it| format!("{it} is an array, {fault}"), help, report);
        }
    }

    fn assignment(&self, target: ExprId, value: ExprId, report: &mut Report) -> Rank {
        let help = "copy the elements one by one: `for i = 0 to len(a) - 1 do b[i] = a[i]`";
        if is_array(self.table[target]) {
            self.complain(
                target,
                |it| format!("{it} is an array, which cannot be assigned as a whole"),
                help,
                report,
            );
        } else if is_array(self.table[value]) && self.table[target] == 0 {
            self.complain(
                value,
                |it| format!("{it} is an array, which cannot be stored"),
                TAKE_A_NUMBER,
                report,
            );
        }
        0
    }

    fn initial_value(&self, value: ExprId, report: &mut Report) -> Rank {
        let is_new =
            matches!(self.ast[value].kind, ExprKind::Zeros(_) | ExprKind::Elements(_) | ExprKind::Text(_));
        if is_array(self.table[value]) && !is_new {
            let help =
                "use it by the name that it has, pass it to a function, or copy it into `var b[len(a)]`";
            self.complain(
                value,
                |it| format!("{it} is an array, which cannot be stored in another variable"),
                help,
                report,
            );
        }
        self.table[value]
    }

    fn choice(&self, id: ExprId, then: ExprId, otherwise: ExprId, report: &mut Report) -> Rank {
        let (first, second) = (self.table[then], self.table[otherwise]);
        if first != second && first.max(second) != UNKNOWN {
            let message = format!(
                "one arm of this `if` gives {}, and the other {}",
                described(first),
                described(second)
            );
            report.add(self.ast[id].loc, error("if".len(), message));
        }
        if first == second { first } else { UNKNOWN }
    }

    fn limited(&self, id: ExprId, rank: usize, report: &mut Report) -> Rank {
        if rank > MAX_RANK {
            report.add(self.ast[id].loc, too_many_indices());
            return UNKNOWN;
        }
        rank as Rank
    }

    /// Numbers, or rows of one shape that are written out.
    fn elements(&self, id: ExprId, elements: &[ExprId], report: &mut Report) -> Rank {
        let ast = self.ast;
        let is_row = |id: ExprId| matches!(ast[id].kind, ExprKind::Elements(_));
        let Some(&first) = elements.first() else { return 1 };
        if elements.iter().any(|&element| is_row(element) && self.table[element] == UNKNOWN) {
            return UNKNOWN;
        }
        for &element in elements {
            if is_array(self.table[element]) && !is_row(element) {
                let help = "an array holds numbers, or rows that are written out, as in `[[1, 2], [3, 4]]`";
                self.complain(
                    element,
                    |it| format!("{it} is an array, which cannot be stored in another"),
                    help,
                    report,
                );
                return UNKNOWN;
            } else if !ast.shape(element).eq(ast.shape(first)) {
                report
                    .add(ast[element].loc, error(1, "the rows of an array must all be as long as the first"));
                return UNKNOWN;
            }
        }
        self.limited(id, ast.shape(id).count(), report)
    }

    /// Checks the operand of `len`, or of the index at `indexed`, and gives its rank.
    fn array(
        &self,
        id: ExprId,
        indexed: Option<ExprId>,
        local: impl Fn(Symbol) -> Option<ExprId>,
        report: &mut Report,
    ) -> Rank {
        if self.table[id] != 0 {
            self.lent(id, report);
            return self.table[id];
        }
        let need = if indexed.is_some() { "so it takes no index" } else { "but `len` takes an array" };
        match (self.ast[id].kind, indexed) {
            (ExprKind::Variable(name), _) => {
                let is_parameter =
                    local(name).is_some_and(|id| matches!(self.ast[id].kind, ExprKind::Parameter(..)));
                let name = &self.ast.symbols[name];
                let ours =
                    quoted(&if is_parameter { format!("{name}[]") } else { format!("var {name}[10]") });
                let message = format!("{} is a number, {need}; an array is declared as {ours}", quoted(name));
                report.add(self.ast[id].loc, error(name.len(), message));
            }
            (ExprKind::Index { .. }, Some(indexed)) => {
                let mistake = error(1, "one index too many: what comes before it is a number already");
                report.add(
                    self.ast[indexed].loc,
                    mistake.with_help("`var m[r][c]` and the parameter `m[][]` take two"),
                );
            }
            _ => {
                report.add(self.ast[indexed.unwrap_or(id)].loc, error(1, format!("this is a number, {need}")))
            }
        }
        UNKNOWN
    }

    /// Checks that an array which is about to be used still exists. Each arm of an `if` may be one.
    fn lent(&self, id: ExprId, report: &mut Report) {
        let mut pending = Vec::from_iter(Some(id).filter(|&id| is_array(self.table[id])));
        while let Some(id) = pending.pop() {
            match self.ast[id].kind {
                ExprKind::If { then, otherwise, .. } => pending.extend([then, otherwise]),
                ExprKind::Block { statements, .. } if let [only] = self.ast[statements] => pending.push(only),
                ExprKind::Block { .. } | ExprKind::Var { .. } | ExprKind::Binary(..) => {
                    let message = |it: &str| {
                        format!("{it} is an array, which cannot be the value of several statements")
                    };
                    self.complain(id, message, "use it inside them", report);
                }
                _ => {}
            }
        }
    }

    /// The call has as many arguments as there are `params`. A function of the library has none, and takes numbers.
    pub fn call(&self, call: CallSite, params: Option<Nodes>, report: &mut Report) {
        let ast = self.ast;
        let Some(params) = params else {
            self.numbers(ast.arguments(call.id), report);
            return;
        };
        for (arg, param) in ast.arguments(call.id).zip(params.ids()) {
            let ((name, wanted), given) = (ast.parameter(param), self.table[arg]);
            if given == wanted {
                self.lent(arg, report);
            } else if given != UNKNOWN {
                let (name, callee) = (&ast.symbols[name], quoted(&ast.symbols[call.callee]));
                let declared = |rank: Rank| quoted(&format!("{name}{}", "[]".repeat(rank.into())));
                let fix = format!("to take this, the parameter must be {}", declared(given));
                let (given, takes) = (described(given), described(wanted));
                let message = |it: &str| format!("{it} is {given}, but {callee} takes {takes}; {fix}");
                let place = ast.files.line_seen_from(ast[param].loc, call.loc);
                self.complain(arg, message, &format!("it is {} on {place}", declared(wanted)), report);
            }
        }
    }

    fn printf(&self, id: ExprId, args: &[ExprId], report: &mut Report) {
        let ast = self.ast;
        let loc = ast[*args.first().unwrap_or(&id)].loc;
        let parts = match format::parse(ast, args) {
            Ok(parts) => parts,
            Err(message) => return report.add(loc, error(1, message)),
        };
        let mut values = args[1..].iter().copied();
        for part in parts {
            let Part::Field(field) = part else { continue };
            let shown = quoted(&String::from_utf8_lossy(&ast[field.text]));
            let Some(value) = values.next() else {
                return report.add(loc, error(1, format!("`printf` has no value left for {shown}")));
            };
            let (wanted, given) = (Rank::from(field.conversion == Conversion::Text), self.table[value]);
            if given != wanted && given != UNKNOWN {
                let message = |it: &str| {
                    format!("{it} is {}, but {shown} takes {}", described(given), described(wanted))
                };
                self.complain(
                    value,
                    message,
                    "`%s` is for a string, and `%d`, `%f` and `%c` are for numbers",
                    report,
                );
            }
            self.lent(value, report);
        }
        if let Some(extra) = values.next() {
            let mistake = error(1, "the format of `printf` has no `%` left for this value");
            report.add(ast[extra].loc, mistake);
        }
    }
}
