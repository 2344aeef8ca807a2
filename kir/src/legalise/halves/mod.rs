//! Keeps each `i64` as two `i32`, for a target on which 64 bits are slow.
//!
//! ```text
//! %c = add %a, %b      =>      %c = add %a, %b
//!                              %carry = ult %c, %a
//!                              %1 = add %a.high, %b.high
//!                              %c.high = add %1, %carry
//! ```
//!
//! Most values are small, and the branches before a use often prove it. Then the low half is worked out alone, and a
//! high half that nothing needs is dropped. An `i64` is left only where a value meets the world outside, and on rare
//! paths such as the division of huge numbers.

mod arithmetic;
mod functions;
mod instructions;
mod pair;
mod places;

pub(super) use functions::halve;
