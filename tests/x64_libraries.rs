//! What C, C++ and gdb see of the x64 target's objects and executables.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod common;

use assert_cmd::Command;
use common::{Folder, Run, kbackend, kir};

fn in_folder(folder: &Folder, words: &str) -> Command {
    let mut words = words.split(' ');
    let mut command = match words.next().unwrap() {
        "kir" => kir(),
        "kbackend" => kbackend(),
        other if other.starts_with("./") => Command::new(folder.join(other)),
        other => Command::new(other),
    };
    command.current_dir(folder.path()).args(words);
    command
}

/// Runs each line, and gives what the last one prints.
fn script(files: &[(&str, &str)], lines: &[&str]) -> String {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| _ = folder.write(name, text));
    lines.iter().map(|line| in_folder(&folder, line).succeeds()).reduce(|_, last| last).unwrap()
}

/// The caller's `printf` stands for one under a locale with a decimal comma, which few machines have.
#[test]
fn numbers_are_printed_exactly_and_without_printf() {
    let caller = r#"
        #include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include "show.h"
        int printf(const char *format, ...) { abort(); }
        static void both(double x) { fprintf(stdout, "%f\n", x), show(x), fprintf(stdout, "%f\n", -x), show(-x); }
        int main(void) {
          both(0), both(INFINITY), both(0x1.fffffffffffffp1023), both(0x1p52), both(0x1p63), both(0x1.fffffffffffffp51);
          for (double x = 0x1p-1074; x < INFINITY; x *= 1.7) both(x);
          for (int n = 0; n < 3000; n++) {
            double near_tie = n + (n * 333 + 0.5) / 1e6;
            both(n / 128.0), both(n + 0.9999995), both(nextafter(n / 128.0, 0)), both(nextafter(n / 128.0, 99));
            both(near_tie), both(near_tie - n), both((n + 0.5) / 1e6);
          }
        }"#;
    let printed = script(
        &[("show.kal", "def show(x) printd(x);"), ("main.c", caller)],
        &["kir build show.kal --lib --target x64 -o show.o", "cc -fno-builtin main.c show.o -lm", "./a.out"],
    );
    let lines: Vec<_> = printed.lines().collect();
    assert!(lines.len() > 80_000);
    lines.chunks(2).for_each(|pair| assert_eq!(pair[0], pair[1]));
}

#[test]
fn remainders_are_exact() {
    let program = "var x = 5e-324 in for y = 0.3, x < 1e308, 0.7 in
        printd(x % y * 1e9) : printd((0 - y) % x / x) : printd(x % 3e-320 * 1e300 * 1e30) : (x = x * 2.713);";
    let checked = script(&[("rem.kal", program)], &["kir check rem.kal --targets x64"]);
    assert!(checked.contains("1 passed"), "{checked}");
}

#[test]
fn the_arrays_of_two_libraries_grow_side_by_side() {
    let library = |name: &str, first: u8| {
        format!(
            "kir 2\narray @m: [u8; 1..4294967296] = [{first}]\nfunc @add(%n: i64) -> i64 export {name} {{
               %old = grow @m, %n\n%failed = lt %old, 0\nbranch %failed, no, yes\nno:\nreturn -1
             yes:\n%first = load @m[0]\nfill @m[%old], %first, %n\n%end = len @m\n%end = sub %end, 1
               %last = load @m[%end]\nreturn %last\n}}"
        )
    };
    let caller = r#"#include <stdio.h>
        long one(long), two(long);
        int main(void) { for (long n = 1; n < 1e7; n *= 999) printf("%ld ", one(n)), printf("%ld ", two(n));
          printf("%ld", one(2e9)); }"#;
    let (one, two) = (library("one", 1), library("two", 2));
    let files =
        [("one.kir", &one[..]), ("two.kir", &two), ("main.c", caller), ("run", "ulimit -v 300000; ./a.out")];
    let builds = ["one", "two"].map(|name| format!("kir build {name}.kir --lib --target x64 -o {name}.o"));
    assert_eq!(
        script(&files, &[&builds[0], &builds[1], "cc main.c one.o two.o", "sh run"]),
        "1 2 1 2 1 2 -1"
    );
}

/// The caller passes words with rubbish above the 32 bits, and keeps a value just above its arguments.
#[test]
fn an_export_takes_narrow_arguments_and_leaves_room_for_its_tail_calls() {
    let params = |count| (0..count).map(|n| format!("%p{n}: i32")).collect::<Vec<_>>().join(", ");
    let library = format!(
        "kir 2\nfunc @f({}) -> i64 export f {{\ntailcall @g({}%p0, %p6)\n}}
         func @g({}) -> i64 {{\n%1 = zext %p38\n%2 = zext %p39\n%3 = add %1, %2\nreturn %3\n}}",
        params(7),
        "0, ".repeat(38),
        params(40)
    );
    let caller = r#"#include <stdio.h>
        long f(long, long, long, long, long, long, long);
        int main(void) { volatile long kept = 5; long sum = f(-1L << 32 | 1, 0, 0, 0, 0, 0, -1L << 32 | 2);
          printf("%ld %ld", sum, kept); }"#;
    let lines = ["kbackend f.kir -O0 --target x64 --emit obj -o f.o", "cc main.c f.o", "./a.out"];
    assert_eq!(script(&[("f.kir", &library), ("main.c", caller)], &lines), "3 5");
}

