//! A library as a package with the type `Instance`, whose methods give a trap as an error.

use super::spelling::{KEYWORDS, field, type_name};
use crate::Options;
use crate::source::interface::{Interface, Member, camel_case, capitalised};
use crate::source::literal::hex_string;
use crate::source::{self, Lines, Unit};

/// `go vet` expects other types of methods with the names in the second line.
const TAKEN: &str = "Close Stdin Stdout Stderr Streams
    As Format GobDecode GobEncode Is MarshalJSON MarshalXML ReadByte ReadFrom ReadRune Scan Seek UnmarshalJSON UnmarshalXML
    UnreadByte UnreadRune Unwrap WriteByte WriteTo";

const INSTANCE: &str = "}

// Instance has its own globals and arrays. One goroutine at a time may use it.
type Instance struct {
	*Streams
	m *machine
}

// Close closes the files that the instance has open, as collecting it does.
func (i *Instance) Close() error { return i.m.closeFiles() }

// New makes an instance, whose streams are at first those of the process.
func New(imports Imports) (instance *Instance, err error) {";

pub(super) fn package(options: &Options) -> String {
    let name = options.library.as_deref().unwrap_or("library").to_lowercase();
    if source::has_word(KEYWORDS, &name) || name == "main" || name == "init" { name + "lib" } else { name }
}

/// The results and the error, with their types and without, and the assignment to the results.
fn results(member: &Member) -> [String; 3] {
    let all = member.signature.results.iter().enumerate();
    let typed: String = all.clone().map(|(index, &ty)| format!("r{index} {}, ", type_name(ty))).collect();
    let names: String = all.map(|(index, _)| format!("r{index}, ")).collect();
    let assignment = names.strip_suffix(", ").map(|names| format!("{names} = ")).unwrap_or_default();
    [typed, names, assignment]
}

fn params(member: &Member) -> String {
    member.params(|name, ty| format!("{name} {}", type_name(ty)))
}

fn after_comma(list: String) -> String {
    if list.is_empty() { list } else { format!(", {list}") }
}

pub(super) fn write(unit: &Unit, out: &mut Lines) {
    let Interface { imports, functions, bytes } =
        Interface::of(unit, |text| capitalised(&camel_case(text)), |name| source::has_word(TAKEN, name));
    out.add("// Imports are what the caller supplies. An error of one ends the call into the instance.\ntype Imports struct {");
    imports.iter().for_each(|it| {
        out.add(format!("\t{} func({}) ({}err error)", it.identifier, params(it), results(it)[0]))
    });
    out.add(INSTANCE);
    for Member { identifier, text, .. } in &imports {
        out.add(format!(
            "\tif imports.{identifier} == nil {{\n\t\treturn nil, missingImport({})\n\t}}",
            hex_string(text.as_bytes())
        ));
    }
    out.add("\tm := newMachine()\n\tm.imports = imports\n\tm.start(1)\n\tdefer m.leave(m.enter(), &err)");
    unit.module
        .initialiser()
        .into_iter()
        .for_each(|id| out.add(format!("\t{}(0)", unit.names.functions[id])));
    out.add("\treturn &Instance{&m.Streams, m}, nil\n}\n");
    for Member { identifier, item, .. } in &bytes {
        out.add(format!(
            "// {identifier} gives the bytes as they are now. The slice lasts until the next call."
        ));
        out.add(format!(
            "func (i *Instance) {identifier}() []byte {{ return i.{item}[:len(i.{item}):len(i.{item})] }}\n"
        ));
    }
    for member @ Member { identifier, text, item, .. } in &functions {
        let [typed, _, assignment] = results(member);
        out.add(format!("// {identifier} calls the export {}.", hex_string(text.as_bytes())));
        out.add(format!("func (i *Instance) {identifier}({}) ({typed}err error) {{", params(member)));
        out.add(format!(
            "\tdefer i.m.leave(i.m.enter(), &err)\n\t{assignment}i.{item}(i.m.depth{})\n\treturn\n}}\n",
            after_comma(member.args())
        ));
    }
    for member @ Member { identifier, item, .. } in &imports {
        let [typed, names, _] = results(member);
        out.add(format!(
            "func (m *machine) {}(depth int{}) ({}) {{",
            field(item),
            after_comma(params(member)),
            typed.trim_end_matches(", ")
        ));
        out.add(format!("\tm.beforeImport(depth)\n\t{names}err := m.imports.{identifier}({})\n\tm.afterImport(err)\n\treturn\n}}\n", member.args()));
    }
}
