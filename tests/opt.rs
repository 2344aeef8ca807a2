//! `kir opt`, and what the levels promise of whole programs.

mod common;

use common::{Folder, Run, files, kir};

const SUM: &str = "kir 1
func @sum(%n: i64) -> i64 {
entry:
  %total = mov 0
  jump test
test:
  branch %n, step, done
step:
  %total = add %total, %n
  %n = add %n, -1
  jump test
done:
  %two = add 1, 1
  %1 = mul %total, %two
  return %1
}
";

fn opt(args: &[&str]) -> assert_cmd::Command {
    let mut command = kir();
    command.args(["opt", "--verify"]).args(args).write_stdin(SUM);
    command
}

fn optimised(source: &str) -> String {
    kir().args(["opt", "--verify", "--from", "kal"]).write_stdin(source).succeeds()
}

#[test]
fn level_0_keeps_the_text_and_the_default_optimises() {
    assert_eq!(opt(&["-O0"]).succeeds().replace("\n\n", "\n"), SUM);
    assert!(opt(&[]).succeeds().contains("shl %total, 1"));
}

#[test]
fn runs_only_the_passes_named() {
    assert!(opt(&["--passes", "dce,sccp"]).succeeds().contains("mul %total, 2"));
    opt(&["--passes", "inlin"]).fails(2, "inline");
    opt(&["--passes", "dce", "-O1"]).fails(2, "cannot be used with");
}

#[test]
fn every_listed_pass_runs_alone_and_is_in_the_manual() {
    let manual = std::fs::read_to_string(common::repo("docs/optimiser.md")).unwrap();
    let listing = opt(&["--list-passes"]).succeeds();
    assert!(listing.contains("gvn"));
    for name in listing.lines().filter_map(|line| line.split(' ').next()) {
        assert!(opt(&["--passes", name]).succeeds().contains("func @sum"));
        assert!(manual.contains(&format!("| `{name}` |")), "{name}");
    }
}

#[test]
fn shows_ssa_and_graphs() {
    let ssa = opt(&["-O0", "--emit", "ssa"]).succeeds();
    assert!(
        ssa.contains("jump test(%n.0, %total.1)") && ssa.contains("test(%n.2: i64, %total.3: i64):"),
        "{ssa}"
    );
    let cfg = opt(&["-O0", "--emit", "cfg"]).succeeds();
    assert!(cfg.contains("f0b2 -> f0b1 [label=\"\", style=dashed]") && cfg.contains("branch %n"), "{cfg}");
    let dom = opt(&["-O0", "--emit", "dom"]).succeeds();
    assert!(dom.contains("step\\lfrontier: test") && !dom.contains("f0b2 ->"), "{dom}");
}

#[test]
fn shows_phis() {
    let phis = opt(&["-O0", "--emit", "phi"]).succeeds();
    assert!(
        phis.contains("  %total.1 = mov 0\n  jump test\ntest:\n  %n.2 = phi [%n.0, entry], [%n.5, step]\n"),
        "{phis}"
    );

    // Both ways out of one block lead to the phi, with different values.
    let choice = "kir 1\nfunc @f(%c: i64) -> i64 {\nentry:\nbranch %c, a, b\na:\n%r = mov 1\njump j\nb:\n%r = mov 2\njump j\nj:\nputc %r\nreturn %r\n}";
    let phis = opt(&["--passes", "cfg", "--emit", "phi"]).write_stdin(choice).succeeds();
    assert!(phis.contains("phi [1, entry/1], [2, entry/2]"), "{phis}");
}

#[test]
fn locations_can_be_left_out_of_every_form() {
    for (kind, location) in [("kir", "  !"), ("ssa", "  !"), ("phi", "  !"), ("json", "\"loc\"")] {
        let text =
            |options: &[&str]| kir().args(["opt", "bench/gcd.kal", "--emit", kind]).args(options).ran();
        let bare = text(&["--no-locations", "--print-after-all"]);
        assert!(text(&[]).stdout.contains(location) && !bare.stdout.contains(location), "{kind}");
        assert!(
            bare.stdout.contains("main")
                && bare.stderr.contains("after inline")
                && !bare.stderr.contains("  !")
        );
    }
}

