//! The text that is being read.

/// A file, or some lines of a session.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// How much of the first line has been read before.
    pub start: usize,
    pub first_line: u32,
}

impl<'a> From<&'a str> for Piece<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, start: 0, first_line: 1 }
    }
}

impl Piece<'_> {
    /// The first number that none of its lines has.
    pub(super) fn end_line(&self) -> u32 {
        self.first_line + 1 + self.text.bytes().filter(|&byte| byte == b'\n').count() as u32
    }
}
