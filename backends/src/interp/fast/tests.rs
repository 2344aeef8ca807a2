//! The fast interpreter against the plain one, on programs that aim at its own mechanisms.

use std::collections::HashSet;

use kir::Program;
use kir::analysis::References;
use kir::ir::Element;
use kir::ir::Type::{self, F32, F64, Func, I32, I64};
use kir::ops::{BinaryOp, UnaryOp};
use kir_runtime::foreign::Externs;
use kir_runtime::{Ending, Io};

use super::action::{Action, Input, Step, Work};
use super::check::Malformed;
use super::code::{Code, Draft, MAX_RUN};
use super::fuse::SEQUENCES;
use super::{accumulate, fuse, lower, run};
use crate::interp::plain;

/// A program whose `@main` has this body, beside these items.
fn program(items: &str, main: &str) -> Program {
    let text = format!("kir 2\nentry @main\n{items}\nfunc @main() {{\n{main}\n}}\n");
    kir::parse(&text).unwrap_or_else(|errors| panic!("{}: {}", errors[0], &text[errors[0].span.clone()]))
}

fn outcome(program: &Program, run: impl FnOnce(&Externs, &mut Io) -> Ending) -> (Ending, String) {
    let mut output = Vec::new();
    let externs = kir_runtime::foreign::resolve(program, &[]).unwrap();
    let ending = run(&externs, &mut Io::new(&b"in"[..], &mut output));
    (ending, String::from_utf8_lossy(&output).into())
}

fn fast(program: &Program) -> (Ending, String) {
    outcome(program, |externs, io| run(program, externs, io))
}

/// Gives the output, on which the two agree.
#[track_caller]
fn check(program: &Program) -> String {
    let expected = outcome(program, |externs, io| plain::run(program, externs, io, &mut ()));
    assert_eq!(fast(program), expected);
    expected.1
}

fn lowered(program: &Program) -> Code<'_> {
    lower::lower(program, &References::of(program), program.entry.unwrap())
}

fn steps(program: &Program) -> Vec<Step> {
    accumulate::choose_steps(&mut lowered(program))
}

fn each(count: usize, separator: &str, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(separator)
}

/// `@show_TYPE` prints all the bits of a number, but `@result_TYPE` prints every NaN alike.
fn showing() -> String {
    let digits =
        each(16, "", |n| format!("%d = shr %x, {}\n%d = and %d, 15\n%d = add %d, 65\nputc %d\n", 4 * n));
    let mut text = format!(
        "func @show_i64(%x: i64) {{\n{digits}return\n}}
         func @show_i32(%x: i32) {{\n%wide = zext %x\ntailcall @show_i64(%wide)\n}}\n"
    );
    for ty in [F64, F32] {
        let int = ty.int();
        text += &format!(
            "func @show_{ty}(%x: {ty}) {{\n%bits = tobits %x\ntailcall @show_{int}(%bits)\n}}
             func @result_{int}(%x: {int}) {{\ntailcall @show_{int}(%x)\n}}
             func @result_{ty}(%x: {ty}) {{\n%is = feq %x, %x\n%x = select %is, %x, nan:{ty}\ntailcall @show_{ty}(%x)\n}}\n"
        );
    }
    text
}

/// The zero is last, since dividing by it ends the program.
fn edge_values(ty: Type) -> Vec<String> {
    let values: &[&str] = match ty {
        F64 | F32 => &["nan", "-inf", "2.5", "-0.5", "1e30", "-0.0", "0.0"],
        I64 => &["-9223372036854775808", "9223372036854775807", "-1", "3", "65", "0"],
        I32 => &["-2147483648", "2147483647", "-1", "3", "33", "0"],
        Func => return ["@main", "@test", "null"].map(String::from).into(),
    };
    values.iter().map(|value| format!("{value}:{ty}")).collect()
}

/// Runs `body`, as that of `@test(%x, %y)`, on all pairs of edge values.
fn on_edge_values(ty: Type, body: &str) -> Program {
    let values = edge_values(ty);
    let calls = values.iter().flat_map(|y| values.iter().map(move |x| format!("call @test({x}, {y})\n")));
    let items = format!("{}func @test(%x: {ty}, %y: {ty}) {{\n{body}return\n}}", showing());
    program(&items, &(calls.collect::<String>() + "return"))
}

