//! Links the commands at a fixed address, as gcc is. Relocating the tables of a position-independent
//! executable takes a tenth of the time of a small run.

fn main() {
    println!("cargo::rerun-if-changed=cli/build.rs");
    let is = |name, value| std::env::var(name).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
