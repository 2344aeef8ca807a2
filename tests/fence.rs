//! A fenced memory has no checks, so a compiler that drops, narrows or moves an access would lose its trap.

mod common;

use assert_cmd::Command;
use common::{Folder, Ran, Run, kbackend, kir};

const STRAY: &str = "index out of range";

/// A function's body, what it prints, and its trap. `%end` is the memory's length and `%zero` is 0, which no compiler knows.
type Case = (String, &'static str, Option<&'static str>);

fn cases() -> Vec<Case> {
    let fixed = [
        ("%x = load @m[%end]", "", Some(STRAY)),
        ("%i = sub %end, 4; %x = load.i64 @m[%i]; putc %x", "", Some(STRAY)),
        (
            "%i = sub %end, 2; %x = load.i32 @m[%i]; %x = and %x, 1; branch %x, a, b; a:; putc 97; jump b; b:",
            "",
            Some(STRAY),
        ),
        ("%i = sub %end, 2; %x = load.i32 @m[%i]; %x = or %x, 1; store.i32 @m[%i], %x", "", Some(STRAY)),
        ("%x = load.i32 @m[%end]; store.i32 @m[%end], %x", "", Some(STRAY)),
        ("%x = load.i32 @m[%end]; %y = select %zero, %x, 97; putc %y", "", Some(STRAY)),
        ("%x = load.f64 @m[%end]; %y = itof %end; %y = select %zero, %x, %y; putf %y", "", Some(STRAY)),
        ("%x = load.i32 @m[%end]; %y = select %zero, %x, %end; putc %y", "", Some(STRAY)),
        ("%x = load.i32 @m[%end]; branch %zero, a, b; a:; putc %x; jump b; b:", "", Some(STRAY)),
        ("%x = mov 97:i32; branch %zero, a, b; a:; %x = load.i32 @m[%end]; jump b; b:; putc %x", "a", None),
        (
            "jump a; a:; branch %zero, b, c; b:; %x = load.i32 @m[%end]; %zero = sub %zero, %x; jump a; c:",
            "",
            None,
        ),
        ("putc 97; putc 98; %x = load.i32 @m[%end]; putc 99; putc %x", "ab", Some(STRAY)),
        ("putc 97; store.i32 @m[%end], 1; putc 98; store.i32 @m[%end], 2", "a", Some(STRAY)),
        ("%x = load.i32 @m[%end]; %y = div %end, %zero; %y = add %y, %x; putc %y", "", Some(STRAY)),
        (
            "%y = div %end, %zero; %x = load.i32 @m[%end]; %y = add %y, %x; putc %y",
            "",
            Some("division by zero"),
        ),
        ("store.i32 @m[%end], 1; %y = div %end, %zero; putc %y", "", Some(STRAY)),
        ("%x = load.i32 @m[%end]; jump a; a:; jump a; b:", "", Some(STRAY)),
        (
            "%i = sub %end, 3; jump a; a:; store @m[%i], 1; putc 97; %i = add %i, 1; jump a; b:",
            "aaa",
            Some(STRAY),
        ),
        ("%i = sub %zero, 1; %x = load.u8 @m[%i + 1]", "", Some(STRAY)),
        ("%i = sub %zero, 1; %x = load.i64 @m[%i + 1073741824]", "", Some(STRAY)),
        ("%i = sub %zero, 1; store.i64 @m[%i + 4294967295], 1", "", Some(STRAY)),
        (
            "%n = grow @m, 65536; store @m[%end], 97; %x = load @m[%end]; putc %x; %x = load.u8 @m[%end + 65536]",
            "a",
            Some(STRAY),
        ),
        ("%n = grow @m, 1048576; %n = add %n, 98; putc %n; store @m[%end], 1", "a", Some(STRAY)),
        ("call @deep(%zero)", "", Some("stack overflow")),
    ];
    let views = [
        ("u8", 1, "1"),
        ("i16", 2, "1"),
        ("i32", 4, "1"),
        ("i64", 8, "1"),
        ("f32", 4, "1.0"),
        ("f64", 8, "1.0"),
    ];
    let at_the_end = views.into_iter().flat_map(|(view, size, value)| {
        [format!("%x = load.{view} @m[%i]"), format!("store.{view} @m[%i], {value}")].map(|access| {
            (
                format!("%i = sub %end, {size}; {access}; putc 97; %i = add %i, 1; {access}; putc 98"),
                "a",
                Some(STRAY),
            )
        })
    });
    fixed.into_iter().map(|(body, stdout, trap)| (body.into(), stdout, trap)).chain(at_the_end).collect()
}

