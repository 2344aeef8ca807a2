//! The `interp` target: its traps, its stack and memory, `--trace` and `--profile`.

mod common;

use assert_cmd::Command;
use common::{Folder, Ran, Run, kbackend, kfront, kir};

const DIVIDES: &str = "kir 1
entry @main

func @share(%n: i64) -> i64 {
  %each = div 12, %n
  return %each
}

func @main() {
  putc 65
  %status = call @share(0)
  exit %status
}
";

const ENDLESS: &str = "def down(n) 1 + down(n + 1);\nputchard(65) : down(0);\n";

/// Runs `text` as the file `name` in the current folder, so that places are short.
fn run(name: &str, text: &str, flags: &[&str]) -> Ran {
    let folder = Folder::new();
    folder.write(name, text);
    kir().current_dir(folder.path()).args(["run", name]).args(flags).ran()
}

/// Runs `text` in 200 MB of address space.
fn run_short_of_memory(target: &str, language: &str, text: &str) -> Ran {
    let script = r#"ulimit -v 200000 && exec "$0" run --target "$1" --from "$2""#;
    Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_kir"), target, language])
        .write_stdin(text)
        .ran()
}

#[test]
fn a_trap_shows_its_line_and_the_calls_that_led_there() {
    let expected = "trap: division by zero
  in share at p.kir:5:3
      %each = div 12, %n
  called from main at p.kir:11:3
      %status = call @share(0)
";
    for flag in ["-O0", "-g"] {
        let ran = run("p.kir", DIVIDES, &["--target", "interp", flag]);
        assert_eq!(ran, Ran { status: 70, stdout: "A".into(), stderr: expected.into() });
    }
    let optimised = run("p.kir", DIVIDES, &["--target", "interp"]).stderr;
    assert!(optimised.contains("%each = div 12, %n") && optimised.contains("-g shows them"), "{optimised}");
    assert!(run("p.kir", DIVIDES, &["--profile"]).stderr.starts_with(expected));
}

#[test]
fn a_trap_finds_the_source_of_a_pipe() {
    let folder = Folder::new();
    let text = kfront().arg(folder.write("p.kal", ENDLESS)).succeeds();
    kbackend()
        .args(["--target", "interp"])
        .write_stdin(text)
        .fails(70, "      def down(n) 1 + down(n + 1);\n");
    kir()
        .args(["run", "--target", "interp"])
        .write_stdin(ENDLESS)
        .fails(70, "      def down(n) 1 + down(n + 1);\n");
}

#[test]
fn a_trap_quotes_little_of_a_long_line_and_no_control_characters() {
    let text = format!("def f(n) {}1 + f(n); # \x1b[2J{}\nf(0);", " ".repeat(500), "x".repeat(500));
    let stderr = run("p.kal", &text, &["--target", "interp", "-O0"]).stderr;
    assert!(stderr.contains("...1 + f(n); #  [2Jxxx") && stderr.len() < 400, "{stderr}");
}

#[test]
fn a_deep_backtrace_is_abridged() {
    let stderr = run("p.kal", ENDLESS, &["--target", "interp", "-O0"]).stderr;
    let lines: Vec<_> = stderr.lines().collect();
    assert_eq!(
        lines[..3],
        ["trap: stack overflow", "  in down at p.kal:1:17", "      def down(n) 1 + down(n + 1);"]
    );
    assert!(
        lines[3].ends_with(" times") && lines[4].starts_with("  called from main at p.kal:2:"),
        "{stderr}"
    );

    let mutual = "extern b(n);\ndef a(n) 1 + b(n);\ndef b(n) n + a(n);\na(0);";
    let stderr = run("p.kal", mutual, &["--target", "interp", "-O0"]).stderr;
    assert!(
        stderr.contains(" more ...\n") && stderr.ends_with("      a(0);\n") && stderr.lines().count() < 50,
        "{stderr}"
    );
}

#[test]
fn a_large_function_nests_a_million_deep() {
    let work: String = (1..=400).map(|k| format!(" + sqrt(n + {k})")).collect();
    let text = format!(
        "def down(n) if n < 1 then 0{work} else n + down(n - 1);\ndown(1000000) - down(0) + 0.25 > 5e11;"
    );
    for level in ["-O0", "-O2"] {
        assert_eq!(run("p.kal", &text, &["--target", "interp", level]).stdout, "Evaluated to 1.000000\n");
    }
}

#[test]
fn a_stack_that_cannot_grow_overflows() {
    let live: String = (1..=30).map(|k| format!("sin(n + {k}) + (")).collect();
    let text = format!("def down(n) {live}down(n + 1){};\nputchard(65) : down(0);", ")".repeat(30));
    for target in ["interp", "reference"] {
        let ran = run_short_of_memory(target, "kal", &text);
        assert_eq!(
            (ran.status, &*ran.stdout, ran.stderr.lines().next()),
            (70, "A", Some("trap: stack overflow"))
        );
    }
}

