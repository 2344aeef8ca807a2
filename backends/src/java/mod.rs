//! The `java` target: one file for Java 17 or later, in which the program's items are members of the class `Code`.

mod classes;
mod library;
mod spelling;

use std::collections::BTreeSet;

use anyhow::Result;
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::{Form, Limits, Tables};
use kir_runtime::java::{LAUNCHER, TRAP, prelude};

use self::classes::{Classes, ROW};
use self::spelling::{element_name, result_name, type_name};
use crate::Options;
use crate::source::literal::list;
use crate::source::{self, Definition, Lines, Maker, Script, Unit};

/// HotSpot compiles no method of over 8,000 bytes, and an instruction takes about five.
const LIMITS: Limits = Limits { params: 50, results: 20, size: 1200, ..Limits::NONE };

/// `javac` is done before the slower of HotSpot's compilers could pay. A sum of strings is made without a bootstrap.
const JAVAC: &[&str] = &[
    "-J-XX:TieredStopAtLevel=1",
    "-J-XX:+UseSerialGC",
    "-J-XX:-UsePerfData",
    "-J-Xss64m",
    "-proc:none",
    "-g:none",
    "-XDstringConcat=inline",
    "-cp",
    ".",
    "-d",
    "program",
    "program.java",
];

pub const JAVA: Script = Script {
    summary: "Java 17 or later",
    kind: "java",
    tools: &[["javac", "default-jdk-headless"], ["java", "default-jre-headless"]],
    maker: Maker::Jar(JAVAC, LAUNCHER),
    language: &spelling::LANGUAGE,
    takes: |usual| {
        usual
            .with([Form::Select, Form::PutF])
            .with_tables(Tables::SHORT_KEYS)
            .with_limits(LIMITS)
            .storing_narrow()
            .counting_short()
            .inlining_up_to(100)
    },
    platform: Platform::Prelude,
    write: file,
    declare: None,
};

fn file(unit: &mut Unit, options: &Options) -> Result<Lines> {
    let classes = Classes::assign(unit);
    let (module, mut own, mut inner) = (unit.module, Lines::default(), Lines::default());
    match module.entry {
        Some(id) => {
            own.add("public static void main(String[] arguments) {\n  Code.launch(arguments);\n}\n");
            inner.add(format!("void enter() {{\n  {}();\n}}\n", unit.names.functions[id]));
        }
        None => library::write(unit, library::name(options), &mut own, &mut inner),
    }
    inner.append(classes.write(|item, name, out| declare(unit, item, name, out)));
    let lists =
        module.functions.iter().map(|function| &function.results[..]).filter(|results| results.len() > 1);
    for results in BTreeSet::from_iter(lists) {
        let fields =
            list(results.iter().enumerate().map(|(index, &ty)| format!("{} r{index}", type_name(ty))));
        own.add(format!("public record {}({fields}) {{}}\n", result_name(results)));
    }
    own.add(TRAP.replace("final class", "static final class"));
    inner.end_paragraph();

    // The prelude must also have what the class around it uses.
    let (mut file, mut both) = (Lines::default(), Lines::default());
    own.texts().chain(inner.texts()).for_each(|line| both.add(line));
    let needed = unit.prelude_for(&both);
    let code = || needed.texts().chain(own.texts());
    source::imports(&prelude(module.entry.is_none()), code(), |line| {
        line.strip_prefix("import ")?.rsplit('.').next()
    })
    .into_iter()
    .for_each(|line| file.add(line));
    file.add(format!(
        "\n{} {{",
        if module.entry.is_some() { "final class Main".into() } else { library::head(options, code())? }
    ));
    file.append(own.indented("  "));
    file.add("  // Code that lies too deep becomes a switch, whose cases run on into each other.");
    file.add("  @SuppressWarnings(\"fallthrough\")\n  private static final class Code {");
    file.append(needed.indented("  "));
    file.append(inner.indented("    "));
    file.add("  }\n}");
    Ok(file)
}

/// `name` is the item's within its class. A row of an array's initial bytes comes as the array and its offset.
fn declare(unit: &Unit, (item, row): (Item, Option<usize>), name: &str, out: &mut Lines) {
    match (item, row) {
        (Item::Global(id), _) => {
            let initial = unit.module.globals[id].initial;
            out.add(format!("{} {name} = {};", type_name(initial.ty()), unit.constant(initial)));
        }
        (Item::Array(id), None) => {
            let Array { element, len, max_len, .. } = unit.module.arrays[id];
            out.add(format!(
                "final Elements {name} = new Elements({}.class, {len}, {max_len}L);",
                element_name(element)
            ));
        }
        (Item::Array(id), Some(at)) => {
            let Array { element, initial, .. } = &unit.module.arrays[id];
            let bytes = unit.string(&initial[at..initial.len().min(at + ROW)]);
            out.add(format!("{{ put({name}, {}, {bytes}); }}", at / element.size()));
        }
        (Item::Func(id), _) => {
            let function = Definition::new(unit, id);
            let mut start = Vec::new();
            for ty in Type::ALL {
                let locals = function.params_and_locals().1.iter().filter(|local| local.ty == ty);
                let names = list(locals.map(|local| format!("{} = 0", local.name)));
                start.extend((!names.is_empty()).then(|| format!("{} {names};", type_name(ty))));
            }
            let params = list(function.params(|param| format!("{} {}", type_name(param.ty), param.name)));
            out.end_paragraph();
            function.write(
                &format!("{} {name}({params}) {{", result_name(&unit.module.functions[id].results)),
                &start,
                &[],
                out,
            );
        }
        (Item::Extern(_), _) => unreachable!("an extern is part of the prelude or of the library"),
    }
}
