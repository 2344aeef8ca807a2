//! KIR in JavaScript's words. An `i32` is a number with a sign. The legaliser leaves an `i64` only on rare paths.

use kir::ir::{Const, Element, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::source::{self, Access, Action, Folding, Known, Language, Prelude, Syntax, literal};
use crate::structure;

const RESERVED: &str = "arguments await break case catch class const continue debugger default delete do else enum eval
    export extends false finally for function if implements import in instanceof interface io let new null package private
    protected public return static super switch this throw true try typeof undefined var void while with yield";

pub const LANGUAGE: Language = Language {
    control: structure::Language::LABELLED,
    syntax: Syntax {
        routine_prefix: "io.",
        ending: "throw $a",
        label: "case $b:",
        goto: "{ _at = $b; continue _flat; }",
        alias: Some("let $a = $b;"),
        flat: ["_flat: for (let _at = -1; ; ) switch (_at) { default:", "}"],
        ..Syntax::BRACES
    },
    prelude: |is_library| Prelude::new(&kir_runtime::js::prelude(is_library), declared),
    folding: Folding::ORDERED,
    is_reserved: |name| source::has_word(RESERVED, name) || name.starts_with(char::is_uppercase),
    string: literal::hex_string,
    constant,
    unary,
    binary,
    action,
};

/// A paragraph that has only types is its own name, which nothing mentions.
fn declared(paragraph: &str) -> Vec<&str> {
    let head = |line| {
        ["function ", "async function ", "class ", "const ", "let "]
            .iter()
            .find_map(|word| str::strip_prefix(line, word))
    };
    paragraph.lines().filter_map(|line| source::words(head(line)?).next()).chain([paragraph]).collect()
}

fn constant(value: Const) -> String {
    match (value.ty(), value.as_float()) {
        (Type::F32, Some(x)) if x.is_nan() => format!("new Nan({})", value.bits() as i32),
        (_, Some(x)) if x.is_nan() => {
            format!("new Nan({}, {})", value.bits() as i32, (value.bits() >> 32) as i32)
        }
        (_, Some(x)) => format!("{x:?}").replace("inf", "Infinity"),
        _ => format!("{}{}", value.int(), if i32::try_from(value.int()).is_ok() { "" } else { "n" }),
    }
}

fn unary(op: UnaryOp, a: Known) -> Option<String> {
    use UnaryOp::*;
    let size = a.ty.width() / 8;
    let template = match (op, a.ty) {
        (FNeg, _) if a.is_from_arithmetic => "-$a",
        (FAbs, _) if a.is_from_arithmetic => "Math.abs($a)",
        (FNeg, _) => &format!("+$a === +$a ? -$a : withSign($a, !isNegative($a, {size}), {size})"),
        (FAbs, _) => &format!("+$a === +$a ? Math.abs($a) : withSign($a, false, {size})"),
        // Without the product, V8 leaves a NaN signalling.
        (Floor | Ceil | Trunc, _) if !a.is_from_arithmetic => &format!("Math.{}($a * 1.0)", op.name()),
        (Sqrt, Type::F64) | (Floor | Ceil | Trunc, _) => &format!("Math.{}($a)", op.name()),
        (FToI | ToIndex, Type::F64) => &format!("{}($a)", op.name()),
        (FToI32, _) => "Math.abs($a) < 2147483648 ? $a | 0 : saturated($a)",
        (FToU32, _) => "$a >= 4294967296 ? -1 : $a > 0 ? $a | 0 : 0",
        (IToF | UToF, Type::I64) => &format!("Number({}($a))", if op == IToF { "BigInt" } else { "u64" }),
        (IToF | SExt, _) => "$a",
        (UToF, _) => "$a >>> 0",
        (IToF32, Type::I32) | (Demote, _) => "Math.fround($a)",
        (UToF32, Type::I32) => "Math.fround($a >>> 0)",
        (Promote, _) => "+$a",
        (Clz, Type::I32) => "Math.clz32($a)",
        (Ctz, Type::I32) => "32 - Math.clz32(~$a & ($a - 1))",
        (Popcnt, Type::I32) => "popcnt($a)",
        (SExt8, Type::I32) => "($a << 24) >> 24",
        (SExt16, Type::I32) => "($a << 16) >> 16",
        (Wrap, _) if a.bits < 32 => "$a",
        (Wrap, _) => "typeof $a === \"number\" ? $a : low32($a)",
        (ZExt, _) => "$a < 0 ? BigInt($a >>> 0) : $a",
        (ToBits, Type::F32) => "f32ToBits($a)",
        (FromBits, Type::I32) => "f32FromBits($a)",
        _ => return None,
    };
    Some(template.into())
}

fn unsigned(hole: &str, known: Known) -> String {
    if known.is_natural() { hole.into() } else { format!("({hole} >>> 0)") }
}

fn binary(op: BinaryOp, a: Known, b: Known) -> Option<String> {
    use BinaryOp::*;
    let rounded =
        |exact: &str| if a.ty == Type::F32 { format!("Math.fround({exact})") } else { exact.into() };
    let checked = |divisor: &str| {
        if b.int().is_some_and(|b| b != 0) { divisor.into() } else { format!("({divisor} || byZero())") }
    };
    let (left, right, size) = (unsigned("$a", a), unsigned("$b", b), a.ty.width() / 8);
    let sign = source::sign(op).replace("==", "===").replace("!=", "!==");
    Some(match (op, a.ty) {
        (FAdd | FSub | FMul | FDiv, _) => rounded(&format!("$a {sign} $b")),
        // An object is equal to itself, although it stands for NaN.
        (FEq | FUNe, _) if !a.is_from_arithmetic && !b.is_from_arithmetic => format!("+$a {sign} +$b"),
        (FMod | FEq | FUNe | FLt | FLe | Eq | Ne | Lt | Le, _) => format!("$a {sign} $b"),
        (FMinimum | FMaximum, _) => format!("Math.{}($a, $b)", &op.name()[1..4]),
        (CopySign, _) => format!("withSign($a, isNegative($b, {size}), {size})"),
        (FNe | FUEq | FULt | FULe, _) => source::unordered(op).into(),
        (ULt | ULe, Type::I64) => format!("u64($a) {sign} u64($b)"),
        (ULt | ULe, _) => format!("{left} {sign} {right}"),
        (Sar, Type::I64) if b.int() == Some(32) => {
            "typeof $a === \"number\" ? $a >> 31 : i64($a >> 32n)".into()
        }
        (Shr, Type::I64) => "i64(u64($a) >> (u64($b) & 63n))".into(),
        (Shl | Sar, Type::I64) => format!("i64(BigInt($a) {sign} (u64($b) & 63n))"),
        (Add | Sub | Mul | And | Or | Xor, Type::I64) => format!("i64(u64($a) {sign} u64($b))"),
        (Div | Rem, Type::I64) => format!("i64(BigInt($a) {sign} BigInt({}))", checked("$b")),
        (UDiv | URem, Type::I64) => format!("i64(u64($a) {sign} u64({}))", checked("$b")),
        (Add | Sub, _) => format!("($a {sign} $b) | 0"),
        (Mul, _) => "Math.imul($a, $b)".into(),
        (And | Or | Xor | Shl | Sar, _) => format!("$a {sign} $b"),
        (Shr, _) => "($a >>> $b) | 0".into(),
        (Div | Rem, _) => format!("($a {sign} {}) | 0", checked("$b")),
        (UDiv | URem, _) => format!("({left} {sign} {}) | 0", checked(&right)),
        (RotL, Type::I32) => "($a << $b) | ($a >>> (32 - $b))".into(),
        (RotR, Type::I32) => "($a >>> $b) | ($a << (32 - $b))".into(),
        _ => return None,
    })
}

fn action(action: Action, operands: &[Known]) -> String {
    match action {
        Action::Number(_) => "$a ? 1 : 0".into(),
        Action::Select => "$a ? $b : $c".into(),
        Action::Load(access @ Access { array, view, .. }) => {
            let (at, size) = (byte_offset(access), view.size());
            let value = match array.item.element {
                Element::U8 => {
                    format!("{array}.get{}({at}{})", view_name(view), if size > 1 { ", true" } else { "" })
                }
                _ if access.is_in_range => format!("{array}[$a]"),
                _ => format!("({array}[$a] ?? outOfRange())"),
            };
            if access.is_for_arithmetic {
                value
            } else {
                format!("(_ = {value}) === _ ? _ : nanAt({array}, {at}, {size})")
            }
        }
        Action::Store(access @ Access { array, view, .. }) => {
            let at = byte_offset(access);
            let store = match array.item.element {
                Element::U8 => format!(
                    "{array}.set{}({at}, $b{})",
                    view_name(view),
                    if view.size() > 1 { ", true" } else { "" }
                ),
                _ if access.is_in_range => format!("{array}[$a] = $b"),
                _ => format!("{array}[($a >>> 0) < {array}.length ? $a : outOfRange()] = $b"),
            };
            match operands[1].is_from_arithmetic {
                true => store,
                false => format!("typeof $b === \"number\" ? ({store}) : putNan({array}, {at}, $b)"),
            }
        }
        Action::Len(array) => {
            format!("{array}.{}", if array.item.element == Element::U8 { "byteLength" } else { "length" })
        }
        Action::Grow(array) if array.item.can_grow() => {
            format!("({array} = grown({array}, $a, {}), oldLength)", array.item.max_len)
        }
        Action::Grow(array) => format!("$a === 0 ? {} : -1", array.item.len),
        Action::Copy { to, from } => format!("copy({to}, $a, {from}, $b, $c)"),
        Action::Fill(array) => format!("fill({array}, $a, $b, $c)"),
        Action::Address(array) => format!("io.lend({array}, $a)"),
        Action::Return(_) => "return [$a]".into(),
        Action::Receive(_, variables) => format!("[{}] = $a;", variables.join(", ")),
        Action::Switch => "switch ($a) {".into(),
        Action::Callee(_) => unreachable!("the legaliser turns references into numbers"),
    }
}

fn view_name(view: Element) -> &'static str {
    ["Uint8", "Int8", "Uint16", "Int16", "Int32", "", "Float32", "Float64"][view as usize]
}

/// A negative index is out of range as it is.
fn byte_offset(Access { array, index, offset, .. }: Access) -> String {
    match (array.item.element.size(), offset) {
        (1, 0) => "$a".into(),
        (1, _) => format!("{} + {offset}", unsigned("$a", index)),
        (size, _) => format!("$a * {size}"),
    }
}
