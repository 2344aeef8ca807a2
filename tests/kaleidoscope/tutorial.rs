//! The tutorial's forms: what programs mean, and what is said about bad ones.

use kfront::kaleidoscope::{compile, dump_ast, dump_tokens};
use kfront::{Compiled, Options};

use crate::common::{Run, kir};
use crate::support::{gives, messages, program, says};

fn function_names(source: &str) -> String {
    program(source).functions.iter().map(|function| function.name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_expression_sees_the_newest_definitions() {
    gives(
        "def a() 1; def b() a(); def c() b() * 10; c(); def a() 2; c(); def b() 5; c(); def a() 3; c()",
        "10 20 50 50",
    );
    gives("def f(x) sqrt(x); f(4); def sqrt(x) 7; f(4)", "2 7");
    gives("def unary~(v) 1; def f() ~0; f(); def unary~(v) 2; f()", "1 2");
    gives(
        "extern odd(n); def even(n) n == 0 || odd(n - 1); def odd(n) n != 0 && even(n - 1); even(4); def odd(n) 0; even(4)",
        "1 0",
    );
    gives("def g(a) a; def f() g(1); f(); def g(a b) a + b; def f() g(1, 2); f()", "1 3");
    gives("extern pow(x); def f(x) pow(x); def pow(x) x + 1; f(1)", "2");
    gives("def main() 1; def exit(x) x; def print_result(x) 3; main(); exit(2); print_result(0)", "1 2 3");
}

#[test]
fn only_what_reaches_a_redefinition_is_copied() {
    let source = "def a() 1; def b() a(); def c() 2; def d() b() + c(); d(); d(); def a() 3; c(); d()";
    assert_eq!(function_names(source), "a b c d a.1 d.1 b.1 print_result main");
    assert_eq!(
        function_names("def f() 1; def f() 2; def binary| (a b) a; def binary_bar() 0"),
        "f f.1 binary_bar binary_bar.1"
    );
}

#[test]
fn a_c_function_serves_until_the_program_defines_its_own() {
    let source = "extern cbrt(x); cbrt(8);\ndef cbrt(x) 5; cbrt(8)";
    says(source, &["Warning 2:5 ~ calls the C function"]);
    let printed = kir().args(["run", "--target", "reference"]).write_stdin(source).succeeds();
    assert_eq!(printed, "Evaluated to 2.000000\nEvaluated to 5.000000\n");
}

#[test]
fn externs_that_nothing_reaches_need_not_exist() {
    assert!(program("extern nowhere(x); extern sin(x); 1").externs.is_empty());
    gives("extern nowhere(x); extern unary@(x); def unused() nowhere(@1); 1", "1");
    says("extern unary@(x);\n@1", &["Error 2:1 ~ not defined"]);
}

#[test]
fn a_call_must_fit_the_definition_that_it_reaches() {
    says("extern g(a);\ndef f(x) g(x);\ndef g(a b) a;\nf(1)", &["Error 2:10 ~ `g` takes 2 arguments"]);
    says("extern g(a);\ndef f(x) g(x);\ndef g(a b) a", &["Error 2:10 ~ on line 3"]);
    says("def g(a) a;\ndef f(x) g(x);\ndef g(a b) a;\nf(1); f(2)", &["Error 2:10 ~ `g` takes 2 arguments"]);
    says("def g(a) a;\ndef f(x) g(x);\ndef g(a b) a;\ng(1, 2)", &["Warning 2:10 ~ `g` takes 2 arguments"]);
    says("def g(a) a; extern g(a b);\ng(1, 2)", &["Error 2:1 ~ takes 1 argument,"]);
    says("extern hypot(x);\nhypot(1)", &["Error 2:1 ~ takes 2"]);
    says("extern h(a b);\nh(1); h(1, 2)", &["Error 2:1 ~ takes 2"]);
    says("printd(1, 2)", &["Error 1:1 ~ takes 1"]);
}

#[test]
fn assignment() {
    gives("def binary? 2 (a b) a * 10 + b; var a, b in (a = b = 1 ? 2) + a + b", "14");
    gives("def f(x) x + (x = 5) + x; f(1)", "11");
    gives("var x = 1 in (x = if x then x + 1 else 0) : (x = x && 0) : x", "0");
    gives("def f(x) x = 1; def binary= 9 (a b) a - b; f(0); 5 = 3 = 1", "1 1");
    says("def f(a b) a = b + 1 = 2", &["Error 1:22 ~ must be a variable"]);
    says("def f(a) -a = 2", &["Error 1:13 ~ must be a variable"]);
    says("def binary= 9 (a b) a", &[]);
    says("var x in x;\ndef binary= 9 (a b) a", &["Warning 2:11 ~ `var`"]);
    says("def binary= 9 (a b) a;\nvar x in x", &["Warning 1:11 ~ `var`"]);
}

#[test]
fn the_tutorials_four_operators_keep_their_meaning() {
    for operator in ['+', '-', '*', '<'] {
        says(&format!("def binary{operator} 50 (a b) 9"), &["Warning 1:11 ~ only its precedence"]);
    }
    gives("def binary< 50 (a b) 9; 5 * 1 < 2", "5");
}

#[test]
fn the_built_in_precedences() {
    gives(
        "1 + 6 / 2 % 2; 2 > 1 + 2; 0 == 1 < 0; 2 == 2 && 3; 1 || 1 && 0; var x in x = 0 || 5 : x + 1",
        "2 0 1 1 1 2",
    );
    // An operator just above each precedence takes its operands first, and one at it does not.
    for (operator, precedence, tighter, level) in [
        ("/", 40, 2, 3),
        ("%", 40, 0, 3),
        (">", 10, 1, 3),
        ("<=", 10, 0, 3),
        (">=", 10, 1, 3),
        ("==", 9, 0, 3),
        ("!=", 9, 1, 3),
        ("&&", 6, 1, 3),
        ("||", 5, 1, 3),
    ] {
        let with = |own| format!("def binary@ {own} (a b) b; 6 {operator} 1 @ 3;");
        gives(&(with(precedence + 1) + &with(precedence)), &format!("{tighter} {level}"));
    }
}

#[test]
fn conditions_treat_nan_as_values_do() {
    let nan = "def nan() 0/0;";
    gives(&format!("{nan} !nan(); nan() && 1; nan() || 0; 1 && nan(); !(nan() < 1)"), "1 0 0 0 0");
    for (test, taken) in
        [("nan()", 2), ("!nan()", 1), ("!(nan() >= 1)", 2), ("nan() != nan()", 1), ("!(0 || nan()) && 1", 1)]
    {
        gives(&format!("{nan} if {test} then 1 else 2"), &taken.to_string());
    }
}

#[test]
fn own_operators_win_from_their_definition_on() {
    gives(
        "def f() -1 : 7 % 4; def unary-(v) 5; def binary% (a b) 6; def binary: (a b) a; f(); -1; 7 % 4; 8 : 9",
        "3 5 6 8",
    );
    gives("1 <= 0; def unary=(v) 9; 1 <= 0; 1 >= 0", "0 1 0");
    gives("def binary| 5 (a b) a + b; 2 || 3; def unary|(v) v * 10; 2 || 3", "1 32");
    gives("extern binary@ 50 (a b); def f() 1 + 2 @ 3; def binary@ 50 (a b) a * b; f()", "7");
    gives("def unary!(v) 7; extern binary! 5 (a b); 1 ! 2", "1 7");
}

#[test]
fn underscores_and_exponents() {
    gives("def binary_50(a b) a * 10 + b; 1_2", "12");
    gives("def binary _ (a b) a * 10 + b; var a = 1, b = 2 in a_b", "12");
    gives("def binary_2(n) n; def unary_minus(n) -n; binary_2(unary_minus(1))", "-1");
    says("def my_f() 1;\ndef unary_(v) v", &["Warning 2:10 ~ `my_f` is no longer one name"]);
    gives("2e1; 1.e+2; .5E1; var e = 3 in 2 * e - 1; 1e999", "20 100 5 5 inf");
    says("1..2; .; 1e2.5", &["Error 1:1 ~ `1..2`", "Error 1:7 ~ `.`", "Error 1:10 ~ `1e2.5`"]);
}

#[test]
fn bad_prototypes() {
    for character in ['(', ')', ',', ';'] {
        says(&format!("def binary{character} 5 (a b) a;"), &["Error 1:11 ~ expected an operator"]);
        says(&format!("def unary{character}(a) a;"), &["Error 1:10 ~ expected an operator"]);
    }
    says("def binary== 9 (a b) a", &["Error 1:12 ~ one character"]);
    says(
        "def binary@ 100.5 (a b) a; def binary$ -1 (a b) a; 1 @ 2 $ 3",
        &["Error 1:13 ~ 1 to 100", "Error 1:41 ~ 1 to 100"],
    );
    says(
        "def binary@ (a) a; def unary@ (a b) a; @1 @ 2",
        &["Error 1:11 ~ 2 parameters", "Error 1:29 ~ 1 parameter"],
    );
    says("def f(a, b,) a; f(1)", &["Error 1:12 ~ parameter"]);
    says("extern pow(double double); def f(a, b a) a", &["Error 1:39 ~ repeated"]);
}

#[test]
fn a_control_character_is_named_as_one() {
    kir().arg("run").write_stdin("\x1b[32m1;").fails(1, "remove this control character");
    kir().arg("repl").write_stdin("1\0;\0\n").fails(1, "UTF-16");
}

#[test]
fn every_error_is_reported_and_none_follows_from_another() {
    let source = "\
fn twice(x) x + x;
def braces(x) {
  printd(x);
}
def early(x) if x then 1; else 2;
def open(x) (x + 1
def steps(x)
  printd(x);
  x + 1;
twice(braces(early(open(nope))));
for i = 0; i < 3; 1 in i;
1 +; 2 *;
def naïve(count) cuont × 2;
if 1 thn 2 else 3
sqr(2) & (var y in y) + y; /* a
b */";
    let expected = [
        "Error 1:1 ~ `def`",
        "Error 5:27 ~ remove any `;` before `else`",
        "Error 6:19 ~ `)`",
        "Error 9:3 ~ between `{` and `}`",
        "Error 10:25 ~ `nope`",
        "Error 11:10 ~ `,`",
        "Error 12:4 ~ an expression",
        "Error 12:9 ~ an expression",
        "Error 13:5 ~ ASCII",
        "Error 13:19 ~ did you mean `count`?",
        "Error 13:25 ~ U+00D7",
        "Error 14:6 ~ did you mean `then`?",
        "Error 15:1 ~ did you mean `sqrt`?",
        "Error 15:8 ~ did you mean `&&`?",
        "Error 15:25 ~ unknown variable `y`",
        "Error 15:28 ~ `#`",
    ];
    says(source, &expected);
}

#[test]
fn every_piece_of_a_program_is_compiled_or_refused() {
    let source = "extern g(a, b); def binary| 5 (a b) if a then 1 else b; def unary~(v) for i = 0, i < v, 2 in var x = 1, y in x = y | g(1e3, ~2); ~1 <= 2 # é";
    cut_anywhere(source);
    cut_anywhere(
        "var m[2, 1], s = \"é\\n\"; def f(a[][] n) { while n do { for i = 1 to 2 step 1 { break } return } \
         printf(\"%3s\", if n { s } else a[0]); m[0][0] += 'a' } f([[1],], len(s)) import \"x\"",
    );
}

fn cut_anywhere(source: &str) {
    let cuts: Vec<_> = source.char_indices().map(|(at, _)| at).collect();
    for (index, &from) in cuts.iter().enumerate() {
        for &to in &cuts[index..] {
            let text = [&source[..from], &source[to..]].concat();
            let Compiled { program, diagnostics, .. } = compile(&text, &Options::default());
            assert_eq!(program.is_none(), diagnostics.iter().any(kir::Diagnostic::is_error), "{text}");
            assert!(
                diagnostics.iter().all(|diagnostic| text.get(diagnostic.span.clone()).is_some()),
                "{text}"
            );
        }
    }
}

#[test]
fn kir_has_the_sources_names_and_places_and_tail_calls() {
    let source = "def down(n)\n  if n > 0 && !n then var m = n - 1 in printd(m) : down(m) else 0";
    let expected = "\
kir 1

func @down(%n: f64) -> f64  !1:5 {
entry:
  %1 = fult 0.0, %n  !2:8
  branch %1, and, else  !2:8
and:
  %2 = fne %n, 0.0  !2:16
  branch %2, else, then  !2:16
then:
  %m = fsub %n, 1.0  !2:33
  putf %m  !2:40
  putc 10  !2:40
  %3 = call @down(%m)  !2:52
  return %3  !2:52
else:
  return 0.0  !2:65
}
";
    assert_eq!(program(source).to_string(), expected);
}

#[test]
fn tokens_and_trees() {
    let dump_tokens = |text| dump_tokens(text, &Options::default()).text;
    let dump_ast = |text| dump_ast(text, &Options::default()).text;
    let tokens = "1:1     name        f\n1:2     punctuation (\n2:1     number      1e3\n2:4     operator    <=\n2:6     keyword     if\n";
    assert_eq!(dump_tokens("f(\n1e3<=if").unwrap(), tokens);
    let tree = "\
def binary| 5 (a b)  !1:11
  if  !1:21
    variable a  !1:24
    then: unary -  !1:31
      number 1.0  !1:32
    else: call binary|  !1:41
      variable b  !1:39
      variable c  !1:43
";
    assert_eq!(dump_ast("def binary| 5 (a b) if a then -1 else b | c").unwrap(), tree);
    assert!(dump_ast("1 +").is_none() && dump_tokens("1.2.3").is_none());
    let tokens =
        "1:1     string      \"é\"\n1:4     punctuation [\n1:5     number      'a'\n1:8     operator    +=\n";
    assert_eq!(dump_tokens("\"é\"['a'+=").unwrap(), tokens);
    let tree = "\
global  !1:5
  bind a  !1:5
    zeros  !1:6
      number 2.0  !1:7
def f(m[][])  !2:5
  while  !2:14
    number 1.0  !2:20
    do: block  !2:22
      println  !2:24
        string \"x\"  !2:32
";
    assert_eq!(dump_ast("var a[2];\ndef f(m[][]) while 1 { println(\"x\") }").unwrap(), tree);
}

#[test]
fn a_library_exports_the_newest_definitions_under_names_that_c_allows() {
    let source = "\
def area(r) 1; def area(r) r * r; def int(x) x; def main() 0; def kal_main() 0; def sinf(x) x; def class() 0
def printf() 0; def _hidden() 0; def binary| (a b) a; printd(1)";
    let compiled = compile(source, &Options { library: true, ..Options::default() });
    let library = compiled.program.clone().unwrap();
    let exports: Vec<_> =
        library.functions.iter().map(|function| function.c_symbol().map_or("-", |symbol| symbol)).collect();
    assert_eq!(
        exports.join(" "),
        "- area kal_int kal_kal_main kal_main kal_sinf kal_class kal_printf kal__hidden binary_bar"
    );
    assert_eq!(library.entry, None);
    let notes = messages(source, compiled);
    assert_eq!(notes.len(), 7);
    assert_eq!(notes[0], "Note 1:39 `int` is exported as `kal_int`, since it is a keyword of C or C++; ");

    let refused = kir::parse("kir 1\nfunc @f() export malloc {\n  return\n}\n").unwrap_err();
    assert!(refused[0].message.contains("`malloc` cannot be exported"), "{refused:?}");
}

#[test]
fn quiet_and_empty_programs() {
    assert_eq!(kir().args(["run", "-q"]).write_stdin("printd(1); 2").succeeds(), "1.000000\n");
    assert_eq!(kir().arg("run").write_stdin("def f() printd(1)").fails(0, "nothing to run").stdout, "");
}
