//! What the `wasm` target puts into a module, and around it.

pub const LIBRARY: &str = include_str!("../wasm/library.kir");

/// Runs a module. Node's script and the page's both start with it.
pub const HOST_JS: &str = include_str!("../wasm/host.js");
pub const NODE_JS: &str = include_str!("../wasm/node.js");
pub const PAGE_JS: &str = include_str!("../wasm/page.js");

/// Has the placeholders `{{title}}` and `{{script}}`.
pub const PAGE_HTML: &str = include_str!("../wasm/page.html");
