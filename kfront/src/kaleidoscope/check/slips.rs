//! Warns of code that is valid, and most likely not what was meant. Parentheses say that it was.

use kir::Severity;

use crate::kaleidoscope::ast::{Ast, Expr, ExprId, ExprKind, Infix, Item, Loop};
use crate::kaleidoscope::format::{self, Part};
use crate::kaleidoscope::report::{Report, about, quoted};
use crate::kaleidoscope::symbols::Symbol;

/// How deep an expression is searched. A slip is short, and a deeper search could take quadratic time.
const MAX_DEPTH: u32 = 6;

fn is_parenthesised(ast: &Ast, id: ExprId) -> bool {
    ast.parenthesised.binary_search(&id).is_ok()
}

/// `has_own_sequence` says that the program's own `:` is the tutorial's.
#[inline]
pub fn check(ast: &Ast, id: ExprId, has_own_sequence: bool, report: &mut Report) {
    match ast[id].kind {
        ExprKind::Binary(infix, lhs, _) => chained_comparison(ast, id, infix, lhs, report),
        ExprKind::Index { index, .. } => slice(ast, index, report),
        ExprKind::Print { args, .. } => format_outside_printf(ast, &ast[args], report),
        ExprKind::If { cond, .. } => assignment_as_condition(ast, cond, report),
        ExprKind::While { cond, body } => {
            assignment_as_condition(ast, cond, report);
            result_inside_loop(ast, body, has_own_sequence, report);
        }
        ExprKind::For(parts) | ExprKind::ForTo(parts) => {
            let Loop { binding, test, step, body } = ast.loops[parts];
            if let ExprKind::For(_) = ast[id].kind {
                assignment_as_condition(ast, test, report);
                step.into_iter().for_each(|step| step_assigns(ast, step, ast.binding(binding).0, report));
            }
            result_inside_loop(ast, body, has_own_sequence, report);
        }
        _ => {}
    }
}

/// `a < b == c < d` asks whether two comparisons agree, so only those of one kind make a chain.
#[inline]
fn chained_comparison(ast: &Ast, id: ExprId, infix: Infix, lhs: ExprId, report: &mut Report) {
    use Infix::*;
    if matches!(infix, Less | Greater | LessOrEqual | GreaterOrEqual | Equal | NotEqual)
        && let ExprKind::Binary(first, ..) = ast[lhs].kind
        && first.precedence() == infix.precedence()
        && !is_parenthesised(ast, lhs)
    {
        let (first, second) = (first.spelling(), infix.spelling());
        let message = "this compares the 0 or 1 of the comparison before it; join the two with `&&`";
        report.suspect(ast[id].loc, second.len(), message, format!("as in `a {first} b && b {second} c`"));
    }
}

/// C's conditions all have parentheses, so those excuse only a value that is worth computing. And nobody means
/// `n == n - 1`.
fn assignment_as_condition(ast: &Ast, cond: ExprId, report: &mut Report) {
    let ExprKind::Assign { target, op: None, value } = ast[cond].kind else { return };
    let is_plain = ast.constant(value).is_some() || matches!(ast[value].kind, ExprKind::Variable(_));
    let depth = ast.parenthesised.partition_point(|&id| id <= cond)
        - ast.parenthesised.partition_point(|&id| id < cond);
    let is_update = match ast[target].kind {
        ExprKind::Variable(name) => mentions(ast, value, &|other| other == name, MAX_DEPTH),
        _ => false,
    };
    if depth <= usize::from(is_plain) && !is_update {
        let message = "this condition assigns; to compare, write `==`";
        report.suspect(ast[cond].loc, 1, message, "if the assignment is meant, write `(x = ...) != 0`");
    }
}

fn slice(ast: &Ast, index: ExprId, report: &mut Report) {
    if matches!(ast[index].kind, ExprKind::Binary(Infix::Sequence, ..)) && !is_parenthesised(ast, index) {
        let message = "there are no slices: `:` gives its right side, so this is one element";
        report.suspect(ast[index].loc, 1, message, "pass the array with the first and the last index");
    }
}

