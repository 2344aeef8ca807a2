//! Arithmetic, comparisons and conversions.

use kir::builder::{Binary, Type, Unary, Value};
use wasmparser::Operator;

use super::state::Translator;
use crate::wasm::types::zero;

impl Translator<'_, '_> {
    /// Gives whether the instruction is one of these.
    pub fn number(&mut self, operator: &Operator) -> bool {
        use Operator::*;
        match *operator {
            I32Eqz | I64Eqz | RefIsNull => {
                let ty = self.body.type_of(self.stack[self.stack.len() - 1]);
                self.stack.push(zero(ty));
                self.compare(Binary::Eq, false);
            }
            I32DivS | I64DivS => self.divide(),
            I64Extend32S => {
                let [value] = self.pop();
                let low = self.body.unary(Unary::Wrap, value);
                self.produce(|body| body.unary(Unary::SExt, low));
            }
            I32TruncF32S | I32TruncF64S => self.truncate_to(Unary::FToI32, -2f64.powi(31), 2f64.powi(31)),
            I32TruncF32U | I32TruncF64U => self.truncate_to(Unary::FToU32, 0.0, 2f64.powi(32)),
            I64TruncF32S | I64TruncF64S => self.truncate_to(Unary::FToI, -2f64.powi(63), 2f64.powi(63)),
            I64TruncF32U | I64TruncF64U => self.truncate_to(Unary::FToU, 0.0, 2f64.powi(64)),
            F32DemoteF64 | F64PromoteF32 => self.change_width(),
            _ if let Some((op, swaps)) = comparison(operator) => self.compare(op, swaps),
            _ if let Some(op) = binary(operator) => self.arithmetic(op),
            _ if let Some(op) = unary(operator) => {
                let [value] = self.pop();
                self.produce(|body| body.unary(op, value));
            }
            _ => return false,
        }
        true
    }

    /// KIR gives the answer in the width of the operands.
    fn compare(&mut self, op: Binary, swaps: bool) {
        let [lhs, rhs] = self.pop();
        let (lhs, rhs) = if swaps { (rhs, lhs) } else { (lhs, rhs) };
        if [Type::I32, Type::F32].contains(&self.body.type_of(lhs)) {
            return self.produce(|body| body.binary(op, lhs, rhs));
        }
        let answer = self.body.binary(op, lhs, rhs);
        self.produce(|body| body.unary(Unary::Wrap, answer));
    }

    fn arithmetic(&mut self, op: Binary) {
        let [lhs, rhs] = self.pop();
        let neutral: &[f64] = match op {
            Binary::FAdd | Binary::FSub => &[0.0],
            Binary::FMul | Binary::FDiv => &[1.0, -1.0],
            _ => &[],
        };
        let is_neutral = |value: Value| value.as_float().is_some_and(|number| neutral.contains(&number));
        if is_neutral(rhs) || is_neutral(lhs) && op != Binary::FDiv {
            let result = self.body.binary(op, lhs, rhs);
            return self.push_quiet(result.into());
        }
        self.produce(|body| body.binary(op, lhs, rhs));
    }

    fn change_width(&mut self) {
        let [value] = self.pop();
        if self.body.type_of(value) == Type::F32 {
            return self.produce(|body| body.unary(Unary::Promote, value));
        }
        let result = self.body.unary(Unary::Demote, value);
        self.push_quiet(result.into());
    }

    /// Arithmetic must make a signalling NaN quiet, and compilers drop that which changes no other number: `x * 1`,
    /// or a `demote` after a `promote`.
    fn push_quiet(&mut self, result: Value) {
        let nan =
            if self.body.type_of(result) == Type::F32 { Value::f32(f32::NAN) } else { Value::f64(f64::NAN) };
        let is_number = self.body.binary(Binary::FEq, result, result);
        self.produce(|body| body.select(is_number, result, nan));
    }

    /// In KIR the least integer divided by -1 is itself.
    fn divide(&mut self) {
        let [lhs, rhs] = self.pop();
        if rhs.as_int().is_none_or(|divisor| divisor == -1) {
            let [least, minus_one] = match self.body.type_of(lhs) {
                Type::I32 => [i32::MIN, -1].map(Value::i32),
                _ => [i64::MIN, -1].map(Value::i64),
            };
            let differences = [(lhs, least), (rhs, minus_one)]
                .map(|(value, bad)| self.body.binary(Binary::Xor, value, bad));
            let fits = self.body.binary(Binary::Or, differences[0], differences[1]);
            self.guard(fits, |body| body.trap("integer overflow"));
        }
        self.produce(|body| body.binary(Binary::Div, lhs, rhs));
    }

