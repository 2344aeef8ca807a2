//! Why a module cannot have its externs.

use kir::c_names;
use kir::ir::Extern;

#[derive(Debug)]
pub enum LinkError {
    Library {
        name: String,
        cause: String,
    },
    NotFound(Vec<Extern>),
    /// The extern of this name has other types than doubles, and we do not know how this host passes those.
    Convention(String),
    /// The user would expect the library's function to be called, but a portable extern is always our own.
    Replaces {
        library: String,
        function: String,
    },
}

impl std::fmt::Display for LinkError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Library { name, cause } => write!(f, "cannot load the library `{name}`: {cause}"),
            Self::Replaces { library, function } => write!(
                f,
                "the library `{library}` defines `{function}`, which is always the toolchain's own: \
                 give yours another name"
            ),
            Self::Convention(name) => {
                write!(
                    f,
                    "on this platform an extern takes and gives only doubles, unlike `{}`",
                    kir::abridge(name)
                )
            }
            Self::NotFound(missing) if !missing[0].is_of_doubles() => {
                let name = kir::abridge(&missing[0].name);
                match c_names::maths_param_count(&missing[0].name) {
                    Some(count) => {
                        write!(f, "`{name}` in the maths library takes {count} of `f64`, and gives one")
                    }
                    None => write!(f, "the extern `{name}` is in neither the C library nor a --link library"),
                }
            }
            Self::NotFound(missing) if c_names::is_maths(&missing[0].name) => write!(
                f,
                "the maths library has no function `{}` that takes just doubles, {} of them, and gives a double",
                missing[0].name,
                missing[0].params.len()
            ),
            Self::NotFound(missing) => {
                let name = kir::abridge(&missing[0].name);
                write!(
                    f,
                    "the extern `{name}` is not defined, and is in neither the maths library nor a --link library"
                )
            }
        }
    }
}

impl std::error::Error for LinkError {}
