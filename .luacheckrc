std = "lua54"
max_line_length = 110

-- The program that follows the prelude is what uses its functions.
files["runtime/lua/prelude.lua"] = { ignore = { "211" } }
files["runtime/lua/launcher.lua"] = { globals = { "_" } }
