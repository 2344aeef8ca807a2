//! The `go` target: one file for Go 1.19 or later, in which the program's data are members of a `machine`.

mod spelling;

use anyhow::Result;
use kir::host::Platform;
use kir::ir::*;
use kir::legalise::{Form, Limits, Tables};
use kir_runtime::go::{FILE, prelude};

use self::spelling::{KEYWORDS, element_name, type_name};
use crate::Options;
use crate::source::interface::{Naming, camel_case, capitalised};
use crate::source::literal::{self, list};
use crate::source::{self, Declarations, Definition, Lines, Maker, Script, Unit};

/// Go's compiler takes time for the square of a function's size.
const LIMITS: Limits = Limits { size: 8000, ..Limits::NONE };

pub const GO: Script = Script {
    summary: "Go 1.19 or later",
    kind: "go",
    tools: &[["go", "golang-go"]],
    maker: Maker::Compiler("build -trimpath -gcflags=-dwarf=false -ldflags=-w -o program program.go"),
    language: &spelling::LANGUAGE,
    // Go 1.19 can crash or hang on a cycle with several ways in.
    takes: |usual| {
        usual.with([Form::PutF]).with_tables(Tables::SHORT_KEYS).with_limits(LIMITS).storing_narrow()
    },
    platform: Platform::Prelude,
    write: file,
    declare: None,
};

/// What every instance has, and then the methods of which `go vet` expects other types.
const TAKEN: &str =
    "Close Stdin Stdout Stderr Streams As Format GobDecode GobEncode Is MarshalJSON MarshalXML ReadByte
    ReadFrom ReadRune Scan Seek UnmarshalJSON UnmarshalXML UnreadByte UnreadRune Unwrap WriteByte WriteTo";

const DECLARATIONS: Declarations = Declarations {
    element: element_name,
    global: "$a = $c",
    array: |_, array| format!("{array} = make([]{}, {})", element_name(array.item.element), array.item.len),
    row: |_| Some("put($a, $b, $c)"),
    row_bytes: 4096,
    param: "$a $b",
    results: |results| {
        format!("{} ", literal::results(results, element_name, ["", "($a)"])).trim_start().into()
    },
    head: "func $a($c) $b{",
    start,
    naming: Naming {
        style: |text| capitalised(&camel_case(text)),
        taken: &[TAKEN],
        quote: |text| literal::hex_string(text.as_bytes()),
    },
    files: |is_library| prelude(is_library).into(),
    imported: |line| line.strip_prefix("\t\"")?.rsplit('/').next(),
};

fn file(unit: &mut Unit, options: &Options) -> Result<Lines> {
    let (mut blanks, name) =
        (DECLARATIONS.blanks(unit), options.library.as_deref().unwrap_or("library").to_lowercase());
    let is_taken = source::has_word(KEYWORDS, &name) || source::has_word("documentation init main", &name);
    blanks.fields.push(("package", if is_taken { name + "lib" } else { name }));
    Ok(DECLARATIONS.file(unit, FILE, &blanks, DECLARATIONS.parts(unit)))
}

/// All variables are declared at the top, since a `goto` may not jump past a declaration.
fn start(unit: &Unit, id: FuncId, function: &Definition) -> Vec<String> {
    let frame = 128 + 16 * function.variables.len();
    let check = format!("if depth += {frame}; depth > maxDepth {{ panic(&Trap{{\"stack overflow\"}}) }}");
    let declared =
        function.locals_by_type().map(|(ty, names)| format!("var {} {}", list(names), type_name(ty)));
    let unread = function.params_and_locals().1.iter().filter(|local| !local.is_read);
    unit.is_recursive(id)
        .then_some(check)
        .into_iter()
        .chain(declared)
        .chain(unread.map(|local| format!("_ = {}", local.name)))
        .collect()
}
