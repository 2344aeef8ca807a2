//! `import`, through the commands.

use std::fs;

use assert_cmd::Command;

use crate::common::{Folder, Run, kir};

fn project(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.join("lib")).unwrap();
    files.iter().for_each(|(name, text)| _ = folder.write(name, text));
    folder
}

fn kir_in(folder: &Folder, words: &str) -> Command {
    let mut command = kir();
    command.current_dir(folder.path()).args(words.split(' '));
    command
}

#[test]
fn each_file_is_read_once_by_whatever_path_and_its_operators_count_at_once() {
    let folder = project(&[
        (
            "main.kal",
            "import \"lib/a.kal\" println(2_3, n) import \"link.kal\"; import \"./lib/../lib/b.kal\";",
        ),
        (
            "lib/a.kal",
            "\u{feff}import \"b.kal\";\r\nimport \"../main.kal\";\r\ndef binary_ 50 (a b) a * b;\r\nprintln(\"no\")",
        ),
        ("lib/b.kal", "var n = print(\"once \"); import \"a.kal\""),
    ]);
    std::os::unix::fs::symlink("lib/b.kal", folder.join("link.kal")).unwrap();
    assert_eq!(kir_in(&folder, "run -q main.kal").succeeds(), "once 60\n");
}

#[test]
fn a_link_imports_from_beside_the_file_that_it_leads_to() {
    let folder = project(&[("lib/a.kal", "import # why\n \"b.kal\""), ("lib/b.kal", "def f() 8")]);
    std::os::unix::fs::symlink("lib/a.kal", folder.join("link.kal")).unwrap();
    assert_eq!(kir_in(&folder, "run -q").write_stdin("import \"link.kal\"; print(f())").succeeds(), "8");
}

#[test]
fn messages_and_traps_name_the_imported_file() {
    let folder = project(&[
        ("main.kal", "import \"lib/a.kal\";\n\nat([1], 1);"),
        ("lib/a.kal", "\ndef at(a[] i)\n  a[i];"),
        ("wrong.kal", "import \"lib/a.kal\";\nimport \"lib/wrong.kal\";\nat(1, 1)"),
        ("lib/wrong.kal", "\n\ndef f() oops"),
        ("foreign.kal", "import \"lib/foreign.kal\"; nowhere()"),
        ("lib/foreign.kal", "\nextern nowhere();"),
        ("missing.kal", "import \"lib\"; import \"lib/none.kal\"; f(x)"),
    ]);
    kir_in(&folder, "run main.kal").fails(70, "at lib/a.kal:3:4\n");
    kir_in(&folder, "run main.kal --target interp").fails(70, "lib/a.kal:3:4\n      a[i];\n");
    let ran = kir_in(&folder, "run wrong.kal").fails(1, "lib/wrong.kal:3:9: unknown variable");
    assert!(ran.stderr.contains("on line 2 of lib/a.kal"), "{ran:?}");
    kir_in(&folder, "run foreign.kal").fails(1, "lib/foreign.kal:2:8: ");
    let ran = kir_in(&folder, "run missing.kal").fails(1, "not a regular file");
    assert_eq!(ran.stderr.matches("error: ").count(), 2, "{ran:?}");
}

#[test]
fn no_output_overwrites_an_import() {
    let folder = project(&[("main.kal", "import \"lib/a.kal\"; f()"), ("lib/a.kal", "def f() 1")]);
    for command in ["build", "opt", "explain", "reduce"] {
        kir_in(&folder, &format!("{command} main.kal -o lib/a.kal")).fails(1, "would overwrite");
    }
    assert_eq!(fs::read_to_string(folder.join("lib/a.kal")).unwrap(), "def f() 1");
}

#[test]
fn explain_shows_what_is_imported() {
    let folder = project(&[
        ("main.kal", "import \"lib/a.kal\";\nf(\"x\")"),
        ("lib/a.kal", "def f(s[]) s[0] # <note>"),
    ]);
    let page = kir_in(&folder, "explain main.kal -O0").succeeds();
    for part in [
        "lib/a.kal, whose line 1 is line 3 here",
        "data-line=\"3\">def f(s[]) s[0] # &lt;note",
        "data-line=\"3\">  index",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn the_reducer_takes_the_imports_in_and_knows_blocks_and_strings() {
    let folder = project(&[
        ("main.kal", "import \"lib/a.kal\";\nvar xs = [1, 2, 3];\nprintln(\"a; # (\", xs);\nf(xs, 2);\n"),
        (
            "lib/a.kal",
            "def f(a[] n) {\n  var s = \"}\";\n  for i = 0 to n { print(s); s[0] += 1 }\n  a[n + 5]\n}\nf([1], 0);",
        ),
    ]);
    let mut reduce = kir_in(&folder, "reduce main.kal --");
    let reduced = reduce.args([env!("CARGO_BIN_EXE_kir"), "run"]).succeeds();
    assert!(reduced.len() < 45 && !reduced.contains("print"), "{reduced}");
    kir().arg("run").write_stdin(reduced).fails(70, "trap: index out of range");
}
