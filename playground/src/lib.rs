//! The compiler as a WebAssembly module with no imports. `web/protocol.mjs` is the other side of this file.
//!
//! A message is a head of JSON and then a body of bytes. The host asks `room` for a place, writes a message there,
//! and calls `answer`. That gives the place of the reply, which starts with the two lengths and stays until the next call.

#![cfg(target_family = "wasm")]

mod requests;

use std::sync::Mutex;

use serde_json::json;

static BUFFER: Mutex<Vec<u8>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
pub extern "C" fn room(length: usize) -> *mut u8 {
    let mut buffer = BUFFER.lock().expect("a panic ends the module");
    *buffer = vec![0; length];
    buffer.as_mut_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn answer(head_length: usize) -> *const u8 {
    let mut buffer = BUFFER.lock().expect("a panic ends the module");
    let (head, body) = buffer.split_at(head_length);
    let reply = serde_json::from_slice(head).map_err(Into::into).and_then(|head| requests::serve(head, body));
    let (head, body) = reply.unwrap_or_else(|error| (json!({ "error": format!("{error:#}") }), Vec::new()));
    let head = head.to_string().into_bytes();
    *buffer = [&head.len().to_le_bytes()[..], &body.len().to_le_bytes(), &head, &body].concat();
    buffer.as_ptr()
}
