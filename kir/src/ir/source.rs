//! Locations, and the map from them to the files that a module was made from.

/// A place in the module's sources. Lines and columns count characters from 1, and the lines of one file
/// follow those of the last, so that a location needs no room for its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loc {
    /// 0 if it is not known.
    pub line: u32,
    /// Within the line.
    pub column: u32,
}

impl Loc {
    /// For code that comes from no one place.
    pub const NONE: Loc = Loc { line: 0, column: 0 };

    /// Whether it has a line.
    pub const fn is_known(self) -> bool {
        self.line != 0
    }
}

/// A file that locations refer to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// It is the user's text.
    pub path: String,
    /// What locations call its line 1.
    pub first_line: u32,
}

impl Source {
    /// The first file of a module, whose lines keep their numbers.
    pub fn first(path: impl Into<String>) -> Self {
        Self { path: path.into(), first_line: 1 }
    }
}
