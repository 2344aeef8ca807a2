//! One function's code and locals. Its slots are the first locals, and any scratch locals follow.

use anyhow::Result;
use kir::ir::{FuncId, Type};
use wasm_encoder::{InstructionSink, NameMap, ValType};

use super::frame::local_count;
use super::link::{Linker, Unit};
use super::{ensure_within, ops};
use crate::expressions::Body;

const MAX_CODE_BYTES: usize = 7_654_321;

pub fn value_type(ty: Type) -> ValType {
    match ty {
        Type::I64 => ValType::I64,
        Type::F64 => ValType::F64,
        _ => unreachable!("only `kir 1` comes here"),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scratch {
    /// These two hold an operand while an index is checked.
    Index,
    Element(Type),
    /// The address of the frame.
    Frame,
}

pub struct Writer<'a> {
    pub linker: &'a mut Linker,
    pub unit: &'a Unit,
    pub id: FuncId,
    pub body: &'a Body<'a>,
    code: Vec<u8>,
    scratch: Vec<Scratch>,
}

impl Writer<'_> {
    pub fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.code)
    }

    pub fn scratch(&mut self, wanted: Scratch) -> u32 {
        let index = self.scratch.iter().position(|&known| known == wanted).unwrap_or_else(|| {
            self.scratch.push(wanted);
            self.scratch.len() - 1
        });
        (local_count(self.body) + index) as u32
    }
}

/// The function's code, and the names of its locals.
pub fn translate(linker: &mut Linker, unit: &Unit, id: FuncId) -> Result<(wasm_encoder::Function, NameMap)> {
    let function = &unit.module.functions[id];
    let body = &Body::new(function, &ops::Folding);
    let mut writer = Writer { linker, unit, id, body, code: Vec::new(), scratch: Vec::new() };
    writer.make_frame();
    writer.write_blocks();
    writer.sink().end();

    let slots = body
        .slots
        .all
        .iter()
        .take(local_count(body))
        .skip(function.param_count)
        .map(|slot| value_type(slot.ty));
    let scratch = writer.scratch.iter().map(|&scratch| match scratch {
        Scratch::Index => ValType::I64,
        Scratch::Element(ty) => value_type(ty),
        Scratch::Frame => ValType::I32,
    });
    let mut encoded = wasm_encoder::Function::new_with_locals_types(slots.chain(scratch));
    encoded.raw(writer.code);

    let owner = format!("`{}`", kir::abridge(&function.name));
    ensure_within(MAX_CODE_BYTES, encoded.byte_len(), "bytes of code", &owner)?;

    let (mut names, mut uniquer) = (NameMap::new(), kir::ir::Uniquer::new('.'));
    for (slot, info) in body.slots.all.iter_enumerated().take(local_count(body)) {
        if let Some(name) = info.owner.map(|reg| &function.regs[reg].name).filter(|name| !name.is_empty()) {
            names.append(slot.raw(), &uniquer.claim(name));
        }
    }
    Ok((encoded, names))
}
