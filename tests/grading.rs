//! What a teacher needs of `kir check`: reports for machines, several inputs, limits, counts and a student's pass.

mod common;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use assert_cmd::Command;
use common::{Folder, Run, kir};
use serde_json::{Value, json};

const SQUARE: &str = "kir 1\nentry @main\nfunc @main() {\n  %a = getc\n  %1 = add %a, 1\n  %2 = add %a, 1\n  \
    %3 = mul %1, %2\n  %4 = itof %3\n  putf %4\n  return\n}\n";
const SHARES_THE_SUM: &str = "sed 's/%2 = add %a, 1/%2 = mov %1/'";
const COUNTS_TO_3: &str = "for i = 0, i < 3 in printd(i);";

fn within(folder: &Folder, words: &str) -> Command {
    let mut command = kir();
    command.current_dir(folder.path()).args(words.split(' '));
    command
}

fn check(folder: &Folder) -> Command {
    within(folder, "check . --targets interp")
}

/// The status and the report.
fn as_json(command: &mut Command) -> (i32, Value) {
    let ran = command.args(["--format", "json"]).ran();
    (ran.status, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}")))
}

/// Each case's name, with its reason or else its status.
fn results(report: &Value) -> Vec<(&str, &str)> {
    let cases = report["cases"].as_array().unwrap().iter();
    cases
        .map(|case| {
            (case["name"].as_str().unwrap(), case["reason"].as_str().or(case["status"].as_str()).unwrap())
        })
        .collect()
}

/// Python's parser reads the XML, and `expression` is printed with `root` as the document.
fn from_xml(xml: &str, expression: &str) -> String {
    let script = format!(
        "import sys, xml.etree.ElementTree as E\nroot = E.parse(sys.stdin.buffer)\nprint({expression})"
    );
    Command::new("python3").args(["-c", &script]).write_stdin(xml).succeeds().trim().into()
}

fn in_a_shell(folder: &Folder, script: &Value) -> common::Ran {
    let bin = std::path::Path::new(env!("CARGO_BIN_EXE_kir")).parent().unwrap();
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path()).env("PATH", format!("{}:{}", bin.display(), env!("PATH")));
    shell.args(["-c", script.as_str().unwrap()]).ran()
}