#[test]
fn an_argument_takes_the_name_of_its_parameter_when_it_is_inlined() {
    let text = optimised("def area(side) side * side; area(getchard() + 1);");
    assert!(text.contains("fmul %side, %side") && !text.contains("call @area"), "{text}");
}

#[test]
fn a_traps_reason_stays_text_in_a_graph() {
    let text = "kir 1\nfunc @f() {\n  trap \"\\\"]; &lt; \\\\N\"\n}\n";
    let cfg = opt(&["--emit", "cfg"]).write_stdin(text).succeeds();
    assert!(cfg.contains(r#"trap \"\\\"]; &amp;lt; \\\\N\"\l"];"#), "{cfg}");
}

#[test]
fn reports_go_to_stderr_and_the_result_to_its_file() {
    let folder = Folder::new();
    let out = folder.join("out.kir");
    let ran = opt(&["--print-after-all", "--time-passes", "-o"]).arg(&out).ran();
    assert_eq!((ran.status, ran.stdout.as_str()), (0, ""));
    assert!(ran.stderr.contains("after simplify") && ran.stderr.contains("\ntotal "), "{}", ran.stderr);
    assert_eq!(std::fs::read_to_string(&out).unwrap(), opt(&[]).succeeds());
    kir().arg("opt").arg(&out).arg("-o").arg(&out).fails(1, "overwrite");
    opt(&[]).write_stdin("kir 1\nfunc @f() {\n  jump nowhere\n}\n").fails(1, "<stdin>:3");
}

#[test]
fn the_tutorials_operators_end_as_plain_branches() {
    let text = optimised(
        "def unary ! (v) if v then 0 else 1;
        def binary > 10 (a b) b < a;
        def binary | 5 (a b) if a then 1 else if b then 1 else 0;
        def binary & 6 (a b) if !a then 0 else !!b;
        def binary ~ 9 (a b) !(a < b | a > b);
        def f(a b c) if a ~ b | a > c & !(b < c) | c < 0 then putchard(1) else putchard(2);",
    );
    let f = text.split("func @f(").nth(1).unwrap();
    assert_eq!(f.matches("branch").count(), 4, "{f}");
    assert!(!["call", "itof", "select", "mov"].iter().any(|op| f.contains(op)), "{f}");
}

#[test]
fn every_level_is_right_and_verifies() {
    for path in files("tests/cases/core", "kal") {
        let expected = std::fs::read(path.with_extension("out")).unwrap();
        let input = std::fs::read(path.with_extension("in")).unwrap_or_default();
        for level in ["-O1", "-O3"] {
            let mut run = kir();
            run.args(["run", "--target", "interp", level]).arg(&path).env("KIR_VERIFY", "1");
            assert_eq!(run.write_stdin(&input[..]).output().unwrap().stdout, expected, "{path:?} {level}");
        }
    }
}

#[test]
fn the_pass_and_the_module_in_the_manual_of_json_work() {
    let (manual, folder) = (std::fs::read_to_string(common::repo("docs/json.md")).unwrap(), Folder::new());
    let example = |language: &str| {
        let (_, rest) = manual.split_once(&format!("```{language}\n")).unwrap();
        rest.split_once("```").unwrap().0.to_owned()
    };
    let source = folder.write("hi.kal", example("sh").split('\'').nth(1).unwrap());
    let json = kir().arg("opt").arg(source).args(["--emit", "json"]).succeeds();
    let changed =
        assert_cmd::Command::new("python3").arg("-c").arg(example("python")).write_stdin(json).succeeds();
    let printed = kir().args(["run", "--from", "json"]).write_stdin(changed).succeeds();
    assert_eq!(printed, "HIEVALUATED TO 0.000000\n");
    assert!(example("sh").ends_with(&printed));

    let module = folder.write("i.json", example("json"));
    folder.write("i.out", "i");
    kir().arg("check").arg(&module).args(["--targets", "interp"]).succeeds();
    assert!(kir().arg("explain").arg(&module).succeeds().contains("putc"));
    let broken =
        folder.write("broken.json", example("json").replace("[\"byte\"], \"loc", "[\"bite\"], \"loc"));
    kir().arg("run").arg(broken).fails(1, "broken.json:8:7: `bite` is not among");
}
