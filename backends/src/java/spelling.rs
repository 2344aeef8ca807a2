//! KIR in Java's words. Every expression has just the type of its value.

use kir::ir::{Const, Element, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::source::interface::capitalised;
use crate::source::{self, Access, Action, Folding, Known, Language, Prelude, Syntax, literal};
use crate::structure;

pub(super) const KEYWORDS: &str = "abstract assert boolean break byte case catch char class const continue default do double
    else enum extends false final finally float for goto if implements import instanceof int interface java long native new
    null package permits private protected public record return sealed short static strictfp super switch synchronized this
    throw throws transient true try var void volatile while yield";

/// A class holds a string of up to 65,535 bytes, and some of ours take two.
pub(super) const MAX_STRING_BYTES: usize = 16_384;

pub const LANGUAGE: Language = Language {
    control: structure::Language { max_depth: 100, ..structure::Language::LABELLED },
    syntax: Syntax {
        routine_prefix: "",
        ending: "throw $a",
        empty: "",
        cases: |keys| format!("case {}:", literal::list(keys).replace('L', "")),
        label: "case $b:",
        goto: "_at = $b; continue _flat",
        short_if: "if ($a) { $b }",
        flat: ["_flat: for (int _at = -1; ; ) switch (_at) { default:", "}"],
        ..Syntax::BRACES
    },
    prelude: |is_library| Prelude::new(&kir_runtime::java::prelude(is_library).map(members), declared),
    folding: Folding::ORDERED,
    is_reserved: |name| source::has_word(KEYWORDS, name) || name.starts_with(char::is_uppercase),
    string,
    constant,
    unary,
    binary,
    action,
};

/// What is between the braces of the file's class.
fn members(file: &str) -> &str {
    &file[file.find("{\n").unwrap_or(0)..file.rfind('}').unwrap_or(0)]
}

fn declared(paragraph: &'static str) -> Vec<&'static str> {
    let heads = paragraph
        .lines()
        .filter_map(|line| line.strip_prefix("  ").filter(|rest| rest.starts_with(char::is_alphabetic)));
    heads
        .filter_map(|head| {
            source::words(head.split(['(', '=', ';', '{']).next()?.split(" extends").next()?).last()
        })
        .collect()
}

/// Java reads `\u` before anything else, so the escapes are octal.
fn string(bytes: &[u8]) -> String {
    let piece = |bytes| literal::string(bytes, |byte| format!("\\{byte:03o}"));
    if bytes.len() <= MAX_STRING_BYTES {
        piece(bytes)
    } else {
        format!("String.join(\"\", {})", literal::list(bytes.chunks(MAX_STRING_BYTES).map(piece)))
    }
}

pub(super) fn element_name(element: Element) -> &'static str {
    ["byte", "byte", "short", "short", "int", "long", "float", "double"][element as usize]
}

pub(super) fn type_name(ty: Type) -> &'static str {
    element_name(ty.into())
}

/// Several results are a record, such as `IntDouble`.
pub(super) fn result_name(results: &[Type]) -> String {
    match *results {
        [] => "void".into(),
        [only] => type_name(only).into(),
        _ => results.iter().map(|&ty| capitalised(type_name(ty))).collect(),
    }
}

fn class_of(ty: Type) -> &'static str {
    ["Long", "Double", "Integer", "Float"][ty as usize]
}

fn constant(value: Const) -> String {
    match (value.ty(), value.as_float()) {
        (Type::F32, Some(x)) if x.is_finite() => format!("{:?}f", x as f32),
        (Type::F32, _) => format!("Float.intBitsToFloat({:#x})", value.bits()),
        (_, Some(x)) if x.is_finite() => format!("{x:?}"),
        (Type::F64, _) => format!("Double.longBitsToDouble({:#x}L)", value.bits()),
        (ty, _) => format!("{}{}", value.int(), if ty == Type::I64 { "L" } else { "" }),
    }
}

fn unsigned(hole: &str, known: Known) -> String {
    if known.ty == Type::I64 || known.is_natural() { hole.into() } else { format!("{hole} & 0xffffffffL") }
}

fn unary(op: UnaryOp, a: Known) -> Option<String> {
    use UnaryOp::*;
    let (class, result) = (class_of(a.ty), type_name(op.result_type(a.ty)));
    let widened = if a.ty == Type::I64 { "(long)" } else { "" };
    let template = match (op, a.ty) {
        (FNeg, _) => "-$a",
        // `Math.abs` may leave a NaN its sign, and these may leave one signalling.
        (FAbs, _) => "Math.copySign($a, 1)",
        (Floor | Ceil, Type::F64) => &format!("Math.{}($a * 1.0)", op.name()),
        (Nearest, Type::F64) => "Math.rint($a * 1.0)",
        (Trunc, Type::F64) => "$a < 0 ? Math.ceil($a) : Math.floor($a * 1.0)",
        (Sqrt, Type::F64) => "Math.sqrt($a)",
        (ToIndex, _) => "toIndex($a)",
        (IToF | IToF32 | FToI | FToI32 | Wrap | SExt | Demote | Promote, _) => &format!("({result})$a"),
        (UToF | UToF32, Type::I32) => &format!("({result})($a & 0xffffffffL)"),
        (ZExt, _) => "$a & 0xffffffffL",
        (Clz, _) => &format!("{widened}{class}.numberOfLeadingZeros($a)"),
        (Ctz, _) => &format!("{widened}{class}.numberOfTrailingZeros($a)"),
        (Popcnt, _) => &format!("{widened}{class}.bitCount($a)"),
        (SExt8, _) => &format!("({result})(byte)$a"),
        (SExt16, _) => &format!("({result})(short)$a"),
        (ToBits, ty) => &format!("{class}.{}ToRaw{}Bits($a)", type_name(ty), capitalised(result)),
        (FromBits, ty) => {
            &format!("{}.{}BitsTo{}($a)", class_of(ty.float()), type_name(ty), capitalised(result))
        }
        _ => return None,
    };
    Some(template.into())
}

