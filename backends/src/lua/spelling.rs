//! KIR in Lua's words. An `i32` is an integer below 2^32, an `f32` is a float that one can hold, and a
//! reference is its function's number. Numbers are never false, so `TEST and A or B` chooses between two.

use kir::ir::{Const, Element, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::source::{self, Access, Action, Folding, Known, Language, NamedArray, Prelude, Syntax, literal};
use crate::structure::{self, Jumps};

const KEYWORDS: &str = "and break do else elseif end false for function goto if in local nil not or repeat return then true until while";

pub const LANGUAGE: Language = Language {
    control: structure::Language {
        jumps: Jumps::Goto,
        has_break: true,
        has_continue: false,
        has_until: true,
        has_case_bodies: false,
        jumps_after_if: true,
        max_depth: 60, // Lua's parser stops at 200 levels, and expressions need some of them.
    },
    syntax: Syntax {
        routine_prefix: "",
        not: "not $a",
        reference: "$a --[[$b]]",
        returned_call: "($a)",
        inner_return: "do $a end",
        statement_end: "",
        empty: "do end",
        if_else: ["if $a then", "elseif $a then", "else"],
        short_if: "if $a then $b end",
        loop_start: "while true do",
        repeat: ["repeat", "until $a"],
        end: "end",
        label: "::$a::",
        ..Syntax::BRACES
    },
    prelude: |is_library| Prelude::new(&kir_runtime::lua::prelude(is_library), declared),
    folding: Folding { has_typed_variables: false, ..Folding::ORDERED },
    is_reserved: |name| source::has_word(KEYWORDS, name),
    string: literal::hex_string,
    constant,
    unary,
    binary,
    action,
};

fn declared(paragraph: &str) -> Vec<&str> {
    let heads = paragraph.lines().filter_map(|line| line.strip_prefix("local ")?.split(['=', '(']).next());
    heads.flat_map(source::words).filter(|&word| word != "function").collect()
}

fn constant(value: Const) -> String {
    match value.ty() {
        Type::I64 if value.int() == i64::MIN => "0x8000000000000000".into(),
        Type::I64 | Type::I32 | Type::Func => (value.bits() as i64).to_string(),
        ty if value.float().is_nan() => format!("{ty}_from_bits({:#x})", value.bits()),
        _ => format!("{:?}", value.float()).replace("inf", "1e999"),
    }
}

fn unary(op: UnaryOp, a: Known) -> Option<String> {
    use UnaryOp::*;
    let template = match (op, a.ty) {
        (FNeg, _) => "-$a",
        (FAbs, _) => "$a > 0.0 and $a or $a < 0.0 and -$a or abs($a)",
        (Sqrt, Type::F64) => "sqrt($a)",
        // `math.floor` would give an integer, and lose -0.
        (Floor, _) => "$a // 1.0",
        (Ceil, _) => "-($a // -1.0)",
        (Trunc, _) => "$a < 0.0 and -($a // -1.0) or $a // 1.0",
        (IToF, Type::I64) | (UToF, Type::I32) => "$a + 0.0",
        (FToI, _) => "$a >= 0.0 and $a < 9e18 and $a // 1.0 | 0 or ftoi($a)",
        (ToIndex, _) => "$a >= 0.0 and $a < 9e18 and $a // 1.0 | 0 or toindex($a)",
        (Wrap, _) => "$a & 0xffffffff",
        (SExt, _) => "($a ~ 0x80000000) - 0x80000000",
        (ZExt, _) => "$a",
        (Promote, _) => "$a * 1.0",
        (Demote, _) => "to_f32($a)",
        (ToBits, ty) => return Some(format!("{ty}_to_bits($a)")),
        (FromBits, ty) => return Some(format!("{}_from_bits($a)", ty.float())),
        _ => return None,
    };
    Some(template.into())
}

fn binary(op: BinaryOp, a: Known, b: Known) -> Option<String> {
    use BinaryOp::*;
    let (last_bit, is_short) = (i64::from(a.ty.width() - 1), a.ty.width() == 32);
    let count = b.int().map_or(format!("($b & {last_bit})"), |count| (count & last_bit).to_string());
    let fitted = |exact: &str| match a.ty {
        Type::I32 => format!("({exact}) & 0xffffffff"),
        Type::F32 => format!("to_f32({exact})"),
        _ => exact.into(),
    };
    // Up to 5.4.4, in a function with over 255 constants, Lua loads a numeral on the left of these on only one
    // of the paths through an `and` or `or` on the right.
    let bitwise = |sign| if a.constant.is_some() { format!("$b {sign} $a") } else { format!("$a {sign} $b") };
    // Lua's operator rounds down, which is the same as toward zero if nothing is negative.
    let is_positive = b.constant.is_some_and(|b| b.as_float().map_or_else(|| b.int() > 0, |b| b > 0.0));
    let truncating = |sign, routine| match is_positive {
        true if is_short || a.is_natural() => format!("$a {sign} $b"),
        true => format!("$a >= 0 and $a {sign} $b or {routine}($a, $b)"),
        false => format!("$a >= 0 and $b > 0 and $a {sign} $b or {routine}($a, $b)"),
    };
    let flipped = |sign| format!("($a ~ {0:#x}) {sign} ($b ~ {0:#x})", 1u64 << last_bit);
    let is_flipped = is_short == matches!(op, Lt | Le) && !(a.is_natural() && b.is_natural());
    Some(match (op, is_short) {
        (FAdd | Add, _) => fitted("$a + $b"),
        (FSub | Sub, _) => fitted("$a - $b"),
        (FMul | Mul, _) => fitted("$a * $b"),
        (FDiv, _) => fitted("$a / $b"),
        (CopySign, _) => "copysign($a, $b)".into(),
        (FMod, false) => truncating("%", "fmod"),
        (Div, false) | (UDiv, true) => truncating("//", "div"),
        (Rem, false) | (URem, true) => truncating("%", "rem"),
        (And, _) => bitwise("&"),
        (Or, _) => bitwise("|"),
        (Xor, _) => bitwise("~"),
        (Shl, _) => fitted(&format!("$a << {count}")),
        (Shr, _) => format!("$a >> {count}"),
        (Sar, true) => fitted(&format!("(($a ~ 0x80000000) - 0x80000000) >> {count}")),
        (Sar, false) if matches!(b.int(), Some(0..63)) => format!("$a // (1 << {count})"),
        (Sar, false) => format!("$a < 0 and ~(~$a >> {count}) or $a >> {count}"),
        (RotL, _) => fitted(&format!("($a << {count}) | ($a >> ({} - {count}))", last_bit + 1)),
        (Lt | ULt, _) if is_flipped => flipped("<"),
        (Le | ULe, _) if is_flipped => flipped("<="),
        (FEq | Eq, _) => "$a == $b".into(),
        (FUNe | Ne, _) => "$a ~= $b".into(),
        (FLt | Lt | ULt, _) => "$a < $b".into(),
        (FLe | Le | ULe, _) => "$a <= $b".into(),
        (FNe, _) => "$a > $b or $a < $b".into(),
        (FUEq, _) => "not ($a > $b or $a < $b)".into(),
        (FULt, _) => "not ($a >= $b)".into(),
        (FULe, _) => "not ($a > $b)".into(),
        _ => return None,
    })
}

fn action(action: Action, _: &[Known]) -> String {
    let kind = |array: NamedArray| if array.item.element == Element::U8 { "bytes" } else { "elements" };
    match action {
        Action::Number(ty) => if ty.is_float() { "$a and 1.0 or 0.0" } else { "$a and 1 or 0" }.into(),
        Action::Select => "$a and $b or $c".into(),
        Action::Load(access) => load(access),
        Action::Store(access @ Access { array, view, .. }) => match (array.item.element, view) {
            (Element::U8, Element::I32) => format!("{array}[{} / 4] = $b", address(access)),
            (Element::U8, _) => format!("store_{view}({array}, {}, $b)", address(access)),
            _ if view.is_narrow() => format!("{array}[$a] = to_{view}($b)"),
            _ => format!("{array}[$a] = $b"),
        },
        Action::Len(array) => format!("{array}.length"),
        Action::Grow(array) => format!("grow({array}, $a)"),
        Action::Copy { to, from } => format!("copy_{}({to}, $a, {from}, $b, $c)", kind(to)),
        Action::Fill(array) if matches!(array.item.element, Element::I8 | Element::U16 | Element::I16) => {
            format!("fill_elements({array}, $a, to_{}($b), $c)", array.item.element)
        }
        Action::Fill(array) => format!("fill_{}({array}, $a, $b, $c)", kind(array)),
        Action::Address(array) => format!("{array}, check_range({array}, $a, 0)"),
        Action::Callee(table) => format!("{}[$a]", table.name),
        Action::Return(_) => "return $a".into(),
        Action::Receive(_, variables) => format!("{} = $a", variables.join(", ")),
        Action::Switch => unreachable!("the legaliser turns switches into branches"),
    }
}

/// An array of `u8` holds words of four bytes, and a key that is not whole finds an unaligned one.
fn load(access @ Access { array, view, index, .. }: Access) -> String {
    let value = match (array.item.element, view) {
        (Element::U8, Element::I32) => format!("{array}[{} / 4]", address(access)),
        (Element::U8, _) => format!("load_{view}({array}, {})", address(access)),
        _ => format!("{array}[$a]"),
    };
    let is_cut = matches!(view, Element::I8 | Element::I16) && index.ty == Type::I32;
    if is_cut { value + " & 0xffffffff" } else { value }
}

fn address(Access { index, offset, .. }: Access) -> String {
    match offset {
        0 => "$a".into(),
        _ if index.bits < 64 => format!("($a + {offset})"),
        _ => format!("add_offset($a, {offset})"),
    }
}
