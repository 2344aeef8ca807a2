//! Templates, which are how a backend spells an instruction: `"($a + $b) & 0xffffffff"`.
//!
//! `$a`, `$b` and `$c` stand for the operands. All else that the printer needs is read from the text, so that
//! it cannot disagree with the spelling: how tightly the whole binds, which operands need parentheses, and
//! which are repeated, skipped or taken out of turn. For that, a binary operator has a space on each side, and
//! a prefix or a cast has none.
//!
//! No language lists its precedences. All agree on products, sums, comparisons and logic, and any other
//! operator gets parentheses around it and around its operands, which is what readers and linters want anyway.

use crate::expressions::Effect;

/// How tightly an expression holds together, from the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Atom,
    Prefix,
    Product,
    Sum,
    /// A comparison, a shift, a bitwise operator or `not`.
    Loose,
    /// An operator that may skip an operand.
    Logic,
}

/// The loosest operand that an operator takes on its left, its own binding, and the loosest on its right.
fn operator(word: &str) -> Option<[Binding; 3]> {
    use Binding::*;
    Some(match word {
        "*" | "/" | "//" | "%" => [Product, Product, Prefix],
        "+" | "-" => [Sum, Sum, Product],
        "<" | "<=" | ">" | ">=" | "==" | "!=" | "~=" | "===" | "!==" => [Sum, Loose, Sum],
        "&" | "|" | "^" | "~" | "<<" | ">>" | ">>>" | "not" => [Prefix, Loose, Prefix],
        "and" | "or" | "&&" | "||" | "?" | ":" | "if" | "else" => [Loose, Logic, Loose],
        _ => return None,
    })
}

#[derive(Clone, Debug)]
pub(super) struct Expr {
    pub text: String,
    /// Whether it is nothing but a KIR `call`.
    pub is_call: bool,
    binding: Binding,
}

impl Expr {
    pub(super) fn atom(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_call: false, binding: Binding::Atom }
    }

    pub(super) fn call(text: String) -> Self {
        Self { is_call: true, ..Self::atom(text) }
    }

    /// A number, which may have a sign or be spelt as a sum or a call.
    pub(super) fn constant(text: String) -> Self {
        Self { binding: binding(&text), is_call: false, text }
    }

    /// Puts `operands` in the holes of `template`. Their own text is never taken for a hole.
    pub(super) fn fill(template: &str, operands: &[Expr]) -> Self {
        if template == "$a" {
            return operands[0].clone();
        }
        let (mut text, mut done) = (String::new(), 0);
        for (at, position) in holes(template) {
            let (before, after, operand) = (&template[..at], &template[at + 2..], &operands[position]);
            let (open, close) = if operand.binding <= room(before, after) { ("", "") } else { ("(", ")") };
            text.extend([&before[done..], open, &operand.text, close]);
            done = at + 2;
        }
        Self { text: text + &template[done..], is_call: false, binding: binding(template) }
    }
}

/// The strongest effect that an expression may have in the hole for operand `position`.
pub(super) fn admits(template: &str, position: usize) -> Option<Effect> {
    let mut own = holes(template).filter(|&(_, other)| other == position);
    let (Some((at, _)), None) = (own.next(), own.next()) else { return None };
    let is_logic = |word| operator(word).is_some_and(|[_, binding, _]| binding == Binding::Logic);
    Some(if template[..at].split(' ').any(is_logic) || template[at..].contains(" if ") {
        Effect::Pure
    } else if holes(template).map(|(_, position)| position).is_sorted() {
        Effect::Acts
    } else {
        Effect::Reads
    })
}

/// The same test with its operands the other way round, if it is no more than an order between the two.
pub(super) fn mirrored(template: &str) -> Option<String> {
    let (before, rest) = template.split_once("$a ")?;
    let (sign, after) = rest.split_once(" $b")?;
    let opposite = [("<", ">"), ("<=", ">="), (">", "<"), (">=", "<=")].iter().find(|pair| pair.0 == sign)?.1;
    (room(before, after) == Binding::Logic && holes(template).count() == 2)
        .then(|| format!("{before}$a {opposite} $b{after}"))
}

/// Where each hole is, and which operand it is for.
fn holes(template: &str) -> impl Iterator<Item = (usize, usize)> {
    template.match_indices('$').map(|(at, _)| (at, usize::from(template.as_bytes()[at + 1] - b'a')))
}

/// The loosest expression that can stand between these two pieces of a template without parentheses.
fn room(before: &str, after: &str) -> Binding {
    let beside =
        |word: Option<&str>, side: usize| word.and_then(operator).map_or(Binding::Logic, |all| all[side]);
    let left = match before.strip_suffix(' ') {
        Some(rest) => beside(rest.rsplit([' ', '(']).next(), 2),
        None if before.is_empty() || before.ends_with(['(', '[', '{']) => Binding::Logic,
        None => Binding::Atom,
    };
    let right = match after.strip_prefix(' ') {
        Some(rest) => beside(rest.split(' ').next(), 0),
        None if after.starts_with(['.', '(', '[']) => Binding::Atom,
        None => Binding::Logic,
    };
    left.min(right)
}

/// That of the loosest operator outside all brackets.
fn binding(template: &str) -> Binding {
    let mut depth = 0;
    let is_outer_space = |c| {
        depth += i32::from(matches!(c, '(' | '[' | '{')) - i32::from(matches!(c, ')' | ']' | '}'));
        c == ' ' && depth == 0
    };
    let loosest = template.split(is_outer_space).filter_map(operator).map(|[_, binding, _]| binding).max();
    let starts_with_word = template.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    loosest.unwrap_or(if starts_with_word { Binding::Atom } else { Binding::Prefix })
}
