use crate::{Compiled, Options};

pub fn compile(_text: &str, _options: &Options) -> Compiled {
    Compiled {
        program: None,
        diagnostics: vec![kir::Diagnostic::error(0..0, "there is no front end for kaleidoscope")],
    }
}

/// One token a line, with its place.
pub fn dump_tokens(text: &str) -> Result<String, Vec<kir::Diagnostic>> {
    Err(compile(text, &Options::default()).diagnostics)
}

/// The syntax tree as indented text.
pub fn dump_ast(text: &str) -> Result<String, Vec<kir::Diagnostic>> {
    dump_tokens(text)
}
