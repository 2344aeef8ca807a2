//! What a library offers to its caller, and what it wants of it.

use super::names::Name;

/// The member that is called once when an instance is made, and that nobody else can call.
pub const INITIALISER: &str = "_initialize";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Export {
    /// A member that is also the C function with this symbol.
    C(Name),
    /// It is reached only through an instance, so its name is the user's text and may be one that C has taken.
    Member(Name),
}

impl Export {
    pub fn name(&self) -> &Name {
        match self {
            Self::C(name) | Self::Member(name) => name,
        }
    }

    pub fn c_symbol(&self) -> Option<&Name> {
        if let Self::C(symbol) = self { Some(symbol) } else { None }
    }
}

/// Names a function that whoever makes an instance supplies. Both parts are the user's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub module: Name,
    pub name: Name,
}

impl std::fmt::Display for Import {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [module, name] = [&self.module, &self.name].map(|text| crate::abridge(text));
        write!(f, "`{}.{}`", module.escape_debug(), name.escape_debug())
    }
}
