//! What the host calls need of the world outside.

/// WASI's number of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub u8);

impl Errno {
    pub const BADF: Self = Self(8);
    pub const EXIST: Self = Self(20);
    pub const INVAL: Self = Self(28);
    pub const IO: Self = Self(29);
    pub const ISDIR: Self = Self(31);
    pub const LOOP: Self = Self(32);
    pub const MFILE: Self = Self(33);
    pub const NAMETOOLONG: Self = Self(37);
    pub const NOENT: Self = Self(44);
    pub const NOSYS: Self = Self(52);
    pub const NOTDIR: Self = Self(54);
    pub const NOTCAPABLE: Self = Self(76);
}

/// The number of a folder, and a path in it.
pub type Place<'a> = (i64, &'a [u8]);

/// Each method is the host call of that name. Left as they are, they make a system with no clock and no files,
/// which drops what is written to stderr.
pub trait System: Send {
    fn clock(&mut self, _is_monotonic: bool) -> Result<i64, Errno> {
        Err(Errno::NOSYS)
    }

    fn sleep(&mut self, _nanoseconds: u64) {}

    fn random(&mut self, _bytes: &mut [u8]) -> Result<(), Errno> {
        Err(Errno::NOSYS)
    }

    fn write_errors(&mut self, bytes: &[u8]) -> Result<usize, Errno> {
        Ok(bytes.len())
    }

    fn read(&mut self, _handle: i64, _bytes: &mut [u8]) -> Result<usize, Errno> {
        Err(Errno::BADF)
    }

    fn write(&mut self, _handle: i64, _bytes: &[u8]) -> Result<usize, Errno> {
        Err(Errno::BADF)
    }

    fn seek(&mut self, _handle: i64, _offset: i64, _from: i64) -> Result<i64, Errno> {
        Err(Errno::BADF)
    }

    fn resize(&mut self, _handle: i64, _size: i64) -> Result<(), Errno> {
        Err(Errno::BADF)
    }

    fn sync(&mut self, _handle: i64) -> Result<(), Errno> {
        Err(Errno::BADF)
    }

    fn close(&mut self, _handle: i64) -> Result<(), Errno> {
        Err(Errno::BADF)
    }

    fn is_terminal(&mut self, _handle: i64) -> bool {
        false
    }

    /// Or a terminal, or anything else without a position.
    fn is_input_a_pipe(&mut self) -> bool {
        false
    }

    /// The flags are sound.
    fn open(&mut self, _place: Place, _flags: i64) -> Result<i64, Errno> {
        Err(Errno::BADF)
    }

    /// `what` is from 0 to 5.
    fn stat(&mut self, _place: Place, _what: i64) -> Result<i64, Errno> {
        Err(Errno::BADF)
    }

    /// Gives the names, each with a 0 after it.
    fn list(&mut self, _place: Place) -> Result<Vec<u8>, Errno> {
        Err(Errno::BADF)
    }

    fn mkdir(&mut self, _place: Place) -> Result<(), Errno> {
        Err(Errno::BADF)
    }

    fn remove(&mut self, _place: Place) -> Result<(), Errno> {
        Err(Errno::BADF)
    }

    fn rename(&mut self, _from: Place, _to: Place) -> Result<(), Errno> {
        Err(Errno::BADF)
    }
}

/// The system of a program that was given none.
pub struct Bare;

impl System for Bare {}

/// The flags of `open`.
pub(super) mod flags {
    pub const READ: i64 = 1;
    pub const WRITE: i64 = 2;
    pub const CREATE: i64 = 4;
    pub const ONLY_IF_NEW: i64 = 8;
    pub const EMPTY: i64 = 16;
    pub const APPEND: i64 = 32;
}
