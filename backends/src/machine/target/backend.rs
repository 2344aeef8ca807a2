//! A machine's target, as far as it needs no operating system.

use std::marker::PhantomData;

use anyhow::Result;
use kir::Program;
use kir::ir::FuncId;
use kir::legalise::Takes;

use super::compile::{self, Native};
use crate::backend::{Backend, Description, Options};
use crate::listing::Listing;
use crate::machine::emit::Assembler;
use crate::machine::views::{self, FunctionView};
use crate::system::System;

pub struct MachineTarget<M>(PhantomData<fn() -> M>);

impl<M> MachineTarget<M> {
    pub const NEW: Self = Self(PhantomData);
}

impl<M: Native> Backend for MachineTarget<M> {
    fn describe(&self) -> Result<Description> {
        Ok(Description {
            summary: format!("{} machine code, by our own tiler, scheduler and register allocator", M::TITLE),
            emit: ["asm", "obj"].into_iter().chain(views::KINDS).map(String::from).collect(),
            run: cfg!(unix),
            build: cfg!(unix),
            module_kind: None,
            native: true,
            system: Some(M::SYSTEM.platform),
            options: ["-g", "--link", "--cpu", "--regs", "--library"].map(String::from).into(),
            call_depth: Description::NATIVE_CALL_DEPTH,
        })
    }

    fn takes(&self, options: &Options) -> Result<Takes> {
        Ok(compile::takes::<M>(options))
    }

    fn foreign_system(&self) -> Option<&'static System> {
        M::SYSTEM.if_foreign()
    }

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let text: String = match kind {
            "obj" => return compile::object_file::<M>(program, None, options, true),
            "asm" => {
                let comment = M::Assembler::ARCHITECTURE.comment;
                let header = format!("{comment} {} for GNU as. Build it with: cc prog.s -lm", M::TITLE);
                compile::text::<M>(program, options)?.into_file(&header, program)
            }
            _ => {
                views::of_own_functions(program, kind, |shown| compile::views::<M>(program, options, shown))?
            }
        };
        Ok(text.into_bytes())
    }

    fn listing(&self, program: &Program, options: &Options) -> Result<Option<Listing>> {
        Ok(Some(compile::text::<M>(program, options)?.into_listing()))
    }

    fn views(
        &self,
        program: &Program,
        options: &Options,
        shown: &[FuncId],
    ) -> Option<Result<Vec<FunctionView>>> {
        Some(compile::views::<M>(program, options, shown))
    }
}
