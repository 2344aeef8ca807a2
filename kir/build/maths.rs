//! Makes Rust of the maths functions in library/maths, for the interpreters.
//!
//! A build script cannot use the parser of its own crate, so this reads just the plain lines that those
//! files hold, and rustc checks the types. Jumps must go forward: each leaves a labelled block of Rust, after
//! which the code of its target starts.

use std::fmt::Write;

pub fn to_rust(kir: &str) -> String {
    let lines = kir.lines().map(|line| line.split('#').next().unwrap_or_default().trim_end());
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty() && *line != "kir 2").collect();
    let items = lines.chunk_by(|_, next| !next.starts_with("func ") && !next.starts_with("array "));
    items.map(|item| if item[0].starts_with("func ") { function(item) } else { array(item) }).collect()
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c| " ,:;=()[]{}".contains(c)).filter(|word| !word.is_empty()).collect()
}

fn array(lines: &[&str]) -> String {
    let text = lines.concat();
    let ["array", name, ty, length, items @ ..] = &words(&text)[..] else { panic!("no array: {text}") };
    let mut items: Vec<String> = items.iter().map(|item| operand(item)).collect();
    items.resize(length.parse().expect("a length is a number"), format!("0_{ty}"));
    format!("static {}: [{ty}; {length}] = [{}];\n", operand(name), items.join(", "))
}

fn function(lines: &[&str]) -> String {
    let [header, body @ .., "}"] = lines else { panic!("no function: {}", lines[0]) };
    let ["func", name, params @ .., "->", result] = &words(header)[..] else { panic!("no header: {header}") };
    let list: Vec<_> =
        params.chunks(2).map(|pair| format!("mut {}: {}", operand(pair[0]), pair[1])).collect();
    let mut out = format!("#[inline]\nfn {}({}) -> {result} {{\n", operand(name), list.join(", "));
    let mut declared = params.to_vec();
    for (register, _) in body.iter().filter_map(|line| line.trim().split_once(" = ")) {
        if !declared.contains(&register) {
            declared.push(register);
            _ = writeln!(out, "let mut {};", operand(register));
        }
    }
    for label in body.iter().rev().filter_map(|line| line.strip_suffix(':')) {
        _ = writeln!(out, "'{label}: {{");
    }
    for line in body {
        _ = match &words(line)[..] {
            _ if line.ends_with(':') => writeln!(out, "}}"),
            ["return", value] => writeln!(out, "return {};", operand(value)),
            ["jump", target] => writeln!(out, "break '{target};"),
            ["branch", test, yes, no] => {
                writeln!(out, "if {} != 0 {{ break '{yes} }} else {{ break '{no} }}", operand(test))
            }
            [register, op, operands @ ..] => {
                writeln!(out, "{} = {};", operand(register), value(op, operands))
            }
            _ => panic!("no instruction: {line}"),
        };
    }
    out + "}\n"
}

fn value(op: &str, operands: &[&str]) -> String {
    let operands: Vec<String> = operands.iter().map(|word| operand(word)).collect();
    match (op, &operands[..]) {
        ("call", [callee, args @ ..]) => format!("{callee}({})", args.join(", ")),
        ("load", [array, index]) => format!("{array}[{index} as usize]"),
        ("select", [test, yes, no]) => format!("if {test} != 0 {{ {yes} }} else {{ {no} }}"),
        ("mov", [a]) => a.clone(),
        ("fneg", [a]) => format!("-{a}"),
        ("fabs", [a]) => format!("f64::abs({a})"),
        ("sqrt" | "floor", [a]) => format!("f64::{op}({a})"),
        ("itof", [a]) => format!("{a} as f64"),
        ("ftoi", [a]) => format!("{a} as i64"),
        ("tobits", [a]) => format!("f64::to_bits({a}) as i64"),
        ("frombits", [a]) => format!("f64::from_bits({a} as u64)"),
        ("fadd", [a, b]) => format!("{a} + {b}"),
        ("fsub", [a, b]) => format!("{a} - {b}"),
        ("fmul", [a, b]) => format!("{a} * {b}"),
        ("fdiv", [a, b]) => format!("{a} / {b}"),
        ("copysign", [a, b]) => format!("f64::copysign({a}, {b})"),
        ("add" | "sub" | "mul", [a, b]) => format!("i64::wrapping_{op}({a}, {b})"),
        ("and", [a, b]) => format!("{a} & {b}"),
        ("or", [a, b]) => format!("{a} | {b}"),
        ("xor", [a, b]) => format!("{a} ^ {b}"),
        ("shl", [a, b]) => format!("i64::wrapping_shl({a}, {b} as u32)"),
        ("sar", [a, b]) => format!("i64::wrapping_shr({a}, {b} as u32)"),
        ("shr", [a, b]) => format!("u64::wrapping_shr({a} as u64, {b} as u32) as i64"),
        ("eq" | "feq", [a, b]) => format!("i64::from({a} == {b})"),
        ("fune", [a, b]) => format!("i64::from({a} != {b})"),
        ("lt" | "flt", [a, b]) => format!("i64::from({a} < {b})"),
        ("fle", [a, b]) => format!("i64::from({a} <= {b})"),
        ("ult", [a, b]) => format!("i64::from(({a} as u64) < ({b} as u64))"),
        _ => panic!("the maths functions cannot use `{op}` yet"),
    }
}

fn operand(word: &str) -> String {
    match word {
        "inf" => "f64::INFINITY".into(),
        "-inf" => "f64::NEG_INFINITY".into(),
        "nan" => "f64::NAN".into(),
        _ if word.starts_with('%') => word.replace('%', "r_"),
        _ if word.starts_with('@') => word[1..].replace('.', "_"),
        _ if word.starts_with("0x") => format!("({word}_u64 as i64)"),
        _ if word.contains(['.', 'e']) => format!("{word}_f64"),
        _ => format!("{word}_i64"),
    }
}
