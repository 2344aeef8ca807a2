//! Shrinks a program for as long as it keeps a property, such as making a compiler fail.
//!
//! Each language has passes that list small edits, the boldest first. An edit is kept if the result
//! weighs less and `keeps` accepts its text, and the passes repeat until none finds one. `keeps` is
//! never asked twice about a text. It must refuse what does not compile or does not end, if that matters.

mod kal;
mod kir;
mod lines;
mod search;
mod tidy;
mod wasm;

pub use self::kal::kaleidoscope;
pub use self::kir::kir;
pub use self::lines::lines;
pub use self::search::Keeps;
pub use self::wasm::wasm;
