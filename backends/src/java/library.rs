//! A library as a class, whose methods throw a trap as a `Trap`.

use anyhow::{Result, ensure};

use super::spelling::{KEYWORDS, result_name, type_name};
use crate::source::interface::{Interface, Member, camel_case};
use crate::source::{self, Lines, Unit};
use crate::{Options, Usage};

/// The methods that every instance has.
const TAKEN: &str = "clone close equals finalize getClass hashCode notify notifyAll toString wait";

const CAUGHT: &str = "catch (IndexOutOfBoundsException | ArithmeticException | StackOverflowError cause) {
    throw code.leaving(cause);
  } finally {
    code.flush();
  }";

pub(super) fn name(options: &Options) -> &str {
    options.library.as_deref().unwrap_or("Library")
}

/// A class is public only if we know that its file has the same name.
pub(super) fn head<'c>(options: &Options, code: impl Iterator<Item = &'c str>) -> Result<String> {
    let name = name(options);
    let is_own = |line: &&str| {
        line.trim_start().starts_with(['/', '*']) || line.starts_with(&format!("public {name}("))
    };
    let is_used = name.starts_with(char::is_uppercase)
        && code.filter(|line| !is_own(line)).flat_map(source::words).any(|word| word == name);
    let is_taken = is_used
        || source::has_word(KEYWORDS, name)
        || source::has_word("AutoCloseable Double Float Integer Long SuppressWarnings", name)
        || name.starts_with("Part");
    ensure!(
        !is_taken,
        Usage(format!(
            "the class cannot be called `{name}`, which Java or the library itself needs; choose another OUT"
        ))
    );
    Ok(format!(
        "{}final class {name} implements AutoCloseable",
        if options.library.is_some() { "public " } else { "" }
    ))
}

fn declaration(member: &Member, name: &str) -> String {
    let params = member.params(|name, ty| format!("{} {name}", type_name(ty)));
    format!("{} {name}({params})", result_name(&member.signature.results))
}

fn call(member: &Member, callee: &str) -> String {
    format!(
        "{}{callee}({});",
        if member.signature.results.is_empty() { "" } else { "return " },
        member.args()
    )
}

/// `own` is the public class, and `inner` is `Code`.
pub(super) fn write(unit: &Unit, name: &str, own: &mut Lines, inner: &mut Lines) {
    let is_taken = |name: &str| source::has_word(TAKEN, name) || source::has_word(KEYWORDS, name);
    let Interface { imports, functions, bytes } = Interface::of(unit, camel_case, is_taken);
    let (param, arg) = if imports.is_empty() { ("", "") } else { ("Imports imports, ", "imports, ") };
    own.add("private final Code code = new Code();\n");
    if !imports.is_empty() {
        own.add("/** What the caller supplies. An exception of one ends the call into the instance. */\npublic interface Imports {");
        imports.iter().for_each(|member| own.add(format!("  {};", declaration(member, &member.identifier))));
        own.add("}\n");
        inner.add("Imports imports;\n");
    }
    own.add(
        "/** Makes an instance, which has its own globals and arrays. One thread at a time may use it. */",
    );
    own.add(format!(
        "public {name}({}) {{\n  this({arg}System.in, System.out, System.err);\n}}\n",
        param.trim_end_matches(", ")
    ));
    own.add(format!("public {name}({param}InputStream in, OutputStream out, OutputStream err) {{\n  code.connect(in, out, err);"));
    (!imports.is_empty()).then(|| own.add("  code.imports = java.util.Objects.requireNonNull(imports);"));
    unit.module
        .initialiser()
        .into_iter()
        .for_each(|id| own.add(format!("  try {{\n    code.{}();\n  }} {CAUGHT}", unit.names.functions[id])));
    own.add("}\n\n/** Closes the files that it has open. */\n@Override\npublic void close() {\n  code.closeFiles();\n}\n");
    for Member { identifier, item, .. } in &bytes {
        own.add(
            "/** The bytes as they are now, in little-endian order. The buffer lasts until the next call. */",
        );
        own.add(format!("public ByteBuffer {identifier}() {{\n  return Code.lend(code.{item});\n}}\n"));
    }
    for member @ Member { identifier, item, .. } in &functions {
        own.add(format!(
            "public {} {{\n  try {{\n    {}\n  }} {CAUGHT}\n}}\n",
            declaration(member, identifier),
            call(member, &format!("code.{item}"))
        ));
    }
    for member @ Member { identifier, item, .. } in &imports {
        inner.add(format!(
            "{} {{\n  flush();\n  try {{\n    {}",
            declaration(member, item),
            call(member, &format!("imports.{identifier}"))
        ));
        inner.add("  } catch (RuntimeException error) {\n    throw foreign = error;\n  }\n}\n");
    }
}
