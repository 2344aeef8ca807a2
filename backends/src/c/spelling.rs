//! KIR in C's words, none of which is undefined for any operand.
//!
//! An `i32` is a `uint32_t`, so that it wraps. Every expression has just the type of its value, but an `i64`
//! constant may be an `int`.

use kir::ir::{Const, Element, InstKind, Type};
use kir::ops::{BinaryOp, UnaryOp};
use kir_runtime::preludes::{Product, c_prelude};

use crate::c_toolchain::c_interface;
use crate::source::{self, Access, Action, Folding, Known, Language, NamedArray, Prelude, Syntax};
use crate::structure::{self, Jumps};

pub(super) const LANGUAGE: Language = Language {
    control: structure::Language {
        jumps: Jumps::Goto,
        has_break: true,
        has_continue: true,
        // A compiler may assume that any loop but `for (;;)` ends.
        has_until: false,
        has_case_bodies: true,
        jumps_after_if: false,
        max_depth: 27,
    },
    syntax: Syntax::BRACES,
    prelude: |is_library| prelude(if is_library { Product::Functions } else { Product::Program }),
    folding: Folding {
        has_typed_variables: true,
        is_ordered: false,
        keeps_variables: true,
        max_size: 24,
        keeps_apart: misleads_gcc,
    },
    is_reserved,
    string: c_interface::string,
    constant,
    unary,
    binary,
    action,
};

pub(super) fn prelude(product: Product) -> Prelude {
    Prelude::new(&c_prelude(product), prelude_names)
}

fn prelude_names(paragraph: &str) -> Vec<&str> {
    source::words(paragraph).filter(|word| word.starts_with("kir_") || word.starts_with("KIR_")).collect()
}

/// Whether the name is of a kind that bodies are written in: keywords, types such as `int64_t`, and constants
/// such as `INT64_MIN`. A variable may hide anything else that a header declares.
fn is_reserved(name: &str) -> bool {
    let is_in_capitals = name.len() > 2 && !name.contains(|c: char| c.is_ascii_lowercase());
    kir::c_names::is_keyword(name)
        || matches!(name, "defined" | "main")
        || name.ends_with("_t")
        || is_in_capitals
}

/// gcc 12 turns `0.0 - x` into `-x` where it can see that x is not -0, which is wrong for +0.
fn misleads_gcc(source: &InstKind, reader: &InstKind) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    let is_never_minus_zero = matches!(
        source,
        InstKind::Unary { op: IToF | UToF | IToF32 | UToF32 | FAbs, .. }
            | InstKind::Binary { op: CopySign, .. }
            | InstKind::Select(_)
    );
    is_never_minus_zero
        && matches!(
            reader,
            InstKind::Binary { op: FAdd | FSub | FMul | FDiv, .. }
                | InstKind::Unary { op: FNeg | Promote | Demote, .. }
                | InstKind::Mov { .. }
        )
}

pub(super) fn type_name(element: impl Into<Element>) -> &'static str {
    match element.into() {
        Element::U8 => "uint8_t",
        Element::I8 => "int8_t",
        Element::U16 => "uint16_t",
        Element::I16 => "int16_t",
        Element::I32 | Element::Func => "uint32_t",
        Element::I64 => "int64_t",
        Element::F32 => "float",
        Element::F64 => "double",
    }
}

/// What a function with these results returns.
pub(super) fn result_name(results: &[Type]) -> String {
    match *results {
        [] => "void".into(),
        [only] => type_name(only).into(),
        _ => results.iter().fold("struct kir".into(), |name, ty| name + "_" + ty.name()),
    }
}

fn constant(value: Const) -> String {
    let (ty, sign) = (value.ty(), if value.bits() >> (value.ty().width() - 1) == 1 { "-" } else { "" });
    let (suffix, quiet_bit) = if ty == Type::F32 { ("f", 1 << 22) } else { ("", 1 << 51) };
    match ty {
        // In C the minus is an operator, and the digits alone would be too large.
        Type::I64 if value.int() == i64::MIN => "INT64_MIN".into(),
        Type::I64 | Type::Func => value.int().to_string(),
        Type::I32 if (-0xffff..0).contains(&value.int()) => format!("{}u", value.int()),
        Type::I32 => format!("{}u", value.bits()),
        _ if value.float().is_nan() => {
            let kind = if value.bits() & quiet_bit == 0 { "nans" } else { "nan" };
            format!("{sign}__builtin_{kind}{suffix}(\"{:#x}\")", value.bits() & (quiet_bit - 1))
        }
        _ if value.float().is_infinite() => format!("{sign}__builtin_inf{suffix}()"),
        Type::F32 => format!("{:?}f", value.float() as f32),
        Type::F64 => format!("{:?}", value.float()),
    }
}

