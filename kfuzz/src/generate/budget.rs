//! How long generated programs may run.

/// About the most steps that one call of a generated function takes.
pub const STEPS_PER_CALL: i64 = 3000;
/// The most times that one call runs any of its instructions.
pub const MAX_REPEATS: i64 = 60;

pub const MAX_ROUNDS: i64 = 20;

/// How often the top level calls a function that takes so many steps.
pub fn rounds_for(steps: i64) -> i64 {
    (3 * STEPS_PER_CALL / steps.max(1)).clamp(3, MAX_ROUNDS)
}
