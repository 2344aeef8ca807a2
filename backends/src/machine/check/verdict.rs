//! What a checker answers.

/// The error says what is wrong.
pub type Verdict = Result<(), String>;
