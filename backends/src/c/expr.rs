//! Instructions as C expressions, none of which is undefined for any operand.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

use super::file::Unit;
use super::fold::Folding;
use super::literal;
use crate::native::Element;

/// From the tightest. Below sums, `-Wall` and most readers want parentheses anyway.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Atom,
    Prefix,
    Product,
    Sum,
    Loose,
}

pub(super) struct Expr {
    pub text: String,
    binding: Binding,
    /// Whether C may give it the type `int`, as it does to comparisons and small constants.
    is_narrow: bool,
}

impl Expr {
    fn new(text: String, binding: Binding) -> Self {
        Self { text, binding, is_narrow: false }
    }

    fn narrow(self, is_narrow: bool) -> Self {
        Self { is_narrow, ..self }
    }

    fn within(self, loosest: Binding) -> String {
        if self.binding <= loosest { self.text } else { format!("({})", self.text) }
    }

    fn prefixed(self, prefix: &str) -> Self {
        Self::new(format!("{prefix}{}", self.within(Binding::Atom)), Binding::Prefix)
    }

    fn infix(self, operator: &str, rhs: Self) -> Self {
        use Binding::*;
        let (left, binding, right) = match operator {
            "*" | "/" | "%" => (Product, Product, Prefix),
            "+" | "-" => (Sum, Sum, Product),
            "&" | "|" | "^" => (Prefix, Loose, Prefix),
            _ => (Sum, Loose, Sum),
        };
        let is_narrow = self.is_narrow && rhs.is_narrow;
        Self { text: format!("{} {operator} {}", self.within(left), rhs.within(right)), binding, is_narrow }
    }

    fn not(self) -> Self {
        Self { binding: Binding::Loose, ..self.prefixed("!") }
    }

    pub(super) fn wide(self) -> Self {
        if self.is_narrow { self.prefixed("(int64_t)") } else { self }
    }

    pub(super) fn dropped(self) -> String {
        self.prefixed("(void)").text
    }
}

fn call(callee: &str, args: impl IntoIterator<Item = Expr>) -> Expr {
    let args: Vec<_> = args.into_iter().map(|arg| arg.text).collect();
    Expr::new(format!("{callee}({})", args.join(", ")), Binding::Atom)
}

/// Spells the expressions of one function.
pub(super) struct Exprs<'a, 'm> {
    pub unit: &'a mut Unit<'m>,
    pub id: FuncId,
    pub folding: Folding<'m>,
    pub variables: IndexVec<Reg, Name>,
}

impl Exprs<'_, '_> {
    pub(super) fn operand(&mut self, operand: Operand) -> Expr {
        match operand {
            Operand::Const(value) => {
                let text = literal::constant(value, &mut self.unit.needs);
                let binding = if text.starts_with('-') { Binding::Prefix } else { Binding::Atom };
                Expr::new(text, binding).narrow(value.ty() == Type::I64)
            }
            Operand::Reg(reg) => match self.folding.definition[reg] {
                Some(kind) => self.inst(kind),
                None => Expr::new(self.variables[reg].to_string(), Binding::Atom),
            },
        }
    }

    /// The test that `operand` is not 0 or, if `expected` is false, that it is.
    pub(super) fn condition(&mut self, operand: Operand, expected: bool) -> Expr {
        if let Some(&InstKind::Binary { op, lhs, rhs, .. }) =
            operand.as_reg().and_then(|reg| self.folding.definition[reg])
            && let Some((opposite, is_swapped)) = op.negated()
        {
            return match (expected, is_swapped) {
                (true, _) => self.binary(op, lhs, rhs),
                (false, false) => self.binary(opposite, lhs, rhs),
                (false, true) => self.binary(opposite, rhs, lhs),
            };
        }
        self.binary(if expected { BinaryOp::Ne } else { BinaryOp::Eq }, operand, Operand::int(0))
    }

