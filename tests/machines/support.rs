use std::path::{Path, PathBuf};

use assert_cmd::Command;

use crate::common::tools::{built, gcc, tool};
use crate::common::{Folder, Run, kbackend, kir, repo};

/// Cases that need every kind of instruction and of data between them.
pub const SAMPLES: [&str; 12] = [
    "kir/ops_float",
    "kir/ops_integer",
    "kir/ops_comparisons",
    "kir/memory",
    "kir/switch",
    "kir2/ops_i32",
    "kir2/ops_f32",
    "kir2/ops_conversions",
    "kir2/linear_memory",
    "kir2/growth",
    "kir2/copy_and_fill",
    "kir2/references",
];

/// `@outer` keeps values in the registers that C preserves, has arguments on the stack, and makes its frame late.
pub const NESTED: &str = "kir 1\nextern @probe(f64) -> f64\narray @a: [i64; 4] = [3, 1]\n\
    func @inner(%x: f64) -> f64 {\n%c = getc\n%y = call @probe(%x)\nputf %y\nputc %c\n%y = fmod %y, 0.3\nreturn %y\n}\n\
    func @outer(%a: i64, %b: i64, %c: i64, %d: i64, %e: i64, %f: i64, %g: i64, %h: i64, %i: i64) -> i64 export outer {\n\
    branch %a, call, done\ncall:\n%x = call @inner(2.5)\n%a = load @a[%a]\n%a = div %a, %b\n%a = xor %a, %c\n\
    %a = xor %a, %d\n%a = xor %a, %e\n%a = xor %a, %f\n%a = xor %a, %i\njump done\ndone:\nreturn %a\n}";

/// Each line, and the file that it makes.
pub const MAKE_NESTED: [(&str, &str); 2] = [
    ("kbackend nested.kir -O0 --emit obj -o nested", "nested"),
    ("kbackend nested.kir -O0 --emit asm -o nested.s", "nested.s"),
];

/// One binding to a line. Some are read once, one is a constant, one a copy, and one has the name of a temporary.
pub const BINDINGS: &str = "def f(a b)
  var product = a * b,
      sum = a + b,
      t1 = product - sum,
      scale = 2.5,
      same = a,
      a_rather_long_name_for_a_value = t1 / sum
  in
    a_rather_long_name_for_a_value * scale + same + product * t1 + b * 9.25;
f(getchard(), getchard());
";

pub fn case(name: &str) -> PathBuf {
    repo(&format!("tests/cases/{name}.kir"))
}

pub fn run_case(target: &str, name: &str, options: &[&str]) {
    let (file, mut run) = (case(name), kir());
    let output =
        run.env("KIR_VERIFY", "1").arg("run").arg(&file).args(["--target", target]).args(options).succeeds();
    assert_eq!(
        output,
        std::fs::read_to_string(file.with_extension("out")).unwrap(),
        "{target} {name} {options:?}"
    );
}

pub fn emit(target: &str, file: &Path, arguments: &[&str]) -> String {
    kbackend().arg(file).args(["--target", target]).args(arguments).succeeds()
}

pub fn check(target: &str, path: &Path, options: &[&str]) {
    kir().arg("check").arg(path).args(["--targets", target]).args(options).succeeds();
}

pub fn program(folder: &Folder, items: &str) -> PathBuf {
    folder.write("prog.kir", format!("kir 2\nentry @main\n{items}"))
}

/// It has to say nothing.
pub fn cc(target: &str, folder: &Folder, arguments: &[&str]) {
    let ran = gcc(folder, target).args(arguments).arg("-lm").ran();
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""), "{target}");
}

/// The assembly of `@f`, up to its return.
pub fn code_of_f(target: &str, items: &str) -> String {
    let assembly = emit(target, &Folder::new().write("prog.kir", format!("kir 2\n{items}")), &[]);
    assembly.split("k.f:").nth(1).unwrap().split("\tret").next().unwrap().into()
}

/// The first word of each instruction.
pub fn mnemonics(assembly: &str) -> Vec<&str> {
    let words = assembly.lines().filter_map(|line| line.strip_prefix('\t')?.split(' ').next());
    words.filter(|word| word.starts_with(char::is_alphabetic)).collect()
}

/// A line as a user of `target` would type it. Our own commands get that target unless they name another.
pub fn in_folder(target: &str, folder: &Folder, line: &str) -> Command {
    let mut words = line.split(' ');
    let (mut command, is_ours) = match words.next().unwrap() {
        "kir" => (kir(), true),
        "kbackend" => (kbackend(), true),
        name @ ("gcc" | "g++" | "objcopy") => (tool(target, name), false),
        name if name.starts_with("./") => (built(target, folder.join(name)), false),
        name => (Command::new(name), false),
    };
    command.current_dir(folder.path()).args(words);
    if is_ours && !line.contains("--target") {
        command.args(["--target", target]);
    }
    command
}

/// Runs each line, and gives what the last one prints.
pub fn script(target: &str, files: &[(&str, &str)], lines: &[&str]) -> String {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| _ = folder.write(name, text));
    script_in(target, &folder, lines)
}

pub fn script_in(target: &str, folder: &Folder, lines: &[&str]) -> String {
    lines.iter().map(|line| in_folder(target, folder, line).succeeds()).reduce(|_, last| last).unwrap()
}

/// What gdb prints for `commands`, on `a.out` stopped before its `main`.
pub fn debug(target: &str, folder: &Folder, commands: &str) -> String {
    let (socket, emulator) = (folder.join("socket"), crate::common::tools::emulator(target));
    let mut emulated = emulator.split_first().map(|(qemu, options)| {
        let mut command = std::process::Command::new(qemu);
        command
            .args(options)
            .arg("-g")
            .arg(&socket)
            .arg(folder.join("a.out"))
            .stdin(std::process::Stdio::null());
        let mut child =
            command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
        while !socket.exists() {
            assert!(child.try_wait().unwrap().is_none(), "qemu ended early");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        child
    });
    let start = match emulator.last() {
        Some(root) => format!("set sysroot {}\ntarget remote {}", root.display(), socket.display()),
        None => "starti".into(),
    };
    folder.write("commands", format!("{start}\n{commands}"));
    let ran = in_folder(target, folder, "gdb-multiarch -nx -batch -x commands a.out").ran();
    emulated.iter_mut().for_each(|child| _ = (child.kill(), child.wait()));
    assert_eq!(ran.status, 0, "{ran:?}");
    ran.stdout
}
