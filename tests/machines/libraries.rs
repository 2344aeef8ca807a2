//! What C, C++ and gdb see of each machine's objects and executables.

use crate::common::Folder;
use crate::common::tools::{MACHINES, OWN_MACHINE};
use crate::support::*;

/// The caller's `printf` stands for one under a locale with a decimal comma, which few machines have.
#[test]
fn numbers_are_printed_exactly_and_without_printf() {
    for target in MACHINES {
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
            target,
            &[("show.kal", "def show(x) printd(x);"), ("main.c", caller)],
            &["kir build show.kal --lib -o show.o", "gcc -fno-builtin main.c show.o -lm", "./a.out"],
        );
        let lines: Vec<_> = printed.lines().collect();
        assert!(lines.len() > 80_000);
        lines.chunks(2).for_each(|pair| assert_eq!(pair[0], pair[1]));
    }
}

#[test]
fn remainders_are_exact() {
    let program = "var x = 5e-324 in for y = 0.3, x < 1e308, 0.7 in
        printd(x % y * 1e9) : printd((0 - y) % x / x) : printd(x % 3e-320 * 1e300 * 1e30) : (x = x * 2.713);";
    let checked = script(OWN_MACHINE, &[("rem.kal", program)], &["kir check rem.kal --targets x64,arm64"]);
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
    let builds = ["one", "two"].map(|name| format!("kir build {name}.kir --lib -o {name}.o"));
    assert_eq!(
        script(OWN_MACHINE, &files, &[&builds[0], &builds[1], "gcc main.c one.o two.o", "sh run"]),
        "1 2 1 2 1 2 -1"
    );
}

/// The caller passes words with rubbish above the 32 bits, and keeps a value just above its arguments.
#[test]
fn an_export_takes_narrow_arguments_and_leaves_room_for_its_tail_calls() {
    for target in MACHINES {
        let params = |count| (0..count).map(|n| format!("%p{n}: i32")).collect::<Vec<_>>().join(", ");
        let library = format!(
            "kir 2\nfunc @f({}) -> i64 export f {{\ntailcall @g({}%p0, %p8)\n}}
         func @g({}) -> i64 {{\n%1 = zext %p38\n%2 = zext %p39\n%3 = add %1, %2\nreturn %3\n}}",
            params(9),
            "0, ".repeat(38),
            params(40)
        );
        let caller = r#"#include <stdio.h>
        long f(long, long, long, long, long, long, long, long, long);
        int main(void) { volatile long kept = 5; long sum = f(-1L << 32 | 1, 0, 0, 0, 0, 0, 0, 0, -1L << 32 | 2);
          printf("%ld %ld", sum, kept); }"#;
        let lines = ["kbackend f.kir -O0 --emit obj -o f.o", "gcc main.c f.o", "./a.out"];
        assert_eq!(script(target, &[("f.kir", &library), ("main.c", caller)], &lines), "3 5");
    }
}

#[test]
fn arrays_are_right_before_any_constructor() {
    for target in MACHINES {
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
        let lines = ["kir build table.kir --lib -o table.o", "gcc main.c table.o", "./a.out"];
        assert_eq!(script(target, &[("table.kir", table), ("main.c", caller)], &lines), "42 7");
    }
}

#[test]
fn a_library_calls_its_own_functions_beside_another_with_their_names() {
    for target in MACHINES {
        let files = [
            ("a.kal", "def helper(x) x + 1; def first(x) helper(x) * 10;"),
            ("b.kal", "def helper(x) x + 2; def second(x) helper(x) * 10;"),
            (
                "main.c",
                "#include <stdio.h>\ndouble first(double), second(double);\nint main(void) { printf(\"%g %g\", first(0), second(0)); }",
            ),
        ];
        let lines = [
            "kir build a.kal --lib -O0 -o a.o",
            "kir build b.kal --lib -O0 -o b.o",
            "gcc -shared a.o -o a.so",
            "gcc -shared b.o -o b.so",
            "gcc main.c ./a.so ./b.so",
            "./a.out",
        ];
        assert_eq!(script(target, &files, &lines), "10 20");
        assert_eq!(script(target, &files, &[lines[0], lines[1], "gcc main.c a.o b.o", "./a.out"]), "10 20");
    }
}

