//! What every target must do alike beyond its output: tell of a trap, and free arrays.

use assert_cmd::Command;

use crate::common::{Folder, Run, kfront, kir};
use crate::support::TARGETS;

#[test]
fn a_trap_tells_its_values_and_its_place() {
    let folder = Folder::new();
    let name = "my %s \"é\".kal";
    folder.write(name, "def f(i n) {\n  var a[2][n];\n  print(\"é\"); a[1][i]\n}\nf(readd(), readd());");
    let stories = [
        ("3.9 3", "index out of range\n  index 3, length 3", "3:19"),
        ("-1000 0", "index out of range\n  index -1000, length 0", "3:19"),
        ("nan 1", "index out of range\n  index nan, length 1", "3:19"),
        ("-inf 1", "index out of range\n  index -inf, length 1", "3:19"),
        ("1e300 1", "index out of range\n  index over 1e18, length 1", "3:19"),
        ("0 -1e30", "bad array length\n  length under -1e18", "2:12"),
        ("0 3e8", "out of memory\n  elements 600000000", "2:8"),
        ("0 inf", "out of memory\n  elements inf", "2:8"),
    ];
    for &target in TARGETS {
        let program = folder.join(target);
        if target != "interp" {
            kir()
                .current_dir(folder.path())
                .args(["build", name, "--target", target, "-o", target])
                .succeeds();
        }
        for (input, told, place) in stories {
            let mut run = if target == "interp" { kir() } else { Command::new(&program) };
            run.current_dir(folder.path()).args(["run", name, "--target", target]).write_stdin(input);
            let ran = run.fails(70, &format!("at {name}:{place}\n"));
            assert!(ran.stderr.starts_with(&format!("trap: {told}\n")), "{target}: {ran:?}");
            assert_eq!(ran.stdout, if told.starts_with("index") { "é" } else { "" });
        }
    }
}

/// The heap is cut down to a few arrays, so that a single element lost on any way out comes to a trap.
#[test]
fn ten_million_calls_with_local_arrays_run_in_constant_memory() {
    let source = "
        def first(s[]) s[0];
        def leave(way) {
          var a[3];
          if way == 0 then return a[1];
          if way == 1 then return first(\"b\") - 'b';
          for i = 0 to 1 { var b = [i]; if way == 2 then continue; if way == 3 then break; if way == 4 then return 0 }
          while 1 { var c[2]; [0, if way == 5 then break][0]; return len(if way == 6 then \"\" else []) }
          a[2] + (var d[1] in d[0])
        }
        def again(n) { if n < 1 then return 0; (var e[2] in e[1]); again(n - 1) }
        { var sum = again(1000); for n = 1 to 10000000 do sum += 1 + leave(n % 8); sum }";
    let text = kfront().write_stdin(source).succeeds();
    let with_heap = |elements: u32| text.replace("0..536870911]", &format!("0..{elements}]"));
    for level in ["-O0", "-O2"] {
        assert_eq!(
            kir().args(["run", "--from=kir", level]).write_stdin(with_heap(7)).succeeds(),
            "Evaluated to 10000000.000000\n"
        );
    }
    kir().args(["run", "--from=kir"]).write_stdin(with_heap(6)).fails(70, "trap: out of memory");
}

#[test]
fn a_library_sets_its_globals_at_its_first_call() {
    let folder = Folder::new();
    let source = "var scale = 2, squares[4]; var filled = for i = 0 to 3 do squares[i] = i * i;
        def total(a[]) { var s; for i = 0 to len(a) - 1 do s += a[i]; s }
        def answer(x) { squares[0] += 1; scale * total(squares) + x } println(\"never\");";
    folder.write("lib.kal", source);
    folder.write(
        "main.c",
        "#include \"lib.h\"\nint main(void) { return answer(1) != 31 || answer(0) != 32; }\n",
    );
    for target in TARGETS.iter().filter(|target| ["x64", "c", "llvm"].contains(target)) {
        let mut build = kir();
        build
            .current_dir(folder.path())
            .args(["build", "lib.kal", "--lib", "-o", "lib.o", "--target", target]);
        build.fails(0, "`total` is not exported");
        Command::new("cc").current_dir(folder.path()).args(["main.c", "lib.o", "-lm"]).succeeds();
        assert_eq!(Command::new(folder.join("a.out")).succeeds(), "");
    }
}

#[test]
fn an_extern_of_a_new_functions_name_is_still_cs() {
    let folder = Folder::new();
    folder.write("own.c", "double readd(void) { return 4; }\ndouble print(double x) { return x + 1; }\n");
    Command::new("cc")
        .current_dir(folder.path())
        .args(["-shared", "-fPIC", "own.c", "-o", "own.so"])
        .succeeds();
    let source = "extern readd(); extern print(x); print(readd())";
    let printed = kir().arg("run").arg("--link").arg(folder.join("own.so")).write_stdin(source).succeeds();
    assert_eq!(printed, "Evaluated to 5.000000\n");
    kir().arg("run").write_stdin("extern readd(); readd()").fails(1, "needs no `extern`");
}
