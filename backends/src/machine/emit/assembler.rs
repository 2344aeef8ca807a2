//! The few instructions that every machine has. Calls, frames and the whole runtime are written in them, once.
//!
//! They work on words of 64 bits. None changes a register that it does not name, but for the machine's scratch ones.

use std::ops::DerefMut;

use kir::ir::Element;
use kir::ops::BinaryOp;

use crate::machine::object::{Architecture, Jumps, Label, Stack, Writer};
use crate::machine::registers::Phys;

/// The smallest on any machine.
const PAGE_SIZE: i32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    At(Phys, i32),
    /// For an import, it is the word that holds the address.
    Symbol(Label, i32),
    /// In a variable that each thread has.
    PerThread(Label, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Reg(Phys),
    /// The low half of a register, as C gives an `int`.
    Int(Phys),
    Number(i64),
    Load(Element, Memory),
    Address(Memory),
}

/// `Less` is for signed numbers, and `Below` and `Above` for unsigned ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Is {
    Equal,
    Unequal,
    Less,
    NotLess,
    Below,
    NotBelow,
    Above,
    NotAbove,
}

/// Those of Linux that the runtime makes. One that fails gives minus its `errno`.
#[derive(Clone, Copy, Debug)]
pub enum SystemCall {
    Read,
    Write,
    Ppoll,
    Mmap,
    Mprotect,
    Munmap,
    Sigaction,
    Sigreturn,
    Ioctl,
    Mremap,
    Setitimer,
    Getpid,
    Kill,
    Exit,
}

/// It is its [`Writer`] for labels and data.
pub trait Assembler: DerefMut<Target = Writer> + From<Writer> + Into<Writer> {
    type Jumps: Jumps;

    const ARCHITECTURE: &'static Architecture;
    const STACK_POINTER: Phys = Self::ARCHITECTURE.stack_pointer;
    /// Never allocated. It keeps its value past instructions on registers and on plain memory.
    const SCRATCH: Phys;

    /// A float register takes only another one, or a word of memory. The stack pointer is set to an address, and
    /// read as one.
    fn set(&mut self, dst: Phys, value: impl Into<Value>);

    /// Writes the low bytes of `src`.
    fn store_part(&mut self, element: Element, to: Memory, src: Phys);

    /// `op` is `add`, `sub`, `mul`, `and` or `or`, or a shift by a number.
    fn apply(&mut self, op: BinaryOp, reg: Phys, value: impl Into<Value>);

    /// Swaps a register and a word at one stroke. No other access passes it, for any thread. There has to be a frame.
    fn exchange(&mut self, reg: Phys, word: Memory);

    /// Stores a word. A thread that acquires it also sees all that this one wrote before.
    fn release(&mut self, word: Memory, src: Phys);

    fn acquire(&mut self, dst: Phys, word: Memory);

    fn compare_and_jump(&mut self, lhs: Phys, is: Is, rhs: Value, target: Label);

    fn jump(&mut self, target: Label);

    /// The stack has to be aligned.
    fn call(&mut self, target: Label);

    /// Goes before the call of a C function with so many floats in registers, in case its arguments are variable.
    fn announce_floats(&mut self, _count: usize) {}

    /// Jumps to or calls entry `first + index` of a table in which each is its target's distance from the table.
    fn go_by_table(&mut self, is_call: bool, table: Label, index: Phys, first: u32);

    fn ret(&mut self);

    /// Takes its arguments and gives its result as a C function does, and may change what that may.
    fn system_call(&mut self, number: Value);

    fn number_of(call: SystemCall) -> i64;

    /// Moves the stack pointer down to `stack`, and saves its registers. None is saved so far.
    fn enter(&mut self, stack: Stack) {
        self.enter_by_steps(stack);
    }

    fn enter_by_steps(&mut self, stack: Stack) {
        self.move_stack(Stack { depth: stack.depth, ..Stack::default() });
        stack.places().for_each(|(reg, place)| self.store(Memory::At(Self::STACK_POINTER, place), reg));
        self.set_stack(stack);
    }

    /// Restores the saved registers, and the stack pointer to what it was at the function's start.
    fn leave(&mut self) {
        self.leave_by_steps();
    }

    fn leave_by_steps(&mut self) {
        self.stack().places().for_each(|(reg, place)| self.set(reg, Memory::At(Self::STACK_POINTER, place)));
        self.move_stack(Stack::default());
    }

    /// Goes before a frame on a caller's stack, whose guard page must not be stepped over. It touches each page of a
    /// large one in turn.
    fn probe(&mut self, depth: i32) {
        let last = (depth >= PAGE_SIZE).then_some(depth);
        for depth in (PAGE_SIZE..depth).step_by(PAGE_SIZE as usize).chain(last) {
            self.move_stack(Stack { depth, ..Stack::default() });
            self.set(Self::SCRATCH, Memory::At(Self::STACK_POINTER, 0));
        }
    }

    fn move_stack(&mut self, to: Stack) {
        let distance = self.stack().depth - to.depth;
        if distance != 0 {
            self.set(Self::STACK_POINTER, Value::Address(Memory::At(Self::STACK_POINTER, distance)));
        }
        self.set_stack(to);
    }

    /// The value's own register, or else the scratch one with the value in it.
    fn in_register(&mut self, value: Value) -> Phys {
        if let Value::Reg(reg) = value {
            return reg;
        }
        self.set(Self::SCRATCH, value);
        Self::SCRATCH
    }

    fn store(&mut self, to: Memory, value: impl Into<Value>) {
        let src = self.in_register(value.into());
        self.store_part(Element::I64, to, src);
    }

    fn jump_if(&mut self, lhs: impl Into<Value>, is: Is, rhs: impl Into<Value>, target: Label) {
        let lhs = self.in_register(lhs.into());
        self.compare_and_jump(lhs, is, rhs.into(), target);
    }
}

impl From<Phys> for Value {
    fn from(reg: Phys) -> Self {
        Self::Reg(reg)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<Memory> for Value {
    fn from(word: Memory) -> Self {
        Self::Load(Element::I64, word)
    }
}

impl From<Label> for Memory {
    fn from(label: Label) -> Self {
        Self::Symbol(label, 0)
    }
}

/// Its address.
impl From<Label> for Value {
    fn from(label: Label) -> Self {
        Self::Address(label.into())
    }
}
