//! The preludes of the C and LLVM targets.

pub const LINK_LOADER: &str = include_str!("../c/loader.c");

/// Its files, in order.
pub fn c_prelude(is_library: bool) -> [&'static str; 5] {
    let streams = if is_library { include_str!("../c/library.c") } else { include_str!("../c/program.c") };
    [
        include_str!("../c/prelude.c"),
        streams,
        include_str!("../c/ops.c"),
        include_str!("../c/arrays.c"),
        include_str!("../c/system.c"),
    ]
}

pub fn llvm_prelude(is_library: bool) -> String {
    let streams =
        if is_library { include_str!("../llvm/library.ll") } else { include_str!("../llvm/program.ll") };
    [
        include_str!("../llvm/prelude.ll"),
        streams,
        include_str!("../llvm/print.ll"),
        include_str!("../llvm/ops.ll"),
        include_str!("../llvm/system.ll"),
    ]
    .concat()
}
