//! What the `js` target puts before a program.

/// Its files, in order.
pub fn prelude(is_library: bool) -> [&'static str; 9] {
    [
        include_str!("../js/system.js"),
        include_str!("../js/files.js"),
        include_str!("../js/node.js"),
        include_str!("../js/hosting.js"),
        include_str!("../js/prelude.js"),
        include_str!("../js/ops.js"),
        include_str!("../js/arrays.js"),
        include_str!("../js/wasi.js"),
        if is_library { include_str!("../js/library.js") } else { include_str!("../js/program.js") },
    ]
}

/// Makes a script for Node an executable. To JavaScript its second line is a string and a comment. The shell
/// finds the signals that are ignored, since it cannot trap those, and gives their names to the script.
pub const LAUNCHER: &str = concat!(
    "#!/bin/sh\n\":\" //; all=; for s in INT TERM HUP; do ignored=SIG$s; trap ignored= $s; kill -$s $$; ",
    "trap '' $s; trap - $s; all=$all$ignored; done; KIR_IGNORED=$all exec node -- \"$0\" \"$@\"\n"
);

/// The text around the code.
pub const FILE: &str = include_str!("../js/file.skeleton");

/// A library's types, for TypeScript.
pub const TYPES: &str = include_str!("../js/types.skeleton");
