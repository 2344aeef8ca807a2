//! KIR in Go's words. An integer has a sign, and wraps.

use kir::ir::{Const, Element, InstKind, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::source::{self, Access, Action, Folding, Known, Language, Prelude, Syntax, literal};
use crate::structure::{self, Jumps};

pub(super) const KEYWORDS: &str =
    "break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var";

/// What bodies are written in, besides keywords and the prelude.
const USED: &str =
    "bits depth float32 float64 int int8 int16 int32 int64 len m math panic uint8 uint16 uint32 uint64";

pub const LANGUAGE: Language = Language {
    control: structure::Language { jumps: Jumps::Goto, max_depth: 60, ..structure::Language::LABELLED },
    syntax: Syntax {
        routine_prefix: "m.",
        owner: "m.",
        first_argument: Some(["m, depth", "m *machine, depth int"]),
        widened: "int64($a)",
        ending: "panic($a)",
        alias: Some("$a := $b"),
        indent: "\t",
        statement_end: "",
        empty: "",
        if_else: ["if $a {", "} else if $a {", "} else {"],
        short_if: "if $a { $b }",
        loop_start: "for {",
        cases: |keys| format!("case {}:", literal::list(keys)),
        ..Syntax::BRACES
    },
    prelude: |is_library| {
        Prelude::new(
            &kir_runtime::go::prelude(is_library).map(|file| &file[file.find("\n)\n").unwrap_or(0)..]),
            declared,
        )
    },
    // Go says in which order calls are made, but not when a variable is read between them.
    folding: Folding { is_ordered: false, keeps_apart: may_assign_to_itself, ..Folding::ORDERED },
    is_reserved: |name| source::has_word(KEYWORDS, name) || source::has_word(USED, name),
    string: literal::hex_string,
    constant,
    unary,
    binary,
    action,
};

/// The method of an interface is called by no name, so it always stays.
fn declared(paragraph: &'static str) -> Vec<&'static str> {
    let head = |line: &'static str| match line.split_once(' ')? {
        ("func", rest) if rest.starts_with('(') => Some(rest.split_once(") ")?.1),
        ("func" | "type" | "var" | "const", rest) => Some(rest),
        _ => None,
    };
    paragraph
        .lines()
        .filter_map(|line| source::words(head(line)?).next())
        .filter(|&name| name != "Error" && name != "_")
        .collect()
}

/// `go vet` complains of that.
fn may_assign_to_itself(source: &InstKind, reader: &InstKind) -> bool {
    use InstKind::*;
    matches!(
        (source, reader),
        (
            Mov { .. } | LoadGlobal { .. } | Load { .. } | LoadBytes { .. },
            StoreGlobal { .. } | Store { .. } | StoreBytes(_)
        )
    )
}

pub(super) fn element_name(element: Element) -> &'static str {
    ["uint8", "int8", "uint16", "int16", "int32", "int64", "float32", "float64"][element as usize]
}

pub(super) fn type_name(ty: Type) -> &'static str {
    element_name(ty.into())
}

/// A constant of Go's cannot be infinite, NaN or -0.
fn constant(value: Const) -> String {
    match value.as_float() {
        Some(x) if !x.is_finite() || x == 0.0 && x.is_sign_negative() => {
            format!("math.Float{}frombits({:#x})", value.ty().width(), value.bits())
        }
        Some(x) if value.ty() == Type::F32 => format!("{:?}", x as f32),
        Some(x) => format!("{x:?}"),
        None => value.int().to_string(),
    }
}

/// The hole as a value that has a type, and of which Go's compiler asks nothing.
fn value(hole: &str, known: Known) -> String {
    if known.constant.is_some() { format!("{}({hole})", known.ty) } else { hole.into() }
}

fn unsigned(hole: &str, known: Known) -> String {
    let name = type_name(known.ty);
    known.constant.map_or(format!("u{name}({hole})"), |value| format!("u{name}({})", value.bits()))
}

fn unary(op: UnaryOp, a: Known) -> Option<String> {
    use UnaryOp::*;
    let (name, width) = (type_name(a.ty), a.ty.width());
    let template = match (op, a.ty) {
        (FNeg, _) => "-$a",
        (FAbs, Type::F64) => "math.Abs($a)",
        (Sqrt | Floor | Ceil | Trunc | Round, Type::F64) => &format!("math.{op:?}($a)"),
        (Nearest, Type::F64) => "math.RoundToEven($a)",
        (FToI | ToIndex, Type::F64) => &format!("{}($a)", op.name()),
        (Clz, _) => &format!("{name}(bits.LeadingZeros{width}(u{name}($a)))"),
        (Ctz, _) => &format!("{name}(bits.TrailingZeros{width}(u{name}($a)))"),
        (Popcnt, _) => &format!("{name}(bits.OnesCount{width}(u{name}($a)))"),
        (SExt8, _) => &format!("{name}(int8($a))"),
        (SExt16, _) => &format!("{name}(int16($a))"),
        (IToF | IToF32 | Wrap | SExt | Demote | Promote, ty) => {
            &format!("{}($a)", type_name(op.result_type(ty)))
        }
        (ZExt, _) => "int64(wide($a))",
        (UToF | UToF32, ty) => &format!("{}(u{name}($a))", type_name(op.result_type(ty))),
        (ToBits, _) => &format!("int{width}(math.Float{width}bits($a))"),
        (FromBits, _) => &format!("math.Float{width}frombits(u{name}($a))"),
        _ => return None,
    };
    Some(template.replace("$a", &value("$a", a)))
}

