//! Gives the module a stack in memory that is large enough for the most deeply nested expression.

// This runs on the machine that builds, so the limits of the wasm32 build do not hold for it.
#![allow(clippy::disallowed_methods)]

fn main() {
    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        println!("cargo::rustc-link-arg=-zstack-size={}", 16 << 20);
    }
}