/// Applies `op` with each input and with constants, as a value and as each kind of branch.
fn binary_test(op: BinaryOp, ty: Type) -> String {
    let (name, result) = (op.name(), op.result_type(ty));
    let mut forms = vec![
        ("", "%x, %y".to_string()),
        ("%held = mov %x", "%held, %y".into()),
        ("%held = mov %y", "%x, %held".into()),
        ("%held = mov %y", "%held, %held".into()),
        ("%older = mov %x\n%held = mov %y", "%older, %held".into()),
    ];
    for value in edge_values(ty)
        .iter()
        .filter(|value| !ty.is_float() && (!op.traps_on_zero() || !value.starts_with('0')))
    {
        forms.extend([("", format!("%x, {value}")), ("%held = mov %y", format!("{value}, %held"))]);
    }
    let mut body = String::new();
    for (n, (hold, operands)) in forms.iter().enumerate() {
        body += &format!("{hold}\n%result = {name} {operands}\ncall @result_{result}(%result)\n");
        if op.is_comparison() {
            body += &format!(
                "{hold}\n%if{n} = {name} {operands}\nbranch %if{n}, yes{n}, no{n}\nno{n}:\nputc 45\njump yes{n}\nyes{n}:\n"
            );
        }
        if op.is_comparison() && ty != Func && n == 0 {
            let add = if ty.is_float() { "fadd %i, 1.0" } else { "add %i, 1" };
            body += &format!(
                "%i = mov %x\n%for = {name} {operands}\nbranch %for, next, done\nnext:\n%i = {add}\njump counted
                 done:\nputc 46\njump end\ncounted:\ncall @result_{ty}(%i)\njump end\nend:\n"
            );
        }
    }
    body
}

fn unary_test(op: UnaryOp, ty: Type) -> String {
    let (name, show) = (op.name(), format!("call @result_{}(%result)", op.result_type(ty)));
    format!("%result = {name} %x\n{show}\n%held = mov %y\n%result = {name} %held\n{show}\n")
}

/// Checks the programs, which between them must have every step whose work `is_meant`.
fn check_every_step(programs: impl Iterator<Item = Program>, is_meant: fn(Work) -> bool) {
    let mut seen = HashSet::new();
    for program in programs {
        check(&program);
        seen.extend(steps(&program));
    }
    let all = SEQUENCES.iter().map(|sequence| sequence.steps()[0]);
    let untried: HashSet<_> =
        all.filter(|step| is_meant(step.action().work()) && !seen.contains(step)).collect();
    assert!(untried.is_empty(), "{untried:?}");
}

fn binary_ops() -> impl Iterator<Item = (BinaryOp, Type)> {
    BinaryOp::ALL.iter().flat_map(|&op| op.operand_types().iter().map(move |&ty| (op, ty)))
}

fn unary_ops() -> impl Iterator<Item = (UnaryOp, Type)> {
    UnaryOp::ALL.iter().flat_map(|&op| op.operand_types().iter().map(move |&ty| (op, ty)))
}

#[test]
fn every_op_agrees_with_every_input() {
    let binary = binary_ops().map(|(op, ty)| on_edge_values(ty, &binary_test(op, ty)));
    let unary = unary_ops().map(|(op, ty)| on_edge_values(ty, &unary_test(op, ty)));
    check_every_step(binary.chain(unary), |work| {
        matches!(
            work,
            Work::Unary(..) | Work::Binary(..) | Work::Masked(_) | Work::Branch(..) | Work::Count(..)
        )
    });
}

#[test]
fn a_mask_joins_the_op_before_it_only_if_nothing_else_reads_that() {
    let body = |ty: Type| {
        let show = format!("call @show_{ty}");
        each(5, "", |n| {
            let op = ["add %x, %y", "sub %x, 5", "mul %x, %y", "shl %x, 33", "shr %x, %y"][n];
            format!(
                "%a{n} = {op}\n%r = and %a{n}, -256\n%r = and 0xfff0, %r\n{show}(%r)
                 %b = {op}\n%r = and %b, 15\n{show}(%r)\n{show}(%b)\n"
            )
        })
    };
    check(&on_edge_values(I32, &body(I32)));
    let program = on_edge_values(I64, &body(I64));
    check(&program);
    let code = lowered(&program);
    assert_eq!(code.drafts.iter().filter(|draft| draft.wide == 0xff00).count(), 5);
}

