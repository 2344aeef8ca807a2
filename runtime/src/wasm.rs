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

/// Follows [`ENDING`] in a module for a page.
pub const BEAT: &str = include_str!("../wasm/page/beat.kir");
/// The colours and controls of every page of ours.
pub const THEME_CSS: &str = include_str!("../wasm/page/theme.css");
/// The console runs a module in the page of `--emit html`. `playground/build.mjs` takes its files too.
pub const CONSOLE_HTML: &str = include_str!("../wasm/page/console.html");
pub const CONSOLE_CSS: &str = include_str!("../wasm/page/console.css");
pub const CONSOLE_JS: &str = concat!(
    include_str!("../wasm/host.js"),
    include_str!("../js/system.js"),
    include_str!("../wasm/page/worker.js"),
    include_str!("../wasm/page/image.js"),
    include_str!("../wasm/page/output.js"),
    include_str!("../wasm/page/console.js"),
);
/// Has the placeholders `{{title}}`, `{{style}}`, `{{console}}` and `{{script}}`.
pub const PAGE_HTML: &str = include_str!("../wasm/page/page.html");
