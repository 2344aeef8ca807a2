//! What is said of mistakes in the forms beyond the tutorial's, of other languages' forms, and of slips.

use crate::support::says;

#[test]
fn a_form_of_another_language_gets_one_hint() {
    for (source, expected) in [
        ("def f(x)\n  if x then 1 else 2 end\nend\nf(1)", "Error 2:22 ~ between `{` and `}`"),
        ("fn f(x) { x }\nfn g(x) { f(x) }\ng(1)", "Error 1:1 ~ `def`"),
        ("let x = 1;\ndef f() { let y = x; y }\nf()", "Error 1:1 ~ `var`"),
        ("let x = 1 in x", "Error 1:1 ~ `var`"),
        ("def f(x) if x < 0 then 1 elif x < 1 then 2 elif x < 2 then 3 else 4", "Error 1:26 ~ `else if`"),
        ("def f() { total = 0; total += 1; total }\ntotal", "Error 1:11 ~ `var total = 0;`"),
        ("def f(a) not a", "Error 1:10 ~ `!`"),
        ("def f(i) { i++; i++ }", "Error 1:13 ~ `i += 1`"),
        ("def f(i) { i--; i }", "Error 1:13 ~ `i -= 1`"),
        ("while true { 1 }", "Error 1:7 ~ 1 for true"),
        ("abs(1)", "Error 1:1 ~ `fabs`"),
        ("for (i = 0; i < 3; i += 1) {\n  print(i); print(i);\n}", "Error 1:5 ~ `for i = 1 to n"),
        ("{\n  for (i = 0; i < 3; i += 1) { print(i); }\n}", "Error 2:7 ~ `for i = 1 to n"),
        ("for i in [1] { print(i) }", "Error 1:7 ~ `for i = 1 to n"),
        ("for i = 1, 3 do print(i)", "Error 1:14 ~ `for i = 1 to n"),
        ("for i = 3 downto 1 { print(i) }", "Error 1:11 ~ `step -1`"),
        ("def f(x):\n  x", "Error 1:9 ~ `def f(x) { ... }`"),
        ("var a = {1, 2}; a[0]", "Error 1:11 ~ `[1, 2, 3]`"),
        ("var a[1]; a.length", "Error 1:12 ~ `len(a)`"),
        ("def f(a[]) { var n = a.length; n }", "Error 1:23 ~ `len(a)`"),
        ("let mut x = 1; x", "Error 1:1 ~ `var`"),
        ("import shapes; area(1)", "Error 1:1 ~ double quotes"),
        ("def f(a end) f(a end)", "Error 1:18 ~ expected `,` or `)`"),
        ("def f(x) { var y = x\n (x + 1) }", "Error 1:20 ~ it is a variable"),
        ("def f() { print(\"a); }", "Error 1:17 ~ no closing"),
        ("def f(x) var y = x;", "Error 1:19 ~ is a statement"),
        ("var a[2] = [1, 2];\na[0]", "Error 1:10 ~ `var a = [1, 2, 3]`"),
    ] {
        says(source, &[expected]);
    }
}

#[test]
fn an_array_stands_only_where_one_may() {
    for (source, expected) in [
        ("var a[1]; var b = a; b[0]", "Error 1:19 ~ cannot be stored"),
        ("var a[1], b[1]; a = b", "Error 1:17 ~ as a whole"),
        ("var m[1][1]; m[0] = 1", "Error 1:15 ~ this row"),
        ("var a[1]; a[0] = \"x\"", "Error 1:18 ~ cannot be stored"),
        ("def f(a[]) { return a }", "Error 1:21 ~ cannot return"),
        ("var a[1]; a", "Error 1:11 ~ `println(...)`"),
        ("len(var a[1] in a)", "Error 1:17 ~ several statements"),
        ("print(if 1 then \"a\")", "Error 1:7 ~ the other a number"),
        ("print([[1], [1, 2]])", "Error 1:13 ~ as long as the first"),
        ("print([\"a\"])", "Error 1:8 ~ cannot be stored in another"),
        ("getchard() == \"a\"", "Error 1:15 ~ `'a'`"),
        ("\"a\" == \"a\"", "Error 1:5 ~ cannot be compared"),
        ("sqrt([1])", "Error 1:6 ~ a number is needed"),
        ("len(1)", "Error 1:5 ~ takes an array"),
        ("def f(m[][]) 0; f([1])", "Error 1:19 ~ `m[]`"),
        ("extern f(a[]); f([1])", "Error 1:16 ~ C function cannot take an array"),
        ("def g(a[]) 0; def f() g([1]); def g(a) 0; f()", "Error 1:23 ~ do not fit `g`"),
        ("def f() n;\nvar n = 1;", "Error 1:9 ~ on line 2"),
    ] {
        says(source, &[expected]);
    }
}