fn binary(op: BinaryOp, a: Known, b: Known) -> Option<String> {
    use BinaryOp::*;
    let (class, sign) = (class_of(a.ty), source::sign(op));
    Some(match op {
        // `javac` warns of a divisor that it sees to be 0.
        Div | Rem if b.int() == Some(0) => format!("$a {sign} Math.abs($b)"),
        ULt | ULe | UDiv | URem if a.is_natural() && b.is_natural() && b.int() != Some(0) => {
            format!("$a {sign} $b")
        }
        ULt | ULe if b.is_natural() => format!("$a >= 0 && $a {sign} $b"),
        ULt | ULe if a.is_natural() => format!("$b < 0 || $a {sign} $b"),
        ULt | ULe => format!("$a + {class}.MIN_VALUE {sign} $b + {class}.MIN_VALUE"),
        UDiv => format!("{class}.divideUnsigned($a, $b)"),
        URem => format!("{class}.remainderUnsigned($a, $b)"),
        Shr => "$a >>> $b".into(),
        RotL | RotR => format!(
            "{class}.rotate{}($a, {}$b)",
            if op == RotL { "Left" } else { "Right" },
            if a.ty == Type::I64 { "(int)" } else { "" }
        ),
        CopySign => "Math.copySign($a, $b)".into(),
        FNe | FUEq | FULt | FULe => source::unordered(op).into(),
        FMin | FMax | FMinimum | FMaximum | FMod => return None,
        _ => format!("$a {sign} $b"),
    })
}

fn action(action: Action, operands: &[Known]) -> String {
    let count = |at: usize| unsigned(["$a", "$b", "$c"][at], operands[at]);
    let stored =
        |view: Element| if view.is_narrow() { format!("({})$b", element_name(view)) } else { "$b".into() };
    match action {
        Action::Number(ty) => ["$a ? 1L : 0L", "$a ? 1.0 : 0.0", "$a ? 1 : 0"][ty as usize].into(),
        Action::Select => "$a ? $b : $c".into(),
        Action::Load(access @ Access { view, index, .. }) => {
            let value = element(access).unwrap_or_else(|(name, place)| format!("load{name}({place})"));
            match view {
                Element::U8 | Element::U16 => {
                    format!("{value} & {}", constant(Const::int_of(index.ty, (1 << (8 * view.size())) - 1)))
                }
                Element::I8 | Element::I16 => format!("({}){value}", type_name(index.ty)),
                _ => value,
            }
        }
        Action::Store(access) => match element(access) {
            Ok(place) => format!("{place} = {}", stored(access.view)),
            Err((name, place)) => format!("store{name}({place}, {})", stored(access.view)),
        },
        Action::Len(array) => format!("(long){array}.length"),
        Action::Grow(array) => format!("{array}.grow({})", count(0)),
        Action::Copy { to, from } => format!("{to}.copy({}, {from}, {}, {})", count(0), count(1), count(2)),
        Action::Fill(array) => {
            format!("fill({array}, {}, {}, {})", count(0), stored(array.item.element), count(2))
        }
        Action::Address(array) => format!("{array}, shorten($a)"),
        Action::Return(types) => format!("return new {}($a)", result_name(types)),
        Action::Receive(_, variables) => {
            let moves = variables
                .iter()
                .enumerate()
                .map(|(index, variable)| format!("{variable} = _all.r{index}(); "));
            format!("{{ var _all = $a; {}}}", String::from_iter(moves))
        }
        Action::Switch => {
            if operands[0].ty == Type::I64 { "switch (shorten($a)) {" } else { "switch ($a) {" }.into()
        }
        Action::Callee(_) => unreachable!("the legaliser turns references into numbers"),
    }
}

/// The element itself, or else the name of a view of bytes and the arguments of its routines.
fn element(
    Access { array, view, index, offset, is_in_range, .. }: Access,
) -> Result<String, (&'static str, String)> {
    let is_short = index.ty == Type::I32;
    if array.item.element == Element::U8 && (view.size() > 1 || offset > 0 || !is_in_range) {
        // No array has 2^31 elements, so a larger offset is just as far out of range.
        let (at, offset) = (if is_short { "$a" } else { "shorten($a)" }, offset.min(i32::MAX as u32 - 8));
        return Err((
            ["I8", "I8", "I16", "I16", "I32", "I64", "F32", "F64"][view as usize],
            format!("{array}, {at}, {offset}"),
        ));
    }
    let field = ["u8", "u8", "i16", "i16", "i32", "i64", "f32", "f64"][view as usize];
    let at =
        if is_in_range { if is_short { "$a" } else { "(int)$a" }.into() } else { format!("{array}.at($a)") };
    Ok(format!("{array}.{field}[{at}]"))
}
