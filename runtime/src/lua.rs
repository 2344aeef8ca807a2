//! What the `lua` target puts before a program.

pub const PRELUDE: &str = include_str!("../lua/prelude.lua");

/// Makes a Lua file an executable.
pub const LAUNCHER: &str = include_str!("../lua/launcher.lua");
