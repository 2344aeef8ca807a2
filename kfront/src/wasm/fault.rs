//! Why a module is refused.

use wasmparser::WasmFeatures;

#[derive(Debug)]
pub struct Fault {
    /// In the binary.
    pub offset: u64,
    pub message: String,
}

impl Fault {
    pub fn new(offset: u64, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

/// The names under which people know the proposals whose flags say less.
fn proposal(feature: WasmFeatures) -> String {
    let flag = feature.iter_names().next().map_or("a later version", |(name, _)| name);
    match flag {
        "SIMD" | "RELAXED_SIMD" => "SIMD".into(),
        "GC" => "garbage collection (GC)".into(),
        "MULTI_MEMORY" => "multiple memories".into(),
        _ => flag.to_lowercase().replace('_', " "),
    }
}

impl From<wasmparser::Error> for Fault {
    fn from(error: wasmparser::Error) -> Self {
        let words: String = error.message().split_whitespace().collect::<Vec<_>>().join(" ");
        let words = printable(&words);
        // The validator takes a second memory for a broken limit, and names no feature.
        let second_memory = (words == "multiple memories").then(|| words.clone());
        let message = match error.missing_wasm_feature().map(proposal).or(second_memory) {
            Some(feature) => format!(
                "the module needs {feature}, which is beyond WebAssembly 2.0 with tail calls and without SIMD: {words}"
            ),
            None => format!("the module is not valid: {words}"),
        };
        Self::new(error.offset(), message)
    }
}

/// A message of another crate's, which may quote a name of any length and with any characters.
pub fn printable(message: &str) -> String {
    const MAX_CHARACTERS: usize = 300;
    let escaped = |c: char| if c.is_control() { c.escape_default().collect() } else { String::from(c) };
    message.chars().take(MAX_CHARACTERS).map(escaped).collect()
}