    /// What the instruction does, without the assignment to its register.
    pub(super) fn inst(&mut self, kind: &InstKind) -> Expr {
        let assignment = |place, value: Expr| Expr::new(format!("{place} = {}", value.text), Binding::Loose);
        match *kind {
            InstKind::Mov { src, .. } => self.operand(src),
            InstKind::Unary { op, arg, .. } => self.unary(op, arg),
            InstKind::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs),
            InstKind::Select(ref select) if let kir::ir::Select { cond, then, otherwise, .. } = **select => {
                let cond = self.condition(cond, true).text;
                let (then, otherwise) = (self.operand(then), self.operand(otherwise));
                let is_narrow = then.is_narrow && otherwise.is_narrow;
                let text =
                    format!("{cond} ? {} : {}", then.within(Binding::Sum), otherwise.within(Binding::Sum));
                Expr::new(text, Binding::Loose).narrow(is_narrow)
            }
            InstKind::Load { array, index, .. } => {
                let element = Expr::new(self.element(array, index), Binding::Atom);
                element.narrow(matches!(self.unit.plan.element(array), Element::U8 | Element::U32)).wide()
            }
            InstKind::Store { array, index, value } => {
                assignment(self.element(array, index), self.operand(value))
            }
            InstKind::LoadGlobal { global, .. } => Expr::new(self.unit.global(global), Binding::Atom),
            InstKind::StoreGlobal { global, value } => {
                assignment(self.unit.global(global), self.operand(value))
            }
            InstKind::Call(ref site) if let (callee, args) = (site.callee, site.args()) => {
                call(&self.unit.callee(self.id, callee), args.iter().map(|&arg| self.operand(arg)))
            }
            InstKind::GetC { .. } => self.helper("kir_getc", &[]),
            InstKind::PutC { value } => self.helper("kir_putc", &[value]),
            InstKind::PutF { value } => self.helper("kir_putf", &[value]),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    pub(super) fn helper(&mut self, name: &'static str, args: &[Operand]) -> Expr {
        call(self.unit.needs.name(name), args.iter().map(|&arg| self.operand(arg)))
    }

    fn element(&mut self, array: ArrayId, index: Operand) -> String {
        let plan = self.unit.plan;
        let index = if plan.ranges.in_bounds(self.id, array, index) {
            self.operand(index)
        } else {
            self.helper("kir_index", &[index, Operand::int(plan.module.arrays[array].len as i64)])
        };
        format!("{}[{}]", self.unit.array(array), index.text)
    }

    fn unary(&mut self, op: UnaryOp, arg: Operand) -> Expr {
        // As builtins, which no variable of the program's can hide.
        let builtin = match op {
            UnaryOp::FNeg => return self.operand(arg).prefixed("-"),
            UnaryOp::IToF if self.unit.plan.ranges.bits(self.id, arg) <= 1 => {
                return self.helper("kir_truth", &[arg]);
            }
            UnaryOp::IToF => return self.operand(arg).prefixed("(double)"),
            UnaryOp::FToI => return self.helper("kir_ftoi", &[arg]),
            UnaryOp::FAbs => "__builtin_fabs",
            UnaryOp::Sqrt => "__builtin_sqrt",
            UnaryOp::Floor => "__builtin_floor",
            UnaryOp::Ceil => "__builtin_ceil",
            UnaryOp::Trunc => "__builtin_trunc",
            UnaryOp::Round => "__builtin_round",
            _ => unreachable!("only `kir 1` comes here"),
        };
        call(builtin, [self.operand(arg)])
    }

    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Expr {
        use BinaryOp::*;
        let [left_bits, right_bits] = [lhs, rhs].map(|operand| self.unit.plan.ranges.bits(self.id, operand));
        let is_safe_divisor = matches!(rhs.as_int(), Some(divisor) if divisor != 0 && divisor != -1);
        let both = [lhs, rhs];
        let expr = match op {
            FAdd => self.infix(lhs, "+", rhs),
            FSub => self.infix(lhs, "-", rhs),
            FMul => self.infix(lhs, "*", rhs),
            FDiv => self.infix(lhs, "/", rhs),
            FMod => self.helper("kir_fmod", &both),
            FMin => self.helper("kir_fmin", &both),
            FMax => self.helper("kir_fmax", &both),
            FEq | Eq => self.infix(lhs, "==", rhs),
            FUNe | Ne => self.infix(lhs, "!=", rhs),
            FLt | Lt => self.infix(lhs, "<", rhs),
            FLe | Le => self.infix(lhs, "<=", rhs),
            FNe => self.helper("kir_fne", &both),
            FUEq => self.helper("kir_fne", &both).not(),
            FULt => self.infix(lhs, ">=", rhs).not(),
            FULe => self.infix(lhs, ">", rhs).not(),
            Add if left_bits.max(right_bits) < 63 => self.wide_infix(lhs, "+", rhs),
            Add => self.helper("kir_add", &both),
            Sub if left_bits.max(right_bits) < 64 => self.wide_infix(lhs, "-", rhs),
            Sub => self.helper("kir_sub", &both),
            Mul if left_bits + right_bits < 64 => self.wide_infix(lhs, "*", rhs),
            Mul => self.helper("kir_mul", &both),
            Div if is_safe_divisor => self.infix(lhs, "/", rhs),
            Div => self.helper("kir_div", &both),
            Rem if is_safe_divisor => self.infix(lhs, "%", rhs),
            Rem => self.helper("kir_rem", &both),
            And => self.infix(lhs, "&", rhs),
            Or => self.infix(lhs, "|", rhs),
            Xor => self.infix(lhs, "^", rhs),
            Shl => self.helper("kir_shl", &both),
            Shr => self.helper("kir_shr", &both),
            Sar => self.helper("kir_sar", &both),
            _ => unreachable!("only `kir 1` comes here"),
        };
        if op.is_comparison() { expr.narrow(true) } else { expr }
    }

    fn infix(&mut self, lhs: Operand, operator: &str, rhs: Operand) -> Expr {
        self.operand(lhs).infix(operator, self.operand(rhs))
    }

    /// For arithmetic that cannot overflow in 64 bits, but might in `int`.
    fn wide_infix(&mut self, lhs: Operand, operator: &str, rhs: Operand) -> Expr {
        let (lhs, rhs) = (self.operand(lhs), self.operand(rhs));
        if rhs.is_narrow { lhs.wide() } else { lhs }.infix(operator, rhs)
    }
}
