//! Random WebAssembly from wasm-smith, made into a program that ends and shows what it works out.
//!
//! wasm-smith's module is printed with one instruction on each line, and edited as text. Calls and loops spend
//! fuel, and a function returns when that is gone. `_start` calls each function, and after each call writes a digest of the results,
//! the globals and the start of the memory.

use arbitrary::Unstructured;
use wasm_smith::Config;

use super::Generated;
use crate::random::Random;

const DRIVER: &str = include_str!("wasm_driver.wat");
/// The bytes that are in the digest. They start out random, and most addresses are made to fall among them.
const SHOWN_BYTES: usize = 128;

pub fn wasm(seed: u64) -> Generated {
    let mut random = Random::new(seed, 4);
    let avoids_traps = random.chance(75);
    let printed = loop {
        let entropy: Vec<u8> = (0..4000).map(|_| random.below(256) as u8).collect();
        if let Ok(module) = wasm_smith::Module::new(config(avoids_traps), &mut Unstructured::new(&entropy)) {
            break print(&module.to_bytes());
        }
    };
    let mut editor = Editor {
        random,
        avoids_traps,
        give_up: String::new(),
        arities: Vec::new(),
        calls: String::new(),
        globals: String::new(),
    };
    let lines: Vec<_> = printed.lines().skip(1).collect();
    let fields: String = lines.windows(2).map(|pair| editor.line(pair[0], pair[1]) + "\n").collect();
    let bytes: String = (0..SHOWN_BYTES).map(|_| format!("\\{:02x}", editor.random.below(256))).collect();
    let parts = [("FIELDS", fields), ("GLOBALS", editor.globals), ("CALLS", editor.calls), ("BYTES", bytes)];
    let text =
        parts.iter().fold(DRIVER.into(), |text: String, (hole, part)| text.replace(hole, part.trim_end()));
    Generated { text, input: Vec::new() }
}

/// WebAssembly 2.0 with tail calls and without SIMD, in small modules that give the same on every engine.
fn config(avoids_traps: bool) -> Config {
    Config {
        canonicalize_nans: true,
        disallow_traps: avoids_traps,
        compact_imports_enabled: false,
        exceptions_enabled: false,
        extended_const_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        relaxed_simd_enabled: false,
        simd_enabled: false,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        max_imports: 0,
        max_exports: 0,
        min_types: 1,
        max_types: 5,
        min_funcs: 1,
        max_funcs: 4,
        max_instructions: 120,
        max_globals: 4,
        min_memories: 1,
        max_memory32_bytes: 2 << 16,
        max_tables: 2,
        max_table_elements: 12,
        table_max_size_required: true,
        max_element_segments: 3,
        max_elements: 6,
        max_data_segments: 2,
        ..Config::default()
    }
}

fn print(binary: &[u8]) -> String {
    let mut text = String::new();
    let printed = wasmprinter::Config::new()
        .name_unnamed(true)
        .print(binary, &mut wasmprinter::PrintFmtWrite(&mut text));
    printed.map(|()| text).expect("wasm-smith makes valid modules")
}

/// The types in each `(param ...)` or `(result ...)` of a line.
pub(crate) fn types<'a>(line: &'a str, kind: &str) -> Vec<&'a str> {
    let lists = line.split('(').filter_map(|part| part.strip_prefix(kind)?.split(')').next());
    lists.flat_map(str::split_whitespace).filter(|word| !word.starts_with('$')).collect()
}

/// The instruction that gives the zero of a type.
pub(crate) fn zero(ty: &str) -> String {
    ty.strip_suffix("ref").map_or_else(|| format!("{ty}.const 0"), |kind| format!("ref.null {kind}"))
}

/// Takes a value off the stack and into the digest.
fn mix(ty: &str) -> &'static str {
    match ty {
        "i64" => "call $mix",
        "i32" => "i64.extend_i32_u call $mix",
        "f64" => "i64.reinterpret_f64 call $mix",
        "f32" => "i32.reinterpret_f32 i64.extend_i32_u call $mix",
        _ => "ref.is_null i64.extend_i32_u call $mix",
    }
}

struct Editor {
    random: Random,
    avoids_traps: bool,
    /// Returns from the present function.
    give_up: String,
    /// How many values a branch carries to the function, and to each block that is open.
    arities: Vec<usize>,
    calls: String,
    globals: String,
}