fn binary(op: BinaryOp, a: Known, b: Known) -> Option<String> {
    use BinaryOp::*;
    let (name, width, sign) = (type_name(a.ty), a.ty.width(), source::sign(op));
    // A constant takes its type from the other operand, if that has one and is no count.
    let is_alone = b.constant.is_some() || matches!(op, Shl | Shr | Sar);
    let left = if is_alone { value("$a", a) } else { "$a".into() };
    let unsigned_left = if is_alone { format!("u{name}({left})") } else { unsigned("$a", a) };
    let is_zero = b.constant.is_some_and(|b| b.bits() == 0);
    let count = b.int().map_or(format!("($b & {})", width - 1), |count| (count as u32 % width).to_string());
    Some(match op {
        FDiv | Div | Rem | UDiv | URem if is_zero => format!("{left} {sign} {}", value("$b", b)),
        // The conversion forbids Go to fuse it with a sum.
        FMul | FDiv => format!("{name}({left} {sign} $b)"),
        FAdd | FSub | Add | Sub | Mul | Div | Rem | And | Or | Xor | FEq | FUNe | FLt | FLe | Eq | Ne
        | Lt | Le => format!("{left} {sign} $b"),
        FNe | FUEq | FULt | FULe => source::unordered(op).into(),
        ULt | ULe => format!("{unsigned_left} {sign} {}", unsigned("$b", b)),
        UDiv | URem => format!("{name}({unsigned_left} {sign} {})", unsigned("$b", b)),
        Shl | Sar => format!("{left} {sign} {count}"),
        Shr => format!("{name}({unsigned_left} >> {count})"),
        RotL | RotR => format!(
            "{name}(bits.RotateLeft{width}({unsigned_left}, {}int({count})))",
            if op == RotR { "-" } else { "" }
        ),
        CopySign if width == 64 => "math.Copysign($a, $b)".into(),
        _ => return None,
    })
}

fn action(action: Action, operands: &[Known]) -> String {
    let hole = |at: usize| ["$a", "$b", "$c"][at];
    let count = |at: usize| match operands[at].ty {
        Type::I64 => unsigned(hole(at), operands[at]),
        _ => format!("wide({})", hole(at)),
    };
    let stored = |view: Element| {
        if view.is_narrow() {
            format!("{}({})", element_name(view), value("$b", operands[1]))
        } else {
            "$b".into()
        }
    };
    match action {
        Action::Number(Type::I32) => "truth($a)".into(),
        Action::Number(ty) => format!("{}(truth($a))", type_name(ty)),
        Action::Load(access) if access.view.is_narrow() => {
            format!("{}({})", type_name(access.index.ty), place(access))
        }
        Action::Load(access) => place(access),
        Action::Store(access) => format!("{} = {}", place(access), stored(access.view)),
        Action::Len(array) => format!("int64(len({array}))"),
        Action::Grow(array) => format!("grow(&{array}, {}, {})", count(0), array.item.max_len),
        Action::Copy { to, from } => format!("move({to}, {}, {from}, {}, {})", count(0), count(1), count(2)),
        Action::Fill(array) => {
            format!("fill({array}, {}, {}, {})", count(0), stored(array.item.element), count(2))
        }
        Action::Address(array) => format!("{array}[$a:]"),
        Action::Return(_) => "return $a".into(),
        Action::Receive(_, variables) => format!("{} = $a", variables.join(", ")),
        Action::Switch => format!("switch {} {{", value("$a", operands[0])),
        Action::Select | Action::Callee(_) => unreachable!("the legaliser turns these into branches"),
    }
}

fn place(Access { array, view, index, offset, .. }: Access) -> String {
    match (view == array.item.element && offset == 0, index.ty) {
        (true, _) if index.is_natural() => format!("{array}[$a]"),
        (true, Type::I32) => format!("{array}[wide($a)]"),
        (true, _) => format!("{array}[{}]", value("$a", index)),
        (false, Type::I32) => format!("*{view}At({array}, $a, {offset})"),
        (false, _) => format!("*{view}At({array}, short($a), {offset})"),
    }
}
