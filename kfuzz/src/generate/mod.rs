//! Random programs that end, and soon.
//!
//! Every loop and recursion has a counter that nothing else assigns, and the generators keep a bound
//! on the steps taken as they go. No program is run to make it, so a seed gives the same one anywhere.
//!
//! Compiling costs far more than running, so each function is run on many values. Results reach the
//! output through a *digest*, an integer that shows what `%f` hides: low bits, tiny values, the sign of
//! zero.

mod budget;
mod counters;
mod kal;
mod kir;
pub(crate) mod wasm;

pub use self::kal::kaleidoscope;
pub use self::kir::kir;
pub use self::wasm::wasm;

pub struct Generated {
    pub text: String,
    /// What to give it on stdin. It ends on any other input too.
    pub input: Vec<u8>,
}
