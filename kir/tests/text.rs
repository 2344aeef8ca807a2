//! The text format and the verifier.

use kir::ir::HostCall;
use kir::ops::{BinaryOp, UnaryOp};

/// A sample of each released format version, as that release printed it. These files never change.
const FROZEN: [&str; 5] = [
    include_str!("formats/v1.kir"),
    include_str!("formats/v2_trap_values.kir"),
    include_str!("formats/v2.kir"),
    include_str!("formats/v2_toindex.kir"),
    include_str!("formats/v2_instances.kir"),
];

fn reprint(text: &str) -> String {
    kir::parse(text).unwrap().to_string()
}

/// Each error, with the text that it points at.
fn errors(text: &str) -> Vec<String> {
    let text = format!("kir 2\n{text}");
    let describe = |error: &kir::Diagnostic| {
        let help = error.help.as_ref().map_or(String::new(), |help| format!(" ({help})"));
        format!("{}: {error}{help}", &text[error.span.clone()])
    };
    kir::parse(&text).unwrap_err().iter().map(describe).collect()
}

#[test]
fn every_released_format_opens_whole() {
    for sample in FROZEN {
        assert_eq!(reprint(sample), sample);
    }
}

#[test]
fn the_samples_have_every_op_and_host_call() {
    let ops = UnaryOp::ALL.iter().map(|op| op.name()).chain(BinaryOp::ALL.iter().map(|op| op.name()));
    let calls = HostCall::ALL.iter().map(|call| format!("= host {}(", call.name()));
    for part in ops.map(|op| format!("= {op} ")).chain(calls) {
        assert!(FROZEN.iter().any(|sample| sample.contains(&part)), "{part}");
    }
}

#[test]
fn the_short_forms_mean_what_the_long_ones_do() {
    let short = "# first\nkir 1\nfunc @f( %a : i64, )->i64{\n%7=mov %b # later\njump l\nl: %b = and %a,0xff\nreturn %7\n}\nglobal @g: f64";
    let long = "kir 1\nglobal @g: f64 = 0.0\n\nfunc @f(%a: i64) -> i64 {\n  var %b: i64\nb:\n  %1 = mov %b\n  jump l\nl:\n  %b = and %a, 255\n  return %1\n}\n";
    assert_eq!(reprint(short), long);
}

#[test]
fn a_number_takes_the_width_of_its_place_wherever_the_text_tells_that() {
    let text = "kir 2\nfunc @f(%s: f32) -> i32 {\njump b\na: %c = lt 0, %w\n%d = select %c, 7, %w\nreturn -1\n\
        b: %t = fmul 0.5, %s\n%w = tobits %t\njump a\n}";
    let printed = reprint(text);
    for line in ["lt 0:i32, %w", "select %c, 7:i32, %w", "return -1:i32", "fmul 0.5:f32, %s"] {
        assert!(printed.contains(line), "{line}");
    }
    assert!(reprint("kir 1\nfunc @f() {\n%x = add %x, 1\nreturn\n}").contains("var %x: i64"));
}

#[test]
fn a_module_prints_as_the_oldest_version_that_holds_it_and_may_not_claim_an_older() {
    let module = |version: u32, op: &str| {
        format!("kir {version}\nglobal @g: f64 = -nan\nfunc @f() {{\n%1 = {op} 1, 2\nreturn\n}}")
    };
    assert!(reprint(&module(2, "div")).starts_with("kir 1\nglobal @g: f64 = nan\n"));
    assert!(reprint(&module(2, "udiv")).starts_with("kir 2\nglobal @g: f64 = 0xfff8000000000000:f64\n"));
    let refusal = &kir::parse(&module(1, "udiv")).unwrap_err()[0].message;
    assert_eq!(refusal, "this module uses `udiv`, so it must open with `kir 2`");
}

#[test]
fn every_line_that_cannot_be_read_is_reported() {
    assert_eq!(
        errors(
            "global @g i64\nfunc @f() {\n%a = add 1, 9223372036854775808\nputf 1.2.3\nputc 1 2\ntrap \"open\n}"
        ),
        [
            "i64: expected `:`, found `i64`",
            "9223372036854775808: expected an integer that fits in i64, found `9223372036854775808`",
            "1.2.3: expected a number, found `1.2.3`",
            "2: expected the end of the line, found `2`",
            ": expected `\"` before the end of the line",
        ]
    );
}

#[test]
fn misspelt_names_get_suggestions() {
    assert_eq!(
        errors(
            "func @main() {\n%total = fad 1.0, 2.0\nputf %totla\ncall @mian()\njump dome\ndone:\nreturn\n}"
        ),
        [
            "fad: unknown op `fad` (did you mean `fadd`?)",
            "totla: `%totla` is never given a value, and no `var` declares it (did you mean `total`?)",
            "mian: `@mian` is not defined (did you mean `main`?)",
            "dome: the label `dome` is not defined (did you mean `done`?)",
        ]
    );
}

