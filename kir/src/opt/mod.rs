//! The optimiser.

use crate::Program;

/// Optimises `program` at `level`, 0 to 3.
pub fn optimize(program: Program, _level: u8) -> Program {
    program
}
