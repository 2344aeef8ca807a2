//! KIR as JSON.

use serde_json::Value;

/// As the release of that format version printed it. The file never changes.
const FROZEN: &str = include_str!("formats/v2.json");

#[test]
fn the_released_format_opens_whole_and_holds_what_the_text_does() {
    let program = kir::json::parse(FROZEN).unwrap();
    assert_eq!(kir::json::print(&program), FROZEN);
    let text = program.to_string();
    assert_eq!(kir::json::print(&kir::parse(&text).unwrap()), FROZEN);
    for part in [
        "= 0x7ff4000000000001:f64",
        "[0xffa00001:f32, 3.4028235e38:f32]",
        "[-0.0, 5e-324, 1e300, inf, -inf, nan]",
        "fill @deltas[2], 9007199254740993, 2",
        "call %f(9007199:i32, 10:i32) -> (i32, i32)",
        "switch %byte, wrong [-1: end, 9223372036854775807: start]",
        "copy @memory[8], @memory[0], 3",
        "udiv %a, %b  !102:3",
    ] {
        assert!(text.contains(part), "{part}");
    }
}

#[test]
fn a_program_that_reorders_keys_and_has_only_doubles_loses_nothing() {
    fn rounds(value: &Value) -> bool {
        match value {
            Value::Number(number) => number.as_u64().is_none_or(|whole| whole > 1 << 53),
            Value::Array(items) => items.iter().any(rounds),
            Value::Object(fields) => fields.values().any(rounds),
            _ => false,
        }
    }
    let sorted: Value = serde_json::from_str(FROZEN).unwrap();
    assert!(!rounds(&sorted));
    assert_eq!(kir::json::print(&kir::json::parse(&format!("{sorted:#}")).unwrap()), FROZEN);
}

#[test]
fn numbers_are_read_from_their_digits() {
    let global = |ty: &str, value: &str| {
        let text =
            format!(r#"{{"kir":2,"globals":[{{"name":"g","initial":{{"type":"{ty}","value":{value}}}}}]}}"#);
        kir::json::parse(&text).unwrap().globals[0].initial.bits()
    };
    assert_eq!(global("i64", "9007199254740993"), (1 << 53) + 1);
    assert_eq!(global("i64", "18446744073709551615"), u64::MAX);
    assert_eq!(global("i32", r#""4294967295""#), 0xffff_ffff);
    assert_eq!(global("f64", "-0"), 1 << 63);
    // Just above halfway, which a detour through `f64` would round down.
    assert_eq!(global("f32", "1.00000005960464477539062500000001"), 0x3f80_0001);
}

#[test]
fn each_mistake_is_named_and_placed() {
    // What is changed, to what, the message, and a part of the line that it points at.
    let mistakes = [
        (r#""kir":2"#, r#""kir":3,"new":[]"#, "unknown KIR format version 3", "new"),
        (r#""kir":2,"#, "", "missing field `kir`", "exit"),
        (r#""entry":"main""#, r#""entry":"least""#, "no function is called `least`", "entry"),
        (r#""entry":"main""#, r#""entry":"divide""#, "must take and return nothing", "entry"),
        (r#""op":"udiv""#, r#""op":"udiv" é"#, "expected `,` or `}`", "udiv"),
        (r#""op":"udiv""#, r#""op":"udvi""#, "unknown op `udvi`", "udvi"),
        (r#""op":"udiv""#, r#""op":"fdiv""#, "is i32, but must be f64", "fdiv"),
        (r#""op":"udiv""#, r#""op":"clz""#, "`clz` takes 1 in `args`, not 2", "clz"),
        (r#""op":"udiv""#, r#""op":"udiv","offset":4"#, "takes no `offset`", "udiv"),
        (r#""op":"udiv""#, r#""op":"udiv","dst":"a""#, "unknown field `dst`", "udiv"),
        (r#""args":["a","b"]"#, r#""args":["a",7]"#, "expected a register's name, or a constant", "udiv"),
        (r#""args":["a","b"]"#, r#""args":["a","c"]"#, "`c` is not among the function's `registers`", "udiv"),
        (r#""op":"urem","dsts":["2"]"#, r#""op":"return""#, "must be the last of its block", "return"),
        (r#""op":"exit""#, r#""op":"putc""#, "must end with a terminator", r#""value":"0""#),
        (r#""params":["a","b"]"#, r#""params":["a","a"]"#, "two parameters are called `a`", "divide"),
        (r#""label":"unknown""#, r#""label":"known""#, "two blocks are called `known`", "label"),
        (r#"["known","unknown"]"#, r#"["known","other"]"#, "no block is called `other`", "branch"),
        (r#""keys":["-1","#, r#""keys":["#, "a label for each key", "switch"),
        (r#""name":"odd""#, r#""name":"least""#, "`least` is defined twice", "bits"),
        (r#""name":"odd""#, r#""name":"o d""#, "is not a name", "bits"),
        ("0x7ff4000000000001", "0x4000000000000001", "`bits` goes only with the value NaN", "odd"),
        ("9007199\"", "4294967296\"", "`4294967296` is not an i32", "call"),
        ("\"-32768\"", "\"32768\"", "that i16 can hold", "deltas"),
        ("68690aff", "68690af", "pairs of hexadecimal digits", "memory"),
        (r#""length":16"#, r#""length":1"#, "4 values for 1 elements", "memory"),
        (r#""callee":"write""#, r#""callee":"print""#, "`print` is no host call", "host"),
    ];
    for (old, new, message, line) in mistakes {
        let text = FROZEN.replacen(old, new, 1);
        let errors = kir::json::parse(&text).expect_err(new);
        let number = text[..errors[0].span.start].matches('\n').count();
        let found = text.lines().nth(number).unwrap();
        assert!(errors[0].message.contains(message) && found.contains(line), "{new}: {}\n{found}", errors[0]);
    }
}

#[test]
fn any_cut_of_a_module_is_an_error_with_a_place() {
    for (end, _) in FROZEN.trim_end().char_indices().step_by(7) {
        let errors = kir::json::parse(&FROZEN[..end]).unwrap_err();
        assert!(FROZEN[..end].get(errors[0].span.clone()).is_some());
    }
    assert!(kir::json::parse(&"[".repeat(100_000)).is_err());
}

#[test]
fn imports_and_members_open_whole() {
    let frozen = include_str!("formats/v2_instances.json");
    let program = kir::json::parse(frozen).unwrap();
    assert_eq!(kir::json::print(&program), frozen);
    assert_eq!(program.to_string(), include_str!("formats/v2_instances.kir"));
}

#[test]
fn the_values_of_a_trap_open_whole() {
    let frozen = include_str!("formats/v2_trap_values.json");
    let program = kir::json::parse(frozen).unwrap();
    assert_eq!(kir::json::print(&program), frozen);
    assert_eq!(program.to_string(), include_str!("formats/v2_trap_values.kir"));
    assert!(
        kir::json::parse(&frozen.replace("\"index\",", "")).unwrap_err()[0]
            .message
            .contains("one name for each")
    );
}
