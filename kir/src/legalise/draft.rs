//! A module that knows whether it has been changed since it was verified.

use std::ops::{Deref, DerefMut};

use crate::Program;
use crate::ir::Module;
use crate::verify::Violation;

/// Any access that could change it makes it `Changed`, so no rewrite can get past the verifier.
pub(super) enum Draft {
    Verified(Program),
    Changed(Module),
}

impl Draft {
    pub fn finish(self) -> Result<Program, Vec<Violation>> {
        match self {
            Self::Verified(program) => Ok(program),
            Self::Changed(module) => Program::new(module),
        }
    }
}

impl Deref for Draft {
    type Target = Module;

    fn deref(&self) -> &Module {
        match self {
            Self::Verified(program) => program,
            Self::Changed(module) => module,
        }
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut Module {
        if let Self::Verified(_) = self
            && let Self::Verified(program) = std::mem::replace(self, Self::Changed(Module::default()))
        {
            *self = Self::Changed(program.into_module());
        }
        let Self::Changed(module) = self else { unreachable!("it has just become that") };
        module
    }
}
