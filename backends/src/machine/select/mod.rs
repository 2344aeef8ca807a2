//! Instruction selection: from KIR to machine IR.
//!
//! `trees` joins each block's instructions into expression trees, and `forest` covers each at least cost
//! with a machine's tiles. Bounds checks and the addresses of ranges are trees too, so a machine needs only
//! tiles. Calls follow its ABI. KIR's registers keep their numbers.

mod builder;
mod calls;
mod checks;
mod division;
mod forest;
mod grammar;
mod node;
mod selector;
mod takes;
mod tile;
mod trees;
mod weights;

pub use builder::Builder;
pub use division::Arithmetic;
pub use forest::Forest;
pub use grammar::Grammar;
pub use node::{Leaf, NodeId, Operator};
pub use selector::{Observer, Purpose, Selector};
#[cfg(test)]
pub use takes::missing_tiles;
pub use takes::takes;
pub use tile::{Match, Shape, Tile, Value, Want, fits_offset, is_whole_power_of_two};
pub(crate) use tile::{first, shape, tiles};
