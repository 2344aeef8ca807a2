//! Whole programs, on each machine.

use std::fmt::Write;

use assert_cmd::Command;

use crate::common::tools::{MACHINES, OWN_MACHINE, built};
use crate::common::{Folder, Ran, Run, kir, repo};
use crate::support::*;

const OTHER_SAMPLES: [&str; 3] = ["kir2/several_results", "kir2/tail_calls_many_arguments", "kir2/nan_bits"];

#[test]
fn the_cases_pass_with_three_registers_and_with_sse2_alone() {
    let few = ["--regs", "3"];
    for (target, options) in [("x64", few), ("arm64", few), ("x64", ["--cpu", "baseline"])] {
        check(target, &repo("tests/cases/kir"), &options);
        // The reference would take long over the tail calls.
        for case in SAMPLES.into_iter().filter(|case| case.starts_with("kir2")).chain(OTHER_SAMPLES) {
            run_case(target, case, &options);
        }
    }
}

#[test]
fn each_step_can_be_left_out() {
    for target in MACHINES {
        for case in SAMPLES {
            run_case(target, case, &["-O0", "--disable", "tiling,hoisting,scheduling,coalescing"]);
        }
        kir()
            .args(["run", "bench/fib.kal", "--target", target, "--disable", "magic"])
            .fails(1, "no step `magic`");
    }
}

#[test]
fn assembly_and_objects_link_and_run() {
    for target in MACHINES {
        for case in SAMPLES.into_iter().chain(["kir/trap_with_reason"]) {
            let (folder, file) = (Folder::new(), repo(&format!("tests/cases/{case}.kir")));
            let expected = kir().arg("run").arg(&file).args(["--target", target]).ran();
            for (kind, name) in [("asm", "prog.s"), ("obj", "prog.o")] {
                emit(target, &file, &["-O0", "--emit", kind, "-o", folder.join(name).to_str().unwrap()]);
                cc(target, &folder, &[name, "-o", "prog"]);
                assert_eq!(built(target, folder.join("prog")).ran(), expected, "{case} as {kind}");
            }
        }
    }
}

#[test]
fn the_users_text_stays_text() {
    for target in MACHINES {
        let folder = Folder::new();
        let items =
            "source \"a\\\"\\u{a}.byte 1 é.kal\"\nfunc @main() {\ntrap \"%s \\\" \\\\ ; # é\" !3:4\n}";
        let assembly = emit(target, &program(&folder, items), &[]);
        assert!(assembly.contains("\t.loc 1 3 4\n"));
        folder.write("prog.s", assembly);
        cc(target, &folder, &["prog.s", "-o", "prog"]);
        built(target, folder.join("prog")).fails(70, "trap: %s \" \\ ; # é\n");
    }
}

/// `divisors` and their neighbours and multiples are also the dividends.
fn check_division(ty: &str, divisors: &[i64], wrap: fn(i64) -> i64) {
    let widen = if ty == "i32" { "zext" } else { "mov" };
    let mut items = format!("func @show(%narrow: {ty}) {{\n%n = {widen} %narrow\n");
    for shift in (0..64).step_by(8) {
        writeln!(items, "%byte = shr %n, {shift}\nputc %byte").unwrap();
    }
    writeln!(items, "return\n}}\nfunc @try(%n: {ty}) {{\n%natural = shr %n, 1").unwrap();
    for divisor in divisors {
        for operation in ["div %n", "rem %n", "div %natural", "rem %natural", "udiv %n", "urem %n"] {
            writeln!(items, "%r = {operation}, {divisor}\ncall @show(%r)").unwrap();
        }
    }
    items += "%whole = itof %n\n%x = fdiv %whole, 8.0\n";
    for divisor in ["1.0", "2.0", "4294967296.0", "0.5", "3.0", "-2.0"] {
        writeln!(items, "%f = fmod %x, {divisor}\nputf %f").unwrap();
    }
    items += "return\n}\nfunc @main() {\n";
    for dividend in divisors.iter().flat_map(|&n| [n.wrapping_sub(1), n, n.wrapping_mul(-16)]) {
        writeln!(items, "call @try({})", wrap(dividend)).unwrap();
    }
    let folder = Folder::new();
    check("x64,arm64", &program(&folder, &(items + "return\n}")), &[]);
}

#[test]
fn constants_divide_as_the_reference_does() {
    let small = [1, -1, 2, -2, 3, 7, -7, 10, 15, 641, 4096, 1_000_000_007];
    let extremes = |min: i64| [min, min + 1, !min, min / -2 + 1];
    check_division("i64", &[&small[..], &extremes(i64::MIN), &[1 << 32]].concat(), |n| n);
    check_division("i32", &[&small[..], &extremes(i32::MIN.into())].concat(), |n| (n as i32).into());
}

