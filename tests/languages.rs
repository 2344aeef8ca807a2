//! The targets `js`, `python`, `go` and `java`: how they are chosen, their tools, and their libraries.

mod common;

use std::path::Path;

use assert_cmd::Command;
use common::{Folder, Run, kbackend, kir, repo};

const ALL: &str = "js,python,go,java";

fn build(folder: &Folder, source: &Path, words: &str) {
    kir().current_dir(folder.path()).args(["build", "--lib"]).arg(source).args(words.split(' ')).succeeds();
}

/// The first of `words` is the program.
fn in_folder(folder: &Folder, words: &str) -> Command {
    let mut words = words.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(folder.path()).timeout(std::time::Duration::from_secs(300));
    command
}

/// Builds the library and its user, holds both to the language's checker, and gives what the user prints.
fn run_user(target: &str, source: &Path, user: &str) -> String {
    let folder = Folder::new();
    let (out, name, steps) = match target {
        "js" => ("m.mjs", "user.mjs", &["node user.mjs"][..]),
        "python" => ("m.py", "user.py", &["python3 -B -W error user.py"][..]),
        "go" => ("m/m.go", "main.go", &["go vet ./...", "go run ."][..]),
        _ => (
            "M.java",
            "User.java",
            &["javac -J-XX:TieredStopAtLevel=1 -Xlint:all -Werror M.java User.java", "java User"][..],
        ),
    };
    std::fs::create_dir_all(folder.join(out).parent().unwrap()).unwrap();
    folder.write("go.mod", "module example\n\ngo 1.19\n");
    folder.write(name, user);
    build(&folder, source, &format!("--target {target} -o {out}"));
    steps.iter().map(|words| in_folder(&folder, words).succeeds()).collect()
}

#[test]
fn each_has_instances_imports_and_traps() {
    let printed = "12 11 4.25\nindex out of range\njello hello 0\n1 -1 6553600\n-2 index out of range\n-788 no zeros\n\
        stack overflow\n-1 1.5 -5\nexit 3 77\nthe import's own\n";
    for (target, user) in
        [("js", "user.mjs"), ("python", "user.py"), ("go", "user.go"), ("java", "User.java")]
    {
        let user = std::fs::read_to_string(repo("tests/languages").join(user)).unwrap();
        assert_eq!(run_user(target, &repo("tests/webassembly/library.wat"), &user), printed, "{target}");
    }
}

#[test]
fn the_examples_of_the_docs_work() {
    let (folder, page) = (Folder::new(), std::fs::read_to_string(repo("docs/libraries.md")).unwrap());
    let example =
        |language: &str| page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let source = folder.write("m.wat", example("wat"));
    for target in ALL.split(',') {
        let trap = if target == "js" { "" } else { "trap: index out of range\n" };
        assert_eq!(run_user(target, &source, example(target)), format!("130\n{trap}"), "{target}");
    }
}

#[test]
fn a_member_may_have_a_name_that_the_language_or_the_prelude_has() {
    let folder = Folder::new();
    let bodies = [
        "%r = fadd %x, 1.0",
        "%r = fabs %x",
        "%r = mov 3.0",
        "putf %x\nputc 10\n%r = mov 4.0",
        "%r = mov 5.0",
        "%r = mov 6.0",
    ];
    let function =
        |(name, body)| format!("func @{name}(%x: f64) -> f64 export \"{name}\" {{\n{body}\nreturn %r\n}}\n");
    let functions: String =
        ["abs", "int", "close", "len", "a_b", "aB"].into_iter().zip(bodies).map(function).collect();
    let source = folder.write("m.kir", format!("kir 2\n{functions}"));
    let python = "import m\nprint(m.abs(1), m.int_(-2), m.close_(0), m.len(7), m.a_b(0), m.Instance().exports['aB'](0))";
    assert_eq!(run_user("python", &source, python), "7.000000\n2.0 2.0 3.0 4.0 5.0 6.0\n");
    let js = "import { abs, int, len } from './m.mjs'; console.log(abs(1), int(-2), len(7));";
    assert_eq!(run_user("js", &source, js), "7.000000\n2 2 4\n");
    let java = "class User { public static void main(String[] words) { try (M m = new M()) {
        System.out.println(m.abs(1) + m.int_(-2) + m.close_(0) + m.len(7) + m.aB_1(0) * 10 + m.aB(0) * 100); } } }";
    assert_eq!(run_user("java", &source, java), "7.000000\n661.0\n");
}