#[test]
fn arrays_are_right_before_any_constructor() {
    let table = "kir 1\narray @table: [f64; 5000] = [42.0]\n\
        func @get(%i: i64) -> f64 export get {\n%1 = load @table[%i]\nreturn %1\n}\n\
        func @set(%i: i64, %x: f64) export set {\nstore @table[%i], %x\nreturn\n}";
    let caller = r#"
        #include <stdio.h>
        #include "table.h"
        static double early;
        static void start(void) { set(1, 7); early = get(0); set(0, get(1)); }
        __attribute__((used, section(".preinit_array"))) static void (*first)(void) = start;
        int main(void) { printf("%g %g", early, get(0)); }"#;
    let lines = ["kir build table.kir --lib --target x64 -o table.o", "cc main.c table.o", "./a.out"];
    assert_eq!(script(&[("table.kir", table), ("main.c", caller)], &lines), "42 7");
}

#[test]
fn a_library_calls_its_own_functions_beside_another_with_their_names() {
    let files = [
        ("a.kal", "def helper(x) x + 1; def first(x) helper(x) * 10;"),
        ("b.kal", "def helper(x) x + 2; def second(x) helper(x) * 10;"),
        (
            "main.c",
            "#include <stdio.h>\ndouble first(double), second(double);\nint main(void) { printf(\"%g %g\", first(0), second(0)); }",
        ),
    ];
    let lines = [
        "kir build a.kal --lib --target x64 -O0 -o a.o",
        "kir build b.kal --lib --target x64 -O0 -o b.o",
        "cc -shared a.o -o a.so",
        "cc -shared b.o -o b.so",
        "cc main.c ./a.so ./b.so",
        "./a.out",
    ];
    assert_eq!(script(&files, &lines), "10 20");
    assert_eq!(script(&files, &[lines[0], lines[1], "cc main.c a.o b.o", "./a.out"]), "10 20");
}

#[test]
fn a_linked_library_supplies_externs_and_replaces_nothing() {
    let names = "read write signal poll mmap memcpy printf fflush strerror exit putchar fmod round";
    let library: String =
        names.split(' ').map(|name| format!("double {name}(double x) {{ return x + 100; }}\n")).collect();
    let program = "extern read(x); extern fflush(x); extern signal(x);
        printd(read(1)) : printd(getchard()) : printd(fflush(2)) : printd(signal(5.5) % 2) : printd(round(signal(0.5)));";
    let files = [("own.c", library.as_str()), ("own.kal", program)];
    for ending in [
        &["kir run own.kal -q --link ./own.so --target interp"][..],
        &["kir run own.kal -q --link ./own.so --target x64"],
        &["kir build own.kal -q --link ./own.so --target x64 -o own", "./own"],
    ] {
        let lines = [&["cc -w -fno-builtin -shared -fPIC own.c -o own.so"], ending].concat();
        assert_eq!(script(&files, &lines), "101.000000\n-1.000000\n102.000000\n1.500000\n101.000000\n");
    }
}

#[test]
fn an_extern_that_only_dead_code_calls_need_not_exist() {
    let files = [("dead.kal", "extern nowhere(x); def unused(x) nowhere(x); 1 + 1;")];
    for lines in [
        &["kir build dead.kal --target x64 -O0 -o a.out", "./a.out"][..],
        &["kbackend dead.kal --target x64 -O0 -o dead.s", "cc dead.s", "./a.out"],
    ] {
        assert_eq!(script(&files, lines), "Evaluated to 2.000000\n");
    }
}

/// `@outer` keeps values in the registers that C preserves, has arguments on the stack, and makes its frame late.
const NESTED: &str = "kir 1\nextern @probe(f64) -> f64\narray @a: [i64; 4] = [3, 1]\n\
    func @inner(%x: f64) -> f64 {\n%c = getc\n%y = call @probe(%x)\nputf %y\nputc %c\n%y = fmod %y, 0.3\nreturn %y\n}\n\
    func @outer(%a: i64, %b: i64, %c: i64, %d: i64, %e: i64, %f: i64, %g: i64) -> i64 export outer {\n\
    branch %a, call, done\ncall:\n%x = call @inner(2.5)\n%a = load @a[%a]\n%a = div %a, %b\n%a = xor %a, %c\n\
    %a = xor %a, %d\n%a = xor %a, %e\n%a = xor %a, %f\n%a = xor %a, %g\njump done\ndone:\nreturn %a\n}";

