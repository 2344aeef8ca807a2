std = "lua54"
max_line_length = 110

-- The files of the prelude and the program are joined, so each sees the locals before it.
files["runtime/lua/prelude.lua"] = { ignore = { "211", "221", "241" } }
for _, name in ipairs({ "program", "library" }) do
  files["runtime/lua/" .. name .. ".lua"] = {
    ignore = { "211/system_argument", "211/exit", "211/trap" },
    globals = { "flush", "putc", "puts", "putf", "getc", "run", "written" },
    read_globals = { "IS_TRANSIENT", "characters", "fail", "lose_output", "pause", "read_byte" },
  }
end
for _, name in ipairs({ "ops", "arrays", "bytes" }) do
  files["runtime/lua/" .. name .. ".lua"] = {
    ignore = { "211" },
    read_globals = { "add_page", "check_range", "f32_from_bits", "f32_to_bits", "f64_to_bits", "pack", "trap", "unpack" },
  }
end
files["runtime/lua/system.lua"] = {
  ignore = { "211/system_.*" },
  globals = { "written" },
  read_globals = { "flush", "read_bytes", "trap", "write_bytes" },
}
files["runtime/lua/instance.lua"] = { ignore = { "211" }, read_globals = { "read_bytes", "write_bytes" } }
files["runtime/lua/launcher.lua"] = { globals = { "_" } }
