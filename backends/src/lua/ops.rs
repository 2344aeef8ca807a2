//! Each instruction as Lua. Numbers are never false there, so `TEST and A or B` chooses between two.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

use super::names::{self, Item};
use crate::expressions::{Body, Effect, Move, NodeId, Rules, Tree, Value};

/// The ops that are spelt with an operand twice, since that is faster than a call.
fn repeats_operands(inst: &InstKind) -> bool {
    use BinaryOp::{Div, FMod, FNe, FUEq, Rem};
    matches!(
        inst,
        InstKind::Unary { op: UnaryOp::FAbs, .. }
            | InstKind::Binary { op: FNe | FUEq | FMod | Div | Rem, .. }
    )
}

pub struct Folding;

impl Rules for Folding {
    fn admits(&self, candidate: Move) -> Option<Effect> {
        match candidate.reading_inst() {
            None if matches!(candidate.block.terminator, Terminator::Switch(_)) => None,
            Some(inst) if repeats_operands(inst) => None,
            Some(InstKind::Select(_)) if candidate.position > 0 => Some(Effect::Pure),
            _ => Some(Effect::Acts),
        }
    }
}

pub fn constant(value: Const) -> String {
    match value {
        _ if value.as_int() == Some(i64::MIN) => "0x8000000000000000".into(),
        known if let Some(value) = known.as_int() => value.to_string(),
        _ if value.as_float().is_some_and(f64::is_nan) => "(0.0 / 0.0)".into(),
        known if let Some(value) = known.as_float() => format!("{value:?}").replace("inf", "1e999"),
        _ => unreachable!("only `kir 1` comes here"),
    }
}

/// A trap's reason, which has no control characters.
pub fn string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The opposite of a test. One that starts with `not` is all within its parentheses.
pub fn negated(test: &str) -> String {
    let inside = test.strip_prefix("not (").and_then(|rest| rest.strip_suffix(')'));
    inside.map_or_else(|| format!("not ({test})"), String::from)
}

/// Whether an expression has only numbers in it, so that Lua's compiler works it out.
fn is_numeral(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.all(|word| word.bytes().next().is_none_or(|first| first.is_ascii_digit()))
}

enum Expr {
    /// A name, a number or a call.
    Simple(String),
    /// Needs parentheses as an operand.
    Compound(String),
    /// A Lua boolean, where KIR has 1 or 0.
    Test(String),
}

use Expr::{Compound, Simple, Test};

pub struct Speller<'a> {
    pub module: &'a Module,
    pub body: &'a Body<'a>,
}

