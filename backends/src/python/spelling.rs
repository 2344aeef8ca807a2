//! KIR in Python's words. An integer is never negative, so no index counts from the end: it is kept modulo 2^32 or
//! 2^64. An `f32` is a float that one can hold, and a reference is its function's number.

use kir::ir::{Const, Element, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::source::{self, Access, Action, Folding, Known, Language, Prelude, Syntax, literal};
use crate::structure::{self, Jumps};

pub(super) const KEYWORDS: &str =
    "False None True and as assert async await break class continue def del elif else except
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

pub const LANGUAGE: Language = Language {
    // Python takes 20 loops and 100 levels of indentation, of which flat code needs some.
    control: structure::Language {
        jumps: Jumps::Flagged { max_loops: 19 },
        max_depth: 60,
        ..structure::Language::LABELLED
    },
    syntax: Syntax {
        routine_prefix: "",
        indent: "    ",
        not: "not $a",
        reference: "$a",
        statement_end: "",
        nothing: Some("pass"),
        if_else: ["if $a:", "elif $a:", "else:"],
        short_if: "if $a: $b",
        loop_start: "while True:",
        end: "",
        ..Syntax::BRACES
    },
    // A file's imports end at its first two empty lines.
    prelude: |is_library| {
        Prelude::new(
            &kir_runtime::python::prelude(is_library).map(|file| &file[file.find("\n\n\n").unwrap_or(0)..]),
            declared,
        )
    },
    folding: Folding { has_typed_variables: false, ..Folding::ORDERED },
    is_reserved: |name| source::has_word(KEYWORDS, name) || source::has_word("abs float int len", name),
    string: |bytes| format!("b{}", literal::hex_string(bytes)),
    constant,
    unary,
    binary,
    action,
};

/// One that assigns to a member defines nothing, and so always stays.
fn declared(paragraph: &'static str) -> Vec<&'static str> {
    let head = |line: &'static str| match line.split_once(' ')? {
        ("def" | "class", rest) => source::words(rest).next(),
        _ => Some(line.split_once(" = ")?.0.split(':').next()?)
            .filter(|names| !names.contains('.') && !line.starts_with([' ', '#'])),
    };
    paragraph.lines().filter_map(head).flat_map(source::words).collect()
}

fn constant(value: Const) -> String {
    match value.as_float() {
        Some(x) if x.is_nan() => format!("{}_from_bits({:#x})", value.ty(), value.bits()),
        Some(x) => format!("{x:?}").replace("inf", "1e999"),
        None => value.bits().to_string(),
    }
}

fn mask(ty: Type) -> String {
    format!("{:#x}", u64::MAX >> (64 - ty.width()))
}

/// The low bits of `value`, as a number with a sign that is kept in `ty`.
fn extended(value: &str, bits: u32, ty: Type) -> String {
    format!("(({value} ^ {0:#x}) - {0:#x}) & {1}", 1u64 << (bits - 1), mask(ty))
}

fn unary(op: UnaryOp, a: Known) -> Option<String> {
    use UnaryOp::*;
    let template = match (op, a.ty) {
        (FNeg, _) => "-$a",
        (FAbs, _) => "abs($a)",
        (Sqrt, Type::F64) => "sqrt($a) if $a >= 0.0 else 1e999 * 0.0",
        // `math.floor` would give an integer, and refuse an infinity.
        (Floor, _) => "$a // 1.0 if -1e18 < $a < 1e18 else $a + 0.0",
        (Ceil, _) => "-($a // -1.0) if -1e18 < $a < 1e18 else $a + 0.0",
        (Trunc, _) => "copysign(abs($a) // 1.0, $a) if -1e18 < $a < 1e18 else $a + 0.0",
        (IToF, ty) if !a.is_natural() => {
            &format!("float($a if $a < 2**{} else $a - 2**{})", ty.width() - 1, ty.width())
        }
        (IToF | UToF, _) => "float($a)",
        (FToI | ToIndex, _) => &format!("int($a) if 0.0 <= $a < 9e18 else {}($a)", op.name()),
        (Clz, ty) => &format!("{} - int.bit_length($a)", ty.width()),
        (SExt8, ty) => &extended("($a & 0xff)", 8, ty),
        (SExt16, ty) => &extended("($a & 0xffff)", 16, ty),
        (SExt, _) if !a.is_natural() => &extended("$a", 32, Type::I64),
        (Wrap, _) if a.bits > 32 => "$a & 0xffffffff",
        (SExt | ZExt | Wrap, _) => "$a",
        (Promote, _) => "$a + -0.0",
        (Demote, _) => "to_f32($a)",
        (ToBits, ty) => &format!("{ty}_to_bits($a)"),
        (FromBits, ty) => &format!("{}_from_bits($a)", ty.float()),
        _ => return None,
    };
    Some(template.into())
}

fn binary(op: BinaryOp, a: Known, b: Known) -> Option<String> {
    use BinaryOp::*;
    let (width, sign, are_natural) = (a.ty.width(), source::sign(op), a.is_natural() && b.is_natural());
    let count = b.int().map_or(format!("($b & {})", width - 1), |count| (count as u32 % width).to_string());
    let fitted = |exact: &str, bits: u32| match a.ty {
        Type::F32 => format!("to_f32({exact})"),
        Type::I32 | Type::I64 if bits > width => format!("({exact}) & {}", mask(a.ty)),
        _ => exact.into(),
    };
    let top = format!("{:#x}", 1u64 << (width - 1));
    Some(match op {
        Add if let Some(b @ ..0) = b.int() => fitted(&format!("$a - {}", b.unsigned_abs()), u32::MAX),
        Add => fitted("$a + $b", a.bits.max(b.bits) + 1),
        Mul => fitted("$a * $b", a.bits + b.bits),
        FDiv if b.constant.is_none_or(|b| b.float() == 0.0) => {
            fitted("$a / $b if $b else by_zero($a, $b)", 0)
        }
        FAdd | FSub | FMul | FDiv | Sub => fitted(&format!("$a {sign} $b"), u32::MAX),
        FMod if width == 64 => "$a % $b if $a > 0.0 and $b > 0.0 else fmod($a, $b)".into(),
        CopySign => "copysign($a, $b)".into(),
        Div | Rem if !are_natural => format!(
            "$a {} $b if ($a | $b) < {top} else {}($a, $b, {width})",
            sign.replace('/', "//"),
            op.name()
        ),
        Div | UDiv => "$a // $b".into(),
        Shl => {
            fitted(&format!("$a << {count}"), a.bits + b.int().map_or(width, |count| count as u32 % width))
        }
        Sar if !a.is_natural() => fitted(&format!("(($a ^ {top}) - {top}) >> {count}"), u32::MAX),
        Shr | Sar => format!("$a >> {count}"),
        RotL => fitted(&format!("($a << {count}) | ($a >> ({width} - {count}))"), u32::MAX),
        Lt | Le if !are_natural => format!("($a ^ {top}) {sign} ($b ^ {top})"),
        Rem | URem | And | Or | Xor | Eq | Ne | Lt | Le | ULt | ULe | FEq | FUNe | FLt | FLe => {
            format!("$a {sign} $b")
        }
        FNe | FUEq | FULt | FULe => source::unordered(op).replace("||", "or").replace('!', "not "),
        _ => return None,
    })
}

fn action(action: Action, _: &[Known]) -> String {
    let address = |offset| if offset == 0 { "$a".into() } else { format!("$a + {offset}") };
    let cut = |view: Element| {
        if view.is_narrow() { format!("$b & {:#x}", (1 << (8 * view.size())) - 1) } else { "$b".into() }
    };
    match action {
        Action::Number(ty) => if ty.is_float() { "1.0 if $a else 0.0" } else { "1 if $a else 0" }.into(),
        Action::Select => "$b if $a else $c".into(),
        Action::Load(Access { array, view, index, offset, .. }) => match (view, address(offset)) {
            (Element::I8, at) => extended(&format!("{array}[{at}]"), 8, index.ty),
            (Element::I16, at) if view == array.item.element => {
                extended(&format!("{array}[{at}]"), 16, index.ty)
            }
            (_, at) if view == array.item.element => format!("{array}[{at}]"),
            (Element::I16, at) => format!("load_i16({array}, {at})[0] & {}", mask(index.ty)),
            (Element::F32, at) => format!("f32_from_bits(load_i32({array}, {at})[0])"),
            (_, at) => format!("load_{view}({array}, {at})[0]"),
        },
        Action::Store(Access { array, view, offset, .. }) => match (view, address(offset)) {
            (_, at) if view.size() == 1 || view == array.item.element => {
                format!("{array}[{at}] = {}", cut(view))
            }
            (Element::F32, at) => format!("store_i32({array}, {at}, f32_to_bits($b))"),
            (Element::I16, at) => format!("store_u16({array}, {at}, {})", cut(view)),
            (_, at) => format!("store_{view}({array}, {at}, {})", cut(view)),
        },
        Action::Len(array) => format!("len({array})"),
        Action::Grow(array) => format!("grow({array}, $a, {})", array.item.max_len),
        Action::Copy { to, from } => format!("copy({to}, $a, {from}, $b, $c)"),
        Action::Fill(array) => format!("fill({array}, $a, {}, $c)", cut(array.item.element)),
        Action::Address(array) => format!("{array}, $a"),
        Action::Callee(table) => format!("{}[$a]", table.name),
        Action::Return(_) => "return $a".into(),
        Action::Receive(_, variables) => format!("{} = $a", variables.join(", ")),
        Action::Switch => unreachable!("the legaliser turns switches into branches"),
    }
}
