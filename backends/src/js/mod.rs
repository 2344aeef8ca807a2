//! The `js` target: one script that runs under Node or in a page, or an ES module.

mod declarations;
mod spelling;

use anyhow::Result;
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::{Form, Limits};

use crate::source::interface::{Interface, snake_case};
use crate::source::literal::{self, hex_string, list, rows};
use crate::source::{Definition, Lines, Maker, Members, Script, Unit};
use crate::{Options, es_module};

/// V8 does not optimise a function of over 60 kB of bytecode.
const LIMITS: Limits = Limits { size: 5000, ..Limits::NONE };

pub const JS: Script = Script {
    summary: "JavaScript, for Node 18 or later and for browsers",
    kind: "js",
    tools: &[["node", "nodejs"]],
    maker: Maker::Launcher(kir_runtime::js::LAUNCHER),
    language: &spelling::LANGUAGE,
    takes: |usual| {
        usual.with([Form::Select]).with_limits(LIMITS).storing_narrow().in_halves().inlining_up_to(300)
    },
    platform: Platform::Wasi,
    write: file,
    declare: Some(declarations::write),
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
    let (module, mut code, mut file) = (unit.module, Lines::default(), Lines::default());
    let items = items(unit, &es_module::grants(grants).to_string()).indented("  ");
    if let Some(entry) = module.entry {
        file.add("function program(_isInWorker) {\n\"use strict\";\n");
        code.add("function _make(io, _surroundings) {");
        code.append(items);
        code.add(format!("  return {};\n}}\n", unit.names.functions[entry]));
        code.add("launch(program, _make, _isInWorker);\n}\n\nprogram(false);");
    } else {
        code.add(es_module::from_node(module, grants));
        code.add("\nexport default function instantiate(_imports, _streams) {");
        code.add("  const _own = new Instance(_imports, _streams, fs), { io, surroundings: _surroundings } = _own;");
        code.append(items);
        module
            .initialiser()
            .into_iter()
            .for_each(|id| code.add(format!("  _own.guarded({})();", unit.names.functions[id])));
        code.add("  return Object.fromEntries(_own.members);\n}\n");
        let Interface { imports, functions, bytes } = Interface::of(unit, snake_case, |_| false);
        let names = functions.iter().chain(&bytes).map(|member| member.text.as_str());
        code.add(es_module::members(names.filter(|_| imports.is_empty())));
    }
    file.append(unit.prelude_for(&code));
    file.append(code);
    Ok(file)
}

fn items(unit @ Unit { module, names, .. }: &Unit, grants: &str) -> Lines {
    let mut out = Lines::default();
    // Unlike `let`, a `var` is not checked at each use for whether it has its value yet.
    for (global, name) in module.globals.iter().zip(&names.globals) {
        out.add(format!("var {name} = {};", unit.constant(global.initial)));
    }
    for (array, name) in module.arrays.iter().zip(&names.arrays) {
        let kind = [
            "DataView",
            "Int8Array",
            "Uint16Array",
            "Int16Array",
            "Int32Array",
            "",
            "Float32Array",
            "Float64Array",
        ];
        let keyword = if array.can_grow() { "var" } else { "const" };
        out.add(format!("{keyword} {name} = allocate({}, {});", kind[array.element as usize], array.len));
        rows(&array.initial, 1024)
            .for_each(|(at, row)| out.add(format!("put({name}, {at}, {});", hex_string(row))));
    }
    let of_wasi = |(item, name): (&Extern, _)| {
        let call = format!("_wasi(\"{}\")", item.name.strip_prefix("wasi.")?);
        Some(format!(
            "const {name} = {};",
            MEMBERS.converting(&call, &item.signature(), [MEMBERS.to_user, MEMBERS.from_user])
        ))
    };
    let calls: Vec<_> = module.externs.iter().zip(&names.externs).filter_map(of_wasi).collect();
    (!calls.is_empty()).then(|| {
        out.add(format!("const _wasi = wasiFor(io, {grants}, _surroundings);\n{}", calls.join("\n")))
    });
    module.entry.is_none().then(|| MEMBERS.of_data(unit, &mut out));
    for id in module.functions.indices() {
        let function = Definition::new(unit, id);
        let (params, locals) = function.params_and_locals();
        // `_` holds a float while it is tested for NaN.
        let locals = list(locals.iter().map(|local| format!("{} = 0", local.name)).chain(["_".into()]));
        let head =
            format!("function {}({}) {{", names.functions[id], list(params.iter().map(|param| &param.name)));
        out.end_paragraph();
        function.write(&head, &[format!("let {locals};")], &[], &mut out);
        MEMBERS.of_function(unit, id, &mut out);
    }
    out
}