#[test]
fn arrays_that_do_not_fit_are_an_error() {
    let text = "kir 1\nentry @main\narray @a: [i64; 100000000]
        func @main() {\n%i = getc\n%i = add %i, 1\nstore @a[%i], %i\n%j = getc\n%x = load @a[%j]\nexit %x\n}";
    for target in ["interp", "reference"] {
        let ran = run_short_of_memory(target, "kir", text);
        assert_eq!((ran.status, &*ran.stderr), (1, "error: not enough memory for the program's arrays\n"));
    }
}

#[test]
fn a_trace_shows_each_step_under_its_line() {
    let ran = run("p.kir", &DIVIDES.replace("@share(0)", "@share(4)"), &["--trace"]);
    let expected = "p.kir:10: putc 65
    main: putc 65
p.kir:11: %status = call @share(4)
    main: %status = call @share(4)
p.kir:5: %each = div 12, %n
    share: %each = div 12, %n  => 3
p.kir:6: return %each
    share: return %each  => 3
p.kir:12: exit %status
    main: exit %status
";
    assert_eq!(ran, Ran { status: 3, stdout: "A".into(), stderr: expected.into() });
}

#[test]
fn a_profile_counts_by_function_and_by_line() {
    let text = "kir 1\nentry @main
func @down(%n: i64) {\nbranch %n, more, done\nmore:\n%n = sub %n, 1\ncall @down(%n)\njump done\ndone:\nreturn\n}
func @main() {\ncall @down(3)\nreturn\n}";
    let expected = "profile: 19 steps

       steps  share         calls  function
          17  89.5%             4  down
           2  10.5%             1  main

       steps  share  line
           4  21.1%  p.kir:4: branch %n, more, done
           4  21.1%  p.kir:10: return
           3  15.8%  p.kir:6: %n = sub %n, 1
           3  15.8%  p.kir:7: call @down(%n)
           3  15.8%  p.kir:8: jump done
           1   5.3%  p.kir:13: call @down(3)
           1   5.3%  p.kir:14: return
";
    assert_eq!(run("p.kir", text, &["--profile"]).stderr, expected);
}

#[test]
fn a_profile_is_of_the_program_as_written_unless_a_level_is_given() {
    let text = "def twice(x) x + x;\ntwice(2);";
    assert!(run("p.kal", text, &["--profile"]).stderr.contains("  1  twice\n"));
    assert!(!run("p.kal", text, &["--profile", "-O2"]).stderr.contains("  1  twice\n"));
}

#[test]
fn only_the_interpreter_can_be_observed() {
    kir().args(["run", "--trace", "--target", "c"]).write_stdin("1;").fails(2, "need the interp target");
}

#[test]
fn a_trap_a_trace_and_a_profile_follow_references_tail_calls_and_several_sources() {
    let folder = Folder::new();
    folder.write("main.src", "main line\n");
    folder.write("lib.src", "pair line\nhop line\nfail line\n");
    folder.write(
        "p.kir",
        "kir 2\nsource \"main.src\"\nsource \"lib.src\" from 101\nentry @main
         func @pair() -> (i32, func) {\nreturn 7, @hop !101:1\n}
         func @hop(%f: func) {\ntailcall @fail(%f) !102:1\n}
         func @fail(%f: func) {\ncall %f(1) !103:2\nreturn\n}
         func @main() {\n%n, %f = call @pair() !1:1\ncall %f(%f) !1:3\nreturn\n}",
    );
    let stderr =
        |flags: &[&str]| kir().current_dir(folder.path()).args(["run", "p.kir"]).args(flags).ran().stderr;
    let trap = "trap: wrong signature\n  in fail at lib.src:3:2\n      fail line\n  \
                called from main at main.src:1:3\n      main line\n";
    assert_eq!(stderr(&["--target", "interp", "-O0"]), trap);
    let trace = stderr(&["--trace"]);
    assert!(
        trace.contains("lib.src:1: pair line\n    pair: return 7:i32, @hop  => 7:i32, @hop\n"),
        "{trace}"
    );
    assert!(trace.ends_with(trap), "{trace}");
    let profile = stderr(&["--profile"]);
    for row in [" 1  hop\n", " 1  fail\n", " 1  main\n", "%  lib.src:2: hop line\n"] {
        assert!(profile.contains(row), "{profile}");
    }
}

#[test]
fn an_array_that_memory_cannot_hold_does_not_grow() {
    let text = "kir 2\nentry @main\narray @m: [u8; 1..4000000000] = \"A\"
        func @main() {\n%no = grow @m, 3000000000\n%yes = grow @m, 100000000\n%len = len @m\n%kept = load @m[0]
        putc %kept\n%x = itof %no\nputf %x\n%x = itof %yes\nputf %x\n%x = itof %len\nputf %x\nreturn\n}";
    for target in ["interp", "reference"] {
        assert_eq!(run_short_of_memory(target, "kir", text).stdout, "A-1.0000001.000000100000001.000000");
    }
}

