//! The system that this process runs on.

use std::io::IsTerminal;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use kir::Grants;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, SeekFrom};
use rustix::io::{self, Errno as Os};
use rustix::time::{ClockId, clock_gettime};

use super::paths::{self, Found, Last};
use super::system::flags::*;
use super::system::{Errno, Place, System};

const FIRST_HANDLE: i64 = 3;
const MAX_HANDLES: usize = 512;

pub struct Unix {
    /// All are opened at the start, before the program can put a link in the place of one within another.
    roots: Vec<Result<OwnedFd, Errno>>,
    /// Each with the flags that it was opened with.
    files: Vec<Option<(OwnedFd, i64)>>,
}

impl Unix {
    pub fn new(grants: &Grants) -> Self {
        let open = |dir: &kir::Dir| paths::open_at(fs::CWD, dir.path.as_bytes(), OFlags::DIRECTORY);
        Self { roots: grants.dirs.iter().map(open).collect(), files: Vec::new() }
    }

    /// The file, if it was opened with one of the flags `needed`.
    fn file(&self, handle: i64, needed: i64) -> Result<BorrowedFd<'_>, Errno> {
        let slot = usize::try_from(handle.wrapping_sub(FIRST_HANDLE)).ok();
        match slot.and_then(|slot| self.files.get(slot)) {
            Some(Some((file, flags))) if flags & needed != 0 => Ok(file.as_fd()),
            _ => Err(Errno::BADF),
        }
    }

    fn find(&self, (dir, path): Place, last: Last) -> Result<Found<'_>, Errno> {
        let root = usize::try_from(dir).ok().and_then(|dir| self.roots.get(dir)).ok_or(Errno::BADF)?;
        paths::find(root.as_ref().map_err(|&error| error)?.as_fd(), path, last)
    }

    /// A name that is to be removed or replaced, which a folder's `.` cannot be.
    fn find_entry(&self, place: Place) -> Result<Found<'_>, Errno> {
        Some(self.find(place, Last::Entry)?).filter(|found| found.name != b".").ok_or(Errno::INVAL)
    }
}

/// Only a folder's name may have a slash after it.
fn check_slash(found: &Found, (_, path): Place) -> Result<(), Errno> {
    let is_no_folder = found.kind().is_some_and(|kind| kind != FileType::Directory);
    if is_no_folder && path.ends_with(b"/") { Err(Errno::NOTDIR) } else { Ok(()) }
}

/// Tries again while a transfer is interrupted or would block.
fn patiently(mut transfer: impl FnMut() -> io::Result<usize>) -> Result<usize, Errno> {
    loop {
        match transfer() {
            Err(Os::AGAIN | Os::INTR) => std::thread::sleep(Duration::from_millis(1)),
            result => return Ok(result?),
        }
    }
}

/// An error is told only if nothing was written.
fn write_all(file: BorrowedFd, bytes: &[u8]) -> Result<usize, Errno> {
    let mut done = 0;
    while done < bytes.len() {
        match patiently(|| io::write(file, &bytes[done..])) {
            Ok(count) => done += count,
            Err(error) if done == 0 => return Err(error),
            Err(_) => break,
        }
    }
    Ok(done)
}

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.wrapping_mul(1_000_000_000).wrapping_add(fraction).max(0)
}

impl System for Unix {
    fn clock(&mut self, is_monotonic: bool) -> Result<i64, Errno> {
        let time = clock_gettime(if is_monotonic { ClockId::Monotonic } else { ClockId::Realtime });
        Ok(nanoseconds(time.tv_sec, time.tv_nsec as _))
    }

    fn sleep(&mut self, nanoseconds: u64) {
        std::thread::sleep(Duration::from_nanos(nanoseconds));
    }

    fn random(&mut self, bytes: &mut [u8]) -> Result<(), Errno> {
        getrandom::fill(bytes).map_err(|_| Errno::IO)
    }

    fn write_errors(&mut self, bytes: &[u8]) -> Result<usize, Errno> {
        write_all(std::io::stderr().as_fd(), bytes)
    }

    fn read(&mut self, handle: i64, bytes: &mut [u8]) -> Result<usize, Errno> {
        let file = self.file(handle, READ)?;
        patiently(|| io::read(file, &mut *bytes))
    }

    fn write(&mut self, handle: i64, bytes: &[u8]) -> Result<usize, Errno> {
        write_all(self.file(handle, WRITE)?, bytes)
    }