#[test]
fn a_linked_library_supplies_externs_and_replaces_nothing() {
    for target in MACHINES {
        let names = "read write signal poll mmap memcpy printf fflush strerror exit putchar fmod round";
        let library: String =
            names.split(' ').map(|name| format!("double {name}(double x) {{ return x + 100; }}\n")).collect();
        let program = "extern read(x); extern fflush(x); extern signal(x);
        printd(read(1)) : printd(getchard()) : printd(fflush(2)) : printd(signal(5.5) % 2) : printd(round(signal(0.5)));";
        let files = [("own.c", library.as_str()), ("own.kal", program)];
        for ending in [
            &["kir run own.kal -q --link ./own.so"][..],
            &["kir build own.kal -q --link ./own.so -o own", "./own"],
        ] {
            let lines = [&["gcc -w -fno-builtin -shared -fPIC own.c -o own.so"], ending].concat();
            assert_eq!(
                script(target, &files, &lines),
                "101.000000\n-1.000000\n102.000000\n1.500000\n101.000000\n"
            );
        }
    }
}

#[test]
fn an_extern_that_only_dead_code_calls_need_not_exist() {
    for target in MACHINES {
        let files = [("dead.kal", "extern nowhere(x); def unused(x) nowhere(x); 1 + 1;")];
        for lines in [
            &["kir build dead.kal -O0 -o a.out", "./a.out"][..],
            &["kbackend dead.kal -O0 -o dead.s", "gcc dead.s", "./a.out"],
        ] {
            assert_eq!(script(target, &files, lines), "Evaluated to 2.000000\n");
        }
    }
}

#[test]
fn a_throw_passes_through_and_the_catcher_keeps_its_registers() {
    for target in MACHINES {
        let caller = r#"
        #include <cstdio>
        extern "C" long outer(long, long, long, long, long, long, long, long, long);
        extern "C" double probe(double) { throw 1; }
        int main() {
          long a = 11, b = 12, c = 13, d = 14, e = 15;
          asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e));
          try { outer(1, 2, 3, 4, 5, 6, 7, 8, 9); } catch (int) { std::printf("%ld %ld %ld %ld %ld", a, b, c, d, e); }
        }"#;
        for (make, name) in MAKE_NESTED {
            assert_eq!(
                script(
                    target,
                    &[("nested.kir", NESTED), ("main.cc", caller)],
                    &[make, &format!("g++ -O2 main.cc {name}"), "./a.out"]
                ),
                "11 12 13 14 15"
            );
        }
    }
}

#[test]
fn gdb_finds_functions_lines_and_the_calls_that_trapped() {
    for target in MACHINES {
        let source = "def sq(x)\n  x * x;\ndef twice(x)\n  sq(x) + sq(x);\ntwice(3);";
        let trapping = "kir 1\nentry @main\narray @a: [i64; 2]\nfunc @get(%i: i64) -> i64 {\n%1 = load @a[0]\n%2 = load @a[%i]\n\
        return %2\n}\nfunc @main() {\n%1 = call @get(5)\nreturn\n}";
        let files = [
            ("sq.kal", source),
            ("trap.kir", trapping),
            ("main.c", "double twice(double);\nint main(void) { twice(3); }"),
        ];
        let in_sq = ["#0 ", " sq () at sq.kal:2", "#1 ", " twice () at sq.kal:4", " main ()"];
        let in_trap = ["#0 ", "#1 ", " get () at trap.kir:6", "#2 ", " main () at trap.kir:10"];
        let folder = Folder::new();
        files.iter().for_each(|(name, text)| _ = folder.write(name, text));
        for (lines, place, parts) in [
            (&["kir build sq.kal -g -o a.out"][..], "sq", in_sq),
            (&["kir build sq.kal -g --lib -o sq.o", "gcc main.c sq.o"], "sq", in_sq),
            (&["kir build trap.kir -g -o a.out"], "'kir.trap'", in_trap),
        ] {
            script_in(target, &folder, lines);
            let transcript = debug(target, &folder, &format!("break {place}\ncontinue\nbacktrace"));
            parts.iter().fold(transcript.as_str(), |rest, part| {
                rest.split_once(part)
                    .unwrap_or_else(|| panic!("no `{part}` in its place in:\n{transcript}"))
                    .1
            });
        }
    }
}

