//! What each rewrite must get right besides the output: depth, size, traps and refusals.

use kir::Program;
use kir::ir::Element;
use kir::legalise::{self, Form, Limits, Tables, Takes};
use kir_backends::interp::plain::{Observer, Position};
use kir_runtime::Ending;

use crate::common::shapes::lines;
use crate::harness::{assert_same, legalised, observe, parse, run};

fn program(items: &str, main: &str) -> Program {
    parse(&format!("kir 2\nentry @main\n{items}\nfunc @main() {{\n{main}\n return\n}}\n"))
}

struct Deepest(usize);

impl Observer for Deepest {
    fn step(&mut self, _: Position) -> Result<(), Ending> {
        Ok(())
    }

    fn frame(&mut self, _: Position, depth: usize, _: &[u64]) -> Result<(), Ending> {
        self.0 = self.0.max(depth);
        Ok(())
    }
}

fn depth(program: &Program) -> usize {
    let mut deepest = Deepest(0);
    observe(program, b"", &mut deepest);
    deepest.0
}

fn with_size(takes: Takes, size: usize) -> Takes {
    takes.with_limits(Limits { size, ..Limits::NONE })
}

#[test]
fn a_program_that_is_taken_stays_as_it_is() {
    let program = program("", " %a = getc\n %b = sar %a, 1\n %x = itof %b\n putf %x");
    for takes in [Takes::all(), Takes::kir_1()] {
        assert_eq!(legalised(&program, &takes), program);
    }
}

/// Goes round `@direct`, `@indirect` and `@step`, each of which has its own signature, and then runs `last`.
fn ring(last: &str) -> String {
    format!(
        "global @next: func = @step\n\
         func @direct(%n: i64, %rest: i64) -> i64 {{\n branch %n, more, done\nmore:\n tailcall @indirect(1.0, %n, %rest)\ndone:\n{last}\n}}\n\
         func @indirect(%x: f64, %n: i64, %rest: i64) -> i64 {{\n %f = load @next\n tailcall %f(%rest, 1:i32, %n)\n}}\n\
         func @step(%rest: i64, %one: i32, %n: i64) -> i64 {{\n %1 = zext %one\n %2 = sub %n, %1\n tailcall @direct(%2, %rest)\n}}\n"
    )
}

#[test]
fn tail_calls_use_no_stack() {
    let program = program(&ring(" return 7"), " %r = call @direct(2000, 0)\n putc %r");
    for takes in [Takes::core(), Takes::all().without([Form::TailCall]), Takes::core().with([Form::TailCall])]
    {
        assert!(depth(&assert_same(&program, &takes)) <= 3);
    }
}

#[test]
fn a_long_chain_of_tail_calls_uses_little_stack() {
    let links = lines(0..300, |i| format!("func @f{i}() {{\n putc {i}\n tailcall @f{}()\n}}", i + 1));
    let program = program(&format!("{links}\nfunc @f300() {{\n return\n}}"), " call @f0()");
    assert!(depth(&assert_same(&program, &Takes::all().without([Form::TailCall]))) < 10);
}

#[test]
fn a_level_of_ordinary_calls_takes_one_frame_more_among_tail_calls() {
    let nest = " branch %rest, nest, bottom\nbottom:\n return 0\nnest:\n %3 = sub %rest, 1\n %4 = call @direct(3, %3)\n %5 = add %4, 1\n return %5";
    let program = program(&ring(nest), " %r = call @direct(3, 100)\n putc %r");
    assert_eq!(depth(&program), 101);
    assert_eq!(depth(&assert_same(&program, &Takes::all().without([Form::TailCall]))), 202);
}

#[test]
fn an_export_finishes_its_tail_calls() {
    let export =
        "func @outer(%n: i64) -> i64 export outer {\n %f = load @next\n tailcall %f(0, 1:i32, %n)\n}";
    let program = parse(&format!("kir 2\n{}{export}", ring(" return 7")));
    let text = legalised(&program, &Takes::all().without([Form::TailCall])).to_string();
    let exported = text.lines().find(|line| line.contains("export outer")).unwrap();
    let name = exported.split([' ', '(']).nth(1).unwrap();
    let caller =
        format!("{text}\nentry @main\nfunc @main() {{\n %r = call {name}(5)\n putc %r\n return\n}}\n");
    assert_eq!(run(&parse(&caller), b"").0, [7]);
}

#[test]
fn signatures_that_become_one_are_still_told_apart() {
    let short = Takes::all().with_limits(Limits { params: 1, results: 1, ..Limits::NONE });
    let cases = [
        ("(%a: i32) -> i64", "return 1", Takes::all().without([Form::I32])),
        ("(%a: i64, %b: i64) -> i64", "return 1", short.clone()),
        ("(%a: i64) -> (i64, i64)", "return 1, 2", short),
    ];
    for (signature, body, takes) in cases {
        let items =
            format!("func @right(%a: i64) -> i64 {{\n return %a\n}}\nfunc @wrong{signature} {{\n {body}\n}}");
        for (callee, reason) in [("@wrong", "wrong signature"), ("null", "null function")] {
            let call = "%r = call %f(65) -> i64\n putc %r";
            let program = program(
                &items,
                &format!(" %g = mov @wrong\n %f = mov @right\n {call}\n %f = mov {callee}\n {call}"),
            );
            assert_eq!(run(&legalised(&program, &takes), b""), (b"A".into(), Ending::Trap(reason.into())));
        }
    }
}