#[test]
fn externs_take_every_kind_of_argument_after_the_program_has_printed() {
    for target in MACHINES {
        let folder = Folder::new();
        let library = "#include <stdio.h>
        long dirty(void) { return -2; }
        float halve(float x) { return x / 2; }
        void many(int a, long b, float c, char *d, int e, int f, int g, long h, char *i, double j) {
          printf(\"%d %ld %g %s %d %d %d %ld %s %g|\", a, b, c, d, e, f, g, h, i, j), *i = 'X';
        }";
        folder.write("probe.c", library);
        cc(target, &folder, &["-shared", "-fPIC", "probe.c", "-o", "probe.so"]);
        let items = r#"extern @dirty() -> i32
        extern @halve(f32) -> f32
        extern @many(i32, i64, f32, ptr, i32, i32, i32, i64, ptr, f64)
        extern @printf(ptr, f64, i64, f64) -> i32
        array @text: [u8; 16] = "ab\x00%g %ld %g|"
        array @far: [u8; 4..4000000000] = "cd"
        func @main() {
          putc 62
          %c = call @halve(5.0)
          call @many(-1, 2, %c, @text[1], 5, 6, 7, 8, @far[0], 0.5)
          %written = load @far[0]
          putc %written
          call @printf(@text[3], 1.5, 7, 2.5)
          %narrow = call @dirty()
          %wide = zext %narrow
          %shown = itof %wide
          putf %shown
          call @printf(@text[17], 0.0, 0, 0.0)
          return
        }"#;
        let mut run = kir();
        run.arg("run")
            .arg(program(&folder, items))
            .args(["--target", target, "--link"])
            .arg(folder.join("probe.so"));
        let ran = run.ran();
        assert_eq!(
            (ran.status, ran.stdout.as_str()),
            (70, ">-1 2 2.5 b 5 6 7 8 cd 0.5|X1.5 7 2.5|4294967294.000000")
        );
    }
}

/// A function that keeps `count` values over its call of itself, to a depth that the input gives.
fn recursion(count: usize, depth: i64) -> String {
    let writes: String = (0..count).map(|n| format!("%v{n} = mul %n, {}\n", n + 11)).collect();
    let reads: String = (0..count).map(|n| format!("%r = xor %r, %v{n}\n")).collect();
    format!(
        "func @f(%n: i64) -> i64 {{\nbranch %n, deeper, done\ndeeper:\n{writes}%m = sub %n, 1\n%r = call @f(%m)\n{reads}\
         jump done\ndone:\nreturn %r\n}}\nfunc @main() {{\nputc 65\n%r = call @f({depth})\nputc 66\nexit 0\n}}"
    )
}

/// Runs the program in memory and as an executable, with so many KiB of address space. qemu would not
/// fit, and the code that copes is the same for every machine.
fn with_little_memory(items: &str, kibibytes: u32) -> [Ran; 2] {
    let folder = Folder::new();
    let file = program(&folder, items);
    kir()
        .arg("build")
        .arg(&file)
        .args(["--target", OWN_MACHINE, "-O0", "-o"])
        .arg(folder.join("prog"))
        .succeeds();
    ["./prog", "\"$0\" run prog.kir -O0"].map(|command| {
        let script = format!("ulimit -v {kibibytes}; exec {command}");
        Command::new("sh").current_dir(folder.path()).args(["-c", &script, env!("CARGO_BIN_EXE_kir")]).ran()
    })
}

#[test]
fn calls_nest_a_million_deep() {
    for target in MACHINES {
        let folder = Folder::new();
        let file = program(&folder, &recursion(10, 1_000_000));
        assert_eq!(kir().arg("run").arg(file).args(["--target", target, "-O0"]).succeeds(), "AB");
    }
}

#[test]
fn the_stack_overflows_cleanly_with_huge_frames_and_little_memory() {
    for ran in with_little_memory(&recursion(10_000, -1), 200_000) {
        assert_eq!(ran, Ran { status: 70, stdout: "A".into(), stderr: "trap: stack overflow\n".into() });
    }
}

#[test]
fn a_big_array_takes_no_room_in_the_object_and_is_an_error_where_memory_is_short() {
    let items =
        "array @a: [f64; 100000000] = [1.5]\nfunc @main() {\n%i = getc\n%x = load @a[%i]\nputf %x\nreturn\n}";
    let folder = Folder::new();
    emit(
        OWN_MACHINE,
        &program(&folder, items),
        &["--emit", "obj", "-o", folder.join("prog.o").to_str().unwrap()],
    );
    assert!(folder.join("prog.o").metadata().unwrap().len() < 12_000);
    for ran in with_little_memory(items, 200_000) {
        assert_eq!(
            (ran.status, ran.stderr.as_str()),
            (1, "error: not enough memory for the program's arrays\n")
        );
    }
}

#[test]
fn arrays_grow_as_far_as_the_address_space_allows_and_then_report_failure() {
    let items = r#"array @fixed: [u8; 3] = "abc"
        array @a: [u8; 1..4294967296] = "A"
        array @b: [i64; 1..500000000] = [0x100000000042]
        func @try(%old: i64) {
          %failed = eq %old, -1
          %digit = add %failed, 48
          putc %digit
          return
        }
        func @main() {
          %old = grow @a, 1000000000
          call @try(%old)
          %old = grow @a, 100000000
          call @try(%old)
          %old = grow @b, 12000000
          call @try(%old)
          %old = grow @b, 100000000
          call @try(%old)
          store @a[100000000], 33
          copy @a[1], @fixed[2], 1
          fill @b[11999999], 63, 2
          %1 = load @a[0]
          %2 = load @a[1]
          %3 = load @a[100000000]
          %4 = load @b[0]
          %5 = load @b[12000000]
          putc %1
          putc %2
          putc %3
          putc %4
          putc %5
          %6 = load @b[12000001]
          return
        }"#;
    for ran in with_little_memory(items, 500_000) {
        assert_eq!(
            ran,
            Ran { status: 70, stdout: "1001Ac!B?".into(), stderr: "trap: index out of range\n".into() }
        );
    }
}

#[test]
fn a_shared_library_takes_stack_arguments_and_keeps_its_callers_registers() {
    for target in MACHINES {
        let folder = Folder::new();
        let params: Vec<_> = (0..9).map(|n| format!("%i{n}: i64, %x{n}: f64")).collect();
        let library = format!(
            "kir 1\narray @a: [i64; 4] = [5, 6, 7]\nfunc @mix({}) -> f64 export mix {{\nputc 33\n%e = load @a[%i8]\n\
         %e = mul %e, %i6\n%e = add %e, %i0\n%f = itof %e\n%f = fadd %f, %x8\nreturn %f\n}}",
            params.join(", ")
        );
        emit(
            target,
            &folder.write("mix.kir", library),
            &["--emit", "obj", "-o", folder.join("mix.o").to_str().unwrap()],
        );
        let caller = format!(
            "#include <stdio.h>\ndouble mix({});\nint main(void) {{ for (long i = 0; i < 4; i++) printf(\"%g \", mix({}, i, .5)); }}",
            ["long, double"; 9].join(", "),
            (1..9).map(|n| format!("{n}, 0")).collect::<Vec<_>>().join(", ")
        );
        folder.write("caller.c", caller);
        cc(target, &folder, &["-shared", "-Wl,-z,text", "mix.o", "-o", "libmix.so"]);
        cc(target, &folder, &["-O2", "caller.c", "./libmix.so", "-o", "caller"]);
        let output = built(target, folder.join("caller")).current_dir(folder.path()).succeeds();
        assert_eq!(output, "!36.5 !43.5 !50.5 !1.5 ");
    }
}

#[test]
fn code_is_never_writable_and_executable_at_once() {
    let folder = Folder::new();
    let probe = "#include <stdio.h>\ndouble maps(void) { FILE *f = fopen(\"/proc/self/maps\", \"r\");\n\
                 for (int c; (c = getc(f)) >= 0;) putchar(c);\nreturn 0; }";
    folder.write("probe.c", probe);
    cc(OWN_MACHINE, &folder, &["-shared", "-fPIC", "probe.c", "-o", "probe.so"]);
    let file = program(&folder, "extern @maps() -> f64\nfunc @main() {\ncall @maps()\nreturn\n}");
    let maps = kir()
        .arg("run")
        .arg(file)
        .args(["--target", OWN_MACHINE, "--link"])
        .arg(folder.join("probe.so"))
        .succeeds();
    assert!(maps.contains(" r-xp 00000000 00:00 0") && !maps.contains(" rwx"), "{maps}");
}

/// The room for them is more than one instruction can take from the stack pointer.
#[test]
fn the_entry_point_makes_a_tail_call_with_hundreds_of_arguments() {
    let params: String = (0..601).map(|n| format!("%p{n}: i64, ")).collect();
    let items = format!(
        "func @f({params}%n: i64) {{\nputc %p600\nbranch %n, deeper, done\ndeeper:\ncall @f({0}0)\nputc 33\nreturn\ndone:\nreturn\n}}
         func @main() {{\ntailcall @f({0}1)\n}}",
        "65, ".repeat(601)
    );
    let folder = Folder::new();
    for target in MACHINES {
        assert_eq!(
            kir().arg("run").arg(program(&folder, &items)).args(["-O0", "--target", target]).succeeds(),
            "AA!"
        );
    }
}