#[test]
fn python_takes_real_floats_waits_for_slow_streams_and_keeps_closed_files_closed() {
    let folder = Folder::new();
    let source = folder.write(
        "m.kir",
        r#"kir 2
        array @name: [u8; 3] = "new"
        func @third(%x: f64) -> f64 export "third" {
          %1 = fdiv %x, 3.0
          putf %1
          return %1
        }
        func @make() -> i64 export "make" {
          %1 = host open(0, @name[0], 3, 22)
          return %1
        }
        func @put(%handle: i64) -> i64 export "put" {
          %1 = host write(%handle, @name[0], 3)
          return %1
        }"#,
    );
    build(&folder, &source, "--target python --dir . -o m.py");
    let user = "import fractions, io, os, m
class Slow(io.RawIOBase):
    def write(self, data): return os.write(1, data[:1])
own = m.Instance(stdout=Slow())
print('', repr(own.third(fractions.Fraction(3, 2))))
handle = own.make()
own.close()
others = [os.open('.', os.O_RDONLY), os.open('mine', os.O_WRONLY | os.O_CREAT)]
print(own.put(handle), own.make(), os.path.getsize('mine'))";
    assert_eq!(in_folder(&folder, "python3 -c").arg(user).succeeds(), "0.500000 0.5\n-8 -8 0\n");
}

