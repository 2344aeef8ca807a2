//! The `wasm` target: its structure, its runtime, and the limits of engines.

mod common;

use assert_cmd::Command;
use common::shapes::{self, assert_prints, lines, printing};
use common::{Folder, Run, kbackend, kir};

fn wat(language: &str, program: &str) -> String {
    kbackend()
        .args(["--target", "wasm", "--emit", "wat", "-O0", "--from", language])
        .write_stdin(program)
        .succeeds()
}

#[test]
fn random_graphs_agree_with_the_reference() {
    shapes::check_random_graphs("wasm");
}

#[test]
fn parameters_cases_and_frames_fit() {
    for (program, expected) in
        [shapes::many_parameters(1500), shapes::wide_switch(70_000, 1), shapes::deep_frames()]
    {
        assert_prints("wasm", program, expected);
    }
}

#[test]
fn a_huge_switch_looks_its_keys_up_in_memory() {
    // The keys start at each end of the integers, and every fifth is missing.
    for first in [i64::MIN, i64::MAX - 999] {
        let cases = (0..1000).filter(|n| n % 5 != 2).map(|n| format!("{}: add{}", first + n, n % 3 + 1));
        let arms = lines(1..4, |n| format!("add{n}:\n%result = add %result, {n}\njump next"));
        let body = format!(
            "%n = mov -50\njump top\ntop:\n%key = add %n, {first}\nswitch %key, next [{}]\n{arms}\
             next:\n%n = add %n, 1\n%more = lt %n, 1050\nbranch %more, top, done\ndone:",
            cases.collect::<Vec<_>>().join(", ")
        );
        let (program, sum) = (printing("", &body), (0..1000).filter(|n| n % 5 != 2).map(|n| n % 3 + 1).sum());
        let text = wat("kir", &program);
        let table = text.lines().find(|line| line.contains("br_table")).unwrap();
        assert!(table.len() < 100, "{table}");
        assert_prints("wasm", program, sum);
    }
}

#[test]
fn any_number_of_registers_may_be_live() {
    let uses = |n| format!("%result = add %result, %r{n}\nstore @g, %r{n}");
    let in_turn = lines(0..50_001, |n| format!("%r{n} = mov 1\n{}", uses(n)));
    assert_prints("wasm", printing("global @g: i64", &in_turn), 50_001);

    let at_once = lines(0..50_001, |n| format!("%r{n} = mov 1")) + &lines(0..50_001, uses);
    assert_prints("wasm", printing("global @g: i64", &at_once), 50_001);
}

#[test]
fn frames_in_memory_start_as_zeros_nest_and_overflow() {
    // Each register is read before it is written, and again after the call.
    let adds = lines(0..400, |n| format!("%i{n} = add %i{n}, %n\n%x{n} = fadd %x{n}, 1.0"));
    let sums = lines(0..400, |n| format!("%sum = add %sum, %i{n}\n%t = ftoi %x{n}\n%sum = add %sum, %t"));
    let function = format!(
        "func @f(%n: i64) -> i64 {{\n{adds}branch %n, deeper, sums\ndeeper:\n%less = sub %n, 1\n\
         %sum = call @f(%less)\njump sums\nsums:\n{sums}return %sum\n}}"
    );
    // More calls than the stack has room for, if any kept its frame.
    let calls = "%left = mov 10000\njump again\nagain:\n%result = call @f(9)\n%left = sub %left, 1\nbranch %left, again, done\ndone:";
    assert!(wat("kir", &printing(&function, calls)).contains("f64.store"));
    assert_prints("wasm", printing(&function, calls), 400 * (45 + 10));
    let mut endless = kir();
    endless.args(["run", "--from", "kir", "-O0", "--target", "wasm"]);
    endless.write_stdin(printing(&function, "%result = call @f(-1)")).fails(70, "trap: stack overflow");
}

#[test]
fn only_an_irreducible_cycle_gets_a_dispatch_loop() {
    let cycle = |entry| {
        let body = format!(
            "%result = getc\n{entry}\na:\nputc 1\njump b\nb:\n%result = getc\nbranch %result, a, done\ndone:"
        );
        wat("kir", &printing("", &body)).split("\n  (func $kir").next().unwrap().to_owned()
    };
    let (reducible, irreducible) = (cycle("jump a"), cycle("branch %result, a, b"));
    assert!(!reducible.contains("$next") && reducible.matches("loop").count() == 1, "{reducible}");
    assert!(irreducible.contains("local.set $next"), "{irreducible}");
}

#[test]
fn a_module_imports_only_wasi() {
    let text = wat("kal", "printd(fmod(round(getchard()), fmin(sqrt(2), sin(1))))");
    let imports: Vec<_> = text.lines().filter(|line| line.contains("(import")).collect();
    assert!(
        imports.len() == 5 && imports.iter().all(|line| line.contains("wasi_snapshot_preview1")),
        "{imports:?}"
    );
}

#[test]
fn a_module_without_an_entry_keeps_its_functions() {
    let text = wat("kal", "def twice(x) x + x");
    assert!(text.contains("(func $twice") && !text.contains("_start"), "{text}");
}

