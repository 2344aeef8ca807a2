//! The bytecode, as plain data.
//!
//! Every operand is a *cell*: a fixed place in one memory that holds the globals, the constants and each
//! function's registers. So no op needs a variant for constants or globals, and there is no frame
//! pointer. In return, a call that may come back into its own function first saves the live registers
//! on the stack.

use kir::ir::{ArrayId, ExternId, FuncId, HostCall, Loc, Type};
use kir::ops::{BinaryOp, UnaryOp};

use super::action::{Action, Control, Work};

/// An index into the memory.
pub type Cell = u32;

/// Takes a value that is read at once or never, and stands for each operand that an op does not have.
pub const SPARE: Cell = 0;

/// No more ops than this fall through in a row, since only a jump checks the depth of the native stack.
pub const MAX_RUN: usize = 64;

/// An op before it has a handler. [`Work`] says what the fields mean to each.
#[derive(Clone, Copy, Debug)]
pub struct Draft {
    pub action: Action,
    pub dst: Cell,
    pub a: Cell,
    pub b: Cell,
    pub wide: u64,
    pub number: u32,
    /// The words that its function has on the stack when the op starts.
    pub saved: u32,
}

impl Draft {
    /// An op with up to four arguments.
    pub fn new(action: Action, dst: Cell, args: &[Cell]) -> Self {
        let [a, b, c, d] = std::array::from_fn(|index| args.get(index).copied().unwrap_or(SPARE));
        Self { action, dst, a, b, wide: u64::from(d) << 32 | u64::from(c), number: 0, saved: 0 }
    }

    /// `a`, `b`, `c` and `d`.
    pub fn args(&self) -> [Cell; 4] {
        [self.a, self.b, self.wide as Cell, (self.wide >> 32) as Cell]
    }

    pub fn target(&self) -> Option<usize> {
        self.action.work().has_target().then_some(self.number as usize)
    }

    /// The words that its function has on the stack afterwards, unless that is no count.
    pub fn saved_after(&self) -> Option<u32> {
        match self.action.work() {
            Work::Control(Control::Save(count)) => self.saved.checked_add(count.into()),
            Work::Control(Control::Restore(count)) => self.saved.checked_sub(count.into()),
            Work::Control(Control::SaveAll) => self.saved.checked_add(self.number),
            Work::Control(Control::RestoreAll) => self.saved.checked_sub(self.number),
            _ => Some(self.saved),
        }
    }
}

/// An instruction that is too rare, or does too much, to gain from handlers of its own.
pub enum Rare<'p> {
    Unary { op: UnaryOp, ty: Type, dst: Cell, arg: Cell },
    Binary { op: BinaryOp, ty: Type, dst: Cell, lhs: Cell, rhs: Cell },
    // `length` is where the program reads the array's length.
    Grow { dst: Cell, array: ArrayId, count: Cell, length: Cell },
    Copy { to: ArrayId, to_index: Cell, from: ArrayId, from_index: Cell, count: Cell },
    Fill { array: ArrayId, index: Cell, value: Cell, count: Cell },
    Foreign { callee: ExternId, dst: Cell, args: Vec<Cell>, arrays: &'p [ArrayId] },
    Host { call: HostCall, dst: Cell, args: Vec<Cell>, arrays: &'p [ArrayId] },
    GetC { dst: Cell },
    PutC { value: Cell },
    PutF { value: Cell },
    Exit { status: Cell },
    Trap { trap: &'p kir::ir::Trapping, values: Vec<Cell> },
}

/// A lowered program, which starts at its first op.
#[derive(Default)]
pub struct Code<'p> {
    pub drafts: Vec<Draft>,
    /// Where each op came from.
    pub places: Vec<(FuncId, Loc)>,
    /// The first contents of the memory.
    pub cells: Vec<u64>,
    /// The ops that each jump table leads to.
    pub tables: Vec<Vec<u32>>,
    pub rare: Vec<Rare<'p>>,
    pub maths: Vec<fn(f64, f64) -> f64>,
}
