//! What the `python` target puts before a program.

/// Its files, in order.
pub fn prelude(is_library: bool) -> [&'static str; 5] {
    [
        include_str!("../python/prelude.py"),
        include_str!("../python/ops.py"),
        include_str!("../python/arrays.py"),
        include_str!("../python/system.py"),
        if is_library { include_str!("../python/library.py") } else { include_str!("../python/program.py") },
    ]
}

/// It stands outside the function that makes an instance.
pub const TRAP: &str = include_str!("../python/trap.py");

/// Makes a Python file an executable.
pub const LAUNCHER: &str = include_str!("../python/launcher.sh");

/// The text around the code.
pub const FILE: &str = include_str!("../python/file.skeleton");
