//! Holds what a command writes, in little memory however much that is.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

/// So much of a stream stays in memory. The rest waits in a file, since most long streams are floods that
/// nobody will read.
const HEAD_BYTES: usize = 1 << 20;
/// What an abridged stream keeps of its end, where a trap or an error is.
const TAIL_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub(super) struct Spool {
    head: Vec<u8>,
    rest: Option<File>,
    len: u64,
}

impl Spool {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.len += bytes.len() as u64;
        match &mut self.rest {
            Some(file) => file.write_all(bytes),
            None if self.head.len() < HEAD_BYTES => self.head.write_all(bytes),
            // The file has no name, so nothing is left of it however we end.
            None => self.rest.insert(tempfile::tempfile()?).write_all(bytes),
        }
    }

    pub fn into_head(self) -> Vec<u8> {
        self.head
    }

    pub fn into_whole(self) -> io::Result<Vec<u8>> {
        self.head_and_last(u64::MAX)
    }

    pub fn into_head_and_tail(self) -> io::Result<Vec<u8>> {
        self.head_and_last(TAIL_BYTES)
    }

    fn head_and_last(mut self, count: u64) -> io::Result<Vec<u8>> {
        if let Some(mut file) = self.rest {
            file.seek(io::SeekFrom::Start((self.len - self.head.len() as u64).saturating_sub(count)))?;
            file.read_to_end(&mut self.head)?;
        }
        Ok(self.head)
    }
}
