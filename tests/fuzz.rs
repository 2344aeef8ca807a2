//! `kir fuzz` and `kir reduce`, against an external backend with a fault of our choosing.

mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use assert_cmd::Command;
use common::{Folder, Run, kir};

/// The target `faulty`, which edits the KIR with `sed` and hands it to the plain interpreter.
struct Faulty(Folder);

impl Faulty {
    /// `check` is a shell command that sees the KIR as `$2`.
    fn new(can_build: bool, edit: &str, check: &str) -> Self {
        Self::speaking(r#""protocol": 1, "kir": [1]"#, can_build, edit, check)
    }

    /// One that takes all of KIR 2 as it is.
    fn of_kir_2(edit: &str) -> Self {
        let takes = kir::legalise::Takes::all().names();
        Self::speaking(&format!(r#""protocol": 2, "kir": [2], "takes": {takes:?}"#), true, edit, "")
    }

    fn speaking(protocol: &str, can_build: bool, edit: &str, check: &str) -> Self {
        let (folder, kir) = (Folder::new(), env!("CARGO_BIN_EXE_kir"));
        let script = format!(
            r#"#!/bin/sh
[ "$1" = --describe ] && exec echo '{{{protocol}, "run": true, "build": {can_build}, "options": ["-O", "-g"]}}'
{check}
[ "$1" = build ] && out=$3 || out=$2.sh
(echo '#!/bin/sh'; echo "exec '{kir}' run --target reference --from kir /dev/fd/3 3<<'END'"; sed '{edit}' "$2"; echo END) > "$out"
chmod +x "$out"
[ "$1" = build ] || exec sh "$out"
"#
        );
        let path = folder.write("kbackend-faulty", script);
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        Self(folder)
    }

    fn kir(&self, action: &str) -> Command {
        let mut command = kir();
        let path = format!("{}:{}", self.0.path().display(), std::env::var("PATH").unwrap());
        command.current_dir(self.0.path()).env("PATH", path).args([action, "--targets", "faulty"]);
        command
    }

    /// Fuzzes until the fault is found. Gives the report, and the case, which fails here alone.
    fn finding(&self, args: &[&str]) -> (String, String) {
        let report = self.kir("fuzz").args(args).fails(1, "").stdout;
        let saved = report.split_once("saved:").and_then(|(_, rest)| rest.split_once(',')).expect(&report).0;
        let case = self.0.join(saved.trim());
        assert!(case.starts_with(self.0.join("fuzz-findings")));
        kir().arg("check").arg(&case).args(["--targets", "interp"]).succeeds();
        (report, fs::read_to_string(case).unwrap())
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        self.0.write(name, text)
    }
}

fn print(args: &[&str]) -> String {
    kir().args(["fuzz", "--print"]).args(args).succeeds()
}

#[test]
fn a_seed_gives_the_same_program_everywhere() {
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = |kind| print(&["--kind", kind, "--count", "100"]).bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
    // Only a change to a generator may change these.
    assert_eq!([hash("kal"), hash("kir")], [1761764315802402195, 7284907199728159807]);
}

#[test]
fn ranges_of_seeds_can_be_split() {
    assert_eq!(
        print(&["--seed", "7", "--count", "3"]),
        print(&["--seed", "7"]) + &print(&["--seed", "8", "--count", "2"])
    );
    assert_eq!(print(&["--seed", &u64::MAX.to_string(), "--count", "5"]).matches("# kal-").count(), 1);
}

#[test]
fn printed_programs_can_be_saved_as_cases() {
    let folder = Folder::new();
    kir().args(["fuzz", "--print", "--count", "4", "-o"]).arg(folder.path()).succeeds();
    assert!(folder.join("kal-3.out").is_file() && folder.join("kir-0.in").is_file());
    let report = kir().arg("check").arg(folder.path()).args(["--targets", "interp"]).succeeds();
    assert!(report.contains("8 passed"), "{report}");
}

#[test]
fn a_right_backend_passes_in_bundles() {
    let right = Faulty::of_kir_2("");
    let report = right.kir("fuzz").args(["--seed", "5", "--count", "60", "--kind", "kir"]).succeeds();
    assert_eq!(report.lines().count(), 1, "{report}");
    assert!(report.starts_with("60 programs (kir, seeds 5 to 64) agree on faulty"), "{report}");
    assert!(!right.0.join("fuzz-findings").exists());
}

#[test]
fn a_backend_of_protocol_1_gets_the_programs_of_kir_1_and_is_told_of_the_rest() {
    let seeds = ["--kind", "kir", "--count", "12"];
    let newer = print(&seeds).matches("\nkir 2\n").count();
    let report = Faulty::new(true, "", "").kir("fuzz").args(seeds).args(["--levels", "1"]).succeeds();
    assert!(
        (1..12).contains(&newer) && report.contains(&format!("faulty cannot take {newer} of them")),
        "{report}"
    );
}

#[test]
fn faults_in_the_forms_of_kir_2_are_found_and_reduced() {
    // A load that forgets its sign, and a NaN that is made quiet on its way.
    for (edit, kept) in
        [("s/= load.i16 /= load.u16 /", "load.i16"), ("s/ 0x7ff[0-7]\\([0-9a-f]*:f64\\)/ 0x7ff8\\1/", ":f64")]
    {
        let (_, case) = Faulty::of_kir_2(edit).finding(&["--kind", "kir", "--count", "50", "--levels", "0"]);
        assert!(case.contains(kept) && case.lines().count() <= 45, "{case}");
    }
}

#[test]
fn reduce_takes_json_and_sees_through_references_tail_calls_and_results() {
    let text = "kir 2\nentry @main\narray @table: [func; 2..9] = [null, @first]
        func @main() {\n%f = load @table[1]\n%a, %b = call %f(3:i32) -> (i32, f32)\nputc %a\nreturn\n}
        func @first(%n: i32) -> (i32, f32) {\ntailcall @second(%n, 1.5)\n}
        func @second(%n: i32, %x: f32) -> (i32, f32) {\n%n = clz %n\nreturn %n, %x\n}";
    let faulty = Faulty::of_kir_2("s/= clz /= ctz /");
    let json = faulty.write("a.json", &kir::json::print(&kir::parse(text).unwrap()));
    let small = faulty.kir("reduce").arg(json).args(["--levels", "0"]).succeeds();
    let small = kir::json::parse(&small).unwrap().to_string();
    assert!(
        small.contains("clz") && ["tailcall", "@table", "f32"].iter().all(|gone| !small.contains(gone)),
        "{small}"
    );
}

#[test]
fn a_time_limit_ends_the_run() {
    let report = kir().args(["fuzz", "--time", "0.01", "--targets", "interp"]).succeeds();
    assert!(report.contains("programs (kal and kir, seeds 0 to "), "{report}");
}

#[test]
fn a_wrong_result_in_kir_is_found_in_a_bundle_and_reduced() {
    let (report, case) = Faulty::new(true, "s/= sar /= shr /", "")
        .finding(&["--kind", "kir", "--count", "25", "--levels", "0"]);
    assert!(report.starts_with("FAIL kir-") && report.contains("differs from the reference"), "{report}");
    assert!(case.contains("= sar ") && case.lines().count() <= 30, "{case}");
}

#[test]
fn a_wrong_result_in_kaleidoscope_is_found_and_reduced() {
    let (_, case) = Faulty::of_kir_2("s/= ceil /= trunc /")
        .finding(&["--kind", "kal", "--seed", "50", "--count", "10", "--levels", "0"]);
    assert!(case.contains("ceil(") && case.lines().count() <= 4, "{case}");
}

#[test]
fn a_fault_that_only_a_real_program_can_show_is_found_in_its_mutants() {
    let faulty = Faulty::new(true, "s/ 31337/ 31338/", "");
    let text =
        "kir 1\nentry @main\nfunc @main() {\nagain:\n  %x = add %x, 31337\n  putc %x\n  jump again\n}\n";
    let original = faulty.write("endless.kir", text);
    let (report, case) =
        faulty.finding(&["--kind", "mutant", "--count", "20", "--mutate", original.to_str().unwrap()]);
    assert!(report.starts_with("FAIL mutant-") && case.contains(" 31337"), "{report}");
    faulty.kir("fuzz").args(["--kind", "mutant"]).fails(2, "--mutate");
}

#[test]
fn each_level_and_debug_information_are_tried() {
    let on = |flag: &str| Faulty::new(true, "", &format!(r#"case " $* " in *" {flag} "*) exit 3;; esac"#));
    for (flag, setting) in [("-O1", "faulty -O1"), ("-O3", "faulty -O3"), ("-g", "faulty -O0 -g")] {
        let (report, _) = on(flag).finding(&["--kind", "kal", "--count", "1"]);
        assert!(report.starts_with(&format!("FAIL kal-0 on {setting},")), "{report}");
    }
    on("-O3").kir("fuzz").args(["--count", "1", "--levels", "0,1,2"]).succeeds();
}

#[test]
fn a_compiler_that_crashes_is_found() {
    let crashing = Faulty::new(true, "", r#"grep -q '= xor ' "$2" && kill -KILL $$"#);
    let (report, case) = crashing.finding(&["--kind", "kir", "--count", "10"]);
    assert!(report.contains("failed: error:"), "{report}");
    assert!(case.contains("= xor ") && case.lines().count() <= 14, "{case}");
}

#[test]
fn a_fault_that_shows_only_in_a_built_file_is_found() {
    let broken = Faulty::new(true, "", r#"[ "$1" = build ] && grep -q putf "$2" && exit 3"#);
    let (report, case) = broken.finding(&["--kind", "kir", "--count", "2"]);
    assert!(report.starts_with("FAIL kir-0-to-1 on faulty -O0, built"), "{report}");
    assert!(case.contains("putf") && case.lines().count() <= 20, "{case}");
}

const SUMS: &str = "\
# Only the maximum matters.
def twice(x) x + x;
def sum(n) var total in (for i = 0, i < n in total = total + twice(i)) : total;
def larger(a b c) fmax(a, sum(b)) * c;
printd(sum(4));
larger(getchard(), 3, 2);
";

#[test]
fn reduce_keeps_a_disagreement_and_reads_the_input_beside_the_file() {
    let faulty = Faulty::new(false, "s/= fmax /= fmin /", "");
    faulty.write("sums.in", "x");
    let ran = faulty.kir("reduce").arg(faulty.write("sums.kal", SUMS)).fails(0, "reduced from 6 lines");
    assert!(ran.stdout.contains("fmax(") && ran.stdout.len() < 50, "{ran:?}");
}

#[test]
fn reduce_keeps_a_hang_of_the_target_and_never_makes_one_of_its_own() {
    let text = "kir 1\nentry @main\nfunc @main() {\nagain:\n  %x = fadd %x, 1.0\n  %i = sub %i, 1\n  %more = lt -3, %i\n  branch %more, again, done\ndone:\n  return\n}\n";
    let faulty = Faulty::new(false, "s/= sub /= mul /", "");
    let small = faulty.0.join("small.kir");
    faulty
        .kir("reduce")
        .arg(faulty.write("loop.kir", text))
        .args(["--timeout", "2", "-o"])
        .arg(&small)
        .fails(0, "timed out");
    assert!(!fs::read_to_string(&small).unwrap().contains("fadd"));
    kir().arg("run").arg(small).succeeds();
}

#[test]
fn reduce_keeps_an_overflow_only_within_the_promised_depth() {
    let overflowing =
        Faulty::new(false, "", r#"grep -q 'call @down' "$2" && echo 'trap: stack overflow' >&2 && exit 70"#);
    let reduce = |depth: u32| {
        let text = format!("def down(n) if n < 1 then 0 else 1 + down(n - 1);\ndown({depth});");
        let mut command = overflowing.kir("reduce");
        command.arg(overflowing.write("deep.kal", &text)).args(["--levels", "0"]);
        command
    };
    reduce(5).fails(0, "stack overflow");
    reduce(11_000).fails(1, "every target agrees");
}

#[test]
fn reduce_keeps_the_status_with_which_a_command_fails() {
    let folder = Folder::new();
    let command = ["--", "sh", "-c", r#"grep -q twice "$0" && grep -q for "$0" && exit 3; exit 4"#, "{}"];
    let ran = kir().arg("reduce").arg(folder.write("sums.kal", SUMS)).args(command).fails(0, "exit 3");
    assert!(ran.stdout.contains("twice") && ran.stdout.contains("for") && ran.stdout.len() < 70, "{ran:?}");
    kir().arg("run").arg(folder.write("small.kal", ran.stdout)).succeeds();
}

#[test]
fn reduce_takes_eir_and_text_that_does_not_compile() {
    let folder = Folder::new();
    let eir = folder.write("a.eir", "mov A, 65\nadd A, 1\nputc A\nexit\n");
    let fails_on_putc = ["--", "sh", "-c", r#"! grep -q putc "$0""#];
    // Without its `exit` the program would never end.
    assert_eq!(kir().arg("reduce").arg(eir).args(fails_on_putc).succeeds(), "putc A\nexit\n");
    let broken = folder.write("broken.kal", SUMS.replace("twice(i)", "twice(j)"));
    let small = kir().arg("reduce").arg(broken).args(["--", env!("CARGO_BIN_EXE_kfront")]).succeeds();
    assert_eq!(small, "j\n");
}

#[test]
fn reduce_refuses_what_does_not_fail() {
    let folder = Folder::new();
    let reduce = |text| {
        let mut command = kir();
        command.arg("reduce").arg(folder.write("a.kal", text));
        command
    };
    reduce(SUMS).args(["--targets", "interp"]).fails(1, "every target agrees");
    reduce(SUMS).args(["--", "true"]).fails(1, "the command succeeds");
    reduce("1 +").fails(1, "cannot be run");
    reduce("for i = 0, 1 in 0").args(["--timeout", "0.3"]).fails(1, "does not end");
}

#[test]
fn reduce_gives_a_program_its_clock_and_its_arguments() {
    let folder = Folder::new();
    let program = |call: &str| {
        let body = format!("%1 = host {call}\n%2 = lt %1, 0\nexit %2");
        folder
            .write("a.kir", format!("kir 2\nentry @main\narray @room: [u8; 9]\nfunc @main() {{\n{body}\n}}"))
    };
    kir()
        .arg("reduce")
        .arg(program("clock(0)"))
        .args(["--targets", "interp"])
        .fails(1, "every target agrees");

    folder.write("a.args", "one\n");
    let backend = folder.write(
        "kbackend-deaf",
        r#"#!/bin/sh
        [ "$1" = --describe ] && exec echo '{"protocol": 2, "kir": [2], "run": true, "takes": ["narrow", "host"]}'
        exec kir run "$2" --target interp"#
            .replace("exec kir", &format!("exec '{}'", env!("CARGO_BIN_EXE_kir"))),
    );
    fs::set_permissions(backend, fs::Permissions::from_mode(0o755)).unwrap();
    let mut reduce = kir();
    reduce.env("PATH", format!("{}:{}", folder.path().display(), env!("PATH")));
    reduce.arg("reduce").arg(program("arg(0, @room[0], 9)")).args(["--targets", "deaf", "--levels", "0"]);
    assert!(reduce.succeeds().contains("host arg("));
}