#[test]
fn an_overflow_through_an_import_is_a_trap() {
    let folder = Folder::new();
    let source = folder
        .write("m.wat", r#"(module (import "env" "back" (func $back)) (func (export "f") (call $back)))"#);
    let js = "import make from './m.mjs'; const own = make({ env: { back: () => own.f() } });
        try { own.f() } catch (error) { console.log(error.message) }";
    let python = "import m\nown = m.Instance({'env': {'back': lambda: own.f()}})\ntry: own.f()\nexcept m.Trap as trap: print(trap)";
    for (target, user) in [("js", js), ("python", python)] {
        assert_eq!(run_user(target, &source, user), "trap: stack overflow\n", "{target}");
    }
}

#[test]
fn go_vet_passes_a_store_of_what_was_just_loaded() {
    let folder = Folder::new();
    let source = folder.write(
        "m.kir",
        "kir 1\nglobal @g: i64\nfunc @f() export f {\n%1 = load @g\nstore @g, %1\nreturn\n}\n",
    );
    build(&folder, &source, "--target go -O0 -o documentation.go");
    in_folder(&folder, "go vet documentation.go").succeeds();
    assert!(
        std::fs::read_to_string(folder.join("documentation.go"))
            .unwrap()
            .contains("package documentationlib")
    );
}

#[test]
fn javascript_runs_without_node_and_keeps_characters_whole() {
    let folder = Folder::new();
    let source = folder.write("a.kal", "print(\"a\"); for i = 1 to 9000 do print(\"é\");");
    folder.write("a.js", kbackend().arg(source).args(["--target", "js"]).succeeds());
    let page = "require('vm').runInNewContext(require('fs').readFileSync('a.js', 'utf8'), { console, TextDecoder, TextEncoder })";
    let printed = in_folder(&folder, "node -e").arg(page).succeeds();
    assert_eq!(printed.matches('é').count(), 9000);
}

#[test]
fn a_library_for_javascript_comes_with_its_types() {
    let folder = Folder::new();
    let source = repo("tests/webassembly/library.wat");
    build(&folder, &source, "--target js -o m.mjs");
    let types = std::fs::read_to_string(folder.join("m.d.mts")).unwrap();
    assert!(types.contains("\"split\": (a0: bigint) => [number, number, bigint];"), "{types}");
    folder.write("own.d.ts", "// mine");
    let mut refused = kir();
    refused
        .current_dir(folder.path())
        .arg("build")
        .arg(source)
        .args(["--lib", "--target", "js", "-o", "own.js"]);
    refused.fails(1, "own.d.ts exists and was not written by");
}

#[test]
fn a_java_class_needs_a_name_of_its_own() {
    let folder = Folder::new();
    for (out, words) in [
        ("my-lib.java", "try my_lib.java"),
        ("Math.java", "cannot be called `Math`"),
        ("int.java", "`int`"),
        ("IntLong.java", "`IntLong`"),
    ] {
        let mut build = kir();
        build.args(["build", "--lib", "--target", "java", "-o"]).arg(folder.join(out));
        build.write_stdin("def f(x) sqrt(x);").fails(2, words);
    }
}

#[test]
fn a_java_library_of_too_many_members_is_refused() {
    let (folder, source) = (Folder::new(), common::shapes::lines(0..10_001, |n| format!("def g{n}() {n};")));
    let mut build = kir();
    build.args(["build", "--lib", "--target", "java", "-o"]).arg(folder.join("Many.java"));
    build.write_stdin(source).fails(1, "not 10001; choose some with --export");
}

#[test]
fn they_are_checked_only_when_asked_for() {
    let check = |targets: &[&str]| {
        kir().args(["check", "examples/fibonacci.kal", "--levels", "2"]).args(targets).succeeds()
    };
    assert!(!check(&[]).contains("java"));
    assert!(check(&["--targets", "all"]).contains("lua, js, python, go, java"));
    let table =
        kir().args(["compare", "examples/fibonacci.kal", "--repeats", "1", "--targets", ALL]).succeeds();
    assert!(ALL.split(',').all(|target| table.contains(target)), "{table}");
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let empty = Folder::new();
    for (target, package) in ALL.split(',').zip(["nodejs", "python3", "golang-go", "default-jdk-headless"]) {
        let mut run = kir();
        run.env("PATH", empty.path()).args(["run", "--target", target]).write_stdin("1;");
        run.fails(1, &format!("(Debian: {package})"));
    }
}

#[test]
fn emitted_code_stands_alone() {
    let folder = Folder::new();
    for (target, file, words) in [
        ("js", "a.cjs", "node"),
        ("js", "a.mjs", "node"),
        ("python", "a.py", "python3"),
        ("go", "a.go", "go run"),
        ("java", "a.java", "java"),
    ] {
        folder.write(
            file,
            kbackend().args(["--target", target, "--from", "kal"]).write_stdin("6 * 7;").succeeds(),
        );
        assert_eq!(
            in_folder(&folder, &format!("{words} {file}")).succeeds(),
            "Evaluated to 42.000000\n",
            "{file}"
        );
    }
}

#[test]
fn the_cases_that_differ_most_between_languages_pass() {
    let cases = ["growth", "linear_memory", "nan_bits", "references", "several_results"];
    let cases = cases.map(|name| format!("tests/cases/kir2/{name}.kir"));
    kir().arg("check").args(cases).args(["--targets", ALL, "--levels", "2"]).succeeds();
}

#[test]
fn go_extends_a_late_constant_with_zeros() {
    let case = "tests/cases/found/late_constant_is_extended_with_zeros.kir";
    kir().args(["check", case, "--targets", "go", "--levels", "0"]).succeeds();
}

#[test]
fn rounding_makes_a_signalling_nan_quiet() {
    let each = |op| {
        format!(
            "%{op} = load @a[0]\n%r = {op} %{op}\n%bits = tobits %r\n%bits = shr %bits, 51\n%bits = and %bits, 1\nputc %bits\n"
        )
    };
    let body: String = ["floor", "ceil", "trunc", "nearest"].map(each).concat();
    let program = format!(
        "kir 2\nentry @main\narray @a: [f64; 1] = [0x7ff4000000000000:f64]\nfunc @main() {{\n{body}return\n}}"
    );

    for target in ALL.split(',') {
        let mut run = kir();
        assert_eq!(
            run.args(["run", "-O0", "--from", "kir", "--target", target]).write_stdin(&*program).succeeds(),
            "\x01".repeat(4),
            "{target}"
        );
    }
}

#[test]
fn a_loop_over_an_array_has_no_bigint() {
    let code = kbackend().args(["bench/arrays/sieve.kal", "--target", "js"]).succeeds();
    let hot: Vec<_> =
        code.lines().skip_while(|line| !line.contains("found = found + 1.0")).take(12).collect();
    assert!(hot.iter().any(|line| line.contains("_array[")) && !hot.concat().contains("64("), "{hot:#?}");
}
