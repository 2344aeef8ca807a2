//! Follows a path without leaving its folder.
//!
//! The system gets one name at a time, in a folder that is open, and follows no link. A link's text takes the
//! place of its name, and `..` goes back to a folder that we came through. cap-std does much the same, but
//! with other errors and limits than every target must give.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno as Os;

use super::system::Errno;

const MAX_PATH: usize = 4096;
const MAX_NAME: usize = 255;
const MAX_LINKS: usize = 40;
const MAX_DEPTH: usize = 256;

/// A folder may let us through although we may not read it.
#[cfg(target_os = "linux")]
const TO_PASS: OFlags = OFlags::DIRECTORY.union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const TO_PASS: OFlags = OFlags::DIRECTORY;

impl From<Os> for Errno {
    fn from(error: Os) -> Self {
        Self(match error {
            Os::ACCESS => 2,
            Os::AGAIN => 6,
            Os::BADF => 8,
            Os::BUSY => 10,
            Os::DQUOT => 19,
            Os::EXIST => 20,
            Os::FBIG => 22,
            Os::INTR => 27,
            Os::INVAL => 28,
            Os::ISDIR => 31,
            Os::LOOP => 32,
            Os::MFILE => 33,
            Os::MLINK => 34,
            Os::NAMETOOLONG => 37,
            Os::NFILE => 41,
            Os::NOENT => 44,
            Os::NOMEM => 48,
            Os::NOSPC => 51,
            Os::NOTDIR => 54,
            Os::NOTEMPTY => 55,
            Os::NXIO => 60,
            Os::PERM => 63,
            Os::PIPE => 64,
            Os::ROFS => 69,
            Os::SPIPE => 70,
            Os::TXTBSY => 74,
            Os::XDEV => 75,
            _ => return Self::IO,
        })
    }
}

/// What a path means if it ends with a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Last {
    Target,
    Link,
    /// The link, even if slashes follow it.
    Entry,
}

/// The last name of a path, which is `.` if the path ends with `.`, `..` or a slash.
pub struct Found<'a> {
    root: BorrowedFd<'a>,
    entered: Vec<OwnedFd>,
    pub name: Vec<u8>,
    /// None if nothing has the name.
    pub status: Option<Stat>,
}

impl Found<'_> {
    pub fn folder(&self) -> BorrowedFd<'_> {
        self.entered.last().map_or(self.root, AsFd::as_fd)
    }

    pub fn kind(&self) -> Option<FileType> {
        self.status.map(|status| FileType::from_raw_mode(status.st_mode))
    }

    pub fn open(&self, flags: OFlags) -> Result<OwnedFd, Errno> {
        open_at(self.folder(), &self.name, flags | OFlags::NOFOLLOW)
    }
}

pub fn open_at(folder: BorrowedFd, path: &[u8], flags: OFlags) -> Result<OwnedFd, Errno> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
    Ok(fs::openat(folder, path, flags, Mode::from_raw_mode(0o666))?)
}

pub fn find<'a>(root: BorrowedFd<'a>, path: &[u8], last: Last) -> Result<Found<'a>, Errno> {
    match path {
        [] => return Err(Errno::NOENT),
        _ if path.len() > MAX_PATH => return Err(Errno::NAMETOOLONG),
        _ if path.contains(&0) => return Err(Errno::INVAL),
        [b'/', ..] => return Err(Errno::NOTCAPABLE),
        _ => {}
    }
    let mut rest = path.to_vec();
    while last == Last::Entry && rest.pop_if(|byte| *byte == b'/').is_some() {}
    let mut found = Found { root, entered: Vec::new(), name: Vec::new(), status: None };
    let mut links = 0;
    loop {
        let length = rest.iter().position(|&byte| byte == b'/').unwrap_or(rest.len());
        found.name = rest.drain(..length).collect();
        let is_last = rest.is_empty();
        if length > MAX_NAME {
            return Err(Errno::NAMETOOLONG);
        }
        if found.name == b".." {
            found.entered.pop().ok_or(Errno::NOTCAPABLE)?;
        }
        if matches!(&found.name[..], b"" | b"." | b"..") {
            found.name = b".".into();
            if !is_last {
                rest.remove(0);
                continue;
            }
        }
        found.status = match fs::statat(found.folder(), &found.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Os::NOENT) if is_last => None,
            status => Some(status?),
        };
        match found.kind() {
            Some(FileType::Symlink) if !is_last || last == Last::Target => {
                links += 1;
                if links > MAX_LINKS {
                    return Err(Errno::LOOP);
                }
                rest.splice(..0, fs::readlinkat(found.folder(), &found.name, Vec::new())?.into_bytes());
                if rest.starts_with(b"/") {
                    return Err(Errno::NOTCAPABLE);
                } else if rest.len() > MAX_PATH {
                    return Err(Errno::NAMETOOLONG);
                }
            }
            _ if is_last => return Ok(found),
            Some(FileType::Directory) if found.entered.len() == MAX_DEPTH => return Err(Errno::NAMETOOLONG),
            Some(FileType::Directory) => {
                found.entered.push(found.open(TO_PASS)?);
                rest.remove(0);
            }
            _ => return Err(Errno::NOTDIR),
        }
    }
}
