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

/// The whole of a library's file is one function that makes an instance.
pub const LIBRARY_START: &str = "local function instantiate(_imports)\nlocal _exports = {}\n";

/// The module is an instance itself, unless it has imports. Then it ends in the second way.
pub const LIBRARY_ENDS: [&str; 2] = [
    "return _exports
end

return setmetatable(instantiate(), { __call = function() return instantiate() end })",
    "return _exports
end

return setmetatable({}, {
  __call = function(_, imports) return instantiate(imports) end,
  __index = function() error('this module needs imports: call it with them to get an instance', 2) end,
})",
];