#[test]
fn strings_and_formats_are_checked() {
    for (source, expected) in [
        (r#"print("é\q")"#, r"Error 1:10 ~ unknown escape `\q`"),
        ("print('é')", "Error 1:7 ~ has 2"),
        ("print(\"\u{fffd}\")", "Error 1:8 ~ UTF-8"),
        ("print(“)", "Error 1:7 ~ plain quotation marks"),
        (r#"print("é", nope)"#, "Error 1:13 ~ `nope`"),
        (r#"printf("%g", 1)"#, "Error 1:8 ~ no `%g`"),
        (r#"printf("50%")"#, "Error 1:8 ~ `%%`"),
        (r#"printf("%99999999999d", 1)"#, "Error 1:8 ~ limit"),
        (r#"printf("%s", 1)"#, "Error 1:14 ~ `%s` takes an array"),
        (r#"printf("%d", 1, 2)"#, "Error 1:17 ~ no `%` left"),
        (r#"var s = "%d"; printf(s, 1)"#, "Error 1:22 ~ a format in double quotes"),
    ] {
        says(source, &[expected]);
    }
}

#[test]
fn each_broken_statement_of_a_block_is_reported_and_nothing_else() {
    let source = "\
def f(a[] n) {
  var x = 1 +;
  if (n > 0) x = 2;
  while n { print(a[n) }
  print(x, len(a), y)
}
f([1], 2)";
    says(
        source,
        &["Error 2:14 ~ an expression", "Error 3:14 ~ `then`", "Error 4:22 ~ `]`", "Error 5:20 ~ `y`"],
    );
    says("def f(n) {\n  while n {\n    n -= 1;\n  n\n}\nf(1)", &["Error 2:11 ~ has no `}`"]);
    says("while (break) do 1; def f() for i = 0, continue in 1", &["Error 1:8 ~ loop", "Error 1:40 ~ loop"]);
}

#[test]
fn slips_are_warned_of() {
    for (source, expected) in [
        ("def f(n) if (n = 0) { 1 }", "Warning 1:16 ~ `==`"),
        ("def f(a[] n) while a[0] = n * 2 do 1", "Warning 1:25 ~ `==`"),
        ("def f(a b c) a == b == c", "Warning 1:21 ~ `&&`"),
        ("def f(n) {\n  for i = 1 to n do\n    print(i);\n    print(n);\n}", "Warning 4:5 ~ the loop above"),
        (
            "def binary: 1 (a b) b; def f(s) for i = 1, i < 3 in s = s + i : s * 2",
            "Warning 1:63 ~ parentheses",
        ),
        ("for i = 1, i < 9, i += 1 in 0", "Warning 1:21 ~ step"),
        ("def f(n) {\n  if n then return\n  print(n)\n}", "Warning 2:13 ~ `return;`"),
        ("def f(x) { 3x + 1 }", "Warning 1:13 ~ operator missing"),
        ("var x = 1; var y = 2x;", "Warning 1:21 ~ operator missing"),
        ("def f(x) {\n  if x then return 1\n  -1\n}", "Warning 3:3 ~ put a `;` before it"),
        ("def f(n) {\n  n--\n  n\n}", "Warning 2:4 ~ `i -= 1`"),
        ("def f(a[] n) { a[--n] }", "Warning 1:18 ~ `i -= 1`"),
        ("def f(a[]) a[0:2]", "Warning 1:15 ~ no slices"),
        ("println(\"%d items\", 3)", "Warning 1:9 ~ `printf`"),
        ("if 1 then\n  if 0 then 1\nelse 2", "Warning 3:1 ~ the inner one"),
        ("def f(x)\n  if x { 1 }\n  print(2);", "Warning 3:3 ~ the function above"),
        ("def binary= 9 (a b) a == b; var x = 1;", "Warning 1:11 ~ no longer assigns"),
        ("var n = 1;\ndef main() print(n);", "Warning 2:5 ~ add `main();`"),
    ] {
        says(source, &[expected]);
    }
}

#[test]
fn code_that_only_looks_like_a_slip_is_not() {
    for source in [
        "def f(c) while (c = getchard()) >= 0 do if (c = getchard()) { 1 }",
        "def f(n) while n = n - 1 do if ((n = 0)) then 1",
        "def f(a b) (a < b) < 1 || a < b == b < 0",
        "def f(s) for i = 1, i < 3 in (s = s + i : s)",
        "def f(s) for i = 1, i < 3 in s = s + i : printd(s) : 0",
        "def f(s) for i = 1, i < 9, s = s * 2 in 0",
        "def f(n) {\n  if n then return\n    n * 2;\n  1\n}",
        "  def f() 1;\n  f();\nf();\n  f();",
        "def a() 1;\n  def b() 2;\n\tif 1 then 1;\n    2;",
        "def f(x y) { x = 1 y = 2 print(x) return y }",
        "def f(x) {\n  x = x\n    - 1;\n  print(\"50%done\", x, \"%d\", x - -x)\n}",
        "def main() 1; def f() 2; f()",
    ] {
        says(source, &[]);
    }
}
