//! Indexes the library, so that a run parses only the routines that it needs, and makes Rust of its maths.

// This runs on the machine that builds, so the limits of the wasm32 build do not hold for it.
#![allow(clippy::disallowed_methods)]

mod index;
mod maths;

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=library");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo names the output folder"));
    let texts = read_all(Path::new("library"));
    fs::write(out.join("library.rs"), index::write(&texts)).expect("the output folder can be written");
    let maths = maths::to_rust(&read_all(Path::new("library/maths")).concat());
    fs::write(out.join("maths.rs"), maths).expect("the output folder can be written");
}

/// The KIR files in `folder` and below it.
fn read_all(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).expect("the library is a folder");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the library can be read").path()).collect();
    paths.sort();
    let mut texts = Vec::new();
    for path in paths {
        if path.is_dir() {
            texts.extend(read_all(&path));
        } else if path.extension().is_some_and(|extension| extension == "kir") {
            texts.push(fs::read_to_string(path).expect("the library is UTF-8"));
        }
    }
    texts
}