/// Node's own WASI shares nothing with our host. Here it also balks at every other transfer, and takes
/// three bytes at most.
#[test]
fn another_wasi_runs_the_module_through_short_and_refused_transfers() {
    let host = r#"
        const wasi = new (require("node:wasi").WASI)({ version: "preview1", returnOnExit: true });
        const imports = wasi.getImportObject().wasi_snapshot_preview1;
        let calls = 0;
        const balking = (transfer) => (fd, iovec, ...rest) => {
          const memory = new DataView(instance.exports.memory.buffer);
          if (++calls % 2) return 6;
          memory.setUint32(iovec + 4, Math.min(3, memory.getUint32(iovec + 4, true)), true);
          return transfer(fd, iovec, ...rest);
        };
        const instance = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[1])), {
          wasi_snapshot_preview1: { ...imports, fd_read: balking(imports.fd_read), fd_write: balking(imports.fd_write) },
        });
        process.exitCode = wasi.start(instance);"#;
    let program = "kir 1\nentry @main\nfunc @main() {\nnext:\n%c = getc\n%end = lt %c, 0\nbranch %end, done, echo\n\
        echo:\nputc %c\njump next\ndone:\nputf 0.0078125\ntrap \"the end\"\n}\n";
    let folder = Folder::new();
    let module = folder.join("echo.wasm");
    kbackend().args(["--target", "wasm", "-o"]).arg(&module).write_stdin(program).succeeds();
    let mut node = Command::new("node");
    node.args(["--no-warnings", "-e", host]).arg(module).write_stdin("hello, world ");
    assert_eq!(node.fails(70, "trap: the end\n").stdout, "hello, world 0.007812");
}

#[test]
fn the_library_prints_and_divides_exactly() {
    // Magnitudes from 2^-1074 up, ties at the sixth decimal, and divisors both whole and not.
    let program = "
        def show(x y) printd(x) : printd(0 - x) : printd(round(x)) : printd(x % y * 1e9) : printd(x % floor(y));
        var x = 5e-324 in for y = 0.3, x < 1e308, 0.7 in show(x, y) : (x = x * 2.713);
        for n = 0, n < 3000 in show(n / 128, n / 7) : show(n / 2000000 + 0.999, 1e-300);";
    let folder = Folder::new();
    kir()
        .arg("check")
        .arg(folder.write("numbers.kal", program))
        .args(["--targets", "wasm", "--timeout", "200"])
        .succeeds();
}

#[test]
fn a_built_script_runs_inside_a_package_of_modules() {
    let folder = Folder::new();
    folder.write("package.json", r#"{ "type": "module" }"#);
    let (source, script) = (folder.write("six.kal", "2 * 3"), folder.join("six"));
    kir().arg("build").arg(source).args(["--target", "wasm", "-o"]).arg(&script).succeeds();
    assert_eq!(Command::new(script).succeeds(), "Evaluated to 6.000000\n");
}

#[test]
fn arrays_grow_while_the_one_memory_has_room() {
    const MIB: u64 = 1 << 20;
    // Each step gives whether it grew. No page is touched but the last of each array.
    let step = |(array, mib): (&str, u64)| {
        format!(
            "%old = grow @{array}, {}\n%grew = le 0, %old\n%end = len @{array}\n%end = sub %end, 1\n\
             %last = load @{array}[%end]\nstore @{array}[%end], 5\n\
             %digit = add %grew, %last\n%result = mul %result, 10\n%result = add %result, %digit\n",
            mib * MIB
        )
    };
    // The third needs the slack of the first two, and the fourth is more than is left.
    let steps = [("a", 1500), ("a", 1500), ("b", 1000), ("b", 100), ("b", 50)].map(step).concat();
    let body =
        format!("{steps}%first = load @b[0]\n%result = mul %result, 10\n%result = add %result, %first");
    let arrays = "array @a: [u8; 1..4294967296]\narray @b: [u8; 1..4294967296] = [7]";
    // `@a` is mentioned most, so it lies first and pushes `@b`.
    let body = "%end = len @a\n".repeat(20) + &body;
    assert_prints("wasm", printing(arrays, &body).replace("kir 1", "kir 2"), 111_517);
}

#[test]
fn a_store_finds_its_array_after_its_value_has_moved_it() {
    let items = "array @a: [i64; 1..100000]\narray @b: [i64; 1..2]\n\
                 func @push() -> i64 {\n%1 = grow @a, 50000\n%1 = len @a\n%1 = len @a\nreturn %1\n}";
    let body = "%value = call @push()\nstore @b[0], %value\n%result = load @b[0]\n%1 = load @a[1]\n%result = add %result, %1";
    assert_prints("wasm", printing(items, body).replace("kir 1", "kir 2"), 50_001);
}

#[test]
fn several_results_of_any_type_fit_in_a_frame() {
    let pair = "func @pair(%n: i32) -> (i32, f32) {\n%x = itof32 %n\nreturn %n, %x\n}";
    let calls = lines(0..400, |n| format!("%i{n}, %x{n} = call @pair({n})"));
    let sums = lines(0..400, |n| {
        format!("%i = zext %i{n}\n%x = ftoi %x{n}\n%result = add %result, %i\n%result = add %result, %x")
    });
    let program = printing(pair, &(calls + &sums)).replace("kir 1", "kir 2");
    assert!(wat("kir", &program).contains("f32.store"));
    assert_prints("wasm", program, 399 * 400);
}