/// The first byte of its input picks the case.
fn program(cases: &[Case]) -> String {
    let each = |text: &dyn Fn(usize, &str) -> String| {
        cases.iter().enumerate().map(|(nth, case)| text(nth, &case.0)).collect::<Vec<_>>()
    };
    let functions =
        each(&|nth, body| format!("func @case{nth}(%end: i32, %zero: i32) {{; {body}; return; }}; "))
            .concat();
    let calls = each(&|nth, _| format!("case{nth}:; call @case{nth}(%end, %zero); return; ")).concat();
    let keys = each(&|nth, _| format!("{nth}: case{nth}")).join(", ");
    format!(
        "kir 2; entry @main; array @m: [u8; 65536..131072]; {functions}
        func @deep(%i: i32) {{; call @deep(%i); store @m[%i], 1; return; }}
        func @main() {{; %which = getc; %1 = getc; %2 = add %1, 1; %zero = wrap %2; %end = add %zero, 65536
        switch %which, case0 [{keys}]; {calls} }}\n"
    )
    .replace("; ", "\n")
    .replace("[u8\n", "[u8; ")
}

#[track_caller]
fn assert_ends_as(ran: Ran, (body, stdout, trap): &Case, way: &str) {
    let reason = ran.stderr.lines().next().map(|line| line.trim_start_matches("trap: "));
    let status = if trap.is_some() { 70 } else { 0 };
    assert_eq!((ran.stdout.as_str(), reason, ran.status), (*stdout, *trap, status), "{way}: {body}");
}

#[test]
fn every_access_traps_where_the_program_has_it() {
    let (folder, cases) = (Folder::new(), cases());
    let (source, built) = (folder.write("a.kir", program(&cases)), folder.join("a"));
    let toolchains = [("x64", "cc"), ("arm64", "cc"), ("c", "gcc"), ("c", "clang-19"), ("llvm", "cc")];
    for (target, compiler) in toolchains.into_iter().filter(|it| it.0 != "llvm" || cfg!(feature = "llvm")) {
        for (level, cpu) in [("-O0", "native"), ("-O2", "native"), ("-O2", "baseline")] {
            if (target, cpu) == ("arm64", "baseline") {
                continue;
            }
            let flags = ["--target", target, level, "--cpu", cpu, "-o"];
            kir().env("CC", compiler).arg("build").arg(&source).args(flags).arg(&built).succeeds();
            for (nth, case) in (0..).zip(&cases) {
                for script in ["exec \"$@\"", "ulimit -v 2000000; exec \"$@\""] {
                    let words = [common::tools::emulator(target), vec![built.clone()]].concat();
                    let ran =
                        Command::new("sh").args(["-c", script, "sh"]).args(words).write_stdin([nth]).ran();
                    assert_ends_as(ran, case, &format!("{target} {compiler} {level} {cpu}, by {script}"));
                }
            }
        }
    }
}

#[test]
fn the_traps_are_the_same_in_the_process_of_kir_run() {
    let (folder, cases) = (Folder::new(), cases());
    let source = folder.write("a.kir", program(&cases));
    for target in ["reference", common::tools::OWN_MACHINE] {
        for (nth, case) in (0..).zip(&cases) {
            assert_ends_as(
                kir().arg("run").arg(&source).args(["--target", target]).write_stdin([nth]).ran(),
                case,
                target,
            );
        }
    }
}

#[test]
fn only_a_program_that_has_its_process_to_itself_takes_the_signal() {
    let is_fenced = |program: String, flags: &[&str]| {
        kbackend()
            .args(["--target", "c", "-O0"])
            .args(flags)
            .write_stdin(program)
            .succeeds()
            .contains("kir_fence(")
    };
    let whole = program(&cases());
    assert!(is_fenced(whole.clone(), &[]));
    assert!(!is_fenced(whole.clone(), &["-g"]));
    assert!(!is_fenced(whole.replace("func @deep(%i: i32)", "func @deep(%i: i32) export deep"), &[]));
    assert!(!is_fenced(whole.replace("entry @main", "entry @main\nextern @foreign(f64) -> f64"), &[]));
    assert!(!is_fenced(whole.replace("grow @m, 65536", "grow @m, 100"), &[]));
}
