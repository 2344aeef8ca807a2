//! WebAssembly as a front end: what is refused, WASI, the tools, and libraries with instances.

#[path = "../common/mod.rs"]
mod common;
mod instances;
mod refusals;
mod tools;
mod wasi;

const TARGETS: &[&str] = if cfg!(feature = "llvm") {
    &["interp", "x64", "c", "llvm", "wasm", "lua"]
} else {
    &["interp", "x64", "c", "wasm", "lua"]
};
