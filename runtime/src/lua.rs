//! What the `lua` target puts before a program.

/// Its files, in order.
pub fn prelude(is_library: bool) -> [&'static str; 7] {
    [
        include_str!("../lua/prelude.lua"),
        if is_library { include_str!("../lua/library.lua") } else { include_str!("../lua/program.lua") },
        include_str!("../lua/ops.lua"),
        include_str!("../lua/arrays.lua"),
        include_str!("../lua/bytes.lua"),
        include_str!("../lua/system.lua"),
        include_str!("../lua/instance.lua"),
    ]
}

/// Makes a Lua file an executable.
pub const LAUNCHER: &str = include_str!("../lua/launcher.lua");
