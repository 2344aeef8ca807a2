//! A program in a web page, which gives it a small stack and cannot look into it while it runs.

use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kir::Program;
use kir::legalise::{deep_functions, legalise};
use kir_runtime::wasm::{CONSOLE_CSS, CONSOLE_HTML, CONSOLE_JS, PAGE_HTML, THEME_CSS};
use serde_json::json;

use super::encode::encode;
use super::runtime::Host;
use super::spelling::TAKES;

/// The module that `runtime/wasm/page` runs, for a program that is prepared for the `wasm` target. The one that
/// `is_deep` is slower, and runs only after the other has overflowed the browser's stack.
pub fn page_module(program: &Program, is_deep: bool) -> Result<Vec<u8>> {
    let deep =
        is_deep.then(|| legalise(program.clone(), &TAKES.clone().with_frames_in_array())).transpose()?;
    Ok(encode(deep.as_ref().unwrap_or(program), Host::Page)?.bytes)
}

pub fn page(program: &Program) -> Result<String> {
    let name = program.main_source().and_then(|path| Path::new(path).file_name()?.to_str());
    let may_be_deep = program.entry.is_some_and(|entry| deep_functions(program)[entry]);
    let encoded = |is_deep| page_module(program, is_deep).map(|module| BASE64_STANDARD.encode(module));
    let modules =
        json!({ "usual": encoded(false)?, "deep": may_be_deep.then(|| encoded(true)).transpose()? });
    // The title goes in last, so that nothing in it is taken for a placeholder.
    Ok(PAGE_HTML
        .replace("{{style}}", &[THEME_CSS, CONSOLE_CSS].concat())
        .replace("{{console}}", CONSOLE_HTML)
        .replace("{{script}}", &format!("{CONSOLE_JS}\nopenConsoleFor({modules});"))
        .replace("{{title}}", &html_escape::encode_text(name.unwrap_or("KIR program"))))
}
