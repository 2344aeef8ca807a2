use kir::analysis::Ranges;
use kir::ir::FuncId;

use super::template::{Expr, admits, mirrored};
use super::*;
use crate::expressions::Effect;
use crate::structure;

#[test]
fn operands_get_just_the_parentheses_that_they_need() {
    let [x, y] = ["x", "y"].map(Expr::atom);
    let of = |template| Expr::fill(template, &[x.clone(), y.clone()]);
    for (outer, inner, expected) in [
        ("$a + $b", "$a * $b", "x * y + x * y"),
        ("$a - $b", "$a - $b", "x - y - (x - y)"),
        ("$a * $b", "$a + $b", "(x + y) * (x + y)"),
        ("$a < $b", "$a + $b", "x + y < x + y"),
        ("$a == $b", "$a & $b", "(x & y) == (x & y)"),
        ("$a | $b", "-$a", "-x | -x"),
        ("-$a", "-$a", "-(-x)"),
        ("(int)$a", "f($a + $b, 1)", "(int)f(x + y, 1)"),
        ("$a.length", "(int)$a", "((int)x).length"),
        ("f($a, m[$b])", "$a or $b", "f(x or y, m[x or y])"),
        ("$a and 1 or $b", "$a or $b", "(x or y) and 1 or (x or y)"),
        ("not $a", "$a < $b", "not (x < y)"),
        ("m[($a + 8) / 4] = $b", "$a << 1", "m[((x << 1) + 8) / 4] = x << 1"),
    ] {
        assert_eq!(Expr::fill(outer, &[of(inner), of(inner)]).text, expected);
    }
    assert_eq!(Expr::fill("f($a, $b)", &[Expr::atom("\"$b\""), y]).text, "f(\"$b\", y)");
}

#[test]
fn a_template_shows_what_may_be_folded_into_it() {
    let [pure, reads, acts] = [Effect::Pure, Effect::Reads, Effect::Acts].map(Some);
    for (template, expected) in [
        ("$a + $b", [acts, acts]),
        ("$b & $a", [reads, reads]),
        ("$a * $a + $b", [None, acts]),
        ("$a << 3", [acts, None]),
        ("$a ? $b : 0", [acts, pure]),
        ("$b if $a else 0", [pure, pure]),
    ] {
        assert_eq!([0, 1].map(|position| admits(template, position)), expected, "{template}");
    }
}

#[test]
fn only_a_plain_order_is_mirrored() {
    assert_eq!(mirrored("not ($a >= $b)").as_deref(), Some("not ($a <= $b)"));
    assert_eq!(
        ["(int)$a < $b", "$a < $b + 1", "$a < $b or $a > 0", "$a << $b"].map(mirrored),
        [const { None }; 4]
    );
}

#[test]
fn a_prelude_keeps_what_is_needed_and_what_that_needs() {
    const FILE: &str = "about\n\nalways\n\nlet a\n\nlet b\n\n  uses a\n\nlet c\n\nlet d\n";
    let prelude =
        Prelude::new(&[FILE], |text| text.strip_prefix("let ").map(|rest| &rest[..1]).into_iter().collect());
    let needed: Vec<_> = prelude.needed_by(&word_counts(["b(d)"])).iter().map(|kept| kept.text).collect();
    assert_eq!(needed, ["always", "let a", "let b\n\n  uses a", "let d"]);
}

/// Three nested loops, of which the innermost can start the outermost again or leave them all.
const NEST: &str = "kir 1
func @f(%n: i64) {
outer:
  putc 1 !1:1
  jump middle
middle:
  putc 2 !2:1
  jump inner
inner:
  switch %n, test [1: outer, 2: done, 3: middle] !3:1
test:
  branch %n, inner, done !4:1
done:
  putc 3 !5:1
  return
}";

/// In a language with labelled breaks and no `goto`.
fn labelled(max_depth: usize) -> Lines {
    let language = Language {
        control: structure::Language { max_depth, ..structure::Language::LABELLED },
        syntax: Syntax {
            label: "case $b:",
            goto: "{ at = $b; continue flat; }",
            flat: ["flat: for (let at = -1; ; ) { switch (at) { default:", "} break; }"],
            ..Syntax::BRACES
        },
        prelude: |_| Prelude::new(&[], |_| Vec::new()),
        folding: Folding::ORDERED,
        is_reserved: |_| false,
        string: literal::hex_string,
        constant: |value| value.int().to_string(),
        unary: |_, _| None,
        binary: |op, _, _| (op.name() == "eq").then(|| "$a === $b".into()),
        action: |_, _| "switch ($a) {".into(),
    };
    let program = kir::parse(NEST).unwrap();
    let (ranges, mut lines) = (Ranges::of(&program), Lines::default());
    let unit = Unit::new(&language, &program, &ranges, PREFIX);
    Definition::new(&unit, FuncId::new(0)).write("function f(n) {", &[], &[], &mut lines);
    lines
}

#[test]
fn a_language_without_goto_gets_named_loops() {
    let expected = "function f(n) {
  done: {
    outer_loop: for (;;) {
      kir_putc(1);
      middle_loop: for (;;) {
        kir_putc(2);
        for (;;) {
          switch (n) {
          case 1:
            continue outer_loop;
          case 2:
            break done;
          case 3:
            continue middle_loop;
          default:
            if (!(n === 0)) continue;
            break done;
          }
        }
      }
    }
  }
  kir_putc(3);
}
";
    assert_eq!(labelled(20).text(), expected);
}

#[test]
fn a_language_without_goto_gets_a_switch_where_code_lies_too_deep() {
    let expected = "function f(n) {
  flat: for (let at = -1; ; ) { switch (at) { default:
  case 0:
    kir_putc(1);
  case 1:
    kir_putc(2);
  case 2:
    switch (n) {
    case 1:
      { at = 0; continue flat; };
    case 2:
      { at = 4; continue flat; };
    case 3:
      { at = 1; continue flat; };
    default:
      break;
    }
    if (!(n === 0)) { at = 2; continue flat; };
  case 4:
    kir_putc(3);
    return;
  } break; }
}
";
    assert_eq!(labelled(4).text(), expected);
}

#[test]
fn each_line_knows_where_it_came_from() {
    let lines = labelled(20).all;
    let source = |text: &str| lines.iter().find(|line| line.text.contains(text)).unwrap().loc.line;
    assert_eq!(["putc(1)", "putc(2)", "switch", "n === 0", "putc(3)"].map(source), [1, 2, 3, 4, 5]);
    assert!(lines.iter().all(|line| line.function == Some(FuncId::new(0))));
}
