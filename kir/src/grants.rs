//! What a program's host calls may see.

/// The most folders that a program can be given.
pub const MAX_DIRS: usize = 128;

/// No string has a NUL.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grants {
    /// None for a program that is to run by itself, and take its own.
    pub args: Option<Vec<Vec<u8>>>,
    /// Each is `NAME=VALUE`.
    pub env: Vec<String>,
    pub dirs: Vec<Dir>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dir {
    /// What the program knows it as.
    pub name: String,
    /// A relative one starts where the program runs.
    pub path: String,
}