/// Each program ends with an access just past the end. The floats are signalling NaNs.
#[test]
fn every_access_keeps_its_bits_and_its_bounds() {
    let elements = Element::ALL.into_iter().filter(|&element| element != Element::Func);
    let cases = elements
        .flat_map(|element| [I32, I64].map(|ty| [(element, ty, false), (element, ty, true)]))
        .flatten();
    let programs = cases.flat_map(|(element, index_type, is_bytes)| {
        let (ty, view) = (element.loaded_type(index_type), if is_bytes { format!(".{element}") } else { "".into() });
        let (stored, offset, last) = if is_bytes { (Element::U8, " + 3", 13 - element.size()) } else { (element, "", 15) };
        let value = match ty {
            F64 => "0x7ff4000000000001:f64".into(),
            F32 => "0x7fa00001:f32".into(),
            _ => format!("-32642:{ty}"),
        };
        let show = format!("%r = load{view} @a[%i{offset}]\ncall @show_{ty}(%r)\n");
        let store = format!("store{view} @a[%i{offset}], %v\n");
        let (index, value) = (|at: &str| format!("%i = mov {at}:{index_type}\n"), format!("%v = mov {value}\n"));
        let (near, end) = (index("1"), index(&last.to_string()));
        let body = format!("{near}putc 32\n{value}{store}{show}{value}{end}{store}{end}{show}%i = sub %i, 1\nputc 32\n{show}{store}");
        let items = format!("{}array @a: [{stored}; 16..32]", showing());
        let beyond = [(last + 1).to_string(), "-1".into(), "-4".into()].map(|at| index(&at));
        beyond.map(|beyond| [&show, &store].map(|access| program(&items, &format!("{body}{beyond}{access}return"))))
    });
    let traps = |program: &Program| assert_eq!(fast(program).0, Ending::Trap("index out of range".into()));
    check_every_step(programs.flatten().inspect(traps), |work| work.has_array());
}

#[test]
fn no_sequence_has_two_handlers() {
    assert_eq!(SEQUENCES.iter().collect::<HashSet<_>>().len(), SEQUENCES.len());
}

#[test]
fn the_checker_refuses_each_kind_of_fault() {
    let items = "array @a: [i64; 4]
        func @f(%n: i64) -> i64 {\nswitch %n, deeper [0: done, 1: done, 2: done]
        deeper:\n%less = load @a[%n]\n%r = call @f(%less)\n%n = select %r, %n, 1\njump done\ndone:\nreturn %n\n}";
    let program = program(items, "call @f(3)\nreturn");
    let verdict = |action: Action, spoil: &dyn Fn(&mut Code, usize)| {
        let mut code = lowered(&program);
        let index = code.drafts.iter().position(|draft| draft.action == action).unwrap();
        spoil(&mut code, index);
        let alone = |draft: &Draft| fuse::choose_sequences(&[Step::new(draft.action, Input::Neither)])[0];
        let sequences: Vec<_> = code.drafts.iter().map(alone).collect();
        super::check::check(&code, &sequences, 1).err().map(|Malformed(_, rule)| rule)
    };
    let refuses =
        |action, rule, spoil: &dyn Fn(&mut Code, usize)| assert_eq!(verdict(action, spoil), Some(rule));
    assert_eq!(verdict(Action::Stop, &|_, _| {}), None);

    let (cells, jumps, next) =
        ("its cells exist", "it jumps to an op that has saved as much", "the next op has saved as much");
    let end = lowered(&program).cells.len() as u32;
    refuses(Action::Get64, cells, &|code, at| code.drafts[at].a = end);
    refuses(Action::Get64, cells, &|code, at| code.drafts[at].b = end);
    refuses(Action::Get64, cells, &|code, at| code.drafts[at].dst = end);
    refuses(Action::SelectWord, cells, &|code, at| code.drafts[at].wide = end.into());
    refuses(Action::Call1, cells, &|code, at| {
        code.drafts[at] = Draft { action: Action::Call2, wide: u64::from(end - 1) << 32, ..code.drafts[at] };
    });
    refuses(Action::Save1, cells, &|code, at| {
        code.drafts[at] = Draft { action: Action::SaveAll, number: end, ..code.drafts[at] };
    });
    refuses(Action::Get64, "its array exists", &|code, at| code.drafts[at].wide = 1);
    refuses(Action::Switch, "its table exists", &|code, at| code.drafts[at].wide = 1);
    refuses(Action::Restore1, "a table leads to an op with nothing saved", &|code, at| {
        code.tables[0][0] = at as u32
    });
    refuses(Action::Call1, jumps, &|code, at| code.drafts[at].number = code.drafts.len() as u32);
    refuses(Action::Call1, jumps, &|code, at| code.drafts[at].number = at as u32);
    refuses(Action::Restore1, jumps, &|code, at| code.drafts[at].action = Action::ReturnWord);
    refuses(Action::Restore1, next, &|code, at| code.drafts[at].action = Action::Restore2);
    refuses(Action::Stop, next, &|code, _| code.drafts.last_mut().unwrap().action = Action::CopyWord);
    refuses(Action::Stop, "the code starts with a call and a stop", &|code, at| {
        code.drafts[at].action = Action::ReturnWord
    });
    refuses(Action::Stop, "a jump comes soon enough", &|code, at| {
        code.drafts
            .extend([Draft::new(Action::CopyWord, 0, &[]); MAX_RUN + 1].into_iter().chain([code.drafts[at]]));
    });

    let mut code = lowered(&program);
    let mut sequences = fuse::choose_sequences(&accumulate::choose_steps(&mut code));
    sequences.swap(0, 1);
    assert_eq!(super::check::check(&code, &sequences, 1), Err(Malformed(0, "its handler is for it")));
}