/// The operand `hole` as a signed integer, and as an unsigned one.
fn views(hole: &str, ty: Type) -> [String; 2] {
    match ty {
        Type::I32 => [format!("(int32_t){hole}"), hole.into()],
        _ => [hole.into(), format!("(uint64_t){hole}")],
    }
}

/// As a builtin, which no variable of the program's can hide.
fn maths(function: &str, ty: Type, args: &str) -> String {
    format!("__builtin_{function}{}({args})", if ty == Type::F32 { "f" } else { "" })
}

fn unary(op: UnaryOp, a: Known) -> Option<String> {
    use UnaryOp::*;
    let (result, [signed, unsigned]) = (type_name(op.result_type(a.ty)), views("$a", a.ty));
    Some(match op {
        FNeg => "-$a".into(),
        FAbs | Sqrt | Floor | Ceil | Trunc => maths(op.name(), a.ty, "$a"),
        Nearest => maths("rint", a.ty, "$a"),
        Round => return None,
        IToF if a.bits <= 1 => "kir_truth($a)".into(),
        IToF | IToF32 | SExt => format!("({result}){signed}"),
        UToF | UToF32 => format!("({result}){unsigned}"),
        Wrap | ZExt | Demote | Promote => format!("({result})$a"),
        SExt8 => format!("({result})(int8_t)$a"),
        SExt16 => format!("({result})(int16_t)$a"),
        FToI | FToU | FToI32 | FToU32 | ToIndex => format!("kir_{}($a)", op.name()),
        Clz | Ctz | Popcnt | ToBits | FromBits => format!("kir_{}{}($a)", op.name(), a.ty.width()),
    })
}

fn binary(op: BinaryOp, a: Known, b: Known) -> Option<String> {
    use BinaryOp::*;
    let ([signed_a, unsigned_a], [signed_b, unsigned_b]) = (views("$a", a.ty), views("$b", a.ty));
    let is_short = a.ty == Type::I32;
    let helper = || format!("kir_{}{}($a, $b)", op.name(), if is_short { "32" } else { "" });
    // Two constants might overflow in `int`.
    let wrapping = |sign, fits: bool| match is_short || (fits && a.constant.and(b.constant).is_none()) {
        true => format!("$a {sign} $b"),
        false => helper(),
    };
    let count = b.int().map_or("($b & 31)".into(), |count| (count & 31).to_string());
    let is_safe_divisor = b.int().is_some_and(|divisor| divisor != 0 && divisor != -1);
    let sign = if matches!(op, Div | UDiv) { "/" } else { "%" };
    Some(match op {
        FAdd => "$a + $b".into(),
        FSub => "$a - $b".into(),
        FMul => "$a * $b".into(),
        FDiv => "$a / $b".into(),
        CopySign => maths("copysign", a.ty, "$a, $b"),
        FMod if a.ty == Type::F64 => "kir_fmod($a, $b)".into(),
        FMod | FMin | FMax | FMinimum | FMaximum => return None,
        FEq | Eq => "$a == $b".into(),
        FUNe | Ne => "$a != $b".into(),
        FLt => "$a < $b".into(),
        FLe => "$a <= $b".into(),
        FNe => "kir_fne($a, $b)".into(),
        FUEq => "!kir_fne($a, $b)".into(),
        FULt => "!($a >= $b)".into(),
        FULe => "!($a > $b)".into(),
        Lt => format!("{signed_a} < {signed_b}"),
        Le => format!("{signed_a} <= {signed_b}"),
        ULt => format!("{unsigned_a} < {unsigned_b}"),
        ULe => format!("{unsigned_a} <= {unsigned_b}"),
        Add => wrapping("+", a.bits.max(b.bits) < 63),
        Sub => wrapping("-", a.is_natural() && b.is_natural()),
        Mul => wrapping("*", a.bits + b.bits < 64),
        Div | Rem if is_safe_divisor && is_short => format!("(uint32_t)({signed_a} {sign} {signed_b})"),
        Div | Rem if is_safe_divisor => format!("$a {sign} $b"),
        UDiv | URem if is_safe_divisor && is_short => format!("$a {sign} $b"),
        And => "$a & $b".into(),
        Or => "$a | $b".into(),
        Xor => "$a ^ $b".into(),
        Shl if is_short => format!("$a << {count}"),
        Shr if is_short => format!("$a >> {count}"),
        Sar if is_short => format!("(uint32_t)({signed_a} >> {count})"),
        Div | Rem | UDiv | URem | Shl | Shr | Sar | RotL | RotR => helper(),
    })
}

