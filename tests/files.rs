//! Files as people save them, files that are not there, and outputs that cannot be written.

mod common;

use std::fs;

use common::{Folder, Run, kbackend, kfront, kir};

const PROGRAMS: [(&str, &str); 3] = [
    ("a.kal", "# café\ndef f(x) # naïve\n  x + 1;\nputchard(f(64));\n"),
    ("a.kir", "kir 1 # café\nentry @main\nfunc @main() {\n  putc 65\n  return\n}\n"),
    ("a.eir", "# café\nmain:\n  putc 65\n  exit\n"),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_result() {
    let folder = Folder::new();
    for (name, text) in PROGRAMS {
        let with_mark = format!("\u{feff}{text}");
        let latin1 = text.chars().map(|c| c as u8).collect();
        let ends = ["\r\n", "\r"].map(|end| text.replace('\n', end).into_bytes());
        let others = [
            utf16(&with_mark, u16::to_le_bytes),
            utf16(&with_mark, u16::to_be_bytes),
            with_mark.into(),
            latin1,
            text.trim_end().into(),
        ];
        for bytes in ends.into_iter().chain(others) {
            assert_eq!(kir().args(["run", "-q"]).arg(folder.write(name, bytes)).succeeds(), "A", "{name}");
        }
    }
}

#[test]
fn what_is_not_a_source_file_is_refused_with_the_cause() {
    let folder = Folder::new();
    let unmarked = folder.write("wide.kal", utf16("1;", u16::to_le_bytes));
    let huge = folder.join("huge.kal");
    fs::File::create(&huge).unwrap().set_len(1 << 30).unwrap();
    let causes = [
        (folder.join("no.kal"), "No such file"),
        (folder.path().into(), "directory"),
        (unmarked, "UTF-16"),
        (huge, "size limit"),
    ];
    for (path, cause) in causes {
        kfront().arg(&path).fails(1, cause);
        kbackend().args(["--target", "c"]).arg(&path).fails(1, cause);
        kir().arg("run").arg(&path).fails(1, cause);
        kir().args(["compare", "--targets", "interp"]).arg(&path).fails(1, cause);
    }
}

#[test]
fn bad_usage_has_status_2() {
    kir().args(["run", "--target", "lvm"]).fails(2, "did you mean `llvm`");
    kir().args(["check", "examples", "--targets", "c,nosuch"]).fails(2, "unknown target `nosuch`");
    kir().args(["run", "-O4"]).fails(2, "0..=3");
    kir().args(["run", "--regs", "2"]).fails(2, "3..");
    kbackend().args(["--target", "c", "--emit", "wat"]).fails(2, "it emits c");
    kbackend().fails(2, "--target");
}

#[test]
fn source_given_to_the_backend_is_recognised() {
    kbackend()
        .args(["--target", "interp"])
        .write_stdin("def f(x) x;")
        .fails(1, "`kfront` makes it from source");
}

#[test]
fn a_message_has_its_place_and_a_caret_and_no_colour_on_a_pipe() {
    let ran = kir().arg("run").write_stdin("# é\ndef area(width) 2 * widht;").fails(1, "<stdin>:2:21");
    assert!(
        ran.stderr.contains("2 | def area(width) 2 * widht;\n  |                     ^^^^^"),
        "{}",
        ran.stderr
    );
    assert!(ran.stderr.contains("`width`") && !ran.stderr.contains('\x1b'));
}

#[test]
fn the_program_reads_stdin_or_the_input_file() {
    let folder = Folder::new();
    let code = kfront().arg("-q").write_stdin("putchard(getchard());").succeeds();
    let (saved, input) = (folder.write("a.kir", &code), folder.write("input", "x"));
    for target in ["interp", "c", "llvm", "x64", "wasm", "lua"] {
        assert_eq!(
            kbackend()
                .args(["--run", "--target", target, "--input"])
                .arg(&input)
                .write_stdin(code.clone())
                .succeeds(),
            "x"
        );
        assert_eq!(
            kbackend().args(["--run", "--target", target]).arg(&saved).write_stdin("y").succeeds(),
            "y"
        );
    }
}

#[test]
fn a_file_with_nothing_to_run_gets_a_note() {
    let ran = kir().arg("run").write_stdin("def f(x) x;").fails(0, "nothing to run");
    assert_eq!(ran.stdout, "");
}

#[test]
fn an_output_replaces_the_old_file_only_on_success_and_never_the_input() {
    let folder = Folder::new();
    let (out, link, source) = (folder.write("out", "old"), folder.join("link"), folder.write("a.kal", "1;"));
    std::os::unix::fs::symlink(&out, &link).unwrap();
    kfront().arg("-o").arg(&link).write_stdin("oops;").fails(1, "oops");
    assert_eq!(fs::read_to_string(&out).unwrap(), "old");
    kfront().arg("-o").args([&link, &source]).succeeds();
    assert!(link.is_symlink() && fs::read_to_string(&out).unwrap().starts_with("kir 1\n"));
    kfront().arg("-o").args([&source, &source]).fails(1, "overwrite the input");
    kfront().arg("-o").args([&folder.join("no/out"), &source]).fails(1, "no/out");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}