/// Where a handler's last call is no jump, as in a build without optimisation, each op takes stack.
#[test]
fn no_op_piles_up_on_the_native_stack() {
    let binary =
        binary_ops().map(|(op, ty)| format!("%to_{} = {} %{ty}, %{ty}\n", op.result_type(ty), op.name()));
    let unary = unary_ops().map(|(op, ty)| format!("%to_{} = {} %{ty}\n", op.result_type(ty), op.name()));
    let others = [
        "%to_f64 = select %i64, %f64, 0.5\n",
        "%sum = add %i64, 1\n%sum = and %sum, 7\n",
        "%to_i64 = load @array[%i64]\nstore @array[%i64], 1\n",
        "%to_i64 = load @global\nstore @global, %i64\n",
        "%to_i64 = getc\nputc 46\nputf %f64\n",
        "%to_f64 = call @sin(%f64)\n",
        "%to_f64 = call @hypot(%f64, %f64)\n",
        "call @down(2)\n",
        "%to_i64 = call %func(2) -> i64\n",
        "%to_i64 = grow @array, 1\nfill @array[0], 1, 2\ncopy @array[0], @array[1], 2\n",
    ];
    let items =
        "array @array: [i64; 4]\nglobal @global: i64\nextern @sin(f64) -> f64\nextern @hypot(f64, f64) -> f64
        func @down(%n: i64) -> i64 {\nswitch %n, deeper [0: done, -1: done, -2: done]
        deeper:\n%less = sub %n, 1\n%r = call @down(%less)\n%n = add %n, %r\njump done\ndone:\nreturn %n\n}";
    for ops in binary.chain(unary).chain(others.map(String::from)) {
        let (start, straight) = (
            "%i64 = mov 3\n%f64 = mov 2.5\n%i32 = mov 3:i32\n%f32 = mov 2.5:f32\n%func = mov @down\njump loop",
            ops.repeat(1000),
        );
        let repeat = "%round = add %round, 1\n%more = lt %round, 5000\nbranch %more, loop, done";
        let program = program(items, &format!("{start}\nloop:\n{ops}{repeat}\ndone:\n{straight}exit 7"));
        let small = std::thread::Builder::new().stack_size(128 << 10);
        assert_eq!(small.spawn(move || fast(&program).0).unwrap().join().unwrap(), Ending::Exit(7), "{ops}");
    }
}

#[test]
fn an_accumulator_is_trusted_only_if_all_ways_agree() {
    let joined = |on_one_way: &str| {
        let body = format!(
            "%c = getc\n%a = mov 1.5\nbranch %c, one, join\none:\n{on_one_way}\njump join
             join:\n%r = fneg %a\nputf %r\nreturn"
        );
        let program = program("", &body);
        assert_eq!(check(&program).pop(), Some('0'));
        steps(&program).into_iter().find(|step| step.action() == Action::FNeg).unwrap().input()
    };
    assert_eq!(joined("%a = mov 4.0"), Input::A);
    assert_eq!(joined("%b = mov 4.0"), Input::Neither);
}

#[test]
fn an_increment_stays_behind_its_branch_if_the_counter_is_read_after_the_loop() {
    let body = "jump loop\nloop:\n%more = flt %i, 3.0\nbranch %more, next, done
        next:\n%i = fadd %i, 1.0\njump loop\ndone:\nputf %i\nreturn";
    assert_eq!(check(&program("", body)), "3.000000");
}