#[test]
fn every_case_is_in_a_well_formed_report_whatever_its_bytes() {
    let folder = Folder::new();
    for (suffix, contents) in [(&b"kal"[..], &b"putchard(1);"[..]), (b"out", b"\xff\0]]>")] {
        let name = [b"a\x01\xff\n]]><&\".", suffix].concat();
        fs::write(folder.path().join(OsStr::from_bytes(&name)), contents).unwrap();
    }
    folder.write("bad.kal", "\u{1b}\u{fffe} oops(");
    folder.write("good.kal", "1;");
    folder.write("library.kal", "def f(x) x;");
    folder.write("stray.1.in", "");
    std::os::unix::fs::symlink("gone", folder.join("link.kal")).unwrap();

    let (status, report) = as_json(&mut check(&folder));
    let wanted = [
        ("./stray.1.in", "bad-files"),
        ("./a\u{1}\u{fffd}\n]]><&\".kal", "wrong-result"),
        ("./bad.kal", "compile-error"),
        ("./good.kal", "passed"),
        ("./library.kal", "skipped"),
        ("./link.kal", "bad-files"),
    ];
    assert_eq!((status, results(&report)), (1, wanted.into()));
    assert!(report["cases"][2]["diagnostic"].as_str().unwrap().contains("bad.kal:1:1"));
    assert_eq!(["passed", "failed", "skipped"].map(|key| report["summary"][key].clone()), [1, 4, 1]);

    let xml = check(&folder).args(["--format", "junit"]).fails(1, "").stdout;
    let tags = from_xml(&xml, "*[case[0].tag if len(case) else '-' for case in root.iter('testcase')]");
    assert_eq!(tags, "failure failure failure - skipped failure");
    assert!(
        xml.contains("bad.kal:1:1") && xml.contains(r#"tests="6" failures="4" errors="0" skipped="1""#),
        "{xml}"
    );
}

#[test]
fn numbered_inputs_are_cases_in_numeric_order() {
    let folder = Folder::new();
    folder.write("a.kir", SQUARE);
    for (number, input, output) in [(10, "\x01", "4"), (2, "\x02", "8"), (1, "\x03", "16"), (3, "\x04", "5")]
    {
        folder.write(&format!("a.{number}.in"), input);
        folder.write(&format!("a.{number}.out"), format!("{output}.000000"));
    }
    folder.write("a.3.kir", SQUARE.replace("mul", "or"));
    let wanted = [
        ("./a.3.kir", "passed"),
        ("./a.kir (input 1)", "passed"),
        ("./a.kir (input 2)", "wrong-result"),
        ("./a.kir (input 10)", "passed"),
    ];
    assert_eq!(results(&as_json(&mut check(&folder)).1), wanted);
    let report = within(&folder, "check a.kir --targets interp").fails(1, "").stdout;
    assert!(report.contains("differs from a.2.out") && report.contains("< a.2.in"), "{report}");
    within(&folder, "compare a.kir --targets interp --repeats 1").succeeds();
    let fails_on_the_second = ["--", "sh", "-c", r#"[ "$(od -An -tu1)" -ne 2 ]"#];
    within(&folder, "reduce a.kir").args(fails_on_the_second).fails(0, "reducing a.kir (input 2)");
}

#[test]
fn a_number_shares_the_unnumbered_files_that_it_lacks() {
    let folder = Folder::new();
    let exits_with_the_length = "%1 = host arg(0, @room[0], 9)\nexit %1";
    folder.write(
        "a.kir",
        format!("kir 2\nentry @main\narray @room: [u8; 9]\nfunc @main() {{\n{exits_with_the_length}\n}}"),
    );
    for (name, text) in [
        ("args", "abc"),
        ("end", "exit 3"),
        ("1.out", ""),
        ("2.args", "ab"),
        ("3.args", "a"),
        ("3.end", "exit 1"),
    ] {
        folder.write(&format!("a.{name}"), text);
    }
    let outcomes =
        || results(&as_json(&mut check(&folder)).1).iter().map(|case| case.1).collect::<Vec<_>>().join(" ");
    assert_eq!(outcomes(), "passed wrong-result passed");
    // Now the unnumbered end is that of a case of its own.
    folder.write("a.out", "");
    assert_eq!(outcomes(), "passed passed passed passed");
}

#[test]
fn a_submission_that_goes_past_a_limit_fails_alone() {
    let folder = Folder::new();
    let forever = |array: &str, body: &str| {
        format!(
            "kir 2\nentry @main\narray @a: [u8; {array}]\nfunc @main() {{\nagain:\n{body}\njump again\n}}"
        )
    };
    folder.write("flood.kir", forever("4096", "host write(1, @a[0], 4096)"));
    folder.write("good.kal", COUNTS_TO_3);
    folder.write("hog.kir", forever("0..1000000000", "%1 = grow @a, 4096\nstore @a[%1], 1"));
    folder.write("huge.kal", "1;".repeat(2_000_000));
    folder.write("noise.kir", forever("4096", "host write(2, @a[0], 4096)"));
    let (_, report) = as_json(check(&folder).args(["--memory", "64", "--max-output", "2M"]));
    let reasons: Vec<_> = results(&report).iter().map(|case| case.1).collect();
    assert_eq!(
        reasons,
        ["output-limit", "passed", "memory-limit", "memory-limit", "output-limit"],
        "{report:#}"
    );
    assert_eq!(
        report["cases"][0]["message"],
        "reference: wrote over the output limit of 2 MiB (see --max-output)"
    );
    assert_eq!(
        report["cases"][3]["message"],
        "compiling it went over the memory limit of 64 MiB (see --memory)"
    );
    check(&folder).args(["--memory", "lots"]).fails(2, "expected a whole number of MiB");
}

#[test]
fn a_hang_is_not_waited_out_on_every_target() {
    let folder = Folder::new();
    folder.write("a.kal", "for i = 0, 1 in 0;");
    let (_, report) = as_json(check(&folder).args(["--timeout", "1", "--levels", "0,1,2,3", "-j", "1"]));
    assert_eq!((results(&report)[0].1, &report["summary"]["runs"]), ("time-limit", &json!(2)), "{report:#}");
}

#[test]
fn a_long_output_is_compared_to_its_last_byte() {
    let folder = Folder::new();
    let program = "kir 2\nentry @main\narray @a: [u8; 3000000]\nfunc @main() {\nhost write(1, @a[0], 3000000)\nputc 1\nreturn\n}";
    folder.write("a.kir", program);
    for (last, status) in [(1, 0), (2, 1)] {
        folder.write("a.out", [vec![0; 3_000_000], vec![last]].concat());
        assert_eq!(check(&folder).ran().status, status);
    }
}

#[test]
fn the_count_is_of_the_kir_as_written_and_a_copy_is_free() {
    let count = |program: &str, pass: &str| {
        kir().args(["run", "--from", "kir", "--count", "--pass", pass]).write_stdin(program).ran()
    };
    let wanted = "total: 7\n  add: 2\n  getc: 1\n  itof: 1\n  mul: 1\n  putf: 1\n  return: 1\n\
        copies, not in the total: 0\nlibrary, part of the total: 0\n";
    assert_eq!(count(SQUARE, "cat").stderr, wanted);
    let shared = count(SQUARE, SHARES_THE_SUM).stderr;
    assert!(
        shared.starts_with("total: 6\n  add: 1\n") && shared.contains("copies, not in the total: 1\n"),
        "{shared}"
    );
    let trapped = count(&SQUARE.replace("mul %1, %2", "div %1, 0"), "cat");
    assert!(trapped.status == 70 && trapped.stderr.contains("\ntotal: 4\n"), "{trapped:?}");
    let recursion = "def down(n) if n < 1 then 0 else down(n - 1); down(9);";
    kir().args(["run", "-q", "--count"]).write_stdin(recursion).fails(0, "  call: 10\n");
    kir().args(["run", "--count", "--target", "c"]).write_stdin("1;").fails(2, "need the interp target");
}

#[test]
fn the_library_is_part_of_the_total() {
    let folder = Folder::new();
    let [short, long] = ["1", "123456789.125"].map(|number| {
        within(&folder, "run --count-json counts")
            .write_stdin(format!("printf(\"%.3f\", {number});"))
            .succeeds();
        serde_json::from_slice::<Value>(&fs::read(folder.join("counts")).unwrap()).unwrap()
    });
    let own = |counts: &Value| counts["total"].as_u64().unwrap() - counts["library"].as_u64().unwrap();
    assert!(own(&short) == own(&long) && short["library"] != long["library"], "{short} {long}");
}

#[test]
fn a_pass_that_inlines_the_library_scores_better() {
    let folder = Folder::new();
    folder.write("a.kal", "def square(x) x * x; for i = 1 to 20 do println(square(i) / 7);");
    let pass = format!("'{}' opt --passes inline,cfg", env!("CARGO_BIN_EXE_kir"));
    let counts = &as_json(check(&folder).args(["--pass", &pass])).1["summary"]["counts"];
    assert!(
        counts["after"]["total"].as_u64().unwrap() < counts["before"]["total"].as_u64().unwrap(),
        "{counts}"
    );
}

#[test]
fn a_pass_that_makes_a_case_too_slow_to_count_fails_it() {
    let folder = Folder::new();
    let counting_to = |limit: u64| {
        format!(
            "kir 1\nentry @main\nfunc @main() {{\non:\n%n = add %n, 1\n%more = lt %n, {limit}\nbranch %more, on, done\ndone:\nreturn\n}}\n"
        )
    };
    folder.write("a.kir", counting_to(2_000_000));
    let report = as_json(check(&folder).args(["--pass", "sed s/2000000/190000000/", "--timeout=2"])).1;
    assert_eq!(
        (&report["cases"][0]["status"], &report["cases"][0]["reason"]),
        (&"failed".into(), &"time-limit".into())
    );
}

#[test]
fn a_right_pass_is_scored_in_every_format() {
    let folder = Folder::new();
    folder.write("a.kir", SQUARE);
    folder.write("a.1.in", "a");
    folder.write("a.2.in", "b");
    let graded = |format| check(&folder).args(["--pass", SHARES_THE_SUM, "--format", format]).succeeds();
    let text = graded("text");
    assert!(
        text.contains("count ./a.kir (input 2): 7 instructions before the pass, 6 after (-14.3%)"),
        "{text}"
    );
    assert!(text.contains("over 2 cases that passed: 14 instructions before the pass, 12 after"), "{text}");
    assert!(text.contains("on interp at -O0, and"), "{text}");
    let report: Value = serde_json::from_str(&graded("json")).unwrap();
    assert_eq!(report["summary"]["counts"]["after"]["total"], 12);
    assert_eq!(report["cases"][0]["counts"]["before"]["kinds"]["add"], 2);
    let after =
        "*[it.get('value') for it in root.iter('property') if it.get('name') == 'instructions_after']";
    assert_eq!(from_xml(&graded("junit"), after), "12 6 6");

    let hides_its_work = "sed s/@main/@kir.put_digits/";
    assert_eq!(
        as_json(check(&folder).args(["--pass", hides_its_work])).1["summary"]["counts"]["after"]["total"],
        14
    );
}

#[test]
fn a_pass_that_fails_in_any_way_fails_only_its_case() {
    let folder = Folder::new();
    folder.write("a.kal", COUNTS_TO_3);
    folder.write("b.kir", SQUARE);
    for (fault, limit, reason, words) in [
        ("echo why >&2; exit 3", "", "crash", "why"),
        ("true", "", "invalid-kir", "printed nothing"),
        ("echo kir 1", "", "invalid-kir", "no entry point"),
        ("echo \"$m\" | sed s/fadd/oops/", "", "invalid-kir", "<output of the pass>:"),
        ("echo \"$m\" | sed s/fadd/fmul/", "", "time-limit", "far more than before the pass"),
        ("echo \"$m\" | sed s/3.0/2.0/", "", "wrong-result", "differs from reference at line 4"),
        ("yes", "--max-output=64K", "output-limit", "the pass wrote over the output limit of 64 KiB"),
        (
            "setsid tail /dev/zero & wait",
            "--memory=64",
            "memory-limit",
            "the pass went over the memory limit",
        ),
        ("sleep 60", "--timeout=2", "time-limit", "the pass timed out after 2 s"),
    ] {
        let pass = format!("m=$(cat); case $m in *a.kal*) {fault};; *) echo \"$m\";; esac");
        let (status, report) =
            as_json(check(&folder).args(["--pass", &pass]).args(limit.split_terminator(' ')));
        assert_eq!(
            (status, results(&report)),
            (1, vec![("./a.kal", reason), ("./b.kir", "passed")]),
            "{report:#}"
        );
        let said = format!("{} {}", report["cases"][0]["message"], report["cases"][0]["diagnostic"]);
        assert!(said.contains(words) && report["summary"]["counted"] == 1, "{report:#}");
    }
}

#[test]
fn a_pass_may_not_remove_a_trap_or_an_overflow() {
    let folder = Folder::new();
    folder.write("a.kir", SQUARE.replace("  return", "  %5 = div 1, 0\n  return"));
    folder.write("b.kir", "kir 1\nentry @main\nfunc @main() {\n  call @main()\n  exit 0\n}");
    let (_, report) =
        as_json(within(&folder, "check . --targets interp,core --pass").arg("grep -v 'div\\|call'"));
    assert_eq!(results(&report), [("./a.kir", "wrong-result"), ("./b.kir", "wrong-result")]);
}

#[test]
fn a_pass_of_kir_1_gets_nothing_newer() {
    let folder = Folder::new();
    folder.write("new.kir", SQUARE.replace("kir 1", "kir 2").replace("mul", "rotl"));
    folder.write("old.kir", SQUARE);
    let pass = ["--pass", "sed '/^kir 2/Q1'"];
    assert!(
        check(&folder)
            .args(pass)
            .fails(1, "")
            .stdout
            .contains("uses `rotl`, which is `kir 2`; see --pass-kir")
    );
    let (status, report) = as_json(check(&folder).args(pass).arg("--pass-kir=1"));
    assert_eq!((status, results(&report)), (0, vec![("./new.kir", "skipped"), ("./old.kir", "passed")]));
    let report =
        within(&folder, "fuzz --count 8 --kind kir --targets interp --pass-kir 1").args(pass).succeeds();
    assert!(report.contains("the pass did not get") && report.contains("after (+0.0%)"), "{report}");
}

#[test]
fn a_wrong_pass_is_reduced_to_a_case_that_its_command_repeats() {
    let folder = Folder::new();
    folder.write("a.kal", "def f(x) x * 2 - 1; printd(3) : printd(f(5));");
    let pass = ["--pass", "sed s/fsub/fadd/"];
    let (_, report) = as_json(check(&folder).args(pass).arg("--reduce=.small"));
    let reduced = &report["cases"][0]["reduced"];
    let text = fs::read_to_string(folder.join(reduced["path"].as_str().unwrap())).unwrap();
    assert!(text.contains("fsub") && !text.contains("fmul") && reduced["text"] == text, "{reduced:#}");
    let ran = in_a_shell(&folder, &reduced["repeat"]);
    assert!(
        ran.status == 0 && ran.stdout != fs::read_to_string(folder.join(".small/a-reduced.out")).unwrap(),
        "{ran:?}"
    );
    within(&folder, "check .small --targets interp").succeeds();
}

#[test]
fn the_fuzzer_finds_and_reduces_the_fault_of_a_pass() {
    let folder = Folder::new();
    let pass = ["--pass", "sed 's/  putf .*/  putf 7.0/'"];
    let report =
        within(&folder, "fuzz --kind kal --count 1 --seed 1 --targets interp").args(pass).fails(1, "").stdout;
    assert!(report.starts_with("FAIL kal-1 on the pass") && report.contains("# after the pass"), "{report}");
    assert!(
        fs::read_to_string(folder.join("fuzz-findings/kal-1.kir")).unwrap().lines().count() < 16,
        "{report}"
    );
    within(&folder, "reduce fuzz-findings/kal-1.kir --pass cat").fails(1, "the pass shows no fault");
}

#[test]
fn a_front_end_is_held_to_the_stated_output() {
    let folder = Folder::new();
    for (name, text) in [
        ("a $(x).toy", SQUARE),
        ("a $(x).in", "\x01"),
        ("a $(x).out", "5"),
        ("b.toy", SQUARE),
        ("c.toy", "?"),
    ] {
        folder.write(name, text);
    }
    let (_, report) = as_json(check(&folder).args(["--front-end", "toy=cat"]));
    assert_eq!(
        results(&report),
        [("./a $(x).toy", "wrong-result"), ("./b.toy", "bad-files"), ("./c.toy", "invalid-kir")]
    );
    assert_eq!(in_a_shell(&folder, &report["cases"][0]["runs"][0]["repeat"]).stdout, "4.000000");
    check(&folder).args(["--front-end", "cat"]).fails(2, "expected SUFFIX=COMMAND");
}