impl Editor {
    fn line(&mut self, line: &str, next: &str) -> String {
        let (indent, text) = line.split_at(line.len() - line.trim_start().len());
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        let name = rest.split(' ').next().unwrap_or_default();
        let spend = |give_up: &str| format!("{indent}  (if (call $is_spent) (then {give_up}))");
        if ["(func", "block", "loop", "if"].contains(&word) {
            self.arities.truncate(indent.len() / 2 - 1);
            self.arities.push(types(text, if word == "loop" { "param" } else { "result" }).len());
        }
        // wasm-smith goes on after a jump as if there had been none, and most of its code would be dead.
        let goes_on = !["end", "else", ")"].contains(&next.trim());
        match word {
            "br" | "return" if goes_on => {
                let depth = name.strip_prefix("$#label").and_then(|number| number.parse().ok());
                let (frame, label) = depth
                    .map_or((0, (indent.len() / 2 - 2).to_string()), |depth: usize| (depth + 1, name.into()));
                format!("{indent}call $is_rare\n{indent}br_if {label}")
                    + &format!("\n{indent}drop").repeat(self.arities[frame])
            }
            "unreachable" if goes_on && (self.avoids_traps || self.random.chance(90)) => {
                format!("{indent}nop")
            }
            "(memory" => format!("{indent}(memory {name} (export \"memory\") 2 4)"),
            "(global" if text.contains("(mut ") => {
                self.globals += &format!("    global.get {name} {}\n", mix(types(text, "mut")[0]));
                line.into()
            }
            "(func" => {
                self.call(name, text);
                self.give_up =
                    types(text, "result").into_iter().map(|ty| zero(ty) + " ").collect::<String>() + "return";
                line.into()
            }
            "loop" => format!("{line}\n{}", spend(&self.give_up)),
            "unreachable" if self.avoids_traps || self.random.chance(80) => {
                format!("{indent}{}", self.give_up)
            }
            _ if word.starts_with("call") || word.starts_with("return_call") => {
                format!("{}\n{line}", &spend(&self.give_up)[2..])
            }
            // wasm-smith makes every NaN the same but those of these two.
            "f32.demote_f64" | "f64.promote_f32" => format!("{line}\n{indent}call $canonical_{}", &word[..3]),
            // The checks that wasm-smith writes have smaller constants, or the least integer.
            "i32.const"
                if let Ok(large) = name.parse::<i32>()
                    && large > 1 << 20 =>
            {
                format!("{indent}i32.const {}", large % 80)
            }
            _ => {
                let offset = name
                    .strip_prefix("offset=")
                    .map(|offset| format!("offset={}", offset.parse().unwrap_or(0) % 48));
                let line = offset.map_or(line.into(), |offset| line.replacen(name, &offset, 1));
                self.uses_of_result(word).iter().fold(line, |text, added| format!("{text}\n{indent}{added}"))
            }
        }
    }

    /// Instructions to follow one of a single operand, which leave another value of its type. wasm-smith seldom has
    /// two operands of one type at hand, so it makes few stores and little arithmetic.
    fn uses_of_result(&mut self, instruction: &str) -> Vec<String> {
        const SOURCES: [&str; 7] = ["load", "clz", "ctz", "popcnt", "trunc_", "wrap", "convert"];
        let is_source = |(_, op): &(&str, &str)| SOURCES.iter().any(|source| op.starts_with(source));
        let Some((ty, _)) = instruction.split_once('.').filter(is_source) else { return Vec::new() };
        let (is_float, mut added) = (ty.starts_with('f'), Vec::new());
        let [from, to] = [(); 2].map(|()| format!("i32.const {}", self.random.below(SHOWN_BYTES - 8)));
        let mut choose = |words: &'static str| self.random.pick(&Vec::from_iter(words.split(' ')));
        let (op, store) = match ty {
            "f32" | "f64" => (choose("add sub mul div min max copysign"), "store"),
            "i32" => (
                choose("add sub mul and or shl shr_s shr_u rotl rotr lt_s le_u gt_u ge_s ne div_s rem_u"),
                choose("store store8 store16"),
            ),
            _ => (
                choose("add sub mul and or shl shr_s shr_u rotl rotr div_u rem_s"),
                choose("store store8 store32"),
            ),
        };
        if op.starts_with("div_") || op.starts_with("rem_") {
            added.extend([format!("{ty}.const {}", self.random.between(2, 300)), format!("{ty}.{op}")]);
        } else if self.random.chance(70) {
            added.extend([from, format!("{ty}.load"), format!("{ty}.{op}")]);
            added.extend(is_float.then(|| format!("call $canonical_{ty}")));
        }
        if self.random.chance(30) {
            let get = format!("global.get $kept_{ty}");
            added.extend([format!("global.set $kept_{ty}"), to, get.clone(), format!("{ty}.{store}"), get]);
        }
        added
    }

    /// An argument that comes from memory cannot be folded into the function.
    fn call(&mut self, name: &str, head: &str) {
        for _ in 0..2 {
            for ty in types(head, "param") {
                let arg = match ty {
                    "funcref" | "externref" => zero(ty),
                    _ if self.random.chance(40) => {
                        format!("i32.const {} {ty}.load", self.random.below(SHOWN_BYTES - 8))
                    }
                    "i32" => format!("i32.const {}", self.random.int() as i32),
                    "i64" => format!("i64.const {}", self.random.int()),
                    "f32" => {
                        format!("i32.const {} f32.reinterpret_i32", (self.random.float() as f32).to_bits())
                    }
                    _ => format!("i64.const {} f64.reinterpret_i64", self.random.float().to_bits()),
                };
                self.calls += &format!("    {arg}\n");
            }
            let results: String =
                types(head, "result").into_iter().rev().map(|ty| format!("    {}\n", mix(ty))).collect();
            self.calls += &format!("    call {name}\n{results}    call $show\n");
        }
    }
}
