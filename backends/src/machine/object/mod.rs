//! From encoded instructions to an object file, to text for GNU `as`, or to code in this process.
//!
//! Whatever is given to a [`Writer`] becomes an image of bytes, and also [`Text`] if that is asked for.
//! So the text, the object file and the code that runs are always the same.

mod architecture;
mod dwarf;
mod elf;
mod image;
#[cfg(unix)]
mod load;
mod relax;
mod text;
mod unwind;
mod writer;

pub use architecture::{Architecture, Field, Jumps, RelocationTypes};
pub use dwarf::Debugging;
pub use elf::object_file;
pub use image::{Import, Label, Linkage, PREFIX, Section};
#[cfg(unix)]
pub use load::Loaded;
pub use text::Text;
pub use unwind::Stack;
pub use writer::{Product, Writer};