    /// KIR's conversions saturate. These trap unless the whole part is from `least` to below `end`.
    fn truncate_to(&mut self, op: Unary, least: f64, end: f64) {
        let [value] = self.pop();
        // The greatest float whose whole part is too small.
        let [below, end] = match self.body.type_of(value) {
            Type::F32 => [(least as f32 - 1.0).min((least as f32).next_down()), end as f32].map(Value::f32),
            _ => [(least - 1.0).min(least.next_down()), end].map(Value::f64),
        };
        let tests =
            [(below, value), (value, end)].map(|(less, more)| self.body.binary(Binary::FLt, less, more));
        let fits = self.body.binary(Binary::And, tests[0], tests[1]);
        self.guard(fits, |body| {
            let (is_number, [number, nan]) =
                (body.binary(Binary::FEq, value, value), ["number", "nan"].map(|name| body.label(name)));
            body.branch(is_number, number, nan);
            for (label, reason) in [(number, "integer overflow"), (nan, "invalid conversion to integer")] {
                body.enter_last(label);
                body.trap(reason);
            }
        });
        self.produce(|body| body.unary(op, value));
    }
}

/// With whether it takes the operands swapped.
fn comparison(operator: &Operator) -> Option<(Binary, bool)> {
    use Operator::*;
    Some(match operator {
        I32Eq | I64Eq => (Binary::Eq, false),
        I32Ne | I64Ne => (Binary::Ne, false),
        I32LtS | I64LtS => (Binary::Lt, false),
        I32GtS | I64GtS => (Binary::Lt, true),
        I32LeS | I64LeS => (Binary::Le, false),
        I32GeS | I64GeS => (Binary::Le, true),
        I32LtU | I64LtU => (Binary::ULt, false),
        I32GtU | I64GtU => (Binary::ULt, true),
        I32LeU | I64LeU => (Binary::ULe, false),
        I32GeU | I64GeU => (Binary::ULe, true),
        F32Eq | F64Eq => (Binary::FEq, false),
        F32Ne | F64Ne => (Binary::FUNe, false),
        F32Lt | F64Lt => (Binary::FLt, false),
        F32Gt | F64Gt => (Binary::FLt, true),
        F32Le | F64Le => (Binary::FLe, false),
        F32Ge | F64Ge => (Binary::FLe, true),
        _ => return None,
    })
}

fn binary(operator: &Operator) -> Option<Binary> {
    use Operator::*;
    Some(match operator {
        I32Add | I64Add => Binary::Add,
        I32Sub | I64Sub => Binary::Sub,
        I32Mul | I64Mul => Binary::Mul,
        I32DivU | I64DivU => Binary::UDiv,
        I32RemS | I64RemS => Binary::Rem,
        I32RemU | I64RemU => Binary::URem,
        I32And | I64And => Binary::And,
        I32Or | I64Or => Binary::Or,
        I32Xor | I64Xor => Binary::Xor,
        I32Shl | I64Shl => Binary::Shl,
        I32ShrS | I64ShrS => Binary::Sar,
        I32ShrU | I64ShrU => Binary::Shr,
        I32Rotl | I64Rotl => Binary::RotL,
        I32Rotr | I64Rotr => Binary::RotR,
        F32Add | F64Add => Binary::FAdd,
        F32Sub | F64Sub => Binary::FSub,
        F32Mul | F64Mul => Binary::FMul,
        F32Div | F64Div => Binary::FDiv,
        F32Min | F64Min => Binary::FMinimum,
        F32Max | F64Max => Binary::FMaximum,
        F32Copysign | F64Copysign => Binary::CopySign,
        _ => return None,
    })
}

fn unary(operator: &Operator) -> Option<Unary> {
    use Operator::*;
    Some(match operator {
        I32Clz | I64Clz => Unary::Clz,
        I32Ctz | I64Ctz => Unary::Ctz,
        I32Popcnt | I64Popcnt => Unary::Popcnt,
        I32Extend8S | I64Extend8S => Unary::SExt8,
        I32Extend16S | I64Extend16S => Unary::SExt16,
        I32WrapI64 => Unary::Wrap,
        I64ExtendI32S => Unary::SExt,
        I64ExtendI32U => Unary::ZExt,
        F32Abs | F64Abs => Unary::FAbs,
        F32Neg | F64Neg => Unary::FNeg,
        F32Ceil | F64Ceil => Unary::Ceil,
        F32Floor | F64Floor => Unary::Floor,
        F32Trunc | F64Trunc => Unary::Trunc,
        F32Nearest | F64Nearest => Unary::Nearest,
        F32Sqrt | F64Sqrt => Unary::Sqrt,
        I32TruncSatF32S | I32TruncSatF64S => Unary::FToI32,
        I32TruncSatF32U | I32TruncSatF64U => Unary::FToU32,
        I64TruncSatF32S | I64TruncSatF64S => Unary::FToI,
        I64TruncSatF32U | I64TruncSatF64U => Unary::FToU,
        F32ConvertI32S | F32ConvertI64S => Unary::IToF32,
        F32ConvertI32U | F32ConvertI64U => Unary::UToF32,
        F64ConvertI32S | F64ConvertI64S => Unary::IToF,
        F64ConvertI32U | F64ConvertI64U => Unary::UToF,
        I32ReinterpretF32 | I64ReinterpretF64 => Unary::ToBits,
        F32ReinterpretI32 | F64ReinterpretI64 => Unary::FromBits,
        _ => return None,
    })
}
