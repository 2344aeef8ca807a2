//! What is particular to ARM64: the reach of its instructions, and its tools on another machine.

use std::fmt::Write;

use crate::common::shapes::lines;
use crate::common::tools::{MACHINES, OWN_MACHINE, built};
use crate::common::{Folder, Run, files, kir};
use crate::support::*;

const ARM64: &str = "arm64";

/// Links the text and the object, which must then have the same code. Gives the text.
fn assert_assembles_alike(folder: &Folder, source: &std::path::Path, options: &[&str]) -> String {
    let images = [("asm", "prog.s"), ("obj", "prog.o")].map(|(kind, name)| {
        emit(ARM64, source, &[options, &["--emit", kind, "-o", folder.join(name).to_str().unwrap()]].concat());
        // The two ask for different alignments, and list their imports in different orders.
        let link = format!("gcc -nostdlib -Wl,-e,0,-T,places,--unresolved-symbols=ignore-all -static {name}");
        folder.write("places", "SECTIONS { .rodata 0x10000 : { *(.rodata) } .data 0x1000000 : { *(.data) }
            .text 0x2000000 : { *(.text) } .bss 0x10000000 : { *(.bss) } /DISCARD/ : { *(.eh_frame .note.*) } }");
        script_in(ARM64, folder, &[&link, "objcopy -O binary -j .text a.out text"]);
        std::fs::read(folder.join("text")).unwrap()
    });
    let [by_as, ours] =
        images.each_ref().map(|image| image.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let mut after_page = false;
    for (place, (by_as, ours)) in by_as.zip(ours).enumerate() {
        // The load of an import's address: only the place of its word may differ.
        let is_import =
            after_page && ours & 0xffc0_03e0 == 0xf940_0220 && by_as & 0xffc0_03ff == ours & 0xffc0_03ff;
        assert!(
            by_as == ours || is_import,
            "{}: word {place} is {ours:08x}, not {by_as:08x}",
            source.display()
        );
        after_page = ours & 0x9f00_001f == 0x9000_0011;
    }
    assert!(images[0].len() == images[1].len() && !images[0].is_empty());
    std::fs::read_to_string(folder.join("prog.s")).unwrap()
}

#[test]
fn gnu_as_makes_the_same_code_of_the_text() {
    let (folder, long_run) = (Folder::new(), crate::common::is_long_run());
    let sources = if long_run { files("tests/cases/kir2", "kir") } else { SAMPLES.map(case).into() };
    for source in sources.into_iter().chain(files("bench/arrays", "kal")) {
        assert_assembles_alike(
            &folder,
            &source,
            &[if source.extension().unwrap() == "kal" { "-O2" } else { "-O0" }],
        );
    }
}

/// Each kind of jump passes over more code than it reaches, forwards and backwards, and so do the jumps to a trap.
#[test]
fn jumps_reach_across_a_huge_function() {
    // Each line is five instructions.
    let filler = |count: usize| {
        lines(0..count, |n| format!("%x = xor %x, {}", 0x1234_5678_9abc_0001 + (n as i64 % 999) * 2))
    };
    let items = format!(
        "array @a: [i64; 4]\nfunc @main() {{\n%i = mov 3\njump again\nagain:\n%e = load @a[%i]\n%odd = and %i, 1\n\
         branch %odd, near, middle\nmiddle:\n{}jump near\nnear:\n%is_one = eq %i, 1\nbranch %is_one, far, long\nlong:\n{}\
         jump far\nfar:\nputc %x\n%i = sub %i, 1\nbranch %i, again, done\ndone:\n%1 = load @a[%x]\nputc %1\nreturn\n}}",
        filler(2_001),
        filler(54_000),
    );
    let folder = Folder::new();
    let (file, options) = (program(&folder, &items), ["-O0", "--disable", "hoisting"]);
    let text = assert_assembles_alike(&folder, &file, &options);
    for kind in ["\ttb", "\tcb", "\tb."] {
        assert!(
            text.lines().any(|line| line.starts_with(kind) && line.contains(".+8; b ")),
            "no long {kind}"
        );
    }
    let expected = kir().arg("run").arg(&file).args(["--target", "reference"]).output().unwrap();
    cc(ARM64, &folder, &["prog.o"]);
    let found = built(ARM64, folder.join("a.out")).output().unwrap();
    assert_eq!((found.status.code(), &found.stdout, found.stdout.len()), (Some(70), &expected.stdout, 3));
}

/// The offsets lie on each side of what each form of load and store can hold.
#[test]
fn elements_are_reached_at_any_distance_from_their_register() {
    let mut items =
        "array @first: [u8; 17000003]\narray @second: [i16; 5000]\narray @last: [u8; 17000000..4000000000]\n\
        array @apart: [u8; 17000000..4000000000]\nfunc @main() {\n%zero = getc\n%zero = add %zero, 1\n"
            .to_string();
    for offset in [0, 1, 255, 256, 4095, 4096, 4097, 8190, 32760, 32761, 32768, 0xff_f000, 0x100_0001] {
        for (array, view) in [("last", "i64"), ("last", "u8"), ("first", "i32"), ("apart", "i16")] {
            writeln!(items, "store.{view} @{array}[%zero + {offset}], {}", offset % 251 + 1).unwrap();
            writeln!(items, "%byte = load @{array}[{offset}]\nputc %byte").unwrap();
        }
        writeln!(items, "store @second[{0}], {offset}\n%at = add %zero, {0}", offset % 5000).unwrap();
        items += "%short = load @second[%at]\nputc %short\n";
    }
    check(ARM64, &program(&Folder::new(), &(items + "return\n}")), &["--levels", "0,2"]);
}

#[test]
fn a_loop_has_no_constants_to_make_and_fuses_no_floats() {
    let items = "func @f(%row: i64, %n: i64) -> f64 {\njump loop\nloop:
        %x = fmul %x, 1.1\n%x = fadd %x, 0.3\n%2 = mul %row, 1000003\n%row = add %2, %n\n%n = sub %n, 1\nbranch %n, loop, done\ndone:
        %1 = itof %row\n%x = fadd %x, %1\nreturn %x\n}";
    let body = code_of_f(ARM64, items);
    let mut code = mnemonics(body.split(".Lloop").nth(1).unwrap());
    code.sort_unstable();
    assert_eq!(code, ["cbnz", "fadd", "fmul", "madd", "sub"], "{body}");
}

