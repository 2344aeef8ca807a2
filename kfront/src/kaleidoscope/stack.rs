//! Room for recursion over deeply nested expressions.

/// A host that is WebAssembly has a stack that cannot grow, and that may hold only some thousands of calls.
pub const MAX_NESTING: usize = if cfg!(target_family = "wasm") { 1000 } else { 25_000 };

/// Runs one level of a recursion, on a new piece of stack if this one is running out. Ordinary programs
/// stay shallow and skip the test, whose first use costs more than compiling a small file.
#[cfg(not(target_family = "wasm"))]
#[inline]
pub fn with_stack<T>(depth: usize, level: impl FnOnce() -> T) -> T {
    const SHALLOW: usize = 24;
    if depth < SHALLOW { level() } else { stacker::maybe_grow(256 << 10, 4 << 20, level) }
}

#[cfg(target_family = "wasm")]
pub fn with_stack<T>(_depth: usize, level: impl FnOnce() -> T) -> T {
    level()
}
