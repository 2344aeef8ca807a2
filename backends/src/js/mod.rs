//! The `js` target: one script that runs under Node or in a page, or an ES module.

mod spelling;

use anyhow::Result;
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::{Form, Limits};
use kir_runtime::js::{FILE, LAUNCHER, TYPES};

use crate::source::interface::{Naming, snake_case};
use crate::source::literal::{self, list};
use crate::source::{Declarations, Lines, Maker, Members, Script, Unit};
use crate::{Options, es_module};

/// V8 does not optimise a function of over 60 kB of bytecode.
const LIMITS: Limits = Limits { size: 5000, ..Limits::NONE };

pub const JS: Script = Script {
    summary: "JavaScript, for Node 18 or later and for browsers",
    kind: "js",
    tools: &[["node", "nodejs"]],
    maker: Maker::Launcher(LAUNCHER),
    language: &spelling::LANGUAGE,
    takes: |usual| {
        usual.with([Form::Select]).with_limits(LIMITS).storing_narrow().in_halves().inlining_up_to(300)
    },
    platform: Platform::Wasi,
    write: file,
    declare: Some(types),
};

const KINDS: [&str; 8] =
    ["DataView", "Int8Array", "Uint16Array", "Int16Array", "Int32Array", "", "Float32Array", "Float64Array"];

const DECLARATIONS: Declarations = Declarations {
    element: |element| if element == Element::I64 { "bigint" } else { "number" },
    // Unlike `let`, a `var` is not checked at each use for whether it has its value yet.
    global: "var $a = $c;",
    array: |_, array| {
        let keyword = if array.item.can_grow() { "var" } else { "const" };
        format!("{keyword} {array} = allocate({}, {});", KINDS[array.item.element as usize], array.item.len)
    },
    row: |_| Some("put($a, $b, $c);"),
    row_bytes: 1024,
    param: "$a",
    results: |results| literal::results(results, DECLARATIONS.element, ["void", "[$a]"]),
    head: "function $a($c) {",
    // `_` holds a float while it is tested for NaN.
    start: |_, _, function| {
        vec![format!(
            "let {};",
            list(
                function
                    .params_and_locals()
                    .1
                    .iter()
                    .map(|local| format!("{} = 0", local.name))
                    .chain(["_".into()])
            )
        )]
    },
    naming: Naming { style: snake_case, taken: &[], quote: literal::text },
    files: |_| Vec::new(),
    imported: |_| None,
};

const MEMBERS: Members = Members {
    quote: literal::text,
    from_user: |ty| ["i64($a)", "+$a", "$a | 0", "Math.fround($a)"][ty as usize],
    to_user: |ty| ["BigInt($a)", "+$a", "$a", "+$a"][ty as usize],
    functions: [
        "($a) => void $b",
        "($a) => { const $c = $b; return $d; }",
        "($a) => { const [$c] = $b; return [$d]; }",
    ],
    import: "const $a = ((supplied) => $b)(_own.imported($c, $d));",
    function: "_own.members.push([$a, _own.guarded($b)]);",
    bytes: "_own.members.push([$a, { get bytes() { return $b.bytes; } }]);",
};

fn file(unit: &mut Unit, Options { grants, .. }: &Options) -> Result<Lines> {
    let of_wasi = |(item, name): (&Extern, &Name)| {
        let callee = format!("_wasi(\"{}\")", item.name.strip_prefix("wasi.")?);
        let function = MEMBERS.converting(&callee, &item.signature(), [MEMBERS.to_user, MEMBERS.from_user]);
        Some(vec![("item", name.to_string()), ("function", function)])
    };
    let (module, mut blanks) = (unit.module, DECLARATIONS.blanks(unit));
    blanks.lists.insert("wasi", module.externs.iter().zip(&unit.names.externs).filter_map(of_wasi).collect());
    blanks.lists.insert("shared", es_module::shared(&blanks));
    blanks.fields = vec![
        ("grants", es_module::grants(grants).to_string()),
        ("from_node", es_module::from_node(module, grants)),
    ];
    let parts = DECLARATIONS.parts(unit).into_iter().chain([("members", MEMBERS.of_all(unit))]);
    Ok(DECLARATIONS.file(unit, FILE, &blanks, parts))
}

fn types(unit: &Unit) -> Lines {
    let mut blanks = Declarations { param: "$a: $b", ..DECLARATIONS }.blanks(unit);
    blanks.lists.insert("shared", es_module::shared(&blanks));
    DECLARATIONS.file(unit, TYPES, &blanks, [])
}