#[test]
fn a_function_passes_its_own_parameters_to_itself_in_any_order() {
    for count in 1..8 {
        for shift in 0..count {
            let params = each(count, "", |n| format!("%p{n}: i64, "));
            let args = each(count, "", |n| format!("%p{}, ", (n + shift) % count));
            let show = each(count, "", |n| format!("putc %p{n}\n"));
            let function = format!(
                "func @f({params}%depth: i64) {{\nbranch %depth, deeper, done
                 deeper:\n%depth = sub %depth, 1\ncall @f({args}%depth)\njump done\ndone:\n{show}return\n}}"
            );
            check(&program(
                &function,
                &format!("call @f({}3)\nreturn", each(count, "", |n| format!("{}, ", 97 + n))),
            ));
        }
    }
}

#[test]
fn lists_of_saved_registers_do_not_grow_with_the_square_of_a_function() {
    let count = 2000;
    let calls = each(count, "", |n| format!("%v{n} = call @f(0, {n})\n"));
    let sum = each(count, "", |n| format!("%value = mul %value, 3\n%value = add %value, %v{n}\n"));
    let function = format!(
        "func @f(%deeper: i64, %value: i64) -> i64 {{\nbranch %deeper, many, done
         many:\n{calls}{sum}jump done\ndone:\nreturn %value\n}}"
    );
    let program =
        program(&function, "%r = call @f(1, 5)\n%r = and %r, 0xffffffff\n%f = itof %r\nputf %f\nreturn");
    check(&program);
    let steps = steps(&program);
    assert!(steps.contains(&Step::new(Action::SaveAll, Input::Neither)));
    assert!(steps.len() < 120 * count, "{}", steps.len());
}

#[test]
fn a_switch_finds_dense_sparse_and_extreme_keys() {
    let keys: Vec<i64> =
        [i64::MIN, i64::MIN + 1, i64::MIN + 3, -5000, 70_000, 1 << 40, i64::MAX - 2, i64::MAX]
            .into_iter()
            .chain((-6..40).step_by(3))
            .collect();
    for count in 0..=keys.len() {
        let cases = each(count, ", ", |n| format!("{}: case{n}", keys[n]));
        let blocks = each(count, "", |n| format!("case{n}:\nputc {}\nreturn\n", 65 + n));
        let function =
            format!("func @f(%k: i64) {{\nswitch %k, other [{cases}]\n{blocks}other:\nputc 46\nreturn\n}}");
        let near = keys.iter().flat_map(|key| [-1, 0, 1, 1 << 32].map(|offset| key.wrapping_add(offset)));
        check(&program(
            &function,
            &(near.map(|key| format!("call @f({key})\n")).collect::<String>() + "return"),
        ));
    }
}

#[test]
fn a_switch_on_32_bits_finds_keys_on_both_sides_of_zero() {
    let function = "func @f(%k: i32) {\nswitch %k, other [-2: a, -1: b, 1: a, 2: b]
        a:\nputc 97\nreturn\nb:\nputc 98\nreturn\nother:\nputc 46\nreturn\n}";
    let calls = each(7, "", |n| format!("call @f({})\n", n as i32 - 3));
    assert_eq!(check(&program(function, &(calls + "return"))), ".ab.ab.");
}

#[test]
fn registers_last_through_recursion_that_only_a_reference_or_a_tail_call_closes() {
    for back in ["%r, %s = call %f(%n) -> (i64, f64)\nreturn %r, %s", "tailcall %f(%n)", "tailcall @walk(%n)"]
    {
        let items = format!(
            "global @next: func = @walk
             func @back(%n: i64) -> (i64, f64) {{\n%f = load @next\n{back}\n}}
             func @walk(%n: i64) -> (i64, f64) {{\nbranch %n, deeper, done\ndone:\nreturn 0, 0.5
             deeper:\n%less = sub %n, 1\n%sum, %half = call @back(%less)\n%sum = add %sum, %n
             %half = fadd %half, %half\nreturn %sum, %half\n}}"
        );
        let main = "%sum, %half = call @walk(10)\nputc %sum\nputf %half\nreturn";
        assert_eq!(check(&program(&items, main)), "7512.000000");
    }
}

#[test]
fn a_tail_call_passes_parameters_round_in_a_circle() {
    let items =
        "func @f(%a: i64, %b: i64, %x: f64, %y: f64, %n: i64) {\nputc %a\nputf %x\nbranch %n, more, done
        more:\n%n = sub %n, 1\ntailcall @f(%b, %a, %y, %x, %n)\ndone:\nreturn\n}";
    assert_eq!(check(&program(items, "tailcall @f(97, 98, 1.0, 2.0, 2)")), "a1.000000b2.000000a1.000000");
}
