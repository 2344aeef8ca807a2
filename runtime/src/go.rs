//! What the `go` target puts before a program.

/// Its files, in order.
pub fn prelude(is_library: bool) -> [&'static str; 5] {
    [
        include_str!("../go/prelude.go"),
        include_str!("../go/ops.go"),
        include_str!("../go/arrays.go"),
        include_str!("../go/system.go"),
        if is_library { include_str!("../go/library.go") } else { include_str!("../go/program.go") },
    ]
}

/// The text around the code.
pub const FILE: &str = include_str!("../go/file.skeleton");
