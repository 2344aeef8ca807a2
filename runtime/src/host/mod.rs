//! The host calls, for programs that run inside our own process.
//!
//! The other targets have them from kir/library/host. This shares no code with that, so that `kir check` shows
//! a fault in either.

mod calls;
#[cfg(unix)]
mod paths;
mod system;
#[cfg(unix)]
mod unix;

pub(crate) use calls::{Arguments, Host};
pub use system::{Bare, Errno, Place, System};
#[cfg(unix)]
pub(crate) use unix::Unix;