#[test]
fn what_is_malformed_is_refused_at_its_place() {
    let within = |body: &str| format!("array @a: [i64; 2]\nfunc @f(%x: f64) -> f64 {{\n{body}\n}}");
    for (text, error) in [
        (
            within("%y = fadd %x, 1\nreturn %y"),
            "%y = fadd %x, 1: the second operand is i64, but must be f64: write 1.0",
        ),
        (within("%x = getc\nreturn %x"), "%x = getc: the register is f64, but this gives i64"),
        (within("l: branch %x, l, l"), "branch %x, l, l: the condition is f64, but must be i64"),
        (within("l: switch 1, l [2: l, 2: l]"), "the switch has two cases for 2"),
        (within("store @a[0], %x\nreturn %x"), "the value is f64, but must be i64"),
        (within("%y = load @a\nreturn %x"), "a: `@a` is not a global"),
        (within("%y = call @f()\nreturn %y"), "`@f` takes 1 argument(s), not 0"),
        (within("%y = sqrt %x, %x\nreturn %x"), "`sqrt` is written `%r = sqrt A`"),
        (within("return"), "this function must return an f64"),
        (within("putf %x"), "putf %x: the block must end with"),
        (within("return %x\nreturn %x"), "follows a terminator"),
        (within("trap \"a\\u{a}\""), "control characters"),
        (within("trap \"a\" [n: 1]"), "a trap's value is i64, but must be f64"),
        (within("trap \"a\" [a: %x, b: %x, c: %x]"), "at most 2 values"),
        (within("return %x") + "\nentry @f", "the entry point must take and return nothing"),
        (within("return %x") + "\nglobal @f: i64", "`@f` is defined twice"),
        ("func @f() {\n}".into(), "needs at least one block"),
        ("func @f() {\nreturn".into(), "lacks its closing `}`"),
        ("array @a: [i64; 134217729]".into(), "array size limit"),
        ("array @a: [i64; 1] = [1, 2]".into(), "2 values for 1 elements"),
        ("extern @pow(f64) -> f64".into(), "the library's `pow` has 2"),
        ("extern @sin(f32) -> f32".into(), "f64 only"),
        (within("%y = load.i32 @a[0]\nreturn %x"), "`@a` holds i64, but must hold u8"),
        (within("%y = load @a[0 + 1]\nreturn %x"), "`load` is written"),
        (within("%s = demote %x\n%s = fadd %s, 0.1\nreturn %x"), "write 0.1:f32 to round it"),
        (
            within("%w = wrap 1\n%w = add %w, 4294967296\nreturn %x"),
            "the second operand is i64, but must be i32",
        ),
        (within("l: switch 1:i32, l [4294967295: l]"), "does not fit in a signed i32"),
        (within("%y, %z = call @f(%x)\nreturn %x"), "`@f` gives 1 result(s), not 2"),
        (within("%y, %y = call (null)() -> (i64, i64)\nreturn %x"), "two results go to one register"),
        (within("%x = call (@f)(%x) -> i64\nreturn %x"), "the register is f64, but this gives i64"),
        (within("call %x()\nreturn %x"), "the callee is f64, but must be func"),
        (within("tailcall @g()") + "\nfunc @g() {\nreturn\n}", "must have the same results"),
        (within("call @g(0)\nreturn %x") + "\nextern @g(ptr)", "argument 1 must be a place"),
        (within("%y = host wirte(1)\nreturn %x"), "there is no host call `wirte`"),
        ("func @f(%g: func) export f {\nreturn\n}".into(), "takes only numbers"),
        ("array @a: [u8; 2..1]".into(), "may not be less"),
        ("array @a: [i64; 0..536870913]".into(), "at most 4 GiB"),
        ("array @a: [u8; 1] = [256]".into(), "256 does not fit in u8"),
        ("array @a: [u16; 1] = \"a\"".into(), "a string holds bytes"),
        ("source \"a\"\nsource \"b\"".into(), "needs `from`"),
    ] {
        let found = errors(&text);
        assert!(found.len() == 1 && found[0].contains(error), "{text}\n{found:?}");
    }
    assert!(kir::parse("kir 3").unwrap_err()[0].message.contains("unknown KIR format version 3"));
}

#[test]
fn kir_1_keeps_of_a_nan_what_c_can_see() {
    let printed = |export: &str, nan: &str| {
        reprint(&format!("kir 2\nfunc @f() -> f64 {export} {{\nreturn {nan}\n}}\n"))
    };
    for (export, nan, version, kept) in [
        ("", "0xfff4000000000001:f64", "kir 1", "return nan"),
        ("export f", "0xfff8000000000000:f64", "kir 1", "return -nan"),
        ("export f", "0xfff4000000000001:f64", "kir 2", "return 0xfff4000000000001:f64"),
    ] {
        let text = printed(export, nan);
        assert!(text.starts_with(version) && text.contains(kept) && reprint(&text) == text, "{text}");
    }
}
