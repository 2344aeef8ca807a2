use crate::{Compiled, Options};

pub fn compile(_text: &str, _options: &Options) -> Compiled {
    Compiled {
        program: None,
        diagnostics: vec![kir::Diagnostic::error(0..0, "there is no front end for eir")],
    }
}
