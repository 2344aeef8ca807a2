//! The optimiser.

mod self_calls;

use crate::Program;

/// Optimises `program` at `level`, 0 to 3.
///
/// Level 0 only turns each call of a function to itself in tail position into a jump.
pub fn optimize(program: Program, _level: u8) -> Program {
    let mut module = program.into_module();
    for (id, function) in module.functions.iter_mut_enumerated() {
        self_calls::run(id, function);
    }
    Program::made_by("the optimiser", module)
}
