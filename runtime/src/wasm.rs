//! What the `wasm` target puts into a module, and around it.

pub const LIBRARY: &str = concat!(include_str!("../wasm/library.kir"), include_str!("../wasm/arrays.kir"));
/// One of these two follows it.
pub const ENDING: &str = include_str!("../wasm/ending.kir");
pub const THROWING: &str = include_str!("../wasm/throwing.kir");

/// Runs a module. Node's script, the page's and an ES module all start with it.
pub const HOST_JS: &str = concat!(include_str!("../wasm/host.js"), "\n", include_str!("../js/system.js"));
pub const FILES_JS: &str = include_str!("../js/files.js");
pub const NODE_JS: &str = concat!(include_str!("../js/node.js"), "\n", include_str!("../wasm/node.js"));
pub const LIBRARY_JS: &str =
    concat!(include_str!("../js/hosting.js"), "\n", include_str!("../wasm/library.js"));
pub const PAGE_JS: &str = include_str!("../wasm/page.js");

/// Has the placeholders `{{title}}` and `{{script}}`.
pub const PAGE_HTML: &str = include_str!("../wasm/page.html");