const MAKE_NESTED: [&str; 2] = [
    "kbackend nested.kir --target x64 -O0 --emit obj -o nested",
    "kbackend nested.kir --target x64 -O0 --emit asm -o nested.s",
];

#[test]
fn a_throw_passes_through_and_the_catcher_keeps_its_registers() {
    let caller = r#"
        #include <cstdio>
        extern "C" long outer(long, long, long, long, long, long, long);
        extern "C" double probe(double) { throw 1; }
        int main() {
          long a = 11, b = 12, c = 13, d = 14, e = 15;
          asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e));
          try { outer(1, 2, 3, 4, 5, 6, 7); } catch (int) { std::printf("%ld %ld %ld %ld %ld", a, b, c, d, e); }
        }"#;
    for (make, link) in MAKE_NESTED.into_iter().zip(["c++ -O2 main.cc nested", "c++ -O2 main.cc nested.s"]) {
        assert_eq!(
            script(&[("nested.kir", NESTED), ("main.cc", caller)], &[make, link, "./a.out"]),
            "11 12 13 14 15"
        );
    }
}

/// The processor traps after each instruction, and the handler unwinds from there.
#[test]
fn the_stack_unwinds_from_every_instruction() {
    let caller = r#"
        #define _GNU_SOURCE
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <ucontext.h>
        #include <unistd.h>
        #include <unwind.h>
        extern char ours_start[], ours_end[];
        long outer(long, long, long, long, long, long, long);
        double probe(double x) { return x; }
        static void *main_base;
        static int steps, lost;
        static _Unwind_Reason_Code look(struct _Unwind_Context *frame, void *found) {
          *(int *)found |= (void *)_Unwind_GetGR(frame, 6) == main_base && _Unwind_GetIP(frame) < (size_t)ours_start;
          return _URC_NO_REASON;
        }
        static void step(int signal, siginfo_t *info, void *context) {
          char *at = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
          int found = 0;
          if (at < ours_start || at >= ours_end) return;
          _Unwind_Backtrace(look, &found);
          steps++, lost += !found;
        }
        static void report(void) { dprintf(1, " %s, lost %d", steps > 200 ? "stepped" : "idle", lost), _exit(0); }
        int main(void) {
          sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
          atexit(report);
          main_base = __builtin_frame_address(0);
          asm volatile("pushf; orl $256, (%rsp); popf");
          outer(0, 2, 3, 4, 5, 6, 7), outer(1, 2, 3, 4, 5, 6, 7), outer(9, 2, 3, 4, 5, 6, 7);
        }"#;
    let mark = |name| format!(".globl {name}\n{name}:\n.section .note.GNU-stack\n");
    let (start, end) = (mark("ours_start"), mark("ours_end"));
    let files = [("nested.kir", NESTED), ("main.c", caller), ("start.s", &start), ("end.s", &end)];
    for (make, name) in MAKE_NESTED.into_iter().zip(["nested", "nested.s"]) {
        let printed = script(&files, &[make, &format!("cc main.c start.s {name} end.s"), "./a.out"]);
        assert!(printed.ends_with(" stepped, lost 0"), "{printed}");
    }
}

#[test]
fn gdb_finds_functions_lines_and_the_calls_that_trapped() {
    let source = "def sq(x)\n  x * x;\ndef twice(x)\n  sq(x) + sq(x);\ntwice(3);";
    let trapping = "kir 1\nentry @main\narray @a: [i64; 2]\nfunc @get(%i: i64) -> i64 {\n%1 = load @a[0]\n%2 = load @a[%i]\n\
        return %2\n}\nfunc @main() {\n%1 = call @get(5)\nreturn\n}";
    let files = [
        ("sq.kal", source),
        ("trap.kir", trapping),
        ("main.c", "double twice(double);\nint main(void) { twice(3); }"),
        ("sq.gdb", "break sq\nrun\nbacktrace"),
        ("trap.gdb", "break 'kir.trap'\nrun\nbacktrace"),
    ];
    let in_sq = ["#0 ", " sq () at sq.kal:2", "#1 ", " twice () at sq.kal:4", " main ()"];
    for (lines, parts) in [
        (&["kir build sq.kal -g --target x64 -o a.out", "gdb -nx -batch -x sq.gdb a.out"][..], in_sq),
        (
            &[
                "kir build sq.kal -g --lib --target x64 -o sq.o",
                "cc main.c sq.o",
                "gdb -nx -batch -x sq.gdb a.out",
            ],
            in_sq,
        ),
        (
            &["kir build trap.kir -g --target x64 -o a.out", "gdb -nx -batch -x trap.gdb a.out"],
            ["#0 ", "#1 ", " get () at trap.kir:6", "#2 ", " main () at trap.kir:10"],
        ),
    ] {
        let transcript = script(&files, lines);
        parts.iter().fold(transcript.as_str(), |rest, part| {
            rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{transcript}")).1
        });
    }
}