fn format_outside_printf(ast: &Ast, args: &[ExprId], report: &mut Report) {
    if let [first, values @ ..] = args
        && let ExprKind::Text(text) = ast[*first].kind
        && let Ok(parts) = format::parse(ast, args)
        && !values.is_empty()
        && parts.iter().filter(|part| matches!(part, Part::Field(_))).count() == values.len()
        && !ast[text]
            .windows(3)
            .any(|three| three[0] == b'%' && three[1..].iter().all(u8::is_ascii_alphabetic))
    {
        let message = "this looks like a format, which only `printf` fills in";
        report.suspect(ast[*first].loc, 1, message, "as in `printf(\"%d items\\n\", n)`");
    }
}

fn step_assigns(ast: &Ast, step: ExprId, counter: Symbol, report: &mut Report) {
    if let ExprKind::Assign { target, .. } = ast[step].kind
        && matches!(ast[target].kind, ExprKind::Variable(name) if name == counter)
    {
        let name = quoted(&ast.symbols[counter]);
        let message =
            format!("this step assigns to {name}, and the loop then adds the step's value to {name} as well");
        report.suspect(
            ast[step].loc,
            1,
            message,
            "the step is only the amount to add: `for i = 1, i < 9, 2 in ...`",
        );
    }
}

/// A body that ends in `: sum`, or in `: 2 * sum`, which has no effect.
fn result_inside_loop(ast: &Ast, body: ExprId, has_own_sequence: bool, report: &mut Report) {
    let last = match ast[body].kind {
        ExprKind::Binary(Infix::Sequence, _, last) => last,
        ExprKind::OwnBinary(name, _, last) if has_own_sequence && ast.symbols[name] == "binary:" => last,
        _ => return,
    };
    if !is_parenthesised(ast, body)
        && is_pure(ast, last, MAX_DEPTH)
        && mentions(ast, last, &|_| true, MAX_DEPTH)
    {
        let message =
            "what follows this `:` is still inside the loop, which gives 0; put the loop in parentheses";
        report.suspect(ast[body].loc, 1, message, "as in `(for i = 1 to n do sum += i) : sum`");
    }
}

/// The operands of arithmetic or of an index.
fn operands(ast: &Ast, id: ExprId) -> Option<[ExprId; 2]> {
    match ast[id].kind {
        ExprKind::Negate(only) | ExprKind::Not(only) => Some([only, only]),
        ExprKind::Binary(_, lhs, rhs) | ExprKind::Index { array: lhs, index: rhs } => Some([lhs, rhs]),
        _ => None,
    }
}

fn is_pure(ast: &Ast, id: ExprId, depth: u32) -> bool {
    matches!(ast[id].kind, ExprKind::Number(_) | ExprKind::Variable(_))
        || depth > 0
            && operands(ast, id).is_some_and(|both| both.iter().all(|&id| is_pure(ast, id, depth - 1)))
}

fn mentions(ast: &Ast, id: ExprId, is_wanted: &impl Fn(Symbol) -> bool, depth: u32) -> bool {
    let below = |&id: &ExprId| mentions(ast, id, is_wanted, depth - 1);
    match ast[id] {
        Expr { kind: ExprKind::Variable(name), .. } => is_wanted(name),
        Expr { kind: ExprKind::Call(_, args), .. } => depth > 0 && ast[args].iter().any(below),
        _ => depth > 0 && operands(ast, id).is_some_and(|both| both.iter().any(below)),
    }
}

/// For a program, in which nothing starts at `main` as it does in C.
pub fn uncalled_main(ast: &Ast, report: &mut Report) {
    let Some(main) = ast.symbols.find("main") else { return };
    let is_run = |item: &Item| match item {
        Item::Global(body) => ast.call_sites(*body).any(|call| call.callee == main),
        _ => matches!(item, Item::Expression(..)),
    };
    if !ast.items.iter().any(is_run)
        && let Some((prototype, _)) = ast
            .definitions(0..ast.items.len())
            .filter(|(found, _)| found.name == main && ast.files.holder(found.loc).is_none())
            .last()
    {
        let message = "nothing calls `main`; add `main();` at the end of the file".into();
        report.add(prototype.loc, about(Severity::Warning, "main", message));
    }
}