fn action(action: Action, operands: &[Known]) -> String {
    let span = |array, index, count| format!("{array} + kir_span({index}, {count}, {})", length(array));
    match action {
        Action::Number(Type::F64) => "kir_truth($a)".into(),
        Action::Number(ty) => format!("({})$a", type_name(ty)),
        Action::Select
            if let [_, b, c] = operands
                && b.ty == Type::I64
                && b.constant.and(c.constant).is_some() =>
        {
            "(int64_t)($a ? $b : $c)".into()
        }
        Action::Select => "$a ? $b : $c".into(),
        // gcc makes a signalling NaN quiet when it converts a constant to a float type of another alignment.
        Action::Load(access) if let Some((bits, width)) = float_bits(access) => {
            format!("kir_frombits{width}({})", place(bits))
        }
        Action::Store(access) if let Some((bits, width)) = float_bits(access) => {
            store(bits, &format!("kir_tobits{width}($b)"))
        }
        Action::Load(access) if access.view.is_narrow() => {
            format!("({}){}", type_name(access.index.ty), place(access))
        }
        Action::Load(access) => place(access),
        Action::Store(access) if access.view.is_narrow() => {
            store(access, &format!("({})$b", type_name(access.view)))
        }
        Action::Store(access) => store(access, "$b"),
        Action::Len(array) => format!("(int64_t){}", length(array)),
        Action::Grow(array) if array.item.can_grow() => format!("kir_grow_{array}($a)"),
        Action::Grow(array) => format!("(int64_t)($a == 0 ? {} : -1)", array.item.len),
        Action::Copy { to, from } => {
            format!("kir_copy({}, {}, $c, sizeof *{to})", span(to, "$a", "$c"), span(from, "$b", "$c"))
        }
        Action::Fill(array) if array.item.element.size() == 1 => {
            format!("kir_fill_bytes({}, $b, $c)", span(array, "$a", "$c"))
        }
        Action::Fill(array) => {
            format!("kir_fill({}, {}, $b, $c)", type_name(array.item.element), span(array, "$a", "$c"))
        }
        Action::Address(array) => span(array, "$a", "0"),
        Action::Callee(table) => {
            format!("{}[kir_callee($a, {}, {})]", table.name, table.first, table.functions.len())
        }
        Action::Return(types) => format!("return ({}){{$a}}", result_name(types)),
        Action::Receive(types, variables) => {
            let moves =
                variables.iter().enumerate().map(|(index, name)| format!("{name} = kir_all.r{index}; "));
            format!("{{ {} kir_all = $a; {}}}", result_name(types), moves.collect::<String>())
        }
        Action::Switch if let [Known { ty: Type::I64, constant: Some(_), .. }] = operands => {
            "switch ((int64_t)$a) {".into()
        }
        Action::Switch => "switch ($a) {".into(),
    }
}

fn length(array: NamedArray) -> String {
    if array.item.can_grow() { format!("kir_length_{array}") } else { array.item.len.to_string() }
}

/// For a float among bytes, the access of the integer with its bits, and their number.
fn float_bits(access: Access) -> Option<(Access, u32)> {
    let ty = access.view.ty().filter(|ty| ty.is_float() && access.array.item.element == Element::U8)?;
    Some((Access { view: ty.int().into(), ..access }, ty.width()))
}

fn store(access @ Access { array, view, offset, .. }: Access, value: &str) -> String {
    match access.is_fenced && !access.is_in_range {
        true => format!("kir_put({view}, {array}, $a, {offset}, {value})"),
        false => format!("{} = {value}", place(access)),
    }
}

/// What a load reads, and what a store assigns to unless it is fenced.
fn place(Access { array, view, offset, is_in_range, is_fenced, .. }: Access) -> String {
    if is_fenced && !is_in_range {
        return format!("kir_get({view}, {array}, $a, {offset})");
    }
    let is_plain = view == array.item.element && offset == 0;
    let index = match (is_in_range, is_plain) {
        (true, _) => "$a".into(),
        (false, true) => format!("kir_index($a, {})", length(array)),
        (false, false) => {
            format!("kir_span($a, {}, {})", u64::from(offset) + view.size() as u64, length(array))
        }
    };
    match offset {
        _ if is_plain => format!("{array}[{index}]"),
        0 => format!("kir_at({view}, {array} + {index})"),
        _ => format!("kir_at({view}, {array} + {index} + {offset})"),
    }
}