    fn seek(&mut self, handle: i64, offset: i64, from: i64) -> Result<i64, Errno> {
        let file = self.file(handle, READ | WRITE)?;
        let position = match from {
            0 => SeekFrom::Start(offset.try_into().map_err(|_| Errno::INVAL)?),
            1 => SeekFrom::Current(offset),
            2 => SeekFrom::End(offset),
            _ => return Err(Errno::INVAL),
        };
        Ok(fs::seek(file, position)? as i64)
    }

    fn resize(&mut self, handle: i64, size: i64) -> Result<(), Errno> {
        Ok(fs::ftruncate(self.file(handle, WRITE)?, size.try_into().map_err(|_| Errno::INVAL)?)?)
    }

    fn sync(&mut self, handle: i64) -> Result<(), Errno> {
        Ok(fs::fsync(self.file(handle, READ | WRITE)?)?)
    }

    fn close(&mut self, handle: i64) -> Result<(), Errno> {
        self.file(handle, READ | WRITE)?;
        self.files[(handle - FIRST_HANDLE) as usize] = None;
        Ok(())
    }

    fn is_terminal(&mut self, handle: i64) -> bool {
        match handle {
            0 => std::io::stdin().is_terminal(),
            1 => std::io::stdout().is_terminal(),
            2 => std::io::stderr().is_terminal(),
            _ => false,
        }
    }

    fn is_input_a_pipe(&mut self) -> bool {
        fs::tell(std::io::stdin()).is_err()
    }

    fn open(&mut self, place: Place, flags: i64) -> Result<i64, Errno> {
        self.files.resize_with(MAX_HANDLES, || None);
        let slot = self.files.iter().position(Option::is_none).ok_or(Errno::MFILE)?;
        let must_be_new = flags & ONLY_IF_NEW != 0;
        let found = self.find(place, if must_be_new { Last::Link } else { Last::Target })?;
        match found.kind() {
            Some(_) if must_be_new => return Err(Errno::EXIST),
            Some(FileType::Directory) => return Err(Errno::ISDIR),
            _ => {}
        }
        let mut how = match flags & (READ | WRITE) {
            READ => OFlags::RDONLY,
            WRITE => OFlags::WRONLY,
            _ => OFlags::RDWR,
        };
        how.set(OFlags::CREATE, flags & CREATE != 0);
        how.set(OFlags::EXCL, must_be_new);
        how.set(OFlags::TRUNC, flags & EMPTY != 0);
        how.set(OFlags::APPEND, flags & APPEND != 0);
        self.files[slot] = Some((found.open(how)?, flags));
        Ok(FIRST_HANDLE + slot as i64)
    }

    fn stat(&mut self, place: Place, what: i64) -> Result<i64, Errno> {
        let found = self.find(place, if matches!(what, 3 | 5) { Last::Link } else { Last::Target })?;
        let status = found.status.ok_or(Errno::NOENT)?;
        Ok(match (what, found.kind()) {
            (2, _) => nanoseconds(status.st_mtime as _, status.st_mtime_nsec as _),
            (4 | 5, _) => status.st_ino as i64 & i64::MAX,
            (1, Some(FileType::RegularFile)) => status.st_size as _,
            (1, _) => 0,
            (_, Some(FileType::Directory)) => 3,
            (_, Some(FileType::RegularFile)) => 4,
            (_, Some(FileType::Symlink)) => 7,
            _ => 0,
        })
    }

    fn list(&mut self, place: Place) -> Result<Vec<u8>, Errno> {
        let mut names = Vec::new();
        for entry in fs::Dir::new(self.find(place, Last::Target)?.open(OFlags::DIRECTORY)?)? {
            let entry = entry?;
            if ![c".", c".."].contains(&entry.file_name()) {
                names.extend(entry.file_name().to_bytes_with_nul());
            }
        }
        Ok(names)
    }

    fn mkdir(&mut self, place: Place) -> Result<(), Errno> {
        let found = self.find(place, Last::Entry)?;
        Ok(fs::mkdirat(found.folder(), &found.name, Mode::from_raw_mode(0o777))?)
    }

    fn remove(&mut self, place: Place) -> Result<(), Errno> {
        let found = self.find_entry(place)?;
        check_slash(&found, place)?;
        let is_folder = found.kind() == Some(FileType::Directory);
        let flags = if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        Ok(fs::unlinkat(found.folder(), &found.name, flags)?)
    }

    fn rename(&mut self, from: Place, to: Place) -> Result<(), Errno> {
        let (old, new) = (self.find_entry(from)?, self.find_entry(to)?);
        check_slash(&old, from).and(check_slash(&old, to))?;
        Ok(fs::renameat(old.folder(), &old.name, new.folder(), &new.name)?)
    }
}
