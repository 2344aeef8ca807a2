//! The line map of LLVM's IR. Only LLVM can print that, and it says where an instruction came from in no
//! other way than by debug information, which is read here and then left out.

use std::collections::HashMap;

use kir::ir::{FuncId, Loc, Module};
use kir_backends::{ListedLine, Listing};

use super::line::leading_number;

/// `code` was made from `module`.
pub fn listing(code: &str, module: &Module) -> Listing {
    // `!dbg !N` names a node of metadata, and those are listed at the end.
    let nodes = code.lines().filter_map(|line| line.strip_prefix('!')?.split_once(" = "));
    let nodes: HashMap<u32, &str> =
        nodes.filter_map(|(number, node)| Some((number.parse().ok()?, node))).collect();
    let functions: HashMap<&str, FuncId> =
        module.functions.iter_enumerated().map(|(id, function)| (function.name.as_str(), id)).collect();

    let (mut lines, mut function) = (Vec::new(), None);
    for line in code.lines().filter(|line| !line.starts_with('!') && !line.trim_start().starts_with("#dbg_"))
    {
        let (text, rest) = line.rsplit_once(" !dbg !").unwrap_or((line, ""));
        let node = leading_number(rest).and_then(|number| nodes.get(&number)).copied().unwrap_or_default();
        // The runtime has no debug information, and its `main` is not the program's.
        if let Some(name) = defined(text).filter(|_| !node.is_empty()) {
            function = functions.get(name).copied();
        }
        let text = match rest {
            "" => text.into(),
            _ if rest.ends_with('{') => format!("{text} {{"),
            _ => text.trim_end_matches(',').into(),
        };
        let loc = Loc {
            line: node.split_once("line: ").and_then(|(_, line)| leading_number(line)).unwrap_or(0),
            column: 0,
        };
        lines.push(ListedLine { text, loc, function });
        function = function.filter(|_| line != "}");
    }
    Listing { kind: "ll", lines }
}

/// The name in KIR, if a function starts on this line.
fn defined(line: &str) -> Option<&str> {
    let symbol = line.strip_prefix("define ")?.split_once('@')?.1.split_once('(')?.0.trim_matches('"');
    Some(symbol.strip_prefix("k.").unwrap_or(symbol))
}
