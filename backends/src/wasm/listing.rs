//! The module as text, with the function and the place that each line comes from.

use anyhow::Result;
use kir::ir::{Loc, Module};

use super::encode::encode;
use super::runtime::Host;
use crate::{ListedLine, Listing};

pub fn listing(program: &Module) -> Result<Listing> {
    let (encoded, mut text) = (encode(program, Host::Wasi)?, String::new());
    // The program's functions are the first that the module defines.
    let (mut functions, mut function) = (program.functions.indices(), None);
    let lines =
        wasmprinter::Config::new().offsets_and_lines(&encoded.bytes, &mut text)?.map(|(offset, line)| {
            let line = line.trim_end();
            if line.starts_with("  (") || line == ")" {
                function = line.starts_with("  (func ").then(|| functions.next()).flatten();
            }
            let begun = encoded.locs.partition_point(|&(start, _)| Some(start as u64) <= offset);
            let loc = encoded.locs[..begun].last().map_or(Loc::NONE, |&(_, loc)| loc);
            ListedLine { text: line.into(), loc, function }
        });
    Ok(Listing { kind: "wat", lines: lines.collect() })
}
