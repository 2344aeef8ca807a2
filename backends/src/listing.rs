//! A target's code with its line map, which `kir explain` shows.

use kir::ir::{FuncId, Loc};

pub struct Listing {
    /// The kind of `--emit` that gives this text.
    pub kind: &'static str,
    pub lines: Vec<ListedLine>,
}

pub struct ListedLine {
    /// Without a line end.
    pub text: String,
    /// [`Loc::NONE`] if it comes from no one place.
    pub loc: Loc,
    /// The function of the given program that it is part of. Runtime, data and declarations have none.
    pub function: Option<FuncId>,
}
