//! The fast interpreter against the plain one, on programs that aim at its own mechanisms.

use std::collections::HashSet;

use kir::ir::Type::{self, F64, I64};
use kir::ops::{BinaryOp, UnaryOp};

use super::code::{Action, Input, Step};
use super::*;
use crate::interp::plain;

/// A program whose `@main` has this body, beside these items.
fn program(items: &str, main: &str) -> Program {
    let text = format!("kir 1\nentry @main\n{items}\nfunc @main() {{\n{main}\n}}\n");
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

fn steps(program: &Program) -> Vec<Step> {
    accumulate::choose_steps(&mut lower::lower(program, program.entry.unwrap()))
}

fn each(count: usize, separator: &str, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(separator)
}

/// The body of `@test(%x, %y)`, which applies `op` with each input, as a value and as each kind of branch.
fn binary_test(op: BinaryOp) -> String {
    let (name, ty, result) = (op.name(), op.operand_types()[0], op.result_type(kir::ir::Type::I64));
    let (add, one) = if ty == F64 { ("fadd", "1.0") } else { ("add", "1") };
    let mut body = String::new();
    for (n, operands) in ["%x, %y", "%held, %y", "%x, %held", "%held, %held"].iter().enumerate() {
        let hold = format!("%held = mov {}", if n == 1 { "%x" } else { "%y" });
        body += &format!("{hold}\n%result = {name} {operands}\ncall @show_{result}(%result)\n");
        if op.is_comparison() {
            body += &format!(
                "{hold}\n%if{n} = {name} {operands}\nbranch %if{n}, yes{n}, no{n}
                 no{n}:\nputc 45\njump yes{n}
                 yes{n}:\n%i = mov %x\n{hold}\n%for{n} = {name} {operands}\nbranch %for{n}, next{n}, done{n}
                 next{n}:\n%i = {add} %i, {one}\njump counted{n}
                 done{n}:\nputc 46\njump end{n}
                 counted{n}:\ncall @show_{ty}(%i)\njump end{n}
                 end{n}:\n"
            );
        }
    }
    body
}

fn unary_test(op: UnaryOp) -> String {
    let (name, show) = (op.name(), format!("call @show_{}(%result)", op.result_type(kir::ir::Type::I64)));
    format!("%result = {name} %x\n{show}\n%held = mov %y\n%result = {name} %held\n{show}\n")
}

/// Runs `body` on all pairs of edge values, with the zero last, since dividing by it ends the program.
fn on_edge_values(ty: Type, body: &str) -> Program {
    let values: &[&str] = match ty {
        F64 => &["nan", "inf", "-inf", "2.5", "-0.5", "7.0", "1e300", "-0.0", "0.0"],
        I64 => &["-9223372036854775808", "9223372036854775807", "-1", "3", "65", "0"],
        _ => unreachable!("only `kir 1` comes here"),
    };
    let calls = values.iter().flat_map(|y| values.iter().map(move |x| format!("call @test({x}, {y})\n")));
    let items = format!(
        "func @show_f64(%x: f64) {{\nputf %x\nputc 32\nreturn\n}}
         func @show_i64(%x: i64) {{\n%float = itof %x\nputf %float\n%low = and %x, 63\nputc %low\nreturn\n}}
         func @test(%x: {ty}, %y: {ty}) {{\n{body}return\n}}"
    );
    program(&items, &(calls.collect::<String>() + "return"))
}

#[test]
fn every_op_agrees_with_every_input() {
    let mut seen = HashSet::new();
    let binary = BinaryOp::ALL.iter().map(|&op| (op.operand_types()[0], binary_test(op)));
    for (ty, body) in binary.chain(UnaryOp::ALL.iter().map(|&op| (op.operand_types()[0], unary_test(op)))) {
        let program = on_edge_values(ty, &body);
        check(&program);
        seen.extend(steps(&program));
    }
    for &[step, ..] in fuse::SEQUENCES {
        if let Some(step @ Step(Action::Binary(_) | Action::Branch(_) | Action::Count(_), _)) = step {
            assert!(seen.contains(&step), "{step:?} has not been tried");
        }
    }
}

/// Where a handler's last call is no jump, as in a build without optimisation, each op takes stack.
#[test]
fn no_op_piles_up_on_the_native_stack() {
    let binary = BinaryOp::ALL.iter().map(|op| {
        let ty = op.operand_types()[0];
        format!("%to_{} = {} %{ty}, %{ty}\n", op.result_type(kir::ir::Type::I64), op.name())
    });
    let unary = UnaryOp::ALL.iter().map(|op| {
        format!("%to_{} = {} %{}\n", op.result_type(kir::ir::Type::I64), op.name(), op.operand_types()[0])
    });
    let others = [
        "%to_f64 = select %i64, %f64, 0.5\n",
        "%sum = add %i64, 1\n%sum = and %sum, 7\n",
        "%to_i64 = load @array[%i64]\nstore @array[%i64], 1\n",
        "%to_i64 = load @global\nstore @global, %i64\n",
        "%to_i64 = getc\nputc 46\nputf %f64\n",
        "%to_f64 = call @sin(%f64)\n",
        "%to_f64 = call @hypot(%f64, %f64)\n",
        "call @down(2)\n",
    ];
    let items =
        "array @array: [i64; 4]\nglobal @global: i64\nextern @sin(f64) -> f64\nextern @hypot(f64, f64) -> f64
        func @down(%n: i64) -> i64 {\nswitch %n, deeper [0: done, -1: done, -2: done]
        deeper:\n%less = sub %n, 1\n%r = call @down(%less)\n%n = add %n, %r\njump done\ndone:\nreturn %n\n}";
    for ops in binary.chain(unary).chain(others.map(String::from)) {
        let (start, straight) = ("%i64 = mov 3\n%f64 = mov 2.5\njump loop", ops.repeat(2000));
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
            "%a = mov 1.5\n%c = getc\nbranch %c, one, join\none:\n{on_one_way}\njump join
             join:\n%r = fneg %a\nputf %r\nreturn"
        );
        let program = program("", &body);
        assert_eq!(check(&program).pop(), Some('0'));
        steps(&program).into_iter().find(|step| step.0 == Action::Unary(UnaryOp::FNeg)).unwrap().1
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
    assert!(steps.contains(&Step(Action::SaveAll, Input::Neither)));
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
