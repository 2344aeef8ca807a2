//! The text format and the verifier.

/// A sample of each released format version, as that release printed it. These files never change.
const FROZEN: [&str; 1] = [include_str!("formats/v1.kir")];

fn reprint(text: &str) -> String {
    kir::parse(text).unwrap().to_string()
}

/// Each error, with the text that it points at.
fn errors(text: &str) -> Vec<String> {
    let text = format!("kir 1\n{text}");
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
fn the_short_forms_mean_what_the_long_ones_do() {
    let short = "# first\nkir 1\nfunc @f( %a : i64, )->i64{\n%7=mov %b # later\njump l\nl: %b = and %a,0xff\nreturn %7\n}\nglobal @g: f64";
    let long = "kir 1\nglobal @g: f64 = 0.0\n\nfunc @f(%a: i64) -> i64 {\n  var %b: i64\nb:\n  %1 = mov %b\n  jump l\nl:\n  %b = and %a, 255\n  return %1\n}\n";
    assert_eq!(reprint(short), long);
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
        (within("return %x") + "\nentry @f", "the entry point must take and return nothing"),
        (within("return %x") + "\nglobal @f: i64", "`@f` is defined twice"),
        ("func @f() {\n}".into(), "needs at least one block"),
        ("func @f() {\nreturn".into(), "lacks its closing `}`"),
        ("array @a: [i64; 134217729]".into(), "array size limit"),
        ("array @a: [i64; 1] = [1, 2]".into(), "2 values for 1 elements"),
        ("extern @pow(f64) -> f64".into(), "the library's `pow` has 2"),
        ("extern @f(i64) -> f64".into(), "must open with `kir 2`"),
    ] {
        let found = errors(&text);
        assert!(found.len() == 1 && found[0].contains(error), "{text}\n{found:?}");
    }
    assert!(kir::parse("kir 3").unwrap_err()[0].message.contains("unknown KIR format version 3"));
}
