//! What the `java` target puts before a program.

/// Its files, in order.
pub fn prelude(is_library: bool) -> [&'static str; 5] {
    [
        include_str!("../java/Prelude.java"),
        include_str!("../java/Ops.java"),
        include_str!("../java/Storage.java"),
        include_str!("../java/Host.java"),
        if is_library { include_str!("../java/Instance.java") } else { include_str!("../java/Code.java") },
    ]
}

/// It stands beside the class that has the code.
pub const TRAP: &str = include_str!("../java/Trap.java");

/// Makes a JAR file an executable.
pub const LAUNCHER: &str = include_str!("../java/launcher.sh");

/// The text around the code.
pub const FILE: &str = include_str!("../java/file.skeleton");