#[test]
fn a_backtrace_finds_the_callers_registers_from_every_instruction() {
    let caller = "long outer(long, long, long, long, long, long, long, long, long);
        double probe(double x) { return x; }
        int main(void) {
          register long kept asm(\"x19\") = 1234;
          asm volatile(\"\" : \"+r\"(kept));
          outer(1, 2, 3, 4, 5, 6, 7, 8, 9), outer(9, 2, 3, 4, 5, 6, 7, 8, 9);
          asm volatile(\"\" : : \"r\"(kept));
        }";
    // It steps over the functions of C's library, and stops where the trap leaves the program.
    let steps = "break *outer\ncontinue\npython
steps = lost = 0
while 'leave' not in (gdb.newest_frame().name() or ''):
    frame = gdb.newest_frame()
    if gdb.solib_name(frame.pc()):
        gdb.execute('tbreak *%d' % frame.read_register('x30'), to_string=True)
        gdb.execute('continue', to_string=True)
        continue
    while frame and frame.name() != 'main':
        frame = frame.older()
    steps, lost = steps + 1, lost + (not frame or frame.read_register('x19') != 1234)
    gdb.execute('stepi', to_string=True)
print('stepped' if steps > 200 else 'idle', 'and lost', lost)
end";
    let folder = Folder::new();
    folder.write("nested.kir", NESTED);
    folder.write("main.c", caller);
    for (make, name) in MAKE_NESTED {
        script_in(ARM64, &folder, &[make, &format!("gcc -O1 main.c {name}")]);
        let transcript = debug(ARM64, &folder, steps);
        assert!(transcript.contains("stepped and lost 0"), "{transcript}");
    }
}

#[test]
fn the_other_processors_missing_tools_are_named() {
    let other = MACHINES.into_iter().find(|&target| target != OWN_MACHINE).unwrap();
    let compiler = if other == ARM64 { "gcc-aarch64-linux-gnu" } else { "gcc-x86-64-linux-gnu" };
    let folder = Folder::new();
    folder.write("one.kal", "1;");
    let without_tools = |line: &str| {
        let mut command = in_folder(other, &folder, line);
        command.env("PATH", folder.path());
        command
    };
    for line in ["kir run one.kal", &format!("kir check one.kal --targets {other}")] {
        assert!(without_tools(line).fails(1, compiler).stderr.contains("qemu-user"));
    }
    without_tools("kir build one.kal -o one").fails(1, compiler);
    assert!(without_tools("kbackend one.kal").succeeds().contains("k.main:"));

    folder.write("own.c", "double own(double x) { return x; }");
    folder.write("own.kal", "extern own(x); extern absent(x); own(1) + absent(2);");
    cc(OWN_MACHINE, &folder, &["-shared", "own.c", "-o", "ours.so"]);
    cc(other, &folder, &["-shared", "own.c", "-o", "theirs.so"]);
    in_folder(other, &folder, "kir run own.kal --link ours.so").fails(1, "it is no shared library for");
    assert_eq!(script_in(other, &folder, &["kir run one.kal --link atomic"]), "Evaluated to 1.000000\n");
    let ran = in_folder(other, &folder, "kir build own.kal --link theirs.so -o own")
        .fails(1, "`absent` is not defined");
    assert!(!ran.stderr.contains("`own` is not"), "{ran:?}");
}
