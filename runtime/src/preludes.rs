//! The preludes of the C and LLVM targets.

pub const LINK_LOADER: &str = include_str!("../c/loader.c");

/// What the code is, which decides its streams and its endings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Program,
    /// Functions alone, with their data in variables of their own.
    Functions,
    /// The code of a library with instances, which is joined to [`GLUE`].
    Library,
}

const PRELUDE_C: &str = include_str!("../c/prelude.c");
const LIBRARY_C: &str = include_str!("../c/library.c");
const ENDINGS_C: &str = include_str!("../c/endings.c");
const ARRAYS_C: &str = include_str!("../c/arrays.c");

/// The files of C that every library with instances has, whichever target made its code.
pub const GLUE: [&str; 6] =
    [PRELUDE_C, "#include <stdint.h>\n", LIBRARY_C, ENDINGS_C, ARRAYS_C, include_str!("../c/instance.c")];

/// Its files, in order.
pub fn c_prelude(product: Product) -> Vec<&'static str> {
    let own: &[_] = match product {
        Product::Program => &[include_str!("../c/program.c")],
        Product::Functions => &[LIBRARY_C, ENDINGS_C],
        Product::Library => &[LIBRARY_C, include_str!("../c/glued.c")],
    };
    let rest =
        [include_str!("../c/ops.c"), ARRAYS_C, include_str!("../c/fence.c"), include_str!("../c/system.c")];
    [&[PRELUDE_C], own, &rest].concat()
}

pub fn llvm_prelude(product: Product) -> String {
    let library = include_str!("../llvm/library.ll");
    let own: &[_] = match product {
        Product::Program => &[include_str!("../llvm/program.ll"), include_str!("../llvm/fence.ll")],
        Product::Functions => &[library, include_str!("../llvm/endings.ll")],
        Product::Library => &[library, include_str!("../llvm/glued.ll")],
    };
    let rest =
        [include_str!("../llvm/print.ll"), include_str!("../llvm/ops.ll"), include_str!("../llvm/system.ll")];
    [&[include_str!("../llvm/prelude.ll")], own, &rest].concat().concat()
}
