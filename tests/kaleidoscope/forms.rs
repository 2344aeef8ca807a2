//! What the forms beyond the tutorial's mean, where `tests/cases/extended` does not say.

use crate::common::{Run, kir};
use crate::support::{gives, says};

#[test]
fn a_block_ends_the_body_that_it_is() {
    gives("if 1 { 1 } else { 2 } + 10; var s in for i = 1 to 3 { s += i } : s; { 1 } - 3", "11 6 -2");
    gives("def f(x) {\n  if x { 5 }\n  -x\n}\n-f(2)", "2");
    gives("{\n  if 1 { 5 } else { 6 }\n    - 2\n}; { var x = 20; if x > 9 { x = 9 } -x }", "3 -9");
    gives("{ if 1 { 5 } else { 6 }\n  -1 }; (if 1 { 5 }\n- 1); 1 + if 1 { 5 } - 1", "-1 4 5");
    gives("def f(n) {\n  if n then return\n  var m = 4\n  m\n}\nf(1); f(0)", "0 4");
    gives("{ 1 2 }; { var x = 1 x = 4 }; { var x = 9 }", "2 4 0");
}

#[test]
fn a_jump_may_leave_an_expression() {
    gives("def f(x) 1 + (if x then return 7 else 2) * 10; f(1); f(0)", "7 21");
    gives(
        "var s in (for i = 1 to 5 do s = s + [i, if i == 2 then continue, if i == 4 then break][0]) : s",
        "4",
    );
    gives("var n in (while 1 { n += 1; while (if n > 2 then break) do 0 }) : n", "3");
    gives("var n in (while 1 { for i = break, 0 in 0; n = 1; break }) : n", "0");
    gives("def down(n) { while 1 { if n < 1 then return 5; return down(n - 1) } } down(1100000)", "5");
}

#[test]
fn counted_loops() {
    let counts =
        |header: &str| format!("var i = 2, n in (for {header} {{ n += 1; if n > 8 then break }}) : n;");
    let headers = [
        "i = 1 to i",
        "i = 1 to 3 step 0",
        "i = 3 to 1 step 0",
        "i = 1 to 3 step 0 / 0",
        "i = 3 to 1 step -i / 2",
    ];
    gives(&headers.map(counts).concat(), "2 9 0 1 3");
}

#[test]
fn operands_run_from_left_to_right() {
    gives("var x = 1 in x += (x = 10)", "11");
    gives("var g = 1; def bump() g = 10; g += bump(); g + bump() + g", "11 31");
    gives("var a[3], i = 0 in (a[i] = i = 2) : a[0] * 10 + a[2]", "20");
    gives("var n = 2 in var m[n][n = 3] in len(m) * 10 + len(m[0])", "23");
    gives("var x = 1 in println(x, x = 2, print(\"a\"))", "a120 0");
}

#[test]
fn arrays_of_any_rank() {
    gives(
        "var c[2][1, 2]; c[1, 0][1] = 7; println(c, c[1][0], [[1, 2], [3, 4],], [], len([[], []]))",
        "7 [[[0, 0]], [[0, 7]]][0, 7][[1, 2], [3, 4]][]2 0",
    );
    gives("def binary@ 50 (a[] b[]) a[0] * b[0]; def unary~(m[,]) len(m[0]); [2] @ [3] + ~[[1, 1]]", "8");
    gives(
        "def show(a[]) print(a); for i = 0 to 2 do show(if i == 0 then \"no\" else if i == 1 { [1] } else \"ok\")",
        "no[1]ok0",
    );
    gives(
        "def f(a[] b[] n) if n < 1 then a[0] else f(if n % 2 then a else b, b, n - 1); f([1], [2], 1100000)",
        "2",
    );
    gives("def dirty() { var a[4]; a[3] = 9 } dirty(); var b[9] in b[3]", "9 0");
}

#[test]
fn a_global_that_is_declared_again_is_the_same_one() {
    gives("var x = 1; def f() x; f(); var x = x + 1; f()", "1 2");
    gives(
        "var a = [1, 2], b = \"b\", m = [[3]]; def f() print(a, b, m); var a = [a[1], 5, 6]; var b[1]; f()",
        "[2, 5, 6][0][[3]]0",
    );
    says("var x = 1; def f() x;\nvar x[2]; f()", &["Warning 2:5 ~ keep the old one"]);
    gives("var x = 1; def f() x; var x[2]; f() + len(x)", "3");
    gives("var f = 2, main = 3, sin = 4; def f(x) f * x; f(main) + sin * sin(0)", "6");
}

#[test]
fn a_word_gives_way_from_the_definition_on() {
    gives("def size(a[]) len(a); def len(x y) x + y; size([1]) + len(2, 3)", "6");
    gives("def f() random(); def random() 4; f()", "4");
    gives("var do = 2, to = 1, step = 1, n in (for i = to to do step step do n += do) : n", "4");
    gives("def f(while) { while (while < 3) do while += 1; while } f(0); while 0 do 1", "3 0");
    gives("def and(a b) 5; def f(not elif) if not then 1 else elif; f(0, 2) and(1, 2)", "2 5");
}

#[test]
fn printf_pads_as_c_does() {
    gives(
        r#"var w[9]; w[0] = 'h'; printf("[%-4s][%04s][%.1s][%3c][%.0d][%06.3d][%-06d][%05f][%s]", "ab", "ab", "ab", 'x', 0, -5, 5, 1 / 0, w)"#,
        "104 [ab  ][  ab][a][  x][][  -005][5     ][  inf][h]0",
    );
}

#[test]
fn readd_leaves_what_is_no_number() {
    let source =
        "{ var c = 0; while c >= 0 { print(readd(), \":\"); c = getchard(); if c >= 0 then putchard(c) } }";
    let folder = crate::common::Folder::new();
    let path = folder.write("read.kal", source);
    let printed =
        kir().args(["run", "-q"]).arg(path).write_stdin("\u{feff}1;2e+;-x -.5.;INFINITY;info 1e").succeeds();
    assert_eq!(printed, "1:;2:enan:+nan:;nan:-nan:x-0.5:.nan:;inf:;inf:o1:enan:");
}

/// The first numbers of SplitMix64 from the state 0 are published, and these are their top 53 bits.
#[test]
fn random_is_splitmix64() {
    let bits = [0xe220_a839_7b1d_cdaf_u64, 0x6e78_9e6a_a1b9_65f4].map(|bits| bits >> 11);
    let expected = format!("{} {} 0 {} 0", bits[0], bits[1], bits[0]);
    gives(
        "def next() random() * 9007199254740992; next(); next(); seed(0 / 0); next(); seed(1) : next() == (seed(2) : next())",
        &expected,
    );
}