/// The status is the most memory that the process has held, in units of 8 MiB.
#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn elements_that_are_never_written_take_no_memory() {
    let text = "kir 2\nentry @main\narray @m: [u8; 0..4000000000]\nextern @getrusage(i32, ptr) -> i32
        func @main() {\n%end = grow @m, 20000000\nstore @m[%end], 1\n%more = lt %end, 500000000\nbranch %more, again, done
        again:\ntailcall @main()
        done:\ncall @getrusage(0, @m[0])\n%kib = load.i64 @m[32]\n%status = shr %kib, 13\nexit %status\n}";
    let ran = run("p.kir", text, &["--target", "interp"]);
    assert!(ran.status < 16 && ran.stderr.is_empty(), "{ran:?}");
}

fn run_on_both(folder: &Folder, items: &str, main: &str, flags: &[&str]) -> Ran {
    let path =
        folder.write("p.kir", format!("kir 2\nentry @main\n{items}\nfunc @main() {{\n{main}\nreturn\n}}"));
    let [fast, plain] = ["interp", "reference"]
        .map(|target| kir().arg("run").arg(&path).args(["--target", target]).args(flags).ran());
    assert_eq!((fast.status, &fast.stdout), (plain.status, &plain.stdout), "{fast:?} {plain:?}");
    plain
}

#[test]
fn the_c_library_takes_integers_floats_and_addresses() {
    let folder = Folder::new();
    let items = r#"array @m: [u8; 40] = "%d %.1f %s\x00four\x00"
        extern @abs(i32) -> i32
        extern @strlen(ptr) -> i64
        extern @ldexpf(f32, i32) -> f32
        extern @snprintf(ptr, i64, ptr, i32, f64, ptr) -> i32
        extern @puts(ptr)"#;
    let main = "%a = call @abs(-3)\n%x = call @ldexpf(1.5, %a)\n%y = promote %x\nputc 62
        call @snprintf(@m[20], 20, @m[0], -7, %y, @m[11])\ncall @puts(@m[20])
        call @snprintf(@m[40], 0, @m[11], 0, 0.0, @m[0])\n%len = call @strlen(@m[20])\nexit %len\nunused:";
    assert_eq!(
        run_on_both(&folder, items, main, &[]),
        Ran { status: 12, stdout: ">-7 12.0 four\n".into(), stderr: "".into() }
    );
    assert_eq!(run_on_both(&folder, items, "call @puts(@m[41])", &[]).stderr, "trap: index out of range\n");

    for (name, call, words) in
        [("cbrt", "(8)", "takes 1 of `f64`"), ("nowhere", "(8)", "in neither the C library")]
    {
        let ran =
            run_on_both(&folder, &format!("extern @{name}(i32) -> i32"), &format!("call @{name}{call}"), &[]);
        assert!(ran.status == 1 && ran.stderr.contains(words), "{ran:?}");
    }
}

#[test]
fn sixty_four_arguments_arrive_in_order_whatever_their_types() {
    let folder = Folder::new();
    let (int, long, float, double) =
        (("i32", "int"), ("i64", "long long"), ("f32", "float"), ("f64", "double"));
    let mixes: [&[(&str, &str)]; 4] =
        [&[int], &[float], &[double, long, float, int, int], &[long, double, double]];
    let (mut c, mut items, mut main) = (String::from("#include <stdio.h>\n"), String::new(), String::new());
    for (n, mix) in mixes.iter().enumerate() {
        let list = |text: &dyn Fn(usize, (&str, &str)) -> String, separator: &str| {
            (0..64).map(|index| text(index, mix[index % mix.len()])).collect::<Vec<_>>().join(separator)
        };
        let (params, prints) = (
            list(&|index, (_, ty)| format!("{ty} p{index}"), ", "),
            list(&|index, _| format!("printf(\"%g \", (double)p{index});"), " "),
        );
        let (result, c_result) = mix[0];
        c += &format!("{c_result} mix{n}({params}) {{ {prints} return -5; }}\n");
        items += &format!("extern @mix{n}({}) -> {result}\n", list(&|_, (ty, _)| ty.into(), ", "));
        let point = |ty: &str| if ty.starts_with('f') { ".0" } else { "" };
        let args = list(&|index, (ty, _)| format!("-{}{}", index + 1, point(ty)), ", ");
        let widen = ["itof", "promote", "mov", "itof"][n];
        main += &format!("%r{n} = call @mix{n}({args})\n%x = {widen} %r{n}\nputf %x\n");
    }
    let library = folder.join("libmix.so");
    Command::new("cc")
        .args(["-shared", "-fPIC", "-o"])
        .arg(&library)
        .arg(folder.write("mix.c", c))
        .succeeds();
    let expected = (1..=64).map(|value| format!("-{value} ")).collect::<String>() + "-5.000000";
    assert_eq!(
        run_on_both(&folder, &items, &main, &["--link", library.to_str().unwrap()]).stdout,
        expected.repeat(4)
    );
}
