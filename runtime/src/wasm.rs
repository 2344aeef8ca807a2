//! What the `wasm` target puts into a module, and around it.

pub const LIBRARY: &str = concat!(include_str!("../wasm/library.kir"), include_str!("../wasm/arrays.kir"));

/// Makes a script for Node an executable. To JavaScript its second line is a string and a comment. The shell
/// finds the signals that are ignored, since it cannot trap those, and gives their names to the script.
pub const LAUNCHER: &str = concat!(
    "#!/bin/sh\n\":\" //; all=; for s in INT TERM HUP; do ignored=SIG$s; trap ignored= $s; kill -$s $$; ",
    "trap '' $s; trap - $s; all=$all$ignored; done; KIR_IGNORED=$all exec node -- \"$0\" \"$@\"\n"
);

/// Runs a module. Node's script and the page's both start with it.
pub const HOST_JS: &str = concat!(include_str!("../wasm/host.js"), "\n", include_str!("../wasm/system.js"));
pub const NODE_JS: &str = concat!(include_str!("../wasm/files.js"), "\n", include_str!("../wasm/node.js"));
pub const PAGE_JS: &str = include_str!("../wasm/page.js");

/// Has the placeholders `{{title}}` and `{{script}}`.
pub const PAGE_HTML: &str = include_str!("../wasm/page.html");
