//! What `kir explain` writes. `tests/pages` uses the page in a browser.

mod common;

use common::shapes::{lines, printing};
use common::{Folder, Run, kir};

const PROGRAM: &str = "\
# </script><img src=x onerror=alert(1)> {{script}} &amp;
def half(x) x * 0.5;
def halvings(n limit)
  if n < limit then
    0
  else
    halvings(half(n), limit) + 1;
halvings(getchard(), getchard());
";

fn html(language: &str, program: impl Into<Vec<u8>>, flags: &[&str]) -> String {
    kir().args(["explain", "--from", language]).args(flags).write_stdin(program).succeeds()
}

fn pane<'h>(html: &'h str, id: &str) -> &'h str {
    let (_, pane) =
        html.split_once(&format!("<section id=\"pane-{id}\"")).unwrap_or_else(|| panic!("no {id} pane"));
    pane.split_once("</section>").unwrap().0
}

#[test]
fn a_function_can_be_chosen_even_if_it_is_inlined() {
    let page = html("kal", PROGRAM, &["--function", "half"]);
    assert!(page.contains("The optimiser removes half. What it inlines is in halvings"));
    assert!(pane(&page, "kir").contains("func @half(") && !pane(&page, "kir").contains("func @main"));
    assert!(pane(&page, "c").contains("halvings(") && !pane(&page, "c").contains("getc"));
    kir().args(["explain", "--function", "halv"]).write_stdin(PROGRAM).fails(2, "did you mean `half`?");
}

#[test]
fn kir_is_its_own_source() {
    let page =
        html("kir", "kir 1\nsource \"other.kal\"\nfunc @f()  !9:1 {\n  putc 65  !7:2\n  return\n}\n", &[]);
    assert!(pane(&page, "kir").contains("<div data-line=\"4\">  putc 65</div>"));
}

/// Each instruction of `@step` is one that `kir 1` lacks.
const KIR_2: &str = "kir 2
entry @main
array @memory: [u8; 16..64]
array @table: [func; 2] = [@step, @main]
func @step(%n: i32) -> (i32, i32) {
  %word = load.i32 @memory[%n + 4]
  %ones = popcnt %word
  branch %ones, again, done
again:
  %next = load @table[%word]
  tailcall %next(%ones)
done:
  return %n, %word
}
func @main() {
  %byte = getc
  store @memory[%byte], %byte
  %n = wrap %byte
  %a, %b = call @step(%n)
  putc %a
  exit %b
}
";

#[test]
fn kir_2_is_on_every_pane() {
    let page = html("kir", KIR_2, &["-O1"]);
    let mut ids = vec![
        "kir",
        "ssa",
        "optimised",
        "cfg",
        "tiles",
        "c",
        "x64",
        "wasm",
        "lua",
        "js",
        "python",
        "go",
        "java",
    ];
    ids.extend(cfg!(feature = "llvm").then_some("llvm"));
    for id in ids {
        // A target may fold line 7 into the branch of line 8.
        assert!([7, 8].iter().any(|line| pane(&page, id).contains(&format!("data-line=\"{line}\""))), "{id}");
    }
    for id in ["dominators", "schedule", "interference"] {
        assert!(pane(&page, id).contains("<h3>@step</h3>"), "{id}");
    }
}

#[test]
fn the_legalised_program_is_shown_where_it_differs() {
    let page = html("kir", KIR_2, &["-O1"]);
    assert!(pane(&page, "legal-c").contains("<div class=\"removed\" data-line=\"11\">  tailcall"));
    assert!(!page.contains("pane-legal-x64"));
}

#[test]
fn json_is_shown_as_kir() {
    let json = kir().args(["opt", "-O0", "--emit", "json"]).write_stdin(KIR_2).succeeds();
    let page = html("json", json, &[]);
    let line = pane(&page, "source").split("<div").find(|line| line.contains("popcnt")).unwrap();
    assert!(line.contains("data-line") && pane(&page, "kir").contains(line), "{line}");
}

#[test]
fn a_target_that_cannot_help_has_a_note() {
    let page = html("kal", "extern cbrt(x); cbrt(getchard())", &[]);
    assert!(pane(&page, "lua").contains("cannot call the foreign extern `cbrt`"));
    assert!(pane(&page, "c").contains("cbrt("));

    // Away from `kbackend-llvm`.
    let folder = Folder::new();
    std::fs::copy(env!("CARGO_BIN_EXE_kir"), folder.join("kir")).unwrap();
    let mut alone = assert_cmd::Command::new("/bin/sh");
    alone.args(["-c", "./kir explain"]).current_dir(folder.path()).env("PATH", "").write_stdin("1");
    assert!(pane(&alone.succeeds(), "llvm").contains("needs `kbackend-llvm`"));
}

#[test]
fn large_programs_and_graphs_get_notes() {
    let page = html("kal", lines(0..300, |n| format!("def f{n}(x) x + {n};")), &["-O0"]);
    assert!(page.contains("shows 100 of 300 functions") && pane(&page, "cfg").contains("60 more functions"));

    // A chain of diamonds has a path for every subset, which a careless layout would walk.
    let diamonds = |count| {
        let diamond =
            |n| format!("%c = getc\nbranch %c, a{n}, b{n}\na{n}:\njump j{n}\nb{n}:\njump j{n}\nj{n}:");
        html("kir", printing("", &(lines(0..count, diamond) + "%result = getc")), &["-O0"])
    };
    assert_eq!(pane(&diamonds(39), "cfg").matches("class=\"node\"").count(), 118);
    assert!(pane(&diamonds(200), "cfg").contains("With 601 blocks, this is too large to draw"));
}

#[test]
fn a_program_with_an_error_writes_no_page() {
    let folder = Folder::new();
    kir().args(["explain", "-o"]).arg(folder.join("page.html")).write_stdin("f(1)").fails(1, "`f`");
    assert!(!folder.join("page.html").exists());
}

#[test]
fn an_op_that_is_folded_into_another_line_is_still_linked() {
    let page = html("kal", "def f(x)\n  x * 1.25;\nf(getchard()) + 7;", &[]);
    for id in ["c", "lua", "js", "python", "go", "java"] {
        let line = pane(&page, id).split("<div").find(|line| line.contains("1.25")).unwrap();
        assert!(line.contains(r#"data-line="2""#) || line.contains(r#"data-folded="2""#), "{id}: {line}");
    }
    let line = pane(&page, "wasm").split("<div").find(|line| line.contains("f64.mul")).unwrap();
    assert!(line.contains(r#"data-line="2""#), "{line}");
}