impl Speller<'_> {
    pub fn statement(&self, node: NodeId) -> String {
        let value = self.value(Operand::Reg(Value::Node(node)));
        match self.body.dst(node) {
            Some(dst) => format!("{} = {value}", self.reg(dst)),
            None => value,
        }
    }

    pub fn value(&self, tree: Tree) -> String {
        match self.tree(tree) {
            Simple(text) | Compound(text) => text,
            Test(text) => format!("({text}) and 1 or 0"),
        }
    }

    /// Whether `tree` is not 0.
    pub fn test(&self, tree: Tree) -> String {
        match self.tree(tree) {
            Simple(text) => format!("{text} ~= 0"),
            Compound(text) => format!("({text}) ~= 0"),
            Test(text) => text,
        }
    }

    fn operand(&self, tree: Tree) -> String {
        match self.tree(tree) {
            Simple(text) => text,
            Compound(text) => format!("({text})"),
            Test(text) => format!("(({text}) and 1 or 0)"),
        }
    }

    fn reg(&self, reg: Reg) -> String {
        names::slot(self.body, self.body.slots.of(reg))
    }

    fn tree(&self, tree: Tree) -> Expr {
        match tree {
            Operand::Const(value) => Simple(constant(value)),
            Operand::Reg(Value::Reg(reg)) => Simple(self.reg(reg)),
            Operand::Reg(Value::Node(node)) => self.inst(&self.body.nodes[node]),
        }
    }

    fn inst(&self, inst: &InstKind<Value>) -> Expr {
        let name = |item: Item| item.name(self.module);
        let element = |array, index| format!("{}[{}]", name(Item::Array(array)), self.value(index));
        match *inst {
            InstKind::Mov { src, .. } => self.tree(src),
            InstKind::Unary { op, arg, .. } => self.unary(op, arg),
            InstKind::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs),
            InstKind::Select(ref select) if let kir::ir::Select { cond, then, otherwise, .. } = **select => {
                Compound(format!(
                    "({}) and {} or {}",
                    self.test(cond),
                    self.operand(then),
                    self.operand(otherwise)
                ))
            }
            InstKind::Load { array, index, .. } => Simple(element(array, index)),
            InstKind::Store { array, index, value } => {
                Simple(format!("{} = {}", element(array, index), self.value(value)))
            }
            InstKind::LoadGlobal { global, .. } => Simple(name(Item::Global(global))),
            InstKind::StoreGlobal { global, value } => {
                Simple(format!("{} = {}", name(Item::Global(global)), self.value(value)))
            }
            InstKind::Call(ref site) if let (callee, args) = (site.callee, site.args()) => {
                self.call(&name(Item::Callee(callee)), args)
            }
            InstKind::GetC { .. } => self.call("getc", &[]),
            InstKind::PutC { value } => self.call("putc", &[value]),
            InstKind::PutF { value } => self.call("putf", &[value]),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    fn call(&self, function: &str, args: &[Tree]) -> Expr {
        let args: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
        Simple(format!("{function}({})", args.join(", ")))
    }

    fn unary(&self, op: UnaryOp, arg: Tree) -> Expr {
        let x = || self.operand(arg);
        match op {
            // The parentheses keep two minus signs from starting a comment.
            UnaryOp::FNeg => Compound(format!("-({})", self.value(arg))),
            UnaryOp::FAbs => Compound(format!("{x} > 0.0 and {x} or 0.0 - {x}", x = x())),
            UnaryOp::Sqrt => self.call("sqrt", &[arg]),
            // `math.floor` would give an integer, and lose -0.
            UnaryOp::Floor => Compound(format!("{} // 1.0", x())),
            UnaryOp::Ceil => Compound(format!("-({} // -1.0)", x())),
            UnaryOp::Trunc => self.call("trunc", &[arg]),
            UnaryOp::Round => self.call("round", &[arg]),
            UnaryOp::IToF => Compound(match self.tree(arg) {
                Test(text) => format!("({text}) and 1.0 or 0.0"),
                Simple(text) => format!("{text} + 0.0"),
                Compound(text) => format!("({text}) + 0.0"),
            }),
            UnaryOp::FToI => self.call("ftoi", &[arg]),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    fn binary(&self, op: BinaryOp, lhs: Tree, rhs: Tree) -> Expr {
        let (a, b) = (self.operand(lhs), self.operand(rhs));
        let infix = |operator| format!("{a} {operator} {b}");
        // Up to 5.4.4, in a function with over 255 constants, Lua loads a numeral on the left of these on
        // only one of the paths through an `and` or `or` on the right.
        let bitwise = |operator| if is_numeral(&a) { format!("{b} {operator} {a}") } else { infix(operator) };
        // Lua's operator rounds down, which is the same as toward zero if nothing is negative.
        let truncating = |operator, otherwise| {
            let is_positive =
                matches!((rhs.as_int(), rhs.as_float()), (Some(1..), _) | (_, Some(f64::MIN_POSITIVE..)));
            let check = if is_positive { String::new() } else { format!(" and {b} > 0") };
            Compound(format!("{a} >= 0{check} and {a} {operator} {b} or {otherwise}({a}, {b})"))
        };
        let count = rhs.as_const().filter(|count| count.ty() == Type::I64).map(|count| count.int() & 63);
        let shift = |operator| match count {
            Some(count) => Compound(format!("{a} {operator} {count}")),
            None => Compound(format!("{a} {operator} ({b} & 63)")),
        };
        match op {
            BinaryOp::FAdd | BinaryOp::Add => Compound(infix("+")),
            BinaryOp::FSub | BinaryOp::Sub => Compound(infix("-")),
            BinaryOp::FMul | BinaryOp::Mul => Compound(infix("*")),
            BinaryOp::FDiv => Compound(infix("/")),
            BinaryOp::FMod => truncating("%", "fmod"),
            BinaryOp::FMin => Simple(format!("fmin({a}, {b})")),
            BinaryOp::FMax => Simple(format!("fmax({a}, {b})")),
            BinaryOp::Div => truncating("//", "div"),
            BinaryOp::Rem => truncating("%", "rem"),
            BinaryOp::And => Compound(bitwise("&")),
            BinaryOp::Or => Compound(bitwise("|")),
            BinaryOp::Xor => Compound(bitwise("~")),
            BinaryOp::Shl => shift("<<"),
            BinaryOp::Shr => shift(">>"),
            BinaryOp::Sar => match count {
                Some(count @ ..63) => Compound(format!("{a} // {}", 1i64 << count)),
                _ => Simple(format!("sar({a}, {b})")),
            },
            BinaryOp::FEq | BinaryOp::Eq => Test(infix("==")),
            BinaryOp::FUNe | BinaryOp::Ne => Test(infix("~=")),
            BinaryOp::FLt | BinaryOp::Lt => Test(infix("<")),
            BinaryOp::FLe | BinaryOp::Le => Test(infix("<=")),
            BinaryOp::FNe => Test(format!("{a} > {b} or {a} < {b}")),
            BinaryOp::FUEq => Test(format!("not ({a} > {b} or {a} < {b})")),
            BinaryOp::FULt => Test(format!("not ({a} >= {b})")),
            BinaryOp::FULe => Test(format!("not ({a} > {b})")),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }
}
