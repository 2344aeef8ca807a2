//! The compiler as a WebAssembly module with no imports. `make test-wasm32` builds it and runs it in Node.
//!
//! The host asks `room` for a place, writes a [`Request`] there as JSON, and calls `answer`. That gives the
//! place of a [`Reply`] as JSON, which ends at a NUL and stays until the next call.

use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use kir_driver::explain::Explainer;
use kir_driver::{FrontOptions, Io, Language, Options, Source, registry};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Request {
    /// Its suffix gives the language.
    path: String,
    text: String,
    level: u8,
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Interpret {
        target: String,
        input: Vec<u8>,
    },
    Emit {
        target: String,
        kind: String,
    },
    /// Gives the names of the panes.
    Explain,
}

/// What the commands would give.
#[derive(Default, Serialize)]
struct Reply {
    status: u8,
    stdout: Vec<u8>,
    stderr: String,
}

fn serve(Request { path, text, level, action }: Request) -> Result<Reply> {
    let language = Language::of(path.as_ref()).context("no language has that suffix")?;
    let source = Source::decode(&path, text.as_bytes(), language)?;
    let compiled = source.compile(FrontOptions::default());
    let program = compiled.program.ok_or_else(|| anyhow!("{}", compiled.diagnostics[0]))?;
    let options = Options { level, cpu: kir_driver::Cpu::Baseline, ..Options::default() };
    let mut reply = Reply::default();
    match action {
        Action::Interpret { target, input } => {
            let mut io = Io::new(&input[..], &mut reply.stdout);
            let ending = registry::find(&target)?.interpret(program, &options, &mut io)?;
            (reply.status, reply.stderr) = (ending.status(), ending.message());
        }
        Action::Emit { target, kind } => {
            reply.stdout = registry::find(&target)?.emit(program, &options, &kind)?
        }
        Action::Explain => {
            let explainer = Explainer::new(
                &source,
                Default::default(),
                program,
                &[],
                options,
                kir_driver::explain::Wanted::All,
            )?;
            let targets = registry::names().iter().map(|name| explainer.target(name)).collect();
            let panes = explainer.finish(targets).groups.into_iter().flat_map(|(_, panes)| panes);
            reply.stdout = panes.map(|pane| pane.id + "\n").collect::<String>().into();
        }
    }
    Ok(reply)
}

static BUFFER: Mutex<Vec<u8>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
pub extern "C" fn room(length: usize) -> *mut u8 {
    let mut buffer = BUFFER.lock().expect("a panic ends the module");
    buffer.resize(length, 0);
    buffer.as_mut_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn answer() -> *const u8 {
    let mut buffer = BUFFER.lock().expect("a panic ends the module");
    let reply = serde_json::from_slice(&buffer).map_err(Into::into).and_then(serve);
    let reply =
        reply.unwrap_or_else(|error| Reply { status: 1, stderr: format!("{error:#}"), ..Reply::default() });
    *buffer = serde_json::to_vec(&reply).expect("a reply is plain data");
    buffer.push(0);
    buffer.as_ptr()
}