/// The library keeps as many values over a call as there are registers, so it writes all that C preserves.
#[test]
fn an_export_gives_back_every_register_that_c_preserves() {
    let each = |line: &dyn Fn(usize) -> String| (0..32).map(line).collect::<String>();
    let library = format!(
        "kir 2\nfunc @f(%n: i64, %x: f64) -> f64 export f {{\n{}putc 62\n{}%1 = itof %n\n%x = fadd %x, %1\nreturn %x\n}}",
        each(&|n| format!("%n{n} = mul %n, {}\n%x{n} = fmul %x, {n}.5\n", n + 11)),
        each(&|n| format!("%n = add %n, %n{n}\n%x = fadd %x, %x{n}\n")),
    );
    let caller = format!(
        "#include <stdio.h>\ndouble f(long, double);\nvolatile long n = 1;\nvolatile double x = 1;\n\
         int main(void) {{\n{}double sum = f(1, 1);\n{}printf(\"%g\", sum); }}",
        each(&|n| format!("long n{n} = n; double x{n} = x;\n")),
        each(&|n| format!("sum += n{n} * x{n};\n")),
    );
    for target in MACHINES {
        let lines =
            ["kbackend f.kir -O0 --emit obj -o f.o", "gcc -O2 -fno-schedule-insns main.c f.o", "./a.out"];
        assert_eq!(script(target, &[("f.kir", &library), ("main.c", &caller)], &lines), ">1394");
    }
}

/// Below the thread's stack and its one page of guard lies memory that the frame would otherwise reach.
#[test]
fn a_huge_frame_does_not_step_over_the_guard_of_its_callers_stack() {
    let each = |line: &dyn Fn(usize) -> String| (0..30_000).map(line).collect::<String>();
    let library = format!(
        "kir 2\nfunc @f(%n: i64) -> i64 export f {{\nputc 62\nbranch %n, large, done\nlarge:\n{}{}jump done\ndone:\nreturn %n\n}}",
        each(&|n| format!("%v{n} = mul %n, {}\n", n + 11)),
        each(&|n| format!("%n = xor %n, %v{n}\n")),
    );
    // The way in for C has to leave room for the arguments of the tail call.
    let relay = format!(
        "kir 2\nfunc @f(%n: i64) -> i64 export f {{\ntailcall @g({}%n)\n}}\nfunc @g({}%n: i64) -> i64 {{\nreturn %n\n}}",
        each(&|_| "7, ".into()),
        each(&|n| format!("%p{n}: i64, ")),
    );
    let caller = r#"#include <pthread.h>
        #include <signal.h>
        #include <sys/mman.h>
        #include <unistd.h>
        long f(long);
        static char spare[1 << 16];
        static char *memory;
        static void caught(int signal) {
          for (int at = 0; at < (1 << 19) - getpagesize(); at++) if (memory[at]) _exit(1);
          _exit(write(1, "caught", 6) < 0);
        }
        static void *run(void *none) { sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, 0); f(0); return 0; }
        int main(void) {
          memory = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          pthread_attr_t attributes;
          pthread_t thread;
          mprotect(memory + (1 << 19) - getpagesize(), getpagesize(), PROT_NONE);
          sigaction(SIGSEGV, &(struct sigaction){.sa_handler = caught, .sa_flags = SA_ONSTACK}, 0);
          pthread_attr_init(&attributes), pthread_attr_setstack(&attributes, memory + (1 << 19), 1 << 17);
          pthread_create(&thread, &attributes, run, 0), pthread_join(thread, 0);
        }"#;
    for (target, library) in MACHINES.into_iter().flat_map(|target| [(target, &library), (target, &relay)]) {
        let lines = ["kbackend f.kir -O0 --emit obj -o f.o", "gcc main.c f.o -pthread", "./a.out"];
        assert_eq!(script(target, &[("f.kir", library), ("main.c", caller)], &lines), "caught", "{target}");
    }
}
