//! The `java` target: one file for Java 17 or later, in which the program's items are members of the class `Code`.

mod spelling;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::{Form, Limits, Tables};
use kir_runtime::java::{FILE, LAUNCHER, TRAP, prelude};

use self::spelling::{KEYWORDS, MAX_STRING_BYTES, element_name, result_name, type_name};
use crate::source::interface::{Naming, camel_case};
use crate::source::{self, Classes, Declarations, Lines, Maker, NamedArray, Script, Unit, literal};
use crate::{Options, Usage};

/// HotSpot compiles no method of over 8,000 bytes, and an instruction takes about five.
const LIMITS: Limits = Limits { params: 50, results: 20, size: 1200, ..Limits::NONE };

/// `javac` is done before the slower of HotSpot's compilers could pay. A sum of strings is made without a bootstrap.
const JAVAC: &str = "-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -J-XX:-UsePerfData -J-Xss64m
    -proc:none -g:none -XDstringConcat=inline -cp . -d program program.java";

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

/// A class has 65,535 constants, and 64 kB of code to set its fields.
const CLASSES: Classes = Classes {
    max_constants: 45_000,
    max_fields: 2000,
    owner: "_part$a.",
    around: ["\nfinal _Part$a _part$a = new _Part$a();\n\nfinal class _Part$a {", "}"],
};

/// Each takes up to six of the constants of one class.
const MAX_MEMBERS: usize = 10_000;

/// The methods that every instance has.
const TAKEN: &str = "clone close equals finalize getClass hashCode notify notifyAll toString wait";

const DECLARATIONS: Declarations = Declarations {
    element: element_name,
    global: "$b $a = $c;",
    array: |_, name @ NamedArray { item: Array { element, len, max_len, .. }, .. }| {
        format!("final Elements {name} = new Elements({}.class, {len}, {max_len}L);", element_name(*element))
    },
    row: |_| Some("{ put($a, $b, $c); }"),
    row_bytes: MAX_STRING_BYTES,
    param: "$b $a",
    results: result_name,
    head: "$b $a($c) {",
    start: |_, _, function| {
        let zeroed = |names: Vec<&str>| literal::list(names.iter().map(|name| format!("{name} = 0")));
        function.locals_by_type().map(|(ty, names)| format!("{} {};", type_name(ty), zeroed(names))).collect()
    },
    naming: Naming { style: camel_case, taken: &[TAKEN, KEYWORDS], quote: |_| String::new() },
    files: |is_library| prelude(is_library).into(),
    imported: |line| line.strip_prefix("import ")?.rsplit('.').next(),
};

fn file(unit: &mut Unit, options: &Options) -> Result<Lines> {
    let class = options.library.as_deref().unwrap_or("Library");
    ensure!(
        !is_needed(class),
        Usage(format!("the class cannot be called `{class}`, which its own file needs; choose another OUT"))
    );
    let members = CLASSES.members(&DECLARATIONS, unit);

    let results = unit.module.functions.iter().map(|function| function.results.clone());
    let lists = results.filter(|results| results.len() > 1);
    let record = |results| DECLARATIONS.of_signature(&Signature { params: Types::new(), results });
    let mut blanks = DECLARATIONS.blanks(unit);
    let count = blanks.lists["functions"].len() + blanks.lists["imports"].len();
    ensure!(
        unit.module.entry.is_some() || count <= MAX_MEMBERS,
        "a class takes {MAX_MEMBERS} imports and exports, not {count}; choose some with --export"
    );
    blanks.lists.insert("records", BTreeSet::from_iter(lists).into_iter().map(record).collect());
    // A public class must have the name of its file.
    let access = if options.library.is_some() { "public " } else { "" };
    blanks.fields = vec![
        ("class", class.into()),
        ("access", access.into()),
        ("trap", TRAP.replace("final class", "static final class").replace('\n', "\n  ").trim_end().into()),
    ];
    Ok(DECLARATIONS.file(unit, FILE, &blanks, [("members", members)]))
}

/// The classes of numbers and the records of results are named after types.
fn is_needed(class: &str) -> bool {
    let lines = prelude(true).into_iter().chain([FILE]).flat_map(str::lines);
    let mut code = lines
        .filter(|line| !["/*", "//", "abstract "].iter().any(|mark| line.contains(mark)))
        .flat_map(source::words);
    let rest = ["Int", "Long", "Float", "Double"]
        .iter()
        .fold(class.to_string(), |rest, word| rest.replace(word, ""));
    rest.is_empty()
        || source::has_word(KEYWORDS, class)
        || class.starts_with(char::is_uppercase) && code.any(|word| word == class)
}
