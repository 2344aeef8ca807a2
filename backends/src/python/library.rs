//! A library as a module with the class `Instance`, whose members have types.

use kir::ir::Type;

use super::spelling::KEYWORDS;
use crate::source::interface::{Interface, Member, snake_case};
use crate::source::literal::text;
use crate::source::{self, Lines, Members, Unit};

/// What a member must not hide from the class, or from whoever uses the module.
const TAKEN: &str = "Instance Trap bytearray close dict exports float int str tuple types typing";

/// To a library's user an integer has a sign, and any number will do for a float.
pub(super) const MEMBERS: Members = Members {
    quote: text,
    from_user: |ty| {
        ["index($a) & 0xffffffffffffffff", "$a * 1.0", "index($a) & 0xffffffff", "to_f32($a * 1.0)"]
            [ty as usize]
    },
    to_user: |ty| ["signed($a, 64)", "$a", "signed($a, 32)", "$a"][ty as usize],
    functions: ["(lambda $a: $b)", "(lambda $a: (lambda $c: $d)($b))", "(lambda $a: (lambda $c: ($d))(*$b))"],
    import: "$a = (lambda supplied: $b)(find_import(_imports, $c, $d))",
    function: "_exports[$a] = guarded($b)",
    bytes: "_exports[$a] = $b",
};

pub(super) fn end_of_code(unit: &Unit) -> String {
    let start = unit.module.initialiser().map(|id| format!("guarded({})()\n", unit.names.functions[id]));
    format!("connect(*_streams)\n{}return close_files", start.unwrap_or_default())
}

const CLASS: &str = r#"

# Each instance runs in a copy of the module's names as they are here, where no member hides a built-in.
_names = dict(globals())


class Instance:
    """Has its own globals and arrays. `exports` has its members by the names that the module gave them."""

    def __init__(
        self,
        imports: "typing.Mapping[str, typing.Mapping[str, typing.Callable[..., object]]] | None" = None,
        stdin: "typing.BinaryIO | None" = None,
        stdout: "typing.BinaryIO | None" = None,
        stderr: "typing.BinaryIO | None" = None,
    ) -> None:
        self.exports: dict[str, typing.Any] = {}
        make = types.FunctionType(_instantiate.__code__, dict(_names))
        self._close_files = make(imports, (stdin, stdout, stderr), self.exports)"#;

const CLOSING: &str = r#"
    def close(self) -> None:
        """Closes the files that it has open, as collecting it does."""
        self._close_files()"#;

fn type_name(ty: Type) -> &'static str {
    if ty.is_int() { "int" } else { "float" }
}

pub(super) fn around(unit: &Unit, code: Lines) -> Lines {
    let is_taken = |name: &str| source::has_word(TAKEN, name) || source::has_word(KEYWORDS, name);
    let (Interface { imports, functions, bytes }, mut out) =
        (Interface::of(unit, snake_case, is_taken), Lines::default());
    out.add("@typing.no_type_check\ndef _instantiate(_imports, _streams, _exports):");
    out.append(code.indented("    "));
    out.add(CLASS);
    for Member { identifier, text: name, .. } in &bytes {
        out.add(format!("        self.{identifier}: bytearray = self.exports[{}]", text(name)));
    }
    out.add(CLOSING);
    for member @ Member { identifier, text: name, signature, .. } in &functions {
        let results = match signature.results[..] {
            [] => "None".into(),
            [only] => type_name(only).into(),
            ref several => {
                format!("tuple[{}]", Vec::from_iter(several.iter().map(|&ty| type_name(ty))).join(", "))
            }
        };
        let params = member.params(|name, ty| format!("{name}: {}", type_name(ty)));
        out.add(format!(
            "\n    def {identifier}(self{}{params}) -> {results}:",
            if params.is_empty() { "" } else { ", " }
        ));
        out.add(format!("        call: typing.Callable[..., {results}] = self.exports[{}]", text(name)));
        out.add(format!("        return call({})", member.args()));
    }
    if imports.is_empty() {
        out.add("\n\n_shared = Instance()");
        functions
            .iter()
            .chain(&bytes)
            .for_each(|Member { identifier, .. }| out.add(format!("{identifier} = _shared.{identifier}")));
    }
    out
}
