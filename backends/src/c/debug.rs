//! What a debugger is to see of the C: the source's lines and names, and no runtime.

use kir::ir::Module;
use object::{Object, ObjectSection};

use super::file::{self, Style};
use crate::c_toolchain::{self, c_interface};
use crate::layout::Layout;
use crate::source::Lines;

/// Long enough that compilers put every name in the table of strings, and none among the other data.
const PREFIX: &str = "kir_named_";

/// The C that we compile ourselves under `-g`.
pub(super) fn write(module: &kir::Program, layout: Option<&Layout>, is_optimized: bool) -> String {
    let style = Style { keeps_lines: true, keeps_functions: is_optimized, prefix: PREFIX };
    marked(&file::write(module, layout, style), module, true)
}

/// The text, with a `#line` wherever the compiler would otherwise count wrong. What has no place of its own
/// counts as part of what came before.
///
/// `hides_runtime` puts all that comes before the first place on line 0, which a debugger steps over. Otherwise
/// it would look for those lines in a file that is gone. Line 0 is not standard C, so `emit` has none.
pub(super) fn marked(lines: &Lines, module: &Module, hides_runtime: bool) -> String {
    let (mut text, mut last) = (String::new(), None);
    for line in &lines.all {
        let own = module.locate(line.loc).unwrap_or((usize::MAX, line.loc));
        let place = Some((own.0, own.1.line)).filter(|_| line.loc.is_known());
        let mark =
            |number: u32, path: &str| format!("#line {number} {}\n", c_interface::string(path.as_bytes()));
        match (last, place.or(last)) {
            (_, None) if hides_runtime && text.is_empty() => {
                text += &mark(0, c_toolchain::source_path(module))
            }
            (_, None) if hides_runtime && !text.ends_with("\\\n") => text += "#line 0\n",
            (_, None) => {}
            (Some(last), Some((file, number))) if last == (file, number - 1) || line.text.is_empty() => {}
            (Some((last_file, _)), Some((file, number))) if last_file == file => {
                text += &format!("#line {number}\n")
            }
            (_, Some((file, number))) => {
                let path = module.sources.get(file).map(|source| source.path.as_str());
                text += &mark(number, path.filter(|path| !path.is_empty()).unwrap_or("<unknown>"));
            }
        }
        // An empty line needs no mark, but the compiler counts it.
        last =
            place.or(last.map(|(file, number)| (file, number.saturating_add(line.text.is_empty().into()))));
        text.extend([&line.text, "\n"]);
    }
    text
}

/// Takes the prefix off the names in the debug information of an ELF object. Each string is found by its
/// start, so a shorter one can take its place.
pub(super) fn restore_names(object: &mut [u8]) {
    let file = object::File::parse(&*object).ok();
    let Some((start, length)) = file.and_then(|file| file.section_by_name(".debug_str")?.file_range()) else {
        return;
    };
    for string in object[start as usize..][..length as usize].split_inclusive_mut(|&byte| byte == 0) {
        // The source's path is here too, and has a suffix.
        if string.starts_with(PREFIX.as_bytes()) && !string.contains(&b'.') {
            string.copy_within(PREFIX.len().., 0);
        }
    }
}
