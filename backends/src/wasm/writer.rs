//! The state of one function's code, and where its slots are.
//!
//! Most functions have only locals: the slots first, and then any scratch locals. V8 keeps a copy of every
//! local's state for every block, so the slots past the first few hundred go into a frame in linear memory.

use kir::ir::{Const, Element, FuncId, Loc, Type};
use wasm_encoder::{BlockType, Encode, Ieee32, Ieee64, Instruction, InstructionSink};

use super::plan::{FrameStack, Plan, Unit};
use super::spelling;
use crate::expressions::{Body, Slot, Tree};

/// Not counting the parameters. The slots of the deepest loops come first.
const MAX_LOCAL_SLOTS: usize = 512;

const SLOT_BYTES: u64 = 8;

pub fn local_count(body: &Body) -> usize {
    body.slots.all.len().min(body.function.param_count + MAX_LOCAL_SLOTS)
}

pub fn frame_bytes(body: &Body) -> u64 {
    SLOT_BYTES * (body.slots.all.len() - local_count(body)) as u64
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scratch {
    /// Holds the operand at this position while a check runs. No operand is worked out meanwhile.
    Operand(usize, Type),
    /// The address of the frame.
    Frame,
}

pub struct Writer<'a> {
    pub plan: &'a Plan<'a>,
    pub unit: &'a Unit<'a>,
    pub id: FuncId,
    pub body: &'a Body<'a>,
    pub code: Vec<u8>,
    pub scratch: Vec<Scratch>,
    /// Where in `code` the code of each op starts or goes on, and where it comes from.
    pub locs: Vec<(usize, Loc)>,
}

impl Writer<'_> {
    pub fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.code)
    }

    pub fn put(&mut self, instruction: Instruction) -> InstructionSink<'_> {
        instruction.encode(&mut self.code);
        self.sink()
    }

    pub fn locate(&mut self, loc: Loc) {
        self.locs.push((self.code.len(), loc));
    }

    pub fn constant(&mut self, value: Const) -> InstructionSink<'_> {
        self.put(constant(self.plan, value))
    }

    pub fn type_of(&self, tree: Tree) -> Type {
        self.body.function.type_of(self.body.original(tree))
    }

    pub fn call_routine(&mut self, name: &str) -> InstructionSink<'_> {
        self.put(Instruction::Call(self.plan.routine(name)))
    }

    /// Calls a routine that never returns, if the i32 on the stack is not 0.
    pub fn trap_if(&mut self, routine: &str) -> InstructionSink<'_> {
        self.sink().if_(BlockType::Empty);
        self.call_routine(routine).unreachable().end();
        self.sink()
    }

    pub fn scratch(&mut self, wanted: Scratch) -> u32 {
        let index = self.scratch.iter().position(|&known| known == wanted).unwrap_or_else(|| {
            self.scratch.push(wanted);
            self.scratch.len() - 1
        });
        (local_count(self.body) + index) as u32
    }

    /// Takes the values of `trees` off the stack, and gives the scratch locals that now hold them.
    pub fn keep(&mut self, trees: &[Tree]) -> Vec<u32> {
        let mut locals = vec![0; trees.len()];
        for (position, &tree) in trees.iter().enumerate().rev() {
            locals[position] = self.scratch(Scratch::Operand(position, self.type_of(tree)));
            self.sink().local_set(locals[position]);
        }
        locals
    }

    /// The slot's place in the frame, if it is there.
    fn offset(&self, slot: Slot) -> Option<u64> {
        Some(SLOT_BYTES * slot.index().checked_sub(local_count(self.body))? as u64)
    }

    pub fn read(&mut self, slot: Slot) {
        let Some(offset) = self.offset(slot) else {
            self.sink().local_get(slot.raw());
            return;
        };
        let (frame, ty) = (self.scratch(Scratch::Frame), self.body.slots.all[slot].ty);
        self.sink().local_get(frame);
        self.put(spelling::load(Element::of(ty), ty, offset));
    }

    /// Sets the slot to the value on the stack.
    pub fn write(&mut self, slot: Slot) {
        let Some(offset) = self.offset(slot) else {
            self.sink().local_set(slot.raw());
            return;
        };
        let ty = self.body.slots.all[slot].ty;
        let (frame, value) = (self.scratch(Scratch::Frame), self.scratch(Scratch::Operand(0, ty)));
        self.sink().local_set(value).local_get(frame).local_get(value);
        self.put(spelling::store(Element::of(ty), ty, offset));
    }

    /// The stack, the local with the frame's address, and the frame's size, if there is a frame.
    fn frame(&mut self) -> Option<(FrameStack, u32, i32)> {
        let bytes = frame_bytes(self.body) as i32;
        let stack = self.plan.stack.filter(|_| bytes > 0)?;
        Some((stack, self.scratch(Scratch::Frame), bytes))
    }

    pub fn make_frame(&mut self) {
        let Some((stack, frame, bytes)) = self.frame() else { return };
        self.sink().global_get(stack.pointer).i32_const(bytes).i32_sub().local_tee(frame);
        self.sink().i32_const(stack.floor as i32).i32_lt_s();
        self.trap_if("stack_overflow").local_get(frame).global_set(stack.pointer);
        let body = self.body;
        for (slot, info) in body.slots.all.iter_enumerated().skip(local_count(body)) {
            if info.needs_zero {
                self.constant(info.ty.zero());
                self.write(slot);
            }
        }
    }

    pub fn drop_frame(&mut self) {
        if let Some((stack, frame, bytes)) = self.frame() {
            self.sink().local_get(frame).i32_const(bytes).i32_add().global_set(stack.pointer);
        }
    }
}

pub fn constant(plan: &Plan, value: Const) -> Instruction<'static> {
    match value.ty() {
        Type::I64 => Instruction::I64Const(value.int()),
        Type::I32 => Instruction::I32Const(value.int() as i32),
        Type::F64 => Instruction::F64Const(Ieee64::new(value.bits())),
        Type::F32 => Instruction::F32Const(Ieee32::new(value.bits() as u32)),
        Type::Func => Instruction::I32Const(plan.references.number(value) as i32),
    }
}