/// Its registers are live across the whole of it and across its own calls, and start at zero each time.
#[test]
fn a_split_function_can_recurse() {
    let count = 300;
    let before =
        lines(0..count, |i| format!(" var %r{i}: i64\n %r{i} = add %r{i}, %n\n %r{i} = mul %r{i}, {i}"));
    let after = lines(0..count, |i| format!(" %sum = xor %sum, %r{i}\n %sum = mul %sum, 3"));
    for ending in ["return %sum, %x", "tailcall @finish(%sum, %x)"] {
        let items = format!(
            "func @finish(%a: i64, %b: f32) -> (i64, f32) {{\n return %a, %b\n}}\n\
             func @huge(%n: i64, %x: f32) -> (i64, f32) {{\n{before}\n branch %n, deeper, rest\n\
             deeper:\n %less = sub %n, 1\n %sum, %x = call @huge(%less, %x)\n %x = fadd %x, %x\n jump rest\n\
             rest:\n{after}\n %again = eq %again, 0\n branch %again, rest, done\ndone:\n {ending}\n}}"
        )
        .replacen(" var", " var %again: i64\n var", 1);
        let program = program(
            &items,
            " %a, %x = call @huge(3, 1.0)\n %b = itof %a\n putf %b\n %c = promote %x\n putf %c",
        );
        for takes in [Takes::core(), Takes::all()] {
            assert_same(&program, &with_size(takes, Limits::MIN_SIZE));
        }
    }
}

#[test]
fn a_split_function_keeps_only_what_is_live_across_its_calls() {
    let steps = lines(1..2000, |i| format!(" %r{i} = add %r{}, %n\n jump step{i}\nstep{i}:", i - 1));
    let items = format!(
        "func @huge(%n: i64) -> i64 {{\n branch %n, deeper, rest
         deeper:\n %less = sub %n, 1\n %r0 = call @huge(%less)\n jump rest\nrest:\n{steps}\n return %r1999\n}}"
    );
    let program = program(&items, " %a = call @huge(9)\n %b = itof %a\n putf %b");
    let split = assert_same(&program, &with_size(Takes::all(), Limits::MIN_SIZE));
    let rest = split.functions.iter().find(|function| function.name == "huge").unwrap();
    assert!(split.globals.len() > 30 && rest.regs.len() < 10, "{} registers", rest.regs.len());
}

#[test]
fn a_function_that_nothing_calls_keeps_its_body_if_the_target_can_take_it() {
    let program = program("func @spare() {\n putc 66\n return\n}", " putc 65:i32");
    assert!(legalised(&program, &Takes::core()).to_string().contains("putc 66"));
}

#[test]
fn a_limit_on_results_past_that_of_kir_is_lowered_to_it() {
    let takes = Takes::all().with_limits(Limits { results: 5000, ..Limits::NONE });
    assert_eq!(takes.limits().results, kir::verify::MAX_RESULTS);
}

#[test]
fn room_for_growth_counts_elements_as_the_target_keeps_them() {
    let widened = program("array @m: [i32; 1..100000000]", " %old = grow @m, 5\n %1 = load @m[%old]");
    assert!(legalised(&widened, &Takes::core()).arrays.iter().all(|array| array.len <= (16 << 20) + 1));
    let full = "array @t: [u8; 3]\narray @m: [u8; 1000000000..2000000000]";
    legalised(&program(full, " %old = grow @m, 5\n %1 = load @m[%old]\n %2 = load @t[%1]"), &Takes::core());
}

#[test]
fn a_switch_over_more_blocks_than_a_function_may_have_is_split() {
    let count = 3000;
    let cases: Vec<_> = (0..count).map(|i| format!("{i}: case{i}")).collect();
    let arms = lines(0..count, |i| format!("case{i}:\n putc {i}\n %k = mov {}\n jump again", i + 97));
    let program =
        program("", &format!(" var %k: i64\nagain:\n switch %k, done [{}]\n{arms}\ndone:", cases.join(", ")));
    for takes in [Takes::core(), Takes::all()] {
        let result = assert_same(&program, &with_size(takes, Limits::MIN_SIZE));
        assert!(result.functions.iter().map(|function| function.size()).sum::<usize>() < 30 * count);
    }
}

