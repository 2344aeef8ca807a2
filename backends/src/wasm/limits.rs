//! What JavaScript engines take, from the WebAssembly JavaScript Interface.

use anyhow::{Result, ensure};

pub const MAX_PARAMS: usize = 1000;
pub const MAX_RESULTS: usize = 1000;
pub const MAX_CODE_BYTES: usize = 7_654_321;
pub const MAX_BRANCH_TABLE: u64 = 65_520;
pub const MAX_FUNCTIONS: usize = 1_000_000;
pub const MAX_GLOBALS: usize = 1_000_000;
pub const MAX_EXPORTS: usize = 100_000;
pub const MAX_DATA_SEGMENTS: usize = 100_000;

pub fn ensure_within(limit: usize, count: usize, what: &str, owner: &str) -> Result<()> {
    ensure!(count <= limit, "{owner} needs {count} {what} in WebAssembly, and engines take at most {limit}");
    Ok(())
}
