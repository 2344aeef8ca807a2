//! Backends choose instructions by what is constant and by what uses a result. The tables of edge
//! values in `tests/cases/kir/ops_*.kir` run with registers alone or are folded whole, so here each
//! row runs again with every mix of constant and unknown operands, and as a condition.

mod common;

use std::fmt::Write;

use common::{Folder, Run, kir, repo};
use kir::ir::{Const, InstKind, Module, Type};
use kir::ops::BinaryOp;

fn literal(value: Const) -> String {
    let mut text = String::new();
    kir::text::push_const(&mut text, &Default::default(), value);
    text
}

/// The calls in the table's `main`: an op, its operands, and last the result.
fn rows(table: &Module) -> Vec<(&str, Vec<Const>)> {
    let calls = table.functions[table.entry.unwrap()].insts().filter_map(|inst| match &inst.kind {
        InstKind::Call(call) => Some((
            table.functions[call.callee.as_func()?].name.as_str(),
            call.args().iter().map(|arg| arg.as_const().unwrap()).collect(),
        )),
        _ => None,
    });
    calls.collect()
}

/// Instructions that check one row in one form and print one dot. `%unknown` is true at run time.
fn check(name: &str, op: &str, values: &[Const], unknown_operands: usize, usage: &str) -> String {
    let (&wanted, operands) = values.split_last().unwrap();
    let mut code = String::new();
    let mut operand = |(index, &value): (usize, &Const)| {
        if unknown_operands >> index & 1 == 0 {
            return literal(value);
        }
        let other = if value.ty() == Type::I64 { "12345" } else { "12345.0" };
        writeln!(code, "%{name}.{index} = select %unknown, {}, {other}", literal(value)).unwrap();
        format!("%{name}.{index}")
    };
    let operands: Vec<_> = operands.iter().enumerate().map(&mut operand).collect();
    writeln!(code, "%{name} = {op} {}", operands.join(", ")).unwrap();
    let (if_true, if_false) = if wanted == Const::i64(0) { (33, 46) } else { (46, 33) };
    code + &match usage {
        "branch" => format!(
            "branch %{name}, {name}.t, {name}.f\n{name}.t: putc {if_true}\njump {name}\n{name}.f: putc {if_false}\njump {name}\n{name}:\n"
        ),
        "select" => format!("%{name}.c = select %{name}, {if_true}, {if_false}\nputc %{name}.c\n"),
        _ => format!("call @expect_{}(%{name}, {})\n", wanted.ty(), literal(wanted)),
    }
}

#[test]
fn every_row_holds_in_every_form() {
    let folder = Folder::new();
    for file in ["ops_float", "ops_integer", "ops_comparisons"] {
        let text = std::fs::read_to_string(repo(&format!("tests/cases/kir/{file}.kir"))).unwrap();
        let table = kir::parse(&text).unwrap();
        let (mut functions, mut calls, mut dots) = (String::new(), String::new(), String::new());
        for (row, (op, values)) in rows(&table).into_iter().enumerate() {
            let is_comparison = BinaryOp::from_name(op).is_some_and(BinaryOp::is_comparison);
            let usages = &["value", "branch", "select"][..if is_comparison { 3 } else { 1 }];
            functions += &format!("func @row{row}() {{\n");
            calls += &format!("call @row{row}()\nputc 10\n");
            for unknown_operands in 0..1 << (values.len() - 1) {
                for usage in usages {
                    // A fresh unknown, or value numbering would share one comparison among the usages.
                    functions += "%unknown = getc\n";
                    functions +=
                        &check(&format!("{usage}{unknown_operands}"), op, &values, unknown_operands, usage);
                    dots += ".";
                }
            }
            functions += "return\n}\n";
            dots += "\n";
        }
        let text = text.replace("entry @main", "entry @forms");
        folder
            .write(&format!("{file}.kir"), format!("{text}{functions}func @forms() {{\n{calls}return\n}}\n"));
        folder.write(&format!("{file}.out"), dots);
    }
    assert!(kir().arg("check").arg(folder.path()).succeeds().ends_with("3 passed, 0 failed\n"));
    kir().args(["check", "--targets", "x64", "--cpu", "baseline"]).arg(folder.path()).succeeds();
}
