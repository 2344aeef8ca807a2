//! The source printer: KIR as the text of another language, for which a backend supplies spellings and limits.
//!
//! ```text
//! %1 = fadd %x, 1.0        FAdd => "$a + $b"
//! %2 = fmul %1, %y    +    FMul => "$a * $b"    ->    return (x + 1.0) * y
//! return %2
//! ```
//!
//! A backend describes its [`Language`]. The printer folds instructions into expressions, puts in the
//! parentheses, chooses names, nests the blocks, indents, and notes where each line came from. The backend
//! then gives only the file around the bodies: its [`Prelude`], and the [`Declarations`] of data and functions.

mod aliases;
mod classes;
mod declarations;
mod expression;
mod floats;
mod function;
#[cfg(unix)]
mod hosted;
pub mod interface;
mod language;
mod layout;
mod lines;
pub mod literal;
mod members;
mod names;
mod prelude;
mod script;
mod signs;
mod skeleton;
mod spelling;
mod template;
#[cfg(test)]
mod tests;
mod unit;

pub use classes::Classes;
pub use declarations::Declarations;
pub use function::Definition;
pub use language::{Access, Action, Folding, Known, Language, NamedArray, Syntax};
pub use lines::Lines;
pub use members::Members;
pub use names::PREFIX;
pub use prelude::{Prelude, has_word, word_counts, words};
pub use script::{Maker, Script};
pub use signs::{sign, unordered};
pub use skeleton::{Blanks, Record, field};
pub use unit::Unit;