#[test]
fn a_switch_with_many_repeats_looks_its_target_up() {
    for (gap, ty) in [(2, "i64"), (1000, "i64"), (2, "i32"), (1000, "i32")] {
        let cases: Vec<_> = (-20..20).map(|i: i64| format!("{}: case{}", i * gap, i.rem_euclid(3))).collect();
        let arms = lines(0..4, |i| format!("case{i}:\n putc {i}\n return"));
        let items = format!("func @f(%k: {ty}) {{\n switch %k, case3 [{}]\n{arms}\n}}", cases.join(", "));
        let calls: String =
            (-21..22).flat_map(|i| [i * gap, i * gap + 1]).map(|key| format!(" call @f({key})\n")).collect();
        let result = assert_same(
            &program(&items, &calls),
            &Takes::all().with_tables(Tables { max_repeats: 10, ..Tables::ANY }),
        );
        assert!(result.arrays.iter().any(|array| array.element == Element::U8), "{result}");
    }
}

#[test]
fn arrays_get_the_narrowest_elements_that_hold_their_values() {
    let masks = [0xff, 0x100, 0xffff_ffff, 0x1_0000_0000u64];
    let items = lines(0..4, |i| format!("array @a{i}: [i64; 1000] = [1]"));
    let body = lines(0..4, |i| {
        let mask = masks[i];
        format!(
            " %v{i} = and %c, {mask}\n store @a{i}[2], %v{i}\n fill @a{i}[3], %v{i}, 2\n{}",
            lines(0..5, |at| { format!(" %w = load @a{i}[{at}:i32]\n %x = itof %w\n putf %x") })
        )
    });
    let result =
        assert_same(&program(&items, &format!(" %c = getc\n{body}")), &Takes::all().storing_narrow());
    let elements: Vec<_> = result.arrays.iter().map(|array| array.element).collect();
    assert_eq!(elements, [Element::U8, Element::U16, Element::I32, Element::I64]);
}

#[test]
fn arrays_at_the_limit_still_fit() {
    let switch =
        format!("switch %c, a [{}]\na:", (0..9).map(|i| format!("{i}: a")).collect::<Vec<_>>().join(", "));
    let takes = Takes::core().with_tables(Tables { max_repeats: 1, ..Tables::ANY });
    for element in [Element::U8, Element::I32, Element::I64] {
        let items = format!("array @a: [{element}; {}]", (1 << 30) / element.size());
        assert_eq!(
            legalised(&program(&items, &format!(" %c = load @a[5]\n {switch}")), &takes).arrays.len(),
            2
        );
    }
}

#[test]
fn packed_elements_of_32_bits_keep_their_bits() {
    let items = "array @a: [f32; 3..1073741824] = [1.5, 0x7fa00001:f32]\narray @b: [f32; 3]";
    let show = lines(0..4, |i| format!(" %x = load @a[{i}]\n %bits = tobits %x\n %y = utof %bits\n putf %y"));
    let main = format!(
        " %n = grow @a, 1\n putc %n\n copy @b[0], @a[0], 3\n copy @a[2], @b[0], 2\n{show}\n %x = load @a[4]"
    );
    assert_same(&program(items, &main), &Takes::core().with([Form::Grow]));
}

#[test]
fn room_that_is_reserved_for_growth_is_out_of_range_until_the_array_has_grown() {
    let items = "array @m: [u8; 2..4294967296]\narray @small: [i64; 0..3]";
    for access in [
        "%x = load @m[10]",
        "%x = load.u16 @m[%old + 7]",
        "store.i64 @m[3:i32], 1",
        "copy @m[0], @m[6], 5",
        "fill @small[0], 1, 4",
        "%x = host random(@m[9], 2)",
    ] {
        let main = format!(
            " %old = grow @m, 8\n putc %old\n %r = grow @small, 4\n putc %r\n %r = grow @small, 3\n putc %r\n \
             store @m[9], 1\n %r = len @m\n putc %r\n {access}"
        );
        assert_same(
            &program(items, &main),
            &Takes::core().with([Form::Narrow, Form::Bytes, Form::Copy, Form::Host]),
        );
    }
}

#[test]
fn what_cannot_be_removed_is_named_if_it_can_be_reached() {
    let items = "array @m: [u8; 1..9]\nextern @abs(i32) -> i32";
    for (line, takes, words) in [
        ("%r = host clock(0)", Takes::core(), "cannot take host calls"),
        (
            "%r = host random(@m[0], 1)",
            Takes::core().with([Form::Host]),
            "cannot take arrays of narrow elements",
        ),
        ("%r = call @abs(1)", Takes::core(), "cannot take externs with other types than `f64`"),
        ("%r = call @abs(1)", Takes::core().with([Form::Externs]), "cannot take the type `i32`"),
    ] {
        let refusal = legalise::legalise(program(items, line), &takes).unwrap_err();
        assert_eq!(refusal.to_string(), words);
        let unreached = format!("{items}\nfunc @never() {{\n {line}\n return\n}}");
        assert_same(&program(&unreached, " %n = len @m\n putc %n"), &takes);
    }
}
